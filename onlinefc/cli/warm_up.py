"""Runs every command and model on a small building, which compiles each loop as they call it."""

import io
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

import onlinefc as ofc
from onlinefc.cli import main
from onlinefc.transforms import TRANSFORMS

_ZONE = "Europe/Copenhagen"
_DAYS, _HORIZONS = 35, 24
_PLAIN: dict[str, Any] = {
    "output": "load",
    "horizons": _HORIZONS,
    "inputs": {"Ta": "lp(Ta, a1=0.9)", "day": "fs(tday/24, nharmonics=2)", "mu": "one()"},
    "bounds": {"Ta__a1": [0.5, 0.99]},
}
_FLEET: dict[str, Any] = {
    "data": "fleet.csv",
    "series": "meter",
    "tz": _ZONE,
    "known_ahead": ["Ta", "I"],
}
_JOBS = {
    "auto": _FLEET | {"runs": "runs.csv", "model": {"output": "load"}, "groups": {"all": "*"}},
    "plain": _FLEET | {"model": _PLAIN},
}
_EXPORT = f"export.csv --tz {_ZONE}"
COMMAND_LINES = [
    "demo",
    *(f"run {job}.toml --jobs 1 --at {at}" for job in _JOBS for at in ("2025-02-03", "latest")),
    "status auto.toml",
    "report auto.toml",
    "total auto.toml",
    "probability auto.toml --above 50 --shift Ta=-3",
    "scenarios auto.toml -n 10",
    "scenarios auto.toml -n 300",
    f"forecast {_EXPORT} --output load --quantiles 0.5",
    f"forecast {_EXPORT} --output load --step 1d --sums load --horizons 3",
    f"signature {_EXPORT} --output load",
    f"savings {_EXPORT} --output load --baseline ,2025-02-01 --reporting 2025-02-01,",
    "alerts auto.toml",
    f"optimize {_EXPORT} --model model.toml --out tuned.toml --jobs 1 --cache cache",
    f"select {_EXPORT} --model model.toml --out chosen.toml --jobs 1 --cache cache",
    f"report {_EXPORT} --model model.toml --out export.html",
]


def warm_up() -> None:
    """Its files go in a temporary folder, and what the commands print is dropped."""
    simulated = ofc.simulate_building(days=_DAYS).to_frame()
    frame = simulated[["heatload", "Taobs", "Iobs"]].set_axis(["load", "Ta", "I"], axis=1)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _write_files(frame)
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()):
            for line in COMMAND_LINES:
                _run(line)
    _fit_every_transform(frame)
    _fit_the_analysts_models(frame)


def _write_files(frame: pd.DataFrame) -> None:
    frame.to_csv("export.csv")
    pd.concat([frame.assign(meter=name) for name in "ab"]).to_csv("fleet.csv")
    last_days = frame[["Ta"]][-72:].rename_axis("valid").reset_index()
    last_days.assign(issued=last_days["valid"][0]).to_csv("runs.csv", index=False)
    for name, keys in {**_JOBS, "model": _PLAIN}.items():
        Path(f"{name}.toml").write_text(tomli_w.dumps(keys), encoding="utf-8")


def _run(line: str) -> None:
    try:
        main.main(line.split(), standalone_mode=False)
    except SystemExit:
        # `status` finds the simulated data old, and `alerts` may flag a day.
        if not line.startswith(("status", "alerts")):
            raise


def _fit_every_transform(frame: pd.DataFrame) -> None:
    inputs = {name: kind.example for name, kind in TRANSFORMS.items() if kind.example}
    frame = frame[["load"]].assign(x=frame["Ta"])
    for known_ahead in ([], ["x"]):
        model = ofc.ForecastModel("load", inputs, 3)
        forecaster = model.fit(ofc.ForecastData(frame[:-1], known_ahead=known_ahead)).forecaster
        forecaster.update(frame[-1:])
        forecaster.predict(80)


def _fit_the_analysts_models(frame: pd.DataFrame) -> None:
    ofc.ksmooth(frame["Ta"], frame["load"]).predict(frame["Ta"], level=95)
    ofc.smooth_spline(frame["Ta"], frame["load"]).predict(frame["Ta"], level=95)
    process = ofc.gp("load", frame, components={"level": "matern32(elapsed)"})
    process.predict(frame[-24:], level=95)
