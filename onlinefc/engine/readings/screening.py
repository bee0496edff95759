"""The loops that pass a variable's ordinary values. `data.screening` judges the few others.

That judgement is plain Python, which takes no time to compile. It calls the pieces here too.
`day` is the number of rows in a day.
"""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined
from onlinefc.engine.lanes import WIDTH as W
from onlinefc.engine.lanes import (
    any_above,
    gather,
    if_number,
    larger,
    load,
    prefetch,
    smaller,
    splat,
    store,
)
from onlinefc.engine.readings.memory import (
    FORESEEN,
    HINDSIGHT_DAYS,
    HOURS,
    OUTPUT,
    Record,
)
from onlinefc.engine.readings.streaks import keep_watch, turn_to, unlikeness

HIGHEST_NO_DATA_CODE = -99.0
TINY_SHARE, FALLEN_SHARE = 0.01, 0.05
RARE_ZEROS = 0.02
LEAST_JUMP = 12.0
_JUMP_RATIO, _BACK_RATIO = 1.5, 3.0
_HOTTEST = 600.0  # in tenths of a degree
LUMP_RATIO = 1.5
OPENING_DAYS = 3
LEAST_CHANGES = 4
_LEAST_RANGES, _EARLY_RANGES, _EARLY_GROWTH = 5.0, 1000.0, 500.0
_NIL = 1e-30  # what decays toward zero itself would reach the slow subnormal numbers
_HIGH_RATIO = 1.5
_ALWAYS_ON = 0.05  # the least that an hour has lately had, as a share of its mean
_HABIT_DAYS = 400  # a boiler that was off last summer may be off again
# How much of the past is given up each day.
_MEAN_RATE, _ENVELOPE_RATE = 0.15, 0.03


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
    rows, width, length = extremes.shape[1], len(columns), table.shape[1]
    places = np.empty(width, np.int64)
    for i in range(width):
        places[i] = columns[i] * length + start
    has_gaps, row, whole = False, 0, width - width % W
    while row < rows:
        if start + row >= 0 and row + W <= min(len(out), length - start):  # W rows at once
            least, greatest, gaps = splat(np.inf), splat(-np.inf), splat(0.0)
            for i in range(width):
                prefetch(table, places[i] + row + 3 * W)
                cells = load(table, places[i] + row)
                least, greatest = smaller(cells, least), larger(cells, greatest)
                gaps = if_number(cells, gaps, 1.0)
            store(extremes, row, least)
            store(extremes, rows + row, greatest)
            has_gaps |= any_above(gaps, 0.0)
            for each in range(row, row + W):
                for i in range(0, whole, W):
                    store(out, each * width + i, gather(table, each, places, i))
                for i in range(whole, width):
                    out[each, i] = table[columns[i], start + each]
            row += W
        else:
            low, high = np.inf, -np.inf
            for i in range(width):
                x = table[columns[i], start + row] if 0 <= start + row < length else np.nan
                low, high, has_gaps = min(low, x), max(high, x), has_gaps or x != x
                if row < len(out):
                    out[row, i] = x
            extremes[0, row], extremes[1, row] = low, high
            row += 1
    return has_gaps


@compiled
def pass_ordinary(
    extremes: Floats, first: int, place: int, stop: int, day: float, role: int, state: Record
) -> tuple[int, float]:
    """Take the rows from `place` up to `stop` into the state, for as long as they are ordinary.

    The place 0 is the row `first`. Gives the place reached, and the first row that a ruling from
    there on may revise, or infinity.
    """
    memory = state[0]
    usual, flat, stretch, unit = memory.usual, memory.flat, memory.stretch, memory.unit
    is_calm = stretch.direction == 0 and flat.suspect_from == np.inf
    while is_calm and place < stop and first + place < memory.watch.due:
        row, lowest, raw = first + place, extremes[0, place], extremes[1, place]
        hour = turn_to(memory, row, day)
        if lowest <= raw:
            least, x = (lowest - unit.offset) / unit.scale, (raw - unit.offset) / unit.scale
            unlike = unlikeness(memory.watch, row, day, role, x)
            if unlike and row < unit.settled_row:
                break
            if not (usual.low <= least and x <= usual.high):
                is_code = lowest <= HIGHEST_NO_DATA_CODE and least < usual.low
                if is_code or is_far(usual, least) or is_far(usual, x):
                    break
            if oddness(memory, row, hour, day, role, x):
                break
            if role != OUTPUT and has_jumped(usual, unit, day, x):
                break
            if role != FORESEEN:
                if row - usual.last_row > 1 and abs(x) > LUMP_RATIO * max(usual.high, -usual.low):
                    break
                if is_no_habit(memory, row, day, role, raw):
                    break
                count_repeat(memory, row, hour, day, raw)
            keep_watch(memory, row, hour, day, unlike, x)
            learn(usual, row, hour, day, least, x)
        place += 1
    row, open_from = first + place - 1, min(flat.suspect_from, memory.watch.start)
    if stretch.direction:
        open_from = min(open_from, stretch.start)
    if memory.earlier.runs and row - memory.earlier.start <= HINDSIGHT_DAYS * max(day, 1.0):
        open_from = min(open_from, memory.earlier.start)
    if stretch.is_opening or row - usual.first_row <= OPENING_DAYS * max(day, 1.0):
        open_from = min(open_from, usual.first_row)
    return place, open_from


