import io
import json
import time

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from operations.jobs import write_job
from operations.weather_service import DAY, HOUR, radiation, serving, temperature

import onlinefc as ofc
from onlinefc.cli import main
from onlinefc.operations.secrets import Secret
from onlinefc.operations.sources import open_meteo

NOW = int(pd.Timestamp("2026-02-10 09:00", tz="UTC").timestamp())
MODEL = {"output": "load", "horizons": 6, "inputs": {"Ta": "Ta", "I": "I", "mu": "one()"}}
COPENHAGEN = {"latitude": 55.68, "longitude": 12.57}


@pytest.fixture
def service():
    with serving() as service:
        yield service


@pytest.fixture(autouse=True)
def set_hour(monkeypatch):
    """Sets the clock to ten past an hour, counted from NOW."""

    def set_hour(hour):
        monkeypatch.setattr(time, "time", lambda: NOW + hour * HOUR + 600)

    set_hour(0)
    return set_hour


def load(times, latitude=55.68):
    return 100 - 2 * temperature(times, latitude) - radiation(times) / 50


def write_meter(path, hour=0, latitude=55.68, days=20):
    times = np.arange(NOW - days * DAY, NOW + hour * HOUR + 1, HOUR)
    index = pd.to_datetime(times, unit="s", utc=True).rename("time")
    pd.DataFrame({"load": load(times, latitude)}, index).to_csv(path)


def job_in(folder, service, **keys):
    return write_job(
        folder, **{"model": MODEL, "weather": COPENHAGEN | {"url": service.url}} | keys
    )


def assert_forecasts(table, hour=0, bias=0.0, latitude=55.68):
    targets = NOW + HOUR * np.arange(hour + 1, hour + 7)
    assert [stamp.timestamp() for stamp in pd.to_datetime(table["time"])] == targets.tolist()
    np.testing.assert_allclose(table["mean"], load(targets, latitude) - 2 * bias, atol=0.1)
    assert not table["degraded"].any()


@pytest.mark.parametrize("days", [0, 3, 10, 11, 400])
def test_the_archive_and_the_forecast_join_with_no_gap(service, days):
    start = pd.Timestamp(NOW - days * DAY, unit="s")
    frame = ofc.fetch_weather(55.68, 12.57, start, service.url)
    times = np.arange(NOW - days * DAY, NOW // DAY * DAY + 7 * DAY, HOUR)
    index = pd.to_datetime(times, unit="s", utc=True).as_unit("us").rename("time")
    expected = pd.DataFrame({"Ta": temperature(times), "I": radiation(times)}, index)
    pd.testing.assert_frame_equal(frame, expected, check_freq=False)
    assert len(service.requests) == (2 if days > 10 else 1)


def hours(units="°C", **columns):
    hourly = {"time": [NOW, NOW + HOUR], "temperature_2m": [1, 2], "shortwave_radiation": [0, 0]}
    return json.dumps({"hourly": hourly | columns, "hourly_units": {"temperature_2m": units}})


def test_a_null_is_missing(service):
    service.fault = lambda *_: (200, hours(temperature_2m=[None, 2]))
    frame = ofc.fetch_weather(0, 0, url=service.url)
    np.testing.assert_array_equal(frame, [[np.nan, 0], [2, 0]])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((400, '{"error": true, "reason": "No data here"}'), r"400 \(No data here\)"),
        ((429, '{"error": true, "reason": "Daily limit exceeded."}'), "Daily limit"),
        ((502, "<html>"), "502"),
        ((200, "<html>"), "did not answer with weather"),
        ((200, hours()[:-9]), "did not answer with weather"),
        ((200, hours(temperature_2m=[1])), "did not answer with weather"),
        ((200, hours("°F")), "°C"),
        ((200, hours(time=[NOW, NOW])), "no hourly values"),
        ((200, hours(temperature_2m=[None] * 2, shortwave_radiation=[None] * 2)), "no hourly"),
    ],
)
def test_an_unusable_answer_is_named(service, answer, message):
    service.fault = lambda *_: answer
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.fetch_weather(0, 0, url=service.url)


@pytest.mark.parametrize("place", [(91, 0), (0, -181), (np.nan, 0), ("55", 12)])
def test_a_place_that_is_none_is_refused_before_any_request(service, place):
    with pytest.raises(ofc.OnlinefcError, match="degrees"):
        ofc.fetch_weather(*place, url=service.url)
    assert not service.requests


def test_a_key_selects_the_hosts_for_customers():
    free, paid = open_meteo.OpenMeteo(), open_meteo.OpenMeteo(api_key=Secret("k"))
    assert free.address("forecast", {}) == "https://api.open-meteo.com/v1/forecast?"
    expected = "https://customer-archive-api.open-meteo.com/v1/archive?apikey=k"
    assert paid.address("archive", {}) == expected


@pytest.mark.parametrize("stamped", ["end", "start"])
def test_each_forecast_is_used_at_once_and_kept_as_a_run(
    tmp_path, service, set_hour, caplog, stamped
):
    job, path, means = job_in(tmp_path, service, stamped=stamped), tmp_path / "readings.csv", []
    for hour, bias in enumerate([0.0, 3.0, -2.0]):
        set_hour(hour)
        service.bias = bias
        write_meter(path, hour)
        if stamped == "start":
            pd.read_csv(path, index_col=0, parse_dates=True).shift(-1, freq="h").to_csv(path)
        result = ofc.run_job(job)
        if hour < 2:  # then the model learns from the run's error
            assert_forecasts(result.forecasts, hour, bias)
        means += result.forecasts["mean"].tolist()
    assert [path for path, _ in service.requests].count("/v1/archive") == 1
    assert not caplog.text
    with ofc.open_store(job) as store:
        backtest = store.fit().to_long()
    seconds = backtest["issued"].map(pd.Timestamp.timestamp)
    np.testing.assert_allclose(backtest["forecast"][seconds.between(NOW, NOW + 2 * HOUR)], means)


