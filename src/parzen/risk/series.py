"""One series of returns, checked and in order of date, and the weights of its days."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from parzen.arrays import Array, Floats, Ints
from parzen.errors import InputError, choice, fraction, whole
from parzen.inputs.sample import read_row_values, read_sample
from parzen.inputs.tables import as_column
from parzen.threads import map_slices

WEIGHTINGS = ("equal", "decay", "cv")
DECAY = 0.98
SPAN = 20
FEWEST_RETURNS = 20  # from which a spread may be estimated
_LARGEST_TYPICAL_RETURN = 0.25


@dataclass(frozen=True)
class Series:
    """Returns from oldest to newest."""

    returns: Floats
    rows: Ints  # where each return, or the price that ends it, stood in the input
    dates: Array | None
    weights: Floats | None  # all that does not depend on age; each uses no later day
    counts: Floats | None
    decay: float  # 1 where age does not matter

    def window_weights(self, length: int, starts: slice) -> Floats | None:
        """(windows, length) weights for the runs of `length` days that begin at `starts`."""
        if self.weights is None and self.decay == 1:
            return None
        by_age = self.decay ** np.arange(length - 1.0, -1, -1)
        fixed = np.broadcast_to(1.0, len(self.returns)) if self.weights is None else self.weights
        return sliding_window_view(fixed, length)[starts] * by_age


def read_series(
    values: Any,
    *,
    prices: bool | None = None,
    dates: Any = None,
    weighting: str = "equal",
    decay: float | None = None,
    span: int | None = None,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
) -> Series:
    weighting = choice("weighting", weighting, WEIGHTINGS)
    for name, value, owner in (("decay", decay, "decay"), ("span", span, "cv")):
        if value is not None and weighting != owner:
            raise InputError(f"{name} is {value!r}, which only weighting {owner!r} uses; set that.")
    sample = read_sample(values, missing=missing)
    if sample.dim > 1 or not sample.space.units[0].plain:
        raise InputError(
            "returns must be one column of numbers; choose one, or weigh them into one."
        )
    given = len(sample.points) + sample.dropped
    rows = np.arange(given) if sample.kept is None else np.flatnonzero(sample.kept)
    numbers, days = sample.points[:, 0], _read_dates(values, dates, given)
    if days is not None:
        order = _date_order(days[rows])
        rows, numbers = rows[order], numbers[order]
    if prices:
        rows, numbers = rows[1:], _log_returns(numbers)
    elif prices is None:
        _refuse_prices(numbers)
    if len(numbers) < 2:
        raise too_short(len(numbers), FEWEST_RETURNS)

    importance, repeats = (
        None if (found := read_row_values(column, name, given)) is None else found[rows]
        for name, column in (("weights", weights), ("counts", counts))
    )
    if weighting == "cv":
        turbulence = variation(numbers, whole("span", SPAN if span is None else span, least=2))
        importance = turbulence if importance is None else turbulence * importance
    rate = fraction("decay", DECAY if decay is None else decay) if weighting == "decay" else 1.0
    return Series(numbers, rows, None if days is None else days[rows], importance, repeats, rate)


def too_short(have: int, need: int) -> InputError:
    return InputError(f"The series is too short: it has {have} return(s); give at least {need}.")


def variation(returns: Floats, span: int) -> Floats:
    """sd / mean of the last `span` prices up to each return's date, or of as many as there are."""
    if (typical := float(np.median(np.abs(returns)))) > _LARGEST_TYPICAL_RETURN:
        raise InputError(
            f"weighting 'cv' rebuilds prices from log returns, and a typical one here is "
            f"{typical:.3g}. Give fractions (0.01 for 1%), or the prices themselves."
        )
    span = min(span, len(returns) + 1)
    log_prices = np.concatenate([np.full(span - 2, np.nan), [0.0], np.cumsum(returns)])
    windows = sliding_window_view(log_prices, span)

    def ratios(part: slice) -> Floats:
        change = np.expm1(windows[part] - windows[part, -1:])  # the price level cancels
        return np.asarray(np.nanstd(change, axis=1, ddof=1) / (1 + np.nanmean(change, axis=1)))

    return np.concatenate(map_slices(ratios, len(windows), 30.0 * span, threads=1))


def _read_dates(values: Any, dates: Any, rows: int) -> Array | None:
    if dates is None:
        index = getattr(values, "index", None)  # a pandas series brings its own
        if getattr(getattr(index, "dtype", None), "kind", None) != "M":
            return None
        dates = index
    column = as_column(dates, "dates")
    if column.values.shape != (rows,):
        raise InputError(
            f"dates has shape {column.values.shape}; give one for each of {rows} rows."
        )
    if column.missing is None:
        return column.values
    gap = np.array("NaT", column.values.dtype) if column.values.dtype.kind in "mM" else np.nan
    return np.where(column.missing, gap, column.values)


def _date_order(days: Array) -> Ints:
    if gaps := np.count_nonzero(days != days):
        raise InputError(f"{gaps} row(s) have a value but no date; date them or remove them.")
    order = np.argsort(days, kind="stable")
    ordered = days[order]
    if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise InputError(
            f"The date {repeated[0]} is on more than one row; give one series, a row a date."
        )
    return order


def _log_returns(prices: Floats) -> Floats:
    if (bad := prices[prices <= 0]).size:
        raise InputError(
            f"prices holds {bad[0]:g}, and a log return needs prices above 0. If these are "
            "returns already, leave out prices=True (--prices)."
        )
    return np.log1p(np.diff(prices) / prices[:-1])


def _refuse_prices(values: Floats) -> None:
    """Returns include losses, are small, and owe little to the day before; prices do none of it."""
    if values.min() < 0 or len(values) < 2:
        return
    wanders = np.abs(np.diff(values)).mean() < 0.5 * values.std()
    if wanders or np.median(values) > _LARGEST_TYPICAL_RETURN:
        raise InputError(
            f"These look like prices, not returns: they run from {values.min():g} to "
            f"{values.max():g} with no loss. Pass prices=True (--prices) to take log returns, or "
            "prices=False (--returns) if they are returns."
        )
