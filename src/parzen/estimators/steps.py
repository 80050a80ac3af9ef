"""Functions that are constant on each bin: their peaks, levels and grid nodes."""

import math
from collections.abc import Sequence

import numpy as np

from parzen.arrays import Floats
from parzen.errors import InputError

_MOST_MODE_AXES = 10  # a bin has 3^dim neighbours


def centres(edges: Floats) -> Floats:
    return edges[:-1] + np.diff(edges) / 2


def peaks(heights: Floats, edges: Sequence[Floats]) -> Floats:
    """The middle of each plateau of bins that is above all its neighbours, highest first."""
    from scipy import ndimage

    if heights.ndim > _MOST_MODE_AXES:
        raise InputError(f"A histogram has modes up to {_MOST_MODE_AXES}-D; take a marginal.")
    # Equal counts must tie, though round-off makes even edges slightly uneven.
    fractions, exponents = np.frexp(heights / heights.max())
    level = np.ldexp(np.round(fractions, 7), exponents)
    top = (level == ndimage.maximum_filter(level, 3)) & (level > 0)
    labels, count = ndimage.label(top, np.ones([3] * level.ndim))
    # A plateau with an equal neighbour that is no top is a shoulder of a higher peak.
    shoulders = labels[top & (ndimage.maximum_filter(np.where(top, 0, level), 3) == level)]
    kept, members = np.setdiff1d(np.arange(1, count + 1), shoulders), labels[top]
    places = [centres(axis)[index] for axis, index in zip(edges, top.nonzero(), strict=True)]
    means = np.array([ndimage.mean(values, members, kept) for values in (level[top], *places)])
    return means[1:].T[np.argsort(-means[0], kind="stable")]


def levels(heights: Floats, bin_masses: Floats, masses: Floats) -> Floats:
    """The greatest heights such that the bins at or above them hold `masses`."""
    held = bin_masses > 0
    order = np.argsort(-heights[held])
    above = np.cumsum(bin_masses[held][order])
    return np.asarray(heights[held][order[above.searchsorted(masses * above[-1] * (1 - 1e-12))]])


def nodes_within(edges: Floats, size: int) -> Floats:
    """About `size` even nodes, the same number in each bin, and one beyond each end."""
    bins = len(edges) - 1
    parts = bins * max(size // bins, 1)
    step = (edges[-1] - edges[0]) / parts
    if step < 256 * math.ulp(np.abs(edges).max()):
        return nodes_astride(edges)
    return np.asarray(edges[0] + step * (np.arange(parts + 2) - 0.5))


def nodes_astride(edges: Floats) -> Floats:
    """A node close to each side of each edge."""
    widths = np.diff(edges)
    near = np.minimum(np.append(widths, np.inf), np.append(np.inf, widths)) / 1024
    below = np.minimum(edges - near, np.nextafter(edges, -np.inf))
    return np.union1d(np.append(below, np.nextafter(edges[-1], np.inf)), edges + near)