@pytest.mark.parametrize("fault", ["refuses", "is slow", "is empty"])
def test_the_last_run_serves_while_the_service_is_out(
    tmp_path, service, set_hour, caplog, monkeypatch, fault
):
    job, service.bias = job_in(tmp_path, service), 1.0
    write_meter(tmp_path / "readings.csv")
    ofc.run_job(job)
    set_hour(1)
    write_meter(tmp_path / "readings.csv", 1)
    with monkeypatch.context() as patch:
        patch.setitem(open_meteo.TIMEOUT_SECONDS, "forecast", 0.05 if fault == "is slow" else 15)
        service.fault = {
            "refuses": lambda *_: (503, ""),
            "is slow": lambda *_: time.sleep(0.3),
            "is empty": lambda *_: (200, hours(time=[NOW - HOUR, NOW])),
        }[fault]
        result = ofc.run_job(job)
    assert not result.errors and "from the last run, of 2026-02-10 09:00 UTC" in caplog.text
    assert_forecasts(result.forecasts, 1, bias=1.0)
    service.fault, service.bias = lambda *_: None, 0.0
    set_hour(15 * 24)
    write_meter(tmp_path / "readings.csv", 15 * 24)
    ofc.run_job(job)
    with ofc.open_store(job) as store:
        past = store.data().to_frame()["Ta"].iloc[-15 * 24 + 2 :]
    np.testing.assert_allclose(past, temperature([stamp.timestamp() for stamp in past.index]))


@pytest.mark.parametrize("down", ["/v1/archive", "/v1/forecast"])
def test_the_first_fit_waits_for_its_weather(tmp_path, service, down):
    write_meter(tmp_path / "readings.csv")
    job, service.fault = job_in(tmp_path, service), lambda path, _: path == down and (500, "")
    with pytest.raises(ofc.OnlinefcError, match="answered 500"):
        ofc.run_job(job)
    service.fault = lambda *_: None
    assert_forecasts(ofc.run_job(job).forecasts)


def test_nearby_sites_share_a_request(tmp_path, service, caplog):
    latitudes = {"hall": 55.68, "school": 55.69, "north": 57.05, "harbour": 57.06}
    own = {n: {"latitude": v, "longitude": 12.57} for n, v in latitudes.items() if n != "hall"}
    asked = {"hall": 55.68, "school": 55.68, "north": 57.06, "harbour": 57.06}
    for name, latitude in asked.items():
        write_meter(tmp_path / f"{name}.csv", latitude=latitude)
    job = job_in(tmp_path, service, data="{series}.csv", own=own)
    table = ofc.run_job(job).forecasts
    for name, latitude in asked.items():
        assert_forecasts(table[table["series"] == name], latitude=latitude)
    assert len(service.requests) == 4
    service.fault = lambda *_: (429, "")
    assert len(ofc.run_job(job).forecasts) == len(table)
    assert len(service.requests) == 5 and caplog.text.count("429") == 1


@pytest.mark.parametrize("is_own", [False, True])
def test_a_corrected_site_is_fetched_and_fitted_anew(tmp_path, service, set_hour, is_own):
    for hour, latitude in enumerate([15.0, 15.0, 55.68]):
        set_hour(hour)
        write_meter(tmp_path / "hall.csv", hour)
        site = COPENHAGEN | {"latitude": latitude}
        keys = {"weather": {"url": service.url} | ({} if is_own else site)}
        keys |= {"own": {"hall": site}} if is_own else {}
        table = ofc.run_job(job_in(tmp_path, service, data="{series}.csv", **keys)).forecasts
    assert_forecasts(table, 2)


def test_a_measured_temperature_is_not_overwritten(tmp_path, service):
    path = tmp_path / "readings.csv"
    write_meter(path)
    table = pd.read_csv(path).assign(Ta=lambda table: (table["load"] / 20).round(2))
    table.to_csv(path, index=False)
    job = job_in(tmp_path, service)
    ofc.run_job(job)
    with ofc.open_store(job) as store:
        assert store.data().to_frame()["Ta"].dropna().tolist() == table["Ta"].tolist()


@pytest.mark.parametrize("age", [0, 3, 24 * 400])
def test_an_export_is_forecast_from_its_own_end(tmp_path, service, set_hour, age):
    write_meter(tmp_path / "export.csv")
    set_hour(age)
    (tmp_path / "model.toml").write_text(ofc.ForecastModel(**MODEL).to_toml())
    flags = ["--latitude", "55.68", "--longitude", "12.57", "--weather-url", service.url]
    files = [str(tmp_path / "export.csv"), "--model", str(tmp_path / "model.toml")]
    result = CliRunner().invoke(main, ["forecast", *files, *flags])
    assert result.exit_code == 0, result.output
    assert_forecasts(pd.read_csv(io.StringIO(result.stdout)))


def test_the_key_is_sent_and_never_shown_or_stored(tmp_path, service, monkeypatch, caplog):
    monkeypatch.setenv("KEY", "hunter2")
    write_meter(tmp_path / "a.csv")
    weather = COPENHAGEN | {"url": service.url, "api_key": "${KEY}"}
    job = job_in(tmp_path, service, data="{series}.csv", weather=weather)
    service.fault = lambda _, query: (400, json.dumps({"reason": f"Bad key {query['apikey']}"}))
    (error,) = ofc.run_job(job).errors
    assert "Bad key ***" in error and service.requests[0][1]["apikey"] == "hunter2"
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())
