"""The options that say where results go, and the writing of each kind."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from parzen.cli.options import option
from parzen.cli.terminal import print_figures, print_json
from parzen.errors import InputError
from parzen.files.output import PICTURES, STDOUT, TABLES, atomic, check_output, output_format

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from parzen.files.results import Columns
    from parzen.files.table import Table

__all__ = ["PICTURES", "TABLES", "Output", "SavedOutput"]


@dataclass(frozen=True)
class Output:
    output: Annotated[
        list[str] | None,
        option(
            "Output",
            "A file to write, in the format of its extension (png, pdf, html, csv, ...); "
            "- prints CSV. May be repeated.",
            "--output",
            "-o",
            metavar="FILE",
        ),
    ] = None
    json: Annotated[bool, option("Output", "Print the summary as JSON.", "--json")] = False

    @property
    def to_terminal(self) -> bool:
        """Whether nothing was asked for, so that a person will read what is printed."""
        return not self.output and not self.json

    @property
    def prints_table(self) -> bool:
        return STDOUT in (self.output or ())

    def check(
        self, inputs: Iterable[str | Path], formats: Sequence[str] = (*PICTURES, *TABLES)
    ) -> None:
        """Refuse, before any work, a file of another format or one that is among `inputs`."""
        inputs = list(inputs)
        for path in self.output or ():
            output_format(path, formats)
            check_output(path, inputs)
        if self.json and self.prints_table:
            raise InputError("--json and -o - both print; send the table to a file.")

    def paths(self, formats: Sequence[str]) -> list[str]:
        """The files asked for that have one of `formats`."""
        return [path for path in self.output or () if output_format(path) in formats]

    def picture(self, draw: Callable[[], "Figure"]) -> None:
        """Save the figure to each picture file asked for; with none, it is not drawn."""
        if paths := self.paths(PICTURES):
            from parzen.plots.style import save_figure

            figure = draw()
            for path in paths:
                with atomic(path) as draft:
                    save_figure(figure, draft)

    def table(self, columns: "Columns", beside: "Table | None" = None) -> None:
        """Write `columns`, after all those of `beside` if given, to each table file asked for."""
        from parzen.files.results import write_table

        for path in self.paths(TABLES):
            write_table(path, columns, beside)

    def summary(self, figures: Mapping[str, Any]) -> None:
        """Print `figures`, unless standard output holds a table."""
        if self.json:
            print_json(figures)
        elif not self.prints_table:
            print_figures(figures)


@dataclass(frozen=True)
class SavedOutput(Output):
    save: Annotated[
        str | None, option("Output", "Save the estimate, for parzen score.", metavar="FILE")
    ] = None

    def check(
        self, inputs: Iterable[str | Path], formats: Sequence[str] = (*PICTURES, *TABLES)
    ) -> None:
        inputs = list(inputs)
        super().check(inputs, formats)
        if self.save is not None:
            if self.save == STDOUT or Path(self.save).resolve() in [
                Path(path).resolve() for path in self.output or ()
            ]:
                raise InputError("--save needs a file of its own, such as fit.parzen.")
            check_output(self.save, inputs)
