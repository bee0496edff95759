"""The loops that judge a variable's raw values before any model sees them.

A verdict is provisional. A later row may bring a *ruling*, which revises earlier verdicts.
"""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined
from onlinefc.engine.readings import flat_runs, stretches
from onlinefc.engine.readings.codes import HIGHEST_NO_DATA_CODE, means_no_data
from onlinefc.engine.readings.memory import (
    CODE,
    CURSOR,
    FORESEEN,
    HINDSIGHT_DAYS,
    HOURS,
    MEMORY,
    ODD,
    QUARTERS,
    STUCK,
    VERDICT,
    Record,
    rows_in,
    set_aside,
)

_TILE = 64


@compiled
def copy_finite(source: Floats, out: Floats) -> None:
    for i in range(len(source)):
        out[i] = source[i] if abs(source[i]) < np.inf else np.nan


@compiled
def copy_cells(table: Floats, columns: Ints, start: int, out: Floats, extremes: Floats) -> bool:
    """Copy columns of `table` (columns, rows) to `out` (rows, columns), and say if it has gaps.

    `extremes` (2, rows) gets each row's least and greatest cell, and may have more rows than
    `out`. Rows outside the table are missing.
    """
    rows = extremes.shape[1]
    begin = min(max(0, -start), rows)
    end = max(begin, min(rows, table.shape[1] - start))
    extremes[0], extremes[1] = np.inf, -np.inf
    out[:begin], out[end:] = np.nan, np.nan
    missing = 0
    for first in range(begin, end, _TILE):
        stop = min(first + _TILE, end)
        least, greatest, tile = extremes[0, first:stop], extremes[1, first:stop], out[first:stop]
        for i in range(len(columns)):
            cells = table[columns[i], start + first : start + stop]
            for row in range(len(cells)):
                x = cells[row]
                least[row] = x if x < least[row] else least[row]
                greatest[row] = x if x > greatest[row] else greatest[row]
                missing += x != x
            for row in range(len(tile)):
                tile[row, i] = cells[row]
    return missing > 0 or (len(columns) > 0 and (begin > 0 or end < len(out)))


@compiled
def add_points(places: Ints, values: Floats, extremes: Floats) -> None:
    """Count values among the cells of the rows at `places`."""
    for i in range(len(values)):
        if values[i] == values[i]:
            extremes[0, places[i]] = min(extremes[0, places[i]], values[i])
            extremes[1, places[i]] = max(extremes[1, places[i]], values[i])


@compiled
def judge(
    extremes: Floats,
    first: int,
    rows: int,
    judged: int,
    day: float,
    role: int,
    state: Floats,
    after: Floats,
    out: Floats,
) -> tuple[bool, bool, int, float]:
    """Write a verdict in `out` for each row of `extremes`, which begin at the row `first`.

    `after` gets the state after `rows` of them. Rulings up to the row `judged` revise the
    verdicts, and `day` is the rows in a day. Gives: whether any value is to be dropped or
    converted; whether the first row brings a ruling; the place of the next one, or `rows`; and
    the first row that a ruling after these `rows` may revise, or infinity.
    """
    working, verdicts = state.copy(), out.view(VERDICT)
    memory, at = working.view(MEMORY)[0], np.zeros(1, CURSOR)[0]
    at.day, at.role, at.judged = day, role, judged
    at.hindsight = rows_in(at, HOURS * HINDSIGHT_DAYS, HINDSIGHT_DAYS)
    rules_at_once, next_ruling, open_from = False, rows, np.inf
    per_day = max(1, round(day))
    moment, weekday = first % per_day, first // per_day % 7
    for place in range(len(verdicts)):
        at.row, at.place, at.revised = first + place, place, np.inf
        at.hour = int((moment + 0.01) * (HOURS / per_day))
        at.quarter = weekday * (QUARTERS // 7) + at.hour * (QUARTERS // 7) // HOURS
        verdicts[place].least, verdicts[place].greatest = extremes[0, place], extremes[1, place]
        _judge_row(memory, at, verdicts)
        if at.revised < at.row:
            if place >= rows:
                open_from = min(open_from, at.revised)
            elif place:
                next_ruling = min(next_ruling, place)
            else:
                rules_at_once = True
        if place == rows - 1:
            for slot in range(len(after)):
                after[slot] = working[slot]
        moment += 1
        if moment == per_day:
            moment, weekday = 0, (weekday + 1) % 7
    is_changed = False
    for verdict in verdicts:
        is_changed |= verdict.reason > ODD or verdict.scale != 1 or verdict.offset != 0
    return is_changed, rules_at_once, next_ruling, min(open_from, stretches.open_from(memory, at))


@inlined
def _judge_row(memory: Record, at: Record, verdicts: Record) -> None:
    verdict, unit = verdicts[at.place], memory.unit
    verdict.low, verdict.high, verdict.reason = -np.inf, np.inf, 0
    verdict.scale, verdict.offset = unit.scale, unit.offset
    stretches.expire(memory, at)
    flat_runs.expire(memory, at)
    if verdict.least > verdict.greatest:  # the row is missing
        if memory.flat.is_withheld:
            set_aside(verdict, STUCK)
        return
    if verdict.least <= HIGHEST_NO_DATA_CODE:
        lowest = memory.usual.low * unit.scale + unit.offset
        if means_no_data(verdict.greatest, lowest):
            set_aside(verdict, CODE)
            return
        if means_no_data(verdict.least, lowest):
            verdict.low, verdict.reason = HIGHEST_NO_DATA_CODE + 1, CODE
            verdict.least = verdict.greatest
    least, x = verdict.least, verdict.greatest
    if unit.scale != 1 or unit.offset != 0:
        least, x = (least - unit.offset) / unit.scale, (x - unit.offset) / unit.scale
    # A user may well hold a forecast of the weather at one value.
    if at.role == FORESEEN or not flat_runs.has_judged(memory, at, verdicts, x):
        stretches.judge(memory, at, verdicts, least, x)
