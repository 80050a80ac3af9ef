"""The lattice's design: a B-spline, a cell size and a filter that give a Gaussian to a tolerance.

Points are spread onto nodes with the spline, the nodes are filtered, and the spline interpolates.
The filter is the Gaussian with both spline steps divided out, so the only errors are aliasing and
truncation. Each design's error is measured here rather than bounded by theory.
"""

import bisect
import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.sums.lanes import LANES

_ORDERS = (6, 8, 12)
_CELLS = 1.4 * 1.04 ** np.arange(84)  # the candidates for cells a standard deviation
# A higher order costs more for each point and less for each cell, and cells multiply with dim.
_FINEST_AT_LOW_ORDER = {1: 14.0, 2: 6.0, 3: 2.2}
_PHASES = np.arange(4) / 4


@dataclass(frozen=True, eq=False)
class Design:
    order: int
    cells: float  # in one standard deviation
    reach: float  # standard deviations past which the kernel is negligible
    taps: Floats

    @property
    def margin(self) -> int:
        """Cells beyond the points within which the sum is not negligible."""
        return len(self.taps) // 2


@cache
def spline_table(order: int, derivative: bool = False) -> Floats:
    """table[p, j] is the coefficient of f^p in node j's weight, for a point f into its cell."""
    table = np.zeros((order, -(-order // LANES) * LANES))
    for node in range(order):
        for power in range(order):
            exact = math.comb(order - 1, power) * sum(
                (-1) ** k * math.comb(order, k) * (order - 1 - node - k) ** (order - 1 - power)
                for k in range(order - node)
            )
            table[power, node] = exact / math.factorial(order - 1)
    if derivative:
        table = np.roll(table * np.arange(order)[:, None], -1, axis=0)
    return frozen(table)


@lru_cache(maxsize=256)
def design(dim: int, error: float, floor: float = 1.0) -> Design | None:
    """A design whose kernel is within `error` times max(its own value, `floor`); peak 1.

    None if round-off does not allow it.
    """
    reach = math.sqrt(-2 * math.log(error * floor / (10 * dim)))
    on_one_axis = error / (dim if floor == 1 else 1 + (dim - 1) / 4)
    for order in _ORDERS:
        limit = _FINEST_AT_LOW_ORDER[dim] if order < _ORDERS[-1] else math.inf
        ladder = [float(cells) for cells in _CELLS if cells <= limit]

        def meets(cells: float, order: int = order) -> bool:
            return _error(order, cells, _taps(order, cells, reach), floor) <= on_one_axis

        if meets(ladder[-1]):
            cells = ladder[bisect.bisect_left(ladder, True, key=meets)]
            return Design(order, cells, reach, _taps(order, cells, reach))
    return None


def _taps(order: int, cells: float, reach: float) -> Floats:
    half = math.ceil(reach * cells)
    size = 8 * half
    frequency = np.arange(size // 2 + 1) / size
    spectrum = np.exp(-2 * (np.pi * cells * frequency) ** 2) / np.sinc(frequency) ** (2 * order)
    taps = np.fft.irfft(spectrum * cells * math.sqrt(2 * math.pi), size)
    return frozen(np.concatenate([taps[half:0:-1], taps[: half + 1]]))


def _error(order: int, cells: float, taps: Floats, floor: float) -> float:
    """The worst error of the 1-D kernel, over positions of a point and a query in their cells."""
    weights = _PHASES[:, None] ** np.arange(order) @ spline_table(order)[:, :order]
    half = len(taps) // 2 + order - 1
    filtered = [np.convolve(taps, spread) for spread in weights]
    found = np.array([[np.convolve(f, gather[::-1]) for gather in weights] for f in filtered])
    offsets = np.arange(-half, half + 1) + (_PHASES[None, :] - _PHASES[:, None])[:, :, None]
    exact = np.exp(-0.5 * (offsets / cells) ** 2)
    errors = np.abs(found - exact)
    # The second term is for points that repeat in step with the lattice, whose errors add up.
    return float(
        max((errors / np.maximum(exact, floor)).max(), errors.sum(2).max() / exact[0, 0].sum())
    )
