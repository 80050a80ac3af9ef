"""Saved files. Those in data/saved were written by format version 1, and must always open."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import shapely

import parzen

FIXTURES = Path(__file__).parent / "data" / "saved"
X = np.array([0.5, 1, 1.25, 2, 3.5, 3.75, 4, 6])
ROWS = np.linspace(0, 6, 3000)
AT = np.array([0.25, 1.1, 3.9])
DAYS = np.datetime64("2024-01-01") + (X * 4).astype("m8[D]")

KINDS = {
    "kde": lambda: parzen.kde({"x": X}, bandwidth=0.7, kernel="biweight", weights=X),
    "dates": lambda: parzen.kde(DAYS, bandwidth=np.timedelta64(3, "D")),
    "marginal": lambda: parzen.kde(np.c_[X, X**2], bandwidth=1, kernel="cosine").marginal([0]),
    "composite": lambda: parzen.kde(X, bandwidth=0.7, bounds=(0, None), adaptive=True),
    "circle": lambda: parzen.kde(X, bandwidth=0.7, period=7, kernel="vonmises"),
    "ensemble": lambda: parzen.ensemble(X, subsets=3, subset_size=5, bandwidth="scott", rng=0),
    "histogram": lambda: parzen.histogram(X, width=1, shifts=2),
    "knn": lambda: parzen.knn(X, k=3, counts=np.arange(8)),
    "summary_tiles": lambda: parzen.Summary(bandwidth=0.7).add(ROWS).add([1e4]),
    "summary_open": lambda: parzen.Summary(width=1).add(X),
    "summary_fixed": lambda: parzen.Summary(bins=[0, 1, 5]).add(X),
    "tiled": lambda: parzen.Summary(bandwidth=0.7).add(ROWS).add([1e4]).density(),
    "heatmap": lambda: parzen.heatmap(
        lon=X, lat=X, radius="300km", cell="50km", mask=shapely.box(0, 0, 7, 7)
    ),
}


def values(saved):
    if isinstance(saved, parzen.HeatMap):
        return [*saved.at(lon=AT, lat=AT), saved.total, np.nanmax(saved.values)]
    if isinstance(saved, parzen.Summary):
        saved = (saved + saved).add(X).density()
    at = DAYS[:3] if saved._space.units[0].kind == "date" else AT
    return [*saved.pdf(at), saved.n, saved.n_effective]


@pytest.mark.parametrize("kind", KINDS)
def test_comes_back_whole(kind, tmp_path):
    original = KINDS[kind]()
    original.save(tmp_path / "fit.parzen")
    loaded = parzen.load(tmp_path / "fit.parzen")
    assert (type(loaded), repr(loaded)) == (type(original), repr(original))
    np.testing.assert_allclose(values(loaded), values(original), rtol=1e-12)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.parzen"]


@pytest.mark.parametrize("kind", KINDS)
def test_version_1_opens(kind):
    expected = json.loads((FIXTURES / "values.json").read_text())[kind]
    np.testing.assert_allclose(
        values(parzen.load(FIXTURES / f"{kind}.parzen")), expected, rtol=1e-5
    )


def test_version_1_groups_open():
    groups = parzen.load(FIXTURES / "groups.parzen")
    assert {name: d.pdf(1) for name, d in groups.items()} == pytest.approx(
        {"a": 0.398942, "b": 0.241971}, abs=1e-6
    )


def test_damage_is_reported_and_never_changes_a_value(tmp_path):
    whole, path, refusals = (FIXTURES / "kde.parzen").read_bytes(), tmp_path / "bad.parzen", []
    flipped = [whole[:k] + bytes([whole[k] ^ 16]) + whole[k + 1 :] for k in range(0, len(whole), 3)]
    for damaged in [b"", b"x,y\n1,2\n", whole[:-40], *flipped]:
        path.write_bytes(damaged)
        try:
            assert values(parzen.load(path)) == pytest.approx(values(KINDS["kde"]()))
        except parzen.InputError as error:
            refusals.append(str(error))
    assert len(refusals) > len(flipped) / 2
    assert all("is damaged" in text for text in refusals)


def test_a_newer_version_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.parzen", "w") as archive:
        archive.writestr("header.json", '{"format": "parzen", "version": 2}')
    with pytest.raises(parzen.InputError, match=r"version 2.*Upgrade"):
        parzen.load(tmp_path / "new.parzen")


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (path := tmp_path / "fit.parzen").write_text("old")
    with pytest.raises(parzen.InputError, match="kernel of your own"):
        parzen.kde(X, kernel=lambda u: np.exp(-abs(u)) / 2).save(path)
    assert path.read_text() == "old"
