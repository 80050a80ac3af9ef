"""Weighted points or straight segments, in a map's coordinates."""

from dataclasses import dataclass, replace

import numpy as np

from parzen.arrays import Array, Floats
from parzen.errors import InputError
from parzen.geo.ground import Curved, Ground

MAX_PIECES = 1 << 25


@dataclass(frozen=True, eq=False)
class Features:
    """Points, or with `ends` the segments that start at them.

    A width is on the ground and in the kernel's own unit, which for a compact kernel is its radius.
    A segment's weight is for each unit of its length.
    """

    points: Floats  # (n, 2)
    widths: float | Floats
    weights: Floats | None = None
    ends: Floats | None = None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Array | slice) -> "Features":
        return Features(
            self.points[rows],
            self.widths[rows] if isinstance(self.widths, np.ndarray) else self.widths,
            None if self.weights is None else self.weights[rows],
            None if self.ends is None else self.ends[rows],
        )

    @property
    def vertices(self) -> Floats:
        return self.points if self.ends is None else np.concatenate([self.points, self.ends])

    def masses(self, ground: Ground) -> Floats:
        """What each adds to the map's integral."""
        weights = np.broadcast_to(1.0, len(self)) if self.weights is None else self.weights
        return weights if self.ends is None else weights * ground.lengths(self.points, self.ends)

    def middles(self, ground: Ground) -> Floats:
        """Points themselves, and the middles of short segments."""
        if self.ends is None:
            return self.points
        return self.points + ground.moves(self.points, self.ends) / 2

    def split(self, ground: Ground, longest: float | Floats) -> "Features":
        """The same lines in pieces of at most `longest`."""
        if self.ends is None:
            return self
        pieces = np.maximum(np.ceil(ground.lengths(self.points, self.ends) / longest), 1)
        if pieces.max(initial=1) == 1:
            return self
        if pieces.sum() > MAX_PIECES + len(self):
            raise InputError(
                f"At this radius the lines make {pieces.sum():,.0f} pieces, past the limit of "
                f"{MAX_PIECES:,}. Use a larger radius, or map part of the lines at a time."
            )
        parents = np.repeat(np.arange(len(self)), pieces.astype(np.int64))
        steps = np.arange(len(parents)) - (np.cumsum(pieces) - pieces)[parents]
        result, inner = self[parents], np.flatnonzero(steps)
        starts, ends = result.points, self.ends[parents]
        fractions = steps[inner] / pieces[parents[inner]]
        starts[inner] = ends[inner - 1] = ground.between(starts[inner], ends[inner], fractions)
        return replace(result, ends=ends)

    def straightened(self, ground: Ground) -> "Features":
        """Lines in pieces so short that each stays within 0.001 widths of its chord."""
        if self.ends is None or not isinstance(ground, Curved):
            return self
        return self.split(ground, np.minimum(np.sqrt(8e-3 * ground.radius * self.widths), 1e5))
