"""What the forecasting figures read from a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.data import forecast_columns, is_outdoor_temperature
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.plots import style
from onlinefc.timebase import DAY, HOUR, Duration, count_rows, describe, period_mask

if TYPE_CHECKING:
    from onlinefc.data import ForecastData
    from onlinefc.evaluation import Comparison
    from onlinefc.forecasting import Fit
    from onlinefc.timebase import Time

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

# A report needs each comparison for a figure and for a table.
_comparisons: WeakKeyDictionary[Fit, Comparison] = WeakKeyDictionary()


def require_backtest(fit: object) -> None:
    from onlinefc.forecasting import Fit

    style.require(fit, Fit, "model.fit(data)")


def step_of(fit: Fit) -> int:
    return fit.data.layout.grid.step


def horizons_of(fit: Fit) -> list[int]:
    return [int(horizon) for horizon in fit.forecasts.columns]


def horizon_of(fit: Fit, horizon: int | Duration | None) -> int:
    """One of the fit's horizons, in rows. By default the one nearest to a day ahead."""
    require_backtest(fit)
    horizons = horizons_of(fit)
    if horizon is None:
        return int(min(horizons, key=lambda rows: abs(rows * step_of(fit) - DAY)))
    rows = count_rows(horizon, step_of(fit))
    if rows not in horizons:
        raise OnlinefcError(f"The horizons are {listing(horizons)}, not {horizon}.")
    return rows


def ahead(fit: Fit, horizon: int) -> str:
    return f"{describe(horizon * step_of(fit))} ahead"


def leads(fit: Fit) -> tuple[Floats, str]:
    """The horizons in the unit that suits them, and the label of their axis."""
    unit, name = (DAY, "Days") if step_of(fit) == DAY else (HOUR, "Hours")
    return np.array(horizons_of(fit)) * (step_of(fit) / unit), f"{name} ahead"


def time_of_cycle(fit: Fit) -> tuple[Ints, str]:
    """Each row's hour of the day or, for daily rows, day of the week; and the name for it."""
    index = fit.data.index
    if step_of(fit) < DAY:
        return index.hour.to_numpy(), "Hour of the day"
    return (index.day_of_week.to_numpy() - fit.data.layout.days_back) % 7, "Day of the week"


def window(fit: Fit, start: Time | None, end: Time | None, days: int) -> slice:
    """The rows in (start, end]. With no start, so many days up to the end or the last reading."""
    within = period_mask((start, end), fit.data.layout.grid, len(fit.data))
    rows = np.flatnonzero(within & fit.readings.notna().to_numpy())
    if not len(rows):
        raise OnlinefcError(
            f"There are no readings after {start} and up to {end}. The data run from "
            f"{fit.data.index[0]} to {fit.data.index[-1]}."
        )
    stop = int(rows[-1]) + 1
    length = max(days * DAY // step_of(fit), 12 * days)
    return slice(int(rows[0]) if start is not None else max(int(rows[0]), stop - length), stop)


def scored_errors(fit: Fit) -> pd.DataFrame:
    """Target time × horizon, missing outside the score period."""
    require_backtest(fit)
    _ = fit.score  # raises if there is nothing to score
    return fit.residuals.where(fit.scored, axis=0)


def against_naive(fit: Fit, measure: str = "rmse") -> pd.DataFrame:
    """Horizon × method, the model first: the RMSE or MAE, all over the same readings."""
    from onlinefc.evaluation import compare

    scored_errors(fit)
    if fit not in _comparisons:
        _comparisons[fit] = compare({"model": fit})
    return pd.DataFrame(getattr(_comparisons[fit], measure), copy=True)


def seen_at(data: ForecastData, frame: pd.DataFrame, name: str, horizon: int) -> pd.Series[float]:
    """By target time, the value of a variable that the forecast for this horizon was given.

    Horizon 0 gives the best that is known of each time.
    """
    values = pd.Series(np.nan, frame.index)
    if name in frame:
        late = 0 if name in data.layout.known_ahead else horizon and horizon + data.layout.due(name)
        values = frame[name].shift(late)
    if columns := forecast_columns(tuple(frame.columns)).get(name):
        nearest = min(columns, key=lambda lead: abs(lead - horizon))
        forecast = frame.iloc[:, columns[nearest]].shift(nearest)
        values = forecast.fillna(values) if name in data.layout.known_ahead else forecast
    return values


def as_known(fit: Fit, name: str, issued: pd.Timestamp) -> pd.Series[float]:
    """A variable that the model reads, by time, as it stood at an issue time."""
    from onlinefc.transforms import Kind

    context, layout = fit.model.context(fit.data), fit.data.layout
    numbers = [n for n, x in context.variables.items() if not x.is_text]
    if name not in numbers:
        raise unknown("variable of the model", name, numbers)
    x, horizons = context.variables[name], context.horizons
    row = min(layout.grid.floor_row(int(issued.timestamp())), context.rows - 1)
    if x.kind is Kind.OBSERVED:
        rows = np.arange(row + 1)
        return pd.Series(x.values[0, rows, 0], layout.grid.index(rows - layout.due(name)))
    ahead = x.spread(Kind.BY_HORIZON, context.rows, horizons).values[0]
    targets = np.append(np.arange(row) + horizons[0], row + horizons)
    return pd.Series(np.append(ahead[:row, 0], ahead[row]), layout.grid.index(targets))


def temperature_of(fit: Fit, name: str | None = None) -> str | None:
    """The variable that is named, or else the one whose name suggests the outdoor temperature."""
    kinds = {n: kind for n, kind in fit.data.variables.items() if n not in fit.data.layout.text}
    if name is not None and name not in kinds:
        raise unknown("temperature", name, kinds)
    likely = [n for n in kinds if is_outdoor_temperature(n) and n != fit.model.output]
    return name or min(likely, key=lambda n: kinds[n] == "forecast", default=None)
