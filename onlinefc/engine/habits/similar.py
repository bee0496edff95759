"""The search for similar days."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled


@compiled
def similar_days(
    past: Floats,
    drivers: Floats,
    ahead: Floats,
    off: Floats,
    backs: Ints,
    leads: Ints,
    pace: float,
    distances: Floats,
    totals: Floats,
    out: Floats,
) -> None:
    """Weigh what followed the same time on each past day, by how like today that day was.

    `past`, `drivers` (columns, rows) and `off` start `backs[-1]` rows before the first reading.
    `ahead` (columns, rows, lanes) is the drivers at the targets. `out` gets the weighted mean
    of what followed, and how far today has lately been above those days.
    """
    squares, slow, quick = distances[0], distances[1], distances[2]
    slow_rate, quick_rate = 1 - 0.92**pace, 1 - 0.7**pace
    lanes = len(leads)
    sums, changes = np.empty((3, lanes)), np.zeros(len(ahead))
    for t in range(out.shape[1]):
        now, total, known = t + backs[-1], 0.0, 0
        for day in range(len(backs)):
            gap = past[now] - past[now - backs[day]]
            if gap == gap:
                old = squares[day]
                squares[day] = old + slow_rate * (gap * gap - old) if old == old else gap * gap
                slow[day] += slow_rate * (gap - slow[day])
                quick[day] += quick_rate * (gap - quick[day])
            if squares[day] == squares[day]:
                total, known = total + squares[day], known + 1
        if known:
            totals[1] = totals[1] * (1 - 0.002 * pace) + 1
            totals[0] += (total / known - totals[0]) / totals[1]
        for column in range(len(ahead)):
            change = (drivers[column, now] - drivers[column, now - backs[0]]) ** 2
            typical = totals[2 + 2 * column :]
            if change == change:
                typical[1] = typical[1] * (1 - 0.002 * pace) + 1
                typical[0] += (change - typical[0]) / typical[1]
            changes[column] = 1 / typical[0] if typical[0] > 0 else 0.0
        sums[:] = 0.0
        for day in range(len(backs)):
            if squares[day] != squares[day]:
                continue
            # A day that differs only in level is still a good guide, so most of that is forgiven.
            unlike = (squares[day] - 0.7 * slow[day] ** 2) / totals[0] if totals[0] > 0 else 0.0
            prior = np.exp(-0.04 * day - 0.5 * ((day + 1) % 7 != 0))
            weather = 0.0
            for lane in range(lanes):
                then = now + leads[lane] - backs[day]
                if then > now or past[then] != past[then]:
                    continue
                apart = 0.0
                for column in range(len(ahead)):
                    step = (ahead[column, t, lane] - drivers[column, then]) ** 2 * changes[column]
                    apart += step if step == step else 1.0
                weather += (slow_rate * 2.5 if lane and pace < 4 else 1.0) * (apart - weather)
                distance = (unlike + 0.05) * (weather + 0.3)
                weight = prior / (distance * np.sqrt(distance))
                weight *= 1.0 if off[then] == off[then + backs[day]] else 0.02
                sums[0, lane] += weight
                sums[1, lane] += weight * past[then]
                sums[2, lane] += weight * quick[day]
        for lane in range(lanes):
            found = sums[0, lane] > 0
            out[0, t, lane] = sums[1, lane] / sums[0, lane] if found else past[now]
            out[1, t, lane] = sums[2, lane] / sums[0, lane] if found else 0.0 * past[now]
