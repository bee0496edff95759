"""The variance of a sum of autocorrelated terms, by the method of Newey and West."""

import numpy as np

from onlinefc.arrays import Floats

_STRONGEST = 0.995


def lag_one(errors: Floats) -> float:
    """The correlation of each error with the one before, where both are there."""
    pairs = np.stack([errors[1:], errors[:-1]])
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if pairs.shape[1] < 3 or not np.ptp(pairs, axis=1).all():
        return 0.0
    return float(np.corrcoef(pairs[0], pairs[1])[0, 1])


def lags_for(errors: Floats) -> int:
    """How many lags to allow for: the rule of Andrews (1991) for a first-order autoregression."""
    rho = min(max(lag_one(errors), 0), _STRONGEST)
    width = 1.1447 * (len(errors) * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    return min(int(width), len(errors) // 4)


def covariance_of_sum(terms: Floats, lags: int) -> Floats:
    """The covariance of the sums of `terms`: (columns, rows) in order of time, with mean zero."""
    # Bartlett's weights are the overlaps of windows of lags + 1 rows, so one product does all lags.
    totals = np.cumsum(np.pad(terms, ((0, 0), (lags + 1, lags))), axis=1)
    windows = totals[:, lags + 1 :] - totals[:, : -lags - 1]
    return np.asarray(windows @ windows.T / (lags + 1))
