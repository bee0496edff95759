"""Models, their fits, and the forecasters that carry them on."""

from onlinefc.forecasting.base import Model
from onlinefc.forecasting.ensemble import Ensemble
from onlinefc.forecasting.fit import Fit
from onlinefc.forecasting.forecaster import Forecaster, load
from onlinefc.forecasting.model import ForecastModel
from onlinefc.forecasting.modelfile import from_dict, from_toml

__all__ = [
    "Ensemble",
    "Fit",
    "ForecastModel",
    "Forecaster",
    "Model",
    "from_dict",
    "from_toml",
    "load",
]
