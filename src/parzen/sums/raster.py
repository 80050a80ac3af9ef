"""Sums of compact kernels on an even 2-D grid, in the plane or on the globe, to round-off.

Along one row, a point's squared distance is a + b * gap(column)^2, and its kernel covers one run
of columns. A kernel that is a polynomial in the squared distance is then, within that run, fixed by
its values at seven sample columns. These are added where the run starts and taken away where it
ends, and a running sum along the row, interpolated, gives every node: a point costs its rows, not
its cells. Other kernels, and runs too short to repay this, are added node by node.

On the globe the rows are parallels, distances are chords, gap is 2 sin(longitude / 2), and the
interpolation is trigonometric. Each band of eight rows belongs to one thread.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parzen.arrays import UNWEIGHTED, Floats, Ints, frozen
from parzen.kernels import Kernel, profiles
from parzen.sums.bands import BUCKET_ROWS, Plan, band_adder, file_points
from parzen.sums.lanes import LANES
from parzen.threads import map_slices, worker_count

_POLYNOMIALS = (profiles.UNIFORM, profiles.EPANECHNIKOV, profiles.BIWEIGHT, profiles.TRIWEIGHT)
_SHORTEST_SWEEP = 3.0  # a radius, in columns
_POINTS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Globe:
    """Makes a grid's rows parallels of a solid of revolution."""

    period: float  # of the coordinate along a row
    meridian: Callable[[Floats], tuple[Floats, Floats]]  # row coordinate -> ring radius, height


def sum_on_grid(
    kernel: Kernel,
    points: Floats,
    axes: list[Floats],
    radius: float | Floats,
    weights: float | Floats = 1.0,
    *,
    row_axis: int = 0,
    globe: Globe | None = None,
    out: Floats | None = None,
    threads: int | None = None,
) -> Floats:
    """The sum of weight * kernel.profile(distance / radius) at each node, not normalised.

    `points` is (n, 2) and `axes` are the two even axes, in the same order; the result's first index
    runs along `axes[row_axis]`. `kernel` is compact and built in, and `radius` and `weights` are
    each one number or one a point. The sums are added to `out`, if given.
    """
    if out is None:
        out = np.zeros((len(axes[row_axis]), len(axes[1 - row_axis])))
    groups: list[slice | Ints] = [slice(None)]
    if isinstance(radius, np.ndarray):
        # Radii of one octave share a sweep, which bounds both its reach and its cancellation.
        octaves = np.frexp(radius)[1]
        groups = [np.flatnonzero(octaves == octave) for octave in np.unique(octaves)]
    for group in groups:
        members = points[group]
        radii = radius[group] if isinstance(radius, np.ndarray) else UNWEIGHTED
        heights = weights[group] if isinstance(weights, np.ndarray) else UNWEIGHTED
        largest = float(radii.max() if radii.size else radius)
        sweep = _Sweep(kernel, axes, row_axis, globe, largest)
        if not isinstance(weights, np.ndarray):
            sweep.plan = sweep.plan._replace(weight=float(weights))
        for start in range(0, len(members), _POINTS_AT_ONCE):
            part = slice(start, start + _POINTS_AT_ONCE)
            sweep.add(
                out, frozen(members[part]), frozen(heights[part]), frozen(radii[part]), threads
            )
    return out


