"""Arrays, lists, series and frames as NumPy columns, with missing values as NaN or NaT."""

import datetime as dt
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parzen.arrays import Array, Bools
from parzen.errors import InputError

_TO_HOST = ("copy_to_host", "get", "cpu", "__array__")  # Numba's, CuPy's, PyTorch's, others'
_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


@dataclass(frozen=True)
class Column:
    """Numbers, dates or durations. Integers cannot hold NaN, so they carry a mask instead."""

    values: Array
    missing: Bools | None = None


@dataclass(frozen=True)
class Table:
    """Named columns of one length, each with its own type."""

    columns: tuple[Column, ...]
    names: tuple[str, ...] | None


def on_gpu(data: Any) -> bool:
    """Whether `data` is an array in a GPU's memory, such as CuPy's or PyTorch's."""
    return hasattr(data, "__cuda_ndarray__") or hasattr(data, "__cuda_array_interface__")


def as_table(data: Any, argument: str, wanted: Sequence[str] | None = None) -> Table | None:
    """A frame, series, mapping or record array as a table; None for anything else.

    With `wanted`, a frame gives just those columns, in that order.
    """
    fields = _fields(data)
    if fields is not None:
        names = tuple(wanted or fields)
        if absent := [name for name in names if name not in fields]:
            raise InputError(
                f"{argument} has no column {absent[0]!r} (it has {list(fields)}). Name the "
                f"columns {list(names)}, or pass a plain array with them in that order."
            )
        columns = tuple(as_column(fields[name], f"{argument} column {name!r}") for name in names)
        if len({column.values.shape for column in columns}) != 1 or columns[0].values.ndim > 1:
            raise InputError(f"{argument} needs one or more flat columns of the same length.")
        return Table(columns, names)
    if (series := _narwhal(data)) is not None:
        name = series.name
        return Table((as_column(series, argument),), None if name in (None, "") else (str(name),))
    return None


def as_column(data: Any, argument: str) -> Column:
    """Anything array-like, of any shape, as numbers, dates or durations."""
    if isinstance(data, np.ndarray) and not isinstance(data, np.ma.MaskedArray):
        return _typed(np.asarray(data), argument)
    if on_gpu(data):
        fetch = next(getattr(data, name) for name in _TO_HOST if hasattr(data, name))
        return _typed(np.asarray(fetch()), argument)
    if isinstance(data, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(data)
        return _with_gaps(_typed(data.data[~mask], argument), mask)
    if (series := _narwhal(data)) is not None and hasattr(series, "null_count"):
        if not series.null_count():
            return _typed(series.to_numpy(), argument)
        present = _typed(series.drop_nulls().to_numpy(), argument)
        return _with_gaps(present, series.is_null().to_numpy())
    try:
        return _typed(np.asarray(data), argument)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{argument} has rows of unequal length; make them equal.") from error


def _narwhal(data: Any) -> Any:
    """`data` as a Narwhals frame or series, or None if it is neither."""
    if isinstance(data, np.ndarray | list | tuple | float | int | np.generic):
        return None
    if not any(library in sys.modules for library in _FRAME_LIBRARIES):
        return None
    import narwhals as nw

    if (arrow := sys.modules.get("pyarrow")) is not None:
        if isinstance(data, arrow.Array):
            data = arrow.chunked_array([data])
        elif isinstance(data, arrow.RecordBatch):
            data = arrow.table(data)
    try:
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("Two columns have the same name; rename one.") from error
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.collect()
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def _fields(data: Any) -> dict[str, Any] | None:
    if isinstance(data, np.ndarray):
        return {name: data[name] for name in data.dtype.names} if data.dtype.names else None
    if isinstance(data, Mapping):
        return {str(name): values for name, values in data.items()}
    if hasattr(frame := _narwhal(data), "iter_columns"):
        return {str(series.name): series for series in frame.iter_columns()}
    return None


def _with_gaps(present: Column, missing: Bools) -> Column:
    values = np.zeros(missing.shape, present.values.dtype)
    values[~missing] = present.values
    gaps = missing.copy()
    if present.missing is not None:
        gaps[~missing] = present.missing
    return Column(values, gaps)


def _typed(values: Array, argument: str) -> Column:
    if values.dtype.kind in "biufmM":
        return Column(values)
    items = values.ravel().tolist()
    # NaN and pandas' NaT and NA are the values that are not plainly equal to themselves.
    gaps = [item is None or str(item == item) != "True" for item in items]
    present = [_scalar(item, argument) for item, gap in zip(items, gaps, strict=True) if not gap]
    typed = np.array(present)
    if (
        typed.dtype.kind not in "biufmM"
        or len({type(item) is np.datetime64 for item in present}) > 1
    ):
        raise InputError(f"{argument} mixes dates and numbers; pass a frame, with a column each.")
    return _with_gaps(Column(typed), np.array(gaps, dtype=bool).reshape(values.shape))


def _scalar(item: Any, argument: str) -> Any:
    if isinstance(item, dt.date | dt.timedelta) and hasattr(item, "to_numpy"):
        return item.to_numpy()  # pandas keeps nanoseconds
    if isinstance(item, dt.datetime) and item.tzinfo is not None:
        item = item.astimezone(dt.UTC).replace(tzinfo=None)
    if isinstance(item, dt.date):
        return np.datetime64(item)
    if isinstance(item, dt.timedelta):
        return np.timedelta64(item)
    if isinstance(item, np.datetime64 | np.timedelta64):
        return item
    if isinstance(item, int | np.integer) and -(2**63) <= item < 2**63:
        return item
    if hasattr(item, "__float__") and not isinstance(item, complex | str | np.ndarray):
        return float(item)
    raise InputError(
        f"{argument} holds {item!r:.60}, which is neither a real number nor a date. "
        "Pass an array, list or frame of numbers or dates."
    )
