"""Habits of particular portals, loggers and spreadsheets."""

import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.data.files import read_table

MADRID, NEW_YORK = "Europe/Madrid", "America/New_York"


def read(header, lines, **options):
    return ofc.read_csv(io.StringIO("\n".join([header, *lines])), **options).to_frame()


def intervals(first="2026-02-13", tz="UTC", step="1h", days=3):
    """The starts and the ends of some whole days."""
    last = pd.Timestamp(first) + pd.Timedelta(days=days)
    edges = pd.date_range(first, last, freq=step, tz=tz)
    return edges[:-1], edges[1:]


def numbers_in_the_day(starts):
    return pd.Series(1, starts).groupby(starts.date).cumsum().tolist()


def assert_counts_up(frame, ends, column="x"):
    assert list(frame.index) == list(ends)
    assert frame[column].tolist() == list(range(len(ends)))


@pytest.mark.parametrize("first", ["2026-02-13", "2026-03-28", "2026-10-24"])
@pytest.mark.parametrize(
    ("name", "step", "spelling"),
    [
        ("Hora", "1h", "{}"),
        ("Hora", "1h", "{:02}:00"),
        ("Settlement Period", "30min", "{}"),
        ("Periodo", "15min", "{}"),
    ],
)
def test_intervals_that_are_counted_from_one(first, name, step, spelling):
    starts, ends = intervals(first, MADRID, step)
    rows = enumerate(zip(starts, numbers_in_the_day(starts), strict=True))
    lines = [f"{t:%d/%m/%Y};{spelling.format(number)};{x}" for x, (t, number) in rows]
    assert_counts_up(read(f"Fecha;{name};x", lines, tz=MADRID), ends)
    if first != "2026-02-13":
        with pytest.raises(ofc.OnlinefcError, match="daylight saving.*tz="):
            read(f"Fecha;{name};x", lines)


@pytest.mark.parametrize("first", ["2026-03-07", "2026-10-31"])
def test_hours_that_are_named_by_their_end_on_the_clock(first):
    starts, ends = intervals(first, NEW_YORK)
    lines = [f"{t:%F},{t.hour + 1},{x}" for x, t in enumerate(starts)]
    assert_counts_up(read("Date,Hour Ending,x", lines, tz=NEW_YORK), ends)
    lines = [f"{t:%F} {t.hour + 1:02}:00{' DST' * t.fold},{x}" for x, t in enumerate(starts)]
    assert_counts_up(read("Hour Ending,x", lines, tz=NEW_YORK), ends)


@pytest.mark.parametrize("label", ["Total,", ",Total"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_row_of_totals_may_add_up_the_hours_too(label, first):
    times = intervals()[first]
    lines = [f"a,{t:%F},{t.hour + first},{x}" for x, t in enumerate(intervals()[0])]
    assert_counts_up(read("meter,date,hour,x", [*lines, f"{label},900,2556"]), times)


def test_the_length_of_a_period_is_remembered():
    day = "date,period,x\n" + "".join(f"2026-02-13,{n},1\n" for n in range(1, 97))
    later = "date,period,x\n2026-02-14,6,1\n"
    frame, _ = read_table(io.StringIO(later), remembered=read_table(io.StringIO(day)).record)
    assert frame.index.tolist() == [pd.Timestamp("2026-02-14 01:30")]
    with pytest.raises(ofc.OnlinefcError, match="whole days"):
        read_table(io.StringIO(later), time=["date", "period"])


def test_a_damaged_hour_does_not_turn_hours_into_half_hours():
    lines = [f"2026-02-13,{hour},1" for hour in [*range(1, 24), 48]]
    with pytest.raises(ofc.OnlinefcError, match="Line 25"):
        read("date,hour,x", lines)


@pytest.mark.parametrize("between", [",", " "])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("days", [1, 3])
def test_midnight_under_the_date_of_the_day_that_it_ends(between, order, days):
    starts, ends = intervals(days=days)
    lines = [
        f"{a:%F}{between}{b:%R},{x}" for x, (a, b) in enumerate(zip(starts, ends, strict=True))
    ]
    header = f"date{between}time,x"
    assert_counts_up(read(header, lines[::order]), ends)
    record = read_table(io.StringIO("\n".join([header, *lines]))).record
    last = read_table(io.StringIO(f"{header}\n{lines[-1]}"), remembered=record).frame
    assert last.index[0] == ends[-1].tz_localize(None)


def test_one_day_of_several_meters_keeps_its_midnight():
    starts, _ = intervals(days=1)
    text = "meter,t,x\n" + "".join(f"{meter},{t:%F %R},1\n" for meter in "abc" for t in starts)
    frame, _ = read_table(io.StringIO(text), series="meter")
    assert frame.index.tolist() == starts.tz_localize(None).tolist() * 3


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Datum;Timme;x", lambda a, b: f"{a:%F};{a:%H}-{b:%H}"),
        ("Date;Hour;x", lambda a, b: f"{b:%F};{b:%I %p}"),
        ("Date;Hour (UTC);x", lambda a, b: f"{a:%F};{a.hour + 1:02}00"),
        ("Date;Time;x", lambda a, b: f"{b:%F};{b.hour / 24}"),
        ("Vuosi;Kuukausi;Päivä;Aika;x", lambda a, b: f"{b:%Y;%m;%d;%R}"),
        ("ts;x", lambda a, b: f"{b.tz_convert('Europe/Oslo').isoformat()} Oslo"),
        ("t;x", lambda a, b: f'="{b:%d.%m.%Y %R}"'),
        ("t;x", lambda a, b: f"{b:%b %d, %Y, %I:%M %p}"),
        ("t;x", lambda a, b: f"{b.day_of_year * 24 + b.hour - 1056};{b:%F %R}"),
        ("Time;y;Time;x", lambda a, b: f"{b:%F %R};1;{b:%F %R}:07"),
    ],
)
def test_more_spellings(header, row):
    starts, ends = intervals()
    lines = [f"{row(a, b)};{x}" for x, (a, b) in enumerate(zip(starts, ends, strict=True))]
    assert_counts_up(read(header, lines), ends)


