"""Points in blocks of 64, and the exact sum over one block.

Differences are taken in the data's own coordinates and scaled afterwards, so no digits are lost
however far a cluster lies from the origin.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from parzen.arrays import UNWEIGHTED, Floats, frozen
from parzen.kernels import profiles
from parzen.sums.jit import inlined
from parzen.sums.lanes import LANES, Lanes, aligned_zeros, load, lowest, splat, store, total

BLOCK = 64
ROUND_OFF = 2.0**-55  # a relative error that no float64 sum shows
ULPS = 2 * 2.0**-52

# A query's running state. Its sum is SUM * exp(-SHIFT), so that far tails do not underflow.
# EDGE is the squared distance at which a compact support ends. OWN is the weight of a row at the
# query that is yet to be left out, or 0. From SLOPES on come the sum's whitened derivatives.
SUM, SHIFT, EDGE, OWN, SLOPES = range(5)

_decay = inlined(profiles.decay)
_taper = inlined(profiles.taper)
_log_slope = inlined(profiles.log_slope)


class Window(NamedTuple):
    """A kernel as compiled code sees it."""

    code: int
    product: bool
    whitening: Floats  # lower triangular: takes a difference to the profile's own unit
    diagonal: bool


class Blocks(NamedTuple):
    points: Floats  # (blocks, dim, BLOCK), padded with copies of the last row
    weights: Floats  # (blocks * BLOCK,), padded with 0, or UNWEIGHTED
    rows: int


def padded(points: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Writable copies with a whole number of blocks. No weights become an empty array."""
    extra = -len(points) % BLOCK
    rows = np.concatenate([points, np.repeat(points[-1:], extra, axis=0)])
    return rows, np.empty(0) if weights is None else np.concatenate([weights, np.zeros(extra)])


def to_blocks(rows: Floats, weights: Floats, count: int) -> Blocks:
    """Blocks of the first `count` of `padded` rows, rearranged in their own memory."""
    dim = rows.shape[1]
    source, target = rows.reshape(-1, BLOCK, dim), rows.reshape(-1, dim, BLOCK)
    for start in range(0, len(source) if dim > 1 else 0, 1024):
        target[start : start + 1024] = source[start : start + 1024].transpose(0, 2, 1).copy()
    return Blocks(frozen(target), frozen(weights) if weights.size else UNWEIGHTED, count)


def new_scratch(dim: int) -> Floats:
    """One thread's working rows for `add_block`: the terms, then an offset for each axis."""
    return aligned_zeros((dim + 1) * BLOCK)


def open_edges(magnitude: Any) -> Any:
    """Where a compact support ends, for a query `magnitude` radii from zero.

    It is a few ulps short of 1, so that a point at the radius never counts, however it was rounded.
    """
    return np.maximum(1.0 - ULPS * (magnitude + 2.0), 0.5)


open_edge = inlined(open_edges)


@inlined
def squared_edge(window: Window, queries: Floats, query: int) -> float:
    magnitude = 0.0
    for k in range(queries.shape[1]):
        for j in range(k if window.diagonal else 0, k + 1):
            magnitude += abs(window.whitening[k, j] * queries[query, j])
    edge = open_edge(magnitude)
    return float(edge * edge)


@inlined
def squared_distances(
    points: Floats, block: int, whitening: Floats, queries: Floats, query: int, out: Floats
) -> None:
    """out[:BLOCK] = squared distances to a block's points, under a diagonal whitening."""
    dim = points.shape[1]
    for part in range(0, BLOCK, 4 * LANES):
        a = b = c = d = splat(0.0)
        for k in range(dim):
            at, centre, scale = (block * dim + k) * BLOCK + part, queries[query, k], whitening[k, k]
            u = (centre - load(points, at)) * scale
            v = (centre - load(points, at + LANES)) * scale
            w = (centre - load(points, at + 2 * LANES)) * scale
            z = (centre - load(points, at + 3 * LANES)) * scale
            a, b, c, d = a + u * u, b + v * v, c + w * w, d + z * z
        store(out, part, a)
        store(out, part + LANES, b)
        store(out, part + 2 * LANES, c)
        store(out, part + 3 * LANES, d)


