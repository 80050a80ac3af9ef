"""Default widths for the estimates that the bandwidth selectors do not serve."""

import math

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import statistics
from parzen.bandwidth.search import ladder, refine_minimum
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
    some = _some_rows(domain.inner_sample(sample), _MOST_VALIDATED)
    spread = float(statistics.standard_deviations(some)[0])

    def loss(width: float) -> float:
        sums = KernelSum(some, get_kernel("gaussian"), np.array([[width]]), threads=threads)
        model = Folded(Shape.of(sums, domain), Rows.of(some), sums.tol)
        logs = leave_one_out(model, some.points, some.counts)
        return -float(np.average(np.maximum(logs, -1e100), weights=some.shares))

    # Tied values would take the likelihood to infinity as the kernels narrow.
    middle = float(statistics.quantiles(sample, (0.5,))[0, 0] - domain.ends[0, 0])
    floor = float(statistics.rounding_steps(sample)[0]) / (2 * middle)
    least = max(spread / 500, floor)
    widths = ladder(least, max(2 * spread, 2 * least), 1)
    losses = np.array([loss(width) for width in widths])
    width = refine_minimum(loss, widths, losses, int(losses.argmin()))
    width *= math.pow(some.n_effective / sample.n_effective, 1 / 5)
    if width <= floor:
        return floor, "Values repeat, so the shape is held where kernels span the rounding step."
    return width, ""


def widening(sums: KernelSum, domain: Domain, adaptive: bool, debias: bool) -> float:
    return 1.0


def _some_rows(sample: Sample, most: int) -> Sample:
    rows = statistics.spread_rows(len(sample.points), most)

    def some(values: Floats | None) -> Floats | None:
        return None if values is None else values[rows]

    return Sample.of(sample.points[rows], some(sample.weights), some(sample.counts))
