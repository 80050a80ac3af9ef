"""Losses in the lower tail of one series of returns."""

import inspect
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Legendre
from scipy.special import ndtri

from parzen.arrays import Floats
from parzen.errors import InputError, fraction
from parzen.estimators.base import Density
from parzen.estimators.kde import kde
from parzen.risk.series import FEWEST_RETURNS, Series, read_series, too_short

_SERIES_OPTIONS = tuple(inspect.signature(read_series).parameters)[1:]
_ROUND_OFF = 1e-12
_DEEPEST = 1e-15  # the share of the tail's mass that is too far out to change its mean

# Gauss-Lobatto on [0, 1]. Its nodes include the ends, so a step in a rising function always shows.
_NODES = np.concatenate([[-1], Legendre.basis(6).deriv().roots(), [1]])
_RULE = 1 / (42 * Legendre.basis(6)(_NODES) ** 2)
_NODES = (_NODES + 1) / 2


class Loss(NamedTuple):
    """Losses as positive numbers, in the returns' own units."""

    value_at_risk: float
    expected_shortfall: float


@dataclass(frozen=True)
class Assessment:
    """The losses at one level by each method: "kde", "historical" and "normal"."""

    level: float
    losses: dict[str, Loss]
    density: Density  # the smoothed distribution
    returns: Floats  # in order of date


def value_at_risk(returns: Any, level: Any = 0.99, **options: Any) -> Any:
    """The loss that is exceeded with probability 1 - `level`, as a positive number.

    It is minus the quantile of the kernel estimate of `returns`, which run from oldest to newest.

    Args:
        level: The confidence level, or a sequence of them for an array of results.
        prices: True to take log returns of the values first. By default, values that look like
            prices are refused; False accepts them as returns.
        dates: Puts the rows in order. A pandas series' date index does so unasked.
        weighting: "equal"; "decay", which weighs a return by `decay` (0.98) to the power of its
            age; or "cv", which weighs it by sd / mean of the `span` (20) prices up to its date.
        options: Any of `parzen.kde`, such as `bandwidth`. `tol` is 0 unless given.
    """
    tails = 1 - _read_levels(level)
    return _shaped(-smooth(*split_options(returns, options)).ppf(tails))


def expected_shortfall(returns: Any, level: Any = 0.99, **options: Any) -> Any:
    """The mean loss beyond the Value-at-Risk. The arguments are those of `value_at_risk`."""
    tails = 1 - _read_levels(level)
    density = smooth(*split_options(returns, options))
    losses = [_smoothed_loss(density, tail).expected_shortfall for tail in tails.ravel()]
    return _shaped(np.reshape(losses, tails.shape))


def assess(returns: Any, level: float = 0.99, **options: Any) -> Assessment:
    """Both measures, beside the historical and normal methods, which weigh all days alike."""
    tail = 1 - read_level(level)
    series, options = split_options(returns, options)
    density = smooth(series, options)
    days = series.returns
    if series.counts is not None:
        raise InputError("counts has no meaning for the historical method; use weights.")
    cut, z = np.quantile(days, tail), ndtri(tail)
    mean, deviation = days.mean(), days.std(ddof=1)
    beyond = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / tail
    losses = {
        "kde": _smoothed_loss(density, tail),
        "historical": Loss(float(-cut), float(-days[days <= cut].mean())),
        "normal": Loss(float(-mean - z * deviation), float(beyond * deviation - mean)),
    }
    return Assessment(float(level), losses, density, days)


def read_level(level: object) -> float:
    if isinstance(level, numbers.Real) and 50 <= float(level) < 100:
        raise InputError(f"level is {level!r}; give a number between 0 and 1: {level / 100:g}.")
    return fraction("level", level)


def split_options(returns: Any, options: dict[str, Any]) -> tuple[Series, dict[str, Any]]:
    """The series, and the options that are left for `kde`."""
    ours = {name: value for name, value in options.items() if name in _SERIES_OPTIONS}
    rest = {name: value for name, value in options.items() if name not in ours}
    return read_series(returns, **ours), {"tol": 0.0} | rest


def smooth(series: Series, options: dict[str, Any]) -> Density:
    days = len(series.returns)
    widths = [options.get(name) for name in ("bandwidth", "radius", "covariance")]
    selected = all(width is None or isinstance(width, str) for width in widths)
    if selected and (days if series.counts is None else series.counts.sum()) < FEWEST_RETURNS:
        raise too_short(days, FEWEST_RETURNS)
    weights = series.window_weights(days, slice(1))
    weights = None if weights is None else weights[0]
    return kde(series.returns, weights=weights, counts=series.counts, **options)


def _read_levels(level: Any) -> Floats:
    given = np.asarray(level, dtype=object)
    return np.reshape([read_level(one) for one in given.ravel()], given.shape)


def _shaped(values: Any) -> Any:
    return values if np.ndim(values) else float(values)


def _smoothed_loss(density: Density, tail: float) -> Loss:
    """By parts, the tail's mean is its end less the area under the cdf divided by its mass."""
    edges = density.ppf(tail * np.geomspace(_DEEPEST, 1, 16))
    allowed = max(_ROUND_OFF, getattr(density, "tol", 0.0))
    return Loss(float(-edges[-1]), float(_area_under(density, edges, allowed) / tail - edges[-1]))


def _area_under(density: Density, edges: Floats, tolerance: float) -> float:
    """The integral of the cdf, halving each panel until its halves agree with the whole."""

    def areas(starts: Floats, widths: Floats) -> Floats:
        nodes = starts[:, None] + widths[:, None] * _NODES
        return np.asarray(density.cdf(nodes.ravel()).reshape(nodes.shape) @ _RULE * widths)

    starts, widths = edges[:-1], np.diff(edges)
    wholes, settled = areas(starts, widths), 0.0
    # Far from zero, the nodes' own rounding limits what can be asked.
    noise = np.spacing(np.abs(edges).max()) * density.cdf(edges[-1])
    while starts.size:
        starts, widths = np.append(starts, starts + widths / 2), np.tile(widths / 2, 2)
        halves = areas(starts, widths)
        both = halves.reshape(2, -1).sum(axis=0)
        rough = np.abs(both - wholes) > max(tolerance * abs(settled + both.sum()), noise)
        settled += both[~rough].sum()
        starts, widths, wholes = (values[np.tile(rough, 2)] for values in (starts, widths, halves))
    return settled
