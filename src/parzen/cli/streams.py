"""Tables too large for memory, as sources that the library reads a chunk at a time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from parzen.cli.inputs import Columns, Data, no_complete_row
from parzen.cli.options import option
from parzen.cli.terminal import progress
from parzen.errors import InputError, whole
from parzen.inputs.sources import Chunks, Raw, Source, space_of
from parzen.inputs.space import Space
from parzen.threads import tell_progress

if TYPE_CHECKING:
    from parzen.files.table import Table

MOST_HELD = 25_000_000  # values; a table with more is streamed
_BYTES_A_TASK = 1 << 27
_MOST_TASKS_A_FILE = 16


@dataclass(frozen=True)
class Streams:
    whole: Source
    groups: dict[str, Source]
    missing: int = 0  # rows left out that the sources will not count themselves


@dataclass(frozen=True)
class Cluster:
    scheduler: Annotated[
        str | None,
        option("Engine", "Work on this Dask cluster, which must see the files.", metavar="ADDRESS"),
    ] = None
    workers: Annotated[
        int | None, option("Engine", "Or start so many workers on this machine.", metavar="N")
    ] = None

    @property
    def wanted(self) -> bool:
        return self.scheduler is not None or self.workers is not None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within the block, Dask's tasks go to the cluster, if one is wanted."""
        with ExitStack() as stack:
            if self.wanted:
                if self.scheduler is not None and self.workers is not None:
                    raise InputError("--scheduler and --workers each set the cluster; give one.")
                if find_spec("distributed") is None:
                    raise InputError("A cluster needs Dask. Run: pip install 'parzen[dask]'")
                from distributed import Client, LocalCluster

                cluster = self.scheduler or stack.enter_context(
                    LocalCluster(
                        n_workers=whole("--workers", self.workers),
                        threads_per_worker=1,
                        host="127.0.0.1",
                        # With no address at all, its status server would listen on every interface.
                        dashboard_address="127.0.0.1:0",
                        scheduler_kwargs={"dashboard": False},
                        silence_logs=50,
                    )
                )
                stack.enter_context(Client(cluster, timeout=10))
            yield

    def streams(
        self, source: Columns, table: "Table", by: str | None, obstacle: str = ""
    ) -> Streams | None:
        """None if the rows are to be held: they are few, or the option `obstacle` needs them."""
        if self.wanted and (obstacle or by):
            raise InputError(f"{obstacle or '--by'} does not work on a cluster; drop one of them.")
        width = len(source.names(table, by)) + bool(source.weights) + bool(source.counts) + bool(by)
        if not self.wanted and (obstacle or table.rough_rows * width <= MOST_HELD):
            return None
        if self.wanted:
            return Streams(_on_workers(source, table), {})
        if by or table.is_text:
            return _spilled(source, table, by)
        return Streams(Chunks(partial(_shown, source, table), _space(source, table)), {})


def _shown(source: Columns, table: "Table") -> Iterator[Raw]:
    for raw, done in _raw_chunks(source, table):
        yield raw
        tell_progress(done)


def _raw_chunks(
    source: Columns, table: "Table", share: slice = slice(None)
) -> Iterator[tuple[Raw, float]]:
    names = source.names(table)
    for rows in table.chunks([*names, source.weights, source.counts], share=share):
        weights, counts = (rows.values.get(name or "") for name in (source.weights, source.counts))
        yield ({name: rows.values[name] for name in names}, weights, counts), rows.done


def _space(source: Columns, table: "Table") -> Space:
    for (columns, *_), _ in _raw_chunks(source, table):
        if space := space_of(columns):
            return space
    raise no_complete_row(table)


def _on_workers(source: Columns, table: "Table") -> Source:
    from parzen.inputs.partitions import Readers

    names, readers = source.names(table), list[Callable[[], Iterable[Raw]]]()
    for path in table.local_paths:
        tasks = min(path.stat().st_size // _BYTES_A_TASK + 1, _MOST_TASKS_A_FILE)
        one = replace(source, files=[str(path.resolve())], column=names)
        readers += [partial(_read_share, one, slice(k, None, tasks)) for k in range(tasks)]
    return Readers(readers, _space(source, table))


def _read_share(source: Columns, share: slice) -> Iterator[Raw]:
    with source.open() as table:
        yield (
            {name: np.empty(0) for name in source.names(table)},
            None,
            None,
        )  # a share may be empty
        for raw, _ in _raw_chunks(source, table, share):
            yield raw


def _spilled(source: Columns, table: "Table", by: str | None) -> Streams:
    """Text is parsed once, into scratch files for each group, which are quick to read again."""
    files, numbers, missing, space = defaultdict(list), itertools.count(), 0, None
    written: list[Future[None]] = []
    with progress("Reading") as advance, ThreadPoolExecutor(1) as writer:
        for data in source.chunks(table, by):
            while written:
                written.pop().result()
            missing += data.missing
            space = space or space_of(data.columns)
            for name, rows in (data.groups() if by else {"": data}).items():
                files[name].append(table.scratch / f"rows{next(numbers)}")
                written.append(writer.submit(_write, files[name][-1], rows))
            advance(data.done)
    while written:
        written.pop().result()
    if space is None:
        raise no_complete_row(table)
    table.note_lookalikes(files, by)
    read = partial(_replay, source, space.labels)
    groups: dict[str, Source] = {
        name: Chunks(partial(read, files[name]), space) for name in table.in_order(files)
    }
    whole = Chunks(partial(read, [path for paths in files.values() for path in paths]), space)
    return Streams(whole, groups if by else {}, missing)


def _write(path: Path, rows: Data) -> None:
    with path.open("wb") as file:
        for column in (*rows.columns.values(), *rows.arguments().values()):
            np.save(file, np.ma.getdata(column), allow_pickle=False)


def _replay(source: Columns, names: tuple[str, ...], paths: list[Path]) -> Iterator[Raw]:
    for done, path in enumerate(paths, 1):
        with path.open("rb") as file:
            columns = {name: np.load(file) for name in names}
            weights, counts = (
                np.load(file) if n else None for n in (source.weights, source.counts)
            )
        yield columns, weights, counts
        tell_progress(done / len(paths))
