"""A histogram's edges from its data: the rules, and their care for outliers and rounding.

A rule sees only the bulk, the rows within ten interquartile ranges of the quartiles. Bins of its
width then go wherever other rows lie, and each run of empty bins between them becomes one.
"""

import math
from dataclasses import dataclass

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth.statistics import quantiles, spread_rows, standard_deviations
from parzen.bandwidth.ties import rounding_steps
from parzen.errors import InputError
from parzen.estimators.edges import (
    Lattice,
    Request,
    asked_edges,
    check_size,
    even_edges,
    within_limits,
)
from parzen.estimators.tally import Tally
from parzen.inputs.sample import Sample
from parzen.sums.bins import Bins

_FENCE = 10
_AUTOMATIC_BINS = 1 << 22  # at most, over all axes
_ROWS_FOR_STEP = 4096
_REMEDY = "leave bins out, or give a width."


def choose_bins(
    requests: list[Request], sample: Sample | None, shifts: int, threads: int | None
) -> tuple[Bins, list[str]]:
    """The bins to count in, each cut into `shifts` parts, and notes on what was decided.

    `sample` may be None if every request is `fixed`.
    """
    most = int(_AUTOMATIC_BINS ** (1 / len(requests)) + 1e-9) // shifts
    margin = int(shifts > 1)  # a shifted bin reaches into the next
    ruled: dict[int, Floats] = {}
    notes: list[str] = []
    if sample is not None:
        limits = np.array([(request.low, request.high) for request in requests])
        sample = _restrict(sample, limits[:, 0], limits[:, 1])
        if sample is None and not all(request.fixed for request in requests):
            raise InputError("No row of data lies within limits; widen them.")
    if sample is not None and any(request.rule for request in requests):
        ruled = _ruled_edges(requests, sample, most, margin, notes, threads)
    edges = []
    for axis, request in enumerate(requests):
        values = None if sample is None or request.fixed else sample.points[:, axis]
        edges.append(ruled[axis] if request.rule else asked_edges(request, values, most, margin))
        if sample is not None and request.count and not request.fixed:
            notes += _warn_of_count(sample, axis, edges[-1])
    check_size([(len(axis) - 1 + 2 * margin) * shifts for axis in edges])
    if shifts > 1:
        edges = [_cut(*pair, shifts) for pair in zip(edges, requests, strict=True)]
    return Bins(edges), notes


