"""Exact 1-D sums for the exponential kernel: what lies to one side decays as a whole."""

import math

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.sums.blocks import BLOCK, Blocks, Window
from parzen.sums.jit import compiled
from parzen.sums.lanes import LANES, load, lowest, splat, total
from parzen.sums.line import Line, block_at, to_line, weights_at
from parzen.threads import map_slices


class ExponentialSweep:
    def __init__(self, blocks: Blocks, window: Window, threads: int | None) -> None:
        self._blocks, self._line, self._threads = blocks, to_line(blocks), threads
        self._scale = float(window.whitening[0, 0])
        self._carried = np.empty((len(blocks.points), 2))
        _carry(blocks, self._scale, self._carried)

    def log_sums(self, x: Floats, tail: int, tolerance: float) -> Floats:
        """Logs of the sums if `tail` is 0, of the weight below if -1, and of that above if 1."""
        x, logs = frozen(x), np.empty(len(x))

        def run(part: slice) -> None:
            _sweep(self._blocks, self._line, self._carried, self._scale, tail, x[part], logs[part])

        map_slices(run, len(x), 200.0, self._threads)
        return logs


@compiled
def _carry(blocks: Blocks, scale: float, carried: Floats) -> None:
    """For each block: at its last point, the sum of all up to it; at its first, of all from it."""
    count = len(carried)
    for side in range(2):
        running, previous = 0.0, math.inf
        for step in range(count):
            block = count - 1 - step if side else step
            end = blocks.points[block, 0, 0 if side else BLOCK - 1]
            own = splat(0.0)
            for at in range(block * BLOCK, (block + 1) * BLOCK, LANES):
                distance = abs(load(blocks.points, at) - end)
                own += math.exp(distance * -scale) * weights_at(blocks, at)
            running = running * math.exp(-abs(end - previous) * scale) + total(own)
            carried[block, side], previous = running, end


@compiled
def _sweep(
    blocks: Blocks, line: Line, carried: Floats, scale: float, tail: int, x: Floats, logs: Floats
) -> None:
    for query in range(len(x)):
        block = block_at(line, x[query])
        left = right = math.inf
        if block > 0:
            left = (x[query] - blocks.points[block - 1, 0, BLOCK - 1]) * scale
        if block + 1 < len(carried):
            right = (line.firsts[block + 1] - x[query]) * scale
        nearest = splat(min(right, 1e308))
        for at in range(block * BLOCK, (block + 1) * BLOCK, LANES):
            nearest = min(abs(load(blocks.points, at) - x[query]) * scale, nearest)
        shift = lowest(nearest)

        # Of a kernel that the tail has passed, all counts but its far part; of others, the near.
        terms = passed = splat(0.0)
        for at in range(block * BLOCK, (block + 1) * BLOCK, LANES):
            u, weights = (load(blocks.points, at) - x[query]) * scale, weights_at(blocks, at)
            beyond = splat(0.0) < u * tail
            terms += math.exp(shift - abs(u)) * weights * (1.0 - 2.0 * beyond)
            passed += weights * beyond
        found = total(terms)
        if left < math.inf:
            found += carried[block - 1, 0] * math.exp(shift - left) * (-1 if tail < 0 else 1)
        if right < math.inf:
            found += carried[block + 1, 1] * math.exp(shift - right) * (-1 if tail > 0 else 1)
        whole = total(passed) + (line.before[block] if tail < 0 else line.after[block + 1])
        if tail and whole:
            logs[query] = math.log(whole + 0.5 * found * math.exp(-shift))
        else:
            logs[query] = math.log(0.5 * found if tail else found) - shift
