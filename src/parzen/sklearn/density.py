"""scikit-learn's `KernelDensity`, with its sums taken by parzen's engine."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import neighbors
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from parzen.arrays import Floats
from parzen.bandwidth.rules import normal_ratio
from parzen.estimators.sized import LARGE_JOB_TOL, SizedKDE, job_tol
from parzen.inputs.sample import Sample, read_sample
from parzen.kernels import get_kernel
from parzen.sklearn.metrics import Metric, read_metric
from parzen.sums.kernel_sum import RELATIVE
from parzen.sums.metric import MetricSum
from parzen.sums.options import LARGEST_TOL


class KernelDensity(neighbors.KernelDensity):  # type: ignore[misc]
    """A drop-in for `sklearn.neighbors.KernelDensity`, and a subclass of it.

    As there, `bandwidth` is a compact kernel's radius, and every metric has the Euclidean
    normaliser. A call is exact while points times queries is at most 10 million. Larger calls meet
    `rtol` or `atol` if either is given, and otherwise have a `tol` of 1e-8. `algorithm`,
    `breadth_first` and `leaf_size` shape only `tree_`, which is built if something asks for it.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Keep a copy of (n, d) `X`."""
        self._validate_params()
        self._tree_kind = self._choose_algorithm(self.algorithm, self.metric)
        X = validate_data(self, X, dtype=np.float64)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(
                sample_weight, X, dtype=np.float64, ensure_non_negative=True
            )
        (rows, dim), kernel = X.shape, get_kernel(self.kernel)
        rules = {"scott": rows ** (-1 / (dim + 4)), "silverman": normal_ratio(rows, dim)}
        width: Any = rules.get(self.bandwidth, self.bandwidth)
        metric = read_metric(self.metric, self.metric_params or {}, dim)
        sample = read_sample(X, weights=sample_weight)

        log_peak = -kernel.log_mass(dim) - dim * math.log(width)
        self._tol = self._large_job_tol(log_peak)
        self._sums: SizedKDE | MetricSum
        if isinstance(metric, Metric):
            embedded = Sample.of(metric.embed(sample.points), sample.weights)
            self._sums = MetricSum(embedded, kernel, width, metric.distances, metric.triangle)
            self._embed, self._log_scale = metric.embed, log_peak
        else:
            factor = metric * (width / kernel.unit(dim))
            self._sums = SizedKDE(sample, factor, self._tol, kernel=kernel)
            self._log_scale = float(np.log(metric.diagonal()).sum())
        self.bandwidth_, self._sample = width, sample
        self.__dict__.pop("tree_", None)
        return self

    def score_samples(self, X: Any) -> Floats:
        """The log density at each row, accurate however far out in the tails."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        if isinstance(self._sums, SizedKDE):
            logs: Floats = self._sums.for_queries(len(X)).logpdf(X)
        else:
            tol = job_tol(len(self._sample.points), len(X), self._tol)
            logs = self._sums.log_means(self._embed(X), RELATIVE * tol)
        return np.add(logs, self._log_scale, out=logs) if self._log_scale else logs

    @cached_property
    def tree_(self) -> Any:
        """scikit-learn's tree over the rows of positive weight."""
        check_is_fitted(self)
        build = neighbors.KDTree if self._tree_kind == "kd_tree" else neighbors.BallTree
        return build(
            self._sample.points,
            metric=self.metric,
            leaf_size=self.leaf_size,
            sample_weight=self._sample.weights,
            **(self.metric_params or {}),
        )

    def __dir__(self) -> list[str]:
        # Notebooks and scikit-learn's own display read every listed attribute.
        return [name for name in super().__dir__() if name != "tree_" or name in vars(self)]

    def _large_job_tol(self, log_peak: float) -> float:
        if not (self.rtol or self.atol):
            return LARGE_JOB_TOL
        # No density exceeds one kernel's peak, so this relative error keeps within atol.
        within_atol = math.exp(min(math.log(self.atol) - log_peak, 0)) if self.atol else 0
        return float(min(max(self.rtol, within_atol) / RELATIVE, LARGEST_TOL))
