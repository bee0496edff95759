from functools import partial

import numpy as np
import pandas as pd
import pytest
from operations.jobs import (
    INPUTS,
    LEVEL,
    MODEL,
    ZONE,
    assert_same,
    building,
    long_table,
    one_fit,
    weather_runs,
    write,
    write_job,
)
from operations.stores import store_in

import onlinefc as ofc
from onlinefc.operations.running import workers

pytestmark = pytest.mark.usefixtures("each_store")

NAMES = ["007", "7", "NA", "=cmd|' /C calc'!A0", "x'); DROP TABLE series; --", '../æble, "ø"']


def buildings(names="abc", **options):
    return {name: building(seed=seed, **options) for seed, name in enumerate(names)}


def test_a_series_column_with_awkward_names(tmp_path):
    frames, job = buildings(NAMES), write_job(tmp_path, series="meter")
    for first, stop in [(0, 339), (339, 340), (340, 345)]:
        write(long_table({n: f[first:stop] for n, f in frames.items()}), tmp_path / "readings.csv")
        result = ofc.run_job(job, "latest")
    assert not result.errors
    for name, frame in frames.items():
        assert_same(result.forecasts, one_fit(frame[:345]), name)
    with ofc.open_store(job) as store:
        assert store.names == sorted(NAMES)
        assert set(store.forecasts()["series"]) == set(NAMES)
    others = {path.name for path in tmp_path.iterdir() if not path.name.startswith("store.sqlite")}
    assert others == {"job.toml", "readings.csv"}


def test_a_file_for_each_series_with_weather_zone_and_country_shared_or_its_own(tmp_path):
    frames = buildings("ab") | {"new york": building(tz="America/New_York", seed=5)}
    frames["b"]["Ta"] = frames["a"]["Ta"]
    for name, frame in frames.items():
        write(frame[["load"]], tmp_path / f"meters/{name}_2025.csv")
    write(frames["a"][["Ta"]], tmp_path / "weather.csv")
    write(frames["new york"][["Ta"]], tmp_path / "weather/new york.csv")
    model = MODEL | {"inputs": INPUTS | {"off": "holiday"}}
    job = write_job(
        tmp_path,
        data=["meters/{series}_*.csv", "weather.csv", "weather/{series}.csv"],
        own={"new york": {"tz": "America/New_York", "country": "US"}},
        country="DK",
        model=model,
    )
    result = ofc.run_job(job, "latest")
    for name, frame in frames.items():
        data = ofc.ForecastData(frame, country="US" if name == "new york" else "DK")
        assert_same(result.forecasts, one_fit(data, model=model), name)


