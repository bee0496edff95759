"""Data on which plain recursive least squares is silently wrong."""

import numpy as np
import pandas as pd
import pytest
from oracles import NOISE, building, rmse

import onlinefc as ofc

INPUTS = {"F": "lp(F, 0.1)", "day": "fs(tday/24, 2)", "mu": "one()"}


def fit_of(frame, forgetting=0.99, **inputs):
    return ofc.ForecastModel("y", INPUTS | inputs, [1, 3], forgetting).fit(frame)


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1e-6, 0), (1, 273.15)])
@pytest.mark.parametrize("column", ["F", "y"])
def test_units_do_not_matter(scale, shift, column):
    frame = building(1500, horizons=3)
    frame.iloc[700:720, 0] = np.nan
    expected = fit_of(frame, AR="AR(0)", s="bspline(F, df=4)")
    names = frame.filter(like=column).columns
    frame[names] = frame[names] * scale + shift
    found = fit_of(frame, AR="AR(0)", s="bspline(F, df=4)")
    for ours, theirs in [
        (found.forecasts, expected.forecasts),
        (found.quantile(0.9), expected.quantile(0.9)),
    ]:
        ours = (ours - shift) / scale if column == "y" else ours
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("forgetting", [0.95, 0.99])
@pytest.mark.parametrize(("start", "level"), [(1000, 0.0), (1000, 2.0), (0, 0.0)])
def test_an_input_at_rest_does_no_harm_then_or_when_it_returns(start, level, forgetting):
    frame = building(7000, horizons=3)
    x = np.random.default_rng(1).normal(2, 1, 7000)
    x[start:6000] = level
    frame["y"] += 0.5 * x
    data = ofc.ForecastData(frame.assign(x=x), known_ahead=["x"])
    fit = fit_of(data, forgetting, x="x")
    assert rmse(fit, 2000, 6000) < 1.02 * rmse(fit_of(data, forgetting), 2000, 6000)
    assert rmse(fit, 6000, 6100) < 2 * NOISE


@pytest.mark.parametrize("copy", ["lp(F, 0.1)", "1.8 * lp(F, 0.1) + 32", "lp(F + 273.15, 0.1)"])
def test_collinear_inputs_for_a_year(copy):
    frame = building(8760, horizons=3)
    assert fit_of(frame, copy=copy).score == pytest.approx(fit_of(frame).score, rel=1e-6)


@pytest.mark.parametrize("copy", ["1.8 * Ta + 32", "factor(weekday)"])
def test_collinear_inputs_are_guarded_while_another_input_is_missing(copy):
    frame = building(2000, horizons=3)
    frame["Ta"] = frame["Ta"].mask(np.random.default_rng(0).random(2000) < 0.1)
    fit = fit_of(frame, Ta="Ta", copy=copy)
    assert fit.coefficients.abs().max(axis=None) < 100
    assert fit.score < 1.1 * fit_of(frame, Ta="Ta").score


def test_a_rounding_error_in_a_copy_leaves_no_huge_coefficient():
    frame = building(2000, horizons=3)
    frame["copy"] = frame["Ta"] * np.where(np.arange(2000) == 500, 1 + 3e-9, 1)
    fit = fit_of(frame, Ta="Ta", copy="copy")
    assert fit.coefficients.abs().max(axis=None) < 100
    expected = fit_of(frame, Ta="Ta").forecasts
    np.testing.assert_allclose(fit.forecasts[520:], expected[520:], atol=1e-8)


def test_a_copy_that_goes_its_own_way_is_learnt():
    frame = building(6000, horizons=3)
    own = np.where(np.arange(6000) < 5000, 0, np.random.default_rng(1).normal(size=6000))
    frame = frame.assign(y=frame["y"] + own, x=frame["Ta"] + own)
    fit = fit_of(ofc.ForecastData(frame, known_ahead=["Ta", "x"]), F="Ta", x="x")
    assert rmse(fit, 5000, 5100) < 2 * NOISE


@pytest.mark.parametrize(
    ("columns", "rows", "value", "listed"),
    [
        ("y", slice(1000, 1001), 10_000.0, 1),
        ("y", slice(1000, 1001), np.inf, 0),
        ("y", slice(30, 31), 10_000.0, 1),
        ("F", slice(1000, 1001), -9999.0, 3),
        ("F", slice(900, 1000), -9999.0, 300),
        ("F", slice(0, 50), -9999.0, 150),
    ],
)
def test_absurd_values_are_set_aside(columns, rows, value, listed, caplog):
    clean = building(1800, horizons=3)
    frame = clean.copy()
    frame.loc[frame.index[rows], frame.filter(like=columns).columns] = value
    fit, after = fit_of(frame, AR="AR(0)"), slice(max(rows.stop, 200), rows.stop + 700)
    assert rmse(fit, after.start, after.stop) < 1.2 * rmse(
        fit_of(clean, AR="AR(0)"), after.start, after.stop
    )
    assert len(fit.rejected) == listed
    assert (fit.rejected["value"] == value).all()
    assert ("Set aside" in caplog.text) == bool(listed)


