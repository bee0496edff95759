"""`auto`: a model for a meter, with no modelling."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from onlinefc.automatic.choose_drivers import choose_drivers, given_drivers
from onlinefc.automatic.experts import ExpertChoices
from onlinefc.automatic.quick_backtest import Trial
from onlinefc.data import ForecastData, as_data
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Ensemble, HorizonsLike, NetworkEnsemble, checked_horizons
from onlinefc.timebase import DAY
from onlinefc.timebase import NAMES as CALENDAR_NAMES
from onlinefc.transforms import DaysOff

_LEAST_READINGS = 3
_GAIN_DAYS_OFF = 0.02


def auto(
    data: ForecastData | pd.DataFrame,
    output: str,
    horizons: HorizonsLike = 24,
    *,
    drivers: Iterable[str] | None = None,
) -> NetworkEnsemble:
    """An ensemble for this output, with everything that it takes from the data frozen in it.

    Args:
        data: The history. Two weeks is enough.
        output: The column to forecast.
        horizons: A list or range, or N for 1 to N; in rows, or as durations such as "24h".
        drivers: Columns or expressions that drive the output, the temperature first, or the
            sunlight for solar power. By default they are chosen from the data, by backtests.
    """
    data = as_data(data, output)
    step = data.layout.grid.step
    horizons = checked_horizons(horizons, step)
    readings = Ensemble(output, {"reading": "AR(0)"}, 1).context(data).output.values
    count = np.count_nonzero(~np.isnan(readings))
    if count < _LEAST_READINGS:
        raise OnlinefcError(
            f"There are too few readings of {output!r} to forecast from: {count}. "
            "Give more history; two weeks is enough."
        )
    hidden = tuple(name for name in CALENDAR_NAMES if name in data.variables)
    recipe = ExpertChoices(output, horizons, step, bool(np.nanmin(readings) >= 0), hidden=hidden)
    trial = Trial(data, recipe)
    if drivers is None:
        recipe = choose_drivers(trial, recipe)
    else:
        recipe = replace(recipe, drivers=given_drivers(data, drivers))
    other = replace(recipe, days_off=_quiet_days(trial))
    # In a week or two, some weekdays are quiet by chance.
    weeks = np.count_nonzero(~np.isnan(trial.readings)) * step / (7 * DAY)
    if other != recipe and trial.is_better(other, recipe, _GAIN_DAYS_OFF + 0.6 / weeks**2):
        recipe = other
    return recipe.model().freeze(data)


def _quiet_days(trial: Trial) -> DaysOff:
    """The quieter of the two groups into which the weekdays' usual shapes split best.

    None if that is the country's weekend.
    """
    index, days_back = trial.data.index, trial.data.layout.days_back
    weekdays = (np.asarray(index.day_of_week) - days_back) % 7
    table = pd.Series(trial.readings).groupby([weekdays, np.asarray(index.hour)]).median()
    shapes = table.unstack().reindex(range(7)).dropna(axis=1).to_numpy()
    if not shapes.size:
        return None

    def spread(days: tuple[int, ...]) -> float:
        groups = shapes[list(days)], np.delete(shapes, days, axis=0)
        is_quieter = groups[0].mean() <= groups[1].mean()
        return sum(len(g) * g.var(axis=0).sum() for g in groups) if is_quieter else np.inf

    quiet = min(
        (days for count in range(1, 7) for days in combinations(range(7), count)), key=spread
    )
    return None if quiet == trial.data.layout.calendar.weekend(index[-1].date()) else quiet
