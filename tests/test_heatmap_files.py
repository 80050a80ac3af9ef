"""Heat maps from GIS files and tables, and into rasters and layers that GDAL reads."""

import json
import shutil
import subprocess
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely

import parzen
from reference import EXAMPLES, column

QUAKES = EXAMPLES / "quakes.csv"
gdal = pytest.mark.skipif(not shutil.which("gdalinfo"), reason="needs GDAL's tools")


def tool(*command):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


@gdal
@pytest.mark.parametrize(("crs", "x", "y"), [(4326, 15, 60), (32633, 5e5, 6.6e6), (3857, 2e6, 8e6)])
def test_gdal_finds_each_value_in_its_place(tmp_path, crs, x, y):
    step, path = 0.02 if crs == 4326 else 4000, tmp_path / "map.tif"
    heat = parzen.heatmap(
        x=[x, x + step], y=[y, y + 2 * step], weights=[1, 5], crs=crs, radius="3km"
    )
    heat.export(path)
    about = json.loads(tool("gdalinfo", "-json", path))
    assert f'ID["EPSG",{crs}]' in about["coordinateSystem"]["wkt"]
    assert about["bands"][0]["unit"] == "weight per km^2"
    assert about["metadata"]["IMAGE_STRUCTURE"]["COMPRESSION"] == "DEFLATE"
    found = tool("gdallocationinfo", "-valonly", "-geoloc", path, x + step, y + 2 * step)
    assert float(found) == pytest.approx(5 * 3 / (np.pi * 9), rel=1e-3)


@pytest.mark.parametrize("extension", ["geojson", "gpkg", "shp", "parquet"])
def test_gis_files(cli, extension):
    points = [shapely.Point(15, 60), None, shapely.Point(15.1, 60)]
    frame = geopandas.GeoDataFrame(
        {"Pop": [2, 9, 3], "r": [900, 1, 2000]}, geometry=points, crs=4326
    )
    (frame.to_parquet if extension == "parquet" else frame.to_file)(f"in.{extension}")
    summary = cli("heatmap", f"in.{extension}", "--counts", "pop", "--radius", "r", "--json").json()
    assert (summary["n"], summary["empty"]) == (5, 1)
    assert (summary["total"], summary["peak"]) == pytest.approx((5, 6 / np.pi / 0.81), rel=2e-3)


@pytest.mark.parametrize("extension", ["geojson", "gpkg"])
def test_contours_hold_their_areas(cli, extension):
    cli("heatmap", QUAKES, "--radius", "200km", "-o", f"out.{extension}", "-o", "out.png")
    layer = geopandas.read_file(f"out.{extension}")
    assert list(layer["level"]) == [0.95, 0.5]
    local = layer.to_crs("+proj=laea +lon_0=180 +lat_0=-20")
    np.testing.assert_allclose(local.area / 1e6, layer["area"], rtol=0.01)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("streamed", [False, True])
def test_values_at_a_table_s_rows(cli, monkeypatch, streamed):
    if streamed:
        monkeypatch.setattr("parzen.cli.streams.MOST_HELD", 10)
    lon, lat, weights = (column("quakes.csv", name) for name in ("long", "lat", "mag"))
    expected = parzen.heatmap(lon=lon, lat=lat, weights=weights).at(lon=lon, lat=lat)
    job = "heatmap", QUAKES, "--weights", "mag"
    np.testing.assert_allclose(
        cli(*job, "--at", QUAKES, "--save", "map.parzen").table()["density"], expected
    )
    assert cli(*job, "--json").json()["unit"] == "mag per km^2"
    scored = cli("score", "map.parzen", QUAKES)
    if streamed:
        assert "without its points" in scored.refusal()
    else:
        np.testing.assert_allclose(scored.table()["density"], expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("lon,lat\n35.7,139.7\n35,139\n", "", "look swapped"),
        ("a,b\n1,2\n3,4\n", "", "--lon and --lat"),
        ("x,y\n1,2\n3,4\n", "--radius 5km", "no known unit"),
        ("x,y\n1,2\n3,4\n", "--cell 1e-6", "Use a cell of"),
        ("x,y\n1,2\n3,4\n", "-o out.csv", ".tif"),
    ],
)
def test_bad_input(cli, text, options, message):
    assert message in cli("heatmap", *options.split(), stdin=text.encode()).refusal()
