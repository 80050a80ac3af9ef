"""parzen score"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from parzen.cli.driver import FORMATS, present
from parzen.cli.fits import Fits
from parzen.cli.inputs import Files
from parzen.cli.output import TABLES, Output
from parzen.cli.places import coordinate_columns, write_values
from parzen.cli.readings import Readings
from parzen.cli.saved import load_fits
from parzen.errors import InputError


def command(
    saved: Annotated[str, typer.Argument(help="A file that --save or .save() wrote.")],
    source: Files,
    output: Output,
    readings: Readings,
) -> None:
    """Evaluate a saved estimate at the rows of a table (- for standard input), or read it again.

    Example: parzen score fit.parzen new.csv -o scores.csv
    """
    from parzen.files.table import find_files

    if source.files and (readings.at or len(source.files) > 1):
        raise InputError("Give one file, folder or quoted glob to score, or else --at.")
    readings = replace(readings, at=source.files or readings.at)
    inputs: list[str | Path] = [saved, *(find_files(readings.at_file) if readings.at_file else [])]
    fits = load_fits(saved)
    if isinstance(fits, Fits):
        output.check(inputs, FORMATS)
        present(fits, source, readings, output)
    elif readings.at_file and not output.json:
        output.check(inputs, TABLES)
        with source.open(readings.at_file) as table:
            write_values(fits, table, coordinate_columns(table), output)
    else:
        raise InputError(f"{saved} is a heat map; give a table of places, and no --json.")
