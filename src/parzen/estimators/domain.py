"""Where an estimate lives: bounds and circles, and the coordinates in which its kernels sit.

Those inner coordinates are the data's own, except on a bounded axis with `boundary="log"`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from parzen.arrays import Bools, Floats, frozen
from parzen.errors import InputError, choice
from parzen.inputs.sample import Sample, extremes
from parzen.inputs.space import Space
from parzen.inputs.units import NUMBER, Unit

BOUNDARIES = ("linear", "reflect", "log")
GAMMA, VON_MISES = "gamma", "vonmises"
NATIVE_KERNELS = (GAMMA, VON_MISES)
_FIRST_MONDAY = 4 * 86400  # seconds into 1970; weeks start there


@dataclass(frozen=True, eq=False)
class Domain:
    ends: Floats  # (dim, 2): the bounds, or where a circle is cut; infinite where open
    circular: Bools
    boundary: str = "reflect"
    native: str = ""  # the kernel, if it is one that belongs to the domain

    @classmethod
    def open(cls, dim: int) -> "Domain":
        return cls(np.full((dim, 2), (-math.inf, math.inf)), np.zeros(dim, bool))

    @property
    def bounded(self) -> Bools:
        return np.isfinite(self.ends).any(axis=1) & ~self.circular

    @property
    def warped(self) -> Bools:
        return self.bounded & (self.boundary == "log")

    @property
    def periods(self) -> Floats:
        """Infinite on an axis that is no circle."""
        return np.where(self.circular, self.ends[:, 1] - self.ends[:, 0], math.inf)

    @property
    def inner(self) -> "Domain":
        """The domain of the inner coordinates."""
        return self.without(self.warped)

    def without(self, axes: Bools) -> "Domain":
        """The same, but open on `axes`."""
        ends = np.where(axes[:, None], (-math.inf, math.inf), self.ends)
        return replace(self, ends=ends, circular=self.circular & ~axes)

    def select(self, axes: list[int]) -> "Domain":
        native = self.native if self.native == GAMMA or self.circular[axes].any() else ""
        return Domain(self.ends[axes], self.circular[axes], self.boundary, native)

    def check_widths(self, deviations: Floats) -> None:
        widths = self.inner.ends[:, 1] - self.inner.ends[:, 0]
        if (wide := np.flatnonzero(deviations > 10 * widths)).size:
            raise InputError(
                f"The bandwidth {deviations[wide[0]]:g} is over 10 times the whole range, "
                f"{widths[wide[0]]:g}, of bounds or period. Give them in the same units."
            )

    def wrap(self, points: Floats) -> Floats:
        """`points` with each circular coordinate brought between its axis's ends."""
        for axis in np.flatnonzero(self.circular):
            (start, end), column = self.ends[axis], points[:, axis]
            if column.size and (column.min() < start or column.max() > end):
                turns = np.floor((column - start) / (end - start))
                points = points.copy()
                points[:, axis] = np.clip(column - turns * (end - start), start, end)
        return points

    def confine(self, points: Floats) -> Floats:
        """The nearest points of the domain."""
        return np.clip(self.wrap(points), self.ends[:, 0], self.ends[:, 1])

    def outside(self, points: Floats) -> Bools:
        """Which points lie past a bound, or on one where the logarithm fails."""
        found, beyond = np.zeros(len(points), bool), np.less
        if self.boundary == "log":
            beyond = np.less_equal  # type: ignore[assignment]
        for axis in np.flatnonzero(self.bounded):
            found |= beyond(points[:, axis], self.ends[axis, 0])
            found |= beyond(self.ends[axis, 1], points[:, axis])
        return found

    def to_inner(self, points: Floats) -> Floats:
        """log(x - low) - log(high - x) on warped axes, without the term of an open side."""
        inner = self.wrap(points)
        if self.warped.any():
            inner = inner.copy()
            inner[:, self.warped] = 0
            with np.errstate(divide="ignore"):
                for axis, sign, gap in self._gaps(points):
                    inner[:, axis] += sign * np.log(gap)
        return inner

    def from_inner(self, inner: Floats) -> Floats:
        points = inner.copy()
        with np.errstate(over="ignore"):
            for axis in np.flatnonzero(self.warped):
                (low, high), z = self.ends[axis], inner[:, axis]
                if high == math.inf:
                    points[:, axis] = low + np.exp(z)
                elif low == -math.inf:
                    points[:, axis] = high - np.exp(-z)
                else:
                    gap = (high - low) / (1 + np.exp(np.abs(z)))
                    points[:, axis] = np.where(z < 0, low + gap, high - gap)
        return points

    def log_stretch(self, points: Floats) -> Floats:
        """(m, dim) logs of the inner coordinates' derivatives."""
        logs = np.zeros(points.shape)
        for axis, _, gap in self._gaps(points):
            logs[:, axis] -= np.log(gap)
        closed = self.warped & np.isfinite(self.ends).all(axis=1)
        return logs + np.log(np.where(closed, self.ends[:, 1] - self.ends[:, 0], 1))

    def stretch_slope(self, inner: Floats) -> Floats:
        """The derivative of `log_stretch` along each inner coordinate."""
        low, high = np.isfinite(self.ends.T) & self.warped
        return np.where(low & high, np.tanh(inner / 2), 1.0 * high - low)

    def inner_sample(self, sample: Sample) -> Sample:
        points = self.to_inner(sample.points)
        if points is sample.points:
            return sample
        pairs = zip(self.warped, sample.space.units, strict=True)
        space = Space(tuple(NUMBER if log else unit for log, unit in pairs), sample.space.names)
        low, high = extremes(points)
        return replace(sample, points=frozen(points), space=space, low=low, high=high)

    def _gaps(self, points: Floats) -> list[tuple[int, int, Floats]]:
        """For each bound of a warped axis: the axis, the way inward, and the distances to it."""
        return [
            (axis, sign, np.maximum(sign * (points[:, axis] - end), 0))
            for axis in np.flatnonzero(self.warped).tolist()
            for sign, end in zip((1, -1), self.ends[axis], strict=True)
            if math.isfinite(end)
        ]


