"""Scores several models on the held-out end of each of many series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.messages import Messages, describe_error, held_warnings
from onlinefc.operations.running.workers import KILLED, Workers

METRICS = (
    *("rmse", "mae", "bias", "cv_rmse", "nmbe", "skill"),
    *("coverage_80", "coverage_95", "pinball"),
)
_Trial: TypeAlias = tuple[str, str, Recipe, ForecastData]
"""After the names of the series and of the model."""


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

    def tasks() -> Iterator[list[_Trial]]:
        for name in names:
            try:
                data = data_of(name)
            except OnlinefcError as error:
                messages.errors.append((name, str(error)))
                continue
            yield from ([(name, model, recipe, data)] for model, recipe in recipes.items())

    score = partial(_score, holdout, metric)
    workers = Workers(n_jobs, table.size)
    for ((name, model, _, _),), result in workers.map(tasks(), score, partial(partial, score)):
        if isinstance(result, float):
            table.loc[name, model] = result
        else:
            messages.errors.append((name, f"The model {model!r}: {result or KILLED}"))
    return table


def _score(holdout: int, metric: str, trials: Sequence[_Trial]) -> float | str:
    from onlinefc.evaluation import holdout_start

    ((_, _, recipe, data),) = trials
    with held_warnings():
        try:
            split = holdout_start(data, recipe.output, holdout)
            before = data.between(None, split)
            model = recipe.model_for(before)
            return float(model.fit(data, split).scores[metric].mean())
        except Exception as error:  # such as a plugin's, which must not stop the other series
            return describe_error(error)
