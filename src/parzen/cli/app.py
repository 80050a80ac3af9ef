"""Finds the commands, and turns bad input into one message and exit status 2."""

import atexit
import dataclasses
import gc
import inspect
import io
import pkgutil
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

import parzen
from parzen.cli import commands
from parzen.cli.terminal import note
from parzen.errors import InputError

_FIRST = ("kde", "histogram", "knn", "ensemble", "bandwidth")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and exit."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Loading the libraries makes a million lasting objects, which need not be searched for
        # cycles as they come, or at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Unwinding removes scratch folders and half-written files.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            _application(arguments[0] if arguments else "")(list(arguments), prog_name="parzen")
    except (InputError, OSError) as error:
        note(str(error), "error")
        sys.exit(2)


def with_groups(function: Callable[..., None]) -> Callable[..., None]:
    """`function`, with each dataclass parameter replaced by that class's fields as options."""
    own = inspect.signature(function, eval_str=True).parameters
    groups = {
        name: (parameter.annotation, inspect.signature(parameter.annotation).parameters)
        for name, parameter in own.items()
        if isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)
    }
    flat = [
        option.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        for option in (groups[name][1].values() if name in groups else [parameter])
    ]

    def run(**values: Any) -> None:
        built = {
            name: group(**{field: values.pop(field) for field in fields})
            for name, (group, fields) in groups.items()
        }
        function(**built, **values)

    vars(run)["__signature__"] = inspect.Signature(flat)
    run.__annotations__ = {option.name: option.annotation for option in flat}
    run.__doc__ = function.__doc__
    return run


def _application(wanted: str) -> typer.Typer:
    """The whole program or, to start sooner, only the command `wanted` if there is one."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_program)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    ordered = dict.fromkeys(name for name in [*_FIRST, *found] if name in found)
    for name in [wanted] if wanted in found else ordered:
        command = import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(with_groups(command))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print("parzen", parzen.__version__)
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Estimate densities from tables. Start with: parzen kde data.csv -c COLUMN"""
