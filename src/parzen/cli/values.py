"""The text of an option as the value that the library takes."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from parzen.errors import InputError, choice

_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(rf"(\d*\.?\d+) ?({'|'.join(_SECONDS)})")


def scalar(text: str, option: str) -> Any:
    """A number (1.5, 2pi), a duration (90min), an ISO date, or None for "none" or nothing."""
    word = text.strip().lower()
    if word in ("", "none"):
        return None
    with suppress(ValueError, OverflowError):
        if word.endswith("pi"):
            factor = word.removesuffix("pi").rstrip("*")
            return math.pi * float(factor + "1" if factor in ("", "-") else factor)
        if found := _DURATION.fullmatch(word):
            return np.timedelta64(round(float(found[1]) * _SECONDS[found[2]] * 1e6), "us")
        if re.match(r"\d{4}-\d\d", word):
            return np.datetime64(text.strip().removesuffix("Z"), "us")
        # An integer may have more digits than a float holds.
        return int(word) if re.fullmatch(r"-?\d{16,19}", word) else float(word)
    raise InputError(
        f"{option} holds {text!r}; give a number such as 1.5, a date such as 2024-01-31, or a "
        f"duration such as 90min (in {', '.join(_SECONDS)})."
    )


def numbers(given: str | Sequence[str] | None, option: str) -> list[Any]:
    """Every value of an option that may be repeated, or hold several with commas between."""
    return [scalar(item, option) for item in _items(given)]


def per_axis(given: str | Sequence[str] | None, option: str) -> Any:
    """One value for all axes, one for each ("0.3,4"), or some by name ("hour=24")."""
    values = _by_axis(_items(given), scalar, option)
    return values[0] if isinstance(values, list) and len(values) == 1 else values


def intervals(given: Sequence[str] | None, option: str) -> Any:
    """A "LOW,HIGH" for each axis in turn, or "NAME=LOW,HIGH". An empty end is open."""
    return _by_axis(given or [], _interval, option)


def number_or_name(text: str | None, option: str) -> Any:
    """The name of a rule, such as "sj", or else as `per_axis`."""
    return text if text and re.fullmatch(r"[A-Za-z][\w-]*", text) else per_axis(text, option)


def matrix(text: str | None, option: str) -> Any:
    """A square matrix from its entries, row after row: "1,0.5;0.5,2"."""
    if text is None:
        return None
    entries = numbers(text.replace(";", ","), option)
    side = math.isqrt(len(entries))
    if side * side != len(entries) or not all(isinstance(entry, float) for entry in entries):
        raise InputError(f"{option} is {text!r}; give a square matrix by rows, as in 1,0.5;0.5,2.")
    return np.reshape(entries, (side, side))


def for_columns(arguments: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The arguments that were given, with axis names spelled as in `names`."""
    return {
        option: {choice(f"column in --{option}", key, names): item for key, item in value.items()}
        if isinstance(value, dict)
        else value
        for option, value in arguments.items()
        if value is not None
    }


def _items(given: str | Sequence[str] | None) -> list[str]:
    texts = [given] if isinstance(given, str) else given or []
    return [item for text in texts for item in text.split(",")]


def _by_axis(texts: Sequence[str], parse: Callable[[str, str], Any], option: str) -> Any:
    parts = [text.rpartition("=") for text in texts]
    if not any(sign for _, sign, _ in parts):
        return [parse(text, option) for text in texts] or None
    if not all(sign for _, sign, _ in parts):
        raise InputError(f"{option} names a column for only some values; name all, or none.")
    return {name.strip(): parse(text, option) for name, _, text in parts}


def _interval(text: str, option: str) -> tuple[Any, Any]:
    ends = text.split("," if "," in text else ":")
    if len(ends) != 2:
        raise InputError(
            f"{option} is {text!r}; give LOW,HIGH, as in 0,1, once for each column. "
            "Leave an end empty for an open side."
        )
    return scalar(ends[0], option), scalar(ends[1], option)
