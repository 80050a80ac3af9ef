"""The selectors by name."""

from typing import Any

from parzen.bandwidth import rules
from parzen.bandwidth.problem import read_problem
from parzen.bandwidth.selection import Selection
from parzen.errors import choice
from parzen.inputs.sample import read_sample
from parzen.kernels import get_kernel

_RULES = {
    "silverman": rules.silverman,
    "scott": rules.scott,
    "normal": rules.normal,
    "oversmoothed": rules.oversmoothed,
    "sqrt": rules.sqrt,
}
_ALIASES = {"nrd0": "silverman", "nrd": "scott"}
METHODS = ("auto", *_RULES, "sj", "dpi", "isj", "lscv", "bcv")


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
    threads: int | None = None,
) -> Selection:
    """Choose the kernel's standard deviation, or its covariance above 1-D, by `method`."""
    name = choice("bandwidth selector", method, [*METHODS, *_ALIASES])
    name = _ALIASES.get(name, name)
    sample = read_sample(data, weights=weights, counts=counts, missing=missing, threads=threads)
    problem = read_problem(sample, get_kernel(kernel), product, diagonal, bounds, period, threads)
    if name != "sqrt":
        problem.require_spread()
    if name in _RULES:
        factor = _RULES[name](problem)
    elif (name == "auto" and sample.dim > 1) or sample.n_effective < 2:
        factor = rules.normal(problem)
    else:
        from parzen.bandwidth import plugin, univariate

        solver = {"auto": plugin.sj, "dpi": plugin.dpi}.get(name) or getattr(univariate, name)
        factor = univariate.solved_by(solver)(problem)
    curve = problem.curves[-1] if problem.curves else None
    return Selection(factor, name, " ".join(problem.notes), curve)
