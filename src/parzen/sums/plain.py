"""Direct sums in NumPy, for a user's own kernel, which compiled code cannot call."""

from collections.abc import Callable

import numpy as np

from parzen.arrays import Floats
from parzen.kernels import Kernel
from parzen.sums.blocks import Window, open_edges
from parzen.threads import map_slices

_PAIRS_AT_ONCE = 1 << 16


class Plain:
    """Has the exact methods of `Pointwise`. The user's function stays on the calling thread."""

    def __init__(
        self, points: Floats, weights: Floats | None, window: Window, kernel: Kernel
    ) -> None:
        self._points, self._kernel, self._scale = points, kernel, np.diag(window.whitening)
        self._weights = np.ones(len(points)) if weights is None else weights

    def log_sums(self, queries: Floats, tolerance: float, own: Floats | None = None) -> Floats:
        def terms(u: Floats, part: slice) -> Floats:
            values = self._kernel.profile(u) / self._kernel.profile(np.zeros(1))
            if self._kernel.compact:
                edge = open_edges(np.abs(queries[part]) @ self._scale)
                values *= np.abs(u) < edge[:, None, None]
            values = values.prod(axis=2)
            if own is not None:
                is_own = ~u.any(axis=2) & (self._weights == own[part, None])
                values[np.arange(len(u)), is_own.argmax(axis=1)] = 0
            return np.asarray(values)

        return self._log_totals(queries, terms)

    def log_tails(self, x: Floats, tail: int) -> Floats:
        return self._log_totals(x[:, None], lambda u, _: self._kernel.tail(tail * u[:, :, 0]))

    def _log_totals(self, queries: Floats, terms: Callable[[Floats, slice], Floats]) -> Floats:
        sums = np.empty(len(queries))

        def run(part: slice) -> None:
            u = (queries[part, None, :] - self._points) * self._scale
            sums[part] = (terms(u, part) * self._weights).sum(axis=1)

        map_slices(run, len(queries), self._points.size * 2e7 / _PAIRS_AT_ONCE, threads=1)
        with np.errstate(divide="ignore"):
            return np.log(sums)
