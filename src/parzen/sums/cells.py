"""Each cell's share of kernels that are too narrow to be sampled at cell centres.

A share is a difference of the kernel's two-dimensional distribution function, read from a table.
Shares therefore add up to the weight exactly, and each is right to about 1e-4 of it.
"""

import math
from functools import cache

import numpy as np

from parzen.arrays import Bools, Floats, frozen
from parzen.kernels import Kernel
from parzen.sums.jit import compiled, inlined
from parzen.threads import map_slices

_STEPS = 256  # of the table, along each axis
_FINEST_STEP = 1 / 16  # along a segment, in cells


def spread_over_cells(
    kernel: Kernel,
    starts: Floats,
    moves: Floats | None,
    widths: Floats,
    weights: Floats,
    out: Floats,
    period: float = 0.0,
    inside: Bools | None = None,
) -> Floats:
    """Add each weight's shares to `out`, and return how much of each found no cell of `inside`.

    Positions are (column, row) pairs in cells from the grid's corner, as are the segments' `moves`
    and the kernels' `widths`. Columns repeat after `period`, if it is not 0. With `inside`, a
    weight is shared among those cells alone.
    """
    table, reach = _distribution(kernel)
    starts, reaches, weights = frozen(starts), frozen(widths * reach), frozen(weights)
    moves = frozen(np.zeros_like(starts) if moves is None else moves)
    allowed = np.empty((0, 0), dtype=bool) if inside is None else inside
    stranded, step = np.zeros(len(starts)), 0.25 / reach

    def run(part: slice) -> None:
        fields = (starts[part], moves[part], reaches[part], weights[part])
        _spread(table, *fields, step, period, allowed, out, stranded[part])

    map_slices(run, len(starts), 300.0, threads=1)
    return stranded


@cache
def _distribution(kernel: Kernel) -> tuple[Floats, float]:
    """The mass below and left of each node of a square about the kernel, and its half-side."""
    reach, fine = kernel.reach(2) / kernel.unit(2), 4
    centres = ((np.arange(_STEPS * fine) + 0.5) / (_STEPS * fine / 2) - 1) * reach
    masses = kernel.profile(np.hypot(centres[:, None], centres))
    table = np.pad(masses.cumsum(axis=0).cumsum(axis=1), (1, 0))[::fine, ::fine]
    return frozen(table / table[-1, -1]), reach


@inlined
def _below(table: Floats, x: float, y: float) -> float:
    """The table, interpolated at offsets that run from -1 to 1."""
    x, y = (min(max(x, -1.0), 1.0) + 1) * _STEPS / 2, (min(max(y, -1.0), 1.0) + 1) * _STEPS / 2
    i, j = min(int(x), _STEPS - 1), min(int(y), _STEPS - 1)
    near = table[i, j] + (y - j) * (table[i, j + 1] - table[i, j])
    far = table[i + 1, j] + (y - j) * (table[i + 1, j + 1] - table[i + 1, j])
    return float(near + (x - i) * (far - near))


@inlined
def _share_out(
    table: Floats,
    centre: tuple[float, float],
    reach: tuple[float, float],
    weight: float,
    period: float,
    inside: Bools,
    out: Floats,
) -> float:
    """Add one kernel of `weight` to `out`, and return the fraction of it that found a cell."""
    (x, y), (across, down), (rows, columns), placed = centre, reach, out.shape, 0.0
    for turn in range(-1, 2) if period else range(1):
        at = x + turn * period
        if at + across < 0 or at - across > columns or y + down < 0 or y - down > rows:
            continue
        for row in range(int(max(y - down, 0.0)), int(min(y + down + 1, rows))):
            top, bottom = (row - y) / down, (row + 1 - y) / down
            first = int(max(at - across, 0.0))
            left = (first - at) / across
            before = _below(table, left, bottom) - _below(table, left, top)
            for column in range(first, int(min(at + across + 1, columns))):
                right = (column + 1 - at) / across
                upto = _below(table, right, bottom) - _below(table, right, top)
                if upto - before > 1e-14 and (not inside.size or inside[row, column]):
                    out[row, column] += (upto - before) * weight
                    placed += upto - before
                before = upto
    return placed


@compiled
def _spread(
    table: Floats,
    starts: Floats,
    moves: Floats,
    reaches: Floats,
    weights: Floats,
    step: float,
    period: float,
    inside: Bools,
    out: Floats,
    stranded: Floats,
) -> None:
    for i in range(len(starts)):
        length = math.hypot(moves[i, 0], moves[i, 1])
        steps = int(length / max(step * min(reaches[i, 0], reaches[i, 1]), _FINEST_STEP)) + 1
        # Each step of a segment is widened to its own length, so that it leaves no beads.
        across = max(reaches[i, 0], abs(moves[i, 0]) / steps, 1e-9)
        down = max(reaches[i, 1], abs(moves[i, 1]) / steps, 1e-9)
        reach = (min(across, period / 2) if period else across, down)
        for k in range(steps):
            along = (k + 0.5) / steps
            centre = (starts[i, 0] + along * moves[i, 0], starts[i, 1] + along * moves[i, 1])
            weight = weights[i] / steps
            if inside.size:
                placed = _share_out(table, centre, reach, 0.0, period, inside, out)
                if placed < 1e-9:
                    stranded[i] += weight
                    continue
                weight /= placed
            _share_out(table, centre, reach, weight, period, inside, out)
