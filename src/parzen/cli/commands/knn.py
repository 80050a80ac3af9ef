"""parzen knn"""

from typing import Annotated

from parzen.cli import values
from parzen.cli.driver import run_estimator
from parzen.cli.inputs import Grouped
from parzen.cli.options import Threads, given, option
from parzen.cli.output import SavedOutput
from parzen.cli.readings import Readings


def command(
    source: Grouped,
    output: SavedOutput,
    readings: Readings,
    k: Annotated[
        str | None,
        option("Estimate", "Neighbours, or cv to cross-validate.", "--k", "-k", metavar="N|cv"),
    ] = None,
    k1: Annotated[
        float | None, option("Estimate", "Or k = floor(K1 sqrt(n)). Default: 1.", metavar="K1")
    ] = None,
    scale: Annotated[
        str | None,
        option("Estimate", "Divide the columns by these (1,12), or by their std.", metavar="VALUE"),
    ] = None,
    threads: Threads = None,
) -> None:
    """k-nearest-neighbour density of one or more columns.

    Example: parzen knn iris.csv -c petal_length -c petal_width --scale std --leave-one-out
    """
    arguments = given(
        k=values.number_or_name(k, "--k"),
        k1=k1,
        scale=values.number_or_name(scale, "--scale"),
        threads=threads,
    )
    run_estimator("knn", arguments, source, readings, output, None)
