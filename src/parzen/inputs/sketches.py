"""A bounded, even draw from the rows of a source."""

from dataclasses import dataclass

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.inputs.sample import Sample

MOST_ROWS = 1 << 17
_MOST_VALUES = 1 << 22


@dataclass(frozen=True, eq=False)
class Draw:
    """The rows with the lowest of random ranks, so that draws from separate rows merge evenly."""

    sample: Sample
    ranks: Floats  # increasing
    whole: bool  # whether no row was left out

    @classmethod
    def of(cls, sample: Sample, number: int) -> "Draw":
        """From the chunk of that `number`; the same rows each time."""
        rng, rows = np.random.default_rng(number), len(sample.points)
        size = min(rows, _room(sample))
        # The lowest of `rows` exponential ranks, without drawing the others.
        ranks = np.cumsum(rng.standard_exponential(size) / (rows - np.arange(size)))
        return cls(take(sample, rng.choice(rows, size, replace=False)), ranks, size == rows)

    def __add__(self, other: "Draw") -> "Draw":
        ranks = np.concatenate([self.ranks, other.ranks])
        kept = np.argsort(ranks, kind="stable")[: _room(self.sample)]
        whole = self.whole and other.whole and len(kept) == len(ranks)
        return Draw(take(join(self.sample, other.sample), kept), ranks[kept], whole)


def take(sample: Sample, rows: Ints) -> Sample:
    beside = (None if a is None else frozen(a[rows]) for a in (sample.weights, sample.counts))
    return Sample.of(sample.points.take(rows, axis=0), *beside, space=sample.space)  # type: ignore[misc]


def join(first: Sample, second: Sample) -> Sample:
    """The rows of two chunks of one source."""
    weights, counts = (
        None if a is None or b is None else frozen(np.concatenate([a, b]))
        for a, b in ((first.weights, second.weights), (first.counts, second.counts))
    )
    return Sample.of(np.concatenate([first.points, second.points]), weights, counts, first.space)


def _room(sample: Sample) -> int:
    return min(MOST_ROWS, _MOST_VALUES // sample.dim)
