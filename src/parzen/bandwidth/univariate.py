"""The 1-D selectors' common course: solve for a Gaussian, mind the rounding step, fall back."""

from collections.abc import Callable

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import plugin, rules, validation
from parzen.bandwidth.line import Line
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.search import lowest_dip, refine_minimum
from parzen.bandwidth.selection import Curve
from parzen.bandwidth.ties import distinct_values, seems_untied

Solver = Callable[[Line], float | None]


def each_axis(select: Callable[[Problem], float]) -> Callable[[Problem], Floats]:
    """A 1-D selector on each axis alone, widened for the dimension as for normal data."""

    def selector(problem: Problem) -> Floats:
        n, dim = problem.sample.n_effective, problem.sample.dim
        if dim == 1:
            return np.array([[select(problem)]])
        widths = np.diag([select(problem.along(axis)) for axis in range(dim)])
        return widths * (rules.normal_ratio(n, dim) / rules.normal_ratio(n, 1))

    return selector


def solved_by(solver: Solver) -> Callable[[Problem], Floats]:
    return each_axis(lambda problem: _select(problem, solver))


def sj(line: Line) -> float | None:
    root = plugin.sj(line)
    _record_equation(line, plugin.sj_equation(line), root)
    return root


def isj(line: Line) -> float | None:
    root = plugin.isj(line)
    _record_equation(line, plugin.isj_equation(line), root)
    return root


def lscv(line: Line) -> float | None:
    return _minimise(line, validation.lscv_scores, "least-squares cross-validation")


def bcv(line: Line) -> float | None:
    return _minimise(line, validation.bcv_scores, "biased cross-validation")


def _select(problem: Problem, solver: Solver) -> float:
    sample = problem.sample
    distinct = None if seems_untied(sample) else distinct_values(sample)
    line = Line(problem, distinct, sample.n_effective)
    found = solver(line)
    if found is None and distinct and (flat := distinct.flattened(line.n)) is not distinct:
        problem.note(rules.POINT_MASSES)
        line = Line(problem, flat, line.n)
        found = solver(line)
    # With many rows to each step, there is no answer because the criterion chases the ties.
    coarse = line.step > 0.05 * line.reference and line.step * line.n > 4
    if found is None and not coarse:
        problem.note("The criterion has no solution here, so this is Silverman's rule of thumb.")
        found = 0.9 * line.n**-0.2
    width = (found or 0) * line.unit * problem.kernel_ratio
    return problem.floored(width, line.step * line.unit, 0.5)


def _minimise(line: Line, score: Callable[[Line, Floats], Floats], label: str) -> float | None:
    rungs = line.rungs(line.most, line.step / 2, 6)
    # One more rung close to the top shows whether the criterion has turned just before it.
    rungs = np.insert(rungs, -1, 0.995 * rungs[-1])
    values = score(line, rungs)
    _record(line, rungs, values / line.unit, label)
    if (best := lowest_dip(values)) == 0:
        return None
    if best == len(rungs) - 1:
        line.problem.note(rules.WIDEST)
    return refine_minimum(lambda h: float(score(line, np.array((h,)))[0]), rungs, values, best)


def _record_equation(line: Line, equation: Callable[[float], float], root: float | None) -> None:
    rungs = (root or line.reference) * np.exp2(np.linspace(-2, 2, 17))
    values = np.array([equation(h) for h in rungs.tolist()])
    _record(line, rungs, values, "log(implied bandwidth / bandwidth)")


def _record(line: Line, rungs: Floats, values: Floats, label: str) -> None:
    line.problem.curves.append(Curve(rungs * line.unit * line.problem.kernel_ratio, values, label))
