import pickle

import numpy as np
import pytest
from scipy import special, stats

import parzen
from parzen import InputError
from reference import KINDS, awkward_data, normal_quantiles


def brute_logpdf(x, queries, k, weights=None):
    """The definition, with the rule for ties: rows at the radius share what is left of k."""
    n, dim = x.shape
    weights = np.ones(n) if weights is None else weights
    logs = []
    for query in queries:
        distances = np.sqrt(((x - query) ** 2).sum(axis=1))
        radius = np.sort(distances)[k - 1]
        inside, rim = distances < radius, distances == radius
        weight = weights[inside].sum() + weights[rim].mean() * (k - inside.sum())
        if radius == 0:
            radius, weight = distances[~rim].min() / 2, weights[rim].sum()
        log_ball = dim / 2 * np.log(np.pi) - special.gammaln(dim / 2 + 1)
        logs.append(np.log(weight / weights.sum()) - log_ball - dim * np.log(radius))
    return np.array(logs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dim", [1, 2, 5, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_equals_brute_force(kind, dim, weighted):
    x = awkward_data(kind, 1500, dim)
    queries = np.concatenate([x[:20], awkward_data(kind, 20, dim, seed=1), x[:5] + 0.5])
    weights = np.random.default_rng(0).lognormal(size=1500) if weighted else None
    for k in (1, 2, 38, 700, 1500):
        found = parzen.knn(x, k=k, weights=weights).logpdf(queries)
        np.testing.assert_allclose(found, brute_logpdf(x, queries, k, weights), atol=1e-9)


@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_counts_equal_the_expanded_rows(dim, weighted):
    rng = np.random.default_rng(1)
    x, counts = rng.standard_normal((300, dim)), rng.integers(0, 9, 300)
    w = rng.random(300) if weighted else None
    queries = np.concatenate([x[:30], rng.standard_normal((30, dim))])
    for k in (1, 5, None, "cv"):
        a = parzen.knn(x, k=k, counts=counts, weights=w)
        b = parzen.knn(x.repeat(counts, 0), k=k, weights=w.repeat(counts) if weighted else None)
        assert a.k == b.k
        np.testing.assert_allclose(a.logpdf(queries), b.logpdf(queries), atol=1e-9)


@pytest.mark.parametrize("kind", ["normal", "tied"])
@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("weights", [None, np.arange(1.0, 61), np.append(1e30, np.ones(59))])
def test_leave_one_out_equals_refitting(kind, dim, weights):
    x = awkward_data(kind, 60, dim)
    x[0] += 0.25
    w = np.ones(60) if weights is None else weights
    for k in (1, 7, 59):
        refits = [brute_logpdf(np.delete(x, i, 0), x[[i]], k, np.delete(w, i)) for i in range(60)]
        found = parzen.knn(x, k=k, weights=weights).leave_one_out()
        np.testing.assert_allclose(found, np.ravel(refits), atol=1e-9)


def test_k_follows_the_root_of_n():
    x = normal_quantiles(256)
    assert [parzen.knn(x, k1=k1).k for k1 in (0.01, 0.5, 1, 2.2)] == [1, 8, 16, 35]


def test_ties_give_the_share_of_a_rounding_step():
    d = parzen.knn(np.repeat([0.1, 0.2, 0.3], [20, 50, 30]), k=5)
    np.testing.assert_allclose(d.pdf([0.1, 0.2, 0.1 + 0.2]), [2, 5, 3])
    assert "50 observations" in d.note
    assert parzen.knn([5.0] * 4).pdf([5, 6]).tolist() == pytest.approx([1, 0.25])
    assert parzen.knn([[5.0, 1]] * 4).pdf([5, 1]) == pytest.approx(4 / np.pi)


@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_and_far_queries_overflow_nothing(dim, unit):
    x, queries = awkward_data("normal", 200, dim), awkward_data("normal", 9, dim, seed=1)
    expected = parzen.knn(x).logpdf(queries) - dim * np.log(unit)
    np.testing.assert_allclose(parzen.knn(x * unit).logpdf(queries * unit), expected)
    far, farther = parzen.knn(x).logpdf(np.outer([1e100, 1e300], np.ones(dim)))
    assert far - farther == pytest.approx(dim * np.log(1e200))


@pytest.mark.parametrize("dim", [1, 2])
def test_scale_changes_the_metric_but_not_the_units(dim):
    x = awkward_data("normal", 300, dim) * [100, 0.5][:dim]
    deviations = x.std(axis=0, ddof=1)
    expected = brute_logpdf(x / deviations, x[:9] / deviations, 17) - np.log(deviations).sum()
    for scale in ("std", deviations):
        np.testing.assert_allclose(parzen.knn(x, scale=scale).logpdf(x[:9]), expected)


@pytest.mark.parametrize("dim", [1, 2])
def test_cross_validation_comes_near_the_best_k(dim):
    x, queries = awkward_data("normal", 3000, dim), awkward_data("normal", 2000, dim, seed=1)
    truth = stats.norm.logpdf(queries).sum(axis=1)

    def error(k):
        return np.mean((parzen.knn(x, k=k).logpdf(queries) - truth) ** 2)

    assert error("cv") < 1.5 * min(error(2**power) for power in range(1, 11))


@pytest.mark.parametrize("kind", ["normal", "heavy", "outlier"])
def test_the_default_grid_shows_the_bulk(kind):
    x = awkward_data(kind.replace("outlier", "normal"), 5000, 1)[:, 0]
    grid = parzen.knn(np.append(x, [1e9] * (kind == "outlier"))).grid()
    assert grid.even == (kind == "normal")
    assert grid.axes[0][0] < x.min()
    assert np.count_nonzero(abs(grid.axes[0]) < 2) > 200


def test_it_pickles_and_has_no_distribution():
    d = parzen.knn(awkward_data("normal", 100, 2))
    assert pickle.loads(pickle.dumps(d)).pdf([0, 0]) == d.pdf([0, 0])
    line = parzen.knn([1.0, 2, 3])
    for call in (lambda: line.cdf(1), lambda: line.ppf(0.5), line.sample, line.mean):
        with pytest.raises(InputError, match="diverges"):
            call()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 4}, "above the 3 observations"),
        ({"k1": 1e308}, "lower k1"),
        ({"k": 0}, "k is 0"),
        ({"k": 1.5}, "whole number"),
        ({"k": 2, "k1": 2}, "only one"),
        ({"k": "auto"}, "Choose from: cv"),
        ({"scale": "std"}, "x2 is constant"),
        ({"scale": [1, 0]}, "scale"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        parzen.knn([[1.0, 0], [2, 0], [3, 0]], **options)


def test_the_band_covers_a_flat_density():
    d = parzen.knn(np.random.default_rng(0).random(40_000), k=40)
    lower, upper = d.band(np.linspace(0.01, 0.99, 800), 0.9, rng=0)
    assert np.mean((lower < 1) & (upper > 1)) == pytest.approx(0.9, abs=0.04)


def test_a_marginal_is_the_estimate_of_those_columns():
    x = awkward_data("normal", 200, 3)
    alone = parzen.knn(x[:, 2], scale=3)
    assert parzen.knn(x, scale=[1, 2, 3]).marginal([2]).pdf(0.1) == alone.pdf(0.1)
