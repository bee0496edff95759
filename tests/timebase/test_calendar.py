import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.timebase.calendar import Calendar, closures

PROFILE = ofc.ForecastModel("y", {"p": 'profile("daytype", rate=1)'}, 24)


def values(name, days, country=None, closed=None, **own):
    wall = pd.to_datetime(days).as_unit("s").astype(np.int64).to_numpy() + 3600
    own = {column: np.array(flags, dtype=float) for column, flags in own.items()}
    return Calendar(country, closures(closed)).values(name, wall, None, own).tolist()


@pytest.mark.parametrize(
    ("country", "kept", "worked"),
    [
        ("GB", ["2026-04-06", "2026-08-31"], ["2026-01-02", "2026-08-03"]),
        ("GB-SCT", ["2026-01-02", "2026-08-03"], ["2026-08-31"]),
        ("CH", ["2026-04-03", "2026-04-06", "2026-05-25"], ["2026-03-19"]),
        ("CA", ["2026-05-18", "2026-10-12"], ["2026-06-24"]),
        ("SE", ["2026-06-19", "2026-12-24", "2026-12-31"], ["2026-04-30", "2026-03-01"]),
        ("DE", ["2025-10-03"], ["2025-10-31", "2025-08-08"]),
        ("DE-Augsburg", ["2025-08-08"], []),
        ("de-AUGSBURG", ["2025-08-08"], []),
        ("us-ca", ["2026-03-31"], []),
    ],
)
def test_holidays(country, kept, worked):
    assert values("holiday", kept + worked, country) == [1] * len(kept) + [0] * len(worked)


@pytest.mark.parametrize("country", ["XX", "DE-Ausburg", "", "utils"])
def test_an_unknown_country_is_refused(country):
    with pytest.raises(ofc.OnlinefcError, match="Unknown country") as caught:
        values("holiday", ["2026-01-01"], country)
    assert caught.value.option == "country"


def test_weekends_follow_the_country_and_the_date():
    friday_to_sunday = ["2026-01-09", "2026-01-10", "2026-01-11"]
    assert values("weekend", friday_to_sunday, "IL") == [1, 1, 0]
    assert values("workday", friday_to_sunday, "IL") == [0, 0, 1]
    assert values("weekend", ["2021-01-08", *friday_to_sunday], "AE") == [1, 0, 1, 1]
    assert Calendar("IL").weekend(dt.date(2026, 1, 7)) == (4, 5)


