"""Roots and minima of a function of the bandwidth, sought in its logarithm.

SciPy has both, but importing its optimisers takes longer than a small estimate's whole process.
"""

import math
from collections.abc import Callable

import numpy as np

from parzen.arrays import Floats

_GOLDEN = (3 - math.sqrt(5)) / 2


def ladder(least: float, most: float, steps_an_octave: int) -> Floats:
    """Increasing bandwidths in geometric steps, both ends included."""
    octaves = math.log2(most / least)
    steps = max(2, math.ceil(octaves * steps_an_octave - 1e-6))
    rungs: Floats = least * np.exp2(np.arange(steps + 1) * (octaves / steps))
    rungs[-1] = most
    return rungs


def lowest_dip(values: Floats) -> int:
    """The index of the lowest local minimum, the last value included; 0 if there is none.

    Ties make a criterion fall without limit as the bandwidth shrinks, so that end never competes.
    """
    later = np.append(values[2:], np.inf)
    dips = 1 + np.flatnonzero((values[1:] < values[:-1]) & (values[1:] <= later))
    return int(dips[values[dips].argmin()]) if dips.size else 0


def vertex(rungs: Floats, values: Floats, index: int) -> tuple[float, float]:
    """The lowest point of the parabola through a ladder's least value and its neighbours."""
    if index in (0, len(rungs) - 1):
        return float(rungs[index]), float(values[index])
    before, at, after = values[index - 1 : index + 2].tolist()
    shift = (before - after) / (2 * (before - 2 * at + after))
    return float(rungs[index] * (rungs[1] / rungs[0]) ** shift), at - shift * (before - after) / 4


def refine_root(
    function: Callable[[float], float], low: float, high: float, at_low: float, at_high: float
) -> float:
    """The root between two bandwidths where the sign differs, by the Illinois method."""
    kept, latest = low, high
    at_kept, at_latest = at_low, at_high
    while abs(at_latest) > 1e-9 and abs(kept / latest - 1) > 1e-9:
        guess = latest * (kept / latest) ** (at_latest / (at_latest - at_kept))
        value = function(guess)
        if (value > 0) == (at_latest > 0):
            at_kept /= 2
        else:
            kept, at_kept = latest, at_latest
        latest, at_latest = guess, value
    return latest


def refine_minimum(
    function: Callable[[float], float], rungs: Floats, values: Floats, index: int
) -> float:
    """The minimum next to `rungs[index]`, to about 0.1%; a rung at either end is returned as is."""
    centre = float(rungs[index])
    if index in (0, len(rungs) - 1):
        return centre
    a, b, c = (math.log(rungs[index + k] / centre) for k in (-1, 0, 1))
    at_a, at_b, at_c = values[index - 1 : index + 2].tolist()
    while c - a > 2e-3:
        left, right = (b - a) * (at_c - at_b), (c - b) * (at_a - at_b)
        if 0 < left + right < math.inf and 0.05 < (b - a) / (c - a) < 0.95:
            step = ((c - b) * right - (b - a) * left) / (2 * (left + right))  # a parabola's vertex
            if abs(step) < 5e-4 and c - a < 0.1:
                return centre * math.exp(b + step)
        else:
            step = 0.0
        if abs(step) < 5e-4:
            step = _GOLDEN * (c - b if c - b > b - a else a - b)
        value = function(centre * math.exp(b + step))
        if value < at_b:
            a, at_a, c, at_c = (b, at_b, c, at_c) if step > 0 else (a, at_a, b, at_b)
            b, at_b = b + step, value
        elif step > 0:
            c, at_c = b + step, value
        else:
            a, at_a = b + step, value
    return centre * math.exp(b)
