"""The selectors against R, against their own criteria summed in full, and on awkward samples."""

import numpy as np
import pytest
from scipy import optimize, stats

import parzen
import reference
from parzen.bandwidth import METHODS
from parzen.studies.mixtures import MIXTURES
from reference import R, awkward_data, column, normal_quantiles, r_data

SELECTORS = [name for name in METHODS if name != "sqrt"]
SAMPLES = R["samples_1d"]


def select(data, method="auto", **options):
    return parzen.select_bandwidth(data, method, **options).value


def above_floor(x, h):
    return h > 0.6 * np.quantile(np.diff(np.unique(x)), 0.25)


@pytest.mark.parametrize("name", SAMPLES)
def test_matches_r(name):
    entry = SAMPLES[name]
    x = r_data(entry)
    assert select(x, "nrd0") == pytest.approx(entry["bw_nrd0"]["value"], rel=1e-10)
    assert select(x, "scott") == pytest.approx(entry["bw_nrd"]["value"], rel=1e-10)
    assert select(x, "oversmoothed") == pytest.approx(
        1.144 * entry["sd"] * len(x) ** -0.2, rel=1e-3
    )
    expected = {
        "sj": max(entry["bw_SJ_ste"]["unbinned_all_roots"], default=0),
        "dpi": entry["bw_SJ_dpi"]["unbinned"],
    }
    for method, key in (("lscv", "bw_ucv"), ("bcv", "bw_bcv")):
        best = entry[key].get("unbinned_global", {})
        if best.get("at_range_end") == "no":
            expected[method] = best["value"]
    for method, h in expected.items():
        if above_floor(x, h):
            # R's UCV divides by n^2 where the textbook has n (n - 1).
            assert select(x, method) == pytest.approx(h, rel=0.04 if method == "lscv" else 0.005)


@pytest.mark.parametrize("name", R["samples_2d"])
def test_matrices_match_r(name):
    entry = R["samples_2d"][name]
    x = r_data(entry)
    normal = parzen.select_bandwidth(x, "normal").covariance
    np.testing.assert_allclose(normal, entry["Hns"]["value"], rtol=1e-8)
    np.testing.assert_allclose(
        select(x, "plugin"), np.diag(entry["Hpi"]["value"]) ** 0.5, rtol=0.12
    )


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_mlcv_maximises_the_leave_one_out_likelihood(kernel):
    x = np.random.default_rng(0).normal(size=150)

    def loss(h):
        logs = reference.log_kernels(x, x, h, kernel)
        np.fill_diagonal(logs, -np.inf)
        return -reference.log_mean(logs, None).sum()

    best = min(map(loss, np.linspace(0.15, 0.9, 76)))
    assert loss(select(x, "mlcv", kernel=kernel)) < best + 0.01


def test_lscv_minimises_its_criterion():
    x = MIXTURES[5].sample(300, 1)
    gaps = (x[:, None] - x)[~np.eye(300, dtype=bool)]

    def score(h):
        squared = stats.norm.pdf(x[:, None] - x, scale=2**0.5 * h).mean()
        return squared - 2 * stats.norm.pdf(gaps, scale=h).mean()

    best = optimize.minimize_scalar(score, bounds=(0.1, 0.6)).x
    assert select(x, "lscv") == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("method", SELECTORS)
@pytest.mark.parametrize("dim", [1, 2])
def test_follows_shift_and_scale(method, dim):
    x = normal_quantiles(1000) if dim == 1 else awkward_data("normal", 300, 2)
    h = select(x, method)
    for scale in (1e-12, 1e12):
        np.testing.assert_allclose(select(scale * x, method) / scale, h, rtol=2e-3)
    np.testing.assert_allclose(select(x + 1e6, method), h, rtol=2e-3)


@pytest.mark.parametrize("method", METHODS)
def test_counts_repeat_and_zero_weights_delete(method):
    counts = [100, 300, 400, 200]
    expanded = select(np.repeat([1, 2, 3, 4], counts), method)
    assert select([1, 2, 3, 4], method, counts=counts) == pytest.approx(expanded, rel=2e-3)
    x = normal_quantiles(50)
    padded = select(np.append(x, 1000 + x), method, weights=np.repeat([7.0, 0], 50))
    assert padded == pytest.approx(select(x, method), rel=2e-3)


@pytest.mark.parametrize("method", ["mlcv", "lscv", "sj", "isj", "auto"])
def test_ties_hold_the_bandwidth_at_half_a_step(method):
    found = parzen.select_bandwidth(np.repeat([1, 2, 3, 4, 5], [10, 20, 40, 20, 10]), method)
    assert 0.5 <= found.value < 1.5
    assert found.note


