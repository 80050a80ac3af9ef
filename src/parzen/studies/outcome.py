"""What a study returns, and the panels that studies draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parzen.arrays import Array, Floats
from parzen.errors import InputError, whole
from parzen.plots.style import INK, PALETTE, label, new_figure

MAX_DRAWS = 1 << 26  # in one sample
MAX_PANELS = 120  # in one figure


@dataclass(frozen=True)
class Outcome:
    """A study's figure, and its errors as rows that share their keys."""

    figure: Figure
    rows: list[dict[str, Any]]

    @property
    def columns(self) -> dict[str, Array]:
        return {name: np.array([row[name] for row in self.rows]) for name in self.rows[0]}


def sample_size(argument: str, value: object, least: int = 1) -> int:
    if (size := whole(argument, value, least)) > MAX_DRAWS:
        raise InputError(f"{argument} is {size:,}, past the limit of {MAX_DRAWS:,}; use fewer.")
    return size


def panels(rows: int, columns: int, title: str, size: Sequence[float] = (2.3, 1.7)) -> Any:
    """A titled figure, and its (rows, columns) axes."""
    if not 0 < rows * columns <= MAX_PANELS:
        raise InputError(f"That makes {rows * columns:,} panels; ask for 1 to {MAX_PANELS}.")
    figure = new_figure(max(size[0] * columns, 7), size[1] * rows + 0.5)
    figure.suptitle(title, x=0.01, ha="left", fontsize=11, color=INK)
    return figure, figure.subplots(rows, columns, squeeze=False)


def caption(ax: Axes, title: str, x: str | None = None, y: str | None = None) -> None:
    label(ax, x, y)
    ax.set_title(title, loc="left", fontsize=9, color=INK)
    ax.tick_params(labelsize=8)


def compare(ax: Axes, x: Floats, estimate: Floats, truth: Floats, title: str) -> dict[str, float]:
    """Draw an estimate over the shaded truth, and return its errors on the nodes."""
    ax.fill_between(x, truth, color="#d9dce1", linewidth=0)
    ax.plot(x, estimate, color=PALETTE[0], linewidth=1.1)
    ax.set_xlim(x[0], x[-1])
    ax.set_ylim(0, 1.08 * np.clip(estimate.max(), truth.max(), 2.5 * truth.max()))
    caption(ax, title)
    return {
        "ise": float(np.trapezoid((estimate - truth) ** 2, x)),
        "max_error": float(np.abs(estimate - truth).max()),
        "mass": float(np.trapezoid(estimate, x)),
    }


def normal_pdf(x: Floats, deviation: float = 1.0) -> Floats:
    return np.exp(-((x / deviation) ** 2) / 2) / (deviation * math.sqrt(2 * math.pi))
