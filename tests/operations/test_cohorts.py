"""Series that share their stamps are read together, and each still equals its own fit."""

import numpy as np
import pandas as pd
import pytest
from operations.jobs import LEVEL, MODEL, assert_same, building, long_table, one_fit, weather_runs
from operations.stores import store_in

import onlinefc as ofc
from onlinefc.operations.history.assembly import Assembly

pytestmark = pytest.mark.usefixtures("each_store")
NAMES = "abcdefg"


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("weather", ["measured", "matrix", "shared runs", "own runs"])
def test_alike_or_not_each_series_equals_its_own_fit(tmp_path, monkeypatch, weather, in_memory):
    frames = {name: building(380, seed=seed) for seed, name in enumerate(NAMES)}
    runs = {name: weather_runs(frame[150:], 1, seed=ord(name)) for name, frame in frames.items()}
    for name, frame in frames.items():
        if weather == "matrix":
            ahead = {f"Ta.k{k}": frame["Ta"] + k for k in range(1, 7)}
            frames[name] = frame[["load"]].assign(**ahead)
        elif weather != "measured":
            frames[name], runs[name] = (
                frame[["load"]].copy(),
                runs[name if "own" in weather else "a"],
            )
    frames["d"].iloc[372, -1] = frames["e"].iloc[373, 0] = np.nan
    if weather == "own runs":
        runs["f"] = runs["f"].drop(runs["f"].index[-22])
        runs["g"].iloc[-23, -1] = np.nan
    alone, since = [], Assembly.since
    monkeypatch.setattr(Assembly, "since", lambda *given: alone.append(1) or since(*given))
    store = None if in_memory else store_in(tmp_path)
    with ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter", store=store, n_jobs=1) as fleet:
        for first, stop in [(0, 370), (370, 371), (371, 375), (375, 380)]:
            new = long_table(runs) if weather == "own runs" else runs["a"]
            new = new[new["issued"].isin(frames["a"].index[first:stop])]
            readings = long_table({name: frame[first:stop] for name, frame in frames.items()})
            fleet.update(readings, runs=new if "runs" in weather else None)
            table = fleet.predict(LEVEL)
            assert stop != 371 or len(alone) == 2
    for name, frame in frames.items():
        data = ofc.ForecastData(frame)
        data = data.with_forecasts(runs[name]) if "runs" in weather else data
        assert_same(table, one_fit(data), name)


def test_stamps_that_are_a_little_off_or_at_the_start(tmp_path):
    frames = {name: building(380, seed=seed) for seed, name in enumerate(NAMES)}
    model = ofc.ForecastModel(**MODEL)
    with ofc.Fleet(model, series="meter", store=store_in(tmp_path), stamped="start") as fleet:
        for first, stop, off in [(0, 370, 0), (370, 372, 0), (372, 374, 3), (374, 380, -3)]:
            rows = long_table({name: frame[first:stop] for name, frame in frames.items()})
            fleet.update(rows.set_axis(rows.index + pd.Timedelta(seconds=off)))
            table = fleet.predict(LEVEL)
            for name in "ag":
                data = ofc.ForecastData(frames[name][:stop], stamped="start")
                assert_same(table, one_fit(data), name)


def test_a_series_that_fails_within_its_batch_stops_no_other(monkeypatch):
    frames = {name: building(372, seed=seed) for seed, name in enumerate("abc")}
    fleet, learn = ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter"), ofc.ForecastModel.learn

    def failing(model, design, context, *more):
        if context.readings[-1] == frames["b"]["load"].iloc[-1]:
            raise ValueError("a plugin's mistake")
        return learn(model, design, context, *more)

    fleet.update(long_table({name: frame[:-1] for name, frame in frames.items()}))
    fleet.predict(LEVEL)
    fleet.update(long_table({name: frame[-1:] for name, frame in frames.items()}))
    with monkeypatch.context() as patch:
        patch.setattr(ofc.ForecastModel, "learn", failing)
        table = fleet.predict(LEVEL)
    assert fleet.errors == {"b": "ValueError: a plugin's mistake"}
    for name in "ac":
        assert_same(table, one_fit(ofc.ForecastData(frames[name])), name)
    assert_same(fleet.predict(LEVEL), one_fit(ofc.ForecastData(frames["b"])), "b")


@pytest.mark.parametrize("in_memory", [False, True])
def test_other_first_rows_and_old_gaps_keep_no_series_out(tmp_path, monkeypatch, in_memory):
    frames = {name: building(460, seed=i)[7 * i :].copy() for i, name in enumerate(NAMES)}
    for number, frame in enumerate(frames.values()):
        frame.iloc[-12 - number, 0] = np.nan
    times = frames["a"].index
    alone, since = [], Assembly.since
    monkeypatch.setattr(Assembly, "since", lambda *given: alone.append(1) or since(*given))
    store = None if in_memory else store_in(tmp_path)
    with ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter", store=store, n_jobs=1) as fleet:
        for first, last in [(0, -3), (-2, -2), (-1, -1)]:
            fleet.update(long_table({n: f[times[first] : times[last]] for n, f in frames.items()}))
            table = fleet.predict(LEVEL)
            assert last != -2 or len(alone) == 2
    for name, frame in frames.items():
        assert_same(table, one_fit(ofc.ForecastData(frame)), name)
