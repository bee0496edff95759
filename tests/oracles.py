"""Simple data, and a direct solver that shares no code with the engine."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

NOISE = 0.2


def hours(rows, start="2021-01-01", tz="UTC", freq="h"):
    return pd.date_range(start, periods=rows, freq=freq, tz=tz, name="t")


def building(rows, seed=0, horizons=0, **index):
    """A load `y` that follows the temperature `Ta` and the hour, with forecasts `F.k*` of `Ta`."""
    rng = np.random.default_rng(seed)
    hour = np.arange(rows + horizons)
    air = (
        8 + 3 * np.sin(2 * np.pi * hour / 24) + lfilter([1], [1, -0.97], rng.normal(size=len(hour)))
    )
    load = 12 - 0.3 * air + np.cos(2 * np.pi * hour / 24) + rng.normal(0, NOISE, len(hour))
    columns = {"y": load[:rows], "Ta": air[:rows]}
    for k in range(1, horizons + 1):
        columns[f"F.k{k}"] = air[k : k + rows] + rng.normal(0, 0.1, rows)
    return pd.DataFrame(columns, index=hours(rows, **index))


def direct_coefficients(x, y, lead, forgetting, row, ridge=0):
    """Weighted least squares on the complete pairs (x[t - lead], y[t]) up to `row`."""
    regressors, readings = x[: row + 1 - lead], y[lead : row + 1]
    complete = ~np.isnan(regressors).any(axis=1) & ~np.isnan(readings)
    root = np.sqrt(forgetting ** np.arange(complete.sum())[::-1])
    prior = np.sqrt(ridge * forgetting ** complete.sum()) * np.eye(x.shape[1])
    weighted = np.vstack([regressors[complete] * root[:, None], prior])
    return np.linalg.lstsq(weighted, np.append(readings[complete] * root, 0 * prior[0]))[0]


def rmse(fit, start=None, stop=None, truth=None):
    """Over the target rows from `start` to `stop`, against the readings or a clean `truth`."""
    residuals = fit.residuals
    if truth is not None:
        forecasts = pd.DataFrame({k: fit.forecasts[k].shift(k) for k in fit.forecasts})
        residuals = forecasts.rsub(truth.to_numpy(), axis=0)
    return float(np.sqrt(np.nanmean(residuals.iloc[start:stop].to_numpy() ** 2)))


def assert_issues_as(forecaster, fit, at=None):
    """The forecaster's forecast, flags and interval are those of the fit at the same time."""
    predicted = forecaster.predict(level=80, at=at)
    at = forecaster.time if at is None else at
    for column, table in {
        "mean": fit.forecasts,
        "degraded": fit.degraded,
        "lo-80": fit.quantile(0.1),
        "hi-80": fit.quantile(0.9),
    }.items():
        np.testing.assert_allclose(predicted[column], table.loc[at], rtol=1e-9, err_msg=column)
