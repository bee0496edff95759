"""`savings`: what a building would have used, less what it did."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats
from onlinefc.baselines.baseline import Baseline, fit_baseline
from onlinefc.baselines.checks import checks_of
from onlinefc.baselines.dropouts import dropouts
from onlinefc.baselines.energy_signature import one_level
from onlinefc.baselines.meter import BilledMeter, Data, IntervalMeter, meter_of, weather_meter
from onlinefc.baselines.terms import YEAR
from onlinefc.baselines.uncertainty import ashrae_half_width
from onlinefc.baselines.weather import Weather
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.levels import quantile_columns
from onlinefc.regression import summary_of
from onlinefc.summary_text import Summary
from onlinefc.timebase import Period

logger = logging.getLogger("onlinefc")

TABLES = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_SMALLEST_TOLD = 0.005
_MOST_OUTSIDE, _MOST_UNSEEN = 0.25, 0.02  # of the normal weather's days


@dataclass(frozen=True, eq=False, repr=False)
class Savings:
    """The result of `savings`. Energy is in the readings' unit, and a saving is positive."""

    level: float
    checks: pd.DataFrame
    """By check, its `value`, its `limit`, whether it `passed`, and a `note` in words."""
    _meter: BilledMeter | IntervalMeter
    _model: Baseline
    _readings: Floats
    _baseline: Bools
    _reporting: Bools

    @property
    def output(self) -> str:
        return self._meter.output

    @property
    def temperature(self) -> str | None:
        return self._meter.thermometer

    @property
    def is_billed(self) -> bool:
        return isinstance(self._meter, BilledMeter)

    @property
    def adjustment(self) -> float:
        """The share by which `predicted` is raised, as use had drifted by the baseline's end."""
        is_later = self._reporting.argmax() > self._baseline.argmax()
        return self._model.model.carried if is_later else 0.0

    @property
    def adjustment_note(self) -> str:
        """`adjustment` in a sentence. Empty if it is next to nothing."""
        if abs(self.adjustment) < _SMALLEST_TOLD:
            return ""
        side, verb = ("above", "raised") if self.adjustment > 0 else ("below", "lowered")
        weather = ", with the weather allowed for" if self._meter.thermometer else ""
        return (
            f"Use ended the baseline period {side} that period's average{weather}, "
            f"so the prediction is {verb} by {abs(self.adjustment):.1%}."
        )

    @property
    def predicted(self) -> "pd.Series[float]":
        """What the building would have used, on the reporting rows."""
        return pd.Series(self._model.by_row, self._meter.index, name="predicted")[self._reporting]

    @property
    def metered(self) -> "pd.Series[float]":
        """What it did use. Dropouts are missing."""
        return pd.Series(self._readings, self._meter.index, name="metered")[self._reporting]

    @property
    def avoided(self) -> float:
        """Predicted less metered, over the rows that have both."""
        return float(self.total["avoided"])

    @property
    def share(self) -> float:
        """Avoided over predicted."""
        return float(self.total["share"])

    @property
    def interval(self) -> tuple[float, float]:
        """For `avoided`. It allows for the drift of buildings from year to year."""
        low, high = self.total[list(quantile_columns(self.level))]
        return float(low), float(high)

    @property
    def ashrae_interval(self) -> tuple[float, float]:
        """That of ASHRAE Guideline 14, which allows only for the model's noise."""
        readings = np.where(self._baseline, self._readings, np.nan)
        share = ashrae_half_width(
            readings - self._model.by_row,
            float(np.nanmean(readings)),
            self._model.model.parameters,
            int(np.count_nonzero(self._reporting & ~np.isnan(self._readings + self._model.by_row))),
            self.level,
            self.is_billed,
        )
        reach = share * abs(float(self.total["predicted"]))
        return self.avoided - reach, self.avoided + reach

    @cached_property
    def days(self) -> pd.DataFrame:
        """Each day of both periods: `period`, `temperature`, `predicted`, `metered`, `counted`.

        The sums are over the rows that have both, and `counted` is their share of the day. A
        bill is shared between its days as its prediction is, and `bill` has its number.
        """
        meter, days = self._meter, self._meter.days
        tables = []
        for period, rows in (("baseline", self._baseline), ("reporting", self._reporting)):
            predicted, metered, counted = self._by_day(rows)
            columns = {
                "period": period,
                "temperature": days.temperature if meter.thermometer else np.nan,
                "predicted": np.where(counted > 0, predicted, np.nan),
                "metered": np.where(counted > 0, metered, np.nan),
                "counted": counted,
            }
            if isinstance(meter, BilledMeter):
                columns["bill"] = meter.on_days(np.arange(len(rows), dtype=float))
            tables.append(pd.DataFrame(columns, days.dates)[meter.span(rows)])
        return pd.concat(tables)

    @cached_property
    def total(self) -> "pd.Series[float]":
        """A row like those of `table`, for the whole reporting period."""
        return self._totals(np.ones((len(self._meter.days), 1))).iloc[0].rename("total")

    def table(self, by: str = "month") -> pd.DataFrame:
        """By "day", "week", "month", "quarter" or "year", with an interval for each row.

        `days` is how much of the row has both a reading and a prediction.
        """
        if by not in TABLES:
            raise unknown("period", by, TABLES)
        span = self._meter.span(self._reporting)
        codes = np.full(len(self._meter.days), -1)
        codes[span], labels = self._meter.days.dates[span].to_period(TABLES[by]).factorize()
        members = (codes[:, None] == np.arange(len(labels))).astype(float)
        return self._totals(members).set_axis(pd.PeriodIndex(labels, name=by))

    def cumulative(self) -> pd.DataFrame:
        """By reporting day, the energy `avoided` so far, with its interval."""
        meter = self._meter
        predicted, metered, counted = (part[:, None] for part in self._by_day(self._reporting))
        reach = self._model.uncertainty.half_widths(
            meter.days, predicted, counted, self.level, running=True
        )
        columns = self._with_interval(np.cumsum(predicted - metered), reach[:, 0])
        return pd.DataFrame(columns, meter.days.dates)[meter.span(self._reporting)]

    def normalised(self, weather: Weather) -> "pd.Series[float]":
        """A year's use before and after in normal weather, and the saving between them.

        Args:
            weather: A year or more of temperatures, daily or finer, in the unit of the data's.
                An EPW file serves, in °C.
        """
        meter = self._meter
        if meter.thermometer is None:
            raise OnlinefcError("The data have no temperature, so no weather can be put in.")
        days = weather_meter(weather, meter).days
        if (count := np.count_nonzero(~np.isnan(days.bridged))) < 0.95 * YEAR:
            raise OnlinefcError(f"Normal weather must cover a year, and this has {count} days.")
        after = fit_baseline(meter, self._readings, self._reporting, "reporting period")
        for name, fit in (("baseline", self._model), ("reporting", after)):
            climate, normal = fit.model.climate, days.temperature
            is_odd = climate.is_outside(normal).mean() > _MOST_OUTSIDE
            if is_odd or climate.is_unseen(normal).mean() > _MOST_UNSEEN:
                raise OnlinefcError(
                    f"The normal weather runs from {np.nanmin(normal):.1f} to "
                    f"{np.nanmax(normal):.1f}, and the {name} period saw only {climate.lowest:.1f} "
                    f"to {climate.highest:.1f}. Check its unit, or give a longer period."
                )
        uses = [fit.model.predict(days) for fit in (self._model, after)]
        uses[0] *= 1 + self.adjustment
        counted = ~np.isnan(uses[0] + uses[1])
        years = counted.sum() / min(YEAR, len(days))
        before, now = (float(use[counted].sum() / years) for use in uses)
        # What limits the baseline in the reporting period limits the comparison too.
        total = self.total
        reach = (self.interval[1] - self.avoided) / total["days"] * min(YEAR, len(days))
        columns = self._with_interval(np.array(before - now), np.array(reach))
        row = {
            "baseline": before,
            "reporting": now,
            **columns,
            "share": 1 - now / (before or np.nan),
        }
        return pd.Series(row, name="normalised", dtype=float)

    def summary(self, normal_weather: "Weather | None" = None) -> Summary:
        """The result as text, and with `normal_weather` that of `normalised` too."""
        total, level = self.total, f"{self.level:g}% interval"
        digits = max(0, 3 - int(np.log10(abs(total["predicted"]) or 1)))

        def energy(*values: float) -> str:
            return " to ".join(f"{value:z,.{digits}f}" for value in values)

        periods = [
            f"{str(period).capitalize()}: {days.index[0]:%Y-%m-%d} to {days.index[-1]:%Y-%m-%d}, "
            f"{days['counted'].sum():,.0f} days counted"
            for period, days in self.days.groupby("period")
        ]
        normal = ""
        if normal_weather is not None:
            before, after, saving, low, high, share = self.normalised(normal_weather)
            normal = (
                f"In a normal year: {energy(before)} before and {energy(after)} after, which saves "
                f"{energy(saving)} ({share:z.1%}; {level}: {energy(low, high)})"
            )
        checks = zip(self.checks["passed"], self.checks["note"], strict=True)
        return summary_of(
            [f"Savings of {self.output}", *periods],
            [
                f"Predicted: {energy(total['predicted'])}",
                f"Metered:   {energy(total['metered'])}",
                f"Avoided:   {energy(self.avoided)} ({self.share:z.1%})",
                f"{level}: {energy(*self.interval)}. {self.verdict}",
                f"ASHRAE Guideline 14's {level}, which leaves out drift: "
                f"{energy(*self.ashrae_interval)}",
            ],
            self.adjustment_note,
            normal,
            ["Checks:", *(f"{'ok  ' if passed else 'FAIL'} {note}" for passed, note in checks)],
        )

    @property
    def verdict(self) -> str:
        """What the interval says, in a sentence."""
        low, high = self.interval
        if low <= 0 <= high:
            return "The difference is too small to tell from a building's ordinary drift."
        return f"Use {'fell' if low > 0 else 'rose'} by more than ordinary drift explains."

    def __repr__(self) -> str:
        return self.summary()

    def _by_day(self, rows: Bools) -> tuple[Floats, Floats, Floats]:
        """Predicted and metered use on the rows that have both, and their share of each day."""
        meter, predicted = self._meter, self._model.by_row
        both = rows & ~np.isnan(predicted + self._readings)
        if isinstance(meter, IntervalMeter):
            sums = [np.where(both, part, 0) for part in (predicted, self._readings, 1)]
            predicted, metered, count = (
                np.bincount(meter.day, part, len(meter.days)).astype(float) for part in sums
            )
            return predicted, metered, count / meter.rows_in_day
        counted = np.nan_to_num(meter.on_days(both.astype(float)))
        is_even = meter.on_days(predicted) == 0
        shares = self._model.by_day / np.where(is_even, 1, meter.on_days(predicted))
        shares = np.where(is_even, meter.on_days(1 / meter.length), shares)
        metered = shares * meter.on_days(self._readings)
        return np.where(counted, self._model.by_day, 0), np.where(counted, metered, 0), counted

    def _totals(self, members: Floats) -> pd.DataFrame:
        """A row for each column of `members`, which marks its days."""
        by_day = self._by_day(self._reporting)
        predicted, metered, counted = (members * part[:, None] for part in by_day)
        uncertainty = self._model.uncertainty
        reach = uncertainty.half_widths(self._meter.days, predicted, counted, self.level)
        table = pd.DataFrame({"predicted": predicted.sum(axis=0), "metered": metered.sum(axis=0)})
        avoided = (table["predicted"] - table["metered"]).to_numpy()
        table = table.assign(**self._with_interval(avoided, reach))
        table["share"] = avoided / table["predicted"].abs().replace(0, np.nan)
        return table.where(pd.Series(counted.any(axis=0)), axis=0).assign(days=counted.sum(axis=0))

    def _with_interval(self, avoided: Floats, reach: Floats) -> dict[str, Floats]:
        low, high = quantile_columns(self.level)
        return {"avoided": avoided, low: avoided - reach, high: avoided + reach}


