import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from operations import stores
from operations.jobs import assert_same, building, one_fit, weather_runs, write, write_job

import onlinefc as ofc
from onlinefc.operations.sources import sql
from onlinefc.operations.sources.query import Query

pytestmark = pytest.mark.usefixtures("each_store")

READINGS = 'SELECT meter, time, load, ta AS "Ta" FROM readings WHERE time > :since'


class Meters:
    """A database of readings, of the same kind as the test's store."""

    def __init__(self, folder, stamps="timestamptz"):
        self.folder, self.address = folder, stores.store_in(folder, "meters")
        self.is_file = "://" not in self.address
        self.url = "sqlite:///meters.sqlite" if self.is_file else self.address
        self.execute(f"CREATE TABLE readings (meter text, time {stamps}, load numeric, ta float)")

    def execute(self, statement, rows=((),)):
        with closing(stores.connect(self.address)) as connection:
            connection.execute("BEGIN")
            marked = statement if self.is_file else statement.replace("?", "%s")
            connection.cursor().executemany(marked, rows)
            connection.execute("COMMIT")

    def add(self, name, frame):
        rows = [(name, str(time), *values) for time, *values in frame.itertuples()]
        self.execute("INSERT INTO readings VALUES (?, ?, ?, ?)", rows)

    def revise(self, name, frame):
        rows = [(name, str(time)) for time in frame.index]
        self.execute("DELETE FROM readings WHERE meter = ? AND time = ?", rows)
        self.add(name, frame)

    def job(self, query=READINGS, files=(), **keys):
        data = [{"url": self.url, "sql": query}, *files]
        return write_job(self.folder, **{"data": data, "series": "meter"} | keys)


def assert_gives(job, frames):
    result = ofc.run_job(job, "latest")
    assert not result.errors
    for name, frame in frames.items():
        assert_same(result.forecasts, one_fit(frame), name)


def test_new_late_and_revised_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "ROWS_IN_A_DELIVERY", 500)
    meters, asked, rows = Meters(tmp_path), [], Query.rows
    monkeypatch.setattr(Query, "rows", lambda self, since: asked.append(since) or rows(self, since))
    frames = {name: building(700, seed=seed) for seed, name in enumerate(["7", "007", "o'x"])}
    for name, frame in frames.items():
        meters.add(name, frame[:690].drop(frame.index[400:410])[::-1])
    meters.revise("7", frames["7"][380:381] + 3)
    ofc.run_job(meters.job(), "latest")
    for name, frame in frames.items():
        meters.add(name, pd.concat([frame[690:], frame[400:410]]))
    meters.revise("7", frames["7"][380:381])
    assert_gives(meters.job(), frames)
    stored = stores.contents(tmp_path)
    assert_gives(meters.job(), frames)
    assert stores.contents(tmp_path) == stored
    assert len(asked) == 3 and asked[1] > frames["7"].index[330].timestamp()


def test_local_stamps_hour_by_hour_across_the_autumn_change(tmp_path):
    meters, frame = Meters(tmp_path, "timestamp"), building()
    for first, stop in [(0, 337), *((row, row + 1) for row in range(337, 342))]:
        meters.add("a", frame[first:stop].tz_localize(None))
        assert_gives(meters.job(), {"a": frame[:stop]})


def test_a_meter_that_is_new_or_back_brings_all_its_past(tmp_path):
    meters = Meters(tmp_path)
    frames = {name: building(900, seed=seed) for seed, name in enumerate(["on", "back", "new"])}
    meters.add("on", frames["on"])
    meters.add("back", frames["back"][:200])
    ofc.run_job(meters.job(), "latest")
    meters.add("back", frames["back"][200:])
    meters.add("new", frames["new"])
    assert_gives(meters.job(), frames)


def test_refused_rows_are_asked_for_until_they_are_corrected(tmp_path):
    meters = Meters(tmp_path)
    frames = {name: building(900, seed=seed) for seed, name in enumerate("ab")}
    meters.add(
        "a", frames["a"][:200].set_axis([*frames["a"].index[:199], "2099-01-01 00:00+01:00"])
    )
    for first, stop in [(0, 200), (200, 899), (899, 900)]:
        meters.add("b", frames["b"][first:stop])
        meters.add("a", frames["a"][max(first, 199) : stop])
        (error,) = ofc.run_job(meters.job(), "latest").errors
        assert error.startswith("'a': The query of")
    meters.execute("DELETE FROM readings WHERE time > '2098-01-01'")
    assert_gives(meters.job(), frames)


def test_a_query_leaves_a_file_s_correction_standing(tmp_path):
    meters, frame = Meters(tmp_path), building(300)
    meters.add("a", frame[:299])
    meters.revise("a", frame[290:291] + 3)
    write(frame[290:291].assign(meter="a"), tmp_path / "fix.csv")
    ofc.run_job(meters.job(files=["fix.csv"]), "latest")
    meters.add("a", frame[299:])
    assert_gives(meters.job(files=["fix.csv"]), {"a": frame})


