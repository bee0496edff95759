"""`exclude` and `rescale` for counters and logs of changes, whose readings reach across rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.corrections import corrected
from onlinefc.data.gridding.counters import counter_use
from onlinefc.data.layout import Correction, Layout
from onlinefc.data.rows import Rows


def with_stretches_on_parts(layout: Layout) -> Layout:
    """A sum of counters has no readings of its own, so what is declared of it is of its parts."""
    parts = {total.name: total.parts for total in layout.totals if total.name in layout.counters}
    if not parts:
        return layout
    own = (
        stretch._replace(column=name)
        for stretch in layout.corrections
        for name in parts.get(stretch.column, [stretch.column])
    )
    return replace(layout, corrections=tuple(own))


def withdrawn(
    times: Ints, edges: Ints, stretches: Iterable[Correction], *, is_counter: bool
) -> Bools:
    """The intervals between edges that `exclude` leaves unknown, given the readings that remain.

    Nothing is known again until the next reading, and a counter's use only between two.
    """
    known = np.concatenate([[-np.inf], times, [np.inf]])
    lost = np.zeros(len(edges) - 1, dtype=bool)
    for _, start, end, factor in stretches:
        if factor is None:
            low = -np.inf if start is None else start
            low = known[np.searchsorted(times, low, side="right")] if is_counter else low
            high = np.inf if end is None else known[np.searchsorted(times, end, side="right") + 1]
            lost |= (edges[1:] > low) & (edges[:-1] < high)
    return lost


def rescaled_use(
    rows: Rows, edges: Ints, stretches: Iterable[Correction], tz: str, is_daily: bool
) -> Floats:
    """The use of a counter whose readings have been multiplied by their factors.

    Where a factor begins or ends, the register may have changed its unit, and then the readings
    now join up. Or it ran on at a wrong rate, and then only its rises may be multiplied.
    """
    times, readings = rows.times, rows.values[0]
    factors = corrected(replace(rows, values=np.ones(rows.values.shape)), stretches).values[0]
    ratios, leaps = factors[1:] / factors[:-1], np.diff(readings)
    rises = readings[1:] - ratios * readings[:-1]
    ran_on = (ratios > 0) & (rises >= 0) & ((leaps < 0) | (leaps > rises))
    ran_on &= rises < ratios * np.abs(readings[:-1])  # or it is another meter
    if not ran_on.any():
        return counter_use(times, readings, edges, tz, is_daily)
    rates = np.cumprod(np.append(1.0, np.where(ran_on, ratios, 1.0)))
    knots = np.union1d(edges, times[:-1][ran_on].clip(edges[0], edges[-1]))
    use = counter_use(times, readings / rates, knots, tz, is_daily)
    use *= rates[np.searchsorted(times, knots[:-1], side="right").clip(max=len(times) - 1)]
    return np.add.reduceat(use, np.searchsorted(knots, edges[:-1]))
