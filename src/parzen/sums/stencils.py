"""The lattice's loops: spreading points onto nodes, filtering the nodes, and interpolating."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from parzen.arrays import Bools, Floats, Ints
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, Lanes, lane, load, splat, store, total

SLACK = 4 * LANES  # elements past the last node that a vector may touch


class Frame(NamedTuple):
    """Places points on a lattice: position = matrix @ (x - origin) + offset, in cells."""

    # Tuples, padded to three axes: an array would be read again after every store to the nodes.
    origin: tuple[float, ...]
    matrix: tuple[float, ...]  # lower triangular, row by row
    offset: tuple[float, ...]
    size: tuple[float, ...]  # cells on each axis; there are `order - 1` more nodes
    row: int  # elements from one node to the next along the last axis but one
    plane: int  # and along the last but two


def frame_of(
    origin: Floats, matrix: Floats, offset: list[float], size: list[int], shape: Sequence[int]
) -> Frame:
    """The frame of nodes that are stored in `shape`."""

    def padded(values: Sequence[float], length: int) -> tuple[float, ...]:
        return (*map(float, values), *[0.0] * (length - len(values)))

    rows = [value for row in matrix.tolist() for value in padded(row, 3)]
    places = padded(origin.tolist(), 3), padded(rows, 9), padded(offset, 3), padded(size, 3)
    return Frame(*places, shape[-1], math.prod(shape[-2:]))


@inlined
def _position(frame: Frame, points: Floats, at: int, axis: int, dim: int) -> float:
    position = frame.offset[axis]
    for j in range(axis + 1):
        position += frame.matrix[3 * axis + j] * (points[at * dim + j] - frame.origin[j])
    return position


@inlined
def _locate(frame: Frame, points: Floats, at: int, dim: int) -> tuple[float, float, float]:
    """The position on the last three axes; those that do not exist give 0."""
    x = _position(frame, points, at, dim - 3, dim) if dim > 2 else 0.0
    y = _position(frame, points, at, dim - 2, dim) if dim > 1 else 0.0
    return x, y, _position(frame, points, at, dim - 1, dim)


@inlined
def _within(frame: Frame, x: float, y: float, z: float, margin: float, dim: int) -> bool:
    inside = (margin <= z) & (z < frame.size[dim - 1] - margin)
    if dim > 1:
        inside &= (margin <= y) & (y < frame.size[dim - 2] - margin)
    if dim > 2:
        inside &= (margin <= x) & (x < frame.size[dim - 3] - margin)
    return bool(inside)


@inlined
def _four_rows(table: Floats, first: int, order: int, half: int) -> tuple[Lanes, ...]:
    width, last = LANES if order <= LANES else 2 * LANES, order - 1
    start = half * (width - LANES)
    return (
        load(table, min(first, last) * width + start),
        load(table, min(first + 1, last) * width + start),
        load(table, min(first + 2, last) * width + start),
        load(table, min(first + 3, last) * width + start),
    )


@inlined
def registers(table: Floats, order: int, half: int) -> tuple[Lanes, ...]:
    """The first or second eight columns of a spline's table, as values for a loop to keep."""
    low = _four_rows(table, 0, order, half) + _four_rows(table, 4, order, half)
    return low + _four_rows(table, 8, order, half) + _four_rows(table, 12, order, half)


@inlined
def horner(rows: tuple[Lanes, ...], fraction: float, order: int) -> Lanes:
    weights = rows[order - 1]
    for power in range(order - 2, -1, -1):
        weights = weights * fraction + rows[power]
    return weights


@inlined
def _halves(table: Floats, order: int) -> tuple[tuple[Lanes, ...], tuple[Lanes, ...]]:
    return registers(table, order, 0), registers(table, order, 1)


@inlined
def _spline(halves: Any, position: float, order: int) -> tuple[Lanes, Lanes]:
    """The weights of the first eight nodes of a stencil, and of the rest."""
    fraction = position - np.floor(position)
    return horner(halves[0], fraction, order), horner(halves[1], fraction, order)


@inlined
def _weight(spline: tuple[Lanes, Lanes], node: int) -> float:
    return lane(spline[0] if node < LANES else spline[1], node % LANES)


