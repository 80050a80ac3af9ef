"""Sums taken point by point, directly or through the tree: any kernel, dimension or tail."""

from functools import cached_property

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.inputs.sample import extremes
from parzen.kernels import profiles
from parzen.sums import direct, tree
from parzen.sums.blocks import (
    BLOCK,
    OWN,
    ROUND_OFF,
    SHIFT,
    SLOPES,
    SUM,
    Blocks,
    Window,
    new_scratch,
    padded,
    to_blocks,
)
from parzen.sums.order import WORTH_ORDERING, local_order
from parzen.threads import map_slices

# An index is priced as if this many queries shared it, since a caller may come one at a time.
# Counting actual calls instead would make an answer's last bits depend on the calls before it.
AMORTISED_QUERIES = 256
_PROBES = 16
_SHARED_PASS = 1e6  # costlier queries still go several at a time, to share one pass through memory


class Pointwise:
    """Sums of weight times profile. `algorithm` is "direct", "tree", or anything else to choose."""

    def __init__(
        self,
        points: Floats,
        weights: Floats | None,
        window: Window,
        tol: float,
        algorithm: str,
        threads: int | None,
    ) -> None:
        self._points, self._weights, self._window = points, weights, window
        self._algorithm, self._threads = algorithm, threads
        self._whitened_about: Floats | None = None
        self._to_whitened = window.whitening.T
        # Whitening beforehand saves a matrix product a pair and squares the tree's boxes. Its
        # rounding must fit the tolerance, and would move points across the uniform kernel's jump.
        if not window.diagonal and window.code != profiles.UNIFORM:
            with np.errstate(over="ignore"):
                low, high = extremes(points)
                extent = np.abs(window.whitening).sum(axis=0).max() * np.max(high - low)
            if extent * 2.0**-52 < tol / 50:
                self._whitened_about = points[0]
                identity = frozen(np.eye(points.shape[1]))
                self._window = window._replace(whitening=identity, diagonal=True)

    def direct_cost(self, queries: int) -> float:
        rows, dim = self._points.shape
        return float(queries * (rows + BLOCK) * direct.pair_cost(dim))

    def cost(self, queries: Floats, tolerance: float) -> float:
        return len(queries) * self._plan(queries, tolerance, 0.0)[2]

    def sums(self, queries: Floats, tolerance: float, floor: float) -> Floats:
        """The sums, each within `tolerance` times the larger of itself and `floor`."""
        return self._run(queries, tolerance, floor, None, slopes=False)[:, 0]

    def log_sums(self, queries: Floats, tolerance: float, own: Floats | None = None) -> Floats:
        """Logs of the sums, within a relative tolerance, without a row of weight `own` at each."""
        return self._run(queries, tolerance, 0.0, own, slopes=False)[:, 0]

    def log_slopes(self, queries: Floats, tolerance: float) -> Floats:
        """Whitened gradients of the log sums; 0 where a sum is 0."""
        return self._run(queries, tolerance, 0.0, None, slopes=True)

    @cached_property
    def ordered(self) -> Blocks:
        """The blocks in the tree's order, which in 1-D is sorted."""
        rows, weights = self._padded()
        count, dim = self._points.shape
        if dim > 1:
            scale = np.abs(self._window.whitening).sum(axis=0)
            tree.arrange(rows, weights, count, scale, self._threads)
        else:
            _sort(rows[:count, 0], weights[:count], self._threads)
            rows[count:] = rows[count - 1]
        return to_blocks(rows, weights, count)

    @cached_property
    def _unordered(self) -> Blocks:
        return to_blocks(*self._padded(), len(self._points))

    @cached_property
    def _tree(self) -> tree.Tree:
        return tree.build_tree(self.ordered)

    def _padded(self) -> tuple[Floats, Floats]:
        rows, weights = padded(self._points, self._weights)
        for start in range(0, len(rows) if self._whitened_about is not None else 0, 1 << 14):
            rows[start : start + (1 << 14)] = self._whiten(rows[start : start + (1 << 14)])
        return rows, weights

    def _whiten(self, points: Floats) -> Floats:
        if self._whitened_about is None:
            return points
        with np.errstate(over="ignore", invalid="ignore"):
            whitened = (points - self._whitened_about) @ self._to_whitened
        return frozen(np.nan_to_num(whitened, copy=False, nan=1e308))

    def _run(
        self, queries: Floats, tolerance: float, floor: float, own: Floats | None, slopes: bool
    ) -> Floats:
        results = np.empty((len(queries), queries.shape[1] if slopes else 1))
        blocks, index, cost = self._plan(queries, tolerance, floor)

        many = index is not None and min(len(queries), len(self._points)) > WORTH_ORDERING
        order = local_order(queries) if many else None

        def run(part: slice) -> None:
            rows = part if order is None else order[part]
            left_out = None if own is None else own[rows]
            state, _ = self._visit(queries[rows], blocks, index, tolerance, floor, left_out, slopes)
            results[rows] = _finish(state, logs=not floor)

        # Probes can miss the costly queries, and Ctrl-C must not wait on those.
        cost = max(cost, self.direct_cost(1) / 50)
        if index is None and cost > _SHARED_PASS:
            cost = max(cost / 16, _SHARED_PASS)
        map_slices(run, len(queries), cost, self._threads)
        return results

    def _plan(
        self, queries: Floats, tolerance: float, floor: float
    ) -> tuple[Blocks, tree.Tree | None, float]:
        """The blocks, their tree if it pays, and the cost of a query."""
        count, (rows, dim), cost = len(queries), self._points.shape, self.direct_cost(1)
        # In many dimensions the tree seldom prunes, so it is tried only where it costs little.
        build = tree.build_cost(rows, dim) * (1 if dim <= 6 else 30)
        repaid = self.direct_cost(max(count, AMORTISED_QUERIES)) > build
        chosen = repaid and rows > 4 * BLOCK and self.direct_cost(count) > 3e4
        if self._algorithm == "direct" or not (chosen or self._algorithm == "tree"):
            return self._unordered, None, cost
        if self.direct_cost(count) < 1e6 or count <= 2 * _PROBES:
            return self.ordered, self._tree, cost
        probes = queries[:: -(-count // _PROBES)]
        visited = self._visit(probes, self.ordered, self._tree, tolerance, floor)[1] / _PROBES
        through_tree = 200 + visited * (BLOCK * direct.pair_cost(dim) + 40 + 12 * dim)
        if through_tree > cost and self._algorithm != "tree":
            return self.ordered, None, cost
        return self.ordered, self._tree, through_tree

    def _visit(
        self,
        queries: Floats,
        blocks: Blocks,
        index: tree.Tree | None,
        tolerance: float,
        floor: float,
        own: Floats | None = None,
        slopes: bool = False,
    ) -> tuple[Floats, int]:
        """Each query's final state, and how many blocks the tree led to."""
        dim, window = queries.shape[1], self._window
        at, scratch = frozen(self._whiten(queries)), new_scratch(dim)
        state = np.zeros((len(at), SLOPES + (dim if slopes else 0)))
        if not floor and window.code < profiles.UNIFORM:
            state[:, SHIFT] = 1e308
        if own is not None:
            state[:, OWN] = own
        if index is None:
            direct.add_all(blocks, window, at, state, scratch)
            return state, 0
        limits, stack = (max(tolerance, ROUND_OFF), floor), (np.empty(64, np.int64), np.empty(64))
        return state, tree.add_near(index, blocks, window, at, state, scratch, *limits, *stack)


def _finish(state: Floats, logs: bool) -> Floats:
    sums = state[:, SUM, None]
    if state.shape[1] > SLOPES:
        return state[:, SLOPES:] / np.where(sums > 0, sums, np.inf)
    if not logs:
        return sums
    with np.errstate(divide="ignore"):
        return np.log(sums) - state[:, SHIFT, None]


def _sort(values: Floats, weights: Floats, threads: int | None) -> None:
    """Sort in place, taking the weights along."""
    if weights.size:
        order = np.argsort(values)
        values[:], weights[:] = values[order], weights[order]
    elif len(values) < 1 << 17:
        values.sort()
    elif (values[1:] < values[:-1]).any():
        middle = len(values) // 2
        values.partition(middle)
        halves = values[:middle], values[middle:]
        map_slices(lambda part: [half.sort() for half in halves[part]], 2, 8.0 * middle, threads)
