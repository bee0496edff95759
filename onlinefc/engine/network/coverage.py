"""Stretches the network's quantiles about their median, until they cover what they say."""

import numpy as np

from onlinefc.arrays import Floats, Ints, Singles
from onlinefc.engine.jit import aside, compiled
from onlinefc.engine.network.layers import LEVELS, MIDDLE

_COUNT = len(LEVELS)
_LOW_95, _LOW_80, _HIGH_80, _HIGH_95 = map(LEVELS.index, (0.025, 0.1, 0.9, 0.975))
_TAILS = np.minimum(LEVELS, 1 - np.array(LEVELS))
# For each hour of data. Misses come in runs, so quicker steps would blur the quantiles.
_RATES = 0.003 / np.sqrt(_TAILS)
_EARLY_HOURS = 1000.0  # at first, steps are three times as long
_HEALTH_RATE = 1 / 168
_LEAST_STRETCH, _MOST_STRETCH = 0.3, 4.0

_EDGE_SHARE, _EDGE_RATE = 0.25, 0.003  # of the hours, those that are calm, and as many unsure

# Where readings repeat exactly, an interval may be narrow and just beside them, beyond any stretch.
# Such misses, under this share of the mean reading, add a slack of so many times their mean.
_NEAR_MISS, _SLACK_FACTOR, _POOR_COVERAGE = 0.01, 3.0, 0.75

# An anchor has a stretch for each level in calm, usual and unsure hours, and then these.
# The last two are the widths of the 80% interval that part those hours.
ERRORS, BIAS, INSIDE_80, INSIDE_95 = range(3 * _COUNT, 3 * _COUNT + 4)
_LEVEL, _SLACK, _CALM, _UNSURE, SLOTS = range(INSIDE_95 + 1, INSIDE_95 + 6)
# What waits for a reading after the quantiles: the mean, and where their stretches begin.
_MEAN, _FIRST, _WAITING = range(_COUNT, _COUNT + 3)


def new_state(anchors: int, longest_lead: int) -> tuple[Floats, Singles]:
    """What the anchors have learnt, and their forecasts that wait for a reading."""
    learnt = np.zeros((anchors, SLOTS))
    learnt[:, :ERRORS] = 1.0
    return learnt, np.full((longest_lead + 1, anchors, _WAITING), np.nan, np.float32)


@compiled
def calibrate(
    mean: Floats,
    spread: Singles,
    readings: Floats,
    start: int,
    leads: Ints,
    anchors: Ints,
    nearest: Ints,
    pace: float,
    learnt: Floats,
    waiting: Singles,
    out: Floats,
) -> None:
    """Learn from each reading, and then write that row's quantiles in `out` (rows, lanes, levels).

    `spread` is the network's quantiles less the mean. One that is zero stays so, and teaches
    nothing, as a reading of zero is on neither side of it.
    """
    for t in range(len(readings)):
        place = (start + t) % len(waiting)
        reading = np.float32(readings[t])  # rounded as the quantiles are, so that a tie stays one
        for own in range(len(anchors)):
            _learn(reading, waiting[place - leads[anchors[own]], own], pace, learnt[own])
        for lane in range(len(leads)):
            own = nearest[lane]
            width = spread[t, lane, _HIGH_80] - spread[t, lane, _LOW_80]
            first = _COUNT * (int(width > learnt[own, _CALM]) + int(width > learnt[own, _UNSURE]))
            _stretch(mean[t, lane], spread[t, lane], learnt[own], first, out[t, lane])
            if anchors[own] == lane:
                for i in range(_COUNT):
                    waiting[place, own, i] = out[t, lane, i]
                waiting[place, own, _MEAN], waiting[place, own, _FIRST] = mean[t, lane], first
                if width > 0:
                    _follow_edges(width, pace, learnt[own])


@aside
def _follow_edges(width: float, pace: float, learnt: Floats) -> None:
    rate = pace * _EDGE_RATE + 1 / (learnt[ERRORS] + 2)
    for edge in range(_CALM, _UNSURE + 1):
        share = _EDGE_SHARE if edge == _CALM else 1 - _EDGE_SHARE
        # Each step is a share of the larger, so that a meter that wakes is soon caught up with.
        step = rate * (share - (width < learnt[edge]))
        learnt[edge] += step * (learnt[edge] if step < 0 else max(learnt[edge], 0.2 * width))


@aside
def _stretch(mean: float, spread: Singles, learnt: Floats, first: int, out: Floats) -> None:
    median = mean + spread[MIDDLE]
    for i in range(_COUNT):
        value = mean + spread[i]
        is_zero = abs(value) <= 1e-6 * abs(mean)  # to the precision of the spread
        slack = learnt[_SLACK] * np.sign(i - MIDDLE)
        out[i] = 0.0 if is_zero else median + learnt[first + i] * (value - median) + slack
    for i in range(MIDDLE):
        out[MIDDLE - i - 1] = min(out[MIDDLE - i - 1], out[MIDDLE - i])
        out[MIDDLE + i + 1] = max(out[MIDDLE + i + 1], out[MIDDLE + i])


@aside
def _learn(reading: np.float32, issued: Singles, pace: float, learnt: Floats) -> None:
    if np.isnan(reading + issued[MIDDLE]):
        return
    learnt[ERRORS] += 1
    rate = max(1 / learnt[ERRORS], _HEALTH_RATE * pace)
    learnt[BIAS] += rate * (reading - issued[_MEAN] - learnt[BIAS])
    inside = (issued[_LOW_80] <= reading) & (reading <= issued[_HIGH_80])
    learnt[INSIDE_80] += rate * (inside - learnt[INSIDE_80])
    inside = (issued[_LOW_95] <= reading) & (reading <= issued[_HIGH_95])
    learnt[INSIDE_95] += rate * (inside - learnt[INSIDE_95])
    learnt[_LEVEL] += rate * (abs(reading) - learnt[_LEVEL])
    low, high = issued[_LOW_80] + learnt[_SLACK], issued[_HIGH_80] - learnt[_SLACK]
    miss = max(low - reading, reading - high)
    # While coverage holds, a miss within the interval's own width is left to the stretches.
    least = max(high - low, 0.0) if learnt[INSIDE_80] > _POOR_COVERAGE else 0.0
    is_near = least < miss < _NEAR_MISS * learnt[_LEVEL]
    learnt[_SLACK] += rate * (_SLACK_FACTOR * miss * is_near - learnt[_SLACK])
    first = int(issued[_FIRST])
    pace *= 1 + _EARLY_HOURS / (pace * learnt[ERRORS] + _EARLY_HOURS / 2)
    for i in range(_COUNT):
        if issued[i] != 0 and issued[i] != issued[MIDDLE]:
            is_beyond = reading < issued[i] if i < MIDDLE else reading > issued[i]
            stretch = learnt[first + i] * (1 + pace * _RATES[i] * (is_beyond - _TAILS[i]))
            learnt[first + i] = min(max(stretch, _LEAST_STRETCH), _MOST_STRETCH)
