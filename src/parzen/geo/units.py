"""Lengths such as "5km", and the units that a heat map's values are stated in."""

import re
from dataclasses import dataclass
from typing import Any

from parzen.errors import InputError, choice, positive

METRES = {
    "m": 1.0, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "in": 0.0254, "ft": 0.3048,
    "us-ft": 1200 / 3937, "yd": 0.9144, "mi": 1609.344, "nmi": 1852.0,
}  # fmt: skip
DEGREE = "deg"
_SPELLINGS = {
    "metre": "m", "meter": "m", "kilometre": "km", "kilometer": "km", "foot": "ft", "feet": "ft",
    "yard": "yd", "mile": "mi", "degree": DEGREE, "°": DEGREE,
}  # fmt: skip
# Square metres, the name, and the unit that lengths of line go with.
_AREAS = {f"{name}2": (size**2, f"{name}^2", name) for name, size in METRES.items()}
_AREAS |= {"ha": (1e4, "ha", "m"), "acre": (4046.8564224, "acre", "ft")}
_MAP_UNIT = "map"
QUANTITIES = ("intensity", "counts", "probability")
_LENGTH = re.compile(r"\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*([^\d\s,.]*)\s*")


def unit_name(argument: str, text: str) -> str:
    """The short name of a unit of length, or DEGREE."""
    name = text.strip().casefold()
    return choice(f"unit of {argument}", _SPELLINGS.get(name.rstrip("s"), name), [*METRES, DEGREE])


def is_length(value: Any) -> bool:
    """Whether a text is a length, rather than a column's name."""
    return bool(_LENGTH.fullmatch(value))


def parse_length(argument: str, value: Any, default: str | None = None) -> tuple[float, str | None]:
    """A positive number and its unit, which for a bare number is `default`."""
    if not isinstance(value, str):
        return positive(argument, value), default
    parts = _LENGTH.fullmatch(value)
    if not parts or parts[1].count(".") > 1 or not parts[1].strip("+-."):
        raise InputError(f"{argument} is {value!r}; give a length such as 250, '250m' or '1.5km'.")
    return positive(argument, float(parts[1])), unit_name(argument, parts[2]) if parts[
        2
    ] else default


def ground_units(argument: str, unit: str | None, metres: float | None) -> float:
    """How many of the ground's units, of `metres` each, make one `unit`."""
    if unit is None:
        return 1.0
    if unit == DEGREE:
        raise InputError(
            f"{argument} is in degrees, which are no fixed distance; give one such as '50km'."
        )
    if metres is None:
        raise InputError(
            f"{argument} is in {unit}, but the coordinates have no known unit. Give a bare number, "
            "or set crs: to a code such as 'EPSG:32633', or to 'local:m' or 'local:ft'."
        )
    return METRES[unit] / metres


def describe_length(length: float, metres: float | None) -> str:
    """A ground length for people to read, which `parse_length` accepts if it has a unit."""
    if metres is None:
        return f"{length:.4g}"
    if abs(metres / METRES["ft"] - 1) < 1e-5:
        return f"{length:.6g} ft"
    length *= metres
    return f"{float(f'{length / 1e3:.4g}'):g} km" if length >= 1e3 else f"{length:.4g} m"


@dataclass(frozen=True)
class Units:
    """What a heat map's values mean. `area` and `length` are sizes in the ground's units."""

    quantity: str
    lines: bool
    weight_name: str | None  # None if there are no weights
    area: float
    area_name: str
    length: float
    length_name: str

    @classmethod
    def of(
        cls,
        quantity: str,
        area_unit: str | None,
        metres: float | None,
        lines: bool = False,
        weight_name: str | None = None,
    ) -> "Units":
        what = (choice("quantity", quantity, QUANTITIES), lines, weight_name)
        if area_unit is None:
            area_unit = _MAP_UNIT if metres is None else "km2"
        spelled = str(area_unit).replace("^", "").replace("²", "2").replace("hectare", "ha")
        name = choice("area_unit", spelled.rstrip("s"), [*_AREAS, _MAP_UNIT])
        if name == _MAP_UNIT:
            if metres is not None:
                raise InputError(
                    "The map's unit is known; give an area_unit such as 'm2' or 'ft2'."
                )
            return cls(*what, 1.0, "square map unit", 1.0, "map units")
        square_metres, area_name, length_name = _AREAS[name]
        length = ground_units("area_unit", length_name, metres)
        area = square_metres * (length / METRES[length_name]) ** 2
        return cls(*what, area, area_name, length, length_name)

    @property
    def per_amount(self) -> float:
        """The mass, in the ground's units, of one `amount`."""
        return self.length if self.lines else 1.0

    def scale(self, mass: float) -> float:
        """The factor from mass for each unit of ground (for counts, each cell) to these units."""
        area = 1.0 if self.quantity == "counts" else self.area
        return area / (mass if self.quantity == "probability" else self.per_amount)

    @property
    def amount(self) -> str:
        """What the map adds up to."""
        if not self.lines:
            return self.weight_name or "points"
        return f"{self.weight_name} x {self.length_name}" if self.weight_name else self.length_name

    @property
    def label(self) -> str:
        what = "probability" if self.quantity == "probability" else self.amount
        return f"{what} per {'cell' if self.quantity == 'counts' else self.area_name}"
