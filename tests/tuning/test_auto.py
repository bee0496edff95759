import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import NOISE, assert_issues_as, building, rmse

import onlinefc as ofc
from onlinefc.expressions import Name


def known(frame, **options):
    return ofc.ForecastData(frame, known_ahead=list(frame.columns[1:]), **options)


def used(model):
    return {node.name for node in model.trees[0].walk() if isinstance(node, Name)} - {"TRUE"}


def test_it_takes_what_helps_whatever_its_name():
    frame = building(1500).rename(columns={"Ta": "ude luft"})
    rng = np.random.default_rng(2)
    frame["mode"] = np.repeat(rng.choice(["on", "off"], 150), 10)
    frame["y"] += 2 * (frame["mode"] == "on")
    frame = frame.assign(**{f"x{i}": rng.normal(size=1500) for i in range(10)}, flat=1, no=np.nan)
    model = ofc.auto(known(frame), "y", 12)
    assert used(model) == {"ude luft", "mode"}
    assert rmse(model.fit(known(frame)), 700) < 1.5 * NOISE


def test_better_weather_gives_better_forecasts():
    frame = building(1500, horizons=12)
    sources = [
        known(frame[["y", "Ta"]]),
        frame.drop(columns="Ta"),
        frame[["y", "Ta"]],
        frame[["y"]],
    ]
    ahead, forecast, observed, none = (rmse(ofc.auto(d, "y", 12).fit(d), 700) for d in sources)
    assert ahead < 1.15 * NOISE and forecast < 1.2 * NOISE
    assert 2 * forecast < observed < 1.02 * none


@pytest.mark.parametrize("seed", range(3))
def test_a_model_chosen_in_summer_follows_the_cold_in_winter(seed):
    rng, days = np.random.default_rng(seed), np.arange(200)
    air = 10 + 12 * np.cos(days / 58) + rng.normal(0, 3, len(days))
    load = 10 + 2 * np.maximum(12 - air, 0) + rng.normal(0, 1, len(days))
    frame = pd.DataFrame({"y": load, "Ta": air}, pd.date_range("2025-07-15", periods=len(days)))
    model = ofc.auto(known(frame[:21]), "y", 3)
    # A day's own weather moves the winter load by 6, which no past reading foretells.
    assert rmse(model.fit(known(frame)), 140) < 2


def test_sunlight_comes_first_for_panels():
    rng, times = np.random.default_rng(0), pd.date_range("2025-04-01", periods=1500, freq="h")
    clear = np.maximum(-np.cos(np.asarray(times.hour) / 24 * 2 * np.pi), 0)
    sun = 800 * clear * np.repeat(rng.uniform(0.1, 1, 250), 6)
    air = 10 + 5 * clear + rng.normal(0, 1, 1500)
    yields = sun * rng.normal(1, 0.05, 1500) / 200
    frame = pd.DataFrame({"y": yields, "Ta": air, "I": sun}, times)
    model = ofc.auto(known(frame[:336]), "y", 12)
    assert model.drivers == ("I", "Ta")
    behind = ofc.auto(known(frame[:336]), "y", 12, drivers=["Ta", "I"])
    assert rmse(model.fit(known(frame)), 336) < rmse(behind.fit(known(frame)), 336)


def test_a_thermometer_takes_none_of_the_response_to_its_forecast():
    data = ofc.simulate_building(60, seed=2)
    model = ofc.auto(data, "heatload", 24)
    assert model.drivers == ("Ta", "I")
    forecaster = model.fit(data).forecaster
    rise = forecaster.predict(shift={"Ta": -3})["mean"] - forecaster.predict()["mean"]
    # The building loses 2.6 kW a degree: three tenths at once, and the rest over 20 hours.
    felt = 0.3 + 0.7 * (1 - np.exp(-np.arange(1, 25) / 20))
    assert rise.sum() == pytest.approx(3 * 2.6 * felt.sum(), rel=0.2)


def test_drivers_may_be_given_and_short_forecasts_are_passed_over(caplog):
    frame = building(400, horizons=3)
    assert used(ofc.auto(frame, "y", 3, drivers=["Ta", "F^2"])) == {"Ta", "F"}
    assert used(ofc.auto(frame, "y", 3, drivers=[])) == set()
    assert "F" not in used(ofc.auto(frame, "y", 6))
    assert "lack some of the horizons" in caplog.text


