"""parzen cluster"""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import parzen
from parzen.arrays import Floats
from parzen.cli import features
from parzen.cli.inputs import Columns, load
from parzen.cli.options import Engine, Smoothing, option
from parzen.cli.output import Output
from parzen.cli.terminal import note, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PRINTED = 30


def command(
    source: Columns,
    output: Output,
    smoothing: Smoothing,
    engine: Engine,
    min_size: Annotated[
        int | None,
        option(
            "Estimate",
            "A cluster of fewer rows joins its neighbour; 1 keeps every mode. Default: only bumps "
            "in a cluster's tails join it.",
            metavar="ROWS",
        ),
    ] = None,
) -> None:
    """Cluster rows by the mode of the density that each climbs to.

    A table keeps the rows and columns and adds the cluster; a picture shows the regions.
    Example: parzen cluster faithful.csv -o clusters.csv -o clusters.png
    """
    features.require_sklearn("cluster")
    with source.open() as table:
        output.check(table.paths)
        names = features.feature_names(source, table)
        data = load(table, names, source.weights, source.counts)
        points, weights = features.as_matrix(data), features.row_weights(data)
        arguments = features.kernel_arguments(smoothing, engine, names)
        with progress("Climbing"):
            model = parzen.sklearn.ModeClustering(min_size=min_size, **arguments)
            model.fit(points, sample_weight=weights)
        features.note_unused(names, model.features_)
        output.table({"cluster": features.beside_rows(data, model.labels_)}, beside=table)
    output.picture(lambda: _figure(model, points, names))

    figures: dict[str, Any] = {"columns": names, "n": len(points), "missing": data.missing}
    if model.density_:
        note(model.density_.note)
        figures |= {"kernel": model.density_.kernel, "bandwidth": model.density_.bandwidth}
    sizes, masses = np.bincount(model.labels_), np.bincount(model.labels_, weights)
    rows = [
        {"cluster": k, "n": sizes[k], "share": masses[k] / masses.sum(), "mode": mode}
        for k, mode in enumerate(model.cluster_centers_)
    ]
    figures["n_clusters"] = len(rows)
    if len(rows) > _MOST_PRINTED and not output.json:
        note(f"There are {len(rows):,} clusters. For fewer, raise --adjust or --min-size.")
        rows = rows[:_MOST_PRINTED]
    features.report(output, figures, "clusters", rows)


def _figure(model: Any, points: Floats, names: list[str]) -> "Figure":
    from parzen.plots.regions import regions_figure

    centres = model.cluster_centers_
    numbers = [str(k) for k in range(len(centres))]
    return regions_figure(points, model.labels_, numbers, names, "cluster", model.predict, centres)
