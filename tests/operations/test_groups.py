"""Totals over a fleet's series."""

import numpy as np
import pandas as pd
import pytest
import tomli_w
from operations.stores import store_in
from scipy.signal import lfilter

import onlinefc as ofc

MODEL = ofc.ForecastModel("y", {"day": "fs(tday/24, 1)", "mu": "one()"}, 12)
GROUPS = {"north": ["a", "b"], "east": ["b", "c"], "both": ["north", "east"], "all": "*"}
HOUR = pd.Timedelta(hours=1)


def meters(names="abcd", days=30, shared=0.5, step="h"):
    """`shared` is the correlation between the meters' errors."""
    times = pd.date_range("2025-01-01", periods=24 * days, freq=step, tz="UTC")
    rng = np.random.default_rng(0)
    common, *own = lfilter([1], [1, -0.7], rng.normal(size=(len(names) + 1, len(times))))
    shape = 20 + 3 * np.sin(times.hour.to_numpy() * np.pi / 12)
    loads = (shape + shared**0.5 * common + (1 - shared) ** 0.5 * noise for noise in own)
    return pd.concat(
        pd.DataFrame({"unique_id": name, "time": times, "y": y})
        for name, y in zip(names, loads, strict=True)
    ).reset_index(drop=True)


def fleet_of(*tables, groups=GROUPS, model=MODEL, **options):
    fleet = ofc.Fleet(model, groups=groups, n_jobs=1, **options)
    for table in tables:
        fleet.update(table)
    return fleet


def wide(table, column="mean"):
    return table.pivot(index="time", columns="unique_id", values=column)


def test_a_mean_and_each_scenario_is_the_sum_of_the_members():
    fleet = fleet_of(meters())
    paths, means = fleet.scenarios(50, seed=2), wide(fleet.predict())
    assert paths.index.names == ["unique_id", "time"] and list(paths) == list(range(50))
    assert fleet.groups["both"] == ["a", "b", "c"]
    for group, members in {"north": "ab", "east": "bc", "both": "abc", "all": "abcd"}.items():
        np.testing.assert_allclose(means[group], means[list(members)].sum(axis=1))
        np.testing.assert_allclose(paths.loc[group], sum(paths.loc[name] for name in members))
    for name in ("a", "north"):
        np.testing.assert_allclose(fleet.forecaster(name).scenarios(50, seed=2), paths.loc[name])


def test_the_quantiles_of_a_group_agree_wherever_they_are_asked_for():
    fleet = fleet_of(meters())
    table = fleet.predict(80, quantiles=[0.25]).set_index(["unique_id", "time"]).loc["north"]
    own = fleet.forecaster("north").predict(80, quantiles=[0.25])
    np.testing.assert_allclose(own.to_numpy(float), table.to_numpy(float))
    below = fleet.scenarios(256).loc["north"].lt(own["q-25"], axis=0).sum(axis=1)
    assert (below == round(256 * (0.25 * 41 - 0.5) / 40)).all()


@pytest.mark.parametrize("shared", [0.0, 0.3, 0.9])
def test_the_interval_of_a_total_has_its_true_width(shared):
    names = [f"m{number}" for number in range(16)]
    fleet = fleet_of(meters(names, 80, shared), groups={"all": "*"})
    total = fleet.predict(80).query("unique_id == 'all'")
    spread = np.sqrt((16 * (1 - shared) + 16**2 * shared) / (1 - 0.7**2))
    assert (total["hi-80"] - total["lo-80"]).mean() == pytest.approx(2 * 1.2816 * spread, rel=0.15)


