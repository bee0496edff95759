"""Tells whether stamps follow daylight saving, by the rows around a change of clock."""

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Ints
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import DAY, HOUR, commonest_step, from_wall, is_skipped_or_repeated, to_wall

# One zone for each rule about when the clocks change.
_ZONES = (
    "Europe/Berlin",
    "Europe/London",
    "Europe/Helsinki",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
    "America/Santiago",
    "Asia/Jerusalem",
    "Africa/Cairo",
)


def check_no_clock_change(wall: Ints, groups: Ints | None) -> None:
    """Refuse stamps that skip or repeat the very hour that some zone's clocks do."""
    gaps = np.diff(wall)
    if len(wall) < 3 or (gaps[0] and (gaps == gaps[0]).all()):
        return
    minutes = (wall + 30) // 60 * 60
    times = np.unique(minutes)
    step = commonest_step(times)
    if not step or step > HOUR:
        return
    before = times[:-1][np.diff(times) == step + HOUR]
    keys = minutes if groups is None else minutes + (groups << 36)
    twice = np.unique(minutes[pd.Index(keys).duplicated()])
    # Where exports overlap, the hours around are repeated too.
    twice = twice[~np.isin(twice - 2 * HOUR, twice) & ~np.isin(twice + 2 * HOUR, twice)]
    skipped = _at_night(before + step)
    twice = _at_night(twice)
    if not len(skipped) and not len(twice):
        return
    for shift in (0, 1):  # the end of an interval may be stamped on the clock that it began on
        for zone in _ZONES:
            lost, doubled = skipped - shift, twice - shift
            lost = skipped[to_wall(from_wall(lost, zone), zone) != lost]
            doubled = twice[from_wall(doubled, zone) != from_wall(doubled, zone, second=True)]
            for verb, found in [("skip", lost), ("repeat", doubled)]:
                if len(found):
                    raise OnlinefcError(
                        f"The stamps {verb} {pd.Timestamp(found[0], unit='s'):%Y-%m-%d %H:%M}, as "
                        "clocks do when daylight saving begins or ends. Pass their zone, such as "
                        f"{spelled('tz', zone)}, or {spelled('tz', 'UTC')} if they ignore "
                        "daylight saving."
                    )


def may_come_twice(wall: Ints) -> Bools:
    """Whether the clocks of some zone show each of these times twice."""
    twice = [from_wall(wall, zone) != from_wall(wall, zone, second=True) for zone in _ZONES]
    return np.asarray(np.any(twice, axis=0))


def keeps_standard_time(wall: Ints, tz: str) -> bool | None:
    """Whether stamps run on evenly when the zone's clocks change. None if no night shows it."""
    hours = (wall + 30) // HOUR
    first = hours.min()
    counts = np.bincount(hours - first)
    every = (first + np.arange(len(counts))) * HOUR
    changes = is_skipped_or_repeated(every, tz)
    # The hour that is lost or gained is the third, or the fourth if it is stamped at its end.
    nights = [counts[hour - 2 : hour + 4] for hour in np.flatnonzero(changes[2:-3]) + 2]
    whole = [night for night in nights if night[0] and (night[[1, 4, 5]] == night[0]).all()]
    if any(night.sum() in (5 * night[0], 7 * night[0]) for night in whole):
        return False
    return any((night == night[0]).all() for night in whole) or None


def _at_night(wall: Ints) -> Ints:
    return wall[(wall + HOUR) % DAY <= 6 * HOUR]
