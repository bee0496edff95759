"""Tomorrow, as a period on the local clock."""

import numpy as np

from onlinefc.errors import OnlinefcError
from onlinefc.timebase.durations import DAY, describe
from onlinefc.timebase.grid import Grid
from onlinefc.timebase.zones import from_wall

TOMORROW = "tomorrow"
HORIZONS_TO_COVER = "3d"
"""Whole days, as rows may be daily. Two are an hour short before the clock goes back."""


def tomorrow(grid: Grid, row: int, days_back: int) -> tuple[int, int]:
    """(start, end] in seconds: the local day after that of a row, with its 23 to 25 hours.

    A daily row is stamped with its own date, unless `days_back` is 1.
    """
    if grid.step > DAY:
        raise OnlinefcError(f"Rows of {describe(grid.step)} are too long to forecast tomorrow by.")
    if grid.step == DAY:
        start, end = grid.times(row + days_back + np.arange(2)).tolist()
    else:
        today = grid.wall(np.array([row])) // DAY
        start, end = from_wall((today + np.arange(1, 3)) * DAY, grid.tz).tolist()
    return start, end
