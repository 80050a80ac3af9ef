"""`parzen.kde` on the whole line or space, as a user calls it."""

import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import parzen
import reference
from parzen import InputError
from reference import KERNELS, KINDS, R, awkward_data, normal_quantiles, r_data


def integral(grid):
    values = grid.values
    for nodes in reversed(grid.axes):
        values = integrate.trapezoid(values, nodes)
    return values


@pytest.mark.parametrize("name", R["samples_1d"])
def test_matches_r(name):
    entry = R["samples_1d"][name]
    known = entry["gaussian_kde"]
    d = parzen.kde(r_data(entry), bandwidth=known["bandwidth"])
    peak = max(known["density"])
    np.testing.assert_allclose(d.pdf(known["points"]), known["density"], atol=1e-6 * peak)
    np.testing.assert_allclose(d.cdf(known["points"]), known["cdf"], rtol=1e-4)


@pytest.mark.parametrize("name", R["samples_2d"])
def test_matches_r_with_a_full_covariance(name):
    entry = R["samples_2d"][name]
    d = parzen.kde(r_data(entry), covariance=entry["Hpi"]["value"])
    found = np.exp(d.logpdf(entry["kde"]["points"]))
    np.testing.assert_allclose(found, entry["kde"]["density_Hpi"], rtol=1e-4)


@pytest.mark.parametrize(
    ("data", "options", "point", "expected"),
    [
        ([(0, 0), (1, 2), (2, 4), (3, 6)], {"bandwidth": 1}, (1, 2), 0.0463227),
        ([5.0] * 4, {"bandwidth": 1}, 5, 0.398942),
        ([0.1] * 7, {"bandwidth": 1}, 0.1, 0.398942),
        ([1700000000.1] * 7, {"bandwidth": 1}, 1700000000.1, 0.398942),
        ([1, 2, np.nan, 4], {"bandwidth": 1, "missing": "drop"}, 2, 0.231635),
        ([10, 20, 30], {"bandwidth": 1, "weights": [0, 2, 0]}, 20, 0.398942),
        ([-5000, 0, 5000], {"bandwidth": 5000}, 0, 0.294295 / 5000),
        ([*normal_quantiles(200), 1e6], {"bandwidth": 0.3}, 0, 0.380216),
        (np.array([10, 20, 30, 120], np.uint8), {"bandwidth": 10}, np.uint8(20), 0.022072),
        ([[0, 0]], {"kernel": "cosine", "radius": 1}, [0, 0], 0.687985),
        ([[0] * 4], {"kernel": "cosine", "radius": 1}, [0] * 4, 0.683859),
        ([0, 1, 2], {"kernel": "epanechnikov", "radius": 1}, 0.5, 0.375),
        ([0, 1, 2], {"kernel": "epanechnikov", "radius": 1}, 9, 0),
        ([[0] * 3], {"kernel": "box", "radius": 0.5, "product": True}, [0.4] * 3, 1),
    ],
)
def test_known_values(data, options, point, expected):
    found = parzen.kde(data, **options).pdf(point)
    assert np.ndim(found) == 0
    assert found == pytest.approx(expected, rel=2e-5)


def test_far_tail_and_quantile():
    d = parzen.kde([0, 1, 2], bandwidth=1)
    np.testing.assert_allclose(d.logpdf([12, 52]), [-52.017523, -1252.017551], atol=1e-6)
    assert d.sf(12) == pytest.approx(2.54e-24, rel=1e-4)
    assert d.probability(12, 13) == pytest.approx(2.54e-24, rel=1e-3)
    assert parzen.kde([-5, -2, 0, 1, 3], bandwidth=1).ppf(0.01) == pytest.approx(-6.644870)


@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "triweight", "exponential"])
@pytest.mark.parametrize("kind", ["normal", "tied", "heavy"])
@pytest.mark.parametrize("count", [20, 20_000])
def test_ppf_inverts_the_nearer_tail(count, kind, kernel):
    data, rng = awkward_data(kind, 300, 1), np.random.default_rng(1)
    p = np.concatenate([[1e-9, 1e-4, 0.5, 1 - 1e-9], rng.random(count)])
    x = parzen.kde(data, bandwidth=0.1, kernel=kernel).ppf(p)
    p, x = p[:1500], x[:1500]
    below, above = (f(data, x, 0.1, kernel=kernel) for f in (reference.logcdf, reference.logsf))
    found, expected = np.where(p > 0.5, above, below), np.log(np.minimum(p, 1 - p))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def test_ppf_at_the_ends():
    assert parzen.kde([0, 1], bandwidth=1).ppf([0, 1]).tolist() == [-np.inf, np.inf]
    compact = parzen.kde([0, 1], radius=2, kernel="biweight")
    np.testing.assert_allclose(compact.ppf([0, 1e-300, np.nan, 1]), [-2, -2, np.nan, 3])
    assert parzen.kde([0], bandwidth=1).ppf(1e-300) == pytest.approx(stats.norm.ppf(1e-300))
    many = np.linspace(0, 1, 20_001)
    np.testing.assert_allclose(
        parzen.kde([0], bandwidth=1).ppf(many), stats.norm.ppf(many), 0, 1e-4
    )


