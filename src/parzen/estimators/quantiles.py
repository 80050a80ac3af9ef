"""The inverse of any 1-D distribution function, by Newton's method on the log of its tail."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parzen.arrays import Floats, Ints, frozen

_ROUND_OFF = 1e-13
_FEW = 64  # this many quantiles are solved to round-off, whatever the tolerance
_TABLE = 4096  # even levels in each half, between which many quantiles are interpolated


@dataclass(frozen=True)
class Distribution:
    """What it takes to find quantiles. The functions take (m,) finite coordinates."""

    log_tail: Callable[[Floats, bool], Floats]  # of the mass above if true, else below
    logpdf: Callable[[Floats], Floats]
    support: tuple[float, float]  # may be infinite
    landmarks: Floats  # two or more increasing points, spread over the mass

    def ppf(self, p: Floats, tolerance: float) -> Floats:
        """Points whose nearer tail is within a relative `tolerance` of that of each of `p`."""
        tolerance = max(tolerance if len(p) > _FEW else 0, _ROUND_OFF)
        found, above = np.empty(len(p)), p > 0.5
        if (rows := np.flatnonzero(~above)).size:
            found[rows] = _Half(self, 1, tolerance).invert(p.take(rows))
        if (rows := np.flatnonzero(above)).size:
            found[rows] = -_Half(self, -1, tolerance).invert(1 - p.take(rows))
        return found


class _Half:
    """The lower tail of a distribution, or with `sign` -1, that of its mirror image."""

    def __init__(self, whole: Distribution, sign: int, tolerance: float) -> None:
        self._whole, self._sign, self._tolerance = whole, sign, tolerance
        self._start, self._end = (sign * end for end in whole.support[::sign])

    def invert(self, mass: Floats) -> Floats:
        if len(mass) < 4 * _TABLE:
            return self._from_landmarks(mass)
        table = self._from_landmarks(np.maximum(np.arange(_TABLE + 2), 1) * (0.5 / _TABLE))
        place = mass * (2 * _TABLE)
        cell: Ints = place.astype(np.int64)
        place -= cell
        x = np.multiply(place, np.diff(table).take(cell), out=place)
        x += table.take(cell)
        with np.errstate(divide="ignore"):
            miss = self._log_mass(x) - np.log(mass)
        rows = np.flatnonzero(np.abs(miss, out=miss) > self._tolerance)
        rows, far = rows[cell[rows] > 0], rows[cell[rows] == 0]
        low, high = table[cell[rows]], table[cell[rows] + 1]
        x[rows] = self._solve(np.log(mass[rows]), x[rows], low, high)
        x[far] = self._from_landmarks(mass[far])
        return x

    def _log_mass(self, x: Floats) -> Floats:
        return self._whole.log_tail(frozen(x if self._sign > 0 else -x), self._sign < 0)

    def _from_landmarks(self, mass: Floats) -> Floats:
        x, inside = np.full(len(mass), self._start), mass > 0
        if not inside.any():
            return x
        goal = np.log(mass[inside])
        marks = self._sign * self._whole.landmarks[:: self._sign]
        logs = self._log_mass(marks)
        while logs[0] >= goal.min() and marks[0] > self._start:
            marks = np.append(max(self._step_out(marks[0], marks[-1]), self._start), marks)
            logs = np.append(self._log_mass(marks[:1]), logs)
        while logs[-1] < goal.max() and marks[-1] < self._end:
            marks = np.append(marks, min(self._step_out(marks[-1], marks[0]), self._end))
            logs = np.append(logs, self._log_mass(marks[-1:]))
        cell = np.maximum.accumulate(logs)[1:-1].searchsorted(goal)
        low, high = marks[cell], marks[cell + 1]
        with np.errstate(divide="ignore", invalid="ignore"):
            back = (logs[cell + 1] - goal) / (logs[cell + 1] - logs[cell])
        start = high - np.where((back > 0) & (back < 1), back, 0.5) * (high - low)
        x[inside] = self._solve(goal, start, low, high)
        return x

    @staticmethod
    def _step_out(end: float, other: float) -> float:
        outward = math.copysign(1, end - other)
        return float(end + outward * max(abs(end - other), math.ulp(end)))

    def _solve(self, goal: Floats, x: Floats, low: Floats, high: Floats) -> Floats:
        """Newton steps while they stay in the bracket and gain; bisection otherwise."""
        found, rows, last = x.copy(), np.arange(len(x)), np.full(len(x), np.inf)
        while rows.size:
            logs = self._log_mass(x)
            miss = np.abs(logs - goal)
            low, high = np.where(logs < goal, x, low), np.where(logs < goal, high, x)
            middle = low / 2 + high / 2
            found[rows] = np.where(miss <= self._tolerance, x, high)
            going = (miss > self._tolerance) & (low < middle) & (middle < high)
            if not going.all():
                state = rows, goal, x, low, high, middle, logs, miss, last
                rows, goal, x, low, high, middle, logs, miss, last = (a[going] for a in state)
                if not rows.size:
                    break
            log_density = self._whole.logpdf(frozen(self._sign * x))
            with np.errstate(over="ignore", invalid="ignore"):
                newton = x + (goal - logs) * np.exp(logs - log_density)
            # A step of less than an ulp is rounded up, so that it closes the bracket.
            newton = np.where(newton == x, np.nextafter(x, middle), newton)
            trusted = (low < newton) & (newton < high) & (miss < 0.7 * last)
            x, last = np.where(trusted, newton, middle), miss
        return found
