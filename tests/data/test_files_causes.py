"""Zones and units that a file states, odd headers, and layouts that are refused by name."""

import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import onlinefc as ofc
from onlinefc.data.files import read_table

BERLIN = "Europe/Berlin"
HOURS = pd.date_range("2026-02-13", periods=6, freq="h")


def file(*lines):
    return io.StringIO("\n".join(lines) + "\n")


def hourly(form, values=range(6)):
    return [form.format(t=t, x=x) for t, x in zip(HOURS, values, strict=True)]


@pytest.mark.parametrize("first", ["2026-01-10", "2026-03-28", "2026-10-24"])
@pytest.mark.parametrize(
    ("header", "clock", "tz"),
    [
        ("Time (CET)", BERLIN, None),
        ("Time (CET)", "Etc/GMT-1", None),
        ("time_cet", BERLIN, "Europe/London"),
        ("Time (CET)", BERLIN, "UTC"),
        ("Time (CET)", BERLIN, "Africa/Johannesburg"),
        ("Time (CET)", "Etc/GMT-1", "+01:00"),
        ("MTU (CET/CEST)", BERLIN, None),
        ("Time [EET]", "Europe/Helsinki", None),
        ("Time (AEST)", "Etc/GMT-10", None),
        ("Time (CST)", "Asia/Shanghai", "Asia/Shanghai"),
        ("Time (Europe/London)", "Europe/London", BERLIN),
        ("Time zone: Europe/London\n\nTime", "Europe/London", None),
        ("West wing time", "UTC", None),
    ],
)
def test_stamps_are_in_the_zone_that_the_file_names(first, header, clock, tz):
    times = pd.date_range(first, periods=72, freq="h", tz=clock)
    lines = [f"{t:%F %R},{x}" for x, t in enumerate(times)]
    frame = ofc.read_csv(file(f"{header},x", *lines), tz=tz).to_frame()
    assert list(frame.index) == list(times)
    assert frame["x"].tolist() == list(range(72))


def test_a_named_zone_is_left_to_the_caller_who_asks_for_naive_stamps():
    frame, record = read_table(file("Time (CET),x", *hourly("{t},{x}")), naive=True)
    assert (frame.index[0], record["zone"]) == (HOURS[0], BERLIN)
    runs = file("issued (CET),valid (CET),x", *hourly("2026-02-12 12:00,{t},{x}"))
    frame, _ = read_table(runs, times=["issued (CET)", "valid (CET)"])
    assert frame["valid (CET)"][0] == pd.Timestamp("2026-02-12 23:00Z")


def test_a_name_that_several_zones_share_needs_tz():
    with pytest.raises(ofc.OnlinefcError, match="called CST") as raised:
        ofc.read_csv(file("Time (CST),x", *hourly("{t},{x}")))
    assert raised.value.option == "tz"


@pytest.mark.parametrize(
    ("head", "line", "options"),
    [
        ("t,x", "{t},{x} UNIT", {}),
        ("t,x\n,[UNIT]", "{t},{x}", {}),
        ("Unit: UNIT\n\nt,x", "{t},{x}", {}),
        ("t,x,Unit", "{t},{x},UNIT", {}),
        ("Date,06:00 UNIT,12:00 UNIT,18:00 UNIT,24:00 UNIT", "2026-02-1{x},1,2,3,4", {}),
        ("t,name,x", "{t},heat,{x} UNIT", {"stacked": ("name", "x")}),
        ("t,meter,x,uom", "{t},a,{x},UNIT", {"series": "meter"}),
    ],
)
def test_a_later_file_is_held_to_the_first_ones_units(head, line, options):
    def read(unit, remembered=None):
        text = "\n".join([head, *hourly(line)]).replace("UNIT", unit)
        return read_table(file(text), remembered=remembered, **options)

    record = json.loads(json.dumps(read("kWh").record))
    assert read("KWH", record).record == record
    with pytest.raises(ofc.OnlinefcError, match="(?i)mixes units.*mwh.*earlier files.*kwh"):
        read("MWh", record)


def test_each_series_has_its_own_unit():
    lines = [*hourly("{t},a,{x},kWh"), *hourly("{t},b,{x},m³")]
    assert len(read_table(file("t,meter,x,unit", *lines), series="meter").frame) == 12


@pytest.mark.parametrize(
    ("first", "later", "value"),
    [
        ("t;x\n{t};1,25", "t,x\n{t},1.234", 1.234),
        ("t,x\n{t},1.25", "t;x\n{t};1,234", 1.234),
        ("t;x\n{t};1,25", "t;x;y\n{t};1.234;5.5 °C", 1.234),
        ("t;x\n{t};1.25", "t;x;y\n" + "{t};1.234;0\n" * 400 + "{t};1.234;5,5", 1234),
        ("t;x\n{t};980,5", "t;x\n{t};1.234", 1234),
    ],
    ids=range(5),
)
def test_a_later_file_is_not_read_with_a_mark_that_it_contradicts(first, later, value):
    record = read_table(file(first.format(t=HOURS[0]))).record
    frame, _ = read_table(file(later.format(t=HOURS[1])), remembered=record)
    assert set(frame["x"]) == {value}


