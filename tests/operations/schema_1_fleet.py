"""How schema_1_fleet.sqlite.xz was made, by release 0.1.0. That file must never be made again."""

import json
import lzma
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from operations.jobs import MODEL, building, long_table, weather_runs, write, write_job

import onlinefc as ofc

STORE = Path(__file__).with_suffix(".sqlite.xz")
EXPECTED = Path(__file__).with_suffix(".json")
HOURS, STORED_HOURS = 360, 350
WEATHER = building(HOURS, start="2025-02-20")[["Ta"]]
RUNS = weather_runs(WEATHER, every=12)
PLAIN_MODEL = MODEL | {"horizons": 2}


def meter(seed):
    quarters = building(4 * HOURS - 3, start="2025-02-20", freq="15min", seed=seed)
    return quarters[["load"]].round(1).assign(mode=np.where(quarters["Ta"] > 8, "warm", "cold"))


METERS = {"school": meter(1), "007": meter(2)[["load"]], "new": meter(3)[["load"]][:8]}


def job_with(folder, hours, level=(80, 95)):
    """One series has `auto`, one a plain model, and one too few rows for either."""
    end = WEATHER.index[hours - 1]
    write(long_table({name: rows[:end] for name, rows in METERS.items()}), folder / "readings.csv")
    write(WEATHER[:end], folder / "weather.csv")
    RUNS[RUNS["issued"] <= end].to_csv(folder / "runs.csv", index=False)
    return write_job(
        folder,
        data=[{"path": "readings.csv", "series": "meter"}, {"path": "weather.csv"}],
        runs="runs.csv",
        step="1h",
        sums=["load"],
        known_ahead=["Ta"],
        country="DK",
        level=list(level),
        model={"output": "load", "horizons": 2},
        own={"007": {"model": PLAIN_MODEL}},
    )


def contents(store):
    """What a reader of the store sees, as JSON."""
    tables = {
        "forecasts": store.forecasts(revisions=True),
        "status": store.status().drop(columns="error").reset_index(),
        "last rows": store.data("school").to_frame()[["load", "mode", "Ta"]][-3:].reset_index(),
        **{name: store.forecaster(name).predict([80]) for name in ("school", "007")},
    }
    options = {"orient": "split", "index": False, "date_format": "iso", "double_precision": 8}
    return {name: json.loads(table.to_json(**options)) for name, table in tables.items()}


if __name__ == "__main__":  # from tests/: python -m operations.schema_1_fleet
    assert not STORE.exists()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ofc.run_job(job_with(folder, STORED_HOURS - 2), "latest")
        for hours in (STORED_HOURS - 1, STORED_HOURS):  # the second revises the first's forecast
            ofc.run_job(job_with(folder, hours, [50, 80]), WEATHER.index[STORED_HOURS - 1])
        with ofc.open_store(folder / "store.sqlite") as store:
            EXPECTED.write_text(json.dumps(contents(store)) + "\n")
        with closing(sqlite3.connect(folder / "store.sqlite")) as connection:
            connection.execute("VACUUM")
        STORE.write_bytes(lzma.compress((folder / "store.sqlite").read_bytes()))
