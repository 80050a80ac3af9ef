"""Exact 1-D sums for the compact kernels, at a cost that does not grow with the radius.

On either side of a query the kernel is a polynomial, so a stretch of sorted points enters through
its moments. Moments run only across points within one radius of each other, so they hardly cancel;
a query at which they still would is summed point by point.
"""

import math
from functools import cache
from typing import NamedTuple, cast

import numpy as np
from numpy.polynomial import Polynomial

from parzen.arrays import Floats, Ints, frozen
from parzen.kernels.builtin import CompactKernel
from parzen.sums.blocks import BLOCK, Blocks, Window, open_edge
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, load, splat, store, total
from parzen.sums.line import Line, block_at, to_line, weights_at
from parzen.threads import map_slices

POWERS = 2 * LANES


class Moments(NamedTuple):
    runs: Ints  # each block's run begins at this block, whose first point anchors the moments
    running: Floats  # (blocks, POWERS): sums of w t^k from the run's start through this block
    firsts: Floats  # each block's first point


class CompactSweep:
    def __init__(
        self, blocks: Blocks, window: Window, kernel: CompactKernel, threads: int | None
    ) -> None:
        self._blocks, self._line = blocks, to_line(blocks)
        self._kernel, self._threads = kernel, threads
        self._scale = float(window.whitening[0, 0])
        count, powers = len(blocks.points), len(kernel.tail_polynomial.coef)
        runs, running = np.empty(count, np.int64), np.zeros((count, POWERS))
        mark_runs(self._line.firsts, frozen(blocks.points[:, 0, -1]), self._scale, runs)

        def fill(part: slice) -> None:
            _block_moments(blocks, runs, self._scale, powers, part.start, part.stop, running)

        map_slices(fill, count, 10.0 * powers + 40, threads)
        accumulate(runs, running)
        self._moments = Moments(runs, running, self._line.firsts)

    def log_sums(self, x: Floats, tail: int, tolerance: float) -> Floats:
        """Logs of the sums if `tail` is 0, of the weight below if -1, and of that above if 1."""
        table, x, logs = shift_table(self._kernel, bool(tail)), frozen(x), np.empty(len(x))
        limit = max(tolerance, 1e-13) / _round_off(self._kernel, bool(tail))
        index = self._blocks, self._line, self._moments

        def run(part: slice) -> None:
            _sweep(*index, table, self._scale, tail, limit, x[part], logs[part])

        map_slices(run, len(x), 300.0 + self._blocks.rows / 200, self._threads)
        return logs


def _polynomial(kernel: CompactKernel, tail: bool) -> Polynomial:
    return kernel.tail_polynomial if tail else kernel.edge_polynomial


@cache
def shift_table(kernel: CompactKernel, tail: bool) -> Floats:
    """table[side, j, k] is the coefficient of s^j t^k in P(s + t), or for side 1 in P(s - t)."""
    coefficients = _polynomial(kernel, tail).coef
    table = np.zeros((2, len(coefficients), POWERS))
    for power, coefficient in enumerate(coefficients):
        for k in range(power + 1):
            table[:, power - k, k] = (
                cast(float, coefficient) * math.comb(power, k) * np.array([1, (-1) ** k])
            )
    return frozen(table)


@cache
def _round_off(kernel: CompactKernel, tail: bool) -> float:
    """A bound on the rounding error in using a run's moments, for each unit of its weight."""
    return 2.0**-50 * float(Polynomial(np.abs(_polynomial(kernel, tail).coef))(2.0))


@compiled
def mark_runs(firsts: Floats, lasts: Floats, scale: float, runs: Ints) -> None:
    start = 0
    for block in range(len(runs)):
        if (lasts[block] - firsts[start]) * scale > 0.5:
            start = block
        runs[block] = start


