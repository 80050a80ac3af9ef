"""What every estimator's command does: read, fit, and write or print what was asked for."""

import shutil
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import parzen
from parzen.cli.fits import Fit, Fits, Pooled, fit_table
from parzen.cli.inputs import Files, Grouped
from parzen.cli.output import PICTURES, TABLES, Output, SavedOutput
from parzen.cli.readings import Readings
from parzen.cli.saved import save_fits
from parzen.cli.streams import Cluster
from parzen.cli.tabulate import Results, tabulate
from parzen.cli.terminal import as_text, note, print_rows, printable, progress
from parzen.files.output import STDOUT, atomic, output_format

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from parzen.plots.layer import Layer

FORMATS = (*PICTURES, "html", *TABLES)
_MOST_DRAWN = 30  # groups in one picture
_MOST_NOTES = 5
_UNPRINTED = ("note", "dim", "covariance")  # figures that only --json shows


def run_estimator(
    name: str,
    arguments: Mapping[str, Any],
    source: Grouped,
    readings: Readings,
    output: SavedOutput,
    cluster: Cluster | None,
    pooled: Pooled | None = None,
    obstacle: str = "",
) -> None:
    """The whole of a command that calls `parzen.<name>` with the rows and `arguments`.

    Large tables are streamed, unless there is no `cluster`, or an option `obstacle` needs the rows.
    """
    from parzen.files.table import find_files

    with source.open() as table, cluster.running() if cluster else nullcontext():
        queries = find_files(readings.at_file) if readings.at_file else []
        output.check([*table.paths, *queries], FORMATS)
        by = source.by and table.find(source.by)
        obstacle = obstacle or readings.needs_rows
        streams = cluster.streams(source, table, by, obstacle) if cluster else None
        with ThreadPoolExecutor(1) as background:
            # The compiler loads while the rows are read.
            loaded = background.submit(getattr, parzen, name)

            def estimator(*data: Any, **options: Any) -> Any:
                return loaded.result()(*data, **options)

            fits = fit_table(estimator, arguments, source, table, streams, pooled)
        if output.save:
            save_fits(fits, output.save)
        present(fits, source, readings, output)


def present(fits: Fits, files: Files, readings: Readings, output: Output) -> None:
    """Write and print all that `readings` and `output` ask of these estimates."""
    _print_notes(fits)
    if readings.wants_table and not output.json and not output.paths(TABLES):
        output = replace(output, output=[*(output.output or ()), STDOUT])
    with progress("Evaluating"):
        narrowed = [replace(fit, density=readings.narrow(fit.density)) for fit in fits.each]
        fits = replace(fits, each=narrowed)
        figures = [fit.density.describe() | readings.figures(fit.density) for fit in fits.each]
        for fit, own in zip(fits.each, figures, strict=True):
            if output.json and hasattr(fit.density, "edges"):
                own |= {name: getattr(fit.density, name) for name in ("edges", "counts")}
        summary = _summary(fits, figures)
        output.picture(lambda: _figure(fits, readings))
        _report(fits, readings, output)
        chart = _layers(fits, readings) if output.to_terminal and len(fits.names) <= 2 else []
    if output.paths(TABLES) or readings.wants_table:
        with ExitStack() as files_open:
            with progress("Evaluating"):
                results = files_open.enter_context(tabulate(fits, files, readings))
            _write(results, output)
        if not output.paths(TABLES):
            summary["values"] = dict(results.columns)

    if output.json:
        output.summary(summary)
    elif not output.prints_table:
        _print_summary(fits, figures, output)
        _print_chart(chart)


def _summary(fits: Fits, figures: list[dict[str, Any]]) -> dict[str, Any]:
    head = {"columns": fits.names, "n": sum(f.density.n for f in fits.each)}
    head["missing"] = fits.missing
    if fits.by is None:
        return head | figures[0]
    groups = {fit.group: own for fit, own in zip(fits.each, figures, strict=True)}
    return head | {"by": fits.by, "groups": groups}


def _print_summary(fits: Fits, figures: list[dict[str, Any]], output: Output) -> None:
    """Figures that all groups share, then a table of those that differ."""
    shown = [
        {
            name: as_text(value)
            for name, value in own.items()
            if name not in _UNPRINTED
            and value is not False
            and not (name == "n_effective" and value == own["n"])
        }
        for own in figures
    ]
    shared = {k: text for k, text in shown[0].items() if all(own.get(k) == text for own in shown)}
    output.summary({"columns": fits.names} | shared)
    if fits.by:
        print()
        print_rows(
            [
                {fits.by: fit.group} | {k: text for k, text in own.items() if k not in shared}
                for fit, own in zip(fits.each, shown, strict=True)
            ]
        )


def _print_notes(fits: Fits) -> None:
    noted = [fit for fit in fits.each if fit.density.note]
    for fit in noted[:_MOST_NOTES]:
        note(f"{fit.group}: {fit.density.note}" if fits.by else fit.density.note)
    if len(noted) > _MOST_NOTES:
        note(f"{len(noted) - _MOST_NOTES:,} more groups have a note, which --json shows.")


def _write(results: Results, output: Output) -> None:
    from parzen.files.results import write_arrays, write_table

    for path in output.paths(TABLES):
        if results.arrays and output_format(path) == "npz":
            write_arrays(path, results.arrays)
        else:
            write_table(path, results.columns, results.beside, results.repeats)


def _drawn(fits: Fits) -> list[Fit]:
    if len(fits.each) <= _MOST_DRAWN:
        return fits.each
    note(f"Only the {_MOST_DRAWN} largest of {len(fits.each):,} groups are drawn.")
    order = sorted(range(len(fits.each)), key=lambda k: -fits.each[k].density.n)
    return [fits.each[k] for k in sorted(order[:_MOST_DRAWN])]


def _layers(fits: Fits, readings: Readings, masses: bool = False) -> list["Layer"]:
    from parzen.estimators.picture import MASSES, OVERLAID_MASSES, layer_of

    limits = readings.grid_arguments(fits.names).get("limits")
    layers = []
    for fit in _drawn(fits):
        contours = readings.masses or (OVERLAID_MASSES if fits.by else MASSES)
        layer = replace(layer_of(fit.density, limits, contours if masses else ()), group=fit.group)
        if masses and readings.band is not None and layer.dim == 1:
            layer = replace(layer, band=readings.band_at(fit.density, layer.axes[0]))
        layers.append(layer)
    return layers


def _figure(fits: Fits, readings: Readings) -> "Figure":
    from parzen.estimators.picture import pair_layers
    from parzen.plots.density import density_figure, pairs_figure

    if len(fits.names) <= 2:
        return density_figure(_layers(fits, readings, masses=True), fits.by)
    groups = {fit.group: fit.density for fit in _drawn(fits)}
    limits = readings.grid_arguments(fits.names).get("limits")
    return pairs_figure(pair_layers(groups, limits, readings.masses), fits.by)


def _report(fits: Fits, readings: Readings, output: Output) -> None:
    for path in output.paths(["html"]):
        from parzen.estimators.report import report_html

        groups = {fit.group: fit.density for fit in _drawn(fits)}
        page = report_html(groups, fits.by, readings.grid_arguments(fits.names).get("limits"))
        with atomic(path) as draft:
            draft.write_text(page, "utf-8")


def _print_chart(layers: list["Layer"]) -> None:
    if layers:
        from parzen.plots.text import text_chart

        width = min(shutil.get_terminal_size().columns, 100)
        blocks = (sys.stdout.encoding or "").lower().startswith("utf")
        print("", *map(printable, text_chart(layers, width, blocks)), sep="\n")
