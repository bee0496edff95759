import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import building, hours

import onlinefc as ofc

ZONE = "Europe/Copenhagen"


def assert_gridded_as(data, frame):
    found = data.to_frame()
    assert list(found.index) == list(frame.index)
    np.testing.assert_allclose(found[frame.columns], frame)


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["min", "15min", "h", "6h"]),
    st.sampled_from(["s", "ns"]),
)
def test_missing_repeated_shuffled_and_jittered_rows_are_gridded(seed, step, unit):
    rng = np.random.default_rng(seed)
    frame = building(200, freq=step, start="2021-03-27 00:07")
    kept = np.r_[0, 199, np.flatnonzero(rng.random(200) < 0.8)]
    messy = frame.iloc[rng.permutation(np.r_[kept, kept[:30]])]
    jitter = pd.to_timedelta(rng.integers(-4, 5, len(messy)), unit="s")
    messy = messy.set_axis((messy.index + jitter).as_unit(unit))
    before = messy.copy()
    assert_gridded_as(ofc.ForecastData(messy), frame.iloc[np.unique(kept)].reindex(frame.index))
    pd.testing.assert_frame_equal(messy, before)


@pytest.mark.parametrize("start", ["2026-03-28", "2026-10-24"])
@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize("order", ["ascending", "descending", "sorted", "sent twice"])
def test_local_stamps_across_a_change_of_clock(start, step, order):
    frame = building(200, start=start, tz=ZONE, freq=step)
    local = frame.tz_localize(None)
    local = {
        "ascending": local,
        "descending": local[::-1],
        "sorted": local.sort_index(kind="stable"),
        "sent twice": pd.concat([local, local]),
    }[order]
    assert_gridded_as(ofc.ForecastData(local, tz=ZONE), frame)


@pytest.mark.parametrize("zone", [ZONE, "America/Santiago", "Australia/Lord_Howe"])
def test_years_of_local_stamps(zone):
    frame = building(60_000, tz=zone, freq="30min")
    assert_gridded_as(ofc.ForecastData(frame.tz_localize(None), tz=zone), frame)


def test_the_hour_that_spring_skips_may_be_an_empty_row_but_not_a_reading():
    frame = building(6, start="2026-03-29", tz=None)
    with pytest.raises(ofc.OnlinefcError, match="clocks in Europe/Copenhagen skip"):
        ofc.ForecastData(frame, tz=ZONE)
    frame.iloc[2] = np.nan
    np.testing.assert_array_equal(ofc.ForecastData(frame, tz=ZONE).to_frame(), frame.dropna())


@pytest.mark.parametrize(
    ("stamps", "zone"),
    [
        (["2026-01-01 01:00", "2026-01-01 02:00"], "UTC"),
        (["2026-01-01T01:00:00Z", "2026-01-01T02:00:00Z"], "UTC"),
        (["2026-01-01T02:00+01:00", "2026-01-01T03:00+01:00"], "UTC+01:00"),
        (["2026-01-01T02:00+01:00", "2026-01-01T04:00+02:00"], "UTC"),
        (hours(2, "2026-01-01 02:00", ZONE), ZONE),
        (hours(2, "2026-01-01 02:00", ZONE).to_pydatetime(), ZONE),
    ],
)
def test_stamps_keep_their_own_zone(stamps, zone):
    data = ofc.ForecastData(pd.DataFrame({"when": stamps, "y": [1, 2]}), time="when")
    assert (data.tz, data.index[0]) == (zone, pd.Timestamp("2026-01-01 01:00Z"))


@pytest.mark.parametrize("zone", [ZONE, "America/Santiago"])
def test_a_daily_step_follows_local_midnights(zone):
    frame = building(400, tz=None, freq="D")
    index = ofc.ForecastData(frame, tz=zone).index
    assert list(index.date) == list(frame.index.date)
    assert (index.hour == 0).sum() >= 399


def test_of_two_rows_the_later_wins_but_erases_nothing(caplog):
    frame = building(10)
    again = frame.iloc[[3]].assign(y=99.0, Ta=np.nan)
    found = ofc.ForecastData(pd.concat([frame, again])).to_frame()
    assert tuple(found.iloc[3]) == (99, frame["Ta"].iloc[3])
    assert "later row is used" in caplog.text


