"""The states of the structural model: how fast each may move, and what it multiplies."""

from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import aside, inlined

HARMONICS, _WORKDAY_HARMONICS, _KNOTS = 11, 8, 7

# The first four states fade back to zero. The others are random walks.
_BLIP, _SPELL, _BUSY, _WORKING, FADING = range(5)
LEVEL, _OFF, _SHAPE, _YESTERDAY, _LAST_WEEKS, SWAP, _WAVES = range(FADING, FADING + 7)
_WORKDAY_WAVES = _WAVES + 2 * HARMONICS
_WEEKDAYS = _WORKDAY_WAVES + 2 * _WORKDAY_HARMONICS
_CURVES = _WEEKDAYS + 3 * 7
_RISE = _CURVES + 3 * _KNOTS
_COMING = _RISE + 3
_SLOPES, _EACH_DRIVER = _COMING + 2, 8

# The rows of the table of habits, which has a column for each time of day.
SHAPES, SHAPE_WEIGHTS, YESTERDAY, WEEKDAYS, HABITS = 0, 2, 4, 5, 12

# What is kept of each driver in each lane.
_VALUE, _QUICK, _SLOW, _FLOOR, _DEPARTURE, FILTERS = range(6)
_FARTHEST = 10.0

# The rows of a calendar, and those of the table of priors.
SLOT, IS_OFF, WEEKDAY, SEASON = range(4)
KEPT, GAINED, INITIAL, JUMP = range(4)


class Pace(NamedTuple):
    """Multipliers of the usual variances."""

    noise: float
    level: float
    shape: float
    response: float


class Rates(NamedTuple):
    """The weight of the newest value in each running mean."""

    quick: float
    slow: float
    floor: float
    """Of a driver's three filters."""
    fading: float
    """Of a missing driver's departure, toward zero."""
    daily_driver: float
    centre: float
    shape: float
    drift: float
    """Of the departures from the shapes."""
    scale: float


def rates(hours: float, daily: float) -> Rates:
    """For rows of so many hours. `daily` is the rate of what is learnt once a day."""

    def per_row(hourly: float) -> float:
        return float(1 - (1 - hourly) ** hours)

    return Rates(
        quick=per_row(0.75),
        slow=per_row(0.058),
        floor=per_row(0.1),
        fading=per_row(0.03),
        daily_driver=2 * daily,
        centre=per_row(0.0003),
        shape=daily,
        drift=per_row(0.1),
        scale=0.005 * min(hours, 4.0),
    )


def priors(drivers: int, hours: float, pace: Pace) -> Floats:
    """For each state: what it keeps and gains in a row, its first variance, and that of a break.

    Variances are relative to each other, so the output's unit does not matter.
    """

    def fading(kept: float, variance: float, jump: float = 0.0) -> list[float]:
        return [kept**hours, variance * (1 - kept ** (2 * hours)), variance, jump]

    def walk(drift: float, variance: float, jump: float = 0.0) -> list[float]:
        return [1.0, drift * hours, variance, jump]

    def waves(count: int, drift: float, variance: float) -> list[list[float]]:
        orders = np.repeat(np.arange(1.0, count + 1), 2)
        return [walk(drift * pace.shape / k**1.44, variance / k) for k in orders]

    def responses(count: int, drift: float, variance: float) -> list[list[float]]:
        return [walk(drift * pace.response, variance)] * count

    states = [
        fading(0.6, 3.0 * pace.noise * min(1.0, 4 / hours)),
        fading(0.942, 1.0, 0.02 * pace.level),
        fading(0.985, 0.25, 0.02),
        fading(0.9974, 0.05, 0.01),
        walk(0.02 * pace.level, 1000.0, 0.02 * pace.level),
        walk(0.001 * pace.shape, 10.0),
        walk(1e-5, 0.45),
        walk(1e-6, 0.03),
        walk(1e-6, 0.25),
        walk(0.0, 1.0),
        *waves(HARMONICS, 0.00035, 1.0),
        *waves(_WORKDAY_HARMONICS, 0.00033, 3.0),
        *[walk(1e-5 * pace.shape, variance) for variance in (0.1, 0.035, 0.035)] * 7,
    ]
    if drivers:
        states += responses(_KNOTS, 9e-4, 13.5) + responses(_KNOTS, 1e-4, 2.0)
        states += responses(_KNOTS, 1e-5, 0.6) + responses(3, 2e-4, 2.0) + responses(2, 1e-4, 1.0)
        states += responses(3, 1e-3, 6.0) + responses(5, 3e-4, 0.08)
        states += (responses(3, 2e-4, 1.0) + responses(5, 3e-5, 0.05)) * (drivers - 1)
    return np.array(states).T.copy()


