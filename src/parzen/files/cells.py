"""What the text in a cell means: recognised here in Python, converted by DuckDB."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from parzen.files.sql import literal

Kind = Literal["number", "date", "text"]

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none")
_NUMBER = re.compile(r"[-+\u2212]?((\d[\d.,\s]*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_DATE = re.compile(
    r"(\d{4}-\d\d|\d{1,4}([-/.])\d\d?\2(\d\d?|\d{4})|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}"
    r"|[a-z]{3,9} \d\d?, \d{4})([ T]\d\d?:.*)?",
    re.IGNORECASE,
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_BAD_CELL = re.compile(r"bad cell (\d+) ([0-9A-F]*)")


def cell_kind(cell: str) -> Kind | None:
    """What a stripped cell looks like; None if it is missing."""
    if cell.lower() in _MISSING:
        return None
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "text"


def column_kind(cells: Iterable[str]) -> Kind | None:
    """What most cells look like, so that a stray word is an error rather than a change of kind."""
    votes = Counter(kind for kind in map(cell_kind, cells) if kind)
    return max(votes, key=lambda kind: (votes[kind], kind != "text"), default=None)


def group_names(cells: list[str]) -> list[str]:
    """Labels without the differences that no one can see; empty where they are missing."""
    names = [" ".join(unicodedata.normalize("NFC", c).replace("\0", "").split()) for c in cells]
    gaps = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
    if any(re.fullmatch("[A-Z]{2}", name) for name in set(names) - gaps):
        gaps.remove("NA")  # among such codes it is Namibia, or North America
    return ["" if name in gaps else name for name in names]


def has_decimal_commas(numbers: list[str], separator: str) -> bool:
    """Whether the commas in these cells can only be decimal marks."""
    with_comma = [cell for cell in numbers if re.search(r",\d+(e[-+]?\d+)?$", cell, re.IGNORECASE)]
    if any(not re.fullmatch(r"\D?[1-9]\d{0,2}(,\d{3})+", cell) for cell in with_comma):
        return True
    return bool(with_comma) and separator == ";" and not any("." in cell for cell in numbers)


def stripped(cell: str) -> str:
    """SQL for a cell without the white space around it."""
    return f"trim({cell}, ' \t\r\n\u00a0')"


def number_sql(cell: str, decimal: str, grouped: bool, sql_type: str = "DOUBLE") -> str:
    """SQL for a cell as a number, or NULL. The other mark parts thousands only if `grouped`."""

    def cast(text: str) -> str:
        pointed = f"replace(replace({text}, '.', '?'), ',', '.')" if decimal == "," else text
        return f"try_cast({pointed} AS {sql_type})"

    gap = f"[ \u00a0\u202f{'.,'.replace(decimal, '') * grouped}]"
    typeset = f"replace({stripped(cell)}, '\u2212', '-')"
    thousands = rf"regexp_full_match({typeset}, '-?[1-9]\d?\d?({gap}\d{{3}})+([{decimal}]\d*)?')"
    joined = f"CASE WHEN {thousands} THEN regexp_replace({typeset}, '{gap}', '', 'g') END"
    return f"coalesce({cast(cell)}, {cast(typeset)}, {cast(joined)})"


def might_be_thousands(numbers: list[str]) -> bool:
    """Whether these cells have points, yet could all be whole numbers written as 1.234."""
    pointed = [cell for cell in numbers if "." in cell]
    return bool(pointed) and all(re.fullmatch(r"-?[1-9]\d?\d?(\.\d{3})+", c) for c in pointed)


def date_readings(cell: str, example: str, date_format: str | None) -> list[str]:
    """SQL for a cell as a time in UTC, or NULL: one for each way to read dates like `example`."""
    if date_format:
        return [f"try_strptime({stripped(cell)}, {literal(date_format)})::TIMESTAMP"]
    if re.fullmatch(r"\d{4}-\d\d", example):
        orders = [["%Y-%m"]]
    elif re.match(r"\d{4}", example):
        iso = f"try_cast({cell} AS TIMESTAMPTZ)::TIMESTAMP"
        return [f"CASE WHEN regexp_matches({cell}, '^\\s*\\d{{4}}') THEN {iso} END"]
    else:
        year = "%Y" if re.search(r"\d{4}", example.split(":")[0]) else "%y"
        if numeric := re.match(r"\d+([-/.])\d", example):
            fields = [("%d", "%m", year), ("%m", "%d", year), (year, "%m", "%d")]
            possible = 1 if numeric[1] == "." else 2 if year == "%Y" else 3
            orders = [[numeric[1].join(order)] for order in fields[:possible]]
        else:
            named = ("%d %b ", "%d %B ", "%d-%b-", "%b %d, ", "%B %d, ")
            orders = [[start + year for start in named]]
    lists = [", ".join(literal(day + time) for day in days for time in _TIMES) for days in orders]
    return [f"try_strptime({stripped(cell)}, [{formats}])" for formats in lists]


def is_missing_sql(cell: str) -> str:
    return f"({cell} IS NULL OR lower({stripped(cell)}) IN {_MISSING})"


def checked(converted: str, index: int) -> str:
    """SQL for `converted`, which stops at a cell of column `index` that it cannot convert."""
    stop = f"error('bad cell {index} ' || hex(c{index}))"
    return f"coalesce({converted}, CASE WHEN NOT {is_missing_sql(f'c{index}')} THEN {stop} END)"


def failed_cell(error: Exception) -> tuple[int, str] | None:
    """The column and the text at which a `checked` conversion stopped, if that is the error."""
    found = _BAD_CELL.search(str(error))
    return found and (int(found[1]), bytes.fromhex(found[2]).decode())
