"""The 1-D selectors' common course: solve for a Gaussian, mind the rounding step, fall back."""

import math
from collections.abc import Callable

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import plugin, rules
from parzen.bandwidth.line import ROOT_2PI, ROUGHNESS, Line
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.search import lowest_dip, refine_minimum
from parzen.bandwidth.ties import distinct_if_tied, distinct_values


def _biased_errors(line: Line, h: Floats) -> Floats:
    """Scott and Terrell's estimate of the asymptotic mean integrated squared error."""
    others = line.sums(math.sqrt(2) * h, 3)[:, 2] * ROOT_2PI - 3 / line.n
    return ROUGHNESS / h * (1 / line.n + others / 16)


_EQUATIONS = {"sj": (plugin.sj, plugin.sj_equation), "isj": (plugin.isj, plugin.isj_equation)}
_CRITERIA = {
    "lscv": (Line.squared_errors, "least-squares cross-validation"),
    "bcv": (_biased_errors, "biased cross-validation"),
}


def select(problem: Problem, name: str) -> Floats:
    """A 1-D selector; above 1-D, on each axis alone, widened as it would be for normal data."""
    n, dim = problem.sample.n_effective, problem.sample.dim
    if dim == 1:
        return np.array([[_select(problem, name)]])
    widths = np.diag([_select(problem.along(axis), name) for axis in range(dim)])
    return widths * (rules.normal_ratio(n, dim) / rules.normal_ratio(n, 1))


def _select(problem: Problem, name: str) -> float:
    sample = problem.sample
    distinct = distinct_if_tied(sample)
    line = Line(problem, distinct, sample.n_effective)
    found = _solve(line, name)
    # On well-filled steps, no solution means that the criterion has run down to the floor.
    coarse = line.step > 0.1 * line.reference and line.step * line.n > 4
    if found is None and not coarse:
        distinct = distinct or distinct_values(sample)
        if distinct.step:
            problem.note(rules.POINT_MASSES)
            line = Line.without_heaps(problem, distinct)
            found = _solve(line, name)
    if found is None and not coarse:
        problem.note("The criterion has no solution here, so this is Silverman's rule of thumb.")
        found = 0.9 * line.n**-0.2
    width = (found or 0) * line.unit * problem.kernel_ratio
    return problem.floored(width, line.step * line.unit, 0.5)


def _solve(line: Line, name: str) -> float | None:
    if name in _CRITERIA:
        return _minimise(line, *_CRITERIA[name])
    if name not in _EQUATIONS:
        return plugin.dpi(line)
    solve, make_equation = _EQUATIONS[name]
    root, equation = solve(line), make_equation(line)
    rungs = (root or line.reference) * np.exp2(np.linspace(-2, 2, 17))
    values = np.array([equation(h) for h in rungs.tolist()])
    line.record(rungs, values, "log(implied bandwidth / bandwidth)")
    return root


def _minimise(line: Line, score: Callable[[Line, Floats], Floats], label: str) -> float | None:
    rungs = line.rungs(line.most, line.step / 2, 6)
    # One more rung close to the top shows whether the criterion has turned just before it.
    rungs = np.insert(rungs, -1, 0.995 * rungs[-1])
    values = score(line, rungs)
    line.record(rungs, values / line.unit, label)
    if (best := lowest_dip(values)) == 0:
        return None
    if best == len(rungs) - 1:
        line.problem.note(rules.WIDEST)
    return refine_minimum(lambda h: float(score(line, np.array((h,)))[0]), rungs, values, best)
