"""The 1-D kernel that a radial kernel casts on an axis."""

from functools import cache

import numpy as np

from parzen.arrays import Floats
from parzen.kernels import profiles
from parzen.kernels.custom import CustomKernel
from parzen.kernels.kernel import Kernel

_TABLE = 2048


def axis_kernel(kernel: Kernel, dim: int, product: bool) -> Kernel:
    """The kernel's marginal along one axis, which has the same standard deviation."""
    separable = product or dim == 1 or kernel.code == profiles.GAUSSIAN
    return kernel if separable else _shadow_kernel(kernel, dim)


def cast_by(kernel: Kernel) -> tuple[Kernel, int]:
    """The kernel and the dimension for which `axis_kernel` gives this one."""
    return kernel.origin if isinstance(kernel, _ShadowKernel) else (kernel, 1)


class _ShadowKernel(CustomKernel):
    def __init__(self, kernel: Kernel, dim: int) -> None:
        super().__init__(_Shadow(kernel, dim))
        self.origin = kernel, dim


@cache
def _shadow_kernel(kernel: Kernel, dim: int) -> Kernel:
    return _ShadowKernel(kernel, dim)


class _Shadow:
    """The profile integrated over the other axes: a known decay times a tabulated smooth factor."""

    def __init__(self, kernel: Kernel, dim: int) -> None:
        from scipy.interpolate import CubicSpline

        self.__name__, self._compact = f"marginal {kernel.name}", kernel.compact
        nodes, rule = np.polynomial.legendre.leggauss(96)
        t, rule = ((nodes + 1) / 2) ** 2, rule * (nodes + 1) / 2  # crowded where a cusp would be
        self._end = 1.0 if kernel.compact else 600.0
        root = np.linspace(0, 1 - 1e-7, _TABLE)
        u = self._end * root**2
        far = 1.0 if kernel.compact else u + 45 + 3 * dim
        across = np.sqrt(far**2 - u**2)
        heights = kernel.profile(np.hypot(u[:, None], across[:, None] * t)) @ (
            t ** (dim - 2) * rule
        )
        logs = np.log(heights) + (dim - 1) * np.log(across)
        logs += kernel.log_mass(dim - 1) - kernel.log_moment(dim - 2) - kernel.log_mass(dim)
        order = np.log2(np.divide(*kernel.profile(np.array([1 - 2e-6, 1 - 1e-6]))))
        self._power = round(order) + (dim - 1) / 2
        self._smooth = CubicSpline(root, logs - self._decay(u))

    def __call__(self, u: Floats) -> Floats:
        u = np.minimum(np.abs(u), self._end)
        logs = self._smooth(np.sqrt(u / self._end)) + self._decay(u)
        return np.where(u < self._end, np.exp(logs), 0.0)

    def _decay(self, u: Floats) -> Floats:
        return self._power * np.log1p(-u) if self._compact else -u
