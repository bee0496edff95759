import pandas as pd
import pytest
from operations.jobs import (
    assert_same,
    building,
    long_table,
    one_fit,
    weather_runs,
    write,
    write_job,
)

import onlinefc as ofc
from onlinefc.operations.sources import file_reader as reading

pytestmark = pytest.mark.usefixtures("each_store")


@pytest.mark.parametrize("order", ["time", "series", "newest first"])
@pytest.mark.parametrize("piece", [900, 2000, 5003])
def test_a_long_file_is_read_in_pieces(tmp_path, monkeypatch, order, piece):
    monkeypatch.setattr(reading, "PIECE_BYTES", piece)
    frames = {name: building(seed=seed) for seed, name in enumerate("ab")}
    table = long_table(frames)
    table = table.sort_values("meter", kind="stable") if order == "series" else table
    write(table[::-1] if order == "newest first" else table, tmp_path / "readings.csv")
    result = ofc.run_job(write_job(tmp_path, series="meter"), "latest")
    for name, frame in frames.items():
        assert_same(result.forecasts, one_fit(frame), name)


def test_a_warning_names_its_line_and_is_given_once(tmp_path, caplog):
    frame, job = building(300).astype(object), write_job(tmp_path)
    frame.iloc[297, 0] = "fault"
    path = tmp_path / "readings.csv"
    for stop in (296, 298, 299, 300):
        write(frame[:stop], path)
        assert not ofc.run_job(job, "latest").errors
    write(frame.assign(Ta=1.0), path)
    ofc.run_job(job, "latest")
    assert caplog.text.count("'fault', on line 299") == 1


def test_a_later_file_shows_day_from_month_for_an_earlier_one(tmp_path):
    frame = building(72, start="2025-03-11")
    for day in range(3):
        write(frame[24 * day :][:24], tmp_path / f"{day}.csv", date_format="%d/%m/%Y %H:%M")
    result = ofc.run_job(write_job(tmp_path, data="*.csv"), "latest")
    assert not result.errors
    assert_same(result.forecasts, one_fit(frame))


def test_each_series_file_keeps_its_own_order_of_day_and_month(tmp_path):
    frame, job = building(24 * 23, start="2025-01-12"), write_job(tmp_path, data="{series}.csv")
    for part in (frame[:-24], frame[-24:]):
        write(part, tmp_path / "uk.csv", date_format="%d/%m/%Y %H:%M")
        write(part, tmp_path / "us.csv", date_format="%m/%d/%Y %H:%M")
        result = ofc.run_job(job, "latest")
    for name in ("uk", "us"):
        assert_same(result.forecasts, one_fit(frame), name)


def test_columns_of_forecasts_and_a_horizon_that_is_added_later(tmp_path):
    frame = building(300)
    wide = pd.DataFrame({f"Ta.k{k}": frame["Ta"].shift(-k) + k / 8 for k in range(1, 8)})
    wide = wide.ffill().assign(load=frame["load"])
    wide.iloc[:298, 6] = wide.iloc[299, 5] = float("nan")
    job = write_job(tmp_path)
    for part in (wide[:297].drop(columns="Ta.k7"), wide[297:298], wide[298:299], wide[299:]):
        write(part, tmp_path / "readings.csv")
        result = ofc.run_job(job, "latest")
    assert_same(result.forecasts, one_fit(wide))


def test_weather_that_outlasts_the_readings_is_pointed_out(tmp_path, caplog):
    frame = building(300)
    frame.iloc[-12:, 0] = float("nan")
    write(frame, tmp_path / "readings.csv")
    ofc.run_job(write_job(tmp_path), "latest")
    assert "known_ahead" in caplog.text


def test_runs_that_stop_coming_are_pointed_out_although_measurements_go_on(tmp_path, caplog):
    frame = building(300)
    write(frame, tmp_path / "readings.csv")
    weather_runs(frame[:250]).to_csv(tmp_path / "runs.csv", index=False)
    ofc.run_job(write_job(tmp_path, runs="runs.csv", known_ahead="Ta"), "latest")
    assert "The newest run of 'Ta' is 53h old." in caplog.text


@pytest.mark.parametrize("mode", ["a", "w"])
def test_the_new_lines_of_many_files_are_read_together(tmp_path, monkeypatch, mode):
    frames = {name: building(345, seed=seed) for seed, name in enumerate("abc")}
    job, reads, read = write_job(tmp_path, data="{series}.csv"), [], reading.read_table
    monkeypatch.setattr(reading, "read_table", lambda *a, **k: reads.append(1) or read(*a, **k))
    for first, stop in [(0, 337), *((row, row + 1) for row in range(337, 345))]:
        for name, frame in frames.items():
            header = mode == "w" or not first
            options = {"mode": mode, "header": header, "sep": ";", "decimal": ","}
            write(frame[first:stop], tmp_path / f"{name}.csv", **options)
        reads.clear()
        result = ofc.run_job(job, "latest")
    assert len(reads) == 1
    for name, frame in frames.items():
        assert_same(result.forecasts, one_fit(frame), name)


def test_local_stamps_that_are_taken_for_utc_are_pointed_out(tmp_path, caplog):
    in_tokyo = pd.Timestamp.now("Asia/Tokyo").floor("h").tz_localize(None)
    frame = building(300, start=in_tokyo - pd.Timedelta(hours=299), tz="Asia/Tokyo")
    write(frame, tmp_path / "readings.csv")
    result = ofc.run_job(write_job(tmp_path, tz=None))
    assert not len(result.forecasts) and "needs their zone" in result.errors[0]
    ofc.run_job(write_job(tmp_path, tz="UTC"))
    assert "Check tz" in caplog.text


@pytest.mark.parametrize("zones", [["Europe/Copenhagen"], ["Europe/Copenhagen", "Europe/London"]])
@pytest.mark.parametrize("stops", [[345], [337, 338, 339, 340, 341, 345]])
@pytest.mark.parametrize("order", ["time", "sensor"])
def test_a_stacked_file_keeps_both_autumn_hours(tmp_path, zones, stops, order):
    frames = {zone[7:]: building(seed=seed).tz_convert(zone) for seed, zone in enumerate(zones)}
    own = {zone[7:]: {"tz": zone} for zone in zones}
    keys = {"stacked": ["sensor", "value"], "rename": {"out": "Ta"}}
    job = write_job(tmp_path, series="meter", own=own, **keys)
    for first, stop in zip([0, *stops], stops, strict=False):
        parts = [
            frame[first:stop].tz_localize(None).rename(columns={"Ta": "out"}).assign(meter=name)
            for name, frame in frames.items()
        ]
        table = pd.concat(parts).melt("meter", var_name="sensor", ignore_index=False)
        table.sort_values(order, kind="stable").to_csv(tmp_path / "readings.csv")
        result = ofc.run_job(job, "latest")
    for name, frame in frames.items():
        assert_same(result.forecasts, one_fit(frame[:stop]), name)
