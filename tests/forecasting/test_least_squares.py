"""The engine against a direct solver."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import building, direct_coefficients

import onlinefc as ofc

INPUTS = {"F": "lp(F, 0.5)", "day": "fs(tday/24, 2)", "mu": "one()", "AR": "AR([0, 2])", "Ta": "Ta"}


@settings(max_examples=15)
@given(
    st.integers(0, 1000),
    st.sets(st.integers(1, 30), min_size=1, max_size=26),
    st.sampled_from([0, 5]),
    st.booleans(),
)
def test_each_horizon_is_weighted_least_squares_on_its_complete_rows(seed, horizons, delay, mu):
    rng = np.random.default_rng(seed)
    frame = building(900, seed, horizons=30)
    frame = frame.mask(rng.random(frame.shape) < 0.03)
    forgetting = {k: rng.choice([0.98, 0.995, 1.0]) for k in horizons}
    inputs = {name: text for name, text in INPUTS.items() if mu or name != "mu"}
    model = ofc.ForecastModel("y", inputs, horizons, forgetting)
    data = ofc.ForecastData(frame, delay={"y": delay})
    fit, due = model.fit(data), frame["y"].shift(delay).to_numpy()
    for k in {min(horizons), max(horizons)}:
        x = model.transform(data, k).to_numpy()
        for row in np.flatnonzero(~np.isnan(x).any(axis=1))[200::97]:
            expected = x[row] @ direct_coefficients(x, due, k + delay, forgetting[k], row)
            assert fit.forecasts[k].iloc[row] == pytest.approx(expected, abs=1e-8)
        final = direct_coefficients(x, due, k + delay, forgetting[k], 899)
        np.testing.assert_allclose(fit.coefficients.loc[k], final, atol=1e-8)


def test_a_horizon_waits_for_as_many_rows_as_regressors_and_then_always_forecasts():
    frame = building(200, horizons=6)
    frame.iloc[100:150] = np.nan
    fit = ofc.ForecastModel("y", {"F": "F", "day": "fs(tday/24, 1)", "mu": "one()"}, 6).fit(frame)
    for k in fit.forecasts:
        np.testing.assert_array_equal(fit.forecasts[k].isna(), np.arange(200) < k + 3)
        np.testing.assert_array_equal(np.flatnonzero(fit.degraded[k]), np.arange(106 - k, 150))


@pytest.mark.parametrize("missing", [["Ta"], ["y"], ["y", "Ta", "F.k2"]])
@pytest.mark.parametrize("intercept", [True, False])
def test_with_inputs_missing_the_forecast_is_that_of_the_fit_without_them(missing, intercept):
    frame = building(500, horizons=2)
    frame.loc[frame.index[-1], missing] = np.nan
    inputs = {name: text for name, text in INPUTS.items() if intercept or name != "mu"}
    model = ofc.ForecastModel("y", inputs, 2, forgetting=0.99)
    x = model.transform(frame, 2).assign(mu=1.0).to_numpy()
    present = ~np.isnan(x[-1])
    reduced = np.where(np.isnan(x).any(axis=1)[:, None], np.nan, x)[:, present]
    expected = x[-1, present] @ direct_coefficients(reduced, frame["y"].to_numpy(), 2, 0.99, 499)
    fit = model.fit(frame)
    assert fit.degraded[2].iloc[-1]
    assert fit.forecasts[2].iloc[-1] == pytest.approx(expected, abs=1e-9)
    assert fit.contributions(2).iloc[-1].sum() == pytest.approx(expected, abs=1e-9)


def test_twenty_years_of_updates_neither_drift_nor_grow():
    frame = building(20 * 8760, horizons=2, start="2001-01-01")
    model = ofc.ForecastModel("y", INPUTS, 2, forgetting={1: 0.999, 2: 1.0})
    forecaster, sizes = model.fit(frame[:1752]).forecaster, []
    for start in range(1752, len(frame), 1752):
        forecaster.update(frame[start : start + 1728])
        for row in range(start + 1728, start + 1752, 1 if start % 8760 == 0 else 24):
            forecaster.update(frame[row : row + (1 if start % 8760 == 0 else 24)])
        sizes.append(len(forecaster.to_bytes()))
    for k, forgetting in model.forgetting.items():
        x = model.transform(frame, k).to_numpy()
        direct = x[-1] @ direct_coefficients(x, frame["y"].to_numpy(), k, forgetting, len(x) - 1)
        assert forecaster.predict()["mean"].iloc[k - 1] == pytest.approx(direct, abs=1e-9)
    assert max(sizes) < 1.01 * max(sizes[:10])


def test_a_horizon_is_not_affected_by_the_memory_of_another():
    frame = building(1500, horizons=3)
    inputs = INPUTS | {"weekday": "factor(weekday)"}
    forgetting = {1: 0.9, 2: 0.985, 3: 1.0}
    together = ofc.ForecastModel("y", inputs, 3, forgetting).fit(frame).forecasts
    for k, factor in forgetting.items():
        alone = ofc.ForecastModel("y", inputs, [k], factor).fit(frame).forecasts
        np.testing.assert_allclose(together[k], alone[k], atol=1e-6)
