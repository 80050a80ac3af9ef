"""Gaussian-weighted moments of the differences between rows, in any dimension."""

import math
from typing import NamedTuple

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.sums.jit import compiled
from parzen.sums.lanes import LANES, load, splat, store, total
from parzen.threads import map_slices

_RADIAL_POWERS = 4
_FAR = 1e100  # squares without overflow


class Moments(NamedTuple):
    """Sums of w_i w_j exp(-|u|^2 / 2) times powers of u = query_i - source_j."""

    radial: Floats  # times 1, |u|^2, |u|^4 and |u|^6
    crossed: Floats  # (terms, terms): times u_a u_b u_c u_d for terms (a, b) and (c, d)


class Sources:
    """Weighted rows, ordered so that a query visits only a strip of them."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        rows, dim = points.shape
        points = np.clip(points, -_FAR, _FAR)
        self.reach = math.sqrt(44 + 2 * dim)
        # Within a strip, order along the next axis, so that whole vectors of rows are out of reach.
        strips = np.floor(points[:, 0] / 2)
        order = np.lexsort((points[:, 1], strips))
        self._strips = strips[order]
        self._columns = np.zeros((dim + 1, rows + LANES))
        self._columns[:dim, :rows], self._columns[dim, :rows] = points[order].T, weights[order]

    def spans(self, queries: Floats) -> Ints:
        """(queries, 2) ranges of the rows that may be in reach."""
        along = np.clip(queries[:, 0], -_FAR, _FAR)
        first = self._strips.searchsorted(np.floor((along - self.reach) / 2))
        stop = self._strips.searchsorted(np.floor((along + self.reach) / 2), "right")
        return np.stack([first, stop], axis=1)

    def moments(
        self, queries: Floats, weights: Floats, terms: Ints, threads: int | None
    ) -> Moments:
        """Over the pairs that do not coincide. In `terms`, axis `dim` stands for the number 1."""
        spans, columns = self.spans(queries), frozen(self._columns)
        queries, weights = frozen(np.clip(queries, -_FAR, _FAR)), frozen(weights)
        cost = (np.diff(spans).mean() + 1) * pair_cost(len(terms))
        parts = map_slices(
            lambda part: _sum(
                queries[part], weights[part], spans[part], columns, terms, self.reach**2
            ),
            len(queries),
            float(cost),
            threads,
        )
        sums = np.sum(parts, axis=(0, 2))
        crossed = np.zeros((len(terms), len(terms)))
        lower = np.tril_indices(len(terms))
        crossed[lower] = crossed[lower[::-1]] = sums[_RADIAL_POWERS:]
        return Moments(sums[:_RADIAL_POWERS], crossed)


def pair_cost(terms: int) -> float:
    return 2 + 0.1 * terms * terms


@compiled
def _sum(
    queries: Floats, weights: Floats, spans: Ints, columns: Floats, terms: Ints, cut: float
) -> Floats:
    dim, width, count = queries.shape[1], columns.shape[1], len(terms)
    sums = np.zeros((_RADIAL_POWERS + count * (count + 1) // 2, LANES))
    offsets, products = np.ones((dim + 1, LANES)), np.empty((count + 1, LANES))
    for query in range(len(queries)):
        for row in range(spans[query, 0], spans[query, 1], LANES):
            squared = splat(0.0)
            for axis in range(dim):
                u = load(columns, axis * width + row) - queries[query, axis]
                store(offsets, axis * LANES, u)
                squared += u * u
            near = (squared < cut) * (splat(0.0) < squared)
            if total(near) == 0:
                continue
            squared = squared * near
            mass = near * load(columns, dim * width + row) * math.exp(-0.5 * squared)
            power = mass = mass * weights[query]
            for k in range(_RADIAL_POWERS):
                store(sums, k * LANES, load(sums, k * LANES) + power)
                power = power * squared
            at = _RADIAL_POWERS * LANES
            for k in range(count):
                product = load(offsets, terms[k, 0] * LANES) * load(offsets, terms[k, 1] * LANES)
                store(products, k * LANES, product)
                product = product * mass
                for j in range(k + 1):
                    store(sums, at, load(sums, at) + product * load(products, j * LANES))
                    at += LANES
    return sums
