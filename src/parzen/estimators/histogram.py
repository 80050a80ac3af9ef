"""Histograms in any dimension, plain or averaged over shifted bins."""

from functools import cached_property, reduce
from typing import Any

import numpy as np

from parzen.arrays import Array, Floats, Ints, frozen
from parzen.errors import InputError, whole
from parzen.estimators import shifted, steps
from parzen.estimators.bands import resampled_weights
from parzen.estimators.base import Density
from parzen.estimators.binning import choose_bins
from parzen.estimators.edges import read_requests
from parzen.estimators.grid import check_node_count, default_size
from parzen.estimators.tally import Tally
from parzen.inputs.sample import Sample, drops_missing, read_rows, read_sample
from parzen.inputs.sources import as_source
from parzen.inputs.space import Space
from parzen.plots.layer import Layer
from parzen.sums.bins import Bins
from parzen.threads import thread_count

_COPIED_VALUES = 1 << 22  # a larger input is counted where it lies, if the edges are known


def histogram(
    data: Any,
    *,
    bins: Any = None,
    width: Any = None,
    origin: Any = None,
    limits: Any = None,
    shifts: int = 1,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> "Histogram":
    """Count the rows of `data` into bins.

    `bins` is a number of bins, their edges, or a rule: "auto" (the default), "sturges", "scott",
    "fd" or "cv". `width` sets their width instead, and `origin` one of their edges. Each of these
    is one value, or one for each axis. Rows outside `limits` are counted in `.outside`, and the
    density is that of the rest. `shifts` averages that many histograms along each axis, each moved
    by 1 / shifts of a bin.
    """
    shifts, threads = whole("shifts", shifts), thread_count(threads)
    drops_missing(missing)  # refuses any other word, also where no rows are read
    if source := as_source(data, weights, counts, missing):
        from parzen.estimators.streamed import streamed_histogram

        requests = read_requests(source.space, bins, width, origin, limits)
        return streamed_histogram(source, requests, shifts)
    rows, space = (data.points, data.space) if isinstance(data, Sample) else read_rows(data)
    requests = read_requests(space, bins, width, origin, limits)
    plain = counts is None and not isinstance(data, Sample)
    if plain and rows.size > _COPIED_VALUES and all(request.fixed for request in requests):
        box, _ = choose_bins(requests, None, shifts, threads)
        if (tally := Tally.of_clean(rows, weights, box, threads)) is not None:
            return Histogram(tally, space, shifts, threads=threads)
    sample = read_sample(data, weights=weights, counts=counts, missing=missing, threads=threads)
    box, notes = choose_bins(requests, sample, shifts, threads)
    return Histogram(
        Tally.of(sample, box, threads), space, shifts, " ".join(notes), sample, threads
    )


class Histogram(Density):
    """A density that is constant on each bin. A bin holds its lower edge; the last, both."""

    def __init__(
        self,
        tally: Tally,
        space: Space,
        shifts: int = 1,
        note: str = "",
        sample: Sample | None = None,
        threads: int | None = None,
    ) -> None:
        if tally.outside == tally.n:
            raise InputError("No row of data lies within the limits or edges; widen them.")
        super().__init__(space, tally.n, tally.n_effective, note)
        self._tally, self._shifts, self._sample, self._threads = tally, shifts, sample, threads
        self._edges = tally.bins.edges

    def __getstate__(self) -> dict[str, Any]:
        """Everything but the cached tables."""
        return {name: value for name, value in vars(self).items() if not hasattr(Histogram, name)}

    @property
    def edges(self) -> Any:
        """The edges: an array in 1-D, one for each axis above. Shifts cut each bin into parts."""
        pairs = zip(self._space.units, self._edges, strict=True)
        edges = tuple(unit.decode(frozen(axis)) for unit, axis in pairs)
        return edges[0] if self.dim == 1 else edges

    @property
    def counts(self) -> Array:
        """The observations between the edges, or their summed weights, indexed in axis order."""
        view = self._tally.table[1:-1].reshape(self._tally.bins.shape)
        view.setflags(write=False)
        return view

    @property
    def heights(self) -> Floats:
        """The density on each bin, in the shape of `counts`."""
        return frozen(self._heights[1:-1].reshape(self._tally.bins.shape))

    @property
    def outside(self) -> int:
        """How many of the `n` observations lie outside the edges."""
        return self._tally.outside

    @property
    def width(self) -> Any:
        """The usual width of a bin, before any shifts: a float in 1-D, one an axis above."""
        return self._per_axis(self._resolution())

    @property
    def shifts(self) -> int:
        return self._shifts

    @property
    def note(self) -> str:
        if not self.outside:
            return self._note
        return (
            f"{self.outside:,} of {self.n:,} rows lie outside the bins; the density is that of "
            f"the rest. {self._note}"
        ).strip()

    def describe(self) -> dict[str, Any]:
        shape = self._tally.bins.shape
        return super().describe() | {
            "bins": shape[0] if self.dim == 1 else list(shape),
            "width": np.asarray(self.width).tolist(),
            "shifts": self.shifts,
            "outside": self.outside,
        }

    def leave_one_out(self, data: Any = None, weights: Any = None, counts: Any = None) -> Floats:
        """The log density at each row, on the same bins without that row.

        A histogram that kept no copy of its rows needs them again, as `data`.
        """
        if data is None:
            return super().leave_one_out()
        given = read_sample(self._space.encode(data, "data")[0], weights=weights, counts=counts)
        tally = Tally.of(given, self._tally.bins, self._threads)
        if not np.allclose(tally.table, self._tally.table, rtol=1e-9, atol=0):
            raise InputError("data is not what this histogram counted; pass the same rows.")
        return Histogram(tally, self._space, self.shifts, "", given, self._threads).leave_one_out()

    @cached_property
    def _masses(self) -> Floats:
        return self._spread(self._tally.table)

    @cached_property
    def _heights(self) -> Floats:
        """The density at each place of the tally, so 0 at the two for rows outside."""
        heights = self._masses
        with np.errstate(over="ignore"):
            for widths in np.ix_(*map(np.diff, self._edges)):
                heights = heights / widths
        return np.pad(heights.ravel(), 1)

    @cached_property
    def _cumulative(self) -> tuple[Floats, Floats]:
        """The mass before and after each edge, each summed from its own end."""
        masses = self._masses.ravel()
        before, after = np.cumsum(np.append(0, masses)), np.cumsum(np.append(0, masses[::-1]))
        return before / before[-1], after[::-1] / after[-1]

    def _spread(self, table: Array) -> Floats:
        inside = table[1:-1].reshape(self._tally.bins.shape)
        return shifted.spread(inside / inside.sum(), self._edges, self._shifts)

    def _locate(self, points: Floats) -> Ints:
        return self._tally.bins.locate(points, self._threads)

    def _pdf(self, points: Floats) -> Floats:
        return self._heights[self._locate(points)]

    def _tail(self, x: Floats, upper: bool) -> Floats:
        (edges,), (before, after) = self._edges, self._cumulative
        x = np.clip(x, edges[0], edges[-1])
        index = self._locate(x[:, None]) - 1
        low, high, mass = edges[index], edges[index + 1], self._masses[index]
        if upper:
            share = after[index + 1] + mass * ((high - x) / (high - low))
        else:
            share = before[index] + mass * ((x - low) / (high - low))
        return np.where(x == edges[0 if upper else -1], 1.0, np.minimum(share, 1))

    def _ppf(self, p: Floats) -> Floats:
        (edges,), (before, after) = self._edges, self._cumulative
        upper, held = p > 0.5, np.flatnonzero(self._masses)
        index = np.where(upper, np.searchsorted(-after, p - 1), np.searchsorted(before, p)) - 1
        index = np.clip(index, held[0], held[-1])
        below = np.where(upper, after[index] - (1 - p), p - before[index]) / self._masses[index]
        below = np.where(p == 1, 1, np.clip(below, 0, 1))
        return np.asarray(edges[index] * (1 - below) + edges[index + 1] * below)

    def _probability(self, low: Floats, high: Floats) -> Floats:
        if self.dim > 1:
            return np.array([self._box_mass(*box) for box in zip(low, high, strict=True)])
        start, end = low[:, 0], high[:, 0]
        below = self._tail(start, False)
        from_above = self._tail(start, True) - self._tail(end, True)
        return np.where(below > 0.5, from_above, self._tail(end, False) - below)

    def _box_mass(self, low: Floats, high: Floats) -> float:
        mass = self._masses
        for edges, start, end in zip(self._edges, low, high, strict=True):
            mass = np.tensordot(np.diff(np.clip(edges, start, end)) / np.diff(edges), mass, 1)
        return float(mass)

    def _draw(self, size: int, rng: np.random.Generator) -> Floats:
        cells = np.searchsorted(self._cumulative[0], rng.random(size), "right") - 1
        draws = rng.random((size, self.dim))
        for axis, index in enumerate(np.unravel_index(cells, self._masses.shape)):
            edges = self._edges[axis]
            draws[:, axis] = edges[index] + draws[:, axis] * np.diff(edges)[index]
        return draws

    def _moments(self) -> tuple[Floats, Floats]:
        means, variances = np.empty((2, self.dim))
        for axis, edges in enumerate(self._edges):
            mass = self._masses.sum(axis=tuple(k for k in range(self.dim) if k != axis))
            held = mass > 0
            mass, widths, centres = mass[held], np.diff(edges)[held], steps.centres(edges)[held]
            anchor = centres[mass.argmax()]
            means[axis] = anchor + mass @ (centres - anchor)
            with np.errstate(over="ignore"):
                variances[axis] = mass @ ((centres - means[axis]) ** 2 + widths**2 / 12)
        return means, variances

    def _leave_one_out(self) -> Floats:
        if (sample := self._sample) is None:
            raise InputError(
                "This histogram kept no copy of its rows; pass them again, as leave_one_out(data)."
            )
        table, places = self._tally.table, self._locate(sample.points)
        weights = np.ones(len(places)) if sample.weights is None else sample.weights
        own = weights if sample.counts is None else weights / sample.counts
        own = np.where((places > 0) & (places < len(table) - 1), own / table[1:-1].sum(), 0)
        kept = reduce(np.multiply.outer, [shifted.retained(e, self._shifts) for e in self._edges])
        masses = np.pad(self._masses.ravel(), 1, constant_values=1)[places]
        with np.errstate(divide="ignore", invalid="ignore"):
            left = 1 - own * np.pad(kept.ravel(), 1)[places] / masses
            # A row with no neighbour leaves only round-off.
            ratios = np.where(left > 1e-13, left / (1 - own), 0)
            if own[top := own.argmax()] > 0.5:  # the subtraction may have lost every digit
                rest = np.bincount(np.delete(places, top), np.delete(weights, top), len(table))
                mass = self._spread(rest).flat[places[top] - 1] if rest[1:-1].any() else 0
                ratios[top] = mass / masses[top]
            return np.log(ratios * self._heights[places])

    def _gradient(self, points: Floats) -> Floats:
        raise InputError("A histogram is flat between its jumps, so has no gradient; use kde.")

    def _modes(self) -> Floats:
        return steps.peaks(self.heights, self._edges)

    def _threshold(self, masses: Floats) -> Floats:
        return steps.levels(self.heights, self._masses, masses)

    def _replicates(self, points: Floats, resamples: int, rng: np.random.Generator) -> Floats:
        table, sample = self._tally.table, self._sample
        if sample is not None and table.dtype.kind == "f":
            held, groups = np.unique(self._locate(sample.points), return_inverse=True)
            tables = resampled_weights(sample, resamples, rng, groups)
        else:
            held = np.flatnonzero(table)
            shares = table[held] / table.sum()
            tables = (
                frozen(rng.multinomial(round(self.n_effective), shares)) for _ in range(resamples)
            )
        places, resampled = self._locate(points), np.zeros(len(table))
        masses = np.pad(self._masses.ravel(), 1)[places]
        per_mass = self._heights[places] / np.where(masses > 0, masses, 1)
        replicates = np.zeros((resamples, len(points)))
        for replicate, weights in zip(replicates, tables, strict=True):
            resampled[held] = weights
            if resampled[1:-1].any():
                replicate[:] = self._spread(resampled).take(places - 1, mode="clip") * per_mass
        return replicates

    def _marginal(self, axes: list[int]) -> "Histogram":
        table = np.moveaxis(self.counts, axes, range(len(axes)))
        tally = self._tally.regrouped(axes, table.sum(axis=tuple(range(len(axes), self.dim))))
        return Histogram(tally, self._space.select(axes), self._shifts, threads=self._threads)

    def _conditional(self, free: list[int], fixed: list[int], values: Floats) -> "Histogram":
        edges = [self._edges[axis] for axis in fixed]
        place = int(Bins(edges).locate(values[None, :])[0]) - 1
        table = np.moveaxis(self.counts, fixed, range(len(fixed)))
        slices = shifted.spread(table, edges, self._shifts).reshape(-1, *table.shape[len(fixed) :])
        if not (0 <= place < len(slices) and slices[place].any()):
            raise InputError("No row lies in the bins at the given values; choose other values.")
        tally = self._tally.part(free, slices[place])
        return Histogram(tally, self._space.select(free), self._shifts, threads=self._threads)

    def _layer(self, limits: Any) -> Layer:
        edges = (self.edges,) if self.dim == 1 else self.edges
        return Layer(edges, self.heights, self._space.labels, fitted=limits is not None)

    def _extent(self) -> Floats:
        return np.array([edges[[0, -1]] for edges in self._edges])

    def _resolution(self) -> Floats:
        return np.array([np.median(np.diff(edges)) * self._shifts for edges in self._edges])

    def _default_axes(self) -> tuple[list[Floats], bool]:
        """Each edge lies halfway between two nodes, so the trapezoid rule is exact."""
        size = default_size(self.dim)
        even = all(np.ptp(widths) <= 1e-6 * widths[0] for widths in map(np.diff, self._edges))
        axes = [
            steps.nodes_within(e, size) if even else steps.nodes_astride(e) for e in self._edges
        ]
        check_node_count([len(axis) for axis in axes])
        return axes, even
