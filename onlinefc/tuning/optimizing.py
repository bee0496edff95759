"""`optimize`: the best parameters and forgetting factors for a model."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.data import ForecastData, as_data
from onlinefc.forecasting import ForecastModel, HorizonsLike
from onlinefc.parallel import checked_jobs
from onlinefc.progress import progress_bar
from onlinefc.timebase import Period
from onlinefc.tuning import threads
from onlinefc.tuning.cache import Cache, Folder
from onlinefc.tuning.criterion import Loss
from onlinefc.tuning.fingerprint import digest, job_key
from onlinefc.tuning.preparation import TimeOfDay, Weights, check_model, prepare
from onlinefc.tuning.printing import at_bounds, describe_horizons, describe_parameters
from onlinefc.tuning.search.space import as_forgetting
from onlinefc.tuning.tuner import SearchResult, Tuner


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
    _outcome: SearchResult
    _subset: list[int]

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
        if self._subset:
            reached = self._outcome.history[-1][-1]
            lines.append(
                f"The search was on {describe_horizons(self._subset)}: {reached:.6g} there."
            )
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
    n_jobs = checked_jobs(n_jobs)
    data, per_horizon = as_data(data, model.output), bool(per_horizon)
    backtests = prepare(model, data, score_period, loss, weights, horizons, issued_at)
    with Cache(cache) as store:
        job = job_key(backtests, model, data) if store else ""
        key = digest("optimize", job, model.to_dict(), per_horizon)
        if stored := store.get(key):
            outcome, start_score = SearchResult(**stored["outcome"]), stored["start_score"]
        else:
            pays = threads.pays(len(data), len(backtests.criterion.tuned))
            with (
                threads.mapper_on(threads.cores(n_jobs) if pays else 1) as mapper,
                progress_bar("Tuning", "trials", progress) as advance,
            ):
                tuner = Tuner(backtests, model, per_horizon, mapper=mapper, on_trials=advance)
                outcome, start_score = tuner.settle(tuner.run())
            store.put(key, {"outcome": asdict(outcome), "start_score": start_score})
    forgetting = as_forgetting(backtests.criterion.horizons, np.array(outcome.factors), per_horizon)
    best = model.with_parameters({**outcome.values, "forgetting": forgetting})
    return Tuned(
        best, outcome.score, start_score, bool(stored), outcome, backtests.criterion.subset
    )
