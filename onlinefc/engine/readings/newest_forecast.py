"""The newest forecast for each time, from forecast columns and from weather runs."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import aside, compiled

# What becomes of a run that is finer than the grid.
SAMPLE, AVERAGE, ADD = range(3)

# A small part of an interval is no guide to the whole: a day's first hours are cold.
LEAST_COVERAGE = 0.74
_FINER = 0.9


@compiled
def newest_forecasts(
    columns: Floats,
    leads: Ints,
    run_rows: Ints,
    issued: Ints,
    positions: Floats,
    values: Floats,
    finer: int,
    shift: int,
    latest: Floats,
    horizons: Ints,
    out: Floats,
) -> None:
    """Row by row, write what is issued over `latest` (by target row), and read the horizons off.

    The points of the runs are at `positions`, in rows with fractions. An infinite value marks
    one that was set aside. A run that is not gathered is moved on by `shift` rows.
    """
    first = 0
    for row in range(len(out)):
        while first < len(issued) and run_rows[first] <= row:
            stop, before, is_finer = first, -np.inf, False
            while stop < len(issued) and issued[stop] == issued[first]:
                if values[stop] == values[stop]:
                    is_finer |= positions[stop] - before < _FINER
                    before = positions[stop]
                stop += 1
            if is_finer and finer != SAMPLE:
                _gather(positions[first:stop], values[first:stop], finer == ADD, row, latest)
            else:
                _interpolate(positions[first:stop], values[first:stop], shift, row, latest)
            first = stop
        for i in range(len(leads)):
            if leads[i] > 0 and columns[row, i] == columns[row, i]:
                latest[row + leads[i]] = columns[row, i]
        for lane in range(len(horizons)):
            out[row, lane] = latest[row + horizons[lane]]


@aside
def _interpolate(positions: Floats, values: Floats, shift: int, row: int, latest: Floats) -> None:
    """Between the points of a run, but not across a value that was set aside."""
    before, earlier = -np.inf, np.inf
    for point in range(len(values)):
        position, value = positions[point] + shift, values[point]
        if value != value:
            continue
        if value != np.inf and position > row:
            if earlier != np.inf:
                for target in range(max(row, int(np.floor(before))) + 1, int(position) + 1):
                    share = (position - target) / (position - before)
                    latest[target] = value + share * (earlier - value)
            elif position == np.floor(position):
                latest[int(position)] = value
        before, earlier = position, value


@aside
def _gather(positions: Floats, values: Floats, add: bool, row: int, latest: Floats) -> None:
    """The mean or the sum of the points in each row's interval."""
    start, total, count = -np.inf, 0.0, 0
    for point in range(len(values)):
        position, value = positions[point], values[point]
        if not abs(value) < np.inf or position <= row:
            continue
        if np.ceil(position) != np.ceil(start):
            start, total, count = position, 0.0, 0
        total, count = total + value, count + 1
        coverage = (position - start) * count / max(1, count - 1)
        if coverage >= LEAST_COVERAGE:
            latest[int(np.ceil(position))] = total / (min(1.0, coverage) if add else count)
