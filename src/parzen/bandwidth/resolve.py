"""The arguments that set a kernel's width, as one matrix."""

import math
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth.selection import Selection, axis_deviations
from parzen.bandwidth.selectors import select_bandwidth
from parzen.errors import InputError, positive
from parzen.inputs.sample import Sample
from parzen.inputs.tables import as_column
from parzen.kernels import Kernel

GIVEN = "given"  # the method of a width that no selector chose
_SMALLEST = float(np.finfo(np.float64).smallest_normal)


def resolve_bandwidth(
    data: Any,
    sample: Sample,
    *,
    bandwidth: Any = None,
    radius: Any = None,
    covariance: Any = None,
    adjust: float = 1.0,
    kernel: Kernel,
    product: bool = False,
    bounds: Any = None,
    period: Any = None,
    device: str = "cpu",
    threads: int | None = None,
) -> tuple[Floats, str, str]:
    """The lower Cholesky factor of the kernel's covariance, the method that chose it, and a note.

    `data` is the user's own object, which is what a function given as `bandwidth` receives.
    """
    if (bandwidth is not None) + (radius is not None) + (covariance is not None) > 1:
        widths = {"bandwidth": bandwidth, "radius": radius, "covariance": covariance}
        given = " and ".join(name for name, value in widths.items() if value is not None)
        raise InputError(f"{given} each set the kernel's width; give only one.")
    if type(adjust) is not float or adjust != 1:
        adjust = positive("adjust", adjust)
    diagonal = product or bounds is not None or period is not None
    method, note = GIVEN, ""

    if radius is not None:
        factor = np.diag(_radius_deviations(radius, sample, kernel, product))
    elif covariance is not None:
        factor = _covariance_factor(covariance, sample.dim, diagonal)
    else:
        if callable(bandwidth) and (bandwidth := bandwidth(data)) is None:
            raise InputError("The bandwidth function returned None; return a number or a name.")
        if bandwidth is None or isinstance(bandwidth, str):
            bandwidth = select_bandwidth(
                sample,
                "auto" if bandwidth is None else bandwidth,
                kernel=kernel,
                product=product,
                bounds=bounds,
                period=period,
                device=device,
                threads=threads,
            )
        if isinstance(bandwidth, Selection):
            factor = _selection_factor(bandwidth, sample.dim, diagonal)
            method, note = bandwidth.method, bandwidth.note
        else:
            factor = _number_factor(bandwidth, sample)

    if adjust != 1:
        with np.errstate(over="ignore"):
            factor = factor * adjust
    for width in factor.diagonal().tolist():
        if not _SMALLEST <= width < math.inf:
            raise InputError(
                f"The bandwidth comes to {width:g}, which a float cannot work with; "
                "rescale the data."
            )
    return factor, method, note


def _number_factor(bandwidth: Any, sample: Sample) -> Floats:
    if not isinstance(bandwidth, float) and getattr(bandwidth, "ndim", 0) == 2:
        raise InputError("bandwidth is a matrix; pass the kernel's covariance as covariance=.")
    lengths = sample.space.lengths(bandwidth, "bandwidth")
    return lengths[:, None] if len(lengths) == 1 else np.diag(lengths)


def _radius_deviations(radius: Any, sample: Sample, kernel: Kernel, product: bool) -> Floats:
    if not kernel.compact:
        raise InputError(
            f"radius is {radius!r}, but the {kernel.name} kernel has no edge. Give bandwidth, or "
            "a compact kernel such as 'epanechnikov'."
        )
    return sample.space.lengths(radius, "radius") / kernel.unit(sample.dim, product)


def _selection_factor(selection: Selection, dim: int, diagonal: bool) -> Floats:
    if len(selection.factor) != dim:
        raise InputError(
            f"bandwidth was selected for {len(selection.factor)}-D data, but these are {dim}-D; "
            "select it on the same columns."
        )
    return np.diag(axis_deviations(selection.factor)) if diagonal else selection.factor


def _covariance_factor(covariance: Any, dim: int, diagonal: bool) -> Floats:
    column = as_column(np.asarray(covariance), "covariance")
    matrix = np.atleast_2d(column.values)
    if matrix.shape != (dim, dim) or matrix.dtype.kind in "mM":
        raise InputError(
            f"covariance has shape {column.values.shape}; give a ({dim}, {dim}) matrix of numbers, "
            "or give standard deviations as bandwidth."
        )
    matrix = matrix.astype(np.float64)
    complete = np.isfinite(matrix).all() and (column.missing is None or not column.missing.any())
    if not complete or (np.diag(matrix) <= 0).any():
        raise InputError(f"covariance is {matrix.tolist()}; give finite values, variances above 0.")
    deviations = np.sqrt(np.diag(matrix))
    correlation = matrix / deviations / deviations[:, None]
    if not np.allclose(correlation, correlation.T, rtol=0, atol=1e-6):
        raise InputError(f"covariance is {matrix.tolist()}; give a symmetric matrix.")
    if diagonal and np.tril(correlation, -1).any():
        raise InputError(
            "covariance has correlations, which product, bounds and period do not allow; give a "
            "diagonal matrix, or one bandwidth for each axis."
        )
    try:
        factor = np.linalg.cholesky(correlation)
        if np.diag(factor).min() > 1e-7:  # below this, the pivot is round-off
            return np.asarray(deviations[:, None] * factor)
    except np.linalg.LinAlgError:
        pass
    raise InputError(f"covariance is {matrix.tolist()}; give a positive definite matrix.")
