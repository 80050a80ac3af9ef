"""A bounded, even draw from the rows of a source."""

from dataclasses import dataclass, replace

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.inputs.sample import Sample
from parzen.inputs.sources import Census, weight_of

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
        return cls(sample.take(rng.choice(rows, size, replace=False)), ranks, size == rows)

    def spanning(self, census: Census) -> Sample:
        """The rows, and at next to no weight the corners of all those that they were drawn from."""
        sample = self.sample
        faint = frozen(np.full(2, 1e-9 * weight_of(sample) / len(sample.points)))
        return Sample.joined([sample, replace(census.corners(sample.space), weights=faint)])

    def __add__(self, other: "Draw") -> "Draw":
        ranks = np.concatenate([self.ranks, other.ranks])
        kept = np.argsort(ranks, kind="stable")[: _room(self.sample)]
        whole = self.whole and other.whole and len(kept) == len(ranks)
        return Draw(Sample.joined([self.sample, other.sample]).take(kept), ranks[kept], whole)


def _room(sample: Sample) -> int:
    return min(MOST_ROWS, _MOST_VALUES // sample.dim)
