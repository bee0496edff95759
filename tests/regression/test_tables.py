"""Tables as people have them: out of order, with gaps, and with their times in a column."""

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc

FORMULA = "y ~ lp(a, a1=0.9) + lag(a, '24h') + tday + mode"


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    times = pd.date_range("2024-03-25", periods=300, freq="h", tz="Europe/Copenhagen")
    table = pd.DataFrame(random.normal(size=(300, 2)), times, ["a", "y"])
    return table.assign(mode=random.choice(["on", "off"], 300), open=times.hour > 7)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f[::-1],
        lambda f: f.sample(frac=1, random_state=0),
        lambda f: f.reset_index(names="when"),
        lambda f: f.reset_index(names="when")[::-1].set_axis([0] * len(f)),
        lambda f: pd.concat([f, f[:1].set_axis(pd.DatetimeIndex([None], dtype=f.index.dtype))]),
        lambda f: f.convert_dtypes().astype({"mode": "category"})[::-1],
        ofc.ForecastData,
    ],
)
def test_filters_and_lags_follow_the_clock(frame, change):
    gappy = frame.drop(frame.index[100:130])
    a = gappy["a"]
    by_hand = gappy.assign(
        slow=a.ewm(alpha=0.1, adjust=False).mean(), before=a.shift(24, "h"), hour=a.index.hour
    )
    peer = ofc.lm("y ~ slow + before + hour + mode + open", by_hand)
    fit = ofc.lm(f"{FORMULA} + open", change(gappy))
    np.testing.assert_allclose(fit.coefficients, peer.coefficients)


def test_results_keep_the_tables_own_rows(frame):
    table = frame.tz_convert(None).reset_index(names="Date").astype({"Date": str})[::-1]
    fit = ofc.lm(FORMULA, table)
    assert fit.fitted.index.equals(table.index[:-24])
    np.testing.assert_allclose(fit.fitted[::-1], ofc.lm(FORMULA, frame.tz_convert(None)).fitted)


def test_shuffling_hides_no_correlation_of_the_residuals(frame):
    drifting = frame.assign(y=frame["y"].cumsum())
    fits = [ofc.lm("y ~ a", table) for table in (drifting, drifting.sample(frac=1, random_state=0))]
    assert fits[1].durbin_watson == pytest.approx(fits[0].durbin_watson)
    assert "too sure" in fits[1].summary()


def test_new_rows_take_their_place_among_the_fitted_ones(frame):
    test = frame.sample(60, random_state=0)
    fit = ofc.lm(FORMULA, frame.drop(test.index))
    whole = fit.predict(frame)
    assert whole["mean"].isna().sum() == 24
    pd.testing.assert_frame_equal(fit.predict(test), whole.loc[test.index])
    fit = ofc.lm(FORMULA, frame)
    np.testing.assert_allclose(fit.predict(frame[-3:].tz_convert("UTC"))["mean"], fit.fitted[-3:])
    assert fit.predict(frame[:0]).empty


def test_other_values_for_the_fitted_times_borrow_no_past(frame):
    other = frame[100:].assign(a=frame["a"] + 1)
    assert ofc.lm(FORMULA, frame).predict(other)["mean"].isna().sum() == 24


def test_rows_that_are_exported_twice_shift_no_lag(frame):
    twice = ofc.lm(FORMULA, pd.concat([frame[:200], frame[150:]]))
    lagged = twice.evaluate("lag(a, 24)")
    np.testing.assert_allclose(lagged, frame["a"].shift(24).loc[lagged.index])


@pytest.mark.parametrize("freq", ["MS", "D"])
def test_months_and_local_days_are_one_step_each(frame, freq):
    table = frame.set_axis(pd.date_range("2001-01-01", periods=300, freq=freq, tz="CET"))
    fit = ofc.lm("y ~ lag(a, 1)", table.drop(table.index[50:53]))
    assert fit.dropped == 2


