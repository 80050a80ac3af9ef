"""Kernel estimates and histograms of a source, such as a Dask collection, a chunk at a time."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from parzen.arrays import Floats, frozen
from parzen.bandwidth import Selection
from parzen.errors import InputError
from parzen.estimators.binning import choose_bins
from parzen.estimators.domain import is_gamma, needs_rows
from parzen.estimators.edges import Request
from parzen.estimators.histogram import Histogram
from parzen.estimators.kde import KDE, kde
from parzen.estimators.pooled import PooledKDE, Reread
from parzen.estimators.stand_ins import on_stand_in
from parzen.estimators.tally import Tally
from parzen.estimators.tiled import SLACK, TiledKDE
from parzen.inputs.sample import Sample
from parzen.inputs.sources import Census, Source
from parzen.sums.bins import Bins
from parzen.sums.tiles import SMALLEST_TOL, Tiles

_WIDTHS = ("bandwidth", "radius", "covariance", "shape")


def streamed_kde(source: Source, options: dict[str, Any]) -> KDE:
    if option := needs_rows(options):
        raise InputError(f"{option} needs all the rows in memory; compute the data, or drop it.")
    options = options | {"threads": source.threads or options["threads"]}
    if all(options[name] is None or isinstance(options[name], str) for name in _WIDTHS):
        options |= dict.fromkeys(_WIDTHS) | {"adjust": 1.0} | _chosen_width(source, options)

    def build(sample: Sample, share: float) -> KDE:
        return kde(sample, **options | {"tol": options["tol"] * share})

    tiles, space = None, source.space
    if space.dim <= 3 and options["bounds"] is options["period"] is None and not is_gamma(options):
        # With a bandwidth given, this is the only pass, so nothing may ask for the census first.
        probe = build(Sample.of(np.zeros((1, space.dim)), space=space), 1.0)
        if probe.kernel == "gaussian" and probe.tol / SLACK >= SMALLEST_TOL:
            tiles = _tiles(source, probe._sums.factor, probe.tol / SLACK)
    census = source.census
    outline = build(census.corners(space), 1.0)
    exact = PooledKDE(outline, Reread(source, build), census)
    return exact if tiles is None else TiledKDE.of(outline, tiles, census, exact)


def _chosen_width(source: Source, options: dict[str, Any]) -> dict[str, Any]:
    def choose(sample: Sample, census: Census) -> dict[str, Any]:
        fit, fewer = kde(sample, **options), sample.n_effective / census.n_effective
        factor = fit._sums.factor * fewer ** (0.5 if fit._method == "sqrt" else 1 / (fit.dim + 4))
        if is_gamma(options):
            return {"shape": float(factor[0, 0] ** -2)}
        return {"bandwidth": Selection(factor, fit._method, fit.note)}

    return on_stand_in(source, choose)


def _tiles(source: Source, factor: Floats, tol: float) -> Tiles:
    def summarise(sample: Sample, _: int) -> Tiles:
        tiles = Tiles(factor, tol)
        tiles.add(sample.points, sample.weights)
        return tiles

    def merge(first: Tiles, second: Tiles) -> Tiles:
        first.merge(second, (0,) * len(factor))
        return first

    def settle(tiles: Tiles, _: Census) -> Tiles:
        tiles.settle()
        return tiles

    return source.reduce(summarise, merge, settle)  # type: ignore[no-any-return]


def streamed_histogram(source: Source, requests: list[Request], shifts: int) -> Histogram:
    threads = source.threads

    def choose(sample: Sample, census: Census) -> tuple[Bins, list[str]]:
        times = census.n_effective / sample.n_effective
        if times > 1.01 and not any(request.rule == "cv" for request in requests):
            counts = times * (
                np.ones(len(sample.points)) if sample.counts is None else sample.counts
            )
            sample = replace(sample, counts=frozen(counts))
            if sample.weights is None:
                sample = replace(sample, weights=sample.counts)
        return choose_bins(requests, sample, shifts, threads)

    if all(request.fixed for request in requests):
        bins, notes = choose_bins(requests, None, shifts, threads)
    else:
        bins, notes = on_stand_in(source, choose)
    tally = source.reduce(lambda sample, _: Tally.of(sample, bins, threads), operator.add)
    return Histogram(tally, source.space, shifts, " ".join(notes))
