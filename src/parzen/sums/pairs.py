"""Sums over all pairs of 1-D rows of w_i w_j times a Gaussian's even derivatives, at any scale.

For each octave of scales, the rows are spread by cubic B-splines on a lattice whose cells are a
third to a sixth of the scale, and the lattice is correlated with itself at the few lags that the
Gaussian reaches. Any sum in that octave is then a short dot product, right to 1e-4 for the Gaussian
and 2e-3 for its fourth derivative. Gaps beyond that reach are closed as the rows stream by, so the
cost is linear whatever the range.
"""

import math

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.sums.condense import condense_line
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, load, splat, store, total

MOST_SORTED = 1 << 14  # more rows than this are condensed first
_CELLS_A_SCALE = 3.0  # at least; at most twice this
_LAGS = 6 * LANES
_GAP = _LAGS + 4  # cells past which two splines meet at no lag
_WINDOW = 512
_CONDENSED_A_CELL = 2.0  # condensed cells to a lattice cell, at least
_LAG_VALUES = frozen(np.arange(_LAGS))


class PairSums:
    """`values` and `shares` are the rows in order, condensed to `resolution` if they are many.

    Pairs include each row with itself. On a circle they wrap, and at a finite bound they include
    the mirror images, so that an edge is no feature.
    """

    def __init__(
        self,
        column: Floats,
        shares: Floats | None,
        resolution: float,
        bounds: tuple[float, float] = (-math.inf, math.inf),
        period: float = math.inf,
        threads: int | None = None,
    ) -> None:
        self._column, self._weights, self._threads = column, shares, threads
        self._bounds, self._period = bounds, period
        self._plain = period == math.inf and bounds == (-math.inf, math.inf)
        self._arrange(resolution if len(column) > MOST_SORTED else 0.0)
        self._table = np.empty((0, _LAGS))  # a row of lags for each octave
        self._finest = 1.0  # the cell of the first row

    def at(self, scales: Floats, orders: int) -> Floats:
        """(scales, orders) sums of w_i w_j (-1)^k phi^(2k)((x_i - x_j) / scale), k from 0.

        Divided by scale^(2k + 1), each estimates the integral of the density's kth derivative
        squared.
        """
        while True:
            sums = _hermite_sums(self._table, self._finest, scales, orders, _LAG_VALUES)
            if len(sums) == len(scales):
                return sums
            self._cover(float(scales.min()), float(scales.max()))

    def one(self, scale: float, order: int) -> float:
        """The sum of `at` for one scale and one k."""
        return float(self.at(np.array((scale,)), order + 1)[0, order])

    def _arrange(self, resolution: float) -> None:
        values, shares = self._column, self._weights
        if resolution:
            origin = float(np.median(values[:: len(values) // 99]))
            values, shares = condense_line(values, shares, origin, resolution, self._threads)
        elif shares is None:
            values, shares = np.sort(values), np.full(len(values), 1 / len(values))
        else:
            order = np.argsort(values)
            values, shares = values[order], shares[order]
        self.values, self.shares, self._resolution = values, shares, resolution

    def _cover(self, least: float, most: float) -> None:
        """Extend the table to the octaves of these scales."""
        if not len(self._table):
            self._finest = least / (1.001 * _CELLS_A_SCALE)
        lowest, highest = (_octave(scale, self._finest) for scale in (least, most))
        if (missing := highest + 1 - len(self._table)) > 0:
            coarser = self._octaves(math.ldexp(self._finest, len(self._table)), missing)
            self._table = np.concatenate([self._table, coarser])
        if lowest < 0:
            self._finest = math.ldexp(self._finest, lowest)
            self._table = np.concatenate([self._octaves(self._finest, -lowest), self._table])

    def _octaves(self, cell: float, count: int) -> Floats:
        if self._resolution * _CONDENSED_A_CELL > cell:
            self._arrange(cell / (4 * _CONDENSED_A_CELL))
        if self._plain:
            return _correlate(self.values, self.shares, cell, count)
        return np.concatenate([self._with_images(math.ldexp(cell, k)) for k in range(count)])

    def _with_images(self, cell: float) -> Floats:
        """The rows against the rows and their images, from three sums of a set against itself."""
        values, shares, (low, high) = self.values, self.shares, self._bounds
        reach = cell * _GAP
        copies = [(values, shares)]
        if mirrors := [end for end in (low, high) if math.isfinite(end)]:
            copies.append(((mirrors[0] - values) + mirrors[0], shares))
        period = min(self._period, 2 * (high - low))
        turns = math.ceil(reach / period) + 1 if period < math.inf else 0
        moves = [turn * period if turn else 0.0 for turn in range(-turns, turns + 1)]
        images, weights = [values[:0]], [shares[:0]]
        for copy, share in copies:
            for move in moves:
                if move or copy is not values:
                    moved = copy + move
                    near = (moved >= values[0] - reach) & (moved <= values[-1] + reach)
                    images.append(moved[near])
                    weights.append(share[near])

        def lags(parts: list[Floats], masses: list[Floats]) -> Floats:
            joined = np.concatenate(parts)
            order = np.argsort(joined, kind="stable")
            return _correlate(joined[order], np.concatenate(masses)[order], cell, 1)

        both = lags([values, *images], [shares, *weights])
        return (both + _correlate(values, shares, cell, 1) - lags(images, weights)) / 2


def _octave(scale: float, finest: float) -> int:
    return math.frexp(scale / finest / _CELLS_A_SCALE)[1] - 1


_compiled_octave = inlined(_octave)


@inlined
def _add_lags(window: Floats, stop: int, table: Floats, octave: int) -> None:
    """Add window[i] * window[i + lag] for i below `stop`, in sums that stay in registers."""
    for half in range(0, _LAGS, 3 * LANES):
        at = octave * _LAGS + half
        a, b, c = load(table, at), load(table, at + LANES), load(table, at + 2 * LANES)
        for node in range(stop):
            mass = window[np.uint64(node)]
            if mass != 0:
                a += mass * load(window, node + half)
                b += mass * load(window, node + half + LANES)
                c += mass * load(window, node + half + 2 * LANES)
        store(table, at, a)
        store(table, at + LANES, b)
        store(table, at + 2 * LANES, c)


@compiled
def _correlate(values: Floats, shares: Floats, cell: float, octaves: int) -> Floats:
    """(octaves, lags) autocorrelations of sorted rows, on lattices of cell, 2 cell, and so on."""
    table, window = np.zeros((octaves, _LAGS)), np.zeros(_WINDOW + 3 * _GAP)
    for octave in range(octaves):
        inverse, anchor, node, last = 1 / cell, -np.inf, 0, 0.0
        for row in range(len(values)):
            place = (values[row] - anchor) * inverse
            if not place - last < _GAP:
                # A run of rows starts its own lattice, so that distance costs no digits.
                anchor, place, last = values[row], 0.0, -float(_GAP if row else 0)
            whole = np.floor(place)
            node += int(whole - last)
            last, t = whole, place - whole
            if node >= _WINDOW:
                done = node - _LAGS
                _add_lags(window, done, table, octave)
                for k in range(node + 4):
                    window[k] = window[k + done] if k < _LAGS + 4 else 0.0
                node = _LAGS
            u, sixth, at = 1 - t, shares[row] * (1 / 6), np.uint64(node)
            window[at] += sixth * u * u * u
            window[at + np.uint64(1)] += sixth * (4 + t * t * (3 * t - 6))
            window[at + np.uint64(2)] += sixth * (4 + u * u * (3 * u - 6))
            window[at + np.uint64(3)] += sixth * t * t * t
        _add_lags(window, node + 4, table, octave)
        for k in range(node + 4):
            window[k] = 0.0
        table[octave, 0] /= 2  # so that every lag counts twice, once for each sign
        cell *= 2
    return table


@compiled
def _hermite_sums(
    table: Floats, finest: float, scales: Floats, orders: int, lags: Floats
) -> Floats:
    """The sums of `PairSums.at`, or none if the table lacks an octave."""
    sums = np.zeros((len(scales), orders))
    for index in range(len(scales)):
        octave = _compiled_octave(scales[index], finest)
        if not 0 <= octave < len(table):
            return np.zeros((0, orders))
        cells = scales[index] / finest / 2.0**octave
        # Two splines have already added a variance of 2/3 of a cell squared.
        narrowed = math.sqrt(cells * cells - 2 / 3)
        ratio = cells / narrowed
        for start in range(0, _LAGS, LANES):
            u = load(lags, start) * (1 / narrowed)
            even = load(table, octave * _LAGS + start) * math.exp(-0.5 * u * u)
            odd, factor = splat(0.0), ratio * math.sqrt(2 / math.pi)
            for k in range(orders):
                sums[index, k] += factor * total(even)
                odd = u * even - 2 * k * odd
                even = u * odd - (2 * k + 1) * even
                factor *= -ratio * ratio
    return sums
