"""Logs of changes: columns that get a row when their value moves, and none while it stands."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data.infer_step import own_grid
from onlinefc.data.screening import NO_DATA_CODES
from onlinefc.timebase import DAY, STEADY_ROWS, commonest_step

_LONGEST_HOLD = 14 * DAY
_TELLING_BIAS = 0.2  # in standard deviations of the column


def hold_of(times: Ints, values: Floats, step: int) -> int:
    """For how many seconds a value stands if no other comes; or 0 if these are plain readings."""
    gaps = np.diff(times)
    # A switch that is logged as it turns on and off, however seldom or punctually.
    is_switch = len(gaps) >= 3 and values[0] != values[1] and (values[2:] == values[:-2]).all()
    if is_switch and np.mean(gaps > 1.5 * step) > 1 / 3:
        return _LONGEST_HOLD
    if len(gaps) < STEADY_ROWS or np.count_nonzero(gaps != gaps[0]) < STEADY_ROWS // 2:
        return 0
    is_uneven = np.mean(np.abs(np.diff(gaps)) > 0.2 * gaps[1:]) > 0.4
    long = gaps[gaps > 1.5 * (commonest_step(times) or 1)]
    has_pauses = len(long) >= STEADY_ROWS and long.sum() > gaps.sum() / 2
    if (is_uneven or has_pauses) and _never_repeats(values):
        return _LONGEST_HOLD
    if not is_uneven:
        return 0
    hold = min(_LONGEST_HOLD, 4 * int(np.quantile(gaps, 0.99)))
    lattice = own_grid(times, "UTC")
    if lattice is not None and lattice.step >= step:
        return 0
    is_sparse = lattice is None and gaps[gaps > step].sum() > gaps.sum() / 2
    return hold if is_sparse or _is_biased(times, values, step, hold) else 0


def _never_repeats(values: Floats) -> bool:
    """Whether a value follows itself far less often than chance would have it."""
    counts = np.unique(values, return_counts=True)[1]
    by_chance = (counts * (counts - 1.0)).sum() / len(values)
    return bool(by_chance >= 3 and np.count_nonzero(np.diff(values) == 0) < by_chance / 10)


def _is_biased(times: Ints, values: Floats, step: int, hold: int) -> bool:
    """Whether means over rows would lie to one side of means over time."""
    bins = (times - times[0]) // step
    counts = np.bincount(bins)
    by_row = np.bincount(bins, values) / np.where(counts > 0, counts, np.nan)
    apart = by_row - held_means(times, values, times[0] + step * np.arange(len(counts) + 1), hold)
    apart = apart[~np.isnan(apart)]
    margin = _TELLING_BIAS * values.std() + 2 * apart.std() / np.sqrt(len(apart))
    return len(apart) >= STEADY_ROWS and bool(abs(apart.mean()) > margin)


def held_means(times: Ints, values: Floats, edges: Ints, hold: int) -> Floats:
    """The mean from each edge to the next, with each value standing until the next one comes."""
    knots = np.union1d(np.append(times, times + hold).clip(edges[0], edges[-1]), edges)
    source = np.searchsorted(times, knots[:-1], side="right") - 1
    standing = values[source]
    known = (source >= 0) & (knots[:-1] < times[source] + hold)
    known &= ~np.isnan(standing) & ~np.isin(standing, NO_DATA_CODES)
    lengths, firsts = np.where(known, np.diff(knots), 0), np.searchsorted(knots, edges[:-1])
    covered = np.add.reduceat(lengths, firsts)
    area = np.add.reduceat(np.where(known, standing, 0) * lengths, firsts)
    return np.asarray(area / np.where(covered > 0, covered, np.nan))
