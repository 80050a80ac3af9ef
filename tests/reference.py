"""Plain NumPy answers, and R's, to test against. Nothing here imports the package."""

import csv
import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy import integrate, special

EXAMPLES = Path(__file__).parent.parent / "examples"
R = json.loads((Path(__file__).parent / "data" / "r_values.json").read_text())

PROFILES = {
    "gaussian": lambda r: np.exp(-r * r / 2),
    "exponential": lambda r: np.exp(-r),
    "uniform": lambda r: np.ones_like(r),
    "triangular": lambda r: 1 - r,
    "epanechnikov": lambda r: 1 - r**2,
    "biweight": lambda r: (1 - r**2) ** 2,
    "triweight": lambda r: (1 - r**2) ** 3,
    "tricube": lambda r: (1 - r**3) ** 3,
    "cosine": lambda r: np.cos(np.pi * r / 2),
}
KERNELS = list(PROFILES)
COMPACT = KERNELS[2:]


def column(file, name):
    with (EXAMPLES / file).open(encoding="utf-8") as lines:
        return np.array([float(row[name]) for row in csv.DictReader(lines)])


def r_data(entry):
    """The sample that an entry of R's values was computed on."""
    names = entry.get("columns") or [entry["column"]]
    data = np.column_stack([column(entry["file"], name) for name in names])
    if entry.get("transform", "none") != "none":
        data = np.diff(np.log(data), axis=0)
    return data if "columns" in entry else data[:, 0]


def normal_quantiles(n):
    return special.ndtri((np.arange(n) + 0.5) / n)


def awkward_data(kind, n, dim, seed=0):
    """(n, dim) rows of one of the KINDS, on which a bandwidth near 0.3 is sensible."""
    rng = np.random.default_rng(seed)
    normal = rng.standard_normal((n, dim))
    if kind == "clustered":
        return rng.choice([-3e3, 0, 4, 1e9], (n, 1)) + normal * rng.choice([0.01, 1], (n, 1))
    if kind == "heavy":
        return rng.standard_cauchy((n, dim))
    return {"normal": normal, "tied": np.round(normal), "shifted": normal + 1.7e9}[kind]


KINDS = ["normal", "clustered", "tied", "heavy", "shifted"]


@cache
def constants(kernel, dim):
    """The radial profile's integral, and its standard deviation along an axis."""
    end = 1 if kernel in COMPACT else 60 + 4 * dim

    def moment(k):
        f = PROFILES[kernel]
        return integrate.quad(lambda r: r**k * f(r), 0, end, epsabs=0, epsrel=1e-13, limit=200)[0]

    sphere = 2 * np.pi ** (dim / 2) / special.gamma(dim / 2)
    return sphere * moment(dim - 1), np.sqrt(moment(dim + 1) / moment(dim - 1) / dim)


def log_profile(kernel, r):
    if kernel not in COMPACT:
        return -r * r / 2 if kernel == "gaussian" else -r
    with np.errstate(divide="ignore"):
        return np.log(np.where(r < 1, PROFILES[kernel](np.minimum(r, 1)), 0))


def log_kernels(data, queries, bandwidth=None, kernel="gaussian", product=False, covariance=None):
    """(m, n) logs of each row's normalised kernel at each query."""
    data = np.asarray(data, float).reshape(len(data), -1)
    dim = data.shape[1]
    queries = np.asarray(queries, float).reshape(-1, dim)
    if covariance is None:
        covariance = np.diag(np.broadcast_to(bandwidth, dim) ** 2.0)
    mass, sd = constants(kernel, 1 if product else dim)
    factor = np.linalg.cholesky(covariance) / sd
    u = (queries[:, None, :] - data[None, :, :]) @ np.linalg.inv(factor).T
    if product:
        logs = (log_profile(kernel, np.abs(u)) - np.log(mass)).sum(axis=2)
    else:
        logs = log_profile(kernel, np.sqrt((u * u).sum(axis=2))) - np.log(mass)
    return logs - np.log(np.diag(factor)).sum()


def log_mean(logs, weights):
    weights = np.ones(logs.shape[1]) if weights is None else np.asarray(weights, float)
    with np.errstate(divide="ignore"):
        return special.logsumexp(logs + np.log(weights / weights.sum()), axis=1)


def logpdf(data, queries, bandwidth=None, *, weights=None, **options):
    return log_mean(log_kernels(data, queries, bandwidth, **options), weights)


def pdf(data, queries, bandwidth=None, **options):
    return np.exp(logpdf(data, queries, bandwidth, **options))


def logcdf(data, queries, bandwidth, *, kernel="gaussian", weights=None):
    mass, sd = constants(kernel, 1)
    u = (np.ravel(queries)[:, None] - np.ravel(data)[None, :]) * (sd / bandwidth)
    if kernel == "gaussian":
        return log_mean(special.log_ndtr(u), weights)
    if kernel == "exponential":
        log_beyond = -np.abs(u) - np.log(2)
    else:
        # Gauss-Legendre from |u| to the edge is exact for these profiles.
        nodes, rule = np.polynomial.legendre.leggauss(10)
        half = np.maximum(1 - np.abs(u), 0) / 2
        terms = (w * PROFILES[kernel](1 - half * (1 + t)) for t, w in zip(nodes, rule, strict=True))
        with np.errstate(divide="ignore"):
            log_beyond = np.log(half * sum(terms) / mass)
    return log_mean(np.where(u < 0, log_beyond, np.log1p(-np.exp(log_beyond))), weights)


def logsf(data, queries, bandwidth, **options):
    return logcdf(-np.asarray(data), -np.asarray(queries), bandwidth, **options)
