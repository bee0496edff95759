"""The baseline model: each day's use from its weather and its calendar alone."""

from dataclasses import dataclass, replace

import numpy as np

from onlinefc.arrays import Bools, Floats
from onlinefc.baselines import terms
from onlinefc.baselines.change_points import SHAPES, Curve, Periods, best_curves
from onlinefc.baselines.days import LocalDays
from onlinefc.baselines.terms import Term

NEARLY_A_YEAR = 328
"""In days. With fewer, a drift cannot be told from the season."""
_PERSISTENCE = 0.5  # of an error from one day to the next
_OUTLIER = 2.5  # robust standard deviations
_DRIFT_DAYS, _DRIFT_SPREAD = 30, 0.2
_CARRIED, _MOST_CARRIED = 0.75, 0.1  # of the level at which the fitted days ended
_DOUBT = 0.3  # of a day's error
_ROUNDS = 3
_PRIOR_WEIGHT = 30  # in coefficients
_REACH = 0.2, 0.5  # beyond the range of temperatures seen, as a share of it: for a season, a year
_BILLS_FOR_A_PARAMETER = 2


@dataclass(frozen=True)
class Climate:
    """The daily temperatures that a model has seen. It works in their standard deviations."""

    mean: float
    spread: float
    lowest: float
    highest: float
    days: int

    @classmethod
    def of(cls, seen: Floats) -> "Climate":
        mean, spread, lowest, highest = seen.mean(), seen.std() or 1, seen.min(), seen.max()
        return cls(float(mean), float(spread), float(lowest), float(highest), len(seen))

    def standard(self, temperature: Floats) -> Floats:
        return (temperature - self.mean) / self.spread

    def is_outside(self, temperature: Floats) -> Bools:
        return (temperature < self.lowest) | (temperature > self.highest)

    def is_unseen(self, temperature: Floats) -> Bools:
        """Whether a day is too much colder or warmer to say anything of."""
        reach = np.interp(self.days, (90, 365), _REACH) * (self.highest - self.lowest)
        return (temperature < self.lowest - reach) | (temperature > self.highest + reach)


@dataclass(frozen=True, eq=False)
class DailyModel:
    """A change-point curve, and for daily data a penalised regression around it."""

    climate: Climate
    curve: Curve
    """In standard temperatures."""
    floor: float
    """0 unless the meter has run backwards."""
    parameters: float
    """Their effective number."""
    mean: float = 0
    coefficients: Floats | None = None
    carried: float = 0
    """The share by which later days are expected to lie above `predict`, as use had drifted."""

    def predict(self, days: LocalDays) -> Floats:
        """The use on each day. Missing without a temperature, or at one that is unseen."""
        temperature = days.bridged
        standard = self.climate.standard(temperature)
        if self.coefficients is None:
            use = self.curve.at(standard)
        else:
            use = joined(self.terms(days))[0] @ self.coefficients
        return np.where(self.climate.is_unseen(temperature), np.nan, use.clip(self.floor))

    def terms(self, days: LocalDays, seasonal: bool = True) -> list[Term]:
        temperature, height = self.climate.standard(days.bridged), self.height(days)
        return [
            Term(np.ones((len(days), 1)), 1e6),
            *terms.weather_terms(temperature, self.curve),
            *terms.calendar_terms(days, height),
            *(terms.seasonal_terms(days, temperature, height) if seasonal else []),
        ]

    def height(self, days: LocalDays) -> Floats:
        """The curve's use on each day, over the mean use."""
        if self.floor < 0 or self.mean <= 0:
            return np.ones(len(days))
        felt = terms.felt(self.climate.standard(days.bridged))
        return np.asarray(self.curve.at(felt).clip(0) / self.mean)


def fit_bills(periods: Periods) -> DailyModel:
    """Degree days alone, or a constant if they do no better."""
    climate = Climate.of(periods.temperature)
    periods = replace(periods, temperature=climate.standard(periods.temperature))
    curve, count = _flat(periods), len(periods)
    shapes = tuple(s for s, size in SHAPES.items() if _BILLS_FOR_A_PARAMETER * size <= count)
    if shapes and np.ptp(periods.temperature):
        (bent,) = best_curves([periods], shapes)
        if bent.is_physical and bent.sse * count ** ((SHAPES[bent.shape] - 1) / count) < curve.sse:
            curve = bent
    return DailyModel(climate, curve, _floor(periods.use), SHAPES.get(curve.shape, 1))


