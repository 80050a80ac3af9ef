"""Time parzen beside its peers and print a Markdown table: `run.py`, or `run.py 1 4 memory`.

Each rows_*.py module maps row names to functions that yield `Result`s, in `ROWS`. One that measures
something other than a race yields lines of text, which follow the table.
"""

import importlib
import sys
from pathlib import Path

from harness import Result

HEADER = "| row | work | parzen | error | peer | its time | its error | ratio | target | remark |"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def line(row: str, result: Result) -> str:
    ratio = result.peer_seconds / result.seconds
    errors = ["" if e is None else f"{e:.0e}" for e in (result.error, result.peer_error)]
    cells = [row, result.work, duration(result.seconds), errors[0], result.peer]
    cells += [
        duration(result.peer_seconds),
        errors[1],
        f"{ratio:.4g}x" if ratio > 999 else f"{ratio:.3g}x",
    ]
    cells += [f"{result.target:g}x" + ("" if ratio >= result.target else " **missed**")]
    return "| " + " | ".join([*cells, result.remark]) + " |"


def main(wanted: list[str]) -> None:
    rows = {}
    for file in sorted(Path(__file__).parent.glob("rows_*.py")):
        rows |= {str(name): run for name, run in importlib.import_module(file.stem).ROWS.items()}
    if unknown := set(wanted) - set(rows):
        sys.exit(f"No row {sorted(unknown)}; there are {list(rows)}.")
    print(HEADER, "|---" * 10 + "|", sep="\n")
    lines = []
    for row in wanted or sorted(rows, key=lambda name: name.zfill(2)):
        for result in rows[row]():
            if isinstance(result, Result):
                print(line(row, result), flush=True)
            else:
                lines.append(f"- {result}")
    print("", *lines, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
