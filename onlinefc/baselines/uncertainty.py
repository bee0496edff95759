"""How far a baseline's total may be from what the building would have used."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from onlinefc.arrays import Bools, Floats
from onlinefc.baselines.days import LocalDays
from onlinefc.baselines.model import Climate
from onlinefc.baselines.terms import YEAR
from onlinefc.regression import lag_one

# Parts of the half-width at 90%, fitted to pairs of years of real meters with no known retrofit.
_DRIFT = 0.092  # of the prediction, after one year
_TREND, _SWING, _SCATTER, _SHORTNESS = 0.5, 0.8, 1.1, 0.85
_OTHER_SEASON, _OTHER_SEASON_OF_WEATHER, _OTHER_WEATHER = 0.07, 0.18, 0.75
_OTHER_LOAD = 0.6  # of the use that a season adds, if the baseline lacked it
_TAILS = 5  # degrees of freedom: buildings now and then change a lot
_MONTH = 30
_GUIDELINE_14 = 1.26


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What a baseline shows of how steady its building is. Sizes are of use a day."""

    mean: float
    trend: float
    """The error of the last quarter of the fitted days less that of the first, as a share."""
    swing: float
    """The RMS error of a month."""
    scatter: float
    """The RMS error of a day."""
    variation: float
    """The standard deviation of the fitted use."""
    centre: float
    """The middle of the fitted days, in days since 1970."""
    seasons: Bools
    """For each day of the year, whether a fitted day was within a week of it."""
    climate: Climate

    @classmethod
    def of(
        cls,
        days: LocalDays,
        use: Floats,
        fitted: Floats,
        climate: Climate,
        bill_error: float | None,
    ) -> "Uncertainty":
        """`use` is missing on days that were not fitted. Bills show only their own RMS error."""
        errors = use - fitted
        seen = ~np.isnan(errors)
        months = pd.Series(errors).rolling(_MONTH, _MONTH // 2).mean().dropna().to_numpy()
        scatter = bill_error or _rms(errors[seen])
        swing = bill_error or (_rms(months) if len(months) else scatter)
        mean, variation = float(np.abs(use[seen]).mean()), float(fitted[seen].std())
        numbers = days.numbers[seen]
        seasons = np.isin(
            np.arange(366), ((numbers[:, None] + np.arange(-7, 8)) % YEAR).astype(int)
        )
        first, *_, last = (
            errors[part].mean() / max(abs(fitted[part].mean()), mean, np.finfo(float).tiny)
            for part in np.array_split(np.flatnonzero(seen), 4)
        )
        return cls(
            mean,
            float(last - first),
            swing,
            scatter,
            variation,
            float(numbers.mean()),
            seasons,
            climate,
        )

    def half_widths(
        self,
        days: LocalDays,
        predicted: Floats,
        counted: Floats,
        level: float,
        *,
        running: bool = False,
    ) -> Floats:
        """That of the total of each column of `predicted`, or with `running` of each total so far.

        Both arrays are (days, totals). `counted` is the share of each day that is in the total.
        """

        def total(by_day: Floats) -> Floats:
            return np.asarray(np.cumsum(by_day, axis=0) if running else by_day.sum(axis=0))

        count = total(counted).clip(1e-9)

        def mean(by_day: Floats | Bools) -> Floats:
            return np.asarray(total(counted * by_day[:, None]) / count)

        numbers, temperature = days.numbers, days.bridged
        years = mean(np.abs(numbers - self.centre) / YEAR).clip(1)
        other_season = mean(~self.seasons[(numbers % YEAR).astype(int)])
        other_weather = mean(self.climate.is_outside(temperature))
        use = total(np.abs(predicted)) / count
        parts = [
            _DRIFT * use * np.sqrt(years),
            _TREND * self.trend * use,
            _SWING * self.swing * (YEAR / count).clip(1) ** 0.25,
            _SCATTER * self.scatter * np.sqrt(7 / count.clip(1)),
            _SHORTNESS * self.scatter * np.sqrt(max(0, 365 / self.climate.days - 1)),
            other_season * (_OTHER_SEASON * self.mean + _OTHER_SEASON_OF_WEATHER * self.variation),
            other_season * _OTHER_LOAD * (use - self.mean).clip(0),
            other_weather * _OTHER_WEATHER * use.clip(self.mean),
        ]
        widening = stdtrit(_TAILS, 0.5 + level / 200) / stdtrit(_TAILS, 0.95)
        return np.asarray(widening * count * np.sqrt(sum(part**2 for part in parts)))


def ashrae_half_width(
    errors: Floats, mean: float, parameters: float, rows: int, level: float, is_billed: bool
) -> float:
    """Guideline 14's, as a share of the predicted total of `rows` reporting rows.

    `errors` are the baseline's, on consecutive rows, and `mean` is its mean reading.
    """
    count = np.count_nonzero(~np.isnan(errors))
    freedom = max(1.0, count - parameters)
    cv_rmse = np.sqrt(np.nansum(errors**2) / freedom) / (abs(mean) or np.nan)
    rho = 0.0 if is_billed else lag_one(errors)
    effective = max(1.0, count * (1 - rho) / max(1 + rho, 1e-9))
    spread = np.sqrt(count / effective * (1 + 2 / effective) / rows)
    return float(_GUIDELINE_14 * stdtrit(freedom, 0.5 + level / 200) * cv_rmse * spread)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
