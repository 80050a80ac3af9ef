"""A heat map's raster, with its legend and outlines."""

import math
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize, PowerNorm

from parzen.arrays import Floats
from parzen.errors import choice
from parzen.plots.style import INK, PALETTE, label, legend

SCALES = ("auto", "linear", "sqrt", "log")
_SHADES = LinearSegmentedColormap.from_list(
    "heat", ["white", *colormaps["inferno_r"](np.linspace(0.04, 0.92, 9))]
).with_extremes(bad="#eef0f3")
_MOST_PIXELS = 1600  # a side


def draw_heat_map(
    ax: Axes | None,
    values: Floats,
    extent: tuple[float, float, float, float],
    *,
    unit: str,
    title: str,
    axis_names: tuple[str, str] | None,
    scale: str,
    outlines: Mapping[str, Sequence[Floats]],
    border: Sequence[Floats],
) -> Axes:
    """`values` are north up, within (west, south, east, north); no `axis_names` means degrees."""
    scale = choice("scale", scale, SCALES)
    ax = ax or plt.figure(layout="constrained").add_subplot()
    west, south, east, north = extent
    shown = _block_peaks(values)
    norm, scale = _norm(shown, scale)
    aspect = 1.0 if axis_names else 1 / max(math.cos(math.radians((south + north) / 2)), 0.02)
    height = aspect * (north - south) / (east - west)
    image = ax.imshow(
        np.maximum(shown, norm.vmin or 0),
        cmap=_SHADES,
        norm=norm,
        extent=(west, east, south, north),
        aspect=aspect if 0.1 < height < 10 else "auto",
    )
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.03, 1)))
    bar.set_label(unit + ("" if scale == "linear" else f" ({scale} scale)"), parse_math=False)
    bar.outline.set_visible(False)

    ax.add_collection(LineCollection(border, color=INK, linewidth=0.9), autolim=False)
    lines = [
        ax.add_collection(LineCollection(rings, color=ink, linewidth=0.9), autolim=False)
        for rings, ink in zip(outlines.values(), PALETTE[::2] * len(outlines), strict=False)
    ]
    if lines:
        placing = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.5}
        legend(ax, lines, list(outlines), None, ncols=2, **placing)
    label(ax, *axis_names or ("longitude", "latitude"), title)
    if axis_names:
        ax.ticklabel_format(style="plain", useOffset=False)
    elif east > 180 or west < -180:
        ax.xaxis.set_major_formatter(
            lambda x, _: f"{x if abs(x) <= 180 else (x + 180) % 360 - 180:g}"
        )
    return ax


def _block_peaks(values: Floats) -> Floats:
    """No more cells than pixels, each the highest of those that it stands for."""
    for axis, size in enumerate(values.shape):
        if size > _MOST_PIXELS:
            values = np.fmax.reduceat(values, np.arange(_MOST_PIXELS) * size // _MOST_PIXELS, axis)
    return values


def _norm(values: Floats, scale: str) -> tuple[Normalize, str]:
    """For "auto", the scale on which the level that holds 90% of the mass can be seen."""
    ordered = np.sort(values[values > 0])
    if not ordered.size:
        return Normalize(0, 1), "linear"
    peak, masses = float(ordered[-1]), np.cumsum(ordered)
    faint, faintest = ordered[masses.searchsorted(masses[-1] * np.array([0.1, 0.003]))]
    if scale == "auto":
        scale = "linear" if faint > 0.04 * peak else "sqrt" if faint > 0.005 * peak else "log"
    if scale == "log":
        return LogNorm(min(faintest, peak / 10), peak), scale
    return PowerNorm(0.5 if scale == "sqrt" else 1, 0, peak), scale
