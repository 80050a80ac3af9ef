"""Densities drawn with characters, for a terminal. Needs no Matplotlib, which is slow to load."""

import math
from collections.abc import Sequence

import numpy as np

from parzen.arrays import Floats
from parzen.plots.layer import Layer, Scale, cumulative, mass_beyond, on_floats, view

_BARS = {True: " ▁▂▃▄▅▆▇█", False: "  ..::|##"}
_SHADES = {True: " ·░▒▓█", False: " .:+*#"}
_FRAME = {True: "│┤└─┬", False: "|++-+"}
_HEIGHT = 12
_MARGIN = 11


def text_chart(layers: Sequence[Layer], width: int, blocks: bool = True) -> list[str]:
    """Lines of at most `width` characters; in ASCII unless `blocks`."""
    layers, scales = on_floats(layers)
    views = [view(layers, axis) for axis in range(layers[0].dim)]
    side, notch, corner, floor, tooth = list(_FRAME[blocks])
    longest = max(len(layer.group or "") for layer in layers) if len(views) == 1 else 0
    margin = min(max(_MARGIN, longest), 24)
    edges = np.linspace(*views[0], max(width - margin - 3, 12) + 1)

    rows: list[tuple[str, str]] = []
    for layer in layers:
        if layer.dim == 1:
            rows += _bars(layer, edges, len(layers), _BARS[blocks])
        else:
            rows += [("", f"{layer.group}:")] if layer.group is not None else []
            rows += _shades(layer, edges, views[1], scales[1], len(layers), _SHADES[blocks])
    upright = layers[0].labels[1] if len(views) == 2 else scales[0].density_label
    lines = [f"{upright:>{margin}}"] if len(layers) == 1 or len(views) == 2 else []
    lines += [f"{name:>{margin}.{margin}} {notch if name else side}{row}" for name, row in rows]

    ruler, names = [floor] * (len(edges) - 1), ""
    for place, name in _ticks(views[0], scales[0], len(ruler), spacing=14):
        start = margin + 2 + place - len(name) // 2
        if len(names) < start <= width - len(name):
            ruler[place], names = tooth, names.ljust(start) + name
    lines += [" " * (margin + 1) + corner + "".join(ruler), names]
    title = layers[0].labels[0]
    if (beyond := max(mass_beyond(layer, views) for layer in layers)) >= 0.002:
        title += f" ({'up to ' * (len(layers) > 1)}{beyond:.1%} of the mass lies outside)"
    lines.append(" " * (margin + 2) + title.center(len(ruler)))
    return [line.rstrip() for line in lines]


def _bars(layer: Layer, edges: Floats, groups: int, glyphs: str) -> list[tuple[str, str]]:
    # Each column shows the mean over its width, so that no narrow peak falls between two.
    masses = np.diff(np.interp(edges, layer.axes[0], cumulative(layer, 0)))
    height = max(2, _HEIGHT // groups)
    eighths = np.rint(masses / (masses.max() or 1) * 8 * height).astype(int)
    rows = [
        "".join(glyphs[k] for k in np.clip(eighths - 8 * row, 0, 8))
        for row in reversed(range(height))
    ]
    names = [""] * height
    if layer.group is None:
        names[0], names[-1] = f"{np.nanmax(layer.values):.3g}", "0"
    else:
        names[-1] = layer.group
    return list(zip(names, rows, strict=True))


def _shades(
    layer: Layer, edges: Floats, ends: tuple[float, float], scale: Scale, groups: int, glyphs: str
) -> list[tuple[str, str]]:
    height = 20 if groups == 1 else 10
    heights = np.nan_to_num(layer.values, posinf=0)
    for nodes, cuts in zip(layer.axes, (edges, np.linspace(*ends, height + 1)), strict=True):
        means = heights if layer.binned else (heights[1:] + heights[:-1]) / 2
        before = np.pad(np.cumsum(means.T * np.diff(nodes), axis=1), ((0, 0), (1, 0)))
        heights = np.diff([np.interp(cuts, nodes, line) for line in before])
    shares = heights.T / (heights.max() or 1)
    shades = np.searchsorted([0.01, 0.08, 0.22, 0.45, 0.72], shares)
    names = dict(_ticks(ends, scale, height, spacing=4))
    return [(names.get(k, ""), "".join(glyphs[s] for s in shades[k])) for k in range(height)][::-1]


def _ticks(
    ends: tuple[float, float], scale: Scale, cells: int, spacing: int
) -> list[tuple[int, str]]:
    """Round values about `spacing` cells apart, and the cell of each."""
    low, high = ends
    rough = (high - low) * spacing / cells
    if not rough > 0:
        return []
    power = 10.0 ** math.floor(math.log10(rough))
    step = min((power * k for k in (1, 2, 5, 10)), key=lambda s: abs(math.log(s / rough)))
    if scale.kind == "M" and step < 1:
        seconds = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400)
        step = next(k / 86400 for k in seconds if k / 86400 >= rough)
    ticks = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
    if scale.kind == "M":
        stamps = np.datetime_as_string(scale.date(ticks + 1e-8), "s")
        part = slice(10) if step >= 1 else slice(5, 16) if step * 1440 > 0.9 else slice(11, 19)
        names = [stamp[part].replace("T", " ") for stamp in stamps]
    else:
        digits = max(6, 2 + math.ceil(math.log10(max(abs(low), abs(high)) / step)))
        names = [f"{tick + 0:.{digits}g}" for tick in ticks]
    places = np.clip((ticks - low) / (high - low) * cells, 0, cells - 1).astype(int)
    return list(zip(places.tolist(), names, strict=True))
