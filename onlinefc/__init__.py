"""Online recursive forecasting of building energy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onlinefc import plots as plots
    from onlinefc.automatic import auto as auto
    from onlinefc.baselines import alerts as alerts
    from onlinefc.baselines import changes as changes
    from onlinefc.baselines import read_bills as read_bills
    from onlinefc.baselines import savings as savings
    from onlinefc.baselines import signature as signature
    from onlinefc.data import ForecastData as ForecastData
    from onlinefc.data import simulate_building as simulate_building
    from onlinefc.data.files import read_csv as read_csv
    from onlinefc.errors import OnlinefcError as OnlinefcError
    from onlinefc.evaluation import compare as compare
    from onlinefc.forecasting import Ensemble as Ensemble
    from onlinefc.forecasting import Fit as Fit
    from onlinefc.forecasting import Forecaster as Forecaster
    from onlinefc.forecasting import ForecastModel as ForecastModel
    from onlinefc.forecasting import NetworkEnsemble as NetworkEnsemble
    from onlinefc.forecasting import from_toml as from_toml
    from onlinefc.forecasting import load as load
    from onlinefc.operations import Fleet as Fleet
    from onlinefc.operations import fetch_weather as fetch_weather
    from onlinefc.operations import open_store as open_store
    from onlinefc.operations import run_job as run_job
    from onlinefc.regression import anova as anova
    from onlinefc.regression import gp as gp
    from onlinefc.regression import ksmooth as ksmooth
    from onlinefc.regression import kspm as kspm
    from onlinefc.regression import lm as lm
    from onlinefc.regression import smooth_spline as smooth_spline
    from onlinefc.regression import step_kspm as step_kspm
    from onlinefc.report import write_report as write_report
    from onlinefc.transforms import Columns as Columns
    from onlinefc.transforms import Context as Context
    from onlinefc.transforms import Transform as Transform
    from onlinefc.transforms import register as register
    from onlinefc.tuning import optimize as optimize
    from onlinefc.tuning import step_optim as step_optim

# Each name is imported when first used, so that an hourly job loads only what it needs.
_NAMES = {
    "baselines": ["alerts", "changes", "read_bills", "savings", "signature"],
    "data": ["ForecastData", "simulate_building"],
    "data.files": ["read_csv"],
    "errors": ["OnlinefcError"],
    "forecasting": [
        "Ensemble",
        "Fit",
        "ForecastModel",
        "Forecaster",
        "NetworkEnsemble",
        "from_toml",
        "load",
    ],
    "operations": ["Fleet", "fetch_weather", "open_store", "run_job"],
    "regression": ["anova", "gp", "ksmooth", "kspm", "lm", "smooth_spline", "step_kspm"],
    "report": ["write_report"],
    "transforms": ["Columns", "Context", "Transform", "register"],
    "evaluation": ["compare"],
    "tuning": ["optimize", "step_optim"],
    "automatic": ["auto"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = [*_MODULES, "plots"]


def __getattr__(name: str) -> Any:
    if name == "plots":
        return importlib.import_module(f"{__name__}.plots")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
