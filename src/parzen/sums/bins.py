"""Counts rows into rectangular bins, exactly as a search among the edges would.

A row's bin is first guessed by one multiplication, in a loop that vectorises. Only a block with a
value within round-off of an edge, or with uneven edges, is then checked against the edges.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from parzen.arrays import UNWEIGHTED, Array, Floats, Ints, frozen
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, load, lowest, splat, store, total
from parzen.threads import fold_slices, map_slices, worker_count

_BLOCK = 256
_ROUNDER = 2.0**52  # adding it rounds to a whole number, which the low bits then hold
_COPIES = 4  # of a small table, so that a run of equal bins does not wait on one counter
_SMALL_TABLE = 2048
_CONVERTED_VALUES = 1 << 16  # of another type or layout at a time, while they stay in cache

Layout = tuple[Floats, Ints, Floats]  # all axes' fences, where each axis's start, and rulers


class Bins:
    """A box of bins. Each holds its lower edge, and the last on an axis its upper one too.

    Places are numbered from 1 in C order. Rows below the edges have place 0, and rows above them
    the place after the last bin; beyond 1-D, all rows outside have place 0.
    """

    def __init__(self, edges: Sequence[Floats]) -> None:
        self.edges = tuple(frozen(np.array(axis)) for axis in edges)
        self.shape = tuple(len(axis) - 1 for axis in edges)
        self.places = math.prod(self.shape) + 2
        fences = [
            np.concatenate([[-np.inf], axis[:-1], [math.nextafter(axis[-1], np.inf), np.inf]])
            for axis in edges
        ]
        starts = np.cumsum([0, *map(len, fences)])
        self._layout = np.concatenate(fences), starts, np.array([_ruler(axis) for axis in edges])

    def count(self, rows: Any, weights: Floats | None, threads: int | None = None) -> Array | None:
        """The weight at each place, or None if a value is not finite.

        `rows` is (n, dim), of any float type and layout, and is read once where it lies.
        """
        dim = len(self.shape)
        in_place = rows.dtype == np.float64 and rows.flags.c_contiguous
        step = len(rows) if in_place else max(1, _CONVERTED_VALUES // dim)
        faults: list[int] = []

        def fill(table: Array, part: slice) -> None:
            for start in range(part.start, part.stop, step):
                piece = slice(start, min(start + step, part.stop))
                masses = UNWEIGHTED if weights is None else frozen(weights[piece])
                if not _count(frozen(rows[piece]).ravel(), masses, *self._work(), table):
                    faults.append(start)

        def create() -> Array:
            copies = _COPIES if self.places <= _SMALL_TABLE else 1
            return np.zeros((copies, self.places), np.int64 if weights is None else np.float64)

        workers = min(worker_count(len(rows) * dim, threads), max(1, len(rows) // self.places))
        tables = fold_slices(create, fill, len(rows), dim, workers)
        with np.errstate(over="ignore"):
            return None if faults else np.asarray(sum(copy for table in tables for copy in table))

    def locate(self, points: Floats, threads: int | None = None) -> Ints:
        """The place of each of (m, dim) finite points."""
        places = np.empty(len(points), np.int64)

        def fill(part: slice) -> None:
            _locate(frozen(points[part]).ravel(), *self._work(), places[part])

        map_slices(fill, len(points), 2.0 * len(self.shape), threads)
        return places

    def _work(self) -> tuple[Layout, Floats, Ints]:
        scratch = np.zeros(3 * _BLOCK)
        return self._layout, scratch, scratch.view(np.int64)


def _ruler(edges: Floats) -> tuple[float, float, float]:
    """The first edge, bins a unit, and how far from a bin's middle a guess is sure to be right."""
    bins = len(edges) - 1
    with np.errstate(all="ignore"):
        rate = bins / (edges[-1] - edges[0])
        drift = np.abs((edges - edges[0]) * rate - np.arange(bins + 1)).max()
    return edges[0], rate, 0.5 - drift - 1e-14 * bins


