"""Quantiles, scenarios, probabilities, shifts and tomorrow, for one series."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import onlinefc as ofc

DAILY = ofc.ForecastModel("y", {"day": "fs(tday/24, 1)", "mu": "one()"}, 48)
HEATING = ofc.ForecastModel("y", {"Ta": "Ta", "mu": "one()"}, 12)
HOUR = pd.Timedelta(hours=1)


def meter(days, correlation=0.8, start="2025-01-01", tz="UTC"):
    index = pd.date_range(start, periods=24 * days, freq="h", tz=tz)
    noise = lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=len(index)))
    return pd.DataFrame({"y": 50 + 2 * np.sin(np.arange(len(index)) * np.pi / 12) + noise}, index)


def heated(way, slope=-2.0):
    """600 rows of a load that follows the temperature, whose future is given in one of 3 ways."""
    index = pd.date_range("2025-01-01", periods=612, freq="h", tz="UTC")
    rng = np.random.default_rng(1)
    air = pd.Series(lfilter([1], [1, -0.9], rng.normal(size=len(index))), index)
    frame = pd.DataFrame({"y": 80 + slope * air + rng.normal(0, 0.1, len(index))})[:600]
    ahead = {k: air.shift(-k)[:600] for k in range(1, 13)}
    if way == "known":
        return ofc.ForecastData(frame.reindex(index).assign(Ta=air), known_ahead=["Ta"])
    if way == "columns":
        return ofc.ForecastData(frame.assign(**{f"Ta.k{k}": v for k, v in ahead.items()}))
    runs = [
        pd.DataFrame({"issued": v.index, "valid": v.index + k * HOUR, "Ta": v.to_numpy()})
        for k, v in ahead.items()
    ]
    return ofc.ForecastData(frame).with_forecasts(pd.concat(runs))


@pytest.fixture(scope="module")
def forecaster():
    return DAILY.fit(meter(90)).forecaster


def test_quantiles_are_named_and_agree_with_intervals(forecaster):
    table = forecaster.predict(80, quantiles=[0.1, 0.5, 0.975])
    assert list(table)[3:] == ["lo-80", "hi-80", "q-10", "q-50", "q-97.5"]
    np.testing.assert_array_equal(table["q-10"], table["lo-80"])


def test_the_margins_of_scenarios_are_the_quantiles(forecaster):
    paths, table = forecaster.scenarios(1024), forecaster.predict(quantiles=[0.05, 0.5, 0.8])
    assert paths.index.equals(table.index) and list(paths) == list(range(1024))
    for share in (0.05, 0.5, 0.8):
        below = paths.lt(table[f"q-{100 * share:g}"], axis=0).mean(axis=1)
        np.testing.assert_allclose(below, share, atol=1 / 1024)


def test_scenarios_follow_their_seed_and_survive_a_save(forecaster):
    paths = forecaster.scenarios(300, seed=3)
    loaded = ofc.Forecaster.from_bytes(forecaster.to_bytes())
    pd.testing.assert_frame_equal(loaded.scenarios(300, seed=3), paths)
    assert not forecaster.scenarios(300, seed=4).equals(paths)
    assert not paths.T.duplicated().any()


@pytest.mark.parametrize("correlation", [0.0, 0.8])
def test_scenarios_keep_the_dependence_between_hours(correlation):
    paths = DAILY.fit(meter(90, correlation)).forecaster.scenarios(256)
    assert np.diag(paths.T.corr(), 1).mean() == pytest.approx(correlation, abs=0.06)


def test_scenarios_use_nothing_from_the_future_however_the_rows_came(forecaster):
    frame = meter(90)
    stepwise = DAILY.fit(frame[:1000]).forecaster
    for start in range(1000, 2100, 100):
        stepwise.update(frame[start : start + 100])
    pd.testing.assert_frame_equal(forecaster.scenarios(at=frame.index[2099]), stepwise.scenarios())


def test_totals_and_probabilities_agree_with_the_scenarios(forecaster):
    start, end = forecaster.time + 5 * HOUR, forecaster.time + 20 * HOUR
    paths = forecaster.scenarios(256).loc[start + HOUR : end]
    total = forecaster.predict_total(start, end, quantiles=0.25)
    assert (paths.sum() < total["q-25"]).mean() == 0.25
    period = {"start": start, "end": end}
    assert forecaster.probability(above=54, **period) == (paths.max() > 54).mean() > 0
    either = (paths.max() > 54) | (paths.min() < 46)
    assert forecaster.probability(above=54, below=46, **period) == either.mean()


def test_of_the_days_given_a_chance_about_that_share_pass_the_limit():
    frame, passed = meter(400), []
    forecaster = DAILY.fit(frame[:1450]).forecaster
    for start in range(1450, len(frame) - 24, 24):
        limits = forecaster.scenarios(256)[:24].max().quantile([0.9, 0.7, 0.3])
        passed.append(frame["y"][start : start + 24].max() > limits)
        forecaster.update(frame[start : start + 24])
    np.testing.assert_allclose(np.mean(passed, axis=0), [0.1, 0.3, 0.7], atol=0.06)


def test_a_new_series_has_scenarios_that_hang_together():
    paths = DAILY.fit(meter(7)).forecaster.scenarios(256)
    assert np.diag(paths.T.corr(), 1).mean() > 0.5


@pytest.mark.parametrize("way", ["known", "columns", "runs"])
def test_a_shift_has_the_true_size_and_changes_no_state(way):
    forecaster = HEATING.fit(heated(way)).forecaster
    state, usual = forecaster.to_bytes(), forecaster.predict(80)
    colder = forecaster.predict(80, shift={"Ta": -3})
    np.testing.assert_allclose(colder["mean"] - usual["mean"], 6, atol=0.05)
    moved = forecaster.scenarios(shift={"Ta": -3}) - forecaster.scenarios()
    np.testing.assert_allclose(moved.mean(axis=1), 6, atol=0.2)
    pd.testing.assert_frame_equal(forecaster.predict(80, shift={"Ta": 0}), usual)
    assert forecaster.to_bytes() == state


@pytest.mark.parametrize("way", ["known", "columns", "runs"])
def test_a_filter_feels_a_shift_only_from_the_issue_time_on(way):
    model = ofc.ForecastModel("y", {"Ta": "lp(Ta, a1=0.5)", "mu": "one()"}, 12)
    fit = model.fit(heated(way))
    moved = fit.forecaster.predict(shift={"Ta": 1})["mean"] - fit.forecaster.predict()["mean"]
    expected = fit.coefficients.iloc[:, 0] * (1 - 0.5 ** np.arange(1, 13))
    np.testing.assert_allclose(moved, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("start", "days", "hours"),
    [("2025-03-10 11:00", 19, 23), ("2025-10-06 11:00", 19, 25), ("2025-06-01 11:00", 19, 24)],
)
def test_tomorrow_is_the_local_day(start, days, hours):
    forecaster = DAILY.fit(meter(days, start=start, tz="Europe/Copenhagen")).forecaster
    first, last = forecaster.tomorrow()
    assert (first.hour, last.hour, last - first) == (0, 0, hours * HOUR)
    assert first.day == forecaster.time.day + 1
    mean = forecaster.predict()["mean"].loc[first + HOUR : last]
    assert forecaster.predict_total("tomorrow")["mean"] == pytest.approx(mean.sum())


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("predict", {"quantiles": [50]}, "between 0 and 1"),
        ("predict", {"shift": {"Tb": 1}}, "Did you mean 'Ta'"),
        ("predict", {"shift": {"y": 1}}, "not read"),
        ("predict", {"shift": {"Ta": np.nan}}, "must be a number"),
        ("predict", {"shift": -3}, "mapping"),
        ("scenarios", {"n": 0}, "count"),
        ("scenarios", {"n": 10**9}, "count"),
        ("scenarios", {"seed": -1}, "seed"),
        ("probability", {}, "Give a limit"),
        ("probability", {"above": np.nan}, "number"),
        ("probability", {"above": 1, "below": 2}, "Swap"),
        ("probability", {"above": 1, "start": "tomorrow"}, "horizons 2 to 25"),
    ],
)
def test_bad_questions_are_refused(method, options, message):
    forecaster = HEATING.fit(heated("known")).forecaster
    with pytest.raises(ofc.OnlinefcError, match=message):
        getattr(forecaster, method)(**options)