def test_cells_of_other_types_are_numbers_or_missing(caplog):
    frame = building(4).assign(
        y=[1, np.inf, -np.inf, 2],
        a=pd.array([1, None, 3, 4], dtype="Int64"),
        b=[True, False, True, True],
        c=["1.5", "n/a", "", "2"],
    )
    expected = [[1, 1, 1, 1.5], [np.nan, np.nan, 0, np.nan], [np.nan, 3, 1, np.nan], [2, 4, 1, 2]]
    np.testing.assert_array_equal(ofc.ForecastData(frame).to_frame()[[*"yabc"]], expected)
    assert "1 cell(s) of 'c'" in caplog.text


def test_later_changes_to_the_frame_do_not_reach_the_data():
    values = np.ones((1, 5))
    data = ofc.ForecastData(pd.DataFrame(values.T, hours(5), ["y"], copy=False))
    values[:] = 2
    assert (data.to_frame()["y"] == 1).all()


def test_resampling_averages_and_adds_and_an_incomplete_sum_is_missing():
    frame = building(40, freq="15min", start="2026-01-01 00:15")
    frame.iloc[5] = np.nan
    bins = frame.resample("h", closed="right", label="right")
    expected = pd.DataFrame({"y": bins["y"].sum(min_count=4), "Ta": bins["Ta"].mean()})
    late = frame.set_axis(frame.index + pd.Timedelta(seconds=2))
    assert_gridded_as(ofc.ForecastData(late, step="1h", sums=["y"]), expected)
    early = frame.shift(-1, freq="15min")
    assert_gridded_as(ofc.ForecastData(early, step="1h", sums=["y"], stamped="start"), expected)


@pytest.mark.parametrize("seconds", [10, 30, 90])
def test_rows_seconds_apart_can_be_summed(seconds):
    start = pd.Timestamp("2026-01-01") + pd.Timedelta(seconds=seconds)
    frame = pd.DataFrame({"y": seconds}, hours(7200 // seconds, start, freq=f"{seconds}s"))
    assert list(ofc.ForecastData(frame, step="1h", sums="y").to_frame()["y"]) == [3600, 3600]


def test_daily_sums_have_23_hours_when_the_day_has():
    frame = pd.DataFrame({"y": 1.0}, hours(71, "2026-03-28 01:00", ZONE))
    assert list(ofc.ForecastData(frame, step="1d", sums="y").to_frame()["y"]) == [24, 23, 24]


def test_irregular_rows_are_averaged_only_when_a_step_is_given():
    seconds = np.random.default_rng(0).integers(0, 86_400, 300)
    frame = building(300).set_axis(pd.to_datetime(seconds, unit="s", utc=True))
    expected = frame.resample("h", closed="right", label="right").mean()
    assert_gridded_as(ofc.ForecastData(frame, step="1h"), expected)
    with pytest.raises(ofc.OnlinefcError, match="step="):
        ofc.ForecastData(frame)


def test_resampled_forecast_columns_count_in_the_new_step():
    frame = building(12, horizons=5, start="2026-01-01 01:00")
    found = ofc.ForecastData(frame, step="2h").to_frame()
    assert list(found) == ["y", "Ta", "F.k1", "F.k2"]
    np.testing.assert_allclose(found["F.k2"], frame[["F.k3", "F.k4"]].mean(axis=1)[1::2])


def test_start_stamps_move_on_and_a_period_excludes_its_start():
    frame = building(10, tz=ZONE)
    assert_gridded_as(ofc.ForecastData(frame, stamped="start"), frame.shift(1, freq="h"))
    assert_gridded_as(
        ofc.ForecastData(frame).between("2021-01-01 02:00", frame.index[5]), frame[3:6]
    )


def stray(frame):
    return pd.concat([frame, frame[-1:].set_axis(hours(1, "2091-01-01"))])


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (stray, {}, "limit for a gap"),
        (lambda f: pd.concat([f, f + 1]), {}, "several series"),
        (lambda f: f[:0], {}, "no rows"),
        (lambda f: f[:1], {}, "too few"),
        (lambda f: f.set_axis(hours(len(f), freq="7D")), {}, "minute to a day"),
        (lambda f: f.reset_index(drop=True), {}, "DatetimeIndex"),
        (lambda f: f.set_axis(["y", "y"], axis=1), {}, "Two columns"),
        (lambda f: f.assign(d=f.index.strftime("%d-%m-%Y %H:%M")), {"time": "d"}, "read_csv"),
        (lambda f: f.assign(d=range(len(f))), {"time": "d"}, "are numbers"),
        (lambda f: f.assign(d=f.index.where(f.index.hour != 3)), {"time": "d"}, "no time stamp"),
        (lambda f: "readings.csv", {}, "DataFrame.*read_csv"),
        (None, {"time": "when"}, "Unknown time column"),
        (None, {"tz": "Europe/Kopenhagen"}, "Europe/Copenhagen"),
        (None, {"country": "Atlantis"}, "Unknown country"),
        (None, {"known_ahead": ["ta"]}, "Did you mean 'Ta'"),
        (None, {"delay": {"y": "two days"}}, "not a duration"),
        (None, {"delay": {"Ta": 1}, "known_ahead": ["Ta"]}, "both"),
        (None, {"step": "1M"}, "not a duration"),
        (None, {"stamped": "middle"}, "stamped"),
    ],
)
def test_bad_data_is_refused_with_its_cause(change, options, cause):
    frame = building(30)
    with pytest.raises(ofc.OnlinefcError, match=cause):
        ofc.ForecastData(change(frame) if change else frame, **options)


