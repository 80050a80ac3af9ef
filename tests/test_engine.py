"""The accuracy contract, for every kernel, dimension and algorithm, against the plain sum."""

import mpmath
import numpy as np
import pytest

import reference
from parzen.inputs.sample import read_sample
from parzen.kernels import get_kernel
from parzen.sums.kernel_sum import KernelSum
from parzen.sums.options import usable_algorithms
from reference import KERNELS, KINDS, awkward_data

TOLS = [1e-3, 1e-6, 1e-8, 1e-10, 0]
H = 0.3137


def engine(data, kernel="gaussian", covariance=None, weights=None, counts=None, **options):
    sample = read_sample(data, weights=weights, counts=counts)
    factor = H * np.eye(sample.dim) if covariance is None else np.linalg.cholesky(covariance)
    return KernelSum(sample, get_kernel(kernel), factor, **options)


def queries_for(data, seed=1):
    """On rows, near them, in the tails, and very far out."""
    rng = np.random.default_rng(seed)
    rows = data[rng.integers(len(data), size=160)]
    rows[::7], rows[1::7] = data.min(axis=0), data.max(axis=0)
    return rows + rng.standard_normal(rows.shape) * rng.choice([0, 0.05, 0.3, 1, 3, 40], (160, 1))


def assert_logs_close(found, expected, tol):
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    error = np.abs(found[finite] - expected[finite])
    assert (error <= max(100 * tol, 1e-11) + 1e-14 * np.abs(expected[finite])).all(), error.max()


def check_contract(data, kernel, tols=TOLS, **options):
    queries, dim = queries_for(data), data.shape[1]
    bandwidth = None if "covariance" in options else H
    if bandwidth and kernel in reference.COMPACT and data.min() > 1e9:
        # A row within a few ulps of the radius adds nothing, by design; the plain sum counts it.
        widths = H, H - 1e-6 * dim
        logs = [reference.log_kernels(data, queries, h, kernel, **options) for h in widths]
        queries = queries[(np.isinf(logs[0]) == np.isinf(logs[1])).all(axis=1)]
    expected = reference.logpdf(data, queries, bandwidth, kernel=kernel, **options)
    for algorithm in usable_algorithms(get_kernel(kernel), dim):
        for tol in tols:
            sums = engine(data, kernel, tol=tol, algorithm=algorithm, **options)
            assert_logs_close(sums.logpdf(queries), expected, tol)
            density = sums.pdf(queries)
            assert density.min() >= 0
            allowed = max(tol if dim <= 3 else 100 * tol, 1e-12) * np.exp(expected.max())
            assert np.abs(density - np.exp(expected)).max() <= allowed, (algorithm, tol)


@pytest.mark.parametrize("dim", [1, 2, 3, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_gaussian(kind, dim):
    check_contract(awkward_data(kind, 3000, dim), "gaussian")


@pytest.mark.parametrize("dim", [1, 2, 4])
@pytest.mark.parametrize("kernel", KERNELS[1:])
def test_other_kernels(kernel, dim):
    for kind in KINDS:
        data = awkward_data(kind, 1500, dim)
        check_contract(data, kernel, [1e-3, 1e-10])
        if dim > 1:
            check_contract(data, kernel, [1e-6], product=True)


@pytest.mark.parametrize("dim", [2, 3, 6])
@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "exponential", "biweight"])
def test_full_covariance(kernel, dim):
    covariance = H**2 * (0.2 * np.eye(dim) + 0.8)
    for kind in ["heavy", "clustered", "shifted"]:
        check_contract(awkward_data(kind, 1500, dim), kernel, [1e-6, 0], covariance=covariance)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "exponential"])
def test_weights_of_any_range(kernel, dim):
    weights = 10 ** np.random.default_rng(2).uniform(-30, 0, 2000)
    check_contract(awkward_data("heavy", 2000, dim), kernel, [1e-6], weights=weights)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("tol", TOLS[:-1])
def test_lattice_on_one_point_which_is_its_worst_case(dim, tol):
    rng = np.random.default_rng(3)
    data = np.vstack([np.full(dim, -1.0), rng.random(dim)])
    queries = data[1] + H * rng.standard_normal((3000, dim)) * rng.choice([0.3, 2], (3000, 1))
    options = {"weights": [1e-30, 1]}
    expected = reference.logpdf(data, queries, H, **options)
    sums = engine(data, tol=tol, algorithm="lattice", **options)
    error = np.abs(sums.pdf(queries) - np.exp(expected)).max() / np.exp(expected.max())
    assert tol / 1000 < error <= tol  # the lower bound shows that the lattice did the work
    assert_logs_close(sums.logpdf(queries), expected, tol)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("kind", ["clustered", "heavy"])
