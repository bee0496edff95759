"""`auto`: a model for a meter, with no modelling."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from onlinefc.data.dataset import ForecastData, as_data
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Ensemble
from onlinefc.forecasting.settings import HorizonsLike, checked_horizons
from onlinefc.tuning import recipe
from onlinefc.tuning.drivers import choose_drivers

_LEAST_READINGS = 3


def auto(
    data: ForecastData | pd.DataFrame,
    output: str,
    horizons: HorizonsLike = 24,
    *,
    drivers: Iterable[str] | None = None,
) -> Ensemble:
    """An ensemble for this output, with everything that it takes from the data frozen in it.

    Args:
        data: The history. Two weeks is enough.
        output: The column to forecast.
        horizons: A list or range, or N for 1 to N; in rows, or as durations such as "24h".
        drivers: Columns or expressions that drive the output, the temperature first. By
            default they are chosen from the data, by backtests.
    """
    data = as_data(data)
    step = data.layout.grid.step
    horizons = checked_horizons(horizons, step)
    readings = Ensemble(output, {"reading": "AR(0)"}, 1).context(data).output.values
    count = np.count_nonzero(~np.isnan(readings))
    if count < _LEAST_READINGS:
        raise OnlinefcError(
            f"There are too few readings of {output!r} to forecast from: {count}. "
            "Give more history; two weeks is enough."
        )
    positive = bool(np.nanmin(readings) >= 0)
    chosen = choose_drivers(data, output, horizons, positive, drivers)
    return recipe.ensemble(output, chosen, horizons, step, positive).freeze(data)
