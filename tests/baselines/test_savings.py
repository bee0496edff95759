"""Savings on buildings whose true use is known, and on real meters with no retrofit."""

import numpy as np
import pandas as pd
import pytest
from buildings import office
from scipy import stats

import onlinefc as ofc

NEW_YEAR = "2023-01-01"
PERIODS = {"baseline": ("2022-01-01", NEW_YEAR), "reporting": (NEW_YEAR, "2024-01-01")}


@pytest.fixture(scope="module")
def before():
    return office()


@pytest.fixture(scope="module")
def after(before):
    return before.assign(load=before["load"] * np.where(before.index > NEW_YEAR, 0.8, 1))


@pytest.fixture(scope="module")
def result(after):
    return ofc.savings(after, "load", **PERIODS)


def during(frame, start, end):
    return (frame.index > start) & (frame.index <= end)


def test_a_known_saving_is_found(before, after, result):
    truth = (before["load"] - after["load"]).sum()
    assert result.avoided == pytest.approx(truth, rel=0.03)
    assert result.share == pytest.approx(0.2, abs=0.006)
    assert 0 < result.interval[0] < result.ashrae_interval[0] < result.avoided < result.interval[1]
    assert result.avoided == pytest.approx((result.predicted - result.metered).sum())
    assert len(result.predicted) == 8760
    errors = result.predicted.to_numpy() / before["load"].to_numpy()[8760:] - 1
    assert errors.std() < 0.05  # the noise is 0.042
    assert result.checks["passed"].all()
    assert "Use fell" in result.summary()


def test_tables_add_up(result):
    for by, rows in {"day": 365, "week": 53, "month": 12, "quarter": 4, "year": 1}.items():
        table = result.table(by)
        assert len(table) == rows
        assert table["avoided"].sum() == pytest.approx(result.avoided)
    last = result.cumulative().iloc[-1]
    assert last.tolist() == pytest.approx([result.avoided, *result.interval])


def test_the_prediction_never_reads_the_reporting_period(before, result):
    assert ofc.savings(before, "load", **PERIODS).predicted.equals(result.predicted)


def test_units_and_steps_do_not_matter(after, result):
    other = after.assign(Ta=after["Ta"] * 1.8 + 32, load=after["load"] * 1000)
    assert ofc.savings(other, "load", **PERIODS).interval == pytest.approx(
        1000 * np.array(result.interval)
    )
    daily = ofc.ForecastData(after, step="1d", sums=["load"])
    assert ofc.savings(daily, "load", **PERIODS).interval == pytest.approx(result.interval)
    quarters = after.resample("15min").bfill().assign(load=lambda f: f["load"] / 4)
    assert ofc.savings(quarters, "load", **PERIODS).share == pytest.approx(result.share, abs=1e-3)


def test_a_change_of_clock_loses_no_row(after):
    data = ofc.ForecastData(after.tz_localize("UTC"), tz="America/New_York")
    found = ofc.savings(data, "load", **PERIODS)
    assert found.predicted.notna().all()
    assert found.table("day")["days"].iloc[:-1].eq(1).all()


def test_ashrae_interval_follows_the_formula(after):
    daily = ofc.ForecastData(after, step="1d", sums=["load"])
    found = ofc.savings(daily, "load", **PERIODS)
    days = found.days.query("period == 'baseline'")
    errors = days["metered"] - days["predicted"]
    rho, cv_rmse = errors.autocorr(), found.checks.loc["cv_rmse", "value"]
    effective = 365 * (1 - rho) / (1 + rho)
    share = 1.26 * stats.t.ppf(0.95, 340) * cv_rmse * np.sqrt((1 + 2 / effective) / effective)
    reach = found.ashrae_interval[1] - found.avoided
    assert reach == pytest.approx(share * found.predicted.sum(), rel=1e-3)


@pytest.mark.parametrize("value", [np.nan, 0, 3.0, -9999])
@pytest.mark.parametrize("end", ["2023-02-03", "2023-06-01"])
def test_gaps_and_dropouts_are_no_saving(before, value, end):
    frame = before.assign(load=before["load"].mask(during(before, "2023-02-01", end), value))
    found = ofc.savings(frame, "load", **PERIODS)
    assert abs(found.share) < 0.01
    assert found.total["days"] == pytest.approx(365 - during(before, "2023-02-01", end).sum() / 24)
    assert found.checks.loc["reporting_missing", "passed"] == (end == "2023-02-03")


