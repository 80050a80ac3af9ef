"""A user's own 1-D kernel: checked, then integrated once for its variance and tails."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.errors import InputError
from parzen.kernels.kernel import Kernel

_NODES, _RULE = np.polynomial.legendre.leggauss(10)
_PROBES = 2.0 ** np.arange(-40, 200, 1 / 16)
_MOST_PANELS = 100_000


class CustomKernel(Kernel):
    """K(u) for any width of u. Above 1-D it serves as a product kernel."""

    code = -1

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.name, self._function = getattr(function, "__name__", "custom"), function
        self._unit = 1.0
        end = self._find_end()
        # A Gaussian ends too, by underflow. A compact kernel still has some height close by.
        near_end = self.profile(np.array([0.99 * end]))[0]
        self.compact = bool(end < _PROBES[-1] and near_end > 1e-100 / end)
        self._unit = end if self.compact else 1.0
        self._edges = self._panels(end / self._unit)
        masses = self._integrate(self._edges[:-1], self._edges[1:])
        self._beyond = np.append(masses[::-1].cumsum()[::-1], 0.0)
        if not abs((mass := 2 * self._beyond[0] * self._unit) - 1) < 1e-6:
            raise InputError(f"The kernel's mass is {mass:.7g}; divide the function by that.")
        seconds = self._integrate(self._edges[:-1], self._edges[1:], 2)
        if seconds[self._edges[1:] > 1e30].sum() > 1e-9 * seconds.sum():
            raise InputError(
                "The kernel has no finite variance, so no bandwidth; give one with lighter tails."
            )
        self._moments = {0: float(self._beyond[0]), 2: float(seconds.sum())}

    def profile(self, distance: Floats) -> Floats:
        return self._call(np.abs(distance) * self._unit)

    def tail(self, distance: Floats) -> Floats:
        start = np.minimum(np.abs(distance), self._edges[-1])
        panel = np.minimum(np.searchsorted(self._edges, start, "right"), len(self._edges) - 1)
        beyond = self._beyond[panel] + self._integrate(start, self._edges[panel])
        beyond /= 2 * self._beyond[0]
        return np.asarray(np.where(distance < 0, 1 - beyond, beyond))

    def log_moment(self, order: int) -> float:
        if order not in self._moments:
            raise InputError("A kernel of your own is 1-D; above 1-D, pass product=True.")
        return math.log(self._moments[order])

    def draw_distances(self, rng: np.random.Generator, size: int, dim: int) -> Floats:
        levels = (1 - rng.random(size)) / 2
        panel = np.searchsorted(-self._beyond, -levels * 2 * self._beyond[0], "right")
        low, high = self._edges[panel - 1], self._edges[panel]
        for _ in range(30):
            middle = (low + high) / 2
            short = self.tail(middle) > levels
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.asarray(low)

    def _call(self, u: Floats) -> Floats:
        with np.errstate(all="ignore"):
            try:
                values = np.asarray(self._function(u), dtype=np.float64).reshape(u.shape)
            except (TypeError, ValueError) as error:
                raise InputError(
                    "The kernel must map an array to an array of the same shape; write it with "
                    f"NumPy, or wrap it in np.vectorize ({error})."
                ) from error
        # Far out, formulas such as e^u / (1 + e^u)^2 overflow to NaN where they mean 0.
        return np.where(np.isnan(values), 0.0, values)

    def _checked(self, u: Floats) -> Floats:
        right, left = self._call(u), self._call(-u)
        if (bad := u[~(np.minimum(left, right) >= 0) | np.isinf(right)]).size:
            raise InputError(
                f"The kernel is negative or infinite at ±{bad[0]:.4g}; it must not be."
            )
        return right

    def _find_end(self) -> float:
        """The distance past which the function is 0."""
        between = _PROBES * 1.01  # round numbers are where a half-open window is lopsided
        heights = self._checked(between)
        uneven = np.abs(heights - self._call(-between)) > 1e-9 * heights.max()
        if uneven.any():
            raise InputError(f"The kernel differs at ±{between[uneven][-1]:.4g}; it must be even.")
        if not heights.any():
            raise InputError("The kernel's mass is 0; give a function that integrates to 1.")
        last = np.flatnonzero(heights)[-1]
        low, high = between[last], between[min(last + 1, len(between) - 1)]
        while low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if self._call(np.array([middle]))[0] else (low, middle)
        return float(high)

    def _integrate(self, low: Floats, high: Floats, order: int = 0) -> Floats:
        half = (high - low) / 2
        sums = np.zeros(half.shape)
        for node, weight in zip(_NODES, _RULE, strict=True):
            at = low + half * (1 + node)
            sums += weight * self.profile(at) * at**order
        return sums * half

    def _panels(self, end: float) -> Floats:
        """Edges between which the function is smooth, found by halving the panels that are not."""
        edges = np.concatenate([[0], _PROBES[end > _PROBES][::2], [end]])
        low, high = edges[:-1], edges[1:]
        while 0 < len(low) < _MOST_PANELS:
            middle = low + (high - low) * 0.46
            self._checked(middle * self._unit)
            halves = self._integrate(low, middle) + self._integrate(middle, high)
            rough = np.abs(self._integrate(low, high) - halves) > 1e-11 * halves + 1e-300
            rough &= high - low > 1e-12 * high
            edges = np.append(edges, middle[rough])
            low, high = np.append(low[rough], middle[rough]), np.append(middle[rough], high[rough])
        return np.unique(edges)
