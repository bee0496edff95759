"""The interface of solvers for the covariance C, and the dense Cholesky solver."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, lapack, solve_triangular

from onlinefc.arrays import Floats
from onlinefc.kernels import KernelSum, Parameter
from onlinefc.regression.limits import blocks, check_matrices, warn_if_slow

SIGMA = Parameter(-1, "sigma")

_REMEDY = (
    "Time and memory are far less if each component is one kernel of one variable, "
    "or has few distinct points (round its variables)."
)


class Solution(ABC):
    """C = kernels + noise·I, factorised. Making one raises LinAlgError if C is not definite."""

    weights: Floats
    """C⁻¹y"""
    log_likelihood: float

    @abstractmethod
    def gradient(self, free: Sequence[Parameter]) -> tuple[Floats, float]:
        """The likelihood's slopes in the logarithm of each parameter, and in the noise."""

    @abstractmethod
    def solve(self, columns: Floats) -> Floats:
        """C⁻¹ times the columns."""

    @abstractmethod
    def explain(self, terms: Sequence[int], points: Sequence[Floats]) -> tuple[Floats, Floats]:
        """kᵀC⁻¹y and kᵀC⁻¹k, for the covariance k of some terms at each of these points."""

    def _settle(self, y: Floats, weights: Floats, log_determinant: float) -> None:
        self.weights = weights
        self.log_likelihood = (
            -float(y @ weights + log_determinant + len(y) * math.log(2 * math.pi)) / 2
        )
        if not math.isfinite(self.log_likelihood):
            raise LinAlgError


Solver: TypeAlias = Callable[[KernelSum, float], Solution]


def dense_solver(kernels: KernelSum, points: Sequence[Floats], y: Floats) -> Solver:
    check_matrices(len(y), 8 + 2 * len(kernels.kernels), "This Gaussian process", _REMEDY)
    if kernels.unset:
        warn_if_slow(len(y), _REMEDY)
    measures = kernels.measures(points, points)
    return partial(_Dense, measures=measures, points=points, y=y)


class _Dense(Solution):
    def __init__(
        self,
        kernels: KernelSum,
        noise: float,
        measures: dict[int, Floats],
        points: Sequence[Floats],
        y: Floats,
    ) -> None:
        self._values, self._points = kernels.at(measures), points
        covariance = self._values.total().T
        covariance[np.diag_indices(len(y))] += noise
        self._factor, failed = lapack.dpotrf(covariance, lower=1, overwrite_a=1)
        if failed:
            raise LinAlgError
        self._settle(y, self.solve(y), 2 * np.log(self._factor.diagonal()).sum())

    def gradient(self, free: Sequence[Parameter]) -> tuple[Floats, float]:
        # Against a symmetric matrix, one triangle of the inverse stands for both.
        outer = np.outer(self.weights / 2, self.weights)
        triangle = lapack.dpotri(self._factor, lower=1)[0].T
        triangle[np.diag_indices(len(outer))] /= 2
        outer -= triangle
        return self._values.gradient(outer, free), float(np.trace(outer))

    def solve(self, columns: Floats) -> Floats:
        return np.asarray(cho_solve((self._factor, True), columns, check_finite=False))

    def explain(self, terms: Sequence[int], points: Sequence[Floats]) -> tuple[Floats, Floats]:
        kernels = self._values.source.only(terms)
        mean, explained = np.empty((2, points[0].shape[1]))
        for block in blocks(len(mean), len(self.weights)):
            cross = kernels.between([own[:, block] for own in points], self._points).total()
            mean[block] = cross @ self.weights
            whitened = solve_triangular(self._factor, cross.T, lower=True, check_finite=False)
            explained[block] = np.square(whitened).sum(axis=0)
        return mean, explained
