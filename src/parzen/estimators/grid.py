"""A density's values on a rectangular grid, and where a grid's nodes go."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from parzen.arrays import Array, Floats
from parzen.errors import InputError, whole
from parzen.inputs.space import Space

MAX_NODES = 1 << 27  # 1 GiB of values


@dataclass(frozen=True, eq=False)
class Grid:
    """`values[i, j, ...]` is the density at `(axes[0][i], axes[1][j], ...)`."""

    axes: tuple[Array, ...]
    values: Floats
    even: bool  # whether the nodes are evenly spaced on every axis
    names: tuple[str, ...] | None = None


def default_size(dim: int) -> int:
    """Nodes an axis when the caller names no size."""
    return {1: 1024, 2: 256, 3: 64}.get(dim, max(2, int(2 ** (20 / dim))))


def grid_sizes(size: Any, space: Space) -> list[int]:
    """Nodes on each axis, refused before anything is allocated if they are too many."""
    sizes = [whole("size", nodes, least=2) for nodes in space.per_axis(size, "size")]
    check_node_count(sizes)
    return sizes


def check_node_count(sizes: list[int]) -> None:
    if math.prod(sizes) > MAX_NODES:
        raise InputError(
            f"A grid of {' x '.join(map(str, sizes))} nodes is past the limit of {MAX_NODES:,}. "
            f"Use a size of at most {int(MAX_NODES ** (1 / len(sizes)) + 1e-6):,}, or call pdf "
            "at the points you need."
        )


def even_axis(low: float, high: float, size: int) -> Floats:
    """np.linspace, without the overhead that shows on small jobs."""
    nodes = np.arange(size, dtype=np.float64)
    nodes *= (high - low) / (size - 1)
    nodes += low
    nodes[-1] = high
    return nodes