def test_bad_series_are_reported_and_the_rest_go_on(tmp_path):
    frames = buildings(["good", "short", "empty", "stray", "retired"], rows=300)
    frames["short"] = frames["short"][:4]
    frames["empty"] = frames["empty"].assign(load=np.nan)
    stray = frames["stray"][:1].shift(freq="20000D")
    write(long_table(frames | {"stray": pd.concat([frames["stray"], stray])}), tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text("")
    job = write_job(tmp_path, data="*.csv", series="meter", skip="retired")
    for _ in range(2):
        result = ofc.run_job(job, "latest")
        assert set(result.forecasts["series"]) == {"good"}
        starts = sorted(error.split(":")[0] for error in result.errors)
        assert starts == ["'empty'", "'short'", "'stray'", str(tmp_path / "b.csv")]
    write(long_table(frames), tmp_path / "a.csv")
    assert_same(ofc.run_job(job, "latest").forecasts, one_fit(frames["stray"]), "stray")
    with ofc.open_store(job) as store:
        assert "b.csv" in store.status().loc["good", "error"]
        (tmp_path / "b.csv").unlink()
        ofc.run_job(job, "latest")
        assert list(store.status()["error"].dropna().index) == ["empty", "short"]
    ofc.run_job(
        write_job(tmp_path, data="a.csv", series="meter", skip=["empty", "short"]), "latest"
    )
    with ofc.open_store(job) as store:
        assert store.status()["error"].isna().all()


def test_a_forgotten_or_misspelt_series_column(tmp_path):
    write(long_table(buildings()), tmp_path / "readings.csv")
    with pytest.raises(ofc.OnlinefcError, match="several series"):
        ofc.run_job(write_job(tmp_path), "latest")
    assert "meter" in ofc.run_job(write_job(tmp_path, series="metre"), "latest").errors[0]


def nixtla(frames):
    return long_table(frames, "unique_id").rename_axis("ds").reset_index()


def test_from_python_with_shared_weather_and_runs(tmp_path):
    frames = {n: f[["load"]].rename(columns={"load": "y"}) for n, f in buildings([1, 2]).items()}
    weather, model = building()[["Ta"]], MODEL | {"output": "y"}
    runs = weather_runs(weather)
    options = {"store": store_in(tmp_path), "known_ahead": ["Ta"], "tz": ZONE}
    for rows in (slice(0, 390), slice(390, 400)):
        with ofc.Fleet(ofc.ForecastModel(**model), **options) as fleet:
            new = nixtla({name: frame[rows] for name, frame in frames.items()})
            fleet.update(new, weather[rows], runs=runs[runs["issued"].isin(new["ds"])])
            table = fleet.predict(LEVEL)
    assert list(table.columns[:4]) == ["unique_id", "ds", "horizon", "mean"]
    for name, frame in frames.items():
        data = ofc.ForecastData(frame.join(weather), known_ahead=["Ta"]).with_forecasts(runs)
        assert_same(table, one_fit(data, model=model), str(name))


def test_errors_from_python():
    fleet = ofc.Fleet(ofc.ForecastModel(**MODEL), tz={"a": "UTC", None: ZONE})
    with pytest.raises(ofc.OnlinefcError, match="no rows yet"):
        fleet.predict()
    with pytest.raises(ofc.OnlinefcError, match="series column 'unique_id'"):
        fleet.update(long_table(buildings()))
    fleet.update(nixtla({"a": building(), "b": building(3)}))
    assert set(fleet.predict()["unique_id"]) == {"a"}
    assert list(fleet.errors) == ["b"]
    assert fleet.data("a").tz == "UTC"


def test_models_are_compared_on_the_held_out_end():
    frames = buildings("ab", rows=700)
    models = {
        "spline": ofc.ForecastModel("load", {"Ta": "bspline(Ta, df=4)", "mu": "one()"}, 6),
        "broken": ofc.ForecastModel("load", {"wind": "wind"}, 6),
    }
    fleet = ofc.Fleet(models["spline"])
    fleet.update(nixtla(frames))
    table = fleet.compare(models, holdout="5d", metric="mae")
    for name, frame in frames.items():
        fit = models["spline"].freeze(frame[:-120]).fit(frame, frame.index[-121])
        assert table.loc[name, "spline"] == pytest.approx(fit.scores["mae"].mean())
    assert table["broken"].isna().all() and "wind" in fleet.errors["a"]


def test_each_series_is_tuned_in_processes_as_it_is_here():
    frames = buildings()
    model = ofc.ForecastModel(**MODEL, bounds={"Ta__a1": (0.1, 0.99)})
    fleet = ofc.Fleet(model, tune=True, n_jobs=2)
    fleet.update(nixtla(frames))
    table = fleet.predict(LEVEL)
    for name, frame in frames.items():
        tuned = ofc.optimize(model, frame, n_jobs=1).model
        assert fleet.forecaster(name).model == tuned
        assert_same(table, tuned.fit(frame).forecaster.predict(LEVEL), name)


def test_work_moves_to_processes_once_that_pays(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_TO_JUDGE", 0)
    pool = workers.Workers(None, total=10**12)
    done = pool.map(([n, n] for n in range(9)), sum, partial(partial, sum))
    assert sorted(done) == [([n, n], 2 * n) for n in range(9)]
    assert pool._n_jobs == -1


def test_a_damaged_stamp_costs_only_its_own_series(tmp_path):
    frames, job = buildings("ab", rows=300), write_job(tmp_path, series="meter")
    path = tmp_path / "readings.csv"
    write(long_table({name: frame[:299] for name, frame in frames.items()}), path)
    ofc.run_job(job, "latest")
    write(long_table(frames), path)
    path.write_text(path.read_text() + "2025-10-44 12:00:00,1.5,1.5,b\n")
    result = ofc.run_job(job, "latest")
    (error,) = result.errors
    assert error.startswith(f"'b': {path}: Line 602 has")
    assert_same(result.forecasts, one_fit(frames["a"]), "a")
    assert_same(result.forecasts, one_fit(frames["b"][:299]), "b")
