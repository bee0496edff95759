"""The calendar, the weather and the random processes that synthetic meters are made of."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter


class World:
    """Whole days at one site. `Ta` replaces the synthetic temperature."""

    def __init__(self, rng, start, days, per_hour=1, Ta=None):
        self.rng, self.days, self.per_hour = rng, days, per_hour
        self.rows = days * 24 * per_hour
        self.index = pd.date_range(start, periods=self.rows, freq=f"{60 // per_hour}min")
        self.time = np.arange(self.rows) / per_hour
        self.hour, self.day = self.time % 24, (self.time // 24).astype(int)
        self.dates = self.index[:: 24 * per_hour]
        self.weekday = np.asarray(self.dates.day_of_week)
        self.days_off = self.pick([(5, 6), (6,), (4, 5), (0, 6), (4, 5, 6)], [82, 10, 3, 3, 2])
        self.latitude = np.radians(rng.uniform(15, 62) * self.pick([1, -1], [85, 15]))
        self.season = -np.cos(2 * np.pi * (self.dates.day_of_year[0] + self.time / 24 + 10) / 365)
        self.Ta = self._temperature() if Ta is None else Ta
        self.country = None

    def chance(self, p):
        return self.rng.random() < p

    def pick(self, items, weights=None):
        shares = None if weights is None else np.divide(weights, sum(weights))
        return items[self.rng.choice(len(items), p=shares)]

    def between(self, low, high):
        """Uniform in the logarithm."""
        return np.exp(self.rng.uniform(np.log(low), np.log(high)))

    def lagged(self, values, hours):
        kept = np.exp(-1 / (hours * self.per_hour))
        return lfilter([1 - kept], [1, -kept], values - values[0]) + values[0]

    def wander(self, hours, smooth=0.0):
        """Of variance 1, with a memory of so many hours."""
        values = _autoregression(self.rng.standard_normal(self.rows), hours * self.per_hour)
        return self.lagged(values, smooth) * np.sqrt(1 + smooth / hours) if smooth else values

    def daily(self, memory):
        """Like `wander`, with one value for each day."""
        return _autoregression(self.rng.standard_t(5, self.days) * 0.8, memory)[self.day]

    def spells(self, off_hours, on_hours, regularity=1.0):
        """True in spells of random length, which vary less as `regularity` rises."""
        count = int(2 * self.time[-1] / (off_hours + on_hours)) + 8
        lengths = self.rng.gamma(regularity, 1 / regularity, (count, 2)) * [off_hours, on_hours]
        ends = lengths.cumsum() - self.rng.random() * lengths[0].sum()
        return np.searchsorted(ends, self.time) % 2 == 1

    def uneven_spells(self, off_hours, on_hours):
        """Like `spells`, but most are short, and the longer one has lasted the longer it will."""
        count, spread = int(3 * self.time[-1] / (off_hours + on_hours)) + 8, self.between(0.7, 1.6)
        lengths = self.rng.lognormal(-(spread**2) / 3, spread, (count, 2)) * [off_hours, on_hours]
        ends = lengths.cumsum() - self.rng.random() * lengths[0].sum()
        return np.searchsorted(ends, self.time) % 2 == 1

    def regimes(self, days):
        """The number of each row's regime, from 0. One lasts so many days on average."""
        return np.cumsum(self.rng.random(self.days) < 1 / days)

    def window(self, first, last, ramp=0.0):
        """The share of each row between two hours, which may differ from day to day."""
        first, last = (np.broadcast_to(x, self.days)[self.day] for x in (first, last))
        width = max(ramp, 1 / self.per_hour)
        total = np.zeros(self.rows)
        for hour in (self.hour, self.hour + 24):
            total += ((hour - first) / width + 1).clip(0, 1) * ((last - hour) / width).clip(0, 1)
        return total.clip(0, 1)

    def curve(self, period, harmonics):
        """A random smooth shape of about variance 1, which repeats after so many hours."""
        orders = np.arange(1, harmonics + 1)[:, None]
        fall = self.rng.uniform(0.4, 1.5) * np.sqrt(24 / period)
        sizes = self.rng.standard_normal(orders.shape) / orders**fall
        turns = orders * self.time[: period * self.per_hour] / period + self.rng.random(
            orders.shape
        )
        shape = (sizes * np.cos(2 * np.pi * turns)).sum(axis=0)
        return np.resize(shape / shape.std(), self.rows)

    def bump(self, hour, width):
        return np.exp((np.cos((self.hour - hour) * np.pi / 12) - 1) * (3.8 / width) ** 2)

    def events(self, rate, hours, sizes):
        """Blocks that start at `rate` an hour. `hours` and `sizes` draw so many of each."""
        starts = np.repeat(np.arange(self.rows), self.rng.poisson(rate / self.per_hour, self.rows))
        starts = starts + self.rng.random(len(starts))
        size, changes = sizes(len(starts)), np.zeros(self.rows + 2)
        for times, sign in ((starts, 1), (starts + hours(len(starts)) * self.per_hour, -1)):
            rows, parts = np.divmod(times.clip(0, self.rows), 1)
            np.add.at(changes, rows.astype(int), sign * size * (1 - parts))
            np.add.at(changes, rows.astype(int) + 1, sign * size * parts)
        return changes.cumsum()[: self.rows].round(9).clip(0)

    @cached_property
    def off(self):
        """For each day: whether it is a day off or a holiday."""
        month, day = np.asarray(self.dates.month), np.asarray(self.dates.day)
        off = np.isin(self.weekday, self.days_off)
        if self.chance(0.85):
            odds = np.where(self.weekday == 0, 0.07, np.where(self.weekday == 4, 0.035, 0.012))
            holiday = self.rng.random(self.days) < odds
            off |= holiday | (np.roll(holiday, 1) & (self.rng.random(self.days) < 0.25))
        if self.chance(0.8):
            first, last = self.pick([(25, 25), (24, 26), (24, 31), (22, 31)])
            off |= (month == 12) & (day >= first) & (day <= last) | (month == 1) & (day == 1)
        return off

    @cached_property
    def vacation(self):
        """For each day: whether it is out of term. Terms are whole weeks."""
        weeks = np.concatenate(
            [
                np.repeat([0, 1], [self.rng.integers(5, 16), self.pick([1, 1, 1, 2, 2, 4, 7, 11])])
                for _ in range(self.days // 40 + 4)
            ]
        )
        return weeks[(np.arange(self.days) + self.weekday[0] + 2) // 7 + self.rng.integers(9)] > 0

    @cached_property
    def occupancy(self):
        """From 0 out of term to 1 in it. People leave over some days, and come back likewise."""
        is_in = np.roll(1.0 - self.vacation[self.day], self.rng.integers(-48, 12) * self.per_hour)
        return self.lagged(self.lagged(is_in, self.between(4, 40)), self.between(4, 40))

    @cached_property
    def elevation(self):
        """The sine of the sun's height."""
        tilt = np.radians(23.4) * self.season
        angle = (self.hour - self.rng.uniform(11, 13.5)) * np.pi / 12
        across = np.cos(self.latitude) * np.cos(tilt) * np.cos(angle)
        return np.sin(self.latitude) * np.sin(tilt) + across

    @cached_property
    def clearness(self):
        rng = self.rng
        cloud = 1.3 * self.wander(rng.uniform(8, 40), 1.5) + 0.5 * self.wander(150)
        cloud += rng.uniform(0.2, 0.9) * self.wander(rng.uniform(0.5, 2.5))
        cloud += rng.uniform(-0.8, 3) + rng.uniform(0, 0.9) * self.season * np.sign(self.latitude)
        return 0.06 + 0.94 / (1 + np.exp(-rng.uniform(1, 1.8) * cloud))

    @cached_property
    def sun(self):
        return self.elevation.clip(0) ** 1.15 * self.clearness

    def _temperature(self):
        rng, north = self.rng, abs(self.latitude) / 1.1
        year = -np.cos(2 * np.pi * (self.dates.day_of_year[0] + self.time / 24 - 20) / 365)
        Ta = 27 - 24 * north + rng.uniform(5, 17) * north * year * np.sign(self.latitude)
        Ta += rng.uniform(1.5, 5) * self.wander(rng.uniform(40, 120), 8) + 0.5 * self.wander(3)
        if self.chance(0.15):
            Ta += rng.uniform(1, 5) * self.wander(30)  # rougher than real weather
        warmth = self.sun - 0.25 * self.clearness
        return Ta + rng.uniform(5, 20) * self.lagged(warmth, rng.uniform(1.5, 4))


def _autoregression(noise, memory):
    kept = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], noise, zi=[kept * noise[-1]])[0]
