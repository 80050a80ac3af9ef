"""The mass that a sample's kernels put in a box, above 1-D.

Where the kernel is a product along the axes, or a 2-D Gaussian, this has a closed form. Otherwise
each row near the box's faces is integrated by Genz's separation of variables: a Gaussian is drawn
axis by axis within the box, and another kernel enters through its ratio to that Gaussian.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri, owens_t

from parzen.arrays import Floats
from parzen.errors import InputError
from parzen.inputs.sample import Sample
from parzen.kernels import Kernel, get_kernel, profiles
from parzen.threads import map_slices

_SMALLEST_ERROR = 1e-4  # relative; quasi-random sums converge too slowly for less
_NEGLIGIBLE = 1e-12  # the absolute error that is always allowed
_REPLICATES = 8
_MOST_DRAWS = 1 << 27
_AT_ONCE = 1 << 15


def interval_mass(kernel: Kernel, low: Floats, high: Floats) -> Floats:
    """The mass of a 1-D kernel between ends in its own unit, from the tail that keeps digits."""
    mirrored = high < -low
    near, far = np.where(mirrored, -high, low), np.where(mirrored, -low, high)
    return kernel.tail(near) - kernel.tail(far)


def box_mass(
    sample: Sample,
    kernel: Kernel,
    factor: Floats,
    product: bool,
    low: Floats,
    high: Floats,
    threads: int | None,
) -> float:
    """The mass between corners (dim,), which may be infinite."""
    points, dim = sample.points, sample.dim
    shares = np.full(len(points), 1 / len(points)) if sample.shares is None else sample.shares
    gaussian = kernel.code == profiles.GAUSSIAN
    deviations = np.hypot.reduce(factor, axis=1)
    separable = product or (gaussian and np.count_nonzero(factor) == dim)
    # Along an axis, no kernel has heavier tails than one that this stands for.
    bound, reach = kernel, kernel.unit(1)
    if not (separable or gaussian):
        bound, reach = get_kernel("uniform"), kernel.unit(dim) if kernel.compact else 25.0
    units = deviations * reach

    def on_axes(part: slice) -> Floats:
        with np.errstate(over="ignore"):
            ends = (low - points[part]) / units, (high - points[part]) / units
        return interval_mass(bound, *ends)

    masses = np.concatenate(map_slices(on_axes, len(points), 60.0 * dim, threads))
    if separable:
        return float(shares @ masses.prod(axis=1))
    # A row's mass lies between these; they meet unless its kernel is cut on two axes.
    most, least = masses.min(axis=1), np.maximum(1 - (1 - masses).sum(axis=1), 0)
    if not gaussian:
        most, least = 1.0 * (most > 0), 1.0 * (least == 1)
    unsure = most - least > max(_NEGLIGIBLE, _SMALLEST_ERROR / 100 * float(shares @ least))
    known = float(shares[~unsure] @ least[~unsure])
    if not unsure.any():
        return known
    ends = np.stack([low - points[unsure], high - points[unsure]]) / deviations
    shape = factor / deviations[:, None]
    if gaussian and dim == 2:
        return known + float(shares[unsure] @ _rectangles(ends, *shape[1].tolist()))
    return _integrate(kernel, shape, ends, shares[unsure], known, threads)


def _rectangles(ends: Floats, correlation: float, rest: float) -> Floats:
    """Standard bivariate normal masses between (2, rows, 2) corners, by Owen's formula.

    `rest` is the root of 1 - correlation^2. Terms in one coordinate cancel among the corners.
    """
    ends = np.where(np.abs(ends) < 1e-100, 1e-100, ends.clip(-40, 40))
    h, k = ends[:, None, :, 0], ends[None, :, :, 1]
    below = -owens_t(h, (k / h - correlation) / rest) - owens_t(k, (h / k - correlation) / rest)
    below -= (h * k < 0) / 2
    return np.asarray(below[0, 0] + below[1, 1] - below[0, 1] - below[1, 0])


def _integrate(
    kernel: Kernel, factor: Floats, ends: Floats, shares: Floats, known: float, threads: int | None
) -> float:
    """Double the draws for each row until independent replicates agree."""
    from scipy.stats.qmc import Sobol

    rows, dim = ends.shape[1:]
    draws = 1 << max(0, 9 - rows.bit_length())
    while True:

        def replicate(seed: int, draws: int = draws) -> float:
            sequence, total = Sobol(dim, rng=seed, bits=40), 0.0
            for start in range(0, rows * draws, _AT_ONCE):
                row = np.arange(start, min(start + _AT_ONCE, rows * draws)) // draws
                cube = sequence.random(1 << (len(row) - 1).bit_length())[: len(row)]
                total += float(shares[row] @ _draw_masses(kernel, factor, ends[:, row], cube))
            return total / draws

        cost = 150.0 * dim * rows * draws
        parts = map_slices(
            lambda part: [replicate(seed) for seed in range(_REPLICATES)[part]],
            _REPLICATES,
            cost,
            threads,
        )
        found = known + np.concatenate(parts)
        error = 4 * found.std(ddof=1) / math.sqrt(_REPLICATES)
        # Replicates that all miss a sliver of a compact kernel agree, so 0 takes more proof.
        proven = found.min() > known or rows * draws > _AT_ONCE
        if proven and error <= _SMALLEST_ERROR * max(found.mean(), 0.1):
            return float(found.mean())
        draws *= 2
        if rows * draws * _REPLICATES * dim > _MOST_DRAWS * 4:
            raise InputError(
                f"The mass of this box is {found.mean():.3g} give or take {error:.1g}, and cannot "
                "be found closely enough. Use product=True or a Gaussian kernel with one "
                "bandwidth for each axis, whose masses are exact."
            )


def _draw_masses(kernel: Kernel, factor: Floats, ends: Floats, cube: Floats) -> Floats:
    """For each point of the unit cube, an unbiased value of its row's mass."""
    dim = len(factor)
    spread = 1.7 if kernel.code == profiles.EXPONENTIAL else 1.0
    drawn, mass = np.zeros(cube.shape), np.ones(len(cube))
    for axis in range(dim):
        low, high = (ends[:, :, axis] / spread - drawn @ factor[axis]) / factor[axis, axis]
        if kernel.compact:
            # Draws stay within the support, whose edge would otherwise be a jump.
            left = np.sqrt(np.maximum(kernel.unit(dim) ** 2 - np.vecdot(drawn, drawn), 0))
            low, high = np.clip(low, -left, left), np.clip(high, -left, left)
        sign = np.where(high > -low, -1.0, 1.0)
        start, stop = ndtr(sign * low), ndtr(sign * high)
        mass *= np.abs(stop - start)
        drawn[:, axis] = sign * np.clip(ndtri(start + cube[:, axis] * (stop - start)), -37, 37)
    if kernel.code == profiles.GAUSSIAN:
        return mass
    squared, unit = np.vecdot(drawn, drawn), kernel.unit(dim) / spread
    log_scale = dim * math.log(math.sqrt(2 * math.pi) / unit) - kernel.log_mass(dim)
    ratio = kernel.profile(np.sqrt(squared) / unit) * np.exp(
        np.minimum(squared / 2 + log_scale, 700)
    )
    return np.asarray(mass * ratio)
