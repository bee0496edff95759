"""Lets a DataFrame carry its calendar, in `attrs`, which pandas keeps through most operations."""

import pandas as pd

from onlinefc.timebase.calendar import Calendar

_KEY = "onlinefc.calendar"


def attach_calendar(frame: pd.DataFrame, calendar: Calendar) -> None:
    """Only plain values go in, as pandas saves `attrs` as JSON in a Parquet file."""
    if calendar != Calendar() and len(frame):
        first = frame.index[0].isoformat()
        frame.attrs[_KEY] = [calendar.country, calendar.closed, calendar.days_back, first]


def calendar_of(frame: pd.DataFrame) -> Calendar:
    """The calendar that was attached, or else the plain one."""
    if _KEY not in frame.attrs:
        return Calendar()
    country, closed, days_back, first = frame.attrs[_KEY]
    times = frame.index
    # The user has moved the rows to the start of their days, or to a zone further west.
    if days_back and isinstance(times, pd.DatetimeIndex):
        first = pd.Timestamp(first) if times.tz else pd.Timestamp(first).tz_localize(None)
        if (times <= first - pd.Timedelta(hours=22)).any() or (times.hour >= 12).all():
            days_back = 0
    return Calendar(country, tuple((begin, end) for begin, end in closed), days_back)
