"""Three kernels on a density with a jump, without and with its bounds."""

import itertools
from collections.abc import Sequence

import numpy as np

import parzen
from parzen.errors import positive
from parzen.kernels import get_kernel
from parzen.studies.outcome import Outcome, compare, panels, sample_size

_X = np.linspace(-10, 10, 500)
_END = 5


def kernels(
    *,
    n: int = 100_000,
    h: Sequence[float] = (0.1, 0.3, 0.7, 1.4),
    kernel: Sequence[str] = ("uniform", "epanechnikov", "gaussian"),
    rng: int = 0,
) -> Outcome:
    """p(x) = (5 - x) / 50 on [-5, 5]. `h` is a compact kernel's radius, else its deviation."""
    shapes = [get_kernel(name) for name in kernel]
    title = "Kernels on p(x) = (5 - x) / 50 (grey): plain, then with bounds (-5, 5)"
    figure, axes = panels(2 * len(shapes), len(h), title, (2.7, 1.5))
    x = _END - 10 * np.sqrt(np.random.default_rng(rng).random(sample_size("n", n)))
    truth = np.where(abs(_X) <= _END, (_END - _X) / 50, 0)
    rows = []
    cases = itertools.product((False, True), shapes, h)
    for (bounded, shape, width), ax in zip(cases, axes.flat, strict=True):
        width = positive("h", width)
        fit = parzen.kde(
            x,
            kernel=shape.name,
            radius=width if shape.compact else None,
            bandwidth=None if shape.compact else width,
            bounds=(-_END, _END) if bounded else None,
        )
        name = f"{shape.name}, h = {width:g}" + ", bounds" * bounded
        rows.append(
            {"kernel": shape.name, "h": width, "bounds": bounded}
            | compare(ax, _X, fit.pdf(_X), truth, name)
            | {"edge_density": fit.pdf(-_END), "mass_outside": 1 - fit.probability(-_END, _END)}
        )
    return Outcome(figure, rows)
