"""Rows gathered into longer intervals."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.rows import Rows
from onlinefc.data.screening import NO_DATA_CODES
from onlinefc.engine.readings.newest_forecast import LEAST_COVERAGE
from onlinefc.errors import StepError, spelled
from onlinefc.timebase import steady


def resample(rows: Rows, layout: Layout, skip: int = 0) -> tuple[Ints, Rows]:
    """The grid rows that sorted, end-stamped rows fall in, and their means, sums or last text.

    The first `skip` rows only show how often the meter has been read.
    """
    grid, whole, rows = layout.grid, rows, rows.where(slice(skip, None))
    bins = grid.ceil_rows(rows.times)
    firsts = np.flatnonzero(np.diff(bins, prepend=bins[0] - 1))
    ends = grid.times(bins[firsts])
    forecasts = forecast_columns(rows.names)
    taken = {position for columns in forecasts.values() for position in columns.values()}
    if layout.source is None and (forecasts or not set(layout.sums).isdisjoint(rows.names)):
        raise StepError(
            "Sums and forecast columns can be resampled only from regular rows that divide the "
            f"step evenly. For a cumulative counter, use {spelled('counters')}.",
            option="sums",
        )
    columns: dict[str, Floats] = {}
    for position, (name, values) in enumerate(zip(rows.names, rows.values, strict=True)):
        if position in taken:
            continue
        present = ~np.isnan(values)
        count = np.add.reduceat(present, firsts, dtype=np.int64)
        total = np.add.reduceat(np.where(present, values, 0), firsts)
        if name in layout.text:
            last = np.maximum.reduceat(np.where(present, np.arange(len(values)), 0), firsts)
            columns[name] = np.where(count > 0, values[last], np.nan)
        elif layout.source is not None and name in layout.sums:
            covered = _covered(whole.times, whole.values[position], layout)[skip:]
            complete = np.add.reduceat(covered, firsts) == ends - grid.times(bins[firsts] - 1)
            columns[name] = np.where(complete, total, np.nan)
        else:
            columns[name] = total / np.where(count > 0, count, np.nan)
        if name not in layout.text and (coded := np.isin(values, NO_DATA_CODES)).any():
            # Mixed in, a code would pass for a reading. Passed on, it is set aside and listed.
            code = np.fmin.reduceat(np.where(coded, values, np.nan), firsts)
            lowest = np.fmin.reduceat(np.where(coded, np.nan, values), firsts)
            columns[name] = np.where((code < 0) & ~(lowest < code / 3), code, columns[name])
    for variable, positions in forecasts.items():
        columns |= _forecasts(variable, positions, rows, firsts, ends, layout)
    values = np.array(list(columns.values())).reshape(len(columns), len(ends))
    return bins[firsts], replace(rows, times=ends, names=tuple(columns), values=values)


def _covered(times: Ints, values: Floats, layout: Layout) -> Ints:
    """The seconds that each reading stands for: more than a step while the meter reads seldom."""
    assert layout.source is not None
    present = ~np.isnan(values)
    covered = present * layout.source.step
    gaps = np.diff(times[present])
    kept = np.flatnonzero(steady(gaps))
    if (gaps[kept] > layout.source.step).any():
        # Only earlier rows set the pace, so that an update decides as a fit does.
        pace = gaps[kept[(np.searchsorted(kept, np.arange(len(gaps) + 1)) - 1).clip(0)]]
        room = np.append(gaps, pace[-1]) if layout.stamped == "start" else np.append(pace[0], gaps)
        covered[present] = np.where(room >= pace, pace, layout.source.step)
    return covered


def _forecasts(
    variable: str,
    positions: Mapping[int, int],
    rows: Rows,
    firsts: Ints,
    ends: Ints,
    layout: Layout,
) -> dict[str, Floats]:
    """The newest forecast issued in each interval, gathered into horizons of the longer step."""
    assert layout.source is not None
    ratio, leads = layout.grid.step // layout.source.step, np.array(list(positions))
    issued = rows.values[list(positions.values())]
    has_values = (~np.isnan(issued)).sum(axis=0) > 0
    newest = np.maximum.reduceat(np.where(has_values, np.arange(len(has_values)), 0), firsts)
    newest = np.maximum(newest, firsts)
    values = issued[:, newest]
    beyond_end = rows.times[newest] + leads[:, None] * layout.source.step - ends
    horizons = -(-beyond_end // layout.grid.step)
    spacing = np.diff(leads).min(initial=ratio)
    columns = {}
    for k in range(1, leads[-1] // ratio + 1):
        near = slice(*np.searchsorted(leads, [(k - 1) * ratio, (k + 2) * ratio]))
        inside = (horizons[near] == k) & ~np.isnan(values[near])
        count, total = inside.sum(axis=0), np.where(inside, values[near], 0).sum(axis=0)
        if variable in layout.sums:
            gathered = np.where(count == ratio, total, np.nan)
        else:
            gathered = total / np.where(count * spacing >= LEAST_COVERAGE * ratio, count, np.nan)
        columns[f"{variable}.k{k}"] = gathered
    return columns
