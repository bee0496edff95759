"""What a store writes, who else may use it meanwhile, and how it shows damage."""

import io
import json
import re
import struct
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from operations.jobs import (
    LEVEL,
    MODEL,
    ZONE,
    assert_same,
    building,
    long_table,
    one_fit,
    weather_runs,
    write,
    write_job,
)
from operations.stores import connect, sql, store_in

import onlinefc as ofc
from onlinefc.cli import main
from onlinefc.data.runs import Runs
from onlinefc.forecasting.pipeline.pipeline import Pipeline
from onlinefc.forecasting.state import state_file
from onlinefc.operations.config.job_file import read_job
from onlinefc.operations.running import batch, runner
from onlinefc.operations.store.checkpoints import WHOLE_PERIOD, is_due, short_period
from onlinefc.operations.store.opening import address_of, open_database
from onlinefc.operations.store.readings import History, Variable

pytestmark = pytest.mark.usefixtures("each_store")
FRAMES = {name: building(460, seed=seed) for seed, name in enumerate("abc")}
DOCS = Path(__file__).resolve().parents[2] / "docs"


def rows(first, stop):
    return long_table({name: frame[first:stop] for name, frame in FRAMES.items()})


def fleet_in(folder, **options):
    model = ofc.ForecastModel(**MODEL)
    return ofc.Fleet(model, series="meter", store=folder and store_in(folder), **options)


def states(folder):
    return dict(sql(folder, "SELECT series, state FROM states"))


def test_a_state_is_saved_once_a_day_and_replayed_in_between(tmp_path):
    saves = Counter()
    with fleet_in(tmp_path) as fleet:
        fleet.update(rows(0, 400))
        fleet.predict()
        for stop in range(401, 449):
            before = states(tmp_path)
            fleet.update(rows(stop - 1, stop))
            fleet.predict(LEVEL)
            saves.update(key for key, state in states(tmp_path).items() if state != before[key])
        assert [saves[-series] for series in (1, 2, 3)] == [2, 2, 2]
        assert max(saves[series] for series in (1, 2, 3)) <= 1
        for name, frame in FRAMES.items():
            expected = ofc.ForecastModel(**MODEL).fit(frame[:448]).to_long(LEVEL)
            expected = expected[expected["issued"] >= frame.index[400]].reset_index(drop=True)
            stored = fleet.forecasts(name, start=frame.index[399])
            pd.testing.assert_frame_equal(stored[expected.columns], expected, rtol=1e-9)
            assert_same(fleet.forecaster(name).predict(LEVEL).reset_index(), one_fit(frame[:448]))


@pytest.mark.parametrize("size", [10**5, 10**6, 2 * 10**6])
def test_saves_are_spread_evenly_and_stay_in_their_budget(size):
    names = range(1, 2001)
    hours = range(1_700_000_000, 1_700_000_000 + 24 * 3600, 3600)
    period = short_period(size)
    saved = [sum(is_due(n, period, hour, hour + 3600) for n in names) for hour in hours]
    assert max(saved) < 2 * np.mean(saved)
    assert 0 < np.mean(saved) * size / len(names) < 16_000


def test_the_whole_state_is_saved_each_week_and_serves_where_the_short_one_cannot(tmp_path):
    frame = building(600)
    held_back = frame.drop(frame.index[[395, 500]])
    saves = 0
    with fleet_in(tmp_path) as fleet:
        for stop in range(400, 569, 8):
            before = states(tmp_path).get(1)
            fleet.update(held_back[: frame.index[stop]].assign(meter="a"))
            fleet.predict()
            saves += states(tmp_path)[1] != before
        assert saves == 2 and WHOLE_PERIOD == 168 * 3600
        assert len(states(tmp_path)[-1]) < len(states(tmp_path)[1])
        earlier = frame.index[450]
        assert_same(fleet.predict(LEVEL, earlier), one_fit(held_back[:earlier]), "a")
        for stop in (570, 571, 600):
            fleet.update(frame[:stop].assign(meter="a"))
            assert_same(fleet.predict(LEVEL), one_fit(frame[:stop]), "a")
        sql(tmp_path, "UPDATE states SET state = substr(state, 1, 500) WHERE series < 0")
        assert_same(fleet.predict(LEVEL), one_fit(frame), "a")


def test_each_run_names_a_recent_glitch_once(tmp_path, caplog):
    with fleet_in(tmp_path) as fleet:
        fleet.update(rows(0, 400))
        fleet.predict()
        fleet.update(rows(400, 401).assign(load=-9999.0))
        for stop in range(402, 406):
            fleet.update(rows(stop - 1, stop))
            fleet.predict()
    assert caplog.text.lower().count("set aside") == 4


