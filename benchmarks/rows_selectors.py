"""Automatic bandwidths, and cross-validation."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from KDEpy import FFTKDE
from scipy import stats
from statsmodels.nonparametric.kernel_density import KDEMultivariate

import parzen
from harness import KINDS, Result, make_data, race
from rows_kde import errors


def automatic() -> Iterator[Result]:
    for kind in KINDS:
        data = make_data(kind, 10**7)

        def peer(data: np.ndarray = data) -> tuple[float, np.ndarray, np.ndarray]:
            estimate = FFTKDE(bw="ISJ").fit(data)
            return estimate.bw, *estimate.evaluate(1024)

        def ours(data: np.ndarray = data) -> tuple[float, parzen.Grid]:
            estimate = parzen.kde(data)
            return estimate.bandwidth, estimate.grid()

        (seconds, (h, grid)), (peer_seconds, (peer_h, nodes, values)) = race(ours, peer)
        [error], [peer_error] = (
            errors(data, h, grid.axes[0], grid.values),
            errors(data, peer_h, nodes, values),
        )
        remark = f"h = {h:.3g} on {len(grid.values):,} nodes; the peer's is {peer_h:.3g}"
        work = f"automatic bandwidth, n = 1e+07, {kind}"
        yield Result(work, seconds, "KDEpy, ISJ", peer_seconds, 4, error, peer_error, remark)


def likelihood() -> Iterator[Result]:
    for kind in KINDS:
        data = make_data(kind, 2000)
        with warnings.catch_warnings(action="ignore"):
            (seconds, ours), (peer_seconds, peer) = race(
                partial(parzen.select_bandwidth, data, "mlcv"),
                partial(KDEMultivariate, data, "c", "cv_ml"),
            )
        remark = f"h = {ours.value:.3g}; the peer's is {peer.bw[0]:.3g}"
        yield Result(
            f"`mlcv`, n = 2,000, {kind}", seconds, "statsmodels", peer_seconds, 50, remark=remark
        )
    sizes = (10**4, 10**5, 10**6)
    timings = race(
        *(partial(parzen.select_bandwidth, make_data("clustered", n), "mlcv") for n in sizes)
    )
    yield (
        "`mlcv` on clustered data takes "
        + ", ".join(
            f"{seconds:.3f} s at n = {n:.0e}"
            for n, (seconds, _) in zip(sizes, timings, strict=True)
        )
        + "."
    )


def adaptive() -> Iterator[str]:
    nodes = np.linspace(-30, 30, 12001)
    for name, law in (("Cauchy", stats.cauchy()), ("log-normal", stats.lognorm(1))):
        ratios = []
        for seed in range(30):
            data = law.rvs(2000, random_state=seed)
            fits = parzen.kde(data, adaptive=True), parzen.kde(data)
            ratios.append(np.divide(*(np.sum((f.pdf(nodes) - law.pdf(nodes)) ** 2) for f in fits)))
        yield (
            f"On 30 {name} samples of 2,000, `adaptive` has {stats.gmean(ratios):.2f} times the "
            f"fixed bandwidth's squared error, and less in {np.less(ratios, 1).sum()} of them."
        )


ROWS = {3: automatic, 9: likelihood, "adaptive": adaptive}
