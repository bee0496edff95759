"""Series whose updates cover the same times share their calendar and their weather."""

import gc
import weakref
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.data import Records
from onlinefc.data.runs import runs_of
from onlinefc.data.table import Table
from onlinefc.features import reuse
from onlinefc.forecasting import advanced
from onlinefc.transforms import TRANSFORMS

INPUTS = {
    "day": "fs(tday/24, nharmonics=2)",
    "off": "workday",
    "age": "elapsed/1000",
    "usual": 'profile("daytype")',
    "mu": "one()",
}
# Each differs from the first in one thing that its calendar or its features depend on.
SERIES = [
    {},
    {"first": 5},
    {"tz": "Europe/London"},
    {"country": "US"},
    {"delay": {"load": 2}},
    {"horizons": [2, 30]},
    {"own": True},
]


def parts(first=0, horizons=(1, 30), own=False, tz="Europe/Copenhagen", **options):
    times = pd.date_range("2026-04-20", "2026-05-16", freq="h", tz="UTC")[first:]
    frame = pd.DataFrame({"load": np.random.default_rng(1).gamma(9, size=len(times))}, times)
    if own:
        frame["holiday"] = (times.day % 5 == 0).astype(float)
    options = {"tz": tz, "country": "DK", "known_ahead": ["holiday"] if own else []} | options
    return ofc.ForecastModel("load", INPUTS, list(horizons)), frame, options


def test_each_series_updates_as_its_own_fit():
    split, forecasters, wanted = "2026-05-12 23:00Z", [], []  # the 14th is a Danish holiday
    for settings in SERIES:
        model, frame, options = parts(**settings)
        wanted.append(model.fit(ofc.ForecastData(frame, **options)).forecasts.iloc[-40].to_numpy())
        early = frame.assign(load=frame["load"].where(frame.index <= split))
        forecasters.append((model.fit(ofc.ForecastData(early, **options)).forecaster, frame))
    for time in frame[split:].index[1:-39]:
        for forecaster, frame in forecasters:
            forecaster.update(frame.loc[[time]])
    for (forecaster, _), means in zip(forecasters, wanted, strict=True):
        assert forecaster.predict(at=time)["mean"].to_numpy() == pytest.approx(means, rel=1e-9)


