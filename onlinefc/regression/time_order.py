"""Puts a table's rows in their places in time, so that filters and lags follow the clock."""

import logging
from contextlib import suppress
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Ints
from onlinefc.data import last_of_each
from onlinefc.data.files import may_come_twice, times_in
from onlinefc.errors import OnlinefcError
from onlinefc.regression.limits import check_memory
from onlinefc.timebase import (
    HOUR,
    commonest_step,
    from_wall,
    name_of,
    parse_stamps,
    time_column,
    to_index,
    to_seconds,
)
from onlinefc.transforms import MAX_LAG

logger = logging.getLogger("onlinefc")

_OFF_STEP = 0.15  # so that months, and days on which the clock changes, are one step each


class Spaced(NamedTuple):
    """A table with one row for each step of time. Where it has times, its first row is empty."""

    frame: pd.DataFrame
    places: Ints  # where each of the given rows went; 0 for one with no time
    revised: Bools  # the given rows that a later row for the same time has changed


def by_time(frame: pd.DataFrame) -> pd.DataFrame:
    """The table under its times, if it has any where `ForecastData` or `read_csv` would look."""
    times = frame.index
    with suppress(OnlinefcError):
        name = time_column(frame, None)
        times = parse_stamps(times if name is None else frame[name])
    # Dates that repeat may have their hours in another column.
    if not isinstance(times, pd.DatetimeIndex) or (not times.is_unique and times.is_normalized):
        found = times_in(frame)
        times = times if found is None else found
    return frame if times is frame.index else frame.set_axis(times)


def in_time_order(series: "pd.Series[float]") -> "pd.Series[float]":
    """The series sorted by time, if each value has a time of its own."""
    is_timed = isinstance(series.index, pd.DatetimeIndex) and series.index.is_unique
    return series.sort_index() if is_timed else series


def step_of(frame: pd.DataFrame) -> int | None:
    """The seconds between rows, if they have times that are regular but for gaps."""
    times = frame.index
    if not isinstance(times, pd.DatetimeIndex) or times.nunique() < 2:
        return None
    seconds = np.unique(to_seconds(times.dropna()))
    gaps = np.diff(seconds)
    step = commonest_step(seconds) or (int(np.median(gaps)) if len(gaps) else None)
    if step is None or np.mean(np.abs(gaps / step - np.rint(gaps / step)) < _OFF_STEP) < 0.9:
        return None
    return step


def spaced(frame: pd.DataFrame, step: int | None) -> Spaced:
    """The rows by time, with an empty one for each step that is missing.

    Rows for one time share a place, where each column has its last value that is not missing.
    """
    times, revised = frame.index, np.zeros(len(frame), dtype=bool)
    if not isinstance(times, pd.DatetimeIndex):
        return Spaced(frame, np.arange(len(frame)), revised)
    rows, present = np.flatnonzero(times.notna()), frame.notna().to_numpy()
    keys = _sort_keys(frame.iloc[rows])
    # Row numbers stand for the cells, so that text and categories merge as numbers do.
    numbers = np.vstack([rows, np.where(present[rows].T, rows, np.nan)])
    distinct, latest, _ = last_of_each(keys, numbers)
    seconds = np.maximum.accumulate(to_seconds(times)[latest[0].astype(np.int64)])
    advances = np.rint(np.diff(seconds, prepend=seconds[:1]) / (step or np.inf))
    filled = np.cumsum(advances.clip(1, MAX_LAG + 1)).astype(np.int64)
    length = int(filled.max(initial=0)) + 1
    check_memory(18 * length * (1 + frame.shape[1]), "These times", "Remove the stray ones.")
    sources = np.full((len(latest), length), -1)
    sources[:, filled] = np.nan_to_num(latest, nan=-1)
    columns = {
        name: column.reset_index(drop=True).reindex(source).array
        for (name, column), source in zip(frame.items(), sources[1:], strict=True)
    }
    table = pd.DataFrame(columns, pd.Index(times.array.take(sources[0], allow_fill=True)))
    places = np.zeros(len(frame), dtype=np.int64)
    places[rows] = filled[np.searchsorted(distinct, keys)]
    if len(distinct) < len(rows):
        given, kept = (
            _rounded(t).to_numpy(object, copy=True, na_value=np.nan)
            for t in (frame, table.iloc[places])
        )
        revised = ((given != kept) & present).any(axis=1) & (places > 0)
    if 2 * len(np.unique(places[revised])) > len(distinct):
        raise OnlinefcError(
            "Most times here have several rows, so a filter or lag cannot follow them. "
            "Give one series at a time, with a time of its own for each row, "
            "or drop the times to take the rows as they stand."
        )
    return Spaced(table, places, revised)


