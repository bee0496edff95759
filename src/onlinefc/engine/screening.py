"""Loops that clean raw values before any model sees them."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined

_LOW, _HIGH, _LAST, _CHANGES, _STREAK, _REFUSED = range(6)
_LEAST_CHANGES = 4
_LEAST_RANGES = 5.0
_EARLY_RANGES = 1000.0
_STREAK_TO_ACCEPT = 4
_NO_DATA_CODES = (-999.0, -999.9, -9999.0, -9999.9, -99999.0)


def new_state(columns: int) -> Floats:
    state = np.zeros((columns, 6))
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
    # In tiles, so that the rows being written stay in the cache.
    for tile in range(low, high, 64):
        count = min(64, high - tile)
        for i in range(len(columns)):
            values, own = table[columns[i], start + tile : start + tile + count], state[i]
            lowest, highest, unusual = own[_LOW], own[_HIGH], 0
            for row in range(count):
                unusual += not (lowest <= values[row]) & (values[row] <= highest)
            for row in range(count):
                out[np.uint64(tile + row), np.uint64(i)] = values[row]
            if not unusual and own[_CHANGES] >= _EARLY_RANGES / _LEAST_RANGES:
                own[_STREAK] = 0
                continue
            for row in range(count):
                if values[row] != values[row]:
                    missing += 1
                elif not _accept(values[row], own):
                    out[tile + row, i] = np.nan
                    absurd += 1
    return missing, absurd


@inlined
def _accept(value: float, own: Floats) -> bool:
    outside = max(own[_LOW] - value, value - own[_HIGH])
    if outside > 0:
        width, changes = own[_HIGH] - own[_LOW], own[_CHANGES]
        # These are known for what they are, even before a column has shown its range.
        if value in _NO_DATA_CODES and not outside <= width:
            return False
        ranges = max(_LEAST_RANGES, _EARLY_RANGES / max(1.0, changes))
        if changes >= _LEAST_CHANGES and outside > ranges * width:
            if own[_STREAK] == 0 or value != own[_REFUSED]:
                own[_STREAK] += 1
                own[_REFUSED] = value
            if own[_STREAK] < _STREAK_TO_ACCEPT:
                return False
        own[_LOW], own[_HIGH] = min(own[_LOW], value), max(own[_HIGH], value)
    if own[_CHANGES] < _EARLY_RANGES / _LEAST_RANGES:
        own[_CHANGES] += abs(value - own[_LAST]) > 0
        own[_LAST] = value
    own[_STREAK] = 0
    return True
