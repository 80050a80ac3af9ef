"""A command's estimates, one or several, in a saved file."""

from typing import Any

from parzen.cli.fits import Fit, Fits


def save_fits(fits: Fits, path: str) -> None:
    from parzen.estimators.saved import state_of
    from parzen.files.archive import write_archive

    states = [(fit.group, state_of(fit.density)) for fit in fits.each]
    state = {"kind": "groups", "by": fits.by, "groups": states} if fits.by else states[0][1]
    write_archive(path, state | {"named": fits.named})


def load_fits(path: str) -> Any:
    """`Fits`, or else the heat map that the file holds."""
    from parzen.files.archive import read_archive
    from parzen.loading import restore

    with read_archive(path) as state:
        saved = restore(state)
    if state["kind"] == "heatmap":
        return saved
    if state["kind"] == "summary":
        saved = saved.density()
    groups = saved if isinstance(saved, dict) else {None: saved}
    each = [Fit(density, name) for name, density in groups.items()]
    return Fits(each, state.get("by"), named=state.get("named", each[0].density.names is not None))
