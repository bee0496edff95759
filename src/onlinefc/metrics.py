"""Measures of forecast error. Each takes (rows, columns) and skips what is missing."""

import numpy as np

from onlinefc.arrays import Floats


def column_mean(values: Floats) -> Floats:
    """The mean of each column, and NaN for an empty one."""
    count = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count > 0, count, np.nan))


def ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom != 0, bottom, np.nan))


def skill(errors: Floats, baseline_errors: Floats) -> Floats:
    """1 - RMSE / the baseline's RMSE, on the rows that both have."""
    common = 0 * (errors + baseline_errors)
    squares = column_mean(errors**2 + common), column_mean(baseline_errors**2 + common)
    return 1 - np.sqrt(ratio(*squares))


def coverage(readings: Floats, low: Floats, high: Floats) -> Floats:
    """The share of readings within their interval."""
    return column_mean(((low <= readings) & (readings <= high)) + 0 * (readings + low + high))


def pinball(readings: Floats, quantile: Floats, level: float) -> Floats:
    """The mean quantile loss."""
    errors = readings - quantile
    return column_mean(np.maximum(level * errors, (level - 1) * errors))