@dataclass(frozen=True, eq=False)
class _Bulk:
    """The bulk along one axis."""

    request: Request
    low: float
    high: float
    n: float
    step: float  # the spacing of the values that rounded data take, or 0
    level: float  # one of those values
    most: int

    def edges(self, width: float) -> Floats:
        """Even edges about `width` apart, which reach any limit that is near enough."""
        low, high, request = self.low, self.high, self.request
        if width > 0:
            low = request.low if high - request.low <= width * self.most else low
            high = request.high if request.high - low <= width * self.most else high
        if low == high:
            return even_edges(low, high, 1)
        count = min(max(math.ceil((high - low) / width - 1e-9), 1), self.most)
        combed = _combed(self.step, (high - low) / count, self.n / count)
        if request.origin is not None:
            width = max(width, (high - low) / self.most)
            width = _decimal(max(round(width / self.step), 1) * self.step) if combed else width
            return Lattice(request.origin, width).between(low, high)
        if combed:
            edges = self._between_levels(low, high, count)
            # A classic rule keeps its published count, unless the data are whole numbers.
            if len(edges) == count + 1 or self.step % 1 == 0 or request.rule in ("auto", "cv"):
                return edges
        return even_edges(low, high, count)

    def _between_levels(self, low: float, high: float, count: int) -> Floats:
        """Bins that each hold the same number of rounded values: `count` of them if possible."""
        step, request = self.step, self.request
        below, above = (low - self.level) / step, (high - self.level) / step
        first = math.ceil(below - 1e-6) if low == request.low else round(below)
        levels = (math.floor(above + 1e-6) if high == request.high else round(above)) - first + 1
        each = -(-levels // count)
        if (count - 2) * each + 2 > levels or each == 1:
            each = max(round(levels / count), -(-levels // self.most))
            count = -(-levels // each)
        spare = count * each - levels
        first -= 0 if low == request.low else spare if high == request.high else spare // 2
        return self.level + step * (first - 0.5 + each * np.arange(count + 1.0))

    def limits(self) -> Request:
        """The limits, moved to halfway between rounded values so that no bin is overfull."""
        low, high = (np.array([self.request.low, self.request.high]) - self.level) / self.step
        ends = np.array([np.ceil(low - 1e-6) - 0.5, np.floor(high + 1e-6) + 0.5])
        return Request(*(self.level + self.step * ends).tolist())


def _ruled_edges(
    requests: list[Request],
    sample: Sample,
    most: int,
    margin: int,
    notes: list[str],
    threads: int | None,
) -> dict[int, Floats]:
    if most < 2:
        raise InputError(
            f"No rule finds room for bins in {sample.dim} dimensions. Give bins as a number, use "
            "fewer columns or shifts, or use kde or knn."
        )
    axes = [axis for axis, request in enumerate(requests) if request.rule]
    lower, upper = _quartiles(sample)
    with np.errstate(over="ignore"):
        reach = np.where([bool(r.rule) for r in requests], _FENCE * (upper - lower), np.inf)
        bulk = _restrict(sample, lower - reach, upper + reach) or sample
    room = most if bulk is sample else max(most * 3 // 4, 1)
    lines = {axis: _bulk_along(bulk, axis, requests[axis], room) for axis in axes}
    widths = {
        axis: _rule_width(bulk, axis, lines[axis], upper[axis] - lower[axis]) for axis in axes
    }
    if searched := [axis for axis in axes if requests[axis].rule == "cv"]:
        factor = _cross_validate(bulk, requests, lines, widths, threads)
        widths |= {axis: widths[axis] * factor for axis in searched}

    edges = {}
    for axis, line in lines.items():
        core, label = line.edges(widths[axis]), sample.space.labels[axis]
        if line.low == line.high and core[-1] - core[0] == 1:
            notes.append(f"{label} has no spread, so its bin has a width of 1.")
        notes += _warn_of_comb(label, line.step, core)
        edges[axis] = _with_tails(core, sample, axis, line, most, margin)
        if len(edges[axis]) > len(core) + 2 and bulk is not sample:
            notes.append(f"{label} has far values, so its empty bins are merged and edges uneven.")
    return edges


def _rule_width(bulk: Sample, axis: int, line: _Bulk, iqr: float) -> float:
    n, span = max(bulk.n_effective, 1.0), line.high - line.low
    if span == math.inf:
        even_edges(line.low, line.high, 1)  # raises
    shrink, classes = n ** (-1 / (bulk.dim + 2)), math.ceil(math.log2(n) + 1 - 1e-9)
    if line.request.rule == "sturges":
        return span / classes
    if line.request.rule == "scott":
        return min(3.5 * float(standard_deviations(bulk)[axis]) * shrink, span) or span
    width = min(2 * float(iqr) * shrink, span)
    if line.request.rule == "auto":  # Freedman and Diaconis give a small sample too few bins
        return min(width, span / math.ceil(classes * min(1, 2 / bulk.dim)))
    return width


def _cross_validate(
    bulk: Sample,
    requests: list[Request],
    lines: dict[int, _Bulk],
    widths: dict[int, float],
    threads: int | None,
) -> float:
    """The multiple of the widths with the least leave-one-out squared error (Rudemo, 1982)."""
    n, best = bulk.n_effective, (math.inf, 1.0)
    tried = set()
    for factor in np.geomspace(12, 1 / 12, 512 if n <= 1e5 else 48).tolist():
        edges = [
            lines[axis].edges(widths[axis] * (factor if request.rule == "cv" else 1))
            if request.rule
            else asked_edges(request, bulk.points[:, axis], _AUTOMATIC_BINS, 0)
            for axis, request in enumerate(requests)
        ]
        shape = tuple(len(axis) - 1 for axis in edges)
        if math.prod(shape) > min(max(16 * n, 256), _AUTOMATIC_BINS):
            break
        if shape in tried:
            continue
        tried.add(shape)
        tally = Tally.of(bulk, Bins(edges), threads)
        shares = tally.table / tally.total
        volume = math.prod(
            np.diff(edges[axis]).mean() / width for axis, width in widths.items() if width
        )
        best = min(best, ((2 - (n + 1) * float(shares @ shares)) / volume, factor))
    return best[1]


def _with_tails(
    core: Floats, sample: Sample, axis: int, line: _Bulk, most: int, margin: int
) -> Floats:
    """The even `core`, with bins of its width around the other rows, out to the limits."""
    width, limits = float(core[1] - core[0]), line.request
    if line.step and limits.origin is None and core[0] not in (line.low, limits.low):
        limits = line.limits()
    closed = sample.high[axis] <= core[-1] and not core[-1] < limits.high < math.inf
    if closed and sample.low[axis] >= core[0] and not -math.inf < limits.low < core[0]:
        return within_limits(core, limits)
    values = sample.points[:, axis]
    tails = []
    for end, rows in ((core[0], values < core[0]), (core[-1], values >= core[-1])):
        beyond = np.append(values[rows], [end] * margin + [end - width / 2] * margin)
        tails.append(Lattice(float(end), width).around(beyond, margin))
    below, above = tails[0][tails[0] < core[0]], tails[1][tails[1] > core[-1]]
    # Tails with more bins than there is room for keep every so many edges, from the outermost.
    every = -(-(len(below) + len(above)) // max(most - len(core), 1)) or 1
    return within_limits(np.concatenate([below[::every], core, above[::-every][::-1]]), limits)


def _cut(edges: Floats, request: Request, parts: int) -> Floats:
    """Each bin in equal parts, after adding one more at each end that has no limit."""
    if request.low == -math.inf:
        edges = np.insert(edges, 0, edges[0] - (edges[1] - edges[0]))
    if request.high == math.inf:
        edges = np.append(edges, edges[-1] + (edges[-1] - edges[-2]))
    fine = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(parts) / parts)
    return np.union1d(fine, edges[-1:])


def _restrict(sample: Sample, low: Floats, high: Floats) -> Sample | None:
    """The rows in a box, if there are any."""
    if (sample.low >= low).all() and (sample.high <= high).all():
        return sample
    inside = np.ones(len(sample.points), dtype=bool)
    for axis, column in enumerate(sample.points.T):
        inside &= (column >= low[axis]) & (column <= high[axis])
    return sample.take(inside) if inside.any() else None


def _quartiles(sample: Sample) -> Floats:
    """Where one value fills the middle half, those of the distinct values serve instead."""
    found = quantiles(sample, (0.25, 0.75))
    for axis in np.flatnonzero(found[0] == found[1]):
        found[:, axis] = np.quantile(np.unique(sample.points[:, axis]), (0.25, 0.75))
    return found


def _bulk_along(bulk: Sample, axis: int, request: Request, most: int) -> _Bulk:
    low, high = float(bulk.low[axis]), float(bulk.high[axis])
    return _Bulk(request, low, high, bulk.n_effective, *_rounding(bulk, axis), most)


def _rounding(sample: Sample, axis: int) -> tuple[float, float]:
    """The step of a lattice that nearly all values lie on, or 0, and one of its values."""
    rows = spread_rows(len(sample.points), _ROWS_FOR_STEP)
    values, counts = sample.points[rows, axis], sample.counts
    level = float(np.sort(values)[len(values) // 2])
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = values - level
        some = Sample.of(values[:, None], None, None if counts is None else counts[rows])
        seen = float(rounding_steps(some)[0])
        steps = [float(f"{seen:.3g}"), seen]
        if (np.abs(offsets) < 2**53).all() and (offsets % 1 == 0).all():
            steps.append(float(np.gcd.reduce(offsets.astype(np.int64))))
        for step in filter(None, steps):
            if np.mean(np.abs((offsets / step + 0.5) % 1 - 0.5) < 0.02) > 0.9:
                return step, level
    return 0.0, level


def _combed(step: float, width: float, rows_a_bin: float) -> bool:
    """Whether one rounded value more or less in a bin would show beside the counting noise."""
    return step * max(math.sqrt(rows_a_bin), 1) > 0.1 * width


def _decimal(value: float) -> float:
    return float(f"{value:.12g}")


def _warn_of_count(sample: Sample, axis: int, edges: Floats) -> list[str]:
    """A number of bins is honoured, as in NumPy, but may serve these data badly."""
    label = sample.space.labels[axis]
    some = np.sort(sample.points[spread_rows(len(sample.points), _ROWS_FOR_STEP), axis])
    iqr = float(some[len(some) * 3 // 4] - some[len(some) // 4])
    if len(edges) > 2 and 0 < _FENCE * iqr < edges[1] - edges[0]:
        return [f"Far values of {label} squeeze most rows into one bin; {_REMEDY}"]
    return _warn_of_comb(label, _rounding(sample, axis)[0], edges)


def _warn_of_comb(label: str, step: float, edges: Floats) -> list[str]:
    width = float(edges[1] - edges[0])
    if len(edges) > 2 and width < 10 * step and abs(width / step - round(width / step)) > 1e-6:
        return [f"{label} is rounded to {step:g}, so bins of {width:.3g} make a comb; {_REMEDY}"]
    return []
