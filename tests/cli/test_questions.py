"""Quantiles, groups, tomorrow, shifts, scenarios, totals and probabilities in jobs and commands."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import onlinefc as ofc
from onlinefc.cli import main

ZONE = "Europe/Copenhagen"
MODEL = """
[model]
output = "load"
horizons = 39
inputs = {Ta = "Ta", day = "fs(tday/24, 1)", mu = "one()"}
"""
JOB = f"""
data = ["readings.csv", {{path = "weather.csv", series = ""}}]
series = "meter"
tz = "{ZONE}"
known_ahead = "Ta"
level = 80
quantiles = [0.5]
groups = "groups.csv"
{MODEL}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The readings end at 10:00 on the day before one of 25 hours."""
    monkeypatch.chdir(tmp_path)
    times = pd.date_range(end="2025-10-27 01:00", periods=24 * 25, freq="h", tz=ZONE, name="time")
    rng = np.random.default_rng(0)
    air = pd.Series(rng.normal(10, 4, len(times)), times, name="Ta")
    air.to_csv("weather.csv")
    loads = {
        name: (60 - slope * air + rng.normal(size=len(air)))[:"2025-10-25 10:00"]
        for name, slope in (("007", 1), ("b", 2), ("c", 0))
    }
    pd.concat(loads, names=["meter"]).rename("load").to_csv("readings.csv")
    Path("groups.csv").write_text("Group;Series\nnorth;007\nnorth;b\n\nall;*\n")
    Path("job.toml").write_text(JOB)


def call(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def table(*arguments, status=0):
    found = io.StringIO(call(*arguments, status=status).stdout)
    return pd.read_csv(found, dtype={"series": str}, index_col=0)


def test_a_job_bids_for_tomorrow_and_stores_every_horizon():
    bid = table("run", "job.toml", "--at", "latest", "--tomorrow")
    assert list(bid) == ["time", "horizon", "mean", "degraded", "lo-80", "hi-80", "q-50"]
    assert bid.index.unique().tolist() == ["007", "b", "c", "all", "north"]
    north = bid.loc["north"]
    assert len(north) == 25
    assert north["time"].iloc[[0, -1]].tolist() == [
        "2025-10-26T01:00:00+02:00",
        "2025-10-27T00:00:00+01:00",
    ]
    members = bid.loc[["007", "b"]].groupby("horizon")["mean"].sum()
    np.testing.assert_allclose(north["mean"], members)
    with ofc.open_store("job.toml") as store:
        assert len(store.forecasts("north")["q-50"].dropna()) == 39
    assert "north" in table("status", "job.toml", "--at", "latest").index


def test_horizons_that_fall_short_of_tomorrow_are_an_error():
    result = call("run", "job.toml", "--at", "2025-10-25 09:00", "--tomorrow", status=1)
    assert "horizons 16 to 40" in result.stderr and not result.stdout


def test_tomorrow_needs_no_horizons():
    pd.read_csv("readings.csv").query("meter == 'c'")[["time", "load"]].to_csv("c.csv", index=False)
    found = table("forecast", "c.csv", "--tz", ZONE, "--tomorrow", "--quantiles", "0.9")
    assert len(found) == 25 and "q-90" in found


def test_a_shift_moves_each_total_by_its_members():
    colder = table("forecast", "job.toml", "--shift", "Ta=-3")["mean"]
    moved = (colder - table("forecast", "job.toml")["mean"]).groupby("series").mean()
    np.testing.assert_allclose(moved[["007", "b", "c", "north"]], [3, 6, 0, 9], atol=0.2)
    assert "Did you mean 'Ta'" in call("forecast", "job.toml", "--shift", "ta=1", status=1).stderr
    call("forecast", "job.toml", "--shift", "Ta=cold", status=2)


@pytest.mark.parametrize("is_stored", [False, True])
def test_scenarios_totals_and_probabilities_agree(is_stored):
    if is_stored:
        call("run", "job.toml", "--at", "latest")
        Path("readings.csv").unlink()
    paths = table("scenarios", "job.toml", "-n", "256", "--tomorrow").loc["north"].set_index("time")
    assert paths.shape == (25, 256)
    total = table("total", "job.toml", "--tomorrow", "--quantiles", "0.25").loc["north"]
    assert (paths.sum() < total["q-25"]).sum() == round(256 * (0.25 * 41 - 0.5) / 40)
    assert total["start"] == "2025-10-26T00:00:00+02:00"
    limit = str(paths.max().median())
    chance = table("probability", "job.toml", "--tomorrow", "--above", limit, "--only", "north")
    assert chance["probability"].to_dict() == {"north": 0.5}
    assert Path("job.sqlite").exists() == is_stored


def test_a_tomorrow_that_has_begun_is_pointed_out():
    call("run", "job.toml", "--at", "latest")
    assert "This is for 2025-10-26" in call("total", "job.toml", "--tomorrow").stderr


def test_a_job_names_the_member_that_a_total_lacks():
    Path("groups.csv").write_text("group,series\nnorth,007\nnorth,bb\nall,*\n")
    result = call("run", "job.toml", "--at", "latest", status=3)
    assert "lack 'bb'" in result.stderr and "Did you mean 'b'" in result.stderr
    assert "\nall," in result.stdout and "north" not in result.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "groups.csv"),
        ("group,series\n", "no groups"),
        ("group,series\nnorth,b\nNorth,c\n", "both 'north' and 'North'"),
        ("north,b\n", "needs the columns"),
        ("group,series\nnorth,b\n,c\n", "'c' has no group"),
        ("group,series\nnorth,b,c\n", "no more cells"),
    ],
)
def test_a_bad_list_of_groups_is_refused(text, message):
    Path("groups.csv").write_text(text)
    assert message in call("run", "job.toml", status=1).stderr


def test_the_report_shows_groups_with_their_names_as_text():
    Path("groups.csv").write_text("group,series\n<north>,b\n<north>,c\nbroken,x\n")
    for hour in (8, 10):
        call("run", "job.toml", "--at", f"2025-10-25 {hour}:00", status=3)
    page = ofc.write_report("job.toml", details=1).read_text()
    assert "&lt;north&gt;" in page and "<north>" not in page
    assert "The total of 2 series: b, c." in page and "There is no total" in page
    alone = ofc.write_report("job.toml", series="<north>").read_text()
    assert "largest members" in alone and "the job itself issued" in alone


def test_a_shift_from_a_store_equals_that_of_a_new_fit():
    for hour in (7, 8, 9, 10):
        call("run", "job.toml", "--at", f"2025-10-25 {hour}:00")
    stored = table("total", "job.sqlite", "--shift", "Ta=-3")
    fresh = table("total", "job.toml", "--shift", "Ta=-3", "--tz", ZONE)
    pd.testing.assert_frame_equal(stored, fresh)
