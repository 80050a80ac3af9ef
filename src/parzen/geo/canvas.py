"""Adds features to a raster, any number at a time, and sums them at other places."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self

import numpy as np

from parzen.arrays import Bools, Floats, frozen
from parzen.geo.features import Features
from parzen.geo.frame import Frame
from parzen.geo.ground import Cylinder, Ground, Plane
from parzen.inputs.sample import Sample
from parzen.kernels import Kernel
from parzen.sums.cells import spread_over_cells
from parzen.sums.kernel_sum import KernelSum
from parzen.sums.raster import Globe, sum_on_grid
from parzen.sums.stamps import Stamps

# The least width, in cells, at which the values at cell centres add up to one point's weight within
# 0.5% (3% for the uniform kernel). A narrower kernel gives each cell its mean instead.
RESOLVED = {
    "gaussian": 0.6, "exponential": 2, "biweight": 3, "triweight": 3, "tricube": 3,
    "triangular": 5, "epanechnikov": 6, "cosine": 6, "uniform": 12,
}  # fmt: skip
_AT_ONCE = 1 << 20
_POLAR_REACHES = 8  # nearer than this to a pole, the meridians that a kernel spans are not parallel


class Canvas:
    """A raster of weight for each unit of ground area. Rasters of one frame add."""

    def __init__(
        self, frame: Frame, kernel: Kernel, tol: float = 1e-6, threads: int | None = None
    ) -> None:
        self.frame, self.kernel, self.tol, self.threads = frame, kernel, tol, threads
        self.mass = 0.0  # of all that was added, in the frame or not
        self.mass_outside = 0.0  # of what a mask left out
        self.averaged = False  # whether any kernel was too narrow for the cells

    @cached_property
    def values(self) -> Floats:
        """Made on first use, so that an empty canvas is cheap to copy and to send."""
        return np.zeros(self.frame.shape)

    def __iadd__(self, other: Self) -> Self:
        self.values += other.values
        self.mass += other.mass
        self.mass_outside += other.mass_outside
        self.averaged |= other.averaged
        return self

    def add(self, features: Features) -> list[Features]:
        """Add features, and return them as they were drawn, which is what `HeatMap.at` sums."""
        features = features.straightened(self.frame.ground)
        self.mass += float(features.masses(self.frame.ground).sum())
        narrow = self.narrow(features)
        self.add_means(features[narrow] if narrow.any() else features[:0])
        self.add_centres(features[~narrow] if narrow.any() else features)
        return [features]

    def narrow(self, features: Features) -> Bools:
        """Which features would slip between the cells' centres."""
        frame, ground = self.frame, self.frame.ground
        least = RESOLVED[self.kernel.name] * frame.cell * (1 - 1e-9)
        if isinstance(ground, Plane):
            return np.broadcast_to(features.widths < least, len(features))
        # The scale changes slowly, so a grid of probes settles most cases at once.
        x, y = (np.linspace(frame.bounds[k], frame.bounds[k + 2], 33) for k in (0, 1))
        probes = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        if 0.99 * ground.scales(probes).min() * np.min(features.widths, initial=np.inf) > least:
            return np.broadcast_to(False, len(features))
        return np.asarray(ground.scales(features.points).min(axis=1) * features.widths < least)

    def add_centres(self, features: Features) -> None:
        """Add the features' values at the cells' centres."""
        frame, ground, kernel = self.frame, self.frame.ground, self.kernel
        if not len(features):
            return
        if features.ends is None and kernel.compact and isinstance(ground, Plane | Cylinder):
            globe = Globe(ground.period, ground.meridian) if isinstance(ground, Cylinder) else None
            radii = ground.chord(features.widths)
            sum_on_grid(
                kernel, features.points, [frame.x, frame.y], radii,
                _heights(kernel, features, radii),
                row_axis=1, globe=globe, out=self.values, threads=self.threads,
            )  # fmt: skip
        elif isinstance(ground, Plane) and _suits_engine(kernel, features):
            engine, scale = _engine(ground, kernel, features, self.tol, self.threads)
            self.values += engine.on_grid([frame.x, frame.y[::-1].copy()]).T[::-1] * scale
        else:
            intensity = summer(ground, kernel, features, self.tol, self.threads)
            for rows, nodes in frame.strips():
                self.values[rows] += intensity(nodes)

    def add_means(self, features: Features, inside: Bools | None = None) -> None:
        """Add the features' means over each cell, or over each cell that is `inside`."""
        if not len(features):
            return
        self.averaged = True
        masses = np.zeros(self.frame.shape)
        for start in range(0, len(features), _AT_ONCE):
            for part in self._away_from_poles(features[start : start + _AT_ONCE]):
                self._spread(part, masses, inside)
        self.values += np.divide(masses, self.frame.areas, out=masses)

    def _spread(self, features: Features, masses: Floats, inside: Bools | None) -> None:
        frame, ground = self.frame, self.frame.ground
        starts, moves = frame.to_cells(features.points), None
        widths = ground.scales(features.points) * np.reshape(features.widths, (-1, 1)) / frame.cell
        if features.ends is not None:
            moves = ground.moves(features.points, features.ends) / (frame.cell, -frame.cell)
        elif isinstance(ground, Cylinder) and ground.has_poles:
            # No mass may leave over a pole.
            top, bottom = ((frame.north - y) / frame.cell for y in reversed(ground.rows))
            starts[:, 1] = starts[:, 1].clip(top + 1e-8, bottom - 1e-8)
            room = np.minimum(starts[:, 1] - top, bottom - starts[:, 1])
            widths[:, 1] = np.minimum(widths[:, 1], room / reach(self.kernel))
        weights, period = features.masses(ground), ground.period / frame.cell
        stranded = spread_over_cells(
            self.kernel, starts, moves, widths, weights, masses, period, inside
        )
        if inside is not None and (lost := np.flatnonzero(stranded)).size:
            from scipy.spatial import KDTree

            cells = np.argwhere(inside)
            nearest = KDTree(cells[:, ::-1] + 0.5, balanced_tree=False).query(starts[lost])[1]
            np.add.at(masses, tuple(cells[nearest].T), stranded[lost])

    def _away_from_poles(self, features: Features) -> Iterator[Features]:
        """The features, with each kernel near a pole broken into many small ones."""
        ground = self.frame.ground
        if not (isinstance(ground, Cylinder) and ground.has_poles):
            yield features
            return
        colatitudes = np.radians(90 - np.abs(ground.latitudes(features.points[:, 1])))
        reaches = reach(self.kernel) * features.widths
        near = colatitudes * ground.radius < np.minimum(_POLAR_REACHES * reaches, reaches + 2e6)
        yield features[~near]
        polar = features[near].split(ground, max(np.min(reaches) / 4, 10.0))
        for start in range(0, len(polar), 4096):
            part = polar[start : start + 4096]
            grains, count = cloud(ground, self.kernel, part, 256), 256
            widths = np.repeat(np.broadcast_to(part.widths, len(part)), count) / 6
            yield Features(grains, widths, np.repeat(part.masses(ground), count) / count)


