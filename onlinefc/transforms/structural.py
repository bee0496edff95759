"""A whole forecast from a structural model of the output."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.engine.habits import structural
from onlinefc.engine.habits import structural_states as states
from onlinefc.engine.inputs.filters import low_pass
from onlinefc.expressions import Node
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import Columns, Kind
from onlinefc.transforms.context import Context
from onlinefc.transforms.days import Days, DaysOff, check_days_off
from onlinefc.transforms.drivers import NO_DRIVERS, drivers_and_readings, with_readings

MAX_DRIVERS = 20
_PARTS = ("mean", "covariance", "numbers", "habits", "usual", "filters")
_NOISE = 2.4
_KNOT_SPACING = 1.6  # in standard deviations of a driver about its mean of the last week or so


@register("structural")
@dataclass(frozen=True)
class Structural(Transform):
    """The forecast of a Kalman filter for the output's level, habits and response to drivers.

    The first driver, usually the temperature, gets a curved response. `noise` and the three
    drifts multiply the usual variances. `root` works on the square root of the output.
    `path` smooths the drivers along their newest forecast, and not along each horizon's own past.
    """

    drivers: Node = NO_DRIVERS
    noise: float = 1.0
    level_drift: float = 1.0
    shape_drift: float = 1.0
    response_drift: float = 1.0
    root: bool = False
    days_off: DaysOff = None
    centre: tuple[float, ...] | None = None
    scale: tuple[float, ...] | None = None
    path: bool = False

    arity = 0
    example = "structural(x, noise=2)"

    def __post_init__(self) -> None:
        require(1e-3 <= self.noise <= 1e4, "noise must be from 0.001 to 10000.")
        require(all(0 <= drift <= 1e4 for drift in self._pace), "A drift must be from 0 to 10000.")
        require(all(scale > 0 for scale in self.scale or ()), "scale must be above 0.")
        check_days_off(self.days_off)

    def operands(self) -> tuple[Node, ...]:
        return with_readings(self.drivers)

    @property
    def is_frozen(self) -> bool:
        return self.drivers == NO_DRIVERS or None not in (self.centre, self.scale)

    def freeze(self, x: Columns, context: Context) -> Self:
        values = x.values[:-1, :, :1].copy()
        smooth, kept = np.empty(values.shape), np.full(len(values), 0.995 ** Days(context).hours)
        present = ~np.isnan(values)
        require(present.any(axis=1).all().item(), "A driver has no values.")
        centre = np.nanmean(values, axis=1)
        low_pass(values, kept, centre.copy(), smooth)
        spread = _KNOT_SPACING * np.nanstd(values - smooth, axis=1)
        scale = np.where(spread > 1e-9 * np.abs(centre), spread, np.abs(centre) + (centre == 0))
        return replace(
            self,
            centre=self.centre or tuple(centre.ravel().tolist()),
            scale=self.scale or tuple(scale.ravel().tolist()),
        )

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        days, count = Days(context, self.days_off), len(x.names) - 1
        require(count <= MAX_DRIVERS, f"Give at most {MAX_DRIVERS} drivers, not {count}.")
        centre, scale = np.array(self.centre or ()), np.array(self.scale or ())
        require(len(centre) == len(scale) == count, "Give a centre and a scale for each driver.")
        ahead, now, readings, waiting = drivers_and_readings(x, state.get("waiting", {}), context)
        leads, priors, fade, waves, rates = _tables(
            count, days.hours, days.slots, days.rate(0.1), self._pace, days.leads.tobytes()
        )
        if state:
            parts = tuple(state[name].copy() for name in _PARTS)
        else:
            parts = _new_state(priors, count, days.slots, len(leads))
        if self.root:
            readings = np.sign(readings) * np.sqrt(np.abs(readings))
        calendar = days.table()
        out = np.empty(ahead.shape[1:])
        structural.run(
            readings,
            (now - centre[:, None]) / scale[:, None],
            (ahead - centre[:, None, None]) / scale[:, None, None],
            *(calendar, calendar[-1], leads, waves, priors, fade),
            *(rates, _NOISE * self.noise / math.sqrt(days.hours), self.root, self.path),
            *(parts, out),
        )
        state = dict(zip(_PARTS, parts, strict=True)) | {"waiting": waiting}
        return Columns.of(out, Kind.BY_HORIZON), state

    @property
    def _pace(self) -> states.Pace:
        return states.Pace(self.noise, self.level_drift, self.shape_drift, self.response_drift)


@lru_cache(maxsize=64)
def _tables(
    drivers: int, hours: float, slots: int, daily: float, pace: states.Pace, lead_bytes: bytes
) -> tuple[Ints, Floats, Floats, Floats, states.Rates]:
    leads = np.concatenate([[0], np.frombuffer(lead_bytes, np.int64)])
    priors = states.priors(drivers, hours, pace)
    fade = priors[states.KEPT, : states.FADING, None] ** leads
    return leads, priors, fade, states.waves_table(slots), states.rates(hours, daily)


def _new_state(priors: Floats, drivers: int, slots: int, lanes: int) -> tuple[Floats, ...]:
    size = priors.shape[1]
    filters = np.zeros((drivers, states.FILTERS, lanes))
    filters[:, 0] = np.nan
    return (
        np.zeros(size),
        np.diag(priors[states.INITIAL])[np.tril_indices(size)],
        np.zeros(structural.NUMBERS),
        np.zeros((states.HABITS, slots)),
        np.zeros((drivers, 2, slots + 1)),
        filters,
    )
