"""Bootstrap confidence bands, taken on the square root of the density.

There the noise is nearly the same at every height, so a band is never negative and keeps its
coverage where the data thin out.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from parzen.arrays import Floats, Ints, totals
from parzen.inputs.sample import Sample


class Band(NamedTuple):
    lower: Any
    upper: Any


def band_ends(density: Floats, replicates: Floats, level: float, simultaneous: bool) -> Floats:
    """(m, 2) ends about (m,) densities, from (resamples, m) bootstrap densities."""
    root = np.sqrt(density)
    errors = np.abs(np.sqrt(replicates, out=replicates) - root)
    half = np.quantile(errors.max(axis=1) if simultaneous else errors, level, 0, method="higher")
    return np.asarray(np.stack([np.maximum(root - half, 0), root + half], axis=1) ** 2)


def resampled_weights(
    sample: Sample, resamples: int, rng: np.random.Generator, groups: Ints | None = None
) -> Iterator[Floats]:
    """Each row's weight in each resample of the observations, or each group of rows'."""
    weights = np.ones(len(sample.points)) if sample.shares is None else sample.shares
    sizes = np.ones(len(weights)) if sample.counts is None else sample.counts
    if groups is not None:
        # A group counts as that many equal observations as give its total the same variance.
        weights = np.maximum(weights, 1e-150)
        squares, weights = totals(groups, weights**2 / sizes), totals(groups, weights)
        sizes = weights**2 / squares
    for _ in range(resamples):
        yield rng.multinomial(round(sizes.sum()), sizes / sizes.sum()) * (weights / sizes)
