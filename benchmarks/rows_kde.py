"""The kernel estimate at a given bandwidth: grids, own points, high dimension and tails."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import kern
import kernelsmooth
import numpy as np
from KDEpy import FFTKDE
from scipy.interpolate import RegularGridInterpolator
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity

import parzen
from harness import KINDS, Result, make_data, race

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import reference

KDEPY_KERNELS = {
    "uniform": "box",
    "triangular": "tri",
    "epanechnikov": "epa",
    **{name: name for name in ("biweight", "triweight", "tricube", "cosine", "exponential")},
}


def usual_bandwidth(n: int, dim: int) -> float:
    return float(n ** (-1 / (dim + 4)))


def errors(
    data: np.ndarray, h: float, points: np.ndarray, *found: np.ndarray, kernel: str = "gaussian"
) -> list[float]:
    """The largest error of each of `found`, over the peak, at a few of the highest `points`."""
    data, points = data.reshape(len(data), -1), points.reshape(len(points), -1)
    values = [np.ravel(each) for each in found]
    highest = np.argsort(-values[0])
    rows = highest[np.unique(np.geomspace(1, len(points) / 2, 8).astype(int) - 1)]
    # The nodes may all miss the peak, which is near the median or among the highest of them.
    checked = np.vstack([points[rows], np.median(data[:: -(-len(data) // 9999)], axis=0)])
    exact = np.zeros(len(checked))
    for k, point in enumerate(checked):
        near = data[np.abs(data[:, 0] - point[0]) < (9 if kernel == "gaussian" else 20) * h]
        if len(near):
            exact[k] = reference.pdf(near, point, h, kernel=kernel)[0] * len(near) / len(data)
    return [float(np.abs(each[rows] - exact[:-1]).max() / exact.max()) for each in values]


def result(work: str, timings: Any, peer: str, target: float, misses: list[float]) -> Result:
    remark = "the peer's answer is wrong" if misses[1] > 0.05 else ""
    return Result(work, timings[0][0], peer, timings[1][0], target, *misses, remark=remark)


def on_grid(kind: str, n: int, dim: int, size: int, target: float, kernel: str = "gaussian") -> Any:
    unit = 1000 if kernel == "exponential" else 1  # KDEpy refuses this kernel at smaller widths
    data, h = make_data(kind, n, dim) * unit, usual_bandwidth(n, dim) * unit

    def peer() -> Any:
        estimate = FFTKDE(KDEPY_KERNELS.get(kernel, kernel), bw=h).fit(data)
        return estimate.evaluate(size)

    # The same nodes as the peer's, which span the data.
    nodes = peer()[0].reshape(-1, dim)
    limits = list(zip(nodes[0].tolist(), nodes[-1].tolist(), strict=True))
    timings = race(lambda: parzen.kde(data, bandwidth=h, kernel=kernel).grid(size, limits), peer)
    misses = errors(data, h, nodes, timings[0][1].values, timings[1][1][1], kernel=kernel)
    work = f"{dim}-D grid, n = {n:.0e}, {kind}" + (f", {kernel}" if kernel != "gaussian" else "")
    found = result(work, timings, "KDEpy", target, misses)
    if (limits[0][1] - limits[0][0]) / size > 4 * h:
        return replace(found, remark="the peer's grid is far coarser than the bandwidth")
    return found


def row_1() -> Iterator[Result]:
    for kind in KINDS:
        yield on_grid(kind, 10**7, 1, 1024, 3)


def row_2() -> Iterator[Result]:
    for n in (10**3, 10**5):
        for kind in KINDS:
            yield on_grid(kind, n, 1, 1024, 2)
    for kernel in KDEPY_KERNELS:
        yield on_grid("normal", 10**6, 1, 1024, 1, kernel)
    for kind in KINDS[1:]:
        yield on_grid(kind, 10**6, 1, 1024, 1, "epanechnikov")


def row_4() -> Iterator[Result]:
    for kind in KINDS:
        yield on_grid(kind, 10**6, 2, 512, 8)


def at_own_points(kind: str, dim: int) -> Result:
    data, h = make_data(kind, 10**6, dim), usual_bandwidth(10**6, dim)

    def peer() -> Any:
        nodes, values = FFTKDE(bw=h).fit(data).evaluate(1024 if dim == 1 else 512)
        if dim == 1:
            return np.interp(data, nodes, values)
        axes = nodes[::512, 0], nodes[:512, 1]
        return RegularGridInterpolator(axes, values.reshape(512, 512))(data)

    timings = race(lambda: parzen.kde(data, bandwidth=h).pdf(data), peer)
    misses = errors(data, h, data, timings[0][1], timings[1][1])
    return result(f"{dim}-D own points, n = 1e+06, {kind}", timings, "KDEpy + linear", 5, misses)


def row_5() -> Iterator[Result]:
    for dim in (1, 2):
        for kind in KINDS:
            yield at_own_points(kind, dim)


def exact_peers(data: np.ndarray, h: float) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """Each builds its estimate and evaluates it, with the same round Gaussian kernel."""

    def scipy(queries: np.ndarray) -> np.ndarray:
        estimate = gaussian_kde(data.T)
        estimate.cho_cov = h * np.eye(data.shape[1])  # it has no argument for a round kernel
        return estimate(queries.T)

    def sklearn(queries: np.ndarray) -> np.ndarray:
        return np.exp(KernelDensity(bandwidth=h, rtol=1e-6).fit(data).score_samples(queries))

    def smooth(queries: np.ndarray) -> np.ndarray:
        widths = h / data.std(axis=0, ddof=1)
        return kernelsmooth.KernelDensity(widths, diag_cov=True).fit(data).pdf(queries)

    return {
        "SciPy": scipy,
        "scikit-learn": sklearn,
        "kern-kde": lambda q: kern.MultivariateKernelDensity(h).fit(data).evaluate(q),
        "kernelsmooth": smooth,
    }


def against_exact_peers(
    kind: str, data: np.ndarray, queries: np.ndarray, h: float, some: int, target: float
) -> Result:
    """Peers run on `some` queries and on a tenth of them, which separates building from summing."""
    peers, few = exact_peers(data, h), queries[:: len(queries) // some]
    [(seconds, ours)] = race(lambda: parzen.kde(data, bandwidth=h).pdf(queries))
    found = {}
    for name, peer in peers.items():
        (short, _), (long, values) = race(
            lambda peer=peer: peer(few[: some // 10]), lambda peer=peer: peer(few), budget=0.05
        )
        each = max(long - short, 0) / (len(few) - some // 10)
        found[name] = long + each * (len(queries) - len(few)), values
    best = min(found, key=lambda name: found[name][0])
    misses = errors(data, h, few, ours[:: len(queries) // some], found[best][1])
    work = f"{data.shape[1]}-D, {len(data):.0e} x {len(queries):.0e}, {kind}"
    return result(work, [(seconds,), found[best]], best, target, misses)


def row_6() -> Iterator[Result]:
    for kind in KINDS:
        data = make_data(kind, 10**5, 3)
        yield against_exact_peers(kind, data, data, usual_bandwidth(10**5, 3), 200, 100)


def row_7() -> Iterator[Result]:
    for dim in (8, 32):
        for kind in KINDS:
            both = make_data(kind, 22_000, dim)
            data, queries = np.delete(both, slice(None, None, 11), axis=0), both[::11].copy()
            yield against_exact_peers(kind, data, queries, usual_bandwidth(20_000, dim), 200, 5)


def tails_against_pdf(kind: str) -> Iterator[Result]:
    data, h = make_data(kind, 10**6), usual_bandwidth(10**6, 1)
    arguments = {"pdf": data, "logpdf": data, "cdf": data}
    arguments["ppf"] = np.random.default_rng(1).random(10**6)
    calls = [
        lambda name=name: getattr(parzen.kde(data, bandwidth=h), name)(arguments[name])
        for name in arguments
    ]
    names = [*list(arguments)[1:], "bounded pdf", "pdf with its mode on a bound", "circular pdf"]
    folded, turned = np.abs(data), data % 6
    calls += [
        lambda: parzen.kde(data, bandwidth=h, bounds=(data.min(), None)).pdf(data),
        lambda: parzen.kde(folded, bandwidth=h, bounds=(0, None)).pdf(folded),
        lambda: parzen.kde(turned, bandwidth=h, period=6).pdf(turned),
    ]
    (plain, _), *others = race(*calls, budget=0.3)
    for name, (seconds, _) in zip(names, others, strict=True):
        yield Result(f"1-D {name}, n = 1e+06, {kind}", seconds, "own pdf", plain, 0.2)


def row_8() -> Iterator[Result]:
    for kind in KINDS:
        yield from tails_against_pdf(kind)


def growth() -> Iterator[str]:
    for dim in (1, 2, 3):
        for kind in ("normal", "heavy-tailed"):
            small, large = make_data(kind, 10**5, dim), make_data(kind, 10**6, dim)
            timings = race(*(lambda x=x: parzen.kde(x).pdf(x) for x in (small, large)), budget=0.3)
            ratio = timings[1][0] / timings[0][0]
            verdict = "" if ratio <= 12 else ", **missed**"
            yield (
                f"Growth, {dim}-D {kind}, 1e5 to 1e6 own points, automatic bandwidth: {ratio:.1f}x "
                f"the time ({timings[1][0]:.2f} s; target at most 12x{verdict})"
            )


_MEMORY_JOB = """
import re, sys, parzen
from harness import make_data
def resident(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1e3
kind, n, dim, kernel = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
x = make_data(kind, n, dim)
parzen.kde(x[:20000], kernel=kernel).logpdf(x[:20000])
before = resident("VmRSS")
open("/proc/self/clear_refs", "w").write("5")
parzen.kde(x, kernel=kernel).logpdf(x)
print(resident("VmHWM") - before + x.nbytes / 1e6)
"""


def memory() -> Iterator[str]:
    if sys.platform != "linux":
        return
    for job in (
        ("normal", 10**7, 1, "gaussian"),
        ("heavy-tailed", 10**7, 1, "gaussian"),
        ("normal", 10**7, 1, "biweight"),
        ("normal", 10**7, 2, "gaussian"),
        ("normal", 10**6, 3, "gaussian"),
    ):
        kind, n, dim, kernel = job
        command = [sys.executable, "-c", _MEMORY_JOB, *map(str, job)]
        used = float(subprocess.check_output(command, cwd=Path(__file__).parent))
        allowed = (3 * dim + 1) * 8 * n / 1e6 + 256
        verdict = "" if used <= allowed else ", **missed**"
        yield (
            f"Memory, {dim}-D {kind}, {kernel}, logpdf at {n:.0e} own points: {used:.0f} MB with "
            f"the input (target at most {allowed:.0f} MB{verdict})"
        )


ROWS = {
    1: row_1,
    2: row_2,
    4: row_4,
    5: row_5,
    6: row_6,
    7: row_7,
    8: row_8,
    "growth": growth,
    "memory": memory,
}
