"""The forecasters in the state files of format 1. Once it is released, never remake them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import onlinefc as ofc

FOLDER = Path(__file__).with_name("state_files")
SAVED_ROWS = 500


def history():
    """From a formula, so that no change in a library's random numbers can alter it."""
    hour = np.arange(600)
    air = 5 + 4 * np.sin(hour / 3.8) + 3 * np.sin(hour / 41)
    frame = pd.DataFrame(
        {
            "load": 20 - air + 2 * np.cos(hour * np.pi / 12) + np.sin(hour**2 * 0.7),
            "Ta": air,
            "mode": np.where(hour % 24 < 8, "night", "day"),
            **{f"I.k{k}": np.sin((hour + k) * np.pi / 12).clip(0) + 0.01 * k for k in (1, 2)},
        },
        index=pd.date_range("2026-03-07", periods=600, freq="h", tz="Europe/Copenhagen"),
    )
    issued = frame.index[::6].repeat(4)
    lead = np.tile([0, 3, 6, 9], 100)
    valid = issued + pd.to_timedelta(lead, unit="h")
    runs = pd.DataFrame({"issued": issued, "valid": valid, "wind": 3 + np.cos(np.arange(400) / 5)})
    return frame, runs


def carry_on(forecaster):
    """The forecasts before and after the later rows, which come with a revision."""
    frame, runs = history()
    before = forecaster.predict([80, 95])
    frame.iloc[SAVED_ROWS - 10, 0] += 1
    forecaster.update(frame[SAVED_ROWS - 10 :], runs[runs["issued"] >= frame.index[SAVED_ROWS]])
    return pd.concat([before, forecaster.predict([80, 95])]).to_numpy(dtype=float)


if __name__ == "__main__":
    frame, runs = history()
    data = ofc.ForecastData(frame[:SAVED_ROWS], known_ahead=["Ta", "mode"], delay={"load": 1})
    data = data.with_forecasts(runs[runs["issued"] < frame.index[SAVED_ROWS]])
    inputs = {
        "Ta": "bspline(lp(Ta, a1=0.5), df=4)",
        "I": "lp(I, a1=0.5) * factor(mode)",
        "wind": "lag(wind, 1)",
        "day": "fs(tday/24, nharmonics=1)",
        "AR": "AR([0, 1])",
        "yesterday": "persistence(24)",
        "mu": "one()",
    }
    models = {"plain": ofc.ForecastModel("load", inputs, 2), "auto": ofc.auto(data, "load", 2)}
    FOLDER.mkdir(exist_ok=True)
    expected = {}
    for name, model in models.items():
        forecaster = model.fit(data, accept_late="1d").forecaster
        forecaster.save(FOLDER / f"{name}.ofc")
        expected[name] = carry_on(forecaster).tolist()
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
