"""Value-at-Risk against R and against formulas written out, and the command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import parzen
import reference
from parzen.risk import backtest, expected_shortfall, value_at_risk
from reference import EXAMPLES, R, column

PRICES = column("eustockmarkets.csv", "DAX")
RETURNS = np.diff(np.log(PRICES))


@pytest.mark.parametrize("index", ["DAX", "SMI", "CAC", "FTSE"])
def test_matches_r(index):
    entry = R["samples_1d"][f"eustockmarkets.{index}.logreturn"]
    x, tail = reference.r_data(entry), entry["lower_tail"]
    levels, h = 1 - np.array(tail["p"]), tail["bandwidth"]
    np.testing.assert_allclose(
        -value_at_risk(x, levels, bandwidth=h), tail["kde_quantile"], rtol=1e-7
    )
    np.testing.assert_allclose(
        -expected_shortfall(x, levels, bandwidth=h), tail["kde_tail_mean"], rtol=1e-7
    )


def test_weightings():
    rolling = pd.Series(PRICES).rolling(20)
    by_turbulence = (rolling.std() / rolling.mean()).to_numpy()[1:]
    for weighting, weights in (
        ("decay", 0.98 ** np.arange(len(RETURNS))[::-1]),
        ("cv", by_turbulence),
    ):
        loss = value_at_risk(PRICES, prices=True, weighting=weighting, bandwidth=0.002)
        known = ~np.isnan(weights)
        mass = np.average(stats.norm.cdf(-loss, RETURNS[known], 0.002), weights=weights[known])
        assert mass == pytest.approx(0.01, rel=1e-6 if weighting == "decay" else 0.01)


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "biweight"}, {"weighting": "decay"}, {"adaptive": True}]
)
def test_each_forecast_sees_only_its_window(options):
    history = backtest(RETURNS[:140], 0.95, 100, **options)
    expected = [value_at_risk(RETURNS[k : k + 100], 0.95, **options) for k in range(40)]
    np.testing.assert_allclose(history["kde"].value_at_risk, expected, rtol=1e-6)
    np.testing.assert_array_equal(history["kde"].breached, -RETURNS[100:140] > expected)
    assert history["historical"].value_at_risk[0] == pytest.approx(
        -np.quantile(RETURNS[:100], 0.05)
    )


def test_kupiec_and_christoffersen():
    record = backtest(RETURNS)["normal"]
    hits = record.breached
    fitted, stated = (stats.bernoulli.logpmf(hits, p).sum() for p in (hits.mean(), 0.01))
    assert record.kupiec.pvalue == pytest.approx(stats.chi2.sf(2 * (fitted - stated), 1))
    transitions = pd.crosstab(hits[:-1], hits[1:])
    expected = stats.chi2_contingency(transitions, correction=False, lambda_="log-likelihood")
    assert record.christoffersen.statistic == pytest.approx(expected.statistic)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: value_at_risk(PRICES), "prices"),
        (lambda: value_at_risk(RETURNS, 99), "0.99"),
        (lambda: expected_shortfall(RETURNS, 1), "between 0 and 1"),
        (lambda: value_at_risk(RETURNS[:3]), "too short"),
        (lambda: backtest(RETURNS[:250]), "too short"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises(parzen.InputError, match=message):
        action()


def test_the_command_orders_rows_by_date(cli):
    frame = pd.DataFrame({"Date": pd.date_range("2020-01-01", periods=400), "DAX": PRICES[:400]})
    frame.sample(frac=1, random_state=0).to_csv("in.csv", index=False)
    cli("risk", "in.csv", "--prices", "-o", "out.csv", "-o", "out.png")
    table = pd.read_csv("out.csv").sort_values("Date")
    np.testing.assert_allclose(
        table.value_at_risk[251:], backtest(RETURNS[:399])["kde"].value_at_risk
    )
    assert Path("out.png").stat().st_size
    assert "--prices" in cli("risk", EXAMPLES / "eustockmarkets.csv", "-c", "DAX").refusal()