def without_revised(table: Spaced) -> Ints:
    """The places to fit on. A row that has been revised gets the empty one."""
    if table.revised.any():
        places = table.places[table.revised]
        logger.warning(
            "%d time(s) have rows that differ, the first being %s. The later row is used.",
            *(len(np.unique(places)), table.frame.index[places.min()]),
        )
    return np.where(table.revised, 0, table.places)


def among(past: pd.DataFrame, new: pd.DataFrame, step: int | None, follows: bool) -> pd.DataFrame:
    """The new rows after the past ones if they are of one series, and else alone.

    Where times cannot tell, `follows` does.
    """
    if not len(new):
        return new
    if not (isinstance(past.index, pd.DatetimeIndex) and isinstance(new.index, pd.DatetimeIndex)):
        return pd.concat([spaced(past, step).frame, new], ignore_index=True) if follows else new
    both = pd.concat([past, new])
    is_fresh = _originals(both)[len(past) :] >= len(past)
    return new if new.index[is_fresh].dropna().isin(past.index).any() else both


def days_later(times: pd.DatetimeIndex, days: int, zone: tzinfo | None) -> pd.DatetimeIndex:
    """The same times of day, so many days on, on the clock of `zone`."""
    wall = times.tz_localize(None) + pd.Timedelta(days=days)
    if zone is None:
        return wall
    tz = name_of(zone)
    seconds = np.where(wall.notna(), to_seconds(wall), 0)
    return pd.DatetimeIndex(to_index(from_wall(seconds, tz), tz).where(wall.notna()))


def _sort_keys(frame: pd.DataFrame) -> Ints:
    """Numbers that rise with time, and are equal for the rows of one time."""
    times = pd.DatetimeIndex(frame.index)
    if times.tz is not None or times.is_unique:
        return np.asarray(times.array.view("i8"), dtype=np.int64)
    # With no zone, the hour after the clock goes back has the stamps of the hour before.
    wall, originals = to_seconds(times), _originals(frame)
    again = times.duplicated() & (originals == np.arange(len(frame)))
    again[again] = may_come_twice(wall[again])
    return np.asarray(((2 * (wall // HOUR) + again) * HOUR + wall % HOUR)[originals])


def _originals(frame: pd.DataFrame) -> Ints:
    """For each row, the first that has its time and values."""
    if frame.index.is_unique:
        return np.arange(len(frame))
    cells = (column.array for _, column in _rounded(frame).items())
    whole = pd.DataFrame(dict(enumerate([frame.index, *cells])))
    digests = pd.util.hash_pandas_object(whole, index=False)
    _, first, which = np.unique(digests, return_index=True, return_inverse=True)
    return np.asarray(first[which])


def _rounded(frame: pd.DataFrame) -> pd.DataFrame:
    """To nine significant digits: a mean that was taken in another order is the same value."""
    rounded = frame.copy()
    for position in np.flatnonzero(frame.dtypes == np.float64).tolist():
        fractions, exponents = np.frexp(frame.iloc[:, position].to_numpy())
        rounded.isetitem(position, np.ldexp(fractions.round(9), exponents))
    return rounded
