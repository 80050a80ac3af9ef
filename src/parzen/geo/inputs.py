"""What a caller gave to be mapped, validated once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parzen.arrays import Floats, Ints, frozen
from parzen.errors import InputError
from parzen.geo.crs import LON_LAT, check_coordinates, read_crs
from parzen.geo.extra import library
from parzen.geo.features import Features
from parzen.geo.ground import Ground
from parzen.geo.layers import as_layer
from parzen.geo.units import is_length
from parzen.inputs.sample import Sample, read_row_values, read_sample
from parzen.inputs.tables import as_column
from parzen.inputs.units import NUMBER

_POINT, _POLYGON, _FIRST_MULTI = 0, 3, 4  # Shapely's type ids


@dataclass(frozen=True, eq=False)
class Observations:
    """Points or segments, before their kernel's width is settled."""

    ground: Ground
    features: Features  # `widths` are the caller's own numbers if they vary, and otherwise NaN
    n: int  # of the caller's rows that count, repetitions included
    n_effective: float
    weight_name: str | None
    missing: int = 0  # rows left out for a missing value
    empty: int = 0  # null and empty geometries
    outline: Floats | None = None  # the outermost of all the points, if `features` are only some


def read_observations(
    geometries: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    lon: Any = None,
    lat: Any = None,
    crs: Any = None,
    layer: str | None = None,
    weights: Any = None,
    counts: Any = None,
    widths: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> Observations:
    """`widths` is a radius or bandwidth; it is read here only if each feature has its own."""
    columns = {"weights": weights, "counts": counts, "radius": widths if varies(widths) else None}
    if geometries is None:
        starts, in_degrees = read_pairs(x=x, y=y, lon=lon, lat=lat)
        ground = ground_of_pairs(crs, in_degrees)
        for argument, value in columns.items():
            if isinstance(value, str):
                raise InputError(f"{argument} is {value!r}; give its values, one for each point.")
        ends, owners, rows = None, None, len(starts)
    else:
        if any(given is not None for given in (x, y, lon, lat)):
            raise InputError("Give geometries or coordinates (x and y, or lon and lat), not both.")
        source = as_layer(geometries, name=layer)
        ground, rows = read_crs(source.crs if crs is None else crs), len(source.geometries)
        for argument, value in columns.items():
            if isinstance(value, str):
                columns[argument] = source.field(argument, value)
        starts, ends, owners = _parts(source.geometries)

    values: dict[str, Any] = {
        name: read_row_values(value, name, rows) for name, value in columns.items()
    }
    radii = values.pop("radius")
    if radii is not None:
        # A missing radius is a missing value, which the weights can carry.
        importance = np.ones(rows) if values["weights"] is None else values["weights"]
        values["weights"] = np.where(np.isnan(radii) & (importance != 0), np.nan, importance)
    if owners is None:
        sample = read_sample(starts, **values, missing=missing, threads=threads)
        features = Features(sample.points, np.nan, sample.weights)
        own_radii, empty = radii if radii is None or sample.kept is None else radii[sample.kept], 0
    else:
        present = np.flatnonzero(np.bincount(owners, minlength=rows))
        values = {name: None if v is None else v[present] for name, v in values.items()}
        sample = read_sample(present.astype(float), **values, missing=missing)
        features, owners = _of_kept_rows(sample, starts, ends, owners, rows)
        own_radii, empty = None if radii is None else radii[owners], rows - len(present)
    if own_radii is not None:
        if not own_radii.all():
            raise InputError("radius is 0 for some features; give each a length above 0.")
        features = Features(features.points, own_radii, features.weights, features.ends)
    check_coordinates(ground, features.vertices)
    return Observations(
        ground, features, sample.n, sample.n_effective, weight_name(weights), sample.dropped, empty
    )


def weight_name(weights: Any) -> str | None:
    """What the weights are called in the map's unit."""
    named = weights if isinstance(weights, str) else getattr(weights, "name", None)
    # A Dask array's name is a hash.
    named = None if hasattr(weights, "chunks") else named
    return None if weights is None else str(named or "weight")


def ground_of_pairs(crs: Any, in_degrees: bool) -> Ground:
    ground = read_crs(LON_LAT if in_degrees and crs is None else crs)
    if in_degrees and not (ground.crs and ground.crs.is_geographic):
        raise InputError(f"lon and lat are degrees, but crs is {crs!r:.60}; pass x and y.")
    return ground


def named_pair(**coordinates: Any) -> dict[str, Any]:
    """The two that were given: x and y, or lon and lat."""
    given = {name: value for name, value in coordinates.items() if value is not None}
    if list(given) not in (["x", "y"], ["lon", "lat"]):
        found = " and ".join(given) or "none"
        raise InputError(f"Give coordinates as x and y, or as lon and lat; got {found}.")
    return given


def varies(width: Any) -> bool:
    """Whether a radius or bandwidth is one for each feature, or the name of such a field."""
    return not is_length(width) if isinstance(width, str) else np.iterable(width)


def read_pairs(**coordinates: Any) -> tuple[Floats, bool]:
    """(..., 2) coordinates from x and y or from lon and lat, and whether it was the latter."""
    given = list(named_pair(**coordinates))
    first, second = (NUMBER.encode(as_column(coordinates[name], name), name) for name in given)
    if first.shape != second.shape:
        raise InputError(
            f"{given[0]} has shape {first.shape} and {given[1]} {second.shape}; make them equal."
        )
    return np.stack(np.atleast_1d(first, second), axis=-1), given[0] == "lon"


def _parts(shapes: Any) -> tuple[Floats, Floats | None, Ints]:
    """Points, or the starts and ends of segments, and the row that each came from."""
    shapely = library("shapely")
    owners = np.flatnonzero(~(shapely.is_missing(shapes) | shapely.is_empty(shapes)))
    shapes = shapes[owners]
    while ((kinds := shapely.get_type_id(shapes)) >= _FIRST_MULTI).any():
        shapes, parents = shapely.get_parts(shapes, return_index=True)
        filled = ~shapely.is_empty(shapes)
        shapes, owners = shapes[filled], owners[parents][filled]
    if not len(shapes):
        raise InputError("There is nothing to map: every geometry is null or empty.")
    if (polygons := np.unique(owners[kinds == _POLYGON])).size:
        raise InputError(
            f"{len(polygons)} feature(s) are polygons, the first at index {polygons[0]}. A heat "
            "map takes points or lines: use their centroids or boundaries, or give them as mask."
        )
    points = kinds == _POINT
    if points.any() and not points.all():
        raise InputError(
            f"The geometries mix {points.sum()} point(s) with {np.sum(~points)} line(s), whose "
            "densities have different units; map each kind on its own."
        )
    vertices, parents = shapely.get_coordinates(shapes, return_index=True)
    if not np.isfinite(vertices).all():
        row = owners[parents[~np.isfinite(vertices).all(axis=1)][0]]
        raise InputError(f"The geometry at index {row} has a NaN or infinite coordinate; fix it.")
    if points.all():
        return vertices, None, owners[parents]
    moved = (parents[1:] == parents[:-1]) & (vertices[1:] != vertices[:-1]).any(axis=1)
    if not moved.any():
        raise InputError("There is nothing to map: every line has length 0.")
    return vertices[:-1][moved], vertices[1:][moved], owners[parents[1:][moved]]


def _of_kept_rows(
    sample: Sample, starts: Floats, ends: Floats | None, owners: Ints, rows: int
) -> tuple[Features, Ints]:
    """The parts of the rows that `sample` lists, each with its row's whole weight."""
    by_row = np.zeros(rows)
    by_row[sample.points[:, 0].astype(np.int64)] = 1 if sample.weights is None else sample.weights
    kept = by_row[owners] > 0
    weights = None if sample.weights is None else frozen(by_row[owners])
    return Features(starts, np.nan, weights, ends)[kept], owners[kept]
