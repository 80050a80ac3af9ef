"""Fewer rows that stand for a sample, and the further rows that a circle or an edge implies."""

import math

import numpy as np

from parzen.arrays import Floats, Ints
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.statistics import spread_rows
from parzen.inputs.sample import Sample

_MOST_IMAGES = 30  # for each row


def equal_or(shares: Floats | None, rows: int) -> Floats:
    return np.full(rows, 1 / rows) if shares is None else shares


def pick(shares: Floats, most: int) -> tuple[Ints, Floats]:
    """A systematic draw of `most` rows by weight: which they are, and how often each came."""
    ends = np.cumsum(shares)
    marks = (np.arange(most) + np.random.default_rng(0).random(most)) * (ends[-1] / most)
    rows, times = np.unique(ends[:-1].searchsorted(marks), return_counts=True)
    return rows, times.astype(np.float64)


def thinned(sample: Sample, most: int) -> Sample:
    """At most `most` rows with the same distribution."""
    if len(sample.points) <= most:
        return sample
    if sample.shares is None:
        return Sample.of(sample.points[spread_rows(len(sample.points), most)])
    rows, times = pick(sample.shares, most)
    counts = None if sample.counts is None else np.minimum(times, sample.counts[rows])
    return Sample.of(sample.points[rows], times, counts)


def images(
    problem: Problem, points: Floats, shares: Floats, reach: Floats
) -> tuple[Floats, Floats]:
    """The rows' copies a period away or mirrored in a bound, as far as `reach` along each axis."""
    rows, dim = points.shape
    for axis in range(dim):
        period = math.inf if problem.periods is None else problem.periods[axis]
        ends = [] if problem.bounds is None else problem.bounds[axis].tolist()
        column = points[:, axis]
        moved = [(end - column) + end for end in ends if math.isfinite(end)]
        if period < math.inf:
            turns = range(1, math.ceil(min(reach[axis] / period, 4)) + 1)
            moved = [column + sign * turn * period for turn in turns for sign in (-1, 1)]
        low, high = column.min() - reach[axis], column.max() + reach[axis]
        near = [np.flatnonzero((low <= copy) & (copy <= high)) for copy in moved]
        # Corners multiply with the dimension; past this limit the last axes go without.
        if near and len(points) + sum(map(len, near)) <= _MOST_IMAGES * rows:
            taken = np.concatenate([np.arange(len(points)), *near])
            places = [copy[kept] for copy, kept in zip(moved, near, strict=True)]
            points, shares = points[taken], shares[taken]
            points[:, axis] = np.concatenate([column, *places])
    return points[rows:], shares[rows:]
