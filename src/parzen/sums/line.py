"""What the 1-D sweeps share: finding a place among sorted blocks, and the weight on each side."""

from typing import NamedTuple

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.sums.blocks import BLOCK, Blocks
from parzen.sums.jit import inlined
from parzen.sums.lanes import LANES, Lanes, load

_COUNTING = np.arange(float(LANES))


class Line(NamedTuple):
    firsts: Floats  # each block's first point
    before: Floats  # the weight before each block, and then the total
    after: Floats  # the weight from each block on, and then 0


def to_line(blocks: Blocks) -> Line:
    count = len(blocks.points)
    if blocks.weights.size:
        weights = blocks.weights.reshape(count, BLOCK).sum(axis=1)
    else:
        weights = np.minimum(blocks.rows - BLOCK * np.arange(count, dtype=np.float64), BLOCK)
    before, after = np.zeros(count + 1), np.zeros(count + 1)
    before[1:], after[-2::-1] = weights.cumsum(), weights[::-1].cumsum()
    return Line(frozen(blocks.points[:, 0, 0]), frozen(before), frozen(after))


@inlined
def block_at(line: Line, x: float) -> int:
    """The last block that starts at or before x, or else the first. The search has no branches."""
    block, size = 0, len(line.firsts)
    while size > 1:
        half = size // 2
        block += half * (line.firsts[np.uint64(block + half)] <= x)
        size -= half
    return block


@inlined
def weights_at(blocks: Blocks, at: int) -> Lanes:
    """The weights of eight points, which are 0 in the padding."""
    if blocks.weights.size:
        return load(blocks.weights, at)
    return load(_COUNTING, 0) < blocks.rows - at
