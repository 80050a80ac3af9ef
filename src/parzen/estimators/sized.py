"""A kernel estimate that is exact wherever that is quick, for users who expect exact sums."""

from typing import Any

from parzen.arrays import Floats
from parzen.bandwidth.resolve import GIVEN
from parzen.bandwidth.selection import Selection
from parzen.estimators.kde import KDE, kde
from parzen.inputs.sample import Sample

EXACT_PAIRS = 10_000_000  # rows times queries
LARGE_JOB_TOL = 1e-8


def job_tol(rows: int, queries: int, tol: float) -> float:
    """`tol` for a large job, and 0 for a small one."""
    return 0.0 if rows * queries <= EXACT_PAIRS else tol


class SizedKDE:
    """One estimate, whose kernel has the Cholesky `factor`, at two tolerances."""

    def __init__(self, sample: Sample, factor: Floats, tol: float, **options: Any) -> None:
        self._rows, self._tol, width = len(sample.points), tol, Selection(factor, GIVEN)
        self._estimates = {t: kde(sample, bandwidth=width, tol=t, **options) for t in (0.0, tol)}

    def for_queries(self, count: int) -> KDE:
        return self._estimates[job_tol(self._rows, count, self._tol)]
