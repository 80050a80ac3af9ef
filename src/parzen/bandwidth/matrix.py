"""The plug-in selector above 1-D: a whole covariance matrix, or one bandwidth an axis.

As in Duong and Hazelton (2003), the rows are sphered, two stages of round pilots estimate the
integrals of products of second derivatives, and the asymptotic error is minimised over matrices.
Integrals here omit the Gaussian's factor (2 pi)^(-dim / 2), which cancels.
"""

import math

import numpy as np

from parzen.arrays import Floats, Ints, row_keys
from parzen.bandwidth import rules
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.rows import equal_or, images, pick, thinned
from parzen.bandwidth.selection import axis_deviations
from parzen.bandwidth.statistics import quantiles
from parzen.bandwidth.ties import rounding_steps
from parzen.sums.condense import condense
from parzen.sums.pair_moments import Moments, Sources, pair_cost

MOST_SHAPED = 6  # dimensions; above, the data's own shape is only scaled
_MOST_CONDENSED = 3  # dimensions; above, nearly every row has a cell to itself
_FEW_ROWS = 512
_MOST_READ = 1 << 20
_MOST_ROWS = 4096  # where they cannot be condensed
_CELL = 0.6  # pilot bandwidths
_BUDGET = 4e7  # nanoseconds for one sum over pairs
# R's Hpi takes its second pilot from the first axis's derivatives alone, which mostly widens it.
# This keeps within about 10% of its answers without depending on the order of the columns.
_CAUTION = 0.18
_NO_TERMS = np.zeros((0, 2), np.int64)


def plugin(problem: Problem) -> Floats:
    reference = rules.robust_factor(problem)
    factor = plug_in(problem.uncorrelated_as(reference), reference, _CAUTION) * problem.kernel_ratio
    return floored(problem, factor, rounding_steps(problem.sample))


def plug_in(problem: Problem, reference: Floats, caution: float = 0.0) -> Floats:
    """A Gaussian kernel's Cholesky factor; `reference` is that of the normal the pilots assume.

    `caution` moves the second pilot that share of the way to the one for normal data.
    """
    dim, size = problem.sample.dim, problem.sample.n_effective
    pairs = _Pairs(problem)
    n = pairs.sample.n_effective

    sixth_pilot = (2 ** (dim / 2 + 5) / ((dim + 6) * n)) ** (1 / (dim + 8))
    radial = pairs.moments(reference * sixth_pilot, _NO_TERMS).radial
    peak = dim * (dim + 2) * (dim + 4)
    third = max(float(radial @ (peak, -3 * peak / dim, 3 * (dim + 4), -1)), 0.1 * peak / n)
    fourth_pilot = sixth_pilot * (2 * dim * (dim + 2) / (n * third)) ** (1 / (dim + 6))
    if_normal = (2 ** (dim / 2 + 4) / ((dim + 4) * n)) ** (1 / (dim + 6))
    pilot = reference * fourth_pilot * (if_normal / fourth_pilot) ** caution

    if dim > MOST_SHAPED:
        radial = pairs.moments(pilot, _NO_TERMS).radial
        shape, bias = np.eye(dim), float(radial[:3] @ (dim * (dim + 2), -2 * (dim + 2), 1))
    else:
        curvature = _curvature(pairs, pilot, problem.diagonal)
        shape = _best_shape(curvature, problem.diagonal)
        bias = np.einsum("ij,ijkl,kl", shape, curvature, shape)
    bias = max(bias, 0.1 * dim * (dim + 2) / n)
    scale: float = (dim * 2 ** (-dim / 2) / (size * bias)) ** (1 / (dim + 4))
    return np.asarray(pilot @ np.linalg.cholesky(shape) * scale)


def floored(problem: Problem, factor: Floats, steps: Floats) -> Floats:
    """The factor, widened along any direction in which it is under half a rounding step."""
    if len(factor) == 1:
        return np.array([[problem.floored(factor[0, 0], steps[0], 0.5)]])
    if not steps.any():
        return factor
    deviations = axis_deviations(factor)
    unit = factor / deviations[:, None]
    directions, needed, _ = np.linalg.svd(np.linalg.solve(unit, np.diag(steps / deviations / 2)))
    if needed[0] <= 1:
        return factor
    problem.note(rules.HALF_STEPS)
    if np.count_nonzero(factor) == len(factor):
        return np.diag(np.maximum(deviations, steps / 2))
    upper = np.linalg.qr((unit @ directions * np.maximum(needed, 1)).T).R
    return np.asarray(deviations[:, None] * upper.T * np.sign(upper.diagonal()))