def test_a_column_of_hours_with_no_name():
    _, ends = intervals()
    first, *lines = [f"{t:%F,%H},{x}" for x, t in enumerate(ends)]
    assert_counts_up(read(first, lines), ends, "column3")


def test_stamps_that_are_said_to_be_on_standard_time():
    _, ends = intervals("2026-07-01", "Europe/Oslo")
    lines = [f"{t.tz_convert('+01:00'):%F %R};{x}" for x, t in enumerate(ends)]
    assert_counts_up(read("Tid(norsk normaltid);x", lines, tz="Europe/Oslo"), ends)


def test_logs_side_by_side_are_not_starts_and_ends():
    lines = [f"{a:%F %R},1,{b:%F %R},2" for a, b in zip(*intervals(), strict=True)]
    with pytest.raises(ofc.OnlinefcError, match="its own 'Time'"):
        read("Time,heat,Time,power", lines)


@pytest.mark.parametrize("first", ["2026-02-13", "2026-03-28", "2026-10-24"])
@pytest.mark.parametrize(("prefix", "step", "most"), [("", "1h", 25), ("HH", "30min", 50)])
def test_a_row_for_each_day_and_a_numbered_column_for_each_interval(first, prefix, step, most):
    starts, ends = intervals(first, MADRID, step)
    days = pd.Series(range(len(starts))).astype(str).groupby(starts.date)
    lines = [f"7,{day},{','.join(cells)}{',' * (most - len(cells))}" for day, cells in days]
    header = "Meter,Date," + ",".join(f"{prefix}{n + 1}" for n in range(most))
    assert_counts_up(read(header, lines, tz=MADRID), ends, "value")


def test_hourly_rows_of_24_numbered_meters_are_left_as_they_are():
    lines = [f"{t:%F %R}" + ",1" * 24 for t in intervals()[1]]
    assert read("t," + ",".join(map(str, range(1, 25))), lines).shape == (72, 24)


def test_a_column_for_each_day():
    starts, ends = intervals(days=5)
    header = "Time," + ",".join(f"{t:%d/%m/%Y}" for t in starts[::24])
    lines = [f"{ends[h]:%R}," + ",".join(map(str, range(h, 120, 24))) for h in range(24)]
    assert_counts_up(read(header, lines), ends, "value")


def test_the_positions_of_a_switch_are_text():
    lines = [f"2026-02-13 0{hour}:00,{cell}" for hour, cell in enumerate(["1", "2", "off", "1"])]
    assert read("t,fan", lines)["fan"].tolist() == ["1", "2", "off", "1"]


