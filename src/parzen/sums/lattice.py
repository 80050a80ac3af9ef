"""Gaussian sums up to 3-D in linear time: lattices where points are dense, the tree elsewhere."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from parzen.arrays import Bools, Floats, Ints, frozen
from parzen.inputs.sample import Sample, extremes
from parzen.sums.blocks import Window
from parzen.sums.boxes import Box, cell_cost, choose_box
from parzen.sums.order import in_local_order
from parzen.sums.patch import Patch, point_cost
from parzen.sums.pointwise import Pointwise
from parzen.sums.splines import Design
from parzen.sums.tails import GaussianTails
from parzen.threads import map_slices

SMALLEST_TOL = 1e-11  # below this, rounding in a point's position on the lattice would show
_CELLS = 12_000_000  # in all patches, beyond as many as the data have values
_MOST_PATCHES = 256


class Lattice:
    """Sums of weight times profile, each term within the design's error.

    The points that no patch holds are summed to within `tolerance` times max(sum, `floor`).
    With `insist`, the first patch is built even where it does not pay.
    """

    def __init__(
        self,
        sample: Sample,
        window: Window,
        design: Design,
        tolerance: float,
        floor: float,
        insist: bool,
        threads: int | None,
    ) -> None:
        self._sample, self._window, self._design = sample, window, design
        self._tolerance, self.floor, self._threads = tolerance, floor, threads
        self._matrix = frozen(window.whitening * design.cells)
        self._cells = _CELLS + sample.points.size
        self._side = tolerance * 2.0**52
        self._first = self._choose(sample.points, sample.low, sample.high, self._cells, insist)

    def cost(self, queries: int) -> float:
        """Of building and evaluating; infinite if the points are nowhere dense enough."""
        if self._first is None:
            return math.inf
        rows, dim = self._sample.points.shape
        per_point, per_cell = point_cost(self._design, dim), cell_cost(self._design, dim)
        return float(3e4 + (rows + queries) * per_point + self._first.cells * per_cell)

    def sums(self, queries: Floats) -> Floats:
        large = any(patch.outgrows_cache for patch in self._parts[0])
        return in_local_order(self._sums, queries) if large else self._sums(queries)

    def _sums(self, queries: Floats) -> Floats:
        sums, shallow = self._gather(queries, Patch.add)
        if shallow is not None and (loose := self._parts[1]):
            sums[shallow] += loose.sums(queries[shallow], self._tolerance, self.floor)
        return sums

    def tails(self, x: Floats, upper: bool) -> Floats:
        """The weight above or below each of (m, 1) queries."""
        loose = self._loose_tails

        def add(patch: Patch, at: Floats, out: Floats, deep: Bools) -> None:
            # Deep inside a patch, each loose kernel lies whole on one side.
            patch.add_tail(
                at, out, deep, upper, loose.steps(patch.origin[0], upper) if loose else 0.0
            )

        sums, shallow = self._gather(x, add)
        if loose and shallow is not None:
            sums[shallow] += np.exp(
                loose.log_sums(x[shallow, 0], 1 if upper else -1, self._tolerance)
            )
        return sums

    def slopes(self, queries: Floats) -> tuple[Floats, Floats]:
        """The sums, 0 where loose points matter, and their (m, dim) whitened gradients."""
        sums, shallow = self._gather(queries, Patch.add)
        if shallow is not None:
            sums[shallow] = 0
        slopes = np.empty(queries.shape)
        for axis in range(queries.shape[1]):

            def add(patch: Patch, at: Floats, out: Floats, deep: Bools, axis: int = axis) -> None:
                patch.add(at, out, deep, axis)

            slopes[:, axis] = self._gather(queries, add, signed=True)[0]
        return sums, slopes * self._design.cells

    def _gather(
        self,
        queries: Floats,
        add: Callable[[Patch, Floats, Floats, Bools], None],
        signed: bool = False,
    ) -> tuple[Floats, Ints | None]:
        """The patches' total, and which queries the loose points may reach, if there are any."""
        patches, loose = self._parts
        sums, deep = np.zeros(len(queries)), np.zeros(len(queries), dtype=bool)

        def run(part: slice) -> None:
            for patch in patches:
                add(patch, queries[part], sums[part], deep[part])
            if not signed:
                np.maximum(sums[part], 0, out=sums[part])

        cost = point_cost(self._design, self._sample.dim) + len(patches)
        map_slices(run, len(queries), cost, self._threads)
        return sums, None if loose is None else np.flatnonzero(~deep)

    def _choose(
        self, points: Floats, low: Floats, high: Floats, cells: float, insist: bool = False
    ) -> Box | None:
        return choose_box(points, low, high, self._matrix, self._design, cells, self._side, insist)

    @cached_property
    def _parts(self) -> tuple[list[Patch], Pointwise | None]:
        points, weights = self._sample.points, self._sample.shares
        patches: list[Patch] = []
        box, cells = self._first, float(self._cells)
        while box is not None and len(patches) < _MOST_PATCHES:
            patches.append(Patch(box, self._matrix, self._design))
            outside = patches[-1].fill(points, weights, self._threads)
            if not outside.size:
                return patches, None
            points = frozen(points.take(outside, axis=0))
            weights = None if weights is None else frozen(weights[outside])
            cells -= box.cells
            box = self._choose(points, *extremes(points), cells)
        loose = Pointwise(points, weights, self._window, self._tolerance, "auto", self._threads)
        return patches, loose

    @cached_property
    def _loose_tails(self) -> GaussianTails | None:
        loose = self._parts[1]
        return GaussianTails(loose.ordered, self._window, self._threads) if loose else None
