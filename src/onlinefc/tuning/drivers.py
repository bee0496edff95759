"""Chooses the variables that `auto` lets drive its forecasts."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data.dataset import ForecastData
from onlinefc.data.durations import DAY
from onlinefc.data.layout import forecast_columns
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Name, Operation, Text, unparse
from onlinefc.forecasting import Ensemble
from onlinefc.forecasting.scores import screened_output
from onlinefc.forecasting.settings import Horizons
from onlinefc.forecasting.stream import whole_columns
from onlinefc.transforms import Kind
from onlinefc.tuning import recipe

logger = logging.getLogger("onlinefc")

_MOST_DRIVERS, _MOST_TRIED, _MOST_LEVELS = 4, 8, 8
_TRIAL_DAYS, _TRIAL_ROWS, _TRIAL_HORIZONS = 365, 4400, 6
_LEAST_PRESENT = 0.25

# The ratio of errors, with a driver and without, below which it is taken. The first thermometer
# has the benefit of the doubt, since a short history may not reach the season in which it matters.
_FOR_TEMPERATURE, _FOR_AHEAD, _FOR_OBSERVED = 1.03, 0.997, 0.99
_TEMPERATURE = re.compile(
    r"^t(a|e|o|out|amb|air|ext|2m)?(_?obs)?$|temp|^oat$|dry.?bulb|°\s?[cf]", re.IGNORECASE
)
_NOT_OUTDOORS = re.compile("dew|indoor|inside|room|supply|return|flow|water|set", re.IGNORECASE)


@dataclass(frozen=True)
class _Candidate:
    text: str
    observed: bool
    is_temperature: bool


def choose_drivers(
    data: ForecastData,
    output: str,
    horizons: Horizons,
    positive: bool,
    given: Iterable[str] | None,
) -> list[str]:
    """The expression of each driver, the one that gets a curved response first."""
    if given is not None:
        names = [given] if isinstance(given, str) else list(given)
        if not all(isinstance(name, str) for name in names):
            raise OnlinefcError('drivers lists columns or expressions, as in ["Ta", "I"].')
        return [_expression(data, name) if name in data.variables else name for name in names]
    trial = _Trial(data, output, horizons, positive)
    candidates = _candidates(trial.data, output, horizons)
    if not candidates:
        return []
    candidates = trial.shortlist(candidates)
    alone = {candidate: trial.error([candidate.text]) for candidate in candidates}
    candidates.sort(key=alone.__getitem__)
    chosen: list[str] = []
    best = trial.error([])
    thermometers = [candidate for candidate in candidates if candidate.is_temperature]
    if thermometers:
        first = min(thermometers, key=lambda candidate: candidate.observed)
        if not alone[first] > _FOR_TEMPERATURE * best:
            chosen, best = [first.text], alone[first]
    for candidate in candidates:
        if candidate.text not in chosen and len(chosen) < _MOST_DRIVERS:
            error = trial.error([*chosen, candidate.text]) if chosen else alone[candidate]
            if error < best * (_FOR_OBSERVED if candidate.observed else _FOR_AHEAD):
                chosen, best = [*chosen, candidate.text], error
    return chosen


class _Trial:
    """Backtests of one structural forecast, on the latest rows and a few horizons."""

    def __init__(self, data: ForecastData, output: str, horizons: Horizons, positive: bool) -> None:
        table, grid = data.records.table, data.layout.grid
        last = int(np.flatnonzero(~np.isnan(table.values[table.names.index(output)]))[-1])
        rows = min(_TRIAL_ROWS, _TRIAL_DAYS * DAY // grid.step) + data.layout.due(output)
        self.data = data.between(grid.stamp(last - rows), grid.stamp(last))
        places = np.linspace(0, len(horizons) - 1, _TRIAL_HORIZONS).round().astype(int)
        self._horizons = sorted({int(horizons[place]) for place in places})
        self._output, self._positive = output, positive

    def error(self, drivers: Sequence[str]) -> float:
        """The mean absolute error, which a few dropouts do not sway. NaN with nothing to score."""
        errors = np.abs(self._errors(drivers))
        return float(np.nanmean(errors)) if not np.isnan(errors).all() else np.nan

    def shortlist(self, candidates: list[_Candidate]) -> list[_Candidate]:
        """The temperatures, and those whose anomalies best match the errors made without them."""
        if len(candidates) <= _MOST_TRIED:
            return candidates
        errors = np.nan_to_num(self._errors([]))

        def rank(candidate: _Candidate) -> tuple[bool, float]:
            x = np.nan_to_num(self._values(f"anomaly({candidate.text})"))
            match = abs(np.vdot(x, errors)) / (np.linalg.norm(x) or 1)
            return not candidate.is_temperature, -float(match)

        return sorted(candidates, key=rank)[:_MOST_TRIED]

    def _errors(self, drivers: Sequence[str]) -> Floats:
        forecasts = self._values(
            recipe.structural(drivers, self.data.layout.grid.step, self._positive)
        )
        readings = screened_output(self.data, self._output)[0]
        readings[: len(readings) // 5] = np.nan
        readings = np.append(readings, np.full(self._horizons[-1], np.nan))
        return np.asarray(readings[np.arange(len(forecasts))[:, None] + self._horizons] - forecasts)

    def _values(self, text: str) -> Floats:
        model = Ensemble(self._output, {"trial": text}, self._horizons).freeze(self.data)
        (columns,) = whole_columns(model, self.data)
        spread = columns.spread(Kind.BY_HORIZON, len(self.data), np.array(self._horizons))
        return np.asarray(spread.values[0])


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
                        found.append(_Candidate(unparse(test), False, False))
            continue
        model = Ensemble(output, {"x": unparse(Name(name))}, horizons[:1])
        values = model.context(data).variable(name).values
        present = values[~np.isnan(values)]
        # A forecast that began lately is worth having; a sensor that has stopped is not.
        lately = ~np.isnan(values[0, len(data) * 9 // 10 :])
        enough = len(present) >= _LEAST_PRESENT * len(data) or kind != "observed"
        if enough and lately.any() and np.ptp(present) > 0:
            outdoors = bool(_TEMPERATURE.search(name)) and not _NOT_OUTDOORS.search(name)
            found.append(_Candidate(_expression(data, name), kind == "observed", outdoors))
    return found


def _expression(data: ForecastData, name: str) -> str:
    text = unparse(Name(name))
    return f"outlook({text})" if data.variables[name] == "observed" else text
