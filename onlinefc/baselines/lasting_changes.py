"""`changes`: lasting steps in a building's use, with the weather and the calendar allowed for."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.baselines import terms
from onlinefc.baselines.day_shape import daily_use
from onlinefc.baselines.days import LocalDays
from onlinefc.baselines.dropouts import dropouts
from onlinefc.baselines.meter import Data, interval_meter_of
from onlinefc.baselines.model import fit_curve_to_days, joined, whitened
from onlinefc.baselines.terms import Term
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import DAY

LASTING = 28
"""The days for which a level must hold, before and after a change."""
_SMALLEST = 0.1
_CLEAR = 4.75  # standard errors
_TRIED = 3.0
_TURNS = 3
_SPELL = 35  # days of a running median
_SEASONS_SEEN_TWICE = 640  # days


def changes(data: Data, output: str, temperature: str | None = None) -> pd.DataFrame:
    """The steps of 10% or more that lasted four weeks or more, in order of time.

    Returns:
        `date`, the first day at the new level; `size`, as a share of the use before; and `before`
        and `after`, the use a day at each level in the data's average weather.
    """
    meter = interval_meter_of(data, output, temperature, "Changes")
    is_out = dropouts(meter, np.ones(len(meter.readings), dtype=bool))
    use = daily_use(meter, np.where(is_out, np.nan, meter.readings))
    if (count := len(meter.days.known(use))) < 2 * LASTING:
        raise OnlinefcError(
            f"Finding a lasting change takes {2 * LASTING} days of data, and there are {count}."
        )
    return changes_in(meter.days, use * DAY / meter.step)


def changes_in(days: LocalDays, use: Floats) -> pd.DataFrame:
    """As `changes`, from each day's use."""
    known = days.known(use)
    starts, levels = list[int](), np.ones(1)
    if len(known) >= 2 * LASTING and np.ptp(use[known]):
        search = _Search(days, use, known)
        if (is_spell := search.spells()).any():
            use = np.where(np.isin(np.arange(len(use)), known[is_spell]), np.nan, use)
            known = known[~is_spell]
            search = _Search(days, use, known)
        starts, levels = search.run()
    return pd.DataFrame(
        {
            "date": days.dates[known[starts]],
            "size": np.diff(levels) / np.abs(levels[:-1]),
            "before": levels[:-1],
            "after": levels[1:],
        }
    )


class _Fit(NamedTuple):
    """Use as a pattern of weather and calendar, times a level that steps."""

    levels: Floats
    pattern: Floats
    """Of mean 1."""
    errors: Floats
    effects: Floats
    clarity: Floats
    """For each day, the size in standard errors of one more step there."""


