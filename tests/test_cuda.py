"""The GPU's sums: on hardware where there is some, and otherwise in Numba's simulator.

The simulator must be chosen before Numba is imported, so this file reruns itself in a new process.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba import cuda

import parzen
import reference
from parzen.sklearn import DensityClassifier
from reference import KERNELS, awkward_data

GPU = {"device": "cuda", "algorithm": "direct"}
with_gpu = pytest.mark.skipif(not cuda.is_available(), reason="run in the simulator instead")
without_gpu = pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")
SIMULATED = bool(os.environ.get("NUMBA_ENABLE_CUDASIM"))
ROWS = 70 if SIMULATED else 3000  # more than one tile


@without_gpu
def test_in_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
    assert " passed, 2 skipped" in run.stdout


@without_gpu
def test_without_a_gpu_the_error_says_so():
    with pytest.raises(parzen.InputError, match="no CUDA GPU"):
        parzen.kde([1, 2], device="cuda")


@with_gpu
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("shape", ["diagonal", "full", "product"])
def test_every_kernel(kernel, shape):
    x, weights = awkward_data("normal", ROWS, 2), np.linspace(1, 9, ROWS)
    covariance = np.diag([0.3, 0.5]) + 0.2 * (shape == "full")
    options = {
        "covariance": covariance,
        "kernel": kernel,
        "product": shape == "product",
        "weights": weights,
    }
    queries = np.vstack([x[:5], x[:1] + 30])
    found = parzen.kde(x, **options, **GPU).logpdf(queries)
    np.testing.assert_allclose(found, reference.logpdf(x, queries, **options), rtol=0, atol=1e-4)


@with_gpu
@pytest.mark.parametrize(("kind", "dim"), [("clustered", 3), ("shifted", 8), ("heavy", 20)])
@pytest.mark.parametrize("tol", [1e-6, 1e-10])
def test_single_precision_never_breaks_the_contract(kind, dim, tol):
    x = awkward_data(kind, ROWS, dim)
    d, expected = (
        parzen.kde(x, bandwidth=0.7, tol=tol, **GPU),
        reference.logpdf(x, x[:9] + 0.3, 0.7),
    )
    np.testing.assert_allclose(d.logpdf(x[:9] + 0.3), expected, rtol=0, atol=100 * tol)


@with_gpu
def test_grids_cross_validation_and_classes():
    x = np.round(awkward_data("normal", 30, 2), 1)
    x[1] = x[0]
    gpu, cpu = parzen.kde(x, bandwidth=0.5, **GPU), parzen.kde(x, bandwidth=0.5, tol=0)
    limits = [(-1, 1)] * 2
    np.testing.assert_allclose(gpu.grid(3, limits).values, cpu.grid(3, limits).values, atol=1e-7)
    np.testing.assert_allclose(gpu.leave_one_out(), cpu.leave_one_out(), atol=1e-4)
    models = (DensityClassifier(bandwidth=0.5, **options) for options in (GPU, {}))
    np.testing.assert_allclose(
        *(m.fit(x, x[:, 0] > 0).predict_proba(x[:4]) for m in models), atol=1e-4
    )


@with_gpu
def test_arrays_on_the_gpu_stay_there():
    x = awkward_data("normal", ROWS, 8).astype(np.float32)
    queries = np.vstack([x[:3], np.full((2, 8), [[np.nan], [np.inf]])])
    d = parzen.kde(cuda.to_device(x), bandwidth=1.0, **GPU)
    with np.errstate(invalid="ignore"):
        found = d.pdf(cuda.to_device(queries)).copy_to_host()
    np.testing.assert_allclose(found, [*reference.pdf(x, x[:3], 1.0), np.nan, 0], rtol=1e-4)
    assert "points" not in vars(d._sample)
    np.testing.assert_allclose(d.mean(), x.mean(axis=0), atol=1e-6)


@with_gpu
def test_a_faster_method_on_the_cpu_is_still_chosen():
    d = parzen.kde(awkward_data("normal", 20_000, 1), bandwidth=0.1, device="cuda")
    assert d.pdf(np.linspace(-1, 1, 20_000)).max() == pytest.approx(0.4, abs=0.02)
    assert "_gpu" not in vars(d._sums)
