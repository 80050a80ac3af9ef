"""The same numbers in any container, type or layout give the same estimate."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import parzen
import reference
from parzen import InputError

VALUES = [10, 20, 30, 120]
TABLE = {"a": [0.0, 1, 2, 5], "b": [10, 30, 20, 50]}
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize(
    "data",
    [
        *(np.array(VALUES, kind) for kind in ("u1", "i8", "f2", "f4", ">f8", "O", np.longdouble)),
        tuple(VALUES),
        np.repeat(VALUES, 2)[::2],
        np.array(VALUES)[:, None],
        pd.Series(VALUES, dtype="Int64"),
        pl.Series(VALUES),
        pa.array(VALUES),
        pa.chunked_array([VALUES[:1], VALUES[1:]]),
    ],
)
def test_columns(data):
    expected = reference.pdf(VALUES, VALUES, 10)
    np.testing.assert_allclose(parzen.kde(data, bandwidth=10).pdf(data), expected)


@pytest.mark.parametrize("query", FRAMES)
@pytest.mark.parametrize("frame", FRAMES)
def test_query_frames_are_matched_by_name(frame, query):
    d, rows = parzen.kde(frame(TABLE), bandwidth={"b": 9, "a": 1}), np.transpose([*TABLE.values()])
    assert d.names == d.grid(40).names == ("a", "b")
    shuffled = query({"note": list("wxyz"), "b": TABLE["b"], "a": TABLE["a"]})
    np.testing.assert_allclose(d.pdf(shuffled), reference.pdf(rows, rows, np.array([1, 9])))
    with pytest.raises(InputError, match="'b'"):
        d.pdf(query({"a": [1.0], "c": [1.0]}))


@pytest.mark.parametrize(
    "data",
    [
        [1, 2, None, 4],
        np.ma.array([1, 2, 3, 4], mask=[0, 0, 1, 0]),
        pd.Series([1, 2, None, 4], dtype="Int64"),
        pl.Series([1, 2, None, 4]),
        pa.array([1, 2, None, 4]),
    ],
)
def test_every_spelling_of_missing(data):
    with pytest.raises(InputError, match="1 of 4"):
        parzen.kde(data, bandwidth=1)
    assert parzen.kde(data, bandwidth=1, missing="drop").pdf(2) == pytest.approx(0.231635, 1e-5)


def test_large_integers_lose_no_digits():
    steps, offset = np.array([0, 10, 20, 40]), 1_700_000_000_000_000_000
    far, near = parzen.kde(offset + steps, bandwidth=7), parzen.kde(steps, bandwidth=7)
    np.testing.assert_allclose(far.pdf(offset + steps + 1), near.pdf(steps + 1), rtol=1e-14)
    assert parzen.kde(offset + steps).bandwidth == pytest.approx(parzen.kde(steps).bandwidth)


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array, np.ndarray.tolist])
def test_dates(wrap):
    start, hours = np.datetime64("2020-03-01T00:00", "us"), np.array([0, 5, 6, 30])
    dates = start + hours * np.timedelta64(1, "h")
    d = parzen.kde(wrap(dates), bandwidth=np.timedelta64(2, "h"))
    expected = reference.pdf(hours, hours, 2) / 3600
    np.testing.assert_allclose(d.pdf(dates.astype("datetime64[ns]")), expected)
    assert d.pdf(datetime.datetime(2020, 3, 1, 5)) == pytest.approx(expected[1])
    assert d.mean() == start + np.timedelta64(615, "m")
    assert d.ppf(0.5).dtype.kind == d.sample(2).dtype.kind == d.grid().axes[0].dtype.kind == "M"
    with pytest.raises(InputError, match="date"):
        d.pdf(3.0)
