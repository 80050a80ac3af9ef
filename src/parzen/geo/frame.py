"""The cells of a raster: where they lie, and how many there may be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from parzen.arrays import Floats, Ints
from parzen.errors import InputError
from parzen.geo.ground import Bounds, Curved, Ground
from parzen.geo.units import DEGREE, METRES, describe_length, ground_units, parse_length
from parzen.inputs.tables import as_column

MAX_CELLS = 1 << 27  # 1 GiB of values
_STRIP_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Frame:
    """Square cells in the map's coordinates. Row 0 is the northern one."""

    ground: Ground
    west: float
    north: float
    cell: float
    rows: int
    columns: int

    @classmethod
    def covering(cls, ground: Ground, bounds: Bounds, cell: float, exact: bool = False) -> "Frame":
        """Cells over `bounds`: from their north-west corner if `exact`, and else centred."""
        west, south, east, north = map(float, bounds)
        whole_turn = bool(ground.period) and east - west + cell > ground.period
        pole_to_pole = north - south + cell > ground.rows[1] - ground.rows[0]
        if whole_turn or pole_to_pole:
            # Cells must meet at the seam and end at the poles, or mass would be counted twice.
            halves = math.ceil(ground.period / 2 / cell - 1e-6)
            cell = ground.period / 2 / halves
        columns, rows = ((high - low) / cell for low, high in ((west, east), (south, north)))
        if max(columns, 1) * max(rows, 1) > MAX_CELLS:
            raise _too_large(ground, bounds, columns, rows)
        columns, rows = (max(1, math.ceil(count - 1e-6)) for count in (columns, rows))
        if whole_turn:
            columns = 2 * halves
        elif not exact:
            west -= (columns * cell - (east - west)) / 2
        if not exact:
            north += (rows * cell - (north - south)) / 2
        north = min(max(north, ground.rows[0] + rows * cell), ground.rows[1])
        return cls(ground, west, north, cell, rows, columns)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def bounds(self) -> Bounds:
        south, east = self.north - self.rows * self.cell, self.west + self.columns * self.cell
        return self.west, south, east, self.north

    @property
    def transform(self) -> tuple[float, ...]:
        """The affine coefficients a to f, in rasterio's order."""
        return self.cell, 0.0, self.west, 0.0, -self.cell, self.north

    @property
    def x(self) -> Floats:
        return self.west + (np.arange(self.columns) + 0.5) * self.cell

    @property
    def y(self) -> Floats:
        return self.north - (np.arange(self.rows) + 0.5) * self.cell

    @cached_property
    def areas(self) -> Floats:
        """The cells' ground areas, to broadcast to the frame's shape."""
        return self.ground.areas(self.x, self.y, self.cell)

    def areas_at(self, points: Floats) -> Floats:
        """The ground area of the cell at each point, or of the nearest cell."""
        return np.broadcast_to(self.areas, self.shape)[self.nearest_cells(points)]

    def nearest_cells(self, points: Floats) -> tuple[Ints, Ints]:
        """Row and column indices."""
        cells = self.to_cells(points).clip(0, (self.columns - 1, self.rows - 1)).astype(np.int64)
        return cells[:, 1], cells[:, 0]

    def wrap(self, points: Floats) -> Floats:
        """The same places, on this frame's turn of the globe."""
        return self.ground.wrap(points, self.west + self.columns * self.cell / 2)

    def to_cells(self, points: Floats) -> Floats:
        """(column, row) positions, in cells from the north-west corner."""
        return (self.wrap(points) - (self.west, self.north)) / (self.cell, -self.cell)

    def strips(self) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows, each with the (rows, columns, dim) ground positions of its centres."""
        step, x, y = 8 * max(1, _STRIP_CELLS // (8 * self.columns)), self.x, self.y
        for start in range(0, self.rows, step):
            rows = slice(start, start + step)
            yield rows, self.ground.place(np.stack(np.meshgrid(x, y[rows]), axis=-1))


def default_cell(ground: Ground, bounds: Bounds, wanted: float) -> float:
    """A round size near the `wanted` ground length, for 500 cells a side to 25 million in all."""
    sides = bounds[2] - bounds[0], bounds[3] - bounds[1]
    least = max(math.prod(map(math.sqrt, sides)) / 3000, max(sides) / 60000)
    return _round_down(min(max(wanted * _scale(ground, bounds), least), max(sides) / 500))


def read_cell(ground: Ground, bounds: Bounds, cell: Any, default_unit: str | None) -> float:
    """A user's cell size in map units. A ground length holds from north to south in the middle."""
    size, unit = parse_length("cell", cell, default_unit)
    if ground.in_degrees and unit == DEGREE:
        return size
    if isinstance(ground, Curved) and not ground.crs.is_geographic and not ground.period:
        return size * ground_units("cell", unit, ground.unit)
    if unit is None and not (ground.crs and ground.crs.is_geographic):
        return size
    return size * ground_units("cell", unit, ground.metres) * _scale(ground, bounds)


def read_extent(ground: Ground, extent: Any) -> Bounds:
    values = as_column(extent, "extent").values
    if values.shape == (4,) and values.dtype.kind in "iuf" and np.isfinite(values).all():
        west, south, east, north = values.astype(float).tolist()
        if east < west:
            east += ground.period  # across the antimeridian
        if west < east and ground.rows[0] <= south < north <= ground.rows[1]:
            return west, south, east, north
    raise InputError(
        f"extent is {extent!r}; give (west, south, east, north) in the data's coordinates."
    )


def _scale(ground: Ground, bounds: Bounds) -> float:
    """Map units in one ground unit, from north to south in the middle of `bounds`."""
    middle = np.array([bounds]).reshape(2, 2).mean(axis=0, keepdims=True)
    return float(ground.scales(middle)[0, 1])


def _round_down(size: float) -> float:
    decade = math.floor(math.log10(size))
    digits = max(d for d in (1, 1.5, 2, 2.5, 4, 5, 7.5) if d == 1 or d * 10.0**decade <= size)
    return float(f"{digits}e{decade}")


def _too_large(ground: Ground, bounds: Bounds, columns: float, rows: float) -> InputError:
    width, height = bounds[2] - bounds[0], bounds[3] - bounds[1]
    least = max(math.sqrt(width / MAX_CELLS) * math.sqrt(height), max(width, height) / MAX_CELLS)
    enough = _round_down(1.7 * least)
    if ground.in_degrees:
        metres = _round_down(1.7 * least / _scale(ground, bounds))
        advice = f"'{describe_length(metres, METRES['m'])}' or '{enough:g}{DEGREE}'"
    else:
        advice = f"{enough:g}"
    return InputError(
        f"A raster of {columns:,.0f} x {rows:,.0f} cells is past the limit of {MAX_CELLS:,}. "
        f"Use a cell of {advice} or more, or a smaller extent."
    )
