"""`Model`, the class that every kind of model derives from."""

import pandas as pd

from onlinefc.data import ForecastData, as_data
from onlinefc.forecasting.fit import Fit
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.timebase import Duration, Period


class Model(ModelDefinition):
    """An immutable recipe for forecasts of one column, which can be fitted."""

    def fit(
        self,
        data: ForecastData | pd.DataFrame,
        score_period: "Period | None" = None,
        *,
        accept_late: int | Duration = "14d",
    ) -> Fit:
        """Run through the history as an hourly job would have. This is also the backtest.

        Args:
            data: The history.
            score_period: The target times to score. By default, the last 80% of the rows.
            accept_late: How late a value may reach the forecaster, and still count.
        """
        data = as_data(data, self.output)
        return Fit(self._frozen_on(data), data, score_period, accept_late)
