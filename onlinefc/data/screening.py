"""Reads a variable block by block, without the values that say nothing of the building."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.table import Table
from onlinefc.engine.readings import memory, screening
from onlinefc.timebase.durations import DAY
from onlinefc.timebase.grid import Grid

_NEW_STATE = memory.new_state()
_VERDICT_FIELDS = memory.VERDICT.itemsize // 8


class Rejected(NamedTuple):
    row: int
    column: str
    value: float
    reason: int = memory.ABSURD


class Doubts(NamedTuple):
    """Where the verdicts on a block call for hindsight. A *ruling* revises earlier verdicts."""

    rules_at_once: bool
    """Whether its first row brings a ruling."""
    settled_rows: int
    """How many of its rows come before any other ruling."""
    open_from: float
    """The first issue row that a ruling after the block may affect, or infinity."""

    @classmethod
    def joined(cls, parts: Iterable["Doubts"]) -> "Doubts":
        rules, settled, first = zip(*parts, strict=True)
        return cls(any(rules), min(settled), min(first))


class Span(NamedTuple):
    """Some issue rows."""

    start: int
    rows: int
    judged_at: int | None = None
    """A later issue row, with whose hindsight they are read."""


class Screened(NamedTuple):
    values: Floats
    """(rows, columns), in the variable's first unit."""
    state: Floats
    is_complete: bool
    rejected: list[Rejected]
    """What was set aside, but for the readings of a flat meter."""
    doubts: Doubts
    verdicts: NDArray[np.void] | None
    """For each row, unless every value stands as it came."""


class Screen:
    """Judges the columns of one variable.

    Attributes:
        role: OUTPUT, OBSERVED or FORESEEN.
        due: How many rows after its own a value is first used.
        ahead: How many rows before its own a value is read.
    """

    def __init__(self, columns: Ints, step: int, role: int, due: int = 0, ahead: int = 0) -> None:
        self.role, self.due, self.ahead = role, due, ahead
        self._columns, self._day = columns, DAY / step

    def extent(self, span: Span) -> int:
        """How many rows must be judged to read a span."""
        known = 0 if span.judged_at is None else span.judged_at + 1 - span.start
        return max(span.rows + self.ahead, known)

    def read(
        self,
        table: Table,
        span: Span,
        state: Floats | None,
        points: tuple[Ints, Floats] | None = None,
    ) -> Screened:
        """`state` is that after the rows before. `points` are more cells: places, and values."""
        state = _NEW_STATE if state is None else state
        assert state.shape == _NEW_STATE.shape and span.rows > 0  # the loops check no index
        first, extent = span.start - self.due, self.extent(span)
        values = np.empty((span.rows + self.ahead, len(self._columns)))
        extremes, after = np.empty((2, extent)), np.empty(len(state))
        has_gaps = screening.copy_cells(
            table.values, self._columns, first - table.first, values, extremes
        )
        if points is not None:
            screening.add_points(*points, extremes)
        judged = span.start + span.rows - 1 if span.judged_at is None else span.judged_at
        out = np.empty(extent * _VERDICT_FIELDS)
        is_changed, at_once, settled, open_from = screening.judge(
            extremes, first, span.rows, judged - self.due, self._day, self.role, state, after, out
        )
        doubts = Doubts(at_once, settled, open_from + self.due - self.ahead)
        if not is_changed:
            return Screened(values, after, not has_gaps, [], doubts, None)
        verdicts = out.view(memory.VERDICT)[: len(values)]
        kept, dropped = applied(verdicts[:, None], values)
        listed = np.argwhere(dropped & (verdicts["reason"] != memory.STUCK)[:, None]).tolist()
        names, reasons = [table.names[i] for i in self._columns], verdicts["reason"]
        rejected = [
            Rejected(first + row, names[i], float(values[row, i]), int(reasons[row]))
            for row, i in listed
        ]
        return Screened(kept, after, not (has_gaps or dropped.any()), rejected, doubts, verdicts)


def applied(verdicts: NDArray[np.void], raw: Floats) -> tuple[Floats, Bools]:
    """Raw values in the variable's first unit, and which of them are set aside."""
    dropped = (raw < verdicts["low"]) | (raw > verdicts["high"])
    return np.where(dropped, np.nan, (raw - verdicts["offset"]) / verdicts["scale"]), dropped


def hindsight_rows(step: int) -> int:
    """How far back a ruling may reach."""
    return max(memory.HINDSIGHT_DAYS, math.ceil(memory.HINDSIGHT_DAYS * DAY / step))


def screened_readings(readings: Floats, step: int, name: str = "") -> Screened:
    """An output's raw readings on consecutive rows, with the hindsight of all of them."""
    table = Table(0, (name,), np.ascontiguousarray(readings, dtype=float)[None])
    screen = Screen(np.zeros(1, np.int64), step, memory.OUTPUT)
    return screen.read(table, Span(0, max(1, len(readings))), None)


def scorable(readings: Floats, step: int, reach: int) -> Bools:
    """Which of an output's raw readings count for scoring.

    They are on consecutive rows, `step` seconds apart, and `reach` is the longest horizon.
    """
    return ~np.isnan(screened_readings(readings, step).values[: len(readings), 0])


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
