import importlib
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import NOISE, assert_issues_as, building, hours, rmse
from scipy.signal import lfilter

import onlinefc as ofc
from onlinefc.engine.network.features import features_of
from onlinefc.engine.network.products import multiply
from onlinefc.forecasting.models.pretrained import WEIGHTS, layers


def known(frame):
    return ofc.ForecastData(frame, known_ahead=list(frame.columns[1:]))


def fitted(frame, horizons=24):
    return ofc.auto(known(frame[:1000]), "y", horizons).fit(known(frame))


def house(days=240):
    """It charges a car on three evenings in ten."""
    rng, index = np.random.default_rng(0), hours(24 * days)
    charging = np.repeat(rng.random(days) < 0.3, 24) & (index.hour >= 19)
    return pd.DataFrame({"y": rng.gamma(2, 0.15, len(index)) + 7.0 * charging}, index)


def panels(days=120):
    rng, index = np.random.default_rng(0), hours(24 * days)
    sun = np.sin((index.hour.to_numpy() - 6) * np.pi / 12).round(9).clip(0)
    clear = np.repeat(rng.uniform(0.2, 1, days), 24) * rng.uniform(0.9, 1, len(index))
    return pd.DataFrame({"y": sun * clear}, index)


@pytest.mark.parametrize("rows", [1, 6, 8])
def test_products_are_those_of_numpy(rows):
    rng = np.random.default_rng(0)
    x, weights, start = (
        rng.normal(size=shape).astype(np.float32)
        for shape in [(3, rows, 7), (3, 7, 64), (rows // 2 + 1, 64)]
    )
    multiply(x, weights, start, 2, -0.5, out := np.empty((3, rows, 64), np.float32))
    expected = np.maximum(start.repeat(2, axis=0)[:rows] + x @ weights, -0.5)
    np.testing.assert_allclose(out, expected, atol=1e-5)


def test_the_compiled_network_is_the_trained_one():
    """Training writes the probe with PyTorch. If a feature has changed, train again."""
    probe = np.load(Path(__file__).with_name("network_probe.npz"))
    features = features_of(*(probe[name] for name in ("tracks", "columns", "leads", "notes")))
    np.testing.assert_allclose(layers()(features), probe["outputs"], rtol=1e-4, atol=1e-4)


def test_training_can_make_its_examples(shared, monkeypatch, caplog):
    caplog.set_level("WARNING", "onlinefc")  # which puts back the level that training sets
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    examples = importlib.import_module("training.examples")
    monkeypatch.setattr(examples, "SET", 12)
    made = examples.make(examples.Corpus(shared / "data" / "corpus"), 0, 0.2, 0)
    assert set(made.series[:, 1]) == {0, 1}
    assert all(np.isfinite(x).all() for x in features_of(*made.briefing.part(slice(0, None, 9))))


def test_the_weights_are_small_plain_arrays():
    assert len(WEIGHTS.read_bytes()) < 3e6
    with WEIGHTS.open("rb") as file:
        assert all(x.dtype == np.float32 for x in np.load(file, allow_pickle=False).values())


@pytest.mark.parametrize("meter", ["car", "whole units"])
def test_the_mean_is_a_mean(meter):
    frame = house()
    if meter == "whole units":
        frame = np.floor((frame.clip(upper=1) * 0.8).cumsum()).diff()[1:]
    fit = fitted(frame, [1, 6, 24])
    assert abs(fit.residuals[1000:].mean(axis=None)) < 0.04 * frame["y"].mean()


@pytest.mark.parametrize(("step", "per_row"), [("h", 0.02), ("5min", 0.01), ("D", 0.1)])
def test_the_mean_of_rare_events_is_a_mean(step, per_row):
    index = pd.date_range("2025-01-01", periods=round(300 / per_row), freq=step, tz="UTC")
    frame = pd.DataFrame({"y": np.random.default_rng(0).poisson(per_row, len(index))}, index)
    later = fitted(frame.assign(Ta=0.0), [1, 6]).residuals[len(index) // 3 :]
    assert abs(later.mean(axis=None)) < 0.04 * per_row


def test_the_quantiles_tell_a_likely_evening_from_a_possible_one():
    fit = fitted(house(120), [9])
    at_noon = fit.forecasts.index.hour == 12
    median, high = (fit.quantile(q).loc[at_noon, 9][30:].mean() for q in (0.4, 0.9))
    assert median < 1.2 and 6 < high < 8.5


def test_panels_yield_nothing_at_night():
    table = fitted(panels()).to_long(80)[-20_000:].dropna()
    night = table["target"].dt.hour.isin([22, 23, 0, 1, 2])
    assert (table.loc[night, "lo-80"] == 0).mean() > 0.99
    assert table.loc[night, "hi-80"].mean() < 0.003


def test_a_cycle_that_ignores_the_clock_is_followed():
    """A pump runs for 5 hours in every 17, so no past day at the same time foretells it."""
    frame = pd.DataFrame({"y": np.random.default_rng(0).normal(10, 0.1, 2000)}, hours(2000))
    frame["y"] += 4.0 * (np.arange(2000) % 17 < 5)
    fit = fitted(frame, 12)
    assert fit.residuals[1000:].std(axis=0).mean() < 0.5 * frame["y"].std()


def test_coverage_holds_in_calm_and_in_unsure_hours():
    frame = building(5000)
    busy = frame.index.hour.isin(range(8, 16))
    frame["y"] += np.random.default_rng(1).standard_t(4, len(frame)) * np.where(busy, 1.0, 0.0)
    table = fitted(frame + 10, 12).to_long(80)[12_000:].dropna()
    covered = table["reading"].between(table["lo-80"], table["hi-80"])
    fifths = covered.groupby(pd.qcut(table["hi-80"] - table["lo-80"], 5), observed=True).mean()
    assert 0.78 < covered.mean() < 0.82
    assert fifths.iloc[[0, -1]].between(0.77, 0.83).all()


@pytest.mark.parametrize(("lag", "step"), [(1, "h"), (12, "h"), (4, "30min")])
def test_a_colder_forecast_raises_the_load_by_the_true_amount(lag, step):
    per_hour, rng = 1 if step == "h" else 2, np.random.default_rng(3)
    index = hours(1500 * per_hour, freq=step)

    def lagged(x, hours):
        kept = np.exp(-1 / hours / per_hour)
        return lfilter([1 - kept], [1, -kept], x)

    Ta = 40 * per_hour**0.5 * lagged(lagged(rng.normal(size=len(index)), 60), 5)
    Ta += 2 * np.sin(index.hour.to_numpy() * np.pi / 12)
    y = 50 - 2 * lagged(Ta, lag) + rng.normal(size=len(index))
    frame, reach = pd.DataFrame({"y": y, "Ta": Ta}, index), 24 * per_hour
    frame.iloc[-reach:, 0] = np.nan
    forecaster = ofc.auto(known(frame), "y", reach).fit(known(frame)).forecaster
    rise = forecaster.predict(shift={"Ta": -3})["mean"] - forecaster.predict()["mean"]
    assert rise.sum() == pytest.approx(2 * lagged(np.full(reach, 3.0), lag).sum(), rel=0.15)


def test_the_state_grows_in_step_with_the_horizons():
    data = known(building(900, freq="15min"))
    short, long = (
        len(ofc.auto(data, "y", horizons).fit(data, accept_late=0).forecaster.to_bytes())
        for horizons in (168, 672)
    )
    assert long < min(10e6, 4 * short)


def test_two_thousand_horizons_work():
    frame = building(100)[["y"]]
    forecaster = ofc.auto(frame, "y", 2000).fit(frame).forecaster
    assert forecaster.predict(80)[["mean", "lo-80", "hi-80"]].notna().all(axis=None)
    assert forecaster.predict()["mean"].between(0, 20).all()


def test_a_stored_forecaster_names_its_weights_and_opens_with_others(monkeypatch, caplog):
    forecaster = fitted(building(300), 3).forecaster
    stored, name = forecaster.to_bytes(), forecaster.model.weights
    assert name.encode() in stored
    monkeypatch.setattr("onlinefc.forecasting.models.network.weights_name", lambda: "retrained")
    with caplog.at_level(logging.INFO, "onlinefc"):
        model = ofc.from_toml(forecaster.model.to_toml())
        opened = ofc.Forecaster.from_bytes(stored)
    assert model.weights == "retrained" and name in caplog.text
    pd.testing.assert_frame_equal(opened.predict(80), forecaster.predict(80))


def test_it_improves_on_experts_of_ones_own():
    frame = building(1500)
    linear = ofc.ForecastModel("y", {"mu": "one()", "Ta": "Ta"}, 6)
    both = ofc.Ensemble("y", {"linear": linear, "naive": "persistence(24)"}, 6)
    experts = {"both": both, "usual": 'profile("day")'}
    model = ofc.NetworkEnsemble("y", experts, 6, drivers=["Ta"], output_range=(None, 12))
    assert ofc.from_toml(model.to_toml()) == model
    fit = model.fit(known(frame))
    assert fit.quantile(0.99).max(axis=None) == 12
    free = model.replace(output_range=None).fit(known(frame))
    assert rmse(free, 700) < 0.8 * rmse(ofc.Ensemble("y", experts, 6).fit(known(frame)), 700)
    forecaster = model.fit(known(frame[:1400])).forecaster
    forecaster.update(frame[1400:])
    assert_issues_as(ofc.Forecaster.from_bytes(forecaster.to_bytes()), fit, frame.index[1450])


def test_contributions_add_up_and_follow_their_causes():
    frame = building(1200)
    fit = fitted(frame, 6)
    parts = fit.contributions(6)
    assert list(parts) == ["usual level", "time of day and week", "Ta", "recent readings"]
    np.testing.assert_allclose(parts.sum(axis=1), fit.forecasts[6])
    assert parts["Ta"][500:].corr(frame["Ta"].shift(-6)) < -0.5
    latest = fit.forecaster.contributions()
    np.testing.assert_allclose(latest.sum(axis=1), fit.forecaster.predict()["mean"])


def test_a_missing_driver_or_reading_degrades_and_widens():
    frame = building(1000)
    frame.iloc[800:830, 0], frame.iloc[900:930, 1] = np.nan, np.nan
    fit = fitted(frame, 3)
    width = (fit.quantile(0.9) - fit.quantile(0.1))[3]
    assert fit.degraded[3][800:830].all() and fit.degraded[3][897:927].all()
    assert not fit.degraded[3][500:800].any()
    assert width[910:927].mean() > 1.2 * width[700:800].mean() > 2 * NOISE


def test_a_shutdown_of_weeks_is_forecast_to_go_on():
    index = pd.date_range("2025-01-01", periods=200, freq="D", tz="UTC")
    load = np.random.default_rng(0).normal(2000, 100, 200) * (np.arange(200) < 186)
    frame = pd.DataFrame({"y": load}, index)
    forecast = ofc.auto(frame[:100], "y", 7).fit(frame).forecaster.predict(80)
    assert forecast["mean"].max() < 0.3 * 2000
    assert (forecast["lo-80"] == 0).all()


def test_intervals_widen_through_a_long_outage():
    frame = building(1800)[["y"]]
    fit = fitted(frame.assign(y=frame["y"][:1000]), 3)
    width = (fit.quantile(0.9) - fit.quantile(0.1))[3]
    assert width[-100:].mean() > 1.5 * width[900:1000].mean()


@pytest.mark.parametrize("horizons", [12, 400])
def test_ranks_are_standard_normal_and_the_same_for_any_split(horizons):
    frame = building(1700)[["y"]]
    model = ofc.auto(frame[:500], "y", [*range(1, 12), horizons])
    whole, parts = model.fit(frame).forecaster, model.fit(frame[:1650]).forecaster
    for first in range(1650, 1700, 7):
        parts.update(frame[first : first + 7])
    pd.testing.assert_frame_equal(parts.scenarios(20), whole.scenarios(20))
    ranks = whole._live.snapshots[-1].state["intervals"]["ranks"]
    assert 0.8 < (ranks[ranks > -128] / 32).std() < 1.2


@pytest.mark.parametrize("minutes", [1, 5, 7])
def test_short_steps_give_the_same_for_any_split_as_the_clocks_change(minutes):
    rows = 3 * 1440 // minutes
    frame = building(rows, freq=f"{minutes}min", start="2026-03-27", tz="Europe/Copenhagen")[["y"]]
    model = ofc.auto(frame, "y", [1, 30])
    forecaster = model.fit(frame[: rows // 2]).forecaster
    for first in range(rows // 2, rows, 200):
        forecaster.update(frame[first : first + 200])
    assert isinstance(model, ofc.NetworkEnsemble)
    assert_issues_as(ofc.Forecaster.from_bytes(forecaster.to_bytes()), model.fit(frame))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drivers": "Ta"}, "drivers lists"),
        ({"days_off": "56"}, "days_off lists"),
        ({"drivers": ["fs(tday/24, 2)"]}, "has 4 columns"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.NetworkEnsemble("y", {"last": "AR(0)"}, 3, **options).fit(building(50))


@pytest.mark.parametrize(("standby", "days_on"), [(0.0, 7), (0.7, 7), (2.5, 5)])
def test_the_intervals_hold_a_schedule_that_repeats_exactly(standby, days_on):
    index = hours(24 * 120)
    is_on = (index.hour >= 9) & (index.hour < 21) & (index.day_of_week < days_on)
    y = standby + 13.1 * is_on
    fit = fitted(pd.DataFrame({"y": y}, index))
    low, high = (np.asarray(fit.quantile(level))[1500:-6, 5] for level in (0.1, 0.9))
    assert np.mean((low <= y[1506:]) & (y[1506:] <= high)) > 0.77
    assert np.median(high - low) < 0.02 * y.mean()
    assert not fit.forecaster.problems()