def test_many_patches_and_threads(kind, dim):
    data = awkward_data(kind, 100_000, dim)
    queries = np.vstack([queries_for(data)[:60], data[:5000]])
    sums = engine(data, threads=3)
    expected = reference.logpdf(data, queries[:90], H)
    assert_logs_close(sums.logpdf(queries)[:90], expected, 1e-6)
    peak = np.exp(expected.max())
    np.testing.assert_allclose(sums.pdf(queries)[:90], np.exp(expected), rtol=0, atol=1e-6 * peak)
    if dim == 1:
        expected = reference.logsf(data, queries[:90], H)
        assert_logs_close(sums.log_tail(queries[:, 0], True)[:90], expected, 1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", KINDS)
def test_tails(kind, kernel):
    data = awkward_data(kind, 1500, 1)
    x = queries_for(data)[:, 0]
    for weights in (None, 10 ** np.random.default_rng(4).uniform(-12, 0, len(data))):
        for upper, exact in enumerate([reference.logcdf, reference.logsf]):
            expected = exact(data, x, H, kernel=kernel, weights=weights)
            for tol in TOLS:
                sums = engine(data, kernel, weights=weights, tol=tol)
                assert_logs_close(sums.log_tail(x, bool(upper)), expected, tol)
                found = sums.tail(x, bool(upper))
                np.testing.assert_allclose(found, np.exp(expected), max(100 * tol, 1e-10), 1e-300)


@pytest.mark.parametrize("x", [-7.0, -12.0, -1e3, -1e8])
def test_far_tails_against_mpmath(x):
    data = [0.0, 0.01, 2.0]
    with mpmath.workdps(50):
        cdf = mpmath.log(sum(mpmath.ncdf(x, mpmath.mpf(p), H) for p in data) / 3)
        pdf = mpmath.log(sum(mpmath.npdf(x, mpmath.mpf(p), H) for p in data) / 3)
    assert engine(data).log_tail(np.array([x]), False)[0] == pytest.approx(float(cdf), rel=1e-13)
    assert engine(data).logpdf(np.array([[x]]))[0] == pytest.approx(float(pdf), rel=1e-13)


@pytest.mark.parametrize("dim", [1, 2, 4])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "exponential"])
@pytest.mark.parametrize("kind", ["tied", "heavy"])
def test_leave_one_out(kind, kernel, dim):
    data, rng = awkward_data(kind, 600, dim), np.random.default_rng(5)
    logs = reference.log_kernels(data, data, H, kernel)
    uneven = np.append(1e17, rng.random(599))
    for weights, counts in [(None, None), (uneven, None), (None, rng.integers(1, 4, 600))]:
        unit = np.ones(600) if weights is None else weights
        kept = unit * ((1 if counts is None else counts) - np.eye(600))
        expected = [reference.log_mean(logs[i : i + 1], kept[i])[0] for i in range(600)]
        for algorithm in usable_algorithms(get_kernel(kernel), dim):
            sums = engine(data, kernel, weights=weights, counts=counts, algorithm=algorithm)
            assert_logs_close(sums.leave_one_out(), np.array(expected), 1e-6)


@pytest.mark.parametrize(("dim", "product"), [(1, False), (2, False), (3, False), (2, True)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_log_gradient_matches_differences(kernel, dim, product):
    data = awkward_data("heavy", 1000, dim)
    queries = data[:40] + 0.0731
    options = {"product": product, "covariance": H**2 * (np.eye(dim) + 0.5 * (not product))}

    def exact(at):
        return reference.logpdf(data, at, kernel=kernel, **options)

    steps = 2.0**-24 * np.eye(dim)
    expected = np.transpose([exact(queries + s) - exact(queries - s) for s in steps]) * 2.0**23
    for algorithm in usable_algorithms(get_kernel(kernel), dim):
        found = engine(data, kernel, algorithm=algorithm, **options).log_gradient(queries)
        np.testing.assert_allclose(found, expected, atol=5e-4)


@pytest.mark.parametrize("algorithm", ["sweep", "tree", "direct"])
@pytest.mark.parametrize("offset", [0, 1000, 1.7e9])
def test_support_is_open_on_rounded_data(algorithm, offset):
    data = np.repeat(np.round(offset + 0.1 * np.arange(50), 1), 200)
    sample, uniform = read_sample(data), get_kernel("uniform")
    sums = KernelSum(sample, uniform, np.array([[0.3 / uniform.unit(1)]]), algorithm=algorithm)
    np.testing.assert_allclose(sums.pdf(np.unique(data)[5:-5, None]), 5 / 50 / 0.6, rtol=1e-12)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight", "exponential"])
@pytest.mark.parametrize("dim", [1, 2])
def test_values_at_the_end_of_the_float_range_do_no_harm(kernel, dim):
    bulk = awkward_data("normal", 2000, dim)
    data = np.vstack([bulk, np.full((1, dim), 1.7e308), np.full((1, dim), -1.7e308)])
    covariance = H**2 * (np.eye(dim) + 0.5)
    options = {"kernel": kernel, "covariance": covariance}
    alone = reference.pdf(np.zeros((1, dim)), np.zeros(dim), **options)
    expected = np.concatenate([reference.pdf(bulk, bulk[:50], **options) * 2000, alone, alone])
    for algorithm in usable_algorithms(get_kernel(kernel), dim):
        found = engine(data, algorithm=algorithm, **options).pdf(np.vstack([bulk[:50], data[-2:]]))
        np.testing.assert_allclose(found * 2002, expected, atol=1e-6 * expected.max())


@pytest.mark.parametrize("kernel", KERNELS[1:])
@pytest.mark.parametrize("kind", KINDS)
def test_few_queries_among_many_points(kind, kernel):
    data = np.round(awkward_data(kind, 20_000, 1), 2)
    weights = np.random.default_rng(6).random(len(data)) if kind in ("heavy", "tied") else None
    queries = np.vstack([queries_for(data), np.repeat(data[:70], 2, axis=0)])
    found = engine(data, kernel, weights=weights).pdf(queries)
    expected = engine(data, kernel, weights=weights, algorithm="direct", tol=0).pdf(queries)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9 * expected.max())
    assert not found[expected == 0].any()


def test_sorted_points_and_queries():
    data = np.sort(awkward_data("normal", 20_000, 1), axis=0)
    sums, some = engine(data), slice(None, None, 211)
    assert_logs_close(sums.logpdf(data)[some], reference.logpdf(data, data[some], H), 1e-6)
    found = sums.log_tail(data[:, 0], False)[some]
    assert_logs_close(found, reference.logcdf(data, data[some], H), 1e-6)
