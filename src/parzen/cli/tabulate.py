"""The table of results: a grid, given points, random draws, or the input's own rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from parzen.arrays import Array
from parzen.cli.fits import Fit, Fits
from parzen.cli.inputs import Files
from parzen.cli.readings import Named, Readings, axis_names
from parzen.cli.terminal import note
from parzen.errors import InputError

if TYPE_CHECKING:
    from parzen.files.table import Table


@dataclass(frozen=True)
class Results:
    columns: Named
    beside: "Table | None" = None  # whose rows these continue, once or once for each group
    repeats: int = 1
    arrays: Named | None = None  # a single grid in its own shape, for npz


@contextmanager
def tabulate(fits: Fits, files: Files, readings: Readings) -> Iterator[Results]:
    if readings.at_file:
        with files.open(readings.at_file) as table:
            yield score_rows(fits, table, readings)
    elif readings.leave_one_out:
        yield _leave_one_out(fits)
    elif readings.at:
        points = readings.points(fits.names)
        parts = [[*points.items(), *readings.columns(fit.density, points)] for fit in fits.each]
        yield Results(_stack(fits, parts))
    elif readings.sample is not None:
        rng = np.random.default_rng(readings.rng)
        draws = [fit.density.sample(readings.sample, rng) for fit in fits.each]
        yield Results(_stack(fits, [_split(rows, fits.names) for rows in draws]))
    else:
        grids = [_grid(fit, readings) for fit in fits.each]
        yield Results(
            _stack(fits, [flat for flat, _ in grids]), arrays=None if fits.by else grids[0][1]
        )


def score_rows(fits: Fits, table: "Table", readings: Readings) -> Results:
    """The estimate at each row of `table`: its own group's if it names one, or else every one's."""
    names = fits.names
    in_order = not (table.has_names and fits.named) and len(table.names) == len(names)
    wanted = [str(k + 1) for k in range(len(names))] if in_order else names
    wanted = table.names if in_order and len(set(table.names)) == len(names) else wanted
    labels = fits.by if fits.by and table.has(fits.by) else None
    rows = table.read(wanted, labels)
    points = {name: rows.values[own] for name, own in zip(names, wanted, strict=True)}
    if rows.labels is None:
        parts = [readings.columns(fit.density, points) for fit in fits.each]
        results = Results(_stack(fits, parts), table, len(parts))
    else:
        members, none = rows.labels.members(), np.empty(0, dtype=np.int64)
        places = [members.get(str(fit.group), none) for fit in fits.each]
        parts = [
            readings.columns(fit.density, {name: column[own] for name, column in points.items()})
            for fit, own in zip(fits.each, places, strict=True)
            if len(own)
        ]
        if not parts:
            known = [fit.group for fit in fits.each]
            raise InputError(f"No {labels!r} in {table.title} is among {known}; spell them alike.")
        results = Results(_scatter(parts, np.concatenate(places), len(rows.labels.codes)), table)
    if gaps := np.count_nonzero(np.isnan(dict(results.columns)["density"])) // results.repeats:
        cause = "a missing value or an unknown group" if labels else "a missing value"
        note(f"{gaps:,} row(s) of {table.title} have {cause}, and so no density.")
    return results


def _leave_one_out(fits: Fits) -> Results:
    if fits.table is None or fits.data is None:
        raise InputError("--leave-one-out needs the rows in memory; run it on a smaller input.")
    parts = [[("log_density", fit.density.leave_one_out())] for fit in fits.each]
    places = [np.arange(len(fits.data)) if fit.rows is None else fit.rows for fit in fits.each]
    [(_, logs)] = _scatter(parts, np.concatenate(places), len(fits.data) + fits.missing)
    with np.errstate(over="ignore"):
        return Results([("density", np.exp(logs)), ("log_density", logs)], fits.table)


def _grid(fit: Fit, readings: Readings) -> tuple[Named, Named]:
    """The grid with a row for each node, and as axes and arrays of its own shape."""
    names = axis_names(fit.density)
    if hasattr(fit.density, "edges") and not readings.grid_arguments(names):
        return _bins(fit.density, readings)
    grid = fit.density.grid(**readings.grid_arguments(names))
    mesh = [axis.ravel() for axis in np.meshgrid(*grid.axes, indexing="ij")]
    points = dict(zip(names, mesh, strict=True))
    columns = readings.columns(fit.density, points, grid.values.ravel())
    shaped = [(name, column.reshape(grid.values.shape)) for name, column in columns]
    return [*points.items(), *columns], [*zip(names, grid.axes, strict=True), *shaped]


def _bins(histogram: Any, readings: Readings) -> tuple[Named, Named]:
    """The same for a histogram: a row for each bin's middle, with its count and its edges."""
    names, shape = axis_names(histogram), histogram.counts.shape
    edges = histogram.edges if len(shape) > 1 else (histogram.edges,)
    middles = [axis[:-1] + np.diff(axis) / 2 for axis in edges]
    indexes = np.indices(shape).reshape(len(shape), -1)
    points = {name: axis[i] for name, axis, i in zip(names, middles, indexes, strict=True)}
    columns = readings.columns(histogram, points, histogram.heights.ravel())
    columns.append(("count", histogram.counts.ravel()))
    shaped = [*zip(names, middles, strict=True), *((n, c.reshape(shape)) for n, c in columns)]
    for name, axis, index in zip(names, edges, indexes, strict=True):
        columns += [(f"{name}_low", axis[index]), (f"{name}_high", axis[index + 1])]
        shaped.append((f"{name}_edges", axis))
    return [*points.items(), *columns], shaped


def _split(rows: Array, names: list[str]) -> Named:
    if rows.dtype.names:
        return [(name, rows[name]) for name in names]
    return list(zip(names, rows.reshape(-1, len(names)).T, strict=True))


def _joined(parts: list[Named]) -> Named:
    if len(parts) == 1:
        return parts[0]
    same = zip(*parts, strict=True)
    return [(pieces[0][0], np.concatenate([piece for _, piece in pieces])) for pieces in same]


def _stack(fits: Fits, parts: list[Named]) -> Named:
    """Each group's rows below the last one's, after a column that names the group."""
    if fits.by is None:
        return parts[0]
    groups = np.array([fit.group for fit in fits.each], dtype=object)
    return [(fits.by, np.repeat(groups, [len(part[0][1]) for part in parts])), *_joined(parts)]


def _scatter(parts: list[Named], places: Array, rows: int) -> Named:
    """The groups' results at their places among `rows` rows, with NaN elsewhere."""
    columns = []
    for name, values in _joined(parts):
        columns.append((name, np.full(rows, np.nan)))
        columns[-1][1][places] = values
    return columns
