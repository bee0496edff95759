"""Loops that clean raw values before any model sees them."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined
from onlinefc.engine.lanes import WIDTH, any_above, any_nan, gather, load, store

_LOW, _HIGH, _LAST, _CHANGES, _STREAK, _REFUSED, _CREDIBLE, _PATIENCE, SLOTS = range(9)
_LEAST_CHANGES = 4
_LEAST_RANGES = 5.0
_EARLY_RANGES = 1000.0
_SETTLED = _EARLY_RANGES / _LEAST_RANGES
_TO_ACCEPT = 4
_CREDIBLE_GROWTH = 100.0
_EARLY_GROWTH = 500.0
_ROWS_OF_PATIENCE = 170  # a weekly event in hourly rows comes again within this
NO_DATA_CODES = (-999.0, -999.9, -9999.0, -9999.9, -99999.0)
_FULL_SCALE_CODES = (999.0, 999.9, 9999.0, 9999.9, 99999.0, 32767.0, 65535.0)


def new_state(columns: int) -> Floats:
    state = np.zeros((columns, SLOTS))
    state[:, :3] = np.inf, -np.inf, np.nan
    return state


@compiled
def copy_finite(source: Floats, out: Floats) -> None:
    for i in range(len(source)):
        out[i] = source[i] if abs(source[i]) < np.inf else np.nan


@compiled
def screen(table: Floats, columns: Ints, start: int, state: Floats, out: Floats) -> tuple[int, int]:
    """Copy columns of `table` (columns, rows) to `out` (rows, columns), without absurd values.

    Rows outside the table are missing. Gives the counts of missing values and of absurd ones.
    """
    rows = len(out)
    low = min(max(0, -start), rows)
    high = max(low, min(rows, table.shape[1] - start))
    missing, absurd = len(columns) * (rows - high + low), 0
    for i in range(len(columns)):
        for row in range(low):
            out[row, i] = np.nan
        for row in range(high, rows):
            out[row, i] = np.nan
    places, ranges, usual = np.empty(WIDTH, np.int64), np.empty(2 * WIDTH), np.empty(WIDTH)
    for first in range(0, len(columns), WIDTH):
        width = min(WIDTH, len(columns) - first)
        for i in range(WIDTH):
            places[i] = columns[first + min(i, width - 1)] * table.shape[1] + start
        row = low
        while row < high:
            # Most rows lie within the range so far in every column, and need only be copied.
            settled = True
            for i in range(WIDTH):
                own = state[first + min(i, width - 1)]
                settled &= own[_CHANGES] >= _SETTLED and own[_STREAK] == own[_PATIENCE] == 0
                ranges[i], ranges[WIDTH + i] = own[_LOW], own[_HIGH]
            lowest, highest = load(ranges, 0), load(ranges, WIDTH)
            while settled and row < high:
                values = gather(table, row, places, 0)
                if any_nan(values) or any_above(lowest, values) or any_above(values, highest):
                    break
                if width == WIDTH:
                    store(out, row * len(columns) + first, values)
                else:
                    store(usual, 0, values)
                    for i in range(width):
                        out[row, first + i] = usual[i]
                row += 1
            stop = min(high, row + (1 if settled else 32))
            for i in range(first, first + width):
                own = state[i]
                for at in range(row, stop):
                    value = out[at, i] = table[columns[i], start + at]
                    if value != value:
                        missing += 1
                    elif not _accept(value, own):
                        out[at, i] = np.nan
                        absurd += 1
            row = stop
    return missing, absurd


@inlined
def _accept(value: float, own: Floats) -> bool:
    outside = max(own[_LOW] - value, value - own[_HIGH])
    if outside > 0:
        width, changes = own[_HIGH] - own[_LOW], own[_CHANGES]
        # These are known for what they are, even before a column has shown its range.
        if value in NO_DATA_CODES and not outside <= width:
            return False
        size = max(abs(own[_LOW]), abs(own[_HIGH])) if width >= 0 else abs(own[_LAST])
        if changes >= _LEAST_CHANGES:
            far = outside > max(_LEAST_RANGES, _EARLY_RANGES / changes) * width
        else:
            far = abs(value) > _EARLY_GROWTH * size > 0
        if far and not _is_confirmed(value, size, own):
            return False
        # Nothing vouches for the very first value, so it stays out of the range.
        if own[_LAST] == own[_LAST]:
            own[_LOW], own[_HIGH] = min(own[_LOW], value), max(own[_HIGH], value)
    if own[_CHANGES] < _SETTLED:
        own[_CHANGES] += abs(value - own[_LAST]) > 0
        own[_LAST] = value
    own[_STREAK] = 0
    own[_PATIENCE] = max(0.0, own[_PATIENCE] - 1)
    own[_CREDIBLE] *= own[_PATIENCE] > 0
    return True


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
