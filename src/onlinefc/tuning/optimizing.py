"""`optimize`: the best parameters and forgetting factors for a model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.data.dataset import ForecastData, as_data
from onlinefc.data.periods import Period
from onlinefc.errors import listing
from onlinefc.forecasting import ForecastModel
from onlinefc.forecasting.settings import HorizonsLike
from onlinefc.tuning import workers
from onlinefc.tuning.cache import Cache, Folder
from onlinefc.tuning.criterion import Loss, TimeOfDay, Weights
from onlinefc.tuning.fingerprint import digest, job_key
from onlinefc.tuning.preparation import check_model, prepare
from onlinefc.tuning.progress import progress_bar
from onlinefc.tuning.space import FORGETTING_BOUNDS, as_forgetting
from onlinefc.tuning.tuner import Outcome, Tuner


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """The result of `optimize`.

    Attributes:
        model: The model with the best values written in.
        score: Its score. With the default options, that of `model.fit(data, score_period)`.
        start_score: The score before tuning.
        cached: Whether the result was read from the cache.
    """

    model: ForecastModel
    score: float
    start_score: float
    cached: bool
    _outcome: Outcome = field(kw_only=True)

    @property
    def parameters(self) -> dict[str, object]:
        """The values that were tuned."""
        return {**self._outcome.values, "forgetting": self.model.forgetting}

    @property
    def converged(self) -> bool:
        """False if the search ran out of steps."""
        return self._outcome.converged

    @property
    def at_bounds(self) -> dict[str, str]:
        """The parameters that stopped on a bound, and which bound."""
        return at_bounds(self.model)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The start and each improvement. `forgetting` is the median over horizons."""
        columns = ["trials", *self._outcome.values, "forgetting", "score"]
        table = pd.DataFrame(self._outcome.history, columns=columns)
        return table.astype({"trials": int}).rename_axis("step")

    def __repr__(self) -> str:
        source = "from the cache" if self.cached else f"in {self._outcome.trials} trials"
        lines = [f"Score {self.score:.6g}, from {self.start_score:.6g} at the start ({source})"]
        lines += describe_parameters(self.model)
        if not self.converged:
            lines.append("The search ran out of steps. Tune the result again to go on.")
        return "\n".join(lines)


def optimize(
    model: ForecastModel,
    data: ForecastData | pd.DataFrame,
    *,
    score_period: "Period | None" = None,
    per_horizon: bool = True,
    cache: Folder | None = None,
    n_jobs: int | None = None,
    loss: Loss = "rmse",
    weights: Weights | None = None,
    horizons: HorizonsLike | None = None,
    issued_at: TimeOfDay | None = None,
    progress: bool | None = None,
) -> Tuned:
    """Minimise the score over `model.bounds`, and over forgetting, by default in (0.9, 0.9999).

    Args:
        model: The model, whose own values are the start.
        data: The history.
        score_period: The target times to score. By default, the last 80% of the rows.
        per_horizon: Whether each horizon gets a forgetting factor of its own.
        cache: A folder to keep results in.
        n_jobs: How many cores to use. By default, all of them when that pays.
        loss: "rmse", "mae", or a function of one horizon's `(readings, forecasts)`.
        weights: What each horizon's loss counts for: a list, or a mapping where the rest are 1.
        horizons: Search on these horizons only. The result still has, and is scored on, all.
        issued_at: Score only the forecasts issued at this local time, such as "11:00".
        progress: Whether to show a bar. By default, on a terminal or in a notebook.
    """
    check_model(model)
    workers.check_jobs(n_jobs)
    data, per_horizon = as_data(data), bool(per_horizon)
    backtests = prepare(
        *(model, data),
        score_period=score_period,
        loss=loss,
        weights=weights,
        subset=horizons,
        issued_at=issued_at,
    )
    with Cache(cache) as store:
        job = job_key(backtests, model, data) if store else ""
        key = digest("optimize", job, model.to_dict(), per_horizon)
        if stored := store.get(key):
            outcome, start_score = Outcome(**stored["outcome"]), stored["start_score"]
        else:
            pays = workers.pays(len(data), len(backtests.criterion.tuned))
            with (
                workers.threads(workers.cores(n_jobs) if pays else 1) as mapper,
                progress_bar("Tuning", "trials", progress) as advance,
            ):
                tuner = Tuner(backtests, model, per_horizon, mapper=mapper, on_trials=advance)
                outcome, start_score = tuner.settle(tuner.run())
            store.put(key, {"outcome": asdict(outcome), "start_score": start_score})
    forgetting = as_forgetting(backtests.criterion.horizons, np.array(outcome.factors), per_horizon)
    best = model.with_parameters({**outcome.values, "forgetting": forgetting})
    return Tuned(best, outcome.score, start_score, bool(stored), _outcome=outcome)


def at_bounds(model: ForecastModel) -> dict[str, str]:
    """For each parameter that is on a bound, "lower" or "upper", and at which horizons."""
    found, values = {}, model.parameters
    for name, ends in _bounds(model).items():
        value, sides = values[name], []
        for side, end in zip(("lower", "upper"), ends, strict=True):
            if not isinstance(value, Mapping):
                sides += [side] * (value == end)
            elif there := [k for k, factor in value.items() if factor == end]:
                everywhere = len(there) == len(value)
                sides.append(side if everywhere else f"{side} at horizon {_runs(there)}")
        if sides and ends[0] < ends[1]:
            found[name] = "; ".join(sides)
    return found


def describe_parameters(model: ForecastModel) -> list[str]:
    """A line for each tuned parameter."""
    values, stopped, bounds = model.parameters, at_bounds(model), _bounds(model)
    lines = []
    for name, (low, high) in bounds.items():
        value = values[name]
        spread = sorted(set(value.values())) if isinstance(value, Mapping) else [value]
        text = f"{spread[0]:.6g}" + (f" to {spread[-1]:.6g} by horizon" * (len(spread) > 1))
        note = f"; stopped on a bound: {stopped[name]}" if name in stopped else ""
        note = f"bounds {low:g} to {high:g}{note}" if low < high else "fixed"
        lines.append(f"  {name:<{max(map(len, bounds))}}  {text}  ({note})")
    return lines


def _bounds(model: ForecastModel) -> dict[str, tuple[float, float]]:
    return {**model.bounds, "forgetting": model.bounds.get("forgetting", FORGETTING_BOUNDS)}


def _runs(horizons: list[int]) -> str:
    """
    >>> _runs([1, 2, 3, 7])
    '1-3, 7'
    """
    runs = np.split(horizons, np.flatnonzero(np.diff(horizons) != 1) + 1)
    return listing(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)
