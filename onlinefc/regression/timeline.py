"""Puts a table's rows in their places in time, so that filters and lags follow the clock."""

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Ints
from onlinefc.errors import OnlinefcError
from onlinefc.regression.limits import check_memory
from onlinefc.timebase.durations import DAY, HOUR, MINUTE
from onlinefc.timebase.stamps import parse_stamps, time_column
from onlinefc.timebase.zones import to_seconds
from onlinefc.transforms.lags import MAX_LAG

_OFF_STEP = 0.15  # so that months, and days on which the clock changes, are one step each
_ROWS_IN_DAY = (24, 48, 96, 144, 288)  # any other count to a date is more likely several series


def by_time(frame: pd.DataFrame) -> pd.DataFrame:
    """The table under its times, if it has any where `ForecastData` would look for them."""
    if isinstance(frame.index, pd.DatetimeIndex):
        return frame
    try:
        name = time_column(frame, None)
        return frame.set_axis(parse_stamps(frame.index if name is None else frame[name]))
    except OnlinefcError:
        return frame


def in_time_order(series: "pd.Series[float]") -> "pd.Series[float]":
    """Sorted, if each value has a time of its own."""
    is_timed = isinstance(series.index, pd.DatetimeIndex) and series.index.is_unique
    return series.sort_index() if is_timed else series


def step_of(frame: pd.DataFrame) -> int | None:
    """The seconds between rows, if they have times that are regular but for gaps."""
    times = frame.index
    if not isinstance(times, pd.DatetimeIndex) or times.nunique() < 2:
        return None
    count = 1 if times.is_unique else int(times.value_counts().mode().max())
    if count in _ROWS_IN_DAY and _are_dated(times, DAY // count):
        return DAY // count
    gaps = np.diff(np.sort(to_seconds(times.dropna().unique()))).clip(1)
    step = float(np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.25)]))
    if np.mean(np.abs(gaps / step - np.rint(gaps / step)) < _OFF_STEP) < 0.9:
        return None
    return MINUTE * round(step / MINUTE) if step > MINUTE else round(step)


def lay_out(frame: pd.DataFrame, step: int | None) -> tuple[pd.DataFrame, Ints]:
    """The rows by time, with an empty one for each step that is missing; and where each went.

    Rows that are the same in time and values share a place. One with no time gets an empty one.
    """
    times = frame.index
    if not isinstance(times, pd.DatetimeIndex):
        return frame, np.arange(len(frame))
    if step and _are_dated(times, step):
        original = rows = np.arange(len(frame))
        days = np.rint(_gaps(to_seconds(times)) / DAY)
        advances = 1 + (days - 1) * (DAY // step)
    else:
        original = _originals(frame)
        rows, seconds = _in_order(times, original == np.arange(len(frame)))
        advances = np.rint(_gaps(seconds) / (step or np.inf))
    places = np.zeros(len(frame), dtype=np.int64)
    places[rows] = np.cumsum(advances.clip(1, MAX_LAG + 1))
    length = int(places.max(initial=0)) + 1
    check_memory(10 * length * (1 + frame.shape[1]), "These times", "Remove the stray ones.")
    source = np.full(length, -1)
    source[places[rows]] = rows
    laid = frame.reset_index(drop=True).reindex(source)
    return laid.set_axis(pd.Index(times.array.take(source, allow_fill=True))), places[original]


def among(past: pd.DataFrame, new: pd.DataFrame, step: int | None, follows: bool) -> pd.DataFrame:
    """The new rows after the past ones if they are of one series, and else alone.

    Where times cannot tell, `follows` does.
    """
    if not len(new):
        return new
    if not (isinstance(past.index, pd.DatetimeIndex) and isinstance(new.index, pd.DatetimeIndex)):
        return pd.concat([lay_out(past, step)[0], new], ignore_index=True) if follows else new
    both = pd.concat([past, new])
    if _are_dated(past.index, step):
        return both if follows or new.index[0] > past.index[-1] else new
    is_fresh = _originals(both)[len(past) :] >= len(past)
    return new if new.index[is_fresh].dropna().isin(past.index).any() else both


def _are_dated(times: pd.DatetimeIndex, step: int | None) -> bool:
    """Whether these are only dates, so that the order of the rows tells the time of day."""
    return (step or DAY) < DAY and times.is_monotonic_increasing and times.is_normalized


def _gaps(seconds: Ints) -> Ints:
    return np.diff(seconds, prepend=seconds[:1])


def _in_order(times: pd.DatetimeIndex, wanted: Bools) -> tuple[Ints, Ints]:
    """The wanted rows that have a time, sorted by it; and those times."""
    rows = np.flatnonzero(wanted & times.notna())
    if 2 * times[rows].duplicated(keep=False).sum() > len(rows):
        raise OnlinefcError(
            "Most times here have several rows, so a filter or lag cannot follow them. "
            "Give one series at a time, with a time of its own for each row, "
            "or drop the times to take the rows as they stand."
        )
    seconds = to_seconds(times[rows])
    # When the clock goes back, the second hour stays after the first.
    newest = np.maximum.accumulate(seconds)
    seconds = np.where(times[rows].duplicated() & (newest - seconds < HOUR), newest, seconds)
    order = np.argsort(seconds, kind="stable")
    return rows[order], seconds[order]


def _originals(frame: pd.DataFrame) -> Ints:
    """For each row, the first that has its time and values."""
    if frame.index.is_unique:
        return np.arange(len(frame))
    whole = pd.DataFrame(dict(enumerate([frame.index, *(c.array for _, c in frame.items())])))
    digests = pd.util.hash_pandas_object(whole, index=False)
    _, first, which = np.unique(digests, return_index=True, return_inverse=True)
    return np.asarray(first[which])
