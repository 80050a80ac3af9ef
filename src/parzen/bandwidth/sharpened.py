"""The 1-D bandwidth for `debias=True`, whose smaller bias affords a wider kernel.

To first order, that estimate has the kernel whose Fourier transform is K + a K^2 + a^2 K^3, with K
the Gaussian's and a = (h w)^2 / 2. Its least-squares cross-validation is a sum of pair sums.
"""

import math

import numpy as np

from parzen.bandwidth.line import ROOT_2PI, Line
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.search import ladder, vertex
from parzen.bandwidth.ties import distinct_if_tied

_WIDEST = 5.0
_PULL = 0.5  # of the guess, against cross-validation's noise


def validated_widening(problem: Problem, bandwidth: float, guess: float) -> float:
    """By how much to multiply the plain estimate's `bandwidth`."""
    sample = problem.sample
    line = Line.without_heaps(problem, distinct_if_tied(sample))
    h, ratios = bandwidth / (line.unit * problem.kernel_ratio), ladder(1.0, _WIDEST, 6)
    scores = np.array([_score(line, ratio * h) for ratio in ratios.tolist()]) * (line.n * h)
    scores += _PULL * np.log(ratios / guess) ** 2
    return vertex(ratios, scores, int(scores.argmin()))[0]


def _score(line: Line, h: float) -> float:
    def term(power: int, order: int, own: bool) -> float:
        """Of K^power a^order, with or without each row's pair with itself."""
        scale = math.sqrt(power) * h
        total = float(line.sums(np.array((scale,)), order + 1)[0, order])
        if not own:
            peak = math.prod(range(1, 2 * order, 2)) / ROOT_2PI
            total = (total * line.n - peak) / (line.n - 1)
        return total * (0.5 / power) ** order / scale

    squared = sum(times * term(k + 2, k, True) for k, times in enumerate((1, 2, 3, 2, 1)))
    return squared - 2 * sum(term(k + 1, k, False) for k in range(3))
