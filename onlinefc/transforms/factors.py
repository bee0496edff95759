"""Indicators."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from onlinefc.arrays import State
from onlinefc.data import code_of
from onlinefc.expressions import literal, unparse
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import MAX_COLUMNS, Columns, check_width
from onlinefc.transforms.context import Context


@register("factor")
@dataclass(frozen=True)
class Factor(Transform):
    """An indicator for each level. A value that is none of them is 0 in all."""

    levels: tuple[float | str, ...] | None = None

    stateful = False
    takes_text = True
    example = "factor(x > 10)"

    def __post_init__(self) -> None:
        require(self.levels != (), "Give at least one level.")
        check_width(len(self.levels or ()))

    @property
    def is_frozen(self) -> bool:
        return self.levels is not None

    def freeze(self, x: Columns, context: Context) -> Self:
        seen = np.unique(x.values[~np.isnan(x.values)]).tolist()
        require(len(seen) > 0, "There are no values to take the factor's levels from.")
        require(
            len(seen) <= MAX_COLUMNS,
            f"This has {len(seen):,} levels, and the limit is {MAX_COLUMNS:,}. "
            "For a continuous variable, use bspline.",
        )
        require(
            not x.is_text or context.labels.keys() >= set(seen),
            "factor takes a column. Write its name without quotes, or in `backticks`.",
        )
        levels = sorted(context.labels[code] for code in seen) if x.is_text else seen
        return replace(self, levels=tuple(levels))

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        assert self.levels is not None
        require(len(x.names) == 1, "This takes one column.")
        if any(isinstance(v, str) != x.is_text for v in self.levels):
            holds = "text, so put its values in quotes" if x.is_text else "numbers, not text"
            require(bool(np.isnan(x.values).all()), f"The column holds {holds}.")
        codes = np.array([code_of(v) if isinstance(v, str) else v for v in self.levels])
        values = np.where(np.isnan(x.values), np.nan, x.values == codes[:, None, None])
        parts = [v if isinstance(v, str) else unparse(literal(v)) for v in self.levels]
        return x.with_values(values, parts), state


@dataclass(frozen=True)
class Among(Factor):
    """`x %in% levels`."""

    levels: tuple[float | str, ...] = ()

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        indicators, _ = super().apply(x, state, context)
        return x.with_values(indicators.values.max(axis=0, keepdims=True)), state
