"""The density at each row without that row, when a row is several kernels and their images."""

import math

import numpy as np

from parzen.arrays import Floats, Ints
from parzen.estimators.folded import Folded, log_sum
from parzen.estimators.rows import Rows

_MOST_OWN = 0.75  # of the density; past this, taking the row's own part away loses digits
_BLOCK = 128


def leave_one_out(model: Folded, points: Floats, counts: Floats | None) -> Floats:
    """Log densities at the sample's inner `points`. The other rows' kernels stay as they are."""
    rows, repeats = model.rows, 1.0 if counts is None else counts
    logs, own = model.logpdf(points), np.zeros(len(points))
    divisors = np.maximum(logs, -1e308) + math.log(model.total)
    for kernels in [rows] if model.crowded else [rows, model.images(model.depth)]:
        sources = kernels.all_sources
        heights = _log_heights(model, kernels, points[sources]) - divisors[sources]
        own += np.bincount(sources, np.exp(heights), len(points))
    own /= repeats
    unsure = np.flatnonzero(own > _MOST_OWN)
    logs += np.log1p(-np.minimum(own, _MOST_OWN)) + math.log(model.total)
    if unsure.size:
        chosen = own[rows.all_sources] > _MOST_OWN
        among = _among(model, rows.take(np.flatnonzero(chosen)), unsure, points)
        others = _log_sums(model, rows.take(np.flatnonzero(~chosen)), points[unsure])
        logs[unsure] = np.logaddexp(among, others)

    masses = np.bincount(rows.all_sources, rows.all_weights * model.masses(), len(points))
    rest, top = model.total - masses / repeats, (masses / repeats).argmax()
    if rest[top] < model.total / 2:  # the subtraction may have lost every digit
        rest[top] = np.delete(masses, top).sum()
    return logs - np.log(rest)


def _among(model: Folded, rows: Rows, sources: Ints, points: Floats) -> Floats:
    """At each of the sorted `sources`, the log sum of the other ones' kernels, which are `rows`."""
    if len(sources) <= _BLOCK:
        block = Folded(model.shape, rows, model.tol)

        def dense(depth: float, some: Ints | slice) -> Floats:
            kernels, sums = [rows] if model.crowded else [rows, block.images(depth)], []
            for each in kernels:
                heights = _log_heights(model, each, points[sources[some], None, :])
                heights[sources[some, None] == each.all_sources] = -math.inf
                sums.append(log_sum(heights))
            return log_sum(np.transpose(sums)) - math.log(block.total)

        return block.deepen(dense)[0] + math.log(block.total)
    halves, first = np.array_split(sources, 2), rows.all_sources < sources[-(len(sources) // 2)]
    groups = rows.take(np.flatnonzero(first)), rows.take(np.flatnonzero(~first))
    logs = [
        np.logaddexp(_among(model, own, half, points), _log_sums(model, other, points[half]))
        for half, own, other in zip(halves, groups, groups[::-1], strict=True)
    ]
    return np.concatenate(logs)


def _log_sums(model: Folded, rows: Rows, points: Floats) -> Floats:
    if not len(rows):
        return np.full(len(points), -math.inf)
    part = Folded(model.shape, rows, model.tol)
    return part.logpdf(points) + math.log(part.total)


def _log_heights(model: Folded, kernels: Rows, points: Floats) -> Floats:
    """Of weighted kernels at points that broadcast on them; folded if images are too many."""
    logs = np.log(kernels.all_weights)
    if model.crowded:
        return sum(
            (model.axis_logs(k, x, kernels) for k, x in enumerate(np.moveaxis(points, -1, 0))), logs
        )
    return logs + model.shape.log_heights(points - kernels.centres, kernels.all_scales)