@pytest.mark.parametrize("form", ["[{}]", "({})", "{} kWh", "kWh_{}", "{} [kWh]"])
def test_times_of_day_as_headings(form):
    names = [form.format(f"{half // 2:02}:{half % 2 * 30:02}") for half in range(1, 49)]
    days = [",".join([f"2026-02-{13 + d}", *map(str, range(48 * d, 48 * d + 48))]) for d in (0, 1)]
    frame = ofc.read_csv(file(",".join(["Date", *names]), *days)).to_frame()
    assert frame["value"].tolist() == list(range(96))
    assert frame.index[0] == pd.Timestamp("2026-02-13 00:30Z")


@pytest.mark.parametrize(
    "head",
    [
        ",Roof,Roof\n,Yield,Power\n,Counter,Analog\nDD.MM.YYYY hh:mm,[Wh],[W]",
        "Time,Yield,Power\ndatetime,float64,int",
        "Time,Yield,Power\n,Wh,W\nTimestamp,Double,Double",
    ],
)
def test_names_above_a_row_of_types(head):
    frame = ofc.read_csv(file(head, *hourly("{t},{x},2", [3, 1, 4, 1, 5, 9]))).to_frame()
    assert list(frame.columns) == ["Yield", "Power"]


def test_names_that_are_also_types_stay_names():
    frame = ofc.read_csv(file("Building,Town hall", "Date,Status", *hourly("{t},2"))).to_frame()
    assert list(frame.columns) == ["Status"]


@pytest.mark.parametrize(
    ("step", "stray"), [("15min", "02:00,7"), ("15min", "02:30,7"), ("1h", "02:00,0")]
)
def test_a_stray_row_in_the_spring_gap(step, stray):
    times = pd.date_range("2026-03-28 20:00", "2026-03-29 08:00", freq=step, tz=BERLIN)
    values = [1 + x % 5 for x in range(len(times))]
    lines = [f"{t:%F %R},{x}" for t, x in zip(times, values, strict=True)]
    frame = ofc.read_csv(
        file("t,x", *sorted([*lines, f"2026-03-29 {stray}"])), tz=BERLIN
    ).to_frame()
    assert list(frame.index) == list(times)
    assert frame["x"].tolist() == values


@pytest.mark.parametrize("step", ["15min", "30min", "1h"])
def test_stamps_that_run_on_through_the_spring_gap_are_refused(step):
    times = pd.date_range("2026-03-28 20:00", "2026-03-29 08:00", freq=step)
    with pytest.raises(ofc.OnlinefcError, match="skip"):
        ofc.read_csv(file("t,x", *(f"{t},{1 + x % 5}" for x, t in enumerate(times))), tz=BERLIN)


def test_the_stamps_of_spark_are_in_utc(tmp_path):
    times = pd.date_range("2026-07-01", periods=5, freq="h", tz="UTC")
    table = pd.DataFrame({"time": times, "load": 1.0})
    table.to_parquet(tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert list(ofc.read_csv(tmp_path / "a", tz="Europe/Berlin").index) == list(times)


def test_parquet_with_arrow_types(tmp_path):
    times = pd.Series(HOURS.tz_localize(BERLIN), dtype=pd.ArrowDtype(pa.timestamp("us", BERLIN)))
    values = pd.Series([1.5, None, 0.5, 2, 1, 3], dtype="double[pyarrow]")
    table = pd.DataFrame({"t": times, "x": values})
    for stored in (table, table.set_index("t")):
        stored.to_parquet(tmp_path / "a.parquet")
        data = ofc.read_csv(tmp_path / "a.parquet")
        assert (data.tz, data.index[0]) == (BERLIN, pd.Timestamp("2026-02-12 23:00Z"))
        np.testing.assert_array_equal(data.to_frame()["x"], [1.5, np.nan, 0.5, 2, 1, 3])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["200,1,E1,E1,E1,,1,KWH,30,", "300,20260213" + ",0.5" * 48 + ",A,,,,", "900"], "NEM12"),
        (["\ufeff100,NEM12,202602130000,A,B", "900"], "NEM12"),
        (["LOCATION,Town,-,DNK,x,0,55,12,1,10", "DESIGN CONDITIONS,0"], "EPW"),
        (["t,x", *hourly("{t},{x}"), "", "t,x", *hourly("{t},1{x}")], "line 10.*block"),
        (["t,x", *hourly("{t},{x}"), "Export", *hourly("{t},1{x}")[:2]], "line 9.*block"),
    ],
)
def test_a_layout_that_is_refused_by_name(lines, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        ofc.read_csv(file(*lines))


def test_exports_that_overlap_are_no_channels():
    lines = hourly("{t},{x}", [3, 1, 4, 1, 5, 9])
    frame = ofc.read_csv(file("t,x", *lines[:4], "t,x", *lines)).to_frame()
    assert frame["x"].tolist() == [3, 1, 4, 1, 5, 9]


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return io.BytesIO(content.getvalue())


def with_saved_values(book, value):
    content = io.BytesIO()
    with zipfile.ZipFile(book) as old, zipfile.ZipFile(content, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % value, old.read(name)))
    return io.BytesIO(content.getvalue())


