"""Sums of products of kernels, and their derivatives."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.kernels.base import Kernel


class Parameter(NamedTuple):
    kernel: int
    name: str


@dataclass(frozen=True, eq=False)
class KernelSum:
    """Any sum or product of kernels, multiplied out. Points come as a list, one for each kernel."""

    kernels: tuple[Kernel, ...]
    terms: tuple[tuple[int, ...], ...]
    """The positions of the kernels in each product."""

    @property
    def unset(self) -> list[Parameter]:
        return [Parameter(i, name) for i, k in enumerate(self.kernels) for name in k.unset]

    @property
    def is_definite(self) -> bool:
        return all(kernel.is_definite for kernel in self.kernels)

    def __getitem__(self, parameter: Parameter) -> float:
        return self.kernels[parameter.kernel].values[parameter.name]

    def __contains__(self, parameter: Parameter) -> bool:
        return parameter.name in self.kernels[parameter.kernel].values

    def with_values(self, values: Mapping[Parameter, float]) -> Self:
        kernels = list(self.kernels)
        for (position, name), value in values.items():
            kernels[position] = kernels[position].with_values({name: float(value)})
        return replace(self, kernels=tuple(kernels))

    def only(self, terms: Iterable[int]) -> Self:
        return replace(self, terms=tuple(self.terms[term] for term in terms))

    def guessed(self, points: Sequence[Floats]) -> Self:
        """With the parameters that have no value set to suit the points."""
        kernels = [
            k.with_values({**k.guess(own), **k.values}) if k.unset else k
            for k, own in zip(self.kernels, points, strict=True)
        ]
        return replace(self, kernels=tuple(kernels))

    def names(self, positions: Iterable[int], also: Sequence[str] = ()) -> dict[str, Parameter]:
        """The parameters of these kernels by name: `rho`, then `rho_2` and so on."""
        seen: Counter[str] = Counter()
        names = {}
        for position in positions:
            kernel = self.kernels[position]
            for name in dict.fromkeys([*kernel.parameters, *kernel.values, *also]):
                seen[name] += 1
                key = name if seen[name] == 1 else f"{name}_{seen[name]}"
                names[key] = Parameter(position, name)
        return names

    def measures(self, a: Sequence[Floats], b: Sequence[Floats]) -> dict[int, Floats]:
        """What does not change with the parameters, for each kernel in use."""
        return {i: self.kernels[i].pairs(a[i], b[i]) for i in self.in_use}

    def at(self, measures: Mapping[int, Floats]) -> "Evaluated":
        return Evaluated(self, measures, {i: self.kernels[i](measures[i]) for i in self.in_use})

    def between(self, a: Sequence[Floats], b: Sequence[Floats]) -> "Evaluated":
        return self.at(self.measures(a, b))

    def diagonal(self, a: Sequence[Floats]) -> "Evaluated":
        """Each point with itself."""
        return self.at({i: self.kernels[i].measure(a[i], a[i]) for i in self.in_use})

    @property
    def in_use(self) -> list[int]:
        return sorted({position for term in self.terms for position in term})


@dataclass(frozen=True, eq=False)
class Evaluated:
    """The value of each kernel of a sum, for some pairs of points."""

    source: KernelSum
    measures: Mapping[int, Floats]
    values: Mapping[int, Floats]

    def term(self, term: int) -> Floats:
        return reduce(np.multiply, [self.values[i] for i in self.source.terms[term]])

    def total(self, weights: Floats | None = None) -> Floats:
        """The weighted sum of the terms, as a new array."""
        weights = np.ones(len(self.source.terms)) if weights is None else weights
        total = self.term(0) * weights[0]
        for term in range(1, len(weights)):
            total += self.term(term) * weights[term]
        return np.asarray(total)

    def chained(self, kernel: int, outer: Floats, weights: Floats | None = None) -> Floats:
        """`outer` times the slope of the total in the value of one kernel."""
        parts = []
        for term, members in enumerate(self.source.terms):
            if kernel in members:
                part = outer if weights is None else outer * weights[term]
                others = [self.values[i] for i in members if i != kernel]
                parts.append(reduce(np.multiply, others, part))
        return reduce(np.add, parts)

    def gradient(
        self, outer: Floats, free: Sequence[Parameter], weights: Floats | None = None
    ) -> Floats:
        """The slope of sum(outer * total) in the logarithm of each parameter."""
        slopes = np.zeros(len(free))
        for position in {parameter.kernel for parameter in free} & self.values.keys():
            kernel, value = self.source.kernels[position], self.values[position]
            chained = self.chained(position, outer, weights)
            for i, (owner, name) in enumerate(free):
                if owner == position and name == "eta":
                    slopes[i] = 2 * np.vdot(chained, value)
                elif owner == position:
                    slope = kernel.log_slope(self.measures[position], value, name)
                    slopes[i] = np.vdot(chained, slope)
        return slopes
