"""Fixtures that all tests may use."""

import csv
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

os.environ["MPLBACKEND"] = "Agg"


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def table(self):
        """The printed CSV, by column: floats where all cells are numbers or empty."""
        assert self.status == 0, self.err
        names, *rows = csv.reader(io.StringIO(self.out))
        return dict(zip(names, map(_column, zip(*rows, strict=True)), strict=True))

    def refusal(self):
        """The one message that bad input gets."""
        assert (self.status, self.out, self.err.count("error: ")) == (2, "", 1), self
        return self.err


def _column(cells):
    try:
        return np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return list(cells)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """cli("kde", path, "-c", "x") runs that command in this process, in `tmp_path`."""
    from parzen.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
