"""The work on one series that can go to another process: a fit or an update, and a forecast."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.data.dataset import ForecastData
from onlinefc.forecasting import Forecaster
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.messages import describe_error, held_warnings
from onlinefc.timebase.zones import to_seconds

# Stray stamps are refused before they are stored, so any gap that is left is real.
_ANY_GAP = "1830d"


@dataclass(frozen=True, eq=False)
class Task:
    start: Recipe | bytes
    """How to fit, or the state to go on from."""
    data: ForecastData | None
    at: int | None
    level: tuple[float, ...]
    accept_late: str


@dataclass(frozen=True, eq=False)
class Forecast:
    issued: int
    targets: Ints
    columns: tuple[str, ...]
    values: Floats
    """(horizons, columns): horizon, mean, degraded, and the ends of the intervals."""


@dataclass(eq=False)
class Outcome:
    state: bytes | None = None
    """If it has changed."""
    clock: int = 0
    """The time of the forecaster's newest row."""
    used: tuple[str, ...] = ()
    forecast: Forecast | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)


def perform(task: Task) -> Outcome:
    with held_warnings() as warnings:
        try:
            outcome = _perform(task)
        except Exception as error:  # such as a plugin's, which must not stop the other series
            outcome = Outcome(error=describe_error(error))
    outcome.warnings = [text.removesuffix(" See fit.rejected.") for text in warnings]
    return outcome


def _perform(task: Task) -> Outcome:
    if isinstance(task.start, Recipe):
        assert task.data is not None
        model = task.start.model_for(task.data)
        forecaster = model.fit(task.data, accept_late=task.accept_late).forecaster
    else:
        forecaster = Forecaster.from_bytes(task.start)
        if task.data is not None:
            forecaster.update(task.data, max_gap=_ANY_GAP)
    clock = int(forecaster.time.timestamp())
    issued = clock if task.at is None else task.at
    at = None if issued == clock else pd.Timestamp(issued, unit="s", tz="UTC")
    table = forecaster.predict(task.level, at)
    targets = to_seconds(pd.DatetimeIndex(table.index))
    state = None if task.data is None else forecaster.to_bytes()
    return Outcome(
        state=None if state == task.start else state,
        clock=clock,
        used=(forecaster.model.output, *forecaster.model.features.variables),
        forecast=Forecast(issued, targets, tuple(table.columns), table.to_numpy(np.float64)),
    )
