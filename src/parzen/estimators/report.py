"""Estimates as an interactive page, and as the summary that a notebook shows."""

import base64
import html
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from parzen.arrays import Floats
from parzen.bandwidth import select_bandwidth
from parzen.bandwidth.rows import thinned
from parzen.bandwidth.selection import axis_deviations
from parzen.errors import InputError
from parzen.estimators.base import Density
from parzen.estimators.composite import CompositeKDE
from parzen.estimators.histogram import histogram
from parzen.estimators.kde import KDE
from parzen.estimators.picture import MASSES, layer_of
from parzen.inputs.sample import Sample
from parzen.plots.layer import Layer, on_floats, view
from parzen.plots.report import Step, page, table

Groups = Mapping[str | None, Density]

_SELECTORS = {
    1: ("auto", "silverman", "scott", "oversmoothed", "sj", "isj", "lscv", "mlcv"),
    2: ("auto", "normal", "oversmoothed", "plugin"),
}
_NODES = {1: 600, 2: 90}  # an axis
_STEPS_AN_OCTAVE = {1: 4, 2: 2}
_MOST_BARS = 150


def report_html(groups: Groups, by: str | None = None, limits: Any = None) -> str:
    """The page for one estimate, under the key None, or for one of each group of a column."""
    first = max(groups.values(), key=lambda density: density.n)
    if first.dim > 2:
        raise InputError(f"A report shows 1 or 2 columns, not {first.dim}; take a marginal.")
    layers = [replace(layer_of(d, limits, rug=False), group=name) for name, d in groups.items()]
    title = " and ".join(first._space.labels) + (f" by {by}" if by else "")
    figures = [({by: str(name)} if by else {}) | _figures(d) for name, d in groups.items()]
    if layers[0].binned:
        return page(f"Histogram of {title}", [Step(layers, "")], 0, [], figures)

    axes = [_nodes(d, layers, layer) for d, layer in zip(groups.values(), layers, strict=True)]
    estimates = [density for density in groups.values() if _can_rescale(density)]
    marks = _marks(first) if len(estimates) == len(groups) and isinstance(first, KDE) else {1.0: []}
    steps = []
    for ratio, names in marks.items():
        drawn = [
            replace(layer, axes=_decoded(d, nodes), values=_rescaled(d, ratio)._on_grid(nodes))
            for layer, nodes, d in zip(layers, axes, groups.values(), strict=True)
        ]
        widths = ", ".join(f"{w * ratio:.3g}" for w in np.ravel(getattr(first, "bandwidth", ())))
        if by:
            widths = f"{ratio:.3g} times each group's own; for the largest, {widths}"
        steps.append(Step(drawn, widths, names))
    bars = []
    if first.dim == 1 and all(density._rows() for density in groups.values()):
        bars = list(map(_bars, groups.values(), layers, [nodes[0] for nodes in axes]))
    return page(f"Density of {title}", steps, list(marks).index(1.0), bars, figures)


def notebook_html(density: Density) -> str:
    """A table of figures, any note, and up to 2-D a small picture."""
    from parzen.plots.density import density_figure

    parts = [f"<strong>{type(density).__name__}</strong>", table([_figures(density)])]
    if density.note:
        parts.append(f"<p>{html.escape(density.note)}</p>")
    # Showing an estimate must not set off a pass over a cluster's data.
    with suppress(InputError):
        if density.dim <= 2 and (density._rows() or not isinstance(density, KDE)):
            figure, image = density_figure([layer_of(density, masses=MASSES)]), io.BytesIO()
            figure.savefig(image, format="png", dpi=70)
            encoded = base64.b64encode(image.getvalue()).decode()
            parts.append(f'<img alt="The density" src="data:image/png;base64,{encoded}">')
    return f"<div>{''.join(parts)}</div>"


def _figures(density: Density) -> dict[str, str]:
    figures = {"columns": ", ".join(density._space.labels)} | density.describe()
    del figures["dim"]
    if density.n_effective == density.n:
        del figures["n_effective"]
    if density._rows() and not np.any(getattr(density, "period", None)):
        with suppress(InputError):
            figures |= {"mean": density.mean(), "sd": np.sqrt(density.var())}
    return {name.replace("_", " "): _text(value) for name, value in figures.items()}


