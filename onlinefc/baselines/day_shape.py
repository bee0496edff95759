"""How a day's use is shared between its hours."""

from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.baselines import terms
from onlinefc.baselines.meter import IntervalMeter
from onlinefc.baselines.model import DailyModel

_LEAST_PRESENT = 0.75
_RECENCY = 1.2


def daily_use(meter: IntervalMeter, readings: Floats) -> Floats:
    """Each day's mean reading. Missing if over a quarter of the day is.

    Shorter gaps are filled from the shape of the days of its type up to then.
    """
    present = np.bincount(meter.day, ~np.isnan(readings), len(meter.days))
    table = meter.by_slot(readings)
    is_there, usual = ~np.isnan(table), np.empty_like(table)
    table = np.nan_to_num(table)
    for days in (meter.days.is_off, ~meter.days.is_off):
        usual[days] = np.cumsum(
            np.abs(table[days]) * is_there[days].all(axis=1, keepdims=True), axis=0
        )
    # The flat part serves the first days, and a gap that holds all the usual use.
    usual += 0.05 * usual.mean(axis=1, keepdims=True) + (usual.max(axis=1, keepdims=True) == 0)
    share = (usual * is_there).sum(axis=1) / usual.sum(axis=1)
    is_enough = present >= _LEAST_PRESENT * meter.rows_in_day
    filled = table.mean(axis=1) / np.where(is_enough, share, np.nan)
    whole = np.bincount(meter.day, readings, len(meter.days)) / meter.rows_in_day
    return np.where(present == meter.rows_in_day, whole, filled)


@dataclass(frozen=True, eq=False)
class DayShape:
    """For each slot of the day, a ridge regression of its distance from the day's mean."""

    model: DailyModel
    coefficients: Floats
    """(slots, columns)"""
    is_signed: bool
    """Whether the meter has run backwards."""

    @classmethod
    def fit(
        cls, model: DailyModel, meter: IntervalMeter, readings: Floats, use: Floats
    ) -> "DayShape":
        known = meter.days.known(use)
        by_day, by_slot = (part[known] for part in _design(model, meter, use))
        distances = (meter.by_slot(readings) - use[:, None])[known]
        weights = 1.3 / (_size(model, use[known]) + 0.3)
        # Schedules change, and the latest is the likeliest to hold. No day's total is affected.
        weights *= np.exp(_RECENCY * np.linspace(-1, 1, len(weights)))
        coefficients = []
        for slot, distance in enumerate(distances.T):
            design = np.hstack([by_day, by_slot[:, slot]])
            weighted = design.T * np.where(np.isnan(distance), 0, weights)
            gram = weighted @ design + np.eye(design.shape[1])
            coefficients.append(np.linalg.solve(gram, weighted @ np.nan_to_num(distance)))
        return cls(model, np.array(coefficients), bool((readings < 0).any()))

    def spread(self, meter: IntervalMeter, use: Floats) -> Floats:
        """By row, with `use` as the mean of each whole day."""
        by_day, by_slot = _design(self.model, meter, use)
        daily, own = np.split(self.coefficients, [by_day.shape[1]], axis=1)
        distances = by_day @ daily.T + np.einsum("dsc,sc->ds", by_slot, own)
        table = use[:, None] + distances - distances.mean(axis=1, keepdims=True)
        if self.is_signed:
            return np.asarray(table[meter.day, meter.slot])
        table = table.clip(0)
        means = table.mean(axis=1)
        table *= (use / np.where(means > 0, means, 1))[:, None]
        return np.asarray(table[meter.day, meter.slot])


def _size(model: DailyModel, use: Floats) -> Floats:
    return use / model.mean if model.floor == 0 and model.mean > 0 else np.ones(len(use))


def _design(model: DailyModel, meter: IntervalMeter, use: Floats) -> tuple[Floats, Floats]:
    """(days, columns) that all slots share, and (days, slots, columns), each times its spread."""
    days, size = meter.days, _size(model, use)[:, None]
    temperature = model.climate.standard(days.bridged)
    is_open = ~(days.is_off | terms.is_year_end(days))[:, None]
    both = np.hstack([is_open, ~is_open])
    scaled = [
        10 * both,
        0.3 * np.eye(7)[days.weekday],
        0.1 * terms.seasons(days, 12),
        0.3 * both * temperature[:, None],
        0.3 * both * terms.daylight(days)[:, None],
        0.5 * both * meter.clock_shift[:, None],
    ]
    added = 0.5 * np.hstack([both, terms.days_off(days), both * temperature[:, None]])
    hourly = model.climate.standard(meter.by_slot(meter.temperature))
    hourly = np.where(np.isnan(hourly), temperature[:, None], hourly)
    degrees = model.curve.degrees(hourly) - model.curve.degrees(temperature)[:, :, None]
    by_slot = 0.6 * np.stack([*degrees, (hourly - temperature[:, None]) * size], axis=2)
    return np.hstack([np.hstack(scaled) * size, added]), by_slot
