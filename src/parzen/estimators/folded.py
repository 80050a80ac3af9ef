"""A mixture of kernels whose mass past a bound, or round a circle, is folded back.

Folding adds images of the kernels near an edge. Only those that can matter are made: a query so far
from the data that the others might count is answered again with more.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NoReturn

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.errors import InputError
from parzen.estimators.rows import Rows, folds, images_within
from parzen.estimators.shapes import Shape
from parzen.kernels.shadow import axis_kernel
from parzen.sums.kernel_sum import RELATIVE, mass_between
from parzen.sums.mixture import Mixture
from parzen.sums.quadrature import log_integrals
from parzen.threads import map_slices

MOST_TILT = 3.0  # in logs
_MOST_IMAGE_VALUES = 1 << 24  # beyond four times the rows' own
_IMAGES_A_ROW = 40  # an axis; past this, above 3-D, it is cheaper to fold axis by axis
_MOST_JOINED = 1 << 16
_DEEPER = 4.0
_PAIRS_AT_ONCE = 1 << 16


class Folded:
    """The normalised estimate in inner coordinates. Queries lie within the domain."""

    def __init__(self, shape: Shape, rows: Rows, tol: float) -> None:
        self.shape, self.rows, self.tol, self._dim = shape, rows, tol, rows.centres.shape[1]
        self._ends, self._circular = shape.folded.ends, shape.folded.circular
        self._axes: list[int] = np.flatnonzero(np.isfinite(self._ends).any(axis=1)).tolist()
        self._mixtures: dict[float, Mixture | None] = {}
        self._sides: dict[float, list[Mixture]] = {}

    def pdf(self, queries: Floats) -> Floats:
        if self._dim > 3:
            with np.errstate(over="ignore"):
                return np.exp(self.logpdf(queries))
        return self._whole_mixture.pdf(frozen(queries))

    def logpdf(self, queries: Floats) -> Floats:
        return self._deep_logpdf(frozen(queries))[0]

    def log_gradient(self, queries: Floats) -> Floats:
        depth = self._deep_logpdf(frozen(queries))[1] if self._axes else self.depth
        return (self._mixture(depth) or self._refuse()).log_gradient(frozen(queries))

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        """The log of the mass above each of (m,) coordinates if `upper`, or else below (1-D)."""
        if not self._axes:
            return np.minimum(self._whole_mixture.log_tail(frozen(x), upper), 0)
        logs, inner = np.full(len(x), -math.inf), x != self._ends[0, int(upper)]
        at = x[inner]
        logs[inner] = self.deepen(lambda depth, rows: self._tail(at[rows], upper, depth), 0.0)[0]
        logs[x == self._ends[0, int(not upper)]] = 0
        return np.asarray(np.minimum(logs, 0))

    def box_mass(self, low: Floats, high: Floats) -> Floats:
        if self._dim == 1:
            return mass_between(lambda x, up: np.exp(self.log_tail(x, up)), low[:, 0], high[:, 0])
        return self._whole_mixture.box_mass(low, high)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """From the kernels and their images, keeping the draws that fall inside."""
        rows = self.rows.join(self.images(self.depth))
        shares, drawn, count = rows.all_weights / rows.total, [np.empty((0, self._dim))], 0
        while count < size:
            tries = min(math.ceil((size - count) * rows.total / self.total), max(size, 1 << 20))
            chosen = rng.choice(len(rows), tries, p=None if rows.weights is None else shares)
            points = rows.centres[chosen] + self.shape.draw(rng, rows.all_scales[chosen])
            inside = (points >= self._ends[:, 0]) & (points <= self._ends[:, 1])
            drawn.append(points[inside.all(axis=1)])
            count += len(drawn[-1])
        return np.concatenate(drawn)[:size]

    def images(self, depth: float) -> Rows:
        """The images whose logs fall by less than `depth` on the way to the domain."""
        found = self._images(depth, self._most_images)
        return self._refuse() if found is None else found

    def axis_logs(self, axis: int, x: Floats, rows: Rows) -> Floats:
        """The logs of separable kernels' folded factors on one axis, at `x` broadcast on `rows`."""
        line, scales = self.shape.along([axis]), rows.all_scales
        logs = line.log_heights((x - rows.centres[:, axis])[..., None], scales)
        if axis in self._axes:
            farthest = float(line.reach(self.depth)[0] * scales.max())
            column, ends = rows.centres[:, axis], self._ends[axis]
            for side, moved, _ in folds(column, ends, self._circular[axis], farthest):
                tilts = 0.0 if rows.tilts is None else np.log(rows.tilts[:, axis, side])
                logs = np.logaddexp(logs, line.log_heights((x - moved)[..., None], scales) + tilts)
        return logs

    def masses(self, axes: list[int] | None = None) -> Floats:
        """What the tilts on `axes`, or on all, make of each kernel's mass."""
        rows, masses = self.rows, np.ones(len(self.rows))
        if rows.tilts is None:
            return masses
        for axis in self._axes if axes is None else axes:
            factors = np.ones(len(rows))
            for near, gains in self._gains(axis):
                factors[near] += gains
            masses *= factors
        return masses

    def _gains(self, axis: int) -> Iterator[tuple[Ints, Floats]]:
        """For each bound of an axis, the tilted kernels, and the share that each gains by it."""
        rows, sums = self.rows, self.shape.sums
        for side in np.flatnonzero(np.isfinite(self._ends[axis])) if rows.tilts is not None else ():
            assert rows.tilts is not None
            tilts = rows.tilts[:, axis, side]
            if (near := np.flatnonzero(tilts != 1)).size:
                kernel = axis_kernel(sums.kernel, self._dim, sums.product)
                gaps = np.abs(rows.centres[:, axis].take(near) - self._ends[axis, side])
                gaps /= self.shape.deviations[axis] * kernel.unit(1)
                spilt = kernel.tail(gaps if rows.scales is None else gaps / rows.scales[near])
                yield near, (tilts.take(near) - 1) * spilt

    @cached_property
    def total(self) -> float:
        """The mass of the kernels as they are weighted."""
        if self.rows.tilts is None:
            return self.rows.total
        if len(self._axes) == 1 and self.rows.weights is None:
            return len(self.rows) + sum(float(gains.sum()) for _, gains in self._gains(*self._axes))
        return float(self.rows.all_weights @ self.masses())

    @cached_property
    def depth(self) -> float:
        """Enough for the images left out not to show beside any one row's kernel."""
        spread = self._dim * math.log(self._scales[1] / self._scales[0])
        return float(self._log_surplus + math.log(len(self.rows)) + spread)

    @cached_property
    def _scales(self) -> tuple[float, float]:
        scales = self.rows.scales
        return (1.0, 1.0) if scales is None else (float(scales.min()), float(scales.max()))

    @cached_property
    def _log_surplus(self) -> float:
        """The images left out at a depth, over the error allowed, when each is at that depth."""
        widths = self.shape.deviations * self._scales[1] / (self._ends[:, 1] - self._ends[:, 0])
        tilt = 0 if self.rows.tilts is None else MOST_TILT
        return float(np.log(2 + 3 * widths[self._axes]).sum()) + tilt - math.log(self.tol + 1e-17)

    @property
    def _most_images(self) -> float:
        return float(4 * len(self.rows) + _MOST_IMAGE_VALUES / self._dim)

    def _images(self, depth: float, most: float) -> Rows | None:
        sums, reach = self.shape.sums, self.shape.reach(depth)
        boxed = sums.product and (sums.kernel.compact or sums.kernel.code < 0)
        return images_within(self.rows, self._ends, self._circular, reach, boxed, most)

    def _mixture(self, depth: float) -> Mixture | None:
        """The kernels with their images, unless those are too many."""
        if depth not in self._mixtures:
            images = self._images(depth, self._most_images)
            if images is None:
                return self._mixtures.setdefault(depth, None)
            # Many rows are not copied for the sake of joining them to their images.
            apart = self.rows.scales is None and len(self.rows) > _MOST_JOINED and self._dim == 1
            groups = [self.rows, images] if apart else [self.rows.join(images)]
            self._mixtures[depth] = self.shape.mixture(groups, self.total, self.tol)
        return self._mixtures[depth]

    @property
    def _whole_mixture(self) -> Mixture:
        return self._mixture(self.depth) or self._refuse()

    def _refuse(self) -> NoReturn:
        raise InputError(
            "The kernels reach so many bounds, or so far round a circle, that folding them takes "
            f"over {self._most_images:,.0f} images. Take a marginal, narrow the bandwidth, leave "
            "out the bounds that do not matter, or use boundary='log'."
        )

    def deepen(
        self, function: Callable[[float, Ints | slice], Floats], log_peak: float | None = None
    ) -> tuple[Floats, float]:
        """Logs from `function` of a depth and some queries, and the greatest depth that it took."""
        depth = self.depth
        logs = function(depth, slice(None))
        if not self._axes or self.shape.sums.kernel.compact:
            return logs, depth
        if log_peak is None:
            log_peak = self.shape.log_peak - self._dim * math.log(self._scales[0])
        floor = log_peak + self._log_surplus - math.log(RELATIVE / 4)
        # A log that has overflowed stays so, whatever the images add.
        while (unsure := np.flatnonzero((logs < floor - depth) & (logs > -math.inf))).size:
            depth *= _DEEPER ** math.ceil(math.log((floor - logs[unsure].max()) / depth, _DEEPER))
            logs[unsure] = function(depth, unsure)
        return logs, depth

    def _deep_logpdf(self, queries: Floats) -> tuple[Floats, float]:
        def logpdf(depth: float, rows: Ints | slice) -> Floats:
            if not self.crowded and (mixture := self._mixture(depth)):
                return mixture.logpdf(frozen(queries[rows]))
            return self._axis_by_axis(queries[rows]) if self.shape.separable else self._refuse()

        return self.deepen(logpdf)

    @cached_property
    def crowded(self) -> bool:
        """Whether each kernel has so many images that folding axis by axis costs less."""
        if len(self._axes) <= 3 or not self.shape.separable:
            return False
        some = self.rows.take(np.arange(0, len(self.rows), len(self.rows) // 64 + 1))
        most = _IMAGES_A_ROW * len(self._axes) * len(some)
        return Folded(self.shape, some, self.tol)._images(self.depth, most) is None

    def _axis_by_axis(self, queries: Floats) -> Floats:
        """A direct sum, which needs no images and so no memory for them."""
        rows, log_weights = self.rows, np.log(self.rows.all_weights / self.total)

        def run(part: slice) -> Floats:
            factors = (self.axis_logs(k, queries[part, k, None], rows) for k in range(self._dim))
            return log_sum(sum(factors, log_weights))

        cost = len(rows) * 2e7 / _PAIRS_AT_ONCE
        return np.concatenate(map_slices(run, len(queries), cost, self.shape.sums.threads))

    def _tail(self, x: Floats, upper: bool, depth: float) -> Floats:
        """The mass between `x` and an end, each side's kernels by the tail that faces it."""
        if depth not in self._sides:
            images = self.images(depth)
            below = images.centres[:, 0] <= self._ends[0, 0]
            groups = self.rows, *(images.take(np.flatnonzero(side)) for side in (below, ~below))
            tol = self.tol / (4 if self.shape.gaussian else 1e4)
            self._sides[depth] = [self.shape.mixture([group], self.total, tol) for group in groups]
        end = self._ends[0, int(upper)]
        inside, behind, ahead = (self._sides[depth][k] for k in ((0, 2, 1) if upper else (0, 1, 2)))
        x, edge = frozen(x), frozen([end])
        added = np.logaddexp(inside.log_tail(x, upper), ahead.log_tail(x, upper))
        if math.isinf(end):
            return added
        added = np.logaddexp(added, behind.log_tail(edge, not upper))
        spilt = np.logaddexp(inside.log_tail(edge, upper), ahead.log_tail(edge, upper))
        taken = np.logaddexp(spilt, behind.log_tail(x, not upper))
        kept = -np.expm1(np.minimum(taken - np.maximum(added, -1e308), 0))
        # Close to the end the difference loses its digits, but there is little to integrate.
        close = (kept < (0.2 if self.shape.gaussian else 1e-5)) & (added > -math.inf)
        added += np.log(np.where(close, 1, kept))
        ends = np.minimum(x[close], end), np.maximum(x[close], end)
        added[close] = log_integrals(lambda at: self.logpdf(at[:, None]), *ends)
        return added


def log_sum(logs: Floats) -> Floats:
    """The log of the sum along the last axis."""
    top = np.maximum(logs.max(axis=-1, initial=-math.inf), -1e308)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(logs - top[..., None]).sum(axis=-1)) + top)
