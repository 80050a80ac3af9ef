"""How the Parzen window and the k-NN estimate converge as the sample grows."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import parzen
from parzen.arrays import Floats
from parzen.errors import InputError, positive
from parzen.studies.outcome import Outcome, compare, normal_pdf, panels, sample_size

_X = np.linspace(-4, 4, 801)
_KNN_SETS = (((2**4, 2**8, 2**16), (0.5, 1, 2)), ((2**10, 2**12, 2**16), (5, 10, 20)))


def parzen_window(
    *,
    n: Sequence[int] = (2**4, 2**8, 2**16),
    h1: Sequence[float] = (0.5, 1, 4),
    sd: Sequence[float] = (1, 0.3),
    rng: int = 0,
) -> Outcome:
    """A Gaussian window of width h1 / sqrt(n) on normal samples."""
    title = "Parzen window, h = h1 / √N, over the true normal density (grey)"
    figure, axes = panels(len(n), len(sd) * len(h1), title)
    rows = []
    for size, row in zip(n, axes, strict=True):
        draws = _draws(size, rng)
        for (deviation, first), ax in zip(itertools.product(sd, h1), row, strict=True):
            h = positive("h1", first) / math.sqrt(size)
            estimate = parzen.kde(draws * positive("sd", deviation), bandwidth=h).pdf(_X)
            name = f"sd {deviation:g}, N = {size:,}, h1 = {first:g}"
            errors = compare(ax, _X, estimate, normal_pdf(_X, deviation), name)
            rows.append({"sd": deviation, "n": size, "h1": first, "h": h} | errors)
    return Outcome(figure, rows)


def knn(
    *,
    n: Sequence[int] | None = None,
    k1: Sequence[float] | None = None,
    sd: Sequence[float] = (1, 0.3),
    rng: int = 0,
) -> Outcome:
    """k = floor(k1 sqrt(n)) neighbours on normal samples, timed beside the window with h1 = 1."""
    sets = _KNN_SETS if n is k1 is None else [(n or _KNN_SETS[0][0], k1 or _KNN_SETS[0][1])]
    lines = [(size, firsts) for sizes, firsts in sets for size in sizes]
    title = "k nearest neighbours, k = ⌊k1 √N⌋, over the true normal density (grey)"
    figure, axes = panels(len(lines), len(sd) * len(lines[0][1]), title)
    rows = []
    for (size, firsts), row in zip(lines, axes, strict=True):
        draws = _draws(size, rng)
        for (deviation, first), ax in zip(itertools.product(sd, firsts), row, strict=True):
            x = draws * positive("sd", deviation)
            try:
                fit = parzen.knn(x, k1=first)
            except InputError as error:
                raise InputError(f"With n = {size} and k1 = {first:g}: {error}") from error
            name = f"sd {deviation:g}, N = {size:,}, k1 = {first:g}"
            errors = compare(ax, _X, fit.pdf(_X), normal_pdf(_X, deviation), name)
            times = {
                "knn_seconds": _seconds(partial(parzen.knn, x, k1=first)),
                "window_seconds": _seconds(partial(parzen.kde, x, bandwidth="sqrt")),
            }
            rows.append({"sd": deviation, "n": size, "k1": first, "k": fit.k} | errors | times)
    return Outcome(figure, rows)


def _draws(size: int, rng: int) -> Floats:
    return np.random.default_rng(rng).standard_normal(sample_size("n", size))


def _seconds(fit: Callable[[], Any]) -> float:
    """The best of three times to fit and evaluate; the first may include compilation."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        fit().pdf(_X)
        times.append(time.perf_counter() - start)
    return min(times)
