"""The quick backtests by which `auto` chooses."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.automatic.experts import ExpertChoices
from onlinefc.data import ForecastData
from onlinefc.forecasting import Ensemble, screened_output, whole_columns
from onlinefc.timebase import DAY
from onlinefc.transforms import Kind

_DAYS, _ROWS, _HORIZONS = 365, 4400, 6
_STRETCHES, _STANDARD_ERRORS = 12, 1.0


class Trial:
    """Backtests of a recipe's usual structural forecast, on the latest rows and a few horizons."""

    def __init__(self, data: ForecastData, recipe: ExpertChoices) -> None:
        table, grid, output = data.records.table, data.layout.grid, recipe.output
        last = int(np.flatnonzero(~np.isnan(table.values[table.names.index(output)]))[-1])
        rows = min(_ROWS, _DAYS * DAY // grid.step) + data.layout.due(output)
        self.data = data.between(grid.stamp(last - rows), grid.stamp(last))
        self.readings = screened_output(self.data, output)[0]
        places = np.linspace(0, len(recipe.horizons) - 1, _HORIZONS).round().astype(int)
        self._horizons = np.unique(np.array(recipe.horizons)[places])
        self._output = output
        self._errors: dict[ExpertChoices, Floats] = {}
        scored = np.append(self.readings, np.full(self._horizons[-1], np.nan))
        scored[: len(self.data) // 5] = np.nan
        self._targets = scored[np.arange(len(self.data))[:, None] + self._horizons]

    def values(self, text: str) -> Floats:
        """An expression, as (issue rows, horizons)."""
        model = Ensemble(self._output, {"trial": text}, self._horizons.tolist()).freeze(self.data)
        (columns,) = whole_columns(model, self.data)
        return np.asarray(columns.spread(Kind.BY_HORIZON, len(self.data), self._horizons).values[0])

    def errors(self, recipe: ExpertChoices) -> Floats:
        """(issue rows, horizons), with NaN where there is nothing to score."""
        if recipe not in self._errors:
            self._errors[recipe] = self._targets - self.values(recipe.structural())
        return self._errors[recipe]

    def error(self, recipe: ExpertChoices) -> float:
        """The sum of absolute errors, which a few dropouts do not sway."""
        return float(np.nansum(np.abs(self.errors(recipe))))

    def is_better(self, new: ExpertChoices, old: ExpertChoices, share: float) -> bool:
        """Whether the error falls by this share, and by more than luck would explain."""
        gains = np.abs(self.errors(old)) - np.abs(self.errors(new))
        totals = [part.sum() for part in np.array_split(gains[~np.isnan(gains)], _STRETCHES)]
        luck = _STANDARD_ERRORS * np.std(totals, ddof=1) * np.sqrt(_STRETCHES)
        return bool(sum(totals) > share * self.error(old) + luck)
