"""Checks on the options that steer the engine. Importing this loads no compiler."""

import numbers

from parzen.errors import InputError, choice
from parzen.kernels import Kernel, profiles

ALGORITHMS = ("auto", "lattice", "sweep", "tree", "direct")
LARGEST_TOL = 1e-3


def check_tol(tol: object) -> float:
    if isinstance(tol, float | numbers.Real) and 0 <= float(tol) <= LARGEST_TOL:
        return float(tol)
    raise InputError(f"tol is {tol!r}; give a number from 0 (exact) to {LARGEST_TOL}.")


def usable_algorithms(kernel: Kernel, dim: int) -> list[str]:
    if kernel.code < 0:
        return ["auto", "direct"]
    if kernel.code == profiles.GAUSSIAN:
        return ["auto", *["lattice"] * (dim <= 3), "tree", "direct"]
    return ["auto", *["sweep"] * (dim == 1), "tree", "direct"]


def check_algorithm(algorithm: object, kernel: Kernel, dim: int) -> str:
    name = choice("algorithm", algorithm, ALGORITHMS)
    if name not in (usable := usable_algorithms(kernel, dim)):
        raise InputError(
            f"algorithm {name!r} does not serve the {kernel.name} kernel in {dim}-D; "
            f"choose from: {', '.join(usable)}."
        )
    return name


def check_device(device: object) -> str:
    if device == "cpu" or choice("device", device, ("cpu", "cuda")) == "cpu":
        return "cpu"
    from parzen.sums.cuda import require_gpu

    require_gpu()
    return "cuda"
