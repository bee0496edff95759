import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from operations.jobs import (
    LEVEL,
    MODEL,
    assert_same,
    building,
    long_table,
    one_fit,
    write,
    write_job,
)
from operations.stores import store_in

import onlinefc as ofc
from onlinefc.cli import main
from onlinefc.operations.config.job_file import read_job
from onlinefc.operations.running import preparation
from onlinefc.operations.store.connection import Connection
from onlinefc.operations.store.opening import address_of, open_database

pytestmark = pytest.mark.usefixtures("each_store")

FRAMES = {name: building(345, seed=seed) for seed, name in enumerate("abcd")}


def rows(first, stop):
    return long_table({name: frame[first:stop] for name, frame in FRAMES.items()})


def assert_store_equals_one_fit(job, since):
    with ofc.open_store(job) as store:
        for name, frame in FRAMES.items():
            expected = ofc.ForecastModel(**MODEL).fit(frame).to_long(LEVEL)
            expected = expected[expected["issued"] >= frame.index[since]].reset_index(drop=True)
            stored = store.forecasts(name, revisions=True)
            pd.testing.assert_frame_equal(stored[expected.columns], expected, rtol=1e-9)
            assert_same(store.forecaster(name).predict(LEVEL).reset_index(), one_fit(frame))


def test_killed_many_times_it_ends_at_one_fit(tmp_path):
    write(rows(0, 100), tmp_path / "warm-up.csv")
    write_job(
        tmp_path, series="meter", data="warm-up.csv", store=store_in(tmp_path, "warm-up")
    ).rename(tmp_path / "warm-up.toml")
    job = write_job(tmp_path, series="meter")
    for first, stop in [(0, 336), *((row, row + 1) for row in range(336, 345))]:
        write(rows(first, stop), tmp_path / f"parts/{stop}.csv")
    script = Path(__file__).with_name("killer.py")
    printed = subprocess.check_output([sys.executable, script, tmp_path], timeout=300)
    kills, inside_a_transaction = map(int, printed.split())
    assert kills >= 40 and inside_a_transaction >= 10
    assert_store_equals_one_fit(job, since=335)


def test_overlapping_runs_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(preparation, "BATCH", 1)
    job = write_job(tmp_path, series="meter")
    for first, stop in [(0, 343), (343, 344), (344, 345)]:
        write(rows(first, stop), tmp_path / "readings.csv")
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(lambda _: ofc.run_job(job, "latest"), range(3)))
        for result in results:
            assert_same(result.forecasts, one_fit(FRAMES["d"][:stop]), "d")
    assert_store_equals_one_fit(job, since=342)


def test_a_run_that_cannot_get_its_turn_says_so(tmp_path):
    job = write_job(tmp_path, series="meter")
    write(rows(0, 345), tmp_path / "readings.csv")
    ofc.run_job(job, "latest")
    with closing(open_database(address_of(store_in(tmp_path)))) as other, other.turn():
        result = CliRunner().invoke(main, ["run", str(job), "--at", "latest", "--wait", "0.1"])
    assert result.exit_code == 75 and "another run" in result.stderr


def test_a_run_waits_for_one_that_is_long_but_gets_on(tmp_path, monkeypatch):
    job = write_job(tmp_path, series="meter")
    write(rows(0, 345), tmp_path / "readings.csv")
    ofc.run_job(job, "latest")
    with closing(open_database(address_of(store_in(tmp_path)))) as other, ExitStack() as held:
        held.enter_context(other.turn())
        batches, busy = [1, 2, 3], Connection.busy

        def meanwhile(connection):
            other.execute("UPDATE series SET version = version + 1 WHERE id = ?", [batches.pop()])
            if not batches:
                held.close()
            return busy(connection)

        monkeypatch.setattr(Connection, "busy", meanwhile)
        assert not read_job(job).run("latest", wait=0.01).errors and not batches


@pytest.mark.parametrize("room", [0, 40_000, 60_000, 80_000])
def test_a_full_disk_loses_nothing(tmp_path, room):
    job = write_job(tmp_path, series="meter", store="store.sqlite")
    write(rows(0, 344), tmp_path / "readings.csv")
    ofc.run_job(job, "latest")
    write(rows(344, 345), tmp_path / "readings.csv")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(ofc.OnlinefcError, match="space"):
            ofc.run_job(job, "latest")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not ofc.run_job(job, "latest").errors
    assert_store_equals_one_fit(job, since=343)
