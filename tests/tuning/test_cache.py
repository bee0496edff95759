import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.transforms import TRANSFORMS
from onlinefc.tuning import fingerprint
from onlinefc.tuning.tuner import Tuner

FRAME = ofc.simulate_building(days=20, seed=2).to_frame()
INPUTS = {"Ta": "lp(Ta, a1=0.9)", "day": "fs(tday/24, 2)", "off": "holiday", "mu": "one()"}
MODEL = ofc.ForecastModel("heatload", INPUTS, [3, 18], bounds={"Ta__a1": (0.5, 0.999)})
INTEGERS = {"day__nharmonics": (1, 4)}


def test_a_hit_is_the_same_result(tmp_path):
    first, again = (ofc.optimize(MODEL, FRAME, cache=tmp_path) for _ in range(2))
    assert (first.cached, again.cached) == (False, True)
    assert (again.model, again.score) == (first.model, first.score)
    pd.testing.assert_frame_equal(again.history, first.history)
    first, again = (ofc.step_optim(MODEL, FRAME, INTEGERS, cache=tmp_path) for _ in range(2))
    assert (first.cached, again.cached) == (False, True)
    assert (again.model, again.score) == (first.model, first.score)
    pd.testing.assert_frame_equal(again.candidates, first.candidates)


def test_what_cannot_matter_does_not_miss(tmp_path):
    ofc.optimize(MODEL, FRAME, cache=tmp_path)
    other = FRAME.assign(Iobs=0.0, extra=1.0).set_axis(FRAME.index.as_unit("ns")).iloc[::-1, ::-1]
    assert ofc.optimize(MODEL, other, cache=str(tmp_path), n_jobs=2).cached


def nudged(column, row):
    frame = FRAME.copy()
    frame.loc[frame.index[row], column] += 1e-9
    return frame


def test_whatever_can_matter_misses(tmp_path, monkeypatch):
    changes = [
        {},
        {"data": nudged("heatload", 250)},
        {"data": nudged("Ta.k18", 250)},
        {"data": FRAME.shift(freq="1h")},
        {"data": FRAME.tz_convert("UTC")},
        {"data": ofc.ForecastData(FRAME, country="SE")},
        {"data": FRAME.assign(workday=FRAME.index.day != 7)},
        {"data": ofc.ForecastData(FRAME, delay={"heatload": 2})},
        {"data": ofc.ForecastData(FRAME, delay={"Ta": 2})},
        {"model": MODEL.replace(bounds={"Ta__a1": (0.5, 0.99)})},
        {"model": MODEL.with_parameters({"Ta__a1": 0.8})},
        {"model": MODEL.replace(forgetting=0.97)},
        {"model": MODEL.replace(horizons=[3, 17])},
        {"model": MODEL.replace(output_range=(0, 50))},
        {"score_period": "2025-01-10"},
        {"per_horizon": False},
        {"loss": "mae"},
        {"weights": [1, 2]},
        {"horizons": [3]},
        {"issued_at": 11},
    ]
    for change in changes:
        arguments = {"model": MODEL, "data": FRAME, "cache": tmp_path} | change
        assert not ofc.optimize(**arguments).cached, change
        assert ofc.optimize(**arguments).cached, change
    monkeypatch.setattr(fingerprint, "_numerics", lambda: "another version")
    assert not ofc.optimize(MODEL, FRAME, cache=tmp_path).cached


def test_the_options_of_a_selection_are_in_its_key(tmp_path):
    for options in [
        {},
        {"integers": INTEGERS},
        {"integers": {"day__nharmonics": (1, 5)}},
        {"direction": "backward"},
        {"start": ["mu"]},
        {"keep": ["off"]},
    ]:
        result = ofc.step_optim(MODEL, FRAME, cache=tmp_path, **options)
        assert not result.cached
        assert result.candidates.equals(ofc.step_optim(MODEL, FRAME, **options).candidates)


def test_a_users_loss_is_known_by_its_code_and_what_it_closes_over(tmp_path):
    def power(exponent):
        return lambda readings, forecasts: np.mean(np.abs(readings - forecasts) ** exponent)

    losses = [power(1), power(1), power(3), lambda readings, forecasts: np.std(forecasts)]
    hits = [ofc.optimize(MODEL, FRAME, loss=loss, cache=tmp_path).cached for loss in losses]
    assert hits == [False, True, False, False]


