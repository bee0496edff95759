"""The baseline model fitted to one period of a meter, whether read by the hour or billed."""

from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import Bools, Floats
from onlinefc.baselines.day_shape import DayShape, daily_use
from onlinefc.baselines.days import means_over
from onlinefc.baselines.meter import BilledMeter, IntervalMeter
from onlinefc.baselines.model import DailyModel, fit_bills, fit_days
from onlinefc.baselines.uncertainty import Uncertainty
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import DAY

_FEWEST_DAYS, _FEWEST_BILLS = 28, 6


@dataclass(frozen=True, eq=False)
class Baseline:
    model: DailyModel
    use: Floats
    """By day, what was fitted. Missing on other days."""
    by_day: Floats
    """The model's use on each of the meter's days."""
    by_row: Floats
    errors: Floats
    """Of each day or bill that was fitted, as use a day."""
    uncertainty: Uncertainty

    @property
    def cv_rmse(self) -> float:
        freedom = len(self.errors) - self.model.parameters
        return float(np.sqrt(np.sum(self.errors**2) / freedom) / self._mean)

    @property
    def nmbe(self) -> float:
        freedom = 1 - self.model.parameters / len(self.errors)
        return float(np.nanmean(self.use - self.by_day) / freedom / self._mean)

    @property
    def _mean(self) -> float:
        return abs(float(np.nanmean(self.use))) or np.nan


def fit_baseline(
    meter: BilledMeter | IntervalMeter, readings: Floats, rows: Bools, period: str
) -> Baseline:
    """Fit the readings on these rows. `period` names them in an error."""
    readings = np.where(rows, readings, np.nan)
    if isinstance(meter, BilledMeter):
        periods, places = meter.periods(readings)
        _check_enough(len(periods), _FEWEST_BILLS, "bills", meter, period)
        model = fit_bills(periods)
        by_day = model.predict(meter.days)
        means = means_over(by_day, meter.day, meter.stop)
        errors = periods.use - means[places]
        use = by_day + meter.on_days(readings / meter.length - means)
        error = np.sqrt(periods.weights @ errors**2 / (len(errors) - model.parameters))
        uncertainty = Uncertainty.of(meter.days, use, by_day, model.climate, float(error))
        return Baseline(model, use, by_day, means * meter.length, errors, uncertainty)
    rows_a_day = DAY / meter.step
    use = daily_use(meter, readings) * rows_a_day
    use[np.isnan(meter.days.bridged)] = np.nan
    _check_enough(int(np.sum(~np.isnan(use))), _FEWEST_DAYS, "days", meter, period)
    model = fit_days(meter.days, use)
    by_day = model.predict(meter.days)
    by_day[meter.days.known(use)[-1] + 1 :] *= 1 + model.carried
    by_row = by_day[meter.day]
    if meter.slots > 1:
        shape = DayShape.fit(model, meter, readings * rows_a_day, use)
        by_row = shape.spread(meter, by_day)
    errors = (use - by_day)[~np.isnan(use)]
    uncertainty = Uncertainty.of(meter.days, use, by_day, model.climate, None)
    return Baseline(model, use, by_day, by_row / rows_a_day, errors, uncertainty)


def _check_enough(
    count: int, fewest: int, what: str, meter: BilledMeter | IntervalMeter, period: str
) -> None:
    if count < fewest:
        weather = f" and {meter.thermometer!r}" if meter.thermometer else ""
        raise OnlinefcError(
            f"The {period} has {count} whole {what} with {meter.output!r}{weather}, and a model "
            f"needs {fewest}. A year is best.",
            option=period.split()[0],
        )
