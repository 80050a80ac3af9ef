"""Whether forecasts were breached as often, and as independently, as they should have been."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, rel_entr

from parzen.arrays import Array, Bools, Floats


class Coverage(NamedTuple):
    """A likelihood-ratio test. A small `pvalue` is evidence against the forecasts."""

    statistic: float
    pvalue: float


@dataclass(frozen=True, eq=False)
class Record:
    """One method's forecasts, a day each, and how they fared."""

    level: float
    value_at_risk: Floats
    breached: Bools  # whether the day's loss exceeded its forecast

    @property
    def breaches(self) -> int:
        return int(np.count_nonzero(self.breached))

    @property
    def expected(self) -> float:
        """The number of breaches that right forecasts would average."""
        return (1 - self.level) * len(self.breached)

    @property
    def kupiec(self) -> Coverage:
        """Tests that breaches have probability 1 - level."""
        days = len(self.breached)
        seen = np.array([self.breaches, days - self.breaches])
        return _test(_deviance(seen, np.array([self.expected, self.level * days])), 1)

    @property
    def christoffersen(self) -> Coverage:
        """Tests that a breach is no likelier, and no less likely, the day after one."""
        moves = np.bincount(2 * self.breached[:-1] + self.breached[1:], minlength=4).reshape(2, 2)
        independent = np.outer(moves.sum(axis=1), moves.sum(axis=0)) / max(moves.sum(), 1)
        return _test(_deviance(moves, independent), 1)

    @property
    def conditional_coverage(self) -> Coverage:
        """Christoffersen's joint test of both."""
        return _test(self.kupiec.statistic + self.christoffersen.statistic, 2)

    def describe(self) -> dict[str, Any]:
        """The count and the tests, as JSON types."""
        tests = ("kupiec", "christoffersen", "conditional_coverage")
        return {"breaches": self.breaches} | {name: getattr(self, name)._asdict() for name in tests}


def _deviance(seen: Array, expected: Floats) -> float:
    return max(2 * float(rel_entr(seen, expected).sum()), 0.0)


def _test(statistic: float, freedom: int) -> Coverage:
    return Coverage(statistic, float(chdtrc(freedom, statistic)))
