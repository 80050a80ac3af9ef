"""The process around an estimate: threads, forks, Ctrl-C, and the compiler's cache."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import parzen
from parzen.threads import report_progress
from reference import awkward_data

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
SOURCE = Path(parzen.__file__).parent


def run(code, **environment):
    environment = os.environ | {"PYTHONPATH": str(SOURCE.parent)} | environment
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=environment, text=True, capture_output=True, check=True
    ).stdout


def test_threads_share_an_estimate_and_get_the_same_bits():
    x = awkward_data("heavy", 60_000, 2)
    expected, shared = parzen.kde(x, bandwidth=0.2).logpdf(x), parzen.kde(x, bandwidth=0.2)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(shared.logpdf, [x] * 4):
            np.testing.assert_array_equal(found, expected)


@posix
def test_works_after_a_fork():
    code = """
import multiprocessing, numpy as np, parzen
x = np.random.default_rng(0).normal(size=2_000_000)
def job(_):
    return parzen.kde(x, bandwidth=0.1, threads=2).pdf(x).sum()
before = job(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(job, [0]) == [before])
"""
    assert run(code) == "True\n"


@posix
def test_ctrl_c_stops_a_long_sum_early():
    x, seen = awkward_data("normal", 200_000, 8), []

    def interrupt(fraction):
        seen.append(fraction)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        d = parzen.kde(x, bandwidth=1, threads=2, algorithm="direct")
        with report_progress(interrupt):
            d.pdf(x)
    assert seen[-1] < 0.01


def test_importing_loads_no_compiler():
    assert run("import sys, parzen; print({'numba', 'scipy'} & set(sys.modules))") == "set()\n"


def test_a_second_process_compiles_nothing():
    code = """
from numba.core import event
import numpy as np, parzen
x = np.random.default_rng(0).standard_cauchy(5000)
with event.install_recorder("numba:compile") as compilations:
    d = parzen.kde(x, bandwidth=0.1)
    d.grid(), d.ppf(0.1), d.leave_one_out()
print(len(compilations.buffer))
"""
    run(code)
    assert run(code) == "0\n"


def test_works_where_no_cache_can_be_written(tmp_path):
    # Files stand where the cache folders would, which stops even root.
    shutil.copytree(SOURCE, tmp_path / "parzen", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    nowhere = str(tmp_path / "parzen" / "__pycache__" / "cache")
    code = "import parzen; print(parzen.kde(range(-999, 999), bandwidth=9).pdf(range(999))[0])"
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    assert float(run(code, PYTHONPATH=str(tmp_path), **blocked)) == pytest.approx(1 / 1998)
