"""The default selector: a plug-in bandwidth, overruled by cross-validation where it is sure.

Plug-in selectors are steady but miss fine structure; cross-validation finds it but is noisy. Its
noise is known, though, so each can be trusted exactly as far as it deserves.
"""

import math
from dataclasses import replace

import numpy as np

from parzen.arrays import Bools, Floats
from parzen.bandwidth import matrix, plugin, rules
from parzen.bandwidth.line import ROOT_2PI, ROUGHNESS, Line
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.rows import thinned
from parzen.bandwidth.search import vertex
from parzen.bandwidth.selection import axis_deviations
from parzen.bandwidth.ties import Distinct, distinct_if_tied, distinct_values, rounding_steps

_LEAST_STEPS = 2 / 3  # leaves a ripple of 3e-4 on rounded data, where half a step leaves 1e-2
_DOUBTED, _TRUSTED = 1.0, 3.0  # cross-validation's gain, in its standard deviations
_ROWS_FOR_SCALE = 4096
_FINE = 2.5  # an axis is clustered if its density is this many times that of a normal as wide


def auto(problem: Problem) -> Floats:
    if problem.sample.dim > 1:
        return _auto_matrix(problem)
    line, h = _choose(problem, distinct_if_tied(problem.sample))
    width = h * line.unit * problem.kernel_ratio
    return np.array([[problem.floored(width, line.step * line.unit, _LEAST_STEPS)]])


def _choose(problem: Problem, distinct: Distinct | None) -> tuple[Line, float]:
    line = Line.without_heaps(problem, distinct)
    least = _LEAST_STEPS * line.step
    rungs = line.rungs(line.most, least, 4)
    scores = line.squared_errors(rungs)
    best = int(scores.argmin())
    if best == 0 and distinct is None:  # a sign of duplicated rows, which a glance can miss
        return _choose(problem, distinct_values(problem.sample))
    line.record(rungs, scores / line.unit, "least-squares cross-validation")
    validated, lowest = vertex(rungs, scores, best)

    def settle(anchor: float) -> float:
        if anchor <= least:
            return anchor
        anchor = min(anchor, line.most)
        gain = float(line.squared_errors(np.array((anchor,)))[0]) - lowest
        certainty = gain / _noise(line, validated, anchor)
        trust = min(max((certainty - _DOUBTED) / (_TRUSTED - _DOUBTED), 0), 1)
        return float(anchor * (validated / anchor) ** trust)

    anchor = plugin.dpi(line)
    if (h := settle(anchor)) < anchor / 2:
        # The spread misled the pilots, as between distant clusters: start them from this scale.
        h = settle(plugin.dpi(line, h / anchor))
    return line, h if h > 1.0001 * least else 0.0


def _noise(line: Line, h: float, anchor: float) -> float:
    """The standard deviation of the difference between two bandwidths' scores.

    It is a degenerate U-statistic, of variance 2 R(f) R(L) / n^2 for a kernel L of four Gaussians.
    """
    parts = ((1, 2 * h * h), (-2, h * h), (-1, 2 * anchor * anchor), (2, anchor * anchor))
    kernel = sum(a * b / math.sqrt(s + t) for a, s in parts for b, t in parts) / ROOT_2PI
    return math.sqrt(2 * max(kernel, 1e-12 / h) * line.roughness(anchor, 0)) / line.n


def _auto_matrix(problem: Problem) -> Floats:
    sample = problem.sample
    reference = rules.robust_factor(problem)
    problem = problem.uncorrelated_as(reference)
    some = replace(problem, sample=thinned(sample, _ROWS_FOR_SCALE), notes=[])
    scales, steps = np.array([_axis_scale(some.along(axis)) for axis in range(sample.dim)]).T
    deviations = axis_deviations(reference)
    fine = _FINE * scales < deviations
    if fine.any():
        # Spread and correlation then tell where the clusters are, not what each is like.
        reference = _uncoupled(reference / deviations[:, None], fine)
        reference *= np.where(fine, scales, deviations)[:, None]
    if sample.dim > matrix.MOST_SHAPED:
        factor = reference * rules.normal_ratio(sample.n_effective, sample.dim)
    else:
        factor = matrix.plug_in(problem, reference)
        if fine.any() and not problem.diagonal:  # again, with the correlation just found
            volume = np.exp(np.log(reference.diagonal() / factor.diagonal()).mean())
            factor = matrix.plug_in(problem, factor * volume)
    if some.sample is not sample and steps.any():
        steps = np.minimum(steps, rounding_steps(thinned(sample, 8 * _ROWS_FOR_SCALE)))
    return matrix.floored(problem, factor * problem.kernel_ratio, steps)


def _axis_scale(problem: Problem) -> tuple[float, float]:
    """The deviation of a normal as dense as this axis, and the axis's rounding step."""
    distinct = distinct_values(problem.sample)
    if len(distinct.values) < 2 or problem.sample.n_effective < 2:
        return math.inf, 0.0
    line, h = _choose(problem, distinct)
    return ROUGHNESS / line.roughness(max(h, line.step / 2), 0) * line.unit, distinct.step


def _uncoupled(factor: Floats, axes: Bools) -> Floats:
    """The factor of a correlation matrix, with `axes` made independent of all others."""
    correlation = factor @ factor.T * np.outer(~axes, ~axes)
    np.fill_diagonal(correlation, 1)
    return np.asarray(np.linalg.cholesky(correlation), np.float64)
