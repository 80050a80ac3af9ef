"""Kernel estimates that are more than one sum: on bounds or circles, adaptive, or debiased."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth.resolve import GIVEN
from parzen.errors import InputError
from parzen.estimators import holdout, slices
from parzen.estimators.bands import resampled_weights
from parzen.estimators.climb import Terrain
from parzen.estimators.coverage import Cover, Margin, covering_axes
from parzen.estimators.domain import GAMMA, Domain
from parzen.estimators.fitting import fit_rows, tilted
from parzen.estimators.folded import Folded
from parzen.estimators.kde import KDE
from parzen.estimators.moments import moments
from parzen.estimators.quantiles import Distribution
from parzen.estimators.rows import Rows
from parzen.estimators.shapes import Shape
from parzen.inputs.sample import Sample, extremes
from parzen.kernels import get_kernel
from parzen.plots.layer import Layer
from parzen.sums.kernel_sum import RELATIVE, KernelSum
from parzen.sums.nodes import evaluate_on_nodes

_PARTS_SLACK = 4  # the errors of parts and images add up, so each is held this much tighter
_UNRESOLVED = 0.02  # the share of the kernels that may be narrower than a grid's spacing


class CompositeKDE(KDE):
    """`sums` holds the sample, the kernel and the bandwidth; `rows` says where the kernels are.

    Without `rows`, they are fitted to the sample as `adaptive` and `debias` ask.
    """

    def __init__(
        self,
        sums: KernelSum,
        rows: Rows | None = None,
        domain: Domain | None = None,
        method: str = GIVEN,
        note: str = "",
        adaptive: bool = False,
        debias: bool = False,
    ) -> None:
        super().__init__(sums, method, note)
        self._domain = domain or Domain.open(self.dim)
        self._adaptive, self._debias, self._fitted = adaptive, debias, rows is None
        self._kernels = fit_rows(sums, self._domain, adaptive, debias) if rows is None else rows

    def __getstate__(self) -> dict[str, Any]:
        """Everything but the sums, which are rebuilt on demand."""
        return {name: value for name, value in vars(self).items() if name != "_model"}

    @property
    def kernel(self) -> str:
        return self._domain.native or super().kernel

    @property
    def shape(self) -> float | None:
        return float(self._deviations[0] ** -2) if self._domain.native == GAMMA else None

    def describe(self) -> dict[str, Any]:
        domain, figures = self._domain, super().describe()
        if domain.native == GAMMA:
            figures["shape"] = self.shape
        elif domain.bounded.any():
            figures["boundary"] = domain.boundary
        if domain.circular.any():
            figures["period"] = self.period
        flags = {"adaptive": self._adaptive, "debias": self._debias}
        return figures | {name: True for name, chosen in flags.items() if chosen}

    def _pdf(self, points: Floats) -> Floats:
        if self._domain.warped.any():
            with np.errstate(over="ignore"):
                return np.exp(self._logpdf(points))
        return self._inside(points, 0.0, lambda _, inner: self._model.pdf(inner))

    def _logpdf(self, points: Floats) -> Floats:
        def logpdf(outer: Floats, inner: Floats) -> Floats:
            logs = self._model.logpdf(inner)
            if self._domain.warped.any():
                logs += np.einsum("mk->m", self._domain.log_stretch(outer))
            return logs

        return self._inside(points, -math.inf, logpdf)

    def _log_gradient(self, points: Floats) -> Floats:
        def slopes(outer: Floats, inner: Floats) -> Floats:
            return self._inner_slopes(inner) * np.exp(self._domain.log_stretch(outer))

        return self._inside(points, np.zeros(self.dim), slopes)

    def _on_grid(self, axes: list[Floats]) -> Floats:
        return evaluate_on_nodes(self._pdf, axes)

    def _tail(self, x: Floats, upper: bool) -> Floats:
        return np.exp(self._log_tail(x, upper))

    def _log_tail(self, x: Floats, upper: bool) -> Floats:
        low, high = self._domain.ends[0]
        logs = np.where(x <= low if upper else x >= high, 0, -math.inf)
        if (inside := (low < x) & (x < high)).any():
            logs[inside] = self._model.log_tail(self._domain.to_inner(x[inside, None])[:, 0], upper)
        return logs

    def _ppf(self, p: Floats) -> Floats:
        model, ends = self._model, self._inner_extent[0]
        support = ends if self._sums.kernel.compact else self._domain.inner.ends[0]
        marks = np.unique(np.append(self._some_centres[:, 0], ends))
        line = Distribution(
            model.log_tail, lambda z: model.logpdf(z[:, None]), tuple(support.tolist()), marks
        )
        return self._domain.from_inner(line.ppf(p, RELATIVE * self.tol / 4)[:, None])[:, 0]

    def _ordered(self, low: Floats, high: Floats) -> Floats:
        backward = self._domain.circular & (low > high) & np.isfinite(low) & np.isfinite(high)
        with np.errstate(invalid="ignore"):
            return np.where(backward, low + (high - low) % self._domain.periods, high)

    def _probability(self, low: Floats, high: Floats) -> Floats:
        domain, (start, end) = self._domain, self._domain.ends.T
        low, high = np.where(low == -math.inf, start, low), np.where(high == math.inf, end, high)
        arcs = np.flatnonzero(domain.circular)
        periods = domain.periods[arcs]
        turns = np.floor((np.minimum(low[:, arcs], 1e308) - start[arcs]) / periods) * periods
        high[:, arcs] = np.minimum(high[:, arcs], low[:, arcs] + periods) - turns
        low[:, arcs] -= turns
        mass = np.zeros(len(low))
        # An arc across the cut is two intervals.
        for back in itertools.product((0, 1), repeat=len(arcs)):
            shift = np.zeros(self.dim)
            shift[arcs] = periods * back
            lows, highs = (np.clip(corner - shift, start, end) for corner in (low, high))
            if (real := (lows < highs).all(axis=1)).any():
                corners = domain.to_inner(lows[real]), domain.to_inner(highs[real])
                mass[real] += self._model.box_mass(*corners)
        return mass

    def _leave_one_out(self) -> Floats:
        points, domain = self._sample.points, self._domain
        logs = holdout.leave_one_out(self._model, domain.to_inner(points), self._sample.counts)
        return np.asarray(logs + domain.log_stretch(points).sum(axis=1))

    def _draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self._domain.wrap(self._domain.from_inner(self._model.draw(size, rng)))

    def _moments(self) -> tuple[Floats, Floats]:
        means, variances = np.transpose([moments(self._line(k)._model) for k in range(self.dim)])
        return means, variances

    def _resamples(self, count: int, rng: np.random.Generator) -> Iterator[KDE]:
        if self._fitted:
            yield from super()._resamples(count, rng)
            return
        sample, sources = self._sample, self._kernels.all_sources
        for weights in resampled_weights(sample, count, rng):
            factors = weights if sample.shares is None else weights / sample.shares
            rows = tilted(self._kernels.reweighted(factors[sources]), self._sums, self._domain)
            yield CompositeKDE(self._sums, rows, self._domain)

    def _refit(self, sums: KernelSum) -> KDE:
        return CompositeKDE(sums, None, self._domain, adaptive=self._adaptive, debias=self._debias)

    def _marginal(self, axes: list[int]) -> KDE:
        tilted_out = np.delete(self._domain.bounded, axes).any() and self._kernels.tilts is not None
        if tilted_out and not self._model.shape.separable:
            raise InputError(
                f"The radial {self.kernel} kernel has no exact marginal across a linear bound. Use "
                "boundary='reflect', product=True or the Gaussian kernel."
            )
        return super()._marginal(axes)

    def _slice(self, shape: Shape, rows: Rows, sample: Sample) -> "CompositeKDE":
        sums = shape.sums.like(sample, shape.sums.factor)
        flags = self._adaptive, self._debias
        return CompositeKDE(sums, rows, shape.domain, self._method, self.note, *flags)

    def _layer(self, limits: Any) -> Layer:
        whole_circle = self.dim == 1 and limits is None
        return replace(super()._layer(limits), period=self.period if whole_circle else None)

    def _extent(self) -> Floats:
        return self._domain.from_inner(self._inner_extent.T).T

    def _resolution(self) -> Floats:
        rows, domain = self._kernels, self._domain
        some = rows.take(np.arange(0, len(rows), len(rows) // 4096 + 1))
        stretches = np.exp(domain.log_stretch(domain.from_inner(some.centres)))
        widths = some.all_scales[:, None] / stretches
        least = np.quantile(widths, _UNRESOLVED, 0, weights=some.weights, method="inverted_cdf")
        return np.asarray(least * self._deviations)

    def _cover(self) -> Cover:
        steps = self._steps * self._resolution() / self._deviations
        return covering_axes(self._extent(), steps, self._margin, self._on_grid, smooth=False)

    def _margin(self, axis: int) -> Margin:
        like = self
        if not self._model.shape.separable:
            sums = self._sums.like(self._sample, self._sums.factor, kernel=get_kernel("gaussian"))
            like = CompositeKDE(sums, self._kernels, self._domain)
        line = like._line(axis)
        marks = np.sort(self._domain.from_inner(self._some_centres)[:, axis])
        return Margin(lambda x: line._pdf(x[:, None]), lambda x: line._tail(x, False), marks)

    @property
    def _terrain(self) -> Terrain:
        domain, inner, model = self._domain, self._domain.inner, self._model
        return Terrain(
            lambda z: self._logpdf(frozen(domain.from_inner(z))),
            self._inner_slopes,
            self._sums.factor * self._kernels.all_scales.min(),
            model.shape.gaussian and not (domain.native or domain.warped.any()),
            inner.confine if np.isfinite(inner.ends).any() else frozen,
            inner.periods,
        )

    def _inner_slopes(self, inner: Floats) -> Floats:
        """Of the log density of the data, along the inner coordinates."""
        return self._model.log_gradient(inner) + self._domain.stretch_slope(inner)

    def _inside(self, points: Floats, otherwise: Any, function: Any) -> Floats:
        """`function` of the points of the domain and their inner coordinates."""
        domain = self._domain
        if not (domain.bounded.any() and domain.outside(np.array(extremes(points))).any()):
            return np.asarray(function(points, frozen(domain.to_inner(points))))
        values = np.full((len(points), *np.shape(otherwise)), otherwise)
        if (inside := np.flatnonzero(~domain.outside(points))).size:
            kept = points.take(inside, axis=0)
            values[inside] = function(kept, frozen(domain.to_inner(kept)))
        return values

    def _line(self, axis: int) -> "CompositeKDE":
        if self.dim == 1:
            return self
        return self._slice(*slices.marginal(self._model, self._sample, [axis]))

    @cached_property
    def _model(self) -> Folded:
        # On a log scale, only a relative error stays small beside the peak.
        slack = RELATIVE if self._domain.warped.any() else _PARTS_SLACK
        return Folded(Shape.of(self._sums, self._domain), self._kernels, self.tol / slack)

    @cached_property
    def _inner_extent(self) -> Floats:
        rows, (start, end) = self._kernels, self._domain.inner.ends.T
        below, above = self._model.shape.extent(np.ones(1) if rows.scales is None else rows.scales)
        low, high = extremes(rows.centres - below)[0], extremes(rows.centres + above)[1]
        return np.where(self._domain.circular, [start, end], np.clip([low, high], start, end)).T

    @property
    def _some_centres(self) -> Floats:
        centres = self._kernels.centres
        return np.concatenate([centres[:: max(1, len(centres) // 32)], extremes(centres)])
