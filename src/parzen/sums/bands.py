"""The compiled loops of the row sweep in raster.py: sorting points, and adding bands of rows."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from parzen.arrays import Floats, Ints
from parzen.kernels import profiles
from parzen.sums.jit import compiled, inlined
from parzen.sums.lanes import LANES, Lanes, load, lowest, splat, store, total

_SAMPLES = LANES - 1  # the last lane counts the open runs, which keeps empty nodes exactly 0
BUCKET_ROWS = 4
_COLUMN, _HEIGHT, _WEIGHT, _RADIUS, _RING = range(5)  # the fields of a sorted point
_BATCH = 16
_LOWS, _HIGHS, _NEAREST, _RATES, _GAPS, _CENTRE, _RUN_SIZE = range(0, 7 * LANES, LANES)
_SCALE = _CENTRE + 1
_ROUNDER = 2.0**52  # adding it rounds to a whole number, which the low bits then hold

_taper = inlined(profiles.taper)


class Plan(NamedTuple):
    """The grid in columns and rows, and the blocks of columns that points are sorted into."""

    row_axis: int
    rows: int
    columns: int
    row_origin: float
    row_step: float
    column_origin: float
    column_step: float
    period: float  # in columns; 0 in the plane
    radius: float  # the largest
    edge: float  # the squared distance, in radii, at which the open support ends
    first_block: float  # the column where it starts
    block_width: float
    blocks: int
    buckets: int  # in a block
    weight: float = 1.0  # of points that have none of their own


@compiled
def file_points(
    plan: Plan,
    points: Floats,
    weights: Floats,
    radii: Floats,
    rings: Floats,
    heights: Floats,
    cursors: Ints,
    table: Floats,
) -> None:
    """One pass of a counting sort: advance each point's cursor, and fill `table` if it has rows."""
    middle, per_block = (plan.columns - 1) / 2, 1 / plan.block_width
    per_column, per_row = 1 / plan.column_step, 1 / plan.row_step
    row_reach = math.inf if plan.period else plan.radius * abs(per_row) + 1
    for i in range(len(points)):
        across = points[i, plan.row_axis]
        row = (across - plan.row_origin) * per_row
        column = (points[i, 1 - plan.row_axis] - plan.column_origin) * per_column
        if plan.period:
            column -= plan.period * np.rint((column - middle) / plan.period)
        block = (column - plan.first_block) * per_block
        if not (-1e-6 < block < plan.blocks and -row_reach < row < plan.rows + row_reach):
            continue
        bucket = int(min(max(row + 0.5, 0.0), plan.rows - 1.0)) // BUCKET_ROWS
        key = int(block) * plan.buckets + bucket
        slot = cursors[key]
        cursors[key] = slot + 1
        if len(table):
            table[slot, _COLUMN] = column
            table[slot, _HEIGHT] = heights[i] if heights.size else across
            if table.shape[1] > _WEIGHT:
                table[slot, _WEIGHT] = weights[i] if weights.size else plan.weight
                table[slot, _RADIUS] = radii[i] if radii.size else plan.radius
                table[slot, _RING] = rings[i] if rings.size else 0.0


@inlined
def _add(array: Floats, at: int, values: Lanes) -> None:
    store(array, at, load(array, at) + values)


@inlined
def _squared_gap(columns: Lanes, curved: bool, turn: float) -> Lanes:
    """The squared distance across `columns`: in columns, or on a ring of diameter 1."""
    if not curved:
        return columns * columns
    half = abs(columns) * (0.5 * turn)
    half = min(half, abs(half - math.pi))
    sine = math.sin(min(half, abs(half - math.pi)))
    return sine * sine


@inlined
def _arcsine(sines: Lanes, spare: Floats) -> Lanes:
    if lowest(0.05 - sines) > 0:
        s = sines * sines
        return sines * (1.0 + s * (1 / 6 + s * (3 / 40 + s * (5 / 112 + s * (35 / 1152)))))
    store(spare, 0, sines)
    for lane in range(LANES):
        spare[lane] = math.asin(min(spare[lane], 1.0))
    return load(spare, 0)


