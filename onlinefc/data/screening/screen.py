"""Reads a variable block by block, without the values that say nothing of the building."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.screening import codes, findings, flat_runs, rulings, stretches, watch
from onlinefc.data.screening.case import FLAT_REASONS, Case, Reason, Verdicts
from onlinefc.data.screening.rejected import Rejected
from onlinefc.data.table import Table
from onlinefc.engine.readings import memory
from onlinefc.engine.readings.screening import copy_cells, pass_ordinary
from onlinefc.timebase import DAY

_NEW_STATE = memory.new_state()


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
    is_tentative: bool = False
    """Whether they will be read again, up to it, if a ruling comes after the first."""


class Screened(NamedTuple):
    values: Floats
    """(rows, columns), in the variable's first unit."""
    state: Floats
    is_complete: bool
    rejected: list[Rejected]
    """What was set aside, but for the readings of a flat meter."""
    doubts: Doubts
    verdicts: Verdicts | None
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

    def cells(self, table: Table, span: Span) -> Floats:
        """All of the table that is judged to read a span."""
        first = span.start - self.due
        stop = first + self.extent(span)
        if table.first <= first and stop <= table.stop:
            return table.values[self._columns, first - table.first : stop - table.first]
        return table.between(first, stop).values[self._columns]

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
        first, rows, extent = span.start - self.due, span.rows, self.extent(span)
        values = np.empty((rows + self.ahead, len(self._columns)))
        extremes = np.empty((2, extent))
        has_gaps = copy_cells(table.values, self._columns, first - table.first, values, extremes)
        if points is not None:
            np.fmin.at(extremes[0], *points)
            np.fmax.at(extremes[1], *points)
        after = later = state.copy()
        place, open_from = self._pass(extremes, first, 0, rows, after)
        if place == rows < extent:
            later = after.copy()
            place, open_from = self._pass(extremes, first, rows, extent, later)
        if place == extent and findings.has_first_unit(state):
            doubts = Doubts(False, rows, open_from + self.due - self.ahead)
            return Screened(values, after, not has_gaps, [], doubts, None)

        judged = span.start + rows - 1 if span.judged_at is None else span.judged_at
        case = Case(extremes, first, judged - self.due, self._day, self.role, later)
        if place < rows:
            open_from = self._judge(case, extremes, first, place, rows, later, span.is_tentative)
            # Rows that will be read again have been judged only up to their first ruling.
            is_cut = span.is_tentative and max(case.rulings, default=first) > first
            place = extent if is_cut else rows
            after = later.copy()
        if place < extent:
            open_from = self._judge(case, extremes, first, place, extent, later, False)
        doubts = self._doubts(case.rulings, first, rows, open_from)
        if (verdicts := case.verdicts(len(values))) is None:
            return Screened(values, after, not has_gaps, [], doubts, None)
        kept, dropped = verdicts.applied(values, np.arange(len(values))[:, None])
        names, reasons = [table.names[i] for i in self._columns], verdicts.reason
        is_listed = dropped | (reasons == Reason.RESCALED)[:, None]
        rejected = [
            Rejected(first + row, names[i], float(values[row, i]), Reason(int(reasons[row])))
            for row, i in np.argwhere(is_listed & ~np.isin(reasons, FLAT_REASONS)[:, None]).tolist()
        ]
        return Screened(kept, after, not (has_gaps or dropped.any()), rejected, doubts, verdicts)

    def _pass(
        self, extremes: Floats, first: int, place: int, stop: int, state: Floats
    ) -> tuple[int, float]:
        return pass_ordinary(
            extremes, first, place, stop, self._day, self.role, np.frombuffer(state, memory.MEMORY)
        )

    def _judge(
        self,
        case: Case,
        extremes: Floats,
        first: int,
        place: int,
        stop: int,
        state: Floats,
        may_stop: bool,
    ) -> float:
        """From a row that is not ordinary up to `stop`. Gives the first row that is then open."""
        while True:
            case.turn_to(first + place)
            _judge_row(case)
            if may_stop and place and case.row in case.rulings:
                return case.rulings[case.row]
            place, open_from = self._pass(extremes, first, place + 1, stop, state)
            if place == stop:
                return open_from

    def _doubts(self, ruled: dict[int, int], first: int, rows: int, open_from: float) -> Doubts:
        within = [row - first for row in ruled if first < row < first + rows]
        later = [start for row, start in ruled.items() if row >= first + rows]
        open_from = min([open_from, *later]) + self.due - self.ahead
        return Doubts(ruled.get(first, first) < first, min(within, default=rows), open_from)


def _judge_row(case: Case) -> None:
    verdict, unit = case.verdict, case.unit
    rulings.expire(case)
    flat_runs.expire(case)
    if verdict.least > verdict.greatest:  # the row is missing
        if case.flat.is_withheld:
            verdict.set_aside(flat_runs.reason_for(case))
    elif not codes.has_judged(case):
        least, x = ((raw - unit.offset) / unit.scale for raw in (verdict.least, verdict.greatest))
        # A user may well hold a forecast of the weather at one value.
        if case.role == memory.FORESEEN or not flat_runs.has_judged(case, x):
            watch.note(case, x)
            stretches.judge(case, least, x)
    watch.weigh(case)


def hindsight_rows(step: int) -> int:
    """How far back a ruling may reach."""
    return max(memory.HINDSIGHT_DAYS, math.ceil(memory.HINDSIGHT_DAYS * DAY / step))


def screened_readings(readings: Floats, step: int, name: str = "") -> Screened:
    """An output's readings, on consecutive rows, as they count for scoring in hindsight."""
    table = Table(0, (name,), np.ascontiguousarray(readings, dtype=float)[None])
    screen = Screen(np.zeros(1, np.int64), step, memory.OUTPUT)
    found = screen.read(table, Span(0, max(1, len(readings))), None)
    if found.verdicts is not None:
        found.values[found.verdicts.reason == Reason.RESCALED] = np.nan
    return found


def scorable(readings: Floats, step: int) -> Bools:
    """Which of an output's raw readings, on consecutive rows, count for scoring."""
    return ~np.isnan(screened_readings(readings, step).values[: len(readings), 0])
