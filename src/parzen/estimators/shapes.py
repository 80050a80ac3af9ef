"""A kernel's shape in inner coordinates: its sums, its heights, its reach and its draws."""

import math

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth.selection import axis_deviations
from parzen.errors import InputError
from parzen.estimators.domain import GAMMA, VON_MISES, Domain
from parzen.estimators.rows import Rows
from parzen.inputs.sample import Sample
from parzen.kernels import profiles
from parzen.kernels.shadow import axis_kernel
from parzen.sums.kernel_sum import KernelSum
from parzen.sums.mixture import Mixture, Part


class Shape:
    """The kernel, bandwidth and engine options of `sums`, whose own rows play no part.

    `scales` multiply the bandwidth, one for each row of `offsets`.
    """

    def __init__(self, sums: KernelSum, domain: Domain) -> None:
        self.sums, self.domain, self.deviations = sums, domain, axis_deviations(sums.factor)
        self.folded = domain.inner  # where spilt mass has to be brought back

    @staticmethod
    def of(sums: KernelSum, domain: Domain) -> "Shape":
        return {GAMMA: _Gamma, VON_MISES: _VonMises}.get(domain.native, Shape)(sums, domain)

    def along(self, axes: list[int]) -> "Shape":
        """The marginal kernel on `axes`. A radial one has a known marginal on one axis alone."""
        sums, kernel = self.sums, self.sums.kernel
        if len(axes) == 1:
            kernel = axis_kernel(kernel, len(self.deviations), sums.product)
        elif not self.separable and len(axes) < len(self.deviations):
            raise InputError(
                f"The radial {kernel.name} kernel has a marginal on one axis only. Estimate on "
                "those columns alone, or use product=True or the Gaussian kernel."
            )
        deviations = self.deviations[axes]
        rows = sums.factor[axes] / deviations[:, None]
        factor = deviations[:, None] * np.linalg.cholesky(rows @ rows.T)
        nothing = Sample.of(np.zeros((1, len(axes))))
        return Shape.of(sums.like(nothing, factor, kernel=kernel), self.domain.select(axes))

    def mixture(self, sets: list[Rows], total: float, tol: float) -> Mixture:
        """The sum of all the sets' kernels over `total`."""
        groups = [group for rows in sets if len(rows) for group in rows.by_scale()]
        parts = [self.part(Sample.of(g.centres, g.weights), scale, tol) for scale, g in groups]
        return Mixture([group.total / total for _, group in groups], parts)

    def part(self, sample: Sample, scale: float, tol: float) -> Part:
        return self.sums.like(sample, self.sums.factor * scale, tol=tol)

    def log_heights(self, offsets: Floats, scales: Floats) -> Floats:
        """The log of the normalised kernel at (..., dim) offsets from its centre."""
        sums, dim = self.sums, len(self.deviations)
        units = scales * sums.kernel.unit(dim, sums.product)
        whitened = offsets @ np.linalg.inv(sums.factor).T / units[..., None]
        if sums.product:
            falls = sums.kernel.log_profile(np.abs(whitened)).sum(axis=-1)
        else:
            falls = sums.kernel.log_profile(np.hypot.reduce(whitened, axis=-1, initial=0))
        return np.asarray(falls + self.log_peak - dim * np.log(scales))

    @property
    def log_peak(self) -> float:
        return self.sums.log_peak

    def reach(self, depth: float) -> Floats:
        """Along each axis, how far from its centre the kernel's log has fallen by `depth`."""
        sums = self.sums
        unit = sums.kernel.unit(len(self.deviations), sums.product)
        return self.deviations * (unit * sums.kernel.distance_at(depth))

    def extent(self, scales: Floats) -> tuple[Floats, Floats]:
        """(k, dim) distances below and above a centre that hold all but 1e-5 of its mass."""
        kernel, dim = self.sums.kernel, len(self.deviations)
        reach = scales[:, None] * self.deviations * kernel.reach(dim, self.sums.product)
        return reach, reach

    def draw(self, rng: np.random.Generator, scales: Floats) -> Floats:
        sums = self.sums
        noise = sums.kernel.draw(rng, len(scales), len(self.deviations), sums.product)
        return np.asarray(noise @ sums.factor.T * scales[:, None])

    @property
    def gaussian(self) -> bool:
        return self.sums.kernel.code == profiles.GAUSSIAN

    @property
    def separable(self) -> bool:
        """Whether the kernel is a product along the axes, given a diagonal covariance."""
        return self.gaussian or self.sums.product or len(self.deviations) == 1

    @property
    def _lattice(self) -> bool:
        return self.sums.algorithm in ("auto", "lattice")


