"""The Gaussian estimate's distribution function from sorted points, however far out."""

import math

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.sums.blocks import ROUND_OFF, Blocks, Window
from parzen.sums.jit import compiled, inlined
from parzen.threads import map_slices

_ASYMPTOTIC = 30.0  # standard deviations from which erfc is replaced, before it underflows


class GaussianTails:
    """The weight that the kernels put above or below a query, to a relative tolerance."""

    def __init__(self, blocks: Blocks, window: Window, threads: int | None) -> None:
        points = blocks.points.reshape(-1)[: blocks.rows]
        weights = blocks.weights[: blocks.rows] if blocks.weights.size else np.ones(blocks.rows)
        if not (distinct := points[1:] != points[:-1]).all():
            firsts = np.flatnonzero(np.concatenate([[True], distinct]))
            points, weights = points[firsts], np.add.reduceat(weights, firsts)
        self._points, self._weights = frozen(points), frozen(weights)
        self._scale, self._threads = float(window.whitening[0, 0]), threads
        self._sides: dict[bool, tuple[Floats, Floats, Floats]] = {}

    def log_sums(self, x: Floats, tail: int, tolerance: float) -> Floats:
        """Logs of the weight below each of `x` if `tail` is -1, and of that above if 1."""
        logs, side = np.empty(len(x)), self._side(tail > 0)
        tolerance, x = max(tolerance, ROUND_OFF), frozen(-tail * x)

        def run(part: slice) -> None:
            _log_weight_below(*side, self._scale, tolerance, x[part], logs[part])

        map_slices(run, len(x), 100.0 + 4 * len(self._points), self._threads)
        return logs

    def steps(self, x: float, upper: bool) -> float:
        """The weight of the points above or below `x`, unsmoothed."""
        points, _, below = self._side(upper)
        return float(below[np.searchsorted(points, -x if upper else x)])

    def _side(self, upper: bool) -> tuple[Floats, Floats, Floats]:
        """Points, weights and the weight before each; mirrored for the upper tail."""
        if upper not in self._sides:
            points = frozen(-self._points[::-1]) if upper else self._points
            weights = frozen(self._weights[::-1]) if upper else self._weights
            before = np.zeros(len(points) + 1)
            np.cumsum(weights, out=before[1:])
            self._sides[upper] = points, weights, frozen(before)
        return self._sides[upper]


@inlined
def _scaled_tail(u: float, reference: float) -> float:
    """The normal tail beyond u, times exp(reference^2 / 2); reference is 0 or at most u."""
    if u < _ASYMPTOTIC and reference == 0:
        return 0.5 * math.erfc(u * math.sqrt(0.5))
    series, inverse = 1.0, 1 / (u * u)
    for odd in range(15, 0, -2):
        series = 1 - odd * inverse * series
    return (
        math.exp(-0.5 * (u - reference) * (u + reference)) * series / (u * math.sqrt(2 * math.pi))
    )


@compiled
def _log_weight_below(
    points: Floats,
    weights: Floats,
    before: Floats,
    scale: float,
    tolerance: float,
    x: Floats,
    logs: Floats,
) -> None:
    whole = math.sqrt(-2 * math.log(tolerance))  # kernels this far below a query count in full
    for query in range(len(x)):
        first, stop = 0, len(points)
        while first < stop:
            middle = (first + stop) // 2
            if (x[query] - points[middle]) * scale > whole:
                first = middle + 1
            else:
                stop = middle
        reference = (points[0] - x[query]) * scale
        if reference > 1e150:
            logs[query] = -0.5 * reference * reference
            continue
        reference = reference if reference > _ASYMPTOTIC else 0.0
        found = before[first]
        for i in range(first, len(points)):
            tail = _scaled_tail((points[i] - x[query]) * scale, reference)
            found += weights[i] * tail
            if tail * before[len(points)] <= 0.5 * tolerance * found:
                break
        logs[query] = math.log(found) - 0.5 * reference * reference
