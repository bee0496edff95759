"""Models, their fits, and the forecasters that carry them on."""

from onlinefc.forecasting.decisions.group import GroupForecaster
from onlinefc.forecasting.decisions.outlook import DeferredPaths, Outlook
from onlinefc.forecasting.decisions.predictor import Predictor, check_scenario_cells, checked_draw
from onlinefc.forecasting.decisions.running_total import GroupError, RunningTotal, lacking, quoted
from onlinefc.forecasting.decisions.shift import Shift, check_shifted, checked_shift, shift_of
from onlinefc.forecasting.decisions.thresholds import Thresholds, checked_thresholds
from onlinefc.forecasting.fit import Fit
from onlinefc.forecasting.forecaster import Forecaster, load
from onlinefc.forecasting.intervals.rank_history import USUAL_DRAW, Draw
from onlinefc.forecasting.models.base import Model
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.models.ensemble import Ensemble, Expert
from onlinefc.forecasting.models.linear import ForecastModel
from onlinefc.forecasting.models.model_file import from_dict, from_toml, shared_model
from onlinefc.forecasting.models.network import NetworkEnsemble
from onlinefc.forecasting.models.settings import (
    Horizons,
    HorizonsLike,
    checked_horizons,
    checked_pair,
)
from onlinefc.forecasting.pipeline.design import Design, lay_out
from onlinefc.forecasting.pipeline.stream import whole_columns
from onlinefc.forecasting.pipeline.variables import Reader
from onlinefc.forecasting.scores import naive_errors, screened_output
from onlinefc.forecasting.state.container import write_atomically
from onlinefc.forecasting.state.encoding import decode_grid, decode_layout, encode_layout
from onlinefc.forecasting.state.live_state import Update, advanced

__all__ = [
    "USUAL_DRAW",
    "DeferredPaths",
    "Design",
    "Draw",
    "Ensemble",
    "Expert",
    "Fit",
    "ForecastModel",
    "Forecaster",
    "GroupError",
    "GroupForecaster",
    "Horizons",
    "HorizonsLike",
    "Model",
    "ModelDefinition",
    "NetworkEnsemble",
    "Outlook",
    "Predictor",
    "Reader",
    "RunningTotal",
    "Shift",
    "Thresholds",
    "Update",
    "advanced",
    "check_scenario_cells",
    "check_shifted",
    "checked_draw",
    "checked_horizons",
    "checked_pair",
    "checked_shift",
    "checked_thresholds",
    "decode_grid",
    "decode_layout",
    "encode_layout",
    "from_dict",
    "from_toml",
    "lacking",
    "lay_out",
    "load",
    "naive_errors",
    "quoted",
    "screened_output",
    "shared_model",
    "shift_of",
    "whole_columns",
    "write_atomically",
]
