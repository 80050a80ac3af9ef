"""The commands, as a user runs them, against the plain sum and the library."""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parzen
import reference
from reference import EXAMPLES, column

FAITHFUL, IRIS = EXAMPLES / "faithful.csv", EXAMPLES / "iris.csv"
ERUPTIONS = column("faithful.csv", "eruptions")
AT_2 = "-b", "1", "--at", "2"  # where 1, 2 and 4 have the density 0.231635


def test_the_summary_and_the_chart(cli):
    job = "kde", FAITHFUL, "-c", "Eruptions", "--bandwidth", "sj"
    summary = cli(*job, "--json").json()
    assert (summary["n"], summary["missing"]) == (272, 0)
    assert summary["bandwidth"] == pytest.approx(0.13968, rel=5e-3)
    assert "█" in cli(*job).out


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "npz"])
def test_tables_hold_the_grid(cli, extension):
    cli("kde", FAITHFUL, "-c", "eruptions", "-b", "0.3", "-o", f"out.{extension}")
    read = {"npz": np.load, "parquet": pd.read_parquet, "tsv": pd.read_table, "csv": pd.read_csv}
    table = read[extension](f"out.{extension}")
    assert list(table) == ["eruptions", "density"]
    expected = reference.pdf(ERUPTIONS, table["eruptions"], 0.3)
    np.testing.assert_allclose(table["density"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "extension", "start"),
    [
        ("-c sepal_length --by species --band 0.9", "png", b"\x89PNG"),
        ("-c sepal_length -c petal_width --by species", "pdf", b"%PDF"),
        ("-c 1 -c 2 -c 3", "svg", b"<?xml"),
        ("-c 1 --period 8", "png", b"\x89PNG"),
    ],
)
def test_pictures(cli, options, extension, start):
    assert cli("kde", IRIS, *options.split(), "-o", f"out.{extension}").status == 0
    assert Path(f"out.{extension}").read_bytes().startswith(start)


@pytest.mark.parametrize(
    "text",
    [
        "1\n2\n4\n",
        "\ufeffname,x\r\na,1\r\nb,2\r\nc,4\r\n",
        "name;x\na;1,0\nb;2,0\nc;4,0\n",
        "name\tx\na\t1\nb\tNA\n\n\t\nb\t2\nc\t 4 \n",
        "Results of 2024\n\nname,x\na,1\nb,2\nc,4e0",
        'name,x\n"a,\nb",1\nb,"2"\nc,4\n',
    ],
)
def test_files_as_people_save_them(cli, text):
    Path("in.csv.gz").write_bytes(gzip.compress(text.encode()))
    for outcome in (cli("kde", *AT_2, stdin=text.encode()), cli("kde", "in.csv.gz", *AT_2)):
        assert outcome.table()["density"] == pytest.approx([0.231635], abs=1e-6)


@pytest.mark.parametrize("extension", ["parquet", "xlsx", "npy"])
def test_typed_files(cli, extension):
    frame, path = pd.DataFrame({"x": [1, 2, np.nan, 4], "name": list("abcd")}), f"in.{extension}"
    if extension == "npy":
        np.save(path, frame.x)
    else:
        getattr(frame, "to_excel" if extension == "xlsx" else "to_parquet")(path, index=False)
    outcome = cli("kde", path, *AT_2)
    assert outcome.table()["density"] == pytest.approx([0.231635], abs=1e-6)
    assert "Skipped 1 of 4 rows" in outcome.err


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("a,b\n1,2\n3,4\n", "", ["'a', 'b'", "-c"]),
        ("mass\n1\n2\nthree\n4\n", "", ["row 4", "'mass'", "three"]),
        ("mass\n1\n2\n", "-c mas", ["Did you mean 'mass'"]),
        ("mass\n", "", ["no rows"]),
        ("mass\n1\n1\n", "", ["is the same"]),
        ("mass\n1\n2\n", "-b 0", ["bandwidth is 0"]),
        ("mass\n1\n2\n", "-o out.doc", [".png"]),
        ("mass\n1\n2\n", "-o in.csv", ["is an input"]),
        ("mass\n1\n2\n", "--save in.csv", ["is an input"]),
        ("mass\n1\n2\n", "--size 1e9 -o out.csv", ["past the limit"]),
        ("day\n01/02/2024\n03/04/2024\n", "", ["--date-format"]),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, text, options, words):
    Path("in.csv").write_text(text)
    message = cli("kde", "in.csv", *options.split()).refusal()
    assert [word for word in words if word not in message] == []
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_text_stays_text(cli):
    name = "$\\x_{'\"; DROP--$"
    pd.DataFrame({name: [1, 2, 4, 7], "g": "=1+1"}).to_csv("in.csv", index=False)
    outcome = cli("kde", "in.csv", "--by", "g", "-o", "out.csv", "-o", "out.png")
    assert outcome.status == 0
    table = pd.read_csv("out.csv")
    assert (list(table), table.g[0]) == (["g", name, "density"], "'=1+1")