def test_formulas_need_a_saved_value():
    rows = [["t", "x"], *([t, "=2*3"] for t in HOURS)]
    for book in (workbook(rows), with_saved_values(workbook(rows), 0)):
        with pytest.raises(ofc.OnlinefcError, match="B2 holds a formula with no saved value"):
            ofc.read_csv(book)
    assert set(ofc.read_csv(with_saved_values(workbook(rows), 6)).to_frame()["x"]) == {6}
    total = workbook([["t", "x"], *([t, 6] for t in HOURS), ["Total", "=SUM(B2:B7)"]])
    assert ofc.read_csv(total).to_frame()["x"].tolist() == [6] * 6


def test_a_workbook_with_a_row_for_each_day():
    clocks = [t.time() for t in pd.date_range("2026-02-13 01:00", periods=24, freq="h")]
    rows = [[pd.Timestamp(2026, 2, 13 + day), *(np.arange(24) % 5 + 1.234)] for day in (0, 1)]
    frame = ofc.read_csv(workbook([["Date", *clocks], *rows])).to_frame()
    np.testing.assert_allclose(frame["value"], np.tile(np.arange(24) % 5 + 1.234, 2))
    assert frame.index[-1] == pd.Timestamp("2026-02-15 00:00Z")


def test_a_sheet_with_a_cell_far_away_is_refused():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD9000"] = 1
    book.save(content)
    with pytest.raises(ofc.OnlinefcError, match="XFD9000"):
        ofc.read_csv(io.BytesIO(content.getvalue()))


def test_lines_that_were_left_out_are_counted():
    with pytest.raises(ofc.OnlinefcError, match="Line 108") as raised:
        read_table(file("t,x", *hourly("{t},{x}"), "2026-02-31 00:00,1"), skipped=100)
    assert raised.value.line == 108


@pytest.mark.parametrize("form", ["%Y-%m", "%b %Y", "%B %Y", "%m/%Y"])
def test_a_month_is_stamped_at_its_start_unless_it_stands_among_days(form):
    months = pd.date_range("2025-11-01", periods=4, freq="MS")
    frame, _ = read_table(file("Month,kWh", *(f"{month:{form}},3" for month in months)))
    assert (list(frame.index), list(frame.columns)) == (list(months), ["kWh"])
    frame, _ = read_table(file("t,x", *hourly("{t},{x}"), "February 2026,15"))
    assert list(frame.index) == list(HOURS)


@pytest.mark.parametrize("days", [(46066, 46067), (20260213, 20260214)])
def test_a_row_for_each_day_whose_date_is_a_number(days):
    lines = ["Date,06:00,12:00,18:00,24:00", *(f"{day},4,2,3,1" for day in days)]
    frame = ofc.read_csv(file(*lines)).to_frame()
    assert frame["value"].tolist() == [4, 2, 3, 1] * 2
    assert frame.index[0] == pd.Timestamp("2026-02-13 06:00Z")


def test_a_job_follows_a_named_zone_through_the_repeated_hour(tmp_path):
    times = pd.date_range(end="2025-10-26 04:00", periods=200, freq="h", tz=BERLIN)
    values = np.random.default_rng(0).uniform(5, 9, 200).round(2)
    lines = ["Time (CET),load", *(f"{t:%F %R},{x}" for t, x in zip(times, values, strict=True))]
    job = tmp_path / "job.toml"
    job.write_text(
        'data = "a.csv"\n[model]\noutput = "load"\nhorizons = 2\n[model.inputs]\nmu = "one()"\n'
    )
    for stop in range(197, 202):
        (tmp_path / "a.csv").write_text("\n".join(lines[:stop]) + "\n")
        assert not ofc.run_job(job, "latest").errors
    with ofc.open_store(job) as store:
        stored = store.data().to_frame()["load"]
    assert stored.to_dict() == dict(zip(times, values, strict=True))
