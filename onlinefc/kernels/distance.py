"""Kernels of the squared distance D between two standardised points."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.kernels.base import DistanceKernel, decay


class Gaussian(DistanceKernel):
    """exp(-D/ρ)"""

    parameters = ("rho",)

    def shape(self, u: Floats) -> Floats:
        return decay(u, 1 / self.values["rho"])

    def rate(self, u: Floats, k: Floats) -> Floats:
        return k / -self.values["rho"]

    def log_slope(self, u: Floats, k: Floats, name: str) -> Floats:
        return k * u / self.values["rho"]

    def guess(self, points: Floats) -> dict[str, float]:
        return {"rho": self.typical(points)}


class InverseQuadratic(DistanceKernel):
    """1/√(D + γ)"""

    parameters = ("gamma",)

    def shape(self, u: Floats) -> Floats:
        return 1 / np.sqrt(u + self.values["gamma"])

    def rate(self, u: Floats, k: Floats) -> Floats:
        return -0.5 * k / (u + self.values["gamma"])

    def log_slope(self, u: Floats, k: Floats, name: str) -> Floats:
        return self.rate(u, k) * self.values["gamma"]

    def guess(self, points: Floats) -> dict[str, float]:
        return {"gamma": self.typical(points)}


class Equality(DistanceKernel):
    """1 where the points are equal, and 0 elsewhere."""

    standardises = False  # it would change nothing
    takes_text = True

    def shape(self, u: Floats) -> Floats:
        return np.asarray(1 - np.sign(u))