def zipped(*texts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.csv", text)
    return content.getvalue()


def test_an_archive_of_one_file_is_that_file():
    text = b"t,x\n2026-02-13 01:00,0\n2026-02-13 02:00,1\n"
    for content in (gzip.compress(text), zipped(text)):
        assert ofc.read_csv(io.BytesIO(content)).to_frame()["x"].tolist() == [0, 1]
    for content, cause in [
        (zipped(text, text), "0.csv, 1.csv"),
        (gzip.compress(text)[:20], "open"),
    ]:
        with pytest.raises(ofc.OnlinefcError, match=cause):
            ofc.read_csv(io.BytesIO(content))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (['[{"t": "2026-02-13 01:00", "x": 1}]'], "JSON"),
        (['"t,x"', '"2026-02-13 01:00,1"', '"2026-02-13 02:00,2"'], "around whole lines"),
        (["week,x", *(f"2026-W0{week},1.5" for week in range(1, 7))], "such as '2026-W06'"),
    ],
)
def test_what_is_no_table_of_times_is_named(lines, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        read(lines[0], lines[1:])


def test_a_workbooks_numbers_do_not_decide_the_mark_of_its_text(tmp_path):
    times, path = pd.date_range("2026-02-13", periods=3, freq="h"), tmp_path / "book.xlsx"
    pd.DataFrame({"t": times, "x": [1.66, "2,351", -1.234], "y": 0.5}).to_excel(path, index=False)
    with pytest.raises(ofc.OnlinefcError, match="decimal="):
        ofc.read_csv(path)
    frame = ofc.read_csv(path, decimal=",").to_frame()
    np.testing.assert_allclose(frame, [[1.66, 0.5], [2.351, 0.5], [-1.234, 0.5]])


def test_a_workbook_that_has_swapped_some_days_and_months_is_refused(tmp_path):
    days = [datetime(2026, day, 1) if day <= 12 else f"{day}/01/2026" for day in range(1, 20)]
    pd.DataFrame({"t": days, "x": 1.5}).to_excel(tmp_path / "book.xlsx", index=False)
    with pytest.raises(ofc.OnlinefcError, match="day first in some rows"):
        ofc.read_csv(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("Meter 4, Main St\n\nTime\tHeat, kWh", "{t:%d.%m.%Y %H:%M}\t{x},5"),
        ("Time;Heat, kWh", "{t:%b %d, %Y %H:%M};{x},5"),
        ("Meter 4, Main St\n\nTime Heat", "{t:%Y-%m-%dT%H:%M} {x}.5"),
        ("Time,Heat,Note", '{t:%Y-%m-%d %H:%M},{x}.5,"read; checked"'),
    ],
)
def test_commas_that_separate_nothing(header, line):
    _, ends = intervals()
    frame = read(header, [line.format(t=t, x=x) for x, t in enumerate(ends)])
    assert frame.iloc[:, 0].tolist() == [x + 0.5 for x in range(len(ends))]


@pytest.mark.parametrize("name", ["t", "when"])
def test_numbered_rows_that_end_in_a_separator_keep_their_names(name):
    _, ends = intervals()
    lines = [f"{x + 1},{t},{x},7," for x, t in enumerate(ends)]
    assert_counts_up(read(f"id,{name},x,y", lines), ends)


@pytest.mark.parametrize(
    ("name", "step", "days"),
    [
        ("Settlement Hour", "1h", 1),
        ("Settlement Period", "1h", 3),
        ("SettlementPeriod", "15min", 3),
    ],
)
def test_a_settlement_is_not_always_half_an_hour(name, step, days):
    starts, ends = intervals(step=step, days=days)
    rows = enumerate(zip(starts, numbers_in_the_day(starts), strict=True))
    assert_counts_up(read(f"Date,{name},x", [f"{t:%F},{n},{x}" for x, (t, n) in rows]), ends)


def test_a_daily_column_of_hours_is_no_clock():
    days = pd.date_range("2026-02-13", periods=20, tz="UTC")
    lines = [f"{t:%F},{x % 12 + 1},{x}" for x, t in enumerate(days)]
    assert_counts_up(read("Date,Run time,x", [*lines, lines[-1]]), days)


def test_a_counter_that_is_read_by_hand_each_day():
    hours = [24 * day + 8 + day % 2 * 10 for day in range(20)]
    times = pd.Timestamp("2026-02-13") + pd.to_timedelta(hours, "h")
    lines = [f"{t:%F,%H:%M},{hour}" for t, hour in zip(times, hours, strict=True)]
    frame = read("Date,Time,x", lines, counters="x", step="1d")
    assert frame["x"].dropna().tolist() == [24] * 18


