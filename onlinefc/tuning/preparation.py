"""The checks and preparations that `optimize` and `step_optim` share."""

import datetime
import inspect
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.forecasting import ForecastModel, HorizonsLike, Model, checked_horizons, scores
from onlinefc.timebase import DAY, HOUR, MINUTE, Duration, Period, count_rows
from onlinefc.tuning.backtests import Backtests
from onlinefc.tuning.criterion import Criterion, Loss
from onlinefc.tuning.input_columns import InputColumns

Weights: TypeAlias = Mapping[int | Duration, float] | Iterable[float]
TimeOfDay: TypeAlias = str | float | datetime.time

LOSSES = ("rmse", "mae")


def check_model(model: object) -> None:
    if isinstance(model, Model) and not isinstance(model, ForecastModel):
        raise OnlinefcError(
            f"Only a ForecastModel can be tuned, and this is of the kind {model.kind!r}. "
            "A model from auto needs no tuning. In an ensemble of your own, tune each expert."
        )
    if not isinstance(model, ForecastModel):
        hint = " Give its .model." if hasattr(model, "model") else ""
        raise OnlinefcError(
            f"The first argument is a ForecastModel, not a {type(model).__name__}.{hint}"
        )
    parameters = model.input_parameters
    for name, (low, high) in model.bounds.items():
        has_whole_ends = low.is_integer() and high.is_integer() and low < high
        if name != "forgetting" and has_whole_ends and parameters.objection(name, low + 0.5):
            raise OnlinefcError(
                f"{name!r} takes whole numbers, so it cannot be in bounds. Give it to "
                f"step_optim instead, as integers={{{name!r}: ({low:.0f}, {high:.0f})}}, or to "
                "onlinefc select with --integer."
            )


def prepare(
    model: ForecastModel,
    data: ForecastData,
    score_period: "Period | None",
    loss: Loss,
    weights: Weights | None,
    subset: HorizonsLike | None,
    issued_at: TimeOfDay | None,
) -> Backtests:
    """Check the options that say what is scored, and read the data."""
    step = data.layout.grid.step
    horizons = np.array(checked_horizons(model.horizons, step), dtype=np.int64)
    inputs = InputColumns.of(model, data, horizons)
    _check_loss(loss)
    readings, _ = scores.screened_output(data, model.output)
    targets = np.where(scores.scored_rows(data, readings, score_period), readings, np.nan)
    weighting = _weights(weights, horizons, step)
    tuned = np.flatnonzero(weighting)
    if subset is not None:
        chosen = [_position(k, horizons, step) for k in checked_horizons(subset, step)]
        tuned = np.intersect1d(tuned, chosen)
    if not len(tuned):
        raise OnlinefcError("Every horizon to tune on has the weight 0. Give one a weight above 0.")
    issued = None
    if issued_at is not None:
        issued = np.broadcast_to(_rows_at(issued_at, data)[:, None], (len(data), len(horizons)))
    return Backtests(inputs, Criterion(loss, horizons, targets, issued, weighting, tuned))


def _check_loss(loss: object) -> None:
    if not callable(loss):
        if not (isinstance(loss, str) and loss in LOSSES):
            raise unknown("loss", loss, LOSSES)
        return
    try:
        with suppress(ValueError):  # a compiled function may not show its signature
            inspect.signature(loss).bind("readings", "forecasts")
    except TypeError:
        raise OnlinefcError(
            "A loss takes two arrays, (readings, forecasts). The residuals are their difference."
        ) from None


def _position(horizon: int | Duration, horizons: Ints, step: int) -> int:
    found = np.flatnonzero(horizons == count_rows(horizon, step))
    if not len(found):
        raise OnlinefcError(f"The model has no horizon {horizon}. It has {listing(horizons)}.")
    return int(found[0])


def _weights(weights: Any, horizons: Ints, step: int) -> Floats:
    given: list[Any] = [1.0] * len(horizons)
    if hasattr(weights, "items"):
        for horizon, weight in weights.items():
            given[_position(horizon, horizons, step)] = weight
    elif weights is not None:
        given = list(weights) if isinstance(weights, Iterable) else []
    if len(given) != len(horizons) or not all(
        isinstance(weight, Real) and 0 <= float(weight) < math.inf for weight in given
    ):
        raise OnlinefcError(
            f"weights are numbers from 0 up: a list with one for each of the {len(horizons)} "
            "horizons, or a mapping such as {24: 2.0}."
        )
    return np.array(given, dtype=float)


def _rows_at(time: TimeOfDay, data: ForecastData) -> Bools:
    clock = data.layout.grid.wall(np.arange(len(data))) % DAY
    rows = np.asarray(clock == _seconds_of_day(time))
    if not rows.any():
        found = (f"{s // HOUR:02}:{s % HOUR // MINUTE:02}" for s in np.unique(clock))
        raise OnlinefcError(
            f"No row is at the issue time {time!r}. The rows are at {listing(found)}."
        )
    return rows


def _seconds_of_day(time: Any) -> int:
    if isinstance(time, Real) and not isinstance(time, bool) and 0 <= float(time) < 24:
        return round(float(time) * HOUR)
    try:
        parsed = datetime.time.fromisoformat(str(time).zfill(5 if ":" in str(time) else 2))
    except ValueError:
        parsed = None
    if parsed is None or parsed.tzinfo is not None:
        raise OnlinefcError(
            f'The issue time is on the data\'s own clock, such as "11:00", not {time!r}.'
        )
    return parsed.hour * HOUR + parsed.minute * MINUTE + parsed.second
