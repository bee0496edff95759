"""`alerts`: each day's use against what the days before it led one to expect."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from onlinefc.arrays import Floats
from onlinefc.baselines import terms
from onlinefc.baselines.day_shape import daily_use
from onlinefc.baselines.days import Days
from onlinefc.baselines.meter import Data, IntervalMeter, interval_meter_of
from onlinefc.engine.analyst.alerts import ALERT, EXPECTED, SETTLED, START, judge_days

_SELDOM_ZERO = 0.03
_FEWEST_SLOTS = 4  # for a base load
_TEMPERATURE_HELD = 2  # days


def alerts(data: Data, output: str, temperature: str | None = None) -> pd.DataFrame:
    """A row for each local day, judged from the days before it alone.

    Returns:
        `expected`, `used` and `excess`, as the day's energy; `alert`, 1 for too much, -1 for too
        little and else 0; `since`, the first day of that alert, and `total_excess` from then on;
        and `new_normal`, true on the day when an alert has lasted three weeks and is learnt.
    """
    meter = interval_meter_of(data, output, temperature, "Alerts")
    readings, days = _without_dropouts(meter), meter.days
    use = daily_use(meter, readings)
    traits = _traits(days, use)
    has_base = meter.slots >= _FEWEST_SLOTS
    base = use
    if has_base:
        base = np.sort(meter.by_slot(readings), axis=1)[:, : max(1, meter.slots // 8)].mean(axis=1)
    measures = np.column_stack([use, base])
    measures[np.isnan(use + base + traits[:, 0])] = np.nan
    verdicts = np.zeros((len(days), 4))
    verdicts[:, EXPECTED] = np.nan
    knows_holidays = meter.calendar.country is not None
    judge_days(measures, traits, has_base, knows_holidays, verdicts)

    used, expected = use * meter.rows_in_day, verdicts[:, EXPECTED] * meter.rows_in_day
    alert, start = verdicts[:, [ALERT, START]].astype(np.int64).T
    so_far = np.append(0, np.nancumsum(used - expected))
    columns = {
        "expected": expected,
        "used": used,
        "excess": used - expected,
        "alert": alert,
        "since": days.dates[start].where(alert != 0),
        "total_excess": np.where(alert != 0, so_far[1:] - so_far[start], np.nan),
        "new_normal": verdicts[:, SETTLED] > 0,
    }
    return pd.DataFrame(columns, days.dates).iloc[: _finished_days(meter)]


def _finished_days(meter: IntervalMeter) -> int:
    """How many days have ended by the last reading. Today is not judged on its morning."""
    last = np.flatnonzero(~np.isnan(meter.readings))[-1]
    day = meter.day[last]
    has_ended = np.count_nonzero(meter.day[: last + 1] == day) >= meter.rows_in_day[day]
    return int(day + has_ended)


def _without_dropouts(meter: IntervalMeter) -> Floats:
    """Zeros are missing where the meter has seldom read zero. A whole day of them is news."""
    is_zero = meter.readings == 0
    is_odd = np.cumsum(is_zero) < _SELDOM_ZERO * np.cumsum(~np.isnan(meter.readings))
    has_use = np.bincount(meter.day, np.abs(meter.readings) > 0) > 0
    return np.where(is_zero & is_odd & has_use[meter.day], np.nan, meter.readings)


def _traits(days: Days, use: Floats) -> Floats:
    """In the engine's order. None looks past its own day."""
    temperature = pd.Series(days.temperature).ffill(limit=_TEMPERATURE_HELD)
    values, so_far = np.asarray(temperature, float), temperature.expanding()
    felt, spread = terms.felt(values), so_far.std().to_numpy()
    spread = np.where(spread > 0, spread, np.inf)
    history = pd.Series(use).expanding()
    columns: list[ArrayLike] = [
        felt,
        values - terms.lagging(values, 0.7),
        spread,
        (felt - so_far.mean().to_numpy()) / spread,
        days.is_off,
        days.weekday,
        days.is_holiday | terms.is_year_end(days, 3),
        terms.is_year_end(days) & ~days.is_off,
        -history.cov(temperature) / spread / history.mean().abs(),
    ]
    return np.column_stack(columns).astype(float)
