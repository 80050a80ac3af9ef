"""Options compose: each combination against the plain formula, through each method."""

import itertools
import pickle

import numpy as np
import pytest

import parzen
from domain_reference import Estimate

INF = np.inf
# The first axis's domain: the arguments, its ends, and whether it is a circle.
DOMAINS = {
    "open": ({}, (-INF, INF)),
    "linear": ({"bounds": (0, 4)}, (0, 4)),
    "linear above": ({"bounds": (None, 4)}, (-INF, 4)),
    "reflect": ({"bounds": (0, 4), "boundary": "reflect"}, (0, 4)),
    "log": ({"bounds": (0, None), "boundary": "log"}, (0, INF)),
    "logit": ({"bounds": (0, 4), "boundary": "log"}, (0, 4)),
    "circle": ({"period": 4}, (0, 4)),
}
REFINED = ["plain", "adaptive", "debias", "both"]


def build(kernel, dim, domain, refined, weighted, n=40, **options):
    """The estimate and its reference. A second axis is bounded below, and a third is a circle."""
    rng = np.random.default_rng(n + dim)
    data = np.column_stack([4 * rng.beta(1, 2.5, n), rng.gamma(1.5, 1, n), rng.uniform(0, 3, n)])
    data, h = data[:, :dim], np.array([0.3, 0.45, 0.35])[:dim]
    arguments, first = DOMAINS[domain]
    others = domain != "open"
    ends = [first, (0, INF) if others else first, (0, 3) if others else first][:dim]
    circles = [k for k, is_one in ((0, domain == "circle"), (2, others and dim == 3)) if is_one]
    shared = {
        "kernel": kernel.removesuffix(" product"),
        "product": kernel.endswith("product"),
        "boundary": arguments.get("boundary", "linear"),
        "weights": rng.lognormal(size=n) if weighted else None,
        "adaptive": refined in ("adaptive", "both"),
        "debias": refined in ("debias", "both"),
    }
    if others:
        options["bounds"] = [arguments.get("bounds"), (0, None), None][:dim]
        options["period"] = [arguments.get("period"), None, 3][:dim]
    width = {"shape": h[0] ** -2} if kernel == "gamma" else {"bandwidth": h}
    return parzen.kde(data, **width, **shared, **options), Estimate(
        data, h, ends, circles, **shared
    )


def cases(kernels, dims):
    """Every kernel, dimension and domain, with the other options in turn; the Gaussian gets all."""
    turns = list(itertools.product(REFINED, (False, True)))
    found, turn = [], 0
    for kernel, dim, domain in itertools.product(kernels, dims, DOMAINS):
        if kernel == "gamma" and (dim, domain) != (1, "log"):
            continue
        if kernel == "vonmises" and domain != "circle" and (dim < 3 or domain == "open"):
            continue
        if kernel.endswith("product") and dim == 1:
            continue
        turn += 3
        every = dim == 1 and kernel in ("gaussian", "gamma", "vonmises")
        found += [(kernel, dim, domain, *rest) for rest in (turns if every else [turns[turn % 8]])]
    return pytest.mark.parametrize(("kernel", "dim", "domain", "refined", "weighted"), found)


KERNELS = ["gaussian", "epanechnikov", "exponential", "uniform", "tricube product"]
KERNELS += ["vonmises", "gamma"]


def assert_logs_close(found, expected, tolerance=1e-4):
    assert np.array_equal(np.isfinite(found), np.isfinite(expected))
    finite = np.isfinite(expected)
    np.testing.assert_allclose(found[finite], expected[finite], rtol=1e-7, atol=tolerance)


@cases(KERNELS, (1, 2, 3))
def test_densities(kernel, dim, domain, refined, weighted):
    d, exact = build(kernel, dim, domain, refined, weighted, n=40 if dim < 3 else 12)
    queries = np.random.default_rng(1).uniform(-0.5, 4.5, (24, dim))
    queries[:3, 0], queries[3:9] = (0, 4, 9), exact.data[:6] + 0.01
    logs = exact.logpdf(queries)
    assert_logs_close(d.logpdf(queries), logs)
    assert np.abs(d.pdf(queries) - np.exp(logs)).max() <= 1e-6 * np.exp(logs.max())
    assert_logs_close(d.leave_one_out(), exact.leave_one_out())
    assert np.array_equal(pickle.loads(pickle.dumps(d)).pdf(queries), d.pdf(queries))
    assert d.probability(None, None) == pytest.approx(1, abs=1e-3 if dim > 1 else 1e-9)
    if kernel != "uniform":
        steps = 1e-6 * np.eye(dim)[:, None, :]
        slopes = (exact.pdf(queries[3:9] + steps) - exact.pdf(queries[3:9] - steps)) / 2e-6
        found = d.gradient(queries[3:9]).reshape(6, dim)
        np.testing.assert_allclose(found.T.ravel(), slopes, atol=1e-4 * np.abs(slopes).max())