@compiled
def _block_moments(
    blocks: Blocks, runs: Ints, scale: float, powers: int, first: int, last: int, out: Floats
) -> None:
    terms, offsets = np.empty(BLOCK), np.empty(BLOCK)
    for block in range(first, last):
        anchor = blocks.points[runs[block], 0, 0]
        for part in range(0, BLOCK, LANES):
            at = block * BLOCK + part
            store(terms, part, weights_at(blocks, at))
            store(offsets, part, min((load(blocks.points, at) - anchor) * scale, 1.0))
        for power in range(powers):
            moment = splat(0.0)
            for part in range(0, BLOCK, LANES):
                moment += load(terms, part)
                store(terms, part, load(terms, part) * load(offsets, part))
            out[block, power] = total(moment)


@compiled
def accumulate(runs: Ints, running: Floats) -> None:
    for block in range(len(runs)):
        if runs[block] < block:
            for power in range(POWERS):
                running[block, power] += running[block - 1, power]


@inlined
def _one_by_one(
    blocks: Blocks, block: int, table: Floats, scale: float, tail: int, x: float, edge: float
) -> float:
    """The polynomial summed over a block. With a `tail`, the tail weight of the block's kernels."""
    found = splat(0.0)
    for at in range(block * BLOCK, (block + 1) * BLOCK, LANES):
        u = (load(blocks.points, at) - x) * scale
        depth, value = max(1.0 - abs(u), 0.0), splat(0.0)
        for power in range(table.shape[1] - 1, -1, -1):
            value = value * depth + table[0, power, 0]
        value *= abs(u) < edge
        passed = splat(0.0) < u * tail
        found += (passed + (1.0 - 2.0 * passed) * value) * weights_at(blocks, at)
    return total(found)


@inlined
def by_moments(
    moments: Moments,
    first: int,
    stop: int,
    table: Floats,
    side: int,
    scale: float,
    x: float,
) -> tuple[float, float]:
    """The polynomial summed over whole blocks on one side, and the weight that could cancel."""
    found = weight = 0.0
    while stop > first:
        run, at = moments.runs[stop - 1], (stop - 1) * POWERS
        low, high = load(moments.running, at), load(moments.running, at + LANES)
        weight += moments.running[stop - 1, 0]
        if run < first:
            at = (first - 1) * POWERS
            low, high = low - load(moments.running, at), high - load(moments.running, at + LANES)
        depth = 1.0 + (moments.firsts[run] - x) * (-scale if side else scale)
        for_low = for_high = splat(0.0)
        for power in range(table.shape[1] - 1, -1, -1):
            at = (side * table.shape[1] + power) * POWERS
            for_low = for_low * depth + load(table, at)
            for_high = for_high * depth + load(table, at + LANES)
        found += total(for_low * low + for_high * high)
        stop = run
    return found, weight


@compiled
def _sweep(
    blocks: Blocks,
    line: Line,
    moments: Moments,
    table: Floats,
    scale: float,
    tail: int,
    limit: float,
    x: Floats,
    logs: Floats,
) -> None:
    for query in range(len(x)):
        at = x[query]
        edge = open_edge(abs(at) * scale)
        # These blocks hold the support's ends and its centre; those between lie whole on one side.
        left = block_at(line, np.nextafter(at - edge / scale, -np.inf))
        centre, right = block_at(line, at), block_at(line, at + edge / scale)
        for with_moments in (True, False):
            found = line.before[centre] if tail < 0 else line.after[centre + 1] if tail else 0.0
            cancelling, block = 0.0, left
            while block <= right:
                side, stop = int(block > centre), block + 1
                if with_moments and left < block < right and block != centre:
                    stop = right if side else centre
                    part, weight = by_moments(moments, block, stop, table, side, scale, at)
                    cancelling += weight
                else:
                    split = tail if block == centre else 0
                    part = _one_by_one(blocks, block, table, scale, split, at, edge)
                # A tail starts from all the weight on its own side, less what spills over.
                found += -part if tail == 2 * side - 1 and block != centre else part
                block = stop
            if cancelling <= limit * found:
                break
        logs[query] = math.log(found)
