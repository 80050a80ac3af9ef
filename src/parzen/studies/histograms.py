"""From the histogram to the kernel estimate."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import parzen
from parzen.errors import positive
from parzen.plots.style import INK, PALETTE
from parzen.studies.outcome import Outcome, caption, compare, normal_pdf, panels, sample_size

_X = np.linspace(-4, 9, 2601)
_WIDE_X = np.linspace(-10.5, 10.5, 4201)
_BIN = 5 / 3
_POINTS = (5.0, 10.0, 15.0)


def histogram(
    *,
    small: int = 20,
    shift: float = 0.75,
    h: Sequence[float] = (0.75, 0.55, 0.25),
    n: Sequence[int] = (100_000, 10_000),
    variance: float = 2.5,
    rng: int = 0,
) -> Outcome:
    """Bins and kernels on a `small` bimodal sample, unit bins on normal ones, and three bumps."""
    count = 3 + len(h) + len(n) + 1
    title = "Histograms and kernel estimates over the true density (grey)"
    figure, axes = panels(math.ceil(count / 3), 3, title, (3.3, 2.2))
    free, generator = list(axes.flat), np.random.default_rng(rng)
    rows: list[dict[str, Any]] = []

    small = sample_size("small", small)
    x = generator.standard_normal(small) + 5 * (np.arange(small) >= 0.3 * small)
    truth = 0.3 * normal_pdf(_X) + 0.7 * normal_pdf(_X - 5)
    fits = [
        ("histogram", parzen.histogram(x, width=_BIN)),
        (f"bins shifted by {shift:g}", parzen.histogram(x, width=_BIN, origin=shift)),
        ("uniform kernel, radius 0.75", parzen.kde(x, kernel="uniform", radius=0.75)),
        *((f"Gaussian, h = {width:g}", parzen.kde(x, bandwidth=width)) for width in h),
    ]
    for name, fit in fits:
        ax = free.pop(0)
        rows.append({"panel": name, "n": small} | compare(ax, _X, fit.pdf(_X), truth, name))
        ax.plot(x[:200], 0 * x[:200], "|", color=INK, markersize=9)

    deviation = math.sqrt(positive("variance", variance))
    for size in n:
        draws = deviation * generator.standard_normal(sample_size("n", size))
        heights = parzen.histogram(draws, width=1, limits=(-10.5, 10.5)).pdf(_WIDE_X)
        name, truth = f"unit bins, N = {size:,}", normal_pdf(_WIDE_X, deviation)
        errors = compare(free.pop(0), _WIDE_X, heights, truth, name)
        rows.append({"panel": "unit bins", "n": size} | errors)

    _draw_bumps(free.pop(0))
    for ax in free:
        ax.remove()
    return Outcome(figure, rows)


def _draw_bumps(ax: Axes) -> None:
    x, h = np.linspace(-3, 23, 400), 2.0
    for point in _POINTS:
        bump = parzen.kde([point], bandwidth=h).pdf(x) / len(_POINTS)
        ax.plot(x, bump, "--", color=PALETTE[1], linewidth=1)
    ax.plot(x, parzen.kde(_POINTS, bandwidth=h).pdf(x), color=PALETTE[0], linewidth=1.1)
    ax.plot(_POINTS, np.zeros(len(_POINTS)), "|", color=INK, markersize=9)
    ax.set_ylim(bottom=0)
    caption(ax, f"three bumps and their sum, h = {h:g}")
