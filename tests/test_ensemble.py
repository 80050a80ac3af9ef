import numpy as np
import pandas as pd
import pytest

import parzen
import reference
from reference import awkward_data

X = awkward_data("normal", 3000, 1)[:, 0]


@pytest.mark.parametrize("bandwidth", [None, 0.3, "sqrt", "silverman", lambda x: np.std(x) / 3])
@pytest.mark.parametrize(("dim", "kernel"), [(1, "gaussian"), (2, "gaussian"), (2, "biweight")])
def test_is_the_mean_of_plain_sums_on_its_subsets(bandwidth, dim, kernel):
    x, weights = awkward_data("normal", 500, dim), np.linspace(1, 3, 500)
    options = {"bandwidth": bandwidth, "kernel": kernel, "weights": weights}
    fit = parzen.ensemble(x, subsets=12, subset_size=30, rng=1, **options)
    expected = []
    for member in fit.members:
        rows = np.flatnonzero(np.isin(x[:, 0], member._sample.points[:, 0]))
        assert len(rows) == member.n == 30
        shape = {"covariance": member.covariance, "kernel": kernel, "weights": weights[rows]}
        expected.append(reference.pdf(x[rows], x[:40], **shape))
    np.testing.assert_allclose(fit.pdf(x[:40]), np.mean(expected, axis=0), atol=1e-6)
    assert fit.n == 500


def test_a_rule_is_applied_to_each_subset():
    fit = parzen.ensemble(X, subsets=20, subset_size=25, bandwidth="silverman", rng=0)
    own = [parzen.select_bandwidth(m._sample.points, "silverman").value for m in fit.members]
    np.testing.assert_allclose([member.bandwidth for member in fit.members], own, rtol=0.011)
    assert parzen.ensemble(X, subset_size=25, bandwidth="sqrt").bandwidth == pytest.approx(0.2)
    assert parzen.ensemble(X, subset_size=25, rng=0).bandwidth < 0.7 * np.median(own)


def test_disjoint_subsets_that_use_every_row_are_the_kde():
    fit = parzen.ensemble(X, subsets=15, disjoint=True, bandwidth=0.2, bounds=(-9, 9), rng=0)
    np.testing.assert_allclose(fit.pdf(X[:50]), reference.pdf(X, X[:50], 0.2), atol=1e-6)


def test_is_seeded_and_its_band_holds_its_members():
    fit, again = (parzen.ensemble(pd.Series(X, name="x"), rng=5) for _ in range(2))
    assert fit.pdf(0.3) == again.pdf(0.3) != parzen.ensemble(X, rng=6).pdf(0.3)
    (lower, upper), heights = fit.band(0.3, 0.9), np.array([m.pdf(0.3) for m in fit.members])
    assert np.mean((lower <= heights) & (heights <= upper)) == pytest.approx(0.9, abs=0.011)
    assert fit.names == ("x",)


def test_reads_only_the_rows_drawn():
    vast = np.broadcast_to(np.float32(2), 10**11)
    assert parzen.ensemble(vast, bandwidth=1).pdf(2) == pytest.approx(0.398942, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset_size": 3001}, "above the 3,000"),
        ({"disjoint": True}, "need 40,000"),
        ({"subsets": 0}, "at least 1"),
        ({"subsets": 10**6}, "past the limit"),
        ({"bandwidth": "silvermann"}, "Did you mean"),
        ({"adaptive": True}, "use kde"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(parzen.InputError, match=message):
        parzen.ensemble(X, **options)
