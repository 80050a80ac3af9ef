"""Each kernel, defined once."""

from parzen.errors import choice
from parzen.kernels.builtin import ALIASES, KERNELS
from parzen.kernels.kernel import Kernel

__all__ = ["ALIASES", "KERNELS", "Kernel", "get_kernel"]


def get_kernel(kernel: object, others: tuple[str, ...] = ()) -> Kernel:
    """The kernel that a name or an alias stands for, or a user's function once checked.

    `others` are names that the caller has dealt with, for the message about an unknown one.
    """
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel):
        from parzen.kernels.custom import CustomKernel

        return CustomKernel(kernel)
    name = choice("kernel", kernel, [*KERNELS, *others, *ALIASES])
    return KERNELS[ALIASES.get(name, name)]
