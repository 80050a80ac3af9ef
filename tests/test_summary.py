"""Summaries of streams against the plain sum over all the rows."""

import pickle

import numpy as np
import pandas as pd
import pytest

import parzen
import reference
from reference import KINDS, awkward_data


def summarise(x, parts=5, **options):
    return sum(parzen.Summary(**options).add(chunk) for chunk in np.array_split(x, parts))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dim", "tol"), [(1, 1e-3), (1, 1e-9), (2, 1e-6), (3, 1e-4), (3, 1e-6)])
def test_keeps_the_contract(kind, dim, tol):
    x = awkward_data(kind, 60_000, dim)
    x, h = x[np.argsort(x[:, 0])], 0.3 * dim
    covariance = h * h * (0.6 * np.eye(dim) + 0.4)
    d = summarise(x, covariance=covariance, tol=tol).density()
    queries = np.vstack([x[::2500] + 0.1, x[30_000]])
    expected = reference.pdf(x, queries, covariance=covariance)
    assert np.abs(d.pdf(queries) - expected).max() <= tol * expected.max()
    assert d.n == len(x)
    if dim == 1:
        assert np.abs(d.cdf(queries) - np.exp(reference.logcdf(x, queries, h))).max() <= tol


def test_does_not_grow_with_the_rows():
    summary, rng, sizes = parzen.Summary(bandwidth=0.1), np.random.default_rng(0), []
    for _ in range(8):
        sizes.append(len(pickle.dumps(summary.add(rng.normal(size=200_000)))))
    assert sizes[-1] < 1.1 * sizes[0] < 200_000


def test_a_tail_is_right_or_refused():
    x = awkward_data("normal", 50_000, 1)
    d, refused = summarise(x, bandwidth=0.2).density(), []
    for at in np.arange(0, 12, 0.25):
        try:
            assert d.logpdf(at) == pytest.approx(reference.logpdf(x, at, 0.2)[0], abs=1e-4)
            assert d.logsf(at) == pytest.approx(reference.logsf(x, at, 0.2)[0], abs=1e-4)
        except parzen.InputError:
            refused.append(at)
    assert 5 < min(refused) < 8
    with pytest.raises(parzen.InputError, match="cannot resolve the quantile"):
        d.ppf(1e-200)


def test_readings_match_the_estimate_in_memory():
    x, weights = awkward_data("normal", 40_000, 2), np.linspace(0, 2, 40_000)
    summary = parzen.Summary(bandwidth=0.4).add(x[:9], weights=weights[:9])
    d = summary.add(x[9:], weights=weights[9:]).density()
    exact = parzen.kde(x, bandwidth=0.4, weights=weights)
    summary.add(x + 1)
    assert (d.n, d.n_effective) == pytest.approx((exact.n, exact.n_effective))
    for reading in (
        lambda e: e.mean(),
        lambda e: e.var(),
        lambda e: e.modes()[0],
        lambda e: e.gradient([0.5, 1]),
        lambda e: e.threshold(0.9),
        lambda e: e.probability([0, 0], [1, None]),
        lambda e: e.marginal([1]).ppf([0.001, 0.7]),
        lambda e: e.grid(30, [(-2, 2)] * 2).values,
    ):
        np.testing.assert_allclose(reading(d), reading(exact), atol=1e-4)
    np.testing.assert_allclose(d.sample(40_000, rng=0).var(axis=0), exact.var(), rtol=0.03)


@pytest.mark.parametrize("smooth", [True, False])
def test_dates_add_across_summaries_with_their_own_origins(smooth):
    seconds = np.sort(np.random.default_rng(0).normal(0, 1e6, 30_000)).astype("m8[s]")
    when, day = np.datetime64("2024-03-01") + seconds, np.timedelta64(1, "D")
    options = {"bandwidth": day} if smooth else {"width": day, "origin": "2024-01-01"}
    d = summarise(when, **options).density()
    exact = (parzen.kde if smooth else parzen.histogram)(when, **options)
    np.testing.assert_allclose(d.pdf(when[::99]), exact.pdf(when[::99]), rtol=0, atol=4e-13)


@pytest.mark.parametrize("dim", [1, 4])
@pytest.mark.parametrize("options", [{"width": 0.5}, {"bins": 6, "limits": (-2, 2)}])
def test_histograms_count_as_numpy_does(dim, options):
    x = np.round(awkward_data("normal", 5000, dim), 1)
    options = options | ({"limits": [(-2, 2)] * dim} if "limits" in options else {})
    d = summarise(x, **options).density()
    edges = [d.edges] if dim == 1 else d.edges
    np.testing.assert_array_equal(d.counts, np.histogramdd(x, edges)[0])
    assert d.counts.sum() + d.outside == d.n == 5000


def test_a_refused_chunk_changes_nothing():
    summary = parzen.Summary(bandwidth=1).add(pd.DataFrame({"a": [1, 2, 4]})).add({"a": []})
    for chunk in ({"a": [1, np.nan]}, {"a": [np.inf]}, {"b": [1]}, [[1, 2]]):
        with pytest.raises(parzen.InputError):
            summary.add(chunk)
    assert summary.density().pdf(2) == pytest.approx(0.231635, abs=1e-6)
    assert parzen.Summary(bandwidth=1, missing="drop").add([np.nan]).add([1, np.nan]).n == 1


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (parzen.Summary, "Give a summary"),
        (lambda: parzen.Summary(bandwidth="sj"), "before it has seen"),
        (lambda: parzen.Summary(bandwidth=1, tol=0), "or more"),
        (lambda: parzen.Summary(bandwidth=1).density(), "no rows yet"),
        (lambda: parzen.Summary(bandwidth=1).add(np.ones((3, 4))), "up to 3-D"),
        (lambda: parzen.Summary(bins=9).add([1]), "cannot wait"),
        (lambda: summarise([1], 1, bandwidth=1) + summarise([1], 1, bandwidth=2), "bandwidth"),
        (lambda: summarise([1], 1, bandwidth=1) + summarise([1], 1, width=2), "kind"),
        (lambda: summarise([1], 1, width=1) + summarise([1], 1, width=1, origin=0.5), "bins"),
        (lambda: summarise([1, 2], 1, bandwidth=1).density().leave_one_out(), "in memory"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises(parzen.InputError, match=message):
        action()
