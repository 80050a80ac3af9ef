"""One estimate as a report, a picture or a table."""

import numpy as np

from parzen.estimators.base import Density
from parzen.estimators.picture import MASSES, layer_of, pair_layers
from parzen.estimators.report import report_html
from parzen.files.output import PICTURES, TABLES, atomic, output_format
from parzen.files.results import write_arrays, write_table
from parzen.plots.density import density_figure, pairs_figure
from parzen.plots.style import save_figure


def export(density: Density, path: str) -> None:
    kind = output_format(path, ("html", *PICTURES, *TABLES))
    if kind in TABLES:
        grid = density.grid()
        names = [*density._space.labels, "density"]
        if kind == "npz":
            write_arrays(path, zip(names, [*grid.axes, grid.values], strict=True))
        else:
            columns = map(np.ravel, [*np.meshgrid(*grid.axes, indexing="ij"), grid.values])
            write_table(path, list(zip(names, columns, strict=True)))
        return
    with atomic(path) as draft:
        if kind == "html":
            draft.write_text(report_html({None: density}), "utf-8")
        elif density.dim > 2:
            save_figure(pairs_figure(pair_layers({None: density})), draft)
        else:
            save_figure(density_figure([layer_of(density, masses=MASSES)]), draft)
