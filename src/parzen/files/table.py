"""The rows of one or more files, as NumPy columns: whole, or a chunk at a time."""

import glob
import shutil
import sys
import tempfile
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from parzen.arrays import Array, Ints
from parzen.errors import InputError
from parzen.files.cells import group_names
from parzen.files.source import ArraySource, ParquetSource, Reading, Source
from parzen.files.sql import connect, unmasked
from parzen.files.text import TextSource, sheet_source

STDIN = "-"
_IN_FOLDERS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".npy", ".xlsx")


@dataclass(frozen=True)
class Labels:
    """A column of group names: row i has `names[codes[i]]`, or none if its code is -1."""

    names: tuple[str, ...]
    codes: Ints

    def members(self) -> dict[str, Ints]:
        """The rows of each group."""
        order = np.argsort(
            self.codes.astype(np.min_scalar_type(-len(self.names) - 1)), kind="stable"
        )
        starts = np.searchsorted(self.codes[order], np.arange(len(self.names)))
        return dict(zip(self.names, np.split(order, starts)[1:], strict=True))


@dataclass(frozen=True)
class Rows:
    """Columns under the names that were asked for. A missing value is NaN or masked."""

    values: dict[str, Array]
    labels: Labels | None = None
    done: float = 1.0  # the fraction of the input that has been read


class Table:
    """Files with the same columns, matched by name. The first file's names stand for all."""

    def __init__(
        self,
        patterns: Sequence[str | Path],
        scratch: Path,
        reading: Reading,
        tell: Callable[[str], None],
    ) -> None:
        self.paths = [path for pattern in patterns for path in find_files(str(pattern))]
        self.connection = connect(scratch)
        self.scratch, self._reading, self._tell = scratch, reading, tell

    @cached_property
    def sources(self) -> list[Source]:
        sources = [self._open(path, self._local[path]) for path in self.paths]
        for note in sources[0].notes:
            self._tell(note)
        return sources

    @property
    def title(self) -> str:
        others = len(self.paths) - 1
        return self.sources[0].title + (f" and {others} more" if others else "")

    @property
    def names(self) -> list[str]:
        return self.sources[0].names

    @property
    def has_names(self) -> bool:
        """False if `names` had to be made up."""
        return self.sources[0].has_names

    @property
    def size(self) -> int:
        """Bytes on disk."""
        return sum(self._local[path].stat().st_size for path in self.paths)

    @property
    def local_paths(self) -> list[Path]:
        """The files, with a scratch copy in place of each pipe."""
        return list(self._local.values())

    @property
    def is_text(self) -> bool:
        return any(isinstance(source, TextSource) for source in self.sources)

    @property
    def rough_rows(self) -> float:
        return sum(source.rough_rows() for source in self.sources)

    @staticmethod
    def in_order(names: Iterable[str]) -> list[str]:
        """Group names, sorted as `Labels` has them."""
        return sorted(names, key=_natural)

    def has(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.names)

    def find(self, name: str) -> str:
        """The file's spelling of a column, given in any letter case or counted from 1."""
        index = self.sources[0].index(name)
        return self.names[index] if self.names.count(self.names[index]) == 1 else str(index + 1)

    def columns_of(self, kind: str) -> list[str]:
        """The columns that hold mostly "number"s, "date"s or "text"."""
        pairs = zip(self.names, self.sources[0].kinds, strict=True)
        return [name for name, own in pairs if own == kind]

    def choose(self, names: Sequence[str] | None, besides: Sequence[str | None] = ()) -> list[str]:
        """The named columns or, with no names, the only one that can be meant."""
        if names:
            found = [self.find(name) for name in names]
            if len(set(found)) < len(found):
                raise InputError(f"The columns {found} repeat one; name each once.")
            return found
        taken = [self.find(name) for name in besides if name]
        for kind in ("number", "date"):
            free = [name for name in self.columns_of(kind) if name not in taken]
            if len(free) == 1:
                return free
            if free:
                listed = ", ".join(map(repr, free))
                raise InputError(
                    f"{self.title} has several {kind} columns: {listed}. Choose with -c."
                )
        if len(self.names) == 1:
            return self.names  # reading it names the first cell that is not a number
        listed = ", ".join(map(repr, self.names))
        raise InputError(f"No column of {self.title} ({listed}) looks numeric. Choose one with -c.")

    def read(self, values: Sequence[str | None], labels: str | None = None) -> Rows:
        """Columns of numbers or dates (None is passed over), and one of group names."""
        parts = [self._fetch(source, values, labels) for source in self.sources]
        rows = parts[0] if len(parts) == 1 else _concatenate(parts)
        self.note_lookalikes(rows.labels.names if rows.labels else (), labels)
        return rows

    def note_lookalikes(self, names: Iterable[str], column: str | None) -> None:
        """Labels such as mW and MW may or may not be one group, so the user is told."""
        spellings = defaultdict(list)
        for name in names:
            spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
        for alike in [names for names in spellings.values() if len(names) > 1][:3]:
            self._tell(f"{alike} in {column!r} are spelled differently, so are kept apart.")

    def chunks(
        self, values: Sequence[str | None], labels: str | None = None, share: slice = slice(None)
    ) -> Iterator[Rows]:
        """As `read`, in pieces with their own label codes; of each file's, only this `share`."""
        before, total = 0, self.size
        for path, source in zip(self.paths, self.sources, strict=True):
            size = self._local[path].stat().st_size
            for part, done in islice(source.parts(), share.start, share.stop, share.step):
                rows = self._fetch(part, values, labels)
                yield Rows(rows.values, rows.labels, (before + done * size) / total)
            before += size

    @cached_property
    def _local(self) -> dict[Path, Path]:
        """A file for each path that can be read twice, as a pipe cannot."""
        local = {path: path for path in self.paths}
        for k, path in enumerate(local):
            if str(path) == STDIN or not path.is_file():
                local[path] = self.scratch / f"piped{k}"
                pipe = sys.stdin.buffer if str(path) == STDIN else path.open("rb")
                with pipe, local[path].open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
        return local

    def _open(self, path: Path, local: Path) -> Source:
        title = "standard input" if str(path) == STDIN else str(path)
        with local.open("rb") as file:
            start = file.read(4)
        if start == b"PAR1":
            return ParquetSource(self.connection, title, local)
        if start == b"\x93NUM":
            return ArraySource(self.connection, title, local)
        if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return sheet_source(self.connection, title, local, self.scratch, self._reading)
        return TextSource(self.connection, title, local, self.scratch, self._reading)

    def _fetch(self, source: Source, values: Sequence[str | None], labels: str | None) -> Rows:
        names = list(dict.fromkeys(name for name in values if name))
        select = [f"{source.value_sql(source.index(name))} AS v{k}" for k, name in enumerate(names)]
        if labels is None:
            fetched, found = source.fetch("SELECT " + ", ".join(select)), None
        else:
            select.append(f"c{source.index(labels)}::VARCHAR AS label")
            source.run("CREATE OR REPLACE TEMP TABLE labelled AS SELECT " + ", ".join(select))
            fetched, found = self._fetch_labelled()
        columns = {name: _plain(fetched[f"v{k}"]) for k, name in enumerate(names)}
        return Rows(columns, found)

    def _fetch_labelled(self) -> tuple[dict[str, Array], Labels]:
        """Labels leave DuckDB as codes, which spares a Python string for each row."""
        run = self.connection.execute
        run(
            "CREATE OR REPLACE TYPE labels AS ENUM "
            "(SELECT coalesce(label, '') FROM labelled UNION SELECT '')"
        )
        spelled = run("SELECT unnest(enum_range(NULL::labels))").fetchall()
        fetched = run(
            "SELECT * EXCLUDE (label), enum_code(coalesce(label, '')::labels) AS code FROM labelled"
        ).fetchnumpy()
        run("DROP TABLE labelled")
        return fetched, _recode(group_names([name for (name,) in spelled]), fetched["code"])


