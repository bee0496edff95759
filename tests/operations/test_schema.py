import json
import lzma
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from operations import schema_1_fleet as fleet
from operations.jobs import assert_same, one_fit
from operations.schema_1 import FRAME, OPTIONS, RUNS, SMALL_MODEL, STORE, STORED_ROWS, job_with

import onlinefc as ofc


def test_a_store_of_schema_1_opens_and_continues(tmp_path, caplog):
    shutil.copy(STORE, tmp_path / "store.sqlite")
    job = job_with(tmp_path, slice(STORED_ROWS, None))
    result = ofc.run_job(job, FRAME.index[-1])
    data = ofc.ForecastData(FRAME, **OPTIONS).with_forecasts(RUNS)
    assert not result.errors and not caplog.text
    assert_same(result.forecasts, one_fit(data, FRAME.index[-1], SMALL_MODEL))
    with ofc.open_store(job) as store:
        assert store.status().loc["", "fitted"] == FRAME.index[STORED_ROWS - 1]
        stored = store.forecasts(end=FRAME.index[STORED_ROWS - 1])
    expected = one_fit(data, FRAME.index[STORED_ROWS - 1], SMALL_MODEL)
    assert stored["forecast"].tolist() == pytest.approx(expected["mean"].tolist())
    assert stored["reading"].tolist() == FRAME["load"][STORED_ROWS:][:2].tolist()


def old_fleet(folder):
    (folder / "store.sqlite").write_bytes(lzma.decompress(fleet.STORE.read_bytes()))
    return folder / "store.sqlite"


def assert_holds_what_it_did(path):
    with ofc.open_store(path) as store:
        found = fleet.contents(store)
    for name, table in json.loads(fleet.EXPECTED.read_text()).items():
        expected = pd.DataFrame(**table)
        pd.testing.assert_frame_equal(pd.DataFrame(**found[name])[expected.columns], expected)


def test_a_fleet_of_schema_1_opens_whole_and_continues(tmp_path, caplog):
    assert_holds_what_it_did(old_fleet(tmp_path))
    job = fleet.job_with(tmp_path, fleet.HOURS)
    result = ofc.run_job(job, "latest")
    assert [error.split(":")[0] for error in result.errors] == ["'new'"]
    assert "fitting anew" not in caplog.text
    with ofc.open_store(job) as store:
        for name in ("school", "007"):
            assert store.status().loc[name, "fitted"] == fleet.WEATHER.index[fleet.STORED_HOURS - 3]
            assert_same(result.forecasts, store.fit(name).forecaster.predict([80, 95]), name)


def test_reading_a_store_of_schema_1_leaves_it_for_the_release_that_made_it(tmp_path):
    path = old_fleet(tmp_path)
    before = path.read_bytes()
    assert_holds_what_it_did(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


MIGRATE_AND_DIE = """
import os, signal, sys
from pathlib import Path
from onlinefc.operations.store import opening, sqlite

def dying(method):
    def call(*arguments):
        global left
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
        return method(*arguments)
    return call

sqlite._PRAGMAS += ("cache_size=1",)  # so that the file itself is half written
for name in ("execute", "execute_many"):
    setattr(sqlite.SqliteConnection, name, dying(getattr(sqlite.SqliteConnection, name)))
for left in range(1, 1000):
    if not (child := os.fork()):
        opening.open_database(Path(sys.argv[1])).close()
        os._exit(0)
    if not os.waitpid(child, 0)[1]:
        sys.exit(print(left))
"""


def test_a_migration_survives_a_kill_before_each_statement(tmp_path):
    path = old_fleet(tmp_path)
    assert int(subprocess.check_output([sys.executable, "-c", MIGRATE_AND_DIE, path])) > 40
    with closing(sqlite3.connect(path)) as connection:
        for pragma, value in {
            "user_version": 2,
            "integrity_check": "ok",
            "journal_mode": "wal",
        }.items():
            assert connection.execute(f"PRAGMA {pragma}").fetchall() == [(value,)]
    assert_holds_what_it_did(path)
