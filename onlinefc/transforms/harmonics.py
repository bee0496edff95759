"""The intercept and Fourier series."""

from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import State
from onlinefc.engine.inputs.filters import harmonics
from onlinefc.timebase import HOUR, MINUTE
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import MAX_COLUMNS, Columns, Kind, pair_names
from onlinefc.transforms.context import Context

_SHOWING_ROWS = 24


@register("one")
@dataclass(frozen=True)
class One(Transform):
    """The intercept."""

    arity = 0
    stateful = False
    example = "one()"

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        return Columns(np.ones((1, 1, 1)), Kind.CONSTANT), state


@register("fs")
@dataclass(frozen=True)
class FourierSeries(Transform):
    """Sines and cosines of 2πx, 4πx and so on: a smooth pattern that repeats when x grows by 1."""

    nharmonics: int

    stateful = False
    example = "fs(x/24, nharmonics=4)"

    def __post_init__(self) -> None:
        most = MAX_COLUMNS // 2
        require(
            1 <= self.nharmonics <= most,
            f"nharmonics must be from 1 to {most}, not {self.nharmonics}.",
        )

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        if context.start == 0 and context.readings is not None and context.step:
            _check_period(x, context.step)
        parts = [f"{wave}{j}" for j in range(1, self.nharmonics + 1) for wave in ("sin", "cos")]
        names = pair_names(x.names, parts)
        out = np.empty((len(x.names), len(parts), x.values[0].size))
        for column, waves in zip(x.values, out, strict=True):
            harmonics(column.flatten(), waves)
        return Columns(out.reshape(len(names), *x.values.shape[1:]), x.kind, names), state


def _check_period(x: Columns, step: int) -> None:
    """Whole numbers give constant waves, and a count of hours little more."""
    for column in x.values[:, :, 0]:
        rises = np.diff(column[:_SHOWING_ROWS])
        in_hours = step >= 15 * MINUTE and 2 * np.count_nonzero(rises == step / HOUR) > len(rises)
        in_hours = in_hours and np.nanmax(column) > 1
        if in_hours or not (rises % 1 > 0).any():
            turns = column[~np.isnan(column)]
            require(
                not in_hours and ((np.diff(turns) % 1).any() or len(np.unique(turns)) < 3),
                "fs repeats each time x grows by 1, so divide x by its period, as in "
                "fs(tday/24, nharmonics=4) or fs(tweek/168, nharmonics=4).",
            )