def test_naming_the_time_keeps_24_numbered_meters_apart():
    header = ",".join(["Date", *(f"P{meter}" for meter in range(1, 25))])
    lines = [f"2026-02-{day}" + ",1" * 24 for day in range(13, 20)]
    assert read(header, lines, time="Date").shape == (7, 24)


@pytest.mark.parametrize("first", ["2026-03-28", "2026-10-24"])
@pytest.mark.parametrize("step", ["1h", "15min"])
@pytest.mark.parametrize("clock", [MADRID, "Etc/GMT-1"])
@pytest.mark.parametrize("header", ["Time (CET),x", "Start CET,End CET,x"])
def test_a_change_of_clock_shows_what_a_zone_name_means(first, step, clock, header):
    starts, ends = (times.tz_convert(clock) for times in intervals(first, MADRID, step))
    rows = enumerate(zip(starts, ends, strict=True))
    lines = [f"{a:%F %R}," * ("End" in header) + f"{b:%F %R},{x}" for x, (a, b) in rows]
    assert_counts_up(read(header, lines, tz=MADRID), ends)


def test_standard_time_is_remembered_and_doubt_is_logged(caplog):
    _, ends = intervals("2026-03-07", "Etc/GMT+8")
    text = "\n".join(["Hour (PST),x", *(f"{t:%F %R},1" for t in ends)])
    options = {"tz": "America/Los_Angeles"}
    record = read_table(io.StringIO(text), **options).record
    summer = "Hour (PST),x\n2026-07-01 12:00,1"
    frame, _ = read_table(io.StringIO(summer), remembered=record, **options)
    assert frame.index[0] == pd.Timestamp("2026-07-01 20:00Z")
    assert not caplog.text
    read_table(io.StringIO(summer), **options)
    assert "tz='-08:00'" in caplog.text


def test_an_empty_row_for_the_skipped_hour_is_no_sign_of_standard_time():
    _, ends = intervals("2026-03-28", MADRID)
    lines = sorted([*(f"{t:%F %R},{x}" for x, t in enumerate(ends)), "2026-03-29 02:00,"])
    assert_counts_up(read("Time (CET),x", lines, tz=MADRID), ends)


@pytest.mark.parametrize("first", ["2026-02-13", "2026-03-28", "2026-10-24"])
@pytest.mark.parametrize("end", ["{next_day:%F %R}", "{day:%F} 23:59"])
def test_a_days_total_with_a_start_and_an_end_is_no_reading(first, end):
    starts, ends = intervals(first, MADRID)
    lines = []
    for number, (start, stop) in enumerate(zip(starts, ends, strict=True)):
        lines.append(f"{start:%F %R},{stop:%F %R},{number}")
        if stop.hour == 0:
            lines.append(f"{start:%F} 00:00,{end.format(day=start, next_day=stop)},1000")
    assert_counts_up(read("From,To,x", lines, tz=MADRID), ends)


def test_a_daily_meter_beside_an_hourly_one_has_no_totals():
    lines = [
        f"{step},{start:%F %R},{end:%F %R},1"
        for step in ("1h", "1D")
        for start, end in zip(*intervals(step=step), strict=True)
    ]
    text = "\n".join(["meter,From,To,x", *lines])
    assert read_table(io.StringIO(text), series="meter").frame["x"].sum() == 72 + 3


def test_a_later_file_that_has_swapped_day_and_month_is_not_spread_over_the_year():
    def read_as(spelling, times, record=None):
        text = "\n".join(["time,x", *times.strftime(spelling + " %R,1")])
        return read_table(io.StringIO(text), remembered=record)

    hours = intervals("2026-09-01")[0].tz_localize(None)
    record = read_as("%d/%m/%Y", hours).record
    with pytest.raises(ofc.OnlinefcError, match="month first, unlike those before"):
        read_as("%m/%d/%Y", hours, record)
    firsts = hours[:24].append(hours[:24] + pd.Timedelta(days=60))
    for times in (hours, firsts, pd.DatetimeIndex(["2026-09-01 08:00", "2026-10-01 09:00"])):
        assert list(read_as("%d/%m/%Y", times, record).frame.index) == list(times)


@pytest.mark.parametrize("day", ["1899-12-30", "30.12.1899", "12/30/1899", "1900-01-01"])
def test_a_time_of_day_under_a_date_that_stands_for_none(day):
    ends = intervals()[1]
    lines = [f"{end:%F} 00:00:00,{day} {end:%T},{number}" for number, end in enumerate(ends)]
    assert_counts_up(read("Date,Time,x", lines, tz="UTC"), ends)
