"""What is usual at a time of the day or week, and how far things are from it."""

from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import Floats, State
from onlinefc.engine.habits.profiles import anomalies, follow_profile, mark_dropouts
from onlinefc.expressions import Call, Node
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import Columns, Kind
from onlinefc.transforms.context import Context
from onlinefc.transforms.days import Days, DaysOff, check_days_off

METERED = Call("metered")
_KINDS_OF_DAY = {"day": 1, "daytype": 2, "week": 7}
_ANOMALY_KEPT_PER_HOUR = 0.97


def dropout_lengths(context: Context, state: State) -> tuple[Floats, State]:
    """For each reading, how many readings its dropout has lasted; 0 outside of one."""
    readings, days = context.output.packed[0, :, 0], Days(context)
    zeros = state["zeros"].copy() if state else np.zeros((7 * days.rows, 1))
    counts = state["counts"].copy() if state else np.zeros((4, 1))
    runs = np.empty(context.rows)
    mark_dropouts(
        readings,
        context.start,
        days.rows,
        min(days.hours, 4.0),
        zeros.ravel(),
        counts.ravel(),
        runs,
    )
    return runs, {"zeros": zeros, "counts": counts}


def _check_rate(rate: float) -> None:
    require(0 < rate <= 1, f"rate must be above 0 and at most 1, not {rate:g}.")


@register("metered")
@dataclass(frozen=True)
class Metered(Transform):
    """The newest reading that is due, or missing during a dropout: zeros that are no habit."""

    arity = 0
    example = "metered()"

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        runs, state = dropout_lengths(context, state)
        readings = context.output.values[0, :, 0]
        return Columns.of(np.where(runs > 0, np.nan, readings), Kind.OBSERVED), state


@register("profile")
@dataclass(frozen=True)
class Profile(Transform):
    """The smoothed output at the target's time of day: on any day, its type of day or its weekday.

    `rate` is the weight of the newest such reading.
    """

    by: str = "daytype"
    rate: float = 0.15
    days_off: DaysOff = None

    arity = 0
    example = 'profile("week", rate=0.25)'

    def __post_init__(self) -> None:
        require(self.by in _KINDS_OF_DAY, f'by is "day", "daytype" or "week", not {self.by!r}.')
        check_days_off(self.days_off)
        _check_rate(self.rate)

    def operands(self) -> tuple[Node, ...]:
        return (METERED,)

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        ahead, _, state = self._follow(x, state, context, len(context.horizons))
        return Columns.of(ahead, Kind.BY_HORIZON), state

    def _follow(
        self, x: Columns, state: State, context: Context, lanes: int
    ) -> tuple[Floats, Floats, State]:
        days = Days(context, self.days_off)
        keys = days.slot()
        if self.by != "day":
            keys += days.slots * (days.weekday if self.by == "week" else days.off().astype(int))
        if state:
            table = state["table"].copy()
        else:
            table = np.zeros((3, days.slots * _KINDS_OF_DAY[self.by], 1))
            table[2] = np.nan
        readings = x.packed.ravel()
        ahead, departures = np.empty((len(readings), lanes)), np.empty(len(readings))
        follow_profile(
            *(readings, keys, days.slots, days.leads[:lanes], days.rate(self.rate)),
            *(table.reshape(3, -1), ahead, departures),
        )
        return ahead, departures, {"table": table}


@register("departure")
@dataclass(frozen=True)
class Departure(Profile):
    """The newest reading that is due, less what `profile` expected of it."""

    example = 'departure("daytype", rate=0.15)'

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        _, departures, state = self._follow(x, state, context, 0)
        return Columns.of(departures, Kind.OBSERVED), state


@register("anomaly")
@dataclass(frozen=True)
class Anomaly(Transform):
    """An expression less its own smoothed past at the same time of day."""

    rate: float = 0.15

    example = "anomaly(x, rate=0.15)"

    def __post_init__(self) -> None:
        _check_rate(self.rate)

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        days, (columns, _, lanes) = Days(context), x.values.shape
        table = state["table"].copy() if state else np.zeros((2, columns, days.slots, lanes))
        out = np.empty(x.values.shape)
        keys = days.slot_of(context.calendar("tday", x))
        anomalies(x.packed, keys, days.rate(self.rate), table, out)
        return Columns(out, x.kind, x.names), {"table": table}


@register("outlook")
@dataclass(frozen=True)
class HomeMadeForecast(Transform):
    """A home-made forecast of an observed variable: its daily profile, and a fading departure.

    A variable that is known ahead or forecast is left as it is.
    """

    rate: float = 0.2

    example = "outlook(x)"

    def __post_init__(self) -> None:
        _check_rate(self.rate)

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        if x.kind is not Kind.OBSERVED:
            return x, state
        days, (columns, rows, _) = Days(context), x.values.shape
        if state:
            table = state["table"].copy()
        else:
            table = np.zeros((columns, 3, days.slots, 1))
            table[:, 2] = np.nan
        keys, horizons = days.slot()[context.delay :], context.horizons
        out, departures = np.empty((columns, rows, len(horizons))), np.empty(rows)
        fading = _ANOMALY_KEPT_PER_HOUR ** (horizons * days.hours)
        for values, own, ahead in zip(x.packed, table, out, strict=True):
            follow_profile(
                *(values.ravel(), keys, days.slots, horizons, days.rate(self.rate)),
                *(own.reshape(3, -1), ahead, departures),
            )
            ahead += departures[:, None] * fading
        return Columns(out, Kind.BY_HORIZON, x.names), {"table": table}
