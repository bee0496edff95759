"""Which rows a period selects."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools
from onlinefc.errors import OnlinefcError
from onlinefc.timebase.grid import Grid
from onlinefc.timebase.stamps import Time, moment
from onlinefc.timebase.zones import from_wall, to_seconds

Period: TypeAlias = "Time | Sequence[Time | None] | Sequence[bool] | Bools | pd.Series[Any]"


def period_mask(period: Period, grid: Grid, rows: int) -> Bools:
    """`(start, end]`, either of which may be None; the rows after one time; or a boolean mask."""
    times = grid.times(np.arange(rows))
    if isinstance(period, pd.Series) and isinstance(period.index, pd.DatetimeIndex):
        if period.dtype.kind != "b":
            raise OnlinefcError("A period given as a Series must hold True and False.")
        chosen = to_seconds(period.index[period.to_numpy(dtype=bool, na_value=False)])
        return np.isin(times, chosen if period.index.tz else from_wall(chosen, grid.tz))
    given: Any = period
    if np.ndim(given) == 0:
        given = (given, None)
    elif np.asarray(given).dtype == bool:
        if np.shape(given) != (rows,):
            raise OnlinefcError(
                f"The mask has {len(given):,} values, and the grid has {rows:,} rows. "
                "Build it from data.to_frame(), or give the period as (start, end)."
            )
        return np.array(given)
    if len(given) != 2:
        raise OnlinefcError("A period is (start, end), one time, or a mask of True and False.")
    start, end = given
    mask = np.ones(rows, dtype=bool)
    if start is not None:
        mask &= times > moment(start, grid.tz)
    if end is not None:
        mask &= times <= moment(end, grid.tz)
    return mask
