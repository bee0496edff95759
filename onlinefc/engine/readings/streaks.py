"""Follows a streak of values that are unlike the days before, until it is worth weighing.

These are pieces of the loop in `screening`. `data.screening.watch` does the weighing.
"""

import numpy as np

from onlinefc.engine.jit import aside, inlined
from onlinefc.engine.readings.memory import HOURS, OUTPUT, SLOTS, Record

LASTING_HOURS = 27.0
NEUTRAL = 1.0
GAP_DAYS = 3
_LONGEST_HOURS, _STREAK_HOURS, _GLARING_HOURS = 80.0, 6.0, 4.0
# How many times off a value must be: to count, to be doubted at once, and to be glaring anyway.
_UNLIKE, _DOUBTED, _VAST = 2.6, 3.0, 30.0
_INPUT_RISE = 4.0
_BEYOND_THE_HOUR = 1.7  # a value is glaring if so far from all that its hour has lately had


@inlined
def turn_to(memory: Record, row: int, day: float) -> int:
    """Move on to a row, and give its hour of the day, counted from the first row."""
    watch, slot = memory.watch, int((row + 0.01) * (HOURS / max(day, HOURS)))
    if slot != watch.slot:
        watch.slot, watch.recent[slot % SLOTS] = slot, np.nan
        if row - memory.usual.last_row > GAP_DAYS * max(day, 1.0) and watch.start == np.inf:
            _bridge(watch, slot, day)
    if watch.start == np.inf:
        watch.largest = max(memory.usual.high, -memory.usual.low)
    return int((row + 0.01) * (HOURS / max(day, 1.0))) % HOURS


@aside
def _bridge(watch: Record, slot: int, day: float) -> None:
    """Carry the days before a long gap across it: a new meter may come back in another unit."""
    slots = int(min(max(day, 1.0), HOURS))
    x = watch.recent[(slot - 7 * slots) % SLOTS]
    watch.recent[slot % SLOTS] = (
        x if x == x else watch.recent[(slot - (7 + GAP_DAYS) * slots) % SLOTS]
    )


@inlined
def unlikeness(watch: Record, row: int, day: float, role: int, x: float) -> float:
    """How many times above (+) or below (-) those of a day and a week ago a value is, if well.

    It is NEUTRAL for one that neither adds to the streak nor speaks against it, and else 0.
    """
    slot, slots, size = int(watch.slot), int(min(max(day, 1.0), HOURS)), abs(x)
    days = 2 if row - watch.start >= day else 1  # yesterday may be in doubt too
    yesterday = abs(watch.recent[(slot - days * slots) % SLOTS])
    last_week = abs(watch.recent[(slot - 7 * slots) % SLOTS])
    yesterday = yesterday if yesterday > 0 else last_week
    last_week = last_week if last_week > 0 else yesterday
    high, low = max(yesterday, last_week), min(yesterday, last_week)
    if not (size > 0 and low > 0):  # zeros look the same in any unit
        return NEUTRAL if watch.streak else 0.0
    if role != OUTPUT:  # beside a temperature near zero, any other is large
        if size > _INPUT_RISE * high and size > watch.largest:
            return float(size / high)
        return float(-low / size) if _VAST * size < low else 0.0
    is_above, is_below = size > _UNLIKE * low, _UNLIKE * size < high
    if is_above and size > _UNLIKE / 2 * high:
        return float(size / high)
    if is_below and _UNLIKE / 2 * size < low:
        return float(-low / size)
    return NEUTRAL if watch.streak and (is_above if watch.streak > 0 else is_below) else 0.0


@inlined
def keep_watch(memory: Record, row: int, hour: int, day: float, unlike: float, x: float) -> None:
    watch = memory.watch
    last, watch.last, watch.recent[int(watch.slot) % SLOTS] = watch.last, x, x
    if (unlike or watch.streak) and not watch.is_weighed:
        _follow(memory, row, hour, day, unlike, x, last)


@aside
def _follow(
    memory: Record, row: int, hour: int, day: float, unlike: float, x: float, last: float
) -> None:
    """A glaring streak falls due when it has lasted."""
    watch, hours = memory.watch, HOURS / day
    if abs(unlike) > NEUTRAL:
        step = hours if unlike > 0 else -hours
        watch.streak = max(-_STREAK_HOURS, min(watch.streak + step, _STREAK_HOURS))
    else:
        fall = min(abs(watch.streak), hours / HOURS if unlike else hours)
        watch.streak -= fall if watch.streak > 0 else -fall
    if abs(unlike) > _DOUBTED or abs(watch.streak) > 1:
        open_watch(memory, row, day)
    if watch.start == np.inf:
        return
    before = watch.before
    low, high = before.floors[hour] / _BEYOND_THE_HOUR, before.ceilings[hour] * _BEYOND_THE_HOUR
    if abs(unlike) > (_VAST if low < abs(x) < high else NEUTRAL):
        watch.glaring += hours
    # A smaller unit shrinks the steps too, unlike a mild day.
    if unlike < 0 and watch.streak < 0 and row > watch.start:
        watch.shrinkage += max(before.step / 2 - abs(x - last), -before.step)
    will_have_lasted = (row + 2 - watch.start) * hours >= LASTING_HOURS
    if will_have_lasted and watch.glaring >= _GLARING_HOURS and watch.shrinkage >= 0:
        watch.due, watch.is_weighed = row + 1, 1
    elif watch.streak == 0:
        watch.start = watch.due = np.inf


@inlined
def open_watch(memory: Record, row: int, day: float) -> None:
    watch = memory.watch
    if watch.start == np.inf:
        watch.start, watch.due = row, row + max(4.0, _LONGEST_HOURS / HOURS * day)
        watch.glaring = watch.shrinkage = watch.has_recurred = 0.0
        watch.before = memory.usual
        watch.largest = max(memory.usual.high, -memory.usual.low)
