"""Clusters as the hills of a kernel estimate, found by mean shift."""

from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from parzen.arrays import Array, Floats, Ints, frozen
from parzen.bandwidth import Selection
from parzen.bandwidth.rules import normal_ratio
from parzen.errors import InputError, whole
from parzen.inputs.sample import Sample
from parzen.kernels import get_kernel
from parzen.sklearn.smoothing import (
    Smoothing,
    as_sample,
    feature_space,
    read_queries,
    read_weights,
)

_BUMP_SHARE = 0.02  # of the largest cluster
_BUMP_REACH = 6.0  # bandwidths from a bump's peak to a row of the hill that it sits on


class ModeClustering(Smoothing, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Each row climbs the density, and rows that reach the same mode form a cluster.

    Args:
        bandwidth, radius, covariance, adjust, kernel, product, tol, algorithm, device, threads: As
            in `parzen.kde`. The default is its automatic bandwidth, widened as a gradient needs.
        min_size: A cluster of fewer rows joins the one that has the row nearest its mode; 1 keeps
            every mode. By default only bumps in a cluster's tails do: clusters of under 2% of the
            largest that lie within 6 bandwidths of a bigger one.

    Attributes:
        labels_: Each row's cluster. Cluster 0 is the largest.
        cluster_centers_: (clusters, features) modes.
        features_: The columns in use. A selector passes over constant ones.
        density_: The estimate on those columns; None if there are none.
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
        min_size: int | None = None,
        tol: float = 1e-6,
        algorithm: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.bandwidth, self.radius, self.adjust = bandwidth, radius, adjust
        self.kernel, self.product, self.min_size = kernel, product, min_size
        self.covariance, self.tol, self.algorithm = covariance, tol, algorithm
        self.device, self.threads = device, threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Weights that are all whole numbers count as repetitions, and others as importance."""
        if get_kernel(self.kernel).name == "uniform":
            raise InputError(
                "The uniform kernel has no slope to climb. Mean shift with a flat window climbs "
                "the 'epanechnikov' estimate of that radius, so use that."
            )
        X = validate_data(self, X, dtype=np.float64)
        weights = read_weights(sample_weight, X)
        everything = as_sample(X, weights, feature_space(self))
        self.features_ = self._informative(everything)
        if not self.features_.size:
            self.density_, self.cluster_centers_ = None, everything.points[:1].copy()
            self.labels_ = np.zeros(len(X), np.int64)
            return self

        sample = everything.columns(self.features_.tolist())
        width = self._gradient_width(sample)
        self.density_ = self._estimate(sample, width)
        self._origin, self._whitening = sample.points[0], np.linalg.inv(width.factor).T
        self._peaks, reached = self._climb(sample.points)
        sizes = np.bincount(reached, sample.shares) * (1 if sample.shares is None else sample.n)
        hosts = self._hosts(sample.points, reached, sizes)
        kept, joined = np.unique(hosts, return_inverse=True)
        # Clusters of one size go by their place, which round-off does not reorder.
        places = (self._peaks[kept] - sample.low) / width.factor.diagonal()
        order = np.lexsort([*places.round(3).T[::-1], -np.bincount(joined, sizes).round(6)])
        self._clusters = np.argsort(order)[joined]

        self.cluster_centers_ = np.repeat(everything.points[:1], len(kept), axis=0)
        self.cluster_centers_[:, self.features_] = self._peaks[kept[order]]
        counted = np.ones(len(X), bool) if weights is None else weights > 0
        self.labels_ = np.empty(len(X), np.int64)
        self.labels_[counted] = self._clusters[reached]
        if not counted.all():
            self.labels_[~counted] = self._assign(X[~counted])
        return self

    def predict(self, X: Any) -> Ints:
        """The cluster that each row climbs to; beyond every compact kernel, the nearest mode's."""
        return self._assign(read_queries(self, X))

    def score(self, X: Any, y: Any = None) -> float:
        """The total log likelihood, by which a grid search can choose the bandwidth."""
        queries = read_queries(self, X)[:, self.features_]
        return 0.0 if self.density_ is None else float(self.density_.logpdf(queries).sum())

    def _gradient_width(self, sample: Sample) -> Selection:
        width = self._width(sample)
        if self.bandwidth is not None or not self._selects:
            return width
        # The ratio of the best bandwidths for a normal density's gradient and for the density.
        n, dim = sample.n_effective, sample.dim
        ratio = normal_ratio(n, dim + 2) / normal_ratio(n, dim)
        return Selection(width.factor * ratio, width.method, width.note)

    def _climb(self, starts: Floats) -> tuple[Floats, Ints]:
        assert self.density_ is not None
        return self.density_._terrain.climb(frozen(starts))

    def _assign(self, queries: Floats) -> Ints:
        if self.density_ is None:
            return np.zeros(len(queries), np.int64)
        peaks, reached = self._climb(queries[:, self.features_])
        return np.asarray(self._clusters[self._nearest(self._peaks, peaks)[1]][reached])

    def _hosts(self, points: Floats, reached: Ints, sizes: Array) -> Ints:
        """For each peak, the peak whose cluster it belongs to."""
        if self.min_size is None:
            least, reach = _BUMP_SHARE * sizes.max(), _BUMP_REACH
        else:
            least, reach = min(whole("min_size", self.min_size), sizes.max()), np.inf
        hosts, small = np.arange(len(sizes)), sizes < least
        if self.min_size != 1 and small.any():
            rows = np.flatnonzero(~small[reached])
            distances, nearest = self._nearest(points[rows], self._peaks[small])
            hosts[small] = np.where(distances <= reach, reached[rows[nearest]], hosts[small])
        return hosts

    def _nearest(self, points: Floats, queries: Floats) -> tuple[Floats, Ints]:
        """Distances in bandwidths, and indices."""
        among, at = ((rows - self._origin) @ self._whitening for rows in (points, queries))
        distances, rows = KDTree(among, balanced_tree=False).query(np.clip(at, -1e150, 1e150))
        return np.asarray(distances), np.asarray(rows)