class _Gamma(Shape):
    """On the log scale. The bandwidth is 1 / sqrt(shape), each kernel's deviation over its mean."""

    def part(self, sample: Sample, scale: float, tol: float) -> Part:
        from parzen.sums.native import GammaSum

        shape = float(self.deviations[0] * scale) ** -2
        return GammaSum(sample, shape, tol, self._lattice, self.sums.threads)

    def log_heights(self, offsets: Floats, scales: Floats) -> Floats:
        from parzen.sums.native import gamma_log_peak, gamma_log_profile

        shapes = (self.deviations[0] * scales) ** -2
        distinct, places = np.unique(shapes, return_inverse=True)
        peaks = np.array([gamma_log_peak(shape) for shape in distinct])[places]
        return np.asarray(gamma_log_profile(offsets[..., 0], shapes) + peaks)

    def extent(self, scales: Floats) -> tuple[Floats, Floats]:
        widths = scales[:, None] * self.deviations
        return 4.5 * widths + 10 * widths**2, np.log1p(4.5 * widths + 10 * widths**2)

    def draw(self, rng: np.random.Generator, scales: Floats) -> Floats:
        shapes = (self.deviations * scales[:, None]) ** -2
        # By way of the next shape up, since a draw of a small one can underflow.
        logs = np.log(rng.standard_gamma(shapes + 1) / shapes)
        return np.asarray(logs - rng.standard_exponential(shapes.shape) / shapes)


class _VonMises(Shape):
    """Von Mises on each circle, which needs no folding, and Gaussian on the other axes."""

    def __init__(self, sums: KernelSum, domain: Domain) -> None:
        super().__init__(sums, domain)
        self.folded = domain.inner.without(domain.circular)

    def part(self, sample: Sample, scale: float, tol: float) -> Part:
        from parzen.sums.native import VonMisesSum

        circles = self.domain.without(~self.domain.circular).ends
        widths = self.deviations * scale
        return VonMisesSum(sample, widths, circles, tol, self._lattice, self.sums.threads)

    def log_heights(self, offsets: Floats, scales: Floats) -> Floats:
        from parzen.sums.native import von_mises_logs

        widths = scales[..., None] * self.deviations
        logs = -((offsets / widths) ** 2) / 2 - np.log(widths * math.sqrt(2 * math.pi))
        for axis in np.flatnonzero(self.domain.circular):
            period = self.domain.periods[axis]
            logs[..., axis] = von_mises_logs(offsets[..., axis], widths[..., axis], period)
        return np.asarray(logs.sum(axis=-1))

    def extent(self, scales: Floats) -> tuple[Floats, Floats]:
        reach = super().extent(scales)[0] * np.where(self.domain.circular, math.pi / 2, 1)
        return reach, reach

    def draw(self, rng: np.random.Generator, scales: Floats) -> Floats:
        offsets = super().draw(rng, scales)
        for axis in np.flatnonzero(self.domain.circular):
            radius = self.domain.periods[axis] / (2 * math.pi)
            offsets[:, axis] = radius * rng.vonmises(
                0, (radius / self.deviations[axis] / scales) ** 2
            )
        return offsets
