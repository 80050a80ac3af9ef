"""The kernels of an estimate: where each sits, its weight and its width, and its images."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from parzen.arrays import Array, Floats, Ints
from parzen.inputs.sample import Sample

RUNGS_AN_OCTAVE = 2


@dataclass(frozen=True, eq=False)
class Rows:
    """A field that is None has its plain value for every kernel, and costs nothing."""

    centres: Floats  # (k, dim), in inner coordinates
    weights: Floats | None = None  # above 0, on any scale
    scales: Floats | None = None  # multiples of the bandwidth; each distinct one is a sum to do
    tilts: Floats | None = None  # (k, dim, 2): multiply what spills past the low and high bound
    sources: Ints | None = None  # the sample's row that each kernel stands for

    @classmethod
    def of(cls, sample: Sample) -> "Rows":
        return cls(sample.points, sample.shares)

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def all_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def all_scales(self) -> Floats:
        return np.ones(len(self)) if self.scales is None else self.scales

    @property
    def all_sources(self) -> Ints:
        return np.arange(len(self)) if self.sources is None else self.sources

    @property
    def total(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    def take(self, index: Ints, centres: Floats | None = None) -> "Rows":
        """Those kernels, moved to `centres` if given."""

        def taken(values: Array | None) -> Array | None:
            return None if values is None else values.take(index, axis=0)

        weights, scales, tilts = map(taken, (self.weights, self.scales, self.tilts))
        sources = index if self.sources is None else self.sources.take(index)
        centres = self.centres.take(index, axis=0) if centres is None else centres
        return Rows(centres, weights, scales, tilts, sources)

    def reweighted(self, factors: Floats) -> "Rows":
        """With each weight multiplied, and without the kernels whose weight comes to 0."""
        weights = factors if self.weights is None else self.weights * factors
        rows = replace(self, weights=weights)
        return rows if weights.all() else rows.take(np.flatnonzero(weights))

    def scaled(self, multipliers: Floats) -> "Rows":
        """Each kernel widened by its own multiplier.

        It becomes a blend of the two nearest widths on a ladder, with the variance asked for.
        """
        lower = np.exp2(np.floor(np.log2(multipliers) * RUNGS_AN_OCTAVE) / RUNGS_AN_OCTAVE)
        upper = np.exp2(np.rint(np.log2(lower) * RUNGS_AN_OCTAVE + 1) / RUNGS_AN_OCTAVE)
        blend = np.clip(((multipliers / lower) ** 2 - 1) / (4 ** (1 / RUNGS_AN_OCTAVE) - 1), 0, 1)
        first, second = np.flatnonzero(blend < 1), np.flatnonzero(blend > 0)
        scales = np.append(lower[first], upper[second])
        both = replace(self.take(np.append(first, second)), scales=scales)
        return both.reweighted(np.append(1 - blend[first], blend[second]))

    def by_scale(self) -> Iterator[tuple[float, "Rows"]]:
        if self.scales is None:
            yield 1.0, self
            return
        # Scales lie on a ladder, so short codes keep them apart, and those sort in linear time.
        codes = np.rint(np.log2(self.scales) * 64).astype(np.int16)
        order = np.argsort(codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield float(self.scales[rows[0]]), self.take(rows)

    def join(self, other: "Rows") -> "Rows":
        """The centres, weights and scales of both."""
        if not len(other):
            return self
        weighted = self.weights is not None or other.weights is not None
        return Rows(
            np.concatenate([self.centres, other.centres]),
            np.append(self.all_weights, other.all_weights) if weighted else None,
            None if self.scales is None else np.append(self.scales, other.all_scales),
        )


def folds(
    column: Floats, ends: Floats, circular: bool, farthest: float
) -> Iterator[tuple[int, Floats, Floats]]:
    """The copies of an axis's interval that lie within `farthest` of it, below and above.

    For each: its side (0 or 1), the images of `column` that bring the mass there back into the
    interval, and the distances from `column` to it.
    """
    low, high = ends.tolist()
    width = high - low
    for side, (edge, outward) in enumerate(((low, -1), (high, 1))):
        if math.isfinite(edge):
            for copy in range(int(farthest / width) + 1):
                between = copy * width if copy else 0.0
                if circular or copy % 2:
                    images = column - outward * (between + width)
                else:
                    images = (edge - column) + (edge + outward * between)
                yield side, images, outward * (edge - column) + between


def images_within(
    rows: Rows, ends: Floats, circular: Array, reach: Floats, boxed: bool, most: float
) -> Rows | None:
    """The images that come within `reach` (dim,), times their scale, of the box `ends`.

    The reach is an ellipsoid's radii, or if `boxed` a box's. None if there are over `most`.
    """
    if len(ends) == 1:
        return _images_on_line(rows, ends[0], bool(circular[0]), float(reach[0]), most)
    index, centres = np.empty(0, np.int64), np.empty((0, len(ends)))
    tilts = gaps = np.empty(0)  # gaps are squared, and 1 at the reach
    for axis in np.flatnonzero(np.isfinite(ends).any(axis=1)):
        column, limit = rows.centres[:, axis], reach[axis]
        limits = limit if rows.scales is None else limit * rows.scales
        near = np.flatnonzero((column < ends[axis, 0] + limits) | (column > ends[axis, 1] - limits))
        if not near.size:
            continue
        found = [(index, centres, tilts, gaps)]
        index, centres = np.append(near, index), np.concatenate([rows.centres[near], centres])
        tilts, gaps = np.append(np.ones(len(near)), tilts), np.append(np.zeros(len(near)), gaps)
        limits = limit if rows.scales is None else limit * rows.scales[index]
        count = len(found[0][0])
        for side, moved, apart in folds(centres[:, axis], ends[axis], circular[axis], limits.max()):
            further = (np.maximum if boxed else np.add)(gaps, np.minimum(apart / limits, 1) ** 2)
            kept = np.flatnonzero(further < 1)
            if (count := count + len(kept)) > most:
                return None
            copies = centres[kept]
            copies[:, axis] = moved[kept]
            tilt = 1 if rows.tilts is None else rows.tilts[index[kept], axis, side]
            found.append((index[kept], copies, tilts[kept] * tilt, further[kept]))
        index, centres, tilts, gaps = (np.concatenate(field) for field in zip(*found, strict=True))
    images = replace(rows, tilts=None).take(index, centres)
    return images if rows.tilts is None else images.reweighted(tilts)


def _images_on_line(
    rows: Rows, ends: Floats, circular: bool, reach: float, most: float
) -> Rows | None:
    """`images_within`, without the bookkeeping for corners."""
    column, limits = rows.centres[:, 0], reach if rows.scales is None else reach * rows.scales
    near = np.flatnonzero((column < ends[0] + limits) | (column > ends[1] - limits))
    limits = reach if rows.scales is None else reach * rows.scales[near]
    found, count = [(near[:0], column[:0], column[:0])], 0
    farthest = float(np.max(limits, initial=0))
    for side, moved, apart in folds(column.take(near), ends, circular, farthest):
        kept = slice(None) if (within := apart < limits).all() else np.flatnonzero(within)
        index = near[kept]
        if (count := count + len(index)) > most:
            return None
        tilts = column[:0] if rows.tilts is None else rows.tilts[:, 0, side][index]
        found.append((index, moved[kept], tilts))
    index, centres, tilts = (np.concatenate(field) for field in zip(*found, strict=True))
    images = replace(rows, tilts=None).take(index, centres[:, None])
    return images if rows.tilts is None else images.reweighted(tilts)
