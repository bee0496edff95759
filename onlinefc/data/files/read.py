"""`read_csv`: from a user's export to `ForecastData`."""

import logging
from collections.abc import Mapping
from datetime import tzinfo
from typing import Literal

import pandas as pd

from onlinefc.data.dataset import ForecastData
from onlinefc.data.files.cells.opening import PathOrFile
from onlinefc.data.files.counters import use_from_counters
from onlinefc.data.files.options import Names, listed
from onlinefc.data.files.table import naming, read_table
from onlinefc.data.files.vocabulary import START, words_of
from onlinefc.errors import OnlinefcError
from onlinefc.timebase.durations import DAY, Duration
from onlinefc.timebase.zones import from_wall, name_of, to_index, to_seconds

logger = logging.getLogger("onlinefc")


def read_csv(
    path: PathOrFile,
    *,
    time: Names = None,
    tz: str | tzinfo | None = None,
    known_ahead: Names = None,
    delay: Mapping[str, int | Duration] | None = None,
    country: str | None = None,
    step: Duration | None = None,
    sums: Names = None,
    stamped: Literal["end", "start"] = "end",
    stacked: Names = None,
    counters: Names = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> ForecastData:
    """Read a meter or weather export: delimited text, an xlsx workbook or a Parquet file.

    The layout and the spelling of times and numbers are taken from the file. Where it could mean
    two things, the error names the option that settles it. The arguments from `tz` to `stamped`
    are those of `ForecastData`.

    Args:
        path: A path, or an open file.
        time: The column of stamps, or several that make one, such as `["date", "hour"]`.
        stacked: The column of names and the column of values, to spread into a column a name.
        counters: Cumulative columns, to turn into the use in each interval.
        dayfirst: Whether 01/02/2026 is in February.
        decimal: The decimal mark, "." or ",".
        separator: The character between cells.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        sheet: The name of a workbook's sheet, or its number from 0.
    """
    frame, record = read_table(
        path,
        time=time,
        tz=tz,
        dayfirst=dayfirst,
        decimal=decimal,
        separator=separator,
        encoding=encoding,
        sheet=sheet,
        stacked=stacked,
    )
    with naming(path):
        if not len(frame):
            raise OnlinefcError("There are no rows with a time and a reading. Export it again.")
        if not len(frame.columns):
            raise OnlinefcError("There are times but no readings. Export it again with both.")
        if stamped == "start" and ("interval" in record or counters):
            if counters:
                raise OnlinefcError("A counter is read at an instant, so leave out stamped=.")
            stamped = "end"
        if stamped == "end" and not counters and "interval" not in record:
            _warn_if_start(record["clocks"][0])
        if counters:
            frame = use_from_counters(frame, counters, tz=tz, step=step, sums=sums)
        if step is None and len(frame) == 1 and "interval" in record:
            step = f"{record['interval']}s"
        if counters or record.get("interval") == DAY:
            frame, stamped = _by_start_if_daily(frame)
        text = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
        return ForecastData(
            frame.astype(dict.fromkeys(text, "category")) if text else frame,
            tz=tz,
            known_ahead=listed(known_ahead),
            delay=delay,
            country=country,
            step=step,
            sums=listed(sums),
            stamped=stamped,
        )


def _by_start_if_daily(frame: pd.DataFrame) -> tuple[pd.DataFrame, Literal["end", "start"]]:
    """Given by their starts, days keep their own weekday and holiday, not those of the next."""
    index = pd.DatetimeIndex(frame.index)
    wall = index.tz_localize(None)
    if (wall != wall.normalize()).any():
        return frame, "end"
    starts = to_seconds(wall) - DAY
    tz = name_of(index.tz or "UTC")
    return frame.set_axis(to_index(from_wall(starts, tz), tz)), "start"


def _warn_if_start(columns: list[str]) -> None:
    if words_of(columns[-1]) & START:
        logger.warning(
            "The stamps in %r are taken as the end of each interval. If they are its start, "
            'pass stamped="start".',
            columns[-1],
        )
