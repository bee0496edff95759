"""Analysis of variance for linear models."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from onlinefc.errors import OnlinefcError
from onlinefc.regression.least_squares import LinearFit

_ROUNDING = 1e-10


def anova(*fits: LinearFit) -> pd.DataFrame:
    """F tests, with the columns `df`, `sum_sq`, `f` and `p`.

    Of one model: a row for each term, added in order. Of nested models, in any order: a row for
    each but the smallest, against the next smaller. The largest model gives the noise.
    """
    if not fits or not all(isinstance(fit, LinearFit) for fit in fits):
        raise OnlinefcError("anova takes results of lm. For kspm, see its tests.")
    if any(fit.lags is not None for fit in fits):
        raise OnlinefcError(
            "anova takes the errors as independent. With autocorrelated=, see each fit's "
            "coefficients and f_p."
        )
    ordered = sorted(fits, key=lambda fit: fit.df)
    full = ordered[-1]
    if len(fits) == 1:
        widths = full._design.widths
        ends = np.cumsum([full._design.intercept, *widths.values()])
        sums = [np.sum(full._effects[first:last] ** 2) for first, last in pairwise(ends)]
        table = pd.DataFrame({"df": list(widths.values()), "sum_sq": sums}, list(widths))
    else:
        rows = [_step(*pair) for pair in pairwise(ordered)]
        places = [fits.index(fit) + 1 for fit in ordered]
        table = pd.DataFrame(
            rows, [f"{large} against {small}" for small, large in pairwise(places)]
        )
    table["f"] = table["sum_sq"] / table["df"] / full.sigma**2
    table["p"] = special.fdtrc(table["df"], full.df_residual, table["f"])
    return table


def _step(reduced: LinearFit, full: LinearFit) -> dict[str, float]:
    if not np.array_equal(reduced._y, full._y):
        raise OnlinefcError(
            "The models must have the same response on the same rows, but have "
            f"{reduced.response} on {reduced.n:,} rows and {full.response} on {full.n:,}. "
            "Drop the rows with missing values before fitting either."
        )
    if not np.array_equal(reduced._roots, full._roots):
        raise OnlinefcError("The models must have the same weights.")
    # Any column of the smaller model that the larger does not span shows in a mix of them all.
    mix = (reduced._inverse @ np.random.default_rng(0).uniform(1, 2, len(reduced._x))) @ reduced._x
    for _ in range(2):
        mix -= (full._inverse @ (full._inverse.T @ (full._x @ mix))) @ full._x
    if reduced.df == full.df or mix @ mix > _ROUNDING:
        raise OnlinefcError(
            f"'{reduced.formula}' is not nested in '{full.formula}', or is the same model, "
            "so there is no F test. Compare their aic."
        )
    return {
        "df": full.df - reduced.df,
        "sum_sq": float(np.sum((full._weighted_errors - reduced._weighted_errors) ** 2)),
        "df_residual": full.df_residual,
        "rss": full.rss,
    }
