"""One dense lattice, holding the Gaussian sum of the points in one box."""

import math
from functools import cached_property

import numpy as np

from parzen.arrays import UNWEIGHTED, Bools, Floats, Ints, frozen
from parzen.sums import line_stencils, stencils
from parzen.sums.boxes import Box
from parzen.sums.lanes import LANES, aligned_zeros
from parzen.sums.order import local_order
from parzen.sums.splines import Design, spline_table
from parzen.threads import fold_slices, map_slices, worker_count

_SPARE_CELLS = 1 << 23  # for the threads' private copies
_POINTS_A_CALL = 1 << 18
_CACHED_CELLS = 1_500_000
_MOST_SLOTS = 1 << 19


def point_cost(design: Design, dim: int) -> float:
    """Of spreading or interpolating one point."""
    return float(dim - 0.5 + design.order ** (dim - 1) * -(-design.order // LANES))


class Patch:
    def __init__(self, box: Box, matrix: Floats, design: Design) -> None:
        self._design, self._dim, self.origin = design, len(matrix), box.origin
        margin = design.margin
        sizes = [
            int(high - low) + 2 * margin + 2 for low, high in zip(box.low, box.high, strict=True)
        ]
        shape = [size + design.order for size in sizes]
        # An odd number of cache lines a row, so that a column does not pile into one cache set.
        shape[-1] = (-(-shape[-1] // LANES) | 1) * LANES
        offsets = [margin + 0.5 - low for low in box.low]
        self._frame = stencils.frame_of(box.origin, matrix, offsets, sizes, shape)
        self._shape = shape
        self.outgrows_cache = self._dim > 1 and math.prod(shape) > _CACHED_CELLS

    def fill(self, points: Floats, weights: Floats | None, threads: int | None) -> Ints:
        """Take the points that are in the box, and return the rows of the others."""
        nodes, outside = self._spread(points, weights, math.prod(self._shape), threads)
        for axis in reversed(range(self._dim)):
            _filter(nodes, self._design.taps, self._shape, axis, threads)
        self._nodes = frozen(nodes)
        return outside

    def add(self, queries: Floats, sums: Floats, deep: Bools, slope_axis: int = -1) -> None:
        """Add the sum, or its slope a cell along an axis. Mark where only this box matters."""
        order, first = self._design.order, self._dim - 3
        tables = tuple(spline_table(order, 0 <= first + k == slope_axis) for k in range(3))
        self._interpolate(tables, self._nodes, (0.0, 0.0, 0.0), queries, sums, deep)

    def add_tail(
        self, queries: Floats, sums: Floats, deep: Bools, upper: bool, loose: float
    ) -> None:
        """Add the weight above or below each query (1-D), and `loose` to those that it marks."""
        # A spline's integral is a spline of the next order, on the running sums.
        nodes = self._above if upper else self._below
        tables = (spline_table(self._design.order + 1),) * 3
        self._interpolate(tables, nodes, (nodes[0], nodes[-1], loose), queries, sums, deep)

    @cached_property
    def _below(self) -> Floats:
        return frozen(np.concatenate([[0.0], np.cumsum(self._nodes[:-1])]) / self._mass)

    @cached_property
    def _above(self) -> Floats:
        return frozen(np.cumsum(self._nodes[::-1])[::-1] / self._mass)

    @property
    def _mass(self) -> float:
        return float(self._design.taps.sum())

    def _interpolate(
        self,
        tables: tuple[Floats, ...],
        nodes: Floats,
        constants: tuple[float, float, float],
        queries: Floats,
        sums: Floats,
        deep: Bools,
    ) -> None:
        order = len(tables[0])
        if self._dim == 1 and order <= LANES:
            interpolate = line_stencils.interpolator(order)
        else:
            interpolate = stencils.interpolator(self._dim, order)
        depth = 2.0 * self._design.margin
        interpolate(self._frame, tables, nodes, constants, depth, queries.reshape(-1), sums, deep)

    def _spread(
        self, points: Floats, weights: Floats | None, cells: int, threads: int | None
    ) -> tuple[Floats, Ints]:
        design, cost = self._design, point_cost(self._design, self._dim)
        spread, table = stencils.spreader(self._dim, design.order), spline_table(design.order)
        margin = float(design.margin)
        in_slots = self._dim == 1 and design.order <= LANES
        in_slots &= cells <= min(_MOST_SLOTS, len(points) // 4 + 2048)
        if in_slots:
            spread, cells = line_stencils.spreader(design.order), cells * LANES

        def fill(target: tuple[Floats, list[Ints]], part: slice) -> None:
            outside = np.empty(min(_POINTS_A_CALL, len(points)), np.int64)
            for start in range(part.start, part.stop, _POINTS_A_CALL):
                rows = slice(start, min(start + _POINTS_A_CALL, part.stop))
                some, scale = points[rows], UNWEIGHTED if weights is None else weights[rows]
                order = local_order(some) if self.outgrows_cache else None
                if order is not None:
                    some = frozen(some.take(order, axis=0))
                    scale = frozen(scale[order]) if scale.size else scale
                flat = some.reshape(-1)
                if missed := spread(self._frame, table, margin, flat, scale, target[0], outside):
                    found = outside[:missed]
                    target[1].append(start + (found if order is None else np.sort(order[found])))

        # A further thread pays for a lattice of its own, in time and in memory.
        spare = min(_SPARE_CELLS, len(points) * cost / 4) // cells
        workers = int(min(worker_count(len(points) * cost, threads), 1 + spare))
        filled: list[tuple[Floats, list[Ints]]] = fold_slices(
            lambda: (_zeros(cells), []), fill, len(points), cost, workers
        )
        nodes = filled[0][0]
        for other, _ in filled[1:]:
            nodes += other
        if in_slots:
            slots, nodes = nodes, _zeros(cells // LANES)
            line_stencils.overlap(slots, cells // LANES, nodes)
        missed = [rows for _, lists in filled for rows in lists]
        return nodes, np.concatenate(missed) if missed else np.empty(0, np.int64)


def _zeros(size: int) -> Floats:
    return aligned_zeros(size + stencils.SLACK)


def _filter(nodes: Floats, taps: Floats, shape: list[int], axis: int, threads: int | None) -> None:
    length, stride = shape[axis], math.prod(shape[axis + 1 :])
    width = 1 if stride == 1 else LANES

    def run(part: slice) -> None:
        line = _zeros((length + len(taps)) * width)
        stencils.filter_lines(nodes, taps, length, stride, part.start, part.stop, line)

    lines = math.prod(shape) // (length * width)
    map_slices(run, lines, length * width * (0.5 + 0.06 * len(taps)), threads)
