import shutil

import pytest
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
