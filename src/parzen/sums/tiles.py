"""Any number of rows as weights on a sparse lattice, for a Gaussian kernel up to 3-D.

A Gaussian is a narrower Gaussian, blurred. Each row's blur is put on 8 nodes an axis, with the
positive weights that match its first 8 moments, so the narrower kernel summed over the nodes is the
whole kernel summed over the rows. The lattice is fixed by the kernel and the tolerance alone, so
the nodes of separate rows add. It exists only in tiles that hold many rows; the others stay loose.
"""

import math
from functools import cache

import numpy as np
from numpy.polynomial import polynomial

from parzen.arrays import UNWEIGHTED, Floats, Ints, frozen
from parzen.sums import stencils
from parzen.sums.lanes import LANES

SMALLEST_TOL = 1e-10
_ORDER = 8
_BEHIND = _ORDER // 2 - 1  # nodes of a stencil before the row's cell
_BLUR = 0.7  # its variance in squared cells: the least error among those with positive weights
_ERROR = 1.5e-3  # a row's error on one axis is below this times exp(-u^2 / 4) / cells^8
_LEAST_CELLS = {1: 16.0, 2: 3.0, 3: 3.0}  # a standard deviation; in 1-D, finer tails come cheap
_TILE = {1: 8192, 2: 128, 3: 32}  # cells a side
_EXACT_CELLS = 2.0**49  # beyond this many from zero, a float may not hold a node's position
_ROWS_AT_ONCE = 1 << 20

Key = tuple[int, ...]


