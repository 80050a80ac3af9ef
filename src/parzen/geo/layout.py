"""From a caller's options to an empty canvas: the ground, the kernel's width and the cells."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from parzen.arrays import Floats
from parzen.errors import InputError
from parzen.geo.canvas import RESOLVED, Canvas, reach
from parzen.geo.crs import flattened
from parzen.geo.features import Features
from parzen.geo.frame import Frame, default_cell, read_cell, read_extent
from parzen.geo.ground import Curved, Ground
from parzen.geo.inputs import Observations, varies
from parzen.geo.mask import MaskedCanvas, StudyArea
from parzen.geo.radius import default_width, given_widths
from parzen.geo.units import Units, parse_length, unit_name
from parzen.kernels import get_kernel
from parzen.sums.options import check_tol
from parzen.threads import thread_count

_TRUE_TO_ARCS = 7e5  # metres of bandwidth, up to which chords cost under 1% of the peak


class Layout(NamedTuple):
    canvas: Canvas
    features: Features  # with their widths
    units: Units
    notes: list[str]


def lay_out(
    observations: Observations,
    *,
    radius: Any = None,
    bandwidth: Any = None,
    kernel: str = "biweight",
    cell: Any = None,
    extent: Any = None,
    mask: Any = None,
    quantity: str = "intensity",
    area_unit: str | None = None,
    length_unit: str | None = None,
    tol: float = 1e-6,
    threads: int | None = None,
) -> Layout:
    """Settle everything that must be known before any feature is drawn. See `heatmap`."""
    if callable(kernel):
        raise InputError("A heat map needs a built-in kernel; give its name.")
    if mask is not None and extent is not None:
        raise InputError("mask and extent each set where the map ends; give only one.")
    profile, tol, threads = get_kernel(kernel), check_tol(tol), threads and thread_count(threads)
    unit = None if length_unit is None else unit_name("length_unit", length_unit)
    argument, width = ("radius", radius) if bandwidth is None else ("bandwidth", bandwidth)
    features, notes = observations.features, []

    def settle(ground: Ground) -> tuple[StudyArea | None, float | Floats]:
        area = None if mask is None else StudyArea(mask, ground)
        if width is not None:
            given = features.widths if varies(width) else width
            return area, given_widths(ground, profile, argument, given, unit)
        chosen, n = features, observations.n_effective
        if area is not None and (within := area.contains(features.middles(ground))).any():
            chosen, n = features[within], max(1.0, n * within.mean())
        return area, default_width(ground, profile, chosen, n)

    # A projection counts as a plane only if it is true to scale as far as the kernels reach.
    vertices = features.vertices if observations.outline is None else observations.outline
    ground = flattened(observations.ground, vertices)
    area, widths = settle(ground)
    if ground is not observations.ground:
        farthest = reach(profile) * float(np.max(widths)) * (ground.metres or 1)
        if flattened(observations.ground, vertices, farthest) is observations.ground:
            ground = observations.ground
            area, widths = settle(ground)
    units = Units.of(
        quantity, area_unit, ground.metres, features.ends is not None, observations.weight_name
    )

    features = replace(features, widths=widths).straightened(ground)
    if extent is not None:
        bounds = read_extent(ground, extent)
    elif area is not None:
        bounds = area.bounds
    else:
        vertices = vertices if features.ends is None else features.vertices
        bounds = ground.cover(vertices, reach(profile) * float(np.max(widths)))
    if cell is None:
        finest = float(np.min(widths)) / RESOLVED[profile.name]
        size = default_cell(ground, bounds, finest / 3)
    else:
        size = read_cell(ground, bounds, cell, unit)
    frame = Frame.covering(ground, bounds, size, exact=extent is not None or area is not None)

    if ground.crs and ground.crs.is_geographic and unit is None:
        for name, value in ((argument, width), ("cell", cell)):
            if value is not None and (varies(value) or parse_length(name, value)[1] is None):
                notes.append(f"{name} has no unit, so it is taken to be in metres.")
    if isinstance(ground, Curved) and np.max(widths) / profile.unit(2) > _TRUE_TO_ARCS:
        notes.append(
            "So wide a kernel feels the Earth's curve: its total is right, but its shape may be "
            "more than 1% from that on geodesic distances."
        )
    if area is None:
        return Layout(Canvas(frame, profile, tol, threads), features, units, notes)
    return Layout(MaskedCanvas(area, frame, profile, tol, threads), features, units, notes)
