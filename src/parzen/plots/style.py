"""The look that all pictures share. Users' text goes through `label` and `legend`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import colormaps, dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex
from matplotlib.figure import Figure, FigureBase

INK = "#30343b"
MUTED = "#7a808a"
RULE = "#e6e8ec"
# Neighbours differ in lightness as well as hue, for readers who confuse red and green.
PALETTE = ("#2667b0", "#e5801f", "#1c9a77", "#c93c55", "#7d5bb5", "#8a6242", "#45b1d8", "#a3a31c")


def new_figure(width: float = 7.2, height: float = 4.4) -> Figure:
    """A figure that needs no screen, and that pyplot does not keep."""
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=140)


def colours(count: int) -> list[str]:
    """A different colour for each of `count` groups."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [to_hex(colormaps["viridis"](0.85 * k / (count - 1))) for k in range(count)]


def label(ax: Axes, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Name the axes and quieten the frame. A $ in a name stays a $."""
    text: dict[str, Any] = {"parse_math": False, "color": INK}
    if x is not None:
        ax.set_xlabel(_shortened(x), **text)
    if y is not None:
        ax.set_ylabel(_shortened(y), **text)
    if title is not None:
        ax.set_title(_shortened(title, 100), loc="left", fontsize=11, **text)
    for side, spine in ax.spines.items():
        spine.set(visible=side not in ("top", "right"), color=MUTED, linewidth=0.8)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
    ax.set_axisbelow(True)


def legend(
    owner: Axes | FigureBase,
    handles: Sequence[Artist],
    names: Sequence[str],
    title: str | None = None,
    **placing: Any,
) -> None:
    box = owner.legend(
        handles,
        ["name"] * len(names),  # Matplotlib would drop or typeset some real names
        frameon=False,
        fontsize=9,
        title_fontsize=9,
        alignment="left",
        **placing,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=_shortened(name, 40), parse_math=False, color=INK)
    box.set_title(_shortened(title or "", 40))
    box.get_title().set(parse_math=False, color=MUTED)


def date_axis(axis: Axis, format: str | None = None) -> None:
    """Label an axis of days since 1970 with dates."""
    kit: Any = dates  # which has no annotations
    axis.axis_date()
    axis.set_major_locator(locator := kit.AutoDateLocator())
    axis.set_major_formatter(
        kit.DateFormatter(format) if format else kit.ConciseDateFormatter(locator)
    )


def _shortened(text: str, length: int = 70) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"