def waves_table(slots: int) -> Floats:
    """(slots, 2 × harmonics): the daily waves, with zeros for those too short for the grid."""
    orders = np.arange(1, HARMONICS + 1)
    angles = 2 * np.pi * np.arange(slots)[:, None] / slots * orders
    table = np.stack([np.sin(angles), np.cos(angles)], axis=2) * (2 * orders <= slots)[:, None]
    return np.asarray(table).reshape(slots, -1)


@aside
def filter_drivers(
    now: Floats,
    ahead: Floats,
    t: int,
    leads: Ints,
    slots: Ints,
    rates: Rates,
    along_path: bool,
    usual: Floats,
    filters: Floats,
) -> None:
    """Take in a row of the drivers. Lane 0 is the time of the reading, and the rest its targets.

    `usual` is each driver's mean and its weight by time of day, and last of all overall.
    A target's filters go on from its lane's at the row before or, `along_path`, from lane 0's
    through this row's forecasts.
    """
    for driver in range(len(now)):
        own, means, weights = filters[driver], usual[driver, 0], usual[driver, 1]
        for lane in range(1 if along_path else len(leads)):
            value = ahead[driver, t, lane - 1] if lane else now[driver, t]
            slot = slots[t + leads[lane]]
            if value == value:
                value = min(max(value, -_FARTHEST), _FARTHEST)
                own[_DEPARTURE, lane] = value - means[slot]
                if lane == 0:
                    for place, rate in ((slot, rates.daily_driver), (-1, rates.centre)):
                        weights[place] = weights[place] * (1 - rate) + 1
                        means[place] += (value - means[place]) / weights[place]
            else:
                own[_DEPARTURE, lane] *= 1 - rates.fading
                value = means[slot] + own[_DEPARTURE, lane]
            if own[_VALUE, lane] != own[_VALUE, lane]:
                own[_QUICK, lane] = own[_SLOW, lane] = own[_FLOOR, lane] = value
            _filter(own, lane, value, rates)
        for lane in range(1, len(leads) if along_path else 0):
            for j in range(FILTERS):
                own[j, lane] = own[j, lane - 1]
            # Up to the first target the values are known. After it, departures are interpolated.
            for lead in range(leads[lane - 1] + 1, leads[lane] + 1):
                known = lead if lane == 1 else leads[lane]
                value = now[driver, t + lead] if lane == 1 else ahead[driver, t, lane - 1]
                if value == value:
                    departure = min(max(value, -_FARTHEST), _FARTHEST) - means[slots[t + known]]
                    rows_left = known - lead + 1
                    own[_DEPARTURE, lane] += (departure - own[_DEPARTURE, lane]) / rows_left
                else:
                    own[_DEPARTURE, lane] *= 1 - rates.fading
                _filter(own, lane, means[slots[t + lead]] + own[_DEPARTURE, lane], rates)


@inlined
def _filter(own: Floats, lane: int, value: float, rates: Rates) -> None:
    own[_VALUE, lane] = value
    own[_QUICK, lane] += rates.quick * (value - own[_QUICK, lane])
    own[_SLOW, lane] += rates.slow * (value - own[_SLOW, lane])
    floor = own[_FLOOR, lane]
    own[_FLOOR, lane] = min(value, floor + rates.floor * (value - floor))


