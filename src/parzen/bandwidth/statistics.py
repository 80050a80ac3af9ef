"""Weighted statistics of a sample's axes.

With counts, each equals the usual statistic of the expanded rows. With weights, Kish's effective
size stands for n. Nothing overflows or underflows unless the result itself does.
"""

from collections.abc import Sequence

import numpy as np

from parzen.arrays import Floats, Ints
from parzen.inputs.sample import Sample

_CACHED_VALUES = 1 << 15
_SORTED_WHOLE = 1 << 16  # longer columns are cut down before they are sorted


def mean(sample: Sample) -> Floats:
    """The mean of each axis."""
    rows = len(sample.points)
    shares = np.broadcast_to(1 / rows, rows) if sample.shares is None else sample.shares
    centre = sum(shares[part].copy() @ sample.points[part] for part in _blocks(sample))
    return np.clip(centre, sample.low, sample.high)


def scatter(sample: Sample) -> tuple[Floats, Floats]:
    """The standard deviations (divisor n - 1) and correlation matrix; a constant axis has 0s."""
    products, unit = _centred_products(sample, crossed=True)
    spread = np.sqrt(np.diag(products))
    divisor = np.where(spread > 0, spread, 1)
    return spread * unit, products / divisor / divisor[:, None]


def standard_deviations(sample: Sample) -> Floats:
    """The standard deviation of each axis, with divisor n - 1."""
    squares, unit = _centred_products(sample, crossed=False)
    return np.sqrt(squares) * unit


def covariance(sample: Sample) -> Floats:
    """The covariance matrix, with divisor n - 1."""
    deviations, correlation = scatter(sample)
    return correlation * deviations * deviations[:, None]


def quantiles(sample: Sample, levels: Sequence[float]) -> Floats:
    """(levels, dim) quantiles of R's and NumPy's default type 7."""
    result = np.empty((len(levels), sample.dim))
    for axis, column in enumerate(sample.points.T):
        if sample.shares is None and len(column) > _SORTED_WHOLE:
            result[:, axis] = [_long_quantile(column, level) for level in levels]
        else:
            values, order = sort_with(column, sample.shares is not None)
            shares = None if sample.shares is None else sample.shares[order]
            result[:, axis] = sorted_quantiles(values, shares, sample.n_effective, levels)
    return result


def robust_deviations(sample: Sample, normal_iqr: float = 1.349) -> Floats:
    """min(sd, IQR / normal_iqr) on each axis, or the sd where the quartiles coincide."""
    deviations = standard_deviations(sample)
    lower, upper = quantiles(sample, (0.25, 0.75))
    return np.where(upper > lower, np.minimum(deviations, (upper - lower) / normal_iqr), deviations)


def spread_rows(rows: int, most: int) -> Ints | slice:
    """At most `most` rows, one from each equal stretch, at fixed places with no period."""
    if rows <= most:
        return slice(None)
    edges = np.arange(most + 1) * rows // most
    within = np.random.default_rng(0).random(most) * np.diff(edges)
    return edges[:-1] + within.astype(np.int64)


def sort_with(values: Floats, ordering: bool) -> tuple[Floats, Ints | slice]:
    """`values` in order, and that order if `ordering`, which takes several times as long."""
    if not ordering:
        return np.sort(values), slice(None)
    order = np.argsort(values)
    return values[order], order


def sorted_quantiles(
    values: Floats, shares: Floats | None, n: float, levels: Sequence[float]
) -> list[float]:
    """Type 7 quantiles: the mean of the values that hold the mass from (n-1)p/n to 1/n above."""
    if shares is None:
        return [_interpolate(values, (len(values) - 1) * level) for level in levels]
    ends = np.cumsum(shares)
    ends *= n / ends[-1]
    found = []
    for level in levels:
        start = (n - 1) * level
        # The slack keeps round-off in the running sum from drawing in a far neighbour.
        slack = min(1e-12 * n, 0.25)
        first, last = np.searchsorted(ends[:-1], (start + slack, start + 1 - slack))
        beyond = start + 1 - ends[first:last]
        found.append(float(values[first] + beyond @ np.diff(values[first : last + 1])))
    return found


def _blocks(sample: Sample) -> list[slice]:
    step = max(256, _CACHED_VALUES // sample.dim)
    return [slice(start, start + step) for start in range(0, len(sample.points), step)]


def _centred_products(sample: Sample, crossed: bool) -> tuple[Floats, Floats]:
    """The covariances, or the variances alone, in a unit for each axis that comes second."""
    # Any centre amid the rows will do, since the rest of the mean is taken off below.
    some = (
        sample
        if sample.weights is not None
        else sample.take(slice(0, None, sample.rows // 999 + 1))
    )
    centre = mean(some)[:, None]
    unit = np.where(sample.high > sample.low, sample.high - sample.low, 1.0)
    first = second = np.zeros(1)
    for part in _blocks(sample):
        # Axes become rows, which NumPy works along many times faster than narrow columns.
        offsets = np.subtract(sample.points[part].T, centre, order="C")
        offsets /= unit[:, None]
        weighted = offsets if sample.shares is None else offsets * sample.shares[part]
        first = first + weighted.sum(axis=1)
        second = second + (weighted @ offsets.T if crossed else np.vecdot(weighted, offsets))
    if sample.shares is None:
        first, second = first / len(sample.points), second / len(sample.points)
    second = second - (np.outer(first, first) if crossed else first * first)
    n = sample.n_effective
    return second * (n / (n - 1) if n > 1 else 1.0), unit


def _interpolate(values: Floats, rank: float) -> float:
    below = int(rank)
    value = float(values[below])
    return value if rank == below else value + (rank - below) * (float(values[below + 1]) - value)


def _long_quantile(column: Floats, level: float) -> float:
    """Sorts only the values between two bounds that a subsample puts around the answer."""
    some = np.sort(column[spread_rows(len(column), _SORTED_WHOLE // 2)])
    middle, margin = int(level * len(some)), 3 * int(len(some) ** 0.5)
    low = some[middle - margin] if middle >= margin else -np.inf
    high = some[middle + margin] if middle + margin < len(some) else np.inf
    rank, between = (len(column) - 1) * level, []
    for start in range(0, len(column), _CACHED_VALUES):
        block = np.ascontiguousarray(column[start : start + _CACHED_VALUES])
        reached = block >= low
        rank -= len(block) - np.count_nonzero(reached)
        between.append(block[reached & (block <= high)])
    near = np.sort(np.concatenate(between))
    if 0 <= rank <= len(near) - 1:
        return _interpolate(near, rank)
    return _interpolate(np.sort(column), (len(column) - 1) * level)
