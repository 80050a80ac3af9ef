"""A heat map's kernel width: the one that was given, or ArcGIS's default."""

import math
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import statistics
from parzen.errors import InputError
from parzen.geo.features import Features
from parzen.geo.ground import Curved, Ground
from parzen.geo.units import ground_units, parse_length
from parzen.inputs.sample import Sample
from parzen.kernels import KERNELS, Kernel


def given_widths(
    ground: Ground, kernel: Kernel, argument: str, value: Any, default_unit: str | None
) -> float | Floats:
    """A radius or bandwidth, or an array of them, in the kernel's unit on the ground."""
    if argument == "radius" and not kernel.compact:
        raise InputError(
            f"The {kernel.name} kernel has no edge, and so no radius. Give bandwidth, its "
            "standard deviation; a quartic kernel's radius is 2.83 of those."
        )
    size, unit = (
        (value, default_unit)
        if isinstance(value, np.ndarray) and value.ndim
        else parse_length(argument, value, default_unit)
    )
    size = size * (
        bare_length(ground) if unit is None else ground_units(argument, unit, ground.metres)
    )
    widths: float | Floats = size if argument == "radius" else size * kernel.unit(2)
    if isinstance(ground, Curved) and np.max(widths) > widest(ground, kernel):
        most = widest(ground, kernel) / (1 if argument == "radius" else kernel.unit(2))
        raise InputError(
            f"A {argument} of {np.max(size) / 1e3:,.0f} km wraps too far round the globe; give at "
            f"most {most // 1e3:,.0f} km."
        )
    if not 1e-150 < np.min(widths) <= np.max(widths) < 1e150:
        raise InputError(f"A float cannot hold the density at this {argument}; rescale the data.")
    return widths


def bare_length(ground: Ground) -> float:
    """The ground length that a bare 1 stands for: a map unit, or a metre if those are angles."""
    return ground.unit if isinstance(ground, Curved) and ground.crs.is_projected else 1.0


def widest(ground: Curved, kernel: Kernel) -> float:
    """A quarter of the way round, or the width at which a kernel's tail reaches the antipode."""
    return float(
        ground.radius * (math.pi / 2 if kernel.compact else 2 * kernel.unit(2) / kernel.reach(2))
    )


def default_width(ground: Ground, kernel: Kernel, features: Features, n: float) -> float:
    """ArcGIS's radius, 0.9 min(standard distance, median distance / sqrt(ln 2)) n^-0.2.

    A kernel with no edge gets the variance that the quartic has at that radius.
    """
    weights = features.weights
    if features.ends is not None:
        features = features.split(
            ground, ground.lengths(features.points, features.ends).sum() / 4e3
        )
        weights = features.masses(ground)
    sample = Sample.of(ground.place(features.middles(ground)), weights)
    centre = statistics.mean(sample)
    if isinstance(ground, Curved):
        centre = centre if centre.any() else sample.points[0]
        along = sample.points @ (centre / np.linalg.norm(centre))
        aside = np.linalg.norm(np.cross(sample.points, centre / np.linalg.norm(centre)), axis=1)
        distances = np.arctan2(aside, along) * np.hypot(aside, along)
    else:
        distances = np.hypot(*(sample.points - centre).T)
    noise = 1e-13 * np.abs([sample.low, sample.high]).max()
    standard = math.sqrt(np.average(distances**2, weights=sample.shares))
    if standard <= noise:
        raise InputError("The features are all at one place, which sets no radius; give one.")
    median = _median(distances, sample.shares) / math.sqrt(math.log(2))
    radius = 0.9 * (min(standard, median) if median > noise else standard) * n**-0.2
    width = radius if kernel.compact else radius / KERNELS["biweight"].unit(2) * kernel.unit(2)
    return float(min(width, widest(ground, kernel)) if isinstance(ground, Curved) else width)


def _median(values: Floats, shares: Floats | None) -> float:
    """The value with half the weight on either side, which for counts is that of the repeats."""
    if shares is None:
        return float(np.median(values))
    order = np.argsort(values)
    middle = np.searchsorted(np.cumsum(shares[order]), (0.5 - 1e-12, 0.5 + 1e-12))
    return float(values[order[middle]].mean())
