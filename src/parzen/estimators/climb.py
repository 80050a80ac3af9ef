"""Hill climbing from many starts at once: mean shift, with longer steps where the hill is flat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parzen.arrays import Array, Floats, Ints, frozen

# Lengths are in standard deviations of the kernel.
_LONGEST_STEP = 0.5  # unless mean shift itself goes further; a longer one could cross a valley
_ARRIVED = 1e-6
_SAME_PATH = 1 / 32  # climbers that share a cell this wide go on as one
_SAME_PEAK = 0.02
_NUDGE = 0.004
_MOST_STEPS = 600


@dataclass(frozen=True)
class Terrain:
    """A log density to climb. The functions take (m, dim) points."""

    log_density: Callable[[Floats], Floats]
    log_gradient: Callable[[Floats], Floats]
    factor: Floats  # the Cholesky factor of the narrowest kernel's covariance
    gaussian: bool  # then a whole mean shift step is known to be safe
    confine: Callable[[Floats], Floats] = frozen  # moves points into the domain
    periods: Floats | None = None  # (dim,), infinite where not periodic

    def climb(self, starts: Floats, widths: Floats | None = None) -> tuple[Floats, Ints]:
        """The (k, dim) peaks that `starts` lead to, highest first, and each start's peak.

        `widths` are those of the kernels about each start, in units of the narrowest.
        """
        widths = np.ones(len(starts)) if widths is None else widths
        ends, widths, paths = self._ascend(self.confine(starts), widths)
        # A start on a saddle or in a dip has no slope either, but does not survive a nudge.
        nudge = self.factor @ np.cos(np.arange(len(self.factor)) * 2.4) * _NUDGE
        ends, widths, again = self._ascend(self.confine(ends + nudge * widths[:, None]), widths)
        heights = self.log_density(frozen(ends))
        order = np.argsort(-heights, kind="stable")
        peaks, labels = np.unique(self._leaders(ends[order], widths[order]), return_inverse=True)
        return ends[order[peaks]], labels[np.argsort(order)][again][paths]

    def cells(self, points: Floats, width: float | Floats) -> tuple[Ints, Ints]:
        """One row for each occupied cell of this width, and each row's place among those."""
        return occupied_cells(self._whiten(points - points[0]) / np.reshape(width, (-1, 1)))

    def _whiten(self, offsets: Floats) -> Floats:
        return np.asarray(offsets @ np.linalg.inv(self.factor).T)

    def _ascend(self, starts: Floats, widths: Floats) -> tuple[Floats, Floats, Ints]:
        """Where the climbers that stay distinct end, their widths, and each start's climber."""
        ends, leader = starts.copy(), np.arange(len(starts))
        rows, x = leader.copy(), starts
        step, before = np.zeros(x.shape), np.zeros(x.shape)
        gain, limit = widths**2, widths * _LONGEST_STEP
        for _ in range(_MOST_STEPS):
            kept, places = self.cells(x, _SAME_PATH)
            leader[rows] = rows[kept][places]
            rows, x, step, before, gain, limit = _taken(kept, rows, x, step, before, gain, limit)
            slope = self._slope(x) @ self.factor
            # The last step measured the curvature along it (Barzilai and Borwein).
            taken, bend = np.vecdot(step, step), np.vecdot(step, before - slope)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                gain = np.where(bend > 0, taken / bend, np.where(taken > 0, 4 * gain, gain))
                # Halving at each overshoot also closes in on a cusp.
                grown = np.minimum(1.5 * limit, widths[rows] * _LONGEST_STEP)
                limit = np.where(np.vecdot(step, slope) < 0, limit / 2, grown)
                steepness = _lengths(slope)
                gain = np.fmin(gain, np.maximum(limit / steepness, 1.0 * self.gaussian))
            step, before = slope * np.minimum(gain, 1e100)[:, None], slope
            ends[rows] = moved = self.confine(x + step @ self.factor.T)
            going = _lengths(self._whiten(moved - x)) > _ARRIVED * widths[rows]
            if not going.any():
                break
            rows, x, step, before, gain, limit = _taken(
                going, rows, moved, step, before, gain, limit
            )
        survivors, paths = np.unique(_roots(leader), return_inverse=True)
        return ends[survivors], widths[survivors], paths

    def _slope(self, x: Floats) -> Floats:
        """The gradient, without the part that pushes against a bound."""
        slope = self.log_gradient(frozen(x))
        if self.confine is not frozen:
            probe = x + np.sign(slope) * self.factor.diagonal() * _ARRIVED
            slope[(self.confine(probe) == x) & (probe != x)] = 0
        return slope

    def _leaders(self, ends: Floats, widths: Floats) -> Ints:
        """For each end, the first of those that stand for the same peak."""
        offsets = ends - ends[0]
        places = self._whiten(offsets)
        if self.periods is not None:
            for axis in np.flatnonzero(np.isfinite(self.periods)):
                radius = self.periods[axis] / self.factor[axis, axis] / (2 * np.pi)
                angles = places[:, axis] / radius
                places[:, axis] = radius * np.cos(angles)
                places = np.column_stack([places, radius * np.sin(angles)])
        if len(ends) <= 256:
            gaps = np.hypot.reduce(places[:, None] - places, axis=2, initial=0)
            return _roots((gaps <= _SAME_PEAK * widths[:, None]).argmax(axis=1))
        from scipy.spatial import KDTree

        near = KDTree(places).query_ball_point(places, _SAME_PEAK * widths)
        return _roots(np.array([min(rows) for rows in near]))


def occupied_cells(places: Floats) -> tuple[Ints, Ints]:
    """One row for each occupied unit cell, and each row's place among those."""
    keys = np.zeros(len(places), np.uint64)
    for column in places.T:
        # A hash of the cell's coordinates, which unlike an index cannot run out of range.
        keys ^= (np.floor(column) + 0.0).view(np.uint64)
        for _ in range(2):
            keys ^= keys >> np.uint64(32)
            keys *= np.uint64(0x9E3779B97F4A7C15)
    distinct, inverse = np.unique(keys, return_inverse=True)
    rows = np.empty(len(distinct), np.int64)
    rows[inverse] = np.arange(len(keys))
    return rows, inverse


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("mk,mk->m", vectors, vectors)))


def _taken(rows: Array, *arrays: Array) -> list[Array]:
    index = np.flatnonzero(rows) if rows.dtype == bool else rows
    return [array.take(index, axis=0) for array in arrays]


def _roots(leader: Ints) -> Ints:
    while ((further := leader[leader]) != leader).any():
        leader = further
    return leader
