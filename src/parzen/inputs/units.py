"""How one column's values map to float64 and back, without losing digits."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from parzen.arrays import Array, Floats
from parzen.errors import InputError
from parzen.inputs.tables import Column, as_column

_SECOND = np.timedelta64(1, "s")
_EXACT_INTEGERS = 2**53
_NANOSECOND_RANGE = 9.2e9  # seconds on either side of 1970 that datetime64[ns] can hold

Kind = Literal["number", "date", "duration"]
_KINDS: dict[str, Kind] = {"M": "date", "m": "duration"}


@dataclass(frozen=True)
class Unit:
    """A float coordinate is the value minus `origin`; for dates and durations, in seconds."""

    kind: Kind = "number"
    origin: int = 0
    nanoseconds: bool = False  # whether times come back in ns rather than us

    @classmethod
    def of(cls, column: Column) -> "Unit":
        """The unit that keeps the most digits of `column`."""
        values = column.values if column.missing is None else column.values[~column.missing]
        if values.dtype.kind in "mM":
            ticks = _whole_seconds(values[~np.isnat(values)]).view(np.int64)
            fine = np.datetime_data(values.dtype)[0] == "ns"
            return cls(_KINDS[values.dtype.kind], _middle(ticks), fine)
        if values.dtype.kind in "iu" and values.itemsize == 8:
            middle = _middle(values)
            if abs(middle) >= _EXACT_INTEGERS // 2:
                # A float holds this origin exactly, so float queries shift exactly too.
                return cls(origin=int(np.nextafter(float(middle), 0)))
        return NUMBER

    @property
    def plain(self) -> bool:
        """Whether coordinates are the values themselves."""
        return self.kind == "number" and self.origin == 0

    def encode(self, column: Column, argument: str) -> Floats:
        """Coordinates of `column`, NaN where it is missing."""
        values = column.values
        all_missing = not values.size or (column.missing is not None and column.missing.all())
        if all_missing:
            return np.full(values.shape, np.nan)
        if (kind := _KINDS.get(values.dtype.kind, "number")) != self.kind:
            if kind == "number" and not np.isfinite(values).any():
                return values.astype(np.float64)
            raise InputError(
                f"{argument} holds {kind}s, but the data are {self.kind}s; give those."
            )
        if kind != "number":
            seconds = _whole_seconds(values)
            origin = np.array(self.origin).astype(seconds.dtype)
            coordinates = (seconds - origin) / _SECOND + _fraction(values, seconds)
        elif self.origin and values.dtype.kind in "iu" and values.itemsize == 8:
            # In halves of 32 bits, so that nothing overflows or rounds before the sum.
            high = (values >> 32).astype(np.float64) - (self.origin >> 32)
            coordinates = high * 2.0**32 + ((values % 2**32).astype(float) - self.origin % 2**32)
        elif self.origin:
            coordinates = values.astype(np.result_type(values, np.float64)) - float(self.origin)
        else:
            coordinates = values
        result = np.asarray(coordinates, dtype=np.float64)
        return result if column.missing is None else np.where(column.missing, np.nan, result)

    def position(self, value: Any, argument: str) -> Floats:
        """Coordinates of anything array-like. Dates may be ISO text."""
        if self.kind == "date" and np.asarray(value).dtype.kind == "U":
            try:
                value = np.asarray(value, dtype="datetime64")
            except ValueError as error:
                raise InputError(f"{argument}: {error}. Write dates as 2024-01-31.") from error
        return self.encode(as_column(value, argument), argument)

    def length(self, value: Any, argument: str) -> float:
        """A distance along this axis: a number, or a duration (or seconds) on a time axis."""
        column = as_column(value, argument)
        timed = column.values.dtype.kind == "m" and self.kind != "number"
        if column.values.ndim or (column.values.dtype.kind in "mM" and not timed):
            wanted = "number" if self.kind == "number" else "duration, such as timedelta64(1, 'h')"
            raise InputError(f"{argument} is {value!r}; give one {wanted}.")
        return float((Unit("duration") if timed else NUMBER).encode(column, argument))

    def decode(self, coordinates: Floats) -> Array:
        """Values in the user's terms. Huge integers come back as long doubles."""
        if self.kind == "number":
            return coordinates + np.longdouble(self.origin) if self.origin else coordinates
        finite = np.isfinite(coordinates)
        seconds = np.where(finite, coordinates, 0.0)
        fine = self.nanoseconds and bool((abs(seconds + self.origin) < _NANOSECOND_RANGE).all())
        tick, rate = ("ns", 10**9) if fine else ("us", 10**6)
        whole = np.floor(seconds)
        ticks = (whole.astype(np.int64) + self.origin) * rate
        ticks = ticks + np.rint((seconds - whole) * rate).astype(np.int64)
        dtype = np.dtype(f"{'M' if self.kind == 'date' else 'm'}8[{tick}]")
        return np.where(finite, np.asarray(ticks).astype(dtype), np.array("NaT", dtype))


NUMBER = Unit()


def _middle(values: Array) -> int:
    """A value amid the bulk, which outliers do not move."""
    some = np.sort(values[:: max(1, values.size // 101)])
    return int(some[some.size // 2]) if some.size else 0


def _whole_seconds(times: Array) -> Array:
    return times.astype(f"{times.dtype.kind}8[s]")


def _fraction(times: Array, seconds: Array) -> Any:
    coarse = np.datetime_data(times.dtype)[0] in ("Y", "M", "W", "D", "h", "m", "s")
    return 0.0 if coarse else (times - seconds) / _SECOND