def _text(value: Any) -> str:
    if isinstance(value, list | np.ndarray | np.record):
        return ", ".join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.5g}"
    return f"{value:,}" if type(value) is int else str(value)


def _can_rescale(density: Density) -> bool:
    return type(density) is KDE or (type(density) is CompositeKDE and density._fitted)


def _rescaled(density: Density, ratio: float) -> Density:
    if ratio == 1 or not isinstance(density, KDE):
        return density
    sums = density._sums
    return density._refit(sums.like(sums.sample, sums.factor * ratio, tol=1e-4))


def _marks(density: KDE) -> dict[float, list[str]]:
    """Multiples of the bandwidth, in order, each with the selectors that choose it."""
    sums, domain, chosen = density._sums, density._domain, dict[float, list[str]]()
    sample, ends = domain.inner_sample(sums.sample), domain.inner.without(domain.circular).ends
    options: dict[str, Any] = {"kernel": sums.kernel, "product": sums.product}
    if np.isfinite(domain.ends).any():
        options["period"] = [p if p < np.inf else None for p in domain.periods.tolist()]
        options["bounds"] = [
            tuple(unit.decode(np.array(end))[()] if np.isfinite(end) else None for end in pair)
            for unit, pair in zip(sample.space.units, ends, strict=True)
        ]
    for name in _SELECTORS[density.dim]:
        with suppress(InputError):  # constant data have no selector's choice
            rows = (
                thinned(sample, 1 << 17) if name == "mlcv" and "bounds" not in options else sample
            )
            factor = select_bandwidth(rows, name, **options).factor
            ratios = axis_deviations(factor) / density._deviations
            ratio = np.exp(np.log(ratios).mean()) * (rows.n_effective / sample.n_effective) ** 0.2
            chosen.setdefault(float(f"{ratio:.3g}"), []).append(name)
    steps = _STEPS_AN_OCTAVE[density.dim]
    ladder = np.exp2(np.arange(-2 * steps, 2 * steps + 1) / steps).tolist()
    return {ratio: chosen.get(ratio, []) for ratio in sorted({*ladder, *chosen})}


def _nodes(density: Density, layers: list[Layer], own: Layer) -> list[Floats]:
    """Coordinates across what all the layers show, closer together where this one's are."""
    drawn, scales = on_floats(layers)
    axes, size = [], _NODES[density.dim]
    for axis, (unit, scale) in enumerate(zip(density._space.units, scales, strict=True)):
        nodes, coordinates = scale.floats(own.axes[axis]), unit.position(own.axes[axis], "the grid")
        rate = (coordinates[-1] - coordinates[0]) / (nodes[-1] - nodes[0])
        low, high = coordinates[0] + (np.array(view(drawn, axis)) - nodes[0]) * rate
        inside = coordinates[(coordinates >= low) & (coordinates <= high)]
        places = np.linspace(low, high, size)
        if len(inside) > 1 and np.median(np.diff(inside)) * len(inside) < (high - low) / 3:
            places = np.union1d(places[::2], inside[:: 2 * len(inside) // size + 1])
        axes.append(places)
    return axes


def _decoded(density: Density, axes: list[Floats]) -> tuple[Any, ...]:
    return tuple(unit.decode(a) for unit, a in zip(density._space.units, axes, strict=True))


def _bars(density: Density, layer: Layer, nodes: Floats) -> Layer:
    """A histogram of the rows in view, with no more bars than can be told apart."""
    sample = density._rows()
    assert sample
    if isinstance(density, KDE):
        sample = Sample.of(density._domain.wrap(sample.points), sample.weights, sample.counts)
    edges = histogram(Sample.of(sample.points, sample.weights, sample.counts)).edges
    first, last = edges.searchsorted(nodes[[0, -1]])
    edges = edges[max(first - 1, 0) : last + 1]
    edges = np.union1d(edges[:: len(edges) // _MOST_BARS + 1], edges[-1])
    edges = edges if len(edges) > 1 else nodes[[0, -1]]
    masses = np.histogram(sample.points[:, 0], edges, weights=sample.shares)[0]
    heights = masses / np.diff(edges) / (sample.n if sample.shares is None else 1)
    return replace(layer, axes=_decoded(density, [edges]), values=heights)
