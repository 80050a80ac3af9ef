"""Classification by the k-nearest-neighbour rule."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from parzen.arrays import Array, Floats, Ints, row_keys
from parzen.bandwidth.statistics import standard_deviations
from parzen.errors import choice, whole
from parzen.estimators.knn import knn
from parzen.sklearn.smoothing import as_sample, feature_space, read_queries
from parzen.threads import thread_count

_TIED = 1e-9  # distances this close, for their size, differ only by how the data were rounded
_NEIGHBOURS_AT_ONCE = 1 << 21


class NeighborsClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each class the probability k_class / k, its share of the k nearest rows.

    This is Bayes' rule over k-NN densities that share one ball. Rows tied at its edge divide the
    remaining votes, so the order of the rows never matters.

    Args:
        k, k1, scale, threads: As in `parzen.knn`; by default, k is floor(sqrt(n)).

    Attributes:
        classes_: The classes, sorted.
        k_, scale_: The number of neighbours, and what each feature is divided by.
    """

    def __init__(
        self,
        *,
        k: int | None = None,
        k1: float = 1.0,
        scale: Any = None,
        threads: int | None = None,
    ) -> None:
        self.k, self.k1, self.scale, self.threads = k, k1, scale, threads

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        sample, scale = as_sample(X, None, feature_space(self)), self.scale
        if isinstance(scale, str) and choice("scale", scale, ["std"]):
            # A constant feature changes no neighbour, whatever it is divided by.
            scale = np.where(sample.low < sample.high, standard_deviations(sample), 1.0)
        k = None if self.k is None else whole("k", self.k)
        estimate = knn(sample, k=k, k1=self.k1, scale=scale, threads=self.threads)
        self.k_, self.scale_ = estimate.k, np.atleast_1d(estimate.scale)
        self.classes_, self._codes = np.unique(y, return_inverse=True)

        # Repeated rows become one, so that a search never has to wade through them.
        self._origin = np.median(X, axis=0)
        scaled = self._scaled(X)
        _, firsts, self._places = np.unique(row_keys(scaled), True, True)
        self._points = scaled[firsts]
        self._votes = csr_array((np.ones(len(X)), (self._places, self._codes)))
        self._sizes = np.bincount(self._places)
        self._search = NearestNeighbors(n_jobs=thread_count(self.threads)).fit(self._points)
        return self

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Floats:
        """(m, classes) shares of the k nearest rows."""
        return self._shares(self._scaled(read_queries(self, X)), self.k_, None)

    def leave_one_out_proba(self) -> Floats:
        """`predict_proba` at each fitted row, as if it had not been fitted."""
        check_is_fitted(self)
        k = min(self.k_, whole("The number of rows", len(self._codes), least=2) - 1)
        return self._shares(self._points[self._places], k, self._codes)

    def _scaled(self, X: Floats) -> Floats:
        return np.asarray((X - self._origin) / self.scale_)

    def _shares(self, queries: Floats, k: int, own: Ints | None) -> Floats:
        """Look one row past the k-th, and further for as long as a tie may go on."""
        votes = np.empty((len(queries), len(self.classes_)))
        pending, reach = np.arange(len(queries)), k + 2
        while pending.size:
            reach = min(reach, len(self._points))
            pieces = np.array_split(pending, -(-len(pending) * reach // _NEIGHBOURS_AT_ONCE))
            unsettled = []
            for rows in pieces:
                classes = None if own is None else own[rows]
                votes[rows], open_tie = self._vote(queries[rows], k, reach, classes)
                unsettled.append(rows[open_tie & (reach < len(self._points))])
            pending, reach = np.concatenate(unsettled), 2 * reach
        return np.maximum(votes, 0) / k

    def _vote(self, queries: Floats, k: int, reach: int, own: Ints | None) -> tuple[Floats, Array]:
        distances, places = self._search.kneighbors(queries, reach)
        sizes, each = self._sizes[places], np.arange(len(queries))
        sizes[:, 0] -= own is not None
        radius = distances[each, (sizes.cumsum(axis=1) >= k).argmax(axis=1)][:, None]
        tied = np.abs(distances - radius) <= _TIED * radius
        inside = (distances < radius) & ~tied
        left = (k - np.vecdot(sizes, inside)) / np.vecdot(sizes, tied)
        says = inside + tied * left[:, None]
        ballots = says.ravel(), places.ravel(), np.arange(len(queries) + 1) * reach
        votes = (csr_array(ballots, (len(queries), len(self._points))) @ self._votes).toarray()
        if own is not None:
            votes[each, own] -= says[:, 0]
        return votes, tied[:, -1]
