"""Kernel sums over any distance, in NumPy.

Rows and queries are each gathered in small balls. The triangle inequality then says which balls of
rows are too far from a ball of queries to change its sums.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from parzen.arrays import Floats, Ints
from parzen.inputs.sample import Sample
from parzen.kernels import Kernel
from parzen.kernels.builtin import UnboundedKernel
from parzen.threads import map_slices

Distances = Callable[[Floats, Floats], Floats]  # (m, dim) and (n, dim) rows to a new (m, n) array

_BALL = 64
_PAIRS_AT_ONCE = 1 << 16
_ROUND_OFF = 2.0**-55
_SLACK = 1 + 1e-7  # covers the rounding of distances, which is worst across a sphere


class _Balls(NamedTuple):
    members: list[Ints]
    centres: Floats
    radii: Floats


class MetricSum:
    """The weighted mean of profile(distance / `unit`) over a sample's rows, not normalised.

    Nothing is skipped unless `triangle` vouches for the triangle inequality.
    """

    def __init__(
        self, sample: Sample, kernel: Kernel, unit: float, distances: Distances, triangle: bool
    ) -> None:
        rows = len(sample.points)
        self._points, self._kernel, self._unit = sample.points, kernel, unit
        self._shares = np.full(rows, 1 / rows) if sample.shares is None else sample.shares
        self._distances, self._triangle = distances, triangle

    def log_means(self, queries: Floats, tolerance: float) -> Floats:
        """Logs of the means, each within a relative `tolerance`."""
        logs, every = np.empty(len(queries)), np.arange(len(self._points))
        prune = self._triangle and len(every) > 8 * _BALL and len(queries) > _BALL
        groups = self._gather(queries) if prune else None
        members = groups.members if groups else _pieces(np.arange(len(queries)))
        if prune:
            self._log_masses  # noqa: B018 - built once, before the threads need it

        def run(part: slice) -> None:
            for index in range(len(members))[part]:
                rows = self._near(groups, index, tolerance) if groups else every
                logs[members[index]] = self._log_sums(queries[members[index]], rows)

        map_slices(run, len(members), 5.0 * _BALL * len(every), None if self._triangle else 1)
        return logs

    @cached_property
    def _balls(self) -> _Balls:
        return self._gather(self._points)

    @cached_property
    def _log_masses(self) -> Floats:
        return np.log([self._shares[rows].sum() for rows in self._balls.members])

    def _gather(self, points: Floats) -> _Balls:
        members: list[Ints] = []
        pending: list[Any] = [KDTree(points, leafsize=_BALL).tree]
        while pending:
            node = pending.pop()
            if hasattr(node, "idx"):  # a leaf
                members += _pieces(node.idx)
            else:
                pending += [node.less, node.greater]
        centres = np.array([_middle(points[rows]) for rows in members])
        pairs = zip(centres, members, strict=True)
        radii = [self._distances(centre[None], points[rows]).max() for centre, rows in pairs]
        return _Balls(members, centres, np.array(radii))

    def _near(self, groups: _Balls, index: int, tolerance: float) -> Ints:
        """The rows that can matter to one ball of queries."""
        balls = self._balls
        apart = self._distances(groups.centres[index, None], balls.centres)[0]
        spread = balls.radii + groups.radii[index]
        most = self._log_masses + self._log_profile(np.maximum(apart / _SLACK - spread, 0))
        least = (self._log_masses + self._log_profile((apart + spread) * _SLACK)).max()
        negligible = least + math.log(max(tolerance, _ROUND_OFF) / len(most))
        near = [balls.members[ball] for ball in np.flatnonzero(most > negligible)]
        return np.concatenate([np.empty(0, np.int64), *near])

    def _log_sums(self, queries: Floats, rows: Ints) -> Floats:
        logs, step = np.full(len(queries), -np.inf), _PAIRS_AT_ONCE // len(queries)
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            terms = self._distances(queries, self._points[some])
            if self._kernel.compact:
                terms, shift = self._kernel.profile(terms / self._unit), np.zeros(1)
            else:
                terms = self._log_profile(terms)
                shift = np.maximum(terms.max(axis=1), -1e308)
                np.exp(np.subtract(terms, shift[:, None], out=terms), out=terms)
            with np.errstate(divide="ignore"):
                logs = np.logaddexp(logs, shift + np.log(np.vecdot(terms, self._shares[some])))
        return logs

    def _log_profile(self, distances: Floats) -> Floats:
        """Overwrites `distances`."""
        with np.errstate(divide="ignore", over="ignore"):
            distances /= self._unit
            if not isinstance(self._kernel, UnboundedKernel):
                return np.log(self._kernel.profile(distances))
            distances **= self._kernel.power
            distances *= -1 / self._kernel.power
            return distances


def _pieces(rows: Ints) -> list[Ints]:
    return [rows[start : start + _BALL] for start in range(0, len(rows), _BALL)]


def _middle(points: Floats) -> Floats:
    """The row nearest the mean, which unlike the mean is sure to lie in the metric's space."""
    row: Floats = points[np.abs(points - points.mean(axis=0)).sum(axis=1).argmin()]
    return row
