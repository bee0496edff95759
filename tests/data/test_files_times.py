"""Stamps, intervals, clock changes, stacked tables and counters."""

import io

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.data.files import read_table


def read(*lines, **options):
    return ofc.read_csv(io.StringIO("\n".join(lines)), **options).to_frame()


def numbered(header, stamps, **options):
    return read(f"{header};x", *(f"{stamp};{x}" for x, stamp in enumerate(stamps)), **options)


def utc(frame):
    return frame.index.tz_convert("UTC").strftime("%m-%d %H:%M").tolist()


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("t", "13/02/2026 23:00", "13/02/2026 24:00"),
        ("t", "13/02/2026 23:00", "14/02/2026"),
        ("t", "2/13/26 11:00 PM", "2/14/26 12:00 a.m."),
        ("t", "Feb 13th, 2026 at 11pm", "Feb 14th, 2026 at 12am"),
        ("t", "ven. 13 févr. 2026 23h00", "sam. 14 févr. 2026 00h00"),
        ("t", "13.2.2026 kl. 23.00", "14.2.2026 kl. 00.00"),
        ("t", "2026年2月13日 23:00", "2026年2月14日 0:00"),
        ("t", "26-02-13 23:00", "26-02-14 00:00"),
        ("t", "2026-02-13 22:59:59.999999999", "2026-02-14 00:00:02"),
        ("t", "2026-02-13T18:00-05:00", "2026-02-13T19:00-05:00"),
        ("t", "2026-02-14 04:30+0530", "2026-02-14 01:00 CET"),
        ("t", "Sat, 14 Feb 2026 00:00:00 GMT+1", "Sat, 14 Feb 2026 00:00:00 GMT"),
        ("t", "Fri Feb 13 23:00:00 2026", "Sat Feb 14 00:00:00 2026"),
        ("t", "23:00 13/02/2026", "12:00 AM, 14 Feb 2026"),
        ("t", "Sat Feb 14 2026 00:00:00 GMT+0100 (Central European Time)", "2026-02-14 00:00Z"),
        ("t", "2026-02-13 22:00 to 2026-02-13 23:00", "2026-02-13 23:00 to 2026-02-14 00:00"),
        ("t;zone", "2026-02-13 18:00;EST", "2026-02-14 01:00;+01:00"),
        ("date;time;half", "2026-02-13;11:00;PM", "2026-02-14;12:00;AM"),
        ("t", "2026021323", "2026021324"),
        ("t", "1771023600.0", "1771027200.0"),
        ("t", "1771023600000000000", "1771027200000000000"),
        ("t", "46066,95833", "46067"),
        ("Time (UTC+1)", "2026-02-14 00:00", "2026-02-14 01:00"),
        ("Date;Hour", "2026-02-13;23", "2026-02-13;24"),
        ("Date;Hour Ending", "02/13/2026;23", "02/13/2026;24"),
        ("Date;Time", "20260213;2300", "20260214;0"),
        ("Date;Time", "46066;23:00", "46067;00:00"),
        ("Date;Time", "13.02.2026 00:00:00;23:00", ";24:00"),
        ("Dato;Tid", "13.02.2026;23.00", "14.02.2026;00.00"),
        ("Date;Time", "13.02.2026;22:00-23:00", "13.02.2026;23:00-00:00"),
        ("t", "13.02.2026 22:00 - 13.02.2026 23:00", "13.02.2026 23:00 - 14.02.2026 00:00"),
        ("Date;Start;End", "2026-02-13;22:00:00;22:59:59", "2026-02-13;23:00:00;23:59:59"),
        ("Start;End", "1771020000;1771023600", "1771023600;1771027200"),
        ("exported;t", "2026-03-01 12:00;1771023600", "2026-03-01 12:00;1771027200"),
        ("date;stamp", "2026-02-13;2026-02-13 23:00", "2026-02-13;2026-02-14 00:00"),
    ],
)
def test_spellings(header, first, second):
    frame = numbered(header, [first, second])
    assert utc(frame) == ["02-13 23:00", "02-14 00:00"]
    assert frame.to_dict("list") == {"x": [0, 1]}


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M%z", "%A %d %B %Y %H:%M", "%m/%d/%Y %I:%M %p"])
def test_a_long_file_with_a_footer(spelling):
    times = pd.date_range("2025-05-01", periods=20_000, freq="h", tz="Europe/Paris")
    for footer in ("Total", "Total of all readings in the period, née 2025, in kWh"):
        frame = numbered("t", [*times.strftime(spelling), footer], tz="Europe/Paris")
        assert frame.index.equals(times)
        assert frame["x"].tolist() == list(range(20_000))


