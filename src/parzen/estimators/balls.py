"""The ball around a query that holds its k nearest observations: its volume and its weight.

Where k or more observations lie at the query itself, that ball would have no volume. It is then
the one that reaches halfway to the nearest other row, and holds all that lie at the query.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from parzen.arrays import Array, Floats, frozen
from parzen.bandwidth.statistics import spread_rows
from parzen.inputs.sample import Sample
from parzen.threads import map_slices

if TYPE_CHECKING:
    from parzen.sums.nearest import Nearest

_ULPS = 2.0**-51  # a row this near to a query, for their magnitude, lies at it


class Balls:
    """Balls in the metric that divides each axis by its `scale`."""

    def __init__(self, sample: Sample, scale: Floats, threads: int | None) -> None:
        self.sample, self.scale, self.threads = sample, scale, threads
        # On a scale where the average observation weighs 1.
        self._weights = (
            None if not sample.weighted or sample.shares is None else sample.shares * sample.n
        )

    def __reduce__(self) -> tuple[object, ...]:
        return Balls, (self.sample, self.scale, self.threads)

    def around(self, queries: Floats, k: int) -> tuple[Floats, Floats]:
        """The log volume of each query's ball, and the share of the weight in it."""
        radius, centre, others = self._find(queries, k)
        return self._log_volume(radius), (centre + others) / self.sample.n

    def around_rows(self, rows: slice | np.ndarray, k: int) -> tuple[Floats, Floats]:
        """The same at some of the sample's rows, each without one observation of its own."""
        sample, weights = self.sample, self._weights
        radius, centre, others = self._find(frozen(sample.points[rows]), k + 1)
        if weights is None:
            return self._log_volume(radius), (centre - 1 + others) / (sample.n - 1)
        own = weights if sample.counts is None else weights / sample.counts
        rest, top = sample.n - own, own.argmax()
        if own[top] > rest[top]:  # the subtraction may have lost every digit
            rest[top] = np.delete(weights, top).sum()
        return self._log_volume(radius), (np.maximum(centre - own[rows], 0) + others) / rest[rows]

    @property
    def most_tied(self) -> int:
        """The most observations that share one point."""
        if self.sample.dim == 1 and self.sample.weights is None and np.diff(self._line[0]).all():
            return 1
        masses = self._distinct[1]
        return 1 if masses is None else int(masses[0].max())

    def _log_volume(self, radius: Floats) -> Floats:
        dim = self.sample.dim
        log_ball = dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1)
        # Constant data have no other row to reach for, so their ball is 1 across.
        logs = np.log(np.where(radius > 0, radius, 0.5 * self._unit))
        return np.asarray(log_ball + dim * logs - np.log(self._unit / self.scale).sum())

    def _find(self, queries: Floats, k: int) -> Floats:
        """Three rows: the radii, the weight at each query, and the rest of the ball's."""
        if self._is_line:
            return self._find_on_line(queries[:, 0], k)
        with np.errstate(over="ignore"):
            near = _ULPS * np.abs(queries * (self._unit / self.scale)).max(axis=1)
        found = self._index.search(queries, np.full(len(queries), float(k)), near)
        tied = np.flatnonzero(found[0] <= near)
        while tied.size:
            alone = found[1, tied] >= self.sample.n
            found[0, tied[alone]], tied = 0, tied[~alone]
            if tied.size:
                again = self._index.search(queries[tied], found[1, tied] + 1, near[tied])
                found[:3, tied] = again[:3] * [[0.5], [1], [1]]
                tied = tied[again[0] <= near[tied]]
        return found[[0, 2, 3]]

    def _find_on_line(self, x: Floats, k: int) -> Floats:
        """Of the sorted runs that hold k, the best has its middle next to the query."""
        values, before = self._line
        if before is None:
            firsts, lasts = values[: len(values) - k + 1], values[k - 1 :]
        else:
            ends = before.searchsorted(before[: before.searchsorted(before[-1] - k, "right")] + k)
            firsts, lasts = values[: len(ends)], values[ends - 1]
        middles, found = firsts / 2 + lasts / 2, np.zeros((3, len(x)))

        def fill(part: slice) -> None:
            at, (radius, centre, others) = x[part], found[:, part]
            runs: Array = np.clip(middles.searchsorted(at) - [[1], [0]], 0, len(middles) - 1)
            with np.errstate(over="ignore"):
                np.maximum(at - firsts[runs], lasts[runs] - at).min(axis=0, out=radius)
            tied = radius <= _ULPS * np.abs(at)
            others[~tied], at = k, at[tied]
            start = values.searchsorted(at - _ULPS * np.abs(at))
            stop = values.searchsorted(at + _ULPS * np.abs(at), "right")
            centre[tied] = stop - start if before is None else before[stop] - before[start]
            below = np.where(start > 0, at - values[start - 1], np.inf)
            above = np.where(stop < len(values), values.take(stop, mode="clip") - at, np.inf)
            radius[tied] = np.nan_to_num(np.minimum(below, above) / 2, posinf=0)
            radius /= self.scale[0]

        map_slices(fill, len(x), 100.0, self.threads)
        return found

    @property
    def _is_line(self) -> bool:
        return self.sample.dim == 1 and self._weights is None

    @cached_property
    def _line(self) -> tuple[Floats, Floats | None]:
        """The sorted values, and the observations before each if rows have counts."""
        if self.sample.counts is None:
            return np.sort(self.sample.points[:, 0]), None
        points, masses = self._distinct
        assert masses is not None
        return points[:, 0].copy(), np.append(0, np.cumsum(masses[0]))

    @cached_property
    def _unit(self) -> float:
        """A power of two that brings usual distances near 1, so that their squares are floats."""
        if self._is_line:
            return 1.0
        some = self.sample.points[spread_rows(len(self.sample.points), 64)] / self.scale
        steps = np.abs(np.diff(some, axis=0)).max(axis=1)
        return 2.0 ** -math.frexp(np.median(steps[steps > 0]))[1] if steps.any() else 1.0

    @cached_property
    def _distinct(self) -> tuple[Floats, Floats | None]:
        """The distinct rows, sorted in 1-D, and their counts and weights unless all are 1."""
        points, counts = self.sample.points, self.sample.counts
        merge = self.sample.dim == 1 or _may_repeat(points)
        if not merge and self.sample.weights is None:
            return points, None
        counts = np.ones(len(points)) if counts is None else counts
        masses = np.array([counts, counts if self._weights is None else self._weights])
        if not merge:
            return points, masses
        order = np.lexsort(points.T)
        points = points[order]
        starts = np.flatnonzero(np.append(True, (points[1:] != points[:-1]).any(axis=1)))
        return points[starts], np.add.reduceat(masses[:, order], starts, axis=1)

    @cached_property
    def _index(self) -> "Nearest":
        from parzen.sums.nearest import Nearest

        return Nearest(*self._distinct, self._unit / self.scale, self.threads)


def _may_repeat(points: Floats) -> bool:
    """False only if no two rows are equal. Far cheaper than sorting the rows."""
    keys = np.zeros(len(points), np.uint64)
    for column in points.T:
        keys = (keys ^ (keys >> 29) ^ (column + 0.0).view(np.uint64)) * 0x9E3779B97F4A7C15
        if np.diff(np.sort(keys)).all():
            return False
    return True
