"""Reads columns block by block, and sets absurd values aside."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.table import Table
from onlinefc.engine.readings import screening
from onlinefc.timebase.grid import Grid


class Rejected(NamedTuple):
    row: int
    column: str
    value: float


class Screened(NamedTuple):
    values: Floats
    """(rows, columns)"""
    state: Floats
    is_complete: bool
    rejected: list[Rejected]


def screened(table: Table, columns: Ints, start: int, rows: int, state: Floats | None) -> Screened:
    """Some rows of some columns. The state is that after the rows before."""
    state = screening.new_state(len(columns)) if state is None else state.copy()
    assert state.shape == (len(columns), screening.SLOTS)  # the loop checks no index
    values = np.empty((rows, len(columns)))
    has_gaps, absurd = screening.screen(table.values, columns, start - table.first, state, values)
    rejected = []
    if absurd:
        raw = table.between(start, start + rows).values[columns].T
        rejected = [
            Rejected(start + row, table.names[columns[i]], float(raw[row, i]))
            for row, i in np.argwhere(np.isnan(values) & ~np.isnan(raw)).tolist()
        ]
    return Screened(values, state, not has_gaps, rejected)


def scorable(readings: Floats, step: int, reach: int) -> Bools:
    """Which of an output's raw readings count for scoring.

    They are on consecutive rows, `step` seconds apart, and `reach` is the longest horizon.
    """
    table = Table(0, ("",), np.ascontiguousarray(readings, dtype=float)[None])
    return ~np.isnan(screened(table, np.zeros(1, np.int64), 0, len(readings), None).values[:, 0])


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
    row, column, value = min(rejected)
    return (
        f"Set aside {len(rejected):,} absurd value(s). "
        f"The first is {value:g} in {column!r} at {grid.stamp(row)}."
    )
