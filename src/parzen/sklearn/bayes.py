"""Classification by Bayes' rule over a kernel estimate for each class."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from parzen.arrays import Array, Floats
from parzen.bandwidth import Selection
from parzen.bandwidth.selection import axis_deviations
from parzen.errors import InputError, choice, unknown_name
from parzen.inputs.sample import Sample
from parzen.sklearn.smoothing import (
    Smoothing,
    as_sample,
    feature_space,
    read_queries,
    read_weights,
)

POOLED = "pooled"
_ROUND_OFF = 2.0**-50  # values this close, for their size, are one constant computed two ways


class DensityClassifier(Smoothing, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives a row the class with the greatest prior times density.

    Args:
        bandwidth, radius, covariance, adjust, kernel, product, tol, algorithm, device, threads: As
            in `parzen.kde`. A selector chooses for each class by itself.
        naive: Multiply a 1-D estimate for each feature, in place of one joint estimate.
        priors: "equal", one value for each of `classes_`, or a mapping by class. Their scale does
            not matter. By default, each class's share of the rows.

    Attributes:
        classes_, priors_: The classes, sorted, and their prior probabilities.
        features_: The columns in use. A selector passes over those that are constant in all rows.
        bandwidths_: (classes, features_) standard deviations of the kernels.
        densities_: For each class, its estimates: one, or one for each feature if `naive`.
    """

    def __init__(
        self,
        *,
        bandwidth: Any = None,
        radius: Any = None,
        covariance: Any = None,
        adjust: float = 1.0,
        kernel: Any = "gaussian",
        product: bool = False,
        naive: bool = False,
        priors: Any = None,
        tol: float = 1e-6,
        algorithm: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.bandwidth, self.radius, self.adjust = bandwidth, radius, adjust
        self.kernel, self.product, self.naive, self.priors = kernel, product, naive, priors
        self.covariance, self.tol, self.algorithm = covariance, tol, algorithm
        self.device, self.threads = device, threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Weights that are all whole numbers count as repetitions, and others as importance."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weights = read_weights(sample_weight, X)
        sample = as_sample(X, weights, feature_space(self))
        classes, codes = np.unique(y if weights is None else y[weights > 0], return_inverse=True)
        totals = np.bincount(codes, sample.weights).astype(float)
        priors = _read_priors(self.priors, classes, totals)

        features = self._informative(sample)
        parts = [np.arange(len(features))] if len(features) else []
        parts = list(parts[0][:, None]) if self.naive and parts else parts
        members = [np.flatnonzero(codes == code) for code in range(len(classes))]
        densities: list[list[Any]] = [[] for _ in classes]
        for part in parts:
            whole = sample.columns(features[part].tolist())
            groups = [whole.take(rows) for rows in members]
            if self._selects:
                widths = self._class_widths(whole, groups)
            else:
                given = self._width(sample, self.product or self.naive)
                widths = [Selection(given.factor[np.ix_(part, part)], given.method)] * len(groups)
            for own, group, width in zip(densities, groups, widths, strict=True):
                own.append(self._estimate(group, width))

        self.classes_, self.priors_, self.features_ = classes, priors, features
        self.densities_, self._parts = densities, [features[part] for part in parts]
        self.bandwidths_ = np.array([np.hstack([[], *(d.bandwidth for d in c)]) for c in densities])
        self._sample, self._members = sample, members
        return self

    def predict(self, X: Any) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Floats:
        """(m, classes) posterior probabilities; the priors where no class's kernels reach."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> Floats:
        return self._posterior(self._log_likelihoods(read_queries(self, X)))

    def leave_one_out_proba(self) -> Floats:
        """`predict_proba` at each fitted row of positive weight, as if it had not been fitted.

        The priors and bandwidths stay as they are.
        """
        check_is_fitted(self)
        points = self._sample.points
        logs = self._log_likelihoods(points)
        for code, (rows, own) in enumerate(zip(self._members, self.densities_, strict=True)):
            logs[rows, code] = sum(d.leave_one_out() if d.n > 1 else -np.inf for d in own)
        return np.exp(self._posterior(logs))

    def _log_likelihoods(self, queries: Floats) -> Floats:
        logs = np.zeros((len(self.classes_), len(queries)))
        for index, axes in enumerate(self._parts):
            columns = queries.take(axes, axis=1)
            for total, own in zip(logs, self.densities_, strict=True):
                total += own[index].logpdf(columns)
        return logs.T

    def _posterior(self, logs: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            log_priors = np.log(self.priors_)
        logs[:, self.priors_ == 0] = -np.inf
        logs[np.isneginf(logs).all(axis=1)] = 0
        # The largest comes off first, or far queries would round the priors away.
        logs -= logs.max(axis=1, keepdims=True)
        return np.asarray(log_softmax(logs + log_priors, axis=1))

    def _class_widths(self, whole: Sample, groups: list[Sample]) -> list[Selection]:
        """Each class's own width; on an axis where it has no spread, that of the other classes."""
        own: dict[int, Selection] = {}
        deviations = np.full((len(groups), whole.dim), np.nan)
        for code, group in enumerate(groups):
            axes = np.flatnonzero(group.high - group.low > _ROUND_OFF * np.abs(group.high))
            if group.n > 2 and axes.size:
                # So few rows lie near a plane by chance, so their correlations mean nothing.
                diagonal = self.product or group.n <= 2 * group.dim
                width = self._width(group.columns(axes.tolist()), diagonal)
                deviations[code, axes] = axis_deviations(width.factor)
                if len(axes) == whole.dim:
                    own[code] = width
        for axis in np.flatnonzero(np.isnan(deviations).any(axis=0)):
            lacking = np.isnan(column := deviations[:, axis])
            if lacking.all():
                column[:] = self._width(whole.columns([int(axis)])).value
            else:
                column[lacking] = np.median(column[~lacking])
        return [own.get(k) or Selection(np.diag(row), POOLED) for k, row in enumerate(deviations)]


def _read_priors(priors: Any, classes: Array, totals: Floats) -> Floats:
    if priors is None:
        priors = totals
    elif isinstance(priors, str):
        choice("priors", priors, ["equal"])
        priors = np.ones(len(classes))
    elif isinstance(priors, Mapping):
        names = classes.tolist()
        if unknown := [name for name in priors if name not in names]:
            raise unknown_name("class in priors", unknown[0], map(str, names))
        if absent := [name for name in names if name not in priors]:
            raise InputError(f"priors has no value for the class {absent[0]!r}; give one for each.")
        priors = [priors[name] for name in names]
    values = np.asarray(priors, dtype=np.float64)
    if values.shape != classes.shape or not (values.min() >= 0 and 0 < values.sum() < np.inf):
        raise InputError(
            f"priors is {values.tolist()}; give a number of 0 or more for each of the "
            f"{len(classes)} classes, and not all 0."
        )
    return np.asarray(values / values.sum())