class _Sweep:
    """Adds points of radius up to `radius`, and at least half that, to a grid."""

    def __init__(
        self, kernel: Kernel, axes: list[Floats], row_axis: int, globe: Globe | None, radius: float
    ) -> None:
        down, along = axes[row_axis], axes[1 - row_axis]
        row_step, column_step = _step(down), _step(along)
        bands = np.arange(0, len(down), LANES)
        if globe is None:
            period, rings, heights, meridian_reach = 0.0, np.zeros_like(down), down, radius
            reaches = np.full(len(down), radius / abs(column_step))
            magnitude = max(abs(axis[end]) for axis in axes for end in (0, -1))
        else:
            period, (rings, heights) = globe.period / abs(column_step), globe.meridian(down)
            sines = radius / np.maximum(rings, radius)
            reaches = period * np.where(sines < 1, np.arcsin(sines) / (2 * np.pi), 0.5)
            magnitude = math.hypot(rings[0], heights[0])
            meridian_reach = 2.02 * magnitude * math.asin(min(0.505 * radius / magnitude, 1.0))

        margin, narrowest = float(reaches.max()), float(reaches.min())
        span = min(len(along) + 2 * margin, period or math.inf)
        width = min(max(2 * narrowest, 8.0), period / 4 or math.inf)
        self.plan = Plan(
            row_axis, len(down), len(along), float(down[0]), row_step, float(along[0]), column_step,
            period, radius, 1 - 8 * np.finfo(float).eps * (1 + magnitude / radius),
            (len(along) - 1 - span) / 2, width, int(span / width) + 1,
            (len(down) - 1) // BUCKET_ROWS + 1,
        )  # fmt: skip

        # A point is filed under its nearest row, so the rows on either side of its reach count.
        travelled = np.append(0.0, np.cumsum(np.hypot(np.diff(rings), np.diff(heights))))
        last_rows = np.minimum(bands + LANES, len(down)) - 1
        first = np.searchsorted(travelled, travelled[bands] - meridian_reach) - 1
        last = np.searchsorted(travelled, travelled[last_rows] + meridian_reach)
        self.sources = np.stack([first, last], axis=1).clip(0, len(down) - 1) // BUCKET_ROWS
        self.reaches = np.maximum.reduceat(reaches, bands)
        self.rings, self.heights = (
            frozen(np.append(values, [values[-1]] * LANES)) for values in (rings, heights)
        )
        self.globe = globe
        running = kernel.code in _POLYNOMIALS and narrowest >= _SHORTEST_SWEEP
        self.add_bands = band_adder(kernel.code, globe is not None, running)
        self.visit_cost = 30.0 if running else 30.0 + 4 * min(narrowest, len(along))

    def add(
        self, out: Floats, points: Floats, weights: Floats, radii: Floats, threads: int | None
    ) -> None:
        plan, bands = self.plan, len(self.sources)
        table, starts = self._sorted(points, weights, radii, threads)
        share = float(np.mean(self.sources[:, 1] - self.sources[:, 0] + 1)) / plan.buckets
        cost = len(table) * share * self.visit_cost + 4.0 * LANES * plan.columns
        geometry = (self.rings, self.heights, self.reaches, self.sources)
        map_slices(
            lambda part: self.add_bands(out, part.start, part.stop, plan, table, starts, *geometry),
            bands,
            cost,
            threads,
        )

    def _sorted(
        self, points: Floats, weights: Floats, radii: Floats, threads: int | None
    ) -> tuple[Floats, Ints]:
        """The points in reach, by block and then by bucket of rows, and each bucket's start."""
        plan, count = self.plan, len(points)
        workers = worker_count(20.0 * count, threads)
        ends = [count * worker // workers for worker in range(workers + 1)]
        counts = np.zeros((workers, plan.blocks * plan.buckets), dtype=np.int64)
        rings, heights = np.empty((2, count if self.globe else 0))

        def on_shares(task: Callable[[int, slice], None]) -> None:
            def run(part: slice) -> None:
                for worker in range(part.start, part.stop):
                    task(worker, slice(ends[worker], ends[worker + 1]))

            map_slices(run, workers, 20.0 * count / workers, workers)

        def file(worker: int, part: slice) -> None:
            if self.globe and not len(table):
                rings[part], heights[part] = self.globe.meridian(points[part, plan.row_axis])
            fields = (points[part], weights[part], radii[part], rings[part], heights[part])
            file_points(plan, *fields, counts[worker], table)

        fields = 5 if self.globe or weights.size or radii.size else 2
        table = np.empty((0, fields))
        on_shares(file)
        starts = np.append(0, np.cumsum(counts.sum(axis=0)))
        counts[:] = starts[:-1] + np.cumsum(counts, axis=0) - counts
        table = np.empty((starts[-1], fields))
        on_shares(file)
        return frozen(table), starts


def _step(axis: Floats) -> float:
    return float(axis[-1] - axis[0]) / (len(axis) - 1) if len(axis) > 1 else 1.0