class _Pairs:
    """Moments over all pairs of rows, each row with itself included, at a bounded cost."""

    def __init__(self, problem: Problem) -> None:
        self._problem, sample = problem, problem.sample
        self.sample = thinned(sample, _MOST_READ if sample.dim <= _MOST_CONDENSED else _MOST_ROWS)
        self._origin = quantiles(thinned(sample, 4 * _MOST_ROWS), [0.5])[0]

    def moments(self, pilot: Floats, terms: Ints) -> Moments:
        sample, threads, dim = self.sample, self._problem.threads, self.sample.dim
        deviations = axis_deviations(pilot)
        whitening = np.linalg.inv(pilot / deviations[:, None]) / deviations
        points, shares = sample.points, equal_or(sample.shares, len(sample.points))
        widening = 1.0
        if dim <= _MOST_CONDENSED and sample.n > _FEW_ROWS:
            # The offset keeps the median, which is often a row, off the cells' edges.
            corner = self._origin + 0.377 * _CELL * pilot.sum(axis=1)
            points, shares = condense(points, sample.shares, corner, whitening / _CELL, threads)
            # Full cells have lost their inner variance, which a wider pilot puts back.
            widening = math.sqrt(1 + _CELL**2 / 6 * (1 - len(points) / sample.n))

        copies, copied = images(self._problem, points, shares, 6 * deviations)
        everything = (np.concatenate([points, copies]) - self._origin) @ (whitening.T / widening)
        weights = np.concatenate([shares, copied])
        sources, queries = Sources(everything, weights), everything[: len(points)]
        visits = np.diff(sources.spans(queries))[:, 0] * (pair_cost(len(terms)) + 0.2 * dim)
        if visits.sum() > _BUDGET:
            rows, times = pick(shares, max(256, int(_BUDGET / (shares @ visits))))
            queries, shares = queries[rows], times / times.sum()
        radial, crossed = sources.moments(queries, shares, terms, threads)

        coinciding = _tied_share(everything[: len(points)], weights[: len(points)])
        radial[0] += coinciding
        if len(terms):
            crossed[0, 0] += coinciding
        shrink = widening ** -(dim + (4 if len(terms) else 6))
        return Moments(radial * shrink, crossed * shrink)


def _tied_share(points: Floats, shares: Floats) -> float:
    """The weight of the pairs that coincide."""
    merged = np.bincount(np.unique(row_keys(points), return_inverse=True)[1], shares)
    return float(merged @ merged)


def _curvature(pairs: _Pairs, pilot: Floats, diagonal: bool) -> Floats:
    """The integrals of f_ij f_kl, in the pilot's units; if `diagonal`, only of f_ii f_kk."""
    dim = len(pilot)
    left, right = np.diag_indices(dim) if diagonal else np.tril_indices(dim)
    terms = np.array([(dim, dim), *zip(left, right, strict=True)], np.int64)
    crossed = np.pad(pairs.moments(pilot, terms).crossed, (0, 1))
    term = np.full((dim, dim), -1)  # a term left out reads the padding
    term[left, right] = term[right, left] = 1 + np.arange(len(left))
    eye, second = np.eye(dim), crossed[0][term]
    # The fourth Hermite tensor: uuuu, less six placings of (I, uu), plus three of (I, I).
    pairing = np.multiply.outer(eye, crossed[0, 0] * eye - second) - np.multiply.outer(second, eye)
    placings = pairing + pairing.transpose(0, 2, 1, 3) + pairing.transpose(0, 2, 3, 1)
    return np.asarray(crossed[term[:, :, None, None], term] + placings)


def _best_shape(curvature: Floats, diagonal: bool) -> Floats:
    """The matrix H of determinant 1 that minimises H : curvature : H.

    There curvature : H is a multiple of H's inverse, and each step goes half way to that.
    """
    root = np.eye(len(curvature))
    for _ in range(40):
        slope = root.T @ np.tensordot(curvature, root @ root.T) @ root
        if diagonal:
            values, vectors = slope.diagonal(), np.eye(len(root))
        else:
            values, vectors = np.linalg.eigh(slope)
        if values.min() <= 0:  # noise, from a sum over only some of the pairs
            break
        logs = np.log(values) - np.log(values).mean()
        root = root @ vectors * np.exp(-logs / 4)
        if np.abs(logs).max() < 1e-4:
            break
    return root @ root.T
