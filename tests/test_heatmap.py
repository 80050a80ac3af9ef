"""Heat maps against closed forms, geodesic sums, quadrature and spatstat."""

import pickle

import numpy as np
import pyproj
import pytest
import shapely
from scipy import integrate, ndimage

import parzen
from reference import COMPACT, EXAMPLES, KERNELS, PROFILES, R, column

GEOD = pyproj.Geod(ellps="WGS84")


def quartic(distances, radius):
    return 3 / (np.pi * radius**2) * np.clip(1 - (distances / radius) ** 2, 0, None) ** 2


def centres(heat, step=1):
    return np.meshgrid(heat.x[::step], heat.y[::step])


def geodesic_sum(lon, lat, at_lon, at_lat, radius):
    """Points for each square kilometre."""
    pairs = np.broadcast_arrays(lon, lat, at_lon[..., None], at_lat[..., None])
    distances = GEOD.inv(*(a.copy() for a in pairs))[2]
    return np.nan_to_num(quartic(distances / 1e3, radius)).sum(axis=-1)


def assert_near(values, expected, share):
    assert np.abs(values - expected).max() <= share * np.max(expected)


def scatter(n=40, seed=0):
    return np.random.default_rng(seed).normal(size=(2, n))


def test_points_follow_the_quartic_formula():
    (x, y), weights = scatter(), np.arange(1.0, 41)
    radii = np.linspace(0.5, 3, 40)
    for radius in (1.5, radii):
        heat = parzen.heatmap(x=x, y=y, weights=weights, radius=radius, cell=0.1)
        at_x, at_y = centres(heat)
        distances = np.hypot(at_x[..., None] - x, at_y[..., None] - y)
        expected = quartic(distances, radius) @ weights
        assert_near(heat.values, expected, 1e-10)
        assert_near(heat.at(x=at_x, y=at_y), expected, 1e-10)
        assert heat.total == pytest.approx(weights.sum(), rel=1e-4)
    assert heat.unit == "weight per square map unit"


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_is_the_kde_times_n(kernel):
    x, y = scatter()
    heat = parzen.heatmap(x=x, y=y, bandwidth=0.7, kernel=kernel, cell=0.1)
    density = parzen.kde(np.column_stack([x, y]), bandwidth=0.7, kernel=kernel, tol=0)
    expected = 40 * density.pdf(np.stack(centres(heat, 3), axis=-1).reshape(-1, 2))
    assert_near(heat.values[::3, ::3].ravel(), expected, 2e-6)
    assert heat.total == pytest.approx(40, rel=3e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_lines_are_the_kernel_integrated_along_them(kernel):
    segments = np.array([[0, 0, 9, 4], [1, 1, 1.4, 0.7], [2, 0, 2, 1e-7]]).reshape(3, 2, 2)
    weights = np.array([1, 3, 1e7])
    width = {"radius": 1} if kernel in COMPACT else {"bandwidth": 3**0.5 if kernel[0] == "e" else 1}
    heat = parzen.heatmap(
        shapely.linestrings(segments), weights=weights, kernel=kernel, cell=1, **width
    )
    edge = 1 if kernel in COMPACT else 40

    def profile(r):
        return PROFILES[kernel](np.minimum(r, edge)) * (r < edge)

    mass = integrate.quad(lambda r: 2 * np.pi * r * profile(r), 0, edge)[0]
    places = np.array([[0, 0], [4.5, 2], [1.1, 0.9], [2.2, 0.3], [9.5, 4.1], [5, 2.23], [-3, 0]])
    t = (np.arange(200_000)[:, None, None] + 0.5) / 200_000
    expected = 0
    for (start, end), weight in zip(segments, weights, strict=True):
        distances = np.linalg.norm(start + t * (end - start) - places, axis=-1)
        expected += weight * np.linalg.norm(end - start) * profile(distances).mean(axis=0) / mass
    tolerance = 5e-5 if kernel == "uniform" else 1e-6
    assert_near(heat.at(x=places[:, 0], y=places[:, 1]), expected, tolerance)
    assert heat.total == pytest.approx(np.hypot(9, 4) + 2.5, rel=1e-4)


def test_chicago_streets_match_spatstat():
    entry = R["lines"]["chicago_streets"]
    for case in entry["density"]:
        heat = parzen.heatmap(
            EXAMPLES / "chicago_streets.geojson",
            crs="local", kernel="gaussian", bandwidth=case["sigma"], cell=20,
        )  # fmt: skip
        x, y = np.transpose(case["points"])
        assert_near(heat.at(x=x, y=y), case["values"], 1e-7)
        assert heat.total == pytest.approx(entry["total_length"]["value"], rel=1e-6)
        assert_near(heat.values, heat.at(x=centres(heat)[0], y=centres(heat)[1]), 1e-7)


def test_fiji_quakes_are_one_piece():
    lat = column("quakes.csv", "lat")
    east, wrapped = (
        parzen.heatmap(lon=column("quakes.csv", name), lat=lat, radius="400km", cell="20km")
        for name in ("long", "long180")
    )
    assert 160 < wrapped.extent[0] < 180 < wrapped.extent[2] < 195
    assert ndimage.label(wrapped.values > 0)[1] == 1
    assert_near(wrapped.values, east.values, 1e-9)
    assert wrapped.total == pytest.approx(1000, rel=1e-4)


@pytest.mark.parametrize(("radius", "cell"), [("500km", "50km"), ("5km", "1deg"), (None, "1deg")])
def test_world_cities_add_up_to_their_population(radius, cell):
    lon, lat, people = (column("world_cities.csv", name) for name in ("lon", "lat", "pop"))
    heat = parzen.heatmap(lon=lon, lat=lat, weights=people, radius=radius, cell=cell)
    assert heat.extent[::2] == pytest.approx((-180, 180))
    # Areas on a sphere, which owe nothing to the package.
    areas = 6371.0**2 * np.radians(heat.cell) ** 2 * np.cos(np.radians(heat.y))
    assert areas @ heat.values.sum(axis=1) == pytest.approx(people.sum(), rel=5e-3)
    assert heat.total == pytest.approx(people.sum(), rel=1e-4)


@pytest.mark.parametrize(
    ("crs", "lon", "lat", "radius"),
    [
        (4326, 10, 0, 5), (4326, 179.99, 70, 5), (4326, 0, 89.97, 5), (4326, 50, -90, 300),
        (4326, -179, 50, 2000), (4807, 2, 48, 5), (3857, 10, 0, 5), (3857, 179.99, 75, 5),
        (6933, 30, 60, 50), (32633, 15, 60, 5), (2263, -74, 40.7, 5), (3413, 0, 90, 50),
        (3035, -20, 65, 50), ("ESRI:54009", 179.5, 40, 300),
    ],
)  # fmt: skip
def test_distance_is_on_the_ground(crs, lon, lat, radius):
    lon, lat, _ = GEOD.fwd([lon] * 3, [lat] * 3, [0, 100, 250], np.array([0, 400, 900]) * radius)
    transformer = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    x, y = transformer.transform(lon, lat)
    cell = None if np.abs(lat).max() > 89 and crs == 4326 else f"{radius / 12}km"
    heat = parzen.heatmap(x=x, y=y, crs=crs, radius=f"{radius}km", cell=cell)
    at_x, at_y = centres(heat, 2)
    at_lon, at_lat = transformer.transform(at_x, at_y, direction="INVERSE")
    expected = geodesic_sum(np.array(lon), np.array(lat), at_lon, at_lat, radius)
    assert_near(heat.values[::2, ::2], expected, 0.01)
    assert_near(heat.at(lon=at_lon, lat=at_lat), expected, 0.01)
    assert heat.total == pytest.approx(3, rel=5e-3)
    assert heat.unit == "points per km^2"


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
def test_unbounded_kernels_on_the_globe(kernel):
    lon, lat = scatter(5) + np.array([[180], [60]])
    one, each = (
        parzen.heatmap(lon=lon, lat=lat, kernel=kernel, bandwidth=width, cell="10km")
        for width in ("50km", np.full(5, 5e4))
    )
    assert one.total == pytest.approx(5, rel=2e-3)
    assert_near(one.values, each.values, 2e-6)


@pytest.mark.parametrize("cell", ["20km", "5deg"])
def test_a_line_on_the_globe_follows_its_geodesic(cell):
    heat = parzen.heatmap(
        shapely.LineString([(140, 36), (-122, 38)]), crs=4326, radius="200km", cell=cell
    )
    assert heat.unit == "km per km^2"
    assert heat.total == pytest.approx(GEOD.inv(140, 36, -122, 38)[2] / 1e3, rel=1e-3)
    lon, lat = np.transpose(GEOD.npts(140, 36, -122, 38, 7))
    np.testing.assert_allclose(heat.at(lon=lon, lat=lat), 16 / (5 * np.pi * 200), rtol=1e-3)


@pytest.mark.parametrize("cell", [0.4, 1, 7, 1e3])
def test_coarse_cells_hold_their_means(cell):
    x, y = scatter()
    extent = (-7, -7, 7, 7)
    coarse = parzen.heatmap(x=x, y=y, radius=1, cell=cell, extent=extent, quantity="counts")
    assert coarse.values.sum() == pytest.approx(40, rel=1e-9)
    if cell < 14:
        fine = parzen.heatmap(x=x, y=y, radius=1, cell=0.02, extent=extent, quantity="counts")
        side = len(coarse.values)
        assert_near(
            coarse.values, fine.values.reshape(side, 700 // side, side, -1).sum((1, 3)), 1e-3
        )


@pytest.mark.parametrize("radius", ["1m", "30km", "300km"])
def test_coarse_cells_lose_nothing_at_poles_and_seams(radius):
    heat = parzen.heatmap(
        lon=[0, 180, -180, 33], lat=[90, 0, -89.9, -90], radius=radius, cell="2deg"
    )
    assert heat.total == pytest.approx(4, rel=1e-6)


def test_default_radius_is_arcgis_s():
    x, y = scatter(101)
    distances = np.hypot(x - x.mean(), y - y.mean())
    spread = min(np.sqrt(np.mean(distances**2)), np.median(distances) / np.sqrt(np.log(2)))
    assert parzen.heatmap(x=x, y=y).radius == pytest.approx(0.9 * spread * 101**-0.2)

    def radius(**options):
        return parzen.heatmap(**{"x": x, "y": y, "cell": 1} | options).radius

    repeats = np.arange(101) % 4
    assert radius(weights=repeats * 1e5) == pytest.approx(radius(weights=repeats))
    expanded = radius(x=np.repeat(x, repeats), y=np.repeat(y, repeats))
    assert radius(counts=repeats) == pytest.approx(expanded)
    in_degrees = parzen.heatmap(lon=x / 100, lat=y / 100, cell="1km").radius
    assert in_degrees == pytest.approx(radius() * 1110, rel=0.01)


def test_units():
    def heat(**options):
        return parzen.heatmap(x=[0], y=[0], crs="local:ft", radius="100m", cell=10, **options)

    peak = 3 / (np.pi * 0.1**2)
    assert heat().at(x=0, y=0) == pytest.approx(peak)
    assert heat(area_unit="ha").at(x=0, y=0) == pytest.approx(peak / 100)
    assert heat(area_unit="mi^2").at(x=0, y=0) == pytest.approx(peak * 1.609344**2)
    counts = heat(quantity="counts", counts=[7])
    assert (counts.unit, counts.values.sum()) == ("points per cell", pytest.approx(7, rel=1e-5))
    assert counts.at(x=0, y=0) == pytest.approx(7 * peak * 0.003048**2)
    shares = heat(quantity="probability", weights=[7])
    assert (shares.values * shares.cell_areas).sum() == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize(
    ("radius", "cell"), [(2, 0.1), (0.3, 0.5), (np.linspace(0.1, 3, 500), 0.2)]
)
def test_a_mask_keeps_the_total(radius, cell):
    area = shapely.Point(0, 0).buffer(5) - shapely.box(0, 0, 1.33, 9)
    x, y = np.random.default_rng(1).uniform(-5, 5, (2, 500))
    heat = parzen.heatmap(x=x, y=y, radius=radius, cell=cell, mask=area)
    inside = shapely.contains_xy(area, x, y).sum()
    assert np.nansum(heat.values) * cell**2 == pytest.approx(inside, rel=1e-4)
    assert (np.isnan(heat.values) != shapely.intersects_xy(area, *centres(heat))).mean() > 0.995
    assert np.isnan(heat.at(x=0.5, y=2))
    assert f"{500 - inside} points outside the mask" in heat.notes[0]


@pytest.mark.parametrize("cell", [0.02, 5])
def test_a_mask_corrects_the_edge(cell):
    heat = parzen.heatmap(x=[0, 5], y=[0, 0], radius=1, cell=cell, mask=shapely.box(0, 0, 10, 10))
    np.testing.assert_allclose(heat.at(x=[0, 5], y=[0, 0]), np.array([4, 2]) * 3 / np.pi, rtol=0.02)


def test_a_mask_cuts_lines_and_may_cross_the_antimeridian():
    area = shapely.box(178, -2, 180, 2) | shapely.box(-180, -2, -179, 2)
    line = shapely.LineString([(170, 0), (-170, 0)])
    heat = parzen.heatmap(line, crs=4326, radius="80km", cell="0.02deg", mask=area)
    assert heat.extent == pytest.approx((178, -2, 181, 2))
    assert heat.total == pytest.approx(GEOD.inv(178, 0, -179, 0)[2] / 1e3, rel=3e-3)


def test_contours_of_one_kernel_are_its_discs():
    heat = parzen.heatmap(lon=[180], lat=[60], radius="10km")
    for contour in heat.contours([0.5, 0.95]):
        squared = 1 - (1 - contour.level) ** (1 / 3)
        assert contour.area == pytest.approx(np.pi * 100 * squared, rel=2e-3)
        assert contour.threshold == pytest.approx(quartic(10 * squared**0.5, 10), rel=5e-3)
        assert len(contour.geometry.geoms) == 1


def test_multi_forms_and_empty_geometries():
    shapes = [shapely.MultiPoint([(0, 0), (1, 0)]), None, shapely.Point(), shapely.Point(2, 2)]
    heat = parzen.heatmap(shapes, weights=[2, np.nan, 5, 3], radius=[1, 1, 1, 2], cell=0.1)
    same = parzen.heatmap(x=[0, 1, 2], y=[0, 0, 2], weights=[2, 2, 3], radius=[1, 1, 2], cell=0.1)
    np.testing.assert_array_equal(heat.values, same.values)
    assert (heat.n, heat.empty) == (2, 2)
    assert "2 null or empty" in heat.notes[0]
    lines = shapely.MultiLineString([[(0, 0), (3, 0), (3, 0), (3, 4)], [(9, 9), (9, 10)]])
    assert parzen.heatmap(lines, radius=1, cell=0.1).total == pytest.approx(8, rel=1e-4)


def test_a_map_owns_its_data_and_pickles():
    lon, lat = scatter()
    heat = parzen.heatmap(lon=lon, lat=lat, radius="90km", cell="10km")
    lon += 50
    value = heat.at(lon=0, lat=0)
    copy = pickle.loads(pickle.dumps(heat))
    assert copy.at(lon=0, lat=0) == value > 0
    assert not copy.values.flags.writeable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lon": [35.7], "lat": [139.7]}, "swapped"),
        ({"lon": [120], "lat": [91]}, "past 90"),
        ({"x": [5e5], "y": [6e6], "crs": 4326}, "cannot be degrees"),
        ({"x": [14.5], "y": [50.1], "crs": 32633}, "look like degrees"),
        ({"x": [5e5], "y": [-6e6], "crs": 32633}, "far outside"),
        ({"x": [5e9], "y": [6e9], "crs": 3857}, "off the Earth"),
        ({"geometries": EXAMPLES / "chicago_streets.geojson"}, "'local'"),
        ({"geometries": shapely.box(0, 0, 1, 1)}, "polygons"),
        ({"geometries": [shapely.Point(0, 0), shapely.LineString([(0, 0), (1, 1)])]}, "mix"),
        ({"geometries": [None]}, "nothing to map"),
        ({"geometries": np.zeros((3, 2))}, "go in x and y"),
        ({"x": [0], "lat": [0]}, "x and y, or as lon and lat"),
        ({"x": [0, np.nan], "y": [0, 1]}, "missing"),
        ({"x": [0, 1], "y": [0, 1], "radius": [1, np.nan]}, "missing"),
        ({"x": [0], "y": [0], "radius": "5km"}, "no known unit"),
        ({"x": [0], "y": [0], "radius": None}, "one place"),
        ({"x": [0], "y": [0], "kernel": "gaussian"}, "no edge"),
        ({"x": [0], "y": [0], "crs": "EPSG:0"}, "no known system"),
        ({"x": [0], "y": [0], "mask": shapely.box(5, 5, 6, 6)}, "inside the mask"),
        ({"lon": [0], "lat": [0], "radius": "1deg"}, "no fixed distance"),
        ({"lon": [0], "lat": [0], "radius": "5 parsecs"}, "Unknown unit"),
        ({"lon": [0], "lat": [0], "radius": "30000km"}, "round the globe"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(parzen.InputError, match=message):
        parzen.heatmap(**{"radius": 1} | options)


def test_a_vast_raster_is_refused_with_a_cell_that_would_do():
    with pytest.raises(parzen.InputError, match="Use a cell of") as caught:
        parzen.heatmap(x=[0, 1e6], y=[0, 1e6], radius=1, cell=0.01)
    advised = float(str(caught.value).split("cell of ")[1].split()[0])
    assert 2**25 < (1e6 / advised) ** 2 < 2**27
