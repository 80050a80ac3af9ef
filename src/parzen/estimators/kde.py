"""Kernel density estimates: the mean of one kernel for each row."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth import statistics
from parzen.bandwidth.resolve import GIVEN, resolve_bandwidth
from parzen.bandwidth.selection import axis_deviations
from parzen.estimators.base import Density
from parzen.estimators.coverage import Margin, covering_axes
from parzen.estimators.quantiles import Distribution
from parzen.inputs.sample import Sample, read_sample
from parzen.kernels import get_kernel
from parzen.sums.kernel_sum import RELATIVE, KernelSum
from parzen.sums.options import check_algorithm, check_tol

_LANDMARKS = 32


def kde(
    data: Any,
    *,
    bandwidth: Any = None,
    radius: Any = None,
    covariance: Any = None,
    adjust: float = 1.0,
    kernel: Any = "gaussian",
    product: bool = False,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
    tol: float = 1e-6,
    algorithm: str = "auto",
    threads: int | None = None,
) -> "KDE":
    """A kernel density estimate of (n,) or (n, d) `data`, a row an observation.

    Args:
        bandwidth: The kernel's standard deviation, in the data's units: a number, one for each
            axis, a selector's name, a `select_bandwidth` result, or a function of the data.
        radius: In place of `bandwidth`, the half-width of a compact kernel's support.
        covariance: In place of `bandwidth`, the kernel's covariance matrix.
        adjust: Multiplies the width, however it was set.
        kernel: A kernel's name, or a function that is an even 1-D density.
        product: Above 1-D, multiply 1-D kernels in place of a radial one.
        weights: Each row's relative importance.
        counts: How many times each row was observed.
        missing: "raise", or "drop" to leave out the rows with a missing value.
        tol: The error allowed, as a fraction of the peak; logs and tails get 100 times this as
            a relative error. 0 is the exact sum.
        algorithm: "auto", "lattice", "sweep", "tree" or "direct".
        threads: How many cores to use; all by default.
    """
    shape, tol = get_kernel(kernel), check_tol(tol)
    sample = read_sample(data, weights=weights, counts=counts, missing=missing, threads=threads)
    algorithm = check_algorithm(algorithm, shape, sample.dim)
    factor, method, note = resolve_bandwidth(
        data,
        sample,
        bandwidth=bandwidth,
        radius=radius,
        covariance=covariance,
        adjust=adjust,
        kernel=shape,
        product=product,
        threads=threads,
    )
    sums = KernelSum(
        sample, shape, factor, product=product, tol=tol, algorithm=algorithm, threads=threads
    )
    return KDE(sums, method, note)


class KDE(Density):
    """A kernel density estimate, as `kde` returns it."""

    def __init__(self, sums: KernelSum, method: str = GIVEN, note: str = "") -> None:
        super().__init__(sums.sample.space, sums.sample.n, sums.sample.n_effective, note)
        self._sums, self._sample, self._method = sums, sums.sample, method

    @property
    def bandwidth(self) -> Any:
        """The kernel's standard deviation: a float in 1-D, and one for each axis above."""
        return self._per_axis(self._deviations)

    @property
    def covariance(self) -> Floats:
        """The kernel's (dim, dim) covariance matrix."""
        return self._sums.factor @ self._sums.factor.T

    @property
    def kernel(self) -> str:
        return self._sums.kernel.name

    @property
    def tol(self) -> float:
        return self._sums.tol

    def describe(self) -> dict[str, Any]:
        widths = np.asarray(self.bandwidth).tolist()
        figures = {"kernel": self.kernel, "bandwidth": widths, "method": self._method}
        return super().describe() | figures

    def _pdf(self, points: Floats) -> Floats:
        return self._sums.pdf(points)

    def _logpdf(self, points: Floats) -> Floats:
        return self._sums.logpdf(points)

    def _on_grid(self, axes: list[Floats]) -> Floats:
        return self._sums.on_grid(axes)

    def _tail(self, x: Floats, upper: bool) -> Floats:
        return self._sums.tail(x, upper)

    def _log_tail(self, x: Floats, upper: bool) -> Floats:
        return self._sums.log_tail(x, upper)

    def _ppf(self, p: Floats) -> Floats:
        low, high = self._extent()[0].tolist()
        support = (low, high) if self._sums.kernel.compact else (-math.inf, math.inf)
        landmarks = np.concatenate([[low], self._landmarks(0), [high]])
        line = Distribution(self._log_tail, lambda x: self._logpdf(x[:, None]), support, landmarks)
        return line.ppf(p, RELATIVE * self.tol / 4)

    def _probability(self, low: Floats, high: Floats) -> Floats:
        return self._sums.box_mass(low, high)

    def _leave_one_out(self) -> Floats:
        return self._sums.leave_one_out()

    def _draw(self, size: int, rng: np.random.Generator) -> Floats:
        sample, sums = self._sample, self._sums
        rows = rng.choice(len(sample.points), size, p=sample.shares)
        noise = sums.kernel.draw(rng, size, self.dim, sums.product)
        return sample.points.take(rows, axis=0) + noise @ sums.factor.T

    def _moments(self) -> tuple[Floats, Floats]:
        spread = statistics.standard_deviations(self._sample) ** 2 * (1 - 1 / self.n_effective)
        return statistics.mean(self._sample), spread + self._deviations**2

    def _extent(self) -> Floats:
        reach = self._deviations * self._sums.kernel.reach(self.dim, self._sums.product)
        return np.array([self._sample.low - reach, self._sample.high + reach]).T

    def _resolution(self) -> Floats:
        return self._deviations

    def _default_axes(self) -> tuple[list[Floats], bool]:
        # A tilted kernel is narrower along a grid line than its shadow on the axis.
        shape = self._sums.factor / self._deviations[:, None]
        steps = self._deviations / axis_deviations(np.linalg.inv(shape).T)
        smooth = self.kernel == "gaussian"
        return covering_axes(self._extent(), steps, self._margin, self._on_grid, smooth)

    def _margin(self, axis: int) -> Margin:
        sums = self._sums
        if self.dim > 1:
            column = Sample.of(self._sample.points[:, [axis]], self._sample.weights)
            kernel = sums.kernel if sums.product else get_kernel("gaussian")
            sums = KernelSum(column, kernel, self._deviations[[axis], None], threads=sums.threads)
        return Margin(
            lambda x: sums.pdf(x[:, None]), lambda x: sums.tail(x, False), self._landmarks(axis)
        )

    def _landmarks(self, axis: int) -> Floats:
        points = self._sample.points
        some = points[:: max(1, len(points) // _LANDMARKS), axis]
        return np.sort(np.append(some, (self._sample.low[axis], self._sample.high[axis])))

    @cached_property
    def _deviations(self) -> Floats:
        return frozen(axis_deviations(self._sums.factor))
