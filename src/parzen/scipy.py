"""SciPy's `gaussian_kde`, with its sums taken by parzen's engine."""

from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from parzen.arrays import Array, Floats
from parzen.bandwidth import statistics
from parzen.errors import InputError
from parzen.estimators.sized import LARGE_JOB_TOL, SizedKDE
from parzen.inputs.sample import Sample, read_sample
from parzen.sums.options import check_tol

__all__ = ["gaussian_kde"]

_SINGULAR = 1e-7  # a pivot of the correlation matrix below this is round-off


class gaussian_kde(stats.gaussian_kde):
    """A drop-in for `scipy.stats.gaussian_kde`, and a subclass of it.

    As there, `dataset` has shape (d, n), and a number as `bw_method` is a factor on the data's
    standard deviation. A call is exact while points times queries is at most 10 million.

    Args:
        tol: The error allowed in larger calls, as in `parzen.kde`. 0 keeps every call exact.
        threads: How many cores to use; all by default.
    """

    # Class attributes, since subclasses written for SciPy may never call __init__.
    tol: float = LARGE_JOB_TOL
    threads: int | None = None
    _read: tuple[Any, Any, Sample] | None = None
    _built: tuple[Sample, Floats, float, SizedKDE] | None = None

    def __init__(
        self,
        dataset: Any,
        bw_method: Any = None,
        weights: Any = None,
        *,
        tol: float = LARGE_JOB_TOL,
        threads: int | None = None,
    ) -> None:
        self.tol, self.threads = check_tol(tol), threads
        if np.ma.is_masked(dataset):
            raise InputError("dataset has masked values, which would be counted; remove them.")
        super().__init__(dataset, bw_method, weights)

    def evaluate(self, points: Any) -> Any:
        """The density at each column of (d, m) `points`."""
        rows = self._as_rows(points)
        return self._like(rows, self._estimate().for_queries(len(rows)).pdf(_floats(rows)))

    __call__ = evaluate

    def logpdf(self, x: Any) -> Any:
        """The log density at each column of (d, m) `x`, accurate however far out."""
        rows = self._as_rows(x)
        return self._like(rows, self._estimate().for_queries(len(rows)).logpdf(_floats(rows)))

    def integrate_box_1d(self, low: Any, high: Any) -> Any:
        """The mass from `low` to `high`, which keeps its digits in the upper tail too."""
        if self.d != 1:
            raise InputError("integrate_box_1d() only handles 1D pdfs; use integrate_box.")
        low, high = (float(np.asarray(end).item()) for end in (low, high))
        if low > high:
            return -self.integrate_box_1d(high, low)
        return self._estimate().for_queries(2).probability(low, high)

    def integrate_kde(self, other: Any) -> Any:
        """The integral of the product of two estimates."""
        if other.d != self.d:
            raise InputError(f"other has dimension {other.d}; give one of dimension {self.d}.")
        # Two Gaussians overlap by one Gaussian of their summed covariance, between their centres.
        factor = np.linalg.cholesky(np.asarray(self.covariance + other.covariance, np.float64))
        both = SizedKDE(self._sample(), factor, self.tol, threads=self.threads)
        return np.exp(both.for_queries(other.n).logpdf(_floats(other.dataset.T))) @ other.weights

    def marginal(self, dimensions: Any) -> "gaussian_kde":
        """The estimate on the axes `dimensions`, with the others integrated out."""
        theirs = super().marginal(dimensions)
        weights = self._given_weights()
        return gaussian_kde(
            theirs.dataset, theirs.factor, weights, tol=self.tol, threads=self.threads
        )

    def set_bandwidth(self, bw_method: Any = None) -> None:
        """Set the factor: "scott", "silverman", a number, or a function of this object."""
        super().set_bandwidth(bw_method)
        if np.isscalar(bw_method) and not isinstance(bw_method, str):
            # SciPy keeps the number in a lambda, which cannot be pickled.
            vars(self)["covariance_factor"] = partial(_same, bw_method)

    @property
    def neff(self) -> Any:
        """Kish's effective sample size."""
        return np.float64(self.n) if self._given_weights() is None else super().neff

    def _compute_covariance(self) -> None:
        deviations, correlation = statistics.scatter(self._sample())
        shape = np.linalg.cholesky(correlation)
        if shape.diagonal().min() < _SINGULAR:
            raise np.linalg.LinAlgError("The data's covariance matrix is singular.")
        factor = self.covariance_factor()
        if not 0 < abs(factor) < np.inf:
            raise InputError(f"The bandwidth factor is {factor}; give a finite number above 0.")
        wide = np.result_type(np.asarray(self.dataset), np.float64)
        spread = (correlation * deviations * deviations[:, None]).astype(wide)
        lower = (deviations[:, None] * shape * abs(factor)).astype(np.float64)
        log_det = 2 * np.log(lower.diagonal() * np.sqrt(2 * np.pi)).sum()
        vars(self).update(
            factor=factor, covariance=spread * factor**2, cho_cov=lower, log_det=log_det
        )

    def _given_weights(self) -> Any:
        """The user's weights or None. SciPy sets `_neff` along with them, and so only then."""
        return self.weights if "_neff" in vars(self) else None

    def _sample(self) -> Sample:
        """The engine's copy of the data, read again if a user has assigned other arrays."""
        dataset, weights = self.dataset, self._given_weights()
        if not (self._read and self._read[0] is dataset and self._read[1] is weights):
            rows = _floats(np.asarray(dataset).T)
            try:
                sample = read_sample(rows, weights=weights, threads=self.threads)
            except InputError:
                if np.isfinite(rows).all() and np.isfinite(self.weights).all():
                    raise
                raise InputError("dataset or weights holds NaN or infinity; remove it.") from None
            self._read = dataset, weights, sample
        return self._read[2]

    def _estimate(self) -> SizedKDE:
        sample, factor, built = self._sample(), vars(self)["cho_cov"], self._built
        if not (built and built[0] is sample and built[1] is factor and built[2] == self.tol):
            estimate = SizedKDE(sample, factor, self.tol, threads=self.threads)
            self._built = built = sample, factor, self.tol, estimate
        return built[3]

    def _as_rows(self, points: Any) -> Array:
        columns: Array = np.atleast_2d(np.asarray(points))
        if columns.shape == (1, self.d):
            return columns
        if columns.ndim > 2:
            raise InputError(f"points have shape {columns.shape}; give ({self.d}, m).")
        if len(columns) != self.d:
            raise InputError(
                f"points have dimension {len(columns)}, dataset has dimension {self.d}; "
                f"give a column for each point, with shape ({self.d}, m)."
            )
        return columns.T

    def _like(self, rows: Array, values: Floats) -> Array:
        """`values` in the type that SciPy returns, which is long double if any input is."""
        given = rows.dtype if rows.dtype.kind == "f" else np.float64
        return values.astype(np.result_type(self.covariance, given), copy=False)


def _floats(values: Array) -> Array:
    """Integers as floats, so that data and queries share one origin."""
    return values.astype(np.float64) if values.dtype.kind in "biu" else values


def _same(value: Any) -> Any:
    return value
