"""The row sweep against a plain sum over every point and node."""

import numpy as np
import pytest

from parzen.kernels import get_kernel
from parzen.sums.raster import Globe, sum_on_grid
from reference import COMPACT, PROFILES


def plain_sum(name, points, nodes, radius, weights):
    distances = np.linalg.norm(nodes[..., None, :] - points, axis=-1) / radius
    return (np.where(distances < 1, PROFILES[name](distances), 0) * weights).sum(axis=-1)


def assert_exact(values, expected):
    assert np.abs(values - expected).max() <= 1e-10 * expected.max()
    assert values.min() >= 0
    assert not values[expected == 0].any()


def plane_case(radius, seed=0, n=150):
    rng = np.random.default_rng(seed)
    points = rng.standard_cauchy((n, 2)) + 1000
    axes = [np.linspace(995, 1004, 61), np.linspace(1006, 993, 150)]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return points, axes, nodes, radius, rng.lognormal(size=n)


@pytest.mark.parametrize("name", COMPACT)
def test_every_compact_kernel(name):
    points, axes, nodes, radius, weights = plane_case(0.7)
    values = sum_on_grid(get_kernel(name), points, axes, radius, weights)
    assert_exact(values, plain_sum(name, points, nodes, radius, weights))


@pytest.mark.parametrize("radius", [0.03, 0.3, 5.0, 1e6, np.geomspace(0.01, 8, 150)])
def test_any_radius_on_either_axis(radius):
    points, axes, nodes, radius, weights = plane_case(radius, seed=1)
    expected = plain_sum("biweight", points, nodes, radius, weights)
    kernel = get_kernel("biweight")
    assert_exact(sum_on_grid(kernel, points, axes, radius, weights), expected)
    assert_exact(sum_on_grid(kernel, points, axes, radius, weights, row_axis=1).T, expected)


def test_support_is_open_on_rounded_data():
    axes = [np.arange(21) * 0.1] * 2
    values = sum_on_grid(get_kernel("uniform"), np.array([[1.0, 1.0]]), axes, 0.5)
    i, j = np.ogrid[-10:11, -10:11]
    np.testing.assert_allclose(values, i * i + j * j < 25, atol=1e-12)


def test_threads_change_no_bit():
    points, axes, _, radius, _ = plane_case(0.7, n=100_000)
    one, three = (
        sum_on_grid(get_kernel("biweight"), points, axes, radius, threads=count) for count in (1, 3)
    )
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("radius", [0.02, 0.3, 1.5])
@pytest.mark.parametrize("longitudes", [(-179, 179), (100, 260), (0, 300)])
def test_chords_on_a_sphere(radius, longitudes):
    def on_sphere(lat, lon):
        lat, lon = np.radians(lat), np.radians(lon)
        return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)

    rng = np.random.default_rng(2)
    points = np.column_stack([rng.integers(-90, 91, 100), rng.integers(-180, 360, 100)]) * 1.0
    points[:2, 0] = 90, -89
    axes = [np.linspace(89, -89, 90), np.linspace(*longitudes, 180)]
    globe = Globe(360.0, lambda lat: (np.cos(np.radians(lat)), np.sin(np.radians(lat))))
    values = sum_on_grid(get_kernel("biweight"), points, axes, radius, globe=globe)
    nodes = on_sphere(*np.meshgrid(*axes, indexing="ij"))
    assert_exact(values, plain_sum("biweight", on_sphere(*points.T), nodes, radius, 1.0))
