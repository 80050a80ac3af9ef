"""Choosing a bandwidth: rules of thumb, plug-in selectors and cross-validation."""

from parzen.bandwidth.selection import Curve, Selection
from parzen.bandwidth.selectors import METHODS, select_bandwidth

__all__ = ["METHODS", "Curve", "Selection", "select_bandwidth"]
