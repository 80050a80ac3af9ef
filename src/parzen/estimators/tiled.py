"""The Gaussian estimate that a summary's tiles stand for, and how far into its tails they do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np

from parzen.arrays import Bools, Floats, frozen
from parzen.errors import InputError
from parzen.estimators.kde import KDE
from parzen.estimators.pooled import Parts, PooledKDE
from parzen.inputs.sample import Sample
from parzen.inputs.sources import Census, weight_of
from parzen.sums.kernel_sum import RELATIVE, KernelSum
from parzen.sums.tiles import Tiles

T = TypeVar("T")

SLACK = 8  # the tiles' error, and each sum's, is held this much below the tolerance


@dataclass(frozen=True)
class Held(Parts):
    """The estimate on the nodes, if there are any, and then that on the loose rows, if any."""

    estimates: list[KDE]
    shares: list[float]
    whole: KernelSum  # with the kernel of a row

    def gather(self, task: Callable[[KDE, float, int], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, map(task, self.estimates, self.shares, range(len(self.shares))))

    def on_likeness(self, task: Callable[[KDE], T]) -> T:
        sample = Sample.joined([estimate._sample for estimate in self.estimates])
        return task(KDE(self.whole.like(sample, self.whole.factor)))

    def marginal(self, axes: list[int]) -> "Held":
        whole = KDE(self.whole)._marginal(axes)._sums
        return Held([estimate._marginal(axes) for estimate in self.estimates], self.shares, whole)


class TiledKDE(PooledKDE):
    """Where the nodes cannot vouch for a relative error, `exact` reads the rows again.

    A row's error is at most `error` times its kernel's peak times exp(-u^2 / 4), at u deviations.
    """

    def __init__(
        self, outline: KDE, parts: Held, census: Census, error: float, exact: KDE | None = None
    ) -> None:
        super().__init__(outline, parts, census)
        self._held, self._error, self._exact = parts, error, exact
        self._unchecked = PooledKDE(outline, parts, census)

    @classmethod
    def of(cls, outline: KDE, tiles: Tiles, census: Census, exact: KDE | None = None) -> "TiledKDE":
        loose, sums = tiles.loose(), outline._sums
        nodes = (*tiles.nodes(), tiles.node_factor)
        estimates = [
            KDE(sums.like(Sample.of(p, frozen(w), None, outline._space), f, tol=sums.tol / SLACK))
            for p, w, f in (nodes, (frozen(loose[:, :-1]), loose[:, -1], sums.factor))
            if len(p)
        ]
        shares = [weight_of(estimate._sample) / census.total for estimate in estimates]
        error = tiles.error if len(nodes[0]) else 0.0
        return cls(outline, Held(estimates, shares, sums), census, error, exact)

    def _logpdf(self, points: Floats) -> Floats:
        logs = self._unchecked._logpdf(points)
        if (unsure := self._unsure(logs, lambda wide: wide._logpdf(points))).any():
            logs[unsure] = self._reread("log density")._logpdf(frozen(points[unsure]))
        return logs

    def _log_tail(self, x: Floats, upper: bool) -> Floats:
        logs = self._unchecked._log_tail(x, upper)
        if (unsure := self._unsure(logs, lambda wide: wide._log_tail(x, upper))).any():
            logs[unsure] = self._reread("probability")._log_tail(frozen(x[unsure]), upper)
        return logs

    def _tail(self, x: Floats, upper: bool) -> Floats:
        return np.exp(self._log_tail(x, upper)) if self._exact else self._unchecked._tail(x, upper)

    def _ppf(self, p: Floats) -> Floats:
        found = self._unchecked._ppf(p)
        for upper in (False, True):
            rows = np.flatnonzero(((p > 0.5) == upper) & np.isfinite(found))
            x, logs = frozen(found[rows]), np.log(1 - p[rows] if upper else p[rows])
            if rows.size and (unsure := self._unsure(logs, _tail_at(x, upper))).any():
                found[rows[unsure]] = self._reread("quantile")._ppf(frozen(p[rows[unsure]]))
        return found

    def _modes(self) -> Floats:
        return self._unchecked._modes()

    def _threshold(self, masses: Floats) -> Floats:
        return self._unchecked._threshold(masses)

    def _marginal(self, axes: list[int]) -> KDE:
        # Integrating the bound over an axis makes it sqrt(2) times as large.
        error = self._error * math.sqrt(2) ** (self.dim - len(axes))
        outline, exact = self._outline._marginal(axes), self._exact and self._exact._marginal(axes)
        return TiledKDE(outline, self._held.marginal(axes), self._census, error, exact)

    def _unsure(self, logs: Floats, wide_logs: Callable[[KDE], Floats]) -> Bools:
        if not self._error:
            return np.zeros(len(logs), bool)
        allowed = RELATIVE * self.tol / 2 / (self._error * math.sqrt(2) ** self.dim)
        return wide_logs(self._wide) > logs + math.log(allowed / self._held.shares[0])

    @cached_property
    def _wide(self) -> KDE:
        """Has the shape of the bound on the error."""
        sums = self._sums
        return KDE(sums.like(self._held.estimates[0]._sample, sums.factor * math.sqrt(2), tol=1e-4))

    def _reread(self, what: str) -> KDE:
        if self._exact is None:
            raise InputError(
                f"A summary has let its rows go, and cannot resolve the {what} this far into a "
                "tail. Use pdf or cdf, summarise with a smaller tol, or fit kde on the rows."
            )
        return self._exact


def _tail_at(x: Floats, upper: bool) -> Callable[[KDE], Floats]:
    return lambda estimate: estimate._log_tail(x, upper)