class Tiles:
    """The weight of some rows: on nodes where they are many, and loose where they are few."""

    def __init__(self, factor: Floats, tol: float) -> None:
        dim, self.factor = len(factor), factor
        deviations = np.hypot.reduce(factor, axis=1)
        whitening = np.linalg.inv(factor / deviations[:, None])
        steepness = np.hypot.reduce(whitening, axis=0)
        tilt = float(np.linalg.norm(whitening / steepness, 2)) ** 2
        cells = max((dim * tilt * _ERROR / tol) ** (1 / _ORDER), _LEAST_CELLS[dim])
        # With three bits in a cell's size, nodes lie at exact floats however far out.
        mantissa, exponent = np.frexp(deviations / steepness / cells)
        self.cell: Floats = np.ldexp(np.floor(mantissa * 8) / 8, exponent)
        self.side: Floats = self.cell * _TILE[dim]
        self.error = tilt * _ERROR * float(np.sum((self.cell * steepness / deviations) ** _ORDER))
        self.tiles: dict[Key, Floats] = {}
        self._loose: list[Floats] = []  # rows, each followed by its weight
        self._settled = 0
        self._shape = (_TILE[dim] + _ORDER,) * dim
        self._worthwhile = math.prod(self._shape) // 4  # rows

    @property
    def node_factor(self) -> Floats:
        """The Cholesky factor of the kernel on each node."""
        deviations = np.hypot.reduce(self.factor, axis=1)
        shape, blur = self.factor / deviations[:, None], _BLUR * (self.cell / deviations) ** 2
        return np.asarray(deviations[:, None] * np.linalg.cholesky(shape @ shape.T - np.diag(blur)))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.tiles.values(), *self._loose))

    def add(self, points: Floats, weights: Floats | None) -> None:
        for start in range(0, len(points), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self._absorb(points[part], None if weights is None else weights[part])
            self._settle_if_doubled()

    def merge(self, other: "Tiles", shift: Key) -> None:
        """Add the weight of `other`, moved by `shift` tiles."""
        for key, nodes in other.tiles.items():
            self._tile(tuple(k + step for k, step in zip(key, shift, strict=True)))[:] += nodes
        offset = np.append(self.side * shift, 0)
        self._loose += [rows + offset for rows in other._loose]
        self._settle_if_doubled()

    def nodes(self) -> tuple[Floats, Floats]:
        """(m, dim) positions and weights. Neighbouring tiles share their outermost nodes."""
        sizes = [int(np.count_nonzero(nodes > 0)) for nodes in self.tiles.values()]
        points, weights, end = np.empty((sum(sizes), len(self.cell))), np.empty(sum(sizes)), 0
        for key, nodes in sorted(self.tiles.items()):
            held = np.flatnonzero(nodes > 0)
            part = slice(end, end := end + len(held))
            cells = np.stack(np.unravel_index(held, self._shape), axis=1) - _BEHIND
            points[part], weights[part] = self._corner(key) + cells * self.cell, nodes[held]
        return points, weights

    def loose(self) -> Floats:
        """The rows that no tile holds, each followed by its weight."""
        return np.concatenate([np.empty((0, len(self.cell) + 1)), *self._loose])

    def restore(self, keys: Ints, nodes: list[Floats], loose: Floats) -> None:
        """Take back the state of a saved lattice."""
        for key, weights in zip(keys.tolist(), nodes, strict=True):
            self._tile(tuple(key))[:] = weights
        self._loose = [loose.reshape(len(loose), len(self.cell) + 1)]

    def settle(self) -> None:
        """Spread the loose rows of tiles that have filled up since they came."""
        rows, self._loose = self.loose(), []
        if len(rows):
            self._absorb(rows[:, :-1], rows[:, -1])
        self._settled = sum(map(len, self._loose))

    def _settle_if_doubled(self) -> None:
        if sum(map(len, self._loose)) > 2 * self._settled + self._worthwhile:
            self.settle()

    def _absorb(self, points: Floats, weights: Floats | None) -> None:
        glance = np.sort(self._codes(points[:: len(points) // 64 + 1]))
        if (
            len(points) > 8 * self._worthwhile
            and glance[len(glance) // 8] == glance[-len(glance) // 8]
        ):
            # Most rows share a tile, and need no sorting.
            if not (left := self._spread(points, weights)).size:
                return
            points, weights = points[left], None if weights is None else weights[left]
        self._absorb_sorted(points, weights)

    def _absorb_sorted(self, points: Floats, weights: Floats | None) -> None:
        # Rows are sorted by a 16-bit code of their tile, which NumPy does in linear time.
        codes = self._codes(points)
        order = np.argsort(codes, kind="stable")
        points = points.take(order, axis=0)
        weights = None if weights is None else weights.take(order)
        sizes = np.bincount(codes, minlength=1 << 16)
        ends, busy = np.cumsum(sizes), sizes >= self._worthwhile
        if self.tiles:
            known = self._codes(np.array(list(self.tiles)) * self.side)
            busy[known] = sizes[known] > 0
        left = np.ones(len(points), dtype=bool)
        for code in np.flatnonzero(busy):
            part = slice(ends[code] - sizes[code], ends[code])
            left[part] = False
            missed = self._spread(points[part], None if weights is None else weights[part])
            left[missed + part.start] = True
        if (rows := np.flatnonzero(left)).size:
            kept = np.ones(len(rows)) if weights is None else weights[rows]
            self._loose.append(np.column_stack([points[rows], kept]))

    def _spread(self, points: Floats, weights: Floats | None) -> Ints:
        """Take rows that are mostly of one tile; return those that stay loose."""
        rows, dim = np.arange(len(points)), len(self.cell)
        while True:
            with np.errstate(over="ignore"):
                place = np.floor(points[len(points) // 2] / self.side + 0.5)
            if np.abs(place).max() >= _EXACT_CELLS / _TILE[dim]:
                self._keep_distinct(points, weights)
                return rows[:0]
            key = tuple(map(int, place))
            if key not in self.tiles and len(points) < self._worthwhile:
                return rows
            sizes, matrix = [_TILE[dim] + 1] * dim, np.diag(1 / self.cell)
            frame = stencils.frame_of(self._corner(key), matrix, [0.0] * dim, sizes, self._shape)
            outside = np.empty(len(points), np.int64)
            masses = UNWEIGHTED if weights is None else frozen(weights)
            missed = stencils.spreader(dim, _ORDER)(
                frame, _table(), 0.0, frozen(points).reshape(-1), masses, self._tile(key), outside
            )
            if not 0 < missed <= len(points) * 15 // 16:
                return rows[outside[:missed]]
            rows, points = rows[outside[:missed]], points[outside[:missed]]
            weights = None if weights is None else weights[outside[:missed]]

    def _keep_distinct(self, points: Floats, weights: Floats | None) -> None:
        """Where floats are about as sparse as nodes, the distinct rows are as few."""
        distinct, which = np.unique(points, axis=0, return_inverse=True)
        self._loose.append(np.column_stack([distinct, np.bincount(which.ravel(), weights)]))

    def _codes(self, points: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.uint16]]:
        """The low bits of the tile on each axis, side by side."""
        bits, codes = 16 // len(self.cell), np.zeros(len(points), np.uint16)
        with np.errstate(over="ignore"):
            for column, side in zip(points.T, self.side, strict=True):
                # Adding this rounds to a whole number, which the low bits then hold.
                tile = column / side + 1.5 * 2.0**52
                codes <<= bits % 16
                codes |= tile.view(np.uint64).astype(np.uint16) & np.uint16((1 << bits) - 1)
        return codes

    def _corner(self, key: Key) -> Floats:
        return np.asarray((np.array(key) - 0.5) * self.side)

    def _tile(self, key: Key) -> Floats:
        if key not in self.tiles:
            self.tiles[key] = np.zeros(math.prod(self._shape))
        return self.tiles[key]


@cache
def _table() -> Floats:
    """table[p, j] is the coefficient of f^p in node j's weight, for a row f into its cell.

    That weight is the mean of the node's Lagrange polynomial over the blur.
    """
    nodes, table = np.arange(_ORDER) - _BEHIND, np.zeros((_ORDER, LANES))
    for index, node in enumerate(nodes):
        others = np.delete(nodes, index)
        lagrange = polynomial.polyfromroots(others) / np.prod(node - others)
        for k in range(_ORDER // 2):
            term = polynomial.polyder(lagrange, 2 * k) * (_BLUR / 2) ** k / math.factorial(k)
            table[: len(term), index] += term
    return frozen(table)
