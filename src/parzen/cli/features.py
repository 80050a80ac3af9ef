"""What `classify` and `cluster` share: columns as a matrix, and results beside the rows."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from parzen.arrays import Array, Floats, Ints
from parzen.cli.inputs import Columns, Data
from parzen.cli.options import Engine, Smoothing
from parzen.cli.output import Output
from parzen.cli.terminal import note, print_rows
from parzen.cli.values import for_columns
from parzen.errors import InputError

if TYPE_CHECKING:
    from parzen.files.table import Table


def require_sklearn(command: str) -> None:
    if find_spec("sklearn") is None:
        raise InputError(f"parzen {command} needs scikit-learn: pip install 'parzen[sklearn]'.")


def feature_names(source: Columns, table: "Table", label: str | None = None) -> list[str]:
    """The columns named with -c, or else every numeric one that has no other use."""
    if source.column:
        names = source.names(table)
        if label in names:
            raise InputError(f"{label!r} is both the label and a column; leave it out of -c.")
        return names
    taken = [table.find(name) for name in (source.weights, source.counts, label) if name]
    names = [name for name in table.columns_of("number") if name not in taken]
    if not names:
        raise InputError(f"{table.title} has no numeric column to use; choose some with -c.")
    if len(names) > 1:
        note(f"Using every numeric column: {', '.join(names)}. Choose with -c.")
    return names


def as_matrix(data: Data) -> Floats:
    for name, column in data.columns.items():
        if column.dtype.kind in "mM":
            raise InputError(f"Column {name!r} holds dates; give columns of numbers.")
        if np.isinf(column).any():
            raise InputError(f"Column {name!r} holds an infinite value; remove that row.")
    return np.column_stack(list(data.columns.values())).astype(np.float64)


def row_weights(data: Data) -> Floats | None:
    """A `sample_weight` that means what --weights and --counts do elsewhere."""
    from parzen.inputs.sample import read_sample

    if data.weights is None and data.counts is None:
        return None
    if data.weights is not None and data.counts is not None:
        raise InputError("Give --weights or --counts here, not both.")
    read_sample(data.columns, **data.arguments())  # refuses negative and fractional values
    if data.weights is None:
        return np.asarray(data.counts, np.float64)
    # Whole numbers would be taken for repetitions.
    return np.asarray(data.weights / (2 * data.weights.max()))


def per_column(arguments: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """`arguments`, with values given by a column's name put in the columns' order."""
    return {
        option: [value.get(name) for name in names] if isinstance(value, dict) else value
        for option, value in for_columns(arguments, names).items()
    }


def kernel_arguments(smoothing: Smoothing, engine: Engine, names: Sequence[str]) -> dict[str, Any]:
    return per_column(smoothing.arguments() | engine.arguments(), names)


def note_unused(names: Sequence[str], used: Ints) -> None:
    if unused := [name for axis, name in enumerate(names) if axis not in used]:
        note(f"Constant, and so not used: {', '.join(unused)}.")


def beside_rows(data: Data, results: Array, rows: Ints | None = None) -> Array:
    """Results for `rows` of `data` (all by default) as a column of its table, empty elsewhere."""
    rows = np.arange(len(data)) if rows is None else rows
    column = np.ma.masked_array(np.zeros(len(data) + data.missing, results.dtype), mask=True)
    column[rows if data.rows is None else data.rows[rows]] = results
    return column


def report(
    output: Output, figures: Mapping[str, Any], key: str, rows: Sequence[Mapping[str, Any]]
) -> None:
    """Print `figures`, then a line for each class or cluster; in JSON, those go under `key`."""
    if output.json:
        output.summary({**figures, key: rows})
    elif not output.prints_table:
        output.summary({name: value for name, value in figures.items() if name != "missing"})
        print()
        print_rows(rows)
