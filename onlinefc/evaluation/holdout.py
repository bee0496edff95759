"""Rows that are kept from a model's choices, so that they can judge it."""

import pandas as pd

from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.timebase import describe


def holdout_start(data: ForecastData, output: str, length: int) -> pd.Timestamp:
    """The time that is `length` seconds before the newest reading."""
    last_rows = data.records.table.last_rows()
    if output not in last_rows:
        raise unknown("output", output, last_rows)
    start: pd.Timestamp = data.layout.grid.stamp(last_rows[output]) - pd.Timedelta(seconds=length)
    if start <= data.index[0]:
        raise OnlinefcError(
            f"Holding out {describe(length)} leaves no earlier rows: the data begin at "
            f"{data.index[0]}. Hold out less."
        )
    return start