def test_own_columns_win_over_the_country_and_closures_over_both():
    days = ["2026-04-02", "2026-04-03", "2026-04-04", "2026-04-07", "2026-04-08"]
    gap = np.nan
    assert values("workday", days, "DK") == [0, 0, 0, 1, 1]
    assert values("workday", days, "DK", holiday=[0, gap, 0, 1, gap]) == [1, 0, 0, 0, 1]
    assert values("workday", days, "DK", workday=[1, gap, 1, 0, gap]) == [1, 0, 1, 0, 1]
    closed = [("2026-04-04", "2026-04-07"), dt.date(2026, 4, 5)]
    assert values("workday", days, "DK", closed, workday=[1] * 5) == [1, 1, 0, 0, 1]
    assert values("holiday", days, None, closed) == [0, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("closed", "cause"),
    [
        (["01/02/2026"], "is not a date"),
        ([None], "is not a date"),
        (7, "is not a date"),
        (["2026-02-01 08:00"], "whole days"),
        ([("2026-02-03", "2026-02-01")], "a first day and then a last"),
        ([("2026-02-03",)], "a first day and then a last"),
        (("2026-02-01", "2026-02-09"), "two days or all between"),
    ],
)
def test_bad_closures_are_refused(closed, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        closures(closed)


def test_closures_take_every_kind_of_date():
    day = pd.Timestamp("2026-05-15", tz="Asia/Tokyo")
    for closed in (day, [day.date()], pd.DatetimeIndex([day]), np.array(["2026-05-15"], "M8[ns]")):
        assert closures(closed) == closures("2026-05-15")


def office(is_off):
    times = pd.date_range("2026-01-05", periods=24 * 35, freq="h", tz="UTC")
    off = np.asarray(is_off(times))
    return pd.DataFrame({"y": np.where(off, 1.0, 10.0)}, times), off


def assert_profile_is_exact(data):
    """From the third week, the profile a day ahead is the reading, if the day types are right."""
    expected = data.to_frame()["y"].shift(-24)
    found = PROFILE.transform(data, 24).iloc[:, 0]
    np.testing.assert_allclose(found.iloc[24 * 14 : -24], expected.iloc[24 * 14 : -24])


def odd_days(times):
    return ((times.day_of_week >= 5) & (times.day != 24)) | times.day.isin([21, 28, 29])


@pytest.mark.parametrize("known_ahead", [[], ["workday"]])
def test_day_types_follow_an_own_workday_column(known_ahead):
    frame, off = office(odd_days)
    assert_profile_is_exact(ofc.ForecastData(frame.assign(workday=~off), known_ahead=known_ahead))


def test_day_types_follow_an_own_holiday_column_the_country_and_closures():
    frame, _ = office(lambda t: t.day_of_week.isin([4, 5]) | t.day.isin([27, 28]))
    own = frame.assign(holiday=frame.index.day.isin([27, 28]))
    assert_profile_is_exact(ofc.ForecastData(own, country="IL"))
    data = ofc.ForecastData(frame, country="IL")
    data.layout = replace(data.layout, closed=closures([("2026-01-27", "2026-01-28")]))
    assert_profile_is_exact(data)


@pytest.mark.parametrize("known_ahead", [[], ["workday"]])
def test_day_types_that_come_in_updates_equal_one_fit(known_ahead, tmp_path):
    frame, off = office(odd_days)
    frame = frame.assign(workday=~off).iloc[: 24 * 24]
    frame.iloc[-30:, 0] = np.nan
    whole = PROFILE.fit(ofc.ForecastData(frame, known_ahead=known_ahead)).forecaster
    start = ofc.ForecastData(frame.iloc[:350], known_ahead=known_ahead)
    PROFILE.fit(start).forecaster.save(tmp_path / "state")
    pieces = ofc.load(tmp_path / "state")
    for first in range(350, len(frame), 17):
        pieces.update(frame.iloc[first : first + 17])
    pd.testing.assert_frame_equal(pieces.predict(), whole.predict())
    assert whole.predict()["mean"].iloc[-1] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("step", [None, "1d"])
@pytest.mark.parametrize("stamped", [None, "start"])
@pytest.mark.parametrize("known_ahead", [(), "holiday"])
def test_a_flag_under_a_date_covers_that_date(known_ahead, stamped, step, is_sparse):
    hours = pd.date_range("2026-03-09", periods=24 * 30, freq="h", tz="Europe/Copenhagen")
    frame = pd.DataFrame({"y": np.random.default_rng(0).uniform(1, 2, len(hours))}, hours)
    is_off = hours.day.isin([12, 30, 7])
    frame["holiday"] = np.where((hours.hour == 0) & (is_off | (not is_sparse)), is_off, np.nan)
    frame.loc[hours[0], "holiday"] = np.nan  # so that both grids begin at the first reading
    options = {"stamped": stamped, "step": step}
    own = ofc.ForecastData(frame, known_ahead=known_ahead, **options)
    closed = ofc.ForecastData(frame[["y"]], closed=hours[is_off].normalize(), **options)
    model = ofc.ForecastModel("y", {"work": "workday", "mu": "one()"}, 1)
    for measure in (
        lambda data: ofc.lm("y ~ workday", data).coefficients,
        lambda data: model.fit(data).forecaster.predict(),
    ):
        pd.testing.assert_frame_equal(measure(own), measure(closed))


def test_a_flag_beside_a_daily_counter_is_of_the_day_that_begins():
    days = pd.date_range("2026-03-09", periods=30)
    use = np.where(days.day == 12, 1.0, 10.0)
    frame = pd.DataFrame({"y": use.cumsum() - use + 100, "holiday": days.day == 12}, days)
    found = ofc.ForecastData(frame, counters="y").to_frame()
    assert found.loc[found["holiday"] == 1, "y"].tolist() == [1.0]
