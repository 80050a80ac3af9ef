"""Each kind of estimate as the state that a file holds, and back. See docs/format.md."""

import os
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.errors import InputError
from parzen.estimators.balls import Balls
from parzen.estimators.composite import CompositeKDE
from parzen.estimators.domain import Domain
from parzen.estimators.ensemble import Ensemble
from parzen.estimators.histogram import Histogram
from parzen.estimators.kde import KDE
from parzen.estimators.knn import KNN
from parzen.estimators.pooled import PooledKDE
from parzen.estimators.rows import Rows
from parzen.estimators.stores import FixedBins, OpenBins, Smooth, Store
from parzen.estimators.subsets import Subsets
from parzen.estimators.summary import Summary
from parzen.estimators.tally import Tally
from parzen.estimators.tiled import SLACK, Held, TiledKDE
from parzen.files.archive import State, require, write_archive
from parzen.inputs.sample import Sample
from parzen.inputs.sources import Census
from parzen.inputs.space import Space
from parzen.inputs.units import Unit
from parzen.kernels import Kernel, get_kernel
from parzen.kernels.shadow import axis_kernel, cast_by
from parzen.sums.bins import Bins
from parzen.sums.kernel_sum import KernelSum
from parzen.sums.tiles import Tiles


def save(saved: Any, path: str | os.PathLike[str]) -> None:
    write_archive(path, state_of(saved))


def state_of(saved: Any) -> State:
    for kind, cls, write in _WRITERS:
        if isinstance(saved, cls):
            return {"kind": kind} | write(saved)
    raise TypeError(saved)


def restore(state: State) -> Any:
    return _READERS[state["kind"]](state)


def _space_state(space: Space) -> State:
    return {"names": space.names, "units": [asdict(unit) for unit in space.units]}


def _space(state: State) -> Space:
    units = tuple(Unit(**unit) for unit in state["units"])
    return Space(units, state["names"] and tuple(state["names"]))


def _checked(values: Any, *shape: int) -> Floats:
    """Compiled code trusts shapes, so a file's are checked."""
    require(values.shape == shape and np.isfinite(values).all(), "an array's shape or values")
    return frozen(values)


def _optional(values: Any, *shape: int) -> Floats | None:
    return None if values is None else _checked(values, *shape)


def _sample_state(sample: Sample) -> State:
    rows = {"points": sample.points, "weights": sample.weights, "counts": sample.counts}
    return rows | {"space": _space_state(sample.space)}


def _sample(state: State) -> Sample:
    space, rows = _space(state["space"]), len(state["points"])
    weights, counts = _optional(state["weights"], rows), _optional(state["counts"], rows)
    return Sample.of(_checked(state["points"], rows, space.dim), weights, counts, space)


def _kernel_state(kernel: Kernel) -> State:
    kernel, dim = cast_by(kernel)
    if kernel.code < 0:
        raise InputError(
            "A kernel of your own is code, which a saved file never holds; use pickle."
        )
    return {"kernel": kernel.name, "marginal_of": dim}


def _kde_state(estimate: KDE) -> State:
    sums = estimate._sums
    return _kernel_state(sums.kernel) | {
        "sample": _sample_state(sums.sample),
        "factor": sums.factor,
        "product": sums.product,
        "tol": sums.tol,
        "algorithm": sums.algorithm,
        "method": estimate._method,
        "note": estimate.note,
    }


def _sums(state: State) -> KernelSum:
    sample = _sample(state["sample"])
    kernel = axis_kernel(get_kernel(state["kernel"]), state["marginal_of"], False)
    options = {name: state[name] for name in ("product", "tol", "algorithm")}
    return KernelSum(sample, kernel, _checked(state["factor"], sample.dim, sample.dim), **options)


def _kde(state: State) -> KDE:
    return KDE(_sums(state), state["method"], state["note"])


def _composite_state(estimate: CompositeKDE) -> State:
    return _kde_state(estimate) | {
        "domain": vars(estimate._domain),
        "kernels": vars(estimate._kernels),
        "adaptive": estimate._adaptive,
        "debias": estimate._debias,
        "fitted": estimate._fitted,
    }


def _composite(state: State) -> CompositeKDE:
    sums, kernels = _sums(state), state["kernels"]
    count, dim = len(kernels["centres"]), sums.sample.dim
    rows = Rows(
        _checked(kernels["centres"], count, dim),
        _optional(kernels["weights"], count),
        _optional(kernels["scales"], count),
        _optional(kernels["tilts"], count, dim, 2),
        kernels["sources"],
    )
    details = (state[name] for name in ("method", "note", "adaptive", "debias"))
    estimate = CompositeKDE(sums, rows, Domain(**state["domain"]), *details)
    estimate._fitted = state["fitted"]
    return estimate


def _ensemble_state(estimate: Ensemble) -> State:
    subsets = estimate._subsets
    return _kde_state(estimate) | {
        "domain": vars(estimate._domain),
        "drawn": _sample_state(subsets.drawn),
        "members": np.concatenate(subsets.members),
        "sizes": np.array([len(member) for member in subsets.members]),
        "scales": estimate._scales,
        "subset_size": subsets.size,
        "n": subsets.n,
    }


