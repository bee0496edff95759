"""What the network is told of each forecast. Training calls the same code.

Readings are taken relative to the experts' mixture or to the newest reading, and over the running
size of the errors, so no unit or level reaches the network. What is missing becomes 0.
"""

from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Ints, Singles
from onlinefc.engine.jit import aside, compiled, inlined
from onlinefc.engine.network import past_days as p
from onlinefc.engine.network import precedents as c
from onlinefc.engine.network import tracking as t
from onlinefc.engine.network.past_days import CHANGES, SUMMARIES, summarise
from onlinefc.engine.network.precedents import PAST_DAYS, PRECEDENTS
from onlinefc.engine.network.tracking import at

_OWN_FEATURES, _OWN_OPTIONS = 103, 22  # of a target, before the summaries of its past days
ROW_FEATURES, TARGET_FEATURES, DAY_FEATURES = 130, _OWN_FEATURES + SUMMARIES, 31
OPTIONS, DAY_OPTIONS = _OWN_OPTIONS + CHANGES, 4
"""The first so many features of a target and of a precedent are changes that may be copied."""

_WINDOW_DAYS, _WINDOW_ROWS = (0.25, 1.0, 7.0), (3.0, 7.0, 28.0)  # the longer counts
_LARGEST_OPTION = 300.0


class Features(NamedTuple):
    """Each has an axis for the issue rows, and all but the first then one for their targets."""

    row: Singles
    target: Singles
    days: Singles
    options: Singles
    day_options: Singles


def features_of(tracks: Singles, columns: Ints, leads: Ints, notes: Singles) -> Features:
    """The features of the issue rows at these columns of the tracks.

    `leads` is (rows, lanes), ascending in each row, and `notes` is (rows, lanes, notes).
    """
    rows, lanes = leads.shape
    row = np.empty((rows, ROW_FEATURES), np.float32)
    target = np.empty((rows, lanes, TARGET_FEATURES), np.float32)
    days = np.empty((rows, lanes, PRECEDENTS, DAY_FEATURES), np.float32)
    options = np.empty((rows, lanes, OPTIONS), np.float32)
    day_options = np.empty((rows, lanes, DAY_OPTIONS, PRECEDENTS), np.float32)
    ranges, compared = np.empty((3, 3), np.float32), np.empty((PRECEDENTS, c.COMPARED), np.float32)
    distances = np.empty(c.SEARCHED, np.float32)
    features = Features(row, target, days, options, day_options)
    _describe(tracks, columns, leads, notes, ranges, distances, compared, *features)
    squash(days.reshape(-1))
    summaries = np.empty((rows, lanes, SUMMARIES), np.float32)
    summarise(
        days.reshape(-1, PRECEDENTS, DAY_FEATURES),
        day_options.reshape(-1, DAY_OPTIONS, PRECEDENTS),
        np.empty((2, PAST_DAYS), np.float32),
        summaries.reshape(-1, SUMMARIES),
    )
    target[..., _OWN_FEATURES:], options[..., _OWN_OPTIONS:] = summaries, summaries[..., :CHANGES]
    squash(row.reshape(-1))
    squash(target.reshape(-1))
    return features


@compiled
def _describe(
    tracks: Singles,
    columns: Ints,
    leads: Ints,
    notes: Singles,
    ranges: Singles,
    distances: Singles,
    compared: Singles,
    rows: Singles,
    targets: Singles,
    all_days: Singles,
    options: Singles,
    day_options: Singles,
) -> None:
    for row in range(len(columns)):
        now, nearest = columns[row], 0
        day, scale = np.float64(tracks[t.DAY, now]), tracks[t.SCALE, now]
        per_scale = np.float32(1 / scale if scale > 0 else 0.0)
        _describe_row(tracks, now, day, per_scale, ranges, rows[row])
        for lane in range(leads.shape[1]):
            lead, note = leads[row, lane], notes[row, lane]
            if nearest * day < lead:
                nearest = int(np.ceil(lead / day))
                c.find(tracks, now, nearest, day, distances, compared)
            target, days = targets[row, lane], all_days[row, lane]
            _describe_target(tracks, now, lead, day, per_scale, note, ranges, compared, target)
            _describe_days(tracks, now, lead, day, per_scale, note, compared, days)
            for j in range(_OWN_OPTIONS):
                options[row, lane, j] = _option(target[j])
            for past in range(PRECEDENTS):
                for j in range(DAY_OPTIONS):
                    day_options[row, lane, j, past] = _option(days[past, j])


