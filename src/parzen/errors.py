"""The error for bad input, and the checks on simple arguments that raise it."""

import difflib
import math
import numbers
from collections.abc import Iterable
from typing import cast


class InputError(ValueError):
    """Bad input. The message names the argument, the value and the remedy."""


def unknown_name(argument: str, value: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(value).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    choices = ", ".join(by_folded.values())
    return InputError(f"Unknown {argument} {value!r}.{hint} Choose from: {choices}.")


def choice(argument: str, value: object, known: Iterable[str]) -> str:
    """The member of `known` that `value` names, in any letter case."""
    names = list(known)
    for name in names:
        if isinstance(value, str) and value.casefold() == name.casefold():
            return name
    raise unknown_name(argument, value, names)


def positive(argument: str, value: object) -> float:
    """`value` as a finite float above zero."""
    if isinstance(value, numbers.Real) and 0 < float(value) < math.inf:
        return float(value)
    raise InputError(f"{argument} is {value!r}; give a finite number above 0.")


def whole(argument: str, value: object, least: int = 1) -> int:
    """`value` as an integer of at least `least`. Whole floats such as 1e6 count."""
    if isinstance(value, numbers.Real) and float(value).is_integer() and float(value) >= least:
        return int(cast(float, value))
    raise InputError(f"{argument} is {value!r}; give a whole number of at least {least}.")


def fraction(argument: str, value: object) -> float:
    """`value` as a float strictly between 0 and 1."""
    if isinstance(value, numbers.Real) and 0 < float(value) < 1:
        return float(value)
    raise InputError(f"{argument} is {value!r}; give a number between 0 and 1, such as 0.95.")
