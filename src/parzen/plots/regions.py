"""Rows coloured by class or cluster, over the regions that each takes."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parzen.arrays import Floats, Ints
from parzen.plots.style import INK, MUTED, PALETTE, colours, label, legend, new_figure

Assign = Callable[[Floats], Ints]  # (m, dim) points to their groups; -1 where there is none

_NODES = 320
_MOST_POINTS = 5000
_MOST_NAMED = 20


def regions_figure(
    points: Floats,
    codes: Ints,
    names: Sequence[str],
    labels: Sequence[str],
    title: str,
    assign: Assign,
    centres: Floats | None = None,
) -> Figure:
    """Above 2-D there are no regions to draw, and the rows are shown on the first two axes."""
    dim, figure = points.shape[1], new_figure(7.6, 5.2 if points.shape[1] > 1 else 4.2)
    ax, inks = figure.add_subplot(), _inks(len(names))
    views = [_view(column) for column in points.T[:2]]
    if dim <= 2:
        _shade(ax, views, assign, inks)
    if dim == 1:
        _histogram(ax, points[:, 0], codes, views[0], inks)
    else:
        rows = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
        size = float(np.clip(5000 / len(rows), 3, 20))
        ax.scatter(points[rows, 0], points[rows, 1], s=size, c=inks[codes[rows]], linewidths=0)
        ax.set_ylim(views[1])
    ax.set_xlim(views[0])
    heading = f"The first 2 of {dim} columns" if dim > 2 else None
    label(ax, labels[0], labels[1] if dim > 1 else "rows", heading)

    shown = list(names[:_MOST_NAMED])
    handles = [Line2D([], [], color=tuple(i), marker="o", linestyle="") for i in inks[: len(shown)]]
    if centres is not None:
        heights = centres[:, 1] if dim > 1 else np.zeros(len(centres))
        handles += ax.plot(centres[:, 0], heights, "X", color=INK, mec="white", ms=9, zorder=5)
        shown.append("mode")
    more = f" (first {_MOST_NAMED} of {len(names):,})" * (len(names) > _MOST_NAMED)
    legend(figure, handles, shown, title + more, loc="outside right upper")
    low, high = np.transpose(views)
    if hidden := np.count_nonzero(((points[:, :2] < low) | (points[:, :2] > high)).any(axis=1)):
        ax.set_title(f"{hidden:,} far row(s) not shown", loc="right", fontsize=8, color=MUTED)
    return figure


def _inks(count: int) -> Floats:
    """Many groups reuse the palette, since shades of one ramp could not be told apart."""
    return np.asarray(to_rgba_array(np.resize(colours(len(PALETTE)), count).tolist()), float)


def _view(column: Floats) -> tuple[float, float]:
    """The rows' range with a margin, less any so far out that the rest would be a speck."""
    start, end = np.quantile(column, [0.02, 0.98])
    if end > start:
        column = column[(column >= start - 2 * (end - start)) & (column <= end + 2 * (end - start))]
    margin = 0.07 * np.ptp(column) or max(abs(start) * 1e-3, 0.5)
    return float(column.min() - margin), float(column.max() + margin)


def _shade(ax: Axes, views: list[tuple[float, float]], assign: Assign, inks: Floats) -> None:
    size = _NODES if len(views) == 2 else 4 * _NODES
    centres = [low + (np.arange(size) + 0.5) * (high - low) / size for low, high in views]
    nodes = np.stack(np.meshgrid(*centres), axis=-1).reshape(-1, len(views))
    tints = np.vstack([1 - 0.2 * (1 - inks), np.ones(4)])  # code -1 is white
    image = tints[assign(nodes).reshape(-1, size)]
    across = ax.transData if len(views) == 2 else ax.get_xaxis_transform()
    extent = (*views[0], *(views[1] if len(views) == 2 else (0, 1)))
    ax.imshow(
        image,
        extent=(extent[0], extent[1], extent[2], extent[3]),
        transform=across,
        origin="lower",
        aspect="auto",
        interpolation="bilinear",
    )


def _histogram(ax: Axes, x: Floats, codes: Ints, view: tuple[float, float], inks: Floats) -> None:
    edges = np.linspace(*view, int(np.clip(2 * np.sqrt(len(x)), 10, 120)))
    base = np.zeros(len(edges) - 1)
    for code in np.unique(codes):
        top = base + np.histogram(x[codes == code], edges)[0]
        ax.stairs(top, edges, baseline=base, fill=True, color=inks[code])
        base = top
    ax.set_ylim(-0.04 * base.max(), 1.06 * base.max())
