"""The standard fit in other Python libraries. Needs the `bench` extra.

They fit one horizon at a time, so three are timed and the figure is scaled to 36. They are
handed the regressors ready made.
"""

import numpy as np
import padasip
import statsmodels.api as sm
import yardstick
from harness import Case, main
from river.linear_model import BayesianLinearRegression

import onlinefc as ofc

TIMED = (1, 18, 36)


def with_padasip(x, y, k):
    rls = padasip.filters.FilterRLS(x.shape[1], mu=0.99, w="zeros")
    forecasts = np.empty(len(y))
    for row in range(k, len(y)):
        rls.adapt(y[row], x[row - k])
        forecasts[row] = rls.predict(x[row])
    return forecasts


def with_river(x, y, k):
    regression = BayesianLinearRegression(smoothing=0.99)
    rows = [dict(enumerate(row)) for row in x.tolist()]
    forecasts = np.empty(len(y))
    for row in range(k, len(y)):
        regression.learn_one(rows[row - k], y[row])
        forecasts[row] = regression.predict_one(rows[row])
    return forecasts


def with_statsmodels(x, y, k):
    """It has no forgetting."""
    history = sm.RecursiveLS(y[k:], x[:-k]).fit().recursive_coefficients.filtered
    return (history.T * x[k:]).sum(axis=1)


def cases():
    year = yardstick.workload()
    model = ofc.ForecastModel("y", yardstick.INPUTS, 36, forgetting=0.99)
    designs = {k: model.transform(year, k).to_numpy() for k in TIMED}
    y = year["y"].to_numpy()
    for peer in (with_padasip, with_river, with_statsmodels):
        yield Case(
            f"the standard fit {peer.__name__.replace('_', ' ')}",
            lambda peer=peer: [peer(x, y, k) for k, x in designs.items()],
            calls=len(TIMED) / 36,
            memory=False,
        )


if __name__ == "__main__":
    main(cases)