@pytest.mark.usefixtures("each_store")
def test_a_backtest_uses_nothing_from_the_future_and_survives_a_store(tmp_path):
    table, store = meters(), store_in(tmp_path)
    times = pd.date_range("2025-01-20 10:00", periods=3, freq="5h", tz="UTC")
    knowing = fleet_of(table)
    for at in times:
        with fleet_of(table[table["time"] <= at], store=store) as fleet:
            found = fleet.predict(80)
        pd.testing.assert_frame_equal(found, knowing.predict(80, at))
    with ofc.open_store(store) as opened:
        pd.testing.assert_frame_equal(
            opened.scenarios(20), knowing.scenarios(20, at=at), check_names=False
        )
        totals = (one.forecaster("all").predict_total(level=80) for one in (opened, knowing))
        pd.testing.assert_series_equal(*totals)
        assert opened.forecasts("all")["issued"].unique().tolist() == times.tolist()


def test_a_group_is_scored_on_the_members_that_each_forecast_was_of():
    old, new = meters("ab"), meters("c").assign(y=lambda table: 10 * table["y"])
    first, second = pd.to_datetime(["2025-01-20", "2025-01-21"], utc=True)
    fleet = fleet_of(old, groups={"all": "*"})
    fleet.predict(80, first)
    fleet.update(new)
    fleet.predict(80, second)
    readings = wide(pd.concat([old, new]), "y")
    for issued, members in ((first, ["a", "b"]), (second, ["a", "b", "c"])):
        stored = fleet.forecasts("all", issued - HOUR, issued)
        expected = readings.loc[stored["target"], members].sum(axis=1)
        np.testing.assert_allclose(stored["reading"], expected)
    assert fleet.scores().loc["all", "n"] == 24 and fleet.scores().loc["all", "cv_rmse"] < 0.1
    assert fleet.status().loc["all", "issued"] == second


def test_a_missing_reading_leaves_the_groups_missing():
    table = meters("ab")
    gap = pd.Timestamp("2025-01-20 03:00", tz="UTC")
    fleet = fleet_of(table[(table["time"] != gap) | (table["unique_id"] == "a")], groups={"g": "*"})
    fleet.predict(at=gap - 3 * HOUR)
    readings = fleet.forecasts("g").set_index("target")["reading"]
    assert readings.index[readings.isna()].tolist() == [gap]


def test_a_late_member_is_forecast_from_the_same_time(caplog):
    table = meters()
    end = table["time"].max()
    fleet = fleet_of(table[(table["unique_id"] != "a") | (table["time"] <= end - 5 * HOUR)])
    found = fleet.predict(80)
    north = found[found["unique_id"] == "north"]
    expected = sum(fleet.forecaster(name).predict(at=end)["mean"] for name in "ab")
    np.testing.assert_allclose(north["mean"], expected)
    assert north["degraded"].all() and not found.query("unique_id == 'east'")["degraded"].any()
    assert "'a' are late" in caplog.text
    np.testing.assert_allclose(fleet.forecaster("north").predict(80)["hi-80"], north["hi-80"])
    np.testing.assert_allclose(fleet.scenarios(256).loc["north"].mean(axis=1), expected, rtol=0.03)


@pytest.mark.parametrize("cause", ["at", "weather"])
def test_a_member_is_late_by_its_readings_whatever_moves_its_clock(cause, caplog):
    table = meters("ab")
    end, is_b = table["time"].max(), table["unique_id"] == "b"
    air = pd.DataFrame({"time": table["time"][is_b], "Ta": np.sin(np.arange(is_b.sum()))})
    model = MODEL.replace(inputs={**MODEL.inputs, "Ta": "Ta"}) if cause == "weather" else MODEL
    shared, at = ([air], None) if cause == "weather" else ([], end)
    groups = {"all": "*", "one": ["b"]}
    late = table[is_b | (table["time"] <= end - 16 * HOUR)]
    fleet = fleet_of(late, *shared, groups=groups, model=model)
    degraded = wide(fleet.predict(80, at), "degraded")
    assert degraded["all"].all() and not degraded["one"].any()
    assert "'all': The data of 'a' are late" in caplog.text
    assert fleet.forecaster("all").predict(at=at)["degraded"].all()
    # Readings that have come since do not change what was known then.
    fleet.update(table[table["time"] > end - HOUR])
    assert not wide(fleet.predict(80, at), "degraded")["all"].any()
    assert fleet.forecaster("all").predict(at=end - HOUR)["degraded"].all()
    assert not fleet.forecaster("all").predict(at=end - 16 * HOUR)["degraded"].any()

    fleet = fleet_of(late, *shared, groups=groups, model=model, max_age="1d")
    fleet.predict(80, at)
    later = meters("ab", days=31).query("unique_id == 'b'")[-24:]
    fleet.update(later, *(pd.DataFrame({"time": later["time"], "Ta": 0.5}) for _ in shared))
    assert "all" not in set(fleet.predict(80, at and at + 24 * HOUR)["unique_id"])
    assert "lack 'a'" in fleet.errors["all"]


