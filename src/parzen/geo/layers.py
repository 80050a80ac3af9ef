"""Geometries with their fields and reference system, from a file, a frame or Shapely."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parzen.arrays import Array
from parzen.errors import InputError, choice
from parzen.geo.crs import LON_LAT
from parzen.geo.extra import library

_VECTOR_SUFFIXES = (".geojson", ".json", ".geojsonl", ".gpkg", ".shp", ".fgb", ".zip")
_PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq")


@dataclass(frozen=True, eq=False)
class Layer:
    geometries: Array  # of Shapely geometries, None where there is none
    crs: Any = None
    names: Sequence[str] = ()
    read: Callable[[str], Any] = NotImplemented  # a field, by its exact name

    def field(self, argument: str, name: str) -> Any:
        if not self.names:
            raise InputError(f"{argument} is {name!r}, but the geometries have no fields to name.")
        return self.read(
            name if name in self.names else choice(f"{argument} field", name, self.names)
        )


def as_layer(source: Any, argument: str = "geometries", name: str | None = None) -> Layer:
    """A path, a GeoDataFrame or GeoSeries, or Shapely geometries, as a layer."""
    if isinstance(source, Layer):
        return source
    if isinstance(source, str | os.PathLike):
        return read_layer(Path(source), name)
    shapely = library("shapely")
    if hasattr(source, "geometry") and hasattr(source, "crs"):
        fields = {str(c): c for c in getattr(source, "columns", ()) if c != source.geometry.name}
        shapes = np.asarray(source.geometry.array, dtype=object)
        return Layer(shapes, source.crs, list(fields), lambda field: source[fields[field]])
    items = source if np.iterable(source) and not isinstance(source, dict) else [source]
    shapes = np.fromiter(items, dtype=object)
    if (other := shapes[~shapely.is_valid_input(shapes)]).size:
        raise InputError(
            f"{argument} holds {other[0]!r:.60}. Give Shapely geometries, a GeoDataFrame or a "
            "file's path; coordinates go in x and y, or lon and lat."
        )
    return Layer(shapes)


def holds_geometries(path: Path) -> bool:
    """Whether a file is a layer, rather than a plain table."""
    if path.suffix.lower() in _PARQUET_SUFFIXES:
        return path.is_file() and _geoparquet_metadata(path) is not None
    return path.suffix.lower() in _VECTOR_SUFFIXES


def read_layer(path: Path, name: str | None = None) -> Layer:
    """The one layer of a file, or the one called `name`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    if not holds_geometries(path):
        raise InputError(
            f"{path} holds no geometries. Give GeoJSON, GeoPackage, Shapefile, FlatGeobuf or "
            "GeoParquet, or pass a table's columns as x and y, or lon and lat."
        )
    if path.suffix.lower() in _PARQUET_SUFFIXES:
        return _read_geoparquet(path)
    pyogrio, source = library("pyogrio"), str(path.resolve())
    try:
        layers = [str(layer) for layer, kind in pyogrio.list_layers(source) if kind]
        if not layers:
            raise InputError(f"{path} has no layer of geometries.")
        if name is None and len(layers) > 1:
            raise InputError(f"{path} has the layers {', '.join(layers)}; choose one as layer.")
        name = layers[0] if name is None else choice("layer", name, layers)
        about, _, shapes, _ = pyogrio.raw.read(source, layer=name, columns=[], force_2d=True)
        fields = pyogrio.read_info(source, layer=name)["fields"].tolist()
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"Cannot read {path}: {str(error).partition('; ')[0]}") from error

    def read(field: str) -> Any:
        return pyogrio.raw.read(source, layer=name, columns=[field], read_geometry=False)[3][0]

    return Layer(_from_wkb(shapes, path), about["crs"], fields, read)


def _from_wkb(encoded: Array, path: Path) -> Array:
    shapely = library("shapely")
    try:
        return np.asarray(shapely.from_wkb(encoded))
    except shapely.errors.GEOSException as error:
        raise InputError(f"{path} has a broken geometry ({str(error).strip()}).") from error


def _query(path: Path, statement: str) -> dict[str, Any]:
    import glob

    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False}
    try:
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_geoparquet_conversion = false")
            return connection.execute(statement, [glob.escape(str(path.resolve()))]).fetchnumpy()
    except duckdb.Error as error:
        raise InputError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error


def _geoparquet_metadata(path: Path) -> Any:
    found = _query(path, "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'geo'")["value"]
    return json.loads(bytes(found[0])) if len(found) else None


def _read_geoparquet(path: Path) -> Layer:
    # The GDAL inside pyogrio's wheels has no Parquet driver.
    metadata = _geoparquet_metadata(path)
    primary = metadata["primary_column"]
    about = metadata["columns"][primary]
    if about["encoding"] != "WKB":
        raise InputError(f"{path} has the {about['encoding']} encoding; save it with WKB.")
    names = list(_query(path, "SELECT * FROM read_parquet(?) LIMIT 0"))

    def read(field: str) -> Any:
        return _query(path, f"SELECT #{names.index(field) + 1} AS field FROM read_parquet(?)")[
            "field"
        ]

    stored = np.ma.asarray(read(primary)).tolist()
    encoded = np.array([item and bytes(item) for item in stored], dtype=object)
    fields = [field for field in names if field != primary]
    # An absent crs means longitude and latitude, and a null one that it is unknown.
    return Layer(_from_wkb(encoded, path), about.get("crs", LON_LAT), fields, read)
