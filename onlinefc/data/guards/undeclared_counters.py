"""Tells a cumulative counter from readings, so that it is not forecast as a load."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data.column_names import is_outdoor_temperature, names_counter
from onlinefc.data.corrections import corrected
from onlinefc.data.gridding import glitches
from onlinefc.data.layout import Layout
from onlinefc.data.rows import Rows
from onlinefc.data.screening import NO_DATA_CODES
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import DAY, HOUR

_LEAST_RISES = 12
_RISES_A_RESTART = 5
_RECENT_READINGS = 48


def check_not_counter(name: str, times: Ints, values: Floats) -> None:
    """Refuse a model's output that only rises, or that only falls below zero."""
    if _only_rises(times, values, may_be_even=True):
        raise _undeclared(name)
    if not (values > 0).any() and _only_rises(times, -values, may_be_even=True):
        raise _undeclared(name, "falls", f", and {spelled('rescale')} it by -1")


def check_not_only_counters(rows: Rows, layout: Layout) -> None:
    """With no output named, a counter may stand beside the readings, but not in their place."""
    rising = []
    for name, values in zip(rows.names, rows.values, strict=True):
        if name in layout.counters:
            return
        if name in (*layout.text, *layout.read_ahead) or is_outdoor_temperature(name):
            continue
        if _only_rises(rows.times, values, may_be_even=names_counter(name)):
            rising.append(name)
        elif (np.diff(values[~np.isnan(values)]) < 0).any():
            return
    if rising and not layout.corrections:
        raise _undeclared(rising[0])


def _undeclared(name: str, moves: str = "rises", more: str = "") -> OnlinefcError:
    return OnlinefcError(
        f"{name!r} only {moves}, apart from any resets, so it seems to be a cumulative counter. "
        f"To take its use in each interval, give {spelled('counters', [name])}{more}.",
        option="counters",
        column=name,
    )


def _only_rises(times: Ints, values: Floats, may_be_even: bool) -> bool:
    """A column that rises evenly may count rows or hours, and passes unless `may_be_even`."""
    if np.count_nonzero(np.diff(values[:100]) < 0) > 25:
        return False
    sound = ~np.isnan(values) & ~np.isin(values, NO_DATA_CODES)
    times, values = times[sound], values[sound]
    changes = np.diff(values)
    rises, falls = int((changes > 0).sum()), int((changes < 0).sum())
    if rises < max(_LEAST_RISES, 2 * falls) or times[-1] - times[0] < DAY - HOUR:
        return False
    if _restarts_from_zero(values):
        # The hour of the day restarts too, and a schedule repeats itself exactly.
        peaks = values[:-1][changes < 0]
        return not _is_even(times, values) and len(np.unique(peaks)) > min(falls - 1, falls / 2)
    sound = ~glitches(values)
    if sound.mean() < 0.75:
        return False
    times, values = times[sound], values[sound]
    changes = np.diff(values)
    rising = changes[changes > 0]
    if len(rising) < max(_LEAST_RISES, rises / 2):
        return False
    # A last digit may flicker, and now and then a register rolls over or is replaced.
    drops = changes < -np.median(rising) / 20
    resets = drops & (values[1:] < values[:-1] / 2) & (changes < -30 * rising.mean())
    if np.count_nonzero(drops & ~resets) > len(rising) / 100 or resets.sum() > len(rising) / 20:
        return False
    return not _is_even(times, values) or (may_be_even and np.median(rising) != 1)


def _restarts_from_zero(values: Floats) -> bool:
    """Whether it rises for a while, drops back to about one rise, and does so again and again."""
    changes = np.diff(values)
    falls, rising = np.flatnonzero(changes < 0), changes[changes > 0]
    if not len(falls) or len(rising) < _RISES_A_RESTART * len(falls) or values.min() < 0:
        return False
    is_restart = values[falls + 1] <= np.minimum(2 * np.quantile(rising, 0.9), values[falls] / 2)
    # After an outage, a counter is back where it was.
    is_restart &= values[np.minimum(falls + 2, len(values) - 1)] < values[falls]
    return bool(is_restart.mean() >= 0.9)


def _is_even(times: Ints, values: Floats) -> bool:
    """Whether nearly all rises are the same, by the row or by the hour."""
    changes = np.diff(values)
    rises = changes[changes > 0]
    if np.count_nonzero(changes == 0) > len(rises) and values[0] > 100 * np.median(rises):
        return False  # a register that shows only whole units
    paces = (rises, rises / np.diff(times)[changes > 0])
    return any(np.mean(np.abs(pace / np.median(pace) - 1) > 1e-3) <= 0.2 for pace in paces)


def check_still_rises(name: str, rows: Rows, new_times: Ints, layout: Layout) -> None:
    """Refuse the use, sent in place of a counter's readings. New ones that rise always pass."""
    if not len(new_times) or layout.feed(name).restarts_daily:
        return
    own = corrected(rows.with_columns([name]), layout.corrections).only(None)
    first, stop = np.searchsorted(own.times, [new_times[0], new_times[-1] + 1])
    if (np.diff(own.values[0, max(first - 1, 0) : stop]) < 0).any():
        # In so few readings, an idle meter's flickering digit may be all that moves.
        check_rises(name, own.values[0, max(first - _RECENT_READINGS, 0) : stop], least=0.01)


def check_rises(name: str, readings: Floats, least: float = 0) -> None:
    """Refuse a declared counter that often falls, as each fall would pass for a reset.

    A fall counts only if it is more than the share `least` of the reading.
    """
    changes = np.diff(readings)
    sizes = np.abs(changes[changes != 0])
    # A restart is a fall to near zero, and a flickering last digit is a very small one.
    falls = changes < -np.median(sizes if len(sizes) else 0) / 10
    falls &= np.abs(readings[1:]) > np.abs(readings[:-1]) / 2
    falls &= -changes > least * np.abs(readings[:-1])
    if falls.sum() > max(12, len(sizes) / 10):
        raise OnlinefcError(
            f"{name!r} falls at {falls.sum():,} of {len(changes):,} readings, but a counter only "
            f"rises. If it is the use in each interval, take it out of {spelled('counters')}. If "
            f"it counts down, {spelled('rescale')} it by -1. A net meter needs a counter each way.",
            option="counters",
            column=name,
        )
