"""One quantile of each of many small 1-D estimates, all solved together."""

from typing import Any

import numpy as np
from scipy.optimize.elementwise import find_root

from parzen.arrays import Floats, Ints
from parzen.kernels import Kernel


def window_quantiles(
    windows: Floats, weights: Floats | None, deviations: Floats, kernel: Kernel, p: float
) -> Floats:
    """For each row of (m, n) `windows`, with its own bandwidth, the point with mass `p` below."""
    if p > 0.5:
        return -window_quantiles(-windows, weights, deviations, kernel, 1 - p)
    units = deviations * kernel.unit(1)
    least = windows.min(axis=1)
    offsets = (windows - least[:, None]) / units[:, None]
    weights = np.ones(windows.shape) if weights is None else weights
    shares = weights / weights.sum(axis=1, keepdims=True)

    def excess(x: Floats, rows: Ints) -> Floats:
        mass = np.vecdot(kernel.tail(offsets[rows] - x[:, None]), shares[rows])
        # The root of a tail is nearly straight, which halves the number of steps.
        return np.asarray(np.sqrt(np.sqrt(np.maximum(mass, 0) / p)) - 1)

    reach = 1.0
    while kernel.tail(np.array([reach]))[0] >= p:
        reach *= 1.5
    bracket = np.full(len(windows), -reach), offsets.max(axis=1) + reach
    tolerances: Any = {"xatol": 1e-13, "fatol": 1e-14}
    found = find_root(excess, bracket, args=(np.arange(len(windows)),), tolerances=tolerances)
    return np.asarray(least + found.x * units)