def test_a_total_says_when_one_members_unit_has_changed(caplog):
    table = meters("abc")
    table.loc[(table["time"] > "2025-01-20") & (table["unique_id"] != "c"), "y"] /= 1000
    fleet = fleet_of(table, groups={"all": "*", "alike": ["a", "b"]})
    degraded = wide(fleet.predict(80), "degraded")
    assert degraded["all"].all() and not degraded["alike"].any()
    assert "'all': The unit of 'a', 'b' has changed" in caplog.text


@pytest.mark.parametrize("was_read", [False, True])
def test_a_total_goes_on_without_a_skipped_member_and_says_so(tmp_path, was_read, caplog):
    meters("abc").to_csv(tmp_path / "data.csv", index=False)
    keys = {"data": "data.csv", "series": "unique_id", "groups": {"g": ["a", "b", "c"]}}
    job = tmp_path / "job.toml"
    for skip in [[], ["c"]] if was_read else [["c"]]:
        job.write_text(tomli_w.dumps(keys | {"skip": skip, "model": MODEL.to_dict()}))
        result = ofc.run_job(job, "latest")
    means = result.forecasts.pivot(index="time", columns="series", values="mean")
    np.testing.assert_allclose(means["g"], means["a"] + means["b"])
    assert not result.errors and "'g': The total leaves out 'c'" in caplog.text
    with ofc.open_store(job) as store:
        np.testing.assert_allclose(store.forecaster("g").predict()["mean"], means["g"])


def test_groups_that_cut_across_each_other_hour_after_hour(monkeypatch):
    monkeypatch.setattr("onlinefc.operations.groups.tally._MOST_SHARED_SUMS", 2)
    table, groups = meters("abcdef"), {"x": [*"abc"], "y": [*"adf"], "z": [*"abef"], "all": "*"}
    times = table["time"].unique()
    fleet = fleet_of(table[table["time"] < times[-14]], groups=groups)
    for time in times[-14:]:  # the order of the paths changes once in eleven hours
        fleet.update(table[table["time"] == time])
        found = wide(fleet.predict(80), "hi-80")
        for group in groups:
            np.testing.assert_allclose(found[group], fleet.forecaster(group).predict(80)["hi-80"])


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (meters("x")[-2:], "could not be forecast"),
        (meters("x")[:400], "max_age"),
        (meters("x", days=120, step="15min"), "step is 15"),
        (meters("x").assign(time=lambda table: table["time"] + HOUR / 2), "other times"),
        (meters("x").assign(y="off line"), "could not be forecast"),
        (meters("y"), "no rows of that name"),
    ],
    ids=["new", "dead", "other step", "half past", "failed", "absent"],
)
def test_a_total_that_would_lack_a_member_is_refused(odd, cause):
    fleet = fleet_of(meters("ab"), odd, groups={"whole": ["a", "b"], "lacking": ["a", "b", "x"]})
    for ask in (lambda: fleet.predict(80)["unique_id"], lambda: fleet.scenarios(5).index.levels[0]):
        names = set(ask())
        assert "whole" in names and "lacking" not in names
        assert "lack 'x'" in fleet.errors["lacking"] and cause in fleet.errors["lacking"]
    assert "lack 'x'" in fleet.status().loc["lacking", "error"]
    with pytest.raises(ofc.OnlinefcError, match="lack 'x'"):
        fleet.forecaster("lacking").predict_total()


