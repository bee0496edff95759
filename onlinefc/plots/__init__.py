"""Figures. Each function takes a result and returns a matplotlib Figure."""

from onlinefc.plots.backtest import coverage, error_by_hour, fan_chart, forecasts, scores
from onlinefc.plots.baselines import (
    baseline,
    before_and_after,
    cumulative_savings,
    flagged_days,
    signature,
)
from onlinefc.plots.curves import components, fit_with_bands, smoother
from onlinefc.plots.decisions import group, scenarios
from onlinefc.plots.explore import boxplot, heatmap, histogram, joint_density, scatter
from onlinefc.plots.insight import coefficients, contributions, residuals, temperature_response
from onlinefc.plots.regression import derivatives, diagnostics, fitted_against_observed
from onlinefc.plots.tuning import comparison, forgetting, selection_path

__all__ = [
    "baseline",
    "before_and_after",
    "boxplot",
    "coefficients",
    "comparison",
    "components",
    "contributions",
    "coverage",
    "cumulative_savings",
    "derivatives",
    "diagnostics",
    "error_by_hour",
    "fan_chart",
    "fit_with_bands",
    "fitted_against_observed",
    "flagged_days",
    "forecasts",
    "forgetting",
    "group",
    "heatmap",
    "histogram",
    "joint_density",
    "residuals",
    "scatter",
    "scenarios",
    "scores",
    "selection_path",
    "signature",
    "smoother",
    "temperature_response",
]
