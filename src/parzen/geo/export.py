"""A heat map as a GeoTIFF, a picture, or a layer of contours."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from parzen.arrays import Floats
from parzen.files.output import PICTURES, atomic, output_format
from parzen.geo.contours import LEVELS, multipolygon
from parzen.geo.crs import LON_LAT, reproject
from parzen.geo.extra import library
from parzen.geo.ground import Ground
from parzen.geo.units import METRES

if TYPE_CHECKING:
    from parzen.geo.heatmap import HeatMap

_RASTERS, _LAYERS = ("tif", "tiff"), ("geojson", "gpkg")
FORMATS = (*_RASTERS, *PICTURES, *_LAYERS)


def export(heat: "HeatMap", path: str, levels: Sequence[float] | None, scale: str) -> None:
    extension = output_format(path, FORMATS)
    with atomic(path) as draft:
        if extension in _RASTERS:
            _write_geotiff(heat, draft)
        elif extension in _LAYERS:
            _write_contours(heat, draft, LEVELS if levels is None else levels)
        else:
            from matplotlib.figure import Figure

            figure = Figure(figsize=(8, 6.5), dpi=130)
            draw(heat, figure.add_subplot(), scale, () if levels is None else levels)
            figure.savefig(draft, bbox_inches="tight")
    if extension in _RASTERS:
        # GIS programs keep statistics and overviews beside a raster, and would show the old ones.
        for suffix in (".aux.xml", ".ovr"):
            Path(path + suffix).unlink(missing_ok=True)


def draw(heat: "HeatMap", ax: Any, scale: str, levels: Sequence[float]) -> Any:
    from parzen.plots.heatmap import draw_heat_map

    ground, outlines = heat.frame.ground, {}
    for contour in heat.contours(levels) if np.size(levels) else ():
        label = f"{100 * contour.level:g}%: {contour.area:,.{0 if contour.area > 999 else 3}f}"
        outlines[f"{label} {heat.units.area_name}"] = _rings(contour.geometry)
    unit = next((f" ({name})" for name, size in METRES.items() if size == ground.metres), "")
    unit = f" ({ground.crs.axis_info[0].unit_name})" if ground.crs else unit
    return draw_heat_map(
        ax,
        heat.values,
        heat.extent,
        unit=heat.unit,
        title=heat.smoothing.capitalize(),
        axis_names=None if ground.in_degrees else (f"x{unit}", f"y{unit}"),
        scale=scale,
        outlines=outlines,
        border=[] if heat.mask is None else _rings(heat.mask),
    )


def _rings(polygons: Any) -> list[Any]:
    shapely = library("shapely")
    return [np.asarray(ring.coords) for ring in shapely.get_rings(shapely.get_parts(polygons))]


def _system(ground: Ground) -> str | None:
    """The ground's system as WKT, which for a local plane states its unit alone."""
    if ground.crs is not None:
        # GIS programs know longitude and latitude on WGS 84 best by its EPSG code.
        plain = ground.crs.equals(LON_LAT, ignore_axis_order=True)
        return str((library("pyproj").CRS(LON_LAT) if plain else ground.crs).to_wkt())
    if ground.metres is None:
        return None
    name = {1.0: "metre", 0.3048: "foot"}.get(ground.metres, "unit")
    return f'LOCAL_CS["Local plane",UNIT["{name}",{ground.metres!r}]]'


def _write_geotiff(heat: "HeatMap", path: Path) -> None:
    rasterio, (rows, columns) = library("rasterio"), heat.values.shape
    peak = float(np.nanmax(heat.values))
    dtype = "float32" if peak == 0 or 1e-25 < peak < 1e38 else "float64"
    mean, deviation = _mean_and_deviation(heat.values, peak or 1.0)
    values = heat.values.astype(dtype)
    with rasterio.open(
        path, "w", driver="GTiff", width=columns, height=rows, count=1, dtype=dtype,
        crs=_system(heat.frame.ground), transform=rasterio.Affine(*heat.transform),
        nodata=None if heat.mask is None else np.nan, compress="deflate", predictor=3, zlevel=1,
        tiled=True, bigtiff="if_safer", num_threads=heat.threads or "all_cpus",
    ) as raster:  # fmt: skip
        raster.write(values, 1)
        raster.units, raster.descriptions = [heat.unit], [heat.unit]
        raster.update_tags(UNIT=heat.unit, SMOOTHING=heat.smoothing, TOTAL=f"{heat.total:.9g}")
        # Without these, QGIS takes its legend's maximum from a sample of the cells.
        raster.update_tags(
            1,
            STATISTICS_MINIMUM=float(np.nanmin(values)),
            STATISTICS_MAXIMUM=float(np.nanmax(values)),
            STATISTICS_MEAN=mean,
            STATISTICS_STDDEV=deviation,
        )


def _mean_and_deviation(values: Floats, peak: float) -> tuple[float, float]:
    """Row by row, since NumPy's own would copy the raster several times."""
    rows = (row[~np.isnan(row)] / peak for row in values)
    count, total, squares = np.sum([(len(row), row.sum(), row @ row) for row in rows], axis=0)
    return peak * total / count, peak * max(squares / count - (total / count) ** 2, 0) ** 0.5


def _write_contours(heat: "HeatMap", path: Path, levels: Sequence[float]) -> None:
    shapely, ground = library("shapely"), heat.frame.ground
    # The widest comes first, so that a GIS draws the others on top of it.
    contours = sorted(heat.contours(levels), key=lambda contour: -contour.level)
    regions, system = [contour.geometry for contour in contours], _system(ground)
    if path.suffix.lower() == ".geojson":
        system = None if ground.crs is None else LON_LAT
        regions = [_in_degrees(region, ground) if system else region for region in regions]
    fields = {
        name: np.array([getattr(contour, name) for contour in contours])
        for name in ("level", "threshold", "area")
    }
    for name, text in (("area_unit", heat.units.area_name), ("unit", heat.unit)):
        fields[name] = np.full(len(contours), text, dtype=object)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        library("pyogrio").raw.write(
            str(path), shapely.to_wkb(shapely.orient_polygons(regions)), list(fields.values()),
            list(fields), layer="contours", geometry_type="MultiPolygon", crs=system,
        )  # fmt: skip


def _in_degrees(region: Any, ground: Ground) -> Any:
    """A region as GeoJSON requires it: on WGS 84, and cut at the antimeridian."""
    shapely = library("shapely")

    def unrolled(ring: Any) -> Any:
        points = reproject(np.asarray(ring.coords), ground.crs, LON_LAT)
        points = points[np.isfinite(points).all(axis=1)]
        points[:, 0] = np.unwrap(points[:, 0], period=360)
        if len(points) and abs(points[-1, 0] - points[0, 0]) > 180:  # it goes round a pole
            pole = np.copysign(90, points[:, 1].mean())
            points = np.vstack([points, (points[-1, 0], pole), (points[0, 0], pole)])
        shape = multipolygon(
            shapely.make_valid(shapely.Polygon(points if len(points) > 3 else None))
        )
        turns = [
            shapely.transform(shape, lambda xy, by=by: np.add(xy, (by, 0)))
            for by in range(-720, 721, 360)
        ]
        return shapely.union_all(shapely.intersection(turns, shapely.box(-180, -90, 180, 90)))

    pieces = []
    for polygon in shapely.segmentize(region, (region.length or 1) / 1000).geoms:
        holes = shapely.union_all([unrolled(ring) for ring in polygon.interiors])
        pieces.append(unrolled(polygon.exterior).difference(holes))
    return multipolygon(shapely.union_all(pieces))
