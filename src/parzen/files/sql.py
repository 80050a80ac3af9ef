"""A DuckDB connection that stays on this machine, and text made safe for its queries."""

import glob
from pathlib import Path

import duckdb
import numpy as np

from parzen.arrays import Array

Connection = duckdb.DuckDBPyConnection


def connect(scratch: Path) -> Connection:
    """An in-memory database that downloads nothing and spills only into `scratch`."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # It would work out a cell's costly second readings for every row, needed or not.
            "disabled_optimizers": "common_subexpressions",
            "python_enable_replacements": False,
            "temp_directory": str(scratch / "spill"),
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """A path that DuckDB takes for neither a pattern nor an address."""
    return literal(glob.escape(str(path.absolute())))


def register(connection: Connection, name: str, columns: list[Array]) -> None:
    """Make arrays visible as the table `name`, with columns c0, c1, ..."""
    connection.register(name, {f"c{k}": _scannable(column) for k, column in enumerate(columns)})


def unmasked(column: Array) -> Array:
    """A fetched column with NaN, NaT or empty text in place of NULL."""
    if column.dtype == object:
        return np.ma.filled(column, "").astype(str)
    if not np.ma.is_masked(column):
        return np.ma.getdata(column)
    gap = np.array("NaT", column.dtype) if column.dtype.kind in "mM" else np.nan
    return np.where(np.ma.getmaskarray(column), gap, np.ma.getdata(column))


def _scannable(column: Array) -> Array:
    kind, native = column.dtype.kind, column.dtype.newbyteorder("=")
    if kind in "mM" and not native.name.endswith("[ns]"):
        return column.astype(f"{kind}8[us]")
    if kind in "SU":
        return column.astype(str).astype(object)
    return column.astype(float if kind == "f" else native, order="C", copy=False)
