"""Reading a coordinate reference system, and checking the coordinates against it."""

from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth.statistics import spread_rows
from parzen.errors import InputError
from parzen.geo.extra import library
from parzen.geo.ground import Curved, Cylinder, Ground, Plane, period_of
from parzen.geo.units import METRES, ground_units, unit_name
from parzen.inputs.sample import extremes

LON_LAT = "EPSG:4326"
_LOCAL = ("local", "plane", "planar", "none")
_TRUE_SCALE = 0.004  # an error in scale costs twice as much of the peak
_FAR_OUTSIDE = 20.0  # degrees beyond a system's area of use
_REMEDY = "Set crs to the system that they are in, or to 'local' if they lie on a plane."


def read_crs(crs: Any) -> Ground:
    """The ground that `crs` names, before any data have been seen."""
    if crs is None:
        return Plane()
    if isinstance(crs, str):
        kind, _, unit = crs.partition(":")
        if kind.strip().casefold() in _LOCAL:
            return Plane(None, ground_units("crs", unit_name("crs", unit), 1.0) if unit else None)
    pyproj = library("pyproj")
    try:
        system = pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError as error:
        raise InputError(
            f"crs is {crs!r:.80}, which names no known system. Give a code such as 'EPSG:32633', "
            f"WKT, 'local' for a plane, or 'local:' and a unit ({', '.join(METRES)})."
        ) from error
    if system.is_engineering:
        unknown = system.name.casefold().startswith(("undefined", "unknown"))
        return Plane(None, None if unknown else system.axis_info[0].unit_conversion_factor)
    if not (system.is_geographic or system.is_projected):
        raise InputError(f"crs is {system.name}, which is not a map's. Give a 2-D system.")
    ground = Curved(system.to_2d())
    return Cylinder(ground.crs) if system.is_geographic or period_of(ground) else ground


def check_coordinates(ground: Ground, points: Floats, what: str = "The coordinates") -> None:
    """Refuse coordinates that cannot be, or almost surely are not, in the ground's system."""
    if not isinstance(ground, Curved):
        return
    low, high = extremes(points)
    farthest = np.where(-low > high, low, high)
    x, y = np.abs(farthest)
    span = f"{what} run from ({low[0]:.8g}, {low[1]:.8g}) to ({high[0]:.8g}, {high[1]:.8g})"
    name = ground.crs.name
    if ground.crs.is_geographic:
        if x <= ground.period and y <= ground.period / 4:
            return
        if x <= ground.period / 4 and y <= ground.period:
            raise InputError(
                f"A latitude of {farthest[1]:g} is past 90. Longitude and latitude look swapped; "
                "give the longitude as x or lon."
            )
        if x <= ground.period:
            raise InputError(f"A latitude of {farthest[1]:g} is past 90. Correct it. Or: {_REMEDY}")
        raise InputError(f"{span}, which cannot be degrees in {name}. {_REMEDY}")

    probes = _probes(points)
    if np.isnan(ground.place(probes)).any() or (ground.period and y > 2 * ground.period):
        raise InputError(f"{span}, which is off the Earth in {name}. {_REMEDY}")
    if x <= 180 and y <= 90 and (points % 1).any() and not _outside(ground, probes).any():
        raise InputError(
            f"{span}, which look like degrees, but {name} is in "
            f"{ground.crs.axis_info[0].unit_name}. Set crs to '{LON_LAT}', or to 'local:m' if they "
            "lie on a plane."
        )
    if _outside(ground, ground.to_degrees(probes)).min() > _FAR_OUTSIDE:
        raise InputError(f"{span}, far outside the area that {name} is for. {_REMEDY}")


def flattened(ground: Ground, points: Floats, reach: float = 0.0) -> Ground:
    """A plane if the projection is true to scale within `reach` of the points; else `ground`."""
    if not isinstance(ground, Curved) or ground.crs.is_geographic or ground.period:
        return ground
    probes = np.repeat(_probes(points), 4, axis=0)
    azimuths = np.arange(len(probes)) * np.pi / 2
    probes = np.concatenate([probes, ground.travel(probes, azimuths, np.full(len(probes), reach))])
    tangents = np.stack(ground.tangents(probes), axis=-1) / ground.unit
    if not np.isfinite(tangents).all():
        return ground
    error = np.abs(np.linalg.svd(tangents, compute_uv=False) - 1).max()
    return Plane(ground.crs, ground.unit) if error < _TRUE_SCALE else ground


def reproject(points: Floats, source: Any, target: Any) -> Floats:
    """(n, 2) coordinates in another system, x or longitude first in both."""
    transformer = library("pyproj").Transformer.from_crs(source, target, always_xy=True)
    return np.stack(transformer.transform(points[:, 0], points[:, 1]), axis=-1)


def _probes(points: Floats) -> Floats:
    """The outermost points, and a few hundred of the rest."""
    outermost = points[[f(points[:, k]) for k in (0, 1) for f in (np.argmin, np.argmax)]]
    return np.concatenate([outermost, points[spread_rows(len(points), 256)]])


def _outside(ground: Curved, degrees: Floats) -> Floats:
    """By how many degrees of arc each place misses the system's area of use."""
    if ground.crs.area_of_use is None:
        return np.zeros(len(degrees))
    west, south, east, north = ground.crs.area_of_use.bounds
    lon, lat = degrees.T
    half = ((east - west) % 360 or 360) / 2
    aside = (np.abs((lon - west - half + 180) % 360 - 180) - half) * np.cos(np.radians(lat))
    return np.asarray(np.max([aside, south - lat, lat - north], axis=0).clip(0))
