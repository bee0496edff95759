"""How schema_1.sqlite was made. Once the schema is released, that file must never be made again."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from operations.jobs import MODEL, building, weather_runs, write, write_job

import onlinefc as ofc

STORE = Path(__file__).with_suffix(".sqlite")
FRAME = building(120, start="2025-02-27")
RUNS = weather_runs(FRAME)
OPTIONS = {"known_ahead": ["Ta"], "delay": {"load": "2h"}}
SMALL_MODEL = MODEL | {"horizons": 2}
STORED_ROWS = 110


def job_with(folder, rows):
    write(FRAME[rows], folder / "readings.csv", date_format="%m/%d/%Y %H:%M")
    RUNS[RUNS["issued"].isin(FRAME.index[rows])].to_csv(folder / "runs.csv", index=False)
    return write_job(folder, runs="runs.csv", model=SMALL_MODEL, **OPTIONS)


if __name__ == "__main__":  # from tests/: python -m operations.schema_1
    with tempfile.TemporaryDirectory() as name:
        job = job_with(Path(name), slice(STORED_ROWS))
        assert not ofc.run_job(job, FRAME.index[STORED_ROWS - 1]).errors
        with closing(sqlite3.connect(job.with_name("store.sqlite"))) as connection:
            connection.executescript("PRAGMA page_size = 1024; VACUUM")
        shutil.copy(job.with_name("store.sqlite"), STORE)
