"""The newest forecast for each time, from forecast columns and from weather runs."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled


@compiled
def newest_forecasts(
    columns: Floats,
    leads: Ints,
    run_rows: Ints,
    issued: Ints,
    positions: Floats,
    values: Floats,
    average: bool,
    latest: Floats,
    horizons: Ints,
    out: Floats,
) -> None:
    """Row by row, write what is issued over `latest` (by target row), and read the horizons off.

    The points of the runs are at `positions`, in rows with fractions. A run is interpolated
    between them, but not across an infinity, which marks a value that was set aside. With
    `average`, the points within one row's interval give their mean.
    """
    point = 0
    for row in range(len(out)):
        while point < len(issued) and run_rows[point] <= row:
            run, before, earlier = issued[point], -np.inf, np.nan
            total, count = 0.0, 0
            while point < len(issued) and issued[point] == run:
                position, value = positions[point], values[point]
                point += 1
                if value != value:
                    continue
                if value == np.inf:
                    before, earlier = position, np.nan
                    continue
                if earlier == earlier:
                    for target in range(max(row, int(np.floor(before)) + 1), int(position) + 1):
                        if not (average and count > 1 and target == np.ceil(before)):
                            share = (position - target) / (position - before)
                            latest[target] = value + share * (earlier - value)
                if np.ceil(position) != np.ceil(before):
                    total, count = 0.0, 0
                total, count = total + value, count + 1
                if position >= row and position == np.floor(position):
                    latest[int(position)] = value
                # A part of an interval is no guide to its mean: a day's first hours are cold.
                nearly_whole = count > 1 and (count + 1) * (position - before) > 1
                if average and nearly_whole and position > row:
                    latest[int(np.ceil(position))] = total / count
                before, earlier = position, value
        for i in range(len(leads)):
            if leads[i] > 0 and columns[row, i] == columns[row, i]:
                latest[row + leads[i]] = columns[row, i]
        for lane in range(len(horizons)):
            out[row, lane] = latest[row + horizons[lane]]
