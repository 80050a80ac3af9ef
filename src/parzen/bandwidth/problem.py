"""What a selector is asked: the rows, the kernel and the domain."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth.selection import Curve
from parzen.bandwidth.statistics import spread_rows
from parzen.errors import InputError
from parzen.inputs.sample import Sample, extremes
from parzen.kernels import Kernel

_ROWS_FOR_DIRECTION = 4096
_HARMONICS = 12


@dataclass(frozen=True, eq=False)
class Problem:
    """A periodic axis of `sample` is cut opposite its mean direction, wherever the user cut it."""

    sample: Sample
    kernel: Kernel
    product: bool
    diagonal: bool
    bounds: Floats | None  # (dim, 2), infinite where open
    periods: Floats | None  # (dim,), infinite where not periodic
    threads: int | None
    device: str = "cpu"
    notes: list[str] = field(default_factory=list)  # selectors add theirs
    curves: list[Curve] = field(default_factory=list)  # and their criterion, if they have one

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def kernel_ratio(self) -> float:
        """The kernel's best standard deviation over a Gaussian's, whatever the density."""
        return _kernel_ratio(self.kernel, self.sample.dim, self.product)

    def floored(self, width: float, step: float, share: float) -> float:
        """`width`, or that `share` of the rounding step if it is more."""
        if width < share * step:
            self.note(
                f"Values repeat at steps of about {step:.3g}, so the bandwidth is held at "
                f"{share:.2g} of a step; less would draw a spike at each."
            )
        return max(width, share * step)

    def uncorrelated_as(self, factor: Floats) -> "Problem":
        """Diagonal if `factor` is, as that of collinear columns has to be."""
        return replace(self, diagonal=self.diagonal or np.count_nonzero(factor) == len(factor))

    def along(self, axis: int) -> "Problem":
        """The same problem on one axis alone."""
        column, one = self.sample.columns([axis]), slice(axis, axis + 1)
        bounds = None if self.bounds is None else self.bounds[one]
        periods = None if self.periods is None else self.periods[one]
        return replace(self, sample=column, bounds=bounds, periods=periods, curves=[])

    def require_spread(self) -> None:
        sample = self.sample
        if (constant := sample.low == sample.high).any():
            named = sample.dim > 1 or sample.space.names
            what = f"column {sample.space.labels[constant.argmax()]!r}" if named else "data"
            raise InputError(
                f"Every value of {what} is the same, so there is no spread to choose a bandwidth "
                "from. Give bandwidth as a number."
            )


def read_problem(
    sample: Sample,
    kernel: Kernel,
    product: bool,
    diagonal: bool,
    bounds: Any,
    period: Any,
    threads: int | None,
) -> Problem:
    """Validate the domain against the sample."""
    diagonal = diagonal or product or bounds is not None or period is not None
    ends = periods = None
    if bounds is not None:
        ends = sample.space.intervals(bounds, "bounds")
    if period is not None:
        space = sample.space
        periods = np.array(
            [
                math.inf if given is None else space.select([axis]).lengths(given, "period")[0]
                for axis, given in enumerate(space.per_axis(period, "period"))
            ]
        )
        sample = _cut_opposite_mean(sample, periods)
    if ends is not None:
        if periods is not None:
            ends[np.isfinite(periods)] = -math.inf, math.inf
        if (sample.low < ends[:, 0]).any() or (sample.high > ends[:, 1]).any():
            raise InputError(
                f"data has values outside bounds={bounds!r}; widen the bounds or remove those rows."
            )
    return Problem(sample, kernel, product, diagonal, ends, periods, threads)


def _cut_opposite_mean(sample: Sample, periods: Floats) -> Sample:
    points = sample.points.copy()
    some = spread_rows(len(points), _ROWS_FOR_DIRECTION if sample.shares is None else len(points))
    for axis in np.flatnonzero(np.isfinite(periods)):
        column, period = points[:, axis], periods[axis]
        angles = column[some] % period * (2 * math.pi / period)
        # Symmetric data have no mean direction, but a multiple of their angles has one.
        for harmonic in range(1, _HARMONICS + 1):
            resultant = np.average(np.exp(1j * harmonic * angles), weights=sample.shares)
            if abs(resultant) > 1e-6:
                break
        # The nudge keeps the cut off the row that symmetry may put exactly opposite.
        centre = (np.angle(resultant) / (2 * math.pi * harmonic) + 1e-7) * period
        column -= period * np.rint((column - centre) / period)
    low, high = extremes(points)
    return replace(sample, points=frozen(points), low=low, high=high)


@lru_cache(maxsize=64)
def _kernel_ratio(kernel: Kernel, dim: int, product: bool) -> float:
    """The (dim + 4)th root of the ratio of the integrals of their squares, at unit variance."""
    if kernel.name == "gaussian":
        return 1.0
    if product and dim > 1:
        return float(_kernel_ratio(kernel, 1, False) ** (5 * dim / (dim + 4)))
    unit = kernel.unit(dim)
    reach = unit if kernel.compact else 4 * kernel.reach(1) + 2 * math.sqrt(dim)
    distances = (np.arange(2000) + 0.5) * (reach / unit / 2000)
    heights = kernel.profile(distances)
    mean_height = np.average(heights, weights=heights * (distances / distances[-1]) ** (dim - 1))
    log_roughness = math.log(mean_height) - kernel.log_mass(dim) - dim * math.log(unit)
    return math.exp((log_roughness + dim / 2 * math.log(4 * math.pi)) / (dim + 4))
