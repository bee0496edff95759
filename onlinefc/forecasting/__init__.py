"""Models, their fits, and the forecasters that carry them on."""

from onlinefc.forecasting.decisions.group import GroupForecaster
from onlinefc.forecasting.decisions.predictor import Predictor
from onlinefc.forecasting.fit import Fit
from onlinefc.forecasting.forecaster import Forecaster, load
from onlinefc.forecasting.models.base import Model
from onlinefc.forecasting.models.ensemble import Ensemble
from onlinefc.forecasting.models.linear import ForecastModel
from onlinefc.forecasting.models.model_file import from_dict, from_toml
from onlinefc.forecasting.models.network import NetworkEnsemble

__all__ = [
    "Ensemble",
    "Fit",
    "ForecastModel",
    "Forecaster",
    "GroupForecaster",
    "Model",
    "NetworkEnsemble",
    "Predictor",
    "from_dict",
    "from_toml",
    "load",
]
