"""The engine's front: a normalised kernel sum that keeps the accuracy contract.

Each request goes to the cheapest method that can serve it. Where a fast method cannot vouch for a
query's relative error, that query is summed point by point.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from parzen.arrays import Bools, Floats, frozen
from parzen.errors import InputError
from parzen.inputs.sample import Sample
from parzen.kernels import Kernel, profiles
from parzen.kernels.builtin import CompactKernel
from parzen.sums import splines, stretches
from parzen.sums.blocks import Window
from parzen.sums.direct import pair_cost
from parzen.sums.exponential import ExponentialSweep
from parzen.sums.lattice import SMALLEST_TOL, Lattice
from parzen.sums.nodes import evaluate_on_nodes
from parzen.sums.options import check_algorithm, check_device, check_tol, usable_algorithms
from parzen.sums.order import in_local_order
from parzen.sums.plain import Plain
from parzen.sums.pointwise import AMORTISED_QUERIES, Pointwise
from parzen.sums.sweep import CompactSweep
from parzen.sums.tails import GaussianTails
from parzen.threads import thread_count

if TYPE_CHECKING:
    from parzen.sums.cuda import GpuSums

RELATIVE = 100  # the relative error allowed, in units of tol
_MOST_PRUNED = 6  # dimensions in which the tree may beat a GPU
_TINY_JOB = 2e4  # nanoseconds; anything this small may as well be exact


class KernelSum:
    """The mean of kernels centred on a sample's rows, at finite (m, dim) queries.

    `factor` is the lower Cholesky factor of the kernel's covariance.
    """

    def __init__(
        self,
        sample: Sample,
        kernel: Kernel,
        factor: Floats,
        *,
        product: bool = False,
        tol: float = 1e-6,
        algorithm: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        dim = sample.dim
        self.sample, self.kernel, self.factor, self.threads = sample, kernel, factor, threads
        self.product = product and dim > 1 and kernel.code != profiles.GAUSSIAN
        self.tol, self.algorithm = check_tol(tol), check_algorithm(algorithm, kernel, dim)
        self.device = check_device(device)
        self._total = 1.0 if sample.weights is not None else float(sample.rows)
        self._window = _window(kernel, factor, self.product)
        log_volume = sum(map(math.log, self._window.whitening.diagonal().tolist()))
        self._log_scale = log_volume - kernel.log_mass(dim, self.product) - math.log(self._total)
        if kernel.code < 0:
            self._log_scale += dim * math.log(kernel.profile(np.zeros(1))[0])

    def __getstate__(self) -> dict[str, object]:
        """Everything but the indexes, which are rebuilt on demand."""
        return {
            k: v for k, v in vars(self).items() if not hasattr(type(self), k) and k != "_window"
        }

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._window = _window(self.kernel, self.factor, self.product)

    def pdf(self, queries: Floats) -> Floats:
        if self.sample.dim > 3 or abs(self._log_scale) > 600 or self.kernel.code < 0:
            return _exp(self.logpdf(queries))
        if lattice := self._lattice(len(queries), relative=False):
            sums = lattice.sums(frozen(queries))
        elif self._skips_sorting(queries):
            points, scale = self.sample.points[:, 0], float(self._window.whitening[0, 0])
            x = frozen(queries[:, 0])
            sums = stretches.sums(points, self.sample.shares, self.kernel, scale, x, self.threads)
        elif self._sweeps(len(queries)):
            sums = _exp(self._swept(queries, self.tol))
        elif self._prefers_gpu(queries):
            sums = np.exp(self._gpu.log_sums(queries, self.tol).copy_to_host())
        else:
            sums = self._pointwise.sums(queries, self.tol, self._heaviest)
        return np.multiply(sums, math.exp(self._log_scale), out=sums)

    def logpdf(self, queries: Floats) -> Floats:
        logs = self._log_sums(queries)
        return np.add(logs, self._log_scale, out=logs)

    def on_device(self, queries: Any, logs: bool) -> Any:
        """`pdf` or `logpdf` at an array on the GPU, left there; None if the CPU would be faster."""
        from parzen.sums import cuda

        dim, shape = self.sample.dim, tuple(queries.shape)
        fits = (shape[1:] or (1,)) == (dim,) and len(shape) and shape[0]
        if not (fits and self._gpu_serves and (dim > _MOST_PRUNED or self.algorithm == "direct")):
            return None
        tolerance = self.tol if dim <= 3 and not logs else 0.9 * RELATIVE * self.tol
        found = self._gpu.log_sums(cuda.as_rows(queries)[0], tolerance, None, self._log_scale)
        return found if logs else cuda.exp(found)

    def like(
        self, sample: Sample, factor: Floats, kernel: Kernel | None = None, tol: float | None = None
    ) -> "KernelSum":
        """Another sum with these options, as far as they serve it."""
        kernel, tol = kernel or self.kernel, self.tol if tol is None else tol
        serves = self.algorithm in usable_algorithms(kernel, sample.dim)
        algorithm = self.algorithm if serves else "auto"
        return KernelSum(
            sample, kernel, factor, product=self.product, tol=tol, algorithm=algorithm,
            device=self.device, threads=self.threads,
        )  # fmt: skip

    @property
    def log_peak(self) -> float:
        """The log of one normalised kernel at its centre."""
        return self._log_scale + math.log(self._total)

    def axis_reach(self, depth: float) -> float:
        """How far along the first axis a kernel's log takes to fall by `depth`."""
        unit = self.kernel.unit(self.sample.dim, self.product)
        return float(self.factor[0, 0]) * unit * self.kernel.distance_at(depth)

    def rough(self, queries: Floats) -> tuple[Floats, float]:
        """The density over one kernel's peak, and a floor; the error is relative to their sum."""
        if lattice := self._lattice(len(queries), relative=True):
            sums, floor = lattice.sums(frozen(queries)), lattice.floor
        elif self.kernel.code < 0 or self._sweeps(len(queries)):
            sums, floor = _exp(self._log_sums(queries)), 0.0
        else:
            floor = self._total / (64 * len(self.sample.points))
            sums = self._pointwise.sums(queries, RELATIVE * self.tol / 4, floor)
        return np.multiply(sums, 1 / self._total, out=sums), floor / self._total

    def on_grid(self, axes: list[Floats]) -> Floats:
        """The density at every combination of `axes`."""
        return evaluate_on_nodes(self.pdf, axes)

    def leave_one_out(self) -> Floats:
        """The log density at each row without it, or without one of its repetitions."""
        shares, counts = self.sample.shares, self.sample.counts
        weights = np.ones(len(self.sample.points)) if shares is None else shares
        own = weights if counts is None else weights / counts
        logs = self._log_sums(self.sample.points, (weights, own))
        rest, top = self._total - own, own.argmax()
        if own[top] > rest[top]:  # the subtraction may have lost every digit
            rest[top] = np.delete(weights, top).sum()
        return logs + (self._log_scale - np.log(rest / self._total))

    def log_gradient(self, queries: Floats) -> Floats:
        """The gradient of the log density; 0 where the density is 0."""
        if self.kernel.code < 0:
            raise InputError("A kernel of your own has no known gradient; use a built-in one.")
        if lattice := self._lattice(len(queries), relative=True):
            sums, slopes = lattice.slopes(frozen(queries))
            slopes /= np.maximum(sums, lattice.floor)[:, None]
            _redo(
                slopes,
                sums < lattice.floor,
                lambda rows: self._pointwise.log_slopes(queries[rows], self.tol),
            )
        else:
            slopes = self._pointwise.log_slopes(queries, self.tol)
        return np.asarray(np.einsum("mk,kj->mj", slopes, self._window.whitening))

    def tail(self, x: Floats, upper: bool) -> Floats:
        """The mass above each of (m,) coordinates if `upper`, and otherwise below it (1-D)."""
        return self._tail(x, upper, logs=False)

    def rough_cdf(self, x: Floats) -> Floats:
        """The mass below each coordinate, to an absolute error alone."""
        lattice = self._lattice(len(x), relative=False)
        return (
            lattice.tails(frozen(x[:, None]), False) / self._total
            if lattice
            else self.tail(x, False)
        )

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return self._tail(x, upper, logs=True)

    def box_mass(self, low: Floats, high: Floats) -> Floats:
        """The mass of the boxes with (m, dim) corners, which may be infinite."""
        if self.sample.dim == 1:
            return mass_between(self.tail, low[:, 0], high[:, 0])
        from parzen.sums.masses import box_mass

        model = self.sample, self.kernel, self.factor, self.product
        pairs = zip(low, high, strict=True)
        return np.array([box_mass(*model, *corners, self.threads) for corners in pairs])

    def _tail(self, x: Floats, upper: bool, logs: bool) -> Floats:
        def exact(rows: Bools | slice) -> Floats:
            side, at = 1 if upper else -1, x[rows]
            if self.kernel.code < 0:
                found = self._plain.log_tails(at, side)
            else:
                # Small jobs are exact, so that their quantiles are too.
                small = len(at) * len(self.sample.points) < 1e5
                found = self._tails_for(at, upper).log_sums(at, side, 0.0 if small else self.tol)
            found = np.minimum(found - math.log(self._total), 0)
            return found if logs else np.exp(found)

        if not (lattice := self._lattice(len(x), relative=True)):
            return exact(slice(None))
        mass = lattice.tails(frozen(x[:, None]), upper)
        unsure = mass < 2 * lattice.floor
        np.minimum(np.multiply(mass, 1 / self._total, out=mass), 1, out=mass)
        return _redo(_log(mass) if logs else mass, unsure, exact)

    def _tails_for(self, x: Floats, upper: bool) -> CompactSweep | ExponentialSweep | GaussianTails:
        """Past the last of many equal rows, only the last few count, so the rest stay unsorted."""
        sample = self.sample
        beyond = (x >= sample.high[0] if upper else x <= sample.low[0]).all()
        plain = self.kernel.code == profiles.GAUSSIAN and sample.weights is None
        return self._outermost[upper] if beyond and plain and sample.rows > 1e5 else self._sweep

    @cached_property
    def _outermost(self) -> list[GaussianTails]:
        x, reach = self.sample.points, self.axis_reach(math.log(self.sample.rows) + 40)
        ends = x[x <= self.sample.low + reach], x[x >= self.sample.high - reach]
        rows = (Pointwise(end[:, None], None, self._window, self.tol, "auto", 1) for end in ends)
        return [GaussianTails(each.ordered, self._window, self.threads) for each in rows]

    def _log_sums(self, queries: Floats, without: tuple[Floats, Floats] | None = None) -> Floats:
        """Logs of the sums; `without` is each query's row's weight, and how much of it to omit."""
        tolerance = RELATIVE * self.tol

        def exact(rows: Bools | slice) -> Floats:
            at, weights = queries[rows], None if without is None else without[0][rows]
            if self._prefers_gpu(at):
                logs: Floats = self._gpu.log_sums(at, 0.9 * tolerance, weights).copy_to_host()
            else:
                method = self._plain if self.kernel.code < 0 else self._pointwise
                logs = method.log_sums(at, tolerance / 2, weights)
            if without is None:
                return logs
            return np.logaddexp(logs, _log(without[0][rows] - without[1][rows]))

        if lattice := self._lattice(len(queries), relative=True):
            sums, floor = lattice.sums(frozen(queries)), lattice.floor
        elif self._sweeps(len(queries)):
            logs = self._swept(queries, tolerance / 4)
            if without is None:
                return logs
            sums, floor = np.exp(logs), 0.0
        else:
            return exact(slice(None))
        # Either method's error is at most tolerance / 4 times (sum + floor).
        if without is None:
            unsure = sums < floor / 3
        else:
            sums -= without[1]
            unsure = 3 * sums < without[1] + floor
        return _redo(_log(sums), unsure, exact)

    def _lattice(self, queries: int, relative: bool) -> Lattice | None:
        """The lattice, if it can serve and is cheaper than a direct sum."""
        gaussian = self.kernel.code == profiles.GAUSSIAN and self.sample.dim <= 3
        if not gaussian or self.algorithm in ("tree", "direct") or self.tol < SMALLEST_TOL:
            return None
        if self.algorithm == "auto" and self._pointwise.direct_cost(queries) < _TINY_JOB:
            return None
        lattice = self._relative_lattice if relative else self._absolute_lattice
        direct = self._pointwise.direct_cost(max(queries, AMORTISED_QUERIES))
        if lattice and lattice.cost(queries) < (direct if self.algorithm == "auto" else math.inf):
            return lattice
        return None

    @property
    def _gpu_serves(self) -> bool:
        if self.device == "cpu" or self.kernel.code < 0 or self.algorithm not in ("auto", "direct"):
            return False
        from parzen.sums.cuda import MOST_AXES

        return self.sample.dim <= MOST_AXES

    def _prefers_gpu(self, queries: Floats) -> bool:
        if not self._gpu_serves or self.algorithm == "direct":
            return self._gpu_serves
        from parzen.sums import cuda

        rows, (count, dim) = self.sample.rows, queries.shape
        budget = cuda.cost(rows, count, dim) * thread_count(self.threads)
        if rows * count * pair_cost(dim) < budget:
            return False
        return dim > _MOST_PRUNED or self._pointwise.cost(queries, self.tol) > budget

    @cached_property
    def _gpu(self) -> "GpuSums":
        from parzen.sums.cuda import GpuSums

        return GpuSums(self.sample, self._window)

    def _swept(self, queries: Floats, tolerance: float) -> Floats:
        return in_local_order(lambda at: self._sweep.log_sums(at[:, 0], 0, tolerance), queries)

    def _sweeps(self, queries: int) -> bool:
        if self.sample.dim > 1 or self.kernel.code in (-1, profiles.GAUSSIAN):
            return False
        if self.algorithm != "auto":
            return self.algorithm == "sweep"
        rows = len(self.sample.points)
        return rows > 256 and self._pointwise.direct_cost(queries) > _TINY_JOB

    def _skips_sorting(self, queries: Floats) -> bool:
        """Whether the queries are far fewer than the points, yet not a loop's few at a time."""
        few = AMORTISED_QUERIES <= len(queries) <= len(self.sample.points) / 64
        if not (few and self._sweeps(len(queries)) and self.tol >= stretches.SMALLEST_TOL):
            return False
        return float(np.abs(queries).max()) * float(self._window.whitening[0, 0]) < 1e14

    @cached_property
    def _heaviest(self) -> float:
        """A lower bound on the peak of the sum."""
        return 1.0 if self.sample.shares is None else float(self.sample.shares.max())

    @cached_property
    def _absolute_lattice(self) -> Lattice | None:
        return self._new_lattice(self.tol, 1.0, self._heaviest)

    @cached_property
    def _relative_lattice(self) -> Lattice | None:
        # Relative accuracy holds down to a floor, put below one row's own peak so that the rows
        # themselves seldom need the tree. In 3-D, cells cost too much for that.
        floor = 4.0 ** -math.ceil(math.log(8 * len(self.sample.points), 4))
        tolerance = RELATIVE * self.tol / 4
        floor = max(floor, 2e-14 / tolerance, 4e-6 if self.sample.dim == 3 else 0)
        return self._new_lattice(tolerance, floor, floor * self._total)

    def _new_lattice(self, tolerance: float, depth: float, floor: float) -> Lattice | None:
        design = splines.design(self.sample.dim, 0.8 * tolerance, depth)
        insist, loose = self.algorithm == "lattice", min(0.2 * tolerance, self.tol)
        if design is None:
            return None
        return Lattice(self.sample, self._window, design, loose, floor, insist, self.threads)

    @cached_property
    def _pointwise(self) -> Pointwise:
        points, shares = self.sample.points, self.sample.shares
        return Pointwise(points, shares, self._window, self.tol, self.algorithm, self.threads)

    @cached_property
    def _plain(self) -> Plain:
        return Plain(self.sample.points, self.sample.shares, self._window, self.kernel)

    @cached_property
    def _sweep(self) -> CompactSweep | ExponentialSweep | GaussianTails:
        blocks = self._pointwise.ordered
        if isinstance(self.kernel, CompactKernel):
            return CompactSweep(blocks, self._window, self.kernel, self.threads)
        gaussian = self.kernel.code == profiles.GAUSSIAN
        return (GaussianTails if gaussian else ExponentialSweep)(blocks, self._window, self.threads)


