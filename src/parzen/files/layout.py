"""Where the table lies in a text file, judged from its first lines.

DuckDB's own sniffer settles doubts by skipping lines or by turning a column into text. Here only
what stands above the header is skipped, so that any other surprise is reported.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from parzen.files.cells import Kind, cell_kind, column_kind, has_decimal_commas

Row = list[str]
SEPARATORS = "\t;|,"  # the first wins among equals, since commas may be decimal marks


@dataclass(frozen=True)
class Layout:
    separator: str
    skipped_lines: int  # titles and the header
    header: Row | None
    width: int  # cells in a row
    body: list[Row]  # the first rows of data
    doubtful: bool = False  # whether the row below the header holds no data either

    @property
    def decimal_comma(self) -> bool:
        numbers = [cell for row in self.body for cell in row if "," in cell or "." in cell]
        numbers = [cell for cell in numbers if cell_kind(cell) == "number"]
        return has_decimal_commas(numbers, self.separator)

    def cells(self, index: int) -> list[str]:
        return [row[index] for row in self.body if index < len(row)]


def split_rows(
    lines: Iterable[str], separator: str, strict: bool = False
) -> Iterator[tuple[int, Row]]:
    """Each row's last line number, and its stripped cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def find_layout(lines: list[str], has_header: bool | None, separators: str) -> Layout:
    """The layout of a file that starts with `lines`, and is parted by one of `separators`."""
    remarks = len(list(takewhile(re.compile(r"#\s|sep=.\s*$|\s*$").match, lines)))
    lines = ["\n"] * remarks + lines[remarks:]
    separator = _separator([line for line in lines if line.strip()], separators)
    numbered = list(split_rows(lines, separator))
    rows = [row for _, row in numbered]
    filled = [row for row in rows if any(row)]
    if not filled:
        return Layout(separator, 0, None, 0, [])
    width = _usual_width(filled)
    lower = [row for row in filled[len(filled) // 2 :][:50] if len(row) == width]
    kinds = [column_kind(cells) for cells in zip(*lower, strict=True)]
    start = next((k for k, row in enumerate(rows) if _is_data(row, kinds)), len(rows))

    above = [k for k in range(start) if any(rows[k])]
    if start == len(rows):
        above = above[:1]
    # A title has an empty row below it, or fewer cells than the header.
    gaps = [k for k in above[1:] if not any(rows[k - 1])]
    above = [k for k in above if k >= max(gaps, default=0)]
    at = max(above, key=lambda k: sum(map(bool, rows[k])), default=None)
    if at is not None and len(rows[at]) == 1 < width - 1:
        at = None
    if at is None and (has_header or rows[start][:2] == ["", "0"]):  # as pandas heads an array
        at = start
    if at is None or has_header is False:
        first = start if at is None else at
        skipped = numbered[first - 1][0] if first else 0
        return Layout(separator, skipped, None, width, [row for row in rows[first:] if any(row)])
    header, body = rows[at], [row for row in rows[at + 1 :] if any(row)]
    return Layout(
        separator, numbered[at][0], header, len(header), body, at < above[-1] if above else False
    )


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_data(row: Row, kinds: list[Kind | None]) -> bool:
    """Whether a row has values where the rows below do, and no words there."""
    pairs = [
        (cell_kind(cell), kind)
        for cell, kind in zip(row, kinds, strict=False)
        if kind in ("number", "date")
    ]
    found = [cell == kind for cell, kind in pairs if cell]
    return len(row) >= len(kinds) and bool(found) and all(found)


def _separator(lines: list[str], candidates: str) -> str:
    def split(separator: str) -> list[Row]:
        return [row for _, row in split_rows(lines, separator)]

    def score(separator: str) -> tuple[bool, int]:
        rows = split(separator)
        width = _usual_width(rows)
        return width > 1, sum(len(row) == width for row in rows)

    if len(candidates) == 1 or not lines:
        return candidates[0]
    best = max(candidates, key=score)
    if best == "," and "," not in lines[0] and cell_kind(lines[0].strip()) == "text":
        one_column = all(re.fullmatch(r"-?\d+(,\d+)?|NA", line.strip()) for line in lines[1:])
        return ";" if one_column else ","
    if score(best)[0]:
        return best
    spaced = [[cell for cell in row if cell] for row in split(" ")[1:]]
    aligned = len(set(map(len, spaced))) == 1 < len(spaced[0])
    single = any(cell_kind(line.strip()) == "date" for line in lines)
    if aligned and not single and all(cell_kind(row[-1]) != "text" for row in spaced):
        return " "  # as np.savetxt writes
    return candidates[-1]
