"""Lets a DataFrame carry its calendar, in `attrs`, which pandas keeps through most operations."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from onlinefc.arrays import Ints
from onlinefc.timebase.calendar import Calendar
from onlinefc.timebase.zones import name_of, zone_named

_KEY, _DAYS = "onlinefc.calendar", "onlinefc.days"
_MARKED_COLUMNS = 3


def attach_calendar(frame: pd.DataFrame, calendar: Calendar) -> None:
    """Only plain values go in, as pandas saves `attrs` as JSON in a Parquet file."""
    if calendar != Calendar() and len(frame):
        first = frame.index[0]
        frame.attrs[_KEY] = [
            calendar.country,
            calendar.closed,
            calendar.days_back,
            first.isoformat(),
        ]
        if calendar.days_back:
            names = frame.select_dtypes(float).columns[:_MARKED_COLUMNS]
            marks = {name: _marks(frame[name]).tobytes().hex() for name in names}
            frame.attrs[_DAYS] = [name_of(first.tz), marks]


def on_own_clock(frame: pd.DataFrame) -> pd.DataFrame:
    """Daily rows that were converted to another zone, back at the midnights that end them."""
    times = frame.index
    if _DAYS not in frame.attrs or not isinstance(times, pd.DatetimeIndex) or times.tz is None:
        return frame
    own = times.tz_convert(zone_named(frame.attrs[_DAYS][0]))
    is_day_end = own.day != (own - pd.Timedelta(seconds=1)).day
    return frame.set_axis(own) if is_day_end.all() else frame


def calendar_of(frame: pd.DataFrame) -> Calendar:
    """The calendar that was attached, or else the plain one."""
    if _KEY not in frame.attrs:
        return Calendar()
    country, closed, days_back, first = frame.attrs[_KEY]
    times = frame.index
    # The user has moved the rows to the start of their days, or to a zone further west.
    if days_back and isinstance(times, pd.DatetimeIndex):
        dates = times.tz_localize(None).to_numpy().astype("datetime64[D]")
        places = (dates - np.datetime64(first[:10])).astype(np.int64)
        first = pd.Timestamp(first) if times.tz else pd.Timestamp(first).tz_localize(None)
        is_earlier = (times <= first - pd.Timedelta(hours=22)).any() or (times.hour >= 12).all()
        if is_earlier or _columns_at(frame, places + 1) > _columns_at(frame, places):
            days_back = 0
    return Calendar(country, tuple((begin, end) for begin, end in closed), days_back)


def _columns_at(frame: pd.DataFrame, places: Ints) -> set[str]:
    """The columns that hold what these rows held at first. Of a slice, the times cannot tell."""
    found = set()
    for name, text in frame.attrs.get(_DAYS, (None, {}))[1].items():
        marks, column = np.frombuffer(bytes.fromhex(text), "<u2"), frame.get(name)
        is_within = ((places >= 0) & (places < len(marks))).all()
        if is_within and isinstance(column, pd.Series) and (marks[places] == _marks(column)).all():
            found.add(name)
    return found


def _marks(column: "pd.Series[Any]") -> NDArray[np.uint16]:
    """A short digest of each value. Missing ones are alike, whatever their bits."""
    digests = pd.util.hash_pandas_object(column, index=False).to_numpy()
    return np.where(column.isna(), 0, digests).astype("<u2")
