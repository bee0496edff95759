"""Readings that only later ones can judge: garbage ends, a real load recurs, and a unit lasts."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import assert_issues_as, building, hours, rmse
from scipy.signal import lfilter

import onlinefc as ofc
from onlinefc.data.screening import OBSERVED, OUTPUT, Screen, Span, findings, hindsight_rows
from onlinefc.data.screening.resolution import factor_by_resolution
from onlinefc.data.table import Table

DAY, AT = 24, 24 * 30 + 7
INPUTS = {"Ta": "lp(Ta, 0.3)", "day": "fs(tday/24, 3)", "AR": "AR(0)", "mu": "one()"}
PLAIN = ofc.ForecastModel("y", INPUTS, 6)


def heated(days=50):
    """A load that follows the hour and the temperature, with an error of a tenth."""
    frame = building(days * DAY, horizons=6)
    habits = 1 + 0.5 * np.sin(2 * np.pi * np.arange(len(frame)) / DAY)
    noise = np.random.default_rng(1).lognormal(0, 0.1, len(frame))
    return frame.assign(y=(25 - frame["Ta"]).clip(3) * habits * noise)


def known(frame):
    return ofc.ForecastData(frame[["y", "Ta"]], known_ahead=["Ta"])


def altered(frame, columns, rows, change):
    frame = frame.copy()
    columns = [name for name in frame if name.split(".")[0] == columns]
    frame.loc[frame.index[rows], columns] = change(frame[columns].to_numpy()[rows])
    return frame


@pytest.fixture(scope="module", params=["plain", "auto"])
def model(request):
    return PLAIN if request.param == "plain" else ofc.auto(known(heated()[:AT]), "y", 6)


BURSTS = {
    "a register": lambda x: 250_000 + x.cumsum(axis=0),
    "a small register": lambda x: 2000 + x.cumsum(axis=0),
    "Wh": lambda x: 1000 * x,
    "MWh": lambda x: x / 1000,
    "tenfold": lambda x: 10 * x,
    "noise": lambda x: np.random.default_rng(2).uniform(0, 1e5, x.shape),
    "negative": lambda x: -5000 - x,
}


@pytest.mark.parametrize("length", [6, DAY, 4 * DAY])
@pytest.mark.parametrize("kind", BURSTS)
def test_a_burst_of_garbage_leaves_no_trace(model, kind, length):
    clean, end = heated(), AT + length
    frame = altered(clean, "y", slice(AT, end), BURSTS[kind])
    frame.iloc[-100, 0] = 1000
    fit, expected = model.fit(known(frame)), model.fit(known(clean))
    after = end + DAY, end + 8 * DAY
    assert rmse(fit, *after) < 1.15 * rmse(expected, *after)
    assert fit.rejected["value"].iloc[-1] == 1000  # so the range has shrunk back
    width, usual = ((f.quantile(0.9) - f.quantile(0.1))[slice(*after)] for f in (fit, expected))
    assert width.mean(axis=None) < 1.3 * usual.mean(axis=None)


@pytest.mark.parametrize("column", ["Ta", "F"])
@pytest.mark.parametrize("length", [DAY, 4 * DAY])
@pytest.mark.parametrize("kind", ["a register", "Wh", "noise", "negative", "°F"])
def test_a_burst_in_an_input_leaves_no_trace(column, kind, length):
    clean, end = heated(), AT + length
    change = BURSTS.get(kind, lambda x: 1.8 * x + 32)
    model = PLAIN.replace(inputs=INPUTS | {"Ta": f"lp({column}, 0.3)"})
    fit, expected = (
        model.fit(ofc.ForecastData(frame, known_ahead=["Ta"]))
        for frame in (altered(clean, column, slice(AT, end), change), clean)
    )
    after = end + DAY, end + 8 * DAY
    assert rmse(fit, *after) < 1.15 * rmse(expected, *after)


@pytest.mark.parametrize("factor", [1e6, 1000, 60, 10, 4, 1 / 4, 1 / 10, 1 / 1000, 1e-6])
def test_a_lasting_change_of_unit_is_followed_and_named(model, factor):
    clean = heated(40)
    fit = model.fit(known(altered(clean, "y", slice(AT, None), lambda x: factor * x)))
    expected = model.fit(known(clean))
    assert rmse(fit, AT + 2 * DAY) < 1.3 * factor * rmse(expected, AT + 2 * DAY)
    assert fit.rejected.empty
    (problem,) = fit.forecaster.health().problems
    what = "in use or in unit" if 0.1 <= factor <= 10 else "its unit"
    assert f"'y' seems to have changed {what}" in problem
    assert_issues_as(fit.forecaster, fit)
    found, usual = (f.forecaster.predict(80)[["mean", "hi-80"]] for f in (fit, expected))
    np.testing.assert_allclose(found, factor * usual, rtol=0.15)
    np.testing.assert_allclose(fit.forecaster.contributions().sum(axis=1), found["mean"])
    np.testing.assert_allclose(fit.contributions(1).sum(axis=1)[-9:], fit.forecasts[1][-9:])


@pytest.mark.parametrize("column", ["Ta", "F"])
@pytest.mark.parametrize(("scale", "offset"), [(1.8, 32), (1, 273.15), (1000, 0)])
def test_an_input_may_change_its_unit(column, scale, offset):
    clean = heated(40)
    model = PLAIN.replace(inputs=INPUTS | {"Ta": f"lp({column}, 0.3)"})
    changed = altered(clean, column, slice(AT, None), lambda x: scale * x + offset)
    fit, expected = (model.fit(ofc.ForecastData(f, known_ahead=["Ta"])) for f in (changed, clean))
    at = clean.index[-10]
    found = fit.forecaster.predict(at=at, shift={column: 2 * scale})
    usual = expected.forecaster.predict(at=at, shift={column: 2})
    np.testing.assert_allclose(found["mean"], usual["mean"], rtol=1e-6)
    assert f"{column!r} seems to have changed its unit" in fit.forecaster.health().problems[0]


def on_standby(is_on, load=2.8, noise=0.1, standby=0.003):
    rng = np.random.default_rng(3)
    y = np.where(is_on, load * rng.lognormal(0, noise, len(is_on)), standby)
    return pd.DataFrame({"y": y * rng.choice([1, 1.3], len(y)) ** ~is_on}, hours(len(y)))


ROW = np.arange(40 * DAY)
LOADS = {
    "two hours a night": on_standby(np.isin(ROW % DAY, [2, 3])),
    "one hour a night, from the third week": on_standby((ROW % DAY == 2) & (ROW > 400)),
    "constant, from the third week": on_standby((ROW % DAY >= 14) & (ROW > 400), noise=0),
    "constant for good": on_standby(ROW > 400, noise=0),
    "at working hours": on_standby((ROW > 400) & (ROW % 168 > 48) & (ROW % DAY > 14)),
    "once a week": on_standby((ROW % 168 >= 165) & (ROW > 200)),
    "after only zeros": on_standby(np.isin(ROW % DAY, [2, 3]) & (ROW > 400), standby=0),
    "from the first Monday": on_standby((ROW % 168 > 48) & (ROW % DAY > 14)),
    "from a Friday": on_standby((ROW % 168 // DAY % 7 - 1 >= 2) | (ROW % 168 < 9)),
}


@pytest.mark.parametrize("name", LOADS)
def test_a_real_load_on_a_small_standby_is_learnt_from_its_first_run(name):
    frame = LOADS[name]
    fit = ofc.ForecastModel("y", {"hour": "factor(tday)"}, 1, forgetting=1).fit(frame)
    assert fit.readings.notna().all()
    means = frame["y"][1:].groupby(frame.index.hour[1:]).mean()
    assert fit.forecasts[1].iloc[-1] == pytest.approx(means[0])
    assert fit.coefficients.sum(axis=None) == pytest.approx(means.sum(), rel=1e-6)


@pytest.mark.parametrize("start", range(0, 24, 3))
@pytest.mark.parametrize("dark", [0, 0.2])
def test_the_first_sunrise_is_not_set_aside(start, dark):
    rng = np.random.default_rng(start)
    sun = 600 * np.maximum(0, -np.cos(2 * np.pi * ROW / DAY) - 0.3) + dark * rng.random(len(ROW))
    frame = heated(40).assign(I=sun)[start : start + 100]
    assert ofc.ForecastModel("y", {"I": "I", "mu": "one()"}, 3).fit(frame).rejected.empty


def test_glitches_that_recur_are_still_glitches():
    frame = heated()
    rows = np.random.default_rng(4).choice(np.arange(200, len(frame)), 15, replace=False)
    frame.iloc[rows, 0] *= 1000
    assert len(PLAIN.fit(frame).rejected) == 15


@pytest.mark.parametrize("first", [[0, 0, 0, 1e5], [1e5], [0] * 100 + [3e8] + [0] * 50, [1e7] * 30])
def test_garbage_before_the_first_real_reading_is_set_aside(model, first):
    clean = heated(30)
    frame = clean.assign(y=np.append(first, clean["y"][len(first) :]))
    fit = model.fit(known(frame))
    assert list(fit.rejected["value"]) == [value for value in first if value]
    expected = model.fit(known(frame.mask(frame > 1e4)))
    np.testing.assert_allclose(fit.forecasts[-9:], expected.forecasts[-9:], rtol=1e-6)


@pytest.mark.parametrize("form", ["known ahead", "columns", "runs"])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x: 0 * x - 99, "code"),
        (lambda x: 0 * x - 99.9, "code"),
        (lambda x: 1.8 * x + 32, "°F"),
    ],
)
def test_bad_weather_for_tomorrow_is_missing_and_reported(form, change, said):
    model = PLAIN.replace(inputs=INPUTS | {"Ta": "F" if form == "columns" else "Ta"})

    def forecaster(change):
        frame = heated(30)
        if form == "columns":
            return model.fit(altered(frame, "F", slice(-6, None), change)).forecaster
        frame = altered(frame, "Ta", slice(-6, None), change)
        frame.iloc[-6:, 0] = np.nan
        if form == "known ahead":
            return model.fit(known(frame)).forecaster
        issued = frame.index[np.arange(len(frame)) // 6 * 6] - pd.Timedelta(hours=1)
        runs = pd.DataFrame({"issued": issued, "valid": frame.index, "Ta": frame["Ta"]})
        return model.fit(ofc.ForecastData(frame[["y"]]).with_forecasts(runs)).forecaster

    found, expected = forecaster(change), forecaster(lambda x: x * np.nan)
    at = heated(30).index[-1 if form == "columns" else -7]
    # An older column stands in for a missing one. For a bad one it does too, but degraded.
    same = ["mean"] if form == "columns" else slice(None)
    pd.testing.assert_frame_equal(*(f.predict(80, at).loc[:, same] for f in (found, expected)))
    assert found.predict(at=at)["degraded"].all()
    assert found.predict(at=at)["degraded"].all()
    assert said in found.health().problems[0]


@pytest.mark.parametrize(
    ("last", "said"),
    [([8.3] * 72, "flat at 8.3"), ([0] * 41, "flat at 0"), ([0] * 47 + [700], "all in one")],
)
def test_a_flat_meter_is_forecast_as_the_building(model, last, said):
    frame = heated(30)
    frame.iloc[-len(last) :, 0] = last
    frame = pd.concat([frame, heated(31)[len(frame) :].assign(y=np.nan)])
    missing = frame.copy()
    missing.iloc[-DAY - len(last) + bool(last[0]) :, 0] = np.nan
    forecaster, expected = (model.fit(known(f)).forecaster for f in (frame, missing))
    found = forecaster.predict(80)
    usual = expected.predict(80, forecaster.time)
    pd.testing.assert_frame_equal(found, usual if last[-1] else usual.assign(**{"lo-80": 0.0}))
    assert found["degraded"].all()
    assert any(said in problem for problem in forecaster.health().problems)


def test_zeros_in_doubt_may_be_a_shutdown_and_after_78_hours_are_one(model):
    frame = altered(heated(35), "y", slice(AT, None), lambda x: 0 * x)
    fit = model.fit(known(frame))
    assert (fit.quantile(0.4)[AT : AT + 78] == 0).all(axis=None)
    assert (fit.quantile(0.5)[AT : AT + 78] > 1).all(axis=None)
    assert fit.forecasts[1][AT + 78 :].mean() < 0.2 * frame["y"][:AT].mean()
    at = frame.index[AT + 10]
    assert_issues_as(fit.forecaster, fit, at)
    assert (fit.forecaster.scenarios(200, at=at) == 0).mean(axis=None) == pytest.approx(0.45, 0.05)


@pytest.mark.parametrize(
    ("hours_lost", "has_lump", "doubted"), [(40, False, 24), (40, True, 78), (12, False, 78)]
)
def test_a_meter_that_has_stopped_for_days_before_is_believed_sooner(hours_lost, has_lump, doubted):
    values, rows = invented("home"), slice(20 * DAY, 20 * DAY + hours_lost)
    values[rows.stop] += values[rows].sum() if has_lump else 0
    values[rows] = values[AT:] = 0
    assert np.isnan(screened(values[: AT + doubted]).values[AT:]).all()
    assert (screened(values[: AT + doubted + 1]).values[AT:] == 0).all()


def test_zeros_that_become_a_habit_are_believed():
    frame = heated()
    frame.loc[(np.arange(len(frame)) > AT) & (frame.index.hour < 5), "y"] = 0
    assert PLAIN.fit(frame).readings[AT + 2 * DAY :].notna().all()


FAULTS = [*BURSTS.values(), lambda x: 0 * x, lambda x: 0 * x + 7, lambda x: 1.8 * x + 32]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    faults=st.lists(
        st.tuples(
            st.sampled_from(["y", "y", "Ta", "F"]),
            st.integers(0, 700),
            st.sampled_from([1, 5, 30, 60, 400]),
            st.sampled_from(FAULTS),
        ),
        min_size=1,
        max_size=4,
    ),
    delay=st.sampled_from([0, 7]),
    seed=st.integers(0, 9),
)
def test_any_split_equals_one_fit_whatever_the_rulings(faults, delay, seed):
    frame, rng = heated(34), np.random.default_rng(seed)
    for column, start, length, change in faults:
        frame = altered(frame, column, slice(start + 20, start + 20 + length), change)
    issued = frame.index[:-12:6].repeat(4)
    valid = issued + pd.to_timedelta(np.tile([1, 4, 7, 10], len(issued) // 4), unit="h")
    runs = pd.DataFrame({"issued": issued, "valid": valid, "R": frame["F.k1"][valid].to_numpy()})

    def data(stop):
        rows = ofc.ForecastData(frame[:stop], known_ahead=["Ta"], delay={"y": delay})
        return rows.with_forecasts(runs[runs["issued"] <= frame.index[stop - 1]])

    model = PLAIN.replace(inputs=INPUTS | {"F": "lp(F, 0.5)", "R": "R"}, output_range=(0, None))
    whole, stop = model.fit(data(len(frame))), int(rng.integers(100, 500))
    quantiles = whole.quantile(0.9)
    forecaster = model.fit(data(stop), accept_late="2d").forecaster
    while stop < len(frame):
        start, stop = stop, min(len(frame), stop + int(rng.choice([1, 1, 3, 20, 70])))
        fresh = runs["issued"].between(frame.index[start], frame.index[stop - 1])
        forecaster.update(frame[start:stop], runs[fresh])
        forecaster = ofc.Forecaster.from_bytes(forecaster.to_bytes())
        at = frame.index[stop - 7]
        found = forecaster.predict(80, at)
        np.testing.assert_allclose(found["mean"], whole.forecasts.loc[at], rtol=1e-7)
        np.testing.assert_allclose(found["hi-80"], quantiles.loc[at], rtol=1e-6)
    assert forecaster.problems() == whole.forecaster.problems()


def test_a_meter_that_all_but_stops_is_doubted_from_its_first_hour(model):
    clean = heated(32)
    frame = altered(clean, "y", slice(AT, None), lambda x: x / 1000)
    fit = model.fit(known(frame))
    assert fit.degraded[AT : AT + DAY].all(axis=None)
    assert rmse(fit, AT, AT + DAY, clean["y"]) < 0.3 * clean["y"].mean()
    assert "set aside" in model.fit(known(frame[: AT + 1])).forecaster.problems()[0]


def test_a_series_that_starts_at_zero_and_changes_sign_loses_nothing():
    frame = pd.DataFrame({"y": np.sin(np.arange(400))}, hours(400))
    assert ofc.ForecastModel("y", {"mu": "one()"}, 1).fit(frame).rejected.empty


@pytest.mark.parametrize("seed", range(40))
def test_a_ruling_revises_only_rows_that_were_declared_open(seed):
    """Row by row, screening gives the state and the values that it gives for all at once."""
    rng = np.random.default_rng(seed)
    step, role = rng.choice([900, 3600, 3600, 86_400, 604_800]), rng.choice([OUTPUT, OBSERVED])
    y = heated(25)["Ta" if seed % 3 == 0 else "y"].to_numpy().round(rng.choice([0, 9]))
    for _ in range(rng.integers(1, 9)):
        rows = slice(start := rng.integers(len(y)), start + rng.choice([1, 3, 12, 40, 400]))
        change = rng.choice([*FAULTS, lambda x: x * np.nan, lambda x: x * 0 + 1e300, np.negative])
        with np.errstate(over="ignore"):
            y[rows] = np.clip(change(y[rows]), -1e300, 1e300)
    table, screen = Table(0, ("y",), y[None]), Screen(np.zeros(1, int), step, role)
    values, state, anchor = np.empty((len(y), 1)), None, None
    for row in range(len(y)):
        found = screen.read(table, Span(row, 1), state)
        values[row] = found.values
        if found.doubts.rules_at_once:
            first, before = anchor
            values[first:row] = screen.read(table, Span(first, row - first, row), before).values
        if found.doubts.open_from >= row:
            anchor = (row, state) if found.doubts.open_from == row else None
        assert found.doubts.open_from > row - 2 * hindsight_rows(step)
        state = found.state
    whole = screen.read(table, Span(0, len(y)), None)
    np.testing.assert_array_equal(values, whole.values)
    np.testing.assert_array_equal(state, whole.state)


def test_the_first_heating_season_is_kept_though_it_has_a_warm_spell():
    frame = heated()
    is_heated = (frame.index.hour > 1) & (np.arange(len(frame)) // DAY % 30 // 10 == 1)
    frame["y"] = np.where(is_heated, frame["y"], frame["y"] / 30)
    assert PLAIN.fit(frame[: 35 * DAY]).rejected.empty


def invented(kind, days=40, seed=0):
    """Hourly, from a Monday."""
    rng, row = np.random.default_rng(seed), np.arange(days * DAY)
    hour, day = row % DAY, row // DAY
    noise = rng.lognormal(0, 0.08, len(row))
    home = (0.4 + np.exp(-(((hour - 19) / 3) ** 2))) * noise
    sun = np.sin((hour - 6) / 12 * np.pi).clip(0).round(6) * rng.uniform(0.3, 1, days)[day]
    is_open = (hour > 7) & (hour < 18) & (day % 7 < 5)
    office, shop = (20 + 60 * is_open) * noise, 60 * is_open * noise
    charger = np.where((hour >= 19) & (hour < 22) & (day % 3 > 0), 7, 0.005) * noise
    loads = {"home": home, "solar": sun, "net": home - 3 * sun, "office": office, "shop": shop}
    return (loads | {"charger": charger})[kind]


def screened(values, step=3600, role=OUTPUT):
    screen = Screen(np.zeros(1, np.int64), step, role)
    return screen.read(Table(0, ("y",), values[None].copy()), Span(0, len(values)), None)


@pytest.mark.parametrize("kind", ["home", "solar", "net", "office"])
def test_hours_of_a_register_at_the_very_start_are_set_aside(kind):
    values = invented(kind)
    values[:8] = 12_000 + np.arange(8)
    assert np.flatnonzero(np.isnan(screened(values).values)).tolist() == list(range(8))


@pytest.mark.parametrize("hour", [1, 8, 15, 20])
@pytest.mark.parametrize(
    ("kind", "factor"),
    [("net", 1e-3), ("solar", 0.01), ("office", 1 / 4), ("office", 10), ("home", 0.1)],
)
def test_a_change_of_unit_is_found_at_any_hour(kind, factor, hour):
    clean, start = invented(kind), 31 * DAY + hour
    values = np.r_[clean[:start], factor * clean[start:]][: start + 2 * DAY]
    assert screened(values).values[-DAY:, 0] == pytest.approx(clean[: len(values)][-DAY:], rel=0.15)


def metered(factor, day, start):
    """A rough load in whole Wh, and the same from a row on in another unit."""
    clean = (invented("home") * np.random.default_rng(6).lognormal(0, 0.6, len(ROW))).round(3)
    clean = clean.reshape(-1, DAY // day).sum(axis=1)
    return clean, np.r_[clean[:start], factor * clean[start:]]


@pytest.mark.parametrize(
    ("factor", "day"), [(4, 24), (3.6, 24), (1 / 4, 24), (1 / 3.6, 24), (60, 24), (3.6, 1), (60, 1)]
)
def test_a_unit_is_known_exactly_by_the_resolution(factor, day):
    clean, values = metered(factor, day, 30 * day)
    found = screened(values, 86_400 // day).values[:, 0]
    assert found[31 * day :] == pytest.approx(clean[31 * day :])


@pytest.mark.parametrize(
    ("convert", "shift", "expected"),
    [
        (lambda x: 3.6 * x, 1.4, 3.6),
        (lambda x: x / 4, -1.2, 0.25),
        (lambda x: 1000 * x, 6.5, 1000),
        (lambda x: (4 * x + 0.05).round(2), 1.4, 1),
        (lambda x: (x / 4).round(2), -1.4, 1),
        (lambda x: np.pi * x + np.sqrt(x), 1.4, None),
    ],
)
def test_only_a_conversion_scales_the_resolution(convert, shift, expected):
    old, new = np.random.default_rng(7).uniform(5, 50, (2, 20)).round(2)
    assert factor_by_resolution(old, convert(new), shift) == expected


def test_significant_digits_are_no_resolution():
    old, new = np.random.default_rng(7).uniform(2, 9, (2, 20)).round(4)
    assert factor_by_resolution(old, new / 10, np.log(0.1)) is None
    assert factor_by_resolution(old, np.array([0.05, 0.060005]), np.log(0.01)) is None


@pytest.mark.parametrize("factor", [4, 10])
def test_a_dull_noon_does_not_undo_the_unit_of_a_net_meter(factor):
    clean = invented("net", 50)
    values = np.r_[clean[:AT], factor * clean[AT:]]
    assert screened(values).values[-DAY:, 0] == pytest.approx(clean[-DAY:], rel=0.15)


def test_a_net_meter_may_change_its_unit_while_it_exports():
    clean, start = invented("net").repeat(4), 4 * (31 * DAY + 11)
    values = np.r_[clean[:start], 100 * clean[start:]]
    assert clean[start] < 0 and screened(values, 900).values[:, 0] == pytest.approx(clean)


def test_a_day_in_another_unit_is_found_though_the_level_after_it_is_new():
    clean = invented("home") * np.where(ROW < 4 * DAY + 5, 1, 1.5)
    values = np.where((ROW >= 3 * DAY + 5) & (ROW < 4 * DAY + 5), clean / 1000, clean)
    assert np.nanmin(screened(values).values) > 0.8 * clean.min()


@pytest.mark.parametrize("factor", [10, 60])
def test_a_unit_that_is_found_late_leaves_none_of_its_first_rows(factor):
    # A quiet day is still being weighed when the unit changes.
    clean = invented("home") * np.where((ROW >= AT - 22) & (ROW < AT - 4), 0.25, 1)
    values = np.r_[clean[:AT], factor * clean[AT:]]
    assert np.nanmax(screened(values).values) < 1.2 * clean.max()


@pytest.mark.parametrize(("factor", "days"), [(10, 3), (10, 30), (137, 30), (640, 30)])
def test_daily_rows_follow_a_large_factor_and_its_end(factor, days):
    clean = 100 * np.random.default_rng(8).lognormal(0, 0.05, 50)
    values = clean.copy()
    values[20 : 20 + days] *= factor
    assert screened(values, 86_400).values[:, 0] == pytest.approx(clean, rel=0.15)


@pytest.mark.parametrize("decimals", [1, 6])
def test_daily_temperatures_around_zero_lose_nothing(decimals):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        season = 5 - 8 * np.cos(2 * np.pi * (np.arange(730) / 365 + rng.random()))
        values = (season + lfilter([2], [1, -0.8], rng.normal(size=730))).round(decimals)
        np.testing.assert_array_equal(screened(values, 86_400, OBSERVED).values[:, 0], values)


def weather(kind, seed):
    """A year of hours, from the depth of winter."""
    rng, days = np.random.default_rng(seed), np.arange(365 * DAY) / DAY
    sky = lfilter([0.24], [1, -0.97], rng.normal(size=len(days)))
    height = 0.56 * -np.cos(2 * np.pi * days) - 0.33 * np.cos(2 * np.pi * days / 365)
    kinds = {
        "sun": 1000 * height.clip(0) ** 1.2 * (0.08 + 0.9 / (1 + np.exp(-2.5 * sky))),
        "rain": (sky - 1).clip(0) ** 2 * rng.lognormal(1, 0.8, len(days)),
        "humidity": (85 + 12 * sky + 8 * np.cos(2 * np.pi * days)).clip(0, 100),
    }
    return kinds[kind].round(1)


@pytest.mark.parametrize("hours", [1, 24])
@pytest.mark.parametrize("kind", ["sun", "rain", "humidity"])
def test_other_weather_is_not_taken_for_a_temperature_in_another_unit(kind, hours):
    for seed in range(10):
        values = weather(kind, seed).reshape(-1, hours).mean(axis=1)
        found = screened(values, 3600 * hours, OBSERVED).values[:, 0]
        is_kept = ~np.isnan(found)
        np.testing.assert_array_equal(found[is_kept], values[is_kept])
        assert is_kept.mean() > 0.98


@pytest.mark.parametrize("later", range(20, 80, 12))
def test_a_ruling_may_replay_from_before_the_window_for_late_data(later):
    frame = altered(heated(36)[["y", "Ta"]], "y", slice(AT, AT + 6), lambda x: 30 * x)
    frame = altered(frame, "Ta", slice(AT + later, None), lambda x: 1.8 * x + 32)
    forecaster = PLAIN.fit(frame[: AT - 40], accept_late="2d").forecaster
    for first, stop in pairwise([AT - 40, *range(AT + 3, len(frame), 5), len(frame)]):
        forecaster.update(frame[first:stop])
    assert_issues_as(forecaster, PLAIN.fit(frame))


def test_a_unit_may_change_back_in_the_first_week():
    clean = heated()["y"].to_numpy()
    values = clean.copy()
    values[50:120] *= 100
    assert screened(values).values[125:, 0] == pytest.approx(clean[125:])


@pytest.mark.parametrize("factor", [1000, 1 / 1000])
def test_a_unit_that_changes_back_is_followed_from_its_first_row(factor):
    clean, end = heated(40), AT + 3 * DAY
    fit = PLAIN.fit(known(altered(clean, "y", slice(AT, end), lambda x: factor * x)))
    expected = PLAIN.fit(known(clean)).forecasts
    np.testing.assert_allclose(fit.forecasts[end - DAY : end], factor * expected[end - DAY : end])
    np.testing.assert_allclose(fit.forecasts[end:], expected[end:])


def test_one_reading_in_the_old_unit_does_not_bring_it_back():
    clean = heated(40)["y"].to_numpy()
    values = np.r_[clean[:AT], 1000 * clean[AT:]]
    values[AT + 3 * DAY] /= 1000
    values[AT + 6 * DAY :] /= 1000
    assert screened(values[: AT + 6 * DAY + 1]).values[:, 0] == pytest.approx(
        clean[: AT + 6 * DAY + 1]
    )


@pytest.mark.parametrize("step", [900, 3600])
@pytest.mark.parametrize("factor", [1000, 100, 60, 10, 1 / 10, 1 / 1000])
@pytest.mark.parametrize("kind", ["charger", "net", "home", "office"])
def test_a_unit_is_known_by_the_nights_too(kind, factor, step):
    clean = invented(kind).repeat(3600 // step)
    start, day = AT * 3600 // step + 2, 86_400 // step
    values = np.r_[clean[:start], factor * clean[start:]][: start + 2 * day]
    assert screened(values, step).values[-day:, 0] == pytest.approx(clean[: len(values)][-day:])


@pytest.mark.parametrize("factor", [100, 10, 1 / 100])
@pytest.mark.parametrize(
    ("kind", "day"),
    [("charger", 31), ("net", 4), ("net", 31), ("home", 4), ("home", 31), ("office", 31)],
)
def test_a_day_in_another_unit_is_mended(kind, factor, day):
    clean, rows = invented(kind), slice(day * DAY + 1, day * DAY + 25)
    values = clean.copy()
    values[rows] *= factor
    found = screened(values[: rows.stop + DAY])
    assert found.values[:, 0] == pytest.approx(clean[: rows.stop + DAY])
    assert len(found.rejected) == DAY


@pytest.mark.parametrize("starts", [True, False])
def test_heating_that_starts_or_stops_at_once_is_not_called_a_unit(starts):
    home, rng = invented("home"), np.random.default_rng(5)
    heat = 5 * rng.lognormal(0, 0.02, len(home)) * ((np.arange(len(home)) >= AT) == starts)
    frame = pd.DataFrame({"y": home + heat}, hours(len(home)))[: AT + 3 * DAY]
    fit = ofc.ForecastModel("y", {"mu": "one()", "AR": "AR(0)"}, 1).fit(frame)
    assert fit.rejected.empty and not any("its unit" in x for x in fit.forecaster.problems())


def test_a_day_in_another_unit_does_not_make_that_unit_a_standby():
    clean = invented("home") + 2
    values = clean.copy()
    values[20 * DAY : 21 * DAY] /= 1000
    values[AT:] /= 1000
    assert screened(values).values[:, 0] == pytest.approx(clean)


def test_three_days_of_daily_garbage_are_no_unit():
    values = invented("home").reshape(-1, DAY).sum(axis=1)
    values[30:33] = 4.1e5, 3.2e5, 5.3e5
    assert np.flatnonzero(np.isnan(screened(values, 86_400).values)).tolist() == [30, 31, 32]


def test_a_load_with_two_levels_does_not_flap_between_units():
    values = invented("home")
    values[AT : AT + 2 * DAY] /= 4
    values[AT + 4 * DAY :][np.arange(len(values) - AT - 4 * DAY) % DAY < 8] /= 4
    assert len(findings.unit_changes(screened(values).verdicts)) == 2


def test_plant_that_runs_on_weekdays_is_no_new_unit_each_monday():
    values = np.tile(invented("home")[: 28 * DAY], 3)
    values[AT:][np.arange(len(values) - AT) % (7 * DAY) < 5 * DAY] *= 10
    assert len(findings.unit_changes(screened(values).verdicts)) <= 2


def test_a_load_that_fades_over_hours_has_not_changed_its_unit():
    values = 2 + np.sin(np.arange(40 * DAY) * np.pi / 12)
    values *= np.random.default_rng(0).lognormal(0, 0.03, len(values))
    values[AT:] *= 0.01 ** np.minimum(np.arange(len(values) - AT) / 30, 1)
    verdicts = screened(values).verdicts
    assert verdicts is None or not findings.unit_changes(verdicts)


@pytest.mark.parametrize("share", [0.25, 0.1])
def test_dull_days_are_no_unit_for_panels(share):
    values = np.sin(np.arange(40 * DAY) * np.pi / 12).round(9).clip(0)
    values *= np.random.default_rng(0).uniform(0.9, 1, len(values))
    values[30 * DAY : 33 * DAY] *= share
    assert screened(values).verdicts is None


@pytest.mark.parametrize("kind", ["idle", "fading"])
def test_the_zeros_of_heating_that_has_wound_down_are_believed(kind):
    values = invented("home")
    if kind == "idle":
        values[27 * DAY :] = np.random.default_rng(1).normal(0.04, 0.004, 13 * DAY)
    else:
        values = np.where(ROW % DAY == 7, 20 * 0.9 ** (ROW / DAY), 0) * values
    values[30 * DAY : 38 * DAY] = 0
    assert not np.isnan(screened(values).values[30 * DAY :]).any()


def test_sunlight_is_ordinary_after_its_first_days():
    sun = 600 * invented("solar")
    doubts = [screened(sun[: day * DAY + 13], role=OBSERVED).doubts for day in range(5, 30)]
    assert all(doubt.open_from > day * DAY for day, doubt in enumerate(doubts, 5))


def test_daily_zeros_are_doubted_for_a_week():
    values = invented("home").reshape(-1, DAY).sum(axis=1)
    values[30:] = 0
    assert np.isnan(screened(values[:37], 86_400).values[30:]).all()
    assert (screened(values[:38], 86_400).values[30:] == 0).all()


def test_the_lump_of_a_day_without_sun_is_set_aside_with_its_zeros():
    values, rows = invented("solar"), slice(30 * DAY - 6, 31 * DAY - 7)
    values[rows] = [0] * 22 + [values[rows].sum() + 2]
    assert np.isnan(screened(values).values[rows][-8:]).all()


def test_a_temperature_near_zero_may_change_its_unit():
    clean = 2 + 3 * np.sin(np.arange(900) * 2 * np.pi / DAY) + invented("home")[:900]
    start = AT + np.abs(clean[AT : AT + DAY]).argmin() + 1
    values = np.r_[clean[:start], clean[start:] / 1000]
    assert screened(values, role=OBSERVED).values[-DAY:, 0] == pytest.approx(clean[-DAY:])


def test_one_daily_reading_ten_times_too_high_is_taken_out():
    values = invented("office").reshape(-1, DAY).sum(axis=1)
    values[30] *= 10
    assert np.flatnonzero(np.isnan(screened(values, 86_400).values)).tolist() == [30]


@pytest.mark.parametrize("days", [11, 40])
def test_three_equal_daily_readings_are_a_stuck_meter(days):
    values = invented("home", days).reshape(-1, DAY).sum(axis=1)
    values[-3:] = 17.5
    assert np.isnan(screened(values, 86_400).values[-1, 0])


@pytest.mark.parametrize("hours_lost", [12, 48, 72])
def test_the_lump_of_a_net_meter_is_set_aside(hours_lost):
    values, end = invented("net") - 0.5, 30 * DAY + 18
    values[end - hours_lost : end + 1] = [0] * hours_lost + [values[end - hours_lost : end].sum()]
    assert values[end] < 0 and np.isnan(screened(values).values[end - hours_lost : end + 1]).all()


def test_an_office_that_triples_on_a_friday_loses_no_reading():
    values = invented("office") * np.repeat([1, 2.9], [32 * DAY, 8 * DAY])
    assert not np.isnan(screened(values).values).any()


HONEST = {
    "the first weekend at a quarter": lambda: invented("office"),
    "a holiday": lambda: np.r_[
        invented("home")[:AT], np.random.default_rng(1).normal(0.1, 0.008, AT)
    ],
    "new solar panels": lambda: invented("home") - 3 * invented("solar") * (ROW > AT),
    "the first weekend at zero": lambda: invented("shop"),
    "the first weekend on standby": lambda: invented("shop") + 0.2,
    "a first Friday": lambda: (invented("shop") * 100 / 60 + invented("office")[0] / 20)[4 * DAY :],
    "a machine left on": lambda: np.r_[
        invented("home")[:AT], np.random.default_rng(1).normal(650, 30, 5 * DAY)
    ],
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_readings_stand_as_they_came(name):
    values = HONEST[name]()
    np.testing.assert_array_equal(screened(values).values[:, 0], values)


@pytest.mark.parametrize("seed", range(8))
def test_a_first_working_day_is_not_left_out_as_another_unit(seed):
    rng, shop = np.random.default_rng(seed), invented("shop", seed=seed)
    is_on = (shop > 0) & (np.arange(len(shop)) > 21 * DAY)
    values = np.where(is_on, shop / 18, rng.normal(0.0033, 0.0003, len(shop)))
    np.testing.assert_array_equal(screened(values).values[:, 0], values)


def test_short_spells_of_a_register_are_no_load_though_they_recur():
    values, rows = invented("home"), AT + np.add.outer([0, 72, 144], np.arange(3)).ravel()
    values[rows] = 1000 + values.cumsum()[rows]
    assert np.flatnonzero(np.isnan(screened(values).values)).tolist() == rows.tolist()


def test_a_register_that_starts_from_zero_is_taken_out():
    values = invented("home")
    values[AT : AT + 2 * DAY] = values[AT : AT + 2 * DAY].cumsum()
    assert np.nanmax(screened(values).values) < 2 * invented("home").max()


def test_a_third_day_in_another_unit_does_not_cost_the_first_two():
    clean = invented("home")
    values = clean.copy()
    values[50:80] /= 1000
    np.testing.assert_array_equal(screened(values).values[:50, 0], clean[:50])


def test_a_forecast_is_degraded_when_an_older_run_stands_in_for_a_bad_one():
    frame = heated(30)
    issued = frame.index[:-12].repeat(12)
    valid = issued + pd.to_timedelta(np.tile(np.arange(1, 13), len(frame) - 12), "h")
    runs = pd.DataFrame({"issued": issued, "valid": valid, "Ta": frame["Ta"][valid].to_numpy()})
    runs.loc[runs["issued"] == issued[-1], "Ta"] = -99.0
    data = ofc.ForecastData(frame[["y"]][:-12]).with_forecasts(runs)
    fit = PLAIN.replace(inputs=INPUTS | {"Ta": "Ta"}, horizons=6).fit(data)
    assert fit.degraded.iloc[-1].all() and not fit.degraded.iloc[-2].any()
    assert fit.forecaster.predict()["degraded"].all()


def outdoors(first=8.0, days=40, seed=0):
    """An hourly temperature that stands at `first` just before the row AT."""
    rows = np.arange(days * DAY)
    noise = lfilter([0.5], [1, -0.98], np.random.default_rng(seed).normal(size=len(rows)))
    values = 3 * np.sin(rows * np.pi / 12) + noise
    return (values - values[AT - 1] + first).round(1)


@pytest.mark.parametrize("start", [5, 30, AT])
@pytest.mark.parametrize("code", [-99.9, -999.9, 999.9, 9999.9])
def test_codes_are_known_in_single_precision(code, start):
    values = outdoors()
    values[start : start + 300] = np.float32(code)
    found = screened(values, role=OBSERVED).values[:, 0]
    np.testing.assert_array_equal(np.isnan(found), values == np.float32(code))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("first", "scale", "offset"), [(3, 1.8, 32), (3.9, 1.8, 32), (3, 10, 0), (7, 10, 0)]
)
def test_fahrenheit_and_tenths_are_told_apart_near_freezing(first, scale, offset, seed):
    clean = outdoors(first, seed=seed)[: AT + 4 * DAY]
    values = np.r_[clean[:AT], scale * clean[AT:] + offset]
    assert screened(values, role=OBSERVED).values[:, 0] == pytest.approx(clean)


def test_a_mild_temperature_comes_back_from_tenths():
    clean = outdoors(4.0)
    values = np.r_[clean[: AT - 72], 10 * clean[AT - 72 : AT], clean[AT:]]
    assert screened(values, role=OBSERVED).values[:, 0] == pytest.approx(clean)


@pytest.mark.parametrize("day", [10, 20, 40])
def test_a_daily_temperature_may_change_to_fahrenheit_in_its_first_weeks(day):
    clean = outdoors(days=60).reshape(-1, DAY).mean(axis=1)
    values = np.r_[clean[:day], 1.8 * clean[day:] + 32]
    assert screened(values, 86_400, OBSERVED).values[:, 0] == pytest.approx(clean)


@pytest.mark.parametrize("rows", [1, 6])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1000, 0), (10, 0), (0.1, 0), (0.001, 0), (1.8, 32), (1, 273.15)]
)
def test_a_glitch_as_a_meter_is_swapped_does_not_hide_its_unit(scale, offset, rows):
    clean, role = (outdoors(), OBSERVED) if offset else (invented("office"), OUTPUT)
    values = np.r_[clean[:AT], 1e7 + np.arange(rows), scale * clean[AT + rows :] + offset]
    found = screened(values[: AT + 3 * DAY], role=role).values[:, 0]
    assert np.isnan(found[AT : AT + rows]).all()
    assert found[-DAY:] == pytest.approx(clean[AT + 2 * DAY : AT + 3 * DAY])


@pytest.mark.parametrize("days", [9, 33])
@pytest.mark.parametrize("factor", [1000, 10, 1, 0.1, 0.001])
def test_a_meter_may_come_back_from_weeks_of_silence_in_another_unit(factor, days):
    clean, end = invented("office", 34 + days), AT + days * DAY
    values = np.r_[clean[:AT], np.full(end - AT, np.nan), factor * clean[end:]]
    assert screened(values).values[-DAY:, 0] == pytest.approx(clean[-DAY:])


def test_a_high_reading_after_a_lump_is_no_second_lump():
    values = invented("home")
    values[AT - 6 : AT + 2] = [*[np.nan] * 6, values[AT - 6 : AT + 1].sum(), 3.0]
    assert np.flatnonzero(np.isnan(screened(values).values))[-1] == AT


def test_a_load_that_runs_longer_at_its_usual_power_is_not_stuck():
    is_on = np.isin(ROW % DAY, [2, 3]) | ((ROW >= AT) & (ROW < AT + 12))
    assert not np.isnan(screened(3.0 * is_on).values).any()


@pytest.mark.parametrize("days", [1, 2, 5])
@pytest.mark.parametrize("load", [100, 300, 1000])
def test_daily_rows_learn_a_weekly_load_on_a_small_standby(load, days):
    day = np.arange(90)
    values = np.where((day % 7 < days) & (day >= 21), load, 1.0)
    values *= np.random.default_rng(0).lognormal(0, 0.1, len(day))
    assert screened(values, 86_400).values[-21:, 0] == pytest.approx(values[-21:])