def test_a_zone_that_the_file_states_wins_over_tz():
    rows = ["2026-02-13 23:00;2026-02-14 00:00", "2026-02-14 00:00;2026-02-14 01:00"]
    frame = numbered("HourUTC;HourDK", rows, tz="Europe/Copenhagen")
    assert (utc(frame)[0], str(frame.index.tz)) == ("02-13 23:00", "Europe/Copenhagen")
    preamble = ["latitude,utc_offset_seconds", "55.7,7200", "", "time,x"]
    frame = read(*preamble, "2026-02-14T01:00,1", "2026-02-14T02:00,2", tz="Europe/Copenhagen")
    assert utc(frame)[0] == "02-13 23:00"


def test_the_order_with_fewer_gaps_is_right():
    assert utc(numbered("t", ["01/02/2026", "02/02/2026"])) == ["02-01 00:00", "02-02 00:00"]
    assert utc(numbered("t", ["02/01/2026", "02/02/2026"])) == ["02-01 00:00", "02-02 00:00"]


def test_months_are_not_taken_for_days():
    with pytest.raises(ofc.OnlinefcError, match="31d apart"):
        numbered("t", pd.date_range("2024-01-01", periods=24, freq="MS").strftime("%d/%m/%Y"))


def test_dates_that_a_spreadsheet_has_half_swapped_are_refused():
    with pytest.raises(ofc.OnlinefcError, match="day first in some rows"):
        numbered("t", ["02/11/2026", "02/12/2026", "13/02/2026", "14/02/2026"])


def test_columns_that_only_look_like_times():
    days = [f"2026-02-1{day};1{day}:30" for day in range(5)]
    assert utc(numbered("date;peak", days))[:2] == ["02-10 00:00", "02-11 00:00"]
    frame = numbered("time;Wh to grid", ["1771023600;50000", "1771027200;50100"])
    assert frame["Wh to grid"].tolist() == [50_000, 50_100]


def test_a_damaged_stamp_in_a_long_table_is_put_down_to_its_series():
    lines = ["meter,t,x", "a,2026-02-13 01:00,1", "b,2026-02-31 01:00,2", "b,2026-02-13 02:00,3"]
    frame, record = read_table(io.StringIO("\n".join(lines)), series="meter")
    assert frame["x"].tolist() == [1, 3]
    assert list(record["damaged"]) == ["b"]
    assert "Line 3" in record["damaged"]["b"]
    again = read_table(io.StringIO("\n".join(lines[:2])), series="meter", remembered=record)
    assert "damaged" not in again.record


def test_one_day_cannot_show_the_order():
    stamps = ["01/02/2026 01:00", "01/02/2026 02:00"]
    with pytest.raises(ofc.OnlinefcError, match="dayfirst="):
        numbered("t", stamps)
    assert utc(numbered("t", stamps, dayfirst=True))[0] == "02-01 01:00"
    assert utc(numbered("t", stamps, dayfirst=False))[0] == "01-02 01:00"


def test_a_date_that_reads_both_ways_alike_teaches_nothing():
    assert "dayfirst" not in read_table(io.StringIO("t,x\n02/02/2026 01:00,1")).record