@inlined
def _offsets(
    points: Floats, block: int, window: Window, queries: Floats, query: int, scratch: Floats
) -> None:
    """Whitened offsets on each axis, and in scratch[:BLOCK] their squared length."""
    dim = points.shape[1]
    for part in range(0, BLOCK, LANES):
        squared = splat(0.0)
        for k in range(dim):
            u = splat(0.0)
            for j in range(k if window.diagonal else 0, k + 1):
                difference = queries[query, j] - load(points, (block * dim + j) * BLOCK + part)
                u += difference * window.whitening[k, j]
            u = max(min(u, 1e300), -1e300)  # also replaces the NaN of inf - inf
            store(scratch, (k + 1) * BLOCK + part, u)
            squared += u * u
        store(scratch, part, squared)


@inlined
def _leave_out(blocks: Blocks, block: int, scratch: Floats, own: float) -> float:
    """Move one point at distance 0 with the weight `own` to infinity; return what is pending."""
    for i in range(min(BLOCK, blocks.rows - block * BLOCK)):
        weight = blocks.weights[block * BLOCK + i] if blocks.weights.size else 1.0
        if scratch[i] == 0 and weight == own:
            scratch[i] = math.inf
            return 0.0
    return own


@inlined
def _product_term(window: Window, dim: int, scratch: Floats, part: int, edge: float) -> Lanes:
    """A product kernel's value if it is compact, and otherwise its decay."""
    compact = window.code >= profiles.UNIFORM
    present = load(scratch, part) < math.inf
    term = present if compact else 1.0 / present - 1.0
    for k in range(dim):
        u = load(scratch, (k + 1) * BLOCK + part)
        if compact:
            term *= (u * u < edge) * _taper(window.code, min(u * u, 1.0))
        else:
            term += abs(u)
    return term


@inlined
def _add_slopes(
    window: Window, dim: int, scratch: Floats, part: int, term: Lanes, state: Floats, query: int
) -> None:
    widest = 1.0 - ULPS if window.code >= profiles.UNIFORM else 1e300
    squared = splat(0.0)
    for k in range(dim):
        u = load(scratch, (k + 1) * BLOCK + part)
        squared += u * u
    for k in range(dim):
        u = load(scratch, (k + 1) * BLOCK + part)
        inside = max(min(u * u if window.product else squared, widest), 1e-200)
        state[query, SLOPES + k] += total(term * u * _log_slope(window.code, inside))


@inlined
def add_block(
    blocks: Blocks,
    block: int,
    tied_weight: float,
    window: Window,
    queries: Floats,
    query: int,
    state: Floats,
    scratch: Floats,
) -> None:
    """Add one block's terms to a query's state.

    With a `tied_weight` above 0, the block's first point stands for that much weight.
    """
    dim, code, slopes = queries.shape[1], window.code, state.shape[1] > SLOPES
    if window.diagonal and not window.product and not slopes:
        squared_distances(blocks.points, block, window.whitening, queries, query, scratch)
    else:
        _offsets(blocks.points, block, window, queries, query, scratch)
    count = 1 if tied_weight else min(BLOCK, blocks.rows - block * BLOCK)
    for i in range(count, BLOCK):
        scratch[i] = math.inf
    if state[query, OWN] and not tied_weight:
        nearest = load(scratch, 0)
        for part in range(LANES, BLOCK, LANES):
            nearest = min(load(scratch, part), nearest)
        if lowest(nearest) == 0:
            state[query, OWN] = _leave_out(blocks, block, scratch, state[query, OWN])

    edge, shift = state[query, EDGE], state[query, SHIFT]
    least = splat(math.inf)
    for part in range(0, count, LANES):
        squared = load(scratch, part)
        if window.product:
            value = _product_term(window, dim, scratch, part, edge)
        elif code >= profiles.UNIFORM:
            value = (squared < edge) * _taper(code, min(squared, 1.0))
        else:
            value = _decay(code, squared)
        least = min(value, least)
        store(scratch, part, value)
    if shift and lowest(least) < shift:
        nearer = lowest(least)
        rescale = math.exp(nearer - shift)
        state[query, SUM] *= rescale
        for k in range(SLOPES, state.shape[1]):
            state[query, k] *= rescale
        state[query, SHIFT] = shift = nearer

    added = splat(0.0)
    for part in range(0, count, LANES):
        term = load(scratch, part)
        if code < profiles.UNIFORM:
            term = math.exp(shift - term)
        if tied_weight:
            term *= tied_weight
        elif blocks.weights.size:
            term *= load(blocks.weights, block * BLOCK + part)
        added += term
        if slopes:
            _add_slopes(window, dim, scratch, part, term, state, query)
    state[query, SUM] += total(added)
