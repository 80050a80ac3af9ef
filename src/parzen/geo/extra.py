"""The libraries of the `geo` extra, imported when they are first needed."""

from importlib import import_module
from typing import Any

from parzen.errors import InputError


def library(name: str) -> Any:
    """The module `name`, or an error that says what to install."""
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"This needs {name.partition('.')[0]}, which is not installed. "
            "Run: pip install 'parzen[geo]'"
        ) from error
