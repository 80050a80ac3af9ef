"""parzen risk"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import parzen
from parzen.arrays import Array
from parzen.cli import values
from parzen.cli.features import beside_rows
from parzen.cli.inputs import Columns, Data, load
from parzen.cli.options import Domain, Engine, Smoothing, given, option
from parzen.cli.output import TABLES, Output
from parzen.cli.terminal import note, print_rows, progress
from parzen.errors import InputError
from parzen.files.output import STDOUT

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from parzen.files.table import Table
    from parzen.risk import Assessment, Backtest

_DATE_NAMES = ("date", "datetime", "timestamp")


@dataclass(frozen=True)
class Series:
    prices: Annotated[
        bool | None,
        option(
            "Risk",
            "The column holds prices, of which log returns are taken; or returns, however they "
            "look. Default: returns.",
            "--prices/--returns",
        ),
    ] = None
    weighting: Annotated[
        str | None,
        option(
            "Risk", "equal, decay (by age) or cv (by the prices' rolling sd/mean).", metavar="NAME"
        ),
    ] = None
    decay: Annotated[
        float | None,
        option("Risk", "A day's weight over the next day's. Default: 0.98.", metavar="RATE"),
    ] = None
    span: Annotated[
        int | None, option("Risk", "The prices in each sd/mean. Default: 20.", metavar="DAYS")
    ] = None

    def arguments(self) -> dict[str, Any]:
        implied = "decay" if self.decay is not None else "cv" if self.span is not None else None
        weighting = given(weighting=self.weighting or implied, decay=self.decay, span=self.span)
        return weighting | {"prices": self.prices}


def command(
    source: Columns,
    output: Output,
    series: Series,
    smoothing: Smoothing,
    domain: Domain,
    engine: Engine,
    level: Annotated[
        float, option("Risk", "The confidence level. Default: 0.99.", metavar="P")
    ] = 0.99,
    window: Annotated[
        int | None,
        option("Risk", "The days behind each backtest forecast. Default: 250.", metavar="DAYS"),
    ] = None,
    backtest: Annotated[
        bool | None, option("Risk", "Whether to backtest. Default: if the series is long enough.")
    ] = None,
    date: Annotated[
        str | None,
        option("Input", "The column that orders the rows. Default: the dates.", metavar="NAME"),
    ] = None,
    adaptive: Annotated[
        bool, option("Estimate", "Widen the kernel where rows are sparse.", "--adaptive")
    ] = False,
) -> None:
    """Value-at-Risk and expected shortfall, with a backtest.

    A table holds each day's forecasts, and a picture the tail and the breaches.
    Example: parzen risk eustockmarkets.csv -c DAX --prices --level 0.99
    """
    from parzen.risk.rolling import WINDOW

    with source.open() as table:
        output.check(table.paths)
        date = table.find(date) if date else _date_column(table)
        name, *others = table.choose(source.column, [source.weights, source.counts, date])
        if others:
            raise InputError("risk takes one column; give -c once.")
        data = load(table, [name, date] if date else [name], source.weights, source.counts)
        options = smoothing.arguments() | domain.arguments() | engine.arguments()
        options = _by_position(options, name) | given(adaptive=adaptive) | series.arguments()
        options |= data.arguments() | {"dates": data.columns.get(date or "")}

        with progress("Estimating"):
            found = parzen.risk.assess(data.columns[name], level, **options)
            if backtest is None:
                asked = window is not None or bool(output.paths(TABLES))
                if not (backtest := asked or len(found.returns) > WINDOW):
                    note(f"No backtest: that needs over {WINDOW} returns, or a smaller --window.")
            days = WINDOW if window is None else window
            tested = None
            if backtest:
                tested = parzen.risk.backtest(data.columns[name], level, days, **options)
        note(found.density.note)
        if (beyond := (1 - level) * found.density.n_effective) < 1 - 1e-9:
            note(f"Only {beyond:.2g} returns are expected past this level, so it is extrapolated.")
        if output.paths(TABLES):
            if tested is None:
                raise InputError("A table holds the backtest's days; leave out --no-backtest.")
            output.table(_daily(tested, data), beside=table)
    output.picture(lambda: _figure(found, tested, name, date))
    _report(found, tested, {"column": name, "missing": data.missing, "date": date}, output)


def _date_column(table: "Table") -> str | None:
    """The column of dates; or one named as such, which may count days or be written 20240131."""
    dates = table.columns_of("date")
    named = [name for name in table.names if name.strip().casefold() in _DATE_NAMES]
    if len(dates) > 1 and not (dates := [name for name in dates if name in named]):
        raise InputError(f"{table.title} has several date columns; choose one with --date.")
    return next(iter(dates or named), None)


def _by_position(options: dict[str, Any], name: str) -> dict[str, Any]:
    """Returns are a bare column, so an option given by the column's name loses that."""
    spelled = values.for_columns(options, [name])
    return {key: [v[name]] if isinstance(v, dict) else v for key, v in spelled.items()}


def _daily(tested: "Backtest", data: Data) -> dict[str, Array]:
    columns: dict[str, Array] = {"return": tested.returns}
    for method, record in tested.methods.items():
        suffix = "" if method == "kde" else f"_{method}"
        columns[f"value_at_risk{suffix}"] = record.value_at_risk
        columns[f"breach{suffix}"] = record.breached.astype(np.int64)
    return {name: beside_rows(data, column, tested.rows) for name, column in columns.items()}


def _report(
    found: "Assessment", tested: "Backtest | None", head: dict[str, Any], output: Output
) -> None:
    figures = head | {"level": found.level} | found.density.describe()
    figures |= found.losses["kde"]._asdict()
    losses = {method: loss._asdict() for method, loss in found.losses.items()}
    if output.json:
        output.summary(figures | {"methods": losses, "backtest": tested and tested.describe()})
    elif STDOUT not in (output.output or ()):
        shown = {"column": head["column"], "ordered_by": head["date"], "returns": figures["n"]}
        shown |= {name: figures[name] for name in ("level", "kernel", "bandwidth")}
        rows: list[dict[str, Any]] = [{"method": k} | loss for k, loss in losses.items()]
        if tested:
            shown["backtest"] = (
                f"{len(tested.returns):,} days, each from the {tested.window:,} before it; "
                f"{tested['kde'].expected:.1f} breaches expected"
            )
            for row, record in zip(rows, tested.methods.values(), strict=True):
                row["breaches"] = record.breaches
                row["Kupiec p"] = f"{record.kupiec.pvalue:.2g}"
                row["Christoffersen p"] = f"{record.christoffersen.pvalue:.2g}"
        output.summary(shown)
        print()
        print_rows([{key.replace("_", " "): v for key, v in row.items()} for row in rows])


def _figure(
    found: "Assessment", tested: "Backtest | None", name: str, date: str | None
) -> "Figure":
    from parzen.plots.risk import History, Tail, risk_figure

    loss = found.losses["kde"]
    low, high = found.density.ppf([min(1 - found.level, 0.01) / 10, 0.995])
    x = np.linspace(min(low, -loss.expected_shortfall), max(high, -loss.value_at_risk), 600)
    tail = Tail(x, found.density.pdf(x), found.returns, *loss)
    history = None
    if tested:
        days = tested.rows + 1 if tested.dates is None else tested.dates
        forecasts = {method: record.value_at_risk for method, record in tested.methods.items()}
        history = History(days, date or "row", tested.returns, forecasts)
    return risk_figure(name, found.level, tail, history)