def test_a_short_state_knows_how_old_the_weather_is(tmp_path, caplog):
    frame = FRAMES["a"]
    runs = weather_runs(frame[:400], every=1)
    with fleet_in(tmp_path) as fleet:
        fleet.update(frame[["load"]][:400].assign(meter="a"), runs=runs)
        for stop in range(400, 428, 3):
            fleet.update(frame[["load"]][:stop].assign(meter="a"))
            fleet.predict()
            assert ("newest run" in caplog.text) == (stop > 424)
    assert "The newest run of 'Ta' is 27h old" in caplog.text


def test_lateness_counts_from_the_newest_row_and_not_from_the_saved_state(tmp_path, caplog):
    frame, job = FRAMES["a"], write_job(tmp_path, accept_late="6h")
    for stop in range(400, 412):
        write(frame[:stop].drop(frame.index[402], errors="ignore"), tmp_path / "readings.csv")
        ofc.run_job(job, "latest")
    for stop in (412, 413):
        write(frame[:stop], tmp_path / "readings.csv")
        expected = one_fit(frame[:stop].drop(frame.index[402]))
        assert_same(ofc.run_job(job, "latest").forecasts, expected)
    assert caplog.text.count("too late") == 1


@pytest.mark.parametrize("late", [0, 3])
@pytest.mark.parametrize("in_memory", [False, True])
def test_hourly_runs_and_revised_weather_equal_one_fit(tmp_path, late, in_memory, monkeypatch):
    def counted(pipeline, batch, stop, run=Pipeline.run_batch):
        replayed.append(stop - batch[0].snapshot.row)
        return run(pipeline, batch, stop)

    replayed = []
    monkeypatch.setattr(Pipeline, "run_batch", counted)
    frame = FRAMES["a"]
    runs = weather_runs(frame, every=1)
    with fleet_in(None if in_memory else tmp_path, known_ahead=["Ta"]) as fleet:
        for first, stop in [(0, 400), *((row, row + 1) for row in range(400, 430))]:
            readings = frame[["load"]][max(0, first - late) : stop - late].assign(meter="a")
            weather = frame[["Ta"]][first : stop + 6].copy()
            weather.iloc[-6:] += stop % 3
            fleet.update(readings, weather, runs=runs[runs["issued"].isin(frame.index[first:stop])])
            replayed.clear()
            table = fleet.predict(LEVEL)
        assert in_memory or max(replayed) < 48  # and not the two weeks since the checkpoint
        assert_same(table, fleet.fit("a").forecaster.predict(LEVEL), "a")
        assert_same(table, fleet.forecaster("a").predict(LEVEL), "a")


def test_a_whole_save_goes_on_from_the_last_one_when_readings_lag(tmp_path, monkeypatch):
    def counted(pipeline, batch, stop, run=Pipeline.run_batch):
        replayed.append(stop - batch[0].snapshot.row)
        return run(pipeline, batch, stop)

    frame, replayed = building(720), []
    with fleet_in(tmp_path) as fleet:
        for stop in range(400, 720, 20):
            fleet.update(frame[["load"]][: stop - 2].assign(meter="a"), frame[["Ta"]][:stop])
            table = fleet.predict(LEVEL)
            monkeypatch.setattr(Pipeline, "run_batch", counted)
        assert 100 < max(replayed) < 200  # a week, and not the two weeks since the checkpoint
        assert_same(table, fleet.fit("a").forecaster.predict(LEVEL), "a")


def test_a_short_state_learns_how_late_revisions_come(tmp_path, monkeypatch):
    def counted(contents, *others, decode=state_file.decode):
        live = decode(contents, *others)
        read[live.is_short] += 1
        return live

    frame, read = FRAMES["a"], Counter()
    monkeypatch.setattr(state_file, "decode", counted)
    with fleet_in(tmp_path) as fleet:
        for stop in range(400, 430):
            estimated = frame[:stop].copy()
            estimated.iloc[-5:, 0] += 1
            fleet.update(estimated.assign(meter="a"))
            table = fleet.predict(LEVEL)
    assert_same(table, one_fit(estimated), "a")
    assert read[True] == 29 and read[False] <= 4


def test_dropping_old_history_does_not_choose_the_model_again(tmp_path):
    frame = building(450, start="2023-01-01", freq="D")[["load"]]
    job = write_job(tmp_path, model={"output": "load", "horizons": 2}, keep="30d")
    for stop in (30, 440, 441, 442):
        write(frame[:stop], tmp_path / "readings.csv")
        ofc.run_job(job, "latest")
    with ofc.open_store(job) as store:
        assert store.data().index[0] > frame.index[30]
        assert store.status()["fitted"].item() == frame.index[29]


