"""parzen bandwidth"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import parzen
from parzen.cli import values
from parzen.cli.inputs import Columns
from parzen.cli.options import (
    Bounds,
    Device,
    Domain,
    Kernel,
    Period,
    Product,
    Threads,
    given,
    option,
)
from parzen.cli.output import Output
from parzen.cli.terminal import note, print_rows, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from parzen.inputs.sample import Sample


def command(
    source: Columns,
    output: Output,
    method: Annotated[
        list[str] | None,
        option("Estimate", "Selectors, with commas between. Default: all.", metavar="NAME"),
    ] = None,
    kernel: Kernel = None,
    product: Product = False,
    diagonal: Annotated[
        bool, option("Estimate", "Above 1-D, one bandwidth a column, uncorrelated.", "--diagonal")
    ] = False,
    bounds: Bounds = None,
    period: Period = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Compare the bandwidth selectors. A picture shows their estimates and criteria.

    Example: parzen bandwidth faithful.csv -c eruptions -o selectors.png
    """
    from parzen.bandwidth import METHODS
    from parzen.inputs.sample import read_sample

    with source.open() as table:
        output.check(table.paths)
        data = source.load(table)
    names = list(data.columns)
    sample = read_sample(data.columns, **data.arguments(), threads=threads)
    options = values.for_columns(Domain(bounds, None, period).arguments(), names)
    options |= given(kernel=kernel, product=product, device=device, threads=threads)
    methods = [name.strip() for text in method or () for name in text.split(",")]
    every = [name for name in METHODS if name != "plugin" or len(names) > 1]
    with progress("Selecting"):
        found = [
            parzen.select_bandwidth(sample, name, diagonal=diagonal, **options)
            for name in methods or every
        ]
        output.picture(lambda: _figure(sample, found, options))

    widths = np.array([np.atleast_1d(each.value) for each in found]).T
    columns = {"method": np.array([each.method for each in found])}
    headings = ["bandwidth"] if len(names) == 1 else [f"bandwidth_{name}" for name in names]
    columns |= dict(zip(headings, widths, strict=True))
    output.table(columns | {"note": np.array([each.note for each in found])})
    if output.json:
        figures = {
            each.method: {"bandwidth": each.value, "covariance": each.covariance, "note": each.note}
            for each in found
        }
        output.summary(
            {"columns": names, "n": sample.n, "missing": data.missing, "methods": figures}
        )
    elif not output.prints_table:
        print_rows([{name: columns[name][row] for name in columns} for row in range(len(found))])
        for text in dict.fromkeys(each.note for each in found if each.note):
            note(", ".join(each.method for each in found if each.note == text) + f": {text}")


def _figure(sample: "Sample", found: list["parzen.Selection"], options: dict[str, Any]) -> "Figure":
    """Above 1-D, the estimates are the first column's marginals."""
    from parzen.estimators.picture import layer_of
    from parzen.plots.selectors import selectors_figure

    layers, criteria = [], {}
    for each in found:
        width = float(np.ravel(each.value)[0])
        if each.method != "sqrt" or len(found) == 1:  # which ignores the data's units
            line = parzen.kde(sample, bandwidth=each, **options).marginal([0])
            layers.append(replace(layer_of(line, rug=False), group=f"{each.method} {width:.3g}"))
        if each.curve:
            criteria[each.method] = (*each.curve, width)
    return selectors_figure(layers, criteria)