@cases(KERNELS, (1,))
def test_distributions(kernel, dim, domain, refined, weighted):
    d, exact = build(kernel, dim, domain, refined, weighted)
    # Midpoints of cells that crowd at both ends integrate a spike at a bound too.
    low, high = d.ppf([1e-10, 1 - 1e-10])
    edges = low + (high - low) * np.sin(np.linspace(0, np.pi / 2, 20001)) ** 2
    if domain == "log":
        edges = np.geomspace(low, high, 20001)
    x = (edges[1:] + edges[:-1]) / 2
    assert np.abs(d.pdf(x[::199]) - exact.pdf(x[::199])).max() <= 1e-6 * d.pdf(x).max()
    pieces = d.pdf(x) * np.diff(edges)
    error = 2e-3 if kernel == "uniform" else 2e-5
    np.testing.assert_allclose(d.cdf(edges[1::400]), pieces.cumsum()[::400], atol=error)
    np.testing.assert_allclose(d.sf(edges[1::400]), 1 - pieces.cumsum()[::400], atol=error)
    p = np.array([1e-9, 0.01, 0.5, 0.9])
    np.testing.assert_allclose(d.cdf(d.ppf(p)), p, rtol=1e-4)
    assert d.probability(*d.ppf([0.2, 0.7])) == pytest.approx(0.5, rel=1e-4)

    draws = np.sort(d.sample(8000, rng=0))
    assert np.abs(d.cdf(draws[::80]) - np.arange(100) / 100).max() < 0.03
    grid = d.grid()
    assert np.trapezoid(grid.values, grid.axes[0]) == pytest.approx(1, abs=0.01)
    assert pieces[d.pdf(x) >= d.threshold(0.8)].sum() == pytest.approx(0.8, abs=0.002 + 30 * error)
    if domain == "circle":
        resultant = pieces @ np.exp(0.5j * np.pi * x)
        mean, variance = np.angle(resultant) % (2 * np.pi), -2 * np.log(np.abs(resultant))
        mean, variance = mean * 2 / np.pi, variance * (2 / np.pi) ** 2
    else:
        mean, variance = pieces @ x, pieces @ (x - pieces @ x) ** 2
    assert d.mean() == pytest.approx(mean, rel=5 * error)
    if (kernel, domain) != ("exponential", "log"):  # whose tail holds much of the variance
        assert d.var() == pytest.approx(variance, rel=10 * error)
    if kernel != "uniform":
        assert d.pdf(d.modes()[0]) >= d.pdf(x[x > 1e-3]).max() * (1 - 1e-4)


@cases(KERNELS, (2,))
def test_slices_and_boxes(kernel, dim, domain, refined, weighted):
    d, _ = build(kernel, dim, domain, refined, weighted, n=15)
    error = 0.01 if kernel == "uniform" else 5e-4
    edges = np.linspace(0.2, 1.4, 161)
    x = (edges[1:] + edges[:-1]) / 2
    box = d.grid(160, [(x[0], x[-1])] * 2).values.mean() * 1.2**2
    assert d.probability([0.2, 0.2], [1.4, 1.4]) == pytest.approx(box, abs=error)
    draws = d.sample(4000, rng=0)
    assert ((draws > 0.2) & (draws < 1.4)).all(axis=1).mean() == pytest.approx(box, abs=0.03)
    separable = kernel in ("gaussian", "vonmises", "tricube product")
    for axis, corners in enumerate([([0.2, None], [1.4, None]), ([None, 0.2], [None, 1.4])]):
        if not separable and (domain.startswith("linear") or (domain, axis) == ("circle", 0)):
            with pytest.raises(parzen.InputError, match="reflect"):
                d.marginal([axis])
            continue
        strip = d.marginal([axis]).probability(0.2, 1.4)
        assert strip == pytest.approx(d.probability(*corners), abs=5e-4)
    if separable:
        joint = d.pdf(np.column_stack([x, np.full(160, 0.7)]))
        expected = joint / d.marginal([1]).pdf(0.7)
        np.testing.assert_allclose(d.conditional({1: 0.7}).pdf(x), expected, atol=1e-5)
    else:
        with pytest.raises(parzen.InputError, match="product=True"):
            d.conditional({1: 0.7})
