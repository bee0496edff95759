"""What a kernel is: a function of one measure of two points, such as their distance.

Points are arrays of (variables, rows).
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.inputs.kernel_features import exponential_decay, squared_distances
from onlinefc.expressions import Call, Node

_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Kernel(ABC):
    """One kernel of some variables. Any kernel may be given an amplitude: η² times its shape."""

    call: Call
    variables: tuple[Node, ...]
    values: Mapping[str, float]
    """The parameters that are set so far."""
    scale: bool

    parameters: ClassVar[tuple[str, ...]] = ()
    standardises: ClassVar[bool] = True
    """The default of `scale`."""
    is_definite: ClassVar[bool] = True
    takes_text: ClassVar[bool] = False

    @abstractmethod
    def measure(self, a: Floats, b: Floats) -> Floats:
        """What the kernel is a function of, for points that broadcast against each other."""

    @abstractmethod
    def shape(self, u: Floats) -> Floats:
        """The kernel at a measure, with an amplitude of 1."""

    def log_slope(self, u: Floats, k: Floats, name: str) -> Floats:
        """The slope of the kernel, whose value is `k`, in the logarithm of a parameter."""
        raise KeyError(name)

    def slope(self, a: Floats, b: Floats, u: Floats, k: Floats) -> Floats | None:
        """The slope of the kernel in one variable of its first point, if there is one."""
        return None

    def guess(self, points: Floats) -> dict[str, float]:
        """Parameters that suit these points."""
        return {}

    def fold(self, points: Floats) -> Floats:
        """The points, with those that the kernel cannot tell apart made equal."""
        return points

    def pairs(self, a: Floats, b: Floats) -> Floats:
        """The measure of each point of `a` with each of `b`."""
        return self.measure(a[:, :, None], b[:, None, :])

    def __call__(self, u: Floats) -> Floats:
        shape = self.shape(u)
        return shape if self.variance == 1 else self.variance * shape

    @property
    def variance(self) -> float:
        return self.values.get("eta", 1.0) ** 2

    @property
    def unset(self) -> list[str]:
        """The parameters of the shape that have no value yet."""
        return [name for name in self.parameters if name not in self.values and name != "eta"]

    def with_values(self, values: Mapping[str, float]) -> Self:
        return replace(self, values={**self.values, **values})

    def typical(self, points: Floats) -> float:
        """The median size of the measure, among points that differ."""
        rows = np.random.default_rng(0).permutation(points.shape[1])[:_SAMPLE]
        sizes = np.abs(self.pairs(points[:, rows], points[:, rows]))
        return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


class DotKernel(Kernel):
    """A function of the dot product."""

    @abstractmethod
    def rate(self, u: Floats, k: Floats) -> Floats:
        """The slope of the kernel in its measure."""

    def measure(self, a: Floats, b: Floats) -> Floats:
        total = a[0] * b[0]
        for first, second in zip(a[1:], b[1:], strict=True):
            total += first * second
        return np.asarray(total)

    def slope(self, a: Floats, b: Floats, u: Floats, k: Floats) -> Floats:
        return self.rate(u, k) * b


class DistanceKernel(Kernel):
    """A function of the squared distance."""

    def rate(self, u: Floats, k: Floats) -> Floats | None:
        """The slope of the kernel in its measure, if there is one."""
        return None

    def measure(self, a: Floats, b: Floats) -> Floats:
        total = (a[0] - b[0]) ** 2
        for first, second in zip(a[1:], b[1:], strict=True):
            total += (first - second) ** 2
        return np.asarray(total)

    def pairs(self, a: Floats, b: Floats) -> Floats:
        return squared_distances(*(np.array(x, dtype=float, order="C") for x in (a, b)))

    def slope(self, a: Floats, b: Floats, u: Floats, k: Floats) -> Floats | None:
        rate = self.rate(u, k)
        return None if rate is None else 2 * rate * (a - b)


def decay(u: Floats, rate: float) -> Floats:
    """exp(-rate * u), held above the subnormal numbers that slow every later step."""
    exponential_decay(u.ravel(), float(rate), out := np.empty(u.size))
    return out.reshape(u.shape)