def test_series_share_the_runs_that_they_hold_only_if_these_are_equal():
    times = pd.date_range("2026-01-01", periods=200, freq="h", tz="UTC")
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"y": rng.gamma(9, size=len(times))}, times)
    issued = times[::6].repeat(12)
    leads = pd.to_timedelta(np.tile(np.arange(1, 13), len(issued) // 12), "h")
    runs = pd.DataFrame({"issued": issued, "valid": issued + leads})
    runs["Ta"] = rng.normal(size=len(runs))
    # The last has runs at the same times as the others, which differ only before the split.
    early = runs["issued"] < times[150]
    own = [runs, runs, runs.assign(Ta=runs["Ta"].where(~early, 1 - runs["Ta"]))]
    model = ofc.ForecastModel("y", {"Ta": "lp(Ta, a1=0.95)", "mu": "one()"}, 6)
    history = ofc.ForecastData(frame[:150])
    forecasters = [model.fit(history.with_forecasts(each[early])).forecaster for each in own]
    new = Records(
        Table(150, ("y",), frame["y"].to_numpy()[None, 150:]),
        runs_of(runs[~early], "issued", "valid", "UTC"),
    )
    for forecaster, each in zip(forecasters, own, strict=True):
        forecaster.absorb(new)
        whole = model.fit(ofc.ForecastData(frame).with_forecasts(each)).forecaster
        for at in (times[100], None):
            pd.testing.assert_frame_equal(forecaster.predict(80, at), whole.predict(80, at))


@pytest.mark.parametrize("example", [t.example for t in TRANSFORMS.values() if t.example])
def test_a_transform_of_the_same_weather_takes_nothing_from_another_series(example):
    times = pd.date_range("2026-01-01", periods=230, freq="h", tz="UTC")
    rng = np.random.default_rng(3)
    weather = pd.DataFrame({"x": rng.normal(10, 3, len(times))}, times)
    loads = rng.gamma(9, size=len(times))
    frames = [weather.assign(y=loads) for _ in range(4)]
    # They differ from the first in the new readings, the old weather and the new weather.
    frames[1].iloc[225:, 1] += 1
    frames[2].iloc[220:225, 0] += 1
    frames[3].iloc[227:, 0] += 1
    model = ofc.ForecastModel("y", {"it": example, "mu": "one()"}, 3).freeze(frames[0])
    forecasters = [model.fit(frame[:225]).forecaster for frame in frames]
    for row in range(225, len(times)):
        for number in (0, 1, 0, 2, 0, 3):
            forecasters[number].update(frames[number][row : row + 1])
    for forecaster, frame in zip(forecasters, frames, strict=True):
        wanted = model.fit(frame).forecasts.iloc[-1].to_numpy()
        assert forecaster.predict()["mean"].to_numpy() == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("weather", ["measured", "ahead"])
def test_a_series_comes_out_the_same_to_the_bit_in_any_batch(weather):
    times = pd.date_range("2026-01-01", periods=470, freq="h", tz="UTC")
    rng = np.random.default_rng(4)
    air = rng.normal(10, 3, len(times))
    frames = [
        pd.DataFrame({"y": rng.gamma(90, size=len(times)), "Ta": air}, times) for _ in range(6)
    ]
    frames[1]["Ta"] += 1
    frames[2].iloc[402:420, 0] *= 1000  # set aside, and then replayed
    frames[3].iloc[401:, 0] *= 1000
    frames[4].iloc[403:440, 0] = 0
    frames[5].iloc[400:404] = np.nan
    model = ofc.ForecastModel("y", {"Ta": "lp(Ta, a1=0.9)", "AR": "AR([0, 1])", "mu": "one()"}, 5)
    ahead = ["Ta"] if weather == "ahead" else []
    data = [ofc.ForecastData(frame[:400], known_ahead=ahead) for frame in frames]
    together, alone = ([model.fit(one).forecaster for one in data] for _ in range(2))
    for first, stop in pairwise([400, 401, 402, 410, 411, 469, 470]):
        new = [
            Records(Table(first, ("y", "Ta"), frame[first:stop].to_numpy().T.copy()))
            for frame in frames
        ]
        updates = [one.merged(records) for one, records in zip(together, new, strict=True)]
        for one, result in zip(together, advanced(updates), strict=True):
            one.adopt(*result)
        for one, other, records in reversed([*zip(together, alone, new, strict=True)]):
            other.absorb(records)
            assert one.to_bytes() == other.to_bytes()


def test_a_reading_that_comes_after_its_weather_needs_no_long_replay(monkeypatch):
    times = pd.date_range("2026-01-01", periods=410, freq="h", tz="UTC")
    frame = pd.DataFrame(np.random.default_rng(5).gamma(9, size=(410, 2)), times, ["y", "Ta"])
    model = ofc.ForecastModel("y", {"Ta": "Ta", "AR": "AR([0])", "mu": "one()"}, 3)
    forecaster, rows, learn = model.fit(frame[:400]).forecaster, [], ofc.ForecastModel.learn
    wanted = model.fit(frame[:403]).forecaster.predict(80)
    for row in (400, 401, 402):
        forecaster.update(frame[row : row + 1][["Ta"]])
    monkeypatch.setattr(
        ofc.ForecastModel, "learn", lambda *given: rows.append(given[2].rows) or learn(*given)
    )
    forecaster.update(frame[400:403][["y"]])
    assert rows == [3]
    pd.testing.assert_frame_equal(forecaster.predict(80), wanted)


def test_what_is_kept_for_the_next_series_does_not_grow_with_the_hours(monkeypatch):
    """Each array of a loaded state is a view, which keeps the whole state in memory."""
    monkeypatch.setattr(reuse, "_MOST_RESULTS", 12)
    times = pd.date_range("2026-01-01", periods=130, freq="h", tz="UTC")
    frame = pd.DataFrame(np.random.default_rng(6).gamma(9, size=(130, 2)), times, ["y", "Ta"])
    model = ofc.ForecastModel("y", {"Ta": "lp(Ta, a1=0.9)", "mu": "one()"}, 3)
    contents, blocks = model.fit(frame[:100]).forecaster.to_bytes(), []
    for row in range(100, 130):
        forecaster = ofc.Forecaster.from_bytes(contents)
        blocks.append(weakref.ref(forecaster._live.records.table.values.base))
        forecaster.update(frame[row : row + 1])
        contents = forecaster.to_bytes()
    gc.collect()
    assert sum(block() is not None for block in blocks) <= 6