@compiled
def squash(values: Singles) -> None:
    """Shrink large values to about their fourth root, in place."""
    one = np.float32(1)
    for i in range(len(values)):
        size = min(abs(values[i]), np.float32(1000))
        size = np.float32(4) * (np.sqrt(np.sqrt(one + size)) - one)
        values[i] = size if values[i] > 0 else -size if values[i] < 0 else np.float32(0)


@inlined
def _option(value: float) -> float:
    return min(max(value, -_LARGEST_OPTION), _LARGEST_OPTION) if value == value else 0.0


@aside
def _describe_row(
    tracks: Singles, now: int, day: float, per_scale: np.float32, ranges: Singles, out: Singles
) -> None:
    """The newest readings and errors, and summaries over about six hours, a day and a week.

    `ranges` gets the least, mean and greatest reading in each of those windows.
    """
    last, history = tracks[t.READING, now], int(tracks[t.HISTORY, now])
    for back in range(28):
        out[back] = (tracks[t.READING, now - 1 - back] - last) * per_scale
    for back in range(12):
        out[28 + back] = tracks[t.SHORT_ERROR, now - back] * per_scale
        out[40 + back] = tracks[t.DAY_ERROR, now - back] * per_scale

    # Running totals, read off where each window ends.
    low = high = last
    total = short = short_size = long = long_size = moves = zeros = repeats = present = 0.0
    least_move, still, back = np.inf, 0, 0
    for window in range(3):
        length = min(max(_WINDOW_ROWS[window], _WINDOW_DAYS[window] * day), history)
        while back < length:
            reading = tracks[t.READING, now - back]
            low, high, total = min(low, reading), max(high, reading), total + reading
            error = tracks[t.SHORT_ERROR, now - back]
            short, short_size = short + error, short_size + abs(error)
            error = tracks[t.DAY_ERROR, now - back]
            long, long_size = long + error, long_size + abs(error)
            move = abs(reading - tracks[t.READING, now - back - 1])
            if move > 0:
                moves, least_move = moves + move, min(least_move, move)
            still += still == back and move == 0
            zeros, repeats = zeros + (reading == 0), repeats + (move == 0)
            present += tracks[t.PRESENT, now - back]
            back += 1
        ranges[window, 0], ranges[window, 1], ranges[window, 2] = low, total / back, high
        i, each = 52 + 12 * window, per_scale / back
        for j in range(3):
            out[i + j] = (ranges[window, j] - last) * per_scale
        out[i + 3], out[i + 4] = 3 * short * each, short_size * each
        out[i + 5], out[i + 6], out[i + 7] = 2 * long * each, long_size * each, moves * each
        out[i + 8], out[i + 9], out[i + 10] = 2 * zeros / back, 2 * repeats / back, present / back
        out[i + 11] = least_move * per_scale if moves else 0.0

    # Each of the last days as a whole.
    rows = int(day + 0.5)
    for past in range(8):
        total = long = 0.0
        for back in range(past * rows, (past + 1) * rows):
            total += tracks[t.READING, now - back]
            long += tracks[t.DAY_ERROR, now - back]
        out[88 + past] = (total / rows - ranges[2, 1]) * per_scale
        out[96 + past] = 2 * long / rows * per_scale

    angle, per_change = tracks[t.HOUR, now] * np.pi / 12, 1 / tracks[t.DRIVER_SCALE, now]
    out[104], out[105] = np.sin(angle), np.cos(angle)
    out[106], out[107] = np.sin(2 * angle), np.cos(2 * angle)
    out[108], out[109] = tracks[t.OFF, now], tracks[t.OFF, now - rows]
    out[110] = tracks[t.SEASON, now]
    # Steps shorter than those that were trained on are taken for the shortest.
    out[111], out[112] = np.log(min(day, 96.0) / 24), day < 1.5
    out[113] = np.log(min(history / day, 120.0) / 120)
    out[114], out[115] = np.log1p(tracks[t.AGE, now]), np.log1p(tracks[t.DROPOUT, now])
    out[116], out[117], out[118] = np.log1p(still), last == 0, tracks[t.PRESENT, now]
    out[119] = -0.3 * last * per_scale
    out[120] = (tracks[t.LONG_MEAN, now] - last) * per_scale
    out[121] = 2 * np.log(tracks[t.LONG_SCALE, now] * per_scale) if per_scale else 0.0
    out[122], out[123] = ranges[2, 0] < 0, per_change == per_change
    out[124] = tracks[t.DRIVER_SLOPE, now] * tracks[t.DRIVER_SCALE, now] * per_scale
    smooth = tracks[t.SMOOTH_DRIVER, now]
    out[125] = (tracks[t.DRIVER, now] - smooth) * per_change
    out[126] = (smooth - tracks[t.SMOOTH_DRIVER, now - rows]) * per_change
    out[127] = (tracks[t.DRIVER, now] - tracks[t.DRIVER, now - rows]) * per_change
    out[128], out[129] = np.log(tracks[t.SHORT_LEAD, now]), np.log(tracks[t.DAY_LEAD, now] / day)


