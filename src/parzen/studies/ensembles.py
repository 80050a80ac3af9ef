"""The SR-PWE experiment: an ensemble of windows on subsets, against one window on all the data."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import parzen
from parzen.arrays import Floats
from parzen.errors import whole
from parzen.plots.style import INK, colours
from parzen.studies.outcome import Outcome, caption, compare, normal_pdf, panels, sample_size

_X = np.linspace(-5, 5, 501)
_DATA: dict[str, tuple[Callable[..., Floats], Callable[[Floats], Floats]]] = {
    "normal": (np.random.Generator.standard_normal, normal_pdf),
    "Cauchy": (np.random.Generator.standard_cauchy, lambda x: 1 / (math.pi * (1 + x * x))),
}


def ensemble(
    *,
    n: int = 20_000,
    subsets: Sequence[int] = range(10, 201, 10),
    subset_size: Sequence[int] = (25, 50, 75, 200),
    rule: Sequence[str] = ("sqrt", "silverman", "auto"),
    repeats: int = 5,
    points: int = 400,
    rng: int = 0,
) -> Outcome:
    """The root mean square error at `points` of the sample's rows: the median over `repeats`.

    Each `rule` is applied to all the data, and to each subset; "auto" to the pooled subsets.
    """
    n, repeats, points = sample_size("n", n, 2), whole("repeats", repeats), whole("points", points)
    counts = sorted({whole("subsets", count) for count in subsets})
    sizes = sorted({whole("subset_size", size) for size in subset_size})
    title = f"SR-PWE: Q subsets of M rows, against one window on all {n:,}"
    figure, axes = panels(2 * len(_DATA), len(rule), title, (3.7, 2.3))
    rows = []
    for (index, data), (column, name) in itertools.product(enumerate(_DATA), enumerate(rule)):
        draw, pdf = _DATA[data]
        full, parts = np.empty(repeats), np.empty((repeats, len(sizes), len(counts)))
        for repeat in range(repeats):
            generator = np.random.default_rng([rng, repeat])
            x = draw(generator, n)
            at = x[:points]
            whole_fit = parzen.kde(x, bandwidth=name)
            full[repeat] = _rmse(whole_fit.pdf(at), pdf(at))
            for row, size in enumerate(sizes):
                options = {"subset_size": size, "bandwidth": name, "rng": generator}
                fit, estimates = _growing(x, at, counts, options)
                parts[repeat, row] = [_rmse(estimate, pdf(at)) for estimate in estimates]

        errors, shapes = axes[2 * index : 2 * index + 2, column]
        baseline = float(np.median(full))
        for size, curve, ink in zip(sizes, np.median(parts, 0), colours(len(sizes)), strict=True):
            errors.semilogy(counts, curve, color=ink, linewidth=1.3, label=f"M = {size}")
            rows += [
                {"data": data, "rule": name, "subsets": count, "subset_size": size}
                | {"rmse": error, "full_data_rmse": baseline}
                for count, error in zip(counts, curve, strict=True)
            ]
        errors.axhline(baseline, color=INK, linestyle="--", linewidth=1, label="all the data")
        errors.sharey(axes[2 * index, 0])
        errors.yaxis.set_major_formatter("{x:g}")
        errors.yaxis.set_minor_formatter(_some_ticks)
        caption(errors, f"{data}, rule {name}", "Q", "RMSE" if column == 0 else None)
        errors.tick_params(which="minor", labelsize=8)
        shapes.plot(_X, whole_fit.pdf(_X), color=INK, linewidth=0.6)
        text = f"Q = {counts[-1]}, M = {sizes[-1]} (blue); all the data (black)"
        compare(shapes, _X, fit.pdf(_X), pdf(_X), text)
        shapes.set_ylim(0, 1.25 * pdf(_X).max())
    figure.legend(
        *errors.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return Outcome(figure, rows)


def _growing(
    x: Floats, at: Floats, counts: list[int], options: dict[str, Any]
) -> tuple[parzen.Density, list[Floats]]:
    """The largest ensemble, and the estimates at `at` from each number of subsets."""
    fit = parzen.ensemble(x, subsets=counts[-1], **options)
    if options["bandwidth"].casefold() == "auto":  # which depends on the number of subsets
        smaller = [parzen.ensemble(x, subsets=count, **options) for count in counts[:-1]]
        return fit, [each.pdf(at) for each in (*smaller, fit)]
    totals = np.cumsum([member.pdf(at) for member in fit.members], axis=0)
    return fit, [totals[count - 1] / count for count in counts]


def _rmse(estimate: Floats, truth: Floats) -> float:
    return math.sqrt(np.mean((estimate - truth) ** 2))


def _some_ticks(value: float, _: object) -> str:
    return f"{value:g}" if f"{value:e}"[0] in "25" else ""
