"""What tuning minimises: a loss for each horizon, over the scored forecasts, and their weights."""

import datetime
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.dataset import ForecastData
from onlinefc.data.durations import DAY, HOUR, MINUTE, Duration, count_rows
from onlinefc.data.periods import Period
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.forecasting import scores
from onlinefc.forecasting.settings import HorizonsLike, checked_horizons

Loss: TypeAlias = str | Callable[[Floats, Floats], float]
Weights: TypeAlias = Mapping[int | Duration, float] | Iterable[float]
TimeOfDay: TypeAlias = str | float | datetime.time

LOSSES = ("rmse", "mae")


@dataclass(frozen=True, eq=False)
class Criterion:
    loss: Loss
    horizons: Ints
    targets: Floats
    """The readings by row, and NaN where they are not scored."""
    issued: Bools | None
    """(rows, horizons): the forecasts that count, if not all do."""
    weights: Floats
    tuned: Ints
    """The positions of the horizons that the search looks at."""

    @property
    def weighted(self) -> Ints:
        """The positions of the horizons that count in the score."""
        return np.flatnonzero(self.weights)

    def narrowed(self, lanes: Ints) -> "Criterion":
        issued = None if self.issued is None else self.issued[:, lanes]
        every = np.arange(len(lanes))
        return Criterion(
            self.loss, self.horizons[lanes], self.targets, issued, self.weights[lanes], every
        )

    def scorable(self) -> Bools:
        """(rows, horizons): the forecasts that count and have a reading."""
        present = np.append(~np.isnan(self.targets), np.zeros(self.horizons[-1], dtype=bool))
        windows = np.lib.stride_tricks.sliding_window_view(present, self.horizons[-1] + 1)
        found = windows[:, self.horizons]
        return found if self.issued is None else found & self.issued

    def __call__(self, mean: Floats, lanes: Ints) -> tuple[Floats, Ints]:
        """Each lane's weighted loss, and how many forecasts it is over. Overwrites `mean`."""
        horizons = self.horizons[lanes]
        if self.issued is not None:
            np.copyto(mean, np.nan, where=~self.issued[:, lanes])
        losses, counts = scores.rmse(mean, self.targets, horizons)
        if self.loss != "rmse":
            for lane in np.flatnonzero(counts):
                readings = self.targets[horizons[lane] :]
                losses[lane] = self._other_loss(readings, mean[: len(readings), lane])
        return np.where(np.isfinite(losses), losses * self.weights[lanes], np.inf), counts

    def _other_loss(self, readings: Floats, forecasts: Floats) -> float:
        errors = readings - forecasts
        present = ~np.isnan(errors)
        if isinstance(self.loss, str):
            return float(np.abs(errors[present]).mean())
        value: Any = self.loss(readings[present], forecasts[present])
        if np.ndim(value) != 0 or np.asarray(value).dtype.kind not in "fiu":
            raise OnlinefcError(
                f"loss(readings, forecasts) must return one number, not {type(value).__name__}."
            )
        return float(value)


def criterion_of(
    data: ForecastData,
    output: str,
    horizons: Ints,
    *,
    score_period: "Period | None",
    loss: Loss,
    weights: Weights | None,
    subset: HorizonsLike | None,
    issued_at: TimeOfDay | None,
) -> Criterion:
    """Check the user's options, and put them in one form."""
    if not callable(loss) and not (isinstance(loss, str) and loss in LOSSES):
        raise unknown("loss", loss, LOSSES)
    step = data.layout.grid.step
    readings, _ = scores.screened_output(data, output)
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
    return Criterion(loss, horizons, targets, issued, weighting, tuned)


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
        raise OnlinefcError(f"No row is at issued_at={time!r}. The rows are at {listing(found)}.")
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
            f'issued_at is a time on the data\'s own clock, such as "11:00", not {time!r}.'
        )
    return parsed.hour * HOUR + parsed.minute * MINUTE + parsed.second
