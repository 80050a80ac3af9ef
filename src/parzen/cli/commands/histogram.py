"""parzen histogram"""

from dataclasses import replace
from typing import Annotated, Any

from parzen.cli import values
from parzen.cli.driver import run_estimator
from parzen.cli.inputs import Grouped
from parzen.cli.options import Threads, given, option
from parzen.cli.output import SavedOutput
from parzen.cli.readings import Readings
from parzen.cli.streams import Cluster
from parzen.errors import InputError


def command(
    source: Grouped,
    output: SavedOutput,
    readings: Readings,
    cluster: Cluster,
    bins: Annotated[
        str | None,
        option(
            "Estimate",
            "A number of bins (30, or 30,20), or a rule: auto, sturges, scott, fd or cv.",
            metavar="N|RULE",
        ),
    ] = None,
    edges: Annotated[
        list[str] | None,
        option("Estimate", "Or the edges: 0,1,5,20. Repeat for each column.", metavar="LIST"),
    ] = None,
    width: Annotated[
        str | None, option("Estimate", "Or the width of a bin: 0.5, 0.5,4 or 1d.", metavar="VALUE")
    ] = None,
    origin: Annotated[str | None, option("Estimate", "One of the edges.", metavar="VALUE")] = None,
    shifts: Annotated[
        int | None, option("Estimate", "Average this many shifted histograms.", metavar="M")
    ] = None,
    threads: Threads = None,
) -> None:
    """Histogram of one or more columns. Rows outside --limits are counted and reported.

    A table has a row for each bin. Example: parzen histogram faithful.csv -c waiting --width 5
    """
    if bins and edges:
        raise InputError("--bins and --edges each set the bins; give only one.")
    asked: Any = [values.numbers(text, "--edges") for text in edges or ()] or None
    if any(len(axis) < 2 or None in axis for axis in asked or ()):
        raise InputError("--edges needs two or more values with commas between, as in 0,1,5.")
    arguments = given(
        bins=values.number_or_name(bins, "--bins") if asked is None else asked,
        width=values.per_axis(width, "--width"),
        origin=values.per_axis(origin, "--origin"),
        limits=values.intervals(readings.limits, "--limits"),
        shifts=shifts,
        threads=threads,
    )
    run_estimator("histogram", arguments, source, replace(readings, limits=None), output, cluster)
