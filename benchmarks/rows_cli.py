"""Whole processes: `parzen kde` beside a script, and the cost of starting."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

from harness import Result, make_data, race

FAITHFUL = Path(__file__).parent.parent / "examples" / "faithful.csv"
PARZEN = [sys.executable, "-m", "parzen"]
HEAVY = ("numba", "llvmlite", "scipy", "matplotlib", "duckdb")

# The same job: one column in, an automatic bandwidth, and a grid out.
SCRIPT = """
import sys, pandas as pd, KDEpy
path, column, engine, out = sys.argv[1:]
x = pd.read_csv(path, usecols=[column], engine=engine)[column].to_numpy()
estimate = KDEpy.FFTKDE(bw="ISJ").fit(x)
nodes, density = estimate.evaluate(1024)
pd.DataFrame({column: nodes, "density": density}).to_csv(out, index=False)
"""


def run(*command, **environment):
    command = [str(word) for word in command]
    return subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def whole_process():
    with tempfile.TemporaryDirectory() as folder:
        large, out = Path(folder, "large.csv"), Path(folder, "out.csv")
        with duckdb.connect() as connection:
            connection.register("draws", {"x": np.round(make_data("clustered", 10**7), 6)})
            connection.table("draws").write_csv(str(large))
        jobs = [("272", FAITHFUL, "eruptions", 1), ("1e7", large, "x", 2)]
        for rows, path, column, target in jobs:
            engines = ("c", "pyarrow")
            (ours, _), *peers = race(
                partial(run, *PARZEN, "kde", path, "-c", column, "-o", out),
                *(
                    partial(run, sys.executable, "-c", SCRIPT, path, column, e, out)
                    for e in engines
                ),
                budget=4,
            )
            times = dict(zip(engines, (seconds for seconds, _ in peers), strict=True))
            best, other = sorted(times, key=times.get)
            yield Result(
                f"`parzen kde`, {rows} rows of CSV",
                ours,
                f"pandas ({best} reader) and KDEpy",
                times[best],
                target,
                remark=f"{times[other]:.2f} s with its {other} reader",
            )


def start_up():
    calls = {
        "import parzen": [sys.executable, "-c", "import parzen"],
        "parzen --help": [*PARZEN, "--help"],
    }
    for name, command in calls.items():
        [(seconds, _)] = race(partial(run, *command))
        log = run(*command, PYTHONPROFILEIMPORTTIME="1").stderr.decode().split()
        loaded = ", ".join(module for module in HEAVY if module in log)
        yield f"`{name}` takes {seconds:.2f} s and loads {loaded or 'no compiler'}."

    diamonds = FAITHFUL.with_name("diamonds.csv")
    jobs = [
        (FAITHFUL, "-c", "eruptions"),
        (FAITHFUL, "-c", "eruptions", "-c", "waiting"),
        (diamonds, "-c", "price"),
        (diamonds, "-c", "price", "-c", "carat"),
    ]
    for path, *options in jobs:
        with tempfile.TemporaryDirectory() as cache:
            times, stored = [], []
            for _ in range(2):
                start = time.perf_counter()
                run(*PARZEN, "kde", path, *options, NUMBA_CACHE_DIR=cache)
                times.append(time.perf_counter() - start)
                stored.append(len(list(Path(cache).rglob("*.nbc"))))
        yield (
            f"`parzen kde {path.name} {' '.join(options)}`: the first run ever takes "
            f"{times[0]:.1f} s{' (**missed**: at most 10 s)' * (times[0] > 10)} and compiles "
            f"{stored[0]} functions; the next takes {times[1]:.2f} s and compiles "
            f"{stored[1] - stored[0]}."
        )


ROWS = {15: whole_process, "start": start_up}