def test_without_times_the_rows_stand_as_they_are(frame):
    table = frame.reset_index(drop=True)
    fit = ofc.lm("y ~ lp(a, a1=0.9) + lag(a, 2)", table[:200])
    assert fit.dropped == 2
    pd.testing.assert_frame_equal(fit.predict(table[200:]), fit.predict(table)[200:])


def test_what_a_filter_cannot_follow_is_refused(frame):
    with pytest.raises(ofc.OnlinefcError, match="one series at a time"):
        ofc.lm(FORMULA, pd.concat([frame, frame.assign(a=frame["a"] + 1)]))
    daily = ofc.lm("y ~ lp(a, a1=0.5)", frame[["a", "y"]].resample("D").mean())
    with pytest.raises(ofc.OnlinefcError, match="1d apart, and these are 1h"):
        daily.predict(frame)


def test_new_rows_may_be_a_mapping(frame):
    fit = ofc.lm("y ~ a + mode", frame)
    expected = fit.predict(pd.DataFrame({"a": [0, 5], "mode": "on"}))
    pd.testing.assert_frame_equal(fit.predict({"a": [0, 5], "mode": "on"}), expected)
    pd.testing.assert_frame_equal(fit.predict({"a": 0, "mode": "on"}), expected[:1])
    with pytest.raises(ofc.OnlinefcError, match="no table"):
        fit.predict({"a": [0, 5], "mode": ["on"]})


def test_holidays_need_a_country(frame):
    with pytest.raises(ofc.OnlinefcError, match="country"):
        ofc.lm("y ~ a + holiday", frame)
    assert "holiday" in ofc.lm("y ~ a + holiday", ofc.ForecastData(frame, country="DK")).summary()


@pytest.mark.parametrize(
    "columns",
    [
        lambda t: {"time": t.strftime("%d.%m.%Y %H:%M")},
        lambda t: {"Zeitpunkt": t.strftime("%m/%d/%y %I:%M %p")},
        lambda t: {"date": t.normalize(), "hour": t.hour},
        lambda t: {"Date": t.strftime("%Y-%m-%d"), "Time": t.strftime("%H:%M")},
        lambda t: {"year": t.year, "month": t.month, "day": t.day, "hour": t.hour},
        lambda t: {"start": t, "end": t + pd.Timedelta("1h")},
        lambda t: {"timestamp": t.as_unit("s").astype(int)},
        lambda t: {"when": t.to_period()},
    ],
)
def test_times_are_found_as_in_a_file(frame, columns):
    hours = frame.set_axis(pd.date_range("2024-01-01", periods=300, freq="h"))
    table = hours.assign(**columns(hours.index)).reset_index(drop=True)
    peer = ofc.lm(FORMULA, hours).coefficients
    np.testing.assert_allclose(ofc.lm(FORMULA, table[::-1]).coefficients, peer)


def test_times_that_cannot_order_the_rows_are_refused(frame):
    days = pd.date_range("2024-01-01", periods=12).repeat(24)
    with pytest.raises(ofc.OnlinefcError, match="one series at a time"):
        ofc.lm("y ~ lag(a, 1)", frame[:288].set_axis(days))
    one_day = frame[:24].reset_index(drop=True).assign(t=[f"1/2/2024 {h}:00" for h in range(24)])
    with pytest.raises(ofc.OnlinefcError, match="DatetimeIndex.*day or the month"):
        ofc.lm("y ~ lag(a, 1)", one_day)


@pytest.mark.parametrize("tz", [None, "UTC"])
def test_a_revised_row_counts_as_in_forecast_data(frame, tz, caplog):
    frame = frame.tz_convert(tz)
    revised = pd.concat([frame[:51], frame[50:51].assign(a=9.0), frame[51:]])
    fit = ofc.lm(FORMULA, revised)
    assert "The later row is used" in caplog.text
    peer = ofc.lm(FORMULA, ofc.ForecastData(revised))
    np.testing.assert_allclose(fit.coefficients, peer.coefficients)


