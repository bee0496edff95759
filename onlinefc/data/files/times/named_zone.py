"""The zone that a file names for its stamps: in a column's name, or above the header."""

import logging
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.times.day_or_month import Stamps, seasons
from onlinefc.data.files.times.daylight import keeps_standard_time
from onlinefc.data.files.times.interval_ends import RowTimes
from onlinefc.data.files.times.stated_zone import full_zone_name, zone_text
from onlinefc.data.files.times.zone_names import ALSO_WORDS, REGIONS, SHARED_NAMES, ZONES
from onlinefc.data.files.vocabulary import words_of
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import HOUR, from_wall

logger = logging.getLogger("onlinefc")


def on_named_clock(
    times: RowTimes, cells: Cells, options: FileOptions, values: list[Floats]
) -> tuple[RowTimes, str | None]:
    """The times, and the zone of those with no offset if the file names another than `tz`.

    A name such as "Time (CET)" may mean the local clock, or that offset all year. In the second
    case, the times get the offset.
    """
    naive = np.isnan(times.stamps.offset)
    if not naive.any():
        return times, None
    zone, hours = _named(zone_text(times.clock.columns, cells), options.tz)
    other = None if zone == options.tz else zone
    filled = naive & ~np.isnan(values).all(axis=0)
    if zone is None or hours is None or not filled.any():
        return times, other
    wall, is_fixed = times.stamps.seconds[filled], options.remembered.get("standard_time")
    if is_fixed is None:
        is_fixed = keeps_standard_time(wall, zone)
    if is_fixed is None:
        if not options.remembered and (wall - from_wall(wall, zone) != hours * HOUR).any():
            logger.warning(
                "The stamps in %r are taken to follow daylight saving, as no change of clock shows "
                "otherwise. If they keep one offset all year, pass %s.",
                times.clock.columns[-1],
                spelled("tz", f"{int(hours):+03d}:{int(abs(hours) % 1 * 60):02d}"),
            )
        return times, other

    def placed(stamps: Stamps) -> Stamps:
        offset = np.nan_to_num(stamps.offset, nan=60 * hours) if is_fixed else stamps.offset
        return replace(stamps, offset=offset, habits=stamps.habits | {"standard_time": is_fixed})

    return replace(
        times, stamps=placed(times.stamps), ends=times.ends and placed(times.ends)
    ), other


def _named(text: str, tz: str | None) -> tuple[str | None, float | None]:
    """The zone that the text names; and its hours east of UTC, if it may mean them all year."""
    if name := full_zone_name(text):
        return name, None
    own = seasons(tz) if tz else []
    offsets = ZONES | dict(own)
    known = REGIONS.keys() | SHARED_NAMES | dict(own).keys() - {"utc", "gmt"}
    names = sorted(w for w in words_of(text) & known if w not in ALSO_WORDS or w.upper() in text)
    if not names:
        return None, None
    named = {offsets.get(name) for name in names}
    usual = {hours for _, hours in own}
    hours = named.pop() if len(named) == 1 else None
    region = REGIONS.get(names[0])
    if region is None and tz is None:
        raise OnlinefcError(
            f"Several zones are called {names[0].upper()}. Pass the one that the stamps are in, "
            f"such as {spelled('tz', 'America/Chicago')}.",
            option="tz",
        )
    theirs = {east for _, east in seasons(region)} if region else set()
    is_own = names[0] in dict(own) or region is None or usual == theirs
    if is_own or usual == {hours}:
        return tz, hours if len(usual) > 1 else None
    return region, hours if len(theirs) > 1 else None
