"""One family of kernels, with sums, products and derivatives, for every model that uses them."""

from onlinefc.kernels.algebra import Evaluated, KernelSum, Parameter
from onlinefc.kernels.base import Kernel, decay
from onlinefc.kernels.distance import Gaussian
from onlinefc.kernels.gram import Gram
from onlinefc.kernels.landmarks import choose_landmarks, orthonormaliser
from onlinefc.kernels.reading import (
    KERNELS,
    is_kernel,
    read_kernel,
    read_sum,
    split_kernel,
    written,
)
from onlinefc.kernels.stationary import ExpQuad, Matern32, Matern52

__all__ = [
    "KERNELS",
    "Evaluated",
    "ExpQuad",
    "Gaussian",
    "Gram",
    "Kernel",
    "KernelSum",
    "Matern32",
    "Matern52",
    "Parameter",
    "choose_landmarks",
    "decay",
    "is_kernel",
    "orthonormaliser",
    "read_kernel",
    "read_sum",
    "split_kernel",
    "written",
]
