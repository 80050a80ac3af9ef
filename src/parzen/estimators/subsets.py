"""Random subsets of a user's data, for which only the rows drawn are read."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from parzen.arrays import Bools, Floats, Ints, frozen
from parzen.errors import InputError
from parzen.inputs.sample import Sample, drops_missing, read_sample
from parzen.inputs.sources import Source, as_source

MAX_DRAWN = 1 << 25  # over all subsets
_DEFAULT_SIZE = 200
_CLEANED_FIRST = 1 << 20  # rows; up to here, missing ones are dropped before any is drawn


@dataclass(frozen=True, eq=False)
class Subsets:
    drawn: Sample  # each observation that was drawn, once
    members: list[Ints]  # each subset's rows of `drawn`
    size: int  # of a subset, before any missing row was dropped
    n: int  # the observations drawn from

    def sample(self, rows: Ints) -> Sample:
        return self.drawn.take(rows)

    def shares(self) -> Floats:
        """Each row's share of its subset's weight, for one subset after another."""
        sizes = np.array([len(member) for member in self.members])
        rows, weights = np.concatenate(self.members), self.drawn.shares
        weights = np.ones(len(rows)) if weights is None else weights[rows]
        totals = np.add.reduceat(weights, sizes.cumsum() - sizes)
        return np.asarray(weights / np.repeat(totals, sizes))

    def pooled(self) -> Sample:
        """All the subsets as one sample. A row drawn twice weighs double, but counts once."""
        weights = frozen(np.bincount(np.concatenate(self.members), self.shares()))
        return replace(self.drawn, weights=None if np.ptp(weights) == 0 else weights, kept=None)


def draw_subsets(
    data: Any,
    weights: Any,
    counts: Any,
    missing: str,
    subsets: int,
    size: int | None,
    disjoint: bool,
    rng: np.random.Generator,
) -> Subsets:
    """Draw each subset without replacement, or all of them together if `disjoint`."""
    drop, length = drops_missing(missing), _length(data)
    options = {"weights": weights, "counts": counts, "missing": missing}
    if source := as_source(data, weights, counts, missing):
        return _from_source(source, subsets, size, disjoint, rng)
    importance = ends = None
    if not length or (drop and length <= _CLEANED_FIRST):
        data = read_sample(data, **options)
        length, (importance, ends) = len(data.points), _observations(data, None)
    elif not (weights is counts is None):
        # Placeholder rows let weights and counts be checked while the data stay unread.
        checked = read_sample(np.zeros(length), **options)
        importance, ends = _observations(checked, checked.kept)
    n = length if ends is None else int(ends[-1])
    observations, members = _pick(subsets, size, n, disjoint, rng)
    size = members.shape[1]
    if isinstance(data, Sample):
        return Subsets(_observed(data, observations), list(members), size, n)
    rows = observations if ends is None else ends.searchsorted(observations, "right")
    own = None if importance is None else importance[rows]
    try:
        drawn = read_sample(_take(data, rows), weights=own, missing=missing)
    except InputError as error:
        raise InputError(f"Among the rows drawn: {error}") from error
    if drawn.kept is None:
        return Subsets(drawn, list(members), size, n)
    places = np.cumsum(drawn.kept) - 1
    kept = [places[member[drawn.kept[member]]] for member in members]
    return Subsets(drawn, [member for member in kept if len(member)], size, n)


def _pick(
    subsets: int, size: int | None, n: int, disjoint: bool, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The observations drawn, in order, and each subset's places among those."""
    size = min(_DEFAULT_SIZE, n) if size is None else size
    _check_sizes(subsets, size, n, disjoint)
    if disjoint:
        picks = rng.choice(n, (subsets, size), replace=False)
    else:
        picks = np.array([rng.choice(n, size, replace=False) for _ in range(subsets)])
    return np.unique(picks, return_inverse=True)


def _observed(sample: Sample, observations: Ints) -> Sample:
    importance, ends = _observations(sample, None)
    rows = observations if ends is None else ends.searchsorted(observations, "right")
    own = None if importance is None else frozen(importance[rows])
    return Sample.of(sample.points[rows], own, None, sample.space)


def _from_source(
    source: Source, subsets: int, size: int | None, disjoint: bool, rng: np.random.Generator
) -> Subsets:
    """One pass counts each chunk's observations, and a second takes those drawn."""
    sizes = source.reduce(lambda sample, number: {number: sample.n}, operator.or_)
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    observations, members = _pick(subsets, size, source.census.n, disjoint, rng)

    def take(sample: Sample, number: int) -> list[Sample]:
        first, stop = observations.searchsorted([starts[number], starts[number] + sample.n])
        return (
            [_observed(sample, observations[first:stop] - starts[number])] if stop > first else []
        )

    drawn = Sample.joined(source.reduce(take, operator.add))
    return Subsets(drawn, list(members), members.shape[1], source.census.n)


def _observations(sample: Sample, kept: Bools | None) -> tuple[Floats | None, Floats | None]:
    """The weight of one observation in each row, and their number up to each row's end."""
    importance, repeats = sample.weights, sample.counts
    if importance is not None and repeats is not None:
        importance = None if np.array_equal(importance, repeats) else importance / repeats
    if kept is not None:
        repeats = _unpacked(kept, 1 if repeats is None else repeats)
        importance = None if importance is None else _unpacked(kept, importance)
    return importance, None if repeats is None else np.cumsum(repeats)


def _unpacked(kept: Bools, values: Any) -> Floats:
    spread = np.zeros(len(kept))
    spread[kept] = values
    return spread


def _check_sizes(subsets: int, size: int, n: int, disjoint: bool) -> None:
    if size > n:
        raise InputError(f"subset_size is {size:,}, above the {n:,} observations; lower it.")
    if disjoint and subsets * size > n:
        raise InputError(
            f"{subsets:,} disjoint subsets of {size:,} need {subsets * size:,} observations, and "
            f"there are {n:,}. Lower subsets or subset_size, or let the subsets overlap."
        )
    if subsets * size > MAX_DRAWN:
        raise InputError(
            f"{subsets:,} subsets of {size:,} are past the limit of {MAX_DRAWN:,} rows in all; "
            "lower subsets or subset_size, or use kde."
        )


def _length(data: Any) -> int:
    """The number of rows, or 0 if they cannot be taken by their index."""
    if isinstance(data, Mapping):
        lengths = {_length(column) for column in data.values()}
        return lengths.pop() if len(lengths) == 1 else 0
    if hasattr(data, "shape"):
        return data.shape[0] if data.shape and isinstance(data.shape[0], int) else 0
    return len(data) if isinstance(data, list | tuple | range) or hasattr(data, "take") else 0


def _take(data: Any, rows: Ints) -> Any:
    if isinstance(data, Mapping):
        return {name: _take(column, rows) for name, column in data.items()}
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows.tolist()]
    if hasattr(data, "take") and not isinstance(data, np.ndarray):
        return data.take(rows)  # pandas and Arrow
    return data[rows]
