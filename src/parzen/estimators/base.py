"""The interface that every estimate shares.

Public methods translate between the user's values and float coordinates, and deal with NaN and
infinite queries. A subclass implements the underscored hooks on finite (m, dim) coordinates.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from parzen.arrays import Array, Floats, Seed, frozen
from parzen.errors import InputError, fraction, whole
from parzen.estimators.bands import Band, band_ends
from parzen.estimators.grid import MAX_NODES, Grid, default_size, even_axis, grid_sizes
from parzen.estimators.levels import levels_on_grid, levels_on_line
from parzen.inputs.sample import Sample
from parzen.inputs.sources import is_lazy
from parzen.inputs.space import Space
from parzen.inputs.units import NUMBER
from parzen.plots.layer import Layer
from parzen.sums.nodes import evaluate_on_nodes

MAX_DRAWS = 1 << 30  # values in one call of sample: 8 GiB


class Density(ABC):
    """An immutable, picklable, thread-safe density estimate."""

    def __init__(self, space: Space, n: int, n_effective: float, note: str = "") -> None:
        self._space, self._n, self._n_effective, self._note = space, n, n_effective, note

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"An estimate is immutable; build a new one to change {name}.")
        super().__setattr__(name, value)

    @property
    def n(self) -> int:
        """The number of observations, repetitions included."""
        return self._n

    @property
    def n_effective(self) -> float:
        """Kish's effective sample size."""
        return self._n_effective

    @property
    def dim(self) -> int:
        return self._space.dim

    @property
    def names(self) -> tuple[str, ...] | None:
        """The data's column names, if it had any."""
        return self._space.names

    @property
    def note(self) -> str:
        """What was decided on the user's behalf, such as a fallback; empty if nothing."""
        return self._note

    def pdf(self, points: Any) -> Any:
        """The density at each row of `points`; a scalar for one point."""
        return self._evaluate(self._pdf, points, 0.0, 0.0)

    def logpdf(self, points: Any) -> Any:
        """The log density, accurate however far out in the tails."""
        return self._evaluate(self._logpdf, points, -math.inf, -math.inf)

    def cdf(self, points: Any) -> Any:
        """The mass at or below each point (1-D)."""
        self._require_line("cdf")
        return self._evaluate(lambda x: self._tail(x[:, 0], False), points, 0.0, 1.0)

    def sf(self, points: Any) -> Any:
        """The mass above each point (1-D), without the cancellation of 1 - cdf."""
        self._require_line("sf")
        return self._evaluate(lambda x: self._tail(x[:, 0], True), points, 1.0, 0.0)

    def logcdf(self, points: Any) -> Any:
        self._require_line("logcdf")
        return self._evaluate(lambda x: self._log_tail(x[:, 0], False), points, -math.inf, 0.0)

    def logsf(self, points: Any) -> Any:
        self._require_line("logsf")
        return self._evaluate(lambda x: self._log_tail(x[:, 0], True), points, 0.0, -math.inf)

    def ppf(self, p: Any) -> Any:
        """The quantile function (1-D); 0 and 1 give the ends of the support."""
        self._require_line("ppf")
        levels = NUMBER.position(p, "p")
        flat = levels.ravel()
        if flat.size and flat.min() >= 0 and flat.max() <= 1:
            quantiles = self._ppf(frozen(flat))
        elif (outside := flat[(flat < 0) | (flat > 1)]).size:
            raise InputError(f"p holds {outside[0]}; give probabilities from 0 to 1.")
        else:
            quantiles, known = flat.copy(), ~np.isnan(flat)
            if known.any():
                quantiles[known] = self._ppf(frozen(flat[known]))
        return self._space.units[0].decode(quantiles).reshape(levels.shape)[()]

    def probability(self, low: Any, high: Any) -> Any:
        """The mass of an interval or a box, or of one for each row. None leaves a side open."""
        lows, low_shape = self._corners(low, -math.inf, "low")
        highs, high_shape = self._corners(high, math.inf, "high")
        if len(lows) != len(highs) and 1 not in (len(lows), len(highs)):
            raise InputError(f"low has {len(lows)} rows and high {len(highs)}; make them equal.")
        lows, highs = np.broadcast_arrays(lows, highs)
        if (lows > (highs := self._ordered(lows, highs))).any():
            raise InputError("low is above high; swap them.")
        known = ~(np.isnan(lows) | np.isnan(highs)).any(axis=1)
        mass = np.full(len(lows), np.nan)
        if known.any():
            mass[known] = np.clip(
                self._probability(frozen(lows[known]), frozen(highs[known])), 0, 1
            )
        return mass.reshape(np.broadcast_shapes(low_shape, high_shape))[()]

    def grid(self, size: Any = None, limits: Any = None) -> Grid:
        """The density on `size` even nodes an axis between `limits`, ends included.

        With neither, the nodes cover the whole estimate: evenly if that resolves it, and
        otherwise where the mass is.
        """
        if size is None and limits is None:
            axes, even, values = self._default_grid()
        else:
            sizes = grid_sizes(default_size(self.dim) if size is None else size, self._space)
            ends = self._extent()
            if limits is None:
                self._check_resolution(sizes, ends)
            else:
                given = self._space.intervals(limits, "limits")
                ends = np.where(np.isinf(given), ends, given)
                if (ends[:, 0] >= ends[:, 1]).any():
                    raise InputError(f"limits {limits!r} miss the estimate; give both ends.")
            pairs = zip(ends.tolist(), sizes, strict=True)
            axes, even = [even_axis(low, high, nodes) for (low, high), nodes in pairs], True
            values = self._on_grid(axes)
        decoded = tuple(unit.decode(a) for unit, a in zip(self._space.units, axes, strict=True))
        return Grid(decoded, values, even, self.names)

    def sample(self, size: int = 1, rng: Seed = None) -> Array:
        """Random draws: (size,) in 1-D and (size, dim) above."""
        size = whole("size", size, least=0)
        if size * self.dim > MAX_DRAWS:
            raise InputError(f"size {size:,} is past the limit of {MAX_DRAWS:,} values a call.")
        return self._space.decode(self._draw(size, np.random.default_rng(rng)))

    def mean(self) -> Any:
        """The mean of the estimate: a scalar in 1-D, one value an axis above."""
        return self._space.decode(self._moments()[0][None, :])[0]

    def var(self) -> Any:
        """The variance of the estimate: a scalar in 1-D, one value an axis above."""
        return self._per_axis(self._moments()[1])

    def leave_one_out(self) -> Floats:
        """The log density at each row of the data, from the estimate without that row."""
        if self.n < 2:
            raise InputError("leave_one_out needs at least 2 rows of data; there is 1.")
        return self._leave_one_out()

    def plot(
        self,
        ax: Any = None,
        *,
        limits: Any = None,
        masses: Any = None,
        rug: bool = True,
        label: str | None = None,
    ) -> Any:
        """Draw on Matplotlib axes, new ones by default, and return them.

        1-D is a curve with a rug, polar on a circle; 2-D is the smallest regions that hold
        `masses`; above, the result is a figure with the marginals of each pair of axes.
        """
        from parzen.estimators.picture import plot

        return plot(self, ax, limits, masses, rug, label)

    def gradient(self, points: Any) -> Any:
        """The density's slope at each point: one value in 1-D, one for each axis above."""
        slopes = self._evaluate_rows(self._gradient, points, self.dim)
        return slopes[..., 0][()] if self.dim == 1 else slopes

    def modes(self) -> Array:
        """The local maxima, highest first: (k,) in 1-D and (k, dim) above."""
        return self._space.decode(self._modes())

    def threshold(self, mass: Any = 0.95) -> Any:
        """The density above which `mass` lies, or one for each of several masses."""
        masses = NUMBER.position(mass, "mass")
        checked = np.array([fraction("mass", each) for each in masses.ravel().tolist()])
        return self._threshold(checked).reshape(masses.shape)[()]

    def band(
        self,
        points: Any,
        level: float = 0.95,
        rng: Seed = None,
        *,
        simultaneous: bool = False,
        resamples: int = 500,
    ) -> Band:
        """A bootstrap confidence band, `(lower, upper)`, for the smoothed density at `points`.

        It holds at each point with probability `level`, or if `simultaneous` at all at once.
        """
        if is_lazy(points):
            raise InputError("A band needs its points in memory; compute them first.")
        level, generator = fraction("level", level), np.random.default_rng(rng)
        resamples = whole("resamples", resamples, least=math.ceil(1 / (1 - level) - 1e-9))

        def ends(at: Floats) -> Floats:
            if len(at) * resamples > MAX_NODES:
                raise InputError(
                    f"{resamples:,} resamples at {len(at):,} points are past the limit of "
                    f"{MAX_NODES:,} values; ask for fewer of either."
                )
            replicates = self._replicates(at, resamples, generator)
            return band_ends(self._pdf(at), replicates, level, simultaneous)

        return Band(*np.moveaxis(self._evaluate_rows(ends, points, 2), -1, 0))

    def marginal(self, axes: Any) -> "Density":
        """The estimate of the `axes` (names or indexes) alone, the others integrated out."""
        kept = self._distinct_axes([axes] if np.isscalar(axes) else axes, "axes")
        return self if kept == list(range(self.dim)) else self._marginal(kept)

    def conditional(self, given: dict[Any, Any]) -> "Density":
        """The estimate of the other axes where those in `given` have the given values."""
        if not isinstance(given, dict):
            raise InputError(f"given is {given!r}; map axes to values, as in {{1: 80.0}}.")
        fixed = self._distinct_axes(given, "given")
        if len(fixed) == self.dim:
            raise InputError("given fixes every axis; leave one free, or call pdf.")
        pairs = zip(fixed, given.values(), strict=True)
        values = [self._space.units[axis].position(value, "given") for axis, value in pairs]
        if any(value.ndim or not np.isfinite(value) for value in values):
            raise InputError(f"given is {given!r}; give one finite value for each of its axes.")
        free = [axis for axis in range(self.dim) if axis not in fixed]
        return self._conditional(free, fixed, np.array(values))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `parzen.load` opens."""
        from parzen.estimators.saved import save

        save(self, path)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write an interactive report (.html), a picture (.png, .svg, .pdf) or the default grid
        (.csv, .tsv, .parquet, .npz)."""
        from parzen.estimators.export import export

        export(self, os.fspath(path))

    def describe(self) -> dict[str, Any]:
        """The figures that summarise this estimate, as JSON types."""
        return {"n": self.n, "n_effective": self.n_effective, "dim": self.dim}

    def __repr__(self) -> str:
        shown = self.describe()
        if self.n_effective == self.n:
            del shown["n_effective"]
        figures = ", ".join(f"{name}={value!r}" for name, value in shown.items())
        return f"{type(self).__name__}({figures})"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from parzen.estimators.report import notebook_html

        return notebook_html(self)

    @abstractmethod
    def _pdf(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _extent(self) -> Floats:
        """(dim, 2) finite ends that cover the whole estimate."""

    @abstractmethod
    def _default_axes(self) -> tuple[list[Floats], bool]:
        """The nodes of `grid()`, and whether they are even."""

    def _default_grid(self) -> tuple[list[Floats], bool, Floats]:
        axes, even = self._default_axes()
        return axes, even, self._on_grid(axes)

    def _logpdf(self, points: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._pdf(points))

    def _on_grid(self, axes: list[Floats]) -> Floats:
        return evaluate_on_nodes(self._pdf, axes)

    def _resolution(self) -> Floats | None:
        """The widest spacing on each axis at which nodes miss no feature, if there is one."""
        return None

    def _tail(self, x: Floats, upper: bool) -> Floats:
        """The mass above each of (m,) coordinates if `upper`, else at or below it."""
        raise self._meaningless("cdf")

    def _log_tail(self, x: Floats, upper: bool) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._tail(x, upper))

    def _ppf(self, p: Floats) -> Floats:
        raise self._meaningless("ppf")

    def _probability(self, low: Floats, high: Floats) -> Floats:
        """The mass of boxes with (m, dim) corners, which may be infinite."""
        raise self._meaningless("probability")

    def _ordered(self, low: Floats, high: Floats) -> Floats:
        """`high`, taken round once more where that puts it past `low` on a circle."""
        return high

    def _draw(self, size: int, rng: np.random.Generator) -> Floats:
        raise self._meaningless("sample")

    def _moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance along each axis."""
        raise self._meaningless("mean or variance")

    def _leave_one_out(self) -> Floats:
        raise self._meaningless("leave_one_out")

    def _layer(self, limits: Any) -> Layer:
        """What a picture of a 1-D or 2-D estimate draws."""
        grid = self.grid(limits=limits)
        return Layer(grid.axes, grid.values, self._space.labels, fitted=limits is not None)

    def _rows(self) -> Sample | None:
        """The data, if the estimate still has it."""
        return getattr(self, "_sample", None)

    def _gradient(self, points: Floats) -> Floats:
        raise self._meaningless("gradient")

    def _modes(self) -> Floats:
        """(k, dim) local maxima, highest first."""
        raise self._meaningless("modes")

    def _threshold(self, masses: Floats) -> Floats:
        if self.dim == 1:
            nodes = self._default_axes()[0][0]
            return levels_on_line(self._pdf, lambda x: self._tail(x, False), nodes, masses)
        with suppress(InputError):  # no grid may resolve the estimate
            if self.dim <= 3 and (nodes_and_even := self._default_axes())[1]:
                return levels_on_grid(self._on_grid, nodes_and_even[0], masses)
        draws = self._draw(1 << (18 if self.dim <= 3 else 15), np.random.default_rng(0))
        return np.asarray(np.quantile(self._pdf(frozen(draws)), 1 - masses))

    def _replicates(self, points: Floats, resamples: int, rng: np.random.Generator) -> Floats:
        """(resamples, m) densities, each from a bootstrap resample of the observations."""
        raise self._meaningless("band")

    def _marginal(self, axes: list[int]) -> "Density":
        raise self._meaningless("marginal")

    def _conditional(self, free: list[int], fixed: list[int], values: Floats) -> "Density":
        raise self._meaningless("conditional")

    def _meaningless(self, method: str) -> InputError:
        """The error for a method that this kind of estimate lacks. Subclasses say why."""
        return InputError(f"A {type(self).__name__} has no {method}; use parzen.kde for that.")

    def _per_axis(self, values: Floats) -> Any:
        return float(values[0]) if self.dim == 1 else values.copy()

    def _require_line(self, method: str) -> None:
        if self.dim != 1:
            raise InputError(
                f"{method} needs a 1-D estimate and this one is {self.dim}-D; "
                "use probability(low, high) for a box, or take a marginal."
            )

    def _evaluate(
        self, function: Callable[[Floats], Floats], queries: Any, below: float, above: float
    ) -> Any:
        """`function` on the finite queries; `below` and `above` stand for -inf and +inf."""
        if is_lazy(queries):
            from parzen.inputs.partitions import map_queries

            each = partial(self._evaluate, function, below=below, above=above)
            return map_queries(each, queries, self.dim)
        points, shape = self._space.encode(queries)
        if points.size and math.isfinite(points.min()) and math.isfinite(points.max()):
            return function(points).reshape(shape)[()]
        values = np.where(points[:, 0] < 0, below, above)
        values[np.isnan(points).any(axis=1)] = np.nan
        if (finite := np.isfinite(points).all(axis=1)).any():
            values[finite] = function(frozen(points[finite]))
        return values.reshape(shape)[()]

    def _evaluate_rows(
        self, function: Callable[[Floats], Floats], queries: Any, width: int
    ) -> Floats:
        """`function`, which gives `width` values a point, on the finite queries; 0 at infinity."""
        if is_lazy(queries):
            from parzen.inputs.partitions import map_queries

            each = partial(self._evaluate_rows, function, width=width)
            return map_queries(each, queries, self.dim, width)  # type: ignore[no-any-return]
        points, shape = self._space.encode(queries)
        values = np.zeros((len(points), width))
        values[np.isnan(points).any(axis=1)] = np.nan
        if (finite := np.isfinite(points).all(axis=1)).any():
            values[finite] = function(frozen(points[finite]))
        return values.reshape(*shape, width)

    def _distinct_axes(self, keys: Any, argument: str) -> list[int]:
        axes = [self._space.axis(key, argument) for key in keys]
        if not 0 < len(set(axes)) == len(axes):
            raise InputError(f"{argument} is {keys!r}; name at least one axis, and none twice.")
        return axes

    def _corners(
        self, given: Any, open_end: float, argument: str
    ) -> tuple[Floats, tuple[int, ...]]:
        if given is None:
            return np.full((1, self.dim), open_end), ()
        if isinstance(given, list | tuple) and any(item is None for item in given):
            given = [open_end if item is None else item for item in given]
        return self._space.encode(given, argument)

    def _check_resolution(self, sizes: list[int], ends: Floats) -> None:
        if (widest := self._resolution()) is None:
            return
        for size, (low, high), step in zip(sizes, ends.tolist(), widest.tolist(), strict=True):
            if high - low > step * (size - 1):
                raise InputError(
                    f"A size of {size} leaves the nodes {(high - low) / (size - 1):.3g} apart, "
                    f"more than the bandwidth {step:.3g}, so they would miss peaks. Use a size of "
                    f"{np.ceil((high - low) / step) + 1:.0f} or more, give limits, or give no "
                    "size, and the nodes will follow the mass."
                )
