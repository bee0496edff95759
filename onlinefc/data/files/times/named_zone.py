"""The zone that a file names for its stamps: in a column's name, or above the header."""

import logging
import re
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.times.day_or_month import Stamps
from onlinefc.data.files.times.daylight import keeps_standard_time
from onlinefc.data.files.times.interval_ends import RowTimes
from onlinefc.data.files.times.stated_zone import zone_text
from onlinefc.data.zone_names import zone_in
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import HOUR, from_wall

logger = logging.getLogger("onlinefc")

_LONG_NAME = re.compile(r"(?:[A-Z][a-z.]+ )+(?<!Local )(?:Standard|Daylight) Time")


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
    text = zone_text(times.clock.columns, cells)
    zone, hours = zone_in(text, options.tz)
    if not (zone or options.tz) and (unknown := _LONG_NAME.search(text)):
        raise OnlinefcError(
            f"The stamps are in {unknown[0]!r}, which is no zone known here. Pass its name, such "
            f"as {spelled('tz', 'Europe/Copenhagen')}.",
            option="tz",
        )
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