@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "exponential"])
@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_default_grid_has_unit_mass(kind, dim, kernel):
    grid = parzen.kde(awkward_data(kind, 300, dim), bandwidth=0.3, kernel=kernel).grid()
    assert integral(grid) == pytest.approx(1, abs=0.01)
    assert grid.values.min() >= 0


def test_default_grid_shows_the_bulk_beside_an_outlier():
    d = parzen.kde([*normal_quantiles(200), 1e6], bandwidth=0.3)
    grid = d.grid()
    assert not grid.even
    assert grid.values.max() == pytest.approx(0.380216, rel=1e-3)
    with pytest.raises(InputError, match="apart"):
        d.grid(512)
    assert d.grid(5, (-1, 1)).axes[0].tolist() == [-1, -0.5, 0, 0.5, 1]


@pytest.mark.parametrize("product", [False, True])
@pytest.mark.parametrize("kernel", KERNELS)
def test_samples_have_the_stated_moments_and_box_mass(kernel, product):
    data, weights = [[0, 0, 1], [1, 2, 0], [3, 1, 1]], [1, 2, 5]
    covariance = np.diag([1, 0.5, 2]) + 0.3 * (not product)
    d = parzen.kde(data, covariance=covariance, kernel=kernel, product=product, weights=weights)
    draws = d.sample(200_000, rng=0)
    spread = np.cov(np.transpose(data), aweights=weights, bias=True) + covariance
    np.testing.assert_allclose(np.cov(draws.T), spread, atol=0.04)
    np.testing.assert_allclose(d.var(), np.diag(spread))
    np.testing.assert_allclose(d.mean(), np.average(data, axis=0, weights=weights))
    inside = ((draws > [0, -np.inf, 0]) & (draws < [3, 2, 9])).all(axis=1).mean()
    assert d.probability([0, None, 0], [3, 2, 9]) == pytest.approx(inside, abs=0.004)


def test_box_mass_of_a_correlated_gaussian():
    data, covariance = awkward_data("normal", 30, 2), [[0.3, 0.25], [0.25, 0.3]]
    normal = stats.multivariate_normal(cov=covariance)
    expected = np.mean([normal.cdf([1, 2] - row, lower_limit=[-1, 0] - row) for row in data])
    d = parzen.kde(data, covariance=covariance)
    assert d.probability([-1, 0], [1, 2]) == pytest.approx(expected, rel=1e-4)
    assert d.probability(None, None) == pytest.approx(1)


def test_box_mass_of_a_disc():
    d = parzen.kde([[0, 0]], kernel="uniform", radius=1)
    segment = (np.pi / 3 - np.sqrt(3) / 4) / np.pi
    found = d.probability(
        [[0, 0], [0.5, -9], [-0.1, -0.1], [0.8, 0.8]], [[9, 9], [9, 9], [0, 0], [1, 1]]
    )
    np.testing.assert_allclose(found, [0.25, segment, 0.01 / np.pi, 0], atol=3e-5)


@pytest.mark.parametrize("scale", [1e-150, 1e-12, 1e12, 1e150])
@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
def test_shift_and_scale(kernel, scale):
    x, q = normal_quantiles(500), np.linspace(-3, 3, 300)
    plain = parzen.kde(x, kernel=kernel)
    moved = parzen.kde((x + 7) * scale, kernel=kernel)
    np.testing.assert_allclose(moved.pdf((q + 7) * scale) * scale, plain.pdf(q), atol=2e-6)
    assert moved.ppf(0.1) / scale - 7 == pytest.approx(plain.ppf(0.1), rel=1e-4)


def test_counts_repeat_rows_and_the_scale_of_weights_is_idle():
    x, counts, q = [1.0, 2, 4], np.array([3, 1, 6]), np.linspace(0, 5, 9)
    expanded = parzen.kde(np.repeat(x, counts), bandwidth=0.5)
    counted = parzen.kde(x, counts=counts, bandwidth=0.5)
    assert counted.n == expanded.n == 10
    assert counted.var() == pytest.approx(expanded.var())
    np.testing.assert_allclose(np.repeat(counted.leave_one_out(), counts), expanded.leave_one_out())
    for scale in (1e-300, 1e300):
        weighted = parzen.kde(x, weights=counts * scale, bandwidth=0.5)
        np.testing.assert_allclose(weighted.pdf(q), expanded.pdf(q))


