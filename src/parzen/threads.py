"""Runs slices of a job on threads, in steps short enough for Ctrl-C and a progress bar.

Threads last for one call, since they do not survive a fork. Slices depend only on the arguments
and results keep their order, so timing never changes a bit of the answer.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import TypeVar

from parzen.errors import whole

T = TypeVar("T")

# Costs throughout the package are estimated nanoseconds on one core.
_WORTH_A_THREAD = 4e5
_LONGEST_STEP = 2e7
_STEPS_A_THREAD = 8

_observer: ContextVar[Callable[[float], None] | None] = ContextVar("observer", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@contextmanager
def report_progress(observer: Callable[[float], None]) -> Iterator[None]:
    """Within the block, tell `observer` what fraction of the running job is done."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def tell_progress(done: float) -> None:
    """For a job that does not go through `map_slices` or `fold_slices`."""
    if observer := _observer.get():
        observer(done)


def thread_count(threads: int | None) -> int:
    """`threads`, or every core that this process may use."""
    if threads is not None:
        return whole("threads", threads)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count(cost: float, threads: int | None) -> int:
    """How many threads a job of `cost` nanoseconds repays."""
    if cost < 2 * _WORTH_A_THREAD:
        return 1
    return int(min(thread_count(threads), cost // _WORTH_A_THREAD))


def map_slices(
    task: Callable[[slice], T], count: int, cost_each: float, threads: int | None
) -> list[T]:
    """`task` on consecutive slices of range(count), with the results in order."""
    workers = worker_count(count * cost_each, threads)
    share = count if workers == 1 else -(-count // (workers * _STEPS_A_THREAD))
    parts = _slices(count, min(share, _LONGEST_STEP / cost_each))
    results: dict[int, T] = {}

    def step(_: int, index: int) -> None:
        results[index] = task(parts[index])

    # One shared queue: whichever thread is free takes the next slice.
    _run(step, [iter(range(len(parts)))] * min(workers, len(parts)), len(parts))
    return [results[index] for index in range(len(parts))]


def fold_slices(
    create: Callable[[], T],
    fill: Callable[[T, slice], object],
    count: int,
    cost_each: float,
    workers: int,
) -> list[T]:
    """One accumulator a worker, each filled from a fixed share of range(count)."""
    parts = _slices(count, min(-(-count // workers), _LONGEST_STEP / cost_each))
    shares = [
        iter(range(len(parts) * worker // workers, len(parts) * (worker + 1) // workers))
        for worker in range(workers)
    ]
    accumulators = [create() for _ in range(workers)]
    _run(lambda worker, index: fill(accumulators[worker], parts[index]), shares, len(parts))
    return accumulators


def _slices(count: int, length: float) -> list[slice]:
    step = max(1, int(length))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def _run(step: Callable[[int, int], object], queues: list[Iterator[int]], total: int) -> None:
    """Call step(worker, index) for each queue's indices, with a thread a queue."""
    if total <= 1:
        for worker, queue in enumerate(queues):
            for index in queue:
                step(worker, index)
        return

    outer = _stop.get()
    stop, observer = outer or threading.Event(), _observer.get()
    done: list[int] = []

    def work(workers: range) -> None:
        _stop.set(stop)
        _observer.set(None)
        try:
            for worker in workers:
                for index in queues[worker]:
                    if stop.is_set():
                        return
                    step(worker, index)
                    done.append(index)
                    if observer and worker == 0:
                        observer(len(done) / total)
        except BaseException:
            stop.set()
            raise

    if outer or len(queues) == 1:
        # A job inside another stays on its thread: the outer one has the cores already.
        copy_context().run(work, range(len(queues)))
        if stop.is_set():
            raise _AbandonedError
        return
    with ThreadPoolExecutor(len(queues) - 1) as pool:
        others = [
            pool.submit(copy_context().run, _unless_abandoned, work, range(worker, worker + 1))
            for worker in range(1, len(queues))
        ]
        try:
            copy_context().run(_unless_abandoned, work, range(1))
            for other in others:
                other.result()
        finally:
            stop.set()


class _AbandonedError(Exception):
    """Unwinds an inner job once another thread has failed; that thread reports the cause."""


def _unless_abandoned(work: Callable[[range], None], workers: range) -> None:
    with suppress(_AbandonedError):
        work(workers)
