"""A study area: the map is clipped to it, and each kernel is scaled to keep its mass inside.

This is the edge correction of Jones and Diggle. A kernel's share is counted over the very cells
that the map keeps, so the raster adds up to the weight inside the area.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Bools, Floats
from parzen.errors import InputError
from parzen.geo.canvas import Canvas, cloud, reach
from parzen.geo.crs import check_coordinates, read_crs, reproject
from parzen.geo.extra import library
from parzen.geo.features import Features
from parzen.geo.frame import Frame
from parzen.geo.ground import Ground, Plane
from parzen.geo.layers import as_layer
from parzen.kernels import Kernel
from parzen.sums.stamps import Stamps

_LEAST_SHARE = 0.02  # below this, a kernel lies over a sliver that the cells do not resolve
_GRAINS = 512


class StudyArea:
    """One polygon in the ground's coordinates, on one turn of the globe."""

    def __init__(self, mask: Any, ground: Ground) -> None:
        shapely = library("shapely")
        layer = as_layer(mask, "mask")
        shapes = layer.geometries[~shapely.is_missing(layer.geometries)]
        if not np.isfinite(shapely.get_coordinates(shapes)).all():
            raise InputError("mask has a coordinate that is not a finite number; correct it.")
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
        polygon = shapely.union_all(parts[shapely.area(parts) > 0])
        if polygon.is_empty:
            raise InputError("mask holds no polygon; give the study area as one or more polygons.")
        # Edges are straight in the mask's own coordinates, and may bend in any others.
        dense = shapely.segmentize(polygon, polygon.length / 4000)
        own = read_crs(layer.crs) if ground.crs is not None else ground
        if own.crs is not None and own.crs != ground.crs:
            check_coordinates(own, shapely.get_coordinates(polygon), "The mask's coordinates")
            dense = shapely.transform(dense, lambda xy: _carried(xy, own, ground))
            polygon = shapely.make_valid(dense)
        self.outline = shapely.get_coordinates(dense)
        check_coordinates(ground, self.outline, "The mask's coordinates")
        self.bounds = ground.cover(self.outline, 0.0)
        if ground.period:
            shifts = [(turn * ground.period, 0.0) for turn in range(-2, 3)]
            copies = [shapely.transform(polygon, lambda xy, by=by: xy + by) for by in shifts]
            west, south, east, north = self.bounds
            margin = ground.period / 1e3
            window = shapely.box(west - margin, south - margin, east + margin, north + margin)
            polygon = shapely.union_all(shapely.intersection(copies, window))
        self.polygon, self.ground = polygon, ground
        shapely.prepare(polygon)

    def contains(self, points: Floats) -> Bools:
        points = self.ground.wrap(points, (self.bounds[0] + self.bounds[2]) / 2)
        return covers(self.polygon, points)


def covers(polygon: Any, points: Floats) -> Bools:
    return np.asarray(library("shapely").intersects_xy(polygon, *points.T))


def _carried(outline: Floats, source: Ground, target: Ground) -> Floats:
    points = reproject(outline, source.crs, target.crs)
    if not np.isfinite(points).all():
        raise InputError(f"mask lies outside what {target.crs.name} can show; check its crs.")
    if target.period and not source.period:  # an outline over the antimeridian stays in one piece
        points[:, 0] = np.unwrap(points[:, 0], period=target.period)
    return points


