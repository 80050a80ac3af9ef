"""The 15 normal mixtures of Marron and Wand (1992), and the error of an estimate of one."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from parzen.arrays import Floats, Seed, frozen
from parzen.bandwidth.search import refine_minimum
from parzen.sums.pairs import PairSums

_WIDTHS = np.geomspace(1e-3, 2, 34)  # hold the best bandwidth of every mixture up to n = 1e7
_NODES = np.linspace(-7, 7, 7001)  # five to the narrowest component's standard deviation


@dataclass(frozen=True, eq=False)
class Mixture:
    """A weighted sum of normal densities."""

    name: str
    weights: Floats
    means: Floats
    deviations: Floats

    def pdf(self, x: Floats, blur: float = 0.0) -> Floats:
        """The density, convolved with a Gaussian of standard deviation `blur`."""
        widths = np.hypot(self.deviations, blur)
        u = (np.asarray(x)[..., None] - self.means) / widths
        return np.asarray(np.exp(-u * u / 2) @ (self.weights / widths) / math.sqrt(2 * math.pi))

    def sample(self, n: int, rng: Seed = None) -> Floats:
        generator = np.random.default_rng(rng)
        parts = generator.choice(len(self.weights), n, p=self.weights)
        return self.means[parts] + self.deviations[parts] * generator.standard_normal(n)

    def ise(self, x: Floats, bandwidth: float) -> float:
        """The integrated squared error of the Gaussian kernel estimate on the rows `x`."""
        return self.ise_curve(x)(bandwidth)

    def ise_curve(self, x: Floats) -> Callable[[float], float]:
        """`ise` as a function of the bandwidth, which is cheap to call many times."""
        pairs = PairSums(frozen(x), None, resolution=4e-4)
        squared = self.weights @ [
            self.pdf(mean, deviation)
            for mean, deviation in zip(self.means, self.deviations, strict=True)
        ]

        def error(bandwidth: float) -> float:
            scale = math.sqrt(2) * bandwidth
            cross = pairs.shares @ self.pdf(pairs.values, bandwidth)
            return float(pairs.one(scale, 0) / scale - 2 * cross + squared)

        return error

    def best_fixed(self, x: Floats) -> tuple[float, float]:
        """The bandwidth whose Gaussian estimate on `x` has the least error, and that error."""
        error = self.ise_curve(x)
        errors = np.array([error(width) for width in _WIDTHS])
        best = refine_minimum(error, _WIDTHS, errors, int(errors.argmin()))
        return best, error(best)

    def ise_of(self, pdf: Callable[[Floats], Floats]) -> float:
        """The integrated squared error of any estimate, by the trapezoid rule."""
        return float(np.trapezoid((pdf(_NODES) - self.pdf(_NODES)) ** 2, _NODES))


def _mixture(name: str, *groups: Iterable[tuple[float, float, float]]) -> Mixture:
    """From groups of (weight, mean, standard deviation)."""
    return Mixture(name, *map(frozen, np.array([part for group in groups for part in group]).T))


MIXTURES = (
    _mixture("gaussian", [(1, 0, 1)]),
    _mixture("skewed unimodal", [(1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)]),
    _mixture("strongly skewed", [(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)]),
    _mixture("kurtotic unimodal", [(2 / 3, 0, 1), (1 / 3, 0, 1 / 10)]),
    _mixture("outlier", [(1 / 10, 0, 1), (9 / 10, 0, 1 / 10)]),
    _mixture("bimodal", [(1 / 2, -1, 2 / 3), (1 / 2, 1, 2 / 3)]),
    _mixture("separated bimodal", [(1 / 2, -3 / 2, 1 / 2), (1 / 2, 3 / 2, 1 / 2)]),
    _mixture("skewed bimodal", [(3 / 4, 0, 1), (1 / 4, 3 / 2, 1 / 3)]),
    _mixture("trimodal", [(9 / 20, -6 / 5, 3 / 5), (9 / 20, 6 / 5, 3 / 5), (1 / 10, 0, 1 / 4)]),
    _mixture("claw", [(1 / 2, 0, 1)], [(1 / 10, k / 2 - 1, 1 / 10) for k in range(5)]),
    _mixture(
        "double claw",
        [(49 / 100, -1, 2 / 3), (49 / 100, 1, 2 / 3)],
        [(1 / 350, (k - 3) / 2, 1 / 100) for k in range(7)],
    ),
    _mixture(
        "asymmetric claw",
        [(1 / 2, 0, 1)],
        [(2 ** (1 - k) / 31, k + 1 / 2, 2.0**-k / 10) for k in range(-2, 3)],
    ),
    _mixture(
        "asymmetric double claw",
        [(46 / 100, 2 * k - 1, 2 / 3) for k in range(2)],
        [(1 / 300, -k / 2, 1 / 100) for k in range(1, 4)],
        [(7 / 300, k / 2, 7 / 100) for k in range(1, 4)],
    ),
    _mixture(
        "smooth comb",
        [(2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],
    ),
    _mixture(
        "discrete comb",
        [(2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)],
        [(1 / 21, 2 * k / 7, 1 / 21) for k in range(8, 11)],
    ),
)
