"""The direct sum on a GPU. This is the only module that imports CUDA.

A block of threads takes the rows a tile at a time through shared memory, and each thread carries
several queries. Unbounded kernels are tried in single precision; a query whose bound on the
rounding error then exceeds its tolerance is summed again in double.
"""

import math
import sys
from functools import cache, cached_property
from typing import Any

import numba.cuda
import numpy as np

from parzen.arrays import Floats, frozen
from parzen.errors import InputError
from parzen.inputs.sample import Sample, check_shape
from parzen.inputs.space import Space
from parzen.inputs.tables import on_gpu
from parzen.inputs.units import NUMBER
from parzen.kernels import profiles
from parzen.sums.blocks import ULPS, Window
from parzen.threads import map_slices

cuda: Any = numba.cuda  # which has no annotations

MOST_AXES = 2048  # one row must fit in shared memory
_THREADS = 128
_TILE_ROWS = 64
_SHARED_BYTES = 40_000
_EPSILON = 2.0**-24
_SINGLE, _DIAGONAL, _FULL = range(3)  # rows whitened as they are loaded; or each pair's difference

_decay = cuda.jit(device=True)(profiles.decay)
_taper = cuda.jit(device=True)(profiles.taper)


def require_gpu() -> None:
    if not cuda.is_available():
        raise InputError(
            "device is 'cuda', but no CUDA GPU was found. Use device='cpu', or check the driver "
            "and run: pip install 'parzen[cuda]'"
        )


def cost(rows: int, queries: int, dim: int) -> float:
    """Nanoseconds, guessed for a modest GPU: a launch, the transfers, and the pairs."""
    return 3e5 + (rows + queries) * dim + rows * max(queries, 16384) * (dim + 10) * 1e-3


def like(template: Any, values: Any) -> Any:
    """`values`, from the host or the GPU, as an array of the library that `template` is from."""
    values = values if on_gpu(values) else cuda.to_device(np.ascontiguousarray(values))
    library = type(template).__module__.partition(".")[0]
    if library == "torch":
        return sys.modules[library].as_tensor(values, device=template.device)
    return sys.modules[library].asarray(values) if library == "cupy" else values


