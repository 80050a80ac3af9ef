"""The two columns of a table that hold coordinates, and a heat map's values at a table's rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from parzen.cli.output import TABLES, Output
from parzen.errors import InputError
from parzen.files.output import STDOUT

if TYPE_CHECKING:
    from parzen.files.table import Table
    from parzen.geo.heatmap import HeatMap

_USUAL = {
    "lon": ("lon", "longitude", "long", "lng", "decimallongitude"),
    "lat": ("lat", "latitude", "decimallatitude"),
    "x": ("x", "easting"),
    "y": ("y", "northing"),
}


def coordinate_columns(table: "Table", **named: str | None) -> dict[str, str]:
    """{"x": ..., "y": ...} or {"lon": ..., "lat": ...}: as `named`, or else by the usual names."""
    chosen = {axis: table.find(name) for axis, name in named.items() if name}
    if chosen:
        if set(chosen) not in ({"x", "y"}, {"lon", "lat"}):
            raise InputError("Name the coordinates with --x and --y, or with --lon and --lat.")
        if len(set(chosen.values())) < 2:
            raise InputError("Both coordinates are the same column; name two.")
        return chosen
    for pair in (("lon", "lat"), ("x", "y")):
        found = {axis: [name for name in _USUAL[axis] if table.has(name)] for axis in pair}
        if all(len(names) == 1 for names in found.values()):
            return {axis: table.find(names[0]) for axis, names in found.items()}
    raise InputError(
        f"Cannot tell which columns of {table.title} ({', '.join(table.names)}) are coordinates. "
        "Name them with --x and --y, or with --lon and --lat."
    )


def write_values(heat: "HeatMap", table: "Table", columns: dict[str, str], output: Output) -> None:
    """The table's rows, each with the map's value there."""
    from parzen.files.results import write_table

    rows = table.read(list(columns.values())).values
    values = heat.at(**{axis: rows[name] for axis, name in columns.items()})
    paths: Sequence[str] = output.paths(TABLES) or [STDOUT]
    for path in paths:
        write_table(path, {"density": values}, table)
