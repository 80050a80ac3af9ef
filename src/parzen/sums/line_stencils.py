"""The lattice's loops in 1-D, for splines that fit one vector. They stand in for `stencils`.

Stencils that overlap in part stall the processor's store forwarding, so here each cell collects
its own in an aligned slot. A batch that lies in one cell, as in sorted data, takes a shorter way.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from parzen.arrays import Bools, Floats, Ints
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, load, splat, store, total
from parzen.sums.stencils import Frame, horner, registers

_BATCH = 128


@inlined
def _locate(
    frame: Frame, margin: float, points: Floats, cells: Ints, fractions: Floats
) -> tuple[int, int]:
    """Each point's cell (-1 before the lattice, -2 past it), and the least and greatest cell."""
    origin, scale, offset = frame.origin[0], frame.matrix[0], frame.offset[0]
    end, least, most = frame.size[0] - margin, 1 << 62, -2
    for i in range(len(points)):
        position = offset + scale * (points[i] - origin)
        whole = np.floor(position)
        fractions[i] = position - whole
        cell = int(-1.0 if position < margin else whole if position < end else -2.0)
        cells[i], least, most = cell, min(least, cell), max(most, cell)
    return least, most


@cache
def spreader(order: int) -> Callable[..., int]:
    @compiled
    def spread(
        frame: Frame,
        table: Floats,
        margin: float,
        points: Floats,
        weights: Floats,
        slots: Floats,
        outside: Ints,
    ) -> int:
        rows = registers(table, order, 0)
        missed, cells, fractions = 0, np.empty(_BATCH, np.int64), np.empty(_BATCH)
        for start in range(0, len(points), _BATCH):
            batch, shares = points[start : start + _BATCH], weights[start : start + _BATCH]
            least, most = _locate(frame, margin, batch, cells, fractions)
            if least == most >= 0 and not weights.size:
                added = splat(0.0)
                for i in range(len(batch)):
                    added += horner(rows, fractions[i], order)
                store(slots, least * LANES, load(slots, least * LANES) + added)
                continue
            for i in range(len(batch)):
                if cells[i] < 0:
                    outside[missed] = start + i
                    missed += 1
                    continue
                added, at = horner(rows, fractions[i], order), cells[i] * LANES
                store(slots, at, load(slots, at) + added * (shares[i] if weights.size else 1.0))
        return missed

    return spread


@compiled
def overlap(slots: Floats, cells: int, nodes: Floats) -> None:
    """Add each cell's stencil to its nodes."""
    for first in range(LANES):
        for cell in range(first, cells, LANES):
            store(nodes, cell, load(nodes, cell) + load(slots, cell * LANES))


@cache
def interpolator(order: int) -> Callable[..., None]:
    @compiled
    def interpolate(
        frame: Frame,
        tables: tuple[Floats, Floats, Floats],
        nodes: Floats,
        constants: tuple[float, float, float],
        depth: float,
        queries: Floats,
        sums: Floats,
        deep: Bools,
    ) -> None:
        rows = registers(tables[2], order, 0)
        cells, values = np.empty(_BATCH, np.int64), np.empty(_BATCH)
        inside = np.empty(_BATCH, np.uint64)
        first, stop = int(depth), int(frame.size[0] - depth)
        for start in range(0, len(queries), _BATCH):
            out, marks = sums[start : start + _BATCH], deep[start : start + _BATCH]
            least, most = _locate(frame, 0.0, queries[start : start + _BATCH], cells, values)
            if least == most >= 0:
                near = load(nodes, least)
                for part in range(0, _BATCH, LANES):
                    value = splat(0.0)
                    for power in range(order - 1, -1, -1):
                        coefficient = total(near * rows[power])
                        value = value * load(values, part) + coefficient
                    store(values, part, value)
                marked = first <= least < stop
                for i in range(len(out)):
                    out[i] += values[i] + (marked & ~marks[i]) * constants[2]
                    marks[i] |= marked
                continue
            # Queries on the lattice are listed without a branch, which would often be mispredicted.
            count = 0
            for i in range(len(out)):
                inside[count] = i
                count += cells[i] >= 0
            for i in inside[:count]:
                cell = cells[i]
                value = total(load(nodes, cell) * horner(rows, values[i], order))
                marked = (first <= cell) & (cell < stop)
                out[i] += value + (marked & ~marks[i]) * constants[2]
                marks[i] |= marked
            for i in range(len(out) if least < 0 and (constants[0] or constants[1]) else 0):
                out[i] += (cells[i] == -1) * constants[0] + (cells[i] == -2) * constants[1]

    return interpolate
