"""Cumulative counters: the use in each interval, through resets, restarts and glitches."""

from itertools import pairwise

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.timebase import DAY, from_wall, to_wall

_CLOCKS_DIFFER = 60


def restarts_daily(times: Ints, readings: Floats, tz: str) -> bool:
    """Whether a counter goes back to zero at one time on most days, as "energy today" does."""
    falls = readings[1:] < readings[:-1] / 2
    if not falls.any():
        return False
    falls &= readings[_resumed(readings)] < readings[:-1]
    days = np.unique(times[1:][falls] // DAY)
    if len(days) < max(1, (len(np.unique(times // DAY)) - 1) / 2):
        return False
    return len(days) > 2 or bool(_midnights(times, tz)[1][falls].all())


def _resumed(readings: Floats) -> Ints:
    """For each reading but the last, the place of the next that is not zero."""
    places = np.where(readings > 0, np.arange(len(readings)), len(readings) - 1)
    return np.minimum.accumulate(places[::-1])[::-1][1:]


def _midnights(times: Ints, tz: str) -> tuple[Ints, Bools]:
    """For each two readings, the last local midnight, and whether it is between them."""
    midnights = from_wall(to_wall(times[1:] + _CLOCKS_DIFFER, tz) // DAY * DAY, tz)
    return midnights, midnights >= times[:-1] - _CLOCKS_DIFFER


def counter_use(times: Ints, readings: Floats, edges: Ints, tz: str, is_daily: bool) -> Floats:
    """The rise of a counter from each edge to the next. The times ascend, and are in seconds.

    `is_daily` says that it restarts each day. Any other may restart as a week or month begins.
    """
    if len(times) < 2:
        return np.full(len(edges) - 1, np.nan)
    # The difference of two large readings carries their rounding error.
    digits = 13 - int(np.log10(np.abs(readings).max() + 1))
    if is_daily:
        times, readings = _unbroken(times, readings, *_daily_restarts(times, readings, tz))
    elif (readings[1:] < readings[:-1] / 2).any():
        times, readings = _unbroken(times, readings, *_rare_restarts(times, readings, tz))
    sound = ~glitches(readings)
    times, readings = times[sound], readings[sound]
    sound = ~_dips(readings)
    times, readings = times[sound], readings[sound]
    rises, lengths = np.diff(readings), np.diff(times)
    usual = np.median(rises[rises > 0]) if (rises > 0).any() else 0.0
    is_connected = (readings[:-1] == 0) & (rises > 1000 * usual)
    resets = np.flatnonzero((rises < 0) | is_connected)
    # A reset between two readings costs one interval; its neighbour borrows the rate next to it.
    rates = np.where(is_connected, 0, np.maximum(rises, 0)) / lengths
    rises[resets] = (
        rates[np.where(resets > 0, resets - 1, min(1, len(rates) - 1))] * lengths[resets]
    )
    total = np.concatenate([[0.0], np.cumsum(rises)])
    use: Floats = np.diff(np.interp(edges, times, total, left=np.nan, right=np.nan))
    for reset in resets:
        first = np.searchsorted(edges, times[reset])
        last = np.searchsorted(edges, times[reset + 1]) - 1
        use[max(0, min(first, last)) : last + 1] = np.nan
    return use.round(digits - (2 if is_daily else 0))


def _rare_restarts(times: Ints, readings: Floats, tz: str) -> tuple[Bools, Ints, bool]:
    """As `_daily_restarts`. A fall counts if no more than the usual use has been added since.

    As a week begins, it must also be from about a week's use, unlike that of a replaced meter.
    """
    before, after = times[:-1], times[1:]
    days = (to_wall(after + _CLOCKS_DIFFER, tz) // DAY).astype("datetime64[D]")
    weeks = np.busday_offset(days, 0, "backward", weekmask="Sun Mon")
    month, week = (
        from_wall(first.astype("datetime64[s]").astype(np.int64), tz)
        for first in (days.astype("datetime64[M]"), weeks)
    )
    is_monthly = month >= before - _CLOCKS_DIFFER
    begun = np.where(is_monthly, month, week)
    falls = (begun >= before - _CLOCKS_DIFFER) & (readings[1:] < readings[:-1] / 2)
    falls &= is_monthly | (week < before + DAY // 2)  # or it may have been the day before
    falls &= readings[_resumed(readings)] < readings[:-1]
    rates = np.diff(readings) / (after - before)
    for place in np.flatnonzero(falls):
        most = 5 * rates[max(0, place - 24) : place].max(initial=0)
        falls[place] = 0 <= readings[place + 1] <= most * (after[place] - before[place]) and (
            is_monthly[place] or readings[place] <= most * 7 * DAY
        )
    return falls, begun.clip(before, after), False


def _daily_restarts(times: Ints, readings: Floats, tz: str) -> tuple[Bools, Ints, bool]:
    """For each two readings, whether it restarts between them, and when; and if it rests then."""
    before, after, changes = times[:-1], times[1:], np.diff(readings)
    (midnight, at_midnight), resumed = _midnights(times, tz), _resumed(readings)
    # A reading of zero in an outage is followed by the count that it hid.
    is_outage = (readings[resumed] >= readings[:-1]) & (midnight[resumed - 1] < before)
    falls = (changes < 0) & (at_midnight | ((readings[1:] < readings[:-1] / 2) & ~is_outage))
    has_crossed = (midnight > before + _CLOCKS_DIFFER) & (midnight < after - _CLOCKS_DIFFER)
    if (falls & at_midnight).sum() > falls.sum() / 2:
        falls |= has_crossed
    restart = np.where(at_midnight, midnight, np.where(readings[1:] == 0, after, before))
    restart, usual = restart.clip(before, after), int(np.median(after - before))
    # One that is silent every night, as an inverter is, has had nothing to count.
    rests = bool(falls.any() and np.median((after - before)[falls]) > 4 * usual)
    return falls, np.maximum(restart, after - usual) if rests else restart, rests


def _unbroken(
    times: Ints, readings: Floats, falls: Bools, restart: Ints, rests: bool
) -> tuple[Ints, Floats]:
    """A counter that restarts, as if it had run on.

    What it counted between its last reading and the restart is taken to come at the rate before.
    """
    if not falls.any():
        return times, readings
    before, after, changes = times[:-1], times[1:], np.diff(readings)
    rates = np.append(0, (np.where(falls, readings[1:], changes.clip(0)) / (after - before))[:-1])
    unseen = np.where(falls & (not rests), rates * (restart - before), 0)
    unbroken = readings + np.append(0, np.cumsum(np.where(falls, readings[:-1] + unseen, 0)))
    inside = np.flatnonzero(falls & (before < restart) & (restart < after))
    return (
        np.insert(times, inside + 1, restart[inside]),
        np.maximum(np.insert(unbroken, inside + 1, (unbroken[:-1] + unseen)[inside]), 0).round(9),
    )


def _dips(readings: Floats) -> Bools:
    """Single readings a little below the one before, after which the counter goes on from there."""
    before, own, after = readings[:-2], readings[1:-1], readings[2:]
    is_dip = np.zeros(len(readings), dtype=bool)
    is_dip[1:-1] = (before / 2 < own) & (own < before) & (before <= after)
    return is_dip


def glitches(readings: Floats) -> Bools:
    """Readings that leap away and come back to where the counter was, as 0 does in an outage."""
    wrong = np.zeros(len(readings), dtype=bool)
    rises = np.diff(readings)
    leaps = np.flatnonzero((rises < 0) | (rises > 0))
    if not (rises < 0).any():
        return wrong
    usual = np.median(rises[rises > 0]) if (rises > 0).any() else 0.0
    leaps = leaps[(rises[leaps] < 0) | (rises[leaps] > 20 * usual)]
    for away, back in pairwise(leaps):
        net = readings[back + 1] - readings[away]
        size = min(abs(rises[away]), abs(rises[back]))
        if rises[away] * rises[back] < 0 and 0 <= net < size and not wrong[away]:
            wrong[away + 1 : back + 1] = True
    return wrong