@inlined
def _fill_interpolation(weights: Floats, samples: Floats, width: int, turn: float) -> None:
    """Chebyshev sample columns for a window, and each column's Lagrange weights on them."""
    for m in range(_SAMPLES):
        samples[m] = 0.5 * width * (1 - math.cos(math.pi * (m + 0.5) / _SAMPLES)) - 0.5
    # Sines of so small an angle are proportional to it, which is the plane's case.
    rate = 0.5 * turn if turn else 1e-10 / width
    for m in range(_SAMPLES):
        scale = 1.0
        for k in range(_SAMPLES):
            scale *= 1.0 if k == m else math.sin(rate * (samples[m] - samples[k]))
        samples[LANES + m] = 1 / scale
    for column in range(width):
        for m in range(_SAMPLES):
            weights[column * LANES + m] = samples[LANES + m]
        for k in range(_SAMPLES):
            sine = math.sin(rate * (column - samples[k]))
            for m in range(_SAMPLES):
                weights[column * LANES + m] *= 1.0 if k == m else sine


@inlined
def _integrate(
    out: Floats, row: int, left: int, steps: Floats, low: int, high: int, weights: Floats
) -> None:
    """Add the running sum of one row's steps to `out`, and clear them."""
    running, runs = splat(0.0), 0.0
    for column in range(low, high + 1):
        place = (column * LANES + row % LANES) * LANES
        runs += steps[np.uintp(place + _SAMPLES)]
        running += load(steps, place)
        store(steps, place, splat(0.0))
        if runs == 0:
            running = splat(0.0)
        elif row < len(out):
            value = total(running * load(weights, column * LANES))
            out[np.uintp(row), np.uintp(left + column)] += max(value, 0.0)


