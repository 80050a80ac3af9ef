"""The k-nearest-neighbour density (Loftsgaarden and Quesenberry, 1965)."""

import math
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth.statistics import quantiles, spread_rows, standard_deviations
from parzen.errors import InputError, choice, positive, whole
from parzen.estimators.balls import Balls
from parzen.estimators.base import Density
from parzen.estimators.grid import check_node_count, default_size, even_axis
from parzen.inputs.sample import Sample, read_sample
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

    def _meaningless(self, method: str) -> InputError:
        return InputError(
            f"A k-NN estimate has no {method}: its tails fall so slowly that its integral "
            "diverges. Use parzen.kde or parzen.histogram for that."
        )

    def _extent(self) -> Floats:
        low, high = self._sample.low, self._sample.high
        margin = np.where(high > low, high / 10 - low / 10, np.maximum(self.scale, abs(low) / 1e9))
        return np.array([low - margin, high + margin]).T

    def _default_axes(self) -> tuple[list[Floats], bool]:
        """Even nodes, but where far rows would starve the bulk, most go to it."""
        size, axes, even = default_size(self.dim), [], True
        check_node_count([size] * self.dim)
        levels = quantiles(self._sample, np.linspace(0, 1, 17).tolist())
        for (low, high), marks in zip(self._extent().tolist(), levels.T, strict=True):
            if high - low <= size / 4 * np.median(np.diff(marks)) or marks[4] == marks[12]:
                axes.append(even_axis(low, high, size))
                continue
            some = self._sample.points[spread_rows(len(self._sample.points), 1 << 16), len(axes)]
            knots = np.concatenate([[low], np.quantile(some, np.linspace(0, 1, 65)), [high]])
            # Gaps grow from each knot, so that the fall beside a cluster is drawn too.
            steps = np.diff(knots := np.unique(knots)) / 2
            usual = np.median(steps)
            reach = np.append(0, np.cumsum(np.repeat(np.log1p(steps / usual), 2)))
            at = np.linspace(0, reach[-1], size)
            knot = reach.searchsorted(at, "right").clip(max=len(reach) - 1) // 2
            offset = at - reach[2 * knot]
            axes.append(np.unique(knots[knot] + np.sign(offset) * np.expm1(abs(offset)) * usual))
            even = False
        return axes, even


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
