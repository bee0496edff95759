"""How like the days before some values are, as they stand and divided by a factor.

The logarithm of each size is compared with those at about its hour on the earlier days. So a
factor must fit the nights as well as the days, and a holiday is as likely as a weekend.
"""

import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.readings.memory import SLOTS

UNLIKELY = 0.01  # the density of a value that is like no other
VAST_SHIFT = math.log(200)
_LEAST_WIDTH, _TIGHT, _MOST_WIDTH = 0.03, 0.15, 0.4
_MOST_DAYS, _SAME_WEEKDAY, _NEXT_HOUR = 28, 3.0, 0.3
_FLATTER = 2.5
_LARGEST_STEP = 0.7  # a larger one is a load that switches, and says nothing of the noise
_SHIFTS = np.linspace(-1.2, 1.2, 25)


class Spell(NamedTuple):
    """The values from the place `first` up to `stop`, which fit best if divided by exp(`shift`)."""

    first: int
    stop: int
    shift: float
    gain: float
    """The logarithm of how much likelier that makes them."""
    loss: float
    """The same for how much less likely it would make the values after them."""


class Likeness:
    """Compares the last `count` values with the others, of which there are `day` to a day.

    A *shift* is the logarithm of a factor.

    Attributes:
        is_tight: Whether an hour's values differ little from day to day.
    """

    def __init__(self, values: Floats, count: int, day: int) -> None:
        logs = np.log(np.abs(np.where(values == 0, np.nan, values)))
        self.day, self.count, self.is_daily, self.newest = day, count, day < 6, float(values[-1])
        self._values, self._logs, self._begin = values, logs, len(logs) - count
        old = logs[:-count][-_MOST_DAYS * day :]
        self._changes = (old[day:] - old[:-day]).clip(-1, 1)
        self._width = min(max(_median(np.abs(self._changes)) / 2, _LEAST_WIDTH), _MOST_WIDTH)
        self.is_tight = not self.is_daily and self._width < _TIGHT
        self._gaps, self._weights = self._neighbours(np.arange(self._begin, len(logs)))
        self._unshifted = self._likelihoods(np.zeros(1))[:, 0]

    @property
    def has_many_zeros(self) -> bool:
        """Whether a quarter of the earlier values are zero, which no factor changes."""
        earlier = self._values[: self._begin]
        return bool(np.sum(earlier == 0) > 0.25 * np.sum(~np.isnan(earlier)))

    def gains(self, shift: float) -> Floats:
        """For each value, the logarithm of how much likelier a shift makes it."""
        return self._likelihoods(np.array([shift]))[:, 0] - self._unshifted

    def best_spell(self) -> Spell | None:
        """Among the shifts near that of the newest strange values, or of all if that is large."""
        is_strange = (self._unshifted < math.log(10 * UNLIKELY)) & self._weights.any(axis=1)
        strange = np.flatnonzero(is_strange)
        newest, usual = (
            _median(self._gaps[places][self._weights[places] > 0])
            for places in (strange[-max(2, self.day // 2) :], strange)
        )
        guess = usual if abs(usual) > abs(newest) + _SHIFTS[-1] else newest
        if not abs(guess) > math.log(1.5):
            return None
        shifts = guess + _SHIFTS
        sums = np.zeros((self.count + 1, len(shifts)))
        np.cumsum(self._likelihoods(shifts) - self._unshifted[:, None], axis=0, out=sums[1:])
        rises = sums - np.minimum.accumulate(sums)
        stop, best = divmod(int(rises.argmax()), len(shifts))
        if stop == 0:
            return None
        first = stop - 1 - int(sums[:stop, best][::-1].argmin())
        shift = self._refined(slice(first, stop), shifts[best])
        return Spell(first, stop, shift, rises[stop, best], sums[stop, best] - sums[-1, best])

    def misfit(self, spell: Spell) -> float:
        """How much less likely each of its values is, once divided, than those before were."""
        places = np.arange(max(0, self._begin - max(4 * self.day, _MOST_DAYS)), self._begin)
        gaps, weights = self._neighbours(places)
        usual = self._log_density(gaps, weights, np.zeros(1))[weights.any(axis=1)]
        own = self._likelihoods(np.array([spell.shift]))[spell.first : spell.stop]
        own = own[~np.isnan(self._part(self._logs, spell))]
        return float(usual.mean() - own.mean()) if len(usual) else 0.0

    def values_of(self, spell: Spell) -> Floats:
        """But for zeros."""
        values = self._part(self._values, spell)
        return values[np.abs(values) > 0]

    @property
    def usual_sizes(self) -> Floats:
        sizes = np.abs(self._values[: self._begin][-_MOST_DAYS * self.day :])
        return sizes[sizes > 0]

    def is_flat(self, spell: Spell) -> bool:
        """Whether it varies far less than the same hours did a week before, or else a day."""
        first = self._begin + spell.first - 7 * self.day
        if first < 0 or np.isnan(self._logs[first]):
            first += 6 * self.day
        own = self._part(self._logs, spell)
        earlier = self._logs[first : first + len(own)]
        both = ~np.isnan(own + earlier)
        return (
            not self.is_daily
            and 2 * both.sum() > self.day
            and _FLATTER * own[both].std() < earlier[both].std()
        )

    def level_error(self, spell: Spell) -> float:
        """How far off its shift may be, as the level changes from day to day."""
        count = len(self.values_of(spell))
        days = self._changes[len(self._changes) % self.day :].reshape(-1, self.day)
        levels = [_median(changes) for changes in days if not np.isnan(changes).all()]
        sway = _mean(np.abs(levels), 1.0)
        return 0.7 * sway if self.day == 1 else math.hypot(sway, 1.5 * self._width / count**0.5)

    def first_step(self, spell: Spell) -> tuple[float, float]:
        """The step into it, less the usual one at that hour, and the error of that.

        It may have begun unnoticed, so of the steps near its start this is the likest to its shift.
        """
        first, found = self._begin + spell.first, []
        for place in range(first - self.day // 4, first + self.day // 8 + 1):
            usual = self._steps[place % self.day : self._begin : self.day][-_MOST_DAYS:]
            middle = _median(usual)
            found.append((self._steps[place] - middle, 1.2 * _mean(np.abs(usual - middle), 1.0)))
        steps, errors = np.array(found).T
        # A zero or a gap may hide it, and so may a glitch as the meter is swapped.
        steps[np.abs(steps) > max(2 * abs(spell.shift), VAST_SHIFT)] = np.nan
        best = np.nan_to_num(np.abs(steps / spell.shift - 1), nan=0.5).argmin()
        return float(steps[best]), float(errors[best])

    def roughness(self, spell: Spell) -> float:
        """The logarithm of its mean relative step over that before."""
        sizes = np.minimum(np.abs(self._steps), _LARGEST_STEP) + 1e-3
        usual = _mean(sizes[: self._begin][-_MOST_DAYS * self.day :], 1.0)
        return math.log(_mean(self._part(sizes, spell)[1:], usual) / usual)

    @cached_property
    def _steps(self) -> Floats:
        return np.diff(self._logs, prepend=np.nan)

    def _part(self, array: Floats, spell: Spell) -> Floats:
        return array[self._begin + spell.first : self._begin + spell.stop]

    def _likelihoods(self, shifts: Floats) -> Floats:
        """(values, shifts), as logarithms."""
        return self._log_density(self._gaps, self._weights, shifts)

    def _refined(self, rows: slice, shift: float) -> float:
        gaps, weights = self._gaps[rows], self._weights[rows]
        for _ in range(4):
            shares = weights * student(gaps - shift, 2 * self._width)
            shares /= shares.sum(axis=1, keepdims=True) + UNLIKELY
            shift = float((shares * gaps).sum() / shares.sum())
        return shift

    def _neighbours(self, places: Ints) -> tuple[Floats, Floats]:
        """(places, neighbours): how far above each a value is, and weights that add up to 1."""
        lags, weights = _lags(self.day)
        others = places[:, None] - lags
        gaps = self._logs[places, None] - self._logs.take(others, mode="clip")
        is_known = (others >= 0) & (others < self._begin) & ~np.isnan(gaps)
        weights = np.where(is_known, weights, 0.0)
        return np.where(is_known, gaps, 0.0), weights / (weights.sum(axis=1, keepdims=True) + 1e-9)

    def _log_density(self, gaps: Floats, weights: Floats, shifts: Floats) -> Floats:
        near = student(gaps[:, :, None] - shifts, self._width)
        return np.log((weights[:, None] @ near)[:, 0] + UNLIKELY)


def _mean(values: Floats, default: float) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else default


def _median(values: Floats) -> float:
    """Of those that are not NaN; 0 if there are none."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2 if len(known) else 0.0


def student(gaps: Floats, width: Floats | float) -> Floats:
    """Student's density with 3 degrees of freedom."""
    spread = 1 + gaps * gaps / (3 * width * width)
    return 0.3676 / width / (spread * spread)


@cache
def _lags(day: int) -> tuple[Ints, Floats]:
    days = np.arange(1, min(_MOST_DAYS, SLOTS // day) + 1)
    weights = np.where(days % 7 == 0, _SAME_WEEKDAY, 1.0)
    if day < 12:
        return days * day, weights * 0.93**days
    lags = np.add.outer(days * day, [-1, 0, 1])
    return lags.ravel(), np.outer(weights, [_NEXT_HOUR, 1, _NEXT_HOUR]).ravel()
