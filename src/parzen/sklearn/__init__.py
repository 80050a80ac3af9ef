"""Estimators for scikit-learn's pipelines."""

from parzen.sklearn.density import KernelDensity

__all__ = ["KernelDensity"]
