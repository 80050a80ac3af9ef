"""Every feature through each interface, from 100 rows to ten million, and the known cliffs.

`python benchmarks/wide.py [WORD ...]` runs the jobs whose names hold one of the words. A cell is
the time of one warm call and, from a million rows, the peak memory beyond the input (Linux).
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

import parzen
from parzen import kde
from parzen.scipy import gaussian_kde
from parzen.sklearn import (
    DensityClassifier,
    DensityOutlierDetector,
    KernelDensity,
    ModeClustering,
    NeighborsClassifier,
)
from run import duration

SIZES = (10**2, 10**4, 10**6, 10**7)
SOME = 10_000  # queries, where a job does not take every row
PATIENCE = 3.0  # seconds; a job this slow is not run on ten times the rows
Job = tuple[int, Callable[[np.ndarray], Any]]  # the dimension, and the call


def skewed(n: int, dim: int) -> np.ndarray:
    """Positive, correlated and lumpy, with a long tail: unlike the data of the other benchmarks."""
    rng = np.random.default_rng(n + dim)
    data = (
        rng.gamma(2, 1, (n, dim)) + rng.lognormal(0, 0.7, (n, 1)) + 6 * (rng.random((n, 1)) < 0.3)
    )
    return data[:, 0].copy() if dim == 1 else data


def own(method: str = "pdf", **options: Any) -> Callable[[np.ndarray], Any]:
    return lambda x: getattr(kde(x, **options), method)(x)


def some(estimator: Callable[..., Any] = kde, **options: Any) -> Callable[[np.ndarray], Any]:
    return lambda x: estimator(x, **options).logpdf(x[:SOME])


def one_at_a_time(x: np.ndarray, **options: Any) -> None:
    estimate = kde(x, **options)
    for k in range(1000):
        estimate.pdf(x[k % len(x)])


def classes(model: Any, x: np.ndarray) -> Any:
    return model.fit(x, x[:, 0] > x[:, 1]).predict_proba(x[:SOME])


LIBRARY: dict[str, Job] = {
    **{f"grid, {d}-D": (d, lambda x: kde(x).grid()) for d in (1, 2, 3)},
    **{f"pdf at every row, {d}-D": (d, own()) for d in (1, 2, 3)},
    **{f"logpdf at 1e4 rows, {d}-D": (d, some()) for d in (4, 6)},
    "cdf at every row": (1, own("cdf")),
    "99 quantiles": (1, lambda x: kde(x).ppf(np.arange(1, 100) / 100)),
    "leave_one_out, 2-D": (2, lambda x: kde(x).leave_one_out()),
    "weights, pdf at every row": (1, lambda x: kde(x, weights=x).pdf(x)),
    "rounded, pdf at every row": (1, lambda x: own()(x.round(1))),
    "biweight, pdf at every row": (1, own(kernel="biweight")),
    **{
        f"{k} grid, 2-D": (2, lambda x, k=k: kde(x, kernel=k).grid())
        for k in ("biweight", "exponential")
    },
    "biweight, logpdf at 1e4 rows, 3-D": (3, some(kernel="biweight")),
    **{f"tiny bandwidth, {d}-D": (d, own(bandwidth=1e-6)) for d in (1, 2)},
    **{f"huge bandwidth, {d}-D": (d, own(bandwidth=1e3)) for d in (1, 2)},
    "huge bandwidth, biweight, 1e4 rows, 2-D": (2, some(bandwidth=1e3, kernel="biweight")),
    **{
        f"far tails at 1e4 rows, {d}-D": (d, lambda x: kde(x).logpdf(-50 * x[:SOME]))
        for d in (1, 2)
    },
    **{f"1,000 single queries, {d}-D": (d, one_at_a_time) for d in (1, 2)},
    "1,000 single queries, biweight": (1, partial(one_at_a_time, kernel="biweight")),
    **{f"bounds, {d}-D": (d, own(bounds=[(0, None)] * d)) for d in (1, 2)},
    "period": (1, own(period=5)),
    "gamma": (1, own(kernel="gamma")),
    **{f"{o}, {d}-D": (d, own(**{o: True})) for o in ("adaptive", "debias") for d in (1, 2)},
    **{
        f"selector {m}": (1, partial(parzen.select_bandwidth, method=m))
        for m in ("sj", "isj", "lscv", "mlcv")
    },
    "selector mlcv, 2-D": (2, partial(parzen.select_bandwidth, method="mlcv")),
    "modes, 2-D": (2, lambda x: kde(x).modes()),
    "threshold, 2-D": (2, lambda x: kde(x).threshold()),
    "probability, 2-D": (2, lambda x: kde(x).probability([2, 2], [5, 5])),
    "band at 200 points": (1, lambda x: kde(x).band(np.linspace(0, 20, 200))),
    **{f"histogram, {d}-D": (d, parzen.histogram) for d in (1, 2)},
    **{f"knn at 1e4 rows, {d}-D": (d, some(parzen.knn)) for d in (1, 3)},
    "ensemble at 1e4 rows": (1, some(parzen.ensemble)),
    **{
        f"Summary, {d}-D": (d, lambda x: parzen.Summary(bandwidth=0.2).add(x).density().grid())
        for d in (1, 2)
    },
    "heat map": (2, lambda x: parzen.heatmap(x=x[:, 0], y=x[:, 1])),
    "heat map in degrees": (2, lambda x: parzen.heatmap(lon=x[:, 0], lat=x[:, 1] % 80)),
    "Value-at-Risk": (1, lambda x: parzen.risk.value_at_risk(3 - x, prices=False)),
    "SciPy: gaussian_kde, 2-D": (2, lambda x: gaussian_kde(x.T)(x.T)),
    "scikit-learn: KernelDensity, 2-D": (
        2,
        lambda x: KernelDensity(bandwidth=0.2).fit(x).score_samples(x),
    ),
    "scikit-learn: DensityClassifier, 3-D": (3, partial(classes, DensityClassifier())),
    "scikit-learn: NeighborsClassifier, 3-D": (3, partial(classes, NeighborsClassifier())),
    "scikit-learn: ModeClustering, 2-D": (2, ModeClustering().fit),
    "scikit-learn: DensityOutlierDetector, 2-D": (2, DensityOutlierDetector().fit_predict),
}
COMMANDS = [
    "kde -c x",
    "kde -c x -c y -o out.png",
    "kde -c x -o out.html",
    "histogram -c x",
    "knn -c x",
    "ensemble -c x",
    "bandwidth -c x",
    "heatmap -o out.tif",
    "cluster -c x -c y",
    "classify -c x -c y --label g",
]


def resident(field: str) -> float:
    return int(re.search(field + r":\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def in_process(job: Job, n: int) -> tuple[float, float]:
    dim, call = job
    data = skewed(n, dim)
    call(data[: 20 * SOME])
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident("VmRSS"), time.perf_counter()
    call(data)
    return time.perf_counter() - start, resident("VmHWM") - before


def as_command(folder: str, command: str, n: int) -> tuple[float, float]:
    path = Path(folder, f"{n}.csv")
    if not path.exists():
        x, y = skewed(n, 2).round(6).T.copy()
        with duckdb.connect() as connection:
            connection.register("rows", {"x": x, "y": y, "g": (x > y).astype(int)})
            connection.table("rows").write_csv(str(path))
    return [whole_process([*command.split(), path], folder) for _ in range(1 + (n < 10**7))][-1]


def whole_process(arguments: list[Any], folder: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of `parzen` with these arguments."""
    code = (
        "import atexit, sys, parzen.cli\n"
        "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))\n"
        "parzen.cli.main()"
    )
    command, start = [sys.executable, "-c", code, *map(str, arguments)], time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(re.search(r"VmHWM:\s+(\d+)", done.stderr)[1]) / 1e3


def main(words: list[str]) -> None:
    print("| job |", " | ".join(f"n = {n:.0e}" for n in SIZES), "|\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        jobs = {name: partial(in_process, job) for name, job in LIBRARY.items()}
        jobs |= {f"`parzen {text}`": partial(as_command, folder, text) for text in COMMANDS}
        for name, job in jobs.items():
            if words and not any(word in name for word in words):
                continue
            cells, seconds = [], 0.0
            for n in SIZES:
                if seconds > PATIENCE:
                    cells.append("not run")
                    continue
                seconds, megabytes = job(n)
                cells.append(duration(seconds) + f", {abs(megabytes):,.0f} MB" * (n >= 10**6))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
