"""The SR-PWE ensemble: the mean of Parzen windows on subsets drawn without replacement."""

from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Floats, Ints, Seed
from parzen.bandwidth import Selection
from parzen.bandwidth.resolve import GIVEN
from parzen.bandwidth.selection import axis_deviations
from parzen.errors import InputError, whole
from parzen.estimators.composite import CompositeKDE
from parzen.estimators.domain import Domain
from parzen.estimators.fitting import tilted
from parzen.estimators.kde import KDE, kde
from parzen.estimators.rows import Rows
from parzen.estimators.subsets import Subsets, draw_subsets
from parzen.sums.kernel_sum import KernelSum

_RUNGS_AN_OCTAVE = 32  # subsets' own bandwidths are rounded to these, by 1.1% at most


def ensemble(
    data: Any,
    *,
    subsets: int = 200,
    subset_size: int | None = None,
    disjoint: bool = False,
    bandwidth: Any = None,
    rng: Seed = None,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
    **options: Any,
) -> "Ensemble":
    """The mean of kernel estimates on random subsets. Only the rows drawn are read and checked.

    Args:
        subsets: How many subsets to draw.
        subset_size: The observations in each; 200 by default, or all if there are fewer.
        disjoint: Let no two subsets share an observation.
        bandwidth: As for `kde`. A selector or a function is applied to each subset; by default,
            one bandwidth is chosen for all the subsets together.
        options: Those of `kde`, but for `adaptive` and `debias`.
    """
    if options.get("adaptive") or options.get("debias"):
        raise InputError("An ensemble's windows are plain; use kde for adaptive or debias.")
    size = None if subset_size is None else whole("subset_size", subset_size)
    drawn = draw_subsets(
        data, weights, counts, missing, whole("subsets", subsets), size, disjoint,
        np.random.default_rng(rng),
    )  # fmt: skip
    named = isinstance(bandwidth, str) and bandwidth.casefold() != "auto"
    scales = np.ones(len(drawn.members))
    if named or callable(bandwidth):
        bandwidth, scales = _own_bandwidths(drawn, bandwidth, options)
        options = options | {"adjust": 1.0}
    pooled = kde(drawn.pooled(), bandwidth=bandwidth, **options)
    return Ensemble(pooled._sums, pooled._domain, drawn, scales, pooled._method, pooled.note)


def _own_bandwidths(drawn: Subsets, rule: Any, options: dict[str, Any]) -> tuple[Selection, Floats]:
    """One kernel shape for all, and the multiple of it that has the volume of each subset's own."""
    factors, refusal = {}, None
    for index, member in enumerate(drawn.members):
        sample = drawn.sample(member)
        try:
            width = rule(sample.space.decode(sample.points)) if callable(rule) else rule
            factors[index] = kde(sample, bandwidth=width, **options)._sums.factor
        except InputError as error:
            refusal = error
    if refusal and not factors:
        raise refusal
    stack = np.array(list(factors.values()))
    octaves = np.log2(stack.diagonal(axis1=1, axis2=2)).mean(axis=1)
    octaves -= np.quantile(octaves, 0.5, method="lower")
    shapes = stack / np.exp2(octaves)[:, None, None]
    unit = axis_deviations(shapes[0])[:, None]
    factor = unit * np.linalg.cholesky(np.mean((shapes / unit) @ (shapes / unit).mT, axis=0))
    scales = np.ones(len(drawn.members))
    scales[list(factors)] = np.exp2(np.rint(octaves * _RUNGS_AN_OCTAVE) / _RUNGS_AN_OCTAVE)
    note = "Subsets with no spread have the others' typical bandwidth." if refusal else ""
    return Selection(factor, GIVEN if callable(rule) else rule.casefold(), note), scales


class Ensemble(CompositeKDE):
    """The subsets' kernels as one pooled estimate. `band` is the spread of its `members`."""

    def __init__(
        self,
        sums: KernelSum,
        domain: Domain,
        subsets: Subsets,
        scales: Floats,
        method: str,
        note: str,
    ) -> None:
        rows = Rows.of(domain.inner_sample(sums.sample))
        if (scales != 1).any():
            members, shares = np.concatenate(subsets.members), subsets.shares()
            widths = np.repeat(scales, [len(member) for member in subsets.members])
            rows = Rows(
                domain.to_inner(subsets.drawn.points)[members], shares, widths, None, members
            )
        super().__init__(sums, tilted(rows, sums, domain), domain, method, note)
        self._subsets, self._scales, self._n = subsets, scales, subsets.n

    @cached_property
    def members(self) -> tuple[KDE, ...]:
        """Each subset's own estimate."""
        return tuple(map(self._member, self._subsets.members, self._scales.tolist()))

    def describe(self) -> dict[str, Any]:
        sizes = {"subsets": len(self._scales), "subset_size": self._subsets.size}
        return super().describe() | sizes

    def _member(self, rows: Ints, scale: float) -> KDE:
        sums = self._sums.like(self._subsets.sample(rows), self._sums.factor * scale)
        if np.isfinite(self._domain.ends).any():
            return CompositeKDE(sums, None, self._domain, self._method)
        return KDE(sums, self._method)

    def _replicates(self, points: Floats, resamples: int, rng: np.random.Generator) -> Floats:
        return np.array([member._pdf(points) for member in self.members])

    def _leave_one_out(self) -> Floats:
        raise InputError(
            "An ensemble reads only some rows, so it cannot leave each out. Use logpdf, or kde."
        )
