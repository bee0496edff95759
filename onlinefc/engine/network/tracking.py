"""Follows a meter and the errors of its experts, for the network to read.

A *track* has a value for each row. A *note* has one for each forecast.
"""

import numpy as np

from onlinefc.arrays import Floats, Ints, Singles, State
from onlinefc.engine.jit import compiled, inlined

DAYS_KEPT = 56
DRIVER_NEIGHBOUR = 3
"""The driver is also noted so many hours either side of a target, and the mixture one."""

# The tracks whose past is kept. A missing reading is filled with its forecast, and has no error.
READING, PRESENT, SHORT_ERROR, DAY_ERROR, DRIVER, SMOOTH_DRIVER, OFF, HOUR, KEPT_TRACKS = range(9)
# The others. The calendar, with OFF and HOUR, runs on to the last target.
WEEKDAY, SEASON, DROPOUT, HISTORY, AGE = range(KEPT_TRACKS, KEPT_TRACKS + 5)
SCALE, LONG_SCALE, LONG_MEAN, DRIVER_SCALE, DRIVER_SLOPE = range(AGE + 1, AGE + 6)
# These are constant: the rows in a day, and the leads whose errors are tracked.
DAY, SHORT_LEAD, DAY_LEAD, TRACKS = range(DRIVER_SLOPE + 1, DRIVER_SLOPE + 5)

SLOTS = 6
"""The first so many experts are seen one by one. The rest count through the mixture."""
CLUES = 10 + SLOTS
"""How many regressors the correction has: a running ridge regression of the mixture's errors."""

# The notes. From QUICK_SIZE on they are an anchor's state: running means of its errors, and the
# slopes of its correction.
MIXTURE, CORRECTION, TARGET_DRIVER, TARGET_SMOOTH = range(4)
EARLIER_MIXTURE, LATER_MIXTURE, EARLIER_DRIVER, LATER_DRIVER, EXPERTS = range(4, 9)
WEIGHTS, QUICK_SIZE = EXPERTS + SLOTS, EXPERTS + 2 * SLOTS
RECENT_SIZE, LONG_SIZE, LONG_SQUARE, RECENT_BIAS = range(QUICK_SIZE + 1, QUICK_SIZE + 5)
LONG_BIAS, LONG_SIGN, CORRECTED_SIZE, SLOPES = range(RECENT_BIAS + 1, RECENT_BIAS + 5)
NOTES = SLOPES + CLUES
_COUNT = 0

# What waits for a reading, after the clues.
_WAITING_MIXTURE, _WAITING_SCALE, _WAITING_CORRECTION, _WAITING = range(CLUES, CLUES + 4)

# The meter's own running numbers.
_ROWS, _AGE, _ERRORS, _RECENT_SCALE, _LONG_SCALE, _MEAN = range(6)
_CHANGES, _CHANGE_SIZE, _CHANGE_SQUARE, _CHANGE_PRODUCT, _NUMBERS = range(6, 11)

_RIDGE, _LARGEST_CLUE = 100.0, 10.0
_DRIVER_HOURS = 10.0

STATE = ("numbers", "learnt", "products", "waiting")


def new_state(anchors: int, longest_lead: int) -> State:
    return {
        "numbers": np.zeros(_NUMBERS),
        "learnt": np.zeros((anchors, NOTES)),
        "products": np.zeros((anchors, CLUES, CLUES + 1), np.float32),
        "waiting": np.full((longest_lead + 1, anchors, _WAITING), np.nan, np.float32),
    }


