"""Cross-validation on the engine's leave-one-out sums: likelihood, and least squares above 1-D."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import matrix, rules
from parzen.bandwidth.auto import auto
from parzen.bandwidth.problem import Problem
from parzen.bandwidth.rows import equal_or, images, thinned
from parzen.bandwidth.search import ladder, lowest_dip, refine_minimum
from parzen.bandwidth.selection import Curve, axis_deviations
from parzen.bandwidth.statistics import sorted_quantiles
from parzen.bandwidth.ties import distinct_if_tied, rounding_steps
from parzen.inputs.sample import Sample
from parzen.kernels import Kernel, get_kernel
from parzen.sums.kernel_sum import KernelSum

Score = Callable[[Floats], float]

_GAUSSIAN = get_kernel("gaussian")
_MOST_ROWS = 2000  # where sums cost the square of the rows
_MOST_ROWS_ON_LATTICE = {2: 100_000, 3: 20_000}
_MOST_ROWS_ON_GPU = 50000
_ISOLATED = 15.0  # below the median log density, plus one for each dimension


def mlcv(problem: Problem) -> Floats:
    """The factor that maximises the leave-one-out likelihood, for the problem's own kernel."""
    start = auto(replace(problem, notes=[], curves=[]))
    rows = _Rows(_without_point_masses(problem), problem.kernel)
    start = start / rows.growth
    # One far outlier would otherwise drag the bandwidth out to meet it.
    pilot = rows.left_out(start, _GAUSSIAN)[:: 1 + len(rows.shares) // 65536]
    order = np.argsort(pilot)
    some = rows.shares[:: 1 + len(rows.shares) // 65536][order]
    least = sorted_quantiles(pilot[order], some, 1e6, [0.5])[0] - _ISOLATED - problem.sample.dim

    def score(factor: Floats) -> float:
        return -float(rows.shares @ np.maximum(rows.left_out(factor, problem.kernel), least))

    factor = _minimise(problem, score, start, rows.growth, "minus the mean log likelihood")
    if isolated := np.count_nonzero(rows.left_out(factor / rows.growth, problem.kernel) < least):
        problem.note(f"{isolated} isolated row(s) were given no say in the likelihood.")
    return factor


def lscv(problem: Problem) -> Floats:
    """The factor that minimises the estimated integrated squared error."""
    start = auto(replace(problem, notes=[], curves=[]))
    rows = _Rows(problem, _GAUSSIAN)
    start, growth = start / rows.growth, rows.growth * problem.kernel_ratio
    level = float(rows.with_own(start).max())

    def score(factor: Floats) -> float:
        squared = np.exp(rows.with_own(factor * math.sqrt(2)) - level)
        return float(rows.shares @ (squared - 2 * np.exp(rows.left_out(factor, _GAUSSIAN) - level)))

    return _minimise(problem, score, start, growth, "least-squares cross-validation (relative)")


class _Rows:
    """Log densities at the rows themselves, with wrapped and mirrored kernels where they apply."""

    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        whole, dim = problem.sample, problem.sample.dim
        self._problem, self._sample = problem, whole
        if dim > 1 and kernel.code >= 0 and problem.device == "cuda":
            self._sample = thinned(whole, _MOST_ROWS_ON_GPU)
        elif dim > 3 or kernel.code < 0 or (dim > 1 and kernel is not _GAUSSIAN):
            self._sample = thinned(whole, _MOST_ROWS * (4 if dim == 2 and kernel.code >= 0 else 1))
        elif dim > 1:
            self._sample = thinned(whole, _MOST_ROWS_ON_LATTICE[dim])
        self.shares = equal_or(self._sample.shares, len(self._sample.points))
        self.growth: float = (self._sample.n_effective / whole.n_effective) ** (1 / (dim + 4))
        if self._sample is not whole:
            problem.note(f"Chosen on {len(self.shares):,} of the rows, then scaled for all.")

    def left_out(self, factor: Floats, kernel: Kernel) -> Floats:
        logs = self._sum(self._sample, factor, kernel).leave_one_out()
        copies, shares = self._images(factor, kernel)
        if copies is None:
            return logs
        # A row's own images leave with it. Those within a period of it are mirror images.
        sums = np.exp(self._sum(copies, factor, kernel).logpdf(self._sample.points) - logs.max())
        sums = np.maximum(sums * shares - self._own_images(factor, kernel, logs.max()), 0)
        with np.errstate(divide="ignore"):
            return np.asarray(np.logaddexp(logs, np.log(sums / (1 - self._own)) + logs.max()))

    def with_own(self, factor: Floats) -> Floats:
        logs = self._sum(self._sample, factor, _GAUSSIAN).logpdf(self._sample.points)
        copies, shares = self._images(factor, _GAUSSIAN)
        if copies is None:
            return logs
        extra = self._sum(copies, factor, _GAUSSIAN).logpdf(self._sample.points)
        return np.logaddexp(logs, extra + math.log(shares))

    @property
    def _own(self) -> Floats:
        return self.shares if self._sample.counts is None else self.shares / self._sample.counts

    def _own_images(self, factor: Floats, kernel: Kernel, level: float) -> Floats | float:
        """What each row's mirror image in each bound adds at that row, over exp(level)."""
        points, dim = self._sample.points, self._sample.dim
        if self._problem.bounds is None:
            return 0.0
        bump, sums = self._sum(Sample.of(np.zeros((1, dim))), factor, kernel), np.zeros(len(points))
        for axis, side in np.argwhere(np.isfinite(self._problem.bounds)):
            offsets = np.zeros_like(points)
            offsets[:, axis] = 2 * (points[:, axis] - self._problem.bounds[axis, side])
            sums += np.exp(bump.logpdf(offsets) - level)
        return sums * self._own

    def _images(self, factor: Floats, kernel: Kernel) -> tuple[Sample | None, float]:
        problem = self._problem
        if problem.bounds is None and problem.periods is None:
            return None, 0.0
        reach = axis_deviations(factor) * kernel.reach(len(factor), problem.product)
        points, shares = images(problem, self._sample.points, self.shares, reach)
        return Sample.of(points, shares) if len(points) else None, float(shares.sum())

    def _sum(self, sample: Sample, factor: Floats, kernel: Kernel) -> KernelSum:
        problem, tol = self._problem, 1e-7 if sample.dim < 3 else 1e-5
        return KernelSum(
            sample, kernel, factor, product=problem.product, tol=tol, device=problem.device,
            threads=problem.threads,
        )  # fmt: skip


def _without_point_masses(problem: Problem) -> Problem:
    sample = problem.sample
    if sample.dim > 1 or (distinct := distinct_if_tied(sample)) is None:
        return problem
    heaped = distinct.heaped(sample.n_effective)
    if not heaped.any() or np.count_nonzero(~heaped) < 10:
        return problem
    problem.note(rules.POINT_MASSES)
    kept = ~np.isin(sample.points[:, 0], distinct.values[heaped])
    return replace(problem, sample=sample.take(kept))


def _minimise(problem: Problem, score: Score, start: Floats, growth: float, label: str) -> Floats:
    """Scale all of `start`, then each of its columns in turn. The result is times `growth`."""
    dim, steps = len(start), rounding_steps(problem.sample)
    least = float(np.min(steps / 2 / growth / axis_deviations(start)))

    def along(factor: Floats, columns: Floats) -> Callable[[float], float]:
        return lambda ratio: score(factor * ratio**columns)

    overall = along(start, np.ones(dim))
    rungs = ladder(max(1 / 4, min(least, 1)), 4, 2)
    values = np.array([overall(ratio) for ratio in rungs])
    for _ in range(6):  # widen the search while its best is at an end
        best = lowest_dip(values)
        if best == len(rungs) - 1 and values[-1] < values[-2] - 1e-6:
            rungs, values = (
                np.append(rungs, 2 * rungs[-1]),
                np.append(values, overall(2 * rungs[-1])),
            )
        elif best == 0 and rungs[0] > 1.01 * least:
            lower = max(rungs[0] / 2, least)
            rungs, values = np.append(lower, rungs), np.append(overall(lower), values)
        else:
            break
    problem.curves.append(Curve(rungs * axis_deviations(start)[0] * growth, values, label))

    if (best := lowest_dip(values)) == 0:
        if least > 0.2:
            return matrix.floored(problem, start * growth * least / 2, steps)
        problem.note("The criterion has no minimum here, so this is the automatic bandwidth.")
        return matrix.floored(problem, start * growth, steps)
    factor = start * refine_minimum(overall, rungs, values, best)
    rungs = ladder(1 / 2, 2, 2)
    for column in [*np.eye(dim)] * 2 if 1 < dim <= matrix.MOST_SHAPED else []:
        one = along(factor, column)
        values = np.array([one(ratio) for ratio in rungs])
        if best := lowest_dip(values):
            factor = factor * refine_minimum(one, rungs, values, best) ** column
    return matrix.floored(problem, factor * growth, steps)