def test_weather_runs_are_used():
    frame = building(800)
    issued = frame.index[:-30:6].repeat(30)
    valid = issued + pd.to_timedelta(np.tile(np.arange(1, 31), len(issued) // 30), unit="h")
    runs = pd.DataFrame({"issued": issued, "valid": valid, "W": frame["Ta"][valid].to_numpy()})
    data = ofc.ForecastData(frame[["y"]][:-30]).with_forecasts(runs)
    assert rmse(ofc.auto(data, "y", 24).fit(data), 400) < 1.3 * NOISE


@pytest.mark.parametrize(
    ("step", "rows"), [("15min", 1344), ("50min", 400), ("3h", 112), ("D", 14)]
)
def test_two_weeks_are_enough_at_any_step(step, rows):
    frame = building(4 * rows + 100, freq=step, tz="Europe/Copenhagen", start="2021-03-01")
    frame["y"] -= np.cos(2 * np.pi * np.arange(len(frame)) / 24)
    model = ofc.auto(known(frame[:rows]), "y", 4)
    assert np.isfinite(model.fit(known(frame[:rows])).forecaster.predict(80)["hi-80"]).all()
    assert rmse(model.fit(known(frame)), rows + 50, -4) < 2 * NOISE


def test_units_do_not_matter():
    frame = building(900)
    other = frame.assign(y=frame["y"] * 1e-6, Ta=frame["Ta"] * 1.8 + 32)
    one, two = (ofc.auto(known(f), "y", 6).fit(known(f)) for f in (frame, other))
    np.testing.assert_allclose(two.forecasts[200:] * 1e6, one.forecasts[200:], rtol=1e-5)
    np.testing.assert_allclose(two.quantile(0.9)[200:] * 1e6, one.quantile(0.9)[200:], rtol=1e-3)


def test_only_an_output_that_has_been_negative_is_forecast_so():
    frame = building(700)
    frame["y"] -= 10
    for y, least in [(frame["y"], -1), (frame["y"].clip(0), 0)]:
        data = known(frame.assign(y=y))
        fit = ofc.auto(data, "y", 6).fit(data)
        assert np.sign(fit.quantile(0.05).min(axis=None)) == least


def test_the_floor_lifts_when_solar_panels_come():
    frame = building(1500)
    frame["y"] = (frame["y"] - 9).clip(0)
    frame.iloc[900:, 0] -= 4 * frame.index.hour[900:].isin(range(10, 15))
    first = int(np.argmax(frame["y"] < 0))
    model = ofc.auto(known(frame[:600]), "y", 6)
    whole, forecaster = model.fit(known(frame)), model.fit(known(frame[:880])).forecaster
    assert whole.quantile(0.01)[:first].min(axis=None) == 0
    assert whole.forecasts[:first].min(axis=None) >= 0
    assert whole.forecasts[1300:].min(axis=None) < -3
    forecaster.update(frame[880:1100])
    for row in (first - 1, first, 1090):
        assert_issues_as(forecaster, whole, frame.index[row])


def test_it_finds_the_days_off_of_a_building():
    frame = building(24 * 7 * 8)
    busy = ~frame.index.day_of_week.isin([4, 5]) & frame.index.hour.isin(range(7, 17))
    assert "days_off" not in ofc.auto(known(frame), "y").to_toml()
    model = ofc.auto(known(frame.assign(y=frame["y"] + 5 * busy)), "y")
    assert "days_off=[4, 5]" in model.experts["usual"]


@pytest.mark.parametrize("step", ["h", "D"])
@pytest.mark.parametrize("ahead", [True, False])
def test_columns_may_have_the_names_of_built_in_variables(step, ahead):
    frame = building(300, freq=step)
    words = np.where(frame.index.day_of_week < 5, "yes", "no")
    frame = frame.assign(workday=words, tday=words, holiday=words, pi=frame["Ta"] ** 2)
    data = known(frame) if ahead else frame
    assert np.isfinite(ofc.auto(data, "y", 3).fit(data).score)


@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_flat_meter_is_forecast_flat_and_may_wake(value):
    frame = building(2500)
    frame.iloc[:800, 0] = value
    fit = ofc.auto(known(frame[:800]), "y", 6).fit(known(frame))
    np.testing.assert_allclose(fit.forecasts[:800], value, atol=1e-9)
    assert rmse(fit, 1800) < 2 * NOISE


@pytest.mark.parametrize("delay", [0, 30])
def test_the_model_is_frozen_causal_and_live(delay):
    frame = building(900, horizons=6, start="2021-12-01").drop(columns="Ta")
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    frame.iloc[700:720, 0] = 0

    def data(rows):
        return ofc.ForecastData(rows, delay={"y": delay}, country="DK")

    model = ofc.from_toml(ofc.auto(data(frame[:400]), "y", 6).to_toml())
    whole, early = model.fit(data(frame)), model.fit(data(frame[:600]))
    assert whole.model == model
    pd.testing.assert_frame_equal(whole.forecasts[:600], early.forecasts, check_exact=True)
    forecaster = early.forecaster
    for start in range(600, 900, 37):
        forecaster.update(frame[start : start + 37])
        forecaster = ofc.Forecaster.from_bytes(forecaster.to_bytes())
    for row in (705, 740, 860):
        assert_issues_as(forecaster, whole, frame.index[row])


def test_mistakes_are_named():
    frame = building(100)
    with pytest.raises(ofc.OnlinefcError, match="Unknown output column 'Y'"):
        ofc.auto(frame, "Y", 3)
    with pytest.raises(ofc.OnlinefcError, match="too few readings"):
        ofc.auto(frame.assign(y=np.nan), "y", 3)
    with pytest.raises(ofc.OnlinefcError, match="Did you mean 'Ta'"):
        ofc.auto(frame, "y", 3, drivers=["ta"])


def test_it_meets_its_targets_on_real_meters(shared, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    table = importlib.import_module("accuracy").meters()
    assert table.loc["geometric mean", "RMSE"] < 0.515
    assert table.loc["geometric mean", "Pinball"] < 0.195
    assert table["80% cover"].between(0.77, 0.83).all()
    assert table["95% cover"].between(0.93, 0.97).all()
