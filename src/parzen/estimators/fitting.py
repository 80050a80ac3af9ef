"""From a sample to an estimate's kernels: tilted at bounds, and widened or moved by a pilot.

Every pilot is a Gaussian estimate on the same domain, whatever the kernel.
"""

import math
from dataclasses import replace

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.estimators.domain import GAMMA, Domain
from parzen.estimators.folded import MOST_TILT, Folded
from parzen.estimators.rows import Rows
from parzen.estimators.shapes import Shape
from parzen.kernels import get_kernel
from parzen.sums.kernel_sum import RELATIVE, KernelSum

# In bandwidths, and logs a bandwidth.
_TILTED_WITHIN = 5.0
_PILOT_REACH = 9.0
_WIDE_PILOT = 2.5
_UNMOVED, _FADING = 1.5, 3.0
_SLOPES = np.linspace(-1.0, 2.0, 3001)
_NODES, _RULE = np.polynomial.legendre.leggauss(48)


def fit_rows(sums: KernelSum, domain: Domain, adaptive: bool, debias: bool) -> Rows:
    """The kernels for the sample and bandwidth of `sums`."""
    rows = Rows.of(domain.inner_sample(sums.sample))
    fitted = _sharpened(rows, sums, domain) if debias else rows
    if adaptive:
        # Abramson's law, but no kernel narrows, and the pilot is wide. Otherwise the rows on a
        # steep edge, such as a log-normal's, would count as sparse and blur it.
        logs = _pilot(rows, sums, domain.inner, _WIDE_PILOT).logpdf(rows.centres)
        multipliers = np.exp(np.maximum(np.average(logs, weights=rows.weights) - logs, 0) / 2)
        fitted = fitted.scaled(multipliers[fitted.all_sources])
    return tilted(fitted, sums, domain)


def tilted(rows: Rows, sums: KernelSum, domain: Domain) -> Rows:
    """With the tilts that carry the density's slope across each bound, if it is to be linear.

    Reflection makes the slope at a bound 0. Where the log density rises inward at the rate b, the
    image of a row at distance d should weigh exp(-2 b d) times the row.
    """
    if domain.boundary != "linear" or not domain.bounded.any():
        return rows
    # Stored side by side, so that each side's tilts are contiguous.
    tilts = np.moveaxis(np.ones((rows.centres.shape[1], 2, len(rows))), -1, 0)
    for axis in np.flatnonzero(domain.bounded):
        width, column = sums.factor[axis, axis], rows.centres[:, axis]
        across = float(np.diff(domain.ends[axis])[0] / width)
        units = width if rows.scales is None else width * np.maximum(rows.scales, 1)
        for side, (end, inward) in enumerate(zip(domain.ends[axis], (1, -1), strict=True)):
            inside = np.less if inward > 0 else np.greater
            if math.isinf(end):
                continue
            if not (
                near := np.flatnonzero(inside(column, end + inward * _TILTED_WITHIN * units))
            ).size:
                continue
            apart = np.abs(column.take(near) - end)
            seen = inside(column, end + inward * (apart.max() + _PILOT_REACH * width))
            feet = rows.centres[near if len(domain.ends) > 1 else near[:1]]
            feet[:, axis] = end
            unscaled = Rows(rows.centres, rows.weights).take(np.flatnonzero(seen))
            pilot = _pilot(unscaled, sums, domain.without(domain.bounded))
            slopes = _edge_slopes(pilot.log_gradient(feet)[:, axis] * (inward * width), across)
            apart *= -2 * slopes / (units[near] if np.ndim(units) else units)
            tilts[:, axis, side][near] = np.exp(np.minimum(apart, MOST_TILT, out=apart), out=apart)
    return replace(rows, tilts=tilts)


def _edge_slopes(distances: Floats, across: float) -> Floats:
    """The local likelihood slopes of the log density, from the rows' local mean distances.

    Under exp(b u - u^2 / 2) on [0, across], the mean of u rises with b.
    """
    u = (_NODES + 1) / 2 * min(across, 10.0)
    weights = np.exp(_SLOPES[::20, None] * u - u * u / 2) * _RULE
    weights /= weights.sum(axis=1, keepdims=True)
    means = np.polynomial.Chebyshev.fit(_SLOPES[::20], weights @ u, 16)(_SLOPES)
    return np.interp(distances, means, _SLOPES)


def _sharpened(rows: Rows, sums: KernelSum, domain: Domain) -> Rows:
    """Each row moved by half the covariance times the log density's gradient there.

    The gradient is that of a pilot which has itself been sharpened once.
    """
    fade, fade_slopes = _fading(rows, sums, domain)
    moved = rows
    for _ in range(2):
        slopes = _pilot(moved, sums, domain.inner).log_gradient(rows.centres)
        steps = (slopes @ sums.factor) @ sums.factor.T / 2
        moved = replace(rows, centres=frozen(domain.inner.confine(rows.centres + steps * fade)))
        if fade_slopes is not None:
            # A step that fades out would crowd the rows, or thin them, where it does so.
            moved = moved.reweighted(np.exp(np.vecdot(steps, fade_slopes).clip(-1, 1)))
    if domain.native == GAMMA:  # whose log lies below its row's, on average
        moved = replace(moved, centres=frozen(moved.centres + sums.factor[0, 0] ** 2 / 2))
    return moved


def _fading(rows: Rows, sums: KernelSum, domain: Domain) -> tuple[Floats | float, Floats | None]:
    """How much of its step a row takes along each axis, and the slope of that.

    Near a linear bound it takes none: the reflected pilot has a peak or a dip there that is false.
    """
    if domain.boundary != "linear" or not domain.bounded.any():
        return 1.0, None
    (low, high), widths = domain.without(~domain.bounded).ends.T, sums.factor.diagonal()
    below, above = rows.centres - low, high - rows.centres
    t = np.clip((np.minimum(below, above) / widths - _UNMOVED) / _FADING, 0, 1)
    return t * t * (3 - 2 * t), np.where(below < above, 6, -6) * t * (1 - t) / (_FADING * widths)


def _pilot(rows: Rows, sums: KernelSum, domain: Domain, width: float = 1.0) -> Folded:
    gaussian = sums.like(sums.sample, sums.factor * width, kernel=get_kernel("gaussian"))
    # Its logs shape the estimate, so they must be as good as the estimate's heights.
    return Folded(Shape(gaussian, replace(domain, native="")), rows, sums.tol / RELATIVE)
