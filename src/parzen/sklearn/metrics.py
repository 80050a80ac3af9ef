"""scikit-learn's metrics, each in the form that the engine sums fastest."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric

from parzen.arrays import Floats
from parzen.errors import InputError
from parzen.sums.metric import Distances

_POWERS = {
    **dict.fromkeys(("euclidean", "l2", "minkowski", "p"), 2.0),
    **dict.fromkeys(("manhattan", "cityblock", "l1"), 1.0),
    **dict.fromkeys(("chebyshev", "infinity"), math.inf),
}
_NAMES = {1.0: "cityblock", math.inf: "chebyshev"}


class Metric(NamedTuple):
    """`distances` between rows that have been through `embed`."""

    distances: Distances
    embed: Callable[[Floats], Floats] = np.asarray
    triangle: bool = True  # whether the triangle inequality is known to hold


def read_metric(name: str, params: dict[str, Any], dim: int) -> Floats | Metric:
    """The Cholesky factor of the unit ball if that is an ellipsoid, and otherwise the metric."""
    if name == "haversine" and dim != 2:
        raise InputError(f"X has {dim} columns; haversine takes latitude and longitude in radians.")
    if name == "euclidean" and not params:
        return np.eye(dim)
    theirs = DistanceMetric.get_metric(name, **params)
    theirs.pairwise(np.ones((1, dim)))  # refuses parameters of the wrong size
    if name == "haversine":
        return Metric(_arcs, _on_sphere)
    if name == "seuclidean":
        return _cholesky(np.diag(params["V"]))
    if name == "mahalanobis":
        inverse = params.get("VI")
        return _cholesky(params["V"] if inverse is None else np.linalg.inv(inverse))
    if name in _POWERS and params.get("w") is None:
        power = float(params.get("p", 2)) if name in ("minkowski", "p") else _POWERS[name]
        if power == 2 or dim == 1:
            return np.eye(dim)
        if power in _NAMES:
            return Metric(partial(cdist, metric=_NAMES[power]))
        return Metric(partial(cdist, metric="minkowski", p=power), triangle=power >= 1)
    return Metric(partial(_pairwise, name, params), triangle=False)


def _cholesky(covariance: Any) -> Floats:
    try:
        return np.linalg.cholesky(np.asarray(covariance, np.float64)).astype(np.float64)
    except np.linalg.LinAlgError as error:
        raise InputError("metric_params must hold a positive definite V or VI.") from error


def _pairwise(name: str, params: dict[str, Any], queries: Floats, points: Floats) -> Floats:
    return np.asarray(DistanceMetric.get_metric(name, **params).pairwise(queries, points))


def _on_sphere(angles: Floats) -> Floats:
    latitude, longitude = angles.T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _arcs(queries: Floats, points: Floats) -> Floats:
    """Angles between unit vectors, from their chords."""
    sines: Floats = cdist(queries / 2, points / 2)
    np.arcsin(np.minimum(sines, 1, out=sines), out=sines)
    return np.multiply(sines, 2, out=sines)
