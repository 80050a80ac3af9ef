"""The container of saved estimates: a zip file of one JSON header and the arrays that it names."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from parzen.errors import InputError
from parzen.files.output import atomic

VERSION = 1
_HEADER, _FORMAT, _ARRAY = "header.json", "parzen", "$array"

State = dict[str, Any]  # JSON's types, and arrays anywhere among them


def write_archive(path: str | os.PathLike[str], state: State) -> None:
    with atomic(os.fspath(path)) as draft, zipfile.ZipFile(draft, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return {_ARRAY: name}

        header = {"format": _FORMAT, "version": VERSION, "content": state}
        text = json.dumps(header, default=store, indent=1, allow_nan=False)
        archive.writestr(zipfile.ZipInfo(_HEADER), text)


@contextmanager
def read_archive(path: str | os.PathLike[str]) -> Iterator[State]:
    """The saved state. Within the block, whatever it lacks or has wrong is reported as damage."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {os.fspath(path)}. Check its name and folder.")
    try:
        with zipfile.ZipFile(path) as archive:

            def fetch(item: State) -> Any:
                if not isinstance(item.get(_ARRAY), str):
                    return item
                with archive.open(item[_ARRAY]) as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                    # The checksum is tested at a member's end.
                    require(not member.read(1), "an array's length")
                return array

            text = archive.read(_HEADER)
            header = json.loads(text)
            require(header["format"] == _FORMAT, "the format's name")
            if header["version"] > VERSION:
                raise _NewerError(
                    f"{os.fspath(path)} has format version {header['version']}, and this parzen "
                    f"reads up to {VERSION}. Upgrade parzen."
                )
            state = json.loads(text, object_hook=fetch)["content"]
        yield state
    except (_NewerError, PermissionError):
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{os.fspath(path)} is damaged, or is not a saved estimate ({error!s:.120}). "
            "Restore it from a copy, or fit and save it again."
        ) from error


def require(sound: object, what: str) -> None:
    if not sound:
        raise ValueError(f"{what} is wrong")


class _NewerError(InputError):
    pass


_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError,
    AttributeError, RuntimeError, SyntaxError,
)  # fmt: skip
