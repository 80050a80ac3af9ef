"""Each selector's error on the Marron-Wand mixtures, over that of the best fixed bandwidth."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

import parzen
from parzen.errors import whole
from parzen.studies.mixtures import MIXTURES
from parzen.studies.outcome import Outcome, caption, panels, sample_size

_REFINEMENTS = ("adaptive", "debias")
_RULES = ("silverman", "scott", "normal", "oversmoothed", "bcv", "mlcv", "lscv", "isj", "dpi", "sj")


def accuracy(
    *,
    n: Sequence[int] = (1000, 100_000),
    rule: Sequence[str] = (*_RULES, "auto", *_REFINEMENTS),
    repeats: int = 10,
    rng: int = 0,
) -> Outcome:
    """The geometric mean over `repeats` samples. A `rule` may be "adaptive" or "debias" too."""
    sizes, repeats = [sample_size("n", size, 2) for size in n], whole("repeats", repeats)
    title = "Integrated squared error, over that of the best fixed bandwidth for the same sample"
    figure, axes = panels(len(sizes), 1, title, (11, 0.3 * len(rule) + 1.6))
    names, rows = [*(mixture.name for mixture in MIXTURES), "all"], []
    for size, ax in zip(sizes, axes[:, 0], strict=True):
        logs = np.zeros((len(rule), len(MIXTURES)))
        for (column, mixture), repeat in itertools.product(enumerate(MIXTURES), range(repeats)):
            x = mixture.sample(size, np.random.default_rng([rng, column, repeat]))
            errors = [mixture.ise_of(parzen.kde(x, **_options(name)).pdf) for name in rule]
            logs[:, column] += np.log(np.divide(errors, mixture.best_fixed(x)[1])) / repeats
        ratios = np.exp(np.column_stack([logs, logs.mean(axis=1)]))
        ax.imshow(ratios, cmap="RdBu_r", norm=LogNorm(1 / 5, 5), aspect="auto")
        for (row, column), ratio in np.ndenumerate(ratios):
            ink = "black" if 0.4 < ratio < 2.5 else "white"
            ax.text(column, row, f"{ratio:.3g}", ha="center", va="center", size=8, color=ink)
            rows.append({"n": size, "rule": rule[row], "mixture": names[column], "ratio": ratio})
        ax.set_xticks(range(len(names)), [name.replace(" ", "\n") for name in names])
        ax.set_yticks(range(len(rule)), rule)
        caption(ax, f"n = {size:,}")
        ax.tick_params(axis="x", labelsize=7)
    return Outcome(figure, rows)


def _options(rule: str) -> dict[str, Any]:
    return {rule: True} if rule in _REFINEMENTS else {"bandwidth": rule}
