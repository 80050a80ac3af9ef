"""The rows that an estimate is built on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Array, Bools, Floats, frozen, side_by_side
from parzen.errors import InputError, choice
from parzen.inputs.space import Space
from parzen.inputs.tables import Column, as_column, as_table
from parzen.inputs.units import NUMBER, Unit
from parzen.threads import map_slices

_CACHED_VALUES = 1 << 15  # copied and scanned at a time, while they are still in cache
_WIDE_ROW = 256


@dataclass(frozen=True, eq=False)
class Sample:
    """Finite rows of positive weight, in a read-only copy of their own."""

    points: Floats  # (rows, dim)
    space: Space
    low: Floats  # the least and greatest coordinate on each axis
    high: Floats
    weights: Floats | None = None  # importance times repetitions, on the user's scale
    counts: Floats | None = None  # repetitions alone
    kept: Bools | None = None  # which of the user's rows these are, if not all
    dropped: int = 0  # how many of the user's rows had a missing value
    gathered: bool = False  # whether each row is the centre of close but untied ones

    @classmethod
    def of(
        cls,
        points: Floats,
        weights: Floats | None = None,
        counts: Floats | None = None,
        space: Space | None = None,
    ) -> "Sample":
        """A sample of (rows, dim) coordinates that are known to be valid. Nothing is copied."""
        space = space or Space((NUMBER,) * points.shape[1])
        return cls(frozen(points), space, *extremes(points), weights, counts)

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        """The rows of several samples in one space, one after another."""

        def stacked(name: str) -> Floats | None:
            pairs = [(getattr(part, name), len(part.points)) for part in parts]
            if all(values is None for values, _ in pairs):
                return None
            return frozen(np.concatenate([np.ones(n) if v is None else v for v, n in pairs]))

        points = np.concatenate([part.points for part in parts])
        return cls.of(points, stacked("weights"), stacked("counts"), parts[0].space)

    def take(self, rows: Array | slice) -> "Sample":
        """The sample of at least one of these rows."""
        weights, counts = _take(self.weights, rows), _take(self.counts, rows)
        if isinstance(rows, slice):
            return Sample.of(self.points[rows], weights, counts, self.space)
        # Indexing copies narrow rows several times more slowly.
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Sample.of(self.points.take(index, axis=0), weights, counts, self.space)

    def columns(self, axes: list[int]) -> "Sample":
        points, space = frozen(self.points[:, axes]), self.space.select(axes)
        return replace(self, points=points, space=space, low=self.low[axes], high=self.high[axes])

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickle does not keep arrays read-only.
        for name, value in state.items():
            is_floats = isinstance(value, np.ndarray) and value.dtype == np.float64
            vars(self)[name] = frozen(value) if is_floats else value

    @property
    def dim(self) -> int:
        return self.space.dim

    @property
    def rows(self) -> int:
        return len(self.points)

    @cached_property
    def n(self) -> int:
        """The number of observations, repetitions included."""
        return self.rows if self.counts is None else int(self.counts.sum())

    @property
    def weighted(self) -> bool:
        """Whether rows differ in importance, and not by repetitions alone."""
        weights, counts = self.weights, self.counts
        return weights is not None and (counts is None or not np.array_equal(weights, counts))

    @cached_property
    def shares(self) -> Floats | None:
        """The weights scaled to sum to 1, or None if they are equal."""
        if self.weights is None:
            return None
        scaled = self.weights / self.weights.max()
        return frozen(scaled / scaled.sum())

    @cached_property
    def n_effective(self) -> float:
        """Kish's effective size, in which each repetition counts as an observation."""
        if self.shares is None:
            return float(self.n)
        return float(1 / np.sum(self.shares**2 / (1 if self.counts is None else self.counts)))


def drops_missing(missing: str) -> bool:
    return choice("missing", missing, ("raise", "drop")) == "drop"


