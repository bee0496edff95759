"""The checks and preparations that `optimize` and `step_optim` share."""

from typing import Any

import numpy as np

from onlinefc.data.dataset import ForecastData
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import ForecastModel
from onlinefc.forecasting.base import Model
from onlinefc.forecasting.settings import checked_horizons
from onlinefc.tuning.backtests import Backtests
from onlinefc.tuning.criterion import criterion_of
from onlinefc.tuning.inputs import Inputs
from onlinefc.tuning.space import check_continuous


def check_model(model: object) -> None:
    if isinstance(model, Model) and not isinstance(model, ForecastModel):
        raise OnlinefcError(
            f"Only a ForecastModel can be tuned, and this is of the kind {model.kind!r}. "
            "Tune each of its members, and combine the results."
        )
    if not isinstance(model, ForecastModel):
        hint = " Give its .model." if hasattr(model, "model") else ""
        raise OnlinefcError(
            f"The first argument is a ForecastModel, not a {type(model).__name__}.{hint}"
        )
    check_continuous(model)


def prepare(model: ForecastModel, data: ForecastData, **scoring: Any) -> Backtests:
    horizons = np.array(checked_horizons(model.horizons, data.layout.grid.step), dtype=np.int64)
    inputs = Inputs(model, data, horizons)
    return Backtests(inputs, criterion_of(data, model.output, horizons, **scoring))