@pytest.mark.parametrize("method", SELECTORS)
def test_degenerate_samples(method):
    assert 0 < select([0] * 20 + [3, 8, 20], method) < 20
    for constant in ([5.0] * 4, [0.1] * 7, [1700000000.1] * 7):
        with pytest.raises(parzen.InputError, match="is the same"):
            select(constant, method)


@pytest.mark.parametrize("method", ["auto", "sj", "dpi", "isj", "mlcv", "lscv", "bcv", "silverman"])
def test_an_outlier_changes_little(method):
    x = np.random.default_rng(2).normal(size=500)
    assert select(np.append(x, 1e9), method) == pytest.approx(select(x, method), rel=0.25)


def test_no_root_falls_back_and_says_so():
    found = parzen.select_bandwidth([10, 20, 30, 40, 50], "isj")
    assert 5 < found.value < 15
    assert "rule of thumb" in found.note


@pytest.mark.parametrize("slope", [2, 0.1, -7e5])
def test_collinear_columns_get_a_bandwidth_each(slope):
    t = np.arange(4.0)
    d = parzen.kde(np.column_stack([t, slope * t]))
    assert d.covariance[0, 1] == 0
    assert d.bandwidth[1] == pytest.approx(abs(slope) * d.bandwidth[0], rel=0.01)
    assert "collinear" in d.note


def test_separated_modes():
    x = np.append(normal_quantiles(200), 100 + normal_quantiles(200))
    assert parzen.kde(x).pdf(0) == pytest.approx(0.199, rel=0.15)


@pytest.mark.parametrize(
    ("file", "name", "step"), [("diamonds.csv", "carat", 0.01), ("quakes.csv", "mag", 0.1)]
)
def test_rounded_data_get_no_comb(file, name, step):
    x = column(file, name)
    d, levels = parzen.kde(x), np.arange(x.min(), np.quantile(x, 0.9), step)
    assert d.pdf(levels + step / 2).sum() == pytest.approx(d.pdf(levels).sum(), rel=0.06)
    assert d.bandwidth > 0.6 * step


@pytest.mark.parametrize("method", SELECTORS)
def test_a_circle_has_no_cut(method):
    x = np.degrees(np.random.default_rng(0).vonmises(0, 2, 300))
    found = [select((x + turn) % 360, method, period=360) for turn in (0, 77, 180)]
    np.testing.assert_allclose(found, found[0], rtol=0.01)


def test_accuracy_on_the_marron_wand_mixtures():
    logs = np.zeros((2, len(MIXTURES)))
    for column_, mixture in enumerate(MIXTURES):
        for seed in range(100, 108):
            x = mixture.sample(1000, seed)
            errors = [mixture.ise_of(parzen.kde(x, debias=chosen).pdf) for chosen in (False, True)]
            logs[:, column_] += np.log(np.divide(errors, mixture.best_fixed(x)[1])) / 8
    plain, debiased = np.exp(logs.mean(axis=1))
    assert plain < 1.2
    assert np.exp(logs[0].max()) < 2
    assert debiased < 0.95


@pytest.mark.parametrize("method", ["lscv", "bcv", "isj"])
def test_fine_structure_with_little_mass_is_found(method):
    comb = MIXTURES[13]
    for seed in range(3):
        x = comb.sample(100_000, seed)
        assert select(x, method) == pytest.approx(comb.best_fixed(x)[0], rel=0.25)


def test_the_mixtures_error_is_the_plain_integral():
    mixture, nodes = MIXTURES[9], np.linspace(-6, 6, 4001)
    x = mixture.sample(200, 0)
    parts = zip(mixture.weights, mixture.means, mixture.deviations, strict=True)
    truth = sum(weight * stats.norm.pdf(nodes, mean, sd) for weight, mean, sd in parts)
    expected = np.trapezoid((reference.pdf(x, nodes, 0.1) - truth) ** 2, nodes)
    assert mixture.ise(x, 0.1) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("law", [stats.cauchy(), stats.lognorm(1)])
def test_adaptive_beats_fixed_on_heavy_tails(law):
    nodes, errors = np.linspace(-30, 30, 12001), np.zeros(2)
    for seed in range(8):
        x = law.rvs(2000, random_state=seed)
        for adaptive in (False, True):
            misses = parzen.kde(x, adaptive=adaptive).pdf(nodes) - law.pdf(nodes)
            errors[int(adaptive)] += misses @ misses
    assert errors[1] < errors[0]