def test_scattered_zeros_and_a_catch_up_are_left_out(before):
    load = before["load"].mask(np.random.default_rng(0).random(len(before)) < 0.06, 0)
    out = during(before, "2023-03-01", "2023-03-09")
    load[out], load["2023-03-09 01:00"] = 0, before["load"][out].sum()
    assert abs(ofc.savings(before.assign(load=load), "load", **PERIODS).share) < 0.01


def test_a_change_of_unit_is_no_saving(before, caplog):
    later = before.index > "2023-05-01"
    frame = before.assign(
        load=before["load"].mask(later, before["load"] / 1000),
        Ta=before["Ta"].mask(later, before["Ta"] * 1.8 + 32),
    )
    assert abs(ofc.savings(frame, "load", **PERIODS).share) < 0.01
    assert "'load' changes its unit on 2023-05-01" in caplog.text


def test_a_first_week_in_another_unit_does_not_set_the_unit(after, result):
    load = after["load"].mask(after.index < "2022-01-08", after["load"] / 1000)
    found = ofc.savings(after.assign(load=load), "load", **PERIODS)
    assert found.avoided == pytest.approx(result.avoided, rel=0.01)


def test_a_deep_saving_is_kept(before):
    load = before["load"] * np.where(before.index > NEW_YEAR, 0.1, 1)
    found = ofc.savings(before.assign(load=load), "load", **PERIODS)
    assert found.share == pytest.approx(0.9, abs=0.01)
    assert found.total["days"] == 365


def test_a_dropout_in_the_baseline_does_not_lower_it(before):
    load = before["load"].mask(during(before, "2022-10-01", "2022-10-25"), 0)
    assert abs(ofc.savings(before.assign(load=load), "load", **PERIODS).share) < 0.01


@pytest.mark.parametrize("is_off", [lambda t: t.hour < 5, lambda t: t.day_of_week >= 5])
def test_switching_off_on_a_schedule_is_a_saving(before, is_off):
    load = before["load"].mask((before.index > NEW_YEAR) & is_off(before.index), 0)
    found = ofc.savings(before.assign(load=load), "load", **PERIODS)
    assert found.avoided == pytest.approx((before["load"] - load).sum(), rel=0.05)


def test_a_boiler_that_rests_in_summer_is_no_dropout(before):
    load = (13 - before["Ta"].rolling(24, 1).mean()).clip(lower=0)
    found = ofc.savings(before.assign(load=load), "load", **PERIODS)
    assert found.total["days"] > 360
    assert abs(found.share) < 0.02
    assert found.predicted.min() >= 0


def test_weather_that_the_baseline_never_saw_is_not_predicted(before, caplog):
    summer = ("2022-06-01", "2022-09-01")
    found = ofc.savings(before, "load", baseline=summer, reporting=PERIODS["reporting"])
    assert found.predicted["2023-01"].isna().all()
    assert found.predicted.min() > 0
    assert found.interval[0] < 0 < found.interval[1]
    assert not found.checks.loc["weather_range", "passed"]
    assert "could not be predicted" in caplog.text
    with pytest.raises(ofc.OnlinefcError, match="same seasons"):
        ofc.savings(before, "load", baseline=summer, reporting=(NEW_YEAR, "2023-01-20"))


def test_a_change_within_the_baseline_is_flagged(before):
    load = before["load"] * np.where(before.index > "2022-08-10", 0.75, 1)
    found = ofc.savings(before.assign(load=load), "load", **PERIODS)
    checks = found.checks
    assert found.interval[0] < 0  # the fall came before the reporting period
    assert checks.index[~checks["passed"]].tolist() == ["baseline_change"]
    assert "2022-08-10" in checks.loc["baseline_change", "note"]


def test_use_in_normal_weather(result):
    normal = office(365, seed=5, noise=0)
    found = result.normalised(normal["Ta"])
    assert found["baseline"] == pytest.approx(normal["load"].sum(), rel=0.01)
    assert found["share"] == pytest.approx(0.2, abs=0.01)
    with pytest.raises(ofc.OnlinefcError, match="unit"):
        result.normalised(normal["Ta"] * 1.8 + 32)
    with pytest.raises(ofc.OnlinefcError, match="cover a year"):
        result.normalised(normal["Ta"][:2000])


