"""How a map's coordinates relate to the ground: as a plane, or as a view of the ellipsoid.

Ground lengths are in map units on a plane and in metres on the ellipsoid. There, a kernel is a
function of the chord between two places, and a radius is turned into the chord of its arc. A cap of
chord c has the area pi c^2, so the kernel keeps the mass that it has in the plane.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.geo.extra import library
from parzen.inputs.sample import extremes

Bounds = tuple[float, float, float, float]  # west, south, east, north
_POLAR = 89.9  # where a map ends if its projection never reaches the pole


class Ground(ABC):
    crs: Any  # a pyproj.CRS, or None on a local plane
    metres: float | None  # in one ground unit, if known
    period = 0.0  # after which x repeats
    rows = (-math.inf, math.inf)  # the least and greatest y there is
    in_degrees = False

    @abstractmethod
    def place(self, points: Floats) -> Floats:
        """Cartesian positions of (..., 2) map coordinates; NaN where the map shows no ground."""

    @abstractmethod
    def scales(self, points: Floats) -> Floats:
        """The most that x and y change along one ground unit, at each point."""

    @abstractmethod
    def travel(self, points: Floats, azimuths: Floats, distances: Floats) -> Floats:
        """Where one arrives from each point, heading so many radians east of north."""

    @abstractmethod
    def cover(self, points: Floats, reach: float) -> Bounds:
        """Bounds that hold all the ground within `reach` of the points."""

    @abstractmethod
    def areas(self, x: Floats, y: Floats, cell: float) -> Floats:
        """Ground areas of the cells with these centres, to broadcast to (rows, columns)."""

    def chord(self, arc: Any) -> Any:
        return arc

    def lengths(self, starts: Floats, ends: Floats) -> Floats:
        return np.asarray(np.hypot(*(ends - starts).T))

    def between(self, starts: Floats, ends: Floats, fractions: Floats) -> Floats:
        """The points that lie these fractions of the way along segments."""
        return starts + self.moves(starts, ends) * fractions[:, None]

    def moves(self, starts: Floats, ends: Floats) -> Floats:
        """ends - starts, the short way round."""
        moves = ends - starts
        if self.period:
            moves[:, 0] -= self.period * np.rint(moves[:, 0] / self.period)
        return moves

    def wrap(self, points: Floats, middle: float) -> Floats:
        """The same places, with x as near to `middle` as it can be."""
        if not self.period:
            return points
        turns = np.rint((points[:, 0] - middle) / self.period)
        return points - np.outer(turns, (self.period, 0.0))


class Plane(Ground):
    """Bare x and y, or a projection that is true to scale where the data are."""

    def __init__(self, crs: Any = None, metres: float | None = None) -> None:
        self.crs, self.metres = crs, metres

    def place(self, points: Floats) -> Floats:
        return points

    def scales(self, points: Floats) -> Floats:
        return np.ones_like(points)

    def travel(self, points: Floats, azimuths: Floats, distances: Floats) -> Floats:
        return np.asarray(
            points + np.stack([np.sin(azimuths), np.cos(azimuths)], -1) * distances[:, None]
        )

    def cover(self, points: Floats, reach: float) -> Bounds:
        low, high = extremes(points)
        return low[0] - reach, low[1] - reach, high[0] + reach, high[1] + reach

    def areas(self, x: Floats, y: Floats, cell: float) -> Floats:
        return np.full((1, 1), cell * cell)


class Curved(Ground):
    """Any projection of the ellipsoid. Each cell is taken back to the ground on its own."""

    metres = 1.0

    def __init__(self, crs: Any) -> None:
        pyproj = library("pyproj")
        self.crs, self.geod = crs, crs.get_geod()
        self.radius = (2 * self.geod.a + self.geod.b) / 3
        self.unit = crs.axis_info[0].unit_conversion_factor  # in metres, or in radians
        self.in_degrees = crs.is_geographic and math.isclose(self.unit, math.pi / 180)
        if not self.in_degrees:
            degrees = pyproj.crs.GeographicCRS(datum=crs.geodetic_crs.datum)
            self._to_degrees = pyproj.Transformer.from_crs(crs, degrees, always_xy=True)

    def to_degrees(self, points: Floats) -> Floats:
        """Longitudes and latitudes."""
        return self._transform(points, "FORWARD")

    def from_degrees(self, degrees: Floats) -> Floats:
        return self._transform(degrees, "INVERSE")

    def _transform(self, points: Floats, direction: str) -> Floats:
        if self.in_degrees:
            return points
        x, y = self._to_degrees.transform(points[..., 0], points[..., 1], direction=direction)
        result = np.stack([x, y], axis=-1)
        return np.where(np.isfinite(result), result, np.nan)

    def parallels(self, latitudes: Floats) -> tuple[Floats, Floats]:
        """The radius of each parallel, and its height above the equator's plane."""
        angles = np.radians(latitudes)
        sines = np.sin(angles)
        normal = self.geod.a / np.sqrt(1 - self.geod.es * sines * sines)
        return normal * np.cos(angles), normal * (1 - self.geod.es) * sines

    def _cartesian(self, degrees: Floats) -> Floats:
        (rings, heights), angles = self.parallels(degrees[..., 1]), np.radians(degrees[..., 0])
        return np.stack([rings * np.cos(angles), rings * np.sin(angles), heights], axis=-1)

    def place(self, points: Floats) -> Floats:
        degrees = self.to_degrees(points)
        # Beyond its outline, a projection may repeat the ground that it shows elsewhere.
        astray = np.abs(self.from_degrees(degrees) - points).max(axis=-1) * self.unit > 1e3
        return self._cartesian(np.where(astray[..., None], np.nan, degrees))

    def tangents(self, points: Floats) -> tuple[Floats, Floats]:
        """How the position on the ground changes with x and with y."""
        step = 10 / self.unit / (self.radius if self.crs.is_geographic else 1)  # about 10 m
        here = self._cartesian(self.to_degrees(points))
        # Stepping towards the origin stays on the map at its outline.
        steps = np.where(points > 0, -step, step)
        moved = (self._cartesian(self.to_degrees(points + steps * axis)) for axis in np.eye(2))
        along_x, along_y = ((there - here) / steps[..., k, None] for k, there in enumerate(moved))
        return along_x, along_y

    def scales(self, points: Floats) -> Floats:
        along_x, along_y = self.tangents(points)
        area = np.linalg.norm(np.cross(along_x, along_y), axis=-1, keepdims=True)
        lengths = np.linalg.norm(np.stack([along_y, along_x], axis=-2), axis=-1)
        return np.asarray(np.nan_to_num(lengths / (area + 1e-300), nan=1 / self.unit))

    def areas(self, x: Floats, y: Floats, cell: float) -> Floats:
        areas = np.empty((len(y), len(x)))
        for rows in np.array_split(np.arange(len(y)), 1 + areas.size // 2**18):
            centres = np.stack(np.meshgrid(x, y[rows]), axis=-1)
            areas[rows] = np.linalg.norm(np.cross(*self.tangents(centres)), axis=-1) * cell * cell
        return np.where(areas > 0, areas, (cell * self.unit) ** 2)

    def chord(self, arc: Any) -> Any:
        return 2 * self.radius * np.sin(arc / (2 * self.radius))

    def lengths(self, starts: Floats, ends: Floats) -> Floats:
        return np.asarray(self.geod.inv(*self.to_degrees(starts).T, *self.to_degrees(ends).T)[2])

    def travel(self, points: Floats, azimuths: Floats, distances: Floats) -> Floats:
        lon, lat, _ = self.geod.fwd(*self.to_degrees(points).T, np.degrees(azimuths), distances)
        return self.from_degrees(np.stack([lon, lat], axis=-1))

    def cover(self, points: Floats, reach: float) -> Bounds:
        # Circles are drawn about one point from each box of a grid over them all.
        low, high = extremes(points)
        box = np.maximum(high - low, 1e-300) / 64
        keys = ((points - low) / box).astype(np.int64) @ (1, 65)
        chosen = np.full(65 * 65, -1)
        chosen[keys] = np.arange(len(points))
        centres = np.repeat(points[chosen[chosen >= 0]], 48, axis=0)
        turns = np.resize(np.arange(48), len(centres))
        reached = self.travel(centres, turns * np.pi / 12, np.where(turns < 24, 1.02, 0.5) * reach)
        low, high = extremes(np.concatenate([centres, reached[np.isfinite(reached).all(axis=1)]]))
        return low[0] - box[0], low[1] - box[1], high[0] + box[0], high[1] + box[1]


class Cylinder(Curved):
    """Longitude and latitude, or a projection such as Mercator's whose rows are parallels."""

    def __init__(self, crs: Any) -> None:
        super().__init__(crs)
        self._x0 = float(self.from_degrees(np.zeros((1, 2)))[0, 0])
        self.period = 360.0 if self.in_degrees else period_of(self)
        ends = self.from_degrees(np.array([[0, -90], [0, 90], [0, -_POLAR], [0, _POLAR]]))[:, 1]
        self.has_poles = bool(ends[1] - ends[0] < 1.01 * (ends[3] - ends[2]))
        south, north = ends[:2] if self.has_poles else ends[2:]
        self.rows = (float(south), float(north))

    def latitudes(self, y: Floats) -> Floats:
        y = np.clip(y, *self.rows) if self.has_poles else y
        if self.in_degrees:
            return y
        return self.to_degrees(np.stack([np.full_like(y, self._x0), y], axis=-1))[..., 1]

    def meridian(self, y: Floats) -> tuple[Floats, Floats]:
        return self.parallels(self.latitudes(y))

    def place(self, points: Floats) -> Floats:
        longitudes = (points[..., 0] - self._x0) * (360 / self.period)
        return self._cartesian(np.stack([longitudes, self.latitudes(points[..., 1])], axis=-1))

    def scales(self, points: Floats) -> Floats:
        y = points[:, 1]
        step = np.where(y > sum(self.rows) / 2, -1e-7, 1e-7) * self.period
        (rings, heights), (next_rings, next_heights) = self.meridian(y), self.meridian(y + step)
        along_y = np.abs(step) / np.hypot(next_rings - rings, next_heights - heights)
        return np.stack([self.period / (2 * np.pi) / np.maximum(rings, 1e-6), along_y], axis=-1)

    def areas(self, x: Floats, y: Floats, cell: float) -> Floats:
        # The area between the equator and a parallel, for each radian of longitude.
        sines = np.sin(np.radians(self.latitudes(np.stack([y + cell / 2, y - cell / 2]))))
        e = max(math.sqrt(self.geod.es), 1e-9)
        zones = self.geod.b**2 / 2 * (sines / (1 - (e * sines) ** 2) + np.arctanh(e * sines) / e)
        return np.asarray((zones[0] - zones[1])[:, None] * (2 * np.pi * cell / self.period))

    def between(self, starts: Floats, ends: Floats, fractions: Floats) -> Floats:
        if not self.crs.is_geographic:
            return super().between(starts, ends, fractions)
        azimuths, _, lengths = self.geod.inv(*self.to_degrees(starts).T, *self.to_degrees(ends).T)
        return self.travel(starts, np.radians(azimuths), lengths * fractions)

    def cover(self, points: Floats, reach: float) -> Bounds:
        low, high = extremes(points)
        latitudes = self.latitudes(np.array([low[1], high[1]]))
        arc = math.degrees(reach / (self.geod.b**2 / self.geod.a))  # at the tightest curvature
        poleward = float(np.abs(latitudes).max())
        limit = 90 if self.has_poles else _POLAR
        reached = np.clip(latitudes + np.array([-arc, arc]), -limit, limit)
        south, north = self.from_degrees(np.stack([np.zeros(2), reached], axis=-1))[:, 1]
        west, east = low[0], high[0]
        if east - west > self.period / 2:
            west, east = self._shortest_arc(points[:, 0])
        margin = self.period
        if poleward + arc < 90:
            sine = math.sin(math.radians(arc)) / math.cos(math.radians(poleward))
            margin *= math.asin(sine) / (2 * math.pi)
        if east - west + 2 * margin > 0.9 * self.period:
            return self._x0 - self.period / 2, south, self._x0 + self.period / 2, north
        shift = self.period * round((west - self._x0) / self.period)
        return west - margin - shift, south, east + margin - shift, north

    def _shortest_arc(self, x: Floats) -> tuple[float, float]:
        """The ends of the shortest stretch of x that holds every value, some moved by a period."""
        sectors = np.floor(x * (720 / self.period)).astype(np.int64) % 720
        used = np.flatnonzero(np.bincount(sectors))
        gaps = np.diff(used, prepend=used[-1] - 720)
        cut = (used[gaps.argmax()] - (gaps.max() - 1) / 2) * self.period / 720
        beyond = (x - cut) % self.period
        return cut + beyond.min(), cut + beyond.max()


def period_of(ground: Curved) -> float:
    """The width of the world if x follows longitude alone and y latitude alone; otherwise 0."""
    degrees = np.stack(np.meshgrid([-130.0, -20, -19, 40, 41, 150], [-70.0, 5, 60]), axis=-1)
    x, y = np.moveaxis(ground.from_degrees(degrees), -1, 0)
    period = 360 * max(x[0, 2] - x[0, 1], x[0, 4] - x[0, 3])
    if not period > 0:
        return 0.0
    turns = (x - x[0, 0]) / period - (degrees[..., 0] + 130) / 360
    regular = np.abs(turns - np.rint(turns)).max() < 1e-9 and y[2, 0] > y[0, 0]
    return float(period) if regular and np.ptp(y, axis=1).max() < 1e-9 * period else 0.0
