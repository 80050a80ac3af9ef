"""Array types, and the one layout that compiled code accepts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
Seed = int | np.random.Generator | None


def frozen(values: Any) -> Floats:
    """A read-only, C-ordered float64 view, copied only if it must be.

    Numba compiles a function again for each layout and writeable flag, so every array that
    compiled code only reads goes through here.
    """
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.setflags(write=False)
    return view


def side_by_side(columns: list[Floats]) -> Floats:
    """Columns as (rows, dim); a single one is not copied."""
    return columns[0][..., None] if len(columns) == 1 else np.stack(columns, axis=-1)


def row_keys(points: Floats) -> Array:
    """One sortable value a row, equal where rows are. NumPy's unique is slow along an axis."""
    return np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}")[:, 0]


def totals(groups: Array, weights: Floats) -> Floats:
    """The summed weight of each group, by its number."""
    return np.asarray(np.bincount(groups, weights), np.float64)


# Stands for "no weights" in compiled code, where None would cost a second compilation.
UNWEIGHTED = frozen(np.empty(0))