def _ensemble(state: State) -> Ensemble:
    members = np.split(state["members"], state["sizes"].cumsum()[:-1])
    subsets = Subsets(_sample(state["drawn"]), members, state["subset_size"], state["n"])
    scales, domain = _checked(state["scales"], len(members)), Domain(**state["domain"])
    return Ensemble(_sums(state), domain, subsets, scales, state["method"], state["note"])


def _tiled_state(estimate: TiledKDE) -> State:
    return {
        "outline": _kde_state(estimate._outline),
        "parts": [_kde_state(part) for part in estimate._held.estimates],
        "shares": estimate._held.shares,
        "error": estimate._error,
        "census": vars(estimate._census),
    }


def _tiled(state: State) -> TiledKDE:
    outline = _kde(state["outline"])
    parts = Held([_kde(part) for part in state["parts"]], state["shares"], outline._sums)
    return TiledKDE(outline, parts, Census(**state["census"]), state["error"])


def _unsaved(_: PooledKDE) -> State:
    raise InputError(
        "This estimate reads its rows again for each query, so there is nothing to save. Use the "
        "Gaussian kernel in up to 3-D with no bounds or period, an ensemble, or data in memory."
    )


def _tally_state(tally: Tally) -> State:
    counted = {"table": tally.table, "n": tally.n, "outside": tally.outside, "norm": tally.norm}
    return counted | {"edges": tally.bins.edges}


def _tally(state: State, space: Space) -> Tally:
    edges = [_checked(axis, len(axis)) for axis in state["edges"]]
    require(all(len(axis) > 1 and (np.diff(axis) > 0).all() for axis in edges), "an edge")
    bins = Bins(edges)
    require(len(edges) == space.dim and state["table"].shape == (bins.places,), "the table")
    return Tally(bins, state["table"], state["n"], state["outside"], state["norm"])


def _histogram_state(estimate: Histogram) -> State:
    return _tally_state(estimate._tally) | {
        "space": _space_state(estimate._space),
        "shifts": estimate.shifts,
        "note": estimate._note,
        "sample": estimate._sample and _sample_state(estimate._sample),
    }


def _histogram(state: State) -> Histogram:
    space, sample = _space(state["space"]), state["sample"] and _sample(state["sample"])
    return Histogram(_tally(state, space), space, state["shifts"], state["note"], sample)


def _knn_state(estimate: KNN) -> State:
    sample = _sample_state(estimate._sample)
    return {"sample": sample, "scale": estimate._balls.scale, "k": estimate.k}


def _knn(state: State) -> KNN:
    sample = _sample(state["sample"])
    require(1 <= state["k"] <= sample.n, "k")
    return KNN(Balls(sample, _checked(state["scale"], sample.dim), None), state["k"])


def _summary_state(summary: Summary) -> State:
    store = summary._store
    if store is None:
        raise InputError("The summary has no rows yet; add some first.")
    state = {
        "space": _space_state(store.space),
        "census": vars(store.census),
        "drop": summary._drop,
    }
    if isinstance(store, FixedBins):
        return state | {"store": "fixed bins"} | _tally_state(store.tally)
    if isinstance(store, OpenBins):
        held = store.held and _sample_state(store.held)
        lattice = {"widths": store.widths, "origins": store.origins}
        return state | {"store": "open bins", "held": held} | lattice
    assert isinstance(store, Smooth)
    tiles = store.tiles
    return state | {
        "store": "tiles",
        "factor": tiles.factor,
        "tol": store.tol,
        "cell": tiles.cell,
        "keys": np.array(list(tiles.tiles), np.int64),
        "nodes": list(tiles.tiles.values()),
        "loose": tiles.loose(),
    }


def _store(state: State, space: Space) -> Store:
    if state["store"] == "fixed bins":
        return FixedBins(space, _tally(state, space))
    if state["store"] == "open bins":
        held = state["held"] and _sample(state["held"])
        return OpenBins(space, state["widths"], state["origins"], held)
    tiles = Tiles(_checked(state["factor"], space.dim, space.dim), state["tol"] / SLACK)
    require(np.array_equal(tiles.cell, state["cell"]), "the cell")
    tiles.restore(state["keys"], state["nodes"], state["loose"])
    return Smooth(space, tiles, state["tol"])


def _summary(state: State) -> Summary:
    # Options serve only to make the first store.
    summary = Summary(width=1, missing="drop" if state["drop"] else "raise")
    summary._store = _store(state, _space(state["space"]))
    summary._store.census = Census(**state["census"])
    return summary


# A subclass comes before its base.
_WRITERS: list[tuple[str, type, Callable[[Any], State]]] = [
    ("ensemble", Ensemble, _ensemble_state),
    ("composite", CompositeKDE, _composite_state),
    ("tiled", TiledKDE, _tiled_state),
    ("", PooledKDE, _unsaved),
    ("kde", KDE, _kde_state),
    ("histogram", Histogram, _histogram_state),
    ("knn", KNN, _knn_state),
    ("summary", Summary, _summary_state),
]
_READERS: dict[str, Callable[[State], Any]] = {
    "ensemble": _ensemble,
    "composite": _composite,
    "tiled": _tiled,
    "kde": _kde,
    "histogram": _histogram,
    "knn": _knn,
    "summary": _summary,
    "groups": lambda state: {name: restore(each) for name, each in state["groups"]},
}