def reach(kernel: Kernel) -> float:
    """In widths, how far out a kernel has mass that matters."""
    return kernel.reach(2) / kernel.unit(2)


def cloud(ground: Ground, kernel: Kernel, features: Features, count: int) -> Floats:
    """`count` points about each feature, on a sunflower's spiral, that share its kernel equally."""
    distances = np.linspace(0, reach(kernel), 2049)
    within = np.cumsum(kernel.profile(distances) * distances)
    spiral = np.interp((np.arange(count) + 0.5) / count, within / within[-1], distances)
    azimuths = np.tile(np.arange(count) * np.pi * (3 - math.sqrt(5)), len(features))
    lengths = np.outer(np.broadcast_to(features.widths, len(features)), spiral).ravel()
    return ground.travel(np.repeat(features.middles(ground), count, axis=0), azimuths, lengths)


def summer(
    ground: Ground, kernel: Kernel, features: Features, tol: float, threads: int | None
) -> Callable[[Floats], Floats]:
    """The features' intensity as a function of (m, dim) or (rows, columns, dim) positions."""
    if _suits_engine(kernel, features):
        engine, scale = _engine(ground, kernel, features, tol, threads)

        def from_engine(places: Floats) -> Floats:
            values, real = np.zeros(places.shape[:-1]), np.isfinite(places[..., 0])
            if real.any():
                values[real] = engine.pdf(frozen(places[real])) * scale
            return values

        return from_engine

    ends = None
    if features.ends is not None:
        # Short pieces have tight boxes, which few places need to be tried against.
        shortest = ground.lengths(features.points, features.ends).sum() / 2e5
        features = features.split(ground, np.maximum(2 * reach(kernel) * features.widths, shortest))
        ends = None if features.ends is None else ground.place(features.ends)
    widths = ground.chord(features.widths)
    heights = _heights(kernel, features, widths)
    stamps = Stamps(kernel, ground.place(features.points), ends, heights, widths, tol, threads)
    return lambda places: stamps.at(places) if places.ndim == 2 else stamps.on_grid(places)


def _heights(kernel: Kernel, features: Features, widths: float | Floats) -> float | Floats:
    """Each kernel's value at its centre."""
    heights = math.exp(-kernel.log_mass(2)) / widths / widths
    return heights if features.weights is None else features.weights * heights


def _suits_engine(kernel: Kernel, features: Features) -> bool:
    return not kernel.compact and features.ends is None and np.ndim(features.widths) == 0


def _engine(
    ground: Ground, kernel: Kernel, features: Features, tol: float, threads: int | None
) -> tuple[KernelSum, float]:
    """A density of the points' positions, and the factor that makes it their intensity."""
    sample = Sample.of(ground.place(features.points), features.weights)
    width, dim = float(ground.chord(features.widths)), sample.dim
    factor = np.eye(dim) * width / kernel.unit(dim)
    to_surface = width ** (dim - 2) * math.exp(kernel.log_mass(dim) - kernel.log_mass(2))
    engine = KernelSum(sample, kernel, factor, tol=tol, threads=threads)
    return engine, float(features.masses(ground).sum()) * to_surface