def test_a_real_jump_is_followed_both_ways():
    frame = building(6000, horizons=3)
    frame.iloc[2000:4000, 0] *= 60
    fit = fit_of(frame, AR="AR(0)")
    assert fit.rejected.empty
    assert rmse(fit, 2100, 2200) < 0.15 * frame["y"].iloc[2100:2200].mean()
    assert rmse(fit, 3000, 4000) < 1.5 * 60 * NOISE
    assert rmse(fit, 5500, 6000) < 1.5 * NOISE


def test_three_days_without_readings_are_as_good_as_the_model_without_ar():
    clean = building(1500, horizons=3)
    frame = clean.copy()
    frame.iloc[1000:1072, 0] = np.nan
    fit = fit_of(frame, AR="AR([0, 1])")
    assert fit.degraded[1000:1072].all(axis=None)
    assert not fit.degraded[1073:].any(axis=None)
    outage = (1003, 1072, clean["y"])
    assert rmse(fit, *outage) == pytest.approx(rmse(fit_of(frame), *outage), rel=0.01)


def test_shuffled_local_rows_forecast_as_clean_ones():
    frame = building(1000, horizons=3, start="2026-03-10", tz="Europe/Copenhagen")
    messy = pd.concat([frame, frame[100:150]]).sample(frac=1, random_state=0).tz_localize(None)
    found = fit_of(ofc.ForecastData(messy, tz="Europe/Copenhagen"))
    pd.testing.assert_frame_equal(found.forecasts, fit_of(frame).forecasts)


@pytest.mark.parametrize(("before", "after"), [(100, 0), (1, 60)])
def test_a_jump_to_a_constant_level_is_followed(before, after):
    frame = building(2000, horizons=3)
    frame["y"] = np.where(np.arange(2000) < 1000, before + frame["y"] / 100, after)
    fit = fit_of(frame)
    assert fit.rejected.empty
    assert fit.forecasts[1].iloc[-1] == pytest.approx(after, abs=0.01)


def test_a_new_load_that_comes_and_goes_is_accepted():
    frame = building(2000, horizons=3)
    frame["y"] = frame["y"] / 10 + 11 * ((np.arange(2000) > 1000) & (frame.index.hour < 2))
    assert fit_of(frame).rejected.empty


@pytest.mark.parametrize("value", [9999.0, 1e9, -5000.0])
def test_a_sensor_stuck_at_an_absurd_value_is_never_accepted(value):
    frame = building(2000, horizons=3)
    frame["y"] *= 20
    frame.iloc[1000:1500, 0] = value
    assert len(fit_of(frame).rejected) == 500


@pytest.mark.parametrize("row", [0, 1, 3])
def test_a_glitch_in_the_first_rows_does_not_hide_the_next(row):
    frame = building(2000, horizons=3)
    frame.iloc[[row, 1500], 0] *= 1000
    assert list(fit_of(frame).rejected["time"]) == list(frame.index[[row, 1500]])


def test_a_code_for_no_data_is_not_averaged_into_a_reading():
    frame = building(24 * 60)
    frame.iloc[1000, 1] = -999
    model = ofc.ForecastModel("y", {"Ta": "Ta", "mu": "one()"}, 1)
    assert list(model.fit(ofc.ForecastData(frame, step="1d")).rejected["value"]) == [-999]


@pytest.mark.parametrize("column", ["y", "F.k1"])
def test_a_glitch_in_the_very_first_row_is_set_aside(column):
    clean = building(1200, horizons=3)
    frame = clean.copy()
    frame.loc[frame.index[0], column] = 1e7
    fit = fit_of(frame, AR="AR(0)")
    assert fit.rejected[["column", "value"]].to_numpy().tolist() == [[column, 1e7]]
    assert fit.score == pytest.approx(fit_of(clean, AR="AR(0)").score, rel=1e-3)


def woken(glitch, rows):
    """An input that is zero for 1,000 rows but for one value, and then drives the load."""
    frame = building(rows, horizons=3)
    x = np.where(np.arange(rows) < 1000, 0, np.random.default_rng(1).normal(2, 1, rows))
    frame["y"] += x
    x[500] = glitch
    return fit_of(ofc.ForecastData(frame.assign(x=x), known_ahead=["x"]), x="x")


def test_a_full_scale_code_in_an_input_that_has_only_been_zero_is_set_aside():
    fit = woken(2.0**32 - 1, 1500)
    assert len(fit.rejected) == 1
    assert rmse(fit, 1010, 1200) < 2 * NOISE


def test_a_glitch_that_nothing_could_tell_from_a_first_value_is_forgotten():
    assert rmse(woken(3e8, 8000), 7000, 8000) < 1.2 * NOISE
