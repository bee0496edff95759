"""Small buildings and job folders for the tests."""

import numpy as np
import pandas as pd
import tomli_w
from operations.stores import store_in

import onlinefc as ofc

ZONE = "Europe/Copenhagen"
INPUTS = {
    "Ta": "lp(Ta, a1=0.8)",
    "day": "fs(tday/24, nharmonics=2)",
    "AR": "AR([0])",
    "mu": "one()",
}
MODEL = {"output": "load", "horizons": 6, "inputs": INPUTS}
LEVEL = [80, 95]


def building(rows=400, start="2025-10-12", freq="h", seed=0, tz=ZONE):
    """By default it spans the autumn change of clock, whose two 02:00 are rows 338 and 339."""
    random = np.random.default_rng(seed)
    index = pd.date_range(start, periods=rows, freq=freq, tz=tz, name="time")
    day = np.sin(2 * np.pi * (index.hour + index.minute / 60) / 24)
    outside = 8 + 3 * day + random.normal(size=rows).cumsum() / 5
    load = 50 - outside + 4 * day + random.normal(size=rows)
    return pd.DataFrame({"load": load, "Ta": outside}, index).round(3)


def weather_runs(frame, every=6, ahead=12, seed=0):
    random = np.random.default_rng(seed)
    rows = [
        (issued, issued + pd.Timedelta(hours=lead), round(frame["Ta"][issued] + random.normal(), 2))
        for issued in frame.index[::every]
        for lead in range(0, ahead + 1, 3)
    ]
    return pd.DataFrame(rows, columns=["issued", "valid", "Ta"])


def long_table(frames, column="meter"):
    parts = [frame.assign(**{column: name}) for name, frame in frames.items()]
    return pd.concat(parts).sort_index(kind="stable")


def write(frame, path, **options):
    """On the local clock, with no offsets, as portals write it."""
    path.parent.mkdir(exist_ok=True)
    frame.tz_localize(None).to_csv(path, **options)


def write_job(folder, **keys):
    keys = {"data": "readings.csv", "store": store_in(folder), "tz": ZONE, "model": MODEL} | keys
    path = folder / "job.toml"
    text = tomli_w.dumps({key: value for key, value in keys.items() if value is not None})
    path.write_text(text, encoding="utf-8")
    return path


def one_fit(data, at=None, model=MODEL):
    return ofc.ForecastModel(**model).fit(data).forecaster.predict(LEVEL, at)


def assert_same(table, expected, series=None):
    if series is not None:
        table = table[table.iloc[:, 0] == series].iloc[:, 1:]
    assert list(pd.to_datetime(table.iloc[:, 0], utc=True)) == list(expected.index)
    np.testing.assert_allclose(
        table[expected.columns].to_numpy(float), expected.to_numpy(float), rtol=1e-9
    )
