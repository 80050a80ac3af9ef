"""Backtests: each day's Value-at-Risk from the days before it, against what then happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from parzen.arrays import Array, Floats, Ints, frozen
from parzen.bandwidth.resolve import resolve_bandwidth
from parzen.errors import InputError, whole
from parzen.estimators.kde import kde
from parzen.inputs.sample import Sample, read_sample
from parzen.kernels import get_kernel
from parzen.risk.coverage import Record
from parzen.risk.measures import read_level, split_options
from parzen.risk.series import FEWEST_RETURNS, Series
from parzen.sums.windows import window_quantiles
from parzen.threads import map_slices

WINDOW = 250
_WIDTH_OPTIONS = ("bandwidth", "radius", "covariance", "adjust")
_SPEED_OPTIONS = ("tol", "algorithm", "threads", "device")


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """The tested days, and a `Record` for each method: "kde", "historical" and "normal"."""

    level: float
    window: int
    returns: Floats  # what each tested day brought
    rows: Ints  # each tested day's place in the input
    dates: Array | None
    methods: dict[str, Record]

    def __getitem__(self, method: str) -> Record:
        return self.methods[method]

    def describe(self) -> dict[str, Any]:
        """The counts and tests, as JSON types."""
        return {
            "level": self.level,
            "window": self.window,
            "days": len(self.returns),
            "expected": self["kde"].expected,
            "methods": {name: record.describe() for name, record in self.methods.items()},
        }

    def __repr__(self) -> str:
        head = f"{len(self.returns)} days at {self.level:g}, {self['kde'].expected:.1f} expected"
        lines = [
            f"  {name:<11}{record.breaches:>5} breaches, Kupiec p = {record.kupiec.pvalue:.3g}, "
            f"Christoffersen p = {record.christoffersen.pvalue:.3g}"
            for name, record in self.methods.items()
        ]
        return "\n".join([f"Backtest of {head}", *lines])


def backtest(returns: Any, level: float = 0.99, window: int = WINDOW, **options: Any) -> Backtest:
    """Forecast each day from the `window` days before it, and count the losses that exceed that.

    The other arguments are those of `value_at_risk`. A selector chooses afresh in each window, so
    nothing looks ahead. The historical and normal methods weigh a window's days alike.
    """
    level, window = read_level(level), whole("window", window, least=FEWEST_RETURNS)
    series, options = split_options(returns, options)
    if series.counts is not None:
        raise InputError("counts has no meaning in a backtest, where a row is a day; use weights.")
    if len(series.returns) <= window:
        raise InputError(
            f"The series is too short: it has {len(series.returns)} returns, and a backtest needs "
            f"more than its window of {window}. Give a longer series or a smaller window."
        )
    tail, windows = 1 - level, sliding_window_view(series.returns[:-1], window)

    def forecast(part: slice) -> Floats:
        past = windows[part]
        normal = past.mean(axis=1) + ndtri(tail) * past.std(axis=1, ddof=1)
        smoothed = _smoothed_quantiles(series, past, part, tail, options)
        return -np.array([smoothed, np.quantile(past, tail, axis=1), normal])

    forecasts = np.concatenate(map_slices(forecast, len(windows), 200.0 * window, 1), axis=1)
    came = series.returns[window:]
    methods = {
        name: Record(level, losses, -came > losses)
        for name, losses in zip(("kde", "historical", "normal"), forecasts, strict=True)
    }
    dates = None if series.dates is None else series.dates[window:]
    return Backtest(level, window, came, series.rows[window:], dates, methods)


def _smoothed_quantiles(
    series: Series, windows: Floats, part: slice, tail: float, options: dict[str, Any]
) -> Floats:
    weights = series.window_weights(windows.shape[1], part)
    kernel = get_kernel(options.get("kernel", "gaussian"))
    plain = all(name in ("kernel", *_WIDTH_OPTIONS, *_SPEED_OPTIONS) for name in options)
    widths = {name: value for name, value in options.items() if name in _WIDTH_OPTIONS}
    found = np.empty(len(windows))
    for index, past in enumerate(windows):
        shares = None if weights is None else weights[index]
        try:
            if not plain:
                found[index] = kde(past, weights=shares, **options).ppf(tail)
            else:
                found[index] = resolve_bandwidth(
                    past, _sample(past, shares), kernel=kernel, threads=1, **widths
                )[0][0, 0]
        except InputError as error:
            if part.start + index == 0:
                raise
            day = part.start + index + len(past)
            when = f"row {series.rows[day] + 1}" if series.dates is None else series.dates[day]
            raise InputError(f"In the window before {when}: {error}") from error
    return window_quantiles(windows, weights, found, kernel, tail) if plain else found


def _sample(returns: Floats, weights: Floats | None) -> Sample:
    if weights is None or weights.min() > 0:
        return Sample.of(returns[:, None], None if weights is None else frozen(weights))
    return read_sample(returns, weights=weights)
