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


def totals(groups: Array, weights: Floats) -> Floats:
    """The summed weight of each group, by its number."""
    return np.asarray(np.bincount(groups, weights), np.float64)


# Stands for "no weights" in compiled code, where None would cost a second compilation.
UNWEIGHTED = frozen(np.empty(0))
