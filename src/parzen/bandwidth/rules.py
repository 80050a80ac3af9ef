"""Rules of thumb: formulas in the sample's size and spread. Each returns a Cholesky factor."""

import math
from dataclasses import replace

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import statistics
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.rows import thinned
from parzen.inputs.sample import Sample

POINT_MASSES = "Values that repeat more often than rounding explains were discounted."
HALF_STEPS = "Values repeat, so the bandwidth is held at half of their rounding step."
WIDEST = "The criterion still improves at the oversmoothed bandwidth, where the search stops."
_ROWS_FOR_SCATTER = 1 << 14
_OUTLYING = 8.0  # robust standard deviations from the median
_COLLINEAR = 1e-10  # the least eigenvalue of a correlation matrix that counts as full rank


def silverman(problem: Problem) -> Floats:
    """R's bw.nrd0 on each axis."""
    return 0.9 * _robust_rule(problem)


def scott(problem: Problem) -> Floats:
    """R's bw.nrd on each axis."""
    return 1.06 * _robust_rule(problem)


def sqrt(problem: Problem) -> Floats:
    """1 / sqrt(n) in the data's units, as in the textbook Parzen window."""
    return np.eye(problem.sample.dim) / math.sqrt(problem.sample.n_effective)


def normal(problem: Problem) -> Floats:
    """The best bandwidth for normal data of this covariance."""
    sample = problem.sample
    return normal_ratio(sample.n_effective, sample.dim) * _data_factor(problem)


def oversmoothed(problem: Problem) -> Floats:
    """Terrell's bound: no density of this covariance is best served by a wider kernel."""
    sample = problem.sample
    ratio = oversmoothed_ratio(sample.n_effective, sample.dim) * problem.kernel_ratio
    return ratio * _data_factor(problem)


def normal_ratio(n: float, dim: int) -> float:
    """The normal reference bandwidth for unit variance."""
    return float((4 / ((dim + 2) * n)) ** (1 / (dim + 4)))


def oversmoothed_ratio(n: float, dim: int) -> float:
    """Terrell's bound for unit variance and a Gaussian kernel: 1.144 n^(-1/5) in 1-D."""
    log_constant = (dim + 6) / 2 * math.log(dim + 8) - math.lgamma(dim / 2 + 4) - dim * math.log(2)
    return math.exp((log_constant - math.log(16 * (dim + 2) * n)) / (dim + 4))


def cholesky_factor(problem: Problem, deviations: Floats, correlation: Floats) -> Floats:
    """The factor of this covariance; of its diagonal if the columns are collinear."""
    if np.linalg.eigvalsh(correlation)[0] < _COLLINEAR:
        problem.note("The columns are collinear, so each axis has a bandwidth of its own.")
        return np.diag(deviations)
    return deviations[:, None] * np.linalg.cholesky(correlation)


def robust_factor(problem: Problem) -> Floats:
    """The factor of the data's covariance, once far outliers have been drawn in."""
    sample = thinned(problem.sample, _ROWS_FOR_SCATTER)
    if (sample.low == sample.high).any():  # the few rows that differ were passed over
        return _data_factor(problem)
    lower, median, upper = statistics.quantiles(sample, (0.25, 0.5, 0.75))
    reach = np.where(upper > lower, _OUTLYING * (upper - lower) / 1.349, np.inf)
    points = np.clip(sample.points, median - reach, median + reach)
    return _data_factor(replace(problem, sample=Sample.of(points, sample.weights, sample.counts)))


def _data_factor(problem: Problem) -> Floats:
    if problem.diagonal or problem.sample.dim == 1:
        return np.diag(statistics.standard_deviations(problem.sample))
    return cholesky_factor(problem, *statistics.scatter(problem.sample))


def _robust_rule(problem: Problem) -> Floats:
    sample = problem.sample
    rate: float = sample.n_effective ** (-1 / (sample.dim + 4))
    return np.diag(statistics.robust_deviations(sample, 1.34) * rate)
