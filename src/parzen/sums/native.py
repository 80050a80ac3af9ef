"""Sums of the two kernels that belong to a domain: gamma, on the log scale, and von Mises.

In 1-D each is a fixed smooth shape, so the Gaussian's lattice serves it with another filter.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import i0e

from parzen.arrays import Floats, frozen
from parzen.inputs.sample import Sample
from parzen.kernels import get_kernel
from parzen.sums.boxes import Box
from parzen.sums.jit import compiled
from parzen.sums.kernel_sum import RELATIVE, KernelSum, mass_between
from parzen.sums.masses import interval_mass
from parzen.sums.patch import Patch
from parzen.sums.quadrature import Cumulative, log_integrals
from parzen.sums.splines import Design
from parzen.threads import map_slices

_ORDER = 6
_MOST_CELLS = 1 << 22
_GAUSSIAN = get_kernel("gaussian")


class _SmoothSum(ABC):
    """A mixture's `Part`, whose tails are integrals of its density."""

    log_peak: float
    _period = math.inf

    def __init__(self, sample: Sample, tol: float, lattice: bool, threads: int | None) -> None:
        self.sample, self.tol, self._threads = sample, tol, threads
        self._error = max(tol, 1e-300) * (1 if self._period < math.inf else RELATIVE / 4)
        self._floor = max(1e-8, 5e-14 / self._error)
        self._on_lattice = lattice and sample.dim == 1 and self._floor < 1e-3

    def axis_reach(self, depth: float) -> float:
        return math.inf

    def pdf(self, queries: Floats) -> Floats:
        return np.exp(self.logpdf(queries))

    def logpdf(self, queries: Floats) -> Floats:
        if not self._pays(queries):
            return self._exact(queries)
        sums = self._gather(queries)
        unsure = sums < self._floor
        logs = np.log(np.maximum(sums, self._floor, out=sums), out=sums) + self.log_peak
        if unsure.any():
            logs[unsure] = self._exact(frozen(queries[unsure]))
        return logs

    def rough(self, queries: Floats) -> tuple[Floats, float]:
        if self._pays(queries):
            return np.maximum(self._gather(queries), 0), self._floor
        return np.exp(self._exact(queries) - self.log_peak), 0.0

    def log_gradient(self, queries: Floats) -> Floats:
        if not self._pays(queries):
            return self._exact_slopes(queries)
        sums = self._gather(queries)
        slopes = (self._gather(queries, 0) / np.maximum(sums, self._floor) / self._cell)[:, None]
        if (unsure := sums < 100 * self._floor).any():
            slopes[unsure] = self._exact_slopes(frozen(queries[unsure]))
        return slopes

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return self._cumulative.log_tail(x, upper)

    def box_mass(self, low: Floats, high: Floats) -> Floats:
        return mass_between(lambda x, up: np.exp(self.log_tail(x, up)), low[:, 0], high[:, 0])

    @abstractmethod
    def _knots(self) -> tuple[Floats, float]:
        """The arguments of `Cumulative`."""

    @abstractmethod
    def _log_profile(self, offsets: Floats) -> Floats:
        """The log of the 1-D kernel over its peak."""

    @abstractmethod
    def _descent(self, depth: float) -> tuple[float, float]:
        """At most how far from its peak the log has fallen by `depth`, and how steep it is."""

    @abstractmethod
    def _exact(self, queries: Floats) -> Floats: ...

    @abstractmethod
    def _exact_slopes(self, queries: Floats) -> Floats: ...

    @cached_property
    def _cumulative(self) -> Cumulative:
        return Cumulative(lambda x: self.logpdf(x[:, None]), *self._knots())

    def _steps_near_rows(self, step: float) -> Floats:
        cells = np.unique(np.rint(self.sample.points[:, 0] / step))
        return np.asarray(np.unique(cells[:, None] + np.arange(-8, 9)) * step)

    def _pays(self, queries: Floats) -> bool:
        if not self._on_lattice:
            return False
        cells = float(self.sample.high[0] - self.sample.low[0]) / self._cell + 2 * self._half
        direct = 10.0 * len(self.sample.points) * len(queries)
        return cells < _MOST_CELLS and direct > 3e5 + 0.3 * cells * self._half

    @cached_property
    def _cell(self) -> float:
        """Fine enough for the spline to follow the kernel at its steepest above the floor."""
        steepest = self._descent(-math.log(self._floor))[1]
        cell = 2 * math.pi * float((self._error / 16) ** (1 / _ORDER)) / steepest
        if self._period < math.inf:
            return self._period / (math.ceil(self._period / cell) | 1)
        return cell

    @cached_property
    def _half(self) -> int:
        """Cells on each side of the filter's middle. On a circle it covers one turn at most."""
        reach = self._descent(-math.log(self._floor * self._error / 10))[0]
        return int(min(reach, self._period / 2) / self._cell)

    @cached_property
    def _patch(self) -> Patch:
        size, sample = 2 * self._half + 1, self.sample
        heights = np.exp(self._log_profile(frozen((self._half - np.arange(size)) * self._cell)))
        spectrum = np.fft.rfft(heights) / np.sinc(np.fft.rfftfreq(size)) ** (2 * _ORDER)
        taps = np.pad(np.fft.irfft(spectrum, size), _ORDER)
        if sample.shares is None:
            taps /= len(sample.points)
        span = float(sample.high[0] - sample.low[0]) / self._cell
        box, design = Box(sample.low, [0.0], [span], span), Design(_ORDER, 1.0, 0.0, frozen(taps))
        patch = Patch(box, frozen([[1 / self._cell]]), design)
        patch.fill(sample.points, sample.shares, self._threads)
        return patch

    def _gather(self, queries: Floats, slope_axis: int = -1) -> Floats:
        patch, sums, deep = self._patch, np.zeros(len(queries)), np.zeros(len(queries), bool)

        def run(part: slice) -> None:
            patch.add(queries[part], sums[part], deep[part], slope_axis)
            if self._period < math.inf:
                for turn in (-self._period, self._period):
                    patch.add(frozen(queries[part] + turn), sums[part], deep[part], slope_axis)

        map_slices(run, len(queries), 10.0, self._threads)
        return sums


