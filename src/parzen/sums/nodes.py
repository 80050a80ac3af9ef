"""Evaluation on the nodes of a grid, without holding all their coordinates at once."""

import math
from collections.abc import Callable

import numpy as np

from parzen.arrays import Floats, frozen

_VALUES_AT_ONCE = 1 << 22


def evaluate_on_nodes(function: Callable[[Floats], Floats], axes: list[Floats]) -> Floats:
    """`function` of (m, dim) points on every combination of `axes`, indexed in axis order."""
    if len(axes) == 1:
        return function(frozen(axes[0][:, None]))
    shape = [len(axis) for axis in axes]
    longest = int(np.argmax(shape))
    if math.prod(shape) * len(axes) > _VALUES_AT_ONCE and shape[longest] > 1:
        values = np.empty(shape)
        step = max(1, _VALUES_AT_ONCE * shape[longest] // (values.size * len(axes)))
        for start in range(0, shape[longest], step):
            part = [
                slice(start, start + step) if k == longest else slice(None)
                for k in range(len(axes))
            ]
            slab = [axis[cut] for axis, cut in zip(axes, part, strict=True)]
            values[tuple(part)] = evaluate_on_nodes(function, slab)
        return values
    nodes = np.empty((*shape, len(axes)))
    for index, coordinates in enumerate(np.ix_(*axes)):
        nodes[..., index] = coordinates
    return function(frozen(nodes.reshape(-1, len(axes)))).reshape(shape)