def read_sample(
    data: Any,
    *,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> Sample:
    """Validate and copy a user's data. A `Sample` passes through."""
    if isinstance(data, Sample):
        return data
    drop = drops_missing(missing)
    rows, space = read_rows(data)
    points, low, high = _copy_with_extremes(rows, threads)
    finite = bool(np.isfinite(low).all() and np.isfinite(high).all())
    if finite and weights is None and counts is None:
        return Sample(points, space, low, high)

    importance = read_row_values(weights, "weights", len(points))
    repeats = read_row_values(counts, "counts", len(points))
    if repeats is not None and (fractional := repeats[repeats % 1 > 0]).size:
        raise InputError(f"counts holds {fractional[0]}; give whole numbers, or use weights.")
    combined = (
        importance if repeats is None else repeats * (1 if importance is None else importance)
    )

    kept = np.ones(len(points), dtype=bool) if combined is None else combined != 0
    gaps = np.zeros_like(kept) if combined is None else np.isnan(combined)
    if not finite:
        if infinite := np.count_nonzero(np.isinf(points).any(axis=1) & kept):
            raise InputError(f"data has an infinite value in {infinite} row(s); remove them.")
        gaps |= np.isnan(points).any(axis=1) & kept
    dropped = int(np.count_nonzero(gaps))
    if dropped and not drop:
        raise InputError(
            f"data has a missing value (NaN, masked or null) in {dropped} of {len(points)} rows. "
            "Pass missing='drop' to leave those rows out."
        )
    kept &= ~gaps
    if kept.all():
        return Sample(points, space, low, high, _take(combined), _take(repeats))
    if not kept.any():
        raise InputError("Every row of data is missing or has weight 0; at least one must count.")
    points = frozen(points[kept])
    combined, repeats = _take(combined, kept), _take(repeats, kept)
    return Sample(points, space, *extremes(points), combined, repeats, kept, dropped)


def read_rows(data: Any) -> tuple[Any, Space]:
    """A user's data as (rows, dim) numeric coordinates, neither copied nor scanned if plain."""
    if (table := as_table(data, "data")) is not None:
        columns, names = table.columns, table.names
        check_shape((*columns[0].values.shape, len(columns)))
    else:
        whole, names = as_column(data, "data"), None
        check_shape(whole.values.shape)
        values = whole.values.reshape(len(whole.values), -1)
        if values.dtype.kind == "f" and whole.missing is None:
            return values, Space((NUMBER,) * values.shape[1])
        mask = None if whole.missing is None else whole.missing.reshape(values.shape)
        columns = tuple(
            Column(values[:, axis], None if mask is None else mask[:, axis])
            for axis in range(values.shape[1])
        )
    units = tuple(Unit.of(column) for column in columns)
    encoded = [unit.encode(column, "data") for unit, column in zip(units, columns, strict=True)]
    return side_by_side(encoded), Space(units, names)


def read_row_values(values: Any, argument: str, rows: int) -> Floats | None:
    """A copy of one non-negative number a row, NaN where missing."""
    if values is None:
        return None
    column = as_column(values, argument)
    if column.values.shape not in ((rows,), (rows, 1)) or column.values.dtype.kind in "mM":
        raise InputError(
            f"{argument} has shape {column.values.shape} and type {column.values.dtype}; "
            f"give one number for each of the {rows} rows."
        )
    numbers = NUMBER.encode(column, argument).flatten()
    if (bad := np.flatnonzero((numbers < 0) | (numbers == np.inf))).size:
        raise InputError(
            f"{argument} holds {numbers[bad[0]]} at index {bad[0]}; negative and infinite "
            f"{argument} have no meaning, so give finite values of 0 or more."
        )
    return numbers


def extremes(points: Floats) -> tuple[Floats, Floats]:
    """The least and greatest value of each column, NaN if it has one."""
    rows, dim = points.shape
    if dim == 1 or rows < 2 * _WIDE_ROW:
        return points.min(axis=0), points.max(axis=0)
    # NumPy reduces narrow columns slowly, so many rows are first laid side by side.
    whole = rows - rows % _WIDE_ROW
    wide, rest = points[:whole].reshape(-1, _WIDE_ROW * dim), points[whole:]
    lows, highs = wide.min(axis=0).reshape(-1, dim), wide.max(axis=0).reshape(-1, dim)
    lows, highs = np.concatenate([lows, rest]).T.copy(), np.concatenate([highs, rest]).T.copy()
    return lows.min(axis=1), highs.max(axis=1)


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (1, 2):
        raise InputError(f"data has shape {shape}; give (n,) or (n, d), a row an observation.")
    if 0 in shape:
        raise InputError(f"data is empty (shape {shape}); give at least one row.")


def _copy_with_extremes(rows: Any, threads: int | None) -> tuple[Floats, Floats, Floats]:
    points = np.empty(rows.shape)

    def copy(part: slice) -> tuple[Floats, Floats]:
        points[part] = rows[part]
        return extremes(points[part])

    if points.size <= _CACHED_VALUES:
        return frozen(points), *copy(slice(None))
    lows, highs = zip(*map_slices(copy, len(rows), 2.0 * rows.shape[1], threads), strict=True)
    return frozen(points), np.min(lows, axis=0), np.max(highs, axis=0)


def _take(values: Floats | None, kept: Array | slice | None = None) -> Floats | None:
    return None if values is None else frozen(values if kept is None else values[kept])