def fit_curve_to_days(days: LocalDays, use: Floats) -> DailyModel:
    """The first stage of `fit_days`. `use` is missing on the days to leave out."""
    temperature, known = days.bridged, days.known(use)
    climate = Climate.of(temperature[known])
    # Rounding bounds the search, however many years there are.
    felt = terms.felt(climate.standard(temperature))[known]
    periods = Periods.of_days(use[known], np.round(felt * 32) / 32)
    curve = best_curves([periods])[0] if np.ptp(periods.temperature) else _flat(periods)
    size = SHAPES.get(curve.shape, 1)
    return DailyModel(climate, curve, _floor(periods.use), size, float(periods.use.mean()))


def fit_days(days: LocalDays, use: Floats) -> DailyModel:
    """The model of the days on which `use` is not missing. Its errors add up to zero."""
    model = fit_curve_to_days(days, use)
    height, groups = model.height(days), model.terms(days)
    known = days.known(use)
    groups = [Term(columns[known], spread) for columns, spread in groups]
    # A drifting level is fitted, so that it is not taken for a season.
    ramps = ((known[:, None] - np.arange(known[0], known[-1], _DRIFT_DAYS)) / _DRIFT_DAYS).clip(
        0, 1
    )
    ramps -= np.average(ramps, axis=0, weights=height[known] + 1e-9)
    drift = Term(ramps * height[known, None], _DRIFT_SPREAD)
    coefficients, shares = regress([*groups, drift], use[known], np.diff(known) == 1)
    kept = len(coefficients) - ramps.shape[1]
    coefficients, steps = np.split(coefficients, [kept])
    fitted = joined(groups)[0] @ coefficients
    if model.floor == 0 and fitted.max() > 0:
        coefficients *= use[known].sum() / fitted.clip(0).sum()
    else:
        coefficients[0] += np.mean(use[known] - fitted)
    parameters, carried = float(shares[:kept].sum()), 0.0
    if len(known) >= NEARLY_A_YEAR and model.floor == 0 and model.mean > 0:
        last = ramps[-_DRIFT_DAYS:].mean(axis=0) @ steps
        # A steady building's noise must not move its baseline.
        doubt = _DOUBT * np.std(use[known] - fitted) + 1e-9 * model.mean
        last *= _CARRIED * last**2 / (last**2 + doubt**2)
        carried = float(np.clip(last / model.mean, -_MOST_CARRIED, _MOST_CARRIED))
    return replace(model, coefficients=coefficients, parameters=parameters, carried=carried)


def regress(groups: list[Term], y: Floats, follows: Bools) -> tuple[Floats, Floats]:
    """Robust ridge regression with persistent errors: the coefficients, and how free each was.

    Each group's spread moves toward what the data show (MacKay 1992), so a building that follows
    a term closely is not held back by the prior. `follows` is whether each day but the first
    comes straight after the one before.
    """
    design, prior = joined(groups)
    group = np.repeat(np.arange(len(groups)), [term.columns.shape[1] for term in groups])
    white = whitened(design, follows)
    gram, variances, target = white.T @ white, prior**2, y
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(gram + np.diag(1 / variances))
        coefficients = inverse @ (white.T @ whitened(target, follows))
        shares = 1 - np.diag(inverse) / variances
        fitted = design @ coefficients
        limit = _OUTLIER * 1.48 * np.median(np.abs(y - fitted))
        errors = (y - fitted).clip(-limit, limit)
        noise = np.sum(whitened(errors, follows) ** 2) / (len(y) - shares.sum())
        if not noise > 0:
            break
        target = fitted + errors
        squares, free = np.bincount(group, coefficients**2 / noise), np.bincount(group, shares)
        variances = (squares[group] + _PRIOR_WEIGHT * prior**2) / (free[group] + _PRIOR_WEIGHT)
        variances = np.minimum(variances, 1e12)
    return coefficients, shares


def whitened(values: Floats, follows: Bools) -> Floats:
    """Days, along the first axis, less what each keeps of the one before."""
    kept = np.where(np.append(False, follows), _PERSISTENCE, 0)
    fresh = np.where(kept > 0, 1, np.sqrt(1 - _PERSISTENCE**2))
    return np.asarray((values.T * fresh - np.roll(values, 1, axis=0).T * kept).T)


def joined(groups: list[Term]) -> tuple[Floats, Floats]:
    """All the columns, and the spread of each."""
    spreads = [np.full(columns.shape[1], spread) for columns, spread in groups]
    return np.hstack([term.columns for term in groups]), np.concatenate(spreads)


def _flat(periods: Periods) -> Curve:
    mean = float(np.average(periods.use, weights=periods.weights))
    sse = float(periods.weights @ (periods.use - mean) ** 2)
    return Curve("constant", -np.inf, np.inf, mean, 0, 0, sse)


def _floor(use: Floats) -> float:
    return 0.0 if use.min() >= 0 else -np.inf
