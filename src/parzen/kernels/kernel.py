"""What every kernel knows about itself."""

import math
from abc import ABC, abstractmethod

import numpy as np

from parzen.arrays import Floats


class Kernel(ABC):
    """A radial profile k(r) in its own unit of length, which for a compact one is its radius."""

    name: str
    compact: bool
    code: int  # selects the profile in compiled code; -1 where only NumPy can evaluate it

    @abstractmethod
    def profile(self, distance: Floats) -> Floats:
        """k(|distance|), not normalised."""

    @abstractmethod
    def tail(self, distance: Floats) -> Floats:
        """The mass of the 1-D kernel above `distance`, which may be negative."""

    @abstractmethod
    def log_moment(self, order: int) -> float:
        """The log of the integral of r^order k(r) over r > 0."""

    @abstractmethod
    def draw_distances(self, rng: np.random.Generator, size: int, dim: int) -> Floats:
        """Distances from the centre of random draws in `dim` dimensions."""

    def log_profile(self, distance: Floats) -> Floats:
        """log(k(distance) / k(0)). A compact kernel's edge is open, to a few ulps."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.profile(distance) / self.profile(np.zeros(1)))
        return np.where(distance < 1 - 1e-13, logs, -math.inf) if self.compact else logs

    def distance_at(self, depth: float) -> float:
        """A distance past which `log_profile` stays below -`depth`."""
        if self.compact:
            return 1.0
        distances = np.exp2(np.arange(-40, 200, 1 / 8))
        return float(distances[self.log_profile(distances) > -depth].max() * 2 ** (1 / 8))

    def log_mass(self, dim: int, product: bool = False) -> float:
        """The log of the profile's integral over `dim` dimensions."""
        if product:
            return dim * self.log_mass(1)
        log_sphere = math.log(2) + dim / 2 * math.log(math.pi) - math.lgamma(dim / 2)
        return log_sphere + self.log_moment(dim - 1)

    def unit(self, dim: int, product: bool = False) -> float:
        """The profile's unit of length, in standard deviations along one axis."""
        if product:
            return self.unit(1)
        return math.sqrt(dim * math.exp(self.log_moment(dim - 1) - self.log_moment(dim + 1)))

    def reach(self, dim: int, product: bool = False) -> float:
        """Standard deviations along an axis past which at most about 1e-5 of the mass lies."""
        if self.compact:
            return self.unit(dim, product)
        distances = np.arange(4.0, 100.0, 0.25)
        far = self.tail(distances / self.unit(1)) < 1e-5
        return float(distances[far.argmax() if far.any() else -1])

    def draw(self, rng: np.random.Generator, size: int, dim: int, product: bool = False) -> Floats:
        """(size, dim) random draws with mean 0 and identity covariance."""
        if product and dim > 1:
            return self.draw(rng, size * dim, 1).reshape(size, dim)
        directions = rng.standard_normal((size, dim))
        lengths = self.draw_distances(rng, size, dim) * self.unit(dim)
        directions *= (lengths / np.linalg.norm(directions, axis=1))[:, None]
        return directions

    def __repr__(self) -> str:
        return f"<{self.name} kernel>"
