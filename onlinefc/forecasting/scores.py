"""Which forecasts are scored, and their scores."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from onlinefc import metrics
from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.dataset import ForecastData
from onlinefc.data.layout import Layout
from onlinefc.data.screening import Rejected, screened
from onlinefc.engine.scoring import squared_errors
from onlinefc.errors import OnlinefcError, listing
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.timebase.durations import DAY
from onlinefc.timebase.periods import Period, period_mask

_DECILES = [i / 10 for i in range(1, 10)]


def screened_output(data: ForecastData, output: str) -> tuple[Floats, list[Rejected]]:
    """The readings by their own row, due or not, and those that were set aside."""
    table = data.records.table
    result = screened(table, np.array([table.names.index(output)]), 0, len(data), None)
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
    count, squares = squared_errors(mean, targets, horizons)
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
    return np.asarray(errors[:, lanes])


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
    means: defaultdict[str, metrics.ColumnMean] = defaultdict(metrics.ColumnMean)
    for block, (lowest, *deciles, highest) in quantile_blocks([0.025, *_DECILES, 0.975]):
        rows = np.arange(block.start, block.stop)[:, None] + horizons
        actual = padded[rows]
        errors = actual - mean[block]
        naive_error = np.take_along_axis(naive, rows.clip(max=len(naive) - 1), axis=0)
        losses = map(metrics.pinball, [actual] * len(deciles), deciles, _DECILES)
        # Adding 0 times a value keeps only the rows that have it.
        for name, values in {
            "mae": np.abs(errors),
            "bias": errors,
            "level": actual + 0 * errors,
            "squares": errors**2 + 0 * naive_error,
            "naive squares": naive_error**2 + 0 * errors,
            "coverage_80": metrics.covered(actual, deciles[0], deciles[-1]),
            "coverage_95": metrics.covered(actual, lowest, highest),
            "pinball": reduce(np.add, losses) / len(deciles),
        }.items():
            means[name].add(values)
    found = {name: running.value for name, running in means.items()}
    root, count = rmse(mean, targets, horizons)
    return {
        "rmse": root,
        "mae": found["mae"],
        "bias": found["bias"],
        "n": count,
        "cv_rmse": metrics.ratio(root, np.abs(found["level"])),
        "nmbe": metrics.ratio(found["bias"], np.abs(found["level"])),
        "skill": 1 - np.sqrt(metrics.ratio(found["squares"], found["naive squares"])),
        **{name: found[name] for name in ("coverage_80", "coverage_95", "pinball")},
    }
