"""Which forecasts are scored, and their scores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from onlinefc import metrics
from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data import ForecastData, Layout, Rejected, screened_readings
from onlinefc.engine import scoring
from onlinefc.errors import OnlinefcError, listing
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.timebase import DAY, Period, period_mask

_DECILES = [i / 10 for i in range(1, 10)]


def screened_output(data: ForecastData, output: str) -> tuple[Floats, list[Rejected]]:
    """The readings by their own row as a model learns from them, and those that were set aside."""
    raw = data.records.table.values[data.records.table.names.index(output)]
    result = screened_readings(raw, data.layout.grid.step, output)
    return result.values[:, 0], result.rejected


def scored_rows(data: ForecastData, readings: Floats, period: "Period | None") -> Bools:
    """The target rows of the score period: by default, the last 80%."""
    if period is None:
        return np.arange(len(data)) >= len(data) // 5
    grid = data.layout.grid
    mask = period_mask(period, grid, len(data))
    if np.isnan(readings[mask]).all():
        raise OnlinefcError(
            "There is nothing to score: the score period holds no readings. "
            f"The data run from {grid.stamp(0)} to {grid.stamp(len(data) - 1)}."
        )
    return mask


def too_few_rows(model: ModelDefinition, data: ForecastData, readings: Floats) -> OnlinefcError:
    context = model.context(data)
    empty = [name for name, x in context.variables.items() if np.isnan(x.values).all()]
    cause = (
        f"There are no values of {listing(empty)}."
        if empty
        else f"The data have {len(data):,} rows and {np.count_nonzero(~np.isnan(readings)):,} "
        "readings. Give more history, fewer inputs or shorter lags."
    )
    return OnlinefcError(
        "There are too few rows to forecast from: a horizon needs as many rows with a reading "
        f"and every input as the model has regressors. {cause}"
    )


def by_target(values: Floats, horizons: Ints) -> Floats:
    """(issue rows, horizons) as (target rows, horizons)."""
    shifted = np.full(values.shape, np.nan)
    for lane, horizon in enumerate(horizons):
        shifted[horizon:, lane] = values[: max(0, len(values) - horizon), lane]
    return shifted


def rmse(mean: Floats, targets: Floats, horizons: Ints) -> tuple[Floats, Ints]:
    """For each lane, the RMSE and how many errors it is over."""
    count, squares = scoring.squared_errors(mean, targets, horizons)
    return np.sqrt(metrics.ratio(squares, count)), count.astype(np.int64)


def naive_period(step: int) -> int:
    """The season of the naive forecast, in rows: a day, or for daily rows a week."""
    return 7 if step == DAY else max(1, round(DAY / step))


def naive_errors(readings: Floats, leads: Ints, period: int) -> Floats:
    """(target rows, leads), from the newest reading a whole number of periods before the target."""
    rows = np.arange(len(readings))
    filled = pd.Series(readings).groupby(rows % period).ffill().to_numpy()
    backs, lanes = np.unique(-(leads // -period) * period, return_inverse=True)
    earlier = rows[:, None] - backs
    errors = readings[:, None] - np.where(earlier >= 0, filled[earlier.clip(0)], np.nan)
    return np.asarray(errors.take(lanes, axis=1))


def table(
    mean: Floats,
    readings: Floats,
    scored: Bools,
    horizons: Ints,
    layout: Layout,
    output: str,
    quantile_blocks: Callable[[Sequence[float]], Iterator[tuple[slice, Floats]]],
) -> dict[str, Any]:
    targets = np.where(scored, readings, np.nan)
    padded = np.append(targets, np.full(horizons[-1], np.nan))
    naive = naive_errors(readings, horizons + layout.due(output), naive_period(layout.grid.step))
    levels = [0.025, *_DECILES, 0.975]
    sums = np.zeros((scoring.SCORE_SUMS, len(horizons)))
    for block, quantiles in quantile_blocks(levels):
        rows = np.arange(block.start, block.stop)[:, None] + horizons
        naive_error = naive.take(rows * len(horizons) + np.arange(len(horizons)), mode="clip")
        scoring.add_scores(
            mean[block], quantiles, np.array(levels), padded[rows], naive_error, sums
        )
    root, count = rmse(mean, targets, horizons)
    of_errors, of_quantiles = (
        metrics.ratio(sums, sums[counted]) for counted in (scoring.ERRORS, scoring.DISTRIBUTIONS)
    )
    level = np.abs(of_errors[scoring.LEVEL])
    return {
        "rmse": root,
        "mae": of_errors[scoring.ABSOLUTE],
        "bias": of_errors[scoring.SIGNED],
        "n": count,
        "cv_rmse": metrics.ratio(root, level),
        "nmbe": metrics.ratio(of_errors[scoring.SIGNED], level),
        "skill": 1 - np.sqrt(metrics.ratio(sums[scoring.OWN_SQUARES], sums[scoring.NAIVE_SQUARES])),
        "coverage_80": of_quantiles[scoring.INSIDE_INNER],
        "coverage_95": of_quantiles[scoring.INSIDE_OUTER],
        "pinball": of_quantiles[scoring.PINBALL] / len(_DECILES),
    }
