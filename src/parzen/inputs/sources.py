"""Rows that are too many to hold, but can be read again: a task on each chunk, and a merge."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import starmap
from typing import Any, TypeVar

import numpy as np

from parzen.arrays import Floats
from parzen.errors import InputError
from parzen.inputs.sample import Sample, drops_missing, read_row_values, read_rows, read_sample
from parzen.inputs.space import Space
from parzen.threads import report_progress

T = TypeVar("T")
Raw = tuple[Any, Any, Any]  # a chunk's data, weights and counts, as the user gave them


@dataclass(frozen=True, eq=False)
class Census:
    """What is known of some rows without them. Censuses of separate rows add."""

    low: Floats
    high: Floats
    n: int = 0  # observations, repetitions included
    dropped: int = 0  # rows with a missing value
    total: float = 0.0  # of the weights
    norm: float = 0.0  # the root of the observations' summed squared weights
    weighted: bool = False  # by more than counts

    @classmethod
    def empty(cls, dim: int, dropped: int = 0) -> "Census":
        return cls(np.full(dim, np.inf), np.full(dim, -np.inf), dropped=dropped)

    @classmethod
    def of(cls, sample: Sample) -> "Census":
        total = weight_of(sample)
        norm = total / math.sqrt(sample.n_effective)
        return cls(sample.low, sample.high, sample.n, sample.dropped, total, norm, sample.weighted)

    @property
    def n_effective(self) -> float:
        """Kish's effective size."""
        return min((self.total / self.norm) ** 2, self.n) if self.weighted else float(self.n)

    def corners(self, space: Space) -> Sample:
        """The two corners of the rows' bounding box."""
        return Sample.of(np.array([self.low, self.high]), space=space)

    def __add__(self, other: "Census") -> "Census":
        if self.total + other.total > 1e300:
            raise InputError("The weights add up to more than a float holds; scale them down.")
        return Census(
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.n + other.n,
            self.dropped + other.dropped,
            self.total + other.total,
            math.hypot(self.norm, other.norm),
            self.weighted or other.weighted,
        )


class Source(ABC):
    """Chunks of rows in one `space`. Every entry function that can use one takes it as `data`."""

    space: Space
    threads: int | None  # for the task on one chunk
    _census: Census | None = None
    _drop = True

    @property
    def census(self) -> Census:
        """Of all the rows. The first pass takes it, whatever else that pass is for."""
        if self._census is None:
            self.reduce(_nothing, _nothing)
        assert self._census is not None
        return self._census

    def reduce(
        self,
        task: Callable[[Sample, int], T],
        merge: Callable[[T, T], T],
        finish: Callable[[T, Census], Any] | None = None,
    ) -> Any:
        """`task(rows, number)` on each chunk that has rows, merged in order.

        `merge` may change its first argument. `finish` runs where the last merge did, so that only
        its result travels.
        """
        census, result = self._fold(
            partial(_counted, task, self.space, self.threads),
            partial(_merge_counted, merge),
            partial(_finish, finish, self._drop),
        )
        before, self._census = self._census or census, self._census or census
        if before.n != census.n or not np.array_equal(before.low, census.low):
            raise InputError(
                f"The data have changed since they were first read ({before.n:,} rows then, "
                f"{census.n:,} now); fit the estimate again."
            )
        return result

    @abstractmethod
    def _fold(
        self, task: Callable[[Raw, int], T], merge: Callable[[T, T], T], finish: Callable[[T], Any]
    ) -> Any: ...


class Chunks(Source):
    """The chunks that each call of `read` yields, one at a time. Incomplete rows are dropped."""

    def __init__(
        self, read: Callable[[], Iterable[Raw]], space: Space, threads: int | None = None
    ) -> None:
        self._read, self.space, self.threads = read, space, threads

    def _fold(
        self, task: Callable[[Raw, int], T], merge: Callable[[T, T], T], finish: Callable[[T], Any]
    ) -> Any:
        def quietly(number: int, raw: Raw) -> T:
            with report_progress(_nothing):  # the reader knows how far the whole job is
                return task(raw, number)

        return finish(reduce(merge, starmap(quietly, enumerate(self._read()))))


def as_source(data: Any, weights: Any, counts: Any, missing: str) -> Source | None:
    """`data` as a source if it is one or is a Dask collection; None if it is in memory."""
    if isinstance(data, Source):
        return data
    if not is_lazy(data):
        return None
    from parzen.inputs.partitions import Partitions

    return Partitions(data, weights, counts, drops_missing(missing))


def is_lazy(data: Any) -> bool:
    """Whether `data` is a Dask collection, or a mapping of names to some."""
    if isinstance(data, np.ndarray):
        return False
    if isinstance(data, Mapping):
        return any(map(is_lazy, data.values()))
    return hasattr(data, "to_delayed")


def space_of(data: Any) -> Space | None:
    """The axes that a chunk implies; None if it has no complete row to tell their origins from."""
    columns = list(data.values()) if isinstance(data, Mapping) else [data]
    if columns and hasattr(columns[0], "__len__") and not len(columns[0]):
        return None
    rows, space = read_rows(data)
    return None if np.isnan(rows).any(axis=1).all() else space


def read_chunk(raw: Raw, space: Space, threads: int | None) -> tuple[Sample | None, Census]:
    """A chunk's complete rows in `space`, if it has any, and their census."""
    data, weights, counts = raw
    points = space.encode(data, "data")[0]
    try:
        sample = read_sample(
            points, weights=weights, counts=counts, missing="drop", threads=threads
        )
    except InputError:
        # A chunk with no row that counts is no error: other chunks may have some.
        weight = np.where(np.isnan(points).any(axis=1), np.nan, 1.0)
        for name, given in (("weights", weights), ("counts", counts)):
            if (values := read_row_values(given, name, len(points))) is not None:
                weight = np.where(values == 0, 0, weight * values)
        if (weight > 0).any():
            raise
        return None, Census.empty(space.dim, int(np.isnan(weight).sum()))
    sample = replace(sample, space=space)
    return sample, Census.of(sample)


def check_complete(census: Census) -> None:
    if census.dropped:
        raise InputError(
            f"data has a missing value (NaN, masked or null) in {census.dropped:,} rows. "
            "Pass missing='drop' to leave those rows out."
        )


def weight_of(sample: Sample) -> float:
    """The summed weight of the rows, on the user's scale."""
    with np.errstate(over="ignore"):
        return float(len(sample.points) if sample.weights is None else sample.weights.sum())


def _nothing(*_: object) -> None:
    return None


def _counted(
    task: Callable[[Sample, int], T], space: Space, threads: int | None, raw: Raw, number: int
) -> tuple[Census, T | None]:
    sample, census = read_chunk(raw, space, threads)
    return census, None if sample is None else task(sample, number)


def _merge_counted(
    merge: Callable[[T, T], T], first: tuple[Census, T], second: tuple[Census, T]
) -> tuple[Census, T]:
    if first[0].n and second[0].n:
        return first[0] + second[0], merge(first[1], second[1])
    return first[0] + second[0], (first if first[0].n else second)[1]


def _finish(
    finish: Callable[[T, Census], Any] | None, drop: bool, merged: tuple[Census, T]
) -> tuple[Census, Any]:
    census, result = merged
    if not drop:
        check_complete(census)
    if not census.n:
        raise InputError("Every row of data is missing or has weight 0; at least one must count.")
    return census, finish(result, census) if finish else result
