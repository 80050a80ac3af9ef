"""From a sample to an estimate's kernels: tilted at bounds, and widened or moved by a pilot.

Every pilot is a Gaussian estimate on the same domain, whatever the kernel.
"""

import math
from dataclasses import replace

import numpy as np

from parzen.arrays import Floats
from parzen.estimators.domain import Domain
from parzen.estimators.folded import MOST_TILT, Folded
from parzen.estimators.rows import Rows
from parzen.estimators.shapes import Shape
from parzen.kernels import get_kernel
from parzen.sums.kernel_sum import RELATIVE, KernelSum

# In bandwidths, and logs a bandwidth.
_TILTED_WITHIN = 5.0
_PILOT_REACH = 9.0
_SLOPES = np.linspace(-1.0, 2.0, 3001)
_NODES, _RULE = np.polynomial.legendre.leggauss(48)


def fit_rows(sums: KernelSum, domain: Domain, adaptive: bool, debias: bool) -> Rows:
    """The kernels for the sample and bandwidth of `sums`."""
    rows = Rows.of(domain.inner_sample(sums.sample))
    if debias:
        rows = _sharpened(rows, sums, domain)
    if adaptive:
        logs = _pilot(rows, sums, domain.inner).logpdf(rows.centres)
        multipliers = np.exp((np.average(logs, weights=rows.weights) - logs) / 2)
        rows = rows.scaled(multipliers)
    return tilted(rows, sums, domain)


def tilted(rows: Rows, sums: KernelSum, domain: Domain) -> Rows:
    """With the tilts that carry the density's slope across each bound, if it is to be linear.

    Reflection makes the slope at a bound 0. Where the log density rises inward at the rate b, the
    image of a row at distance d should weigh exp(-2 b d) times the row.
    """
    if domain.boundary != "linear" or not domain.bounded.any():
        return rows
    tilts = np.ones((*rows.centres.shape, 2))
    for axis in np.flatnonzero(domain.bounded):
        width = sums.factor[axis, axis]
        across = float(np.diff(domain.ends[axis])[0] / width)
        for side, (end, inward) in enumerate(zip(domain.ends[axis], (1, -1), strict=True)):
            if math.isinf(end):
                continue
            apart = (rows.centres[:, axis] - end) * (inward / width)
            own = apart if rows.scales is None else apart / np.maximum(rows.scales, 1)
            if not (near := np.flatnonzero(own < _TILTED_WITHIN)).size:
                continue
            seen = rows.take(np.flatnonzero(apart < apart[near].max() + _PILOT_REACH))
            feet = rows.centres[near if len(domain.ends) > 1 else near[:1]]
            feet[:, axis] = end
            unscaled = Rows(seen.centres, seen.weights)
            pilot = _pilot(unscaled, sums, domain.without(domain.bounded))
            slopes = _edge_slopes(pilot.log_gradient(feet)[:, axis] * (inward * width), across)
            tilts[near, axis, side] = np.exp(np.minimum(-2 * slopes * own[near], MOST_TILT))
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
    return rows


def _pilot(rows: Rows, sums: KernelSum, domain: Domain, width: float = 1.0) -> Folded:
    gaussian = sums.like(sums.sample, sums.factor * width, kernel=get_kernel("gaussian"))
    # Its logs shape the estimate, so they must be as good as the estimate's heights.
    return Folded(Shape(gaussian, replace(domain, native="")), rows, sums.tol / RELATIVE)
