"""parzen heatmap"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import parzen
from parzen.cli import values
from parzen.cli.inputs import Columns, Files, load, note_missing
from parzen.cli.options import Threads, given, option
from parzen.cli.output import TABLES, SavedOutput
from parzen.cli.places import coordinate_columns, write_values
from parzen.cli.streams import Cluster
from parzen.cli.terminal import note, progress
from parzen.errors import InputError

if TYPE_CHECKING:
    from parzen.files.table import Table
    from parzen.geo.heatmap import HeatMap

Text = str | None


@dataclass(frozen=True)
class Places:
    x: Annotated[Text, option("Input", "The column of eastings.", "--x", metavar="NAME")] = None
    y: Annotated[Text, option("Input", "The column of northings.", "--y", metavar="NAME")] = None
    lon: Annotated[Text, option("Input", "Or that of longitudes.", metavar="NAME")] = None
    lat: Annotated[Text, option("Input", "And that of latitudes.", metavar="NAME")] = None


@dataclass(frozen=True)
class Map:
    crs: Annotated[
        Text, option("Input", "EPSG:32633, or local or local:ft for a plane.", metavar="SYSTEM")
    ] = None
    layer: Annotated[Text, option("Input", "The layer of a GIS file.", metavar="NAME")] = None
    weights: Annotated[Text, option("Input", "A field of importance.", metavar="NAME")] = None
    counts: Annotated[Text, option("Input", "A field of repetitions.", metavar="NAME")] = None
    radius: Annotated[
        Text, option("Map", "5km, 200 or a field. Default: ArcGIS's rule.", metavar="LENGTH")
    ] = None
    bandwidth: Annotated[
        Text, option("Map", "Or the kernel's standard deviation.", metavar="LENGTH")
    ] = None
    kernel: Annotated[Text, option("Map", "Default: quartic.", metavar="NAME")] = None
    cell: Annotated[Text, option("Map", "A cell's side: 100m, 0.25deg.", metavar="LENGTH")] = None
    extent: Annotated[Text, option("Map", "Default: all the mass.", metavar="W,S,E,N")] = None
    mask: Annotated[Text, option("Map", "A GIS file of the study area.", metavar="FILE")] = None
    quantity: Annotated[
        Text, option("Map", "intensity, counts or probability.", metavar="NAME")
    ] = None
    area_unit: Annotated[Text, option("Map", "km2, m2, ha, mi2, acre, ...", metavar="UNIT")] = None
    length_unit: Annotated[Text, option("Map", "That of bare numbers.", metavar="UNIT")] = None
    tol: Annotated[float | None, option("Engine", "Default: 1e-6.", metavar="ERROR")] = None
    threads: Threads = None

    def arguments(self) -> dict[str, Any]:
        return given(**vars(self) | {"extent": values.numbers(self.extent, "--extent") or None})


def command(
    source: Files,
    places: Places,
    options: Map,
    output: SavedOutput,
    cluster: Cluster,
    levels: Annotated[
        Text, option("Output", "Contours' shares of the mass. Default: 0.5,0.95.", metavar="LIST")
    ] = None,
    scale: Annotated[
        str, option("Output", "A picture's colours: auto, linear, sqrt or log.", metavar="NAME")
    ] = "auto",
    at: Annotated[
        Text, option("Output", "Give the value at each row of this table.", metavar="FILE")
    ] = None,
) -> None:
    """Heat map of points or lines, from a table or a GIS file.

    -o takes tif, png, svg, pdf, and for contours geojson or gpkg.
    Example: parzen heatmap quakes.csv --radius 150km -o quakes.tif -o quakes.png
    """
    from parzen.files.table import find_files
    from parzen.geo.export import FORMATS
    from parzen.geo.layers import holds_geometries

    if at and output.json and not output.paths(TABLES):
        raise InputError("--json and --at both print; send the table to a file with -o.")
    shares, files = values.numbers(levels, "--levels") or None, source.files or []
    others: list[str | Path] = [*filter(None, [options.mask]), *(find_files(at) if at else [])]
    formats = (*FORMATS, *(TABLES if at else ()))
    with cluster.running():
        if any(holds_geometries(Path(file)) for file in files):
            if len(files) > 1 or cluster.wanted or given(**vars(places)):
                raise InputError("A GIS file is read alone, with no coordinate columns or cluster.")
            output.check([*files, *others], formats)
            with progress("Mapping"):
                heat = parzen.heatmap(files[0], missing="drop", **options.arguments())
            _finish(heat, source, places, output, shares, scale, at)
            return
        with source.open() as table:
            output.check([*table.paths, *others], formats)
            heat = _from_table(table, source, places, options, cluster)
            _finish(heat, source, places, output, shares, scale, at)


def _from_table(
    table: "Table", source: Files, places: Places, options: Map, cluster: Cluster
) -> "HeatMap":
    from parzen.geo.crs import LON_LAT
    from parzen.geo.inputs import ground_of_pairs, varies

    columns, arguments = coordinate_columns(table, **vars(places)), options.arguments()
    widths = {k: arguments[k] for k in ("radius", "bandwidth") if varies(arguments.get(k))}
    fields = given(weights=options.weights, counts=options.counts) | widths
    fields = {argument: table.find(name) for argument, name in fields.items()}
    chosen = Columns(**vars(source), column=list(columns.values()))
    chosen = replace(chosen, weights=fields.get("weights"), counts=fields.get("counts"))
    if streams := cluster.streams(chosen, table, None, "A radius for each row" * bool(widths)):
        ground_of_pairs(options.crs, "lon" in columns)
        arguments = {"crs": LON_LAT if "lon" in columns else None} | arguments | fields
        with progress("Mapping"):
            heat = parzen.heatmap(streams.whole, **arguments)
        note_missing(table, streams.missing, heat.n)
        return replace(heat, missing=heat.missing + streams.missing)
    data = load(table, [*columns.values(), *fields.values()])
    arguments |= {key: data.columns[name] for key, name in (columns | fields).items()}
    with progress("Mapping"):
        heat = parzen.heatmap(**arguments)
    units = replace(heat.units, weight_name=fields.get("weights"))
    return replace(heat, units=units, missing=data.missing)


def _finish(
    heat: "HeatMap",
    source: Files,
    places: Places,
    output: SavedOutput,
    levels: list[float] | None,
    scale: str,
    at: str | None,
) -> None:
    from parzen.geo.export import FORMATS

    for text in heat.notes:
        note(text)
    for path in output.paths(FORMATS):
        heat.export(path, levels=levels, scale=scale)
    if output.save:
        heat.save(output.save)
    if at:
        with source.open(at) as table:
            named = {k: v for k, v in vars(places).items() if v and table.has(v)}
            write_values(heat, table, coordinate_columns(table, **named), output)
        if not output.paths(TABLES):
            return
    figures = heat.describe()
    if levels:
        figures["areas"] = {contour.level: contour.area for contour in heat.contours(levels)}
    output.summary(figures)
    if output.to_terminal:
        note("To keep the map, add -o map.tif or -o map.png.")