def test_a_new_series_that_is_refused_holds_up_the_total_until_it_has_rows():
    fleet, new = fleet_of(meters("a"), groups={"all": "*"}), meters("b")
    fleet.update(new.assign(time=new["time"].mask(new.index == 0, pd.Timestamp(0, tz="UTC"))))
    for _ in range(2):
        assert set(fleet.predict(80)["unique_id"]) == {"a"} and "lack 'b'" in fleet.errors["all"]
    assert set(fleet.scenarios(3).index.levels[0]) == {"a"}
    with pytest.raises(ofc.OnlinefcError, match="lack 'b'"):
        fleet.forecaster("all")
    fleet.update(new)
    assert set(fleet.predict(80)["unique_id"]) == {"a", "b", "all"} and not fleet.errors


def test_a_total_names_the_member_that_has_no_intervals_yet(caplog):
    fleet = fleet_of(meters("a"), meters("b")[-20:], groups={"all": "*"})
    for ask in (lambda: wide(fleet.predict(80), "hi-80")["all"], lambda: fleet.scenarios(3)):
        caplog.clear()
        assert np.isnan(ask().to_numpy()).any() and "as 'b' has no intervals" in caplog.text


def test_a_series_cannot_hide_behind_the_name_of_a_group():
    fleet = fleet_of(meters("ab"), groups={"c": ["a", "b"], "all": "*"})
    fleet.predict()
    fleet.update(meters("c"))
    means = wide(fleet.predict())
    assert "Rename" in fleet.errors["c"]
    np.testing.assert_allclose(means["all"], means[["a", "b", "c"]].sum(axis=1))


def test_a_shift_moves_a_group_by_its_members_responses_and_is_not_stored():
    times = pd.date_range("2025-01-01", periods=24 * 30 + 12, freq="h", tz="UTC")
    air = pd.DataFrame({"time": times, "Ta": np.random.default_rng(1).normal(0, 5, len(times))})
    table = meters("ab").merge(air)
    table["y"] -= table.pop("Ta") * table["unique_id"].map({"a": 1, "b": 2})
    model = ofc.ForecastModel("y", {"Ta": "Ta", "day": "fs(tday/24, 1)", "mu": "one()"}, 12)
    fleet = fleet_of(table, air, groups={"all": "*"}, model=model, known_ahead=["Ta"])
    colder = wide(fleet.predict(80, shift={"Ta": -3}))
    assert not len(fleet.forecasts())
    np.testing.assert_allclose((colder - wide(fleet.predict()))["all"], 9, rtol=0.03)
    own = fleet.forecaster("all").predict(shift={"Ta": -3})
    np.testing.assert_allclose(own["mean"], colder["all"])
    for ask in (fleet.scenarios, fleet.forecaster("all").predict):
        with pytest.raises(ofc.OnlinefcError, match="'wind' cannot be shifted"):
            ask(shift={"wind": 1})


def test_workers_give_the_same_totals(tmp_path):
    table = meters([f"m{number}" for number in range(12)], days=14)
    groups = {"all": "*", "some": ["m1", "m7", "m11"]}
    with ofc.Fleet(MODEL, groups=groups, n_jobs=2, store=tmp_path / "store.sqlite") as fleet:
        fleet.update(table)
        pd.testing.assert_frame_equal(fleet.predict(80), fleet_of(table, groups=groups).predict(80))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a"], "groups"),
        ({"g": []}, "needs a list"),
        ({"g": ["h"], "h": ["g"]}, "cannot hold itself"),
        ({"a": ["a", "b"]}, "name of a member"),
        ({"": ["a"]}, "cannot be named"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.Fleet(MODEL, groups=groups)
