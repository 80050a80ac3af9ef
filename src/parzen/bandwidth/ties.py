"""Repeated values: the step that data were rounded to, and values that are heaped."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from parzen.arrays import Bools, Floats
from parzen.bandwidth.statistics import sort_with, spread_rows
from parzen.inputs.sample import Sample

_ALWAYS_SORTED = 1 << 16  # a longer column is sorted only if some of its rows are seen to tie
_GLANCE = 1 << 13
_NOISE = 1e-6  # of a typical gap: values this close differ by round-off alone


class Distinct(NamedTuple):
    """An axis's distinct values in order."""

    values: Floats
    shares: Floats | None  # None if equal
    step: float  # to which the values seem to be rounded; 0 if none repeats

    def deviation(self, n: float) -> float:
        """The standard deviation, with divisor n - 1."""
        values, span = self.values, float(self.values[-1] - self.values[0])
        shares = np.full(len(values), 1 / len(values)) if self.shares is None else self.shares
        offsets = (values - values[len(values) // 2]) / span
        offsets -= shares @ offsets
        return span * math.sqrt(shares @ (offsets * offsets) * n / (n - 1))

    def heaped(self, n: float) -> Bools:
        """Which values are point masses, such as rainfall's zeros, far above both neighbours."""
        if not self.step or self.shares is None:
            return np.zeros(len(self.values), bool)
        return self.shares > 4 * _beside(self.shares) + 6 / n

    def flattened(self, n: float) -> "Distinct":
        """With each point mass cut down to its neighbours' level."""
        if self.shares is None or not (heaped := self.heaped(n)).any():
            return self
        shares = np.where(heaped, _beside(self.shares), self.shares)
        return Distinct(self.values, shares / shares.sum(), self.step)

    def independent_size(self, n: float) -> float:
        """How many of the n rows are independent, to judge by how ragged the shares are.

        Rounding alone leaves this at n. Duplicated rows and favourite values lower it.
        """
        shares = self.shares
        if shares is None or (size := float(1 / (shares @ shares))) > 0.9 * n:
            return n
        gaps = np.diff(self.values)
        near = np.minimum(gaps[1:], gaps[:-1])
        ratios = np.minimum(np.maximum(gaps[1:], gaps[:-1]), 4.5 * near) / near
        if np.sum(shares[1:-1] * (np.abs(ratios - np.rint(ratios)) < 0.15)) < 0.45:
            return size  # not on a lattice, even a warped one, so ties are no accident
        steps = sliding_window_view(np.pad(gaps, 2, "edge"), len(gaps)).min(axis=0)
        places = np.cumsum(np.rint(np.minimum(gaps, 4 * steps) / steps)).astype(np.int64)
        # Third differences remove a smooth density, and multiply the noise's variance by 20.
        ragged = np.convolve(np.bincount(np.append(0, places), shares), (1, -3, 3, -1))
        size = float(20 / (ragged @ ragged))
        return size if size < 0.7 * n else n


def seems_untied(sample: Sample, axis: int = 0) -> bool:
    """Whether a column is too long to sort for nothing, and a glance finds no ties that matter.

    Those are a heaped value, or so many that the rounding step could come near a bandwidth.
    """
    if len(sample.points) <= _ALWAYS_SORTED or sample.n > len(sample.points):
        return sample.gathered
    some = np.sort(sample.points[spread_rows(len(sample.points), _GLANCE), axis])
    return bool(
        np.count_nonzero(some[1:] == some[:-1]) < _GLANCE / 16 and (some[7:] > some[:-7]).all()
    )


def distinct_if_tied(sample: Sample) -> Distinct | None:
    return None if seems_untied(sample) else distinct_values(sample)


def distinct_values(sample: Sample, axis: int = 0) -> Distinct:
    values, order = sort_with(sample.points[:, axis], sample.shares is not None)
    shares = None if sample.shares is None else sample.shares[order]
    counts = None if sample.counts is None else sample.counts[order]
    if not (differs := values[1:] != values[:-1]).all():
        values, shares, counts = _merged(differs, values, shares, counts)
    gaps = values[1:] - values[:-1]
    ordered = np.sort(gaps[:: 1 + len(gaps) // _ALWAYS_SORTED])
    if not ordered.size:
        return Distinct(values[:1], None, 0.0)
    # Distant clusters have huge gaps too, so a gap must also be near the values' last digits.
    typical = ordered[(len(ordered) - 1) * 9 // 10]
    apart = gaps > _NOISE * typical
    if not apart.all():
        apart |= gaps > 1e-11 * np.maximum(np.abs(values[1:]), np.abs(values[len(values) // 2]))
    if apart.all() and sample.n == len(values):
        return Distinct(values, shares, 0.0)
    if counts is None or not apart.all():
        values, shares, counts = _merged(apart, values, shares, counts)
    return Distinct(values, shares, _step(values, counts))


def _merged(
    apart: Bools, values: Floats, shares: Floats | None, counts: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Each run of sorted values that are not `apart`, as one."""
    starts = np.flatnonzero(np.append(True, apart))
    lengths = np.diff(starts, append=float(len(values)))
    shares = lengths / len(values) if shares is None else np.add.reduceat(shares, starts)
    return values[starts], shares, lengths if counts is None else np.add.reduceat(counts, starts)


def rounding_steps(sample: Sample) -> Floats:
    """The step to which each axis seems to be rounded, or 0 where values do not repeat."""
    return np.array(
        [
            0.0 if seems_untied(sample, axis) else distinct_values(sample, axis).step
            for axis in range(sample.dim)
        ]
    )


def _step(distinct: Floats, repeats: Floats) -> float:
    """The lower quartile of the gaps between distinct values."""
    tied = repeats > 1
    # Where nearly all values repeat, the few that were not rounded must not set the step. The
    # commonest value has no say in this, or zeros among continuous values would pass.
    if np.count_nonzero(tied) > 2 and repeats[tied].sum() - repeats.max() > 3 * np.sum(~tied):
        distinct = distinct[tied]
    gaps = np.sort(distinct[1:] - distinct[:-1])
    return float(gaps[(len(gaps) - 1) // 4])


def _beside(shares: Floats) -> Floats:
    padded = np.concatenate([[0], shares, [0]])
    return np.asarray(np.maximum(padded[:-2], padded[2:]))
