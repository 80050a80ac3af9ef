"""Default widths for the estimates that the bandwidth selectors do not serve."""

import math
from dataclasses import replace

import numpy as np

from parzen.bandwidth import statistics
from parzen.bandwidth.problem import read_problem
from parzen.bandwidth.rows import thinned
from parzen.bandwidth.search import ladder, refine_minimum
from parzen.bandwidth.sharpened import validated_widening
from parzen.bandwidth.ties import rounding_steps
from parzen.errors import InputError
from parzen.estimators.domain import Domain
from parzen.estimators.folded import Folded
from parzen.estimators.holdout import leave_one_out
from parzen.estimators.rows import Rows
from parzen.estimators.shapes import Shape
from parzen.inputs.sample import Sample
from parzen.kernels import get_kernel
from parzen.sums.kernel_sum import KernelSum

_MOST_VALIDATED = 1 << 16  # rows


def gamma_width(sample: Sample, domain: Domain, threads: int | None) -> tuple[float, str]:
    """1 / sqrt(shape) for the greatest leave-one-out likelihood, and a note."""
    if sample.low[0] == sample.high[0]:
        raise InputError("Every value of data is the same, so no shape fits; give shape.")
    rows = statistics.spread_rows(len(sample.points), _MOST_VALIDATED)
    some = domain.inner_sample(sample.take(rows))
    spread = float(statistics.standard_deviations(some)[0])

    def loss(width: float) -> float:
        sums = KernelSum(some, get_kernel("gaussian"), np.array([[width]]), threads=threads)
        model = Folded(Shape.of(sums, domain), Rows.of(some), sums.tol)
        logs = leave_one_out(model, some.points, some.counts)
        return -float(np.average(np.maximum(logs, -1e100), weights=some.shares))

    # Tied values would take the likelihood to infinity as the kernels narrow.
    middle = float(statistics.quantiles(sample, (0.5,))[0, 0] - domain.ends[0, 0])
    floor = float(rounding_steps(sample)[0]) / (2 * middle)
    least = max(spread / 500, floor)
    widths = ladder(least, max(2 * spread, 2 * least), 1)
    losses = np.array([loss(width) for width in widths])
    width = refine_minimum(loss, widths, losses, int(losses.argmin()))
    width *= math.pow(some.n_effective / sample.n_effective, 1 / 5)
    if width <= floor:
        return floor, "Values repeat, so the shape is held where kernels span the rounding step."
    return width, ""


def widening(sums: KernelSum, domain: Domain, debias: bool) -> float:
    """The multiple of the plain automatic bandwidth, in `sums`, for `adaptive` or `debias`.

    With `debias`, the best width falls more slowly with the rows under one kernel. The
    constants minimise the error on the Marron-Wand mixtures and on heavy-tailed data.
    """
    if not debias:
        return 0.9  # for the densest rows, as all the others are widened
    sample, dim = domain.inner_sample(sums.sample), sums.sample.dim
    some = thinned(sample, 4096)
    pilot = sums.like(some, sums.factor, kernel=get_kernel("gaussian"), tol=1e-3)
    heights = np.exp(pilot.leave_one_out() - pilot.log_peak)
    under = max(sample.n_effective * float(np.average(heights, weights=some.shares)), 1.0)
    guess = float(max(0.8 * under ** (1.35 / (dim + 8)), 1))
    if dim > 1 or sample.low[0] == sample.high[0] or sample.n_effective < 2:
        return guess
    inner = domain.inner
    problem = read_problem(sample, sums.kernel, False, True, None, None, sums.threads)
    if np.isfinite(inner.ends).any():
        bounds, periods = (None, inner.periods) if inner.circular[0] else (inner.ends, None)
        problem = replace(problem, bounds=bounds, periods=periods)
    return validated_widening(problem, float(sums.factor[0, 0]), 1.15 * guess)
