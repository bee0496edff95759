"""Filters."""

from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import State
from onlinefc.engine.inputs.filters import low_pass
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import Columns
from onlinefc.transforms.context import Context


@register("lp")
@dataclass(frozen=True)
class LowPass(Transform):
    """First-order low-pass filter: how a building's mass smooths the weather."""

    a1: tuple[float, ...]

    example = "lp(x, a1=0.9)"

    def __post_init__(self) -> None:
        for a1 in self.a1:
            require(0 <= a1 < 1, f"a1 must be at least 0 and below 1, not {a1:g}.")

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        columns, _, lanes = x.values.shape
        a1 = self.a1 * columns if len(self.a1) == 1 else self.a1
        require(len(a1) == columns, f"Give one a1, or one for each of {columns} columns.")
        level = state["level"].copy() if state else np.full((columns, lanes), np.nan)
        assert level.shape == (columns, lanes)  # the loop checks no index
        out = np.empty(x.values.shape)
        low_pass(x.packed, np.array(a1, float), level, out)
        return Columns(out, x.kind, x.names), {"level": level}
