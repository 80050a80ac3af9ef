"""The inverse of any 1-D distribution function, by Newton's method on the log of its tail."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Bools, Floats, Ints, frozen

_ROUND_OFF = 1e-13
_FEW = 64  # this many quantiles are solved to round-off, whatever the tolerance
_IN_CACHE = 1 << 15
_TABLE = 2048  # even levels in each half, between which many quantiles are interpolated


@dataclass(frozen=True)
class Distribution:
    """What it takes to find quantiles. The functions take (m,) finite coordinates."""

    log_tail: Callable[[Floats, bool], Floats]  # of the mass above if true, else below
    logpdf: Callable[[Floats], Floats]
    support: tuple[float, float]  # may be infinite
    landmarks: Floats  # two or more increasing points, spread over the mass
    smooth_over: float = 0.0  # a distance within which the density can hide no feature

    def ppf(self, p: Floats, tolerance: float) -> Floats:
        """Points whose nearer tail is within a relative `tolerance` of that of each of `p`."""
        tolerance = max(tolerance if len(p) > _FEW else 0, _ROUND_OFF)
        halves = _Half(self, 1, tolerance), _Half(self, -1, tolerance)
        if len(p) < 8 * _TABLE:
            return _by_halves(p, lambda side, mass, _: halves[side].from_landmarks(mass))

        (lower, lower_sure), (upper, upper_sure) = (half.table for half in halves)
        # Cells are numbered from the lower end; the two halves meet at the median.
        starts = np.concatenate([lower[:-1], -upper[:0:-1], [0.0]])
        slopes = np.concatenate([np.diff(lower), np.diff(upper)[::-1], [0.0]])
        unsure = ~np.concatenate([lower_sure, upper_sure[::-1], [False]])
        found, doubts = np.empty(len(p)), []
        for start in range(0, len(p), _IN_CACHE):
            place = p[start : start + _IN_CACHE] * (2 * _TABLE)
            cell = place.astype(np.int64)
            place -= cell
            place *= slopes.take(cell)
            np.add(place, starts.take(cell), out=found[start : start + _IN_CACHE])
            doubts.append(start + np.flatnonzero(unsure.take(cell)))
        rows = np.concatenate(doubts)
        guesses = found.take(rows)
        found[rows] = _by_halves(
            p.take(rows),
            lambda side, mass, some: halves[side].correct(mass, guesses[some] * (1 - 2 * side)),
        )
        return found


def _by_halves(p: Floats, invert: Callable[[int, Floats, Ints], Floats]) -> Floats:
    """invert(side, tail masses, rows) for each side of the median, where 1 is mirrored."""
    found, above = np.empty(len(p)), p > 0.5
    if (rows := np.flatnonzero(~above)).size:
        found[rows] = invert(0, p.take(rows), rows)
    if (rows := np.flatnonzero(above)).size:
        found[rows] = -invert(1, 1 - p.take(rows), rows)
    return found


class _Half:
    """The lower tail of a distribution, or with `sign` -1, that of its mirror image."""

    def __init__(self, whole: Distribution, sign: int, tolerance: float) -> None:
        self._whole, self._sign, self._tolerance = whole, sign, tolerance
        self._start, self._end = (sign * end for end in whole.support[::sign])

    @cached_property
    def table(self) -> tuple[Floats, Bools]:
        """Quantiles at even levels, and between which a straight line keeps the tolerance."""
        levels = np.maximum(np.arange(_TABLE + 1), 0.5) * (0.5 / _TABLE)
        x = _Half(self._whole, self._sign, self._tolerance / 4).from_landmarks(levels)
        width = np.diff(x)
        sure = width < self._whole.smooth_over
        for share in (0.25, 0.75):
            goal = np.log(levels[:-1] + share * np.diff(levels))
            sure &= np.abs(self._log_mass(x[:-1] + share * width) - goal) < self._tolerance / 2
        sure[0] = False
        return x, sure

    def correct(self, mass: Floats, x: Floats) -> Floats:
        """Quantiles, from guesses `x` that were read off the table."""
        tabled = mass * (2 * _TABLE) >= 1
        x[~tabled] = self.from_landmarks(mass[~tabled])
        goal, table = np.log(mass[tabled]), self.table[0]
        cell = np.minimum(mass[tabled] * (2 * _TABLE), _TABLE - 1).astype(np.int64)
        x[tabled] = self._solve(goal, x[tabled], table.take(cell), table.take(cell + 1))
        return x

    def _log_mass(self, x: Floats) -> Floats:
        return self._whole.log_tail(frozen(x if self._sign > 0 else -x), self._sign < 0)

    def from_landmarks(self, mass: Floats) -> Floats:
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
            found[rows] = x
            going = np.flatnonzero((miss > self._tolerance) & (last > 0))
            if not going.size:
                break
            if going.size < rows.size:
                state: tuple[Any, ...] = rows, goal, x, low, high, logs, miss, last
                rows, goal, x, low, high, logs, miss, last = (a.take(going) for a in state)
            low, high = np.where(logs < goal, x, low), np.where(logs < goal, high, x)
            middle = low / 2 + high / 2
            log_density = self._whole.logpdf(frozen(self._sign * x))
            with np.errstate(over="ignore", invalid="ignore"):
                newton = x + (goal - logs) * np.exp(logs - log_density)
            # A step of less than an ulp is rounded up, so that it closes the bracket.
            newton = np.where(newton == x, np.nextafter(x, middle), newton)
            trusted = (low < newton) & (newton < high) & (miss < 0.7 * last)
            # Where no float is left inside the bracket, its upper end is the answer.
            is_open = (low < middle) & (middle < high)
            x, last = np.where(trusted, newton, np.where(is_open, middle, high)), miss * is_open
        return found
