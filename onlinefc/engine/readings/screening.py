"""Loops that clean raw values before any model sees them."""

from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import aside, compiled, inlined
from onlinefc.engine.lanes import WIDTH as W
from onlinefc.engine.lanes import (
    all_within,
    any_above,
    any_nan,
    gather,
    if_above,
    if_number,
    larger,
    load,
    magnitude,
    store,
)

_LOW, _HIGH, _LAST, _CHANGES, _STREAK, _REFUSED, _CREDIBLE, _PATIENCE, SLOTS = range(9)
_LEAST_CHANGES = 4
_LEAST_RANGES = 5.0
_EARLY_RANGES = 1000.0
_SETTLED = _EARLY_RANGES / _LEAST_RANGES
_TO_ACCEPT = 4
_CREDIBLE_GROWTH = 100.0
_EARLY_GROWTH = 500.0
_WITNESSES = 24
_ROWS_OF_PATIENCE = 170  # a weekly event in hourly rows comes again within this
NO_DATA_CODES = (-999.0, -999.9, -9999.0, -9999.9, -99999.0)
_FULL_SCALE_CODES = (999.0, 999.9, 9999.0, 9999.9, 99999.0, *(2.0**n - 1 for n in (15, 16, 31, 32)))


def new_state(columns: int) -> Floats:
    state = np.zeros((columns, SLOTS))
    state[:, :3] = np.inf, -np.inf, np.nan
    return state


@compiled
def copy_finite(source: Floats, out: Floats) -> None:
    for i in range(len(source)):
        out[i] = source[i] if abs(source[i]) < np.inf else np.nan


@compiled
def screen(
    table: Floats, columns: Ints, start: int, state: Floats, out: Floats
) -> tuple[bool, bool]:
    """Copy columns of `table` (columns, rows) to `out` (rows, columns), without absurd values.

    Rows outside the table are missing. Says whether `out` has gaps, and whether any was absurd.
    """
    rows = len(out)
    begin = min(max(0, -start), rows)
    end = max(begin, min(rows, table.shape[1] - start))
    for i in range(len(columns)):
        for row in range(begin):
            out[row, i] = np.nan
        for row in range(end, rows):
            out[row, i] = np.nan
    has_gaps, found_absurd = end - begin < rows and len(columns) > 0, False
    places, memory, row_values = np.empty(W, np.int64), np.empty(SLOTS * W), np.empty(W)
    for first in range(0, len(columns), W):
        width = min(W, len(columns) - first)
        for i in range(W):
            lane = first + min(i, width - 1)  # spare lanes repeat the last one
            places[i] = columns[lane] * table.shape[1] + start
            for slot in range(SLOTS):
                memory[slot * W + i] = state[lane, slot]
        is_calm = False
        for row in range(begin, end):
            x = gather(table, row, places, 0)
            if not (is_calm and all_within(load(memory, _LOW * W), x, load(memory, _HIGH * W))):
                store(row_values, 0, x)
                found_absurd |= _judge(row_values, memory, table, places, row)
                x = load(row_values, 0)
                has_gaps |= any_nan(x)
                is_calm = _remember(x, memory)
            if width == W:
                store(out, row * len(columns) + first, x)
            else:
                store(row_values, 0, x)
                for i in range(width):
                    out[row, first + i] = row_values[i]
        for i in range(width):
            for slot in range(SLOTS):
                state[first + i, slot] = memory[slot * W + i]
    return has_gaps, found_absurd


@inlined
def _is_wary(memory: Floats) -> bool:
    return bool(any_above(load(memory, _STREAK * W) + load(memory, _PATIENCE * W), 0.0))


@inlined
def _judge(values: Floats, memory: Floats, table: Floats, places: Ints, row: int) -> bool:
    """Make each absurd value missing, and say whether there was one."""
    x, low, high = load(values, 0), load(memory, _LOW * W), load(memory, _HIGH * W)
    found = False
    # A value within one range of the others needs no thought.
    if _is_wary(memory) or any_above(larger(low - x, x - high), high - low):
        for i in range(W):
            column, at = divmod(places[i] + row, table.shape[1])
            later = table[column, at + 1 :]
            if values[i] == values[i] and not _accept(values[i], memory[i::W], later):
                values[i], found = np.nan, True
    return found


@inlined
def _remember(x: Any, memory: Floats) -> bool:
    """Take in the accepted values. Says whether later ones within the range will change nothing."""
    low, high, last = load(memory, _LOW * W), load(memory, _HIGH * W), load(memory, _LAST * W)
    # Nothing earlier vouches for the very first value, so it stays out of the range.
    vouched = if_number(last, x, np.nan)
    changes = load(memory, _CHANGES * W) + if_above(magnitude(x - last), 0.0, 1.0, 0.0)
    # Adding zero avoids a masked store, which is slow.
    store(memory, _LOW * W, if_above(low, vouched, vouched, low) + 0.0)
    store(memory, _HIGH * W, larger(vouched, high) + 0.0)
    store(memory, _LAST * W, if_number(x, x, last) + 0.0)
    store(memory, _CHANGES * W, changes)
    return not (any_above(_SETTLED, changes) or _is_wary(memory))


@aside
def _accept(value: float, own: Floats, later: Floats) -> bool:
    outside, width = max(own[_LOW] - value, value - own[_HIGH]), own[_HIGH] - own[_LOW]
    if outside > width:
        # These are known for what they are, even before a column has shown its range.
        if value in NO_DATA_CODES:
            return False
        size = max(abs(own[_LOW]), abs(own[_HIGH])) if width >= 0 else abs(own[_LAST])
        if own[_CHANGES] >= _LEAST_CHANGES:
            far = outside > max(_LEAST_RANGES, _EARLY_RANGES / own[_CHANGES]) * width
        elif size == 0:
            far = value in _FULL_SCALE_CODES
        elif size > 0:
            far = abs(value) > _EARLY_GROWTH * size
        else:
            far = abs(value) > _CREDIBLE_GROWTH * _largest_next(later) > 0
        if far and not _is_confirmed(value, size, own):
            return False
    own[_STREAK] = 0
    own[_PATIENCE] = max(0.0, own[_PATIENCE] - 1)
    own[_CREDIBLE] *= own[_PATIENCE] > 0
    return True


@inlined
def _largest_next(later: Floats) -> float:
    """What a column's first value is judged by, as there is nothing before it."""
    largest, seen = 0.0, 0
    for value in later:
        if value == value:
            largest, seen = max(largest, abs(value)), seen + 1
            if seen == _WITNESSES:
                return largest
    return 0.0


@inlined
def _is_confirmed(value: float, size: float, own: Floats) -> bool:
    """Count a value that is far outside the range, and say whether there have been enough."""
    if own[_STREAK] == 0 or value != own[_REFUSED]:
        own[_STREAK] += 1
        own[_REFUSED] = value
    # A shutdown or a new load may repeat one value, or come and go. A stuck sensor does too, but
    # mostly at a value that no building would reach.
    turns_negative = value < 0 <= own[_LOW]
    credible = abs(value) <= _CREDIBLE_GROWTH * size and not turns_negative
    credible &= value not in _FULL_SCALE_CODES
    if credible:
        own[_CREDIBLE] += 1
        own[_PATIENCE] = _ROWS_OF_PATIENCE
    if own[_STREAK] < _TO_ACCEPT and not (credible and own[_CREDIBLE] >= _TO_ACCEPT):
        return False
    own[_CREDIBLE] = 0
    return True
