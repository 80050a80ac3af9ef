"""An estimate as the layers that `parzen.plots` draws."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from parzen.errors import InputError, fraction
from parzen.plots.layer import Layer, on_floats, view

if TYPE_CHECKING:
    from parzen.estimators.base import Density

MASSES = (0.25, 0.5, 0.75, 0.9, 0.99)  # inside the contours of one estimate
OVERLAID_MASSES = (0.5, 0.9)
_MOST_POINTS = 1500
_MOST_PAIRED = 10
_FEWEST_NODES = 80  # across a 2-D view, for smooth contours


def plot(density: "Density", ax: Any, limits: Any, masses: Any, rug: bool, label: Any) -> Any:
    """`Density.plot`."""
    import matplotlib.pyplot as plt

    from parzen.plots.density import draw, is_circular, pairs_figure

    masses = None if masses is None else [fraction("masses", m) for m in np.ravel(masses)]
    if density.dim > 2:
        if ax is not None:
            raise InputError(
                f"A {density.dim}-D estimate is drawn as a figure of pairs, not on one ax; "
                "leave ax out, or plot marginal([0, 1])."
            )
        panels = pair_layers({None: density}, limits, masses, rug)
        figure = plt.figure(figsize=[2.0 * density.dim + 1] * 2, layout="constrained")
        return pairs_figure(panels, figure=figure)
    layer = layer_of(density, limits, MASSES if masses is None else masses, rug)
    if ax is None:
        ax = plt.figure(layout="constrained").add_subplot(polar=is_circular([layer]))
    drawn = len(ax.lines)
    draw([layer], ax)
    if label is not None and len(ax.lines) > drawn:
        ax.lines[drawn].set_label(label)
    return ax


def layer_of(
    density: "Density", limits: Any = None, masses: Sequence[float] = (), rug: bool = True
) -> Layer:
    """A 1-D or 2-D estimate; in 2-D with the contours that hold `masses`."""
    layer = density._layer(limits)
    if limits is None and layer.dim == 2 and not layer.binned:
        layer = _sharpened(density, layer)
    if layer.dim == 2:
        with suppress(InputError):  # an estimate of infinite mass gets plain contours
            levels = density.threshold(masses).tolist() if len(masses) else []
            layer = replace(layer, levels=dict(zip(masses, levels, strict=True)))
    sample = density._rows()
    # Marks of equal weight would misrepresent rows of unequal weight.
    if rug and sample is not None and sample.weights is None and not layer.binned:
        count = len(sample.points)
        rows = np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False)
        pairs = zip(density._space.units, sample.points[rows].T, strict=True)
        layer = replace(layer, points=tuple(unit.decode(column) for unit, column in pairs))
    return layer


def pair_layers(
    groups: Mapping[str | None, "Density"],
    limits: Any = None,
    masses: Sequence[float] | None = None,
    rug: bool = True,
) -> dict[tuple[int, int], list[Layer]]:
    """The marginals of each axis and each pair of axes, with a layer for each group."""
    space = next(iter(groups.values()))._space
    if space.dim > _MOST_PAIRED:
        raise InputError(
            f"A picture of pairs shows at most {_MOST_PAIRED} axes, and there are {space.dim}; "
            "draw a marginal of some."
        )
    ends = space.per_axis(limits, "limits")

    def panel(axes: list[int]) -> list[Layer]:
        own = [ends[axis] for axis in axes]
        shown = own if any(end is not None for end in own) else None
        return [
            replace(
                layer_of(density.marginal(axes), shown, masses or OVERLAID_MASSES, rug),
                labels=tuple(space.labels[axis] for axis in axes),
                group=group,
            )
            for group, density in groups.items()
        ]

    return {(i, j): panel(sorted({i, j})) for j in range(space.dim) for i in range(j + 1)}


def _sharpened(density: "Density", layer: Layer) -> Layer:
    """The layer again with finer nodes in the bulk, if outliers left few there."""
    [drawn], _ = on_floats([layer])
    spans = [np.searchsorted(drawn.axes[k], view([drawn], k)) for k in range(2)]
    if min(last - first for first, last in spans) >= _FEWEST_NODES:
        return layer
    axes = []
    for unit, axis, (first, last) in zip(density._space.units, layer.axes, spans, strict=True):
        nodes = unit.position(axis, "the grid")
        finer = np.linspace(nodes[first], nodes[min(last, len(nodes) - 1)], 2 * _FEWEST_NODES)
        axes.append(np.union1d(nodes, finer))
    decoded = tuple(unit.decode(a) for unit, a in zip(density._space.units, axes, strict=True))
    return replace(layer, axes=decoded, values=density._on_grid(axes))
