"""Chooses the past times that the network looks at, and compares each with the issue row.

Most are the same time on past days. The rest are *analogues*: times, at any hour, whose newest
readings were most like today's. They show how long a state tends to last, and what follows it.
"""

import numpy as np

from onlinefc.arrays import Singles
from onlinefc.engine.jit import aside
from onlinefc.engine.network import tracking as t
from onlinefc.engine.network.tracking import rows_back

_IN_A_ROW, PAST_DAYS = 12, 16
"""The newest 12 days with a reading at the target's time, and 4 earlier ones of its weekday."""
SEARCHED = 672
"""So many rows are searched for analogues, in four stretches that end at these shares."""
_ENDS = (0.1, 0.25, 0.55, 1.0)
# Each stretch has one that is alike in its last few readings, and one in its last many.
_FEW, _MANY, _FEW_KEPT, _MANY_KEPT = 4, 16, 0.45, 0.86
BY_MANY, PRECEDENTS = PAST_DAYS + len(_ENDS), PAST_DAYS + 2 * len(_ENDS)

# What is known of a precedent at the issue row. The gaps are today's lead over it.
BACK, GAP, QUICK_GAP, DAY_GAP, QUICK_APART, DAY_APART, SHAPE_APART, RATIO = range(8)
HABIT_APART, DAYS, COMPARED = range(8, 11)
_HABIT_DAYS = 14
_NONE = 1_000_000  # rows back


@aside
def find(
    tracks: Singles, now: int, nearest: int, day: float, distances: Singles, compared: Singles
) -> None:
    """Fill `compared` (precedents, ...), from `nearest` days back. `distances` is room to work."""
    readings = tracks[t.READING]
    known = min(int(tracks[t.HISTORY, now]), int(t.DAYS_KEPT * day))
    for past in range(PRECEDENTS):
        for j in range(COMPARED):
            compared[past, j] = np.nan
    for past in range(PAST_DAYS):
        days = nearest + past
        if past >= _IN_A_ROW:
            days = ((nearest + _IN_A_ROW - 1) // 7 + 1 + past - _IN_A_ROW) * 7
        compared[past, BACK], compared[past, DAYS] = rows_back(tracks, now, days, day), days
    first = int(nearest * day + 0.5)
    count = max(0, min(known - _MANY - first, SEARCHED))
    for start in range(PAST_DAYS, PRECEDENTS, len(_ENDS)):
        lags, kept = (_MANY, _MANY_KEPT) if start == BY_MANY else (_FEW, _FEW_KEPT)
        _measure(readings, now, now - first - count + 1, count, lags, kept, distances)
        older = 0
        for stretch in range(len(_ENDS)):
            back, least = _NONE, np.inf
            while older < _ENDS[stretch] * count:
                if distances[count - 1 - older] < least:
                    back, least = first + older, distances[count - 1 - older]
                older += 1
            compared[start + stretch, BACK] = back
    for past in range(PRECEDENTS):
        _compare(readings, now, known, day, compared[past])


@aside
def _measure(
    readings: Singles, now: int, first: int, count: int, lags: int, kept: float, out: Singles
) -> None:
    """How far the readings up to each of `count` columns are from those up to `now`."""
    for j in range(count):
        out[j] = 0.0
    weight = np.float32(1)
    for lag in range(lags):
        value, then = readings[now - lag], readings[first - lag :]
        for j in range(count):
            out[j] += weight * abs(then[j] - value)
        weight *= np.float32(kept)


@aside
def _compare(readings: Singles, now: int, known: int, day: float, own: Singles) -> None:
    """How like today a precedent was, and how well its lag has lately held."""
    back, quick = int(own[BACK]), max(2, int(day / 6))
    count = min(max(4, int(day + 0.5)), known - back)
    if count <= 0:
        return
    gaps = apart = squares = then = 0.0
    for i in range(count):
        gap = readings[now - i] - readings[now - i - back]
        gaps, apart, squares = gaps + gap, apart + abs(gap), squares + float(gap) * gap
        then += readings[now - i - back]
        if i < quick:
            own[QUICK_GAP], own[QUICK_APART] = gaps / (i + 1), apart / (i + 1)
    own[GAP] = readings[now] - readings[now - back]
    own[DAY_GAP], own[DAY_APART] = gaps / count, apart / count
    own[SHAPE_APART] = np.sqrt(max(squares / count - (gaps / count) ** 2, 0.0))
    own[RATIO] = min(max(gaps / then, -1.0), 2.0) if then > 0 else 0.0
    apart, count, stride = 0.0, 0, max(1, int(day / 4.7))  # the stride goes round the clock
    for i in range(0, min(int(_HABIT_DAYS * day), known - back), stride):
        apart, count = apart + abs(readings[now - i] - readings[now - i - back]), count + 1
    own[HABIT_APART] = apart / count
