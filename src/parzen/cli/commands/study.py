"""parzen study"""

import inspect
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from parzen.cli import values
from parzen.cli.options import given, option
from parzen.cli.output import PICTURES, Output
from parzen.cli.terminal import progress
from parzen.errors import InputError, choice, whole

_MODULES = {
    "parzen-window": "windows",
    "knn": "windows",
    "kernels": "kernels",
    "histogram": "histograms",
    "bias-variance": "bias_variance",
    "ensemble": "ensembles",
    "accuracy": "accuracy",
}
_NAMES = ("kernel", "rule", "mixture")  # the parameters that are not numbers
Text = str | None


def _parameter(help: str, metavar: str = "LIST") -> Any:
    return option("Parameters (lists have commas: 16,256)", help, metavar=metavar)


def command(
    name: Annotated[str, typer.Argument(help=f"{', '.join(_MODULES)} or all.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to write to.", metavar="DIR")
    ] = Path("studies"),
    format: Annotated[str, typer.Option(help="The figure's: png, svg or pdf.")] = "png",
    rng: Annotated[int, typer.Option("--rng", "--seed", help="Seed for the samples.")] = 0,
    n: Annotated[
        Text, _parameter("Sample sizes; one for kernels, bias-variance, ensemble.")
    ] = None,
    sd: Annotated[Text, _parameter("parzen-window, knn: the normals' deviations.")] = None,
    h1: Annotated[Text, _parameter("parzen-window: h = h1 / sqrt(n).")] = None,
    k1: Annotated[Text, _parameter("knn: k = floor(k1 sqrt(n)).")] = None,
    h: Annotated[Text, _parameter("kernels, histogram, bias-variance: the widths.")] = None,
    kernel: Annotated[Text, _parameter("kernels: their names.")] = None,
    small: Annotated[Text, _parameter("histogram: the bimodal sample's size.", "N")] = None,
    shift: Annotated[Text, _parameter("histogram: how far its bins move.", "X")] = None,
    variance: Annotated[Text, _parameter("histogram: the normal's variance.", "X")] = None,
    mixture: Annotated[Text, _parameter("bias-variance: a Marron-Wand density.", "NAME")] = None,
    repeats: Annotated[Text, _parameter("bias-variance, ensemble, accuracy: samples.", "N")] = None,
    subsets: Annotated[Text, _parameter("ensemble: the numbers of subsets, Q.")] = None,
    subset_size: Annotated[Text, _parameter("ensemble: the subsets' sizes, M.")] = None,
    rule: Annotated[Text, _parameter("ensemble: the bandwidth selectors.")] = None,
    points: Annotated[Text, _parameter("ensemble: rows at which errors are taken.", "N")] = None,
) -> None:
    """Run a classic experiment, and write its figure and a CSV of its errors.

    Example: parzen study parzen-window --n 16,256 -o results
    """
    texts = given(n=n, sd=sd, h1=h1, k1=k1, h=h, kernel=kernel, small=small, shift=shift)
    texts |= given(variance=variance, mixture=mixture, repeats=repeats, subsets=subsets)
    texts |= given(subset_size=subset_size, rule=rule, points=points)
    name, format = choice("study", name, [*_MODULES, "all"]), choice("format", format, PICTURES)
    rng = whole("--rng", rng, least=0)
    runs = {
        each: getattr(import_module(f"parzen.studies.{module}"), each.replace("-", "_"))
        for each, module in _MODULES.items()
        if name in (each, "all")
    }
    parameters = {each: inspect.signature(run).parameters for each, run in runs.items()}
    if unused := [key for key in texts if not any(key in own for own in parameters.values())]:
        known = ", ".join(map(_flag, parameters[name]))
        raise InputError(f"The {name} study has no {_flag(unused[0])}; it takes {known}.")
    arguments = {
        each: {key: _read(own[key], text) for key, text in texts.items() if key in own}
        for each, own in parameters.items()
    }
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file; give -o a folder.")
    for each, run in runs.items():
        with progress(each):
            outcome = run(**arguments[each], rng=rng)
        output.mkdir(parents=True, exist_ok=True)
        paths = [str(output / f"{each}.{extension}") for extension in (format, "csv")]
        Output(paths).picture(lambda figure=outcome.figure: figure)  # type: ignore[misc]
        Output(paths).table(outcome.columns)
        print(*paths, sep="\n", flush=True)


def _read(parameter: inspect.Parameter, text: str) -> Any:
    """One value or a list of them, as the study's default is."""
    flag = _flag(parameter.name)
    items = [item.strip() for item in text.split(",")]
    found: list[Any] = items if parameter.name in _NAMES else values.numbers(text, flag)
    if parameter.name not in _NAMES:
        if not all(isinstance(item, int | float) for item in found):
            raise InputError(f"{flag} is {text!r}; give numbers, with commas between.")
        found = [int(item) if item % 1 == 0 else item for item in found]
    if not isinstance(parameter.default, int | float | str):
        return found
    if len(found) > 1:
        raise InputError(f"{flag} is {text!r}, but this study takes one value; give one.")
    return found[0]


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
