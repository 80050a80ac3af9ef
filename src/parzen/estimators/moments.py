"""The mean and variance of a 1-D estimate on any domain."""

import math
from collections.abc import Callable

import numpy as np

from parzen.arrays import Array, Floats
from parzen.estimators.domain import GAMMA
from parzen.estimators.folded import Folded
from parzen.kernels import profiles
from parzen.sums.condense import condense

_NODES, _RULE = np.polynomial.legendre.leggauss(48)
_CELLS = 256  # in a bandwidth, when rows are condensed
_AT_ONCE = 2048


def moments(model: Folded) -> tuple[float, float]:
    """On a circle, the mean direction and the square of the circular standard deviation."""
    shape, rows, domain = model.shape, model.rows, model.shape.domain
    widths, (start, end) = shape.deviations[0] * rows.all_scales, domain.ends[0].tolist()
    if domain.circular[0]:
        radius = (end - start) / (2 * math.pi)
        resultant = _expectation(model, lambda x: np.exp(1j * (x - start) / radius))
        length = min(max(abs(resultant), 1e-300), 1.0)
        direction = float(np.angle(resultant)) % (2 * math.pi)
        return start + radius * direction, -2 * math.log(length) * radius**2
    if domain.native == GAMMA or not domain.bounded[0]:
        centres = domain.from_inner(rows.centres)[:, 0]
        widths *= centres - start if domain.native == GAMMA else 1
        mean = float(np.average(centres, weights=rows.weights))
        return mean, float(np.average((centres - mean) ** 2 + widths**2, weights=rows.weights))
    if domain.warped[0] and math.isinf(end - start):
        return _one_sided_log(model, widths)

    def outer(z: Floats) -> Floats:
        return domain.from_inner(z.reshape(-1, 1)).reshape(z.shape)

    origin = float(outer(rows.centres[:1])[0, 0])
    mean = origin + _expectation(model, lambda z: outer(z) - origin).real
    return mean, _expectation(model, lambda z: (outer(z) - mean) ** 2).real


def _one_sided_log(model: Folded, widths: Floats) -> tuple[float, float]:
    """From the kernel's moment generating function, which for a heavy one may be infinite."""
    rows, kernel, (start, end) = model.rows, model.shape.sums.kernel, model.shape.domain.ends[0]
    bound, sign = (start, 1) if math.isfinite(start) else (end, -1)

    def generating(t: Floats) -> Floats:
        if kernel.code == profiles.GAUSSIAN:
            return np.exp(t * t / 2)
        if kernel.code == profiles.EXPONENTIAL:
            return 1 / np.maximum(1 - t * t / 2, 0)
        u = (_NODES + 1) / 2 * kernel.distance_at(60.0)
        heights = kernel.profile(u) * _RULE
        return np.asarray(np.cosh(t[:, None] * kernel.unit(1) * u) @ heights / heights.sum())

    distinct, places = np.unique(widths, return_inverse=True)
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        gaps, first = np.exp(sign * rows.centres[:, 0]), generating(distinct)
        means, spreads = gaps * first[places], (generating(2 * distinct) - first**2)[places]
        mean = float(np.average(means, weights=rows.weights))
        variance = np.average((means - mean) ** 2 + gaps**2 * spreads, weights=rows.weights)
    return bound + sign * mean, math.inf if math.isnan(variance) else float(variance)


def _expectation(model: Folded, function: Callable[[Floats], Array]) -> complex:
    """Of a smooth function of the inner coordinate, integrating each side of each kernel."""
    shape, total, mass = model.shape, 0j, 0.0
    (low, high), half_turn = shape.folded.ends[0], shape.domain.periods[0] / 2
    for scale, rows in model.rows.join(model.images(model.depth)).by_scale():
        centres, weights = rows.centres, rows.all_weights
        if len(rows) > _AT_ONCE:
            cells = np.array([[_CELLS / (scale * shape.deviations[0])]])
            centres, shares = condense(centres, weights, centres[0], cells, shape.sums.threads)
            weights = shares * rows.total
        reach = float(shape.reach(30.0)[0]) * scale
        reach = min(reach * math.pi / 2, half_turn) if shape.domain.native else reach
        for first in range(0, len(centres), _AT_ONCE):
            at, share = centres[first : first + _AT_ONCE], weights[first : first + _AT_ONCE]
            edges = np.clip([-reach, 0, reach], low - at, high - at)
            halves = np.diff(edges)[..., None] / 2
            offsets = edges[:, :2, None] + halves * (_NODES + 1)
            pieces = np.exp(shape.log_heights(offsets[..., None], np.array(scale))) * halves * _RULE
            total += share @ (pieces * function(at[..., None] + offsets)).sum(axis=(1, 2))
            mass += share @ pieces.sum(axis=(1, 2))
    return total / mass
