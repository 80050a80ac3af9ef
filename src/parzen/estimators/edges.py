"""A histogram's arguments, and the edges that they ask for outright."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.errors import InputError, choice, whole
from parzen.inputs.space import Space
from parzen.inputs.units import Unit

MAX_BINS = 1 << 26  # 512 MiB of counts
RULES = ("auto", "sturges", "scott", "fd", "cv")
_ALIASES = {"freedman-diaconis": "fd", "cross-validation": "cv", "lscv": "cv", "stone": "cv"}


@dataclass(frozen=True, eq=False)
class Request:
    """What was asked for along one axis: `edges`, a `count`, a `width` or a `rule`."""

    low: float = -math.inf  # the limits
    high: float = math.inf
    edges: Floats | None = None
    count: int | None = None
    width: float | None = None
    rule: str | None = None
    origin: float | None = None

    @property
    def fixed(self) -> bool:
        """Whether the edges are known without the data."""
        return self.rule is None and math.isfinite(self.low) and math.isfinite(self.high)


def read_requests(space: Space, bins: Any, width: Any, origin: Any, limits: Any) -> list[Request]:
    if isinstance(bins, range) or (space.dim == 1 and _is_edges(bins)):
        bins = [bins] * space.dim
    arguments = {"bins": bins, "width": width, "origin": origin}
    given = [space.per_axis(value, name) for name, value in arguments.items()]
    ends = space.intervals([None] * space.dim if limits is None else limits, "limits").tolist()
    return [_read_axis(*axis) for axis in zip(space.units, ends, *given, strict=True)]


def asked_edges(request: Request, values: Floats | None, most: int, margin: int) -> Floats:
    """Edges from anything but a rule. `values` are the rows inside the limits, unless `fixed`.

    A width that would make over `most` bins merges each run of empty ones, but for `margin` of them
    beside each row.
    """
    if request.edges is not None:
        return request.edges
    low, high = request.low, request.high
    if values is not None:
        low = low if math.isfinite(low) else float(values.min())
        high = high if math.isfinite(high) else float(values.max())
    if request.count is not None:
        check_size([request.count])
        edges = even_edges(low, high, request.count)
        if len(edges) <= request.count:
            raise InputError(
                f"{request.count:,} bins from {low!r} to {high!r} are narrower than a float can "
                "tell apart; use fewer."
            )
        return edges
    assert request.width is not None
    origin = request.low if math.isfinite(request.low) else 0.0
    lattice = Lattice(origin if request.origin is None else request.origin, request.width)
    count = high / request.width - low / request.width
    if values is None or count <= most:
        check_size([count])
        return within_limits(lattice.between(low, high), request)
    return within_limits(lattice.around(values, margin), request)


def even_edges(low: float, high: float, count: int) -> Floats:
    """NumPy's edges: a single value gets a range of 1. Edges that coincide are left out."""
    if low == high:
        half = max(0.5, count * math.ulp(low))
        low, high = low - half, high + half
    if high - low == math.inf:
        raise InputError(f"The range {low!r} to {high!r} is more than a float holds; rescale it.")
    edges = np.linspace(low, high, count + 1)
    return edges if (edges[1:] > edges[:-1]).all() else np.unique(edges)


def within_limits(edges: Floats, request: Request) -> Floats:
    """`edges`, cut off at the limits or carried on to them."""
    # An edge that misses a limit by round-off alone would leave a sliver of a bin.
    slack = 1e-9 * np.diff(edges).min()
    inside = edges[(edges > request.low + slack) & (edges < request.high - slack)]
    ends = np.concatenate([[request.low], inside, [request.high]])
    return np.asarray(ends[np.isfinite(ends)])


def check_size(counts: list[float] | list[int]) -> None:
    if not math.prod(counts) <= MAX_BINS:
        raise InputError(
            f"{' x '.join(f'{count:,.0f}' for count in counts)} bins are past the limit of "
            f"{MAX_BINS:,}. Use fewer or wider bins or fewer shifts, or use kde or knn."
        )


@dataclass(frozen=True)
class Lattice:
    """Edges at `origin` plus each multiple of `width`."""

    origin: float
    width: float

    def edge(self, index: Floats) -> Floats:
        """Short decimals stay so: with a width of 0.1, the value 0.3 lies on an edge."""
        origin, width = Decimal(repr(self.origin)), Decimal(repr(self.width))
        places = -min(int(origin.as_tuple().exponent), int(width.as_tuple().exponent), 0)
        with np.errstate(over="ignore"):
            if places > 12:
                return self.origin + index * self.width
            return np.asarray(
                (float(origin.scaleb(places)) + index * float(width.scaleb(places))) / 10**places
            )

    def between(self, low: float, high: float) -> Floats:
        """Every edge of the bins from the one that holds `low` to the one that holds `high`."""
        ends = np.array([low, high])
        first, last = self._index(ends)
        inner = self.edge(first + np.arange(last - first + 1)) if last - first < math.inf else ends
        return np.union1d(inner, self.around(ends, 0))

    def around(self, values: Floats, margin: int) -> Floats:
        """The edges of the bins that hold `values`, and of `margin` bins on either side."""
        # Where floats are sparser than edges, a value's bin reaches to the next float.
        resolved = np.spacing(np.maximum(np.abs(values), abs(self.origin))) * 4 < self.width
        lone, held = np.unique(values[~resolved]), np.unique(self._index(values[resolved]))
        edges = self.edge(held[:, None] + np.arange(-margin, margin + 2))
        with np.errstate(over="ignore"):
            edges = np.union1d(edges, [lone, np.nextafter(lone, np.inf)])
        return edges[np.isfinite(edges)]

    def _index(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            index = np.floor((values - self.origin) / self.width)
        return np.asarray(index + (self.edge(index + 1) <= values) - (self.edge(index) > values))


def _is_edges(bins: Any) -> bool:
    return hasattr(bins, "__len__") and not isinstance(bins, str | dict) and len(bins) > 1


def _read_axis(unit: Unit, ends: list[float], bins: Any, width: Any, origin: Any) -> Request:
    low, high = ends
    if bins is not None and width is not None:
        raise InputError("bins and width each set the width of the bins; give only one.")
    if origin is not None:
        place = unit.position(origin, "origin")
        if place.ndim or not np.isfinite(place):
            raise InputError(f"origin is {origin!r}; give one finite value for each axis.")
        if not (bins is None or isinstance(bins, str)):
            raise InputError("origin goes with a width or a rule; bins fixes the edges already.")
        origin = float(place)
    if width is not None:
        return Request(
            low, high, width=Space((unit,)).lengths(width, "width").item(), origin=origin
        )
    if bins is None or isinstance(bins, str):
        name = choice("rule for bins", "auto" if bins is None else bins, [*RULES, *_ALIASES])
        return Request(low, high, rule=_ALIASES.get(name, name), origin=origin)
    if not _is_edges(bins):
        return Request(low, high, count=whole("bins", bins))
    edges = unit.position(bins, "bins")
    if edges.ndim != 1 or not np.isfinite(edges).all() or (edges[1:] <= edges[:-1]).any():
        raise InputError(f"bins holds the edges {bins!r:.80}; give finite values that increase.")
    if (low, high) not in ((-math.inf, math.inf), (edges[0], edges[-1])):
        raise InputError("The edges in bins set the limits already; leave limits out.")
    return Request(float(edges[0]), float(edges[-1]), edges=edges)