@inlined
def learn(usual: Record, row: int, hour: int, day: float, least: float, x: float) -> None:
    """Take in a row whose cells run from `least` to `x`."""
    usual.count += 1
    rate = _MEAN_RATE / max(day, 2.0)
    if rate * usual.count < 1:
        rate = 1 / usual.count
    if usual.count > 1:
        step = abs(x - usual.last)
        usual.changes += step > 0
        usual.step += rate * (step - usual.step)
        usual.squared_step += rate * (step * step - usual.squared_step)
        usual.largest_step = max(step, usual.largest_step * (1 - 0.1 * rate))
    usual.mean += rate * (x - usual.mean)
    usual.variance += rate * ((x - usual.mean) * (x - usual.mean) - usual.variance)
    usual.zeros += rate * ((1.0 if x == 0 else _NIL) - usual.zeros)
    usual.low, usual.high = min(usual.low, least), max(usual.high, x)
    usual.last, usual.last_row = x, row
    if x != 0 and usual.first_row != usual.first_row:
        usual.first_row = row

    size, share = abs(x), min(1.0, HOURS / day)
    floors, means, ceilings = usual.floors, usual.means, usual.ceilings
    if means[hour] != means[hour]:
        floors[hour] = means[hour] = ceilings[hour] = size
    means[hour] += _MEAN_RATE * share * (size - means[hour])
    floors[hour] = min(size, floors[hour] + _ENVELOPE_RATE * share * (size - floors[hour]))
    ceilings[hour] = max(size, ceilings[hour] + _ENVELOPE_RATE * share * (size - ceilings[hour]))


@inlined
def is_far(usual: Record, x: float) -> bool:
    """Whether a value is too far from the usual to be used before something speaks for it."""
    if usual.low <= x <= usual.high or usual.count == 0:
        return False
    if usual.changes < LEAST_CHANGES:
        return bool(abs(x) > _EARLY_GROWTH * max(usual.high, -usual.low))
    ranges = max(_LEAST_RANGES, _EARLY_RANGES / usual.changes)
    return bool(max(usual.low - x, x - usual.high) > ranges * (usual.high - usual.low))


@inlined
def has_jumped(usual: Record, unit: Record, day: float, x: float) -> bool:
    """Whether what may be a temperature has made a step far larger than any before."""
    jump = abs(x - usual.last)
    # The way back from tenths is no larger a step than the temperature is from zero.
    may_be_back = usual.last_row < unit.settled_row and abs(x) < abs(usual.last) / 4
    if not jump > (_BACK_RATIO * usual.step if may_be_back else _JUMP_RATIO * usual.largest_step):
        return False
    # It takes a day to know the steps of hours, and a week those of days or of daily runs.
    if usual.changes < (HOURS if usual.last_row - usual.first_row < 3 * day else 7):
        return False
    return bool(jump * unit.scale >= LEAST_JUMP and usual.high * unit.scale < _HOTTEST)


@inlined
def oddness(memory: Record, row: int, hour: int, day: float, role: int, x: float) -> int:
    """1 for a size well above all before, -1 for one that has all but vanished, and else 0."""
    usual = memory.usual
    size, age = abs(x), (row - usual.first_row) * (1 / max(day, 1.0))
    if age <= OPENING_DAYS and 0 < size < TINY_SHARE * max(usual.high, -usual.low):
        return -1
    if age >= 2 and size > _HIGH_RATIO * memory.watch.largest:
        return 1
    is_sudden = 0 < size < min(FALLEN_SHARE * abs(usual.last), TINY_SHARE * usual.means[hour])
    is_steady = role == OUTPUT and usual.zeros < RARE_ZEROS and usual.low >= 0
    return -1 if is_sudden and is_steady and age >= 7 else 0


@inlined
def is_no_habit(memory: Record, row: int, day: float, role: int, raw: float) -> bool:
    """Whether this value would make a run of equal ones longer than the longest so far."""
    flat, kind = memory.flat, int(raw != 0)
    count, longest = flat.count + 1 if raw == flat.value else 1.0, flat.longest[kind]
    # A load that has rested for a day may rest for any time.
    if count <= max(longest, float(kind)) or longest >= max(day, 2.0):
        return False
    # Until a week has been seen, zeros, or a rest like each night's, may be a weekend.
    days = 7 if raw == 0 or longest >= max(day / 4, 2.0) else OPENING_DAYS
    is_known = row - count - memory.usual.first_row >= days * max(day, 2.0)
    return bool(is_known and (raw != 0 or role == OUTPUT))


@inlined
def count_repeat(memory: Record, row: int, hour: int, day: float, raw: float) -> None:
    """Add a value to its run. A run that it ends has been accepted, unless its count is 0."""
    flat, usual = memory.flat, memory.usual
    if raw != flat.value:
        kind, longest = int(flat.value != 0), flat.longest
        if row - flat.longest_row[kind] > _HABIT_DAYS * day:
            longest[kind] = 0
        if 2 * flat.count > longest[kind]:
            longest[kind], flat.longest_row[kind] = max(flat.count, longest[kind]), row
        flat.value, flat.start, flat.count, flat.telling = raw, row, 0, 0
    flat.count += 1
    flat.telling += usual.floors[hour] > _ALWAYS_ON * usual.means[hour]
