"""The k-nearest-neighbour density (Loftsgaarden and Quesenberry, 1965)."""

import math
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth.statistics import spread_rows, standard_deviations
from parzen.errors import InputError, choice, positive, whole
from parzen.estimators.balls import Balls
from parzen.estimators.base import Density
from parzen.estimators.grid import check_node_count, default_size, even_axis
from parzen.inputs.sample import Sample, read_sample
from parzen.inputs.sources import is_lazy
from parzen.threads import thread_count

_SCORED_ROWS = 1 << 14  # in cross-validation above 1-D, where each costs a search
_PATIENCE = 4  # values of k past the best one before the search ends


def knn(
    data: Any,
    *,
    k: int | str | None = None,
    k1: float = 1.0,
    scale: Any = None,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> "KNN":
    """The density k / (n V), where V is the volume of the ball that holds the k nearest rows.

    Args:
        k: The number of neighbours, or "cv" to cross-validate it.
        k1: Without `k`, it is floor(k1 sqrt(n)).
        scale: What each axis is divided by before distances are taken, or "std". The density
            stays in the data's own units.
        weights: Each row's relative importance. The neighbours' share of it replaces k / n.
        counts: How many times each row was observed.
        missing: "raise", or "drop" to leave out the rows with a missing value.
        threads: How many cores to use; all by default.
    """
    k1, threads = positive("k1", k1), thread_count(threads)
    if k is not None and k1 != 1:
        raise InputError("k and k1 each set the number of neighbours; give only one.")
    if is_lazy(data):
        raise InputError("knn needs all the rows in memory; compute the data, or use kde.")
    sample = read_sample(data, weights=weights, counts=counts, missing=missing, threads=threads)
    balls = Balls(sample, _read_scale(scale, sample), threads)
    if isinstance(k, str):
        choice("rule for k", k, ("cv",))
        return KNN(balls, _cross_validate(balls))
    wanted = max(k1 * math.sqrt(sample.n) + 1e-9, 1) // 1 if k is None else whole("k", k)
    if not wanted <= sample.n:
        name = "k1" if k is None else "k"
        raise InputError(f"k is {wanted:,.0f}, above the {sample.n:,} observations; lower {name}.")
    return KNN(balls, int(wanted))


class KNN(Density):
    """A k-nearest-neighbour density. It is no distribution, since its integral diverges."""

    def __init__(self, balls: Balls, k: int) -> None:
        super().__init__(balls.sample.space, balls.sample.n, balls.sample.n_effective)
        self._balls, self._sample, self._k = balls, balls.sample, k

    @property
    def k(self) -> int:
        return self._k

    @property
    def scale(self) -> Any:
        """What each axis is divided by: a float in 1-D, and one for each axis above."""
        return self._per_axis(self._balls.scale)

    @property
    def note(self) -> str:
        if (tied := self._balls.most_tied) < max(self.k, 2):
            return ""
        return (
            f"Up to {tied:,} observations share a point and k is {self.k:,}, so the density "
            "spikes beside such points. Raise k, or use kde or histogram."
        )

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"k": self.k, "scale": np.asarray(self.scale).tolist()}

    def _pdf(self, points: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self._logpdf(points))

    def _logpdf(self, points: Floats) -> Floats:
        return _log_density(*self._balls.around(points, self.k))

    def _leave_one_out(self) -> Floats:
        return _log_density(*self._balls.around_rows(slice(None), min(self.k, self.n - 1)))

    def _replicates(self, points: Floats, resamples: int, rng: np.random.Generator) -> Floats:
        """The true mass of a ball has a beta distribution, whatever the density."""
        n, share = self.n_effective, self.k / self.n
        masses = rng.beta(n * share, n * (1 - share) + 1, (resamples, len(points)))
        return masses * (self._pdf(points) / share)

    def _marginal(self, axes: list[int]) -> "KNN":
        """The estimate on those columns alone, with the same k."""
        columns, balls = self._sample.columns(axes), self._balls
        return KNN(Balls(columns, balls.scale[axes], balls.threads), self.k)

    def _threshold(self, masses: Floats) -> Floats:
        raise self._meaningless("threshold")

    def _meaningless(self, method: str) -> InputError:
        cause = "its tails fall so slowly that its integral diverges"
        if method in ("gradient", "modes", "conditional"):
            cause = "it has a corner, often a peak, wherever the k-th neighbour changes"
        return InputError(f"A k-NN estimate has no {method}: {cause}. Use kde for that.")

    def _extent(self) -> Floats:
        low, high = self._sample.low, self._sample.high
        margin = np.where(high > low, high / 10 - low / 10, np.maximum(self.scale, abs(low) / 1e9))
        return np.array([low - margin, high + margin]).T

    def _default_axes(self) -> tuple[list[Floats], bool]:
        """Even nodes, but where far rows would starve the bulk, most go to it."""
        size, points = default_size(self.dim), self._sample.points
        check_node_count([size] * self.dim)
        marks = np.quantile(points[spread_rows(len(points), 1 << 16)], np.linspace(0, 1, 33), 0)
        axes, even = [], True
        for (low, high), inner in zip(self._extent().tolist(), marks.T, strict=True):
            knots = np.unique(np.append(inner, (low, high)))
            resolved = high - low <= max(size, 256) / 2 * np.median(np.diff(knots))
            axes.append(even_axis(low, high, size) if resolved else _crowded_at(knots, size))
            even &= bool(resolved)
        return axes, even


