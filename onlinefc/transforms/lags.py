"""Past values of the output, or of any expression."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from onlinefc.arrays import Floats, State
from onlinefc.timebase import count_rows, seconds
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import Columns, Kind, check_width, pair_names
from onlinefc.transforms.context import Context

MAX_LAG = 100_000
MAX_PAST_VALUES = 50_000_000


def with_past(x: Columns, state: State, rows: int) -> tuple[Floats, State]:
    """The values of `x` after the `rows` rows before them, and the state that keeps those."""
    columns, _, lanes = x.values.shape
    if not state:
        _check_size(columns, rows, lanes)
    elif not rows:
        return x.values, state
    past = state["past"] if state else np.full((columns, rows, lanes), np.nan)
    joined = np.concatenate([past, x.values], axis=1)
    return joined, {"past": joined[:, joined.shape[1] - rows :].copy()}


def _check_size(columns: int, rows: int, lanes: int) -> None:
    require(rows <= MAX_LAG, f"A lag or period may be at most {MAX_LAG:,} rows, not {rows:,}.")
    require(
        columns * rows * lanes <= MAX_PAST_VALUES,
        f"This keeps {rows:,} rows of {columns:,} column(s) at {lanes:,} horizon(s). The limit for "
        f"their product is {MAX_PAST_VALUES:,}.",
    )


@lru_cache(maxsize=256)
def _lagged(
    lags: tuple[int | str, ...], step: int | None, names: tuple[str, ...]
) -> tuple[list[int], tuple[str, ...]]:
    """The lags in rows, ascending, and the names of the columns that they make."""
    rows = sorted({count_rows(lag, step) for lag in lags})
    return rows, pair_names(names, [f"lag{lag}" for lag in rows])


def _check(length: int | str, least: int, what: str) -> None:
    if isinstance(length, str):
        require(seconds(length) >= least, f"{what} cannot be {length!r}.")
    else:
        require(
            least <= length <= MAX_LAG,
            f"{what} counts back, and must be from {least} to {MAX_LAG:,} rows, not {length}.",
        )


@register("lag")
@dataclass(frozen=True)
class Lag(Transform):
    """An expression as it stood some rows before."""

    lags: tuple[int | str, ...]

    example = "lag(x, [1, 2])"

    def __post_init__(self) -> None:
        require(len(self.lags) > 0, "Give at least one lag.")
        check_width(len(self.lags))
        for lag in self.lags:
            _check(lag, 0, "A lag")

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        lags, names = _lagged(self.lags, context.step, x.names)
        joined, state = with_past(x, state, lags[-1])
        _, rows, lanes = x.values.shape
        if len(lags) == 1:
            return Columns(joined[:, :rows], x.kind, names), state
        out = np.empty((len(x.names), len(lags), rows, lanes))
        for i, lag in enumerate(lags):
            out[:, i] = joined[:, lags[-1] - lag : lags[-1] - lag + rows]
        return Columns(out.reshape(len(names), rows, lanes), x.kind, names), state


@register("AR")
@dataclass(frozen=True)
class AutoRegressive(Lag):
    """The output, counted back from the newest reading that is due."""

    arity = 0
    example = "AR([0, 1])"

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        return super().apply(context.output, state, context)


@register("persistence")
@dataclass(frozen=True)
class Persistence(Transform):
    """The newest reading that is due and a whole number of periods before the target."""

    period: int | str = 1

    arity = 0
    example = "persistence(24)"

    def __post_init__(self) -> None:
        _check(self.period, 1, "A period")

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        period = context.count(self.period)
        joined, state = with_past(context.output, state, period - 1)
        back = -(context.horizons + context.delay) % period
        rows = np.arange(period - 1, period - 1 + context.rows)
        return Columns.of(joined[0, :, 0].take(rows[:, None] - back), Kind.BY_HORIZON), state