def test_a_users_transform_is_known_by_its_code_and_its_results(tmp_path, monkeypatch):
    def is_hit(exponent):
        @dataclass(frozen=True)
        class Bent(ofc.Transform):
            by: float

            def apply(self, x, state, context):
                offset = float((tmp_path / "offset").read_text())
                return x.with_values(np.abs(x.values - offset) * self.by**exponent), state

        monkeypatch.setitem(TRANSFORMS, "bent", Bent)
        model = MODEL.replace(inputs=INPUTS | {"bent": "bent(Ta, by=1)"})
        return ofc.optimize(model, FRAME, cache=tmp_path).cached

    (tmp_path / "offset").write_text("1")
    assert [is_hit(1), is_hit(1), is_hit(2)] == [False, True, False]
    (tmp_path / "offset").write_text("2")
    assert not is_hit(1)


def test_an_interrupted_selection_resumes(tmp_path, monkeypatch):
    runs, run, limit = [], Tuner.run, None

    def counted(*given):
        if len(runs) == limit:
            raise KeyboardInterrupt
        runs.append(1)
        return run(*given)

    monkeypatch.setattr(Tuner, "run", counted)
    whole = ofc.step_optim(MODEL, FRAME, INTEGERS, direction="forward")
    total, limit = len(runs), 6
    runs.clear()
    with pytest.raises(KeyboardInterrupt):
        ofc.step_optim(MODEL, FRAME, INTEGERS, direction="forward", cache=tmp_path)
    limit = None
    resumed = ofc.step_optim(MODEL, FRAME, INTEGERS, direction="forward", cache=tmp_path)
    assert len(runs) == total and resumed.candidates.equals(whole.candidates)


def execute(folder, *statement):
    with closing(sqlite3.connect(folder / "cache.db")) as database, database:
        return database.execute(*statement).fetchall()


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


DAMAGE = {
    "garbage": lambda f: (f / "cache.db").write_bytes(b"garbage" * 1000),
    "cut short": lambda f: (f / "cache.db").write_bytes((f / "cache.db").read_bytes()[:5000]),
    "altered": lambda f: execute(f, "UPDATE Cache SET value = replace(value, ': 0.9', ': 0.8')"),
    "pickled": lambda f: execute(
        f, "UPDATE Cache SET mode = 4, value = ?", [pickle.dumps(Touch(f / "unpickled"))]
    ),
    "names a file": lambda f: execute(f, "UPDATE Cache SET mode = 3, filename = 'mine'"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_costs_only_time(tmp_path, damage):
    first = ofc.optimize(MODEL, FRAME, cache=tmp_path)
    assert execute(tmp_path, "SELECT mode, typeof(value) FROM Cache") == [(1, "text")]
    (tmp_path / "mine").write_text("kept")
    DAMAGE[damage](tmp_path)
    again = ofc.optimize(MODEL, FRAME, cache=tmp_path)
    assert not again.cached and again.model == first.model
    assert (tmp_path / "mine").exists() and not (tmp_path / "unpickled").exists()


def test_a_folder_that_cannot_be_made_is_reported(tmp_path, caplog):
    (tmp_path / "file").write_text("")
    result = ofc.optimize(MODEL, FRAME, cache=tmp_path / "file" / "cache")
    assert result.model == ofc.optimize(MODEL, FRAME).model
    assert "cannot be used" in caplog.text


SCRIPT = """
import sys, dataclasses, numpy as np, onlinefc as ofc

@ofc.register("half")
@dataclasses.dataclass(frozen=True)
class Half(ofc.Transform):
    def apply(self, x, state, context):
        return x.with_values(np.divide(x.values, 2)), state

inputs = {"Ta": "half(Ta)", "day": "fs(tday/24, 2)", "mu": "one()"}
model, data = ofc.ForecastModel("heatload", inputs, 3), ofc.simulate_building(days=20)
integers = {"day__nharmonics": (1, 6)}
result = ofc.step_optim(model, data, integers, keep={"mu", "Ta"}, cache=sys.argv[1])
print(result.score, result.cached)
"""


def test_processes_share_a_cache_and_are_silent_in_a_pipe(tmp_path):
    def start():
        command = [sys.executable, "-c", SCRIPT, tmp_path]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    together = [process.communicate() for process in [start(), start()]]
    score, cached = start().communicate()[0].split()
    assert [(out.split()[0], err) for out, err in together] == [(score, "")] * 2
    assert cached == "True"