@aside
def fill_regressors(
    z: Floats,
    t: int,
    leads: Ints,
    calendar: Ints,
    waves: Floats,
    habits: Floats,
    middle: float,
    amplitude: float,
    usual: Floats,
    filters: Floats,
) -> None:
    """Write what each state multiplies in each lane."""
    per_amplitude = 1 / amplitude if amplitude > 0 else 0.0
    base = np.inf
    for slot in range(habits.shape[1]):
        base = min(base, habits[SHAPES, slot], habits[SHAPES + 1, slot])
    z[_WEEKDAYS:_RISE] = 0.0
    for lane in range(len(leads)):
        row = t + leads[lane]
        slot, off, weekday = calendar[SLOT, row], calendar[IS_OFF, row], calendar[WEEKDAY, row]
        shape = (habits[SHAPES + off, slot] - middle) * per_amplitude
        contrast = habits[SHAPES, slot] - habits[SHAPES + 1, slot]
        z[_BLIP, lane] = z[_SPELL, lane] = z[LEVEL, lane] = 1.0
        z[_BUSY, lane] = (habits[SHAPES + off, slot] - base) * per_amplitude / 1.6
        z[_WORKING, lane] = contrast * per_amplitude * (1 - off)
        z[_OFF, lane], z[_SHAPE, lane] = off, shape
        z[_YESTERDAY, lane] = habits[YESTERDAY, slot]
        z[_LAST_WEEKS, lane] = habits[WEEKDAYS + weekday, slot]
        z[SWAP, lane] = contrast * (2 * off - 1)
        for j in range(2 * HARMONICS):
            z[_WAVES + j, lane] = waves[slot, j]
        for j in range(2 * _WORKDAY_HARMONICS):
            z[_WORKDAY_WAVES + j, lane] = waves[slot, j] * (1 - off)
        _with_daily_wave(z, _WEEKDAYS + 3 * weekday, lane, 1.0, waves, slot)
        if len(filters):
            _on_curve(z, _CURVES, lane, filters[0, _QUICK, lane], 1.0)
            _on_curve(z, _CURVES + _KNOTS, lane, filters[0, _SLOW, lane], 1.0)
            _on_curve(z, _CURVES + 2 * _KNOTS, lane, filters[0, _QUICK, lane], shape)
            # How far the temperature has risen since the night stands in for sunshine.
            rise = filters[0, _VALUE, lane] - filters[0, _FLOOR, lane]
            _with_daily_wave(z, _RISE, lane, rise, waves, slot)
            # So does the change to come, which also allows for a weather clock that is a bit off.
            for j in range(2):
                known = lane + j + 1 < len(leads) and leads[lane + j + 1] == leads[lane] + j + 1
                later = lane + j + 1 if known else lane
                change = filters[0, _DEPARTURE, later] - filters[0, _DEPARTURE, lane]
                z[_COMING + j, lane] = change
        for driver in range(len(filters)):
            first, centre = _SLOPES + _EACH_DRIVER * driver, usual[driver, 0, -1]
            for j in (_VALUE, _QUICK, _SLOW):
                z[first + j, lane] = filters[driver, j, lane] - centre
            quick = filters[driver, _QUICK, lane] - centre
            for j in range(4):
                z[first + 3 + j, lane] = quick * waves[slot, j]
            z[first + 7, lane] = quick * (off - 0.3)


@inlined
def _with_daily_wave(
    z: Floats, first: int, lane: int, value: float, waves: Floats, slot: int
) -> None:
    z[first, lane] = value
    z[first + 1, lane], z[first + 2, lane] = value * waves[slot, 0], value * waves[slot, 1]


@inlined
def _on_curve(z: Floats, first: int, lane: int, at: float, weight: float) -> None:
    """A broken line with a knot at each whole number. The knots wrap, so it has no ends."""
    knot = int(np.floor(at))
    z[first + knot % _KNOTS, lane] = (1 - (at - knot)) * weight
    z[first + (knot + 1) % _KNOTS, lane] = (at - knot) * weight
