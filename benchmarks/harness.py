"""Timing, test data and the result record that every benchmark shares."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

KINDS = ("normal", "clustered", "heavy-tailed", "sorted")


@dataclass(frozen=True)
class Result:
    """One line of the table. The target is met when peer_seconds / seconds reaches it."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float
    error: float | None = None  # against the exact answer, as a fraction of the peak
    peer_error: float | None = None
    remark: str = ""


def race(*calls: Callable[[], Any], budget: float = 0.6) -> list[tuple[float, Any]]:
    """Each call's best time and its result. They take turns, so that noise falls on all alike.

    The first round warms up, and counts only for a call so slow that it is not repeated.
    """
    best, spent, results = [np.inf] * len(calls), [0.0] * len(calls), [None] * len(calls)
    for turn in range(200):
        for index, call in enumerate(calls):
            if spent[index] > budget and (turn > 2 or (index > 0 and spent[index] > 3 * budget)):
                continue
            start = time.perf_counter()
            results[index] = call()
            seconds = time.perf_counter() - start
            best[index] = min(best[index], seconds)
            spent[index] += seconds if turn or index else 0  # ours may compile at first
    return list(zip(best, results, strict=True))


def make_data(kind: str, n: int, dim: int = 1, seed: int = 0) -> np.ndarray:
    """(n,) or (n, dim) draws of one of the KINDS."""
    rng = np.random.default_rng(seed)
    if kind == "heavy-tailed":
        data = rng.standard_cauchy((n, dim))
    else:
        data = rng.standard_normal((n, dim))
    if kind == "clustered":
        cluster = rng.integers(5, size=n)
        data = data * rng.uniform(0.2, 1, (5, 1))[cluster] + rng.uniform(-8, 8, (5, dim))[cluster]
    if kind == "sorted":
        data = data[np.argsort(data[:, 0])]
    return data[:, 0].copy() if dim == 1 else data
