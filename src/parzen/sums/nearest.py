"""The distance to the k-th nearest observation, through the tree or directly.

Only that distance is wanted, not the neighbours in order, so there is no heap. Rows nearer than a
query's bound go into a pile, and a full pile is cut back to its nearest k, which lowers the bound.
"""

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.sums import tree
from parzen.sums.blocks import BLOCK, Blocks, padded, squared_distances, to_blocks
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, load, lowest, splat, total
from parzen.threads import map_slices

_FAR = 1e300  # squared distances stop here, so that arithmetic on them stays finite
_GROUP = 16  # queries that share a block while it is in cache, in a direct search
_PROBES = 16

# A pile's rows: squared distances and, for weighted data, each one's count and weight.
_SQUARED, _COUNT, _WEIGHT = range(3)
# A query's state. It starts as its k and the squared distance within which a row is at the query.
_K, _NEAR, _BOUND, _FILLED, _CENTRE_COUNT, _CENTRE_WEIGHT, _OTHER_WEIGHT = range(7)


class Nearest:
    """An index of distinct rows. `masses` is None, or (2, rows): their counts and weights.

    Distances are measured after multiplying each axis by its `stretch`.
    """

    def __init__(
        self, points: Floats, masses: Floats | None, stretch: Floats, threads: int | None
    ) -> None:
        count = len(points)
        rows, order = padded(points, None if masses is None else np.arange(count, dtype=float))
        if points.shape[1] > 1 or (points[1:] < points[:-1]).any():
            tree.arrange(rows, order, count, stretch, threads)
        self._blocks = to_blocks(rows, np.empty(0), count)
        self._tree = tree.build_tree(self._blocks)
        self._masses = frozen(np.empty((2, 0)) if masses is None else masses[:, order.astype(int)])
        self._stretch, self._threads = stretch, threads

    def search(self, queries: Floats, k: Floats, near: Floats, shrink: float = 1.0) -> Floats:
        """Four rows: each query's radius; the count and weight within `near`; the other weight.

        Rows at the radius share what is left of k, so their order does not matter.
        """
        count, (_, dim, _), rows = len(queries), self._blocks.points.shape, self._blocks.rows
        state = np.zeros((count, 7))
        with np.errstate(over="ignore"):
            state[:, _K], state[:, _NEAR], state[:, _BOUND] = k, (near * shrink) ** 2, _FAR
        kept = int(min(k.max(), rows))
        shape = (3 if self._masses.size else 1, 2 * kept + 2 * BLOCK)
        stretch, queries = frozen(np.diag(self._stretch * shrink)), frozen(queries)

        def run(at: Floats, found: Floats, group: int) -> int:
            work = np.empty((group, *shape)), np.empty(BLOCK), np.empty(64, np.int64), np.empty(64)
            return _search(self._tree, self._blocks, self._masses, stretch, at, found, *work)

        every_block, group = rows / BLOCK * (15 + 3 * dim), 1
        cost = every_block
        if count > 2 * _PROBES:
            probes = slice(0, None, count // _PROBES)
            trial = state[probes].copy()
            cost = run(frozen(queries[probes]), trial, 1) / len(trial) * (50 + 10 * dim)
            if cost > every_block and kept < rows / 16:
                cost, group = every_block, _GROUP
        cost = max(cost, every_block / 50) + 10 * kept
        map_slices(lambda part: run(queries[part], state[part], group), count, cost, self._threads)

        found = state[:, [_BOUND, _CENTRE_COUNT, _CENTRE_WEIGHT, _OTHER_WEIGHT]].T
        found[0] = np.sqrt(found[0]) / shrink
        if shrink > 1e-200 and (far := state[:, _BOUND] == _FAR).any():
            found[:, far] = self.search(queries[far], k[far], near[far], shrink * 2.0**-400)
        return found


@inlined
def _select(pile: Floats, filled: int, k: float, bound: float) -> float:
    """The least squared distance within which the pile holds k, by narrowing a bracket."""
    room, weighted = pile.shape[1], len(pile) > 1
    for row in range(len(pile)):
        for slot in range(filled, filled + LANES):
            pile[row, slot] = 0.0 if row else 2 * _FAR
    low, high, trial, fewer, more = 0.0, bound, bound, 0.0, 0.0
    while True:
        held, negated_below, above = splat(0.0), splat(0.0), splat(2 * _FAR)
        for slot in range(0, filled, LANES):
            squared = load(pile, slot)
            inside = 1.0 - (trial < squared)
            held += inside * load(pile, room + slot) if weighted else inside
            negated_below = min(0.0 - squared * inside, negated_below)
            above = min(squared + inside * (2 * _FAR), above)
        count = total(held)
        if count >= k:
            high, more = -lowest(negated_below), count
        else:
            low, fewer = lowest(above), count
        if count == k or low >= high:
            return high
        if fewer + 1 >= k:
            if count < k:
                return low
            trial = low
        else:
            trial = low + (high - low) * min(max((k - fewer) / (more - fewer), 0.05), 0.95)
            trial = trial if trial < high else low


@inlined
def _cut_back(pile: Floats, state: Floats) -> None:
    """Lower the bound. Keep the rows inside it, and those at it as one."""
    filled, kept, count, weight = int(state[_FILLED]), 0, 0.0, 0.0
    bound = state[_BOUND] = _select(pile, filled, state[_K], state[_BOUND])
    for slot in range(filled):
        squared = pile[_SQUARED, np.uint64(kept)] = pile[_SQUARED, slot]
        if len(pile) > 1:
            count += pile[_COUNT, slot] * (squared == bound)
            weight += pile[_WEIGHT, slot] * (squared == bound)
            pile[_COUNT, kept], pile[_WEIGHT, kept] = pile[_COUNT, slot], pile[_WEIGHT, slot]
        kept += squared < bound
    end = kept + 1 if len(pile) > 1 else int(state[_K])
    for slot in range(kept, end):
        pile[_SQUARED, slot] = bound
    if len(pile) > 1:
        pile[_COUNT, kept], pile[_WEIGHT, kept] = count, weight
    state[_FILLED] = end


@inlined
def _gather(
    squares: Floats, start: int, rows: int, masses: Floats, pile: Floats, state: Floats
) -> None:
    """Put on the pile those of a block's rows that are within the bound."""
    bound, filled = state[_BOUND], np.uint64(state[_FILLED])
    rows = min(BLOCK, rows - start)
    for part in range(0, rows, LANES):
        if min(lowest(load(squares, part)), _FAR) > bound:
            continue
        for row in range(np.uint64(part), np.uint64(min(part + LANES, rows))):
            squared = pile[_SQUARED, filled] = min(squares[row], _FAR)
            if len(pile) > 1:
                pile[_COUNT, filled] = masses[0, start + np.int64(row)]
                pile[_WEIGHT, filled] = masses[1, start + np.int64(row)]
            filled += np.uint64(squared <= bound)
    state[_FILLED] = filled


@inlined
def _finish(pile: Floats, state: Floats) -> None:
    wanted = state[_K]
    for slot in range(int(state[_FILLED])):
        count = pile[_COUNT, slot] if len(pile) > 1 else 1.0
        weight = pile[_WEIGHT, slot] if len(pile) > 1 else 1.0
        if pile[_SQUARED, slot] <= state[_NEAR]:
            state[_CENTRE_COUNT] += count
            state[_CENTRE_WEIGHT] += weight
        else:
            state[_OTHER_WEIGHT] += weight if count <= wanted else weight * wanted / count
        wanted -= count


@inlined
def _gap(boxes: Floats, node: int, stretch: Floats, query: Floats) -> float:
    """A lower bound on the squared distance to a node's rows."""
    squared = 0.0
    for k in range(len(query)):
        gap = max(boxes[node, 0, k] - query[k], query[k] - boxes[node, 1, k], 0.0) * stretch[k, k]
        squared += gap * gap
    return min(squared, _FAR)


@compiled
def _search(
    index: tree.Tree,
    blocks: Blocks,
    masses: Floats,
    stretch: Floats,
    queries: Floats,
    state: Floats,
    piles: Floats,
    squares: Floats,
    nodes: Ints,
    gaps: Floats,
) -> int:
    """Fill in each query's state, and count the blocks visited.

    With one pile, each query takes its own way through the tree. With several, that many queries
    visit every block together.
    """
    leaves, group, visited = len(index.weights) // 2, len(piles), 0
    for first in range(0, len(queries), group):
        last = min(first + group, len(queries))
        nodes[0], gaps[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node = nodes[depth]
            if group == 1 and gaps[depth] > state[first, _BOUND]:
                continue
            if node < leaves:
                for child in range(2 * node, 2 * node + 2):
                    if index.weights[child]:
                        nodes[depth] = child
                        gaps[depth] = _gap(index.boxes, child, stretch, queries[first])
                        depth += 1
                if index.weights[2 * node + 1] and gaps[depth - 1] > gaps[depth - 2]:
                    nodes[depth - 1], nodes[depth - 2] = nodes[depth - 2], nodes[depth - 1]
                    gaps[depth - 1], gaps[depth - 2] = gaps[depth - 2], gaps[depth - 1]
                continue
            visited += 1
            for query in range(first, last):
                squared_distances(blocks.points, node - leaves, stretch, queries, query, squares)
                start = (node - leaves) * BLOCK
                _gather(squares, start, blocks.rows, masses, piles[query - first], state[query])
                if state[query, _FILLED] > piles.shape[2] - BLOCK - LANES:
                    _cut_back(piles[query - first], state[query])
        for query in range(first, last):
            _cut_back(piles[query - first], state[query])
            _finish(piles[query - first], state[query])
    return visited