def read_domain(sample: Sample, bounds: Any, boundary: Any, period: Any, native: str) -> Domain:
    """Validate a user's domain, and that the data lie in it."""
    space, boundary = sample.space, choice("boundary", boundary, BOUNDARIES)
    ends = Domain.open(space.dim).ends if bounds is None else space.intervals(bounds, "bounds")
    circular = np.zeros(space.dim, bool)
    for axis, given in enumerate(space.per_axis(period, "period")):
        if given is not None:
            length = float(space.select([axis]).lengths(given, "period")[0])
            ends[axis], circular[axis] = _cut(ends[axis], length, space.units[axis]), True

    if native == GAMMA:
        if space.dim > 1 or circular[0] or (bounds is not None and not _starts_at_0(ends, space)):
            raise InputError(
                "The gamma kernel is for one column of values above 0, with no period or other "
                "bounds. Use bounds with boundary='log' in its place."
            )
        if space.units[0].kind == "date":
            raise InputError("The gamma kernel needs a zero, which dates lack; give durations.")
        ends[0], boundary = (-space.units[0].origin, math.inf), "log"
    if native == VON_MISES and not circular.any():
        raise InputError("The vonmises kernel lives on a circle; give period, such as 360.")
    domain = Domain(ends, circular, boundary, native)
    if boundary == "log" and not domain.bounded.any():
        raise InputError("boundary='log' needs a bound to measure from; give bounds=(0, None).")
    if domain.outside(np.array([sample.low, sample.high])).any():
        raise _outside_error(sample, domain, bounds)
    return domain


def needs_rows(options: Mapping[str, Any]) -> str:
    """The option of `kde`, if any, under which each kernel depends on the other rows."""
    boundary = choice("boundary", options.get("boundary", "linear"), BOUNDARIES)
    if options.get("bounds") is not None and boundary == "linear" and not is_gamma(options):
        return "boundary='linear' (use 'reflect' or 'log')"
    if callable(options.get("bandwidth")):
        return "A function as bandwidth"
    return next((name for name in ("adaptive", "debias") if options.get(name)), "")


def is_gamma(options: Mapping[str, Any]) -> bool:
    return str(options.get("kernel")).casefold() == GAMMA


def _starts_at_0(ends: Floats, space: Space) -> bool:
    return bool(ends[0].tolist() == [-space.units[0].origin, math.inf])


def _cut(ends: Floats, period: float, unit: Unit) -> tuple[float, float]:
    """One turn of a circle: between the bounds if there are any, else from a multiple of it."""
    low, high = ends.tolist()
    if math.isfinite(high - low) and not math.isclose(high - low, period, rel_tol=1e-6):
        raise InputError(
            f"bounds span {high - low:g} on an axis of period {period:g}. There they only say "
            "where the circle is cut, so make them one period apart, or leave them out."
        )
    if math.isfinite(low):
        return low, low + period
    if math.isfinite(high):
        return high - period, high
    since = unit.origin - _FIRST_MONDAY * (unit.kind == "date" and period == 7 * 86400)
    start = 0.0 - (since if unit.kind == "duration" else since % Fraction(period))
    return start, start + period


def _outside_error(sample: Sample, domain: Domain, bounds: Any) -> InputError:
    strays = sample.points[domain.outside(sample.points)]
    found = f"data has {len(strays)} row(s), such as {sample.space.decode(strays[:1])[0]},"
    if domain.native == GAMMA:
        return InputError(f"{found} at or below 0; for zeros use bounds=(0, None) and no gamma.")
    if replace(domain, boundary="reflect").outside(strays).any():
        return InputError(f"{found} outside bounds={bounds!r}; widen them or remove those rows.")
    return InputError(f"{found} on a bound, where the log is infinite; use boundary='linear'.")
