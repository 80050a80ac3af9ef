"""One axis, prepared for the selectors that sum a Gaussian's derivatives over pairs of rows."""

import math

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import rules, statistics
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.search import ladder
from parzen.bandwidth.selection import Curve
from parzen.bandwidth.ties import Distinct, distinct_values
from parzen.inputs.sample import Sample
from parzen.sums.pairs import PairSums

ROOT_2PI = math.sqrt(2 * math.pi)
ROUGHNESS = 1 / (2 * math.sqrt(math.pi))  # the integral of the Gaussian's square
_FIRST_OCTAVES = 4  # below the rule of thumb, always searched
_MOST_OCTAVES = 200


class Line:
    """Lengths here are in units of `unit`, a robust standard deviation, so no power overflows."""

    def __init__(self, problem: Problem, distinct: Distinct | None, n: float) -> None:
        self.problem, self.distinct, self.n = problem, distinct, n
        sample = problem.sample
        low, high = (-math.inf, math.inf) if problem.bounds is None else problem.bounds[0].tolist()
        period = math.inf if problem.periods is None else float(problem.periods[0])
        self.reference = rules.normal_ratio(n, 1)
        # A long column is read only once: a glance sets the cells, and those give its spread.
        rows = distinct or Distinct(sample.points[:, 0], sample.shares, 0.0)
        self.deviation, self.unit = _spread(distinct or distinct_values(_glance(sample)), n)
        resolution = self.unit * self.reference / 2 ** (_FIRST_OCTAVES + 3)
        pairs = PairSums(rows.values, rows.shares, resolution, (low, high), period, problem.threads)
        if distinct is None:
            self.deviation, self.unit = _spread(Distinct(pairs.values, pairs.shares, 0.0), n)
        self._pairs, self.step = pairs, rows.step / self.unit
        # With so wide a step, the floor on the bandwidth is all the care that ties need.
        self.coarse = self.step > 0.25 * self.reference and self.step * n > 4
        # Terrell's bound holds on the whole line; a flat density between edges wants more.
        room = 1 if min(period, high - low) == math.inf else 3
        self.most = room * rules.oversmoothed_ratio(n, 1) * min(self.deviation / self.unit, 4)

    @classmethod
    def without_heaps(cls, problem: Problem, distinct: Distinct | None) -> "Line":
        """The line with point masses flattened, and duplicated rows not taken for evidence."""
        n = problem.sample.n_effective
        line = cls(problem, distinct, n)
        if distinct is None or not distinct.step:
            return line
        flat = distinct.flattened(n)
        size = max(flat.independent_size(n), 2.0)
        if line.coarse or (flat is distinct and size == n):
            return line
        if flat is not distinct:
            problem.note(rules.POINT_MASSES)
        return cls(problem, flat, size)

    def record(self, rungs: Floats, values: Floats, label: str) -> None:
        """Keep a criterion's curve for the caller."""
        widths = rungs * (self.unit * self.problem.kernel_ratio)
        self.problem.curves.append(Curve(widths, values, label))

    def sums(self, scales: Floats, orders: int) -> Floats:
        """(scales, orders) integrals of the kth derivative squared, times scale^(2k + 1)."""
        return self._pairs.at(scales * self.unit, orders)

    def roughness(self, scale: float, order: int) -> float:
        """The integral of the density's derivative of this order, squared, by a pilot `scale`."""
        total = self._pairs.one(scale * self.unit, order)
        return max(total, 1e-9 / self.n) / scale ** (2 * order + 1)

    def left_out(self, scales: Floats) -> Floats:
        """The mean density at the rows, each without itself, for Gaussians of these widths."""
        others = self.sums(scales, 1)[:, 0] - 1 / (self.n * ROOT_2PI)
        return others / scales * (self.n / (self.n - 1))

    def squared_errors(self, h: Floats) -> Floats:
        """Unbiased estimates of the integrated squared error, less the integral of f^2."""
        wide = math.sqrt(2) * h
        return self.sums(wide, 1)[:, 0] / wide - 2 * self.left_out(h)

    def rungs(self, most: float, least: float, steps_an_octave: int) -> Floats:
        """Bandwidths from `most` down to the finest structure in the data, or to `least`."""
        lowest = min(most, self.reference) / 2**_FIRST_OCTAVES
        for _ in range(_MOST_OCTAVES // 2):
            if lowest <= least:
                break
            # Resolved data are no denser at the rows for a narrower kernel.
            fine, coarse = self.left_out(np.array((2 * lowest, 4 * lowest))).tolist()
            resolved = fine < 1.1 * coarse or fine * lowest * self.n < 0.1
            # Fine structure that holds little of the mass shows only in the squared error.
            if resolved and np.diff(self.squared_errors(lowest * np.array((1.5, 2.25))))[0] < 0:
                break
            lowest /= 4
        lowest = max(lowest, least)
        return ladder(lowest, max(most, 1.5 * lowest), steps_an_octave)


def _glance(sample: Sample) -> Sample:
    return sample.take(statistics.spread_rows(sample.rows, 4096))


def _spread(rows: Distinct, n: float) -> tuple[float, float]:
    """The standard deviation, and a robust one."""
    deviation = rows.deviation(n)
    lower, upper = statistics.sorted_quantiles(rows.values, rows.shares, n, (0.25, 0.75))
    return deviation, min(deviation, (upper - lower) / 1.349 or math.inf)
