"""Chooses the variables that `auto` lets drive its forecasts."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from onlinefc.automatic.experts import ExpertChoices
from onlinefc.automatic.quick_backtest import Trial
from onlinefc.data import ForecastData, forecast_columns, is_outdoor_temperature, is_sunlight
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Name, Operation, Text, unparse
from onlinefc.forecasting import Ensemble, Horizons

logger = logging.getLogger("onlinefc")

_MOST_DRIVERS, _MOST_TRIED, _MOST_LEVELS = 4, 8, 8
_LEAST_PRESENT = 0.25

_GAIN_AHEAD, _GAIN_OBSERVED, _GAIN_TO_LEAD = 0.003, 0.01, 0.05
_ECHO = 0.85  # a correlation


@dataclass(frozen=True)
class _Candidate:
    text: str
    observed: bool
    is_temperature: bool = False
    is_sunlight: bool = False


def given_drivers(data: ForecastData, given: Iterable[str]) -> tuple[str, ...]:
    """The expression for each column or expression that the user named."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise OnlinefcError('drivers lists columns or expressions, as in ["Ta", "I"].')
    return tuple(_expression(data, name) if name in data.variables else name for name in names)


def choose_drivers(trial: Trial, recipe: ExpertChoices) -> ExpertChoices:
    """The recipe with the drivers that pay, the one that gets a curved response first."""
    candidates = _shortlist(trial, recipe, _candidates(trial.data, recipe.output, recipe.horizons))
    if not candidates:
        return recipe

    def adding(candidate: _Candidate) -> ExpertChoices:
        return replace(recipe, drivers=(*recipe.drivers, candidate.text))

    candidates.sort(key=lambda candidate: trial.error(adding(candidate)))
    if thermometers := [candidate for candidate in candidates if candidate.is_temperature]:
        # Whatever the backtest says: the history may not reach the season in which it matters.
        recipe = adding(min(thermometers, key=lambda candidate: candidate.observed))
    ahead = {candidate.text for candidate in candidates if not candidate.observed}
    for candidate in sorted(candidates, key=lambda candidate: candidate.observed):
        if candidate.text in recipe.drivers or len(recipe.drivers) == _MOST_DRIVERS:
            continue
        foreseen = ahead & {*recipe.drivers}
        if candidate.observed and foreseen and _echoes(trial, candidate.text, foreseen):
            continue
        gain = _GAIN_OBSERVED if candidate.observed else _GAIN_AHEAD
        if trial.is_better(adding(candidate), recipe, gain):
            recipe = adding(candidate)
    suns = [x.text for x in candidates if x.is_sunlight and x.text in recipe.drivers[1:]]
    return _led_by(suns[0], trial, recipe) if suns else recipe


def _led_by(sun: str, trial: Trial, recipe: ExpertChoices) -> ExpertChoices:
    """With the sun first if it tells more than the first driver, as it does where there are panels.

    Other strong drivers stay behind: a plan of production needs no curve, and heating does.
    """
    alone, first = (replace(recipe, drivers=(text,)) for text in (sun, recipe.drivers[0]))
    if not trial.is_better(alone, first, _GAIN_TO_LEAD):
        return recipe
    return replace(recipe, drivers=(sun, *(text for text in recipe.drivers if text != sun)))


def _echoes(trial: Trial, sensor: str, drivers: Iterable[str]) -> bool:
    """Whether a sensor measures what one of these drivers foresees.

    The two would share the response, and a `shift` of the forecast would get only its part.
    """
    table = pd.DataFrame({text: trial.values(text)[:, 0] for text in (sensor, *drivers)})
    return bool((table.corr()[sensor][1:].abs() > _ECHO).any())


def _shortlist(
    trial: Trial, recipe: ExpertChoices, candidates: list[_Candidate]
) -> list[_Candidate]:
    """The temperatures, and those whose anomalies best match the errors made without them."""
    if len(candidates) <= _MOST_TRIED:
        return candidates
    errors = np.nan_to_num(trial.errors(recipe))

    def rank(candidate: _Candidate) -> tuple[bool, float]:
        x = np.nan_to_num(trial.values(f"anomaly({candidate.text})"))
        match = abs(np.vdot(x, errors)) / (np.linalg.norm(x) or 1)
        return not candidate.is_temperature, -float(match)

    return sorted(candidates, key=rank)[:_MOST_TRIED]


def _candidates(data: ForecastData, output: str, horizons: Horizons) -> list[_Candidate]:
    """The variables that vary, are mostly there, and reach the horizons."""
    found = []
    table, runs = data.records.table, data.records.runs.names
    columns = forecast_columns(table.names)
    for name, kind in data.variables.items():
        if name == output:
            continue
        if kind == "forecast" and name not in runs and not set(horizons) <= set(columns[name]):
            logger.warning("%r is not used, since its forecasts lack some of the horizons.", name)
            continue
        if name in data.layout.text:
            codes, counts = np.unique(table.values[table.names.index(name)], return_counts=True)
            if kind != "observed" and len(codes) <= _MOST_LEVELS:
                for code in codes[np.argsort(-counts, kind="stable")][1:]:
                    if not np.isnan(code):
                        test = Operation("==", (Name(name), Text(data.records.labels[code])))
                        found.append(_Candidate(unparse(test), observed=False))
            continue
        model = Ensemble(output, {"x": unparse(Name(name))}, horizons[:1])
        values = model.context(data).variable(name).values
        present = values[~np.isnan(values)]
        # A forecast that began lately is worth having; a sensor that has stopped is not.
        lately = ~np.isnan(values[0, len(data) * 9 // 10 :])
        enough = len(present) >= _LEAST_PRESENT * len(data) or kind != "observed"
        if enough and lately.any() and np.ptp(present) > 0:
            text, is_observed = _expression(data, name), kind == "observed"
            found.append(
                _Candidate(text, is_observed, is_outdoor_temperature(name), is_sunlight(name))
            )
    return found


def _expression(data: ForecastData, name: str) -> str:
    text = unparse(Name(name))
    return f"outlook({text})" if data.variables[name] == "observed" else text
