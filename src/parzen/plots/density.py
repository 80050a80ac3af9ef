"""Densities drawn with Matplotlib: curves, steps, circles, contours and pairs of marginals."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.projections.polar import PolarAxes

from parzen.plots.layer import Layer, Scale, mass_beyond, on_floats, view
from parzen.plots.style import INK, MUTED, PALETTE, RULE, colours, date_axis, label, new_figure
from parzen.plots.style import legend as add_legend

SHADES = LinearSegmentedColormap.from_list("parzen", ["#f3f8fd", "#a5cdec", "#3d8bc9", "#0f3470"])
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
Panels = Mapping[tuple[int, int], Sequence[Layer]]  # by the axes drawn across and up


def density_figure(layers: Sequence[Layer], by: str | None = None) -> Figure:
    """A figure of 1-D or 2-D layers, one for each group of the column `by`."""
    if is_circular(layers):
        figure = new_figure(6.4, 5.2)
    elif layers[0].dim == 2:
        figure = new_figure(7.2, 5.2)
    else:
        figure = new_figure(height=max(4.4, 0.3 * len(layers) + 1))
    draw(layers, figure.add_subplot(polar=is_circular(layers)), by)
    return figure


def is_circular(layers: Sequence[Layer]) -> bool:
    """Whether polar axes suit these layers."""
    first = layers[0]
    return bool(first.period) and first.axes[0].dtype.kind == "f" and len(layers) <= len(PALETTE)


def draw(layers: Sequence[Layer], ax: Axes, by: str | None = None, legend: bool = True) -> None:
    """Draw 1-D or 2-D layers on `ax`, beside whatever it shows already."""
    layers, scales = on_floats(layers)
    earlier = sum(artist.get_gid() == "density" for artist in ax.get_children())
    inks = colours(earlier + len(layers))[earlier:]
    if isinstance(ax, PolarAxes):
        _circle(layers, inks, ax)
    else:
        held = [ax.get_xlim(), ax.get_ylim()] if ax.has_data() else []
        ridges = layers[0].dim == 1 and len(layers) > len(PALETTE)
        if layers[0].dim == 2:
            _plane(layers, inks, ax, len(layers) + earlier == 1, legend)
        else:
            (_ridges if ridges else _curves)(layers, inks, ax)
            label(ax, layers[0].labels[0], by if ridges else scales[0].density_label)
        _frame(layers, scales, ax, held, legend)
        legend &= not ridges
    if legend and layers[0].group is not None:
        handles = [Line2D([], [], color=ink, linewidth=2.5) for ink in inks]
        placing = _BESIDE if layers[0].dim == 2 or isinstance(ax, PolarAxes) else {}
        add_legend(ax, handles, [str(layer.group) for layer in layers], by, **placing)


def pairs_figure(panels: Panels, by: str | None = None, figure: Figure | None = None) -> Figure:
    """Each axis's marginal on the diagonal, and each pair's below it."""
    dim = max(across for across, _ in panels) + 1
    figure = figure or new_figure(*[min(2.0 * dim + 1, 14)] * 2)
    cells = figure.add_gridspec(dim, dim)
    views = [view(on_floats(panels[k, k])[0], 0) for k in range(dim)]
    for (across, up), layers in panels.items():
        ax = figure.add_subplot(cells[up, across])
        draw(layers, ax, legend=False)
        ax.set_xlim(views[across])
        if across == up:
            ax.set(yticks=[], ylabel="")
            ax.spines["left"].set_visible(False)
        else:
            ax.set_ylim(views[up])
        ax.label_outer()
    layers = panels[0, 0]
    if layers[0].group is not None:
        handles = [Line2D([], [], color=ink, linewidth=2.5) for ink in colours(len(layers))]
        add_legend(figure, handles, [str(layer.group) for layer in layers], by, loc="upper right")
    return figure


def _frame(
    layers: list[Layer], scales: list[Scale], ax: Axes, held: list[tuple[float, float]], tell: bool
) -> None:
    views = [view(layers, axis) for axis in range(layers[0].dim)]
    for k, (ends, scale) in enumerate(zip(views, scales, strict=True)):
        if scale.kind == "M":
            date_axis((ax.xaxis, ax.yaxis)[k], layers[0].cycle_format)
        both = [*ends, *held[k]] if held else ends
        (ax.set_xlim, ax.set_ylim)[k](min(both), max(both))
    beyond = max(mass_beyond(layer, views) for layer in layers)
    if tell and beyond >= 0.002:
        text = f"{'up to ' * (len(layers) > 1)}{beyond:.1%} of the mass lies outside this view"
        ax.set_title(text, loc="right", fontsize=8, color=MUTED)


def _curves(layers: list[Layer], inks: list[str], ax: Axes) -> None:
    ceiling = ax.get_ylim()[1] if ax.has_data() else 0.0
    for layer, ink in zip(layers, inks, strict=True):
        x, y = layer.outline()
        ax.plot(x, y, color=ink, linewidth=1.2 if layer.binned else 1.8, gid="density")
        if layer.band:
            ax.fill_between(layer.axes[0], *layer.band, color=ink, alpha=0.25, linewidth=0)
        else:
            ax.fill_between(x, y, color=ink, alpha=0.2 / math.sqrt(len(layers)), linewidth=0)
        heights = layer.band[1] if layer.band else y
        ceiling = max(ceiling, 1.06 * heights[np.isfinite(heights)].max(initial=0))
    # The rugs hang below the zero line, a row for each group.
    rugs = [(layer.points[0], ink) for layer, ink in zip(layers, inks, strict=True) if layer.points]
    row = ceiling * min(0.035, 0.1 / max(1, len(rugs)))
    for k, (points, ink) in enumerate(rugs):
        faint = float(np.clip(8 / math.sqrt(len(points) + 1), 0.2, 0.9))
        ax.vlines(points, -(k + 1) * row, -(k + 0.2) * row, color=ink, alpha=faint, linewidth=0.7)
    if ceiling:
        ax.set_ylim(-(len(rugs) + 0.3) * row if rugs else 0, ceiling)
    ax.grid(axis="y", color=RULE)


def _ridges(layers: list[Layer], inks: list[str], ax: Axes) -> None:
    """Too many groups to overlay: one above the other, each scaled to its own peak."""
    for k, (layer, ink) in enumerate(zip(layers, inks, strict=True)):
        x, y = layer.outline()
        y = 1.4 * y / (y[np.isfinite(y)].max() or 1) - k
        ax.fill_between(x, -k, y, color=ink, alpha=0.45, linewidth=0, zorder=2 + k)
        ax.plot(x, y, color=ink, linewidth=1, zorder=2 + k, gid="density")
    names = [str(layer.group)[:40] for layer in layers]
    ax.set_yticks(-np.arange(len(layers)), names, parse_math=False)
    ax.set_ylim(0.8 - len(layers), 1.6)
    ax.grid(axis="y", color=RULE)


def _circle(layers: list[Layer], inks: list[str], ax: PolarAxes) -> None:
    """As on a compass or a clock: zero at the top, with the density rising from a ring."""
    period = layers[0].period or 2 * math.pi
    peak = max((layer.band[1] if layer.band else layer.values).max() for layer in layers)
    for layer, ink in zip(layers, inks, strict=True):
        angles = layer.axes[0] * (2 * math.pi / period)
        ax.plot(angles, layer.values, color=ink, linewidth=1.8, gid="density")
        ax.fill_between(angles, *layer.band or (0, layer.values), color=ink, alpha=0.2, linewidth=0)
        if layer.points:
            spokes = layer.points[0] * (2 * math.pi / period)
            ax.vlines(spokes, -0.08 * peak, -0.02 * peak, color=ink, alpha=0.4, linewidth=0.7)
    marks = int(period) if period in range(3, 13) else 8
    names = [f"{period * k / marks:.4g}" for k in range(marks)]
    if math.isclose(period, 2 * math.pi, rel_tol=1e-4):
        names = ["0", "π/4", "π/2", "3π/4", "π", "5π/4", "3π/2", "7π/4"]
    ax.set_theta_zero_location("N")
    ax.set_theta_direction(-1)
    ax.set_xticks(np.arange(marks) * (2 * math.pi / marks), names)
    ax.set_yticks([tick for tick in ax.get_yticks() if tick >= 0][::2])
    ax.set_ylim(-0.1 * peak, 1.05 * peak)
    ax.set_rorigin(-0.6 * peak)
    ax.set_rlabel_position(180 + 360 * layers[0].axes[0][layers[0].values.argmax()] / period)
    label(ax, layers[0].labels[0])
    ax.tick_params(axis="y", labelsize=8, labelcolor=MUTED)
    ax.grid(color=RULE)
    for spine in ax.spines.values():
        spine.set_color(RULE)


def _plane(layers: list[Layer], inks: list[str], ax: Axes, alone: bool, legend: bool) -> None:
    for layer, ink in zip(layers, inks, strict=True):
        if layer.binned and alone:
            cells = np.ma.masked_equal(layer.values.T, 0)
            mesh = ax.pcolormesh(*layer.axes, cells, cmap=SHADES, rasterized=True, gid="density")
            if legend:
                ax.figure.colorbar(mesh, ax=ax, label="density").outline.set_visible(False)
        else:
            _contours(layer, ax, None if alone else ink, legend and layer.group is None)
        if layer.points:
            count = len(layer.points[0]) * len(layers)
            ax.scatter(
                layer.points[0],
                layer.points[1],
                s=float(np.clip(2500 / (count + 1), 1.5, 7)),
                color=INK if alone else ink,
                alpha=0.45 if count < 1000 else 0.25,
                linewidths=0,
            )
    label(ax, *layers[0].labels)


def _contours(layer: Layer, ax: Axes, ink: str | None, legend: bool) -> None:
    """Filled highest-density regions: in shades of blue, or in a group's `ink` over others."""
    x, y = ((a[1:] + a[:-1]) / 2 if layer.binned else a for a in layer.axes)
    peak = float(layer.values[np.isfinite(layer.values)].max())
    names = {level: f"{100 * mass:g}%" for mass, level in layer.levels.items() if level < peak}
    if not layer.levels:
        names = {peak * share: f"{peak * share:.3g}" for share in (0.05, 0.1, 0.2, 0.4, 0.7)}
    if not names or min(len(x), len(y)) < 2:
        return
    levels = sorted(names)
    steps = np.arange(1, len(levels) + 1) / len(levels)
    fills = [to_rgba(ink, 0.3 * step) if ink else SHADES(0.05 + 0.68 * step) for step in steps]
    heights = np.minimum(layer.values.T, peak)
    ax.contourf(x, y, heights, [*levels, 2 * peak], colors=fills, gid="density")
    ax.contour(x, y, heights, levels, colors=ink or "white", linewidths=0.8 if ink else 0.6)
    if legend:
        handles = [Patch(facecolor=fill) for fill in reversed(fills)]
        title = "mass inside" if layer.levels else "density above"
        add_legend(ax, handles, [names[level] for level in reversed(levels)], title, **_BESIDE)