def mass_between(tail: Callable[[Floats, bool], Floats], low: Floats, high: Floats) -> Floats:
    """The mass of intervals, whose ends may be infinite, from the tail that keeps their digits."""
    ends = np.array([low, high])
    finite = np.isfinite(ends)
    below, above = 1.0 * (ends > 0), 1.0 * (ends < 0)
    if finite.any():
        at = frozen(ends[finite])
        below[finite], above[finite] = tail(at, False), tail(at, True)
    return np.asarray(np.where(below[1] < above[0], below[1] - below[0], above[0] - above[1]))


def _window(kernel: Kernel, factor: Floats, product: bool) -> Window:
    scale = 1 / (factor.diagonal() * kernel.unit(len(factor), product))
    diagonal = np.count_nonzero(factor) == len(factor)
    whitening = np.diag(scale)
    if not diagonal:
        whitening = np.tril(np.linalg.inv(factor / factor.diagonal()[:, None])) * scale
    return Window(kernel.code, product, frozen(whitening), bool(diagonal))


def _redo(values: Floats, unsure: Bools, exact: Callable[[Bools], Floats]) -> Floats:
    if unsure.any():
        values[unsure] = exact(unsure)
    return values


def _log(values: Floats) -> Floats:
    """The logarithm, in place."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(values, out=values)


def _exp(logs: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(logs, out=logs)
