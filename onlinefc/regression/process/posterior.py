"""The posterior of a process's parameters, and the search for its mode."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError

from onlinefc.arrays import Floats
from onlinefc.kernels import KernelSum, Parameter
from onlinefc.regression.descent import descend, newton
from onlinefc.regression.process.solver import SIGMA, Solution, Solver
from onlinefc.regression.process.structured import StructuredSolution

_REACH = math.log(1e7)
_NUDGE = 1e-5


@dataclass(frozen=True, eq=False)
class Posterior:
    """The log posterior, in the logarithms of the free parameters and with no Jacobian term."""

    solver: Solver
    free: Sequence[Parameter]
    priors: Mapping[Parameter, Any]
    jitter: float
    tolerance: float
    is_structured: bool
    """Whether the solver's solutions are structured, and so give the information matrix."""

    def solve(self, kernels: KernelSum, sigma: float) -> Solution:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.solver(kernels, sigma**2 + self.jitter)

    def log_prior(self, kernels: KernelSum, sigma: float) -> tuple[float, Floats, Floats]:
        """The log prior, and its slope and curvature in each free parameter's logarithm."""
        total, (slopes, bends) = 0.0, np.zeros((2, len(self.free)))
        for parameter, prior in self.priors.items():
            value = sigma if parameter == SIGMA else kernels[parameter]
            below, here, above = prior.logpdf(value * np.exp([-_NUDGE, 0, _NUDGE]))
            total += float(here)
            if parameter in self.free and math.isfinite(here):
                slopes[self.free.index(parameter)] = (above - below) / (2 * _NUDGE)
                bends[self.free.index(parameter)] = (above - 2 * here + below) / _NUDGE**2
        return total, slopes, bends

    def evaluate(
        self, kernels: KernelSum, sigma: float
    ) -> tuple[float, Floats, Callable[[], Floats]]:
        """The log posterior, its gradient, and a function that estimates minus its Hessian."""
        solution = self.solve(kernels, sigma)
        slopes, by_noise = solution.gradient(self.free)
        if SIGMA in self.free:
            slopes[self.free.index(SIGMA)] = 2 * sigma**2 * by_noise
        log_prior, by_prior, bends = self.log_prior(kernels, sigma)

        def information() -> Floats:
            assert isinstance(solution, StructuredSolution)
            return np.asarray(solution.information(self.free, sigma) - np.diag(bends.clip(max=0)))

        return solution.log_likelihood + log_prior, slopes + by_prior, information

    def climb(self, kernels: KernelSum, sigma: float) -> tuple[float, KernelSum, float]:
        """The mode above a start: its height, its kernels and its σ."""

        def unpack(place: Floats) -> tuple[KernelSum, float]:
            values = dict(zip(self.free, np.exp(place).tolist(), strict=True))
            noise = values.pop(SIGMA, sigma)
            return kernels.with_values(values), noise

        def loss(place: Floats) -> tuple[float, Floats, Callable[[], Floats]]:
            try:
                value, slopes, information = self.evaluate(*unpack(place))
            except LinAlgError:
                return math.inf, np.zeros(len(place)), lambda: np.eye(len(place))
            return -value, -slopes, information

        start = np.log([sigma if p == SIGMA else kernels[p] for p in self.free])
        low, high = start - _REACH, start + _REACH
        for i, parameter in enumerate(self.free):
            if parameter == SIGMA:
                low[i] = min(start[i], math.log(self.jitter) / 2)
            if parameter in self.priors:
                least, most = np.log(np.maximum(self.priors[parameter].support(), 1e-300))
                low[i], high[i] = np.clip([low[i], high[i]], least + 2 * _NUDGE, most - 2 * _NUDGE)
        if self.is_structured:
            depth, place = newton(loss, start, low, high)
        else:
            depth, place = descend(lambda x: loss(x)[:2], start, low, high, self.tolerance)
        return -depth, *unpack(place)