def test_an_estimate_owns_its_data_and_pickles():
    x = awkward_data("heavy", 2000, 2)
    d, q = parzen.kde(x, bandwidth=0.3), x[:500].copy()
    x[:] = 0
    found = d.pdf(q)
    assert found.max() < 0.2
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(d)).pdf(q), found)
    with pytest.raises(AttributeError, match="immutable"):
        d.bandwidth = 1


def test_queries_that_are_not_finite():
    d, q = parzen.kde([0, 1], bandwidth=1), [np.nan, -np.inf, np.inf]
    np.testing.assert_array_equal(d.pdf(q), [np.nan, 0, 0])
    np.testing.assert_array_equal(d.cdf(q), [np.nan, 0, 1])
    assert d.pdf([]).shape == (0,)


def logistic(u):
    return np.exp(u) / (1 + np.exp(u)) ** 2


def test_own_kernel():
    x, q = np.array([0.0, 1, 5]), np.linspace(-30, 9, 14)
    d, exact = (
        parzen.kde(x, bandwidth=0.7, kernel=logistic),
        stats.logistic(x, 0.7 * 3**0.5 / np.pi),
    )
    np.testing.assert_allclose(d.pdf(q), exact.pdf(q[:, None]).mean(axis=1), rtol=1e-7)
    np.testing.assert_allclose(d.cdf(q), exact.cdf(q[:, None]).mean(axis=1), rtol=1e-7)
    assert d.cdf(d.ppf(0.2)) == pytest.approx(0.2)
    assert d.sample(20_000, rng=0).var() == pytest.approx(d.var(), rel=0.03)
    assert integral(d.grid()) == pytest.approx(1, abs=1e-3)


def test_own_compact_kernel_as_a_product():
    def tent(u):
        return np.maximum(1 - np.abs(u) / 3, 0) / 3

    x, options = awkward_data("normal", 50, 2), {"radius": 1.0, "product": True}
    own, built_in = (parzen.kde(x, kernel=k, **options) for k in (tent, "triangular"))
    np.testing.assert_allclose(own.pdf(x), built_in.pdf(x))
    np.testing.assert_allclose(own.leave_one_out(), built_in.leave_one_out())
    assert own.probability([0, 0], [1, 2]) == pytest.approx(built_in.probability([0, 0], [1, 2]))


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([], {}, "empty"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        ([[1, 2], [3]], {}, "data"),
        (["a", "b"], {}, "data"),
        ([1 + 2j, 3], {}, "data"),
        ([1, 2, np.nan, np.nan], {}, "2 of 4"),
        ([1, np.inf], {"missing": "drop"}, "infinite"),
        ([1, 2], {"bandwidth": 0}, "above 0"),
        ([1, 2], {"bandwidth": -1.0}, "above 0"),
        ([1, 2], {"bandwidth": 1, "radius": 1}, "only one"),
        ([1, 2], {"radius": 1}, "no edge"),
        ([1, 2], {"weights": [1, -1]}, "negative"),
        ([1, 2], {"weights": [0, 0]}, "weight 0"),
        ([1, 2], {"weights": [1]}, "each of the 2 rows"),
        ([1, 2], {"counts": [1, 0.5]}, "whole"),
        ([1, 2], {"kernel": "gausian"}, "Did you mean 'gaussian'"),
        ([1, 2], {"bandwidth": "silvermann"}, "Did you mean 'silverman'"),
        ([1, 2], {"tol": 0.1}, "0.001"),
        ([1, 2], {"algorithm": "sweep"}, "lattice"),
        ([[1, 2]], {"covariance": [[1, 2], [2, 1]]}, "positive definite"),
        ([1, 2], {"kernel": lambda u: np.exp(-u * u)}, "mass is 1.77"),
        ([1, 2], {"kernel": lambda u: np.exp(-u) * (u > 0)}, "even"),
        ([1, 2], {"kernel": lambda u: (3 - u * u) / 2 * stats.norm.pdf(u)}, "negative"),
        ([1, 2], {"kernel": stats.cauchy.pdf}, "variance"),
    ],
)
def test_bad_input(data, options, words):
    with pytest.raises(InputError, match=words):
        parzen.kde(data, **options)


def test_bad_queries():
    d = parzen.kde([[0, 1], [1, 0]], bandwidth=1)
    for call, words in [
        (lambda: d.pdf([1, 2, 3]), "2-D"),
        (lambda: d.cdf([1, 2]), "1-D"),
        (lambda: d.grid(10**6), "limit"),
        (lambda: d.sample(10**12), "limit"),
        (lambda: d.probability([1, 1], [0, 2]), "swap"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


@pytest.mark.parametrize("far", [1e15, -1e300])
def test_the_default_grid_passes_over_a_kernel_that_floats_cannot_resolve(far):
    grid = parzen.kde(np.append(awkward_data("normal", 1000, 1), far), bandwidth=0.1).grid()
    assert np.trapezoid(grid.values, grid.axes[0]) == pytest.approx(1, abs=0.01)