@cache
def spreader(dim: int, order: int) -> Callable[..., int]:
    @compiled
    def spread(
        frame: Frame,
        table: Floats,
        margin: float,
        points: Floats,
        weights: Floats,
        nodes: Floats,
        outside: Ints,
    ) -> int:
        """Add the flat `points` at least `margin` inside; list the others and return how many."""
        missed, rows = 0, _halves(table, order)
        for at in range(points.size // dim):
            x, y, z = _locate(frame, points, at, dim)
            if not _within(frame, x, y, z, margin, dim):
                outside[missed] = at
                missed += 1
                continue
            along_x, along_y = _spline(rows, x, order), _spline(rows, y, order)
            first, rest = _spline(rows, z, order)
            if weights.size:
                first, rest = first * weights[at], rest * weights[at]
            corner = int(x) * frame.plane + int(y) * frame.row + int(z)
            for i in range(order if dim > 2 else 1):
                share = _weight(along_x, i) if dim > 2 else 1.0
                low, high = first * share, rest * share
                for j in range(order if dim > 1 else 1):
                    node = corner + i * frame.plane + j * frame.row
                    share = _weight(along_y, j) if dim > 1 else 1.0
                    store(nodes, node, load(nodes, node) + low * share)
                    if order > LANES:
                        store(nodes, node + LANES, load(nodes, node + LANES) + high * share)
        return missed

    return spread


@cache
def interpolator(dim: int, order: int) -> Callable[..., None]:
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
        """Add the spline at the flat `queries` to `sums`, and mark those `depth` cells inside.

        `constants` are added before the lattice, after it, and where it first marks a query.
        """
        for_x, for_y = _halves(tables[0], order), _halves(tables[1], order)
        for_z = _halves(tables[2], order)
        for at in range(len(sums)):
            x, y, z = _locate(frame, queries, at, dim)
            if not _within(frame, x, y, z, 0.0, dim):
                sums[at] += constants[0] if z < 0 else constants[1]
                continue
            marked = _within(frame, x, y, z, depth, dim) & ~deep[at]
            deep[at] |= marked
            along_x, along_y = _spline(for_x, x, order), _spline(for_y, y, order)
            corner = int(x) * frame.plane + int(y) * frame.row + int(z)
            first = rest = splat(0.0)
            for i in range(order if dim > 2 else 1):
                low = high = splat(0.0)
                for j in range(order if dim > 1 else 1):
                    node = corner + i * frame.plane + j * frame.row
                    share = _weight(along_y, j) if dim > 1 else 1.0
                    low += load(nodes, node) * share
                    high += load(nodes, node + LANES) * share
                share = _weight(along_x, i) if dim > 2 else 1.0
                first, rest = first + low * share, rest + high * share
            low, high = _spline(for_z, z, order)
            value = total(first * low + rest * high if order > LANES else first * low)
            sums[at] += value + marked * constants[2]

    return interpolate


@compiled
def filter_lines(
    nodes: Floats, taps: Floats, length: int, stride: int, first: int, last: int, line: Floats
) -> None:
    """Convolve, in place, along an axis of `length` nodes that lie `stride` apart.

    Lines are numbered in memory order. Across rows, where `stride` is a multiple of LANES, one
    "line" is LANES adjacent ones. `line` is zeroed scratch with room for the taps on each side.
    """
    step = 1 if stride == 1 else LANES
    jump, vectors = (LANES, length // LANES) if stride == 1 else (stride, length)
    across, lead = stride // step, len(taps) // 2 * step
    for number in range(first, last):
        start = number // across * length * stride + number % across * step
        seen = splat(0.0)
        for i in range(vectors):
            value = load(nodes, start + i * jump)
            store(line, lead + i * LANES, value)
            seen += abs(value)
        if total(seen) == 0:
            continue
        for i in range(0, vectors, 4):
            a = b = c = d = splat(0.0)
            for t in range(len(taps)):
                at, tap = i * LANES + t * step, taps[np.uint64(t)]
                a += load(line, at) * tap
                b += load(line, at + LANES) * tap
                c += load(line, at + 2 * LANES) * tap
                d += load(line, at + 3 * LANES) * tap
            store(nodes, start + i * jump, a)
            if i + 1 < vectors:
                store(nodes, start + (i + 1) * jump, b)
            if i + 2 < vectors:
                store(nodes, start + (i + 2) * jump, c)
            if i + 3 < vectors:
                store(nodes, start + (i + 3) * jump, d)
