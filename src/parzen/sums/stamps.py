"""Sums over points or straight segments that each have a width of their own, at any places.

Places are taken 64 at a time. A tree of boxes finds the sources that reach such a tile, and each
source is then added to eight places at once. Coordinates are Cartesian, in two or three dimensions.

A segment contributes its kernel's integral along it. That is a closed form for the kernels that are
polynomials in the squared distance and for the Gaussian, and a quadrature for the others.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.kernels import Kernel, profiles
from parzen.sums import tree
from parzen.sums.blocks import BLOCK, padded
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, Lanes, load, lowest, splat, store
from parzen.threads import map_slices

# The fields of a source: its middle, its unit direction, half its length, and so on.
_MIDDLE, _DIRECTION, _HALF, _WEIGHT, _WIDTH, _FIELDS = 0, 3, 6, 7, 8, 9
_TILE = 4 * BLOCK  # three coordinates and a width for each place

# Gauss-Legendre on (0, 1), squared so that the nodes crowd at the cusp of a kernel's centre.
_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(20)
_NODES, _NODE_WEIGHTS = ((_ROOTS + 1) / 2) ** 2, _ROOT_WEIGHTS * (_ROOTS + 1) / 2

_taper, _decay = inlined(profiles.taper), inlined(profiles.decay)


class Stamps:
    """The sum of weight * profile(distance / width), integrated along each segment if `ends`.

    Nothing is normalised. Unbounded kernels are cut where the rest is below `tol` of the peak.
    """

    def __init__(
        self,
        kernel: Kernel,
        starts: Floats,
        ends: Floats | None,
        weights: float | Floats,
        widths: float | Floats,
        tol: float = 1e-6,
        threads: int | None = None,
    ) -> None:
        count, dim = starts.shape
        table = np.zeros((count, _FIELDS))
        table[:, :dim], table[:, _WEIGHT], table[:, _WIDTH] = starts, weights, widths
        if ends is not None:
            halves = (ends - starts) / 2
            table[:, :dim] += halves
            table[:, _HALF] = np.linalg.norm(halves, axis=1)
            table[:, _DIRECTION : _DIRECTION + dim] = halves / (table[:, _HALF, None] + 1e-300)
        self._table = frozen(table[_tree_order(table[:, :dim], threads)])
        self._cutoff, self._threads = _cutoff(kernel, tol), threads
        self._boxes = _boxes(self._table, self._cutoff)
        self._add_tiles = _tile_adder(kernel.code, ends is not None)

    def at(self, places: Floats, widths: float | Floats = 0.0) -> Floats:
        """The sums at (m, dim) finite places. A place's width is added to each source's."""
        count, dim = places.shape
        order = _tree_order(places, self._threads)
        fields = np.zeros((count, 4))
        fields[:, :dim], fields[:, 3] = places, widths
        tiles = padded(fields[order], None)[0].reshape(-1, BLOCK, 4).transpose(0, 2, 1)
        sums = np.empty(count)
        sums[order] = self._on_tiles(tiles).ravel()[:count]
        return sums

    def on_grid(self, nodes: Floats) -> Floats:
        """The sums at (rows, columns, dim) places that lie side by side; 0 at one that is NaN."""
        rows, columns, dim = nodes.shape
        down, across = -(-rows // LANES), -(-columns // LANES)
        whole = np.pad(nodes, [(0, -rows % LANES), (0, -columns % LANES), (0, 0)], mode="edge")
        tiles = np.zeros((down, across, 4, LANES, LANES))
        tiles[:, :, :dim] = whole.reshape(down, LANES, across, LANES, dim).transpose(0, 2, 4, 1, 3)
        sums = self._on_tiles(tiles.reshape(-1, 4, BLOCK)).reshape(down, across, LANES, LANES)
        return np.fmax(sums.swapaxes(1, 2).reshape(down * LANES, -1)[:rows, :columns], 0.0)

    def _on_tiles(self, tiles: Floats) -> Floats:
        tiles, sums = frozen(tiles), np.zeros((len(tiles), BLOCK))

        def run(part: slice) -> None:
            self._add_tiles(self._table, self._boxes, self._cutoff, tiles[part], sums[part])

        # How many sources reach a tile is not known; one in 300 keeps the steps short enough.
        map_slices(run, len(tiles), 500 + len(self._table) / 3, self._threads)
        return sums


def _cutoff(kernel: Kernel, tol: float) -> float:
    if kernel.compact:
        return 1.0
    depth = math.log(100 / max(tol, 1e-16))
    return math.sqrt(2 * depth) if kernel.code == profiles.GAUSSIAN else depth + 2


def _tree_order(points: Floats, threads: int | None) -> Ints:
    """An order in which each aligned run of points is compact."""
    count, dim = points.shape
    rows, order = padded(np.ascontiguousarray(points), np.arange(count, dtype=np.float64))
    tree.arrange(rows, order, count, np.ones(dim), threads)
    return order[:count].astype(np.int64)


def _boxes(table: Floats, cutoff: float) -> Floats:
    """For each node of a heap over blocks of sources, the least of -x and of x that they reach."""
    firsts = np.arange(0, len(table), BLOCK)
    leaves = 1 << (len(firsts) - 1).bit_length()
    boxes = np.full((2 * leaves, 2, 3), np.inf)
    for k in range(3):
        reach = np.abs(table[:, _DIRECTION + k]) * table[:, _HALF] + cutoff * table[:, _WIDTH]
        for side, sign in enumerate((1, -1)):
            least = np.minimum.reduceat(sign * table[:, k] - reach, firsts)
            boxes[leaves : leaves + len(firsts), side, k] = least
    while leaves := leaves // 2:
        boxes[leaves : 2 * leaves] = boxes[2 * leaves : 4 * leaves].reshape(-1, 2, 2, 3).min(axis=1)
    return frozen(boxes)


@inlined
def _profile(code: int, squared: Lanes) -> Lanes:
    if code < profiles.UNIFORM:
        return math.exp(0.0 - _decay(code, squared))
    return _taper(code, min(squared, 1.0))


@inlined
def _gaussian_along(middle: Lanes, half: Lanes, spare: Floats) -> Lanes:
    """The integral of exp(-t^2 / 2) over middle - half to middle + half."""
    longest = -lowest(0.0 - half)
    if longest > 1.5:
        store(spare, 0, (abs(middle) - half) * math.sqrt(0.5))
        store(spare, LANES, (abs(middle) + half) * math.sqrt(0.5))
        for k in range(LANES):
            spare[k] = math.erfc(spare[k]) - math.erfc(spare[LANES + k])
        return load(spare, 0) * math.sqrt(math.pi / 2)
    # That difference would cancel here. Its series has the terms He_n(middle) half^n / (n + 1)!.
    squared, product = half * half, half * middle
    even, odd, series, n, bound = splat(1.0), product, splat(1.0), 1, longest * longest
    while bound > 1e-14:
        even = (product * odd - squared * even) * (1 / (n + 1))
        odd = (product * even - squared * odd) * (1 / (n + 2))
        series += even * (1 / (n + 2))
        n += 2
        bound *= longest * longest / n
    return 2.0 * half * series * math.exp(-0.5 * middle * middle)


@inlined
def _along(
    code: int, aside: Lanes, middle: Lanes, half: Lanes, cutoff: float, spare: Floats
) -> Lanes:
    """The integral of the profile at squared distance aside + t^2, for t within half of middle."""
    if code == profiles.GAUSSIAN:
        return math.exp(-0.5 * aside) * _gaussian_along(min(abs(middle), 30.0), half, spare)
    chord = math.sqrt(max(cutoff * cutoff - aside, 0.0))
    # Offsets from the middle, so that a very short segment keeps the digits of its length.
    before = max(0.0 - half, 0.0 - chord - middle)
    after = max(min(half, chord - middle), before)
    length, middle = after - before, middle + 0.5 * (before + after)
    if code == profiles.UNIFORM:
        return length
    if profiles.EPANECHNIKOV <= code <= profiles.TRIWEIGHT:
        m, h = middle * middle, 0.25 * length * length
        e = 1.0 - aside - m
        if code == profiles.EPANECHNIKOV:
            mean = e - h * (1 / 3)
        elif code == profiles.BIWEIGHT:
            mean = e * e + h * ((4.0 * m - 2.0 * e) * (1 / 3) + 0.2 * h)
        else:
            mean = e * e * e + h * (e * (4.0 * m - e) + h * (0.6 * e - 2.4 * m - h * (1 / 7)))
        return max(mean, 0.0) * length
    # Outwards in both directions from the point nearest to the place.
    nearest = min(max(0.0 - middle, -0.5 * length), 0.5 * length)
    integral = splat(0.0)
    for side in (-0.5, 0.5):
        span = side * length - nearest
        if lowest(0.0 - abs(span)) < 0:
            for node in range(len(_NODES)):
                t = middle + nearest + span * _NODES[node]
                integral += _profile(code, aside + t * t) * abs(span) * _NODE_WEIGHTS[node]
    return integral


@cache
def _tile_adder(code: int, segments: bool) -> Callable[..., None]:
    """The loop over tiles, compiled for one kernel and one kind of source."""

    def add_tiles(table: Floats, boxes: Floats, cutoff: float, tiles: Floats, sums: Floats) -> None:
        leaves, stack = len(boxes) // 2, np.empty(64, np.int64)
        low, high, spare = np.empty(4), np.empty(4), np.empty(2 * LANES)
        for tile in range(len(tiles)):
            for k in range(4):
                least, most = splat(math.inf), splat(-math.inf)
                for at in range(tile * _TILE + k * BLOCK, tile * _TILE + (k + 1) * BLOCK, LANES):
                    least, most = min(load(tiles, at), least), max(load(tiles, at), most)
                low[k], high[k] = lowest(least), -lowest(0.0 - most)
            extra = cutoff * high[3]
            stack[0], depth = 1, 1
            while depth:
                depth -= 1
                node, apart = stack[depth], -math.inf
                for k in range(3):
                    apart = max(apart, boxes[node, 0, k] - high[k], boxes[node, 1, k] + low[k])
                if not apart <= extra:
                    continue
                if node < leaves:
                    stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node
                    depth += 2
                    continue
                first = (node - leaves) * BLOCK
                for i in range(first, min(first + BLOCK, len(table))):
                    half, width, gap = table[i, _HALF], table[i, _WIDTH], 0.0
                    for k in range(3):
                        gap += max(low[k] - table[i, k], table[i, k] - high[k], 0.0) ** 2
                    reach = (cutoff * width + extra + half) ** 2
                    if gap > reach:
                        continue
                    per_width = splat(1 / width)
                    for row in range(0, BLOCK, LANES):
                        at = tile * _TILE + row
                        x = load(tiles, at) - table[i, _MIDDLE]
                        y = load(tiles, at + BLOCK) - table[i, _MIDDLE + 1]
                        z = load(tiles, at + 2 * BLOCK) - table[i, _MIDDLE + 2]
                        squared = x * x + y * y + z * z
                        if extra:
                            per_width = 1.0 / (load(tiles, at + 3 * BLOCK) + width)
                        if segments:
                            if lowest(min(squared, math.inf)) > reach:
                                continue
                            along = x * table[i, _DIRECTION] + y * table[i, _DIRECTION + 1]
                            along += z * table[i, _DIRECTION + 2]
                            aside = max(squared - along * along, 0.0) * per_width * per_width
                            value = _along(
                                code, aside, along * per_width, half * per_width, cutoff, spare
                            )
                            value = value * width + 0.0 * squared  # a NaN place stays NaN
                        else:
                            squared *= per_width * per_width
                            value = _profile(code, squared) * (squared < cutoff**2 * (1 - 1e-14))
                        at = tile * BLOCK + row
                        store(sums, at, load(sums, at) + value * table[i, _WEIGHT])

    return compiled(add_tiles)
