"""What a selector returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parzen.arrays import Floats, frozen


class Curve(NamedTuple):
    """The criterion that a selector minimised, or whose root it found."""

    bandwidths: Floats  # increasing; above 1-D, the first axis's as all are scaled together
    values: Floats
    label: str


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """A chosen bandwidth, in the data's units (seconds on a time axis). `kde` accepts it."""

    factor: Floats  # the covariance's lower Cholesky factor, which holds any scale a float can
    method: str
    note: str = ""  # says when and why the selector fell back
    curve: Curve | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "factor", frozen(self.factor))

    @property
    def value(self) -> float | Floats:
        """The kernel's standard deviation: a float in 1-D, and one for each axis above."""
        if len(self.factor) == 1:
            return float(self.factor[0, 0])
        return axis_deviations(self.factor)

    @property
    def covariance(self) -> Floats:
        """The kernel's (d, d) covariance matrix."""
        return self.factor @ self.factor.T

    def __repr__(self) -> str:
        note = f", note={self.note!r}" if self.note else ""
        return f"Selection(value={self.value!r}, method={self.method!r}{note})"


def axis_deviations(factor: Floats) -> Floats:
    """The standard deviations that a Cholesky factor stands for, without squaring anything."""
    deviations: Floats = np.hypot.reduce(factor, axis=1)
    return deviations
