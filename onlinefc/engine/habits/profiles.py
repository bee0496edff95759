"""Loops that remember what is usual at each time of the day or week."""

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined

_COMMON_ZEROS = 0.1
_ZERO_SHARE_RATE = 0.005


@inlined
def _usual(means: Floats, counts: Floats, slot: int, slots: int, fallback: float) -> float:
    """The mean of a slot; until there is one, that of the same time on an earlier kind of day."""
    for _ in range(len(means) // slots):
        if counts[slot] > 0:
            return float(means[slot])
        slot -= slots
    return fallback


@compiled
def follow_profile(
    readings: Floats,
    keys: Ints,
    slots: int,
    leads: Ints,
    rate: float,
    state: Floats,
    ahead: Floats,
    departures: Floats,
) -> None:
    """Smooth the readings of each key, and read the result `leads` rows on.

    `state` is the means, their weights, and a row that starts with the last reading.
    """
    means, counts, last = state[0], state[1], state[2]
    for t in range(len(readings)):
        key, reading = keys[t], readings[t]
        if reading == reading:
            last[0] = reading
        departures[t] = reading - _usual(means, counts, key, slots, reading)
        if reading == reading:
            counts[key] = counts[key] * (1 - rate) + 1
            means[key] += (reading - means[key]) / counts[key]
        for lane in range(len(leads)):
            ahead[t, lane] = _usual(means, counts, keys[t + leads[lane]], slots, last[0])


@compiled
def anomalies(x: Floats, keys: Ints, rate: float, state: Floats, out: Floats) -> None:
    """Each value of (columns, rows, lanes) less the smoothed past values with its key."""
    for column in range(x.shape[0]):
        means, counts = state[0, column], state[1, column]
        for t in range(x.shape[1]):
            for lane in range(x.shape[2]):
                value, key = x[column, t, lane], keys[t, lane]
                change = value - means[key, lane]
                out[column, t, lane] = change if counts[key, lane] > 0 else 0.0 * value
                if value == value:
                    counts[key, lane] = counts[key, lane] * (1 - rate) + 1
                    means[key, lane] += change / counts[key, lane]


@compiled
def mark_dropouts(
    readings: Floats, start: int, day: int, pace: float, zeros: Floats, state: Floats, runs: Floats
) -> None:
    """Count in `runs` how many readings each dropout has lasted; 0 outside of one.

    A dropout is a run of zeros that is no habit: zeros are rare, and there was none at its first
    row a day or a week before. `zeros` is a ring of the last week, and `day` the rows in a day.
    `state` is the run so far, whether the last reading was zero, their share, and its weight.
    """
    run, was_zero, share, weight = state[0], state[1], state[2], state[3]
    for t in range(len(readings)):
        place, is_zero = (start + t) % len(zeros), readings[t] == 0
        if readings[t] == readings[t]:
            if not is_zero:
                run = 0.0
            elif not was_zero:
                habit = zeros[place] or zeros[place - day] or share > _COMMON_ZEROS
                run = 0.0 if habit or weight == 0 else 1.0
            elif run:
                run += 1
            if run <= 1:
                weight = weight * (1 - _ZERO_SHARE_RATE * pace) + 1
                share += (is_zero - share) / weight
            was_zero = 1.0 * is_zero
        zeros[place], runs[t] = is_zero, run
    state[0], state[1], state[2], state[3] = run, was_zero, share, weight
