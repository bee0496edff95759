"""Splits the network's forecasts into parts that a person knows.

A network has no terms that add up. So the parts are measured on the meter's own past, and what
they leave is put down to the recent readings, which are the rest of what the network reads.
"""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.network import tracking as t
from onlinefc.expressions import Call, parse, unparse
from onlinefc.forecasting.models.briefing import Briefing

LEVEL, HABIT, RECENT = "usual level", "time of day and week", "recent readings"
_DAYS = 28
_OTHER_WEEKDAY, _OTHER_TYPE = 0.3, 0.001  # weights, beside that of the target's own weekday


def explanation(briefing: Briefing, mean: Floats, driver: str | None) -> dict[str, Floats]:
    """Parts (rows, lanes) that add up to the mean. `driver` is the expression of the first."""
    tracks, columns, leads, notes = briefing
    now, day = columns[:, None], float(tracks[t.DAY, columns[0]])
    level = np.where(np.isnan(mean), np.nan, tracks[t.LONG_MEAN, now].astype(float))
    # The usual reading and driver: those at the target's time on the latest days of its type.
    totals, weights = np.zeros((2, 2, *mean.shape))
    for past in range(_DAYS):
        days = np.ceil(leads / day) + past
        back = np.rint(days * day).astype(int) - leads
        then = (now - back).clip(0)
        weight = np.where(days % 7 == 0, 1.0, _OTHER_WEEKDAY)
        weight[tracks[t.OFF, then] != tracks[t.OFF, now + leads]] = _OTHER_TYPE
        for i, track in enumerate((t.READING, t.SMOOTH_DRIVER)):
            values = tracks[track, then]
            totals[i] += np.nan_to_num(weight * values)
            weights[i] += np.where(np.isnan(values), 0, weight)
    reading, usual_driver = totals / np.where(weights > 0, weights, np.nan)
    parts = {LEVEL: level, HABIT: np.nan_to_num(reading - level)}
    if driver is not None:
        unusual = notes[..., t.TARGET_SMOOTH] - usual_driver
        parts[_name_of(driver)] = np.nan_to_num(tracks[t.DRIVER_SLOPE, now] * unusual)
    return parts | {RECENT: mean - sum(parts.values())}


def _name_of(driver: str) -> str:
    tree = parse(driver)
    is_outlook = isinstance(tree, Call) and tree.name == "outlook" and tree.arguments
    return unparse(tree.arguments[0]) if isinstance(tree, Call) and is_outlook else driver
