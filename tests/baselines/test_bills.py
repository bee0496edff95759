"""Bills as people keep them, and models fitted to them."""

import io

import numpy as np
import pandas as pd
import pytest
from buildings import daily_weather

import onlinefc as ofc


def periods(text, **options):
    frame = ofc.read_bills(io.StringIO(text.replace("|", "\n")), **options).to_frame()
    return [(f"{row[0]:%m-%d}", row[2], row[-1]) for row in frame.to_numpy()]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,kWh|2024-01-01,2024-01-31,5|2024-02-01,2024-02-29,6|2024-03-01,2024-03-31,7",
        "from,to,kWh|2024-03-01,2024-04-01,7|2024-02-01,2024-03-01,6|2024-01-01,2024-02-01,5",
        "Von;Bis;Gas|01.01.2024;01.02.2024;5,0|01.02.2024;01.03.2024;6,0|01.03.2024;01.04.2024;7,0",
        "Billed,Start,End,kWh|2/5/2024,1/1/2024,1/31/2024,5|3/5/2024,2/1/2024,2/29/2024,6|"
        "4/5/2024,3/1/2024,3/31/2024,7",
        "Month,kWh|2024-01,5|2024-02,6|2024-03,7",
        "Month,kWh|Jan 2024,5|Feb 2024,6|Mar 2024,7",
        "date,kWh|2024-01-31,5|2024-02-29,6|2024-03-31,7|2024-03-31,7",
        "end,days,kWh|2024-02-01,31,5|2024-03-01,29,6|2024-04-01,31,7",
    ],
)
def test_layouts(text):
    assert periods(text) == [("01-01", 31, 5), ("02-01", 29, 6), ("03-01", 31, 7)]


def test_reading_dates_and_registers():
    text = "date,kWh|2024-01-10,100|2024-02-13,130|2024-03-12,150"
    assert periods(text) == [("01-10", 34, 130), ("02-13", 28, 150)]
    assert periods(text, counters="kWh") == [("01-10", 34, 30), ("02-13", 28, 20)]


def test_a_missing_month_is_a_gap():
    text = "Month,kWh|2024-01,5|2024-02,6|2024-04,7|2024-05,8"
    assert [days for _, days, _ in periods(text)] == [31, 29, 30, 31]


def test_an_estimate_is_joined_to_the_bill_that_corrects_it():
    text = "Month,Read,kWh|2024-01,Actual,5|2024-02,Estimated,9|2024-03,Actual,4"
    assert periods(text) == [("01-01", 31, 5), ("02-01", 60, 13)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,kWh|2024-01-01,2024-02-10,5|2024-02-01,2024-03-01,6", "02-01 overlaps"),
        ("start,end,kWh|2024-02-01,2024-01-01,5", "ends before it starts"),
        ("date,kWh|2024-01-10,5|2024-01-10,6|2024-02-10,6", "Two bills"),
        ("date,kWh|2024-01-10,5|2026-01-10,6", "over 400 days"),
        ("read,billed,kWh|2024-01-10,2024-01-15,5|2024-02-10,2024-02-15,6", "Name the column"),
        ("date,kWh|2024-01-10,5", "One date"),
    ],
)
def test_bad_bills_are_named(text, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        periods(text)


@pytest.fixture(scope="module")
def house():
    """Two years of uneven bills, the second a fifth lower, and their weather."""
    weather = daily_weather(740)
    use = 10 + 4 * (15 - weather["Ta"]).clip(lower=0)
    edges = np.r_[0, np.cumsum(np.tile([27, 35, 29, 31], 6))]
    totals = np.add.reduceat(use.to_numpy()[: edges[-1]], edges[:-1]) * np.repeat([1, 0.8], 12)
    dates = weather.index[edges]
    return pd.DataFrame({"start": dates[:-1], "end": dates[1:], "kWh": totals}), weather


def test_degree_days_come_from_daily_weather(house):
    table, weather = house
    bills = ofc.read_bills(table[:12], weather=weather)
    found = ofc.signature(bills, "kWh")
    assert found.shape == "3PH"
    assert found.parameters["estimate"].tolist() == pytest.approx([15, 10, 4], rel=1e-5)
    days = bills.to_frame()["days"]
    assert (10 * days + 4 * bills.degree_days(15)["heating"]).tolist() == pytest.approx(
        table["kWh"][:12].tolist()
    )


def test_savings_from_bills(house):
    table, weather = house
    split = table["start"][12]
    options = {"baseline": (None, split), "reporting": (split, None)}
    found = ofc.savings(ofc.read_bills(table, weather=weather["Ta"] * 1.8 + 32), "kWh", **options)
    assert found.share == pytest.approx(0.2, abs=1e-5)
    assert found.interval[0] > 0
    assert len(found.predicted) == 12
    assert found.table("month")["metered"].sum() == pytest.approx(table["kWh"][12:].sum())
    assert found.normalised(weather[:365] * 1.8 + 32)["share"] == pytest.approx(0.2, abs=1e-4)
    gap = ofc.savings(ofc.read_bills(table.drop([13, 14]), weather=weather), "kWh", **options)
    assert gap.share == pytest.approx(0.2, abs=1e-5)
    assert not gap.checks.loc["reporting_missing", "passed"]


def test_a_bill_that_spans_the_works_is_in_neither_period(house):
    bills = ofc.read_bills(house[0], weather=house[1])
    found = ofc.savings(bills, "kWh", baseline=(None, "2023-01-15"), reporting=("2023-01-15", None))
    assert len(found.predicted) == 11
    assert found.share == pytest.approx(0.2, abs=1e-5)


def test_what_bills_cannot_do_is_refused(house):
    table, weather = house
    with pytest.raises(ofc.OnlinefcError, match="no weather"):
        ofc.signature(ofc.read_bills(table), "kWh")
    with pytest.raises(ofc.OnlinefcError, match="no temperature from 2022-01-01"):
        ofc.read_bills(table, weather=daily_weather(30, start="2019-01-01"))
    with pytest.raises(ofc.OnlinefcError, match="register"):
        ofc.signature(ofc.read_bills(table.assign(kWh=table["kWh"].cumsum()), weather), "kWh")
    with pytest.raises(ofc.OnlinefcError, match="not bills"):
        ofc.alerts(ofc.read_bills(table, weather=weather), "kWh")
