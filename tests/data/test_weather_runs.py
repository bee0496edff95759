import numpy as np
import pandas as pd
import pytest
from oracles import building, hours

import onlinefc as ofc

START = pd.Timestamp("2021-01-01", tz="UTC")


def runs_of(points):
    """From (issued, valid, value), with times in hours."""
    issued, valid, values = np.array(points, dtype=float).T
    stamps = [START + pd.to_timedelta(times, unit="h") for times in (issued, valid)]
    return pd.DataFrame({"issued": stamps[0], "valid": stamps[1], "W": values})


def used(data, horizon, name="W"):
    return ofc.ForecastModel("y", {"u": name}, [horizon]).transform(data, horizon)["u"].to_numpy()


def test_each_row_uses_the_newest_run_issued_by_then_interpolated():
    rng = np.random.default_rng(0)
    runs = {
        i: (np.arange(0, 13, 3) + np.floor(i), rng.normal(size=5)) for i in (-2, 4.5, 4.75, 9, 30)
    }
    points = [(i, *point) for i, run in runs.items() for point in zip(*run, strict=True)]
    data = ofc.ForecastData(building(24)).with_forecasts(runs_of(rng.permutation(points)))
    assert len(data) == 31
    for horizon in (1, 2, 7):
        expected = np.full(31, np.nan)
        for issued, (valid, values) in runs.items():
            new = np.interp(np.arange(31) + horizon, valid, values, np.nan, np.nan)
            expected = np.where((np.arange(31) >= issued) & ~np.isnan(new), new, expected)
        np.testing.assert_allclose(used(data, horizon), expected)
        np.testing.assert_allclose(data.to_frame()[f"W.k{horizon}"], expected)
        np.testing.assert_allclose(used(data.between(data.index[10]), horizon), expected[11:])


def test_a_missing_forecast_is_the_newest_earlier_one_for_the_same_time():
    frame = building(20, horizons=4)
    gaps = frame.copy()
    gaps.iloc[10:13, 2:] = np.nan
    found = used(ofc.ForecastData(gaps), 2, "F")
    np.testing.assert_array_equal(found[10:13], [*frame.iloc[9][["F.k3", "F.k4"]], np.nan])


def test_a_forecast_wins_over_the_measured_value():
    frame = building(12).rename(columns={"Ta": "W"})
    runs = runs_of([(5, 6, 10.0), (5, 7, 11.0)])
    expected = frame["W"].shift(-1).to_numpy().copy()
    expected[5:7] = 10, 11
    data = ofc.ForecastData(frame, known_ahead=["W"]).with_forecasts(runs)
    np.testing.assert_array_equal(used(data, 1), expected)


def test_a_code_for_no_data_in_a_run_is_not_interpolated():
    runs = runs_of([(0, 0, 1), (0, 2, 3), (0, 4, -9999), (0, 6, 7), (0, 8, 9)])
    data = ofc.ForecastData(building(8)).with_forecasts(runs)
    np.testing.assert_array_equal(used(data, 1), [2, 3, np.nan, np.nan, np.nan, 7, 8, 9])


def test_hourly_runs_give_daily_data_the_mean_of_each_day():
    runs = runs_of([(0, hour, hour) for hour in range(1, 55)])
    data = ofc.ForecastData(building(4, freq="D")).with_forecasts(runs)
    np.testing.assert_array_equal(used(data, 1), [12.5, 36.5, np.nan, np.nan])


def test_local_valid_times_pass_through_the_repeated_hour():
    index = hours(8, "2026-10-25", "Europe/Copenhagen")
    local = index.tz_localize(None)
    runs = pd.DataFrame({"issued": local[0], "valid": local, "W": np.arange(8.0)})
    data = ofc.ForecastData(building(8).set_axis(index)).with_forecasts(runs)
    np.testing.assert_array_equal(used(data, 1)[:7], np.arange(1, 8))


def test_a_delayed_forecast_is_used_once_it_is_due():
    frame = building(20, horizons=4)
    found = used(ofc.ForecastData(frame, delay={"F": 2}), 1, "F")
    np.testing.assert_array_equal(found, frame["F.k3"].shift(2))


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        (runs_of([(0, 1, 1)]).rename(columns={"valid": "valid_time"}), "Did you mean 'valid_time'"),
        (runs_of([(0, 1, 1), (0, 1, 2)]).assign(station=["A", "B"]), "Select one 'station'"),
        (runs_of([(0, 100_000, 1)]), "400 days"),
        (runs_of([(500_000, 500_001, 1)]), "limit for a gap"),
        (runs_of([(0, 1, 1)]).drop(columns="W"), "no column of numbers"),
    ],
)
def test_bad_runs_are_refused(runs, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        ofc.ForecastData(building(8)).with_forecasts(runs)


@pytest.mark.parametrize("absent", [[], [1, 2], [24], [7]])
def test_a_day_with_a_few_hours_absent_is_still_a_mean_or_a_sum(absent):
    leads = [lead for lead in range(1, 25) if lead not in absent]
    runs = runs_of([(0, lead, 10 - 8 * np.cos(2 * np.pi * lead / 24)) for lead in leads])
    hourly = building(73).rename(columns={"Ta": "W"})
    for sums, expected in [([], 10), (["W"], 240)]:
        data = ofc.ForecastData(hourly, step="1d", sums=sums, known_ahead=["W"])
        assert used(data.with_forecasts(runs), 1)[0] == pytest.approx(expected, rel=0.07)


def test_a_date_is_the_same_day_in_the_runs_as_in_the_rows():
    frame = building(10, freq="D").rename(columns={"Ta": "W"})
    runs = runs_of([(0, 24 * day, value) for day, value in enumerate(frame["W"])])
    data = ofc.ForecastData(frame, stamped="start", known_ahead=["W"])
    np.testing.assert_array_equal(used(data.with_forecasts(runs), 1), used(data, 1))


def test_resampling_keeps_forecasts_that_were_issued_within_the_interval():
    frame = building(73, horizons=60)
    frame.loc[frame.index.hour != 6, "F.k1":] = np.nan
    expected = frame.loc[frame.index[6], "F.k19":"F.k42"].mean()
    assert used(ofc.ForecastData(frame, step="1d"), 1, "F")[1] == pytest.approx(expected)
