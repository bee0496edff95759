"""The list of values that were set aside."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.data.screening.case import Reason
from onlinefc.timebase import Grid


class Rejected(NamedTuple):
    row: int
    column: str
    value: float
    reason: Reason


def rejected_frame(rejected: Sequence[Rejected], grid: Grid) -> pd.DataFrame:
    ordered = sorted(rejected)
    return pd.DataFrame(
        {
            "time": grid.index(np.array([item.row for item in ordered], dtype=np.int64)),
            "column": pd.Series([item.column for item in ordered], dtype=str),
            "value": np.array([item.value for item in ordered], dtype=float),
        }
    )


def describe_rejected(rejected: Sequence[Rejected], grid: Grid) -> str:
    row, column, value, _ = min(rejected)
    return (
        f"Set aside {len(rejected):,} absurd value(s). "
        f"The first is {value:g} in {column!r} at {grid.stamp(row)}."
    )
