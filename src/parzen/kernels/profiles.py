"""The shapes of the built-in kernels, as functions of the squared distance.

They use arithmetic and `math` alone, so the same source runs in Python, on the CPU's vector lanes
and on a GPU. Every profile is 1 at distance 0; a compact one ends at distance 1.
"""

import math

GAUSSIAN, EXPONENTIAL, UNIFORM, TRIANGULAR, EPANECHNIKOV, BIWEIGHT, TRIWEIGHT, TRICUBE, COSINE = (
    range(9)
)


def decay(code: int, squared: float) -> float:
    """Minus the log of an unbounded profile (codes below UNIFORM)."""
    if code == GAUSSIAN:
        return 0.5 * squared
    return math.sqrt(squared)


def taper(code: int, squared: float) -> float:
    """A compact profile, for squared distances from 0 to 1."""
    rest = 1.0 - squared
    if code == EPANECHNIKOV:
        return rest
    if code == BIWEIGHT:
        return rest * rest
    if code == TRIWEIGHT:
        return rest * rest * rest
    if code == UNIFORM:
        return 0.0 * rest + 1.0  # has the type of its argument, scalar or lanes
    distance = math.sqrt(squared)
    if code == TRIANGULAR:
        return 1.0 - distance
    if code == TRICUBE:
        rest = 1.0 - squared * distance
        return rest * rest * rest
    # cos(pi u / 2), written so that it keeps its digits near the edge.
    return math.sin(0.5 * math.pi * (1.0 - distance))


def log_slope(code: int, squared: float) -> float:
    """k'(r) / (r k(r)), for squared distances above 0 and inside the support."""
    if code == GAUSSIAN:
        return 0.0 * squared - 1.0
    if code == UNIFORM:
        return 0.0 * squared
    if EPANECHNIKOV <= code <= TRIWEIGHT:
        return -2.0 * (code - EPANECHNIKOV + 1) / (1.0 - squared)
    distance = math.sqrt(squared)
    if code == EXPONENTIAL:
        return -1.0 / distance
    if code == TRIANGULAR:
        return -1.0 / (distance * (1.0 - distance))
    if code == TRICUBE:
        return -9.0 * distance / (1.0 - squared * distance)
    angle = 0.5 * math.pi
    return -angle * math.sin(angle * distance) / (distance * math.sin(angle * (1.0 - distance)))
