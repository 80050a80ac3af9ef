"""Value-at-Risk and expected shortfall from a smoothed distribution of returns, and backtests."""

from parzen.risk.coverage import Coverage, Record
from parzen.risk.measures import Assessment, Loss, assess, expected_shortfall, value_at_risk
from parzen.risk.rolling import Backtest, backtest

__all__ = [
    "Assessment",
    "Backtest",
    "Coverage",
    "Loss",
    "Record",
    "assess",
    "backtest",
    "expected_shortfall",
    "value_at_risk",
]
