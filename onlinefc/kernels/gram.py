"""A user's own kernel."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.expressions import unparse
from onlinefc.kernels.base import Kernel


class Gram(Kernel):
    """A point here is its kernel values with each fitted row, and last that with itself.

    So it can be paired only with the fitted rows, or with itself.
    """

    standardises = False
    is_definite = False

    @property
    def name(self) -> str:
        """Its key in `grams`."""
        return unparse(self.call.arguments[0]).strip('`"')

    def measure(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(a[-1])

    def pairs(self, a: Floats, b: Floats) -> Floats:
        return a[:-1].T

    def shape(self, u: Floats) -> Floats:
        return u
