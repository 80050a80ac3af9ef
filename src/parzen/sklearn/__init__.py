"""Estimators for scikit-learn's pipelines. They need the extra: pip install 'parzen[sklearn]'."""

from parzen.sklearn.bayes import DensityClassifier
from parzen.sklearn.clusters import ModeClustering
from parzen.sklearn.density import KernelDensity
from parzen.sklearn.neighbors import NeighborsClassifier
from parzen.sklearn.outliers import DensityOutlierDetector

__all__ = [
    "DensityClassifier",
    "DensityOutlierDetector",
    "KernelDensity",
    "ModeClustering",
    "NeighborsClassifier",
]
