"""Plug-in selectors in 1-D: the asymptotically best bandwidth, with the curvature estimated.

Each returns a Gaussian's bandwidth in the line's unit, or None if it has none above the floor.
"""

import math
from collections.abc import Callable

import numpy as np

from parzen.bandwidth.line import ROOT_2PI, ROUGHNESS, Line
from parzen.bandwidth.search import refine_root

_ISJ_STAGES = 7
_STEP = math.sqrt(2)


def dpi(line: Line, scale: float = 1.0) -> float:
    """Sheather and Jones's two-stage direct plug-in, with the constants of R's bw.SJ.

    The first pilot suits normal data of deviation `scale`.
    """
    third = _roughness(line, 1.23 * scale * line.n ** (-1 / 9), 3)
    return _best_for(line, _roughness(line, (2.394 / (line.n * third)) ** (1 / 7), 2))


def sj(line: Line) -> float | None:
    """The largest root of Sheather and Jones's equation."""
    equation = sj_equation(line)
    high = 2 * line.most
    while (at_high := equation(high)) > 0:
        if high > 100 * line.most:
            return high
        high *= 2
    least = max(line.step / 2, 1e-12)
    while high > least:
        low = max(high / _STEP, least)
        if (at_low := equation(low)) > 0:
            return refine_root(equation, low, high, at_low, at_high)
        high, at_high = low, at_low
    return None


def sj_equation(line: Line) -> Callable[[float], float]:
    """The log of the bandwidth that h's own pilot implies, over h."""
    second = _roughness(line, 1.24 * line.n ** (-1 / 7), 2)
    third = _roughness(line, 1.23 * line.n ** (-1 / 9), 3)
    pilot = 1.357 * (second / third) ** (1 / 7)
    return lambda h: math.log(_best_for(line, _roughness(line, pilot * h ** (5 / 7), 2)) / h)


def isj(line: Line) -> float | None:
    """Botev, Grotowski and Kroese's fixed point: the smallest that attracts."""
    equation = isj_equation(line)
    rungs = line.rungs(2 * line.most, line.step / 2, 3).tolist()
    values = [equation(h) for h in rungs]
    for k in np.flatnonzero(np.diff(np.sign(values)) < 0)[:1]:
        return refine_root(equation, rungs[k], rungs[k + 1], values[k], values[k + 1])
    return None


def isj_equation(line: Line) -> Callable[[float], float]:
    """As `sj_equation`, with a chain of pilots in place of a normal reference."""

    def equation(h: float) -> float:
        width = h
        for order in range(_ISJ_STAGES - 1, 1, -1):
            peak = math.prod(range(1, 2 * order, 2)) / ROOT_2PI
            constant = 2 / 3 * (1 + 2 ** -(order + 0.5)) * peak / line.n
            above = max(line.sums(np.array((_STEP * width,)), order + 2)[0, -1], 1e-9 / line.n)
            width = min(_STEP * width * (constant / above) ** (1 / (2 * order + 3)), 20 * line.most)
        return math.log(_best_for(line, line.roughness(_STEP * width, 2)) / h)

    return equation


def _roughness(line: Line, scale: float, order: int) -> float:
    return line.roughness(scale, order) * line.n / (line.n - 1)


def _best_for(line: Line, curvature: float) -> float:
    return float((ROUGHNESS / (line.n * curvature)) ** 0.2)
