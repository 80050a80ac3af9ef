"""The direct sum: every point for every query, in pieces that stay in cache."""

from parzen.arrays import Floats
from parzen.sums.blocks import BLOCK, EDGE, Blocks, Window, add_block, squared_edge
from parzen.sums.jit import compiled

_VALUES_IN_CACHE = 4096


def pair_cost(dim: int) -> float:
    return 0.9 + 0.12 * dim


@compiled
def add_all(
    blocks: Blocks, window: Window, queries: Floats, state: Floats, scratch: Floats
) -> None:
    count, dim, _ = blocks.points.shape
    for query in range(len(queries)):
        state[query, EDGE] = squared_edge(window, queries, query)
    piece = max(1, _VALUES_IN_CACHE // (dim * BLOCK))
    for first in range(0, count, piece):
        for query in range(len(queries)):
            for block in range(first, min(first + piece, count)):
                add_block(blocks, block, 0.0, window, queries, query, state, scratch)
