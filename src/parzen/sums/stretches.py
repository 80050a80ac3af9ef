"""Exact 1-D sums at a few queries without sorting the points, for all kernels but the Gaussian.

The queries and the ends of their supports cut the line into stretches, on each of which every
query's kernel is one polynomial or one exponential. So one pass sums each stretch's moments.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from parzen.arrays import UNWEIGHTED, Array, Floats, Ints, frozen
from parzen.kernels import Kernel
from parzen.kernels.builtin import CompactKernel
from parzen.sums import sweep
from parzen.sums.blocks import open_edges
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, Lanes, aligned_zeros, load, store
from parzen.threads import fold_slices, worker_count

SMALLEST_TOL = 1e-9  # moments may cancel by this much, and there is no second try
_CELLS_A_CUT = 8
_BATCH = 128
# Row b selects the powers that have bit b set.
_BITS = frozen((np.arange(LANES) >> np.arange(3)[:, None]) & 1)


class _Cuts(NamedTuple):
    places: Floats  # increasing, from -inf to inf; stretch i is places[i] <= x < places[i + 1]
    anchors: Floats  # what each stretch's moments are taken about
    lookup: Array  # the first stretch that meets each of many even cells
    origin: float
    density: float  # of those cells


def sums(
    points: Floats,
    weights: Floats | None,
    kernel: Kernel,
    scale: float,
    x: Floats,
    threads: int | None,
) -> Floats:
    """Sums of weight times profile over (n,) points, at (m,) queries of modest magnitude."""
    if not isinstance(kernel, CompactKernel):
        places, (centre,) = _places(x)
        ends = _moments(points, weights, places, places[:-1], scale, 0, threads)
        return np.asarray(_carry(places, ends, scale)[centre])
    radius = open_edges(np.abs(x) * scale) / scale
    places, (left, centre, right) = _places(np.nextafter(x - radius, np.inf), x, x + radius)
    runs, firsts = np.empty(len(places) - 1, np.int64), places[:-1]
    sweep.mark_runs(firsts, places[1:], scale, runs)
    vectors = -(-len(kernel.edge_polynomial.coef) // LANES)
    running = np.zeros((len(runs), sweep.POWERS))
    found = _moments(points, weights, places, firsts[runs], scale, vectors, threads)
    running[:, : vectors * LANES] = found
    sweep.accumulate(runs, running)
    table, out = sweep.shift_table(kernel, False), np.empty(len(x))
    _both_sides(sweep.Moments(runs, running, firsts), table, scale, x, left, centre, right, out)
    return out


def _places(*groups: Floats) -> tuple[Floats, Ints]:
    """All the cuts in order, and where each group's went."""
    cuts = np.concatenate([*groups, [-np.inf, np.inf]])
    order = np.argsort(cuts, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return frozen(cuts[order]), ranks[:-2].reshape(len(groups), -1)


def _moments(
    points: Floats,
    weights: Floats | None,
    places: Floats,
    anchors: Floats,
    scale: float,
    vectors: int,
    threads: int | None,
) -> Floats:
    cells, origin = _CELLS_A_CUT * len(places), float(places[1])
    density = cells / max(float(places[-2]) - origin, 1 / scale)
    occupied = ((places[1:-1] - origin) * density).astype(np.int64)
    stretches = np.arange(len(places) - 1, dtype=np.uint32)
    lookup = np.repeat(stretches, np.diff(occupied, prepend=-1, append=cells + 1))
    cuts, add = _Cuts(places, frozen(anchors), lookup, origin, density), _adder(vectors)
    shape, cost = (len(anchors), max(vectors, 1) * LANES), 2.5

    def fill(slots: Floats, part: slice) -> None:
        add(cuts, scale, points[part], UNWEIGHTED if weights is None else weights[part], slots)

    workers = worker_count(len(points) * cost, threads)
    first, *others = fold_slices(
        lambda: aligned_zeros(math.prod(shape)), fill, len(points), cost, workers
    )
    return sum(others, first).reshape(shape)


@inlined
def _power_of(value: float, bit: int) -> Lanes:
    chosen = load(_BITS, bit * LANES)
    return chosen * value + (1.0 - chosen)


@cache
def _adder(vectors: int) -> Callable[..., None]:
    """Sums `vectors` vectors of powers; with 0, the exponential kernel at a stretch's two ends."""

    @compiled
    def add(cuts: _Cuts, scale: float, points: Floats, weights: Floats, slots: Floats) -> None:
        found, near, far = np.empty(_BATCH, np.uint64), np.zeros(_BATCH), np.zeros(_BATCH)
        last, one = len(cuts.lookup) - 2.0, np.uint64(1)
        for start in range(0, len(points), _BATCH):
            batch, shares = points[start : start + _BATCH], weights[start : start + _BATCH]
            for i in range(len(batch)):
                found[i] = min(max((batch[i] - cuts.origin) * cuts.density, 0.0), last)
            for i in range(len(batch)):
                at, x = np.uint64(cuts.lookup[found[i]]), batch[i]
                at += np.uint64(cuts.places[at + one] <= x)
                if cuts.places[at + one] <= x:
                    at = _search(cuts.places, at, cuts.lookup[found[i] + one], x)
                found[i], near[i] = at, (x - cuts.anchors[at]) * scale
                if not vectors:
                    far[i] = (x - cuts.places[at + one]) * scale
            if not vectors:
                for part in range(0, _BATCH, LANES):
                    store(near, part, math.exp(0.0 - load(near, part)))
                    store(far, part, math.exp(load(far, part)))
            for i in range(len(batch)):
                weight, slot = shares[i] if weights.size else 1.0, found[i] * np.uint64(LANES)
                if not vectors:
                    slots[slot] += weight * near[i]
                    slots[slot + one] += weight * far[i]
                    continue
                t = min(near[i], 1.0)  # a longer stretch lies outside every support
                t2 = t * t
                terms = _power_of(t, 0) * _power_of(t2, 1) * _power_of(t2 * t2, 2) * weight
                for vector in range(vectors):
                    place = int(np.int64(slot)) * vectors + vector * LANES
                    store(slots, place, load(slots, place) + terms)
                    terms *= (t2 * t2) * (t2 * t2)

    return add


@inlined
def _search(places: Floats, low: np.uint64, high: np.uint64, x: float) -> np.uint64:
    """The last of places[low : high + 1] that is at most x."""
    first, last = np.int64(low), np.int64(high)
    while first < last:
        middle = (first + last + 1) // 2
        first, last = (middle, last) if places[middle] <= x else (first, middle - 1)
    return np.uint64(first)


@compiled
def _both_sides(
    moments: sweep.Moments,
    table: Floats,
    scale: float,
    x: Floats,
    left: Ints,
    centre: Ints,
    right: Ints,
    out: Floats,
) -> None:
    for i in range(len(x)):
        below, _ = sweep.by_moments(moments, left[i], centre[i], table, 0, scale, x[i])
        above, _ = sweep.by_moments(moments, centre[i], right[i], table, 1, scale, x[i])
        out[i] = max(below + above, 0.0)


@compiled
def _carry(places: Floats, ends: Floats, scale: float) -> Floats:
    """The exponential sum at each cut, from each stretch's at its own two ends."""
    out, below, above = np.zeros(len(places)), 0.0, 0.0
    for i in range(len(ends)):
        j = len(ends) - 1 - i
        below = below * math.exp((places[i] - places[i + 1]) * scale) + ends[i, 1]
        above = above * math.exp((places[j] - places[j + 1]) * scale) + ends[j, 0]
        out[i + 1] += below
        out[j] += above
    return out
