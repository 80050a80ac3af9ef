"""The estimates that several bandwidth selectors give, above the criteria that they chose by."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parzen.arrays import Floats
from parzen.plots.layer import Layer, on_floats, view
from parzen.plots.style import MUTED, PALETTE, date_axis, label, legend, new_figure

Criterion = tuple[Floats, Floats, str, float]  # bandwidths, values, their name, and the choice
_ACROSS = 3


def selectors_figure(layers: Sequence[Layer], criteria: Mapping[str, Criterion]) -> Figure:
    """`layers` are 1-D, each with its selector as the group; there may be none."""
    rows, top = -(-len(criteria) // _ACROSS), 2 * bool(layers)
    figure = new_figure(9.5, 2.0 * max(top + rows, 1))
    cells = figure.add_gridspec(max(top + rows, 1), _ACROSS)
    if layers:
        ax, (layers, [scale]) = figure.add_subplot(cells[:top, :]), on_floats(layers)
        lines: list[Line2D] = []
        for k, layer in enumerate(layers):
            turn, ink = divmod(k, len(PALETTE))
            style = "--" if turn else "-"
            lines += ax.plot(layer.axes[0], layer.values, style, color=PALETTE[ink], linewidth=1.2)
        ax.set(xlim=view(layers, 0), ylim=(0, None))
        if scale.kind == "M":
            date_axis(ax.xaxis)
        label(ax, layers[0].labels[0], scale.density_label)
        names = [str(layer.group) for layer in layers]
        legend(ax, lines, names, "bandwidth", loc="upper left", bbox_to_anchor=(1.01, 1))
    for k, (name, (bandwidths, values, meaning, chosen)) in enumerate(criteria.items()):
        ax = figure.add_subplot(cells[top + k // _ACROSS, k % _ACROSS])
        ax.semilogx(bandwidths, values, color=PALETTE[0], linewidth=1.3)
        ax.axvline(chosen, color=PALETTE[1], linewidth=1)
        label(ax, "bandwidth")
        ax.set_title(f"{name}: {meaning}", loc="left", fontsize=8, color=MUTED)
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    return figure
