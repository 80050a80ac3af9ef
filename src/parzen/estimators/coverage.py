"""The nodes of a default grid: even where that resolves the estimate, else where the mass is."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.errors import InputError
from parzen.estimators.grid import default_size, even_axis

_MOST_NODES = 1 << 24
_MOST_ON_A_LINE = 1 << 22
_MASS_ERROR = 0.007  # of the trapezoid integral; 1% is promised

# Axes, whether they are even, and the values on them if those had to be found.
Cover = tuple[list[Floats], bool, Floats | None]


@dataclass(frozen=True)
class Margin:
    """An estimate along one axis, or a likeness of it. The functions take (m,) coordinates."""

    pdf: Callable[[Floats], Floats]
    cdf: Callable[[Floats], Floats]
    landmarks: Floats  # points spread over the mass


def covering_axes(
    ends: Floats,
    steps: Floats,
    margin: Callable[[int], Margin],
    on_grid: Callable[[list[Floats]], Floats],
    smooth: bool,
) -> Cover:
    """Nodes between (dim, 2) `ends` on which the estimate integrates to 1.

    `steps` are the widths of its narrowest features. If it is `smooth` (Gaussian), nodes closer
    than that are known to integrate it; otherwise the integral is checked.
    """
    dim = len(ends)
    size, fineness = default_size(dim), {1: 3.0, 2: 1.5}.get(dim, 1.0)
    pairs = zip(ends.tolist(), steps.tolist(), strict=True)
    needed = [fineness * (high - low) / step + 1 for (low, high), step in pairs]
    margins: dict[int, Margin] = {}
    while True:
        axes, even = [], True
        for axis, (low, high) in enumerate(ends.tolist()):
            if needed[axis] <= size * {1: 4, 2: 2, 3: 2}.get(dim, 1):
                axes.append(even_axis(low, high, max(size, math.ceil(needed[axis]))))
            else:
                margins[axis] = margins.get(axis) or margin(axis)
                axes.append(_follow_mass(margins[axis], low, high, steps[axis], size))
                even = False
        if even and smooth:
            return axes, even, None
        if abs(trapezoid(values := on_grid(axes), axes) - 1) < _MASS_ERROR:
            return axes, even, values
        size = size * 4 if dim == 1 else math.ceil(size * 2 ** min(1, 2 / dim))
        if size**dim > (_MOST_NODES if dim > 1 else _MOST_ON_A_LINE):
            raise InputError(
                "No grid of a workable size resolves this estimate: its kernels are too narrow "
                "for the spread of the data. Give limits, widen the bandwidth, or call pdf at "
                "the points you need."
            )


def trapezoid(values: Floats, axes: list[Floats]) -> float:
    """The integral of values on a grid."""
    for nodes in reversed(axes):
        values = values @ np.convolve(np.diff(nodes), [0.5, 0.5])
    return float(values)


def _follow_mass(margin: Margin, low: float, high: float, step: float, size: int) -> Floats:
    """Split the intervals that the trapezoid rule gets most wrong, until there are `size` nodes."""
    # Where floats are sparser than a kernel is wide, no node may land on one.
    marks = margin.landmarks[np.spacing(np.abs(margin.landmarks)) < step]
    low, high = (
        end if math.ulp(end) < step else end + outward * (40 * step + math.ulp(end))
        for end, outward in ((low, -1), (high, 1))
    )
    new = np.unique(np.clip(np.append(marks, (low, high)), low, high))
    x = density = below = np.empty(0)
    while new.size:
        places, new = x.searchsorted(new), frozen(new)
        x, density = np.insert(x, places, new), np.insert(density, places, margin.pdf(new))
        below = np.insert(below, places, margin.cdf(new))
        width, mass = np.diff(x), np.abs(np.diff(below))
        with np.errstate(over="ignore"):
            area = width * (density[1:] + density[:-1]) / 2
            # A wide interval may hide peaks even where its area happens to be right.
            fault = np.abs(area - mass) + mass * np.minimum(width / step, 2) ** 2 / 8
        # Where a peak borders a gap, halving would take a node for each power of two.
        edge = (area > 4 * mass) & (width > 16 * step)
        offset = np.where(
            edge, np.minimum(np.sqrt(width) * math.sqrt(step), 1e12 * step), width / 2
        )
        splits = np.where(density[1:] > density[:-1], x[1:] - offset, x[:-1] + offset)
        fault[(splits <= x[:-1]) | (splits >= x[1:]) | (np.spacing(np.abs(splits)) > step)] = 0
        worst = np.argsort(-fault)[: min(size - len(x), max(16, len(x) // 3)) * (len(x) < size)]
        new = np.sort(splits[worst[(fault[worst] >= fault.max() / 16) & (fault[worst] > 0)]])
    return x
