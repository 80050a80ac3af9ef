"""What to read off an estimate: the options, and the figures and columns that they ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from parzen.arrays import Array
from parzen.cli import values
from parzen.cli.options import given, option
from parzen.errors import InputError, choice

if TYPE_CHECKING:
    from parzen.estimators.base import Density

_ROWS, _COLUMNS, _FIGURES, _PART = "Rows of a table", "Columns of a table", "Figures", "Estimate"
Named = list[tuple[str, Array]]  # columns, whose names may repeat


@dataclass(frozen=True)
class Readings:
    marginal: Annotated[
        list[str] | None, option(_PART, "Integrate out all but these columns.", metavar="NAME")
    ] = None
    conditional: Annotated[
        list[str] | None, option(_PART, "Hold a column fixed: waiting=80.", metavar="NAME=VALUE")
    ] = None
    at: Annotated[
        list[str] | None,
        option(
            _ROWS,
            "Evaluate at the rows of a file, or at points: 2,3.5 in 1-D; above, repeat --at 2,60.",
            metavar="FILE|POINT",
        ),
    ] = None
    size: Annotated[str | None, option(_ROWS, "Grid nodes an axis.", metavar="N")] = None
    limits: Annotated[
        list[str] | None,
        option(_ROWS, "Ends of the grid and the plot, given as for --bounds.", metavar="LOW,HIGH"),
    ] = None
    sample: Annotated[int | None, option(_ROWS, "Draw this many random rows.", metavar="N")] = None
    leave_one_out: Annotated[
        bool, option(_ROWS, "Score each input row, leaving it out.", "--leave-one-out")
    ] = False
    log: Annotated[bool, option(_COLUMNS, "Add the log density.", "--log")] = False
    cdf: Annotated[bool, option(_COLUMNS, "Add the mass at or below each point.", "--cdf")] = False
    sf: Annotated[bool, option(_COLUMNS, "Add the mass above each point.", "--sf")] = False
    gradient: Annotated[bool, option(_COLUMNS, "Add the gradient.", "--gradient")] = False
    band: Annotated[
        float | None,
        option(_COLUMNS, "Add a bootstrap band, also to a 1-D plot: 0.95.", metavar="LEVEL"),
    ] = None
    simultaneous: Annotated[
        bool, option(_COLUMNS, "Make the band hold at all points at once.", "--simultaneous")
    ] = False
    quantile: Annotated[
        list[str] | None, option(_FIGURES, "Quantiles: 0.05,0.5,0.95.", metavar="P")
    ] = None
    probability: Annotated[
        list[str] | None,
        option(_FIGURES, "The mass of an interval, or of a box if repeated.", metavar="LOW,HIGH"),
    ] = None
    modes: Annotated[bool, option(_FIGURES, "The local maxima.", "--modes")] = False
    threshold: Annotated[
        list[str] | None,
        option(
            _FIGURES,
            "The density above which this mass lies; sets the contours of a plot: 0.68,0.95.",
            metavar="MASS",
        ),
    ] = None
    rng: Annotated[
        int | None, option("Engine", "Seed for random draws.", "--rng", "--seed", metavar="SEED")
    ] = None

    def __post_init__(self) -> None:
        rows = given(at=self.at, sample=self.sample, leave_one_out=self.leave_one_out)
        if len(rows) > 1:
            names = " and ".join("--" + name.replace("_", "-") for name in rows)
            raise InputError(f"{names} each set the table's rows; give only one.")
        if (self.sample is not None or self.leave_one_out) and self.adds_columns:
            raise InputError("--log, --cdf, --sf and --gradient go with a grid or --at; drop them.")
        if self.leave_one_out and (self.marginal or self.conditional):
            raise InputError("--leave-one-out scores the whole estimate; choose columns with -c.")
        if self.simultaneous and self.band is None:
            raise InputError("--simultaneous describes a band; add --band 0.95.")
        if self.rng is not None and self.rng < 0:
            raise InputError(f"--rng is {self.rng}; give a whole number of at least 0.")

    @property
    def adds_columns(self) -> bool:
        return self.log or self.cdf or self.sf or self.gradient

    @property
    def needs_rows(self) -> str:
        """The option, if any, that cannot be answered from a stream."""
        asked = given(
            leave_one_out=self.leave_one_out, band=self.band, conditional=self.conditional
        )
        return next((f"--{name.replace('_', '-')}" for name in asked), "")

    @property
    def wants_table(self) -> bool:
        return bool(self.at or self.sample is not None or self.leave_one_out or self.adds_columns)

    @property
    def at_file(self) -> str | None:
        """The file that --at names, if it does not list points."""
        if not self.at or len(self.at) > 1:
            return None
        try:
            points = values.numbers(self.at, "--at")
        except InputError:
            return self.at[0]
        return self.at[0] if len(points) == 1 and Path(self.at[0]).is_file() else None

    @property
    def masses(self) -> list[float]:
        return values.numbers(self.threshold, "--threshold")

    def points(self, names: list[str]) -> dict[str, Array]:
        """The points that --at lists, a column an axis."""
        rows = [values.numbers(text, "--at") for text in self.at or ()]
        if len(names) == 1:
            rows = [[value] for row in rows for value in row]
        if any(len(row) != len(names) or None in row for row in rows):
            raise InputError(f"Each point of --at needs one value for each of {names}.")
        columns = zip(*rows, strict=True)
        return {name: np.array(column) for name, column in zip(names, columns, strict=True)}

    def grid_arguments(self, names: list[str]) -> dict[str, Any]:
        size = values.per_axis(self.size, "--size")
        limits = values.intervals(self.limits, "--limits")
        return values.for_columns({"size": size, "limits": limits}, names)

    def narrow(self, density: "Density") -> "Density":
        """The conditional or marginal estimate, if one was asked for."""
        if self.conditional:
            fixed = values.per_axis(self.conditional, "--conditional")
            if not isinstance(fixed, dict):
                raise InputError("--conditional needs a column's name, as in waiting=80.")
            named = values.for_columns({"conditional": fixed}, axis_names(density))
            density = density.conditional(named["conditional"])
        if self.marginal:
            names = axis_names(density)
            kept = [choice("column in --marginal", name, names) for name in self.marginal]
            density = density.marginal([names.index(name) for name in kept])
        return density

    def figures(self, density: "Density") -> dict[str, Any]:
        figures: dict[str, Any] = {}
        if levels := values.numbers(self.quantile, "--quantile"):
            figures["quantiles"] = dict(zip(levels, density.ppf(levels), strict=True))
        if self.probability:
            figures["probability"] = density.probability(*self._box(axis_names(density)))
        if self.modes:
            figures["modes"] = density.modes()
        if self.masses:
            figures["thresholds"] = {mass: density.threshold(mass) for mass in self.masses}
        return figures

    def columns(self, density: "Density", points: Any, heights: Array | None = None) -> Named:
        """The density at `points` (`heights`, if known already), and whatever else was asked."""
        columns = [("density", density.pdf(points) if heights is None else heights)]
        if self.log:
            columns.append(("log_density", density.logpdf(points)))
        if self.cdf:
            columns.append(("cdf", density.cdf(points)))
        if self.sf:
            columns.append(("sf", density.sf(points)))
        if self.gradient:
            slopes = np.reshape(density.gradient(points), (-1, density.dim)).T
            names = [f"gradient_{name}" for name in axis_names(density)]
            columns += zip(names if density.dim > 1 else ["gradient"], slopes, strict=True)
        if self.band is not None:
            columns += zip(("lower", "upper"), self.band_at(density, points), strict=True)
        return columns

    def band_at(self, density: "Density", points: Any) -> tuple[Array, Array]:
        options = given(level=self.band, rng=self.rng, simultaneous=self.simultaneous)
        lower, upper = density.band(points, **options)
        return lower, upper

    def _box(self, names: list[str]) -> tuple[Any, Any]:
        sides = values.intervals(self.probability, "--probability")
        if isinstance(sides, dict):
            named = values.for_columns({"probability": sides}, names)["probability"]
            sides = [named.get(name, (None, None)) for name in names]
        if len(sides) != len(names):
            raise InputError(f"--probability needs one LOW,HIGH for each of {names}.")
        low, high = zip(*sides, strict=True)
        return (low[0], high[0]) if len(names) == 1 else (low, high)


def axis_names(density: "Density") -> list[str]:
    return list(density._space.labels)
