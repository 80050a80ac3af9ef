"""The counts behind a histogram. Tallies of separate rows add, so chunks can be counted apart."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from parzen.arrays import Array
from parzen.errors import InputError
from parzen.inputs.sample import Sample
from parzen.sums.bins import Bins


@dataclass(frozen=True, eq=False)
class Tally:
    """The weight of some rows at each place of `bins`."""

    bins: Bins
    table: Array  # integers, unless the rows have weights
    n: int  # observations, those outside the edges included
    outside: int
    norm: float  # the root of the observations' summed squared weights

    @classmethod
    def of(cls, sample: Sample, bins: Bins, threads: int | None = None) -> "Tally":
        table = bins.count(sample.points, sample.weights, threads)
        assert table is not None  # a sample is finite
        with np.errstate(over="ignore"):
            norm = float(table.sum()) / math.sqrt(sample.n_effective)
        if norm == math.inf:
            raise InputError("The weights add up to more than a float holds; scale them down.")
        if sample.counts is not None and not sample.weighted:
            table = table.astype(np.int64)
        outside = _count_outside(table, bins, sample.points, sample.counts, threads)
        return cls(bins, table, sample.n, outside, norm)

    @classmethod
    def of_clean(cls, rows: Any, weights: Any, bins: Bins, threads: int | None) -> "Tally | None":
        """The tally of unchecked rows, without copying them; None if they need `read_sample`."""
        norm = math.sqrt(len(rows))
        if weights is not None:
            plain = type(weights) is np.ndarray and weights.dtype == np.float64
            if not (plain and weights.shape == (len(rows),) and weights.min() > 0):
                return None
            with np.errstate(over="ignore"):
                norm = float(np.linalg.norm(weights))
        if not 1e-100 < norm < 1e100 or (table := bins.count(rows, weights, threads)) is None:
            return None
        return cls(bins, table, len(rows), _count_outside(table, bins, rows, None, threads), norm)

    @property
    def total(self) -> float:
        return float(self.table.sum())

    @property
    def n_effective(self) -> float:
        """Kish's effective size."""
        whole = self.table.dtype.kind == "i"
        return float(self.n) if whole else min((self.total / self.norm) ** 2, float(self.n))

    def regrouped(self, axes: list[int], inside: Array) -> "Tally":
        """The same rows on some of the axes, where they fill the bins as `inside`."""
        table = np.concatenate([[self.table[0] + self.table[-1]], inside.ravel(), [0]])
        bins = Bins([self.bins.edges[axis] for axis in axes])
        return Tally(bins, table, self.n, self.outside, self.norm)

    def part(self, axes: list[int], inside: Array) -> "Tally":
        """Only the rows that make up `inside`. With weights, their number is an estimate."""
        share, bins = inside.sum() / self.total, Bins([self.bins.edges[axis] for axis in axes])
        n, norm = max(round(self.n * share), 1), self.norm * math.sqrt(share)
        return Tally(bins, np.pad(inside.ravel(), 1), n, 0, norm)

    def __add__(self, other: "Tally") -> "Tally":
        ours, theirs = self.bins, other.bins
        if ours.shape != theirs.shape or not all(map(np.array_equal, ours.edges, theirs.edges)):
            raise InputError("These counts have different edges; count both on the same ones.")
        n, outside = self.n + other.n, self.outside + other.outside
        return Tally(ours, self.table + other.table, n, outside, math.hypot(self.norm, other.norm))


def _count_outside(table: Array, bins: Bins, rows: Any, counts: Any, threads: int | None) -> int:
    """The observations outside the edges, which a table of weights does not tell."""
    ends: Any = table
    if table.dtype.kind == "f" and table[0] + table[-1] > 0:
        ends = Bins([axis[[0, -1]] for axis in bins.edges]).count(rows, counts, threads)
    return int(ends[0] + ends[-1])