@compiled
def follow(
    tracks: Singles,
    first: int,
    start: int,
    leads: Ints,
    anchors: Ints,
    nearest: Ints,
    day_anchor: int,
    numbers: Floats,
    learnt: Floats,
    products: Singles,
    waiting: Singles,
    notes: Singles,
    clues: Singles,
) -> None:
    """Complete the tracks from the column `first`, which is the row `start`, and the notes.

    The tracks come with the readings, the driver, the dropouts and the calendar, and the notes
    (rows, lanes, notes) with the experts' forecasts and the driver. `day_anchor` is the one that
    is about a day ahead, and `clues` is room to work in.
    """
    day = float(tracks[DAY, first])
    pace, smoothing = min(24 / day, 6.0), np.exp(-24 / day / _DRIVER_HOURS)
    for t in range(len(notes)):
        now, place = first + t, (start + t) % len(waiting)
        reading = tracks[READING, now]
        short = waiting[place - leads[anchors[0]], 0, _WAITING_MIXTURE]
        long = waiting[place - leads[anchors[day_anchor]], day_anchor, _WAITING_MIXTURE]
        _follow_readings(tracks, now, short, long, pace, numbers)
        _follow_driver(tracks, now, int(day + 0.5), smoothing, pace, numbers)
        scale = tracks[SCALE, now]

        if reading == reading and tracks[DROPOUT, now] == 0:
            for own in range(len(anchors)):
                then = place - leads[anchors[own]]
                _learn(reading, waiting[then, own], pace, learnt[own], products[own])

        smooth, before = np.float64(tracks[SMOOTH_DRIVER, now]), 0
        for lane in range(len(leads)):
            own, note = nearest[lane], notes[t, lane]
            value = note[TARGET_DRIVER]
            if value == value:
                smooth = value + smoothing ** np.float32(leads[lane] - before) * (smooth - value)
                before = leads[lane]
            note[TARGET_SMOOTH] = smooth
            for j in range(QUICK_SIZE, NOTES):
                note[j] = learnt[own, j]
            _find_clues(tracks, now, leads[lane], day, note, clues)
            correction = 0.0
            for j in range(CLUES):
                correction += learnt[own, SLOPES + j] * clues[j]
            note[CORRECTION] = correction * scale
            if anchors[own] == lane:
                kept = waiting[place, own]
                for j in range(CLUES):
                    kept[j] = clues[j]
                kept[_WAITING_MIXTURE], kept[_WAITING_SCALE] = note[MIXTURE], scale
                kept[_WAITING_CORRECTION] = note[CORRECTION]


@inlined
def rows_back(tracks: Singles, now: int, days: int, day: float) -> int:
    """How many rows ago the clock showed the same time, so many days ago."""
    back = int(days * day + 0.5)
    if back <= DAYS_KEPT * day and day >= 24:
        # Summer time has begun or ended since.
        apart = tracks[HOUR, now] - tracks[HOUR, now - back]
        if apart == 1 or apart == -23:
            return back - int(day / 24)
        if apart == -1 or apart == 23:
            return back + int(day / 24)
    return back


@inlined
def at(tracks: Singles, track: int, now: int, back: int, day: float) -> float:
    """A track so many rows before `now`. The future is taken as now, and the far past as NaN."""
    return float(tracks[track, now - max(back, 0)]) if back <= DAYS_KEPT * day else np.nan


@inlined
def _follow_readings(
    tracks: Singles, now: int, short: float, long: float, pace: float, numbers: Floats
) -> None:
    reading = tracks[READING, now]
    tracks[PRESENT, now] = tracks[SHORT_ERROR, now] = tracks[DAY_ERROR, now] = 0.0
    if reading == reading:
        tracks[PRESENT, now], numbers[_AGE] = 1.0, 0.0
        numbers[_MEAN] += max(1 / (numbers[_ROWS] + 1), pace / 700) * (reading - numbers[_MEAN])
        if short == short:
            tracks[SHORT_ERROR, now] = reading - short
            tracks[DAY_ERROR, now] = reading - (long if long == long else short)
            # The first zero of a dropout counts, so that a flat meter has a scale to fall by.
            if tracks[DROPOUT, now] <= 1:
                size = (abs(tracks[SHORT_ERROR, now]) + abs(tracks[DAY_ERROR, now])) / 2
                numbers[_ERRORS] += 1
                even = 1 / numbers[_ERRORS]
                numbers[_RECENT_SCALE] += max(even, pace / 120) * (size - numbers[_RECENT_SCALE])
                numbers[_LONG_SCALE] += max(even, pace / 700) * (size - numbers[_LONG_SCALE])
    else:
        tracks[READING, now] = short if short == short else tracks[READING, now - 1]
        numbers[_AGE] += 1
    if tracks[READING, now] == tracks[READING, now]:
        numbers[_ROWS] += 1
    tracks[HISTORY, now], tracks[AGE, now] = numbers[_ROWS], numbers[_AGE]
    tracks[SCALE, now] = 0.85 * numbers[_RECENT_SCALE] + 0.15 * numbers[_LONG_SCALE]
    tracks[LONG_SCALE, now], tracks[LONG_MEAN, now] = numbers[_LONG_SCALE], numbers[_MEAN]


