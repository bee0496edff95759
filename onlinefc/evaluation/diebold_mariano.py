"""Whether one forecaster's lower loss is more than luck, when losses are correlated in time."""

import math

import numpy as np

from onlinefc.arrays import Floats


def diebold_mariano(differences: Floats, lead: int) -> tuple[float, float]:
    """The statistic and two-sided p-value for a mean difference in loss of 0.

    Args:
        differences: By target row, with NaN where there is none.
        lead: The rows from the newest reading to the target, over which errors overlap.
    """
    from scipy.special import stdtr

    present = ~np.isnan(differences)
    count = int(present.sum())
    if not differences[present].any():
        return 0.0, 1.0
    # Errors of load forecasts stay correlated for longer than the lead alone would explain.
    window = max(2 * lead, math.isqrt(count))
    if count < 2 * window:
        return math.nan, math.nan
    mean = differences[present].mean()
    # Newey and West's variance is the mean square of moving sums.
    totals = np.pad(np.where(present, differences - mean, 0.0), window).cumsum()
    variance = ((totals[window:] - totals[:-window]) ** 2).sum() / window / count
    statistic = mean / math.sqrt(variance / count) if variance else math.copysign(math.inf, mean)
    # A wide window leaves few independent values, so Student's t stands in for the normal.
    return float(statistic), float(2 * stdtr(count / window, -abs(statistic)))
