"""Density estimation that is right to a stated tolerance on any input."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parzen import risk as risk
    from parzen import scipy as scipy
    from parzen import sklearn as sklearn
    from parzen.bandwidth import Selection as Selection
    from parzen.bandwidth import select_bandwidth as select_bandwidth
    from parzen.errors import InputError as InputError
    from parzen.estimators.base import Density as Density
    from parzen.estimators.ensemble import Ensemble as Ensemble
    from parzen.estimators.ensemble import ensemble as ensemble
    from parzen.estimators.grid import Grid as Grid
    from parzen.estimators.histogram import Histogram as Histogram
    from parzen.estimators.histogram import histogram as histogram
    from parzen.estimators.kde import KDE as KDE
    from parzen.estimators.kde import kde as kde
    from parzen.estimators.knn import KNN as KNN
    from parzen.estimators.knn import knn as knn
    from parzen.estimators.summary import Summary as Summary
    from parzen.geo.heatmap import HeatMap as HeatMap
    from parzen.geo.heatmap import heatmap as heatmap
    from parzen.loading import load as load

__version__ = "0.1.0"

# Each public name is imported on first use, so that `import parzen` loads nothing heavy.
_HOMES = {
    "Density": "estimators.base",
    "Ensemble": "estimators.ensemble",
    "Grid": "estimators.grid",
    "HeatMap": "geo.heatmap",
    "Histogram": "estimators.histogram",
    "InputError": "errors",
    "KDE": "estimators.kde",
    "KNN": "estimators.knn",
    "Selection": "bandwidth",
    "Summary": "estimators.summary",
    "ensemble": "estimators.ensemble",
    "heatmap": "geo.heatmap",
    "histogram": "estimators.histogram",
    "kde": "estimators.kde",
    "knn": "estimators.knn",
    "load": "loading",
    "select_bandwidth": "bandwidth",
}
_SUBMODULES = ("risk", "scipy", "sklearn")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"parzen.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'parzen' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"parzen.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES])
