"""Averaged shifted histograms (Scott, 1985), from the counts in each bin's parts.

Each run of `shifts` parts is a bin of one of the shifted histograms, cut short at the outermost
edges so that no mass leaves them. One shift gives the plain histogram.
"""

from collections.abc import Sequence

import numpy as np

from parzen.arrays import Floats


def spread(shares: Floats, edges: Sequence[Floats], shifts: int) -> Floats:
    """The mass of each part, once the shifted histograms are averaged."""
    for axis, widths in enumerate(map(np.diff, edges if shifts > 1 else ())):
        heights = _run_sums(np.moveaxis(shares, axis, -1), shifts) / _run_sums(widths, shifts)
        shares = np.moveaxis(_run_means(heights, shifts) * widths, -1, axis)
    return np.ascontiguousarray(shares)


def retained(edges: Floats, shifts: int) -> Floats:
    """The fraction of each part's own count that `spread` leaves in it, along one axis."""
    widths = np.diff(edges)
    if shifts == 1:
        return np.ones(len(widths))
    return _run_means(1 / _run_sums(widths, shifts), shifts) * widths


def _run_means(runs: Floats, length: int) -> Floats:
    """For each part, the mean over the runs that hold it."""
    return _run_sums(runs, length)[..., length - 1 : runs.shape[-1]] / length


def _run_sums(values: Floats, length: int) -> Floats:
    """The sum of every run of `length` that overlaps the last axis.

    A run is the end of one block and the start of the next, so nothing is subtracted and a small
    weight survives beside a huge one.
    """
    *others, count = values.shape
    padded = np.zeros((*others, (count // length + 3) * length))
    padded[..., length - 1 : length - 1 + count] = values
    blocks = padded.reshape(*others, -1, length)
    sums = np.cumsum(blocks[..., ::-1], axis=-1)[..., :-1, ::-1]
    sums[..., 1:] += np.cumsum(blocks[..., 1:, :-1], axis=-1)
    return sums.reshape(*others, -1)[..., : count + length - 1]
