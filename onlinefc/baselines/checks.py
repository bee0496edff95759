"""Whether the data and the baseline are good enough to claim a saving."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats
from onlinefc.baselines.baseline import Baseline
from onlinefc.baselines.lasting_changes import changes_in
from onlinefc.baselines.meter import BilledMeter, IntervalMeter
from onlinefc.baselines.model import NEARLY_A_YEAR

_CV_RMSE, _NMBE = 0.25, 0.005
_CHANGE = 0.15
_MISSING, _OTHER_WEATHER = 0.1, 0.05


class Check(NamedTuple):
    check: str
    value: float
    limit: float
    passed: bool
    note: str


def checks_of(
    meter: BilledMeter | IntervalMeter,
    model: Baseline,
    readings: Floats,
    baseline: Bools,
    reporting: Bools,
) -> pd.DataFrame:
    """`readings` are the meter's, less its dropouts."""
    found = [
        *_of_the_fit(meter, model),
        *_of_the_readings(meter, readings, baseline, reporting),
        _of_the_weather(meter, model, reporting),
    ]
    if isinstance(meter, IntervalMeter):
        found.append(_of_changes(meter, model))
    return pd.DataFrame(found).set_index("check")


def _at_most(check: str, value: float, limit: float, fact: str, meaning: str) -> Check:
    passed = bool(abs(value) <= limit)
    return Check(check, float(value), limit, passed, fact if passed else f"{fact} {meaning}")


def _of_the_fit(meter: BilledMeter | IntervalMeter, model: Baseline) -> Iterator[Check]:
    rows = "bill" if isinstance(meter, BilledMeter) else "day"
    yield _at_most(
        "cv_rmse",
        model.cv_rmse,
        _CV_RMSE,
        f"The baseline's CV(RMSE) by {rows} is {model.cv_rmse:.1%}.",
        "Weather and calendar explain this use poorly, and the interval is wider for it.",
    )
    fact = f"The baseline's NMBE is {model.nmbe:z.2%}."
    yield _at_most("nmbe", model.nmbe, _NMBE, fact, "The model is biased.")
    days = int(np.count_nonzero(~np.isnan(model.use)))
    passed = days >= NEARLY_A_YEAR
    meaning = "" if passed else " That is under a year, and the interval is wider for it."
    note = f"The baseline was fitted on {days:,} days.{meaning}"
    yield Check("baseline_days", days, NEARLY_A_YEAR, passed, note)


def _of_the_readings(
    meter: BilledMeter | IntervalMeter,
    readings: Floats,
    baseline: Bools,
    reporting: Bools,
) -> Iterator[Check]:
    for period, rows, meaning in [
        ("baseline", baseline, "The model rests on the rest."),
        ("reporting", reporting, "No saving is claimed for that time."),
    ]:
        span, whole = meter.span(rows), meter.days_in(rows)
        if isinstance(meter, BilledMeter):
            whole = span.stop - span.start
        out = meter.days_in(rows & np.isnan(readings) & ~np.isnan(meter.readings))
        share = 1 - meter.days_in(rows & ~np.isnan(readings)) / whole
        dropped = f", with {out:,.1f} days on which the meter read zero or froze" if out else ""
        fact = f"Readings are missing for {share:.1%} of the {period} period{dropped}."
        if share == 0:
            fact = f"The {period} period has all its readings."
        yield _at_most(f"{period}_missing", share, _MISSING, fact, meaning)


def _of_the_weather(meter: BilledMeter | IntervalMeter, model: Baseline, reporting: Bools) -> Check:
    if meter.thermometer is None:
        note = "No outdoor temperature was given or found, so the weather is not allowed for."
        return Check("weather_range", np.nan, _OTHER_WEATHER, False, note)
    climate = model.model.climate
    temperature = meter.days.bridged[meter.span(reporting)]
    share = float(np.mean(climate.is_outside(temperature) | np.isnan(temperature)))
    seen = f"the baseline's range, {climate.lowest:.1f} to {climate.highest:.1f} degrees"
    note = f"The reporting period's temperatures stayed within {seen}."
    if share:
        how = "missing or outside" if np.isnan(temperature).any() else "outside"
        note = f"On {share:.1%} of the reporting days the temperature was {how} {seen}."
    if lost := meter.days_in(reporting & np.isnan(model.by_row)):
        note += f" {lost:,.0f} days could not be predicted, and no saving is claimed for them."
    return Check("weather_range", share, _OTHER_WEATHER, share <= _OTHER_WEATHER, note)


def _of_changes(meter: IntervalMeter, model: Baseline) -> Check:
    found = changes_in(meter.days, model.use)
    if found.empty:
        return Check("baseline_change", 0, _CHANGE, True, "The baseline has no lasting change.")
    steps = zip(found["size"], found["date"], strict=True)
    listed = ", ".join(f"{size:+.0%} on {date:%Y-%m-%d}" for size, date in steps)
    return _at_most(
        "baseline_change",
        max(found["size"], key=abs),
        _CHANGE,
        f"Within the baseline, use changed by {listed}.",
        "If that is not seasonal, part of the result may be due to it.",
    )