def test_a_dashboard_stops_no_run(tmp_path):
    job = write_job(tmp_path, series="meter")
    write(rows(0, 400), tmp_path / "readings.csv")
    ofc.run_job(job, "latest")
    with closing(connect(store_in(tmp_path))) as dashboard:
        dashboard.execute("BEGIN")
        for table in ("newest_forecasts", "issued_forecasts", "series", "history"):
            assert dashboard.execute(f"SELECT * FROM {table}").fetchone()
        write(rows(0, 401), tmp_path / "readings.csv")
        result = read_job(job).run("latest", wait=0.01)
    assert_same(result.forecasts, one_fit(FRAMES["a"][:401]), "a")


def test_a_run_stops_no_reader(tmp_path):
    with fleet_in(tmp_path) as fleet:
        fleet.update(rows(0, 400))
        fleet.predict()
    database = open_database(address_of(store_in(tmp_path)))
    with closing(database), database.turn(), database.transaction():
        database.execute("DELETE FROM forecasts")
        with ofc.open_store(store_in(tmp_path)) as store:
            assert len(store.forecasts()) == 18


def test_the_queries_in_the_docs(tmp_path):
    frames = {"school": FRAMES["a"], "other": FRAMES["b"]}
    with fleet_in(tmp_path) as fleet:
        for stop in (398, 399, 400):
            fleet.update(long_table({name: frame[:stop] for name, frame in frames.items()}))
            fleet.predict(LEVEL)
        fleet.update(frames["school"][399:400].assign(meter="school", load=40.0))
        newest = fleet.predict(LEVEL).query("meter == 'school'")
        stored = fleet.forecasts("school").query("horizon == 1")
    text = (DOCS / "stores.md").read_text()
    text = re.sub(r"\$__unixEpochFilter\((\w+)\)", r"\1 BETWEEN 0 AND 2000000000", text)
    text = text.replace("${meter:sqlstring}", "'school'")
    latest, past = (sql(tmp_path, q) for q in re.findall(r"```sql\n(SELECT.*?)```", text, re.S))
    np.testing.assert_array_equal(np.array(latest)[:, 1:], newest[["mean", "lo-80", "hi-80"]])
    assert latest[0][0] == newest.iloc[0, 1].timestamp()
    assert [row[1] for row in past] == stored["forecast"].tolist()
    joined = "SELECT name, mean FROM forecasts JOIN series ON series.id = forecasts.series"
    assert len(sql(tmp_path, f"{joined} WHERE issued = (SELECT max(issued) FROM forecasts)")) == 18


def test_a_series_that_changes_while_it_is_worked_on_is_done_again(tmp_path, monkeypatch):
    """As when the workers of a killed run are still at work on a cluster."""
    perform = batch.perform_and_pack

    def interrupted(*arguments):
        monkeypatch.setattr(batch, "perform_and_pack", perform)
        monkeypatch.setattr(other._database, "turn", fleet._database.turn)
        other.update(rows(400, 401).query("meter == 'b'"))
        return perform(*arguments)

    with fleet_in(tmp_path, n_jobs=1) as fleet, fleet_in(tmp_path) as other:
        fleet.update(rows(0, 400))
        monkeypatch.setattr(batch, "perform_and_pack", interrupted)
        table = fleet.predict(LEVEL)
    assert_same(table, one_fit(FRAMES["a"][:400]), "a")
    assert_same(table, one_fit(FRAMES["b"][:401]), "b")


@pytest.mark.parametrize("in_memory", [False, True])
def test_threads_may_share_a_fleet(tmp_path, in_memory):
    def work(row):
        fleet.update(rows(row, row + 1))
        fleet.predict(LEVEL)
        assert len(fleet.status()) == 3 and fleet.forecaster("a").time >= FRAMES["a"].index[row]

    with fleet_in(None if in_memory else tmp_path) as fleet, ThreadPoolExecutor(4) as pool:
        fleet.update(rows(0, 400))
        fleet.predict()
        list(pool.map(work, range(400, 416)))
        assert_same(fleet.predict(LEVEL), one_fit(FRAMES["c"][:416]), "c")


def test_a_reading_that_fails_loses_no_forecast_from_memory(monkeypatch):
    with fleet_in(None) as fleet:
        fleet.update(rows(0, 400))
        fleet.predict()
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(fleet, "_readings_at", lambda *given: 1 / 0)
            fleet.forecasts()
        assert len(fleet.forecasts()) == 18


