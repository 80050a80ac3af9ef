"""parzen kde"""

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
    shape: Annotated[
        float | None,
        option("Estimate", "The gamma kernel's shape. Default: cross-validated.", metavar="A"),
    ] = None,
    adaptive: Annotated[
        bool, option("Estimate", "Widen the kernel where rows are sparse.", "--adaptive")
    ] = False,
    debias: Annotated[
        bool, option("Estimate", "Reduce the bias at peaks and valleys.", "--debias")
    ] = False,
) -> None:
    """Kernel density estimate of one or more columns.

    With no -o, prints a summary and a chart. Example: parzen kde faithful.csv -c eruptions
    """
    from parzen.estimators.domain import needs_rows

    arguments = smoothing.arguments() | domain.arguments() | engine.arguments()
    arguments |= given(shape=shape, adaptive=adaptive, debias=debias)
    pooled, obstacle = pooled_bandwidth(arguments), needs_rows(arguments)
    run_estimator("kde", arguments, source, readings, output, cluster, pooled, obstacle)