def test_a_typical_year_from_an_epw_file(after, result, tmp_path):
    normal = office(365, seed=5)["Ta"].shift(-1, "h")
    lines = [
        f"{1990 + t.month},{t.month},{t.day},{t.hour + 1},60,?9,{x},0" for t, x in normal.items()
    ]
    path = tmp_path / "site.epw"
    path.write_text("\n".join(["LOCATION,Århus", *["COMMENTS"] * 7, *lines]), encoding="latin-1")
    expected = result.normalised(normal.resample("D").mean().shift(365, "D"))
    assert result.normalised(path).tolist() == pytest.approx(expected.tolist())
    with pytest.raises(ofc.OnlinefcError, match="unit"):
        ofc.savings(after.assign(Ta=after["Ta"] * 1.8 + 32), "load", **PERIODS).normalised(path)


def test_an_open_end_stops_with_the_readings(after):
    frame = after.assign(load=after["load"].where(during(after, "2022-01-10", "2023-06-01")))
    found = ofc.savings(frame, "load", baseline=(None, NEW_YEAR), reporting=(NEW_YEAR, None))
    assert found.days.index[[0, -1]].equals(pd.to_datetime(["2022-01-10", "2023-05-31"]))
    assert found.checks["passed"].all()


def test_without_weather_the_calendar_serves_and_a_check_says_so(after):
    found = ofc.savings(after[["load"]], "load", **PERIODS)
    assert found.share == pytest.approx(0.2, abs=0.04)
    assert not found.checks.loc["weather_range", "passed"]


def test_a_meter_that_exports(before):
    load = before["load"] - 36 - 5 * (before.index > NEW_YEAR)
    found = ofc.savings(before.assign(load=load), "load", **PERIODS)
    assert found.avoided == pytest.approx(5 * 8760, rel=0.05)


def test_a_constant_meter():
    frame = office(120).assign(load=2.0)
    found = ofc.savings(frame, "load", baseline=(None, "2022-03-15"), reporting="2022-03-15")
    assert found.avoided == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("periods", "message"),
    [
        ({"reporting": ("2022-12-01", None)}, "overlap, from 2022-12-01 to 2022-12-31"),
        ({"reporting": ("2025-01-01", None)}, "reporting period holds no rows"),
        ({"baseline": (None, "2022-01-10")}, "has 9 whole days"),
        ({"baseline": (None, "soon")}, "not a time"),
    ],
)
def test_bad_periods_are_named(before, periods, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.savings(before, "load", **PERIODS | periods)


def test_intervals_hold_zero_on_real_meters_with_no_retrofit(shared):
    scores = []
    for name, rows in pd.read_parquet(shared / "data/corpus/placebo.parquet").groupby("series"):
        frame = rows.set_index("time")[["load", "Ta"]]
        data = ofc.ForecastData(frame, tz="Europe/London", country="GB", stamped="start")
        split = f"{int(name[-4:]) + 1}-01-01"
        found = ofc.savings(data, "load", baseline=(None, split), reporting=(split, None))
        low, high = np.array(found.interval) / found.total["metered"]
        scores.append((low <= 0 <= high, high - low + 20 * max(0, low, -high)))
    coverage, score = np.mean(scores, axis=0)
    assert 0.85 <= coverage <= 0.97
    assert score < 0.38


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_the_level_at_which_the_baseline_ended_is_partly_kept_and_told(before, result, factor):
    load = before["load"] * np.where(before.index > "2022-07-01", factor, 1)
    found = ofc.savings(before.assign(load=load), "load", **PERIODS)
    # The year's average is 5% from the later level.
    assert abs(found.share) < 0.035
    assert 0.015 < found.adjustment * np.sign(factor - 1) < 0.05
    assert found.adjustment_note in found.summary()
    assert found.normalised(before["Ta"])["share"] == pytest.approx(found.share, abs=0.01)
    assert abs(result.adjustment) < 0.005
    assert not result.adjustment_note


def test_the_interval_of_a_summer_baseline_allows_for_unknown_heating():
    frame = office(heating=8)
    summer = ("2022-06-01", "2022-09-01")
    low, high = ofc.savings(frame, "load", baseline=summer, reporting=(NEW_YEAR, None)).interval
    assert low < 0 < high