def test_damage_to_readings_costs_their_series_and_names_a_way_out(tmp_path):
    job = write_job(tmp_path, series="meter")
    table = rows(0, 400)
    table.iloc[601, 0] = 44.123456
    write(table, tmp_path / "readings.csv")
    ofc.run_job(job, "latest")
    reading = struct.pack("<d", 44.123456)
    with closing(open_database(address_of(store_in(tmp_path)))) as database:
        for *key, cells in database.execute("SELECT variable, start, cells FROM history"):
            statement = "UPDATE history SET cells = ? WHERE variable = ? AND start = ?"
            database.execute(statement, [cells.replace(reading, struct.pack("<d", 7)), *key])
    result = ofc.run_job(job, "latest", refit=True)
    (error,) = result.errors
    assert error.startswith("'b': The store is damaged") and set(result.forecasts["series"]) == {
        *"ac"
    }
    sql(tmp_path, error[error.index("DELETE") :])
    assert not ofc.run_job(job, "latest", refit=True).errors


def test_a_damaged_note_is_refused_and_a_damaged_plan_is_made_again(tmp_path):
    job = write_job(tmp_path)
    write(FRAMES["a"], tmp_path / "readings.csv")
    ofc.run_job(job, "latest")
    sql(tmp_path, "UPDATE fits SET plan = replace(plan, '3600', '1800')")
    assert_same(ofc.run_job(job, "latest").forecasts, one_fit(FRAMES["a"]))
    sql(tmp_path, "UPDATE notes SET value = replace(value, ':', ';')")
    with pytest.raises(ofc.OnlinefcError, match="damaged"):
        ofc.run_job(job, "latest")


@pytest.mark.parametrize("step", [60, 3600, 86_400])
def test_the_history_is_the_last_value_given_for_each_time(tmp_path, step):
    random, expected = np.random.default_rng(step), {}
    variable = Variable(None, 1, "x", "numbers", 0, 0, "", None, None)
    with closing(open_database(address_of(store_in(tmp_path)))) as database:
        history = History(database)
        for round in range(12):
            with database.transaction():
                if round % 2:
                    history.prefetch({1: step * int(random.integers(-300, 600))})
                for _ in range(3):
                    times = step * (np.unique(random.integers(-300, 0, 20)) + 60 * round)
                    name, values = random.choice(["x", "x.k1"]), random.integers(0, 2, len(times))
                    new = {(str(name), t): v for t, v in zip(times.tolist(), values, strict=True)}
                    changed = [key[1] for key, value in new.items() if expected.get(key) != value]
                    runs = Runs(times, times, (str(name),), values[None].astype(float))
                    assert history.add(variable, runs) == min(changed, default=None)
                    expected |= new
        with database.transaction(write=False):
            held = history.load(history.variables(1)[0])
    cells = np.argwhere(~np.isnan(held.values))
    assert {(held.names[i], held.issued[j]): held.values[i, j] for i, j in cells} == expected


def test_scores_leave_out_what_a_fit_sets_aside(tmp_path):
    frame = FRAMES["a"][:430].copy()
    frame.iloc[410, 0] = -9999
    with fleet_in(tmp_path, tz=ZONE) as fleet:
        for stop in range(400, 431):
            fleet.update(frame[:stop].assign(meter="a"))
            fleet.predict()
        scores = fleet.scores().loc["a"]
    long = ofc.ForecastModel(**MODEL).fit(frame).to_long()
    errors = long[long["issued"] >= frame.index[399]].eval("reading - forecast").dropna()
    assert scores["n"] == len(errors) and scores["rmse"] < 3
    assert scores["rmse"] == pytest.approx((errors**2).mean() ** 0.5)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_run_shows_its_progress_on_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(runner, "_SECONDS_WORTH_A_BAR", 0)
    with fleet_in(None) as fleet:
        fleet.update(rows(0, 400))
        fleet.predict()
    assert bool(re.search(r"Forecasting.*/3 ", screen.getvalue())) == is_terminal


def test_figures_for_monitoring(tmp_path):
    job = write_job(tmp_path, series="meter", metrics='the "job".prom')
    frames = FRAMES | {"new": FRAMES["a"][:2]}
    write(long_table(frames), tmp_path / "readings.csv")
    metrics = ofc.run_job(job, "latest").metrics
    assert (metrics["series_done"], metrics["series_failed"], metrics["errors"]) == (3, 1, 1)
    age = metrics["finished_timestamp_seconds"] - FRAMES["a"].index[-1].timestamp()
    assert metrics["data_age_seconds"] == pytest.approx(age, abs=300)
    assert metrics["worst_data_age_seconds"] == metrics["data_age_seconds"] + 458 * 3600
    lines = (tmp_path / 'the "job".prom').read_text().splitlines()
    assert r'onlinefc_series_done{name="the \"job\""} 3' in lines and len(lines) == 3 * len(metrics)
    path = tmp_path / "figures.json"
    result = CliRunner().invoke(main, ["run", str(job), "--at", "never", "--metrics", str(path)])
    assert result.exit_code == 1 and json.loads(path.read_text())["series_done"] == 0
    with pytest.raises(ofc.OnlinefcError, match="own files"):
        ofc.run_job(write_job(tmp_path, metrics="readings.csv"))
