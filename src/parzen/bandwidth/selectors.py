"""The selectors by name."""

from dataclasses import replace
from typing import Any

from parzen.arrays import Floats
from parzen.bandwidth import rules
from parzen.bandwidth.problem import Problem, read_problem
from parzen.bandwidth.selection import Selection
from parzen.errors import InputError, choice
from parzen.inputs.sample import read_sample
from parzen.inputs.sources import is_lazy
from parzen.kernels import get_kernel
from parzen.sums.options import check_device

_RULES = {
    "silverman": rules.silverman,
    "scott": rules.scott,
    "normal": rules.normal,
    "oversmoothed": rules.oversmoothed,
    "sqrt": rules.sqrt,
}
_ALIASES = {"nrd0": "silverman", "nrd": "scott", "ucv": "lscv"}
METHODS = ("auto", *_RULES, "sj", "dpi", "plugin", "isj", "mlcv", "lscv", "bcv")


def select_bandwidth(
    data: Any,
    method: str = "auto",
    *,
    kernel: Any = "gaussian",
    product: bool = False,
    diagonal: bool = False,
    weights: Any = None,
    counts: Any = None,
    bounds: Any = None,
    period: Any = None,
    missing: str = "raise",
    device: str = "cpu",
    threads: int | None = None,
) -> Selection:
    """Choose the kernel's standard deviation, or its covariance above 1-D, by `method`.

    The methods are `METHODS`. `diagonal` asks for one bandwidth an axis and no correlation; the
    other arguments are those of `parzen.kde`.

    >>> round(select_bandwidth([1.0, 2.0, 4.0, 8.0], "silverman").value, 3)
    1.654
    """
    name = choice("bandwidth selector", method, [*METHODS, *_ALIASES])
    name = _ALIASES.get(name, name)
    if is_lazy(data):
        raise InputError("For a Dask collection, use parzen.kde(data, bandwidth=method).bandwidth.")
    sample = read_sample(data, weights=weights, counts=counts, missing=missing, threads=threads)
    if isinstance(kernel, str) and kernel.casefold() == "vonmises":
        kernel = "gaussian"  # its bandwidth is that of the wrapped Gaussian that it resembles
    problem = read_problem(sample, get_kernel(kernel), product, diagonal, bounds, period, threads)
    if device != "cpu":
        problem = replace(problem, device=check_device(device))
    if name != "sqrt":
        problem.require_spread()
    factor = _RULES[name](problem) if name in _RULES else _from_data(problem, name)
    curve = problem.curves[-1] if problem.curves else None
    return Selection(factor, name, " ".join(problem.notes), curve)


def _from_data(problem: Problem, name: str) -> Floats:
    if problem.sample.n_effective < 2:
        problem.note("One row has nearly all the weight, so this is the normal reference rule.")
        return rules.normal(problem)
    # These load the compiler, which the rules of thumb do without.
    from parzen.bandwidth import auto, matrix, univariate

    several = problem.sample.dim > 1
    if name == "auto":
        return auto.auto(problem)
    if name == "plugin" and several:
        return matrix.plugin(problem)
    if name == "mlcv" or (name == "lscv" and several):
        from parzen.bandwidth import held_out

        return held_out.mlcv(problem) if name == "mlcv" else held_out.lscv(problem)
    return univariate.select(problem, name)
