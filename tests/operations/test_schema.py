import json
import lzma
import shutil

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
