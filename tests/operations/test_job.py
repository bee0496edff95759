import logging
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from operations.jobs import (
    INPUTS,
    MODEL,
    ZONE,
    assert_same,
    building,
    one_fit,
    weather_runs,
    write,
    write_job,
)
from operations.stores import contents, sql, store_in

import onlinefc as ofc
from onlinefc.operations import open_store, run_job
from onlinefc.operations.sources import file_reader as reading
from onlinefc.transforms import TRANSFORMS

pytestmark = pytest.mark.usefixtures("each_store")


def latest(job, **options):
    result = run_job(job, "latest", **options)
    assert not result.errors
    return result.forecasts


@pytest.mark.parametrize("delivery", ["rewritten", "appended", "replaced", "rolling", "added"])
def test_hour_by_hour_across_the_autumn_change_equals_one_fit(tmp_path, delivery):
    frame, job = building(), write_job(tmp_path, data="readings*.csv")
    path = tmp_path / "readings.csv"
    write(frame[:335], path)
    latest(job)
    for stop in range(336, 345):
        if delivery == "appended":
            write(frame[stop - 1 : stop], path, mode="a", header=False)
        else:
            first = {"rewritten": 0, "rolling": stop - 3}.get(delivery, stop - 1)
            write(frame[first:stop], tmp_path / f"readings{stop * (delivery == 'added') or ''}.csv")
        assert_same(latest(job), one_fit(frame[:stop]))


def test_starts_and_ends_one_row_at_a_time(tmp_path):
    frame, job = building(), write_job(tmp_path)
    starts = frame.index.tz_localize(None)
    table = frame.assign(start=starts, end=starts + pd.Timedelta("1h"))
    for first, stop in [(0, 337), *((row, row + 1) for row in range(337, 342))]:
        table[first:stop].to_csv(tmp_path / "readings.csv", index=False)
        assert_same(latest(job), one_fit(frame[:stop].shift(freq="1h")))


def test_an_appended_file_is_read_from_where_it_ended(tmp_path, monkeypatch):
    frame, job = building(300), write_job(tmp_path)
    write(frame[:299], tmp_path / "readings.csv")
    latest(job)
    sizes, read = [], reading.read_table
    monkeypatch.setattr(
        reading, "read_table", lambda f, **o: sizes.append(len(f.getvalue())) or read(f, **o)
    )
    write(frame, tmp_path / "readings.csv")
    assert_same(latest(job), one_fit(frame))
    assert len(sizes) == 1 and sizes[0] < 100


def test_an_appended_file_with_a_title_is_read_whole(tmp_path):
    frame, job = building(300), write_job(tmp_path)
    for stop in (298, 299, 300):
        text = "Customer,17,north\n\n" + frame[:stop].tz_localize(None).to_csv()
        (tmp_path / "readings.csv").write_text(text)
        assert_same(latest(job), one_fit(frame[:stop]))


def test_running_twice_changes_no_byte(tmp_path):
    frame, job = building(), write_job(tmp_path)
    write(frame, tmp_path / "readings.csv")
    for at in (frame.index[380], "latest"):
        first, stored = run_job(job, at), contents(tmp_path)
        (tmp_path / "readings.csv").touch()
        pd.testing.assert_frame_equal(run_job(job, at).forecasts, first.forecasts)
        assert contents(tmp_path) == stored


def test_late_revised_and_missing_readings(tmp_path):
    frame, job = building(), write_job(tmp_path)
    early = frame[:390].drop(frame.index[350:360])
    early.iloc[300, 0] += 5
    write(early, tmp_path / "readings.csv")
    latest(job)
    write(
        frame[290:].assign(Ta=frame["Ta"].mask(frame.index < frame.index[320])),
        tmp_path / "readings.csv",
    )
    assert_same(latest(job), one_fit(frame))


def test_a_revision_stands_when_a_new_option_has_every_file_read_again(tmp_path):
    frame, job = building(), write_job(tmp_path, data="*.csv")
    write(frame.assign(load=frame["load"] + 5 * (np.arange(400) == 390)), tmp_path / "readings.csv")
    latest(job)
    write(frame[390:391], tmp_path / "corrections.csv")
    assert_same(latest(job), one_fit(frame))
    job = write_job(tmp_path, data=[{"path": "*.csv", "decimal": "."}])
    assert_same(latest(job), one_fit(frame))


def test_readings_that_are_too_late_wait_for_a_refit(tmp_path, caplog):
    frame, job = building(700), write_job(tmp_path)
    write(frame.drop(frame.index[100:110]), tmp_path / "readings.csv")
    before = latest(job)
    write(frame, tmp_path / "readings.csv")
    pd.testing.assert_frame_equal(latest(job), before)
    assert "--refit" in caplog.text
    assert_same(latest(job, refit=True), one_fit(frame))