@cache
def band_adder(code: int, curved: bool, running: bool) -> Callable[..., None]:
    """The loop over bands, compiled for one kernel, geometry and method."""

    def add_bands(
        out: Floats,
        first_band: int,
        end_band: int,
        plan: Plan,
        table: Floats,
        starts: Ints,
        rings: Floats,
        heights: Floats,
        reaches: Floats,
        sources: Ints,
    ) -> None:
        turn = 2 * math.pi / plan.period if curved else 0.0
        widest = 0.0
        for band in range(first_band, end_band):
            widest = max(widest, reaches[band])
        capacity = int(min(plan.block_width + 2 * widest + 4, plan.columns))
        stride = (capacity + 1) * LANES if running else capacity + LANES
        padded = np.zeros(_BATCH * _RUN_SIZE + (stride + 1) * LANES)
        runs = padded[(-padded.ctypes.data % 64) // 8 :]  # no vector straddles two cache lines
        run_ends, steps = runs.view(np.int64), runs[_BATCH * _RUN_SIZE :]
        interpolation, samples = np.zeros(capacity * LANES), np.zeros(2 * LANES)
        spare = np.zeros(LANES)
        for lane in range(LANES):
            spare[lane] = lane
        lanes = load(spare, 0)
        counter = splat(_SAMPLES - 0.5) < lanes
        width = 0

        for band in range(first_band, end_band):
            top, reach = band * LANES, reaches[band]
            needed = int(min(plan.block_width + 2 * reach + 4, plan.columns))
            if running and needed != width:
                _fill_interpolation(interpolation, samples, needed, turn)
            width = needed
            sample_columns = load(samples, 0)
            row_rings, row_heights = load(rings, top), load(heights, top)

            for copy in range(3 * plan.blocks if curved else plan.blocks):
                block = copy % plan.blocks
                shift = (copy // plan.blocks - 1) * plan.period
                begin = plan.first_block + block * plan.block_width + shift - reach - 1
                first = starts[block * plan.buckets + sources[band, 0]]
                end = starts[block * plan.buckets + sources[band, 1] + 1]
                if first == end or not -plan.block_width - 2 * reach - 2 < begin < plan.columns:
                    continue
                left = int(min(max(begin, 0.0), plan.columns - width))
                least, most = splat(_ROUNDER + width), splat(_ROUNDER)

                # Runs are found for a batch of points before any is added: a load straight after
                # the store that it depends on would stall the processor.
                for batch in range(first, end, _BATCH):
                    size = min(_BATCH, end - batch)
                    for member in range(size):
                        i = np.uintp(batch + member)
                        weight, radius, ring = plan.weight, plan.radius, 0.0
                        if table.shape[1] > _WEIGHT:
                            weight, radius = table[i, _WEIGHT], table[i, _RADIUS]
                            ring = table[i, _RING]
                        centre, per_radius = table[i, _COLUMN] + (shift - left), 1 / radius
                        rise = (row_heights - table[i, _HEIGHT]) * per_radius
                        nearest = rise * rise
                        if curved:
                            outward = (row_rings - ring) * per_radius
                            nearest += outward * outward
                        room = max(plan.edge - nearest, 0.0)
                        if curved:
                            rates = row_rings * (4 * ring * per_radius * per_radius)
                            half_run = _arcsine(math.sqrt(room / max(rates, 1e-300)), spare)
                            half_run *= 2 / turn
                            # Two copies of a whole ring meet between nodes, even for rounded data.
                            middle = centre + 0.50000013
                        else:
                            rates = splat((plan.column_step * per_radius) ** 2)
                            half_run = math.sqrt(room) * (radius / abs(plan.column_step))
                            middle = centre + 0.5
                        lows = min(max(middle - half_run, 0.0), width) + _ROUNDER
                        highs = min(max(middle + half_run, 0.0), width) + _ROUNDER
                        least, most = min(least, lows), max(most, highs)
                        at = member * _RUN_SIZE
                        store(runs, at + _LOWS, lows)
                        store(runs, at + _HIGHS, highs)
                        store(runs, at + _NEAREST, min(nearest, 1.0))
                        store(runs, at + _RATES, rates)
                        store(runs, at + _GAPS, _squared_gap(sample_columns - centre, curved, turn))
                        runs[np.uintp(at + _CENTRE)], runs[np.uintp(at + _SCALE)] = centre, weight

                    for member in range(size):
                        at = member * _RUN_SIZE
                        gaps, weight = load(runs, at + _GAPS), runs[np.uintp(at + _SCALE)]
                        scale = (1.0 - counter) * weight
                        for row in range(LANES):
                            low = run_ends[np.uintp(at + _LOWS + row)] & 0xFFFFFFFF
                            high = run_ends[np.uintp(at + _HIGHS + row)] & 0xFFFFFFFF
                            offset = runs[np.uintp(at + _NEAREST + row)]
                            rate = runs[np.uintp(at + _RATES + row)]
                            if running:
                                step = _taper(code, offset + rate * gaps) * scale + counter
                                _add(steps, (low * LANES + row) * LANES, step)
                                _add(steps, (high * LANES + row) * LANES, 0.0 - step)
                                continue
                            for column in range(low, high, LANES):
                                across = lanes + (column - runs[at + _CENTRE])
                                squared = offset + rate * _squared_gap(across, curved, turn)
                                value = _taper(code, min(squared, 1.0)) * weight
                                _add(steps, row * stride + column, value * (lanes < high - column))

                low, high = int(lowest(least - _ROUNDER)), int(-lowest(_ROUNDER - most))
                for row in range(LANES):
                    if running:
                        _integrate(out, top + row, left, steps, low, high, interpolation)
                        continue
                    for column in range(low, high):
                        if top + row < len(out):
                            out[top + row, left + column] += steps[row * stride + column]
                        steps[row * stride + column] = 0.0

    return compiled(add_bands)
