"""Summaries of the past days that attention cannot make: their quantiles, and regressions."""

import numpy as np

from onlinefc.arrays import Singles
from onlinefc.engine.jit import summing
from onlinefc.engine.network.precedents import PAST_DAYS

# The features of a past day that are read here. A gap is today's lead over that day.
GAP, QUICK_GAP, DAY_GAP, QUICK_APART, DAY_APART = range(9, 14)
WARMER_LATELY, WARMER, SUNNIER = 17, 18, 27
SAME_TYPE, SAME_WEEKDAY, RECENCY, PRESENT = 20, 22, 23, 24

_REGRESSORS = (QUICK_GAP, DAY_GAP, WARMER_LATELY, WARMER, SUNNIER)
_LEVELS = (0.2, 0.5, 0.8)
CHANGES = 2 * len(_LEVELS) + 1 + len(_REGRESSORS)
"""The first so many summaries are changes from the mixture. Then come the correlations."""
SUMMARIES = CHANGES + len(_REGRESSORS)

_TINY, _FAR = np.float32(1e-6), np.float32(1e4)


@summing
def summarise(days: Singles, values: Singles, weights: Singles, out: Singles) -> None:
    """`values` (targets, any, days) begins with the readings, raw and moved to today's level.

    `weights` (2, past days) is room to work in.
    """
    for i in range(len(out)):
        # One weighting goes by the calendar, and the other also by how like today a day was.
        for past in range(weights.shape[1]):
            weight = days[i, past, PRESENT] * (0.3 + days[i, past, RECENCY])
            weight *= (0.02 + days[i, past, SAME_TYPE]) * (1 + days[i, past, SAME_WEEKDAY])
            apart = 0.3 + days[i, past, QUICK_APART] + days[i, past, DAY_APART]
            weights[0, past], weights[1, past] = weight, weight / (apart * apart)
        for kind in range(len(weights)):
            total = _TINY
            for past in range(PAST_DAYS):
                total += weights[kind, past]
            for past in range(PAST_DAYS):
                weights[kind, past] /= total
            low = middle = high = _FAR
            for past in range(weights.shape[1]):
                value, below = values[i, kind, past], np.float32(0)
                for other in range(PAST_DAYS):
                    weight = weights[kind, other]
                    below += weight if values[i, kind, other] <= value else np.float32(0)
                low = min(low, value if below >= _LEVELS[0] else _FAR)
                middle = min(middle, value if below >= _LEVELS[1] else _FAR)
                high = min(high, value if below >= _LEVELS[2] else _FAR)
            if high == _FAR:
                low = middle = high = np.float32(0)
            out[i, 3 * kind], out[i, 3 * kind + 1], out[i, 3 * kind + 2] = low, middle, high

        mean = square = np.float32(0)
        for past in range(PAST_DAYS):
            mean += weights[0, past] * values[i, 0, past]
        for past in range(PAST_DAYS):
            square += weights[0, past] * (values[i, 0, past] - mean) * (values[i, 0, past] - mean)
        out[i, 6] = mean
        for j in range(len(_REGRESSORS)):
            x = xx = xy = np.float32(0)
            for past in range(weights.shape[1]):
                value = days[i, past, _REGRESSORS[j]]
                weighted = weights[0, past] * value
                x, xx = x + weighted, xx + weighted * value
                xy += weighted * (values[i, 0, past] - mean)
            spread = xx - x * x + 0.05
            out[i, 7 + j] = -x * xy / spread  # what the line adds for today, where x is 0
            out[i, CHANGES + j] = 3 * xy / np.sqrt(spread * (square + 0.05))