def _emit_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep close, data
    return context.get_dummy_value()


# Asks for an element to be brought into cache. An offset past the end is harmless.
_prefetch: Any = intrinsic(lambda _, array, offset: (types.void(array, types.intp), _emit_prefetch))


@inlined
def _guess(values: Floats, ruler: Floats, bins: int, found: Floats) -> float:
    """Fill `found` with a block's bins, counted from 1, in the low bits of each float.

    Returns how far a value strays from the middle of its bin, or NaN if one is not finite.
    """
    low, rate = ruler[0], ruler[1]
    stray, poison = splat(0.0), splat(0.0)
    for row in range(0, _BLOCK, LANES):
        value = load(values, row)
        place = min(max((value - low) * rate + 0.5, 0.0), bins + 1.0)
        rounded = place + _ROUNDER
        store(found, row, rounded)
        stray = min(0.0 - abs(rounded - _ROUNDER - place), stray)
        poison += value * 0.0
    return total(poison) - lowest(stray)


@inlined
def _verify(values: Floats, fences: Floats, found: Ints) -> None:
    for row in range(_BLOCK):
        value, guess = values[row], np.uint32(found[row])
        if not fences[guess] <= value < fences[guess + 1]:
            first, length = 0, len(fences) - 1
            while length > 1:
                half = length >> 1
                first += half * (fences[np.uint64(first + half)] <= value)
                length -= half
            found[row] = first


@inlined
def _locate_block(
    values: Floats, start: int, count: int, layout: Layout, scratch: Floats, bits: Ints
) -> bool:
    """Leave `count` rows' places in the low bits of `bits`, which views `scratch`."""
    fences, starts, rulers = layout
    dim, found, gathered = len(rulers), bits[_BLOCK:], scratch[2 * _BLOCK :]
    for axis in range(dim):
        column = values[start:]
        if dim > 1 or count < _BLOCK:
            for row in range(count):
                gathered[row] = values[np.uint64((start + row) * dim + axis)]
            column = gathered
        bins = starts[axis + 1] - starts[axis] - 3
        stray = _guess(column, rulers[axis], bins, scratch[_BLOCK if axis else 0 :])
        if math.isnan(stray):
            return False
        if not stray < rulers[axis, 2]:
            _verify(column, fences[starts[axis] : starts[axis + 1]], found if axis else bits)
        for row in range(_BLOCK if dim > 1 else 0):
            before = np.uint32(bits[row]) if axis else 1
            here = np.uint32(found[row] if axis else bits[row])
            inside = (before > 0) & (here > 0) & (here <= bins)
            bits[row] = (before - 1) * bins + here if inside else 0
    return True


@compiled
def _locate(values: Floats, layout: Layout, scratch: Floats, bits: Ints, places: Ints) -> None:
    for start in range(0, len(places), _BLOCK):
        count = min(_BLOCK, len(places) - start)
        _locate_block(values, start, count, layout, scratch, bits)
        for row in range(count):
            places[start + row] = np.uint32(bits[row])


@compiled
def _count(
    values: Floats, weights: Floats, layout: Layout, scratch: Floats, bits: Ints, table: Array
) -> bool:
    dim = len(layout[2])
    # A large table has one copy, which then stands for all.
    last = len(table) - 1
    for start in range(0, len(values) // dim, _BLOCK):
        count = min(_BLOCK, len(values) // dim - start)
        if not _locate_block(values, start, count, layout, scratch, bits):
            return False
        if len(weights):
            for row in range(count):
                table[row & last, np.uint32(bits[row])] += weights[start + row]
            continue
        for group in range(count // _COPIES):
            # Counting leaves memory idle, so this is the time to fetch the rows ahead.
            _prefetch(values, (start + 2 * _BLOCK + group * _COPIES) * dim)
            for copy in range(_COPIES):
                table[copy & last, np.uint32(bits[group * _COPIES + copy])] += 1
        for row in range(count - count % _COPIES, count):
            table[0, np.uint32(bits[row])] += 1
    return True