def test_it_catches_up_after_most_of_a_year(tmp_path):
    frame, job = building(6000), write_job(tmp_path)
    write(frame[:300], tmp_path / "readings.csv")
    latest(job)
    frame = frame.drop(frame.index[300:5500])
    write(frame, tmp_path / "readings.csv")
    assert_same(latest(job), one_fit(frame))


def test_it_forecasts_from_now_unless_the_data_are_too_old(tmp_path):
    now = pd.Timestamp.now("UTC").floor("h")
    frame = building(300, start=(now - pd.Timedelta(hours=303)).tz_localize(None), tz="UTC")
    write(frame, tmp_path / "readings.csv")
    table = run_job(write_job(tmp_path, tz="UTC")).forecasts
    assert table["time"][0] > now and table["degraded"].all()
    result = run_job(write_job(tmp_path, tz="UTC", max_age="3h"))
    assert result.forecasts.empty and "too old" in result.errors[0]


def test_at_uses_nothing_later_with_delay_and_runs(tmp_path):
    frame = building()
    runs = weather_runs(frame)
    write(frame, tmp_path / "readings.csv")
    runs.to_csv(tmp_path / "runs.csv", index=False)
    options = {"known_ahead": ["Ta"], "delay": {"load": "24h"}}
    job = write_job(tmp_path, runs="runs.csv", **options)
    data = ofc.ForecastData(frame, **options).with_forecasts(runs)
    for at in frame.index[[300, 301, 307, 339, 340, 399, 390]]:
        assert_same(run_job(job, at).forecasts, one_fit(data, at))
    assert "moved on" in run_job(job, frame.index[10]).errors[0]


def test_weather_runs_arrive_in_files_of_their_own(tmp_path):
    frame = building()
    runs = weather_runs(frame).rename(columns={"issued": "Run", "Ta": "temp"})
    job = write_job(
        tmp_path, runs={"path": "runs/*.csv", "issued": "run", "rename": {"temp": "Ta"}}
    )
    (tmp_path / "runs").mkdir()
    for stop in (380, 384, 385, 386, 400):
        write(frame[["load"]][:stop], tmp_path / "readings.csv")
        issued = runs[runs["Run"] <= frame.index[stop - 1]]
        for number, (_, run) in enumerate(issued.groupby("Run")):
            if not (path := tmp_path / f"runs/{number}.csv").exists():
                run.to_csv(path, index=False)
        issued = issued.set_axis(["issued", "valid", "Ta"], axis=1)
        data = ofc.ForecastData(frame[["load"]][:stop]).with_forecasts(issued)
        assert_same(latest(job), one_fit(data))


def test_quarter_hours_split_between_runs_are_added_up(tmp_path):
    frame, job = building(1000, freq="15min"), write_job(tmp_path, step="1h", sums="load")
    for first, stop in [(0, 990), (990, 991), (991, 994), (994, 997)]:
        write(frame[first:stop], tmp_path / "readings.csv")
        expected = one_fit(ofc.ForecastData(frame[:stop], step="1h", sums=["load"]))
        assert_same(latest(job), expected)


def test_a_counter_goes_on_from_one_file_to_the_next(tmp_path):
    frame, job = building(300), write_job(tmp_path, counters="load")
    counted = frame.assign(load=frame["load"].cumsum().round(3))
    for first, stop in [(0, 297), (297, 298), (298, 300)]:
        write(counted[first:stop], tmp_path / "readings.csv")
        table = latest(job)
    frame.iloc[0, 0] = np.nan
    assert_same(table, one_fit(frame))


@pytest.mark.parametrize("kind", ["finer", "coarser", "coarser and known ahead"])
def test_files_of_different_steps_are_joined(tmp_path, kind):
    fine = building(1201, freq="15min")
    if kind == "finer":
        meter, weather = fine[["load"]][::4], fine[["Ta"]]
        joined = meter.join(weather.resample("1h", closed="right", label="right").mean())
    else:
        meter, weather = fine[["load"]], fine[["Ta"]][::4]
        joined = meter.join(weather)
        joined = joined.ffill() if kind == "coarser" else joined.bfill()
    ahead = ["Ta"] * ("ahead" in kind)
    files = ["readings.csv", {"path": "weather.csv", "tz": "UTC", "decimal": ","}]
    job = write_job(tmp_path, data=files, known_ahead=ahead)
    for stop in meter.index[[-7, -6, -3, -1]]:
        write(meter[:stop], tmp_path / "readings.csv")
        write(weather[:stop].tz_convert("UTC"), tmp_path / "weather.csv", sep=";", decimal=",")
        table = latest(job)
    with open_store(job) as store:
        stored = store.data().to_frame()
    np.testing.assert_allclose(stored.loc[joined.index], joined)
    expected = one_fit(ofc.ForecastData(stored, known_ahead=ahead))
    assert_same(table, expected)


