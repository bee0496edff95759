"""Nyström features of a kernel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from onlinefc.arrays import Floats, State
from onlinefc.engine.inputs.kernel_features import lower_product
from onlinefc.expressions import Node
from onlinefc.kernels import Gram, KernelSum, choose_landmarks, orthonormaliser, read_sum, written
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import MAX_COLUMNS, Columns
from onlinefc.transforms.context import Context

_SAMPLE = 2000
_CELLS_IN_BLOCK = 32_000  # small enough to stay in the processor's cache


@register("kernel")
@dataclass(frozen=True)
class KernelFeatures(Transform):
    """A smooth surface in several variables: `rank` features whose products follow a kernel."""

    kernel: Node
    rank: int = 16
    landmarks: tuple[float, ...] | None = None
    """One after another, each with a value for every variable. Any past `rank` are unused."""
    center: tuple[float, ...] | None = None
    spread: tuple[float, ...] | None = None
    seed: int = 0

    arity = 0
    stateful = False
    takes_text = True
    example = "kernel(gaussian(x, tday, rho=2), rank=6)"

    def __post_init__(self) -> None:
        require(1 <= self.rank <= MAX_COLUMNS, f"rank must be from 1 to {MAX_COLUMNS:,}.")
        require(self.seed >= 0, "seed must be at least 0.")
        require(all(size > 0 for size in self.spread or ()), "spread must be above 0.")
        for kernel in self._sum.kernels:
            if isinstance(kernel, Gram):
                raise kernel.call.error("A Gram matrix has no values for rows yet to come.")
            if "period" in kernel.unset:
                raise kernel.call.error("Write the period here, as in periodic(tday, period=24).")

    def operands(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(v for kernel in self._sum.kernels for v in kernel.variables))

    @property
    def is_frozen(self) -> bool:
        if self.landmarks is None or not self.center or not self.spread:
            return False
        return len(self.landmarks) >= self.rank * len(self.center) and not self._sum.unset

    def freeze(self, x: Columns, context: Context) -> Self:
        width = self._width(x)
        seen = x.values.reshape(width, -1)
        rows = np.flatnonzero(~np.isnan(seen).any(axis=0))
        require(rows.size > 0, "No row has all of the kernel's variables.")
        if rows.size < seen.shape[1]:
            seen = seen.take(rows, axis=1)
        for kernel, own in zip(self._sum.kernels, self._shares(width), strict=True):
            if not kernel.takes_text and any(v in context.labels for v in seen[own, 0]):
                raise kernel.call.error("Of the kernels, only equality(…) takes text.")
        center = self.center or tuple(seen.mean(axis=1).tolist())
        spread = self.spread or tuple(
            float(column.std(ddof=1)) if np.ptp(column) else abs(float(column[0])) or 1.0
            for column in seen
        )
        size = min(rows.size, max(_SAMPLE, 5 * self.rank))
        sample = seen[:, np.random.default_rng(self.seed).choice(rows.size, size, replace=False)]
        scaled = replace(self, center=center, spread=spread)
        kernels = self._sum.guessed(scaled._points(sample)).kernels
        given = np.reshape(self.landmarks or (), (-1, width)).T
        if given.shape[1] < self.rank:
            pool = np.hstack([given, sample])
            chosen = choose_landmarks(scaled._standard(pool), self.rank, given.shape[1], self.seed)
            given = pool[:, chosen]
        landmarks = tuple(given.T.ravel().tolist())
        return replace(scaled, kernel=written(self.kernel, kernels), landmarks=landmarks)

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        values = x.values.reshape(self._width(x), -1)
        landmarks, weights = self._basis
        out = np.empty((self.rank, values.shape[1]))
        size = max(64, _CELLS_IN_BLOCK // self.rank)
        with np.errstate(all="ignore"):
            points = self._points(values)
            for start in range(0, values.shape[1], size):
                block = slice(start, start + size)
                features = self._sum.between(landmarks, [p[:, block] for p in points]).total()
                lower_product(weights, features, out, start)
        names = tuple(f"k{j}" for j in range(1, self.rank + 1))
        return Columns(out.reshape(self.rank, *x.values.shape[1:]), x.kind, names), state

    @cached_property
    def _sum(self) -> KernelSum:
        return read_sum(self.kernel)[0]

    @cached_property
    def _basis(self) -> tuple[list[Floats], Floats]:
        assert self.landmarks is not None and self.center is not None
        landmarks = self._points(np.reshape(self.landmarks, (-1, len(self.center)))[: self.rank].T)
        return landmarks, orthonormaliser(self._sum.between(landmarks, landmarks).total())

    def _width(self, x: Columns) -> int:
        width = len(x.names)
        require(
            width == len(self.operands()) or len(self._sum.kernels) == 1,
            "In a sum or product of kernels, each variable must be one column.",
        )
        require(
            {len(self.center or x.names), len(self.spread or x.names)} == {width}
            and len(self.landmarks or ()) % width == 0,
            f"center, spread and each landmark need {width} value(s), one for each variable.",
        )
        return width

    def _shares(self, width: int) -> list[list[int]]:
        """Which columns each kernel reads."""
        if len(self._sum.kernels) == 1:
            return [list(range(width))]
        operands = self.operands()
        return [list(map(operands.index, kernel.variables)) for kernel in self._sum.kernels]

    def _standard(self, values: Floats) -> Floats:
        return np.asarray(
            (values - np.array(self.center)[:, None]) / np.array(self.spread)[:, None]
        )

    def _points(self, values: Floats) -> list[Floats]:
        standard = self._standard(values)
        shares = zip(self._sum.kernels, self._shares(len(values)), strict=True)
        return [(standard if kernel.scale else values)[own] for kernel, own in shares]