@inlined
def _follow_driver(
    tracks: Singles, now: int, day: int, smoothing: float, pace: float, numbers: Floats
) -> None:
    """Smooth the driver, and regress the readings' change from day to day on its change."""
    value, old = tracks[DRIVER, now], tracks[SMOOTH_DRIVER, now - 1]
    if value == value and old == old:
        tracks[SMOOTH_DRIVER, now] = value + smoothing * (old - value)
    else:
        tracks[SMOOTH_DRIVER, now] = value if value == value else old
    change = tracks[SMOOTH_DRIVER, now] - tracks[SMOOTH_DRIVER, now - day]
    response = tracks[READING, now] - tracks[READING, now - day]
    usable = tracks[PRESENT, now] > 0 and tracks[DROPOUT, now] == 0 and response == response
    if usable and change == change and tracks[OFF, now] == tracks[OFF, now - day]:
        numbers[_CHANGES] += 1
        rate = max(1 / numbers[_CHANGES], pace / 500)
        numbers[_CHANGE_SIZE] += rate * (abs(change) - numbers[_CHANGE_SIZE])
        numbers[_CHANGE_SQUARE] += rate * (float(change) * change - numbers[_CHANGE_SQUARE])
        numbers[_CHANGE_PRODUCT] += rate * (float(change) * response - numbers[_CHANGE_PRODUCT])
    varies = numbers[_CHANGE_SQUARE] > 0
    tracks[DRIVER_SCALE, now] = numbers[_CHANGE_SIZE] if varies else np.nan
    tracks[DRIVER_SLOPE, now] = numbers[_CHANGE_PRODUCT] / numbers[_CHANGE_SQUARE] if varies else 0


@inlined
def _find_clues(
    tracks: Singles, now: int, lead: int, day: float, note: Singles, clues: Singles
) -> None:
    """What may foretell the mixture's error, in scales."""
    days = int(np.ceil(lead / day))
    daily = rows_back(tracks, now, days, day) - lead
    weekly = rows_back(tracks, now, (days + 6) // 7 * 7, day) - lead
    mixed, scale = note[MIXTURE], tracks[SCALE, now]
    warmer = note[TARGET_DRIVER] - at(tracks, DRIVER, now, daily, day)
    clues[0] = scale
    clues[1] = note[TARGET_SMOOTH] - at(tracks, SMOOTH_DRIVER, now, daily, day)
    clues[1] *= scale / tracks[DRIVER_SCALE, now]
    clues[2], clues[3] = tracks[SHORT_ERROR, now], tracks[DAY_ERROR, now]
    clues[4] = at(tracks, DAY_ERROR, now, daily, day)
    clues[5] = at(tracks, DAY_ERROR, now, weekly, day)
    clues[6] = tracks[READING, now] - mixed
    clues[7] = at(tracks, READING, now, daily, day) - mixed
    clues[8] = at(tracks, READING, now, weekly, day) - mixed
    clues[9] = warmer / tracks[DRIVER_SCALE, now] * scale
    for j in range(SLOTS):
        clues[10 + j] = note[EXPERTS + j] - mixed
    for j in range(CLUES):
        clues[j] = _bounded(clues[j] / scale)


@inlined
def _bounded(value: float) -> float:
    return min(max(value, -_LARGEST_CLUE), _LARGEST_CLUE) if value == value else 0.0


@inlined
def _learn(reading: float, kept: Singles, pace: float, learnt: Floats, products: Singles) -> None:
    error = float(reading - kept[_WAITING_MIXTURE])
    if error != error:
        return
    learnt[_COUNT] += 1
    even, size = 1 / learnt[_COUNT], abs(error)
    recent, long = max(even, pace / 48), max(even, pace / 600)
    learnt[QUICK_SIZE] += max(even, pace / 12) * (size - learnt[QUICK_SIZE])
    learnt[RECENT_SIZE] += recent * (size - learnt[RECENT_SIZE])
    learnt[RECENT_BIAS] += recent * (error - learnt[RECENT_BIAS])
    learnt[LONG_SIZE] += long * (size - learnt[LONG_SIZE])
    learnt[LONG_BIAS] += max(even, pace / 1500) * (error - learnt[LONG_BIAS])
    learnt[LONG_SIGN] += long * (np.sign(error) - learnt[LONG_SIGN])
    corrected = abs(error - kept[_WAITING_CORRECTION])
    learnt[CORRECTED_SIZE] += long * (corrected - learnt[CORRECTED_SIZE])
    # Kept as a root, so that it has the unit of the others and fits a single float.
    learnt[LONG_SQUARE] = np.sqrt((1 - long) * learnt[LONG_SQUARE] ** 2 + long * error**2)

    keep, target = np.float32(1 - pace / 1500), np.float32(_bounded(error / kept[_WAITING_SCALE]))
    for i in range(CLUES):
        # One Gauss-Seidel sweep at each row keeps up with the normal equations.
        products[i, CLUES] = keep * products[i, CLUES] + kept[i] * target
        left = products[i, CLUES] - _RIDGE * learnt[SLOPES + i]
        for j in range(CLUES):
            products[i, j] = keep * products[i, j] + kept[i] * kept[j]
            left -= products[i, j] * learnt[SLOPES + j]
        learnt[SLOPES + i] += left / (products[i, i] + _RIDGE)
