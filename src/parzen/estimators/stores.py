"""What a summary keeps of its rows, for each kind of estimate."""

from abc import ABC, abstractmethod
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth import Selection
from parzen.bandwidth.resolve import GIVEN
from parzen.errors import InputError
from parzen.estimators.base import Density
from parzen.estimators.binning import choose_bins
from parzen.estimators.edges import Request
from parzen.estimators.histogram import Histogram
from parzen.estimators.kde import kde
from parzen.estimators.steps import centres
from parzen.estimators.tally import Tally
from parzen.estimators.tiled import SLACK, TiledKDE
from parzen.inputs.sample import Sample
from parzen.inputs.sources import Census
from parzen.inputs.space import Space
from parzen.sums.tiles import Tiles

UNLIKE = "These summaries differ in their {}; only those with the same can be added."


class Store(ABC):
    """The rows of one space, in the form that one kind of estimate needs."""

    def __init__(self, space: Space) -> None:
        self.space, self.census = space, Census.empty(space.dim)

    @abstractmethod
    def add(self, sample: Sample, threads: int | None) -> None: ...

    @abstractmethod
    def merge(self, other: Any, shift: Floats) -> None:
        """Add a store of the same kind, whose coordinates are less than these by `shift`."""

    @abstractmethod
    def density(self, threads: int | None) -> Density: ...


class Smooth(Store):
    def __init__(self, space: Space, tiles: Tiles, tol: float) -> None:
        super().__init__(space)
        self.tiles, self.tol = tiles, tol

    @classmethod
    def of(cls, space: Space, factor: Floats, tol: float) -> "Smooth":
        """With origins a whole number of tiles from zero, so that any two lattices line up."""
        tiles, units = Tiles(factor, tol / SLACK), []
        for unit, side in zip(space.units, tiles.side.tolist(), strict=True):
            # A long integer's origin must also be a float exactly.
            step = Fraction(side).numerator * (2048 if unit.kind == "number" else 1)
            units.append(replace(unit, origin=round(Fraction(unit.origin, step)) * step))
        return cls(replace(space, units=tuple(units)), tiles, tol)

    def add(self, sample: Sample, threads: int | None) -> None:
        self.tiles.add(sample.points, sample.weights)

    def merge(self, other: "Smooth", shift: Floats) -> None:
        if self.tol != other.tol or not np.array_equal(self.tiles.factor, other.tiles.factor):
            raise InputError(UNLIKE.format("bandwidth or tol"))
        self.tiles.merge(other.tiles, tuple(map(round, (shift / self.tiles.side).tolist())))

    def density(self, threads: int | None) -> Density:
        width = Selection(self.tiles.factor, GIVEN)
        outline = kde(
            self.census.corners(self.space), bandwidth=width, tol=self.tol, threads=threads
        )
        return TiledKDE.of(outline, self.tiles, self.census)


class FixedBins(Store):
    def __init__(self, space: Space, tally: Tally) -> None:
        super().__init__(space)
        self.tally = tally

    def add(self, sample: Sample, threads: int | None) -> None:
        self.tally += Tally.of(sample, self.tally.bins, threads)

    def merge(self, other: "FixedBins", shift: Floats) -> None:
        bins, theirs = self.tally.bins, other.tally.bins
        if bins.shape != theirs.shape or any(
            (np.abs(its + by - own) > 1e-6 * np.diff(own).min()).any()
            for own, its, by in zip(bins.edges, theirs.edges, shift, strict=True)
        ):
            raise InputError(UNLIKE.format("bins"))
        self.tally += replace(other.tally, bins=bins)

    def density(self, threads: int | None) -> Density:
        return Histogram(self.tally, self.space, threads=threads)


class OpenBins(Store):
    """Bins of a given width, wherever rows fall: the middle and the weight of each that has any."""

    def __init__(self, space: Space, widths: Floats, origins: Floats, held: Sample | None) -> None:
        super().__init__(space)
        self.widths, self.origins, self.held = widths, origins, held

    @classmethod
    def of(cls, space: Space, requests: list[Request]) -> "OpenBins":
        if any(r.width is None or np.isfinite([r.low, r.high]).any() for r in requests):
            raise InputError(
                "A summary cannot wait for the rows to set its bins. Give width and no limits, or "
                "fix the bins of every axis with edges or limits."
            )
        widths = np.array([request.width for request in requests])
        origins = [
            -float(unit.origin % Fraction(width)) if request.origin is None else request.origin
            for unit, request, width in zip(space.units, requests, widths.tolist(), strict=True)
        ]
        return cls(space, widths, np.array(origins) + 0.0, None)

    def add(self, sample: Sample, threads: int | None) -> None:
        held = self._gathered(sample, threads)
        self.held = self._gathered(Sample.joined([self.held, held]), threads) if self.held else held

    def merge(self, other: "OpenBins", shift: Floats) -> None:
        apart = (other.origins + shift - self.origins) / self.widths
        if (self.widths != other.widths).any() or (np.abs(apart - np.rint(apart)) > 1e-6).any():
            raise InputError(UNLIKE.format("bins"))
        if other.held:
            self.add(
                Sample.of(other.held.points + shift, other.held.weights, None, self.space), None
            )

    def density(self, threads: int | None) -> Density:
        assert self.held
        tally, census = self._tally(self.held, threads), self.census
        table = tally.table if census.weighted else np.rint(tally.table).astype(np.int64)
        tally = replace(tally, table=table, n=census.n, norm=census.norm)
        return Histogram(tally, self.space, threads=threads)

    def _tally(self, sample: Sample, threads: int | None) -> Tally:
        pairs = zip(self.widths.tolist(), self.origins.tolist(), strict=True)
        requests = [Request(width=width, origin=origin) for width, origin in pairs]
        return Tally.of(sample, choose_bins(requests, sample, 1, threads)[0], threads)

    def _gathered(self, sample: Sample, threads: int | None) -> Sample:
        tally = self._tally(sample, threads)
        table = tally.table[1:-1].reshape(tally.bins.shape)
        places = table.nonzero()
        middles = [centres(axis)[at] for axis, at in zip(tally.bins.edges, places, strict=True)]
        return Sample.of(np.stack(middles, axis=1), frozen(table[places]), None, self.space)