def gamma_log_peak(shape: float) -> float:
    if shape > 1e4:  # Stirling's series, where the terms below would cancel
        return math.log(shape / (2 * math.pi)) / 2 - 1 / (12 * shape)
    return shape * (math.log(shape) - 1) - math.lgamma(shape)


def gamma_log_profile(offsets: Floats, shape: float | Floats) -> Floats:
    with np.errstate(over="ignore"):
        return shape * (offsets - np.expm1(offsets))


class GammaSum(_SmoothSum):
    """The density of log x, when x has the gamma kernel's estimate. Rows are logs too."""

    def __init__(
        self, sample: Sample, shape: float, tol: float, lattice: bool, threads: int | None
    ) -> None:
        super().__init__(sample, tol, lattice, threads)
        self._shape, self.log_peak = shape, gamma_log_peak(shape)

    def axis_reach(self, depth: float) -> float:
        return self._descent(depth)[0]

    def _knots(self) -> tuple[Floats, float]:
        return self._steps_near_rows(min(0.5, self._shape**-0.5)), self.axis_reach(40.0)

    def _log_profile(self, offsets: Floats) -> Floats:
        return gamma_log_profile(offsets, self._shape)

    def _descent(self, depth: float) -> tuple[float, float]:
        steepest = math.sqrt(2 * self._shape * depth) + depth
        return steepest / self._shape, steepest

    def _exact(self, queries: Floats) -> Floats:
        return self._walk(queries)[:, 0] + self.log_peak

    def _exact_slopes(self, queries: Floats) -> Floats:
        return self._walk(queries)[:, 1:]

    def _walk(self, queries: Floats) -> Floats:
        results, x, rows = np.empty((len(queries), 2)), frozen(queries[:, 0]), self._sorted
        depth = -math.log(max(self.tol, 1e-17))

        def run(part: slice) -> None:
            _gamma_sums(*rows, self._shape, depth, x[part], results[part])

        map_slices(run, len(x), 100.0 + 5 * len(self.sample.points), self._threads)
        return results

    @cached_property
    def _sorted(self) -> tuple[Floats, Floats]:
        values, places = np.unique(self.sample.points[:, 0], return_inverse=True)
        weights = np.bincount(places, self.sample.shares)
        return frozen(values), frozen(weights / weights.sum())


@compiled
def _gamma_sums(
    points: Floats, weights: Floats, shape: float, depth: float, x: Floats, results: Floats
) -> None:
    """The log of each query's sum and its slope, walking outward until the rest is negligible."""
    for query in range(len(x)):
        place = np.searchsorted(points, x[query])
        top = -math.inf
        for i in range(max(place - 1, 0), min(place + 1, len(points))):
            top = max(top, shape * (x[query] - points[i] - math.expm1(x[query] - points[i])))
        total = slope = 0.0
        for step in range(-1, 2, 2):
            i = place + min(step, 0)
            while 0 <= i < len(points):
                growth = math.expm1(x[query] - points[i])
                height = math.exp(min(shape * (x[query] - points[i] - growth) - top, 0.0))
                if not height > total * math.exp(-depth):
                    break
                total += weights[i] * height
                slope -= weights[i] * height * shape * growth
                i += step
        results[query, 0] = math.log(total) + top
        results[query, 1] = slope / total if total > 0 else 0.0


