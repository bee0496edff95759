"""Notices stamps that follow daylight saving, before they are taken for UTC."""

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data.durations import DAY, HOUR
from onlinefc.data.grid import commonest_step
from onlinefc.data.zones import from_wall, to_wall
from onlinefc.errors import OnlinefcError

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
                        f"tz={zone!r}, or tz='UTC' if they ignore daylight saving."
                    )


def _at_night(wall: Ints) -> Ints:
    return wall[(wall + HOUR) % DAY <= 6 * HOUR]
