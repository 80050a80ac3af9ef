"""The kernels of an estimate's marginals and conditionals, which are estimates of the same kind."""

import math
from dataclasses import replace

import numpy as np

from parzen.arrays import Floats, frozen, totals
from parzen.errors import InputError
from parzen.estimators.folded import Folded
from parzen.estimators.rows import Rows
from parzen.estimators.shapes import Shape
from parzen.inputs.sample import Sample


def marginal(model: Folded, sample: Sample, axes: list[int]) -> tuple[Shape, Rows, Sample]:
    rows = model.rows
    if rows.tilts is not None:
        rows = rows.reweighted(model.masses([k for k in range(sample.dim) if k not in axes]))
    return model.shape.along(axes), _columns(rows, model, axes), sample.columns(axes)


def conditional(
    model: Folded, sample: Sample, free: list[int], fixed: list[int], values: Floats
) -> tuple[Shape, Rows, Sample]:
    """Each kernel is weighted by its height at the `values` of the `fixed` axes."""
    shape, rows, domain = model.shape, model.rows, model.shape.domain.select(fixed)
    if not shape.separable:
        raise InputError(
            f"Slices of the radial {shape.sums.kernel.name} kernel differ in shape from row to "
            "row, so it has no conditional. Use product=True or the Gaussian kernel."
        )
    at, slim = domain.to_inner(values[None, :])[0], shape.along(free)
    sliced, columns = _columns(rows, model, free), sample.columns(free)
    if domain.outside(values[None, :])[0]:
        logs = np.full(len(rows), -math.inf)
    elif np.count_nonzero(shape.sums.factor) == sample.dim:
        factors = (model.axis_logs(axis, x, rows) for axis, x in zip(fixed, at, strict=True))
        logs = sum(factors, np.zeros(len(rows)))
    else:
        # A tilted Gaussian's slice is narrower than its shadow, and slides along the tilt.
        factor, count = shape.along(fixed + free).sums.factor, len(fixed)
        apart = (at - rows.centres[:, fixed]) @ np.linalg.inv(factor[:count, :count]).T
        logs = -np.vecdot(apart, apart) / (2 * rows.all_scales**2) - count * np.log(rows.all_scales)
        slides = apart @ factor[count:, :count].T
        sliced = replace(sliced, centres=sliced.centres + slides)
        slim = Shape(slim.sums.like(slim.sums.sample, factor[count:, count:]), slim.domain)
        points = columns.points.copy()
        points[rows.all_sources] += slides
        columns = replace(columns, points=points)
    if logs.max() == -math.inf:
        raise InputError("The density is 0 at the given values; give values nearer the data.")
    logs += np.log(rows.all_weights)
    sliced = replace(sliced, weights=None).reweighted(np.exp(logs - logs.max()))
    kept, sources = np.unique(sliced.all_sources, return_inverse=True)
    counts = None if sample.counts is None else sample.counts[kept]
    weights = totals(sources, sliced.all_weights)
    weighted = Sample.of(columns.points[kept], weights, counts, columns.space)
    return slim, replace(sliced, sources=None if rows.scales is None else sources), weighted


def _columns(rows: Rows, model: Folded, axes: list[int]) -> Rows:
    tilts = None
    if rows.tilts is not None and model.shape.domain.bounded[axes].any():
        tilts = rows.tilts[:, axes]
    return replace(rows, centres=frozen(rows.centres[:, axes]), tilts=tilts)
