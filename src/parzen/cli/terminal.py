"""Results to standard output; notes and progress to standard error."""

import json
import math
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from parzen.threads import report_progress

_PATIENCE = 0.7  # seconds of work before a progress bar appears


def printable(text: str) -> str:
    """`text` without the control characters by which a file could drive the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def note(text: str, kind: str = "note") -> None:
    """Tell the user something that is not the result. Empty text is passed over."""
    if text:
        print(f"{kind}: {printable(text)}", file=sys.stderr)


@contextmanager
def progress(work: str) -> Iterator[Callable[[float], None]]:
    """On a terminal, a bar once the block runs long. The engine moves it, or the function given."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(work, total=None)

    def advance(done: float) -> None:
        bar.update(task, completed=done, total=1)

    timer = threading.Timer(_PATIENCE, bar.start)
    timer.start()
    try:
        with report_progress(advance):
            yield advance
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()


def plain(value: Any) -> Any:
    """`value` in JSON's types: dates as ISO text, and None for what is not finite."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "dtype"):
        if value.dtype.names:
            columns = [plain(value[name]) for name in value.dtype.names]
            return [list(row) for row in zip(*columns, strict=True)] if value.ndim else columns
        kind = value.dtype.kind
        value = value.astype({"M": str, "m": str, "f": float}.get(kind, value.dtype)).tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(figures: Mapping[str, Any]) -> None:
    print(json.dumps(plain(figures), indent=2))


def print_figures(figures: Mapping[str, Any]) -> None:
    """A line for each figure that has a value."""
    lines = {name: as_text(value) for name, value in figures.items()}
    width = max(map(len, lines), default=0)
    for name, text in lines.items():
        if text:
            print(printable(f"{name.replace('_', ' '):{width}}  {text}"))


def print_rows(rows: Sequence[Mapping[str, Any]]) -> None:
    """A table, with a column for each key."""
    from rich.cells import cell_len

    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [names, *([as_text(row.get(name)) for name in names] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        print(printable("  ".join(padded).rstrip()))


def as_text(value: Any, nested: bool = False) -> str:
    """A figure, or a collection of them, for people to read."""
    value = plain(value)
    if isinstance(value, dict):
        return ", ".join(f"{key}: {as_text(item, True)}" for key, item in value.items())
    if isinstance(value, list):
        text = ", ".join(as_text(item, True) for item in value)
        return f"({text})" if nested else text
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
    if value is None:
        return "none" if nested else ""
    return f"{value:,}" if isinstance(value, int) else str(value)
