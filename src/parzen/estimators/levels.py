"""The density above which a given mass lies: the edge of a highest-density region."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.estimators.grid import even_axis

_LINE_NODES = 1 << 15
_NODES = {2: 512, 3: 96}  # an axis, at least


def levels_on_line(
    pdf: Callable[[Floats], Floats], cdf: Callable[[Floats], Floats], nodes: Floats, masses: Floats
) -> Floats:
    """From true masses between nodes, with the density taken as straight between them."""
    parts = max(1, _LINE_NODES // len(nodes))
    x = np.interp(np.arange((len(nodes) - 1) * parts + 1) / parts, np.arange(len(nodes)), nodes)
    heights, pieces = pdf(frozen(x[:, None])), np.diff(cdf(frozen(x)))
    least, most = np.minimum(heights[1:], heights[:-1]), np.maximum(heights[1:], heights[:-1])

    def level(mass: float) -> float:
        # Positive floats are ordered as their bits are, so this bisects over every scale.
        low, high = 0, int(most.max().view(np.int64))
        while high - low > 1 << 22:
            middle = (low + high) // 2
            height = float(np.int64(middle).view(np.float64))
            cut = (least < height) & (height <= most)
            above = pieces @ (least >= height)
            above += pieces[cut] @ ((most[cut] - height) / (most[cut] - least[cut]))
            low, high = (middle, high) if above >= mass else (low, middle)
        return float(np.int64(low).view(np.float64))

    return np.array([level(mass) for mass in masses.tolist()])


def levels_on_grid(
    on_grid: Callable[[list[Floats]], Floats], axes: list[Floats], masses: Floats
) -> Floats:
    """From a finer grid over even `axes`."""
    axes = [even_axis(a[0], a[-1], max(len(a), _NODES[len(axes)])) for a in axes]
    values = on_grid(axes)
    rules = [np.convolve(np.ones(len(a) - 1), [0.5, 0.5]) for a in axes]
    order = np.argsort(-values, axis=None)
    pieces = (values * reduce(np.multiply.outer, rules)).ravel()[order]
    above = (np.cumsum(pieces) - pieces / 2) / pieces.sum()
    return np.asarray(np.interp(masses, above, values.ravel()[order]))