@contextmanager
def open_table(
    *patterns: str | Path,
    reading: Reading | None = None,
    tell: Callable[[str], None] = warnings.warn,
) -> Iterator[Table]:
    """Files, globs, folders or "-" (standard input) as one table. `tell` hears what is assumed."""
    with tempfile.TemporaryDirectory(prefix="parzen-") as scratch:
        table = Table(patterns, Path(scratch), reading or Reading(), tell)
        with table.connection:
            table.connection.execute("SET TimeZone = 'UTC'")
            yield table


def find_files(pattern: str) -> list[Path]:
    """The file of that name, the tables in the folder of that name, or a glob's matches."""
    path = Path(pattern)
    if pattern == STDIN or (path.exists() and not path.is_dir()):
        return [path]
    if path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if file.name.lower().endswith(_IN_FOLDERS)
            and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        ]
    else:
        found = [Path(name) for name in glob.glob(pattern, recursive=True)]  # noqa: PTH207
    if files := sorted(file for file in found if file.is_file()):
        return files
    lacking = "holds no CSV, Parquet, npy or xlsx file" if path.is_dir() else "names no file"
    raise InputError(f"{pattern} {lacking}; check the path.")


def _plain(column: Array) -> Array:
    """Masked only if it must be: long integers have no NaN, and would lose digits as floats."""
    return column if column.dtype.kind in "iu" and np.ma.is_masked(column) else unmasked(column)


def _recode(spelled: list[str], codes: Array) -> Labels:
    """Labels with each name once, in natural order, from codes into `spelled`."""
    names = sorted(set(spelled) - {""}, key=_natural)
    position = {name: code for code, name in enumerate(names)}
    return Labels(tuple(names), np.array([position.get(name, -1) for name in spelled])[codes])


def _natural(name: str) -> tuple[float, str, str]:
    number = name.removeprefix("-").replace(".", "", 1).isdecimal()
    return float(name) if number else np.inf, name.casefold(), name


def _concatenate(parts: list[Rows]) -> Rows:
    values = {}
    for name in parts[0].values:
        columns = [part.values[name] for part in parts]
        if len({column.dtype.kind == "M" for column in columns}) > 1:
            raise InputError(f"Column {name!r} holds dates in only some files; make them alike.")
        gaps = np.concatenate(list(map(np.ma.getmaskarray, columns)))
        values[name] = _plain(
            np.ma.masked_array(np.concatenate(list(map(np.ma.getdata, columns))), gaps)
        )
    spelled: list[str] = []
    codes = []
    for labels in (part.labels for part in parts if part.labels):
        codes.append(labels.codes + len(spelled) + 1)
        spelled += ["", *labels.names]
    return Rows(values, _recode(spelled, np.concatenate(codes)) if codes else None)
