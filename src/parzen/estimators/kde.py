"""Kernel density estimates: the mean of one kernel for each row."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth import statistics
from parzen.bandwidth.resolve import GIVEN, resolve_bandwidth
from parzen.bandwidth.selection import axis_deviations
from parzen.errors import InputError, positive
from parzen.estimators import slices
from parzen.estimators.bands import resampled_weights
from parzen.estimators.base import Density
from parzen.estimators.climb import Terrain
from parzen.estimators.coverage import Cover, Margin, covering_axes
from parzen.estimators.domain import GAMMA, NATIVE_KERNELS, Domain, read_domain
from parzen.estimators.folded import Folded
from parzen.estimators.quantiles import Distribution
from parzen.estimators.rows import Rows
from parzen.estimators.shapes import Shape
from parzen.inputs.sample import Sample, read_sample
from parzen.inputs.sources import as_source
from parzen.inputs.tables import on_gpu
from parzen.kernels import get_kernel
from parzen.sums.kernel_sum import RELATIVE, KernelSum
from parzen.sums.options import check_algorithm, check_device, check_tol

_LANDMARKS = 32
_MOST_RESAMPLED = 4096  # past this many rows, the bootstrap resamples small cells of them


def kde(
    data: Any,
    *,
    bandwidth: Any = None,
    radius: Any = None,
    covariance: Any = None,
    adjust: float = 1.0,
    kernel: Any = "gaussian",
    product: bool = False,
    shape: float | None = None,
    weights: Any = None,
    counts: Any = None,
    bounds: Any = None,
    boundary: str = "linear",
    period: Any = None,
    adaptive: bool = False,
    debias: bool = False,
    missing: str = "raise",
    tol: float = 1e-6,
    algorithm: str = "auto",
    device: str = "cpu",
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
        shape: The gamma kernel's shape, which sets its width; cross-validated by default.
        weights: Each row's relative importance.
        counts: How many times each row was observed.
        bounds: `(low, high)` with None for an open side; above 1-D, one pair an axis.
        boundary: "linear" keeps the density's slope at a bound, "reflect" makes it flat, and
            "log" estimates on the log of the distance to it, where the bandwidth then applies.
        period: Makes an axis a circle of this length; above 1-D, None for the other axes.
        adaptive: Widen each row's kernel where rows are sparse.
        debias: Move and reweight the kernels to undo the flattening of peaks and valleys.
        missing: "raise", or "drop" to leave out the rows with a missing value.
        tol: The error allowed, as a fraction of the peak; logs and tails get 100 times this as
            a relative error. 0 is the exact sum.
        algorithm: "auto", "lattice", "sweep", "tree" or "direct".
        device: "cpu", or "cuda" to do direct sums on a GPU where that is faster.
        threads: How many cores to use; all by default.
    """
    if source := as_source(data, weights, counts, missing):
        from parzen.estimators.streamed import streamed_kde

        options = {
            "bandwidth": bandwidth, "radius": radius, "covariance": covariance, "adjust": adjust,
            "kernel": kernel, "product": product, "shape": shape, "bounds": bounds,
            "boundary": boundary, "period": period, "adaptive": adaptive, "debias": debias,
            "tol": check_tol(tol), "algorithm": algorithm, "device": device, "threads": threads,
        }  # fmt: skip
        return streamed_kde(source, options)
    native = kernel.casefold() if isinstance(kernel, str) and kernel != "gaussian" else ""
    native = native if native in NATIVE_KERNELS else ""
    profile, tol = get_kernel("gaussian" if native else kernel, NATIVE_KERNELS), check_tol(tol)
    sample, device = None, check_device(device)
    if device == "cuda" and on_gpu(data) and weights is counts is bounds is period is None:
        sample = None if native else _resident(data)
    sample = sample or read_sample(
        data, weights=weights, counts=counts, missing=missing, threads=threads
    )
    algorithm = check_algorithm(algorithm, profile, sample.dim)
    adaptive, debias = _flag("adaptive", adaptive), _flag("debias", debias)
    domain, inner = None, sample
    if bounds is not None or period is not None or boundary != "linear" or native:
        domain = read_domain(sample, bounds, boundary, period, native)
        if domain.warped.any():
            inner, bounds = domain.inner_sample(sample), [None] * sample.dim

    unset = bandwidth is None and radius is None and covariance is None
    if domain and native == GAMMA:
        factor, method, note = _gamma_factor(sample, domain, shape, unset, adjust, threads)
    elif shape is not None:
        raise InputError(f"shape is {shape!r}, but only kernel='gamma' has one; leave it out.")
    else:
        factor, method, note = resolve_bandwidth(
            data,
            inner,
            bandwidth=bandwidth,
            radius=radius,
            covariance=covariance,
            adjust=adjust,
            kernel=profile,
            product=product,
            bounds=bounds,
            period=period,
            device=device,
            threads=threads,
        )
    sums = KernelSum(
        sample, profile, factor, product=product, tol=tol, algorithm=algorithm, device=device,
        threads=threads,
    )  # fmt: skip
    if not (adaptive or debias or (domain and np.isfinite(domain.ends).any())):
        return KDE(sums, method, note)

    from parzen.estimators.composite import CompositeKDE
    from parzen.estimators.tuning import widening

    domain = domain or Domain.open(sample.dim)
    if method == "auto" and (adaptive or debias):
        unadjusted = sums.like(sample, factor / adjust)
        sums = sums.like(sample, factor * widening(unadjusted, domain, debias))
    domain.check_widths(axis_deviations(sums.factor))
    return CompositeKDE(sums, None, domain, method, note, adaptive, debias)


