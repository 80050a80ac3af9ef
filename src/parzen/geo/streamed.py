"""A heat map of the points of a source, such as a Dask collection, a chunk at a time."""

import copy
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.geo.canvas import Canvas, summer
from parzen.geo.crs import check_coordinates
from parzen.geo.features import Features
from parzen.geo.ground import Ground
from parzen.geo.inputs import Observations
from parzen.geo.layout import Layout, lay_out
from parzen.geo.mask import MaskedCanvas
from parzen.inputs.sample import Sample
from parzen.inputs.sketches import Draw
from parzen.inputs.sources import Census, Chunks, Source

_SECTORS = 720


@dataclass(frozen=True)
class Rereading:
    """Points that can be read again, with the empty canvas and the width that they are drawn at."""

    source: Source
    blank: Canvas
    width: float

    def draw(self) -> Canvas:
        blank, width = self.blank, self.width
        shared = copy.copy(blank) if isinstance(self.source, Chunks) else None  # those take turns

        def task(sample: Sample, _: int) -> Canvas:
            canvas = shared or copy.copy(blank)
            canvas.add(Features(sample.points, width, sample.weights))
            return canvas

        return self.source.reduce(task, (lambda a, _: a) if shared else operator.iadd)  # type: ignore[no-any-return]

    def intensity(self, places: Floats) -> Floats:
        blank, width = self.blank, self.width

        def task(sample: Sample, _: int) -> Floats:
            drawn, total = [Features(sample.points, width, sample.weights)], np.zeros(len(places))
            if isinstance(blank, MaskedCanvas):
                drawn = copy.copy(blank).add(drawn[0])
            for features in drawn:
                ground = blank.frame.ground
                total += summer(ground, blank.kernel, features, blank.tol, blank.threads)(places)
            return total

        return self.source.reduce(task, operator.add)  # type: ignore[no-any-return]


def lay_out_source(
    source: Source, ground: Ground, weight_name: str | None, options: dict[str, Any]
) -> tuple[Layout, Observations]:
    """The layout for all the points: its extent from their outline, its radius from a draw."""

    def survey(sample: Sample, number: int) -> tuple[Draw, Floats]:
        check_coordinates(ground, sample.points)
        return Draw.of(sample, number), _outline(sample.points, ground.period)

    def merge(a: tuple[Draw, Floats], b: tuple[Draw, Floats]) -> tuple[Draw, Floats]:
        return a[0] + b[0], _outline(np.concatenate([a[1], b[1]]), ground.period)

    def finish(found: tuple[Draw, Floats], census: Census) -> tuple[Layout, Observations]:
        features = Features(found[0].sample.points, np.nan, found[0].sample.weights)
        sizes = census.n, census.n_effective
        seen = Observations(ground, features, *sizes, weight_name, census.dropped, 0, found[1])
        layout = lay_out(seen, **options)
        bare = replace(seen, features=features[:0], outline=None)
        return layout._replace(features=layout.features[:0]), bare

    return source.reduce(survey, merge, finish)  # type: ignore[no-any-return]


def _outline(points: Floats, period: float) -> Floats:
    """The outermost points, and on a globe those at the ends of each sector of longitude."""
    found = [points[[f(points[:, k]) for k in (0, 1) for f in (np.argmin, np.argmax)]]]
    if period:
        x = points[:, 0]
        sectors = np.floor(x * (_SECTORS / period)).astype(np.int64) + _SECTORS
        sectors = sectors.clip(0, 2 * _SECTORS)
        for pick, start in ((np.minimum, np.inf), (np.maximum, -np.inf)):
            ends = np.full(2 * _SECTORS + 1, start)
            pick.at(ends, sectors, x)
            ends = ends[np.isfinite(ends)]
            found.append(np.column_stack([ends, np.full(len(ends), points[0, 1])]))
    return np.concatenate(found)
