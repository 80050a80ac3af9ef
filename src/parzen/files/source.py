"""One file as a DuckDB relation with columns c0, c1, ...; and the formats that carry types."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import duckdb
import numpy as np

from parzen.arrays import Array
from parzen.errors import InputError, unknown_name
from parzen.files.cells import Kind
from parzen.files.sql import Connection, file_literal, identifier, register

T = TypeVar("T")

_CHUNK_ROWS = 1 << 21
_NUMBERS = ("INT", "FLOAT", "DOUBLE", "DECIMAL")


@dataclass(frozen=True)
class Reading:
    """What a user may have to say about a file, because it cannot always be told."""

    header: bool | None = None
    sheet: str | None = None
    date_format: str | None = None
    decimal: str | None = None


class Source(ABC):
    def __init__(self, connection: Connection, title: str) -> None:
        self.connection, self.title = connection, title
        self.names: list[str] = []
        self.kinds: list[Kind | None] = []  # None where no value was seen
        self.has_names = True
        self.notes: list[str] = []
        self.relation = ""

    def index(self, name: str) -> int:
        """The column that `name` stands for: by name in any letter case, or counted from 1."""
        for fold in (str, lambda text: text.strip().casefold()):
            found = [k for k, own in enumerate(self.names) if fold(own) == fold(name)]
            if len(found) == 1:
                return found[0]
            if found:
                numbers = " or ".join(str(k + 1) for k in found)
                raise InputError(
                    f"{self.title} has {len(found)} columns named {name!r}; "
                    f"give the number of the one you mean: {numbers}."
                )
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"{self.title}: {unknown_name('column', name, self.names)}")

    def run(self, query: str) -> list[tuple[Any, ...]]:
        """The result of a statement on this file's rows; `query` stops short of its FROM."""
        return self._attempt(query, lambda whole: self.connection.execute(whole).fetchall())

    def fetch(self, query: str) -> dict[str, Array]:
        """As `run`, but as columns. A relation fetches them on all threads."""
        return self._attempt(query, lambda whole: self.connection.sql(whole).fetchnumpy())

    def _attempt(self, query: str, collect: Callable[[str], T]) -> T:
        while True:
            try:
                return collect(f"{query} FROM {self.relation}")
            except duckdb.InterruptException as error:
                raise KeyboardInterrupt from error
            except duckdb.Error as error:
                self._recover(error)

    def _recover(self, error: Exception) -> None:
        """Prepare for another attempt, or say what is wrong with the file."""
        raise unreadable(self.title, error) from error

    @abstractmethod
    def value_sql(self, index: int) -> str:
        """A column as numbers or times."""

    def copy_sql(self, index: int, typed: bool) -> str:
        """A column as it is written back: with a type of its own if `typed`."""
        return f"c{index}"

    @abstractmethod
    def rough_rows(self) -> float:
        """About how many rows there are, without reading them."""

    @abstractmethod
    def parts(self) -> Iterator[tuple[Self, float]]:
        """Pieces that fit in memory, each with the fraction of the file that ends with it."""


class TypedSource(Source):
    """A file that states the types of its columns."""

    def _attach(self, scan: str, names: list[str]) -> None:
        self._scan, self.names = scan, names
        self.relation = f"({scan})"
        self._types = [row[1] for row in self.run("DESCRIBE SELECT *")][: len(names)]
        self.kinds = [_kind(sql_type) for sql_type in self._types]

    def value_sql(self, index: int) -> str:
        sql_type = self._types[index]
        if self.kinds[index] == "text":
            raise InputError(
                f"{self.title}: column {self.names[index]!r} has the type {sql_type}; "
                "choose a column of numbers or dates."
            )
        if sql_type in ("BIGINT", "UBIGINT", "TIMESTAMP_NS", "INTERVAL"):
            return f"c{index}"
        return f"c{index}::{'TIMESTAMP' if self.kinds[index] == 'date' else 'DOUBLE'}"

    def rough_rows(self) -> int:
        return int(self.run("SELECT count(*)")[0][0])

    def parts(self) -> Iterator[tuple[Self, float]]:
        rows = self.rough_rows()
        for start in range(0, rows, _CHUNK_ROWS):
            part, end = copy.copy(self), min(start + _CHUNK_ROWS, rows)
            part.relation = self._between(start, end)
            yield part, end / rows

    @abstractmethod
    def _between(self, start: int, end: int) -> str: ...


class ParquetSource(TypedSource):
    def __init__(self, connection: Connection, title: str, path: Path) -> None:
        super().__init__(connection, title)
        self.relation = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
        names = [row[0] for row in self.run("DESCRIBE SELECT *")]
        columns = ", ".join(f"{identifier(name)} AS c{k}" for k, name in enumerate(names))
        self._attach(f"SELECT {columns} FROM {self.relation}", names)

    def _between(self, start: int, end: int) -> str:
        return f"({self._scan} WHERE file_row_number >= {start} AND file_row_number < {end})"


class ArraySource(TypedSource):
    def __init__(self, connection: Connection, title: str, path: Path) -> None:
        super().__init__(connection, title)
        try:
            array = np.load(path, mmap_mode="r", allow_pickle=False)
        except ValueError as error:
            raise unreadable(title, error) from error
        if array.dtype.names:
            names = list(array.dtype.names)
            self._columns = [array[name] for name in names]
        else:
            self._columns = list(array.T) if array.ndim == 2 else [array]
            names, self.has_names = unnamed_columns(len(self._columns)), False
        if not array.size or any(c.ndim != 1 or c.dtype.kind in "cV" for c in self._columns):
            raise InputError(
                f"{title} holds {array.dtype} of shape {array.shape}; "
                "save real numbers or dates of shape (n,) or (n, d)."
            )
        register(connection, f"array{id(self)}", self._columns)
        self._attach(f"FROM array{id(self)}", names)

    def _between(self, start: int, end: int) -> str:
        register(self.connection, "part", [column[start:end] for column in self._columns])
        return "part"


def unnamed_columns(count: int) -> list[str]:
    return ["x"] if count == 1 else [f"x{k + 1}" for k in range(count)]


def unreadable(title: str, error: Exception) -> InputError:
    cause = str(error).strip().splitlines()[0].rstrip(".")
    return InputError(f"Cannot read {title}: {cause}. Check the file, or export it again.")


def _kind(sql_type: str) -> Kind:
    if sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "ENUM")):
        return "text"
    if sql_type.startswith(("DATE", "TIMESTAMP")):
        return "date"
    return "number" if any(word in sql_type for word in _NUMBERS) else "text"
