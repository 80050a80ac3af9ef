"""CSV and its relatives, plain or gzipped; a spreadsheet is read as the CSV of one sheet."""

import copy
import csv
import gzip
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from parzen.errors import InputError, choice
from parzen.files import cells
from parzen.files.layout import SEPARATORS, Row, find_layout, split_rows
from parzen.files.source import Reading, Source, unnamed_columns, unreadable
from parzen.files.sql import Connection, file_literal, literal

_HEAD_LINES = 200
_CHUNK_BYTES = 1 << 25
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class TextSource(Source):
    def __init__(
        self,
        connection: Connection,
        title: str,
        path: Path,
        scratch: Path,
        reading: Reading,
        separators: str | None = None,
    ) -> None:
        super().__init__(connection, title)
        self._original, self._scratch, self._date_format = path, scratch, reading.date_format
        head = [line for _, line in zip(range(_HEAD_LINES), self._lines(path), strict=False)]
        separators = separators or SEPARATORS.replace(reading.decimal or ".", "")
        try:
            self._layout = layout = find_layout(head, reading.header, separators)
        except csv.Error as error:
            raise unreadable(title, error) from error
        if not layout.body:
            raise InputError(f"{title} has no rows of data; check that the export is complete.")
        self.has_names = layout.header is not None
        given = layout.header or [""] * layout.width
        pairs = zip(given, unnamed_columns(layout.width), strict=True)
        self.names = [name or fallback for name, fallback in pairs]
        self.kinds = [cells.column_kind(layout.cells(k)) for k in range(layout.width)]
        if not given[-1] and layout.width > 1 and self.kinds[-1] is None:
            del self.names[-1], self.kinds[-1]  # each line ends with a separator
        if layout.header is None and layout.width > 1:
            self.notes.append(f"{title} seems to have no header; if it has, add --header.")
        if layout.doubtful:
            self.notes.append(
                f"Row {layout.skipped_lines} of {title} is taken as the header, though words "
                "follow it. If they are names or units, keep just one such row."
            )
        self._line_length = sum(map(len, head)) / len(head)
        self._stated_decimal = reading.decimal
        self._decimal = reading.decimal or ("," if layout.decimal_comma else ".")
        self._dates: dict[int, str] = {}
        self._whole = self
        self._point_at(path, layout.skipped_lines)
        self._refuse_total_row()

    def _recover(self, error: Exception) -> None:
        if failed := cells.failed_cell(error):
            raise self._bad_cell(*failed) from None
        if self._tidied:
            super()._recover(error)
        self._tidy()

    def value_sql(self, index: int) -> str:
        if self._holds_dates(index):
            if index not in self._dates:
                self._dates[index] = self._whole._date_sql(index)
            return cells.checked(self._dates[index], index)
        # Integers such as nanosecond clocks have more digits than a float.
        present = [cell for cell in self._layout.cells(index) if cells.cell_kind(cell)]
        long = present and all(re.fullmatch(r"-?(\d{16,18}|[1-8]\d{18})", c) for c in present)
        settled = self._stated_decimal or self._decimal == "," or self._layout.separator != ";"
        if not settled and cells.might_be_thousands(present):
            example = next(cell for cell in present if "." in cell)
            raise InputError(
                f"{self.title}, column {self.names[index]!r}: the point in {example!r} could mark "
                "decimals or thousands. Give --decimal . or --decimal , to say which is decimal."
            )
        return cells.checked(self._number_sql(index, "BIGINT" if long else "DOUBLE"), index)

    def copy_sql(self, index: int, typed: bool) -> str:
        cell = f"c{index}"
        if self.kinds[index] != "number":
            return cell
        number = self._number_sql(index)
        if typed:
            # Leading zeros and long runs of digits are identifiers, which a number would spoil.
            fits = f"{number} IS NOT NULL AND NOT regexp_matches({cell}, '^\\s*(0\\d|\\d{{16}})')"
            missing = cells.is_missing_sql(cell)
            whole = f"regexp_full_match({cell}, '\\s*-?\\d+\\s*')"
            query = f"SELECT bool_and({missing} OR {fits}), bool_and({missing} OR {whole})"
            [(numbers, integers)] = self.run(query)
            if numbers:
                return f"try_cast({cell} AS BIGINT)" if integers else number
        as_written = f"{number} IS NULL OR try_cast({cell} AS DOUBLE) = {number}"
        return f"CASE WHEN {as_written} THEN {cell} ELSE {number}::VARCHAR END"

    def rough_rows(self) -> float:
        packing = 4 if _is_gzip(self._original) else 1
        return packing * self._original.stat().st_size / self._line_length

    def parts(self) -> Iterator[tuple[Self, float]]:
        size, skip = self._original.stat().st_size, self._layout.skipped_lines
        # One buffer and one file serve every part, since fresh memory is slow to come by.
        block, held = bytearray(_CHUNK_BYTES), 0
        with (
            self._original.open("rb") as raw,
            tempfile.TemporaryDirectory(dir=self._scratch) as folder,
        ):
            stream = gzip.GzipFile(fileobj=raw) if _is_gzip(self._original) else raw
            (path := Path(folder, "part.csv")).touch()
            while filled := held + stream.readinto(memoryview(block)[held:]):
                end = _last_row_end(block) if filled == len(block) else filled
                with path.open("r+b") as file:
                    file.truncate(file.write(memoryview(block)[:end]))
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    part = copy.copy(self)
                    part._scratch = Path(scratch)
                    part._point_at(path, skip)
                    yield part, raw.tell() / size
                skip, held = 0, filled - end
                block[:held] = block[end:filled]

    def _point_at(self, path: Path, skip: int, tidied: bool = False) -> None:
        self._path, self._skip, self._tidied = path, skip, tidied
        columns = [f"c{k}" for k in range(self._layout.width)]
        separator = "," if tidied else self._layout.separator
        scan = (
            f"read_csv({file_literal(path)}, auto_detect = false, header = false, skip = {skip}, "
            f"sep = {literal(separator)}, quote = '\"', escape = '\"', hive_partitioning = false, "
            f"columns = {dict.fromkeys(columns, 'VARCHAR')})"
        )
        # Empty rows are not data. The first test is quick and settles nearly every row.
        filled = cells.stripped(f"concat({', '.join(columns)})") + " <> ''"
        self.relation = f"(FROM {scan} WHERE CASE WHEN c0 >= '!' THEN true ELSE {filled} END)"
        if separator == " ":
            self._tidy()

    def _lines(self, path: Path) -> Iterator[str]:
        opener: Any = gzip.open if _is_gzip(path) else open
        try:
            with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
                yield from file
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.title} is not UTF-8 text, Parquet, xlsx or npy. Save it as one of those "
                "(in a spreadsheet, as CSV UTF-8)."
            ) from error
        except (EOFError, gzip.BadGzipFile) as error:
            raise unreadable(self.title, error) from error

    def _rows(self, path: Path, skip: int) -> Iterator[tuple[int, Row]]:
        """The rows that are not empty, with their line numbers: slow, but it can say where."""
        line, width = skip, self._layout.width
        lines = ("\n" if k < skip else text for k, text in enumerate(self._lines(path)))
        try:
            for line, row in split_rows(lines, self._layout.separator, strict=True):
                if any(row[width:]):
                    raise InputError(
                        f"{self.title}, row {line}: there are {len(row)} cells, but the table has "
                        f"{width} columns. Quote any cell that holds {self._layout.separator!r}."
                    )
                if any(row):
                    yield line, row[:width] + [""] * (width - len(row))
        except csv.Error as error:
            raise InputError(
                f"{self.title}, row {line + 1}: a quoted cell is not closed properly ({error}). "
                "Close the quote, and double any quote inside the cell."
            ) from error

    def _tidy(self) -> None:
        """Rewrite what DuckDB refuses, such as short rows or mixed line ends, as plain CSV."""
        try:
            path = write_rows((row for _, row in self._rows(self._path, self._skip)), self._scratch)
        except InputError:
            if self._whole is not self:
                self._whole._tidy()  # for the same error, with its row in the whole file
            raise
        self._point_at(path, 0, tidied=True)

    def _number_sql(self, index: int, sql_type: str = "DOUBLE") -> str:
        both = any("." in cell and "," in cell for cell in self._layout.cells(index))
        return cells.number_sql(
            f"c{index}", self._decimal, both or bool(self._stated_decimal), sql_type
        )

    def _holds_dates(self, index: int) -> bool:
        return self.kinds[index] == "date" or (
            self.kinds[index] == "text" and bool(self._date_format)
        )

    def _date_sql(self, index: int) -> str:
        dates = (cell for cell in self._layout.cells(index) if cells.cell_kind(cell) == "date")
        example = next(dates, "")
        readings = cells.date_readings(f"c{index}", example, self._date_format)
        if len(readings) == 1:
            return readings[0]
        query = "SELECT " + ", ".join(f"count({reading})" for reading in readings)
        [counts] = self.run(query)
        if max(counts) and counts.count(max(counts)) > 1:
            raise InputError(
                f"{self.title}, column {self.names[index]!r}: dates such as {example!r} could have "
                "the day or the month first. Say which, as in --date-format %d/%m/%Y."
            )
        return readings[counts.index(max(counts))]

    def _bad_cell(self, index: int, text: str) -> InputError:
        rows = self._rows(self._original, self._layout.skipped_lines)
        line = next((line for line, row in rows if row[index] == text.strip()), "?")
        if self._holds_dates(index):
            fault = "is not a date like the others. Correct or empty it, or give --date-format."
        elif self.kinds[index] == "text":
            fault = "is not a number. Choose a column of numbers or dates, with no units in cells."
        elif cells.cell_kind(text.strip()) == "number":
            fault = (
                f"is not a plain number with the decimal mark {self._decimal!r}. Correct it, or "
                "state the mark with --decimal, and the other may part thousands."
            )
        else:
            fault = "is not a number. Correct it, or empty the cell to skip the row."
        return InputError(
            f"{self.title}, row {line}, column {self.names[index]!r}: {text!r:.60} {fault}"
        )

    def _refuse_total_row(self) -> None:
        if _is_gzip(self._original):
            return
        with self._original.open("rb") as file:
            file.seek(max(0, self._original.stat().st_size - 4096))
            tail = file.read().decode(errors="replace").splitlines()
        last = next((line for line in reversed(tail) if re.search(r"\w", line)), "")
        for _, row in split_rows([last], self._layout.separator):
            for index, cell in enumerate(row):
                # A label that other rows have too is a group, not a total.
                if _TOTAL.fullmatch(cell) and cell not in self._layout.cells(index)[:-1]:
                    raise InputError(
                        f"{self.title}: the last row is labelled {cell!r}, and a total is not an "
                        "observation. Delete that row, or relabel it if it is one."
                    )


