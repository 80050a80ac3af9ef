"""Dask collections, on a real cluster of worker processes, against the same rows in memory."""

import os
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import parzen
import reference
from reference import awkward_data, column


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(parzen.__file__).parent.parent))
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
        with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers):
            yield workers


pytestmark = pytest.mark.usefixtures("cluster")


def scattered(x, parts=6):
    """Sorted partitions, of which no one resembles the whole."""
    return da.from_array(x[np.argsort(x[:, 0])], chunks=(-(-len(x) // parts), -1))


@pytest.mark.parametrize(
    ("dim", "kernel"), [(1, "gaussian"), (2, "gaussian"), (1, "tricube"), (5, "gaussian")]
)
def test_keeps_the_contract_in_the_tails_too(dim, kernel):
    x = awkward_data("normal", 40_000, dim)
    d, at = parzen.kde(scattered(x), bandwidth=0.3, kernel=kernel), np.vstack([x[:9], x[:3] + 14])
    logs = reference.logpdf(x, at, 0.3, kernel=kernel)
    np.testing.assert_allclose(
        d.pdf(at), np.exp(logs), atol=1e-6 * np.exp(logs.max()), rtol=1e-4 * (dim > 3)
    )
    np.testing.assert_allclose(d.logpdf(at), logs, atol=1e-4, rtol=0)
    np.testing.assert_allclose(d.var(), x.var(axis=0) + 0.09, rtol=1e-6)
    assert d.sample(5, rng=0).size == 5 * dim
    if dim == 1:
        np.testing.assert_allclose(
            d.sf(at), np.exp(reference.logsf(x, at, 0.3, kernel=kernel)), rtol=1e-4
        )
        p = np.array([1e-40 if kernel == "gaussian" else 1e-3, 0.6])
        np.testing.assert_allclose(
            reference.logcdf(x, d.ppf(p), 0.3, kernel=kernel), np.log(p), atol=1e-4
        )
        assert np.trapezoid(d.grid().values, d.grid().axes[0]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("options", [{"period": 3}, {"bounds": (-9, 9), "boundary": "reflect"}])
def test_domains(options):
    x = awkward_data("normal", 3000, 1)
    d, exact = parzen.kde(scattered(x), **options), parzen.kde(x, **options)
    assert d.bandwidth == pytest.approx(exact.bandwidth, rel=1e-3)
    np.testing.assert_allclose(d.grid(99).values, exact.grid(99).values, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "dim"), [("heavy", 1), ("clustered", 1), ("tied", 1), ("normal", 2)]
)
def test_the_automatic_bandwidth_sees_every_partition(kind, dim):
    x = awkward_data(kind, 400_000, dim)
    np.testing.assert_allclose(
        parzen.kde(scattered(x)).bandwidth, parzen.kde(x).bandwidth, rtol=0.02
    )


def test_the_client_gets_a_summary_and_no_rows():
    d = parzen.kde(da.random.default_rng(0).normal(size=10**6, chunks=10**5))
    assert not d.note
    assert sum(part._sample.rows for part in d._held.estimates) < 5000


def test_frames_with_weights_and_gaps():
    frame = pd.DataFrame({"x": np.append(np.nan, np.arange(99.0)), "w": np.arange(100) // 40 + 0.5})
    lazy = dd.from_pandas(frame, npartitions=4)
    with pytest.raises(parzen.InputError, match="missing value"):
        parzen.kde(lazy[["x"]], bandwidth=2)
    d = parzen.kde(lazy[["x"]], weights=lazy["w"], bandwidth=2, missing="drop")
    expected = reference.pdf(frame.x[1:], np.arange(99), 2, weights=frame.w[1:])
    np.testing.assert_allclose(d.pdf(lazy).compute()[1:], expected, atol=1e-8)
    assert (d.names, d.n) == (("x",), 99)


def test_lazy_queries_give_a_lazy_result():
    x = awkward_data("normal", 500, 2)
    found = parzen.kde(x, bandwidth=0.5).logpdf(da.from_array(x, chunks=(99, 1)))
    assert isinstance(found, da.Array)
    np.testing.assert_allclose(found.compute(), reference.logpdf(x, x, 0.5), atol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"bins": 30}, {"width": 0.25}, {"bins": 9, "limits": (0, 1)}]
)
def test_histograms(options):
    x = awkward_data("normal", 200_000, 1)
    d = parzen.histogram(scattered(x), **options)
    np.testing.assert_allclose(d.edges, parzen.histogram(x, **options).edges)
    np.testing.assert_array_equal(d.counts, np.histogram(x, d.edges)[0])


def test_an_ensemble_draws_the_same_rows():
    x = np.sort(awkward_data("normal", 9000, 1), axis=0)
    assert parzen.ensemble(scattered(x), rng=1).pdf(0.5) == parzen.ensemble(x, rng=1).pdf(0.5)


def test_a_heat_map():
    lon, lat = column("quakes.csv", "long"), column("quakes.csv", "lat")
    heat = parzen.heatmap(lon=da.from_array(lon, 300), lat=da.from_array(lat, 300), cell="20km")
    exact = parzen.heatmap(lon=lon, lat=lat, cell="20km")
    np.testing.assert_allclose(heat.values, exact.values, atol=1e-6 * exact.values.max())
    assert heat.at(lon=181, lat=-20) == pytest.approx(exact.at(lon=181, lat=-20))


def test_survives_a_worker_that_dies(tmp_path):
    x, trace = awkward_data("normal", 60_000, 1), str(tmp_path / "died")

    def fatal_once(block, block_id=None):
        if block_id[0] == 8 and not Path(trace).exists():
            Path(trace).touch()
            os._exit(1)
        return block

    d = parzen.kde(scattered(x, 12).map_blocks(fatal_once, meta=x[:0]), bandwidth=0.2)
    assert Path(trace).exists()
    assert d.n == len(x)
    np.testing.assert_allclose(d.pdf(x[:20]), reference.pdf(x, x[:20], 0.2), atol=4e-7, rtol=0)


@pytest.mark.parametrize("command", ["kde", "histogram"])
def test_the_command_line_uses_a_cluster(cli, examples, cluster, command):
    job = command, examples / "diamonds.csv", "-c", "price", "--at", "900,5000"
    expected = cli(*job).table()["density"]
    found = cli(*job, "--scheduler", cluster.scheduler_address).table()["density"]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_the_command_line_starts_workers(cli, examples):
    job = "kde", examples / "faithful.csv", "-c", "waiting", "-b", "3", "--at", "60"
    assert cli(*job, "--workers", "1").table()["density"] == pytest.approx(
        cli(*job).table()["density"]
    )


@pytest.mark.parametrize("options", [{"adaptive": True}, {"bounds": (-9, 9)}])
def test_what_needs_all_the_rows_says_so(options):
    with pytest.raises(parzen.InputError, match="in memory"):
        parzen.kde(da.arange(9), **options)