class _Search:
    """Adds the clearest step, dates each again, and in the end drops those that do not hold."""

    def __init__(self, days: LocalDays, use: Floats, known: Ints) -> None:
        model = fit_curve_to_days(days, use)
        groups = model.terms(days, seasonal=int(np.ptp(known)) >= _SEASONS_SEEN_TWICE)
        # Without these, a slow season would be cut into steps.
        smooth = [Term(terms.daylight(days)[:, None], 1), Term(terms.seasons(days, 6), 1)]
        # Terms and vacations move the workdays alone.
        vacations = Term(terms.seasons(days, 12) * ~days.is_off[:, None], 1)
        design, spreads = joined([*groups, *smooth, vacations])
        design = (design * spreads)[known, 1:]
        self.design = design - design.mean(axis=0)
        self.quick = sum(term.columns.shape[1] for term in groups[1:])  # the first columns
        self.use, self.follows = use[known], np.diff(known) == 1
        # A level cannot scale a use that changes sign, so there it is added.
        self.is_scaled = model.floor == 0

    def spells(self) -> Bools:
        """The days of faults and closures of up to two weeks, whose edges would pass for steps."""
        plain = self.use - self.design[:, : self.quick] @ self.fit([]).effects[: self.quick]
        apart = plain - _running_median(plain, _SPELL)
        limit = max(_far(apart), _SMALLEST * np.abs(self.use).mean())
        return np.asarray(np.abs(_running_median(apart, 7)) > limit)

    def run(self) -> tuple[list[int], Floats]:
        starts: list[int] = []
        for _ in range(len(self.use) // LASTING):
            start, clarity = self.clearest(starts)
            if clarity < _TRIED:
                break
            starts = sorted([*starts, start])
        while starts:
            clarities = []
            for place in range(len(starts)):
                starts[place], clarity = self.redated(starts, place)
                clarities.append(clarity)
            fit = self.fit(starts)
            merits = np.minimum(np.array(clarities) / _CLEAR, self.sizes(fit, starts) / _SMALLEST)
            if merits.min() >= 1:
                return starts, fit.levels
            # Several at once, if they are apart, or many years would take long.
            padded = np.pad(merits, 1, constant_values=np.inf)
            is_weakest = (merits < 1) & (merits <= padded[:-2]) & (merits < padded[2:])
            starts = [start for start, weak in zip(starts, is_weakest, strict=True) if not weak]
        return [], np.ones(1)

    def clearest(self, starts: list[int]) -> tuple[int, float]:
        clarity = self.fit(starts).clarity
        return int(clarity.argmax()), float(clarity.max())

    def redated(self, starts: list[int], place: int) -> tuple[int, float]:
        first, stop = [0, *starts, len(self.use)][place : place + 3 : 2]
        clarity = self.fit(starts[:place] + starts[place + 1 :]).clarity[first:stop]
        return first + int(clarity.argmax()), float(clarity.max())

    def sizes(self, fit: _Fit, starts: list[int]) -> Floats:
        """Each step's share of the use before.

        It counts for less if the weeks around it show little of it, as out of season.
        """
        steps, sizes = np.diff(fit.levels), []
        for start, step, level in zip(starts, steps, fit.levels, strict=False):
            before, after = slice(start - LASTING, start), slice(start, start + LASTING)
            height = fit.pattern[before.start : after.stop].mean()
            seen = step * height + np.median(fit.errors[after]) - np.median(fit.errors[before])
            plain = 1.25 * seen * np.sign(step) / max(abs(level), np.abs(self.use).mean())
            sizes.append(min(abs(step) / (abs(level) or np.inf), plain))
        return np.array(sizes)

    def fit(self, starts: list[int]) -> _Fit:
        count, use, mean = len(self.use), self.use, self.use.mean()
        part = np.searchsorted(starts, np.arange(count), side="right")
        members = np.eye(len(starts) + 1)[part]
        pattern, scale = np.ones(count), np.ones(count)
        penalty = np.diag(np.r_[np.full(len(starts) + 1, 1e-9), np.ones(self.design.shape[1])])
        for turn in range(_TURNS):
            # Gauss-Newton: the product of level and pattern, to first order.
            design = np.hstack([members * pattern[:, None], self.design * scale[:, None]])
            twice = scale * (pattern - 1) * mean
            white = whitened(design, self.follows)
            inverse = np.linalg.inv(white.T @ white + penalty)
            coefficients = inverse @ (white.T @ whitened(use + twice, self.follows))
            levels, effects = np.split(coefficients, [len(starts) + 1])
            fitted = design @ coefficients - twice
            if turn < _TURNS - 1:
                use = fitted + _without_spikes(self.use - fitted)
                if self.is_scaled:
                    pattern = (1 + self.design @ effects / mean).clip(0)
                    scale = (levels / mean).clip(0.02)[part]
        clarity = self.scan(white, inverse, pattern, use - fitted)
        for edge in (0, *starts, count):
            clarity[max(0, edge - LASTING + 1) : edge + LASTING] = 0
        return _Fit(levels, pattern, use - fitted, effects, clarity)

    def scan(self, white: Floats, inverse: Floats, pattern: Floats, errors: Floats) -> Floats:
        """The t statistic of a step on each day, from sums over the days from then on."""
        later = whitened(pattern, self.follows)
        first = np.where(np.append(False, self.follows), pattern, later)
        others = np.column_stack([white, whitened(errors, self.follows)])
        products = _from_then_on(others * later[:, None]) + others * (first - later)[:, None]
        size = _from_then_on(later**2) + first**2 - later**2
        size -= np.sum(products[:, :-1] @ inverse * products[:, :-1], axis=1)
        noise = np.mean(others[:, -1] ** 2) + 1e-8 * np.mean(self.use**2)
        return np.asarray(np.abs(products[:, -1]) / np.sqrt(noise * size.clip(1e-6)))


def _without_spikes(errors: Floats) -> Floats:
    level = _running_median(errors, _SPELL)
    limit = _far(errors - level)
    return np.asarray(level + (errors - level).clip(-limit, limit))


def _running_median(values: Floats, days: int) -> Floats:
    """It keeps a step, and passes over a spell of under half its length."""
    return pd.Series(values).rolling(days, 1, center=True).median().to_numpy()


def _far(errors: Floats) -> float:
    return float(4 * np.quantile(np.abs(errors), 0.6))


def _from_then_on(values: Floats) -> Floats:
    return np.cumsum(values[::-1], axis=0)[::-1]
