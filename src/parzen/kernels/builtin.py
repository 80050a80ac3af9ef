"""The nine built-in kernels, in three families with closed forms."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from parzen.arrays import Floats
from parzen.kernels import profiles
from parzen.kernels.kernel import Kernel


class _Builtin(Kernel):
    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)


def _named(name: str) -> Kernel:
    return KERNELS[name]


class UnboundedKernel(_Builtin):
    """exp(-r^power / power): the Gaussian and the exponential."""

    compact = False

    def __init__(self, name: str, code: int, power: int) -> None:
        self.name, self.code, self.power = name, code, power

    def profile(self, distance: Floats) -> Floats:
        return np.exp(self.log_profile(distance))

    def log_profile(self, distance: Floats) -> Floats:
        return np.asarray(-(np.abs(distance) ** self.power) / self.power)

    def distance_at(self, depth: float) -> float:
        return float((self.power * depth) ** (1 / self.power))

    def tail(self, distance: Floats) -> Floats:
        if self.code == profiles.GAUSSIAN:
            from scipy.special import ndtr

            return ndtr(-distance)
        beyond = 0.5 * self.profile(distance)
        return np.where(distance < 0, 1 - beyond, beyond)

    def log_moment(self, order: int) -> float:
        shape = (order + 1) / self.power
        return (shape - 1) * math.log(self.power) + math.lgamma(shape)

    def reach(self, dim: int, product: bool = False) -> float:
        return 4.5 if self.code == profiles.GAUSSIAN else super().reach(dim, product)

    def draw_distances(self, rng: np.random.Generator, size: int, dim: int) -> Floats:
        return (self.power * rng.standard_gamma(dim / self.power, size)) ** (1 / self.power)


class CompactKernel(_Builtin):
    """A kernel that ends at distance 1 and is a polynomial, to round-off, inside."""

    compact = True

    @property
    @abstractmethod
    def edge_polynomial(self) -> Polynomial:
        """The profile in powers of 1 - r, in which it keeps its digits near the edge."""

    @cached_property
    def tail_polynomial(self) -> Polynomial:
        """The 1-D kernel's mass beyond r, in powers of 1 - r."""
        return self.edge_polynomial.integ() / math.exp(self.log_mass(1))

    def profile(self, distance: Floats) -> Floats:
        depth = np.maximum(1 - np.abs(distance), 0)
        return np.where(depth > 0, self.edge_polynomial(depth), 0.0)

    def tail(self, distance: Floats) -> Floats:
        beyond = self.tail_polynomial(np.maximum(1 - np.abs(distance), 0))
        return np.asarray(np.where(distance < 0, 1 - beyond, beyond))


class PolynomialKernel(CompactKernel):
    """(1 - r^power)^degree."""

    def __init__(self, name: str, code: int, power: int, degree: int) -> None:
        self.name, self.code, self.power, self.degree = name, code, power, degree

    @cached_property
    def edge_polynomial(self) -> Polynomial:
        return (1 - Polynomial([1, -1]) ** self.power) ** self.degree

    def log_moment(self, order: int) -> float:
        a, b = (order + 1) / self.power, self.degree + 1
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b) - math.log(self.power)

    def draw_distances(self, rng: np.random.Generator, size: int, dim: int) -> Floats:
        return rng.beta(dim / self.power, self.degree + 1, size) ** (1 / self.power)


class CosineKernel(CompactKernel):
    """cos(pi r / 2)."""

    name, code = "cosine", profiles.COSINE

    @cached_property
    def edge_polynomial(self) -> Polynomial:
        # Degree 13 reaches round-off. Fitting k / depth keeps the error relative at the edge.
        ratio = Chebyshev.interpolate(lambda depth: np.pi / 2 * np.sinc(depth / 2), 12, [0, 1])
        return Polynomial([0, 1]) * ratio.convert(kind=Polynomial)

    def log_moment(self, order: int) -> float:
        # The sine's series about the edge, integrated term by term.
        total, term = 0.0, math.pi / 2 / ((order + 1) * (order + 2))
        for step in range(order + 3, order + 27, 2):
            total += term
            term *= -((math.pi / 2) ** 2) / (step * (step + 1))
        return math.log(total)

    def draw_distances(self, rng: np.random.Generator, size: int, dim: int) -> Floats:
        # Rejection from the Epanechnikov profile, which lies just above this one.
        envelope, kept = KERNELS["epanechnikov"], np.empty(0)
        while kept.size < size:
            tries = envelope.draw_distances(rng, size - kept.size, dim)
            heights = rng.random(tries.size) * envelope.profile(tries)
            kept = np.append(kept, tries[heights < self.profile(tries)])
        return kept


KERNELS: dict[str, Kernel] = {
    kernel.name: kernel
    for kernel in (
        UnboundedKernel("gaussian", profiles.GAUSSIAN, power=2),
        PolynomialKernel("uniform", profiles.UNIFORM, power=1, degree=0),
        PolynomialKernel("triangular", profiles.TRIANGULAR, power=1, degree=1),
        PolynomialKernel("epanechnikov", profiles.EPANECHNIKOV, power=2, degree=1),
        PolynomialKernel("biweight", profiles.BIWEIGHT, power=2, degree=2),
        PolynomialKernel("triweight", profiles.TRIWEIGHT, power=2, degree=3),
        PolynomialKernel("tricube", profiles.TRICUBE, power=3, degree=3),
        CosineKernel(),
        UnboundedKernel("exponential", profiles.EXPONENTIAL, power=1),
    )
}

ALIASES = {
    "normal": "gaussian",
    "tophat": "uniform",
    "box": "uniform",
    "linear": "triangular",
    "quartic": "biweight",
    "laplace": "exponential",
}
