"""Evaluation on a plain table's own rows, with no grid and no horizons."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data import day_flags, read_column
from onlinefc.errors import named_twice
from onlinefc.timebase import OWN_DAY_COLUMNS, Calendar
from onlinefc.transforms import Columns, Context, Kind


def context_of(
    frame: pd.DataFrame,
    names: Iterable[str] | None = None,
    *,
    calendar: Calendar | None = None,
    origin: pd.Timestamp | None = None,
) -> Context:
    """A context in which each column is observed, and a DatetimeIndex gives the calendar.

    `names` limits the columns read. `elapsed` counts from `origin`, by default the first time.
    """
    wanted = None if names is None else set(names)
    variables: dict[str, Columns] = {}
    labels: dict[float, str] = {}
    for name, column in frame.items():
        if wanted is None or str(name) in wanted:
            if str(name) in variables:
                raise named_twice(name)
            values, found = read_column(column)
            variables[str(name)] = Columns.of(values, Kind.OBSERVED, is_text=found is not None)
            labels |= found or {}
    index = frame.index

    def clock(name: str, start: int, stop: int) -> Floats:
        assert isinstance(index, pd.DatetimeIndex)
        wall = index.tz_localize(None).to_numpy().astype("datetime64[s]").astype(np.int64)
        wall = np.where(index.isna(), wall.max(initial=0), wall)  # any year that has a calendar
        since = (index - (index.min() if origin is None else origin)).total_seconds().to_numpy()
        given = [column for column in OWN_DAY_COLUMNS if column in frame]
        own = {c: day_flags(frame[c], c) for c in given} if name in OWN_DAY_COLUMNS else {}
        values = (calendar or Calendar()).values(name, wall, lambda: since, own)
        return np.where(index.isna(), np.nan, values)[start:stop]

    return Context(
        start=0,
        rows=len(frame),
        horizons=np.zeros(1, dtype=np.int64),
        variables=variables,
        clock=clock if isinstance(index, pd.DatetimeIndex) else None,
        labels=labels,
    )