@pytest.mark.parametrize("tz", [None, "Europe/Copenhagen"])
def test_daily_data_their_frame_and_plain_daily_means_agree(tz):
    starts = pd.date_range("2024-03-01", "2024-05-31 23:00", freq="h", tz=tz)
    a = np.random.default_rng(0).normal(size=len(starts))
    hours = pd.DataFrame({"a": a, "y": 2 * a + 5 * (starts.day_of_week >= 5)}, starts)
    data = ofc.ForecastData(hours, step="1d", stamped="start", country="DK")
    frame, means = data.to_frame(), hours.resample("D").mean()
    moved = frame.set_axis(frame.index - pd.DateOffset(days=1))
    for table in [data, frame, frame[5:].dropna(), frame.reset_index(), moved, means]:
        fit = ofc.lm("y ~ a + weekend + lp(a, a1=0.5)", table)
        np.testing.assert_allclose(fit.coefficients["estimate"], [0, 2, 5, 0], atol=1e-9)
        for new in (data, frame[-9:], means[-9:], means[-9:].tz_localize(None)):
            np.testing.assert_allclose(fit.predict(new)["mean"][-9:], means["y"][-9:])
    lagged = ofc.lm("y ~ lag(a, 1) + holiday", frame)
    np.testing.assert_allclose(lagged.predict(frame[-3:])["mean"], lagged.fitted[-3:])
    np.testing.assert_allclose(lagged.predict(means[-3:])["mean"], lagged.fitted[-3:])


@pytest.mark.parametrize("tz", ["Europe/London", "Asia/Tokyo", "Pacific/Auckland", "US/Pacific"])
def test_daily_rows_keep_their_days_in_another_zone_or_moved_and_sliced(tz):
    starts = pd.date_range("2024-03-01", "2024-05-31 23:00", freq="h", tz=tz)
    a = np.random.default_rng(0).normal(size=len(starts))
    hours = pd.DataFrame({"a": a, "y": 2 * a + 5 * (starts.day_of_week >= 5)}, starts)
    frame = ofc.ForecastData(hours, step="1d", stamped="start").to_frame()
    moved = frame.set_axis(frame.index - pd.DateOffset(days=1))
    whole = ofc.lm("y ~ a + weekend", frame)
    for table in [frame.tz_convert("UTC"), moved[20:], moved[20:].reset_index()]:
        fit = ofc.lm("y ~ a + weekend", table)
        np.testing.assert_allclose(fit.coefficients["estimate"], [0, 2, 5], atol=1e-9)
        np.testing.assert_allclose(fit.predict(frame)["mean"], frame["y"])
        np.testing.assert_allclose(whole.predict(table)["mean"], table["y"])


@pytest.mark.parametrize("words", [("Yes", "No"), ("Founders' Day", None), (True, None)])
def test_a_holiday_column_of_words_sets_the_workdays(words):
    days = pd.date_range("2024-03-04", periods=56)
    is_holiday = np.arange(56) % 14 == 2
    table = pd.DataFrame({"y": 5.0 * ((days.day_of_week < 5) & ~is_holiday)}, days)
    table["holiday"] = np.where(is_holiday, *words)
    fit = ofc.lm("y ~ workday", table)
    np.testing.assert_allclose(fit.coefficients["estimate"], [0, 5], atol=1e-9)


def test_the_repeated_autumn_hour_keeps_its_order(frame):
    times = pd.date_range("2024-10-26", periods=300, freq="15min", tz="CET").tz_localize(None)
    lagged = ofc.lm("y ~ lag(a, 2)", frame.set_axis(times)).evaluate("lag(a, 2)")
    np.testing.assert_allclose(lagged, frame["a"][:-2])


def test_new_rows_need_no_times_if_their_index_follows(frame):
    table = frame.reset_index(names="when")
    fit = ofc.lm("y ~ lp(a, a1=0.9) + lag(a, 2)", table[:200])
    pd.testing.assert_frame_equal(fit.predict(table[["a"]][200:]), fit.predict(table[200:]))