def sheet_source(
    connection: Connection, title: str, path: Path, scratch: Path, reading: Reading
) -> TextSource:
    """The chosen sheet of a workbook, or else the first that has numbers or dates."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        for name in [choice("sheet", reading.sheet, names)] if reading.sheet else names:
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            top = (str(cell).strip() for row in rows[:_HEAD_LINES] for cell in row)
            if sum(cells.cell_kind(cell) in ("number", "date") for cell in top) > 2:
                break
    except CalamineError as error:
        raise unreadable(title, error) from error
    text = write_rows(([_as_text(cell) for cell in row] for row in rows), scratch)
    source = TextSource(connection, title, text, scratch, reading, separators=",")
    if len(names) > 1 and not reading.sheet:
        source.notes.append(f"Read sheet {name!r} of {names}; --sheet chooses another.")
    return source


def write_rows(rows: Iterable[Row], scratch: Path) -> Path:
    handle, name = tempfile.mkstemp(".csv", dir=scratch)
    with os.fdopen(handle, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return Path(name)


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _is_gzip(path: Path) -> bool:
    return path.suffix == ".gz"


def _last_row_end(block: bytearray) -> int:
    """Where the last whole row ends: at a line break outside quotes."""
    newline = b"\n" if b"\n" in block else b"\r"
    end = last = block.rfind(newline) + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    while quotes % 2 and end > last - (1 << 20) and end:
        end, later = block.rfind(newline, 0, end - 1) + 1, end
        quotes -= block.count(b'"', end, later)
    # With a lone quote inside a cell, as in 5" nail, no line break seems to lie outside.
    return (end if quotes % 2 == 0 else 0) or last or len(block)
