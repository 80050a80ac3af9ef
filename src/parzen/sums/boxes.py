"""Where a lattice pays: the box whose points would cost most to sum one by one, less its cells.

Cell size follows from the bandwidth and the tolerance alone. Outliers and sparse tails stay outside
the box, so they cannot coarsen the lattice or inflate it.
"""

import math
from dataclasses import dataclass

import numpy as np

from parzen.arrays import Floats
from parzen.sums.direct import pair_cost
from parzen.sums.splines import Design

_SAMPLE = 768
_CENTRES = 6
_LOOSE_POINT_COST = 400.0
_BOX_COST = 2e5


@dataclass(frozen=True)
class Box:
    """The points x with low <= matrix @ (x - origin) <= high, in cells."""

    origin: Floats
    low: list[float]
    high: list[float]
    cells: float  # of its lattice, margins included


def cell_cost(design: Design, dim: int) -> float:
    return 2 + dim * len(design.taps) * 0.06


def choose_box(
    points: Floats,
    low: Floats,
    high: Floats,
    matrix: Floats,
    design: Design,
    cells: float,
    side: float,
    insist: bool,
) -> Box | None:
    """The best box of at most `cells` cells and `side` on a side, for points in [low, high]."""
    rows, dim = points.shape
    padding = 2 * design.margin + design.order + 1
    # Python floats: they overflow to inf quietly, and cost less than arrays of three.
    spans = [top - bottom for bottom, top in zip(low.tolist(), high.tolist(), strict=True)]
    terms = [[a * span for a, span in zip(row, spans, strict=True)] for row in matrix.tolist()]
    least = [sum(min(term, 0.0) for term in row) for row in terms]
    most = [sum(max(term, 0.0) for term in row) for row in terms]
    sides = [top - bottom + padding for bottom, top in zip(least, most, strict=True)]
    whole = math.prod(sides)
    if whole <= min(cells, (_BOX_COST + 10 * rows) / cell_cost(design, dim)) and max(sides) <= side:
        return Box(low, least, most, whole)
    with np.errstate(over="ignore", invalid="ignore"):
        return _best_box(points, low, high, matrix, design, padding, cells, side, insist)


def _best_box(
    points: Floats,
    low: Floats,
    high: Floats,
    matrix: Floats,
    design: Design,
    padding: int,
    most_cells: float,
    most_side: float,
    insist: bool,
) -> Box | None:
    """Grow a box about each of a few points of a sample, nearest point first, and keep the best."""
    rows, dim = points.shape
    size = min(_SAMPLE, max(rows // 16, min(rows, 32)))
    # Golden-ratio steps cannot fall in step with periodic data, as a fixed stride can.
    some = points[(np.arange(size) * 0.6180339887498949 % 1 * rows).astype(np.int64)]
    centres = some[:_CENTRES]
    offsets = np.einsum("kj,cjs->kcs", matrix, some.T[None] - centres[:, :, None])
    order = np.argsort(np.abs(offsets).max(axis=0), axis=1)
    offsets = np.take_along_axis(offsets, order[None], axis=2)
    least, most = np.minimum.accumulate(offsets, axis=2), np.maximum.accumulate(offsets, axis=2)

    # The sample misses the outermost points, so grow the box, but not past all the data.
    growth = 0.2 * (most - least) + design.cells
    corners = matrix[:, None, :] * (np.stack([low, high])[:, None, None, :] - centres)
    least = np.fmax(least - growth, corners.min(axis=0).sum(axis=2)[:, :, None])
    most = np.fmin(most + growth, corners.max(axis=0).sum(axis=2)[:, :, None])

    sides = most - least + padding
    cells = sides.prod(axis=0)
    inside = np.arange(size) * (rows / size)  # the centre is in the box by choice, not by density
    neighbours = inside * padding**dim / cells
    saved = inside * (_LOOSE_POINT_COST + neighbours * pair_cost(dim)) + insist * 1e8 * (
        1 + inside / rows
    )
    gain = saved - cells * cell_cost(design, dim)
    gain[~((cells <= most_cells) & (sides.max(axis=0) <= most_side))] = 0
    centre, count = np.unravel_index(gain.argmax(), gain.shape)
    if gain[centre, count] < _BOX_COST + 10 * rows:
        return None
    ends = least[:, centre, count].tolist(), most[:, centre, count].tolist()
    return Box(centres[centre], *ends, float(cells[centre, count]))
