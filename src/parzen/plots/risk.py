"""The lower tail of a distribution of returns, and the days on which forecasts were breached."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parzen.arrays import Array, Floats
from parzen.plots.layer import Scale
from parzen.plots.style import INK, MUTED, PALETTE, RULE, date_axis, label, legend, new_figure

_LOSS = PALETTE[3]
_MOST_MARKS = 2000


class Tail(NamedTuple):
    x: Floats
    density: Floats
    returns: Floats
    value_at_risk: float
    expected_shortfall: float


class History(NamedTuple):
    days: Array  # dates or numbers
    label: str
    returns: Floats
    forecasts: dict[str, Floats]  # of the loss, by method; the first has its breaches marked


def risk_figure(name: str, level: float, tail: Tail, history: History | None) -> Figure:
    figure = new_figure(8.4, 7.0 if history else 4.0)
    panels = figure.subplots(2 if history else 1, squeeze=False)[:, 0]
    _draw_tail(panels[0], tail)
    label(panels[0], "return", "density", f"{name}: the worst {100 * (1 - level):g}% of returns")
    if history:
        _draw_history(panels[1], history)
        expected = (1 - level) * len(history.returns)
        label(panels[1], history.label, "return", f"Backtest: {expected:.1f} breaches expected")
    return figure


def _draw_tail(ax: Axes, tail: Tail) -> None:
    x, peak = tail.x, float(tail.density.max())
    ax.plot(x, tail.density, color=PALETTE[0], linewidth=1.8)
    ax.fill_between(x, tail.density, color=PALETTE[0], alpha=0.15, linewidth=0)
    worst = np.append(x[x < -tail.value_at_risk], -tail.value_at_risk)
    ax.fill_between(worst, np.interp(worst, x, tail.density), color=_LOSS, linewidth=0, zorder=3)
    losses = np.sort(tail.returns[tail.returns < -tail.value_at_risk])
    marks = losses[:: 1 + len(losses) // _MOST_MARKS]
    ax.vlines(marks, -0.045 * peak, -0.01 * peak, color=_LOSS, linewidth=0.8, alpha=0.8)
    lines = [
        ax.axvline(-tail.value_at_risk, ymax=0.6, color=_LOSS, linewidth=1.4),
        ax.axvline(-tail.expected_shortfall, ymax=0.6, color=INK, linewidth=1.2, linestyle="--"),
    ]
    names = [
        f"Value-at-Risk {tail.value_at_risk:.4g}",
        f"expected shortfall {tail.expected_shortfall:.4g}",
    ]
    legend(ax, lines, names, loc="upper left")
    margin = 0.02 * (x[-1] - x[0])
    ax.set(xlim=(x[0] - margin, x[-1]), ylim=(-0.055 * peak, 1.06 * peak))
    if hidden := np.count_nonzero(losses < x[0] - margin):
        ax.set_title(f"{hidden:,} further left", loc="right", fontsize=8, color=MUTED)
    ax.grid(axis="y", color=RULE)


def _draw_history(ax: Axes, history: History) -> None:
    scale = Scale.of(history.days)
    days, returns = scale.floats(history.days), history.returns
    if scale.kind == "M":
        date_axis(ax.xaxis)
    ax.vlines(days, 0, returns, color=MUTED, linewidth=0.5, alpha=0.6, rasterized=True)
    handles, names = [], []
    for k, (method, losses) in enumerate(history.forecasts.items()):
        width, order = (0.9, 2) if k else (1.7, 3)
        handles += ax.plot(
            days, -losses, color=PALETTE[k], drawstyle="steps-mid", linewidth=width, zorder=order
        )
        names.append(f"{method}: {np.count_nonzero(-returns > losses):,} breaches")
    breached = -returns > next(iter(history.forecasts.values()))
    ax.scatter(days[breached], returns[breached], s=14, color=_LOSS, zorder=4, linewidths=0)
    handles.append(Line2D([], [], color=_LOSS, marker="o", markersize=4, linestyle=""))
    ax.margins(x=0.01)
    ax.grid(axis="y", color=RULE)
    legend(
        ax.figure,
        handles,
        [*names, f"{next(iter(history.forecasts))} breached"],
        loc="outside lower center",
        ncols=4,
    )
