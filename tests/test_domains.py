"""Bounds, circles and the gamma kernel against known values; and readings of an estimate."""

import numpy as np
import pytest
from scipy import stats

import parzen
import reference
from reference import R, awkward_data, column

EXPONENTIAL = stats.expon.ppf((np.arange(500) + 0.5) / 500)


@pytest.mark.parametrize("options", [{}, {"debias": True}, {"adaptive": True}, {"bandwidth": 0.27}])
def test_an_edge_keeps_its_height(options):
    d = parzen.kde(EXPONENTIAL, bounds=(0, None), **options)
    assert d.pdf(0) == pytest.approx(1, rel=0.05)
    assert (d.pdf(-1e-9), d.cdf(0), d.ppf(0)) == (0, 0, 0)
    assert d.sample(1000, rng=0).min() >= 0


def test_a_wrapped_kernel():
    d = parzen.kde([350, 355, 5, 10], period=360, bandwidth=10)
    np.testing.assert_allclose(d.pdf([0, 360, -720]), 0.0297018, rtol=1e-5)
    assert d.probability(350, 10) == pytest.approx(d.cdf(10) + d.sf(350))


@pytest.mark.parametrize("entry", R["circular"]["wind"]["density"])
def test_von_mises_matches_r(entry):
    options = {"period": 2 * np.pi, "kernel": "vonmises", "bandwidth": entry["kappa"] ** -0.5}
    d = parzen.kde(column("wind.csv", "direction"), **options)
    np.testing.assert_allclose(d.pdf(entry["points"]), entry["density_per_radian"], atol=1e-6)


def test_a_week_runs_from_monday():
    saturdays = np.datetime64("2024-01-06T12") + np.arange(9) * np.timedelta64(7, "D")
    d = parzen.kde(saturdays, period=np.timedelta64(7, "D"), bandwidth=np.timedelta64(2, "h"))
    assert d.bounds[0].item().strftime("%a %H:%M") == "Mon 00:00"
    assert d.cdf(d.bounds[0] + np.timedelta64(5 * 24 + 12, "h")) == pytest.approx(0.5)
    ax = d.plot()
    ax.figure.canvas.draw()
    assert ax.get_xticklabels()[5].get_text() == "Sat"


def test_the_gamma_shape_is_cross_validated():
    x = np.random.default_rng(0).gamma(3, 2, 200)

    def likelihood(a):
        heights = stats.gamma.pdf(x[:, None], a, scale=x / a)
        return np.log((heights.sum(axis=1) - heights.diagonal()) / 199).sum()

    d = parzen.kde(x, kernel="gamma")
    assert likelihood(d.shape) > max(map(likelihood, np.geomspace(2, 60, 60))) - 0.01
    assert d.pdf(3) == pytest.approx(stats.gamma.pdf(3, d.shape, scale=x / d.shape).mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (1.5, None)}, "outside bounds"),
        ({"bounds": (1, 9), "boundary": "log"}, "on a bound"),
        ({"boundary": "log"}, "needs a bound"),
        ({"kernel": "vonmises"}, "give period"),
        ({"kernel": "gamma", "bandwidth": 1}, "Give shape"),
        ({"shape": 3}, "only kernel='gamma'"),
        ({"period": 4, "bounds": (0, 5)}, "one period apart"),
        ({"period": 4, "bandwidth": 90}, "same units"),
        ({"adaptive": "yes"}, "True or False"),
    ],
)
def test_bad_domains(options, message):
    with pytest.raises(parzen.InputError, match=message):
        parzen.kde([1, 2, 3], **options)


def test_modes_and_thresholds_of_known_shapes():
    np.testing.assert_allclose(parzen.kde([0, 0, 10], bandwidth=1).modes(), [0, 10], atol=1e-4)
    line, plane = parzen.kde([0], bandwidth=1), parzen.kde([[0, 0]], bandwidth=1)
    assert line.threshold(0.95) == pytest.approx(stats.norm.pdf(1.959964), rel=1e-3)
    np.testing.assert_allclose(
        plane.threshold([0.5, 0.95]), np.divide([0.5, 0.05], 2 * np.pi), rtol=0.01
    )


def test_modes_match_r():
    entry = R["samples_2d"]["faithful"]
    d = parzen.kde(reference.r_data(entry), covariance=entry["Hpi"]["value"])
    np.testing.assert_allclose(d.modes()[::-1], entry["kms"]["Hpi"]["modes"], rtol=2e-3)


def test_contours_do_not_depend_on_the_plot_s_limits():
    from parzen.estimators.picture import layer_of

    d = parzen.kde(awkward_data("normal", 300, 2))
    assert layer_of(d, [(0, 1), (0, 1)], [0.95]).levels == layer_of(d, None, [0.95]).levels


@pytest.mark.parametrize("simultaneous", [False, True])
def test_bands_cover_the_smoothed_density(simultaneous):
    at, rng, covered = np.linspace(-2, 2, 9), np.random.default_rng(0), []
    smoothed = stats.norm.pdf(at, scale=np.hypot(1, 0.35))
    for _ in range(120):
        d = parzen.kde(rng.normal(size=300), bandwidth=0.35)
        lower, upper = d.band(at, 0.9, rng, simultaneous=simultaneous, resamples=60)
        inside = (lower <= smoothed) & (smoothed <= upper)
        covered.append(inside.all() if simultaneous else inside.mean())
    assert np.mean(covered) == pytest.approx(0.9, abs=0.06)