@pytest.mark.parametrize("options", [{"step": "1d", "sums": ["load"]}, {"stamped": "start"}])
def test_the_job_equals_read_csv(tmp_path, options):
    frame = building(24 * 60 + 1).assign(mode=lambda f: np.where(f["Ta"] > 8, "warm", "cold"))
    model = MODEL | {"inputs": {"a": "factor(mode)", "b": "weekend", "c": "Ta"}}
    job = write_job(tmp_path, model=model, **options)
    for stop in (1400, 1441):
        write(frame[:stop], tmp_path / "readings.csv")
        data = ofc.read_csv(tmp_path / "readings.csv", tz=ZONE, **options)
        assert_same(latest(job), one_fit(data, model=model))


def test_it_remembers_which_comes_first_of_day_and_month(tmp_path):
    frame, job = building(24 * 22, start="2025-01-12"), write_job(tmp_path)
    for part in (frame[:-24], frame[-24:]):
        write(part, tmp_path / "readings.csv", date_format="%m/%d/%Y %H:%M")
        table = latest(job)
    assert_same(table, one_fit(frame))
    later = building(24, start="2025-02-03")
    write(later, tmp_path / "readings.csv", date_format="%m/%d/%Y %H:%M")
    assert_same(latest(job), one_fit(pd.concat([frame, later])))


def test_a_new_model_is_fitted_on_the_stored_history(tmp_path, caplog):
    frame = building()
    for part in (frame[:399], frame[399:]):
        write(part, tmp_path / "readings.csv")
        latest(write_job(tmp_path))
    model = MODEL | {"horizons": 3, "inputs": INPUTS | {"Ta": "Ta"}}
    assert_same(latest(write_job(tmp_path, model=model)), one_fit(frame, model=model))
    assert "fitting anew" in caplog.text
    broken = MODEL | {"inputs": {"wind": "wind"}}
    assert "wind" in run_job(write_job(tmp_path, model=broken), "latest").errors[0]
    assert_same(latest(write_job(tmp_path)), one_fit(frame))


def test_rows_are_kept_until_there_are_enough(tmp_path):
    frame, job = building(60), write_job(tmp_path)
    write(frame[:5], tmp_path / "readings.csv")
    assert "too few rows" in run_job(job, "latest").errors[0]
    write(frame[5:], tmp_path / "readings.csv")
    assert_same(latest(job), one_fit(frame))


def test_a_corrected_zone_reads_the_files_again_or_says_that_it_cannot(tmp_path):
    frame = building(300, start="2025-01-01")
    write(frame, tmp_path / "readings.csv")
    latest(write_job(tmp_path, tz="UTC"))
    assert_same(latest(write_job(tmp_path)), one_fit(frame))
    write(frame[-5:], tmp_path / "readings.csv")
    with pytest.raises(ofc.OnlinefcError, match="no longer reach back"):
        latest(write_job(tmp_path, tz="UTC"))
    assert_same(latest(write_job(tmp_path)), one_fit(frame))


@pytest.mark.parametrize(
    ("stamp", "message"),
    [
        ("2099-01-01 00:00", "no rows from"),
        ("2025-10-25 03:20", "off its grid"),
        ("2025-13-45 1", "not a time"),
    ],
)
def test_a_bad_stamp_is_refused_and_a_corrected_file_mends_it(tmp_path, stamp, message):
    frame, job = building(300), write_job(tmp_path)
    path = tmp_path / "readings.csv"
    write(frame[:290], path)
    latest(job)
    path.write_text(frame.tz_localize(None).to_csv() + f"{stamp},1,1\n")
    for _ in range(2):
        result = run_job(job, "latest")
        assert message in result.errors[0] and "readings.csv" in result.errors[0]
        assert_same(result.forecasts, one_fit(frame[:290]))
    write(frame, path)
    assert_same(latest(job), one_fit(frame))


def test_forecasts_are_read_back_with_their_readings(tmp_path):
    frame, job = building(), write_job(tmp_path)
    write(frame, tmp_path / "readings.csv")
    for at in frame.index[394:]:
        run_job(job, at)
    expected = ofc.ForecastModel(**MODEL).fit(frame).to_long([80, 95])
    expected = expected[expected["issued"] >= frame.index[394]].reset_index(drop=True)
    with open_store(store_in(tmp_path)) as store:
        pd.testing.assert_frame_equal(store.forecasts().drop(columns="series"), expected)
        assert len(store.forecasts(start=frame.index[397], end=frame.index[398])) == 6
        errors = (expected["reading"] - expected["forecast"]).dropna()
        assert store.scores().loc["", "mae"] == pytest.approx(errors.abs().mean())
        assert store.status().loc["", "issued"] == frame.index[-1]
        assert store.fit().score == pytest.approx(ofc.ForecastModel(**MODEL).fit(frame).score)


