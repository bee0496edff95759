"""The journal spares a replay the network, and never changes a forecast."""

import numpy as np
import pandas as pd
import pytest
from operations.jobs import LEVEL, assert_same, building, weather_runs
from operations.stores import sql, store_in

import onlinefc as ofc
from onlinefc.engine.network.features import features_of
from onlinefc.forecasting.models import pretrained
from onlinefc.forecasting.models.briefing import Briefing

pytestmark = pytest.mark.usefixtures("each_store")
FRAME = building(1100)
EXPERTS = {"filter": "structural(Ta, centre=[8], scale=[3])", "day": 'profile("day", rate=0.3)'}
MODEL = ofc.NetworkEnsemble("load", EXPERTS, 6, drivers=["Ta"])
# No expert sees the calendar, the driver or an old reading, so only the network does.
BLIND = ofc.NetworkEnsemble("load", {"last": "AR(0)"}, 6, drivers=["Ta"])


@pytest.fixture
def computed(monkeypatch):
    """How many rows the network has been run on, in each call."""
    rows = []

    def counted(*briefing, features_of=pretrained.features_of):
        rows.append(len(briefing[1]))
        return features_of(*briefing)

    monkeypatch.setattr(pretrained, "features_of", counted)
    return rows


def hourly(fleet, frame, stops):
    for stop in stops:
        fleet.update(frame[:stop].assign(series="a"))
        table = fleet.predict(LEVEL)
    return table


def fleet_in(folder, model=MODEL, **options):
    return ofc.Fleet(model, series="series", store=store_in(folder), **options)


def test_the_network_runs_once_on_each_row_through_short_and_whole_saves(tmp_path, computed):
    readings, runs = FRAME[["load"]], weather_runs(FRAME, every=4)
    with fleet_in(tmp_path) as fleet:
        for stop in range(200, 950, 10):
            if stop == 750:  # by now the checkpoint has left the rows of the fit
                computed.clear()
            issued = runs[runs["issued"] < FRAME.index[stop]]
            fleet.update(readings[:stop].assign(series="a"), runs=issued)
            table = fleet.predict(LEVEL)
    # The two runs that turn to the whole state have first tried the short one.
    assert sum(computed) == 950 - 750 + 2 * 10
    fit = MODEL.fit(ofc.ForecastData(readings[:stop]).with_forecasts(issued))
    assert_same(table, fit.forecaster.predict(LEVEL), "a")


@pytest.mark.parametrize("model", [MODEL, BLIND])
@pytest.mark.parametrize(("column", "row"), [("load", 403), ("Ta", 403), ("load", 330)])
def test_a_revised_value_is_not_answered_from_the_journal(tmp_path, model, column, row):
    revised = FRAME.copy()
    revised.loc[FRAME.index[row], column] += 2
    with fleet_in(tmp_path, model) as fleet:
        hourly(fleet, FRAME, range(400, 408))
        for stop in (408, 409):
            expected = model.fit(revised[:stop]).forecaster.predict(LEVEL)
            assert_same(hourly(fleet, revised, [stop]), expected, "a")


def test_a_day_off_that_is_announced_late_reaches_the_network(tmp_path):
    frame = FRAME.assign(holiday=0.0)
    with fleet_in(tmp_path, BLIND, known_ahead=["holiday"]) as fleet:
        for stop in range(370, 384):
            if stop == 382:
                frame.loc["2025-10-28", "holiday"] = 1.0
            known = frame[: stop + 30].copy()
            known.iloc[stop:, :2] = np.nan
            table = hourly(fleet, known, [None])
    fit = BLIND.fit(ofc.ForecastData(known, known_ahead=["holiday"]))
    assert_same(table, fit.forecaster.predict(LEVEL), "a")


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM journal",
        "UPDATE journal SET entry = substr(entry, 1, 100)",
        "UPDATE journal SET entry = (SELECT entry FROM journal ORDER BY time LIMIT 1)",
        "UPDATE states SET journal_from = -9000000000000000000",
    ],
)
def test_a_damaged_journal_changes_nothing(tmp_path, damage):
    with fleet_in(tmp_path) as fleet:
        hourly(fleet, FRAME, range(400, 406))
        assert sql(tmp_path, "SELECT count(*) FROM journal") == [(5,)]
        sql(tmp_path, damage)
        table = hourly(fleet, FRAME, [406])
    assert_same(table, MODEL.fit(FRAME[:406]).forecaster.predict(LEVEL), "a")


def test_new_weights_are_not_answered_from_the_journal(tmp_path, monkeypatch, computed):
    with fleet_in(tmp_path) as fleet:
        hourly(fleet, FRAME, range(400, 406))
        monkeypatch.setattr(pretrained, "weights_name", lambda: "others")
        computed.clear()
        hourly(fleet, FRAME, [406])
    assert sum(computed) == 6


def test_a_seal_covers_all_that_the_network_reads(monkeypatch):
    briefings = []
    monkeypatch.setattr(Briefing, "part", lambda own, _: briefings.append(own) or own)
    monkeypatch.setattr(pretrained, "_FORECASTS_AT_ONCE", 10**6)
    MODEL.fit(FRAME)
    briefing = briefings[-1]
    row = len(briefing.columns) // 2
    column, told = briefing.columns[row], [part[row : row + 1] for part in briefing[1:]]

    def seen(tracks):
        return [part.tobytes() for part in features_of(tracks, *told)]

    features, seal = seen(briefing.tracks), briefing.digests(b"")[row]
    for track in range(len(briefing.tracks)):
        for columns in (slice(row), slice(row, column), column, slice(column + 1, None)):
            tracks = briefing.tracks.copy()
            tracks[track, columns] += 1
            is_read = seen(tracks) != features
            assert not is_read or briefing._replace(tracks=tracks).digests(b"")[row] != seal


def test_old_entries_are_dropped(tmp_path):
    with fleet_in(tmp_path) as fleet:
        hourly(fleet, FRAME, range(200, 1101, 100))
    ((oldest,),) = sql(tmp_path, "SELECT min(time) FROM journal")
    assert FRAME.index[-1] - pd.Timestamp(oldest, unit="s", tz="UTC") == pd.Timedelta("24D")
