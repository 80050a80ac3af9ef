"""Many rows as few: the weight and centre of mass of each occupied cell of a lattice.

Cells live in a hash table, so outliers and distant clusters cost nothing extra. A cell whose rows
are all equal keeps their value exactly.
"""

import operator
from functools import reduce

import numpy as np

from parzen.arrays import UNWEIGHTED, Array, Floats, Ints, frozen
from parzen.sums.jit import compiled
from parzen.threads import fold_slices, worker_count

_MOST_BITS = 17
_LINE_CELLS = 1 << 16
_COST = 3.0  # a row and axis
_FARTHEST = 2.0**62  # cells; a float resolves nothing so far out
_MIXER = -0x61C8864680B583EB  # 2^64 over the golden ratio, which spreads consecutive keys evenly

Axes = tuple[tuple[float, ...], ...]


def condense(
    points: Floats, shares: Floats | None, origin: Floats, to_cells: Floats, threads: int | None
) -> tuple[Floats, Floats]:
    """Centres and shares of the cells floor(to_cells @ (row - origin)); a cell may come twice."""
    rows, dim = points.shape
    points, weights = frozen(points), UNWEIGHTED if shares is None else frozen(shares)
    # Tuples have their length in their type, so the loops over axes are unrolled.
    start, axes = tuple(origin.tolist()), tuple(map(tuple, to_cells.tolist()))
    workers = worker_count(rows * dim * _COST, threads)
    bits = min(_MOST_BITS, max(4, (rows // (4 * workers)).bit_length()))

    def fill(table: _Table, part: slice) -> None:
        done = part.start
        while done < part.stop:
            done, table.used = _fill(
                points, weights, done, part.stop, start, axes, table.slots, table.cells, table.used
            )
            if done < part.stop:
                table.empty()

    tables = fold_slices(lambda: _Table(bits, dim), fill, rows, dim * _COST, workers)
    cells = np.concatenate([part for t in tables for part in (*t.full, t.cells[: t.used])])
    mass = cells[:, 1]
    centres = cells[:, 2 + dim :] / mass[:, None] + cells[:, 2 : 2 + dim]
    return centres, mass / mass.sum()


def condense_line(
    column: Floats, shares: Floats | None, origin: float, cell: float, threads: int | None
) -> tuple[Floats, Floats]:
    """`condense` in 1-D, in order, and faster: cells near `origin` are a plain array.

    Equal values may come back changed in their last digits.
    """
    column, weights = frozen(column), UNWEIGHTED if shares is None else frozen(shares)
    size = min(_LINE_CELLS, 4 * len(column))
    start = origin - cell * (size // 2)

    def fill(target: tuple[Floats, list[Ints]], part: slice) -> None:
        outside = np.empty(part.stop - part.start, np.int64)
        missed = _fill_line(column[part], weights[part], start, 1 / cell, target[0], outside)
        target[1].append(outside[:missed] + part.start)

    filled: list[tuple[Floats, list[Ints]]] = fold_slices(
        lambda: (np.zeros((size, 2)), []),
        fill,
        len(column),
        10.0,
        worker_count(len(column), threads),
    )
    cells = reduce(operator.iadd, (cells for cells, _ in filled))
    held = np.flatnonzero(cells[:, 0])
    masses, offsets = cells.take(held, axis=0).T
    centres = start + (held + offsets / masses) * cell
    far = np.concatenate([rows for _, parts in filled for rows in parts])
    far_values, far_masses = column[far], np.ones(len(far)) if shares is None else shares[far]
    order = np.argsort(far_values)
    below, above = np.split(order, [np.count_nonzero(far_values < origin)])
    masses = np.concatenate([far_masses[below], masses, far_masses[above]])
    return np.concatenate([far_values[below], centres, far_values[above]]), masses / masses.sum()


@compiled
def _fill_line(
    column: Floats, weights: Floats, start: float, density: float, cells: Floats, outside: Ints
) -> int:
    missed = 0
    for row in range(len(column)):
        place, weight = (column[row] - start) * density, weights[row] if len(weights) else 1.0
        if 0 <= place < len(cells):
            whole = np.floor(place)
            cell = np.uint64(np.int64(whole))
            cells[cell, 0] += weight
            cells[cell, 1] += weight * (place - whole)
        else:
            outside[missed] = row
            missed += 1
    return missed


class _Table:
    """A cell is its key, its weight, its first row, and the weighted offsets from that row."""

    def __init__(self, bits: int, dim: int) -> None:
        self.slots = np.full(2 << bits, -1, np.int32)
        self.cells = np.empty((1 << (bits - 1), 2 + 2 * dim))
        self.used = 0
        self.full: list[Floats] = []

    def empty(self) -> None:
        self.full.append(self.cells.copy())
        self.slots.fill(-1)
        self.used = 0


@compiled
def _fill(
    points: Floats,
    weights: Floats,
    first: int,
    stop: int,
    origin: tuple[float, ...],
    axes: Axes,
    slots: Array,
    cells: Floats,
    used: int,
) -> tuple[int, int]:
    """Add rows until they or the free cells run out. Returns the next row and the cells in use."""
    dim, keys, mask = len(origin), cells.view(np.int64), np.uint64(len(slots) - 1)
    shift = np.uint64(64 - int(np.log2(len(slots)) + 0.5))
    for row in range(np.uint64(first), np.uint64(stop)):
        weight = weights[row] if len(weights) else 1.0
        if weight == 0:
            continue
        key = 0
        for axis in range(dim):
            place = 0.0
            for k in range(dim):
                place += axes[axis][k] * (points[row, k] - origin[k])
            place = place if place < _FARTHEST else _FARTHEST
            key = (key + int(np.floor(place if place > -_FARTHEST else -_FARTHEST))) * _MIXER
        slot = np.uint64(key) >> shift
        while slots[slot] >= 0 and keys[np.uint64(slots[slot]), 0] != key:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            if used == len(cells):
                return int(np.int64(row)), used
            slots[slot], keys[used, 0], cells[used, 1] = used, key, 0.0
            for k in range(dim):
                cells[used, 2 + k], cells[used, 2 + dim + k] = points[row, k], 0.0
            used += 1
        cell = np.uint64(slots[slot])
        cells[cell, 1] += weight
        for k in range(dim):
            cells[cell, 2 + dim + k] += weight * (points[row, k] - cells[cell, 2 + k])
    return stop, used
