"""Hot spots and home ranges: the smallest regions that hold given shares of a map's mass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.errors import InputError
from parzen.geo.extra import library
from parzen.geo.frame import Frame

LEVELS = (0.5, 0.95)


@dataclass(frozen=True)
class Contour:
    level: float  # the share of the mass inside
    threshold: float  # the map's value on the outline; with counts, in a cell of mean size
    area: float  # on the ground, in the map's area unit
    geometry: Any  # a Shapely MultiPolygon in the map's coordinates


def trace(
    frame: Frame, intensity: Floats, levels: Sequence[float], clip: Any = None
) -> list[Contour]:
    """Contours of a raster that is NaN outside the polygon `clip`, in the ground's own units."""
    from contourpy import contour_generator
    from scipy.ndimage import grey_dilation

    shapely = library("shapely")
    positive = intensity > 0
    if not positive.any():
        raise InputError("The map is empty, so it has no contours. Check its extent.")
    values, areas = intensity[positive], np.broadcast_to(frame.areas, frame.shape)[positive]
    order = np.argsort(-values)
    values, areas = values[order], areas[order]
    masses, covered = np.cumsum(values * areas), np.cumsum(areas)

    # Values go on past the map's rim and the mask, so that outlines meet them and are cut there.
    surface = np.nan_to_num(intensity)
    if clip is not None:
        surface = np.where(np.isnan(intensity), grey_dilation(surface, size=(5, 5)), surface)
    whole_turn = frame.columns * frame.cell > frame.ground.period * (1 - 1e-9) > 0
    surface = np.pad(surface, [(0, 0), (1, 1)], mode="wrap" if whole_turn else "edge")
    surface = np.pad(surface, [(1, 1), (0, 0)], mode="edge")
    generator = contour_generator(z=surface, fill_type="OuterOffset")
    window = shapely.box(*frame.bounds)
    window = window if clip is None else window.intersection(clip)

    def on_map(nodes: Floats) -> Floats:
        return np.asarray((nodes - 0.5) * (frame.cell, -frame.cell) + (frame.west, frame.north))

    contours = []
    for level in levels:
        last = min(int(np.searchsorted(masses, level * masses[-1])), len(values) - 1)
        # Halfway to the next lower value, so that the last cell lies inside.
        lower = values[last:][values[last:] < values[last] * (1 - 1e-9)]
        threshold = (values[last] + (lower[0] if lower.size else 0.0)) / 2
        rings = [
            np.split(on_map(nodes), offsets[1:-1])
            for nodes, offsets in zip(*generator.filled(threshold, np.inf), strict=True)
        ]
        polygons = shapely.make_valid([shapely.Polygon(outer, holes) for outer, *holes in rings])
        shapely.prepare(window)
        crossing = ~shapely.contains(window, polygons)
        polygons[crossing] = shapely.intersection(polygons[crossing], window)
        region = multipolygon(polygons)
        area = region.area / frame.cell**2 * covered[last] / (last + 1)
        contours.append(Contour(level, float(threshold), float(area), region))
    return contours


def multipolygon(shapes: Any) -> Any:
    """The polygons among `shapes` and their parts, as one geometry."""
    shapely = library("shapely")
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
