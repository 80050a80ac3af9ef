import pickle

import numpy as np
import pandas as pd
import pytest

import parzen
from parzen import InputError
from parzen.estimators.histogram import Histogram
from parzen.estimators.tally import Tally
from parzen.inputs.sample import read_sample
from parzen.sums.bins import Bins
from reference import KINDS, R, awkward_data, normal_quantiles, r_data

RULES = ["auto", "sturges", "scott", "fd", "cv"]


def mass(estimate):
    grid = estimate.grid()
    values = grid.values
    for axis in grid.axes[::-1]:
        values = np.trapezoid(values, axis)
    return values


@pytest.mark.parametrize("bins", [1, 7, 10, 256, 5000])
@pytest.mark.parametrize("limits", [None, (-1.3, 2.1)])
def test_a_count_gives_numpys_edges_counts_and_density(bins, limits):
    x = np.round(np.random.default_rng(0).standard_normal(3001), 2)
    h = parzen.histogram(x, bins=bins, limits=limits)
    counts, edges = np.histogram(x, bins, limits)
    assert np.array_equal(h.edges, edges)
    assert np.array_equal(h.counts, counts)
    assert h.outside == len(x) - counts.sum()
    assert ("outside" in h.note) == (limits is not None)
    np.testing.assert_allclose(h.heights, np.histogram(x, edges, density=True)[0])


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("even", [True, False])
def test_values_on_and_beside_edges_fall_as_in_numpy(dim, even):
    rng = np.random.default_rng(dim)
    edges = np.linspace(-0.3, 0.9, 13) if even else np.sort(rng.normal(size=13))
    values = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)])
    x, w = rng.choice(values, (2000, dim)), rng.random(2000)
    for weights in (None, w):
        h = parzen.histogram(x, bins=[edges] * dim, weights=weights)
        np.testing.assert_allclose(h.counts, np.histogramdd(x, [edges] * dim, weights=weights)[0])
        assert h.outside == ((x < edges[0]) | (x > edges[-1])).any(axis=1).sum()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("rule", RULES)
def test_rules_count_every_row_and_have_unit_mass(kind, dim, rule):
    x = awkward_data(kind, 500, dim)
    h = parzen.histogram(x, bins=rule)
    assert np.array_equal(h.counts, np.histogramdd(x, [h.edges] if dim == 1 else h.edges)[0])
    assert h.counts.sum() == 500
    assert mass(h) == pytest.approx(1, abs=1e-3)
    assert mass(parzen.histogram(x, bins=rule, shifts=3)) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("name", R["samples_1d"])
def test_rules_give_rs_bin_counts(name):
    entry = R["samples_1d"][name]
    x = r_data(entry)
    for rule, key in (("sturges", "Sturges"), ("scott", "scott"), ("fd", "FD")):
        found = parzen.histogram(x, bins=rule).counts.size
        assert found == entry[f"nclass_{key}"]["value"], rule


def test_cross_validation_resolves_what_the_rules_blur():
    rng = np.random.default_rng(1)
    x = rng.choice([0, 10, 20], 3000) + 0.2 * rng.standard_normal(3000)
    assert 0.04 < parzen.histogram(x, bins="cv").width < 0.25


@pytest.mark.parametrize("options", [{}, {"width": 1}, *({"bins": rule} for rule in RULES)])
@pytest.mark.parametrize("far", [1e15, -1e15, 1e300])
def test_an_outlier_costs_few_bins_and_leaves_the_bulk_resolved(options, far):
    h = parzen.histogram([1, 2, 3, 4, 5, far], **options)
    assert h.counts.sum() == 6
    assert h.counts.size < 20
    h = parzen.histogram(np.append(normal_quantiles(2000), far), **options)
    assert h.pdf(0.01) == pytest.approx(0.39, abs=0.06)
    assert mass(h) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("levels", "step"), [(7, 1), (50, 1), (173, 5), (64, 0.1)])
def test_rounded_data_make_no_comb(rule, levels, step):
    h = parzen.histogram(np.repeat(np.arange(levels), 300) * step, bins=rule)
    if step % 1 and rule not in ("auto", "cv") and h.note:
        assert "rounded to 0.1" in h.note
    else:
        assert len(set(h.counts[1:-1])) <= 1
        assert h.counts.min() > 0


def test_width_and_origin_set_the_edges():
    h = parzen.histogram([0.1, 0.3, 0.3, 0.5], width=0.1)
    assert h.edges.tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert h.counts.tolist() == [1, 0, 2, 0, 1]
    assert parzen.histogram([0, 2], width=1, origin=0.75).edges.tolist() == [
        -0.25,
        0.75,
        1.75,
        2.75,
    ]