@pytest.mark.parametrize(
    "stamp", ["2026-02-30 03:00", "2026-02-13 25:00", "2026-02-13 03:00 XYZ", "2026-02-13 3:0O"]
)
def test_a_damaged_stamp_is_refused_with_its_line(stamp):
    with pytest.raises(ofc.OnlinefcError, match=f"Line 4 has '{stamp}'"):
        numbered("t", ["2026-02-13 01:00", "2026-02-13 02:00", stamp, "2026-02-13 04:00"])


def test_two_unrelated_times_need_the_option():
    rows = ["2026-02-13 01:00;2026-02-15 09:10", "2026-02-13 02:00;2026-02-15 09:40"]
    with pytest.raises(ofc.OnlinefcError, match="read, sent.*time="):
        numbered("read;sent", rows)
    assert utc(numbered("read;sent", rows, time="Read"))[0] == "02-13 01:00"


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Chicago", "Australia/Adelaide"])
@pytest.mark.parametrize("first", ["2026-03-01", "2026-10-01"])
@pytest.mark.parametrize("step", ["1h", "15min"])
def test_a_clock_change_without_tz_is_refused(zone, first, step):
    times = pd.date_range(first, pd.Timestamp(first) + pd.Timedelta(days=40), freq=step, tz=zone)
    with pytest.raises(ofc.OnlinefcError, match="tz="):
        numbered("t", times.tz_localize(None))


def test_an_ordinary_gap_or_overlap_needs_no_tz():
    times = pd.date_range("2026-10-20", "2026-10-28", freq="h")
    assert len(numbered("t", times.delete(26))) == len(times)
    assert len(read("t,x", *(f"{t},1" for t in [*times, *times[-100:]]))) == len(times)


@pytest.mark.parametrize("ends", [False, True])
@pytest.mark.parametrize("backwards", [False, True])
def test_interleaved_quarters_of_the_autumn_hour(ends, backwards):
    starts = pd.date_range("2026-10-25", periods=24, freq="15min", tz="Europe/Berlin")
    stops = starts + pd.Timedelta("15min")
    rows = sorted(zip(starts.tz_localize(None), range(24), stops.tz_localize(None), strict=True))
    lines = [f"{a},{x},{b}" if ends else f"{a},{x}" for a, x, b in rows]
    header = "from,x,to" if ends else "t,x"
    frame = read(header, *(lines[::-1] if backwards else lines), tz="Europe/Berlin")
    assert frame.index.equals(stops if ends else starts)
    assert frame["x"].tolist() == list(range(24))


def test_days_end_at_local_midnight_whether_the_end_is_included_or_not():
    for ends in (["28", "29", "30"], ["29", "30", "31"]):
        rows = [f"2026-03-{a};2026-03-{b}" for a, b in zip([28, 29, 30], ends, strict=True)]
        frame = numbered("From;To", rows, tz="Europe/Berlin")
        assert utc(frame) == ["03-28 23:00", "03-29 22:00", "03-30 22:00"]


def test_a_day_keeps_its_own_weekday():
    days = pd.date_range("2026-03-23", periods=10)  # from a Monday
    pairs = "from,to,x\n" + "".join(f"{day:%F},{day:%F},1\n" for day in days)
    counter = "t,x\n" + "".join(f"{day:%F},{x}\n" for x, day in enumerate(days))
    model = ofc.ForecastModel("x", {"weekday": "weekday"}, 1)
    for text, options in [(pairs, {}), (counter, {"counters": "x"})]:
        data = ofc.read_csv(io.StringIO(text), tz="Europe/Berlin", **options)
        # Issued as Monday ends, for Tuesday.
        assert model.transform(data, 1).loc["2026-03-24 00:00"].iloc[0] == 1


