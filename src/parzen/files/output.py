"""Output files, which appear whole or not at all, and never replace an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from parzen.errors import InputError

STDOUT = "-"
PICTURES = ("png", "svg", "pdf")
TABLES = ("csv", "tsv", "parquet", "npz")


def output_format(path: str | Path, formats: Sequence[str] = ()) -> str:
    """A path's extension, which must be among any `formats`. Standard output takes "csv"."""
    extension = "csv" if str(path) == STDOUT else Path(path).suffix.lower().removeprefix(".")
    if formats and extension not in formats:
        known = ", ".join(f".{name}" for name in formats)
        raise InputError(f"Cannot write this result to {path}; end the name with one of {known}.")
    return extension


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if str(path) == STDOUT:
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a plain file. Give another name.")
    for source in inputs:
        with suppress(OSError):
            status = os.fstat(0) if str(source) == "-" else Path(source).stat()
            if os.path.samestat(status, target.stat()):
                raise InputError(f"{path} is an input, and would be lost; write to another name.")


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A path to write to, with the same name, which becomes `path` if the block succeeds."""
    check_output(path)
    target = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".parzen-", dir=target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