def _crowded_at(knots: Floats, size: int) -> Floats:
    """Nodes whose spacing grows with their distance from the nearest of the sorted knots."""
    halves = np.diff(knots) / 2
    usual = np.median(halves)
    # On this stretched line, even places are the knots and odd ones lie halfway between two.
    places = np.append(0, np.cumsum(np.repeat(np.log1p(halves / usual), 2)))
    at = np.linspace(0, places[-1], size)
    nearest = places.searchsorted(at, "right") // 2
    offsets = at - places[2 * nearest]
    return np.unique(knots[nearest] + np.sign(offsets) * np.expm1(abs(offsets)) * usual)


def _log_density(log_volume: Floats, share: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(share) - log_volume)


def _read_scale(scale: Any, sample: Sample) -> Floats:
    if not isinstance(scale, str):
        return frozen(sample.space.lengths(1.0 if scale is None else scale, "scale"))
    choice("scale", scale, ("std",))
    deviations = standard_deviations(sample)
    if not deviations.all():
        label = sample.space.labels[int(deviations.argmin())]
        raise InputError(f"scale is 'std', but {label} is constant; drop it, or give numbers.")
    return frozen(deviations)


def _cross_validate(balls: Balls) -> int:
    """The k with the best leave-one-out likelihood, less the estimate's mass over the data.

    Likelihood alone would always choose the least k, whose estimate has the most mass. That mass
    is summed over each row's nearest-neighbour ball, times k / (k - 1) because that neighbour is
    one of the k and so hides the estimate's noise.
    """
    sample = balls.sample
    if sample.n < 3:
        raise InputError(f"k='cv' needs at least 3 observations; there are {sample.n}.")
    rows = spread_rows(len(sample.points), _SCORED_ROWS * (16 if sample.dim == 1 else 1))
    shares, counts = (None if a is None else a[rows] for a in (sample.shares, sample.counts))
    unweighted = Sample.of(sample.points, sample.counts, sample.counts)
    plain = balls if sample.weights is None else Balls(unweighted, balls.scale, balls.threads)
    log_cells = -_log_density(*plain.around_rows(rows, 1))
    # A k within the ties would make spikes, unless one value holds so much that any k does.
    k = balls.most_tied + 1 if balls.most_tied < sample.n / 2 else 2
    best, worse = (math.inf, k), 0
    while k < sample.n and worse < _PATIENCE:
        logs = _log_density(*balls.around_rows(rows, k))
        with np.errstate(over="ignore"):
            mass = np.average(np.exp(logs + log_cells), weights=counts) * k / (k - 1)
        best = min(best, (float(mass - np.average(logs, weights=shares)), k))
        worse = 0 if best[1] == k else worse + 1
        k = math.ceil(k * 1.3)
    return best[1]
