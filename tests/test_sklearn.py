"""The drop-ins against the classes that they replace, and the estimators for pipelines."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import neighbors
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import reference
from parzen.scipy import gaussian_kde
from parzen.sklearn import (
    DensityClassifier,
    DensityOutlierDetector,
    KernelDensity,
    ModeClustering,
    NeighborsClassifier,
)
from reference import EXAMPLES, R, awkward_data

IRIS = pd.read_csv(EXAMPLES / "iris.csv")
X, Y = IRIS.iloc[:, :4].to_numpy(), IRIS["species"].to_numpy(str)
FAITHFUL = reference.r_data(R["samples_2d"]["faithful"])


@pytest.mark.parametrize(
    "estimator",
    [
        KernelDensity(),
        DensityClassifier(),
        DensityClassifier(naive=True),
        NeighborsClassifier(),
        ModeClustering(),
        DensityOutlierDetector(),
    ],
    ids=repr,
)
def test_passes_check_estimator(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 30


def test_grid_search_with_several_jobs():
    search = GridSearchCV(DensityClassifier(), {"adjust": [0.01, 1, 30]}, n_jobs=2).fit(X, Y)
    assert search.best_score_ > 0.95
    search = GridSearchCV(KernelDensity(), {"bandwidth": [0.01, 0.3, 9]}, n_jobs=2).fit(
        FAITHFUL[:, :1]
    )
    assert search.best_params_ == {"bandwidth": 0.3}


@pytest.mark.parametrize(("n", "dim", "error"), [(200, 1, 1e-12), (200, 3, 1e-12), (6000, 2, 1e-8)])
def test_gaussian_kde_gives_scipy_s_values(n, dim, error):
    x, weights = awkward_data("normal", n, dim).T, np.linspace(1, 2, n)
    ours, theirs = (kind(x, "silverman", weights) for kind in (gaussian_kde, stats.gaussian_kde))
    expected = theirs(x[:, :2000])
    np.testing.assert_allclose(ours(x[:, :2000]), expected, rtol=0, atol=error * expected.max())
    np.testing.assert_allclose(ours.logpdf(9 * x[:, :9]), theirs.logpdf(9 * x[:, :9]), rtol=1e-10)
    np.testing.assert_allclose(ours.covariance, theirs.covariance)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "haversine"])
@pytest.mark.parametrize("kernel", ["gaussian", "tophat", "epanechnikov", "exponential", "linear"])
def test_kernel_density_gives_scikit_learn_s_values(metric, kernel):
    x = awkward_data("normal", 700, 2) * 0.3
    options = {"bandwidth": 0.2, "metric": metric, "kernel": kernel}
    ours, theirs = KernelDensity(**options).fit(x), neighbors.KernelDensity(**options).fit(x)
    np.testing.assert_allclose(ours.score_samples(x[:99]), theirs.score_samples(x[:99]), atol=1e-8)


def test_kernel_density_is_right_where_scikit_learn_is_not():
    x = awkward_data("normal", 3000, 2)
    far = KernelDensity(bandwidth=0.1).fit(x).score_samples([[9, 0]])
    assert far == pytest.approx(reference.logpdf(x, [[9, 0]], 0.1))
    cosine = KernelDensity(kernel="cosine").fit([[0, 0]]).score_samples([[0, 0]])
    assert np.exp(cosine) == pytest.approx(0.687985, abs=1e-6)


@pytest.mark.parametrize("naive", [False, True])
def test_the_classifier_is_bayes_rule(naive):
    priors, queries = np.array([0.2, 0.3, 0.5]), np.vstack([X[::9], X[:1] + 40])
    model = DensityClassifier(bandwidth=0.3, naive=naive, priors=priors).fit(X, Y)
    groups = [[k] for k in range(4)] if naive else [list(range(4))]
    logs = np.log(priors) + np.transpose(
        [
            sum(reference.logpdf(X[name == Y][:, g], queries[:, g], 0.3) for g in groups)
            for name in model.classes_
        ]
    )
    np.testing.assert_allclose(model.predict_proba(queries), special.softmax(logs, 1), atol=1e-4)


def test_beyond_every_compact_kernel_the_priors_decide():
    model = DensityClassifier(kernel="epanechnikov").fit(X[20:], Y[20:])
    np.testing.assert_allclose(model.predict_proba(X[:1] + 99), [[3 / 13, 5 / 13, 5 / 13]])


def test_a_feature_may_be_constant_in_one_class():
    features = np.column_stack([X, np.where(Y == "setosa", 0, X[:, 0] ** 2)])
    assert DensityClassifier().fit(features, Y).score(features, Y) > 0.97


def test_neighbours_vote():
    x = X + awkward_data("normal", 150, 4) / 100
    nearest = Y[np.argsort(pairwise_distances(x[::7] + 0.1, x))[:, :9]]
    shares = [(nearest == name).mean(axis=1) for name in np.unique(Y)]
    found = NeighborsClassifier(k=9).fit(x, Y).predict_proba(x[::7] + 0.1)
    np.testing.assert_allclose(found.T, shares, atol=1e-12)


def test_faithful_has_two_clusters():
    model = ModeClustering().fit(FAITHFUL)
    assert sorted(np.bincount(model.labels_)) == R["samples_2d"]["faithful"]["kms"]["Hpi"]["sizes"]
    np.testing.assert_array_equal(model.predict(FAITHFUL), model.labels_)


def test_clusters_are_where_plain_mean_shift_ends():
    x = awkward_data("normal", 300, 2) + np.arange(300)[:, None] % 3 * [3, 1]
    ends = x
    for _ in range(400):
        ends = special.softmax(reference.log_kernels(x, ends, 0.6), axis=1) @ x
    model = ModeClustering(bandwidth=0.6, min_size=1).fit(x)
    assert np.mean(np.abs(model.cluster_centers_[model.labels_] - ends).max(axis=1) < 1e-3) > 0.98


def test_outliers_have_the_lowest_leave_one_out_densities():
    x = awkward_data("heavy", 200, 2)
    logs = reference.log_kernels(x, x, 0.5)
    np.fill_diagonal(logs, -np.inf)
    flags = DensityOutlierDetector(contamination=0.1, bandwidth=0.5).fit_predict(x)
    assert set(np.flatnonzero(flags == -1)) == set(np.argsort(special.logsumexp(logs, 1))[:20])