class MaskedCanvas(Canvas):
    """Leaves out what lies outside the study area, and corrects the rest for its edge."""

    def __init__(
        self, area: StudyArea, frame: Frame, kernel: Kernel, tol: float, threads: int | None
    ) -> None:
        from scipy.ndimage import distance_transform_cdt

        super().__init__(frame, kernel, tol, threads)
        self.area = area
        self.inside = self._burn(area.polygon, all_touched=False)
        if not self.inside.any():
            self.inside = self._burn(area.polygon, all_touched=True)
        rims = [part.boundary for part in library("shapely").get_parts(area.polygon) if part.area]
        core = self.inside & ~self._burn(*rims, all_touched=True)
        self._depths = distance_transform_cdt(np.pad(core, 1))[1:-1, 1:-1]  # in cells

    def _burn(self, *shapes: Any, all_touched: bool) -> Bools:
        transform = library("rasterio").Affine(*self.frame.transform)
        burnt = library("rasterio.features").rasterize(
            shapes, self.frame.shape, transform=transform, all_touched=all_touched, dtype="uint8"
        )
        return np.asarray(burnt, dtype=bool)

    def add(self, features: Features) -> list[Features]:
        ground = self.frame.ground
        features = features.straightened(ground)
        spans = np.maximum(reach(self.kernel) * features.widths, self._ground_cell)
        features = features.split(ground, spans)
        deep = self._deep(features)
        rest = features[~deep]
        cell = self._ground_cell
        rest = rest.split(ground, np.clip(rest.widths / 8, cell / 32, cell / 2))
        within, masses = self.area.contains(rest.middles(ground)), rest.masses(ground)
        self.mass += float(masses[within].sum())
        self.mass_outside += float(masses[~within].sum())
        drawn = super().add(features[deep]) if deep.any() else []
        return [*drawn, self._add_near_edge(rest[within])] if within.any() else drawn

    @cached_property
    def _ground_cell(self) -> float:
        return float(np.sqrt(self.frame.areas.max()))

    def _spans(self, points: Floats, widths: float | Floats) -> Floats:
        """At most how many cells each kernel reaches."""
        ground = self.frame.ground
        bending = 1.0 if isinstance(ground, Plane) else 2.0
        cells = ground.scales(points).max(axis=1) * widths / self.frame.cell
        return np.asarray(bending * reach(self.kernel) * cells + 1)

    def _deep(self, features: Features) -> Bools:
        """Which features lie too far inside for their kernels to meet the edge."""
        middles = features.middles(self.frame.ground)
        spans = self._spans(middles, features.widths) * (1 if features.ends is None else 1.5)
        return np.asarray(self._depths[self.frame.nearest_cells(middles)] > spans)

    def _add_near_edge(self, features: Features) -> Features:
        shares, narrow = np.zeros(len(features)), self.narrow(features)
        if not narrow.all():
            shares[~narrow] = self._shares_of_cells(features[~narrow])
        narrow = shares < _LEAST_SHARE * min(1.0, np.median(shares) or 1.0)
        self.add_means(features[narrow], self.inside)
        unresolved = np.flatnonzero(narrow)
        for start in range(0, len(unresolved), 1024):
            rows = unresolved[start : start + 1024]
            grains = cloud(self.frame.ground, self.kernel, features[rows], _GRAINS)
            found = self.area.contains(grains).reshape(-1, _GRAINS).sum(axis=1)
            shares[rows] = np.maximum(found, 1) / _GRAINS
        weights = 1.0 if features.weights is None else features.weights
        corrected = replace(features, weights=weights / shares)
        self.add_centres(corrected[~narrow])
        return corrected

    def _shares_of_cells(self, features: Features) -> Floats:
        """How much of each kernel the cells inside will show."""
        frame, ground = self.frame, self.frame.ground
        middles = features.middles(ground)
        deepest = 3 * self._spans(middles, features.widths).max() + 1
        rows, columns = np.nonzero(self.inside & (self._depths <= deepest))
        centres = ground.place(np.stack([frame.x[columns], frame.y[rows]], axis=-1))
        areas = np.broadcast_to(frame.areas, frame.shape)[rows, columns]
        real, widths = np.isfinite(centres[:, 0]), ground.chord(features.widths)
        cells = Stamps(self.kernel, centres[real], None, areas[real], 0.0, self.tol, self.threads)
        sums = cells.at(ground.place(middles), widths)
        return np.asarray(sums / widths / widths * np.exp(-self.kernel.log_mass(2)))