def test_a_small_weight_survives_a_huge_one():
    h = parzen.histogram([0.5, 1.5], bins=[0, 1, 2], weights=[1e17, 1])
    assert h.counts.tolist() == [1e17, 1]
    assert h.sf(1) == pytest.approx(1e-17, rel=1e-12, abs=0)
    h = parzen.histogram([0.5, 0.6, 1.5], bins=[0, 1, 2], weights=[1e17, 1, 3])
    assert np.exp(h.leave_one_out()[0]) == pytest.approx(0.25)


@pytest.mark.parametrize("rule", RULES)
def test_counts_equal_the_expanded_rows_and_weights_have_no_scale(rule):
    rng = np.random.default_rng(2)
    x, counts = rng.standard_normal(200), rng.integers(0, 5, 200)
    a = parzen.histogram(x, bins=rule, counts=counts)
    b = parzen.histogram(np.repeat(x, counts), bins=rule)
    np.testing.assert_allclose(a.edges, b.edges)
    assert np.array_equal(a.counts, b.counts)
    assert a.n == b.n
    a, b = (parzen.histogram(x, bins=rule, weights=counts * scale) for scale in (1, 1e-200))
    np.testing.assert_allclose(a.heights, b.heights)


@pytest.mark.parametrize("dim", [1, 2])
def test_shifts_average_the_shifted_histograms(dim):
    rng = np.random.default_rng(3)
    x, q = rng.standard_normal((300, dim)), rng.uniform(-5, 5, (500, dim))
    origins = np.stack(np.meshgrid(*[np.arange(4) / 8] * dim), axis=-1).reshape(-1, dim)
    each = [parzen.histogram(x, width=0.5, origin=list(origin)).pdf(q) for origin in origins]
    h = parzen.histogram(x, width=0.5, shifts=4)
    np.testing.assert_allclose(h.pdf(q), np.mean(each, axis=0), atol=1e-14)
    assert mass(parzen.histogram(x, limits=[(-1, 1)] * dim, shifts=4)) == pytest.approx(1)


@pytest.mark.parametrize("shifts", [1, 3])
@pytest.mark.parametrize("dim", [1, 2])
def test_leave_one_out_equals_refitting(shifts, dim):
    rng = np.random.default_rng(4)
    x, w, c = rng.standard_normal((30, dim)), rng.random(30), rng.integers(1, 3, 30)
    options = {"bins": 6, "limits": [(-1.5, 3)] * dim, "shifts": shifts, "weights": w}
    refits = [parzen.histogram(x, counts=c - (np.arange(30) == i), **options) for i in range(30)]
    expected = np.ravel([refit.logpdf(row) for refit, row in zip(refits, x, strict=True)])
    np.testing.assert_allclose(parzen.histogram(x, counts=c, **options).leave_one_out(), expected)


def test_distribution_methods_match_scipy():
    from scipy.stats import rv_histogram

    x, edges = awkward_data("normal", 400, 1)[:, 0], [-5, -1, 0, 0.1, 2, 4]
    h, peer = parzen.histogram(x, bins=edges), rv_histogram(np.histogram(x, edges), density=False)
    q, p = np.linspace(-6, 6, 50), np.linspace(0, 1, 41)
    for method in ("pdf", "cdf", "sf"):
        np.testing.assert_allclose(getattr(h, method)(q), getattr(peer, method)(q), atol=1e-14)
    np.testing.assert_allclose(h.ppf(p), peer.ppf(p), atol=1e-12)
    np.testing.assert_allclose(h.probability(q, q + 1), peer.cdf(q + 1) - peer.cdf(q), atol=1e-14)
    assert (h.mean(), h.var()) == pytest.approx((peer.mean(), peer.var()))
    assert np.mean(h.sample(20000, rng=0) < 1) == pytest.approx(peer.cdf(1), abs=0.01)


def test_boxes_and_draws_above_one_dimension():
    h = parzen.histogram([[0.5, 0.5], [1.5, 0.5], [1.5, 3]], bins=[[0, 1, 2], [0, 1, 5]])
    assert h.probability([0.5, None], [None, 2]) == pytest.approx((0.5 + 1 + 0.25) / 3)
    np.testing.assert_allclose(h.sample(20000, rng=0).mean(axis=0), h.mean(), atol=0.03)


def test_dates_come_back_as_dates():
    days = np.datetime64("2024-01-01") + np.array([0, 0, 1, 3])
    h = parzen.histogram(pd.Series(days, name="day"), width=np.timedelta64(1, "D"))
    assert h.counts.tolist() == [2, 1, 0, 1]
    assert h.edges[0] == days[0]
    assert h.pdf(days[0]) == pytest.approx(0.5 / 86400)


