"""Few rows that stand for all of a source's, for choosing a bandwidth or bins."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from parzen.arrays import Floats, frozen, totals
from parzen.bandwidth import select_bandwidth
from parzen.bandwidth.ties import seems_untied
from parzen.inputs.sample import Sample
from parzen.inputs.sketches import Draw
from parzen.inputs.sources import Census, Source, weight_of
from parzen.sums.condense import condense

T = TypeVar("T")

_CELLS_A_BANDWIDTH = 64


def on_stand_in(source: Source, task: Callable[[Sample, Census], T]) -> T:
    """`task` where the rows are: on all of them if they are few, and otherwise on a stand-in.

    In 1-D that is every row, gathered into fine cells. Above, it is an even draw from all chunks,
    whose effective size is then less than the census's.
    """

    def first(draw: Draw, census: Census) -> tuple[T] | tuple[float, float, bool]:
        sample = draw.sample
        if draw.whole or sample.dim > 1 or sample.low[0] == sample.high[0]:
            return (task(sample if draw.whole else draw.spanning(census), census),)
        width = float(select_bandwidth(sample).value) * (sample.n / census.n) ** 0.2
        return float(np.median(sample.points)), width / _CELLS_A_BANDWIDTH, seems_untied(sample)

    found = source.reduce(Draw.of, operator.add, first)
    if len(found) == 1:
        return found[0]  # type: ignore[no-any-return]
    (origin, cell, untied), threads, space = found, source.threads, source.space

    def gathered(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """One row for each cell. A cell whose rows are equal keeps their value."""
        _, firsts, places = np.unique(np.floor((x - origin) / cell), True, True)
        masses = totals(places, weights)
        return x[firsts] + totals(places, weights * (x - x[firsts][places])) / masses, masses

    def cells(sample: Sample, _: int) -> tuple[Floats, Floats]:
        frame = np.array([origin]), np.array([[1 / cell]])
        centres, shares = condense(sample.points, sample.shares, *frame, threads)
        return gathered(centres[:, 0], shares * weight_of(sample))

    def second(merged: tuple[Floats, Floats], census: Census) -> T:
        x, weights = merged
        counts = frozen(np.round(weights * (census.n_effective / census.total), 6).clip(1e-6))
        x[[0, -1]] = census.low[0], census.high[0]
        return task(replace(Sample.of(x[:, None], counts, counts, space), gathered=untied), census)

    return source.reduce(  # type: ignore[no-any-return]
        cells, lambda a, b: gathered(*map(np.concatenate, zip(a, b, strict=True))), second
    )
