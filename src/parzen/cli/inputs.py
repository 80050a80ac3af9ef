"""The options that say which rows and columns to read, and the rows that they give."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from parzen.arrays import Array, Ints
from parzen.cli.options import given, option
from parzen.cli.terminal import note, progress
from parzen.errors import InputError

if TYPE_CHECKING:
    from parzen.files.table import Labels, Rows, Table


@dataclass(frozen=True)
class Data:
    """Rows with no missing value. The library takes `columns` as a frame."""

    columns: dict[str, Array]
    weights: Array | None = None
    counts: Array | None = None
    labels: "Labels | None" = None
    rows: Ints | None = None  # where in the table these are, unless they are all of it
    missing: int = 0  # rows left out
    done: float = 1.0  # the fraction of the input read so far

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def arguments(self) -> dict[str, Any]:
        return given(weights=self.weights, counts=self.counts)

    def take(self, rows: Ints) -> "Data":
        return replace(
            self,
            columns={name: np.ma.getdata(column)[rows] for name, column in self.columns.items()},
            weights=None if self.weights is None else np.ma.getdata(self.weights)[rows],
            counts=None if self.counts is None else np.ma.getdata(self.counts)[rows],
            labels=self.labels and replace(self.labels, codes=self.labels.codes[rows]),
            rows=rows if self.rows is None else self.rows[rows],
        )

    def groups(self) -> dict[str, "Data"]:
        """The rows of each label that has any."""
        members = self.labels.members() if self.labels else {}
        return {name: self.take(rows) for name, rows in members.items() if len(rows)}

    def spread(self, results: Array, gap: Any = np.nan) -> Array:
        """One result for each of these rows as one for each of the table's, `gap` where skipped."""
        if self.rows is None:
            return results
        shape = (len(self) + self.missing, *results.shape[1:])
        every = np.full(shape, gap, np.result_type(results, np.array(gap)))
        every[self.rows] = results
        return every


@dataclass(frozen=True)
class Files:
    files: Annotated[
        list[str] | None,
        typer.Argument(
            help="CSV, TSV, Parquet, xlsx or npy files, folders or globs. Default: standard input.",
            show_default=False,
        ),
    ] = None
    header: Annotated[
        bool | None,
        option("Input", "Whether the first row has names. Default: judged from it."),
    ] = None
    sheet: Annotated[str | None, option("Input", "A workbook's sheet.", metavar="NAME")] = None
    date_format: Annotated[
        str | None, option("Input", "How dates are written, as in %d/%m/%Y.", metavar="FORMAT")
    ] = None
    decimal: Annotated[
        str | None, option("Input", "The decimal mark, . or , where it is unclear.", metavar="MARK")
    ] = None

    @contextmanager
    def open(self, other: str | None = None) -> Iterator["Table"]:
        """The files as one table; or `other`, a second file whose dates are written alike."""
        from parzen.files.source import Reading
        from parzen.files.table import STDIN, open_table

        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}; give a point or a comma.")
        reading = Reading(self.header, self.sheet, self.date_format, self.decimal)
        if other:
            patterns = [other]
            # How a file is laid out is said of the main input, if there is another.
            if self.files != patterns:
                reading = Reading(date_format=self.date_format)
        elif self.files or not sys.stdin.isatty():
            patterns = self.files or [STDIN]
        else:
            raise InputError("There is no input; name a file, or pipe a table in. See --help.")
        with open_table(*patterns, reading=reading, tell=note) as table:
            yield table


@dataclass(frozen=True)
class Columns(Files):
    column: Annotated[
        list[str] | None,
        option(
            "Input",
            "A column, by name or counted from 1; repeat for more dimensions. Not needed if "
            "only one is numeric.",
            "--column",
            "-c",
            metavar="NAME",
        ),
    ] = None
    weights: Annotated[
        str | None, option("Input", "A column of relative importance.", metavar="NAME")
    ] = None
    counts: Annotated[str | None, option("Input", "A column of repetitions.", metavar="NAME")] = (
        None
    )

    def names(self, table: "Table", labels: str | None = None) -> list[str]:
        """The chosen columns, as the table spells them."""
        return table.choose(self.column, besides=[self.weights, self.counts, labels])

    def load(self, table: "Table", labels: str | None = None) -> Data:
        """The complete rows, grouped by the column `labels`; a note counts the others."""
        return load(table, self.names(table, labels), self.weights, self.counts, labels)

    def chunks(self, table: "Table", labels: str | None = None) -> Iterator[Data]:
        """As `load`, a few million rows at a time and with no note. May be called again."""
        names = self.names(table, labels)
        for rows in table.chunks([*names, self.weights, self.counts], labels):
            yield complete_rows(rows, names, self.weights, self.counts)


@dataclass(frozen=True)
class Grouped(Columns):
    by: Annotated[
        str | None, option("Input", "One estimate for each value of this column.", metavar="NAME")
    ] = None


def load(
    table: "Table",
    names: Sequence[str],
    weights: str | None = None,
    counts: str | None = None,
    labels: str | None = None,
) -> Data:
    """The rows of `table` that have a value in all these columns; a note counts the others."""
    with progress("Reading"):
        data = complete_rows(table.read([*names, weights, counts], labels), names, weights, counts)
    note_missing(table, data.missing, len(data))
    return data


def no_complete_row(table: "Table") -> InputError:
    return InputError(f"Every row of {table.title} lacks a value; choose other columns.")


def note_missing(table: "Table", missing: int, kept: int) -> None:
    if not kept:
        raise no_complete_row(table)
    if missing:
        note(f"Skipped {missing:,} of {missing + kept:,} rows for a missing value.")


def complete_rows(
    rows: "Rows", names: Sequence[str], weights: str | None, counts: str | None
) -> Data:
    gaps = np.logical_or.reduce(
        [np.isnan(np.ma.getdata(c)) | np.ma.getmaskarray(c) for c in rows.values.values()]
    )
    if rows.labels:
        gaps |= rows.labels.codes < 0
    data = Data(
        {name: rows.values[name] for name in names},
        rows.values[weights] if weights else None,
        rows.values[counts] if counts else None,
        rows.labels,
        missing=int(np.count_nonzero(gaps)),
        done=rows.done,
    )
    return data.take(np.flatnonzero(~gaps)) if data.missing else data
