"""One self-contained page, which only switches among curves that were computed beforehand."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from parzen.arrays import Array
from parzen.errors import InputError
from parzen.plots.layer import Layer, Scale, on_floats, view
from parzen.plots.style import INK, RULE, colours

_SHADES = [[0, "#ffffff"], [0.05, "#e3effa"], [0.35, "#a5cdec"], [0.7, "#3d8bc9"], [1, "#0f3470"]]


@dataclass(frozen=True)
class Step:
    """One place of the slider."""

    layers: Sequence[Layer]  # one for each group
    text: str  # the bandwidth, in words
    marks: Sequence[str] = ()  # the selectors that choose it


def page(
    title: str,
    steps: Sequence[Step],
    start: int,
    bars: Sequence[Layer],
    figures: Sequence[Mapping[str, str]],
) -> str:
    """`steps[start]` is shown first, over the histograms `bars`, and above a table of `figures`."""
    try:
        from plotly.io.json import to_json_plotly
        from plotly.offline import get_plotlyjs
    except ImportError as error:
        raise InputError("An HTML report needs Plotly. Run: pip install 'parzen[html]'") from error

    shown, scales = on_floats(steps[start].layers)
    inks, alone = colours(len(shown)), len(shown) == 1
    layout: dict[str, Any] = {
        "margin": {"t": 16, "r": 16},
        "font": {"color": INK},
        "hovermode": "x unified" if len(scales) == 1 else "closest",
        "showlegend": not alone,
        "uirevision": 1,  # keeps the zoom and the hidden groups as the slider moves
        "yaxis": {"title": {"text": scales[0].density_label}, "rangemode": "tozero"},
    }
    for axis, (name, scale) in enumerate(zip(("xaxis", "yaxis"), scales, strict=False)):
        ends = _values(np.array(view(shown, axis)), scale)
        layout[name] = {"title": {"text": _text(shown[0].labels[axis])}, "range": ends}
        layout[name] |= {"zeroline": False}
        if scale.kind == "M" and (cycle := shown[0].cycle_format):
            layout[name] |= {"tickformat": cycle, "hoverformat": cycle.replace("%a", "%a %H:%M")}
    for name in ("xaxis", "yaxis"):
        layout[name] |= {"gridcolor": RULE, "exponentformat": "e"}

    def traces(layers: Sequence[Layer], under: bool = False) -> list[dict[str, Any]]:
        pairs = enumerate(zip(layers, inks, strict=False))
        return [_trace(layer, scales, k, ink, alone, under) for k, (layer, ink) in pairs]

    content = {
        "layout": layout,
        "bars": traces(bars, under=True),
        "steps": [{"traces": traces(s.layers), "text": s.text, "marks": s.marks} for s in steps],
        "start": start,
    }
    return Template(files("parzen.plots").joinpath("report.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        table=table(figures),
        library=get_plotlyjs(),
        content=to_json_plotly(content).replace("<", "\\u003c"),
    )


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """An HTML table with a column for each key."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [("th", names), *(("td", [row.get(name, "") for name in names]) for row in rows)]
    cells = ("".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in line) for tag, line in lines)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in cells) + "</table>"


def _trace(
    layer: Layer, scales: list[Scale], number: int, ink: str, alone: bool, under: bool
) -> dict[str, Any]:
    name = _text(layer.group or ("histogram" if under else "density"))
    trace: dict[str, Any] = {"name": name, "legendgroup": str(number), "showlegend": not under}
    trace["uid"] = f"{'bars' if under else 'curve'}{number}"
    if layer.dim == 1:
        x, y = layer.outline()
        trace |= {"x": _values(scales[0].floats(x), scales[0]), "y": _rounded(y), "mode": "lines"}
        if under:
            shade = ink + ("30" if alone else "18")
            return trace | {
                "fill": "tozeroy",
                "fillcolor": shade,
                "hoverinfo": "skip",
                "line": {"width": 0},
            }
        return trace | {"line": {"color": ink, "width": 2.2}, "hovertemplate": "%{y:.4g}"}
    across, up = (
        _values(scale.floats(a), scale) for scale, a in zip(scales, layer.axes, strict=True)
    )
    trace |= {"x": across, "y": up, "z": _rounded(layer.values.T), "showscale": alone}
    trace |= {"hovertemplate": "%{x}, %{y}: %{z:.4g}", "colorbar": {"title": {"text": "density"}}}
    if alone:
        kind = "heatmap" if layer.binned else "contour"
        lines = {"color": "white", "width": 0.6}
        return trace | {"type": kind, "colorscale": _SHADES, "line": lines, "showlegend": False}
    peak = float(layer.values.max())
    levels = {"coloring": "none", "start": peak / 10, "end": peak, "size": peak / 4}
    return trace | {"type": "contour", "contours": levels, "line": {"color": ink, "width": 1.5}}


def _values(floats: Array, scale: Scale) -> list[Any]:
    if scale.kind == "M":
        return list(scale.date(floats).astype(str).tolist())
    digits = 6 - int(np.log10(np.diff(np.unique(floats)).min(initial=1e300)).clip(-290, 290) + 2)
    return [round(value, digits) for value in floats.tolist()]


def _rounded(values: Array) -> list[Any]:
    """Four digits, and 0 for what no plot could show, which keeps the page small."""
    values = np.nan_to_num(values, posinf=0)
    values = np.where(values > 1e-6 * values.max(), values, 0)
    return list(np.char.mod("%.4g", values).astype(float).tolist())


def _text(text: str) -> str:
    """Plotly reads tags and entities in its labels."""
    return html.escape(text, quote=False)
