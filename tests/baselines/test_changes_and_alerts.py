"""Changes and faults put into a building whose true use is known."""

import numpy as np
import pandas as pd
import pytest
from buildings import office

import onlinefc as ofc


@pytest.fixture(scope="module")
def year():
    return office(365)


def altered(frame, start, days, *, factor=1.0, added=0.0):
    end = pd.Timestamp(start) + pd.Timedelta(days=days)
    inside = (frame.index > start) & (frame.index <= end)
    return frame.assign(load=frame["load"].mask(inside, frame["load"] * factor + added))


@pytest.mark.parametrize("seed", range(3))
def test_weather_is_no_change_and_no_fault(seed):
    frame = office(500, seed, heating=4)
    assert ofc.changes(frame, "load").empty
    assert ofc.alerts(frame, "load")["alert"].abs().mean() < 0.01


def test_changes_are_dated_and_sized(year):
    frame = altered(altered(year, "2022-04-12", 999, factor=0.75), "2022-09-20", 999, factor=1.2)
    found = ofc.changes(frame, "load")
    assert found["date"].tolist() == [pd.Timestamp("2022-04-12"), pd.Timestamp("2022-09-20")]
    assert found["size"].tolist() == pytest.approx([-0.25, 0.2], abs=0.03)
    assert found["before"][0] == pytest.approx(24 * year["load"].mean(), rel=0.03)


@pytest.mark.parametrize(("days", "factor"), [(10, 0.5), (60, 0), (60, np.nan)])
def test_a_short_spell_or_a_dropout_is_no_change(year, days, factor):
    assert ofc.changes(altered(year, "2022-05-02", days, factor=factor), "load").empty


def test_a_fault_stays_flagged_until_it_ends(year):
    found = ofc.alerts(altered(year, "2022-10-03", 12, added=14), "load")
    flagged = found[found["alert"] != 0]
    assert flagged.index.equals(pd.date_range("2022-10-03", periods=12))
    assert (flagged["since"] == "2022-10-03").all()
    assert flagged["total_excess"].tolist() == pytest.approx(flagged["excess"].cumsum().tolist())
    assert flagged["total_excess"].iloc[-1] == pytest.approx(14 * 24 * 12, rel=0.1)
    assert not found["new_normal"].any()


@pytest.mark.parametrize("factor", [0, 0.1, 0.5])
def test_too_little_is_flagged(year, factor):
    found = ofc.alerts(altered(year, "2022-11-07", 7, factor=factor), "load")
    assert found["alert"]["2022-11-06":"2022-11-14"].tolist() == [0, *[-1] * 7, 0]


@pytest.mark.parametrize("days", [1, 5])
def test_a_tenfold_use_is_a_fault_and_a_code_is_not(year, days):
    frame = altered(year, "2022-11-07", days, factor=10)
    frame.loc["2022-08-03 10:00", "load"] = 999999
    found = ofc.alerts(frame, "load")
    assert found.index[found["alert"] != 0].equals(pd.date_range("2022-11-07", periods=days))


def test_a_lasting_change_becomes_the_new_normal(year):
    found = ofc.alerts(altered(year, "2022-06-06", 999, added=14), "load")
    assert found.index[found["alert"] != 0].equals(pd.date_range("2022-06-06", periods=21))
    assert found.index[found["new_normal"]].tolist() == [pd.Timestamp("2022-06-26")]


def test_only_the_past_is_used_and_today_waits(year):
    frame = altered(year, "2022-05-02", 30, added=14)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03)
    whole = ofc.alerts(frame, "load")
    for end in ("2022-02-10", "2022-05-05", "2022-05-25"):
        part = ofc.alerts(frame[: f"{end} 20:00"], "load")
        assert part.index[-1] == pd.Timestamp(end) - pd.Timedelta(days=1)
        pd.testing.assert_frame_equal(part, whole.iloc[: len(part)])


def test_gaps_raise_no_alert_and_end_no_fault(year):
    frame = altered(
        altered(year, "2022-03-07", 3, factor=np.nan), "2022-04-05 06:00", 0.5, factor=0
    )
    frame = altered(altered(frame, "2022-10-03", 7, added=14), "2022-10-05", 1, factor=np.nan)
    found = ofc.alerts(frame, "load")
    assert found.index[found["alert"] != 0].equals(pd.date_range("2022-10-03", periods=7))
    assert found["since"].nunique() == 1


def test_units_do_not_matter_and_daily_rows_serve(year):
    frame = altered(year, "2022-10-03", 7, added=14)
    found = ofc.alerts(frame, "load")
    other = ofc.alerts(frame.assign(Ta=frame["Ta"] * 1.8 + 32, load=frame["load"] / 1000), "load")
    assert other["expected"].tolist() == pytest.approx(found["expected"] / 1000, nan_ok=True)
    for data in (ofc.ForecastData(frame, step="1d", sums=["load"]), frame[["load"]]):
        assert (ofc.alerts(data, "load")["alert"]["2022-10-03":"2022-10-09"] == 1).all()


def test_a_holiday_is_no_fault(year):
    frame = year.copy()
    frame.loc["2022-05-26 09:00":"2022-05-26 18:00", "load"] -= 25
    for country in (None, "DK"):
        assert (
            ofc.alerts(ofc.ForecastData(frame, country=country), "load")["alert"]["2022-05-26"] == 0
        )


def test_too_little_data(year):
    assert not ofc.alerts(year[:200], "load")["alert"].any()
    with pytest.raises(ofc.OnlinefcError, match="takes 56 days"):
        ofc.changes(year[:200], "load")


def test_a_stuck_load_is_found_in_a_first_heating_season():
    frame = office(365, heating=6)
    added = 0.4 * frame["load"].mean()
    for start in ("2022-02-07", "2022-03-02", "2022-03-26"):
        alert = ofc.alerts(altered(frame, start, 7, added=added), "load")["alert"]
        assert (alert[start:][:7] == 1).all()


def test_a_history_that_starts_in_summer_learns_the_heating():
    frame = office(550, heating=6)["2022-07-01":]
    found = ofc.alerts(frame.assign(load=(frame["load"] - 15).clip(0)), "load")
    assert found["alert"].abs().mean() < 0.04


@pytest.mark.parametrize("factor", [0.6, 0.75])
def test_a_lasting_fall_is_no_holiday_and_outlasts_the_weekend(year, factor):
    found = ofc.alerts(altered(year, "2022-11-02", 999, factor=factor), "load")
    assert found.index[found["alert"] == -1].equals(pd.date_range("2022-11-02", periods=21))
    assert found["new_normal"].sum() == 1


@pytest.mark.parametrize(("start", "factor"), [("2022-03-07", 1.4), ("2022-10-10", 0.6)])
def test_a_fault_of_two_weeks_is_no_change(year, start, factor):
    assert ofc.changes(altered(year, start, 14, factor=factor), "load").empty


@pytest.mark.parametrize("function", [ofc.alerts, ofc.changes])
def test_an_empty_temperature_is_named(year, function):
    with pytest.raises(ofc.OnlinefcError, match="'Ta' has no readings"):
        function(year.assign(Ta=np.nan), "load")
