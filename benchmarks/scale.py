"""Past one machine's memory: `scale.py stream` (4 GB of scratch files), `dask`, or `gpu`."""

import pickle
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import duckdb
import numpy as np

import parzen
from harness import make_data, race
from wide import whole_process

NORMAL = "round(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()), 6)"


def stream() -> None:
    print("| rows | file | command | time | peak memory | DuckDB's sum |\n" + "|---" * 6 + "|")
    jobs = [
        "kde -c x",
        "kde -c x -b 0.02",
        "kde -c x -c y -o out.png",
        "histogram -c x",
        "heatmap -o out.tif",
    ]
    for rows, kind in ((4 * 10**7, "csv"), (2 * 10**8, "csv"), (2 * 10**8, "parquet")):
        with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
            path = Path(folder, f"rows.{kind}")
            connection.execute("SET enable_progress_bar = false")
            connection.execute(
                f"COPY (SELECT {NORMAL} x, {NORMAL} y FROM range({rows})) TO '{path}'"
            )
            for job in jobs if rows > 10**8 else jobs[:1]:
                start = time.perf_counter()
                summed = "x" if "-o" not in job else "x + y"
                connection.execute(f"SELECT sum({summed}) FROM '{path}'").fetchall()
                reader = time.perf_counter() - start
                seconds, megabytes = whole_process([*job.split(), path], folder)
                cells = f"{rows:.0e} | {kind} | `{job}` | {seconds:.1f} s | {megabytes:.0f} MB"
                print(f"| {cells} | {reader:.1f} s |", flush=True)


def dask() -> None:
    import dask.array as da
    from distributed import Client, LocalCluster

    print("| rows | workers | dim | bandwidth | time | sent by workers | the estimate |")
    print("|---" * 7 + "|")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    for workers in (1, 2):
        with LocalCluster(n_workers=workers, **local) as cluster, Client(cluster) as client:

            def moved() -> int:
                logs = client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log))
                return sum(entry["compressed"] for log in logs.values() for entry in log)

            for rows, dim, bandwidth in [(10**7, 1, None), (10**7, 2, 0.05)]:  # to warm up
                parzen.kde(
                    da.random.default_rng(0).normal(size=(rows, dim), chunks=(10**6, -1)),
                    bandwidth=bandwidth,
                )
            for dim, bandwidth in ((1, 0.02), (1, None), (2, 0.05)):
                for rows in (4 * 10**7, 2 * 10**8):
                    x = da.random.default_rng(0).normal(size=(rows, dim), chunks=(10**7, -1))
                    x = x.persist()
                    x.sum().compute()
                    before, start = moved(), time.perf_counter()
                    estimate = parzen.kde(x, bandwidth=bandwidth)
                    seconds, sent = time.perf_counter() - start, moved() - before
                    kept = len(pickle.dumps(estimate._held))
                    cells = (
                        f"{rows:.0e} | {workers} | {dim} | {bandwidth or 'auto'} | {seconds:.2f} s"
                    )
                    print(f"| {cells} | {sent / 1e6:.2f} MB | {kept / 1e6:.2f} MB |", flush=True)
                    del x, estimate


def gpu() -> None:
    """Against PyTorch's cdist in blocks, and KeOps where it is installed."""
    import torch

    def blocks(x: torch.Tensor) -> torch.Tensor:
        return torch.cat(
            [(-torch.cdist(q, x).square() / 2).logsumexp(1) for q in x.split(2048)]
        ).cpu()

    def keops(x: torch.Tensor) -> torch.Tensor:
        from pykeops.torch import LazyTensor

        return (-LazyTensor(x[:, None]).sqdist(LazyTensor(x[None])) / 2).logsumexp(1).cpu()

    def ours(x: np.ndarray) -> np.ndarray:
        return parzen.kde(x, bandwidth=1.0, device="cuda").logpdf(x)

    peers = [blocks, *([keops] if find_spec("pykeops") else [])]
    for dim in (3, 8, 32):
        x = make_data("normal", 500_000, dim)
        tensor = torch.tensor(x, dtype=torch.float32, device="cuda")
        (seconds, _), *others = race(partial(ours, x), *(partial(peer, tensor) for peer in peers))
        ratios = [
            f"{p.__name__} {t / seconds:.1f}x" for p, (t, _) in zip(peers, others, strict=True)
        ]
        print(f"{dim}-D: {seconds:.2f} s;", ", ".join(ratios))


if __name__ == "__main__":
    {"stream": stream, "dask": dask, "gpu": gpu}[sys.argv[1]]()
