"""One family of kernels, with sums, products and derivatives, for every model that uses them."""

from onlinefc.kernels.algebra import Evaluated, KernelSum, Parameter
from onlinefc.kernels.base import Kernel
from onlinefc.kernels.gram import Gram
from onlinefc.kernels.reading import (
    KERNELS,
    is_kernel,
    read_kernel,
    read_sum,
    split_kernel,
    written,
)

__all__ = [
    "KERNELS",
    "Evaluated",
    "Gram",
    "Kernel",
    "KernelSum",
    "Parameter",
    "is_kernel",
    "read_kernel",
    "read_sum",
    "split_kernel",
    "written",
]
