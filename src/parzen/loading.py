"""Opening a saved file, whatever kind of estimate it holds."""

import os
from typing import Any

from parzen.files.archive import State, read_archive


def load(path: str | os.PathLike[str]) -> Any:
    """The estimate, summary or heat map that `save` wrote. Nothing in the file is run.

    The groups that the command line saves with --by come back as a dict.
    """
    with read_archive(path) as state:
        return restore(state)


def restore(state: State) -> Any:
    if state["kind"] == "heatmap":
        from parzen.geo import saved as maps

        return maps.restore(state)
    from parzen.estimators import saved

    return saved.restore(state)
