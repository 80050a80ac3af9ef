"""An order of queries in which neighbours follow each other, so that an index stays in cache."""

from collections.abc import Callable

import numpy as np

from parzen.arrays import Floats, Ints, frozen

WORTH_ORDERING = 50_000  # queries, and rows of the index
_AXES = 3
_AT_ONCE = 1 << 21


def in_local_order(function: Callable[[Floats], Floats], queries: Floats) -> Floats:
    """`function` of (m, dim) queries, which it gets in that order if they are many."""
    if len(queries) < WORTH_ORDERING:
        return function(queries)
    values = np.empty(len(queries))
    for start in range(0, len(queries), _AT_ONCE):
        order = start + local_order(queries[start : start + _AT_ONCE])
        values[order] = function(frozen(queries.take(order, axis=0)))
    return values


def local_order(points: Floats) -> Ints:
    """By the cells of a coarse grid over the bulk; 16-bit keys sort in linear time."""
    axes = min(points.shape[1], _AXES)
    cells, keys = int(2 ** (16 / axes)), np.zeros(len(points), np.uint16)
    lows, highs = np.quantile(points[:: len(points) // 999 + 1, :axes], [0.005, 0.995], axis=0)
    with np.errstate(all="ignore"):
        for column, low, high in zip(points.T, lows, highs, strict=False):
            places = column - low
            places *= cells / (high - low)
            keys *= np.uint16(cells % 65536)
            keys += np.clip(places, 0, cells - 1, out=places).astype(np.uint16)
    return np.argsort(keys, kind="stable")
