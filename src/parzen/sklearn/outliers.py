"""Outliers: the rows at which the other rows' density is lowest."""

import numbers
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import validate_data

from parzen.arrays import Array, Floats, Ints, row_keys
from parzen.errors import InputError
from parzen.estimators.kde import KDE
from parzen.sklearn.smoothing import Smoothing, as_sample, feature_space, read_queries


class DensityOutlierDetector(Smoothing, OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Flags rows whose log density is below a quantile of the fitted rows' leave-one-out values.

    A row never vouches for itself: a query equal to a fitted row gets that row's leave-one-out
    value. So `predict` serves new rows, and on the fitted ones agrees with `fit_predict`.

    Args:
        contamination: The share of the fitted rows to flag, above 0 and at most 0.5. Rows that no
            other row's compact kernel reaches are all flagged, however many they are.
        bandwidth, radius, covariance, adjust, kernel, product, tol, algorithm, device, threads: As
            in `parzen.kde`.

    Attributes:
        density_: The estimate.
        scores_: Each fitted row's leave-one-out log density.
        offset_: The score below which a row is an outlier.
    """

    def __init__(
        self,
        *,
        contamination: float = 0.05,
        bandwidth: Any = None,
        radius: Any = None,
        covariance: Any = None,
        adjust: float = 1.0,
        kernel: Any = "gaussian",
        product: bool = False,
        tol: float = 1e-6,
        algorithm: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.contamination, self.bandwidth, self.radius = contamination, bandwidth, radius
        self.adjust, self.kernel, self.product = adjust, kernel, product
        self.covariance, self.tol, self.algorithm = covariance, tol, algorithm
        self.device, self.threads = device, threads

    def fit(self, X: Any, y: Any = None) -> Self:
        share = self.contamination
        if not (isinstance(share, numbers.Real) and 0 < float(share) <= 0.5):
            raise InputError(f"contamination is {share!r}; give a number above 0, at most 0.5.")
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        sample = as_sample(X, None, feature_space(self))
        density = self._estimate(sample, self._width(sample))
        scores = density.leave_one_out()
        if not (reached := scores[np.isfinite(scores)]).size:
            raise InputError("No row's kernel reaches another row; widen the bandwidth or radius.")
        self.density_: KDE = density
        self.scores_: Floats = scores
        self.offset_: float = float(np.quantile(np.maximum(scores, reached.min()), share))
        self._known: tuple[Array, Array] = np.unique(row_keys(X), return_index=True)
        return self

    def score_samples(self, X: Any) -> Floats:
        """The log density at each row; the lower, the more unusual."""
        queries = read_queries(self, X)
        keys, (known, rows) = row_keys(queries), self._known
        places = known[:-1].searchsorted(keys)
        scores: Floats = self.scores_[rows[places]]
        if (new := known[places] != keys).any():
            scores[new] = self.density_.logpdf(queries[new])
        return scores

    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`, which is negative for outliers."""
        return np.asarray(self.score_samples(X) - self.offset_)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """`predict` on the fitted rows, whose scores need no looking up."""
        return np.where(self.fit(X).scores_ < self.offset_, -1, 1)

    def predict(self, X: Any) -> Ints:
        """-1 for each outlier and 1 for each other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def score(self, X: Any, y: Any = None) -> float:
        """The total log likelihood, by which a grid search can choose the bandwidth."""
        return float(self.score_samples(X).sum())
