"""Histograms and k-nearest-neighbour densities beside their peers."""

import math
import tempfile
from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

import parzen
from harness import KINDS, Result, make_data, race
from parzen.threads import thread_count


def histogram():
    import boost_histogram as bh
    import fast_histogram

    for kind in KINDS:
        x, limits = make_data(kind, 10**7), (-10, 10)

        def boost(x=x, limits=limits):
            counter = bh.Histogram(bh.axis.Regular(256, *limits), storage=bh.storage.Int64())
            return counter.fill(x, threads=thread_count(None)).values()

        ours, *peers = race(
            lambda x=x, limits=limits: parzen.histogram(x, bins=256, limits=limits).counts,
            lambda x=x, limits=limits: fast_histogram.histogram1d(x, 256, limits),
            boost,
        )
        exact = np.histogram(x, 256, limits)[0]
        names = ("fast-histogram", "boost-histogram")
        yield against_fastest(f"histogram, 1e7 {kind}, 256 bins", ours, peers, names, exact, 2)


def knn_on_a_line():
    for kind in KINDS:
        x, queries = make_data(kind, 65536)[:, None], np.linspace(-4, 4, 801)[:, None]
        yield knn_race(f"k-NN, 1-D, 65,536 {kind}, k = 5,120", x, queries, 5120, 100, False)


def knn_in_space():
    for dim, n, m in [
        (2, 100_000, 10_000),
        (3, 100_000, 10_000),
        (8, 20_000, 2000),
        (32, 20_000, 2000),
    ]:
        for kind in KINDS:
            data = make_data(kind, n + m, dim)
            chosen = np.random.default_rng(0).permutation(n + m) < m
            for k in (math.isqrt(n), 10)[: 2 if kind == "normal" else 1]:
                work = f"k-NN, {dim}-D, {n:,} {kind} x {m:,}, k = {k}"
                yield knn_race(work, data[~chosen], data[chosen], k, 1, True)


def knn_race(work, x, queries, k, target, with_sklearn):
    from sklearn.neighbors import NearestNeighbors

    n, dim = x.shape

    def density(radii):
        return k / (n * math.pi ** (dim / 2) / math.gamma(dim / 2 + 1) * radii**dim)

    def scipy():
        index = cKDTree(x, leafsize=32, balanced_tree=False)
        return density(index.query(queries, [k], workers=-1)[0][:, 0])

    def sklearn():
        method = "kd_tree" if dim <= 3 else "brute"
        index = NearestNeighbors(n_neighbors=k, algorithm=method, n_jobs=-1).fit(x)
        return density(index.kneighbors(queries)[0][:, -1])

    calls = [scipy, sklearn] if with_sklearn else [scipy]
    ours, *peers = race(lambda: parzen.knn(x, k=k).pdf(queries), *calls, budget=0.25)
    squares = (((x - query) ** 2).sum(axis=1) for query in queries[:50])
    exact = density(np.sqrt([np.partition(row, k - 1)[k - 1] for row in squares]))
    return against_fastest(work, ours, peers, ("SciPy cKDTree", "scikit-learn"), exact, target)


def against_fastest(work, ours, peers, names, exact, target):
    best = int(np.argmin([seconds for seconds, _ in peers]))
    errors = [
        abs(found[: len(exact)] - exact).max() / exact.max() for _, found in (ours, peers[best])
    ]
    return Result(work, ours[0], names[best], peers[best][0], target, *errors)


def ensemble_on_disk() -> Iterator[str]:
    times = []
    for rows in (10**5, 10**9):
        with tempfile.TemporaryFile() as file:
            data = np.memmap(file, np.float32, "w+", shape=rows)  # sparse, so quick to make
            [(seconds, _)] = race(lambda: parzen.ensemble(data, bandwidth=1, rng=0).grid())  # noqa: B023
            times.append(f"{seconds * 1e3:.1f} ms on {rows:.0e} rows")
    yield "An ensemble of a cached memory-mapped array takes " + " and ".join(times) + "."


ROWS = {10: histogram, 11: knn_on_a_line, 12: knn_in_space, "ensemble": ensemble_on_disk}
