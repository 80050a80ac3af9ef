import csv

import numpy as np
import pytest

from parzen.studies import bias_variance, ensembles, histograms, kernels, windows


def where(outcome, key, **values):
    [row] = [row for row in outcome.rows if values.items() <= row.items()]
    return row[key]


def test_the_window_and_knn_converge():
    for outcome in (windows.parzen_window(h1=[4], sd=[1]), windows.knn(k1=[2], sd=[1])):
        small, middle, large = outcome.columns["ise"]
        assert large < middle < small
    assert outcome.columns["k"].tolist() == [8, 32, 512]


def test_bounds_remove_the_bias_at_the_jump():
    outcome = kernels.kernels(h=[0.7], kernel=["epanechnikov", "gaussian"])
    for kernel in ("epanechnikov", "gaussian"):
        edges = [where(outcome, "edge_density", kernel=kernel, bounds=b) for b in (False, True)]
        assert edges == pytest.approx([0.1, 0.2], abs=0.01)
        assert where(outcome, "mass_outside", kernel=kernel, bounds=True) < 1e-4


def test_unit_bins_have_their_theoretical_error():
    # A histogram's integrated squared bias is width^2 / 12 times the integral of f'^2.
    bias = 1 / 12 / (4 * np.sqrt(np.pi) * 2.5**1.5)
    assert where(histograms.histogram(), "ise", n=100_000) == pytest.approx(bias, rel=0.05)


def test_bias_and_variance_match_the_closed_form_for_a_normal():
    n, h = 200, 0.6
    outcome = bias_variance.bias_variance(n=n, repeats=150, h=[0.3, h], mixture="gaussian")
    unit = 1 / (2 * np.sqrt(np.pi))
    bias = unit * (1 - 2 * np.sqrt(2 / (2 + h * h)) + 1 / np.hypot(1, h))
    variance = unit / n * (1 / h - 1 / np.hypot(1, h))
    assert where(outcome, "squared_bias", h=h) == pytest.approx(bias, rel=0.15)
    assert where(outcome, "variance", h=h) == pytest.approx(variance, rel=0.2)


def test_the_ensemble_beats_only_an_undersmoothed_window():
    options = {"subsets": [10, 200], "subset_size": [25], "repeats": 1}
    outcome = ensembles.ensemble(rule=["sqrt", "silverman"], **options)
    for row in outcome.rows:
        wins = row["rule"] == "sqrt" and row["subsets"] == 200
        assert (row["rmse"] < row["full_data_rmse"]) == wins


def test_the_command_writes_a_seeded_figure_and_table(cli, tmp_path):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        options = "--n", "16,64", "--h1", "2", "--sd", "1", "--seed", seed
        cli("study", "parzen-window", "-o", tmp_path / folder, *options)
    a, b, c = ((tmp_path / folder / "parzen-window.csv").read_text() for folder in "abc")
    assert a == b != c
    assert [row["h"] for row in csv.DictReader(a.splitlines())] == ["0.5", "0.25"]
    assert (tmp_path / "a" / "parzen-window.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kernel"], "Did you mean 'kernels'"),
        (["knn", "--h1", "2"], "has no --h1"),
        (["kernels", "--n", "10,20"], "one value"),
        (["kernels", "--n", "1e12"], "past the limit"),
        (["parzen-window", "--n", "0"], "n is 0"),
        (["parzen-window", "--n", "-4"], "n is -4"),
        (["knn", "--n", "16", "--k1", "9"], "n = 16 and k1 = 9"),
        (["kernels", "--h", "1,"], "give numbers"),
    ],
)
def test_bad_parameters_are_refused_and_write_nothing(cli, tmp_path, arguments, message):
    assert message in cli("study", *arguments, "-o", tmp_path / "out").refusal()
    assert not (tmp_path / "out").exists()
