"""Reads the arguments of `gp`, and finds the parameters that they leave open."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.expressions import Node, parse
from onlinefc.kernels import KernelSum, Parameter, read_sum
from onlinefc.parallel import one_blas_thread
from onlinefc.regression.limits import positive
from onlinefc.regression.process.posterior import Posterior
from onlinefc.regression.process.solver import SIGMA, dense_solver
from onlinefc.regression.process.starts import first_guess, free_amplitudes
from onlinefc.regression.process.structure import find_structure
from onlinefc.regression.process.structured import StructuredSolution

_SMALL, _LARGE = 300, 2000
_DEGREES = (1.0, 2.0, 3.0)


@dataclass(frozen=True, eq=False)
class Specification:
    trees: Mapping[str, Node]
    terms: Mapping[str, range]
    """The terms of `kernels` that make each component."""
    kernels: KernelSum
    names: Mapping[str, Parameter]
    free: Sequence[Parameter]
    priors: Mapping[Parameter, Any]
    start: Mapping[Parameter, float]
    sigma: float | None

    @classmethod
    def of(
        cls,
        components: Mapping[str, str],
        priors: Mapping[str, Any],
        start: Mapping[str, float],
        sigma: float | None,
    ) -> Self:
        if not isinstance(components, Mapping) or not components:
            raise OnlinefcError("components names each kernel, as in {'week': 'matern52(tweek)'}.")
        trees = {name: parse(text) for name, text in components.items()}
        kernels, spans = read_sum(*trees.values())
        terms = dict(zip(trees, spans, strict=True))
        names = {
            f"{component}__{name}": parameter
            for component, span in terms.items()
            for name, parameter in kernels.names(kernels.only(span).in_use, also=["eta"]).items()
        } | {"sigma": SIGMA}
        for name in [*priors, *start]:
            if name not in names:
                raise unknown("parameter", name, names)
        for name, prior in priors.items():
            _check_prior(name, prior)
        if sigma is not None:
            sigma = 0.0 if sigma == 0 else positive("sigma", sigma)
        named = [names[name] for name in dict.fromkeys([*priors, *start]) if name != "sigma"]
        named = [p for p in named if p not in kernels]
        free = [p for p in kernels.unset if p.name != "d"] + free_amplitudes(kernels, named)
        if sigma is None:
            free.append(SIGMA)
        for name in start:
            if names[name] not in free:
                raise OnlinefcError(
                    f"{name} is fixed, so it takes no start. Leave one of them out."
                )
        starts = {names[name]: positive(f"The start of {name}", v) for name, v in start.items()}
        by_parameter = {names[name]: prior for name, prior in priors.items()}
        return cls(trees, terms, kernels, names, free, by_parameter, starts, sigma)

    def estimate(self, points: Sequence[Floats], y: Floats) -> tuple[Posterior, KernelSum, float]:
        """The posterior, and the kernels and σ at its mode."""
        # A millionth of the variance, to a power of 100: so 1e-6 for standardised y.
        jitter = 1e-6 * 100.0 ** round(math.log10(np.std(y)))
        starts = self._starts(points, y)
        interpolate = len(y) > _LARGE
        while True:
            structure = (
                find_structure(self.kernels, points, interpolate) if len(y) > _SMALL else None
            )
            solver = (
                partial(StructuredSolution, structure, y)
                if structure
                else dense_solver(self.kernels, points, y)
            )
            tolerance = max(1e-3, 2e-6 * len(y))
            posterior = Posterior(
                solver, self.free, self.priors, jitter, tolerance, bool(structure)
            )
            if self.free or len(starts) > 1:
                with one_blas_thread(0 if structure else len(y)):
                    modes = [posterior.climb(*start) for start in starts]
                starts = [max(modes, key=lambda mode: mode[0])[1:]]
            kernels, sigma = starts[0]
            if not structure or structure.interpolation_error(kernels) <= 1e-4 * sigma**2 + jitter:
                return posterior, kernels, sigma
            interpolate = False

    def _starts(self, points: Sequence[Floats], y: Floats) -> list[tuple[KernelSum, float]]:
        given = self.kernels.with_values({p: v for p, v in self.start.items() if p != SIGMA})
        degrees = [p for p in given.unset if p.name == "d"]
        stretches = (1.0, 0.25, 4.0) if len(y) <= _SMALL and given.unset else (1.0,)
        sigma = self.sigma
        if sigma is None:
            sigma = self._plausible(SIGMA, self.start.get(SIGMA, 0.3 * float(np.std(y))))
        starts = []
        for degree, stretch in product(_DEGREES if degrees else [0.0], stretches):
            guess = given.with_values(dict.fromkeys(degrees, degree))
            guess = first_guess(guess, self.free, points, y, stretch)
            values = {p: self._plausible(p, guess[p]) for p in self.free if p != SIGMA}
            starts.append((guess.with_values(values), sigma))
        return starts

    def _plausible(self, parameter: Parameter, guess: float) -> float:
        """The guess, unless it is ours and the prior much prefers its median."""
        prior = self.priors.get(parameter)
        if prior is None or parameter in self.start:
            return guess
        median = float(prior.median())
        return median if median > 0 and prior.logpdf(median) > prior.logpdf(guess) + 0.5 else guess


def _check_prior(name: str, prior: Any) -> None:
    try:
        usable = prior.support()[1] > 0 and not np.isnan(prior.logpdf(prior.median()))
    except (AttributeError, TypeError):
        usable = False
    if not usable:
        raise OnlinefcError(
            f"The prior of {name} must be a distribution with its parameters given, which allows "
            "values above 0, such as scipy.stats.gamma(2, scale=0.5)."
        )
