"""The trade between bias and variance that a bandwidth makes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

import parzen
from parzen.arrays import Floats
from parzen.bandwidth import METHODS
from parzen.errors import choice, positive, whole
from parzen.plots.style import INK, MUTED, PALETTE
from parzen.studies.mixtures import MIXTURES
from parzen.studies.outcome import Outcome, caption, panels, sample_size

_X = np.linspace(-6, 6, 1201)
_WIDTHS = tuple(np.geomspace(0.03, 1.2, 25).tolist())
_SELECTED = 25  # samples on which each selector runs


def bias_variance(
    *,
    n: int = 500,
    repeats: int = 200,
    h: Sequence[float] = _WIDTHS,
    mixture: str = "bimodal",
    rng: int = 0,
) -> Outcome:
    """The integrated errors at each `h`, over `repeats` samples from a Marron-Wand `mixture`."""
    named = {each.name: each for each in MIXTURES}
    truth = named[choice("mixture", mixture, named)]
    n, repeats = sample_size("n", n, 10), whole("repeats", repeats, 2)
    sample_size("n times repeats", n * repeats)
    widths, generator = np.unique([positive("h", each) for each in h]), np.random.default_rng(rng)
    samples = [truth.sample(n, generator) for _ in range(repeats)]

    def errors(width: float, name: str = "") -> tuple[dict[str, object], Floats]:
        total, squares = np.zeros((2, len(_X)))
        for x in samples:
            estimate = parzen.kde(x, bandwidth=width).pdf(_X)
            total, squares = total + estimate, squares + estimate**2
        mean = total / repeats
        variance = np.trapezoid(squares - total * mean, _X) / (repeats - 1)
        # The mean of finitely many estimates keeps some variance, which is not bias.
        bias = max(np.trapezoid((mean - truth.pdf(_X)) ** 2, _X) - variance / repeats, 0)
        scores = [parzen.kde(x, bandwidth=width).leave_one_out() for x in samples[:_SELECTED]]
        return {
            "selector": name,
            "h": width,
            "squared_bias": bias,
            "variance": variance,
            "mise": bias + variance,
            "log_likelihood": np.mean(scores),
        }, mean

    rows, means = zip(*map(errors, widths.tolist()), strict=True)
    chosen = {
        name: np.array([parzen.select_bandwidth(x, name).value for x in samples[:_SELECTED]])
        for name in METHODS
    }
    picked = [errors(float(np.median(values)), name)[0] for name, values in chosen.items()]

    title = f"Bias and variance: {repeats:,} samples of {n:,} from the {truth.name} mixture"
    figure, ((trade, smoothed), (selectors, likelihood)) = panels(2, 2, title, (5, 3.2))
    curves = Outcome(figure, list(rows)).columns
    names = {"squared_bias": "squared bias", "variance": "variance", "mise": "their sum"}
    for (key, name), ink in zip(names.items(), (*PALETTE[:2], INK), strict=True):
        trade.loglog(widths, curves[key], color=ink, label=name)
    trade.set_ylim(curves["mise"].min() / 30, curves["mise"].max() * 1.5)
    trade.legend(frameon=False, fontsize=8)
    caption(trade, "Integrated error; the dotted line marks its minimum", "h")

    best = int(curves["mise"].argmin())
    smoothed.fill_between(_X, truth.pdf(_X), color="#d9dce1", linewidth=0)
    for index, ink in zip(dict.fromkeys((best, len(widths) * 7 // 8)), PALETTE, strict=False):
        smoothed.plot(_X, means[index], color=ink, linewidth=2.5, label=f"h = {widths[index]:.2f}")
        smoothed.plot(_X, truth.pdf(_X, widths[index]), "--", color=INK, linewidth=0.8)
    smoothed.set(xlim=(-4, 4), ylim=(0, None))
    smoothed.legend(frameon=False, fontsize=8)
    caption(smoothed, "Mean estimate; dashed, the truth convolved with the kernel", "x")

    _draw_choices(selectors, chosen)
    selectors.set(xscale="log", xlim=trade.get_xlim())
    likelihood.semilogx(widths, curves["log_likelihood"], color=PALETTE[0])
    top = int(curves["log_likelihood"].argmax())
    likelihood.plot(widths[top], curves["log_likelihood"][top], "o", color=PALETTE[0])
    caption(likelihood, "Mean leave-one-out log likelihood, and its maximum", "h")
    for ax in (trade, selectors, likelihood):
        ax.axvline(widths[best], color=MUTED, linestyle=":")
        ax.xaxis.set_major_formatter("{x:g}")
    return Outcome(figure, [*rows, *picked])


def _draw_choices(ax: Axes, chosen: dict[str, Floats]) -> None:
    names = sorted(chosen, key=lambda name: float(np.median(chosen[name])))
    for row, name in enumerate(names):
        low, middle, high = np.quantile(chosen[name], (0.1, 0.5, 0.9))
        ax.plot([low, high], [row, row], color=PALETTE[0])
        ax.plot(middle, row, "o", color=PALETTE[0], markersize=4)
    ax.set_yticks(range(len(names)), names)
    caption(ax, "Each selector's choice: median, and 10% to 90%", "h")
