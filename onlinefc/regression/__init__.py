"""The analyst's models: linear and kernel regression, Gaussian processes and smoothers."""

from onlinefc.regression.f_tests import anova
from onlinefc.regression.least_squares import LinearFit, lm
from onlinefc.regression.process.process_fit import ProcessFit, gp
from onlinefc.regression.result import Result
from onlinefc.regression.semiparametric.kernel_fit import KernelFit, kspm
from onlinefc.regression.semiparametric.kernel_selection import step_kspm
from onlinefc.regression.smoothers.local import LocalMeanFit, ksmooth
from onlinefc.regression.smoothers.spline import SplineFit, smooth_spline

__all__ = [
    "KernelFit",
    "LinearFit",
    "LocalMeanFit",
    "ProcessFit",
    "Result",
    "SplineFit",
    "anova",
    "gp",
    "ksmooth",
    "kspm",
    "lm",
    "smooth_spline",
    "step_kspm",
]
