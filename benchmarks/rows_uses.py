"""Clusters, heat maps, the drop-ins and the backtest."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import shapely
from KDEpy import FFTKDE
from sklearn.cluster import MeanShift

import parzen
from harness import KINDS, Result, make_data, race
from parzen.scipy import gaussian_kde
from parzen.sklearn import KernelDensity, ModeClustering
from rows_kde import errors, usual_bandwidth


def clustering() -> Iterator[Result]:
    data, h, seeds = make_data("clustered", 20_000, 2), 0.5, 200
    # The peer's flat window has the Gaussian's variance at twice the radius.
    (seconds, ours), (binned, peer), (some, _) = race(
        lambda: ModeClustering(bandwidth=h).fit(data),
        lambda: MeanShift(bandwidth=2 * h, bin_seeding=True).fit(data),
        lambda: MeanShift(bandwidth=2 * h, seeds=data[:seeds]).fit(data),
    )
    found = f"{len(ours.cluster_centers_)} clusters; the peer finds {len(peer.cluster_centers_)}"
    work = "mode clustering, 2-D, n = 2e+04"
    yield Result(work, seconds, "MeanShift, bin seeding", binned, 2, remark=found)
    whole = some * len(data) / seeds / 2
    remark = f"the peer is timed on {seeds} seeds, and credited with both cores"
    yield Result(work, seconds, "MeanShift", whole, 50, remark=remark)


def heat_map() -> Iterator[Result]:
    unit = 8**0.5  # the quartic's radius, in standard deviations
    for kind in KINDS:
        data = make_data(kind, 10**6, 2)
        cell = 1.001 * np.ptp(data, axis=0).max() / (1024 - 42)
        west, south = data.min(axis=0) - 21 * cell
        extent = (west, south, west + 1024 * cell, south + 1024 * cell)
        axes = [start + (np.arange(1024) + 0.5) * cell for start in (west, south)]
        nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
        x, y = data.T.copy()
        # KDEpy's bandwidth is the deviation of its 1-D kernel, whose radius is sqrt(7) of those.
        (seconds, heat), (peer_seconds, values) = race(
            partial(parzen.heatmap, x=x, y=y, radius=20 * cell, cell=cell, extent=extent),
            lambda: FFTKDE("biweight", bw=20 * cell / 7**0.5).fit(data).evaluate(nodes),  # noqa: B023
        )
        ours = heat.values[::-1].T / len(data)
        misses = errors(data, 20 * cell / unit, nodes, ours, values, kernel="biweight")
        yield Result(
            f"quartic heat map, n = 1e+06, {kind}", seconds, "KDEpy", peer_seconds, 2, *misses
        )

    x, y = make_data("clustered", 8 * 10**6, 2).T.copy()
    cell = max(np.ptp(x), np.ptp(y)) / 3950
    extent = (
        x.min() - 25 * cell,
        y.min() - 25 * cell,
        x.min() + 3975 * cell,
        y.min() + 3975 * cell,
    )
    starts = np.column_stack([x, y])[: 10**6]
    lines = shapely.linestrings(
        np.stack([starts, starts + make_data("normal", 10**6, 2) * 0.03], 1)
    )
    (points, _), (globe, _), (segments, _) = race(
        partial(parzen.heatmap, x=x, y=y, radius=20 * cell, cell=cell, extent=extent),
        partial(parzen.heatmap, lon=x, lat=y, radius="10km", cell=f"{cell}deg", extent=extent),
        partial(parzen.heatmap, lines, radius=80 * cell, cell=4 * cell),
    )
    yield (
        f"A heat map of 8e+06 points on 4,000 x 4,000 cells takes {points:.2f} s on a plane and "
        f"{globe:.2f} s in degrees; one of 1e+06 segments on about 1,000 x 1,000, {segments:.2f} s."
    )


def drop_ins() -> Iterator[Result]:
    for n, m, dim in (
        (10**6, 10**6, 1),
        (10**6, 10**6, 2),
        (10**5, 10**5, 3),
        (20_000, 2000, 8),
        (20_000, 2000, 32),
    ):
        data, h = make_data("normal", n, dim).reshape(n, dim), usual_bandwidth(n, dim)
        covariance = np.atleast_2d(np.cov(data.T)) * h * h
        timings = race(
            lambda: gaussian_kde(data.T, h)(data[:m].T),  # noqa: B023
            lambda: parzen.kde(data, covariance=covariance, tol=1e-8).pdf(data[:m]),  # noqa: B023
            lambda: KernelDensity(bandwidth=h).fit(data).score_samples(data[:m]),  # noqa: B023
            lambda: parzen.kde(data, bandwidth=h, tol=1e-8).logpdf(data[:m]),  # noqa: B023
        )
        for k, name in ((0, "gaussian_kde"), (2, "KernelDensity")):
            work = f"our `{name}`, {dim}-D, n = {n:.0e}"
            yield Result(work, timings[k][0], "`parzen.kde`", timings[k + 1][0], 0.67)


def backtest() -> Iterator[str]:
    returns = np.random.default_rng(0).standard_t(4, 2750) / 100
    [(seconds, _)] = race(partial(parzen.risk.backtest, returns))
    yield f"A backtest of 2,500 days, each with its own automatic bandwidth, takes {seconds:.2f} s."


ROWS = {13: clustering, 14: heat_map, "drop-ins": drop_ins, "risk": backtest}
