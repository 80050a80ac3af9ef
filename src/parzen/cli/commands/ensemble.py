"""parzen ensemble"""

from typing import Annotated

from parzen.cli.driver import run_estimator
from parzen.cli.fits import pooled_bandwidth
from parzen.cli.inputs import Grouped
from parzen.cli.options import Domain, Engine, Smoothing, given, option
from parzen.cli.output import SavedOutput
from parzen.cli.readings import Readings
from parzen.cli.streams import Cluster


def command(
    source: Grouped,
    output: SavedOutput,
    smoothing: Smoothing,
    domain: Domain,
    readings: Readings,
    cluster: Cluster,
    engine: Engine,
    subsets: Annotated[
        int | None, option("Estimate", "How many subsets to draw. Default: 200.", metavar="Q")
    ] = None,
    subset_size: Annotated[
        int | None, option("Estimate", "Rows in each. Default: 200, or all.", metavar="M")
    ] = None,
    disjoint: Annotated[
        bool, option("Estimate", "Let no two subsets share a row.", "--disjoint")
    ] = False,
) -> None:
    """Average of kernel estimates on random subsets of the rows (SR-PWE).

    --band is their spread. Example: parzen ensemble diamonds.csv -c price --seed 1
    """
    arguments = smoothing.arguments() | domain.arguments() | engine.arguments()
    arguments |= given(subsets=subsets, subset_size=subset_size, disjoint=disjoint)
    arguments |= given(rng=readings.rng)
    run_estimator(
        "ensemble", arguments, source, readings, output, cluster, pooled_bandwidth(arguments)
    )
