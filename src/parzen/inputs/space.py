"""The axes of a data set: their names and units, and arguments expressed along them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from parzen.arrays import Array, Floats, frozen, side_by_side
from parzen.errors import InputError, unknown_name
from parzen.inputs.tables import Column, as_column, as_table
from parzen.inputs.units import Unit


@dataclass(frozen=True)
class Space:
    """Translates between the user's values and the float coordinates that estimators use."""

    units: tuple[Unit, ...]
    names: tuple[str, ...] | None = None

    @property
    def dim(self) -> int:
        return len(self.units)

    @property
    def labels(self) -> tuple[str, ...]:
        """The names, or x (x1, x2, ... above 1-D) where there are none."""
        unnamed = ("x",) if self.dim == 1 else tuple(f"x{k + 1}" for k in range(self.dim))
        return self.names or unnamed

    def axis(self, key: object, argument: str) -> int:
        """The index of the axis that `key`, a name or an index, stands for."""
        if isinstance(key, int | np.integer) and -self.dim <= key < self.dim:
            return int(key) % self.dim
        if key in self.labels:
            return self.labels.index(key)
        raise unknown_name(f"axis in {argument}", key, [*self.labels, *map(str, range(self.dim))])

    def select(self, axes: list[int]) -> "Space":
        names = self.names and tuple(self.names[axis] for axis in axes)
        return Space(tuple(self.units[axis] for axis in axes), names)

    def encode(self, queries: Any, argument: str = "the query") -> tuple[Floats, tuple[int, ...]]:
        """(m, dim) coordinates, and the shape of one result a row: () for a single point."""
        table = as_table(queries, argument, self.names)
        if table is not None and (len(table.columns) > 1 or self.dim == 1):
            self._check_width(len(table.columns), f"{len(table.columns)} columns", argument)
            pairs = zip(self.units, table.columns, strict=True)
            points = side_by_side([unit.encode(column, argument) for unit, column in pairs])
        elif self.dim == 1:
            points = self.units[0].position(queries, argument)
            if points.ndim < 2:
                points = points[..., None]
        else:
            points = self._encode_rows(self._by_label(queries), argument)
        self._check_width(points.shape[-1], f"shape {points.shape}", argument)
        return frozen(points.reshape(-1, self.dim)), points.shape[:-1]

    def decode(self, points: Floats) -> Array:
        """(m, dim) coordinates as the user's rows: flat in 1-D, records if the types differ."""
        if self.dim > 1 and all(unit.plain for unit in self.units):
            return points
        columns = [unit.decode(points[:, axis]) for axis, unit in enumerate(self.units)]
        if self.dim == 1:
            return columns[0]
        if len({column.dtype for column in columns}) == 1:
            return np.stack(columns, axis=1)
        return np.rec.fromarrays(
            columns, [(n, c.dtype) for n, c in zip(self.labels, columns, strict=True)]
        )

    def per_axis(self, value: Any, argument: str) -> list[Any]:
        """One value for all axes, a sequence, or a mapping by name (None for axes left out)."""
        if isinstance(value, dict):
            by_index = {self.axis(key, argument): item for key, item in value.items()}
            return [by_index.get(axis) for axis in range(self.dim)]
        if not isinstance(value, list | tuple) and np.ndim(value) == 0:
            return [value] * self.dim
        if len(value) != self.dim:
            raise InputError(
                f"{argument} has {len(value)} values, but the data are {self.dim}-D; "
                "give one value, or one for each axis."
            )
        return list(self._by_label(value))

    def lengths(self, value: Any, argument: str) -> Floats:
        """A positive distance along each axis, such as a bandwidth."""
        if isinstance(value, float) and 0 < value < math.inf:
            return np.full(self.dim, value)
        pairs = zip(self.units, self.per_axis(value, argument), strict=True)
        lengths = [unit.length(item, argument) for unit, item in pairs]
        if not all(0 < length < math.inf for length in lengths):
            raise InputError(f"{argument} is {value!r}; give a finite value above 0 on each axis.")
        return np.array(lengths)

    def intervals(self, value: Any, argument: str) -> Floats:
        """(dim, 2) coordinates from one (low, high) pair an axis; None leaves a side open."""
        if self.dim == 1 and not isinstance(value, dict) and np.shape(value)[:1] == (2,):
            value = [value]
        ends = np.empty((self.dim, 2))
        for axis, given in enumerate(self.per_axis(value, argument)):
            pair = (None, None) if given is None else given
            if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                raise InputError(f"{argument} is {value!r}; give a (low, high) pair for each axis.")
            for side, (end, open_end) in enumerate(zip(pair, (-math.inf, math.inf), strict=True)):
                unit = self.units[axis]
                ends[axis, side] = open_end if end is None else unit.position(end, argument)
            if not ends[axis, 0] < ends[axis, 1]:
                raise InputError(f"{argument} has the pair {pair!r}; low must be below high.")
        return ends

    def _by_label(self, row: Any) -> Any:
        """A pandas series labelled with the axes' names, in axis order; anything else as it is."""
        if self.names and hasattr(row, "loc") and set(self.names) <= set(row.index):
            return row.loc[list(self.names)].to_numpy()
        return row

    def _encode_rows(self, rows: Any, argument: str) -> Floats:
        if all(unit.plain for unit in self.units):
            return np.atleast_1d(self.units[0].encode(as_column(rows, argument), argument))
        # Columns may differ in type, and one array would force them into one.
        cells = np.atleast_1d(rows if isinstance(rows, np.ndarray) else np.array(rows, object))
        self._check_width(cells.shape[-1], f"shape {cells.shape}", argument)
        columns: list[Column] = [as_column(cells[..., k], argument) for k in range(self.dim)]
        pairs = zip(self.units, columns, strict=True)
        return np.stack([unit.encode(column, argument) for unit, column in pairs], axis=-1)

    def _check_width(self, width: int, found: str, argument: str) -> None:
        if width != self.dim:
            raise InputError(
                f"{argument} has {found}, but the data are {self.dim}-D; "
                f"give one row for each point, with shape (m, {self.dim})."
            )
