"""Kernels with a length ℓ and an amplitude η, in the variables' own units."""

import math
from typing import ClassVar

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.kernels.base import DistanceKernel, decay


class _Stationary(DistanceKernel):
    parameters: ClassVar[tuple[str, ...]] = ("ell", "eta")
    standardises = False

    def log_slope(self, u: Floats, k: Floats, name: str) -> Floats:
        rate = self.rate(u, k)
        assert rate is not None
        return -2 * u * rate

    def guess(self, points: Floats) -> dict[str, float]:
        return {"ell": math.sqrt(self.typical(points) / 2)}


class ExpQuad(_Stationary):
    """η² exp(-δ²/2ℓ²)"""

    def shape(self, u: Floats) -> Floats:
        return decay(u, 0.5 / self.values["ell"] ** 2)

    def rate(self, u: Floats, k: Floats) -> Floats:
        return k * (-0.5 / self.values["ell"] ** 2)


class Matern32(_Stationary):
    """η² (1 + a) exp(-a), where a = √3 δ/ℓ"""

    def shape(self, u: Floats) -> Floats:
        a = np.sqrt(u * (3 / self.values["ell"] ** 2))
        return np.asarray((1 + a) * decay(a, 1))

    def rate(self, u: Floats, k: Floats) -> Floats:
        factor = 3 / self.values["ell"] ** 2
        return np.asarray(-factor / 2 * k / (1 + np.sqrt(u * factor)))


class Matern52(_Stationary):
    """η² (1 + a + a²/3) exp(-a), where a = √5 δ/ℓ"""

    def shape(self, u: Floats) -> Floats:
        a = np.sqrt(u * (5 / self.values["ell"] ** 2))
        return np.asarray((1 + a + a**2 / 3) * decay(a, 1))

    def rate(self, u: Floats, k: Floats) -> Floats:
        factor = 5 / self.values["ell"] ** 2
        a = np.sqrt(u * factor)
        return np.asarray(-factor / 6 * k * (1 + a) / (1 + a + a**2 / 3))


class Periodic(_Stationary):
    """η² exp(-2 sin²(πδ/period)/ℓ²), of one variable"""

    parameters = ("period", "ell", "eta")

    def shape(self, u: Floats) -> Floats:
        return decay(self._sine_squared(u), 2 / self.values["ell"] ** 2)

    def rate(self, u: Floats, k: Floats) -> Floats:
        period, ell = self.values["period"], self.values["ell"]
        return np.asarray(-2 * (math.pi / period / ell) ** 2 * k * np.sinc(2 * np.sqrt(u) / period))

    def log_slope(self, u: Floats, k: Floats, name: str) -> Floats:
        if name == "period":
            return super().log_slope(u, k, name)
        return 4 / self.values["ell"] ** 2 * k * self._sine_squared(u)

    def guess(self, points: Floats) -> dict[str, float]:
        return {"ell": 1.0}

    def fold(self, points: Floats) -> Floats:
        period = self.values.get("period")
        return points if period is None else np.round(points / period % 1, 11) % 1 * period

    def _sine_squared(self, u: Floats) -> Floats:
        return np.sin(np.sqrt(u) * (math.pi / self.values["period"])) ** 2