@aside
def _describe_target(
    tracks: Singles,
    now: int,
    lead: int,
    day: float,
    per_scale: np.float32,
    note: Singles,
    ranges: Singles,
    compared: Singles,
    out: Singles,
) -> None:
    mixed, then, near = note[t.MIXTURE], now + lead, max(1, int(day / 24))
    week = -int(compared[0, c.DAYS]) % 7
    daily, weekly = int(compared[0, c.BACK]) - lead, int(compared[week, c.BACK]) - lead
    smooth, slope = note[t.TARGET_SMOOTH], tracks[t.DRIVER_SLOPE, now]
    driver, per_change = note[t.TARGET_DRIVER], 1 / tracks[t.DRIVER_SCALE, now]
    since_now = smooth - tracks[t.SMOOTH_DRIVER, now]
    smooth_change = smooth - at(tracks, t.SMOOTH_DRIVER, now, daily, day)
    change = driver - at(tracks, t.DRIVER, now, daily, day)
    for j in range(t.SLOTS):
        out[j], out[48 + j] = note[t.EXPERTS + j] - mixed, 3 * note[t.WEIGHTS + j]
    out[6], out[7], out[8] = note[t.CORRECTION], note[t.RECENT_BIAS], 3 * note[t.LONG_BIAS]
    out[9], out[10] = tracks[t.SHORT_ERROR, now], tracks[t.DAY_ERROR, now]
    out[11], out[12] = tracks[t.READING, now] - mixed, slope * smooth_change
    for j in range(3):
        for window in range(3):
            out[13 + 3 * window + j] = ranges[window, j] - mixed
    for j in range(2):
        i, back = 22 + 6 * j, weekly if j else daily
        for side in range(3):
            out[i + side] = at(tracks, t.READING, now, back + (side - 1) * near, day) - mixed
        out[i + 3] = at(tracks, t.DAY_ERROR, now, back, day)
        out[i + 4] = at(tracks, t.SHORT_ERROR, now, back, day)
        out[i + 5] = compared[week * j, c.GAP]
    out[34], out[35] = -mixed, tracks[t.LONG_MEAN, now] - mixed
    out[36], out[37] = slope * since_now, slope * change
    for j in range(4):
        out[38 + j] = note[t.QUICK_SIZE + j]
    for j in range(42):
        out[j] *= per_scale

    size = note[t.LONG_SIZE]
    out[42], out[43] = 5 * note[t.LONG_SIGN], 20 * (note[t.CORRECTED_SIZE] / size - 1)
    out[44] = 3 * (note[t.LONG_SQUARE] / size - 1.3)
    out[45], out[46] = since_now * per_change, (driver - smooth) * per_change
    out[47], out[54], out[55] = smooth_change * per_change, change * per_change, driver == driver

    angle, ahead = tracks[t.HOUR, then] * np.pi / 12, lead / day
    sine, cosine = np.sin(angle), np.cos(angle)
    out[56], out[57], out[58], out[59] = sine, cosine, 2 * sine * cosine, 2 * cosine * cosine - 1
    weekday, off = tracks[t.WEEKDAY, then], tracks[t.OFF, then]
    for j in range(7):
        out[60 + j] = weekday == j
    out[67], out[68] = off, tracks[t.OFF, then - int(day + 0.5)]
    out[69], out[70] = tracks[t.SEASON, then] == 1, tracks[t.SEASON, then] == 2
    out[71] = ahead < 1 and weekday == tracks[t.WEEKDAY, now]
    out[72] = off == at(tracks, t.OFF, now, daily, day)
    out[73] = off == at(tracks, t.OFF, now, weekly, day)
    # Leads past those that were trained on are taken for the longest.
    out[74], out[75] = np.log(min(lead, 672.0)) - 2, np.log(min(ahead, 30.0)) + 1
    out[76], out[77] = 2 / lead, 2 * min(ahead, 1.0)
    out[78], out[79] = np.sin(2 * np.pi * ahead), np.cos(2 * np.pi * ahead)
    out[80] = tracks[t.PRESENT, now - max(daily, 0)] if daily <= t.DAYS_KEPT * day else 0.0
    earlier = tracks[t.READING, now] if lead <= near else note[t.EARLIER_MIXTURE]
    out[81], out[82] = (earlier - mixed) * per_scale, (note[t.LATER_MIXTURE] - mixed) * per_scale
    # The driver's course about the target, and a day before: a cloudy day has a flat one.
    side, before = near * t.DRIVER_NEIGHBOUR, driver - change
    earlier = tracks[t.DRIVER, then - side] if lead <= side else note[t.EARLIER_DRIVER]
    out[83], out[84] = (earlier - driver) * per_change, (note[t.LATER_DRIVER] - driver) * per_change
    out[85] = (at(tracks, t.DRIVER, now, daily + side, day) - before) * per_change
    out[86] = (at(tracks, t.DRIVER, now, daily - side, day) - before) * per_change
    for j in range(t.CLUES):
        out[87 + j] = 6 * note[t.SLOPES + j]


