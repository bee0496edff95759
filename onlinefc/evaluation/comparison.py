"""`compare`: several fits and naive baselines, scored on the forecasts that they all made."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.evaluation.diebold_mariano import diebold_mariano
from onlinefc.forecasting import Fit, naive_errors
from onlinefc.timebase import DAY, Period, describe, period_mask
from onlinefc.tuning import aligned, describe_horizons

_MOST_STOOD_IN = 0.25


class Comparison:
    """Errors on common rows.

    Attributes:
        rmse: Horizon × model. `mae` is the same.
        n: How many forecasts each horizon is scored on.
        baselines: The names of the naive forecasts among the models.
    """

    def __init__(
        self, errors: Mapping[str, Floats], horizons: Ints, delay: int, baselines: Iterable[str]
    ) -> None:
        self._errors, self._leads, self.baselines = errors, horizons + delay, list(baselines)
        index = pd.Index(horizons, name="horizon")
        self.n = pd.Series((~np.isnan(next(iter(errors.values())))).sum(axis=0), index, name="n")
        squares = {name: np.nanmean(e**2, axis=0) for name, e in errors.items()}
        self.rmse = pd.DataFrame(squares, index) ** 0.5
        self.mae = pd.DataFrame({k: np.nanmean(abs(e), axis=0) for k, e in errors.items()}, index)

    @property
    def best(self) -> str:
        """The name of the model with the lowest score."""
        return str(self.rmse.sum().idxmin())

    @cached_property
    def table(self) -> pd.DataFrame:
        """By model, best first: the score, the mean RMSE and MAE, and the test against the best."""
        scores = self.rmse.sum().sort_values(kind="stable")
        others = scores.index[1:]
        tests = [
            diebold_mariano(self._overall(name, self.best), self._leads[-1]) for name in others
        ]
        table = pd.DataFrame({"score": scores, "rmse": self.rmse.mean(), "mae": self.mae.mean()})
        table = table.loc[scores.index].assign(worse_by=scores / scores.iloc[0] - 1)
        return table.join(pd.DataFrame(tests, others, ["dm", "p"])).rename_axis("model")

    def test(self, first: str, second: str) -> pd.DataFrame:
        """By horizon, the Diebold-Mariano test of squared errors. `dm` < 0 favours the first."""
        for name in (first, second):
            if name not in self._errors:
                raise unknown("model", name, self._errors)
        differences = self._errors[first] ** 2 - self._errors[second] ** 2
        tests = map(diebold_mariano, differences.T, self._leads)
        table = pd.DataFrame(list(tests), self.rmse.index, ["dm", "p"])
        table.insert(0, "difference", self.rmse[first] - self.rmse[second])
        return table

    def __repr__(self) -> str:
        formats = {"score": "{:.6g}", "worse_by": "{:.1%}", "dm": "{:.2f}", "p": "{:.2g}"}
        shown = {
            name: column.map(formats.get(str(name), "{:.4g}").format).where(column.notna(), "")
            for name, column in self.table.items()
        }
        note = (
            f"On {self.n.sum():,} common forecasts at {describe_horizons(self.n.index.tolist())}. "
            f"p is the Diebold-Mariano test against {self.best!r}."
        )
        return "\n".join([*aligned(pd.DataFrame(shown).reset_index(), left=("model",)), "", note])

    def _overall(self, first: str, second: str) -> Floats:
        """By target row, terms that add up to the difference in score."""
        scale = ((self.rmse[first] + self.rmse[second]) * self.n).to_numpy()
        terms = (self._errors[first] ** 2 - self._errors[second] ** 2) / np.where(scale, scale, 1)
        return np.where(np.isnan(terms).all(axis=1), np.nan, np.nansum(terms, axis=1))


def compare(
    *fits: Fit | Mapping[str, Fit] | Iterable[Fit],
    score_period: "Period | None" = None,
    baselines: bool = True,
) -> Comparison:
    """Score fits of one output on the horizons and the target times that they all forecast.

    Args:
        fits: A mapping from name to fit, or fits, which are then numbered.
        score_period: The target times. By default, those in every fit's own score period.
        baselines: Whether to add the newest reading, and that of a day and a week before.
    """
    named = _named(fits)
    first = next(iter(named.values()))
    step, times = first.data.layout.grid.step, first.data.index
    shared = set(first.model.horizons).intersection(*(fit.model.horizons for fit in named.values()))
    horizons = np.array(sorted(shared), dtype=np.int64)
    _check_alike(named, horizons)
    errors = {name: _on(times, fit.residuals[horizons]) for name, fit in named.items()}
    if score_period is None:
        scored = np.all([_on(times, fit.scored.astype(float)) == 1 for fit in named.values()], 0)
    else:
        scored = period_mask(score_period, first.data.layout.grid, len(times))
    _check_reach(named, times[scored])
    common = scored[:, None] & np.all([~np.isnan(e) for e in errors.values()], axis=0)
    delay = max(fit.data.layout.due(fit.model.output) for fit in named.values())
    naive = np.full(common.shape, np.nan)
    for name, period in _periods(step).items() if baselines else ():
        own = naive_errors(_on(times, first.readings), horizons + delay, period)
        # Until a baseline has a reading that old, the one before stands in, so it costs no rows.
        naive = np.where(np.isnan(own), naive, own)
        if name not in errors and np.isnan(own[common]).sum() <= _MOST_STOOD_IN * common.sum():
            errors[name], common = naive, common & ~np.isnan(naive)
    if not common.any(axis=0).all():
        raise OnlinefcError(
            f"There is nothing to compare at horizon {listing(horizons[~common.any(axis=0)])}: no "
            "reading in the score period was forecast by every fit. Give a wider score_period."
        )
    errors = {name: np.where(common, e, np.nan) for name, e in errors.items()}
    return Comparison(errors, horizons, delay, [name for name in errors if name not in named])


def _named(given: Any) -> dict[str, Fit]:
    if len(given) == 1 and isinstance(given[0], Iterable):
        given = given[0]
    if not isinstance(given, Mapping):
        given = {f"model {number}": fit for number, fit in enumerate(given, 1)}
    if not given or not all(isinstance(fit, Fit) for fit in given.values()):
        raise OnlinefcError('compare takes fits by name, as in {"tuned": model.fit(data)}.')
    return {str(name): fit for name, fit in given.items()}


def _check_alike(fits: Mapping[str, Fit], horizons: Ints) -> None:
    (leader, first), *others = fits.items()
    for name, fit in others:
        if fit.data.step != first.data.step:
            steps = (describe(each.data.layout.grid.step) for each in (first, fit))
            raise OnlinefcError(
                f"{leader!r} and {name!r} have different steps: {listing(steps)}. "
                "Resample both with step=."
            )
        ours, theirs = first.readings.to_numpy(), _on(first.data.index, fit.readings)
        if (np.abs(ours - theirs) > 1e-6 * np.abs(ours)).any():
            raise OnlinefcError(
                f"{leader!r} and {name!r} forecast different readings, so their errors do not "
                "compare. Fit both to the same output, in the same unit."
            )
    if not len(horizons):
        raise OnlinefcError("The fits have no horizon in common.")


def _check_reach(fits: Mapping[str, Fit], scored: pd.DatetimeIndex) -> None:
    """Name a fit that was made on the tuning rows alone."""
    ends = {name: fit.data.index[-1] for name, fit in fits.items()}
    shortest = min(ends, key=ends.__getitem__)
    if ends[shortest] < max(ends.values()) and not (scored <= ends[shortest]).any():
        raise OnlinefcError(
            f"There is nothing to compare: the data of {shortest!r} end at {ends[shortest]}, "
            "before the rows to score. Fit each model to all the rows, as a fit never looks ahead."
        )


def _on(times: pd.DatetimeIndex, values: "pd.DataFrame | pd.Series[float]") -> Floats:
    return np.asarray(values.tz_convert(times.tz).reindex(times), dtype=float)


def _periods(step: int) -> dict[str, int]:
    """The season of each naive forecast, in rows."""
    seasons = {"naive: day before": DAY, "naive: week before": 7 * DAY}
    whole = {name: s // step for name, s in seasons.items() if s > step and s % step == 0}
    return {"naive: newest reading": 1, **whole}
