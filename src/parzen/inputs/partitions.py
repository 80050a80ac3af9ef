"""Dask arrays and frames: as a source of rows, and as queries with a lazy answer."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, TypeVar

import dask
import dask.array
import numpy as np

from parzen.errors import InputError
from parzen.inputs.sources import Raw, Source, is_lazy, space_of
from parzen.inputs.space import Space

T = TypeVar("T")

_FAN_IN = 4  # results that one task merges
_dask: Any = dask  # its functions carry no annotations


class _Scattered(Source):
    """Each part's task runs where its rows are, and the results merge as a tree."""

    threads = 1  # Dask has the cores already

    @abstractmethod
    def _leaves(self, task: Callable[[Raw, int], T], merge: Callable[[T, T], T]) -> list[Any]: ...

    def _fold(
        self, task: Callable[[Raw, int], T], merge: Callable[[T, T], T], finish: Callable[[T], Any]
    ) -> Any:
        level, join = self._leaves(task, merge), _once(merge)
        while len(level) > 1:
            groups = (level[k : k + _FAN_IN] for k in range(0, len(level), _FAN_IN))
            level = [_dask.delayed(_merge)(join, *group) for group in groups]
        return _unwrap(_dask.delayed(_call)(_once(finish), level[0]).compute())


class Partitions(_Scattered):
    """A Dask array or frame, or a mapping of names to such columns."""

    def __init__(self, data: Any, weights: Any, counts: Any, drop: bool) -> None:
        named = dict(data) if isinstance(data, Mapping) else {"data": data}
        lead = next(filter(is_lazy, named.values()))
        if hasattr(lead, "rechunk") and lead.ndim not in (1, 2):
            raise InputError(f"data has shape {lead.shape}; give (n,) or (n, d).")
        columns = {name: _parts(values, lead, name) for name, values in named.items()}
        rows = [
            dict(zip(columns, part, strict=True)) for part in zip(*columns.values(), strict=True)
        ]
        chunks = rows if isinstance(data, Mapping) else columns["data"]
        beside = _parts(weights, lead, "weights"), _parts(counts, lead, "counts")
        self._chunks, self._drop = list(zip(chunks, *beside, strict=True)), drop
        self.space = _first_space(chunks)

    def _leaves(self, task: Callable[[Raw, int], T], merge: Callable[[T, T], T]) -> list[Any]:
        shared = _once(task)
        return [_dask.delayed(_call)(shared, raw, k) for k, raw in enumerate(self._chunks)]


class Readers(_Scattered):
    """Each reader runs on a worker, where it yields chunks. Incomplete rows are dropped."""

    def __init__(self, readers: list[Callable[[], Iterable[Raw]]], space: Space) -> None:
        self._readers, self.space = readers, space

    def _leaves(self, task: Callable[[Raw, int], T], merge: Callable[[T, T], T]) -> list[Any]:
        def fold(read: _Opaque, number: int) -> T:
            chunks = enumerate(read.function(), number << 32)
            return reduce(merge, (task(raw, k) for k, raw in chunks))

        shared = _once(fold)
        return [_dask.delayed(_call)(shared, _once(r), k) for k, r in enumerate(self._readers)]


def map_queries(method: Callable[[Any], Any], queries: Any, dim: int, columns: int = 0) -> Any:
    """`method` on each block of rows, as a Dask array: one value a row, or `columns` values."""
    shared, tail = _once(method), (columns,) * bool(columns)
    lead = next(filter(is_lazy, queries.values())) if isinstance(queries, Mapping) else queries
    if hasattr(queries, "rechunk") and (queries.shape[1:] or (1,)) != (dim,):
        raise InputError(
            f"The query has shape {queries.shape}, but the data are {dim}-D; "
            f"give one row for each point, with shape (m, {dim})."
        )
    if isinstance(queries, Mapping):
        split = [_parts(values, lead, name) for name, values in queries.items()]
        blocks = [dict(zip(queries, part, strict=True)) for part in zip(*split, strict=True)]
    else:
        blocks = _parts(queries, lead, "the query")
    lengths = lead.chunks[0] if hasattr(lead, "rechunk") else [np.nan] * len(blocks)
    answers = [
        _dask.array.from_delayed(_dask.delayed(_answer)(shared, block), (length, *tail), float)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return _dask.array.concatenate(answers)


def _parts(values: Any, lead: Any, argument: str) -> list[Any]:
    """`values` in the same runs of rows as `lead`, each a delayed object."""
    lengths = lead.chunks[0] if hasattr(lead, "rechunk") else [np.nan] * lead.npartitions
    if values is None:
        return [None] * len(lengths)
    known = not np.isnan(lengths).any()
    if not is_lazy(values):
        if not known:
            raise InputError(
                f"{argument} is in memory, and the lengths of the data's partitions are unknown; "
                "make it a column of the same Dask frame."
            )
        values = _dask.array.from_array(np.asanyarray(values), chunks=-1)
    if hasattr(values, "rechunk"):
        if values.ndim == 2:
            values = values.rechunk({1: -1})
        if known and not np.isnan(values.shape[:1]).any():
            if values.shape[:1] != lead.shape[:1]:
                raise InputError(
                    f"{argument} has shape {values.shape}; give one value for each of the "
                    f"{lead.shape[0]:,} rows."
                )
            values = values.rechunk({0: lengths})
    parts = list(
        np.ravel(values.to_delayed()) if hasattr(values, "rechunk") else values.to_delayed()
    )
    if len(parts) != len(lengths):
        raise InputError(
            f"{argument} has {len(parts)} partitions and the data {len(lengths)}; take both from "
            "the same frame, or partition them alike."
        )
    return parts


def _first_space(chunks: list[Any]) -> Space:
    """The axes of the first partition with a complete row, sought in ever larger batches."""
    start = 0
    while start < len(chunks):
        batch = [_dask.delayed(_call)(space_of, c) for c in chunks[start : 8 * start + 1]]
        for space in map(_unwrap, _dask.compute(*batch)):
            if isinstance(space, Space):
                return space
        start += len(batch)
    raise InputError("data has no complete row; give at least one.")


def _once(value: object) -> Any:
    """`value` as one node of a graph, so that it travels to each worker once."""
    return _dask.delayed(_Opaque(value), traverse=False)


class _Opaque:
    """Keeps Dask from looking inside a function for things to compute."""

    def __init__(self, function: Any) -> None:
        self.function = function


def _call(function: Any, *arguments: Any) -> Any:
    """The result, or the `InputError`: raised in a task, it would fill the workers' logs."""
    try:
        return getattr(function, "function", function)(*map(_unwrap, arguments))
    except InputError as error:
        return error


def _merge(merge: _Opaque, *results: Any) -> Any:
    # A task may run again after a worker is lost, so it must leave its arguments as they were.
    return _call(
        lambda *parts: reduce(merge.function, parts[1:], copy.deepcopy(parts[0])), *results
    )


def _answer(method: _Opaque, block: Any) -> Any:
    return np.asarray(method.function(block))


def _unwrap(result: Any) -> Any:
    if isinstance(result, InputError):
        raise result
    return result
