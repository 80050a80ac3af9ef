"""A k-d tree over blocks, which skips the points that cannot move a sum by its tolerance.

Nodes are numbered as in a heap: 1 is the root, 2i and 2i + 1 are the children of i, and the second
half are the blocks in order. Nodes past the last block have weight 0.
"""

import math
from typing import NamedTuple

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.kernels import profiles
from parzen.sums.blocks import (
    BLOCK,
    EDGE,
    OWN,
    SHIFT,
    SUM,
    Blocks,
    Window,
    add_block,
    squared_edge,
)
from parzen.sums.jit import compiled, inlined
from parzen.threads import map_slices

_decay = inlined(profiles.decay)


class Tree(NamedTuple):
    boxes: Floats  # (nodes, 2, dim): least and greatest coordinates
    weights: Floats  # (nodes,)


def build_cost(rows: int, dim: int) -> float:
    levels = math.log2(max(2, rows / BLOCK))
    return 5e4 + rows * (12 if dim == 1 else levels * (16 + dim))


def arrange(rows: Floats, weights: Floats, count: int, scale: Floats, threads: int | None) -> None:
    """Put the first `count` of padded rows, and their weights, in the tree's order."""
    span = BLOCK << (len(rows) // BLOCK - 1).bit_length()
    scale = frozen(scale)

    def split(nodes: slice) -> None:
        _split(rows, weights, count, scale, span, nodes.start, nodes.stop)

    while span > BLOCK:
        map_slices(split, -(-count // span), span * (16.0 + len(scale)), threads)
        span //= 2
    rows[count:] = rows[count - 1]


def build_tree(blocks: Blocks) -> Tree:
    """The boxes and weights above blocks that are in the tree's order."""
    count, dim, _ = blocks.points.shape
    leaves = 1 << (count - 1).bit_length()
    boxes, weights = np.empty((2 * leaves, 2, dim)), np.zeros(2 * leaves)
    _fill_nodes(blocks, boxes, weights)
    return Tree(frozen(boxes), frozen(weights))


@compiled
def _fill_nodes(blocks: Blocks, boxes: Floats, weights: Floats) -> None:
    leaves, dim = len(weights) // 2, boxes.shape[2]
    for node in range(2 * leaves - 1, 0, -1):
        block = node - leaves
        rows = min(BLOCK, blocks.rows - block * BLOCK)
        for k in range(dim):
            low, high = math.inf, -math.inf
            if block < 0:
                low = min(boxes[2 * node, 0, k], boxes[2 * node + 1, 0, k])
                high = max(boxes[2 * node, 1, k], boxes[2 * node + 1, 1, k])
            else:
                for i in range(rows):
                    low = min(low, blocks.points[block, k, i])
                    high = max(high, blocks.points[block, k, i])
            boxes[node, 0, k], boxes[node, 1, k] = low, high
        if block < 0:
            weights[node] = weights[2 * node] + weights[2 * node + 1]
        else:
            for i in range(rows):
                weights[node] += blocks.weights[block * BLOCK + i] if blocks.weights.size else 1.0


@inlined
def _widest_axis(rows: Floats, start: int, stop: int, scale: Floats) -> int:
    axis, widest, step = 0, 0.0, (stop - start) // 32
    for k in range(rows.shape[1]):
        low = high = rows[start, k]
        for i in range(start, stop, step):
            low, high = min(low, rows[i, k]), max(high, rows[i, k])
        if (high - low) * scale[k] > widest:
            axis, widest = k, (high - low) * scale[k]
    return axis


@compiled
def _split(
    rows: Floats, weights: Floats, count: int, scale: Floats, span: int, first: int, last: int
) -> None:
    """Partition each node of one level about its middle, by Hoare's selection."""
    for node in range(first, last):
        left, right = node * span, min((node + 1) * span, count) - 1
        middle = left + span // 2
        if middle > right:
            continue
        axis, seed = _widest_axis(rows, left, right + 1, scale), node + span
        while left < right:
            seed = (seed * 48271 + 1) % 2147483647  # no ordering of the data is a bad case
            a, b, c = rows[left, axis], rows[left + seed % (right - left), axis], rows[middle, axis]
            pivot = max(min(a, b), min(max(a, b), c))
            i, j = left, right
            while i <= j:
                while rows[i, axis] < pivot:
                    i += 1
                while rows[j, axis] > pivot:
                    j -= 1
                if i <= j:
                    for k in range(rows.shape[1]):
                        rows[i, k], rows[j, k] = rows[j, k], rows[i, k]
                    if weights.size:
                        weights[i], weights[j] = weights[j], weights[i]
                    i, j = i + 1, j - 1
            if j < middle:
                left = i
            if middle < i:
                right = j


@inlined
def _gap(boxes: Floats, node: int, window: Window, queries: Floats, query: int) -> float:
    """A lower bound on the squared distance to a node, in the kernel's own norm."""
    squared = summed = longest = 0.0
    for k in range(queries.shape[1]):
        least = most = 0.0
        for j in range(k if window.diagonal else 0, k + 1):
            a = (queries[query, j] - boxes[node, 0, j]) * window.whitening[k, j]
            b = (queries[query, j] - boxes[node, 1, j]) * window.whitening[k, j]
            least, most = least + min(a, b), most + max(a, b)
        gap = max(0.0, max(least, -most))
        squared, summed, longest = squared + gap * gap, summed + gap, max(longest, gap)
    if not window.product:
        return squared
    return longest * longest if window.code >= profiles.UNIFORM else summed * summed


@inlined
def _is_point(boxes: Floats, node: int) -> bool:
    same = True
    for k in range(boxes.shape[2]):
        same &= boxes[node, 0, k] == boxes[node, 1, k]
    return same


@compiled
def add_near(
    tree: Tree,
    blocks: Blocks,
    window: Window,
    queries: Floats,
    state: Floats,
    scratch: Floats,
    tolerance: float,
    floor: float,
    nodes: Ints,
    gaps: Floats,
) -> int:
    """Add all but `tolerance` times max(sum, floor) to each query; count the blocks visited.

    `nodes` and `gaps` are the stack. A `floor` above 0 needs every SHIFT to be 0.
    """
    boxes, weights, leaves, visited = tree.boxes, tree.weights, len(tree.weights) // 2, 0
    for query in range(len(queries)):
        edge = state[query, EDGE] = squared_edge(window, queries, query)
        nodes[0], gaps[0], depth = 1, _gap(boxes, 1, window, queries, query), 1
        spent = 0.0  # the share of the tolerance that skipped nodes have used up
        while depth:
            depth -= 1
            node, gap = nodes[depth], gaps[depth]
            allowed = tolerance * max(state[query, SUM], floor)
            if window.code >= profiles.UNIFORM:
                if gap >= edge:
                    continue
            elif allowed > 0:
                height = math.exp(state[query, SHIFT] - _decay(window.code, gap)) / allowed
                # Half of the tolerance is shared out by weight, and half goes to whoever asks.
                if height * weights[1] <= 0.5:
                    continue
                if height * weights[node] <= (0.5 - spent) / 8:
                    spent += height * weights[node]
                    continue
            tied = _is_point(boxes, node) and not (gap == 0 and state[query, OWN])
            if node >= leaves or tied:
                weight = weights[node] if tied else 0.0
                while node < leaves:
                    node *= 2
                add_block(blocks, node - leaves, weight, window, queries, query, state, scratch)
                visited += 1
                continue
            for child in range(2 * node, 2 * node + 2):
                if weights[child]:
                    nodes[depth], gaps[depth] = child, _gap(boxes, child, window, queries, query)
                    depth += 1
            if weights[2 * node + 1] and gaps[depth - 1] > gaps[depth - 2]:  # nearer one first
                nodes[depth - 1], nodes[depth - 2] = nodes[depth - 2], nodes[depth - 1]
                gaps[depth - 1], gaps[depth - 2] = gaps[depth - 2], gaps[depth - 1]
    return visited
