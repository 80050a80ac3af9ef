"""What the estimators built on `parzen.kde` share: reading rows, and passing options on."""

from typing import Any

import numpy as np
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from parzen.arrays import Floats, Ints
from parzen.bandwidth import Selection
from parzen.bandwidth.resolve import resolve_bandwidth
from parzen.errors import InputError
from parzen.estimators.kde import KDE, kde
from parzen.inputs.sample import Sample
from parzen.inputs.space import Space
from parzen.inputs.units import NUMBER
from parzen.kernels import get_kernel


def read_queries(estimator: Any, X: Any) -> Floats:
    check_is_fitted(estimator)
    queries: Floats = validate_data(estimator, X, dtype=np.float64, reset=False)
    return queries


def read_weights(sample_weight: Any, X: Floats) -> Floats | None:
    if sample_weight is None:
        return None
    weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
    if not weights.any():
        raise InputError("Every sample_weight is zero; at least one row must count.")
    return np.array(weights)


def feature_space(estimator: Any) -> Space:
    names = getattr(estimator, "feature_names_in_", None)
    return Space((NUMBER,) * estimator.n_features_in_, None if names is None else tuple(names))


def as_sample(X: Floats, weights: Floats | None, space: Space) -> Sample:
    """A copy of the rows that count. Whole weights are repetitions, as scikit-learn has it."""
    if weights is None:
        return Sample.of(X.copy(), space=space)
    points, weights = X[weights > 0], weights[weights > 0]
    return Sample.of(points, weights, None if (weights % 1).any() else weights, space)


class Smoothing:
    """A mixin for estimators that have these parameters of `parzen.kde`."""

    bandwidth: Any
    radius: Any
    covariance: Any
    adjust: float
    kernel: Any
    product: bool
    tol: float
    algorithm: str
    device: str
    threads: int | None

    @property
    def _selects(self) -> bool:
        """Whether the width comes from the data."""
        chooses = self.bandwidth is None or isinstance(self.bandwidth, str)
        return (
            self.radius is None
            and self.covariance is None
            and (chooses or callable(self.bandwidth))
        )

    def _informative(self, sample: Sample) -> Ints:
        """The axes to use: all, but for constant ones where a selector would need their spread."""
        return np.flatnonzero((sample.low < sample.high) | (not self._selects))

    def _width(self, sample: Sample, product: bool | None = None) -> Selection:
        return Selection(
            *resolve_bandwidth(
                sample.points[:, 0] if sample.dim == 1 else sample.points,
                sample,
                bandwidth=self.bandwidth,
                radius=self.radius,
                covariance=self.covariance,
                adjust=self.adjust,
                kernel=get_kernel(self.kernel),
                product=self.product if product is None else product,
                device=self.device,
                threads=self.threads,
            )
        )

    def _estimate(self, sample: Sample, width: Selection) -> KDE:
        return kde(
            sample,
            bandwidth=width,
            kernel=self.kernel,
            product=self.product,
            tol=self.tol,
            algorithm=self.algorithm,
            threads=self.threads,
            device=self.device,
        )
