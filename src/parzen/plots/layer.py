"""What a picture shows of one density, and the range that shows it best. Needs no Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from parzen.arrays import Array, Floats

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")  # Matplotlib's too
_FAINT = 2e-4  # mass at either end that is not worth showing
_TAILS = (0.025, 0.11, 0.21)


@dataclass(frozen=True, eq=False)
class Layer:
    """`values[i, j]` lies at `(axes[0][i], axes[1][j])`, or after it if the axes are bin edges."""

    axes: tuple[Array, ...]
    values: Floats
    labels: tuple[str, ...]
    points: tuple[Array, ...] | None = None  # some of the data, a column an axis
    period: float | None = None  # of a 1-D density on a circle
    levels: dict[float, float] = field(default_factory=dict)  # by mass, the density it lies above
    band: tuple[Array, Array] | None = None  # lower and upper, at the nodes
    group: str | None = None
    fitted: bool = False  # whether the axes are already the range to show

    @property
    def dim(self) -> int:
        return len(self.axes)

    @property
    def binned(self) -> bool:
        return len(self.axes[0]) > len(self.values)

    @property
    def cycle_format(self) -> str | None:
        """How to label dates that stand for a time of day, of the week or of the year."""
        formats = ((1, "%H:%M"), (7, "%a"), (364, None), (366, "%b"))
        days = (self.period or np.inf) / 86400
        return next((text for most, text in formats if days <= most), None)

    def outline(self) -> tuple[Array, Floats]:
        """The corners of a 1-D curve; for bins, of the steps."""
        if not self.binned:
            return self.axes[0], self.values
        return np.repeat(self.axes[0], 2), np.pad(np.repeat(self.values, 2), 1)


@dataclass(frozen=True)
class Scale:
    """How an axis's values become the floats that are drawn."""

    kind: str  # NumPy's: "M" for dates, which are drawn in days, and "m" for durations
    origin: int = 0  # taken off numbers with more digits than a float

    @classmethod
    def of(cls, axis: Array) -> "Scale":
        long = axis.dtype.kind == "f" and axis.itemsize > 8
        return cls(axis.dtype.kind, int(axis[0]) if long else 0)

    def floats(self, values: Array) -> Floats:
        if self.kind in "mM":
            values = (
                (values - _EPOCH) / _DAY if self.kind == "M" else values / np.timedelta64(1, "s")
            )
        return np.asarray(values - np.longdouble(self.origin) if self.origin else values, float)

    def date(self, days: Array) -> Array:
        return np.rint(days * 86400e6).astype("M8[us]")

    def label(self, name: str) -> str:
        if self.origin:
            return f"{name} - {self.origin}"
        return f"{name} (seconds)" if self.kind == "m" else name

    @property
    def density_label(self) -> str:
        return "density per second" if self.kind in "mM" else "density"


def on_floats(layers: Sequence[Layer]) -> tuple[list[Layer], list[Scale]]:
    """The layers on shared float axes, and those axes' scales."""
    scales = [Scale.of(axis) for axis in layers[0].axes]

    def convert(columns: tuple[Array, ...]) -> tuple[Array, ...]:
        return tuple(map(Scale.floats, scales, columns))

    converted = [
        replace(
            layer,
            axes=convert(layer.axes),
            points=layer.points and convert(layer.points),
            labels=tuple(map(Scale.label, scales, layer.labels)),
        )
        for layer in layers
    ]
    return converted, scales


def view(layers: Sequence[Layer], axis: int) -> tuple[float, float]:
    """The range of a float axis that shows every layer's bulk, whatever its outliers."""
    lows, highs = zip(*(_own_view(layer, axis) for layer in layers), strict=True)
    return min(lows), max(highs)


def mass_beyond(layer: Layer, views: Sequence[tuple[float, float]]) -> float:
    """The largest share of a layer's mass that one of the views leaves out."""
    shown = [
        np.diff(np.interp(ends, layer.axes[axis], cumulative(layer, axis)))[0]
        for axis, ends in enumerate(views)
    ]
    return 1 - float(min(shown))


def cumulative(layer: Layer, axis: int) -> Floats:
    """The share of the mass before each node or edge of a float axis."""
    masses = np.nan_to_num(layer.values, posinf=0)
    for nodes in layer.axes:
        masses = np.moveaxis(masses, 0, -1)
        masses = (masses if layer.binned else (masses[..., 1:] + masses[..., :-1]) / 2) * (
            np.diff(nodes)
        )
    before = np.append(0, np.moveaxis(masses, axis, 0).reshape(masses.shape[axis], -1).sum(axis=1))
    return np.asarray(np.cumsum(before) / float(before.sum() or 1))


def _own_view(layer: Layer, axis: int) -> tuple[float, float]:
    nodes = layer.axes[axis]
    if layer.fitted or layer.period:
        return float(nodes[0]), float(nodes[-1])
    before = cumulative(layer, axis)

    def central(tail: float) -> tuple[float, float]:
        first = np.searchsorted(before, tail, side="right") - 1
        last = min(int(np.searchsorted(before, 1 - tail)), len(nodes) - 1)
        return float(nodes[first]), float(nodes[last])

    low, high = central(_FAINT)
    middle = float(np.ptp(central(0.25)))
    for tail in _TAILS:
        start, end = central(tail)
        margin = (end - start) / 2
        if middle > 0.04 * (end - start):
            # Cut a side only where that wins much room.
            return (
                start - margin if start - low > 2 * margin else low,
                end + margin if high - end > 2 * margin else high,
            )
    return low, high
