"""Columns of results written as CSV, Parquet or npz, alone or beside the rows they belong to."""

import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np

from parzen.arrays import Array
from parzen.files.output import STDOUT, TABLES, atomic, output_format
from parzen.files.sql import Connection, connect, identifier, literal, register, unmasked
from parzen.files.table import Table

Columns = Mapping[str, Array] | Sequence[tuple[str, Array]]

# A spreadsheet would run a cell that starts like this; a leading apostrophe keeps it text.
_FORMULA = r"^(\s*([=@]|[-+].)|[\t\r])"


def write_table(
    path: str | Path, columns: Columns, beside: Table | None = None, repeats: int = 1
) -> None:
    """Write `columns`, after those of `beside` with its rows `repeats` times over.

    The path "-" is CSV on standard output.
    """
    kind = output_format(path, TABLES)
    pairs = list(columns.items() if isinstance(columns, Mapping) else columns)
    with (
        tempfile.TemporaryDirectory(prefix="parzen-") as scratch,
        closing(connect(Path(scratch))) as own,
    ):
        connection = beside.connection if beside else own
        register(connection, "added", [column for _, column in pairs])
        names, query = [name for name, _ in pairs], "FROM added"
        if beside:
            names = [*beside.names, *names]
            copied = _copied_rows(beside, typed=kind in ("parquet", "npz"))
            query = f"FROM ({' UNION ALL '.join([copied] * repeats)}) POSITIONAL JOIN added"
        if str(path) == STDOUT:
            _copy(connection, query, names, draft := Path(scratch, "result.csv"), kind)
            sys.stdout.flush()
            with draft.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
        else:
            with atomic(path) as draft:
                _copy(connection, query, names, draft, kind)


def write_arrays(path: str | Path, arrays: Iterable[tuple[str, Array]]) -> None:
    """An npz file of arrays of any shapes."""
    with atomic(path) as draft:
        _write_npz(draft, list(arrays))


def _distinct(names: list[str]) -> list[str]:
    """The names, with _2, _3, ... added to repeats, so that no column hides another."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while free.casefold() in taken:
            number += 1
            free = f"{name}_{number}"
        taken[free.casefold()] = free
    return list(taken.values())


def _copied_rows(table: Table, typed: bool) -> str:
    selects = []
    for source in table.sources:
        same = source.names == table.names
        indices = range(len(table.names)) if same else map(source.index, table.names)
        cells = [f"{source.copy_sql(index, typed)} AS i{k}" for k, index in enumerate(indices)]
        selects.append(f"SELECT {', '.join(cells)} FROM {source.relation}")
    return " UNION ALL ".join(selects)


def _copy(connection: Connection, query: str, names: list[str], path: Path, kind: str) -> None:
    if kind == "npz":
        columns = connection.execute(query).fetchnumpy().values()
        _write_npz(path, list(zip(names, map(unmasked, columns), strict=True)))
        return
    described = connection.execute(f"DESCRIBE {query}").fetchall()
    cells = [row[0] for row in described]
    options = "FORMAT parquet"
    if kind != "parquet":
        cells = [
            _inert(cell) if sql_type == "VARCHAR" else cell for cell, sql_type, *_ in described
        ]
        header = ", ".join(_inert(literal(name)) for name in names)
        names = list(connection.execute(f"SELECT {header}").fetchall()[0])
        options = "FORMAT csv, HEADER, DELIMITER " + literal("\t" if kind == "tsv" else ",")
    pairs = zip(cells, _distinct(names), strict=True)
    select = ", ".join(f"{cell} AS {identifier(name)}" for cell, name in pairs)
    try:
        connection.execute(f"COPY (SELECT {select} {query}) TO {literal(str(path))} ({options})")
    except duckdb.IOException as error:
        raise OSError(str(error)) from error


def _inert(text: str) -> str:
    formula = f"regexp_matches({text}, '{_FORMULA}') AND try_cast({text} AS DOUBLE) IS NULL"
    return f"CASE WHEN {formula} THEN '''' || {text} ELSE {text} END"


def _write_npz(path: Path, arrays: list[tuple[str, Array]]) -> None:
    # np.savez takes names as keywords, so it cannot store a column called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, (_, array) in zip(_distinct([name for name, _ in arrays]), arrays, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