def test_weather_runs_and_a_single_series(tmp_path):
    meters, frame = Meters(tmp_path), building()
    runs = weather_runs(frame)
    meters.execute("CREATE TABLE runs (made timestamptz, valid timestamptz, temp float)")
    entry = {"url": meters.url, "sql": "SELECT * FROM runs WHERE made > :since", "issued": "made"}
    query = "SELECT time, load FROM readings WHERE time > :since"
    job = meters.job(query, series=None, runs=entry | {"rename": {"temp": "Ta"}})
    for first, stop in [(0, 380), (380, 400)]:
        meters.add("a", frame[first:stop])
        new = runs[runs["issued"].isin(frame.index[first:stop])].astype(str)
        meters.execute("INSERT INTO runs VALUES (?, ?, ?)", new.to_numpy().tolist())
        table = ofc.run_job(job, "latest").forecasts
    assert_same(table, one_fit(ofc.ForecastData(frame[["load"]]).with_forecasts(runs)))


def test_the_job_forecasts_from_its_store_while_the_query_fails(tmp_path):
    meters, frame = Meters(tmp_path), building(300)
    meters.add("a", frame)
    ofc.run_job(meters.job(), "latest")
    meters.execute("DROP TABLE readings")
    result = ofc.run_job(meters.job(), "latest")
    assert_same(result.forecasts, one_fit(frame), "a")
    (error,) = result.errors
    assert "readings" in error and "\n" not in error


@pytest.mark.parametrize(("name", "zone"), [("ts_utc", "UTC"), ("Time (EET)", "Europe/Athens")])
def test_the_name_of_the_stamps_may_give_their_zone(tmp_path, name, zone):
    meters, frame = Meters(tmp_path, "timestamp"), building(60)
    meters.add("a", frame.tz_convert(zone).tz_localize(None))
    assert_gives(meters.job(READINGS.replace("time,", f'time AS "{name}",')), {"a": frame})


def test_a_query_that_never_ends_is_given_up(tmp_path):
    meters, frame = Meters(tmp_path), building(60)
    meters.add("a", frame)
    assert_gives(meters.job(), {"a": frame})
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    data = [{"url": meters.url, "sql": f"{READINGS} AND ({endless}) > 0", "timeout": "1s"}]
    result = ofc.run_job(meters.job(data=data), "latest")
    assert_same(result.forecasts, one_fit(frame), "a")
    assert "no rows for 1s" in result.errors[0]


def test_a_cast_of_since_and_a_second_column_of_times(tmp_path):
    meters, frame = Meters(tmp_path), building(60)
    meters.add("a", frame)
    query = READINGS.replace("time,", "time, time AS changed,") + "::timestamp"
    job = meters.job(READINGS if meters.is_file else query)
    assert_gives(job, {"a": frame})
    with ofc.open_store(job) as store:
        assert list(store.data("a").to_frame()) == ["load", "Ta"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT load FROM readings", "Name its one column of stamps"),
        ("SELECT 5 AS time, load FROM readings", "holds numbers"),
        ("SELECT '1/2/2026' AS time, load FROM readings", "not a time"),
        ("SELECT time, load, load FROM readings", "Two columns"),
        ("SELECT time, load FROM readings WHERE time > :start", "only parameter"),
        ("SELECT time, load FROM readings WHERE time < :since", "gives no rows"),
        ("DELETE FROM readings", "failed"),
    ],
)
def test_a_mistake_in_the_query_is_named(tmp_path, query, message):
    meters, frame = Meters(tmp_path), building(60)
    meters.add("a", frame)
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.run_job(meters.job(query, series=None), "latest")
    assert_gives(meters.job(store="other.sqlite"), {"a": frame})


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hunter2@/energy?host={folder}",
        "postgresql://ann:${{WORD}}@/energy?host={folder}&hunter2=1",
        "nosuchkind://ann:hunter2@/energy",
        "sqlite://ann:hunter2@/absent.sqlite",
        "postgresql://ann:hunter2",
        "hunter2",
    ],
)
def test_a_password_reaches_no_message_and_no_store(tmp_path, monkeypatch, caplog, url):
    monkeypatch.setenv("WORD", "hunter2")
    monkeypatch.setenv("URL", url.format(folder=tmp_path).replace("${WORD}", "hunter2"))
    write(building(60).assign(meter="a"), tmp_path / "readings.csv")
    for written in ("${URL}", url.format(folder=tmp_path)):
        data = ["readings.csv", {"url": written, "sql": READINGS}]
        (error,) = ofc.run_job(write_job(tmp_path, data=data, series="meter"), "latest").errors
        assert "failed" in error and "hunter2" not in error + caplog.text
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as store:
        assert "hunter2" not in "".join(store.iterdump())