def test_starts_are_moved_only_once(caplog):
    pairs = ["2026-02-13 00:00;2026-02-13 01:00", "2026-02-13 01:00;2026-02-13 02:00"]
    assert utc(numbered("Start;End", pairs, stamped="start"))[0] == "02-13 01:00"
    assert utc(numbered("Start;End", pairs[:1])) == ["02-13 01:00"]
    starts = [pair[:16] for pair in pairs]
    assert utc(numbered("Start", starts, stamped="start"))[0] == "02-13 01:00"
    assert not caplog.text
    assert utc(numbered("Start", starts))[0] == "02-13 01:00"
    assert utc(numbered("Start", starts, stamped="end"))[0] == "02-13 00:00"


def test_each_series_of_a_long_table_has_its_own_autumn_hour():
    starts = pd.date_range("2026-10-25", periods=6, freq="h", tz="Europe/Berlin")
    pairs = [f"{t:%F %R},{t + pd.Timedelta('1h'):%F %R}" for t in starts]
    lines = [f"{name},{pair},{x}" for name in "ab" for x, pair in enumerate(pairs)]
    text = "\n".join(["meter,from,to,x", *lines])
    frame, _ = read_table(io.StringIO(text), series="meter", tz="Europe/Berlin")
    assert frame.index.tolist() == (starts + pd.Timedelta("1h")).tolist() * 2
    frame, record = read_table(io.StringIO(text), series="meter", naive=True)
    assert frame.index.tolist() == starts.tz_localize(None).tolist() * 2
    assert (record["stamped"], record["interval"]) == ("start", 3600)


def test_a_stacked_table_through_the_autumn_hour():
    times = pd.date_range("2026-10-25", periods=6, freq="h", tz="Europe/Berlin")
    lines = [f"{t:%F %R},heat,{x} kWh" for x, t in enumerate(times)]
    lines += [f"{t:%F %R},pump,{'on' if x % 2 else 'off'}" for x, t in enumerate(times)]
    frame = read("t,name,value", *lines, stacked=("name", "value"), tz="Europe/Berlin")
    assert frame.index.equals(times)
    assert frame.to_dict("list") == {"heat": [0, 1, 2, 3, 4, 5], "pump": [0, 1] * 3}


@pytest.mark.parametrize("last", ["06:00", "24:00"])
def test_a_row_for_each_day_and_a_column_for_each_time(last):
    clocks = (
        ["06:00", "12:00", "18:00", "24:00"]
        if last == "24:00"
        else ["6:00", "12:00", "18:00", "0:00"]
    )
    frame = read(f"Date,{','.join(clocks)},Total", "13/02/2026,1,2,3,4,10", "14/02/2026,5,6,7,8,26")
    assert frame.to_dict("list") == {"value": [1, 2, 3, 4, 5, 6, 7, 8]}
    assert utc(frame)[::7] == ["02-13 06:00", "02-15 00:00"]


def use(readings, every="1h", **options):
    times = pd.date_range("2026-02-13", periods=len(readings), freq=every)
    lines = [f"{time},{reading}" for time, reading in zip(times, readings, strict=True)]
    return read("t,meter", *lines, counters=["meter"], **options)["meter"].tolist()


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([5120.1, 5120.3, 5120.6], [0.2, 0.3]),
        ([10, 11, "", "", 17, ""], [1, 2, 2, 2, np.nan]),
        ([9997, 9999, 1, 3], [2, np.nan, 2]),
        ([500, 502, 0, 0, 508, 510], [2, 2, 2, 2, 2]),
        ([500, 502, 99999, 506, 508], [2, 2, 2, 2]),
        ([0, 2, 4, 0, 2, 4, 0, 2], [2, 2, np.nan, 2, 2, np.nan, 2]),
    ],
)
def test_counters(readings, expected):
    np.testing.assert_array_equal(use(readings), [np.nan, *expected])


def test_a_reset_between_two_rows_of_the_grid_costs_one_interval():
    readings = [100 + 5 * i for i in range(5)] + [5 * i for i in range(7)]
    found = use(readings, every="25min", step="1h")
    np.testing.assert_allclose(found, [np.nan, 12, 12, np.nan, 12, np.nan])
