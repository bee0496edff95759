"""What followed on the past days that were most like today."""

from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import State
from onlinefc.engine.habits.similar import similar_days
from onlinefc.expressions import Node
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import Columns, Kind
from onlinefc.transforms.context import Context
from onlinefc.transforms.days import Days, DaysOff, check_days_off
from onlinefc.transforms.drivers import NO_DRIVERS, drivers_and_readings, with_readings
from onlinefc.transforms.lags import with_past

_MOST_DAYS = 366


@register("similar")
@dataclass(frozen=True)
class Similar(Transform):
    """A weighted mean of the output at the target's time on past days, and today's lead over them.

    A day weighs more if it is recent, of the same type, and alike in its last hours of output
    and in its drivers.
    """

    drivers: Node = NO_DRIVERS
    days: int = 56
    days_off: DaysOff = None

    arity = 0
    example = "similar(x, days=56)"

    def __post_init__(self) -> None:
        require(1 <= self.days <= _MOST_DAYS, f"days must be from 1 to {_MOST_DAYS}.")
        check_days_off(self.days_off)

    def operands(self) -> tuple[Node, ...]:
        return with_readings(self.drivers)

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        days = Days(context, self.days_off)
        backs = np.rint(np.arange(1, self.days + 1) * 24 / days.hours).astype(np.int64)
        ahead, now, readings, waiting = drivers_and_readings(x, state.get("waiting", {}), context)
        off = days.off()
        series = np.vstack([now[:, : context.rows], readings, off[: context.rows]])[:, :, None]
        joined, past = with_past(Columns(series, Kind.OBSERVED), state.get("past", {}), backs[-1])
        if state:
            distances, totals = state["distances"].copy(), state["totals"].copy()
        else:
            distances, totals = np.zeros((3, self.days)), np.zeros(2 + 2 * len(now))
            distances[0] = np.nan
        joined = joined.reshape(len(series), -1)
        out = np.empty((2, *ahead.shape[1:]))
        history = joined[-2], joined[:-2], ahead, np.concatenate([joined[-1], off[context.rows :]])
        similar_days(*history, backs, days.leads, days.hours, distances, totals, out)
        state = {"waiting": waiting, "past": past, "distances": distances, "totals": totals}
        return Columns(out, Kind.BY_HORIZON, ("mean", "lead")), state
