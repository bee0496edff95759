"""`signature`, `savings` and `alerts`, with their pages and figures."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from buildings import office
from click.testing import CliRunner

import onlinefc as ofc
from onlinefc.cli import main

PERIODS = "--baseline ,2023-01-01 --reporting 2023-01-01,"


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = office(730).rename(columns={"load": "kWh"})
    frame["kWh"] *= np.where(frame.index > "2023-01-01", 0.8, 1)
    days = frame.shift(-1, "h").resample("D")
    days["kWh"].sum().to_csv("meter.csv")
    days["Ta"].mean().to_csv("weather.csv")
    days["kWh"].sum().resample("MS").sum().rename_axis("month").to_csv("bills.csv")
    return frame


def call(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return (pd.read_csv(io.StringIO(result.stdout)) if result.stdout else None), result.stderr


@pytest.mark.parametrize(
    "files", ["meter.csv weather.csv", "bills.csv --bills --weather weather.csv"]
)
def test_savings_and_signature(files):
    page = "--report page.html --price 0.5 --currency <b>"
    table, said = call(
        f"savings {files} --output kWh {PERIODS} --normal-weather weather.csv {page}"
    )
    total = table.iloc[-1]
    assert (total["month"], len(table)) == ("total", 13)
    assert total["share"] == pytest.approx(0.2, abs=0.01)
    assert "ASHRAE" in said and "In a normal year" in said
    html = Path("page.html").read_text(encoding="utf-8")
    assert f"{total['avoided']:,.0f} kWh" in html
    assert f"{total['avoided'] / 2:,.0f} &lt;b&gt;" in html
    assert html.count("<img") == 3

    options = "--shape 3PH --period ,2023-01-01 --report page.html"
    table, said = call(f"signature {files} --output kWh {options}")
    assert table.set_index("parameter")["estimate"]["change_point"] == pytest.approx(15, abs=2)
    assert "Base load (kWh per day)" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("--baseline 2022 --reporting 2023-01-01,", 2, "START,END"),
        (f"{PERIODS} --price 1", 2, "give --report too"),
        (f"{PERIODS} --price -1 --report a.html", 1, "above 0"),
        (f"{PERIODS} --report meter.csv", 1, "must end in .html"),
        (f"{PERIODS} --out meter.csv", 1, "own files"),
        (f"{PERIODS} --bills --step 1d", 2, "does not apply to bills"),
    ],
)
def test_bad_options(line, status, message):
    assert message in call(f"savings meter.csv weather.csv --output kWh {line}", status)[1]


def test_alerts_of_a_job_come_worst_first_with_a_status(frame):
    frame = frame[: 24 * 90 + 5]
    is_late = frame.index > "2022-03-28"
    added = {"calm": 0, "low": -20, "high": 15, "worst": 30}
    meters = [frame.assign(meter=name, kWh=frame["kWh"] + x * is_late) for name, x in added.items()]
    pd.concat([*meters, frame[:1500].assign(meter="silent")]).to_csv("fleet.csv")
    Path("job.toml").write_text('data = "fleet.csv"\nseries = "meter"\nmodel.output = "kWh"\n')
    table, said = call("alerts job.toml --report page.html", 3)
    assert table["series"][:3].tolist() == ["worst", "high", "low"]
    assert table["alert"].tolist() == [1, 1, -1, 0, 0]
    assert (table["date"][0], table["since"][0]) == ("2022-03-31", "2022-03-28")
    assert "'worst': Too high since 2022-03-28" in said
    assert "'silent': The readings stop on 2022-03-03" in said
    assert Path("page.html").read_text(encoding="utf-8").count("Too high</strong>") == 2
    assert len(call("alerts job.toml --only calm")[0]) == 90
    assert not list(Path().glob("*.sqlite"))


def test_a_new_normal_is_reported_and_is_no_failure(frame):
    frame = frame[: 24 * 90]
    frame.assign(kWh=frame["kWh"] + 20 * (frame.index > "2022-03-08")).to_csv("one.csv")
    table, said = call("alerts one.csv --output kWh --days 5")
    assert table["new_normal"].tolist() == [False, True, False, False, False]
    assert "since 2022-03-08" in said and "new normal" in said


def test_figures_draw_the_results(frame):
    result = ofc.savings(frame, "kWh", baseline=(None, "2023-01-01"), reporting="2023-01-01")
    line = ofc.plots.cumulative_savings(result).axes[0].lines[0]
    assert line.get_ydata()[-1] == pytest.approx(result.avoided)
    days = ofc.alerts(frame.assign(kWh=frame["kWh"].mask(frame.index > "2023-11-20", 0)), "kWh")
    lines = {line.get_label(): line for line in ofc.plots.flagged_days(days).axes[0].lines}
    assert len(lines["Used"].get_ydata()) == len(days)
    assert len(lines["Too low"].get_ydata()) == (days["alert"] < 0).sum()
    with pytest.raises(ofc.OnlinefcError, match="result of signature"):
        ofc.plots.signature(result)


def test_the_forecast_report_mentions_a_lasting_change(frame):
    fit = ofc.ForecastModel("kWh", {"mu": "one()"}, 1).fit(frame["2022-10-01":"2023-03-31"])
    assert "% on 2023-01-01" in ofc.write_report(fit, "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["signature", f"savings {PERIODS}"])
@pytest.mark.parametrize("out", ["meter.csv", "job.sqlite"])
def test_a_table_never_replaces_a_jobs_readings_or_store(command, out):
    Path("job.toml").write_text('data = ["meter.csv", "weather.csv"]\n[model]\noutput = "kWh"\n')
    assert "own files" in call(f"{command} job.toml --out {out}", 1)[1]
    assert len(pd.read_csv("meter.csv")) >= 730 and not Path("job.sqlite").exists()


@pytest.mark.parametrize("known", ['skip = ["late"]', 'own.late.delay = {kWh = "4d"}'])
def test_a_meter_that_is_skipped_or_always_late_raises_no_alarm(frame, known):
    meters = [frame[: 24 * 40].assign(meter="prompt"), frame[: 24 * 36].assign(meter="late")]
    pd.concat(meters).to_csv("fleet.csv")
    job = 'data = "fleet.csv"\nseries = "meter"\nmodel = {output = "kWh", inputs.mu = "one()"}\n'
    Path("job.toml").write_text(job)
    call("run job.toml --at latest")
    assert "'late': The readings stop" in call("alerts job.toml", 3)[1]
    Path("job.toml").write_text(job + known)
    table, said = call("alerts job.toml")
    assert ("late" in set(table["series"])) == ("delay" in known) and "late" not in said


def write_fleet_that_stopped(frame, days, known=""):
    frame = frame[: 24 * 10].tz_localize("UTC")
    frame.index += pd.Timestamp.now("UTC").floor("h") - pd.Timedelta(days=days) - frame.index[-1]
    pd.concat([frame.assign(meter=name) for name in "ab"]).to_csv("fleet.csv")
    job = 'data = "fleet.csv"\nseries = "meter"\nmodel = {output = "kWh", inputs.mu = "one()"}\n'
    Path("job.toml").write_text(job + known)


@pytest.mark.parametrize(
    ("days", "known", "status"),
    [
        (1, "", 0),
        (9, "", 3),
        (9, 'delay = {kWh = "4d"}', 0),
        (3, 'max_age = "2d"', 3),
        (400, "", 0),
    ],
)
def test_feeds_that_all_stop_together_raise_the_alarm(frame, days, known, status):
    write_fleet_that_stopped(frame, days, known)
    assert ("The readings stop" in call("alerts job.toml", status)[1]) == bool(status)


@pytest.mark.parametrize("days", [20, 400])
def test_old_readings_raise_the_alarm_in_a_live_job_but_not_in_a_replay(frame, days):
    write_fleet_that_stopped(frame, days)
    call("run job.toml --at latest")
    call("alerts job.toml")
    assert "too old" in CliRunner().invoke(main, "run job.toml").output
    assert "The readings stop" in call("alerts job.toml", 3)[1]