def as_rows(array: Any) -> tuple[Any, Floats, Floats, int]:
    """A (rows, dim) float64 copy on the GPU, its extremes, and how many values are not finite."""
    view = _view(array)
    check_shape(view.shape)
    rows = cuda.device_array((view.shape[0], math.prod(view.shape[1:])), np.float64)
    ends = cuda.to_device(np.repeat([[math.inf], [-math.inf]], rows.shape[1], axis=1))
    strays = cuda.to_device(np.zeros(1, np.int64))
    blocks = min(-(-rows.shape[0] // _THREADS), 1024)
    _copier(len(view.shape))[blocks, _THREADS](view, rows, ends, strays)
    low, high = ends.copy_to_host()
    return rows, low, high, int(strays.copy_to_host()[0])


class ResidentSample(Sample):
    """Finite rows on the GPU, which reach the host only if a method there asks for `points`."""

    def __init__(self, resident: Any, low: Floats, high: Floats) -> None:
        vars(self).update(resident=resident, space=Space((NUMBER,) * len(low)), low=low, high=high)

    resident: Any

    @cached_property
    def points(self) -> Floats:
        return frozen(self.resident.copy_to_host())

    @property
    def rows(self) -> int:
        return int(self.resident.shape[0])

    def columns(self, axes: list[int]) -> Sample:
        return Sample.of(self.points).columns(axes)

    def __reduce__(self) -> tuple[object, ...]:
        return Sample.of, (self.points,)


class GpuSums:
    """Logs of the sums of weight times profile."""

    def __init__(self, sample: Sample, window: Window) -> None:
        resident = isinstance(sample, ResidentSample)
        self._points = sample.resident if resident else cuda.to_device(sample.points)  # type: ignore[attr-defined]
        self._window, self._dim = window, sample.dim
        self._heaviest = 1.0 if sample.shares is None else float(sample.shares.max())
        self._loads = cuda.to_device(self._load(sample.shares))
        centre = sample.low / 2 + sample.high / 2 if resident else np.median(sample.points[:999], 0)
        self._frame = cuda.to_device(np.vstack([window.whitening, centre]))

    def log_sums(
        self, queries: Any, tolerance: float, own: Floats | None = None, offset: float = 0.0
    ) -> Any:
        """Plus `offset`, on the GPU. `own` is the weight of a row at each query to leave out."""
        queries = queries if on_gpu(queries) else cuda.to_device(queries)
        count, window = queries.shape[0], self._window
        out, redo = cuda.device_array(count, np.float64), cuda.device_array(count, np.int64)
        pending = cuda.to_device(np.zeros(1, np.int64))
        arrays = self._points, self._loads, self._frame, queries, cuda.to_device(self._load(own))
        numbers = offset + math.log(self._heaviest), tolerance / _EPSILON

        def run(mode: int, count: int, listed: bool) -> None:
            add, each = _adder(window.code, window.product, self._dim, mode)

            def launch(part: slice) -> None:
                blocks = -(-(part.stop - part.start) // (_THREADS * each))
                where = part.start, part.stop, listed
                add[blocks, _THREADS](*arrays, *numbers, *where, redo, pending, out)
                cuda.synchronize()

            # Launches are long enough to fill the GPU, and end often enough for Ctrl-C.
            step = max(1 << 16, 4e12 / (self._points.shape[0] * self._dim))
            map_slices(launch, count, 2e7 / step, threads=1)

        single = window.code < profiles.UNIFORM and not window.product and tolerance > 3e-5
        if single:
            run(_SINGLE, count, False)
            count = int(pending.copy_to_host()[0])
        run(_DIAGONAL if window.diagonal else _FULL, count, single)
        return out

    def _load(self, weights: Floats | None) -> Floats:
        """Weights as they are for a compact kernel, and otherwise minus their logs."""
        if weights is None:
            return np.empty(0)
        with np.errstate(divide="ignore"):
            relative = weights / self._heaviest
            return relative if self._window.code >= profiles.UNIFORM else 0.0 - np.log(relative)


def exp(logs: Any) -> Any:
    """In place, on the GPU."""
    _exp[-(-logs.shape[0] // _THREADS), _THREADS](logs)
    return logs


def _view(array: Any) -> Any:
    return array if hasattr(array, "copy_to_host") else cuda.as_cuda_array(array)


@cuda.jit  # type: ignore[untyped-decorator]
def _exp(values: Any) -> None:
    at = cuda.grid(1)
    if at < values.shape[0]:
        values[at] = math.exp(min(values[at], 709.78)) if values[at] == values[at] else math.nan


@cache
def _copier(ndim: int) -> Any:
    read = cuda.jit(device=True)((lambda a, i, k: a[i]) if ndim == 1 else (lambda a, i, k: a[i, k]))

    def copy(source: Any, rows: Any, ends: Any, strays: Any) -> None:
        for k in range(rows.shape[1]):
            low, high = math.inf, -math.inf
            for i in range(cuda.grid(1), rows.shape[0], cuda.gridsize(1)):
                rows[i, k] = read(source, i, k)
                if math.isfinite(rows[i, k]):
                    low, high = min(low, rows[i, k]), max(high, rows[i, k])
                else:
                    cuda.atomic.add(strays, 0, 1)
            cuda.atomic.min(ends, (0, k), low)
            cuda.atomic.max(ends, (1, k), high)

    return cuda.jit(copy)


@cache
def _adder(code: int, product: bool, dim: int, mode: int) -> tuple[Any, int]:
    """A GPU kernel for these constants, and how many queries each of its threads takes."""
    real: Any = np.float32 if mode == _SINGLE else np.float64
    compact, each, width = code >= profiles.UNIFORM, 4 if dim <= 16 else 2, dim + 1
    height = min(_TILE_ROWS, _SHARED_BYTES // (width * np.dtype(real).itemsize))
    far = 1e30 if mode == _SINGLE else 1e300
    unloaded = 1.0 if compact else 0.0

    @cuda.jit(device=True)  # type: ignore[untyped-decorator]
    def coordinate(rows: Any, row: int, k: int, frame: Any) -> Any:
        if mode != _SINGLE:
            return rows[row, k]
        whitened = 0.0
        for j in range(k + 1):
            if frame[k, j] != 0:
                whitened += frame[k, j] * (rows[row, j] - frame[dim, j])
        return max(min(whitened, 1e14), -1e14)

    @cuda.jit(device=True)  # type: ignore[untyped-decorator]
    def term(at: Any, i: int, tile: Any, row: int, frame: Any, edge: float) -> tuple[Any, Any]:
        """A compact kernel's height or another's decay, and the squared distance."""
        squared, value = real(0), real(unloaded)
        for k in range(dim):
            u = at[i, k] - tile[row, k]
            if mode != _SINGLE:
                u = real(u * frame[k, k])
                for j in range(k if mode == _FULL else 0):
                    u = real(u + frame[k, j] * (at[i, j] - tile[row, j]))
            squared += u * u
            if product and compact:
                value = real(value * _taper(code, u * u) if u * u < edge else 0.0)
            elif product:
                value += abs(u)
        if product:
            return value, squared
        if compact:
            return real(_taper(code, squared) if squared < edge else 0.0), squared
        return real(_decay(code, squared)), squared

    def add(
        points: Any, loads: Any, frame: Any, queries: Any, own: Any, offset: float, allowed: float,
        first: int, stop: int, listed: bool, redo: Any, pending: Any, out: Any,
    ) -> None:  # fmt: skip
        tile, at = cuda.shared.array((height, width), real), cuda.local.array((each, dim), real)
        # A sum is (totals + partials) * exp(-shifts); partials cover one tile.
        totals, edges = cuda.local.array(each, np.float64), cuda.local.array(each, np.float64)
        partials, shifts = cuda.local.array(each, real), cuda.local.array(each, real)
        omitted, numbers = cuda.local.array(each, real), cuda.local.array(each, np.int64)
        start = first + cuda.grid(1) * each
        for i in range(each):
            place = min(start + i, stop - 1)
            query = redo[place] if listed else place
            magnitude = 0.0
            for k in range(dim):
                at[i, k] = coordinate(queries, query, k, frame)
                for j in range(k + 1 if compact else 0):
                    magnitude += abs(frame[k, j] * queries[query, j])
            numbers[i], edges[i] = query, max(1.0 - ULPS * (magnitude + 2.0), 0.5) ** 2
            totals[i], partials[i], shifts[i] = 0.0, 0.0, 0.0 if compact else far
            omitted[i] = own[query] if own.shape[0] else -1.0

        for top in range(0, points.shape[0], height):
            rows = min(height, points.shape[0] - top)
            cuda.syncthreads()
            for cell in range(cuda.threadIdx.x, rows * width, _THREADS):
                row, k = cell // width, cell % width
                if k < dim:
                    tile[row, k] = coordinate(points, top + row, k, frame)
                else:
                    tile[row, k] = loads[top + row] if loads.shape[0] else unloaded
            cuda.syncthreads()
            for row in range(rows if start < stop else 0):
                load = tile[row, dim]
                for i in range(each):
                    value, squared = term(at, i, tile, row, frame, edges[i])
                    if squared == 0 and load == omitted[i]:
                        omitted[i] = -1.0
                    elif compact:
                        partials[i] += value * load
                    elif value + load < shifts[i]:
                        rescale = math.exp(np.float64(value + load) - shifts[i])
                        totals[i] = (totals[i] + partials[i]) * rescale
                        partials[i], shifts[i] = 1.0, value + load
                    elif value + load < far:
                        partials[i] += math.exp(shifts[i] - (value + load))
            for i in range(each):
                totals[i], partials[i] = totals[i] + partials[i], 0.0

        for i in range(min(each, stop - start)):
            log = math.log(totals[i]) - np.float64(shifts[i]) if totals[i] > 0 else -math.inf
            size = 0.0
            for k in range(dim):
                size += np.float64(at[i, k]) ** 2 if mode == _SINGLE else 0.0
                log = math.nan if math.isnan(queries[numbers[i], k]) else log
            out[numbers[i]] = log + offset
            # The mean decay of the terms that matter is at most this, by Jensen's inequality.
            depth = max(math.log(np.float64(points.shape[0])) - log, 0.0)
            if mode == _SINGLE and not (
                2 * math.sqrt(size * (2 * depth + 1)) + (dim + 5) * depth + height + 4 < allowed
            ):
                redo[cuda.atomic.add(pending, 0, 1)] = numbers[i]

    return cuda.jit(add), each
