"""`alerts`: each day's use against what the days before it led one to expect."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from onlinefc.arrays import Floats
from onlinefc.baselines import terms
from onlinefc.baselines.day_shape import daily_use
from onlinefc.baselines.days import LocalDays
from onlinefc.baselines.meter import Data, IntervalMeter, interval_meter_of
from onlinefc.engine.analyst.alerts import (
    ALERT,
    EXPECTED,
    FESTIVE,
    SETTLED,
    START,
    UNSEEN,
    WEEKEND,
    judge_days,
)

_SELDOM_ZERO = 0.03
_FEWEST_SLOTS = 4  # for a base load
_TEMPERATURE_HELD = 2  # days
_KNOTS = np.array([-3, -2, -1.25, -0.5, 0.25, 1, 1.75, 2.5, 3.25, 4, 5])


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
    weather, nights = _temperatures(meter)
    traits = _traits(days, use, weather)
    design, spreads = _design(days, weather, nights, traits)
    has_base = meter.slots >= _FEWEST_SLOTS
    base = use
    if has_base:
        base = np.sort(meter.by_slot(readings), axis=1)[:, : max(1, meter.slots // 24)].mean(axis=1)
    measures = np.column_stack([use, base])
    measures[np.isnan(use + base + weather)] = np.nan
    verdicts = np.zeros((len(days), 4))
    verdicts[:, EXPECTED] = np.nan
    knows_holidays = meter.calendar.country is not None
    judge_days(
        measures, traits, design, spreads, 2 + len(_KNOTS), has_base, knows_holidays, verdicts
    )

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


def _traits(days: LocalDays, use: Floats, temperature: Floats) -> Floats:
    """In the engine's order. None looks past its own day."""
    series, history = pd.Series(temperature), pd.Series(use).expanding()
    felt, spread = terms.felt(temperature), series.expanding().std()
    spread = spread.where(spread > 0)
    columns: list[ArrayLike] = [
        felt,
        (felt - series.expanding().mean()) / spread,
        -history.cov(series) / spread / history.mean().abs(),
        days.is_off,
        days.is_holiday | terms.is_year_end(days, 3),
        terms.is_year_end(days),
        days.is_off & ~days.is_holiday,
    ]
    return np.asarray(np.nan_to_num(np.column_stack(columns)), float)


def _temperatures(meter: IntervalMeter) -> tuple[Floats, Floats]:
    """Each day's mean, and how much colder its night was, in a unit that the first days settle."""
    means = np.asarray(pd.Series(meter.days.temperature).ffill(limit=_TEMPERATURE_HELD), float)
    nights = np.nan_to_num(np.fmin.reduce(meter.by_slot(meter.temperature), axis=1) - means)
    known = np.flatnonzero(~np.isnan(means))
    steps = np.diff(means[known])
    steps = steps[steps != 0][: UNSEEN - 1]
    if not len(steps):
        return means * 0, nights * 0
    first = known[:UNSEEN]
    unit = max(2 * np.sqrt(np.mean(steps**2)), -nights[first].mean())
    return (means - means[first].mean()) / unit, nights / unit


def _design(
    days: LocalDays, temperature: Floats, nights: Floats, traits: Floats
) -> tuple[Floats, Floats]:
    """The baseline's kinds of term, as the engine takes them: the design, and the spreads.

    The curve may bend at every knot, as no change point is known in advance.
    """
    one, felt = np.ones((len(days), 1)), terms.felt(temperature)[:, None]
    bends = ((felt - _KNOTS) * np.sign(_KNOTS)).clip(0)
    lags = np.column_stack([temperature, terms.lagging(temperature, 0.8)]) - felt
    # A holiday is taken for a day of the weekend.
    weekdays, is_weekend = np.eye(7)[days.weekday], traits[:, WEEKEND] > 0
    weekend = weekdays[is_weekend].any(axis=0)
    as_weekend = np.where(is_weekend[:, None], weekdays, weekend / max(1, weekend.sum()))
    # Columns; their fixed and their scaled part; whether only on days off; prior spread; drift.
    rows = [
        (one, (1, 0), False, 1e3, 0.38),
        (felt, (1, 0), False, 3.9, 0.033),
        (bends, (1, 0), False, 2.5, 0.054),
        (lags, (0, 1), False, 1.06, 0.047),
        (nights[:, None], (0, 1), False, 0.33, 0.047),
        (one, (-1, 1), False, 0, 0.15),
        (traits[:, [FESTIVE]], (0, 1), False, 1.25, 0.2),
        (one, (1, 0), True, 1.45, 0.2),
        (one, (-1, 1), True, 1.35, 0.2),
        (felt, (1, 0), True, 0.32, 0),
        (weekdays, (0, 1), False, 1.07, 0.022),
        (one, (0.5, 0.5), False, 1, 1.07),  # the noise, which grows with the use
    ]
    design = [
        np.einsum("dc,t,p->dtpc", columns, (float(not only_off), 1), parts)
        for columns, parts, only_off, *_ in rows
    ]
    design[-2][:, 1, 1] = as_weekend
    widths = [part.shape[-1] for part in design]
    spreads = np.repeat([row[3:] for row in rows], widths, axis=0)
    return np.ascontiguousarray(np.concatenate(design, axis=-1)), np.ascontiguousarray(spreads.T)
