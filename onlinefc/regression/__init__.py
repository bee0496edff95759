"""The analyst's models: linear and kernel regression, Gaussian processes and smoothers."""

from onlinefc.regression.autocorrelation import covariance_of_sum, lag_one, lags_for
from onlinefc.regression.f_tests import anova
from onlinefc.regression.least_squares import LinearFit, lm
from onlinefc.regression.process.process_fit import ProcessFit, gp
from onlinefc.regression.result import LinearSmoother, Result
from onlinefc.regression.semiparametric.kernel_fit import KernelFit, kspm
from onlinefc.regression.semiparametric.kernel_selection import step_kspm
from onlinefc.regression.smoothers.local import LocalMeanFit, ksmooth
from onlinefc.regression.smoothers.spline import SplineFit, smooth_spline
from onlinefc.regression.summaries import summary_of, table_text
from onlinefc.regression.table_fit import TableFit
from onlinefc.regression.table_reader import TableLike, TableReader, as_frame, expression_of
from onlinefc.regression.time_order import by_time, in_time_order

__all__ = [
    "KernelFit",
    "LinearFit",
    "LinearSmoother",
    "LocalMeanFit",
    "ProcessFit",
    "Result",
    "SplineFit",
    "TableFit",
    "TableLike",
    "TableReader",
    "anova",
    "as_frame",
    "by_time",
    "covariance_of_sum",
    "expression_of",
    "gp",
    "in_time_order",
    "ksmooth",
    "kspm",
    "lag_one",
    "lags_for",
    "lm",
    "smooth_spline",
    "step_kspm",
    "summary_of",
    "table_text",
]
