"""A weighted total of kernel sums, which keeps the accuracy contract as a whole."""

import math
import operator
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import Protocol

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.inputs.sample import Sample

_WORTH_SORTING = 4096  # queries
_NEGLIGIBLE = 1e-3  # of the tolerance


class Part(Protocol):
    """What a mixture needs of a sum. `KernelSum` says what each member means."""

    sample: Sample
    tol: float

    @property
    def log_peak(self) -> float: ...
    def axis_reach(self, depth: float) -> float: ...
    def pdf(self, queries: Floats) -> Floats: ...
    def logpdf(self, queries: Floats) -> Floats: ...
    def rough(self, queries: Floats) -> tuple[Floats, float]: ...
    def log_gradient(self, queries: Floats) -> Floats: ...
    def log_tail(self, x: Floats, upper: bool) -> Floats: ...
    def box_mass(self, low: Floats, high: Floats) -> Floats: ...


class Mixture:
    """The total of each part's density times its share. Shares are above 0, and need not sum to 1.

    A part answers only the queries that it reaches, and only as closely as the total needs.
    """

    def __init__(self, shares: Sequence[float], parts: Sequence[Part]) -> None:
        self._shares, self._parts = shares, parts
        self._log_shares = [math.log(share) for share in shares]

    def pdf(self, queries: Floats) -> Floats:
        if len(self._parts) == 1:
            values = self._parts[0].pdf(queries)
            return np.multiply(values, self._shares[0], out=values)
        if queries.shape[1] > 3:
            with np.errstate(over="ignore"):
                return np.exp(self.logpdf(queries))
        if len(self._parts) == 2 or len(queries) < _WORTH_SORTING:
            terms = (part.pdf(queries) for part in self._parts)
            scaled = (np.multiply(t, s, out=t) for t, s in zip(terms, self._shares, strict=True))
            return reduce(operator.iadd, scaled)
        order = np.argsort(queries[:, 0])
        ordered, total = queries.take(order, axis=0), np.zeros(len(queries))
        for index, rows in self._runs(ordered[:, 0]):
            total[rows] += self._shares[index] * self._parts[index].pdf(frozen(ordered[rows]))
        total[order] = total.copy()
        return total

    def logpdf(self, queries: Floats) -> Floats:
        if len(self._parts) == 1:
            return self._parts[0].logpdf(queries) + self._log_shares[0]
        return self._split(queries)[0]

    def log_gradient(self, queries: Floats) -> Floats:
        if len(self._parts) == 1:
            return self._parts[0].log_gradient(queries)
        slopes = np.zeros(queries.shape)
        for index, rows, fractions in self._split(queries)[1]:
            part = self._parts[index]
            if (matters := fractions > _NEGLIGIBLE * part.tol).any():
                at = np.arange(len(queries))[rows][matters]
                slopes[at] += fractions[matters, None] * part.log_gradient(frozen(queries[at]))
        return slopes

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        pairs = zip(self._log_shares, self._parts, strict=True)
        terms = (share + part.log_tail(x, upper) for share, part in pairs)
        return reduce(np.logaddexp, terms) if self._parts else np.full(len(x), -math.inf)

    def box_mass(self, low: Floats, high: Floats) -> Floats:
        masses = [part.box_mass(low, high) for part in self._parts]
        return np.asarray(np.dot(self._shares, masses))

    def _split(self, queries: Floats) -> tuple[Floats, Iterator[tuple[int, Ints | slice, Floats]]]:
        """The log density, and for each part some queries and its fraction of the total there."""
        peaks = np.add(self._log_shares, [part.log_peak for part in self._parts])
        total, floor, terms = np.zeros(len(queries)), 0.0, []
        heights = np.exp(peaks - peaks.max())
        for index, rows in self._reached(queries):
            values, lowest = self._parts[index].rough(frozen(queries[rows]))
            terms.append((index, rows, np.multiply(values, heights[index], out=values)))
            total[rows] += values
            floor += lowest * heights[index]
        # The second term covers the parts that were out of reach.
        floor += max(heights @ np.exp(np.negative(self._depths)) / self._slack, 1e-280)
        unsure = np.flatnonzero(total < floor)
        total[unsure] = math.inf
        logs, exact = np.log(total) + peaks.max(), []
        if unsure.size:
            pairs, at = zip(self._log_shares, self._parts, strict=True), frozen(queries[unsure])
            exact = [share + part.logpdf(at) for share, part in pairs]
            logs[unsure] = reduce(np.logaddexp, exact)

        def fractions() -> Iterator[tuple[int, Ints | slice, Floats]]:
            for index, rows, values in terms:
                yield index, rows, values / total[rows]
            for index, part_logs in enumerate(exact):
                yield index, unsure, np.exp(part_logs - np.maximum(logs[unsure], -1e308))

        return logs, fractions()

    def _reached(self, queries: Floats) -> Iterator[tuple[int, Ints | slice]]:
        """Each part that reaches some queries along the first axis, and which."""
        if len(self._parts) == 2 or len(queries) < _WORTH_SORTING:
            yield from ((index, slice(None)) for index in range(len(self._parts)))
            return
        order = np.argsort(queries[:, 0])
        yield from ((index, order[rows]) for index, rows in self._runs(queries[order, 0]))

    def _runs(self, ordered: Floats) -> Iterator[tuple[int, Ints | slice]]:
        """The same, among sorted coordinates. A part may come more than once."""
        for index, spans in enumerate(self._spans):
            starts, stops = ordered.searchsorted(spans[0]), ordered.searchsorted(spans[1], "right")
            long = stops - starts >= _WORTH_SORTING
            yield from (
                (index, slice(*ends)) for ends in zip(starts[long], stops[long], strict=True)
            )
            stops, lengths = stops[~long], (stops - starts)[~long]
            if count := lengths.sum():
                yield index, np.repeat(stops - lengths.cumsum(), lengths) + np.arange(count)

    @property
    def _slack(self) -> float:
        return max(self._parts[0].tol, 1e-17)

    @cached_property
    def _depths(self) -> list[float]:
        """How far, in logs, each part's kernels fall before they count for nothing."""
        return [math.log(100 * len(part.sample.points) / self._slack) for part in self._parts]

    @cached_property
    def _spans(self) -> list[Floats]:
        """For each part, (2, k) disjoint intervals that hold all it reaches."""
        spans = []
        for part, depth in zip(self._parts, self._depths, strict=True):
            column, reach = np.sort(part.sample.points[:, 0]), part.axis_reach(depth)
            gaps = np.flatnonzero(column[1:] - reach > column[:-1] + reach)
            firsts, lasts = column[np.append(0, gaps + 1)], column[np.append(gaps, -1)]
            spans.append(np.array([firsts - reach, lasts + reach]))
        return spans
