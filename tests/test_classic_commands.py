import numpy as np
import pytest

import parzen
from reference import column

WAITING = column("faithful.csv", "waiting")


@pytest.fixture
def run(cli, examples):
    return lambda name, *options: cli(name, examples / "faithful.csv", "-c", "waiting", *options)


def test_a_histogram_table_has_a_row_for_each_bin(run):
    table = run("histogram", "--edges", "40,60,65,100", "-o", "-").table()
    assert list(table) == ["waiting", "density", "count", "waiting_low", "waiting_high"]
    edges = [40, 60, 65, 100]
    np.testing.assert_allclose(table["count"], np.histogram(WAITING, edges)[0])
    np.testing.assert_allclose(table["density"], np.histogram(WAITING, edges, density=True)[0])


def test_limits_reach_the_histogram(run):
    summary = run("histogram", "--bins", "8", "--limits", "50,90", "--json").json()
    assert summary["counts"] == np.histogram(WAITING, 8, (50, 90))[0].tolist()
    assert summary["outside"] == np.count_nonzero((WAITING < 50) | (WAITING > 90))


def test_knn_and_ensemble_equal_the_library(run):
    table = run("knn", "-k", "30", "--at", "55,80.5").table()
    np.testing.assert_allclose(table["density"], parzen.knn(WAITING, k=30).pdf([55, 80.5]))
    options = "--subsets", "5", "--subset-size", "40", "--disjoint", "--seed", "3", "-b", "scott"
    table = run("ensemble", *options, "--at", "55,80", "--band", "0.9").table()
    fit = parzen.ensemble(
        WAITING, subsets=5, subset_size=40, disjoint=True, rng=3, bandwidth="scott"
    )
    np.testing.assert_allclose(table["density"], fit.pdf([55, 80]))
    np.testing.assert_allclose(table["upper"], fit.band([55, 80], 0.9).upper)


@pytest.mark.parametrize("name", ["histogram", "knn", "ensemble"])
@pytest.mark.parametrize("columns", [[], ["-c", "eruptions"]])
def test_each_draws_a_picture(run, tmp_path, name, columns):
    run(name, *columns, "-o", tmp_path / "out.svg")
    assert "waiting" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["histogram", "--bins", "3", "--edges", "1,2"], "only one"),
        (["histogram", "--edges", "5"], "two or more"),
        (["knn", "-k", "273"], "above the 272"),
        (["knn", "--cdf"], "diverges"),
        (["ensemble", "--disjoint"], "need 40,000"),
    ],
)
def test_bad_options_are_refused(run, arguments, message):
    assert message in run(*arguments).refusal()
