"""The state files and model files that release 0.1.0 wrote, and its forecasts from them.

Never remake them. They were made by running this file with that release on the path.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import onlinefc as ofc

FOLDER = Path(__file__).with_name("release_0_1_files")
HOURS, SAVED_HOURS = 520, 420
NAMES = ("auto", "splines", "kernels", "runs", "resampled")


def history(name):
    """From a formula, so that no change in a library's random numbers can alter it."""
    per_hour = 4 if name == "resampled" else 1
    hour = np.arange(HOURS * per_hour) / per_hour
    air = 5 + 4 * np.sin(hour / 3.8) + 3 * np.sin(hour / 41)
    load = 30 - air + 4 * np.cos(hour * np.pi / 12) + np.sin(hour**2 * 0.7)
    index = pd.Timestamp("2026-03-10", tz="Europe/Copenhagen") + pd.to_timedelta(hour, unit="h")
    frame = pd.DataFrame({"load": load, "Ta": air}, index=index)
    frame.iloc[[100 * per_hour, 410 * per_hour], 0] = -9999
    frame.iloc[405 * per_hour : 407 * per_hour, 0] = np.nan
    if name != "runs":
        return frame, None
    issued = index[::6].repeat(4)
    valid = issued + pd.to_timedelta(np.tile([0, 3, 6, 9], len(issued) // 4), unit="h")
    number = np.arange(len(issued))
    runs = {"issued": issued, "valid": valid, "Ta": 5 + np.sin(number), "wind": np.cos(number / 5)}
    return frame, pd.DataFrame(runs)


def saved_data(name):
    frame, runs = history(name)
    end = frame.index[0] + pd.Timedelta(hours=SAVED_HOURS)
    options = {"known_ahead": ["Ta"], "country": "DK"}
    if name == "resampled":
        # The last hour is half read.
        end -= pd.Timedelta(minutes=30)
        options = {"step": "1h", "sums": ["load"], "stamped": "start"}
    data = ofc.ForecastData(frame[frame.index < end], **options)
    return data if runs is None else data.with_forecasts(runs[runs["issued"] < end])


def carry_on(name, forecaster):
    """The forecasts as saved, after three more hours, and after the rest with a revision."""
    frame, runs = history(name)
    hours = (frame.index - frame.index[0]) / pd.Timedelta(hours=1)
    if runs is not None:
        runs = runs[runs["issued"] >= frame.index[SAVED_HOURS]]
    found = [forecaster.predict([80, 95])]
    forecaster.update(frame[(hours >= SAVED_HOURS - 1) & (hours < SAVED_HOURS + 3)])
    found.append(forecaster.predict([80, 95]))
    frame.loc[hours == SAVED_HOURS - 10, "load"] = 33.0
    forecaster.update(frame[hours >= SAVED_HOURS - 10], runs)
    found.append(forecaster.predict([80, 95]))
    columns = ["horizon", "mean", "degraded", "lo-80", "hi-80", "lo-95", "hi-95"]
    return pd.concat(found)[columns].to_numpy(dtype=float)


def _model(name, data):
    if name == "auto":
        return ofc.auto(data, "load", 2)
    inputs = {
        "splines": {
            "Ta": "bspline(lp(Ta, a1=0.5), df=4)",
            "day": "pbspline(tday, df=4, Boundary.knots=[0, 24])",
            "twice": "lp(lp(Ta, a1=0.5), a1=0.9) + lag(Ta, 2)",
        },
        "kernels": {"Ta": "kernel(gaussian(lp(Ta, a1=0.7)), rank=4)", "AR": "AR([0, 1])"},
        "runs": {"Ta": "lp(Ta, a1=0.8)", "wind": "lag(wind, 1)", "day": "persistence(24)"},
        "resampled": {"Ta": "lp(Ta, a1=0.6)", "day": "fs(tday/24, nharmonics=1)", "AR": "AR(0)"},
    }[name]
    return ofc.ForecastModel("load", inputs | {"mu": "one()"}, 2, robust=name == "kernels")


if __name__ == "__main__":
    FOLDER.mkdir()
    expected = {}
    for name in NAMES:
        data = saved_data(name)
        fit = _model(name, data).fit(data, accept_late="1d")
        (FOLDER / f"{name}.toml").write_text(fit.model.to_toml())
        fit.forecaster.save(FOLDER / f"{name}.ofc")
        expected[name] = carry_on(name, fit.forecaster).tolist()
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
