"""Finds where a meter reported no real reading: runs of zeros, frozen values and catch-ups."""

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.baselines.days import means_by
from onlinefc.baselines.meter import IntervalMeter
from onlinefc.baselines.terms import daylight
from onlinefc.timebase import DAY, HOUR

_SELDOM_ZERO, _SELDOM_REPEATED = 0.01, 0.2
_IDLE = 0.25  # of the mean use: a meter that uses less in such weather may well stand still
_HABIT = 0.3  # of the like times nearby
_LIKE_DAYS = 31
_FEWEST_FROZEN = 7
_LUMP = 1.5  # times the usual peak


def dropouts(meter: IntervalMeter, usual: Bools) -> Bools:
    """Which rows are not what the building used. The rows `usual` show how it behaves.

    Zeros are real where they keep to a schedule, or where such days use next to nothing.
    """
    readings = meter.readings
    places = np.flatnonzero(~np.isnan(readings))
    values, is_usual = readings[places], usual[places]
    found = np.zeros(len(readings), dtype=bool)
    if not is_usual.any():
        return found
    is_new = np.append(True, np.diff(values) != 0)
    run = np.cumsum(is_new) - 1
    rows = np.bincount(run)[run]
    is_long, is_zero = rows * meter.step >= DAY - HOUR, values == 0
    running = is_usual & ~is_zero
    if np.count_nonzero(running & ~is_new) < _SELDOM_REPEATED * running.sum():
        found[places] = ~is_zero & is_long & (rows >= _FEWEST_FROZEN)
    if is_zero.any():
        brief = is_usual & ~(is_zero & is_long)
        is_odd = is_long | (np.count_nonzero(is_zero & brief) <= _SELDOM_ZERO * brief.sum())
        is_busy = _is_busy(meter, usual)[meter.day[places]]
        is_habit = _is_habit(meter, places, run, is_zero)
        found[places] |= is_zero & is_odd & is_busy & ~is_habit
    peak = np.quantile(values[is_usual], 0.99)
    is_after = np.append(False, (found | np.isnan(readings))[:-1])
    return np.asarray(found | (is_after & (readings > _LUMP * peak) & (peak > 0)))


def _is_busy(meter: IntervalMeter, usual: Bools) -> Bools:
    """By day: whether the usual days of its type and temperature mostly use a fair amount."""
    days = meter.days
    use = means_by(meter.day[usual], np.abs(meter.readings[usual]), len(days))
    temperature = days.temperature if meter.thermometer else daylight(days)
    is_busy = np.ones(len(days), dtype=bool)
    for kind in (days.is_off, ~days.is_off):
        known = np.flatnonzero(kind & ~np.isnan(use + temperature))
        if len(known):
            known = known[np.argsort(temperature[known].round(9), kind="stable")]
            like = pd.Series(use[known]).rolling(_LIKE_DAYS, 1, center=True).median()
            typical = np.interp(temperature[kind], temperature[known], like)
            is_busy[kind] = ~(typical <= _IDLE * np.nanmean(use))
    return is_busy


def _is_habit(meter: IntervalMeter, places: Ints, run: Ints, is_zero: Bools) -> Bools:
    """Whether other runs of zeros cover the same time on the days or in the weeks around."""
    zeros = np.flatnonzero(is_zero)
    day, slot = meter.day[places[zeros]], meter.slot[places[zeros]]
    runs: Floats = np.zeros((len(meter.days), meter.slots))
    runs[day, slot] = run[zeros] + 1
    is_habit = np.zeros(len(places), dtype=bool)
    for apart in (np.r_[-7:0, 1:8], 7 * np.r_[-4:0, 1:5]):
        near = day[:, None] + apart
        is_inside = (near >= 0) & (near < len(runs))
        theirs = runs[near.clip(0, len(runs) - 1), slot[:, None]]
        is_other = is_inside & (theirs > 0) & (theirs != run[zeros, None] + 1)
        is_habit[zeros] |= is_other.sum(axis=1) >= np.maximum(2, _HABIT * is_inside.sum(axis=1))
    return is_habit