@aside
def _describe_days(
    tracks: Singles,
    now: int,
    lead: int,
    day: float,
    per_scale: np.float32,
    note: Singles,
    compared: Singles,
    days: Singles,
) -> None:
    mixed, near = note[t.MIXTURE], max(1, int(day / 24))
    known = min(int(tracks[t.HISTORY, now]), int(t.DAYS_KEPT * day))
    per_change = 1 / tracks[t.DRIVER_SCALE, now]
    readings, side = tracks[t.READING], near * t.DRIVER_NEIGHBOUR
    earlier = tracks[t.DRIVER, now + lead - side] if lead <= side else note[t.EARLIER_DRIVER]
    rise = note[t.TARGET_DRIVER] - earlier
    per_day, nearest = 1 / day, int(compared[0, c.DAYS])
    for past in range(PRECEDENTS):
        own, out = compared[past], days[past]
        back = int(own[c.BACK])
        if back - lead >= known:
            for j in range(DAY_FEATURES):
                out[j] = 0.0
            continue
        # The columns of its target and issue rows. Too old an issue row is marked by NaN.
        then, issue = min(now + lead - back, now), now - min(back, known)
        unknown = 0.0 if back < known else np.nan
        reading = readings[then]
        out[0] = reading - mixed
        out[1] = reading - mixed + own[c.GAP]
        out[2] = reading - mixed + reading * own[c.RATIO]
        out[3], out[4] = tracks[t.DAY_ERROR, then], tracks[t.SHORT_ERROR, then]
        out[5] = readings[then - near] - reading
        out[6] = readings[min(then + near, now)] - reading
        out[7] = (readings[then - 2 * near] + readings[min(then + 2 * near, now)]) / 2 - reading
        out[8] = tracks[t.DAY_ERROR, issue] + unknown
        out[p.GAP], out[p.QUICK_GAP], out[p.DAY_GAP] = own[c.GAP], own[c.QUICK_GAP], own[c.DAY_GAP]
        out[p.QUICK_APART], out[p.DAY_APART] = own[c.QUICK_APART], own[c.DAY_APART]
        out[14], out[15] = own[c.SHAPE_APART], own[c.HABIT_APART]
        warmer = note[t.TARGET_SMOOTH] - tracks[t.SMOOTH_DRIVER, then]
        out[16] = warmer * tracks[t.DRIVER_SLOPE, now]
        for j in range(17):
            out[j] *= per_scale
        out[p.WARMER_LATELY] = warmer * per_change
        out[p.WARMER] = (note[t.TARGET_DRIVER] - tracks[t.DRIVER, then]) * per_change
        out[19] = (tracks[t.SMOOTH_DRIVER, now] - tracks[t.SMOOTH_DRIVER, issue]) * per_change
        out[19] += unknown
        out[p.SAME_TYPE] = 1.5 * (tracks[t.OFF, then] == tracks[t.OFF, now + lead])
        out[21] = (tracks[t.OFF, issue] == tracks[t.OFF, now]) + unknown
        days_back = back * per_day
        whole_days = int(days_back + 0.5)
        out[p.SAME_WEEKDAY] = 1.5 * (whole_days % 7 == 0)
        out[p.RECENCY] = 6 / (whole_days + 2 - min(nearest, whole_days))
        out[p.PRESENT] = tracks[t.PRESENT, then]
        out[25] = reading == 0
        out[26] = (rise - tracks[t.DRIVER, then] + tracks[t.DRIVER, then - side]) * per_change
        out[p.SUNNIER] = out[p.WARMER] - out[p.WARMER_LATELY]
        out[28], out[29] = PAST_DAYS <= past < c.BY_MANY, past >= c.BY_MANY
        out[30] = 3 * abs(days_back - whole_days)
