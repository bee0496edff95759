"""Scores several models on the held-out end of each of many series."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from onlinefc.data.dataset import ForecastData
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.messages import Messages, describe_error, held_warnings
from onlinefc.operations.workers import Workers

METRICS = (
    *("rmse", "mae", "bias", "cv_rmse", "nmbe", "skill"),
    *("coverage_80", "coverage_95", "pinball"),
)
_BATCH = 128


def compare_models(
    recipes: Mapping[str, Recipe],
    names: Sequence[str],
    data_of: Callable[[str], ForecastData],
    holdout: int,
    metric: str,
    n_jobs: int | None,
    messages: Messages,
) -> pd.DataFrame:
    """Series × model, with a missing score where a model failed."""
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    table = pd.DataFrame(np.nan, index=list(names), columns=list(recipes))
    workers, score = Workers(n_jobs, table.size), partial(_score, holdout, metric)
    for first in range(0, len(names), _BATCH):
        tasks: dict[tuple[str, str], tuple[Recipe, ForecastData]] = {}
        for name in names[first : first + _BATCH]:
            try:
                data = data_of(name)
            except OnlinefcError as error:
                messages.errors.append((name, str(error)))
            else:
                tasks |= {(name, model): (recipe, data) for model, recipe in recipes.items()}
        results = workers.map(score, list(tasks.values()))
        for (name, model), result in zip(tasks, results, strict=True):
            if isinstance(result, str):
                messages.errors.append((name, f"The model {model!r}: {result}"))
            else:
                table.loc[name, model] = result
    return table


def _score(holdout: int, metric: str, task: tuple[Recipe, ForecastData]) -> float | str:
    recipe, data = task
    with held_warnings():
        try:
            newest = data.records.table.last_rows()[recipe.output]
            split = data.layout.grid.stamp(newest) - pd.Timedelta(seconds=holdout)
            before = data.between(None, split)
            model = recipe.model_for(before).freeze(before)
            return float(model.fit(data, split).scores[metric].mean())
        except Exception as error:  # such as a plugin's, which must not stop the other series
            return describe_error(error)
