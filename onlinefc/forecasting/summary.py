"""A fit as text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data import ForecastData
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.summary_text import Summary
from onlinefc.timebase import describe

_SHOWN_HORIZONS = 6
_SHARES = ("cv_rmse", "nmbe", "skill", "coverage_80", "coverage_95")


@dataclass(frozen=True, eq=False)
class Shown:
    """The parts of a fit that its summary shows."""

    model: ModelDefinition
    data: ForecastData
    readings: "pd.Series[float]"
    scored: "pd.Series[bool]"
    forecasts: pd.DataFrame
    degraded: pd.DataFrame
    rejected: pd.DataFrame
    scores: pd.DataFrame
    coefficients: pd.DataFrame


def summarize(fit: Shown) -> Summary:
    data, scored = fit.data, fit.scored[fit.scored].index
    shown = np.unique(np.linspace(0, len(fit.scores) - 1, _SHOWN_HORIZONS).round().astype(int))
    formats: dict[Any, Callable[..., str]] = dict.fromkeys(fit.scores.columns, _figure)
    formats.update(dict.fromkeys(_SHARES, "{:.1%}".format))
    formats["n"] = "{:,}".format
    issued = int(fit.forecasts.notna().to_numpy().sum())
    degraded = int(fit.degraded.to_numpy().sum())
    lines = [
        repr(fit.model),
        "",
        f"Data       {len(data):,} rows, one every {describe(data.layout.grid.step)}, "
        f"{_minute(data.index[0])} to {_minute(data.index[-1])} ({data.tz})",
        f"Readings   {fit.readings.isna().sum():,} missing; {len(fit.rejected):,} values set aside",
        f"Forecasts  {issued:,}, of which {degraded / issued:.1%} lacked an input",
        f"Scored     {_minute(scored[0])} to {_minute(scored[-1])}",
        f"Score      {fit.scores['rmse'].sum(skipna=False):.6g} (the sum of RMSE over horizons)",
        "",
        fit.scores.iloc[shown].reset_index().to_string(index=False, formatters=formats),
        "",
        "Coefficients after the last row",
        fit.coefficients.iloc[shown].T.to_string(float_format=_figure),
    ]
    return Summary("\n".join(lines))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _minute(time: pd.Timestamp) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