def test_a_small_group_gets_the_pooled_bandwidth(cli):
    text = "g,x\n" + "".join(f"big,{x}\n" for x in ERUPTIONS) + "lone,3\n"
    outcome = cli("kde", "--by", "g", "--json", stdin=text.encode())
    assert outcome.json()["groups"]["lone"]["bandwidth"] == parzen.kde([*ERUPTIONS, 3]).bandwidth
    assert "pooled" in outcome.err


def test_readings(cli):
    d = parzen.kde(ERUPTIONS, bounds=(1, None), adaptive=True)
    job = "kde", FAITHFUL, "-c", "eruptions", "--bounds", "1,", "--adaptive"
    summary = cli(*job, "--modes", "--quantile", "0.1", "--probability", "2,3", "--json").json()
    assert summary["modes"] == pytest.approx(d.modes())
    assert summary["quantiles"] == pytest.approx({"0.1": d.ppf(0.1)})
    assert summary["probability"] == pytest.approx(d.probability(2, 3))
    assert cli(*job, "--leave-one-out").table()["log_density"] == pytest.approx(d.leave_one_out())


@pytest.mark.parametrize("command", ["kde", "histogram", "knn", "ensemble"])
@pytest.mark.parametrize("by", [[], ["--by", "species"]])
def test_a_saved_estimate_scores_as_the_fresh_one(cli, command, by):
    fresh = cli(command, IRIS, "-c", "petal_length", *by, "--at", IRIS, "--save", "fit.parzen")
    scored = cli("score", "fit.parzen", IRIS).table()
    assert list(scored) == [*pd.read_csv(IRIS), "density"]
    np.testing.assert_allclose(scored["density"], fresh.table()["density"])


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize(
    "job",
    [
        "kde -c carat --weights price --at 0.4,1,30 --log",
        "kde -c price --by cut --kernel cosine --at 900",
        "histogram -c price --at 900",
        "ensemble -c price --seed 1 --at 900",
    ],
)
def test_large_tables_are_streamed_to_the_same_result(cli, monkeypatch, job, extension):
    frame = pd.read_csv(EXAMPLES / "diamonds.csv")[:9000]
    frame.loc[5, "price"] = np.nan
    Path("parts").mkdir()
    for k in range(2):
        getattr(frame[k::2], f"to_{extension}")(f"parts/{k}.{extension}", index=False)
    held = cli(*job.split(), "parts")
    monkeypatch.setattr("parzen.cli.streams.MOST_HELD", 10)
    monkeypatch.setattr("parzen.files.table.Table.read", None)
    monkeypatch.setattr("parzen.files.text._CHUNK_BYTES", 30_000)
    monkeypatch.setattr("parzen.files.source._CHUNK_ROWS", 2000)
    streamed = cli(*job.split(), "parts")
    for name in {"density", "log_density"} & set(held.table()):
        np.testing.assert_allclose(streamed.table()[name], held.table()[name], rtol=1e-4)
    assert "Skipped 1 of 9,000 rows" in streamed.err


def test_bandwidth_tabulates_the_selectors(cli):
    table = cli("bandwidth", FAITHFUL, "-c", "eruptions", "-o", "-", "-o", "out.png").table()
    widths = dict(zip(table["method"], table["bandwidth"], strict=True))
    assert (widths["silverman"], widths["bcv"]) == pytest.approx((0.334777, 0.157567), rel=1e-3)
    assert len(widths) == 12
    assert Path("out.png").stat().st_size


def test_classify_and_cluster_keep_the_rows(cli):
    iris = pd.read_csv(IRIS)
    table = pd.read_csv(io.StringIO(cli("classify", IRIS, "-o", "-").out))
    pd.testing.assert_frame_equal(table[list(iris)], iris)
    assert (table.iloc[:, 5] == iris.species).mean() > 0.97
    assert cli("classify", IRIS, "-c", "3", "-c", "4", "-k", "5", "-o", "out.png").status == 0
    table = cli("cluster", FAITHFUL, "-o", "-", "-o", "out.svg").table()
    assert sorted(np.unique(table["cluster"], return_counts=True)[1]) == [97, 175]
    np.testing.assert_array_equal(table["eruptions"], ERUPTIONS)


def test_help_loads_no_compiler():
    command = [sys.executable, "-X", "importtime", "-m", "parzen", "--help"]
    source = Path(parzen.__file__).parent.parent
    run = subprocess.run(command, capture_output=True, text=True, check=True, cwd=source)
    assert "heatmap" in run.stdout
    assert {"numba", "scipy", "duckdb", "matplotlib", "dask"}.isdisjoint(run.stderr.split())