def _resident(data: Any) -> Sample | None:
    """A copy of the rows that stays on the GPU, unless some are missing or infinite."""
    from parzen.sums.cuda import ResidentSample, as_rows

    rows, low, high, strays = as_rows(data)
    return None if strays else ResidentSample(rows, low, high)


def _flag(argument: str, value: object) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise InputError(f"{argument} is {value!r}; give True or False.")


def _gamma_factor(
    sample: Sample, domain: Domain, shape: object, unset: bool, adjust: float, threads: int | None
) -> tuple[Floats, str, str]:
    from parzen.estimators.tuning import gamma_width

    if not unset:
        raise InputError(
            "The gamma kernel has no one bandwidth: about a value x, its standard deviation is "
            "x / sqrt(shape). Give shape, or nothing to have it cross-validated."
        )
    if shape is None:
        (width, note), method = gamma_width(sample, domain, threads), "mlcv"
    else:
        width, note, method = positive("shape", shape) ** -0.5, "", GIVEN
    return np.array([[width * positive("adjust", adjust)]]), method, note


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
    def shape(self) -> float | None:
        """The gamma kernel's shape; None for any other kernel."""
        return None

    @property
    def bounds(self) -> Any:
        """`(low, high)` with None where open, or one pair an axis; on a circle, one turn."""
        pairs = [
            tuple(unit.decode(np.array(end))[()] if math.isfinite(end) else None for end in ends)
            for unit, ends in zip(self._space.units, self._domain.ends, strict=True)
        ]
        return pairs[0] if self.dim == 1 else pairs

    @property
    def period(self) -> Any:
        """The length of the circle, or None; above 1-D, one for each axis."""
        periods = [p if p < math.inf else None for p in self._domain.periods.tolist()]
        return periods[0] if self.dim == 1 else periods

    @property
    def tol(self) -> float:
        return self._sums.tol

    def pdf(self, points: Any) -> Any:
        """The density at each row of `points`; a scalar for one point."""
        return self._on_device(points, False) if on_gpu(points) else super().pdf(points)

    def logpdf(self, points: Any) -> Any:
        """The log density, accurate however far out in the tails."""
        return self._on_device(points, True) if on_gpu(points) else super().logpdf(points)

    def _on_device(self, points: Any, logs: bool) -> Any:
        from parzen.sums.cuda import like

        plain = type(self) is KDE and all(unit.plain for unit in self._space.units)
        found = self._sums.on_device(points, logs) if plain else None
        if found is None:
            found = super().logpdf(points) if logs else super().pdf(points)
        return like(points, found)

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
        landmarks = self._landmarks(0)
        # Past the outermost rows the tails cost a sort, so landmarks go there only if they must.
        if self._sample.rows < 10_000 or np.ptp(landmarks) < (high - low) / 2:
            landmarks = np.concatenate([[low], landmarks, [high]])
        smooth_over = float(self._deviations[0]) / 4 if self.kernel == "gaussian" else 0.0
        line = Distribution(
            self._log_tail, lambda x: self._logpdf(x[:, None]), support, landmarks, smooth_over
        )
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

    def _log_gradient(self, points: Floats) -> Floats:
        return self._sums.log_gradient(points)

    def _gradient(self, points: Floats) -> Floats:
        return np.exp(self._logpdf(points))[:, None] * self._log_gradient(points)

    def _modes(self) -> Floats:
        if self.kernel == "uniform":
            raise InputError("The uniform kernel makes flat steps, not peaks; use another kernel.")
        terrain, rows = self._terrain, self._kernels
        starts, widths = rows.centres, rows.all_scales / rows.all_scales.min()
        chosen = terrain.cells(starts, widths / 2)[0]
        starts, widths = starts[chosen], widths[chosen]
        if self.dim == 1:
            # Where kernels overlap, a peak may rise that no row climbs to.
            nodes = self._default_axes()[0][0]
            rises = np.diff(self._logpdf(frozen(nodes[:, None])).clip(-1e308)) > 0
            tops = nodes[1:-1][rises[:-1] & ~rises[1:], None]
            starts = np.concatenate([starts, self._domain.to_inner(tops)])
            widths = np.append(widths, np.ones(len(tops)))
        return self._domain.from_inner(terrain.climb(starts, widths)[0])

    def _replicates(self, points: Floats, resamples: int, rng: np.random.Generator) -> Floats:
        return np.array([each._pdf(points) for each in self._resamples(resamples, rng)])

    def _resamples(self, count: int, rng: np.random.Generator) -> Iterator["KDE"]:
        """The estimate, at this bandwidth, on each of `count` bootstrap resamples."""
        sample, sums, domain = self._sample, self._sums, self._domain
        points, groups = sample.points, None
        if len(points) > _MOST_RESAMPLED:
            inner, weights = domain.to_inner(points), Rows.of(sample).all_weights
            groups = self._terrain.cells(inner, 1 / (16 if self.dim == 1 else 4))[1]
            totals = [np.bincount(groups, weights * column) for column in (inner - inner[0]).T]
            centres = np.transpose(totals / np.bincount(groups, weights)) + inner[0]
            points = domain.confine(domain.from_inner(centres))
        for weights in resampled_weights(sample, count, rng, groups):
            drawn = np.flatnonzero(weights)
            yield self._refit(sums.like(Sample.of(points[drawn], weights[drawn]), sums.factor))

    def _refit(self, sums: KernelSum) -> "KDE":
        return KDE(sums)

    def _marginal(self, axes: list[int]) -> "KDE":
        return self._slice(*slices.marginal(self._model, self._sample, axes))

    def _conditional(self, free: list[int], fixed: list[int], values: Floats) -> "KDE":
        return self._slice(*slices.conditional(self._model, self._sample, free, fixed, values))

    def _slice(self, shape: Shape, rows: Rows, sample: Sample) -> "KDE":
        return KDE(shape.sums.like(sample, shape.sums.factor), self._method, self.note)

    def _extent(self) -> Floats:
        reach = self._deviations * self._sums.kernel.reach(self.dim, self._sums.product)
        return np.array([self._sample.low - reach, self._sample.high + reach]).T

    def _resolution(self) -> Floats:
        return self._deviations

    def _default_axes(self) -> tuple[list[Floats], bool]:
        return self._cover()[:2]

    def _default_grid(self) -> tuple[list[Floats], bool, Floats]:
        axes, even, values = self._cover()
        return axes, even, self._on_grid(axes) if values is None else values

    def _cover(self) -> Cover:
        smooth = self.kernel == "gaussian"
        return covering_axes(self._extent(), self._steps, self._margin, self._on_grid, smooth)

    def _margin(self, axis: int) -> Margin:
        sums = self._sums
        if self.dim > 1:
            column = Sample.of(self._sample.points[:, [axis]], self._sample.weights)
            kernel = sums.kernel if sums.product else get_kernel("gaussian")
            sums = KernelSum(column, kernel, self._deviations[[axis], None], threads=sums.threads)
        return Margin(lambda x: sums.pdf(x[:, None]), sums.rough_cdf, self._landmarks(axis))

    def _landmarks(self, axis: int) -> Floats:
        points = self._sample.points
        some = points[:: max(1, len(points) // _LANDMARKS), axis]
        return np.sort(np.append(some, (self._sample.low[axis], self._sample.high[axis])))

    @cached_property
    def _deviations(self) -> Floats:
        return frozen(axis_deviations(self._sums.factor))

    @property
    def _steps(self) -> Floats:
        """A tilted kernel is narrower along a grid line than its shadow on the axis."""
        shape = self._sums.factor / self._deviations[:, None]
        return self._deviations / axis_deviations(frozen(np.linalg.inv(shape).T))

    @property
    def _terrain(self) -> Terrain:
        sums = self._sums
        return Terrain(sums.logpdf, sums.log_gradient, sums.factor, self.kernel == "gaussian")

    @cached_property
    def _domain(self) -> Domain:
        return Domain.open(self.dim)

    @cached_property
    def _kernels(self) -> Rows:
        return Rows.of(self._sample)

    @cached_property
    def _model(self) -> Folded:
        return Folded(Shape(self._sums, self._domain), self._kernels, self.tol)
