"""A job whose files, meters or job file change under it."""

import gc
import sqlite3

import pandas as pd
import pytest
from operations.jobs import INPUTS, MODEL, assert_same, building, one_fit, write, write_job
from operations.stores import contents

import onlinefc as ofc
from onlinefc.operations.config.job_file import read_job

pytestmark = pytest.mark.usefixtures("each_store")


def latest(job):
    result = ofc.run_job(job, "latest")
    assert not result.errors
    return result.forecasts


@pytest.mark.parametrize("stamped", ["end", "start"])
def test_a_meter_goes_from_hours_to_quarters(tmp_path, caplog, stamped):
    quarters = building(4 * 330, freq="15min")[["load"]]
    side = "right" if stamped == "end" else "left"
    quarters = quarters.shift(int(stamped == "end"), freq="15min")
    hours = quarters.resample("1h", closed=side, label=side).sum()
    model = MODEL | {"inputs": {"AR": "AR([0])", "mu": "one()"}}
    job = write_job(tmp_path, model=model, step="1h", sums="load", stamped=stamped)
    write(hours[:300], tmp_path / "readings.csv")
    latest(job)
    for first, stop in [(300, 301), (301, 302), (302, 303), (303, 329), (329, 330)]:
        write(quarters[4 * first : 4 * stop], tmp_path / "readings.csv")
        expected = one_fit(ofc.ForecastData(hours[:stop], stamped=stamped), model=model)
        table = latest(job)
        # How long the newest start-stamped reading is shows only once the new pace is steady.
        if stamped == "end" or stop > 302:
            assert_same(table, expected)
    assert caplog.messages == ["The step of load changed: fitting anew."]


def test_a_renamed_column_keeps_its_history(tmp_path, caplog):
    frame = building().rename(columns={"Ta": "temperature"})
    first = MODEL | {"inputs": INPUTS | {"Ta": "temperature"}}
    write(frame[:390], tmp_path / "readings.csv")
    latest(write_job(tmp_path, model=first))
    write(frame[390:], tmp_path / "readings.csv")
    job = write_job(tmp_path, rename={"temperature": "Ta"})
    assert_same(latest(job), one_fit(building()))
    assert "The columns changed (Ta, temperature)" in caplog.text
    with ofc.open_store(job) as store:
        assert set(store.data().variables) == {"load", "Ta"}


def test_a_supplier_changes_its_header(tmp_path):
    frame = building()
    write(frame[:380].rename(columns={"load": "kWh"}), tmp_path / "readings.csv")
    job = write_job(tmp_path, rename={"kWh": "load"})
    latest(job)
    for part in (frame[380:390], frame[390:]):
        write(part.rename(columns={"load": "Energy"}), tmp_path / "readings.csv")
        ofc.run_job(job, "latest")
    assert_same(latest(write_job(tmp_path, rename={"Energy": "load"})), one_fit(frame))


def test_two_columns_of_one_name_are_renamed_apart(tmp_path):
    frame = building()
    frame.iloc[100:110, 1] = float("nan")
    for name in frame:
        write(frame[name].rename("value"), tmp_path / f"{name}.csv")
    with pytest.raises(ofc.OnlinefcError, match="a column of its own"):
        latest(write_job(tmp_path, data=["load.csv", "Ta.csv"], model={"output": "value"}))
    files = [{"path": f"{name}.csv", "rename": {"value": name}} for name in frame]
    assert_same(latest(write_job(tmp_path, data=files)), one_fit(frame))


def test_a_trial_uses_the_stored_history_and_leaves_the_store_alone(tmp_path):
    frame, job = building(), write_job(tmp_path)
    write(frame[:390], tmp_path / "readings.csv")
    latest(job)
    write(frame[390:], tmp_path / "readings.csv")
    stored = contents(tmp_path)
    assert_same(read_job(job).forecast("latest").forecasts, one_fit(frame))
    assert len(read_job(job).data()) == len(frame)
    assert contents(tmp_path) == stored


def test_an_error_page_in_place_of_a_shared_file_is_reported(tmp_path):
    frame, job = building(), write_job(tmp_path, data=["meters/{series}.csv", "weather.csv"])
    write(frame[["load"]], tmp_path / "meters/a.csv")
    write(frame[["Ta"]], tmp_path / "weather.csv")
    latest(job)
    (tmp_path / "weather.csv").write_text("Service unavailable\n")
    result = ofc.run_job(job, "latest")
    assert "weather.csv" in result.errors[0]
    assert_same(result.forecasts, one_fit(frame), "a")
    with ofc.open_store(job) as store:
        assert "weather.csv" in store.status().loc["a", "error"]
    (tmp_path / "weather.csv").write_text("time,Ta\n")
    latest(job)


def test_settings_for_a_misspelt_series_are_pointed_out(tmp_path, caplog):
    write(building(), tmp_path / "London.csv")
    latest(write_job(tmp_path, data="{series}.csv", own={"london": {"tz": "Europe/London"}}))
    assert "Did you mean 'London'?" in caplog.text


def test_a_leap_into_the_future_past_accept_late_is_refused(tmp_path):
    now = pd.Timestamp.now("UTC").floor("h")
    frame = building(300, start=(now - pd.Timedelta(hours=299)).tz_localize(None), tz="UTC")
    job = write_job(tmp_path, tz="UTC", accept_late="2d")
    write(frame, tmp_path / "readings.csv")
    latest(job)
    write(frame[-1:].shift(5, freq="D"), tmp_path / "readings.csv")
    result = ofc.run_job(job, "latest")
    assert "too far in the future" in result.errors[0]
    assert_same(result.forecasts, one_fit(frame))


def test_a_fleet_that_is_dropped_closes_its_store():
    fleet = ofc.Fleet()
    execute = fleet._database.execute
    del fleet
    gc.collect()
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        execute("SELECT 1")


def test_its_own_forecasts_are_not_taken_for_data(tmp_path):
    frame, job = building(), write_job(tmp_path, data="*.csv")
    write(frame, tmp_path / "readings.csv")
    latest(job).to_csv(tmp_path / "forecast.csv", index=False)
    result = ofc.run_job(job, "latest")
    assert "forecast.csv is a table of forecasts" in result.errors[0]
    assert_same(result.forecasts, one_fit(frame))


def test_a_job_that_becomes_a_fleet_no_longer_reports_its_one_series(tmp_path):
    write(building(), tmp_path / "readings.csv")
    latest(write_job(tmp_path))
    job = write_job(tmp_path, data="{series}.csv")
    latest(job)
    with ofc.open_store(job) as store:
        assert list(store.status().index) == ["readings"]