def test_a_large_input_is_counted_in_place_to_the_same_result(monkeypatch):
    x = awkward_data("normal", 5000, 1)[:, 0].astype(np.float32)
    copied = parzen.histogram(x, bins=9, limits=(-2, 2))
    monkeypatch.setattr("parzen.estimators.histogram._COPIED_VALUES", 10)
    h = parzen.histogram(x, bins=9, limits=(-2, 2))
    assert h.describe() == copied.describe()
    assert np.array_equal(h.leave_one_out(x), copied.leave_one_out())
    with pytest.raises(InputError, match="pass them again"):
        h.leave_one_out()
    with pytest.raises(InputError, match="same rows"):
        h.leave_one_out(x[1:])
    x[7] = np.nan
    with pytest.raises(InputError, match="1 of 5000"):
        parzen.histogram(x, bins=9, limits=(-2, 2))


def test_tallies_of_chunks_add_up():
    x, bins = awkward_data("normal", 900, 1), Bins([np.linspace(-2, 2, 9)])
    first, second = (Tally.of(read_sample(part), bins) for part in (x[:100], x[100:]))
    h = Histogram(first + second, read_sample(x).space)
    assert h.describe() == parzen.histogram(x, bins=8, limits=(-2, 2)).describe()
    assert np.array_equal(h.counts, np.histogram(x, 8, (-2, 2))[0])


def test_it_owns_its_data_and_pickles():
    x = np.arange(20.0)
    h = parzen.histogram(x)
    scores = h.leave_one_out()
    x[:] = 0
    copy = pickle.loads(pickle.dumps(h))
    assert np.array_equal(copy.leave_one_out(), scores)
    for array in (copy.counts, copy.edges, copy.heights):
        assert not array.flags.writeable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 0}, "bins is 0"),
        ({"bins": 10**12}, "past the limit"),
        ({"shifts": 10**9}, "shifts"),
        ({"width": 1e-12, "limits": (0, 5)}, "past the limit"),
        ({"bins": "sturgis"}, "Did you mean 'sturges'"),
        ({"bins": [2, 1]}, "increase"),
        ({"bins": 3, "width": 1}, "only one"),
        ({"width": -1}, "width"),
        ({"limits": (8, 9)}, "No row"),
        ({"limits": (8, 9), "bins": 3}, "No row"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        parzen.histogram([1.0, 2, 3], **options)


def test_modes_and_thresholds_are_those_of_the_steps():
    heights = [1, 4, 4, 2, 2, 3, 3, 6, 0, 5]
    h = parzen.histogram((np.arange(10) + 0.5) / 10, bins=10, limits=(0, 1), counts=heights)
    np.testing.assert_allclose(h.modes(), [0.75, 0.95, 0.2])
    np.testing.assert_allclose(h.threshold([0.2, 0.21, 0.99]), np.array([6, 5, 1]) / 3)
    assert parzen.histogram([[0, 0], [0, 0], [3, 3]], width=1).modes().tolist() == [
        [0.5, 0.5],
        [3.5, 3.5],
    ]
    with pytest.raises(InputError, match="flat"):
        h.gradient(0.5)


@pytest.mark.parametrize("shifts", [1, 3])
def test_marginals_and_conditionals_follow_from_the_joint(shifts):
    x = awkward_data("normal", 2000, 3)
    h, q = (parzen.histogram(x, width=[1, 0.5, 2], shifts=shifts), x[:50])
    alone = parzen.histogram(x[:, [2, 0]], width=[2, 1], shifts=shifts)
    np.testing.assert_allclose(h.marginal([2, 0]).pdf(q[:, [2, 0]]), alone.pdf(q[:, [2, 0]]))
    joint = h.pdf(np.column_stack([np.full(50, 0.2), q[:, 1], np.full(50, -1)]))
    np.testing.assert_allclose(
        h.conditional({2: -1, 0: 0.2}).pdf(q[:, 1]), joint / alone.pdf([-1, 0.2])
    )
    with pytest.raises(InputError, match="No row"):
        h.conditional({0: 99})


@pytest.mark.parametrize("weights", [None, np.full(4000, 0.1)])
def test_the_band_is_binomial(weights):
    h = parzen.histogram(normal_quantiles(4000), width=0.5, weights=weights)
    lower, upper = h.band([0.2, 99], rng=0)
    share = h.pdf(0.2) / 2
    assert upper[0] - lower[0] == pytest.approx(
        7.84 * np.sqrt(share * (1 - share) / 4000), rel=0.15
    )
    assert upper[1] == 0
