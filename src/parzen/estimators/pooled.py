"""A kernel estimate without rows of its own: the weighted total of estimates on parts of them."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from parzen.arrays import Floats
from parzen.errors import InputError
from parzen.estimators.climb import Terrain
from parzen.estimators.coverage import Cover
from parzen.estimators.kde import KDE
from parzen.estimators.quantiles import Distribution
from parzen.inputs.sample import Sample
from parzen.inputs.sketches import Draw
from parzen.inputs.sources import Census, Source, weight_of
from parzen.sums.kernel_sum import RELATIVE

T = TypeVar("T")


class Parts(ABC):
    """Estimates whose shares add up to 1."""

    @abstractmethod
    def gather(self, task: Callable[[KDE, float, int], T], merge: Callable[[T, T], T]) -> T:
        """`task(estimate, share, number)` on each, merged in order."""

    @abstractmethod
    def on_likeness(self, task: Callable[[KDE], T]) -> T:
        """`task` on one estimate that resembles the total, and spans it."""

    @abstractmethod
    def marginal(self, axes: list[int]) -> "Parts": ...


@dataclass(frozen=True)
class Reread(Parts):
    """An estimate on each chunk of a source, which is read again for each request."""

    source: Source
    build: Callable[[Sample, float], KDE]  # from rows, and a multiplier of the tolerance

    def gather(self, task: Callable[[KDE, float, int], T], merge: Callable[[T, T], T]) -> T:
        build, total = self.build, self.source.census.total

        def on_chunk(sample: Sample, number: int) -> T:
            # A chunk's peak may be the whole's over its share, so its error must shrink with that.
            share = max(weight_of(sample) / total, 1e-300)
            return task(build(sample, share), share, number)

        return self.source.reduce(on_chunk, merge)  # type: ignore[no-any-return]

    def on_likeness(self, task: Callable[[KDE], T]) -> T:
        build = self.build

        def finish(draw: Draw, census: Census) -> T:
            return task(build(draw.spanning(census), 1.0))

        return self.source.reduce(Draw.of, operator.add, finish)  # type: ignore[no-any-return]

    def marginal(self, axes: list[int]) -> "Reread":
        build = self.build
        return Reread(self.source, lambda sample, share: build(sample, share)._marginal(axes))


class PooledKDE(KDE):
    """`outline` has the kernel and the domain, on the two corners of the data's bounding box."""

    def __init__(self, outline: KDE, parts: Parts, census: Census) -> None:
        super().__init__(outline._sums, outline._method, outline.note)
        self._outline, self._parts, self._census = outline, parts, census
        self._n, self._n_effective, self._domain = census.n, census.n_effective, outline._domain

    @property
    def kernel(self) -> str:
        return self._outline.kernel

    @property
    def shape(self) -> float | None:
        return self._outline.shape

    def describe(self) -> dict[str, Any]:
        return self._outline.describe() | {"n": self.n, "n_effective": self.n_effective}

    def _total(self, values: Callable[[KDE], Floats]) -> Floats:
        return self._parts.gather(lambda part, share, _: share * values(part), operator.add)

    def _log_total(self, logs: Callable[[KDE], Floats]) -> Floats:
        return self._parts.gather(lambda part, share, _: math.log(share) + logs(part), np.logaddexp)

    def _pdf(self, points: Floats) -> Floats:
        return self._total(lambda part: part._pdf(points))

    def _logpdf(self, points: Floats) -> Floats:
        return self._log_total(lambda part: part._logpdf(points))

    def _on_grid(self, axes: list[Floats]) -> Floats:
        return self._total(lambda part: part._on_grid(axes))

    def _tail(self, x: Floats, upper: bool) -> Floats:
        return np.minimum(self._total(lambda part: part._tail(x, upper)), 1)

    def _log_tail(self, x: Floats, upper: bool) -> Floats:
        return np.minimum(self._log_total(lambda part: part._log_tail(x, upper)), 0)

    def _probability(self, low: Floats, high: Floats) -> Floats:
        return self._total(lambda part: part._probability(low, high))

    def _ordered(self, low: Floats, high: Floats) -> Floats:
        return self._outline._ordered(low, high)

    def _ppf(self, p: Floats) -> Floats:
        start, end = self._outline._ppf(np.array([0.0, 1.0])).tolist()
        levels = np.concatenate([[1e-9, 1e-4], np.arange(1, 256) / 256, [1 - 1e-4, 1 - 1e-9]])
        marks = self._parts.on_likeness(lambda likeness: likeness._ppf(levels))
        line = Distribution(self._log_tail, lambda x: self._logpdf(x[:, None]), (start, end), marks)
        return line.ppf(p, RELATIVE * self.tol / 4)

    def _gradient(self, points: Floats) -> Floats:
        return self._total(lambda part: part._gradient(points))

    def _log_gradient(self, points: Floats) -> Floats:
        def terms(part: KDE, share: float, _: int) -> tuple[Floats, Floats]:
            logs = np.maximum(part._logpdf(points) + math.log(share), -1e308)
            return logs[:, None], part._log_gradient(points)

        def merge(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
            logs = np.logaddexp(a[0], b[0])
            return logs, a[1] * np.exp(a[0] - logs) + b[1] * np.exp(b[0] - logs)

        return self._parts.gather(terms, merge)[1]

    def _draw(self, size: int, rng: np.random.Generator) -> Floats:
        shares = self._parts.gather(lambda _, share, number: {number: share}, operator.or_)
        odds, seed = np.array(list(shares.values())), int(rng.integers(2**63))
        sizes = dict(zip(shares, rng.multinomial(size, odds / odds.sum()).tolist(), strict=True))

        def draw(part: KDE, _: float, number: int) -> list[Floats]:
            return [part._draw(sizes[number], np.random.default_rng([seed, number]))]

        return rng.permutation(np.concatenate(self._parts.gather(draw, operator.add)))

    def _moments(self) -> tuple[Floats, Floats]:
        if self._domain.circular.any():
            raise self._meaningless("circular mean or variance")
        found = self._parts.gather(lambda part, share, _: [(share, *part._moments())], operator.add)
        shares, means, variances = map(np.array, zip(*found, strict=True))
        mean = means[0] + shares @ (means - means[0])
        return mean, shares @ (variances + (means - mean) ** 2)

    def _modes(self) -> Floats:
        if np.isfinite(self._domain.ends).any():
            raise self._meaningless("modes within bounds or on a circle")
        return self._terrain.climb(self._parts.on_likeness(lambda likeness: likeness._modes()))[0]

    @property
    def _terrain(self) -> Terrain:
        functions: dict[str, Any] = {
            "log_density": self._logpdf,
            "log_gradient": self._log_gradient,
        }
        return replace(self._outline._terrain, **functions)

    def _marginal(self, axes: list[int]) -> KDE:
        return PooledKDE(self._outline._marginal(axes), self._parts.marginal(axes), self._census)

    def _extent(self) -> Floats:
        return self._outline._extent()

    def _resolution(self) -> Floats:
        return self._outline._resolution()

    def _cover(self) -> Cover:
        return *self._covering_axes, None

    @cached_property
    def _covering_axes(self) -> tuple[list[Floats], bool]:
        return self._parts.on_likeness(lambda likeness: likeness._default_axes())

    def _rows(self) -> None:
        return None

    def _leave_one_out(self) -> Floats:
        raise self._meaningless("leave_one_out")

    def _replicates(self, points: Floats, resamples: int, rng: np.random.Generator) -> Floats:
        raise self._meaningless("band")

    def _conditional(self, free: list[int], fixed: list[int], values: Floats) -> KDE:
        raise self._meaningless("conditional")

    def _meaningless(self, method: str) -> InputError:
        return InputError(
            f"This estimate does not hold its rows, so has no {method}. Fit it on data in memory."
        )
