"""Kernels of the dot product s of two points."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.kernels.base import DotKernel


class Linear(DotKernel):
    """s"""

    def shape(self, u: Floats) -> Floats:
        return u

    def rate(self, u: Floats, k: Floats) -> Floats:
        return np.full_like(u, self.variance)


class _Affine(DotKernel):
    """A function of ρs + γ."""

    def inner(self, u: Floats) -> Floats:
        return self.values["rho"] * u + self.values["gamma"]

    def log_slope(self, u: Floats, k: Floats, name: str) -> Floats:
        return self.rate(u, k) * (u if name == "rho" else self.values["gamma"] / self.values["rho"])

    def size(self, points: Floats) -> float:
        return float(np.mean(self.measure(points, points))) or 1.0


class Polynomial(_Affine):
    """(ρs + γ)^d"""

    parameters = ("rho", "gamma", "d")

    def shape(self, u: Floats) -> Floats:
        return self.inner(u) ** int(self.values["d"])

    def rate(self, u: Floats, k: Floats) -> Floats:
        degree = int(self.values["d"])
        return self.variance * degree * self.values["rho"] * self.inner(u) ** (degree - 1)

    def guess(self, points: Floats) -> dict[str, float]:
        return {"rho": 1 / self.size(points), "gamma": 1.0, "d": 2.0}


class Sigmoid(_Affine):
    """tanh(ρs + γ)"""

    parameters = ("rho", "gamma")
    is_definite = False

    def shape(self, u: Floats) -> Floats:
        return np.tanh(self.inner(u))

    def rate(self, u: Floats, k: Floats) -> Floats:
        return self.values["rho"] * (self.variance - k**2 / self.variance)

    def guess(self, points: Floats) -> dict[str, float]:
        return {"rho": 0.2 / self.size(points), "gamma": 0.2}