def savings(
    data: Data,
    output: str,
    *,
    baseline: Period,
    reporting: Period,
    temperature: str | None = None,
    level: float = 90,
) -> Savings:
    """Learn a building's use from the weather and the calendar, and compare a later period.

    Args:
        data: Readings, daily or finer, with the temperature; or the result of `read_bills`.
        baseline: `(start, end]` before the works. A year is best.
        reporting: `(start, end]` after them. Either end of a period may be None.
        temperature: The outdoor temperature. By default, the column whose name suggests it.
        level: Of the intervals, in percent.
    """
    level = one_level(level)
    meter = meter_of(data, output, temperature)
    before, after = _rows(meter, baseline, "baseline"), _rows(meter, reporting, "reporting")
    if (both := before & after).any():
        first, last = meter.days.dates[meter.span(both)][[0, -1]]
        raise OnlinefcError(
            f"The baseline and the reporting period overlap, from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}. End the one before the works, and start the other after them.",
            option="reporting",
        )
    readings = meter.readings
    if isinstance(meter, IntervalMeter):
        readings = np.where(dropouts(meter, before), np.nan, readings)
    model = fit_baseline(meter, readings, before, "baseline")
    if np.isnan(readings[after]).all():
        raise OnlinefcError(f"The reporting period has no reading of {output!r}, or only dropouts.")
    if np.isnan(readings + model.by_row)[after].all():
        climate = model.model.climate
        raise OnlinefcError(
            f"The baseline saw temperatures from {climate.lowest:.1f} to {climate.highest:.1f}, "
            "and those of the reporting period are missing or far outside that. Give a baseline "
            "with the same seasons, best a whole year.",
            option="baseline",
        )
    checks = checks_of(meter, model, readings, before, after)
    for note in checks["note"][~checks["passed"]]:
        logger.warning("%s", note)
    return Savings(level, checks, meter, model, readings, before, after)


def _rows(meter: BilledMeter | IntervalMeter, period: Period, name: str) -> Bools:
    rows = meter.rows_in(period)
    # An open end stops with the readings, though the weather may go on.
    start, end = period if isinstance(period, tuple | list) and len(period) == 2 else (period, None)
    read = np.cumsum(~np.isnan(meter.readings))
    if start is None:
        rows &= read > 0
    if end is None:
        rows &= np.append(0, read[:-1]) < read[-1]
    if not rows.any():
        first, last = meter.days.dates[[0, -1]]
        what = "whole bill" if isinstance(meter, BilledMeter) else "rows"
        raise OnlinefcError(
            f"The {name} period holds no {what}. The data run from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}.",
            option=name,
        )
    return rows
