"""Masses from a smooth 1-D log density, to a relative error however small they are."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Legendre

from parzen.arrays import Floats, frozen
from parzen.threads import map_slices

LogDensity = Callable[[Floats], Floats]  # of (m,) coordinates

# Lobatto's rule has the ends among its nodes, so it sees a mass that crowds against one.
_POLYNOMIAL = Legendre.basis(8)
_NODES = np.concatenate([[-1], _POLYNOMIAL.deriv().roots(), [1]])
_RULE = 1 / (72 * _POLYNOMIAL(_NODES) ** 2)
_TAME = 3.0  # the rule is exact to round-off while the log varies by no more than this
_NEGLIGIBLE = 40.0


def log_integrals(log_density: LogDensity, low: Floats, high: Floats) -> Floats:
    """Logs of the masses of finite intervals, none of which hides a peak between its ends."""
    logs = np.full(len(low), -math.inf)

    def run(part: slice) -> None:
        found = logs[part]
        owners = np.flatnonzero(high[part] > low[part])
        starts, stops = low[part][owners], high[part][owners]
        while owners.size:
            widths, middles = stops - starts, starts / 2 + stops / 2
            nodes = middles[:, None] + widths[:, None] / 2 * _NODES
            nodes[:, 0], nodes[:, -1] = starts, stops
            values = log_density(frozen(nodes.ravel())).reshape(nodes.shape)
            top = np.maximum(values.max(axis=1), -1e308)
            with np.errstate(divide="ignore"):
                pieces = top + np.log(np.exp(values - top[:, None]) @ _RULE) + np.log(widths)
            guess = found.copy()
            np.logaddexp.at(guess, owners, pieces)
            # A steep piece is overrated, by less than the ratio of its width to an ulp.
            rough = (values.min(axis=1) < top - _TAME - 1e-12 * np.abs(top)) & (top > -1e308)
            rough &= (pieces > guess[owners] - _NEGLIGIBLE) & (starts < middles) & (middles < stops)
            np.logaddexp.at(found, owners[~rough], pieces[~rough])
            owners, middles = np.tile(owners[rough], 2), middles[rough]
            starts, stops = np.append(starts[rough], middles), np.append(middles, stops[rough])

    map_slices(run, len(low), 300.0, threads=1)
    return logs


class Cumulative:
    """The tails of a density that has no feature finer than the gaps between `knots`.

    Past the knots it falls away, and counts for nothing after a further `margin`.
    """

    def __init__(self, log_density: LogDensity, knots: Floats, margin: float) -> None:
        self._log_density, self._knots, self._margin = log_density, knots, margin
        edges = np.concatenate([[knots[0] - margin], knots, [knots[-1] + margin]])
        panels = log_integrals(log_density, edges[:-1], edges[1:])
        self._below = np.append(-math.inf, np.logaddexp.accumulate(panels[:-1]))
        self._above = np.append(np.logaddexp.accumulate(panels[:0:-1])[::-1], -math.inf)

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        knots, cell = self._knots, self._knots.searchsorted(x)
        if upper:
            stops = np.where(cell < len(knots), knots.take(cell, mode="clip"), x + self._margin)
            return np.asarray(
                np.logaddexp(self._above[cell], log_integrals(self._log_density, x, stops))
            )
        starts = np.where(cell > 0, knots[cell - 1], x - self._margin)
        return np.asarray(
            np.logaddexp(self._below[cell], log_integrals(self._log_density, starts, x))
        )