def von_mises_logs(offsets: Floats, width: float | Floats, period: float) -> Floats:
    """The log of the von Mises kernel whose concentration is (period / (2 pi width))^2."""
    concentration = (period / (2 * math.pi * width)) ** 2
    falls = 2 * concentration * np.sin(offsets * (math.pi / period)) ** 2
    return np.asarray(-falls - np.log(period * i0e(concentration)))


class VonMisesSum(_SmoothSum):
    """Von Mises kernels on the axes whose (dim, 2) `ends` are finite, times Gaussians elsewhere.

    A von Mises kernel is the Gaussian of the chord, so with each circle laid in a plane of its
    own this is a Gaussian sum. Rows and queries lie within one turn.
    """

    def __init__(
        self,
        sample: Sample,
        widths: Floats,
        ends: Floats,
        tol: float,
        lattice: bool,
        threads: int | None,
    ) -> None:
        periods = ends[:, 1] - ends[:, 0]
        self._widths, self._ends = widths, ends
        self._periods, self._period = periods, float(periods[0])
        self._circles = np.flatnonzero(np.isfinite(periods))
        self._radii = periods[self._circles] / (2 * math.pi)
        super().__init__(sample, tol, lattice, threads)
        self._algorithm = "auto" if lattice else "tree"
        peaks = -np.log(widths * math.sqrt(2 * math.pi))
        for axis in self._circles:
            peaks[axis] = von_mises_logs(np.zeros(()), widths[axis], periods[axis])
        self.log_peak = float(peaks.sum())

    def pdf(self, queries: Floats) -> Floats:
        if self._pays(queries):
            return self.rough(queries)[0] * math.exp(self.log_peak)
        if self.sample.dim > 3:
            return super().pdf(queries)
        return self._plane.pdf(self._embed(queries)) * math.exp(self._log_ratio)

    def box_mass(self, low: Floats, high: Floats) -> Floats:
        masses = []
        for corners in zip(low, high, strict=True):
            starts, stops = (corner - self.sample.points for corner in corners)
            each = interval_mass(_GAUSSIAN, starts / self._widths, stops / self._widths)
            for axis in self._circles:
                each[:, axis] = self._arc_masses(starts[:, axis], stops[:, axis], int(axis))
            masses.append(np.average(each.prod(axis=1), weights=self.sample.shares))
        return np.array(masses)

    def _knots(self) -> tuple[Floats, float]:
        start, end = self._ends[0].tolist()
        near = self._steps_near_rows(min(float(self._widths[0]), self._period / 16))
        return np.unique(np.append((near - start) % self._period + start, (start, end))), 0.0

    def _arc_masses(self, starts: Floats, stops: Floats, axis: int) -> Floats:
        """Arcs are cut at every peak and trough of the kernel, and so hide none."""
        width, period = self._widths[axis], self._periods[axis]
        cuts = np.clip(period / 2 * np.arange(-2, 3)[:, None], starts, stops)
        pieces = cuts[:-1].ravel(), cuts[1:].ravel()
        logs = log_integrals(lambda offsets: von_mises_logs(offsets, width, period), *pieces)
        return np.asarray(np.exp(logs).reshape(4, -1).sum(axis=0))

    def _log_profile(self, offsets: Floats) -> Floats:
        return von_mises_logs(offsets, self._widths[0], self._period) - self.log_peak

    def _descent(self, depth: float) -> tuple[float, float]:
        width, radius, root = float(self._widths[0]), float(self._radii[0]), math.sqrt(2 * depth)
        # A wide kernel is not steep, but has harmonics to resolve all the same.
        return math.pi / 2 * root * width, root / width + 4 / radius

    def _exact(self, queries: Floats) -> Floats:
        return self._plane.logpdf(self._embed(queries)) + self._log_ratio

    def _exact_slopes(self, queries: Floats) -> Floats:
        embedded, dim = self._embed(queries), self.sample.dim
        slopes, first = self._plane.log_gradient(embedded), self._circles
        turning = embedded[:, first] * slopes[:, dim:] - embedded[:, dim:] * slopes[:, first]
        slopes[:, first] = turning / self._radii
        return slopes[:, :dim]

    def _embed(self, points: Floats) -> Floats:
        angles = points[:, self._circles] / self._radii
        embedded = np.concatenate([points, self._radii * np.sin(angles)], axis=1)
        embedded[:, self._circles] = self._radii * np.cos(angles)
        return frozen(embedded)

    @property
    def _log_ratio(self) -> float:
        return self.log_peak - self._plane.log_peak

    @cached_property
    def _plane(self) -> KernelSum:
        sample = Sample.of(self._embed(self.sample.points), self.sample.weights)
        factor = np.diag(np.append(self._widths, self._widths[self._circles]))
        # Above 3-D the engine promises only a relative error, which is that much looser.
        tol = self.tol / (RELATIVE if sample.dim > 3 >= self.sample.dim else 1)
        return KernelSum(
            sample, _GAUSSIAN, factor, tol=tol, algorithm=self._algorithm, threads=self._threads
        )
