import numpy as np
import pytest
from oracles import assert_issues_as, building, rmse

import onlinefc as ofc

INPUTS = {"mu": "one()", "Ta": "Ta", "day": "fs(tday/24, 1)"}


def spiky(rows):
    frame = building(rows)
    return frame.assign(y=frame["y"] + 15 * (np.random.default_rng(1).random(rows) < 0.03))


def test_it_is_least_squares_with_huber_weights():
    frame = spiky(150)
    frame.iloc[60:63] = np.nan
    model = ofc.ForecastModel("y", INPUTS, [2], forgetting=1, robust=1.5)
    x, y = model.transform(frame, 2).to_numpy()[:-2], frame["y"].to_numpy()[2:]
    complete = ~np.isnan(x.sum(axis=1) + y)
    x, y, weights, sizes = x[complete], y[complete], [], []

    def solve():
        root = np.sqrt(weights)
        return np.linalg.lstsq(x[: len(root)] * root[:, None], y[: len(root)] * root)[0]

    for row in range(len(y)):
        if row >= 2 * x.shape[1]:
            sizes.append(abs(y[row] - x[row] @ solve()))
        weights.append(min(1, 1.5 * np.mean(sizes) / sizes[-1]) if sizes else 1)
    assert min(weights) < 0.2
    np.testing.assert_allclose(model.fit(frame).coefficients.loc[2], solve(), rtol=1e-8)


def test_spikes_move_it_less():
    data = ofc.ForecastData(spiky(3000), known_ahead=["Ta"])
    plain, robust = (
        rmse(ofc.ForecastModel("y", INPUTS, 3, robust=r).fit(data), 500, truth=building(3000)["y"])
        for r in (False, True)
    )
    assert robust < 0.5 * plain


def test_it_wakes_with_a_meter_that_was_at_rest():
    frame = building(4000)
    frame.iloc[:1000, 0] = 10
    fit = ofc.ForecastModel("y", INPUTS, 1, robust=True).fit(
        ofc.ForecastData(frame, known_ahead="Ta")
    )
    assert rmse(fit, 2500) < 0.25


def test_the_option_survives_files_and_updates():
    model, frame = ofc.ForecastModel("y", INPUTS, 14, robust=True), spiky(500)
    assert ofc.from_toml(model.to_toml()).robust == model.replace(horizons=2).robust == 2
    forecaster = ofc.Forecaster.from_bytes(model.fit(frame[:400]).forecaster.to_bytes())
    forecaster.update(frame[400:])
    assert_issues_as(forecaster, model.fit(frame))


@pytest.mark.parametrize("robust", [0, -1, "yes", np.nan])
def test_a_bad_threshold_is_refused(robust):
    with pytest.raises(ofc.OnlinefcError, match="robust is"):
        ofc.ForecastModel("y", INPUTS, 1, robust=robust)
