"""One estimate for a table, or one for each of its groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from parzen.arrays import Ints
from parzen.cli.inputs import Data, Grouped, note_missing
from parzen.cli.readings import axis_names
from parzen.cli.streams import Streams
from parzen.cli.terminal import note, progress
from parzen.cli.values import for_columns
from parzen.errors import InputError
from parzen.inputs.sources import Source

if TYPE_CHECKING:
    from parzen.estimators.base import Density
    from parzen.files.table import Table

MAX_GROUPS = 10_000
Rows = Data | Source
Estimator = Callable[..., "Density"]
# The arguments by which a group borrows the smoothing of the estimate on all rows.
Pooled = Callable[[Any], Mapping[str, Any]]


@dataclass(frozen=True)
class Fit:
    density: "Density"
    group: str | None = None
    rows: Ints | None = None  # where its rows are in the table, unless they are all of it


@dataclass(frozen=True)
class Fits:
    each: list[Fit]
    by: str | None = None  # the column that names the groups
    missing: int = 0
    named: bool = True  # whether the axes have the user's names
    table: "Table | None" = None
    data: Data | None = None  # if it is in memory

    @property
    def names(self) -> list[str]:
        return axis_names(self.each[0].density)


def fit_table(
    estimator: Estimator,
    arguments: Mapping[str, Any],
    source: Grouped,
    table: "Table",
    streams: Streams | None,
    pooled: Pooled | None = None,
) -> Fits:
    """`estimator(columns, weights=, counts=, **arguments)` on the rows, or on each group."""
    by = source.by and table.find(source.by)
    arguments = for_columns(arguments, source.names(table, by))
    whole: Rows = streams.whole if streams else source.load(table, by)

    def fit(rows: Rows, **changes: Any) -> "Density":
        if isinstance(rows, Data):
            return estimator(rows.columns, **{**arguments, **rows.arguments(), **changes})
        return estimator(rows, **{**arguments, **changes})

    with progress("Estimating"):
        if by:
            borrow = pooled and cache(lambda: pooled(fit(whole)))
            groups = _groups(whole, by) if isinstance(whole, Data) else streams and streams.groups
            fits = _fit_groups(fit, groups or {}, borrow)
        else:
            fits = [Fit(fit(whole), rows=getattr(whole, "rows", None))]
    if isinstance(whole, Data):
        return Fits(fits, by, whole.missing, table.has_names, table, whole)
    assert streams
    missing = streams.missing if by else streams.missing + whole.census.dropped
    note_missing(table, missing, sum(each.density.n for each in fits))
    return Fits(fits, by, missing, table.has_names, table)


def pooled_bandwidth(arguments: Mapping[str, Any]) -> Pooled | None:
    """How a kernel estimate borrows a bandwidth; None if `arguments` fix one already."""
    if {"radius", "covariance", "shape"} & set(arguments):
        return None
    if not isinstance(arguments.get("bandwidth", "auto"), str):
        return None
    if str(arguments.get("kernel")).lower() == "gamma":
        return lambda whole: {"shape": whole.shape, "bandwidth": None, "adjust": 1.0}
    return lambda whole: {"bandwidth": whole.bandwidth, "adjust": 1.0}


def _groups(data: Data, by: str) -> dict[str, Data]:
    if data.labels and len(data.labels.names) > MAX_GROUPS:
        raise InputError(
            f"--by {by} makes {len(data.labels.names):,} groups, past the limit of "
            f"{MAX_GROUPS:,}. Group by a column of categories."
        )
    groups = data.groups()
    for name, rows in list(groups.items()):
        if not np.any(np.logical_and.reduce(list(rows.arguments().values()))):
            note(f"Group {name!r} is left out, since all its rows have weight 0.")
            del groups[name]
    if not groups:
        raise InputError("Every row has weight 0; at least one must count.")
    return groups


def _fit_groups(
    fit: Estimator, groups: Mapping[str, Rows], borrow: Callable[[], Mapping[str, Any]] | None
) -> list[Fit]:
    fits, borrowers = [], []
    for name, rows in groups.items():
        try:
            density = _own_estimate(fit, rows) if borrow else fit(rows)
            if density is None and borrow:
                density = fit(rows, **borrow())
                borrowers.append(name)
        except InputError as error:
            raise InputError(f"Group {name!r}: {error}") from error
        assert density is not None
        fits.append(Fit(density, name, getattr(rows, "rows", None)))
    if borrowers:
        listed = ", ".join(map(repr, borrowers[:5]))
        more = f" and {len(borrowers) - 5} more" if len(borrowers) > 5 else ""
        note(
            f"Too small or too constant for a bandwidth of its own: {listed}{more}. "
            "The pooled one is used."
        )
    return fits


def _own_estimate(fit: Estimator, rows: Rows) -> "Density | None":
    """None if the rows cannot settle their own smoothing. Any other fault recurs on the retry."""
    try:
        density = fit(rows)
    except InputError:
        return None
    return density if density.n > density.dim + 1 else None
