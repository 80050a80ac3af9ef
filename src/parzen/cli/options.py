"""Options that several commands share.

A command takes a group by annotating a parameter with its class. `arguments()` gives the library's
keyword arguments, leaving out those not given, so that defaults are stated in the library alone.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from parzen.cli import values


def option(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    """An option listed under the heading `panel`. It is named after its field unless `names`."""
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def given(**arguments: Any) -> dict[str, Any]:
    """The arguments that are neither None nor False."""
    return {name: v for name, v in arguments.items() if v is not None and v is not False}


Kernel = Annotated[
    str | None,
    option(
        "Estimate",
        "gaussian, uniform, triangular, epanechnikov, biweight, triweight, tricube, cosine, "
        "exponential, gamma or vonmises.",
        metavar="NAME",
    ),
]
Product = Annotated[
    bool, option("Estimate", "Above 1-D, a product of 1-D kernels, not a radial one.", "--product")
]
Bandwidth = Annotated[
    str | None,
    option(
        "Estimate",
        "The kernel's standard deviation: 0.3, one a column (0.3,4), a duration (6h), or a "
        "selector (auto, sj, isj, mlcv, silverman, ...).",
        "--bandwidth",
        "-b",
        metavar="VALUE",
    ),
]
Bounds = Annotated[
    list[str] | None,
    option(
        "Domain",
        "Ends of the support: 0,1 or 0, (open above). Repeat for each column, or name one: "
        "price=0,",
        metavar="LOW,HIGH",
    ),
]
Period = Annotated[
    list[str] | None,
    option("Domain", "Make an axis circular: 360, 2pi, 24,7 or hour=24.", metavar="LENGTH"),
]
Device = Annotated[str | None, option("Engine", "cpu or cuda.", metavar="NAME")]
Threads = Annotated[int | None, option("Engine", "Default: every core.", metavar="N")]


@dataclass(frozen=True)
class Smoothing:
    bandwidth: Bandwidth = None
    radius: Annotated[
        str | None, option("Estimate", "Or the half-width of a compact kernel.", metavar="VALUE")
    ] = None
    covariance: Annotated[
        str | None,
        option("Estimate", "Or the kernel's covariance, by rows: '1,0.5;0.5,2'.", metavar="MATRIX"),
    ] = None
    adjust: Annotated[
        float | None, option("Estimate", "Multiply the bandwidth by this.", metavar="FACTOR")
    ] = None
    kernel: Kernel = None
    product: Product = False

    def arguments(self) -> dict[str, Any]:
        return given(
            bandwidth=values.number_or_name(self.bandwidth, "--bandwidth"),
            radius=values.per_axis(self.radius, "--radius"),
            covariance=values.matrix(self.covariance, "--covariance"),
            adjust=self.adjust,
            kernel=self.kernel,
            product=self.product,
        )


@dataclass(frozen=True)
class Domain:
    bounds: Bounds = None
    boundary: Annotated[
        str | None,
        option("Domain", "How bounds are met: linear (default), reflect or log.", metavar="NAME"),
    ] = None
    period: Period = None

    def arguments(self) -> dict[str, Any]:
        return given(
            bounds=values.intervals(self.bounds, "--bounds"),
            boundary=self.boundary,
            period=values.per_axis(self.period, "--period"),
        )


@dataclass(frozen=True)
class Engine:
    tol: Annotated[
        float | None,
        option("Engine", "Error allowed, from 0 (exact) to 1e-3. Default: 1e-6.", metavar="ERROR"),
    ] = None
    algorithm: Annotated[
        str | None, option("Engine", "auto, lattice, sweep, tree or direct.", metavar="NAME")
    ] = None
    device: Device = None
    threads: Threads = None

    def arguments(self) -> dict[str, Any]:
        return given(**vars(self))
