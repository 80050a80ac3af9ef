"""Least-squares and biased cross-validation in 1-D, for a Gaussian in the line's unit."""

import math

from parzen.arrays import Floats
from parzen.bandwidth.line import ROOT_2PI, ROUGHNESS, Line


def lscv_scores(line: Line, h: Floats) -> Floats:
    """An unbiased estimate of the integrated squared error, less the integral of f^2."""
    wide = math.sqrt(2) * h
    return line.sums(wide, 1)[:, 0] / wide - 2 * line.left_out(h)


def bcv_scores(line: Line, h: Floats) -> Floats:
    """Scott and Terrell's estimate of the asymptotic mean integrated squared error."""
    others = line.sums(math.sqrt(2) * h, 3)[:, 2] * ROOT_2PI - 3 / line.n
    return ROUGHNESS / h * (1 / line.n + others / 16)