def test_a_second_forecast_from_one_time_is_kept_beside_the_first(tmp_path):
    frame, job = building(), write_job(tmp_path)
    tables = []
    for part in (frame[:-1], frame):
        write(part, tmp_path / "readings.csv")
        tables.append(run_job(job, frame.index[-1]).forecasts["mean"].tolist())
    with open_store(job) as store:
        assert store.forecasts()["forecast"].tolist() == tables[1] != tables[0]
        assert store.forecasts(revisions=True)["forecast"].tolist() == tables[0] + tables[1]


def test_retention(tmp_path, caplog):
    frame, job = building(24 * 500, start="2024-01-01"), write_job(tmp_path, keep="1d")
    for stop in (-26, -25, -2, -1):
        write(frame[:stop], tmp_path / "readings.csv")
        table = latest(job)
    assert_same(table, one_fit(frame[:-1]))
    assert not caplog.text
    with open_store(job) as store:
        assert list(store.forecasts()["issued"].unique()) == list(frame.index[[-26, -3, -2]])
        assert 400 * 24 <= len(store.data()) <= 407 * 24 + 26


def test_a_plugin_beside_the_job(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setitem(TRANSFORMS, "twice", None)
    sys.modules.pop("doubling", None)
    source = """
from dataclasses import dataclass, replace
import onlinefc as ofc

@ofc.register("twice")
@dataclass(frozen=True)
class Twice(ofc.Transform):
    def apply(self, x, state, context):
        return replace(x, values=2 * x.values), state
"""
    (tmp_path / "doubling.py").write_text(source)
    frame = building()
    write(frame, tmp_path / "readings.csv")
    model = MODEL | {"inputs": INPUTS | {"Ta": "twice(lp(Ta, a1=0.8))"}}
    job = write_job(tmp_path, plugins=["doubling"], model=model)
    assert_same(latest(job), one_fit(frame))
    (tmp_path / "doubling.py").write_text(source + "\n")
    with caplog.at_level(logging.WARNING):
        latest(job)
    assert "fitting anew" in caplog.text


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_a_file_that_is_not_our_store_is_left_alone(tmp_path, kind):
    job, path = write_job(tmp_path, store="store.sqlite"), tmp_path / "store.sqlite"
    write(building(), tmp_path / "readings.csv")
    if kind == "text":
        path.write_text("Not a database. " * 100)
    else:
        if kind == "newer":
            latest(job)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript("CREATE TABLE mine (x); PRAGMA user_version = 3")
    before = path.read_bytes()
    with pytest.raises(ofc.OnlinefcError, match="Upgrade" if kind == "newer" else "not a store"):
        latest(job)
    assert path.read_bytes() == before


def test_a_damaged_state_is_reported_and_refitted_on_request(tmp_path):
    frame, job = building(), write_job(tmp_path)
    write(frame, tmp_path / "readings.csv")
    latest(job)
    sql(tmp_path, "UPDATE states SET state = substr(state, 1, 5000)")
    assert "--refit" in run_job(job, "latest").errors[0]
    assert_same(latest(job, refit=True), one_fit(frame))


def test_auto_chooses_again_while_the_history_is_short(tmp_path):
    frame, job = building(), write_job(tmp_path, model={"output": "load", "horizons": 3})
    for stop, chosen_on in [(100, 100), (150, 100), (340, 340), (400, 340)]:
        write(frame[:stop], tmp_path / "readings.csv")
        model = ofc.auto(frame[:chosen_on], "load", 3)
        assert_same(latest(job), model.fit(frame[:stop]).forecaster.predict([80, 95]))


def test_start_stamps_of_the_meter_do_not_move_the_weather_runs(tmp_path):
    frame = building(start="2025-01-10")
    runs = weather_runs(frame)
    write(frame[["load"]].shift(-1, freq="h"), tmp_path / "meter.csv")
    write(frame[["Ta"]], tmp_path / "weather.csv")
    runs.to_csv(tmp_path / "runs.csv", index=False)
    files = [{"path": "meter.csv", "stamped": "start"}, {"path": "weather.csv"}]
    job = write_job(tmp_path, data=files, runs="runs.csv", known_ahead=["Ta"])
    expected = one_fit(ofc.ForecastData(frame, known_ahead=["Ta"]).with_forecasts(runs))
    assert_same(ofc.run_job(job, "latest").forecasts, expected)