def test_arguments_may_be_of_numpys_and_pandas_types():
    frame = building(30).assign(notes=[[1]] * 30)
    delay = {"y": np.timedelta64(4, "h")}
    data = ofc.ForecastData(
        frame, step=pd.offsets.Hour(2), known_ahead=frame.columns[1:], delay=delay
    )
    assert (data.step, data.layout.delay) == (pd.Timedelta("2h"), {"y": 2})
    assert len(ofc.ForecastData(frame.reset_index().set_axis(range(4), axis=1))) == 30


def test_a_series_and_an_index_with_levels_are_tables():
    frame = building(10)
    assert_gridded_as(ofc.ForecastData(frame["y"]), frame[["y"]])
    assert_gridded_as(ofc.ForecastData(frame.assign(id="a").set_index("id", append=True)), frame)
    arrow = frame.rename_axis("t").reset_index().convert_dtypes(dtype_backend="pyarrow")
    assert_gridded_as(ofc.ForecastData(arrow.set_index("t")), frame)


def test_the_positions_of_a_switch_are_text():
    frame = building(6).assign(fan=["1", "2", "off"] * 2, kw=["1.5", "2", "off"] * 2)
    found = ofc.ForecastData(frame).to_frame()
    assert found["fan"].tolist() == ["1", "2", "off"] * 2
    np.testing.assert_array_equal(found["kw"], [1.5, 2, np.nan] * 2)


@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize("order", [1, -1])
def test_ends_that_are_stamped_on_the_clock_that_they_began_on(step, order):
    frame = building(40, start="2026-10-25", tz=ZONE, freq=step)
    length = frame.index[1] - frame.index[0]
    stamps = (frame.index - length).tz_localize(None) + length
    assert_gridded_as(ofc.ForecastData(frame.set_axis(stamps)[::order], tz=ZONE), frame)


def test_several_series_are_refused_with_the_column_that_tells_them_apart():
    frame = building(10).assign(unit="kWh")
    with pytest.raises(ofc.OnlinefcError, match="told apart by 'meter'.*stacked="):
        ofc.ForecastData(pd.concat([frame.assign(meter="a"), frame.assign(meter="b")]))


def test_runs_with_their_times_swapped_are_refused():
    frame = building(10)
    runs = pd.DataFrame({"valid": frame.index[0], "issued": frame.index, "F": 1.0})
    with pytest.raises(ofc.OnlinefcError, match="swapped"):
        ofc.ForecastData(frame).with_forecasts(runs)
