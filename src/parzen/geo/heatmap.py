"""Heat maps: the intensity of points or lines on a raster, in stated units."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.errors import InputError, fraction
from parzen.geo.canvas import Canvas, summer
from parzen.geo.contours import LEVELS, Contour, trace
from parzen.geo.crs import LON_LAT, check_coordinates, read_crs, reproject
from parzen.geo.features import Features
from parzen.geo.frame import Frame
from parzen.geo.ground import Bounds
from parzen.geo.inputs import (
    Observations,
    ground_of_pairs,
    named_pair,
    read_observations,
    read_pairs,
    varies,
    weight_name,
)
from parzen.geo.layout import lay_out
from parzen.geo.mask import MaskedCanvas, covers
from parzen.geo.radius import bare_length
from parzen.geo.streamed import Rereading, lay_out_source
from parzen.geo.units import Units, describe_length
from parzen.inputs.sources import Source, as_source, is_lazy
from parzen.kernels import get_kernel


def heatmap(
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
    radius: Any = None,
    bandwidth: Any = None,
    kernel: str = "biweight",
    cell: float | str | None = None,
    extent: Sequence[float] | None = None,
    mask: Any = None,
    quantity: str = "intensity",
    area_unit: str | None = None,
    length_unit: str | None = None,
    missing: str = "raise",
    tol: float = 1e-6,
    threads: int | None = None,
) -> "HeatMap":
    """Map the density of points or lines. It integrates to their weight (times length, for lines).

    Args:
        geometries: Shapely points or lines, a GeoDataFrame, or the path of a GIS file.
        x, y, lon, lat: points' coordinates, in place of `geometries`.
        crs: overrides the input's system. "local" is a plane, and "local:ft" one in feet.
        layer: which layer to read from a file that has several.
        weights, counts: importance or repetitions: a value for each feature, or a field's name.
        radius: where a compact kernel ends, on the ground: "5km", a number, a number for each
            feature, or a field's name. The default is ArcGIS's rule.
        bandwidth: the kernel's standard deviation, in place of `radius`.
        cell: a cell's side: "100m", "0.25deg" or a number.
        extent: (west, south, east, north) in the data's coordinates. The default cuts off no mass.
        mask: study-area polygons. The map is clipped to them and corrected for their edge.
        quantity: "intensity" for each unit of area, expected "counts" in a cell, or "probability".
        area_unit: "km2" (the default where the ground unit is known), "m2", "ha", "mi2", "acre"...
        length_unit: that of bare numbers. The default is the map's, or metres if that is degrees.

    >>> round(heatmap(x=[0, 1], y=[0, 0], radius=2).total, 3)
    2.0
    """
    if radius is not None and bandwidth is not None:
        raise InputError("radius and bandwidth each set the kernel's width; give only one.")
    options = {
        "radius": radius, "bandwidth": bandwidth, "kernel": kernel, "cell": cell, "extent": extent,
        "mask": mask, "quantity": quantity, "area_unit": area_unit, "length_unit": length_unit,
        "tol": tol, "threads": threads,
    }  # fmt: skip
    widths, source = bandwidth if radius is None else radius, None
    if isinstance(geometries, Source):  # as the command line streams, with the name of its weights
        source, ground = geometries, read_crs(crs)
    elif geometries is None and any(map(is_lazy, (x, y, lon, lat))):
        source = as_source(named_pair(x=x, y=y, lon=lon, lat=lat), weights, counts, missing)
        ground = ground_of_pairs(crs, lon is not None)
    if source is None:
        observations = read_observations(
            geometries, x=x, y=y, lon=lon, lat=lat, crs=crs, layer=layer, weights=weights,
            counts=counts, widths=widths, missing=missing, threads=threads,
        )  # fmt: skip
        canvas, features, units, notes = lay_out(observations, **options)
        return HeatMap.of(canvas, units, features.widths, observations, canvas.add(features), notes)
    if varies(widths):
        raise InputError("A radius for each point needs them all in memory; compute the data.")
    options["threads"] = source.threads or threads
    layout, observations = lay_out_source(source, ground, weight_name(weights), options)
    points = Rereading(source, layout.canvas, float(layout.features.widths))
    return HeatMap.of(points.draw(), layout.units, points.width, observations, points, layout.notes)


@dataclass(frozen=True, eq=False, repr=False)
class HeatMap:
    """A raster, north up: `values[i, j]` is the value at (`x[j]`, `y[i]`), in `unit`."""

    values: Floats  # NaN outside a mask
    frame: Frame
    units: Units
    kernel: str
    width: float | None  # in the kernel's unit on the ground; None if each feature has its own
    mass: float  # of the features, in the ground's units
    n: int
    missing: int  # rows left out for a missing value
    empty: int  # null and empty geometries
    notes: tuple[str, ...]
    mask: Any = None  # the study area, as one Shapely geometry in the map's coordinates
    features: list[Features] | Rereading = field(default_factory=list)
    tol: float = 1e-6
    threads: int | None = None

    @classmethod
    def of(
        cls,
        canvas: Canvas,
        units: Units,
        widths: float | Floats,
        observations: Observations,
        features: list[Features] | Rereading,
        notes: Sequence[str] = (),
    ) -> "HeatMap":
        """Finish a canvas, on which `features` were drawn."""
        values, mask, frame = canvas.values, None, canvas.frame
        if not canvas.mass:
            where = (
                " inside the mask. Check its place and crs"
                if isinstance(canvas, MaskedCanvas)
                else ""
            )
            raise InputError(f"There is nothing to map{where}.")
        if isinstance(canvas, MaskedCanvas):
            values[~canvas.inside], mask = np.nan, canvas.area.polygon
        if units.quantity == "counts":
            values *= frame.areas
        if (scale := units.scale(canvas.mass)) != 1:
            values *= scale
        width = None if isinstance(widths, np.ndarray) else float(widths)
        result = cls(
            frozen(values), frame, units, canvas.kernel.name, width, canvas.mass, observations.n,
            observations.missing, observations.empty, (), mask, features, canvas.tol,
            canvas.threads,
        )  # fmt: skip
        return replace(result, notes=(*notes, *result._remarks(canvas)))

    def _remarks(self, canvas: Canvas) -> Iterable[str]:
        if self.missing:
            yield f"Left out {self.missing:,} row(s) with a missing value."
        if self.empty:
            yield f"Left out {self.empty:,} null or empty geometries."
        if canvas.mass_outside:
            outside = canvas.mass_outside / self.units.per_amount
            yield f"Left out {outside:,.6g} {self.units.amount} outside the mask."
        if canvas.averaged:
            yield "Cells are coarse for the kernel, so they hold its mean, not its central value."
        shown = self._mass_shown / self.mass
        if shown < (0.96 if self.kernel == "uniform" else 0.99):
            yield f"The map's extent cuts off {1 - shown:.1%} of the total."

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_summers"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, values=frozen(state["values"]))

    def __repr__(self) -> str:
        size = f"{self.frame.columns} x {self.frame.rows}"
        return f"<HeatMap of {size} cells: {self.unit}, {self.smoothing}>"

    @property
    def unit(self) -> str:
        return self.units.label

    @property
    def crs(self) -> Any:
        """A pyproj.CRS, or None on a local plane."""
        return self.frame.ground.crs

    @property
    def x(self) -> Floats:
        """The columns' centres, from west to east."""
        return self.frame.x

    @property
    def y(self) -> Floats:
        """The rows' centres, from north to south."""
        return self.frame.y

    @property
    def cell(self) -> float:
        """A cell's side, in the map's coordinates."""
        return self.frame.cell

    @property
    def extent(self) -> Bounds:
        """West, south, east and north. East may pass 180 degrees, to keep the map in one piece."""
        return self.frame.bounds

    @property
    def transform(self) -> tuple[float, ...]:
        """Coefficients for `rasterio.Affine(*transform)`."""
        return self.frame.transform

    @property
    def cell_areas(self) -> Floats:
        """Each cell's area on the ground, in the map's area unit."""
        return np.broadcast_to(self.frame.areas / self.units.area, self.frame.shape)

    @property
    def radius(self) -> float | None:
        """In map units, or metres if those are degrees. None if it varies or there is no edge."""
        if self.width is None or not get_kernel(self.kernel).compact:
            return None
        return self.width / bare_length(self.frame.ground)

    @property
    def bandwidth(self) -> float | None:
        """The kernel's standard deviation, in the unit of `radius`."""
        unit = get_kernel(self.kernel).unit(2) * bare_length(self.frame.ground)
        return None if self.width is None else self.width / unit

    @property
    def smoothing(self) -> str:
        """The kernel and its width, in words."""
        kernel, name = get_kernel(self.kernel), self.kernel.replace("biweight", "quartic")
        word, unit = ("radius", 1.0) if kernel.compact else ("bandwidth", kernel.unit(2))
        if self.width is None:
            return f"{name} kernel, {word} by feature"
        return (
            f"{name} kernel, {word} {describe_length(self.width / unit, self.frame.ground.metres)}"
        )

    @property
    def total(self) -> float:
        """The raster's integral: the weight shown (times length, for lines), or the probability."""
        whole = self.mass if self.units.quantity == "probability" else self.units.per_amount
        return self._mass_shown / whole

    @property
    def _mass_shown(self) -> float:
        areas = 1.0 if self.units.quantity == "counts" else self.frame.areas
        by_row = np.shape(areas)[1:] in ((), (1,)) and self.mask is None
        values = self.values.sum(axis=1, keepdims=True) if by_row else self.values
        return float(np.nansum(values * areas)) / self.units.scale(self.mass)

    def describe(self) -> dict[str, Any]:
        """The figures that summarise this map, as JSON types."""
        return {
            "n": self.n,
            "missing": self.missing,
            "empty": self.empty,
            "smoothing": self.smoothing,
            "radius": self.radius,
            "bandwidth": self.bandwidth,
            "unit": self.unit,
            "peak": float(np.nanmax(self.values)),
            "total": self.total,
            "columns": self.frame.columns,
            "rows": self.frame.rows,
            "cell": self.cell,
            "extent": list(self.extent),
            "crs": self.crs and self.crs.name,
        }

    def at(self, *, x: Any = None, y: Any = None, lon: Any = None, lat: Any = None) -> Any:
        """The value at any places, from the features themselves. NaN outside a mask."""
        ground, shape = self.frame.ground, np.shape(lon if x is None else x)
        points, in_degrees = read_pairs(x=x, y=y, lon=lon, lat=lat)
        points = points.reshape(-1, 2)
        values = np.where(np.isnan(points).any(axis=1), np.nan, 0.0)
        real = np.isfinite(points).all(axis=1)
        if in_degrees and ground.crs is None:
            raise InputError("This map lies on a plane with no crs; give x and y.")
        if real.any():
            if in_degrees or ground.in_degrees:
                check_coordinates(ground if ground.in_degrees else read_crs(LON_LAT), points[real])
            if in_degrees and not ground.in_degrees:
                points = reproject(points, LON_LAT, ground.crs)
                real = np.isfinite(points).all(axis=1)
            values[real] = self._at(points[real])
        return values.reshape(shape) if shape else float(values[0])

    def _at(self, points: Floats) -> Floats:
        frame, values = self.frame, np.zeros(len(points))
        places = frame.ground.place(points)
        real = np.isfinite(places).all(axis=1)
        for intensity in self._summers if real.any() else ():
            values[real] += intensity(places[real])
        if self.units.quantity == "counts":
            values *= frame.areas_at(points)
        if self.mask is not None:
            values[~covers(self.mask, frame.wrap(points))] = np.nan
        return values * self.units.scale(self.mass)

    def _summer(self, features: Features) -> Callable[[Floats], Floats]:
        return summer(self.frame.ground, get_kernel(self.kernel), features, self.tol, self.threads)

    @cached_property
    def _summers(self) -> list[Callable[[Floats], Floats]]:
        if isinstance(self.features, Rereading):
            return [self.features.intensity]
        if not self.features:
            raise InputError(
                "This map was saved without its points, so has only its cells' values."
            )
        return [self._summer(features) for features in self.features]

    def contours(self, levels: float | Sequence[float] = LEVELS) -> list[Contour]:
        """For each level, the smallest region that holds that share of the map's mass."""
        shares = [fraction("level", level) for level in np.ravel(levels).tolist()]
        counted = self.units.quantity == "counts"
        intensity = self.values / self.frame.areas if counted else self.values
        per_cell = float(self.frame.areas.mean()) if counted else 1.0
        return [
            replace(found, threshold=found.threshold * per_cell, area=found.area / self.units.area)
            for found in trace(self.frame, intensity, shares, self.mask)
        ]

    def plot(self, ax: Any = None, *, scale: str = "auto", levels: Sequence[float] = ()) -> Any:
        """Draw the map and its legend, with contours at `levels`. Returns the Matplotlib axes."""
        from parzen.geo.export import draw

        return draw(self, ax, scale, levels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `parzen.load` opens."""
        from parzen.files.archive import write_archive
        from parzen.geo.saved import state_of

        write_archive(path, state_of(self))

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        levels: Sequence[float] | None = None,
        scale: str = "auto",
    ) -> None:
        """Write a GeoTIFF (.tif), a picture (.png, .svg, .pdf) or contours (.geojson, .gpkg)."""
        from parzen.geo.export import export

        export(self, os.fspath(path), levels, scale)
