"""A summary of a stream: it takes chunks in any order, adds to others, and gives a density."""

import copy
import os
from dataclasses import replace
from typing import Any, Self

import numpy as np

from parzen.errors import InputError
from parzen.estimators.base import Density
from parzen.estimators.binning import choose_bins
from parzen.estimators.edges import read_requests
from parzen.estimators.kde import kde
from parzen.estimators.stores import UNLIKE, FixedBins, OpenBins, Smooth, Store
from parzen.estimators.tally import Tally
from parzen.inputs.sample import Sample, drops_missing
from parzen.inputs.sources import check_complete, read_chunk, space_of
from parzen.inputs.space import Space
from parzen.sums.options import check_tol
from parzen.sums.tiles import SMALLEST_TOL


class Summary:
    """All that a density needs of any number of rows, in memory that does not grow with them.

    Give `bandwidth` or `covariance` for a Gaussian estimate, up to 3-D. For a histogram, give
    `width` (and `origin`), edges as `bins`, or `limits` and a number of `bins`.
    """

    def __init__(
        self,
        *,
        bandwidth: Any = None,
        covariance: Any = None,
        bins: Any = None,
        width: Any = None,
        origin: Any = None,
        limits: Any = None,
        missing: str = "raise",
        tol: float = 1e-6,
        threads: int | None = None,
    ) -> None:
        self._smoothing = {"bandwidth": bandwidth, "covariance": covariance}
        self._binning = {"bins": bins, "width": width, "origin": origin, "limits": limits}
        self._smooth = bandwidth is not None or covariance is not None
        if self._smooth == any(value is not None for value in self._binning.values()):
            raise InputError(
                "Give a summary bandwidth or covariance for a kernel estimate, or else width or "
                "bins for a histogram."
            )
        if isinstance(bandwidth, str) or callable(bandwidth):
            raise InputError(
                f"bandwidth is {bandwidth!r}, but a summary needs it before it has seen the rows. "
                "Give a number, such as select_bandwidth finds on a sample."
            )
        self._tol, self._drop, self._threads = check_tol(tol), drops_missing(missing), threads
        if self._smooth and self._tol < SMALLEST_TOL * 10:
            raise InputError(f"tol is {tol!r}; a summary keeps {SMALLEST_TOL * 10:g} or more.")
        self._store: Store | None = None

    @property
    def n(self) -> int:
        """The observations added so far."""
        return self._store.census.n if self._store else 0

    def add(self, chunk: Any, *, weights: Any = None, counts: Any = None) -> Self:
        """Take in more rows. If they are refused, the summary stays as it was."""
        space = self._store.space if self._store else space_of(chunk)
        if space is None:
            if not self._drop and len(chunk):
                raise InputError("Every row of data has a missing value; pass missing='drop'.")
            return self
        store = self._store or self._new_store(space)
        sample, census = read_chunk((chunk, weights, counts), store.space, self._threads)
        if not self._drop:
            check_complete(census)
        census = store.census + census
        if sample is not None:
            store.add(sample, self._threads)
        self._store, store.census = store, census
        return self

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        if self._store is None or other._store is None:
            return copy.deepcopy(self if other._store is None else other)
        ours, theirs = self._store, other._store
        kinds = [[unit.kind for unit in store.space.units] for store in (ours, theirs)]
        if type(ours) is not type(theirs):
            raise InputError(UNLIKE.format("kind"))
        if kinds[0] != kinds[1] or ours.space.names != theirs.space.names:
            raise InputError(UNLIKE.format("columns"))
        pairs = zip(theirs.space.units, ours.space.units, strict=True)
        shift = np.array([float(its.origin - own.origin) for its, own in pairs])
        moved = replace(
            theirs.census, low=theirs.census.low + shift, high=theirs.census.high + shift
        )
        total = copy.deepcopy(self)
        assert total._store
        total._store.merge(theirs, shift)
        total._store.census += moved
        return total

    def __radd__(self, other: object) -> "Summary":
        """Lets `sum` start from 0."""
        return copy.deepcopy(self) if other == 0 else NotImplemented

    def density(self) -> Density:
        """The estimate of the rows so far, which later chunks do not change."""
        if self._store is None or not self.n:
            raise InputError("The summary has no rows yet; add some first.")
        return self._store.density(self._threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `parzen.load` opens."""
        from parzen.estimators.saved import save

        save(self, path)

    def __repr__(self) -> str:
        return f"<Summary of {self.n:,} observations>"

    def _new_store(self, space: Space) -> Store:
        if not self._smooth:
            requests = read_requests(space, **self._binning)
            if all(request.fixed for request in requests):
                bins = choose_bins(requests, None, 1, None)[0]
                return FixedBins(space, Tally(bins, np.zeros(bins.places, np.int64), 0, 0, 0.0))
            return OpenBins.of(space, requests)
        if space.dim > 3:
            raise InputError(
                f"A kernel summary serves up to 3-D, and these rows are {space.dim}-D. Use a "
                "histogram's width, or pass a Dask collection to kde."
            )
        probe = kde(Sample.of(np.zeros((1, space.dim)), space=space), **self._smoothing)
        return Smooth.of(space, probe._sums.factor, self._tol)
