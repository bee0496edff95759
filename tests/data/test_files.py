"""Layouts, numbers and kinds of file."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.data.files import read_table

TIMES = ["2026-02-13 01:00", "2026-02-13 02:00", "2026-02-13 03:00"]
INDEX = pd.DatetimeIndex(TIMES, tz="UTC")
BODY = "".join(f"{time},{value}\n" for time, value in zip(TIMES, [1.5, 2.5, 3.5], strict=True))


def read(text, **options):
    content = text if isinstance(text, bytes) else text.encode()
    return ofc.read_csv(io.BytesIO(content), **options).to_frame()


def column_of(cells, separator=";", **options):
    times = pd.date_range("2026-02-13", periods=len(cells), freq="h")
    rows = [f'{time}{separator}"{cell}"' for time, cell in zip(times, cells, strict=True)]
    return read("\n".join([f"time{separator}x", *rows]), **options)["x"].tolist()


def test_every_kind_of_export(shared):
    expected = json.loads((shared / "exports" / "expected.json").read_text(encoding="utf-8"))
    assert len(expected) >= 7
    for name, case in expected.items():
        found = ofc.read_csv(shared / "exports" / name, **case["options"]).to_frame()
        assert found.index[0] == pd.Timestamp(case["first"]), name
        assert found.index[-1] == pd.Timestamp(case["last"]), name
        values = np.array(case["values"], dtype=float)
        np.testing.assert_allclose(found[case["column"]], values, rtol=1e-9, err_msg=name)


@pytest.mark.parametrize(
    "text",
    [
        "sep=,\ntime,load\n" + BODY,
        "```csv\ntime,load\n" + BODY + "```\n",
        "# time,load\n" + BODY,
        "time,load\n# a remark\n" + BODY,
        "time,load\n,kWh\n" + BODY,
        "time,load\nTS,kW\n,Avg\n" + BODY,
        "time,load\n[UTC],[kW]\n" + BODY,
        "Building 4,Heat\ntime,load\n" + BODY,
        "Exported,2026-03-01\nMeter,4711\n\ntime,load\n" + BODY,
        "2026-03-01,export of meter 4\ntime,load\n" + BODY,
        ",load\n" + BODY,
        " time , load \n" + BODY.replace(",", " , "),
        "time,load\n" + BODY + "Total,7.5\n",
        "time,load\n" + BODY + "Total 2026-02-13,7.5\n",
        "time,load\n" + BODY + "\nMade by Example, Inc., 2026, page 1\n",
        "time,load\n" + BODY + "2026-02-1",
        "time,load\n" + BODY + "\x1a",
        "time,load,\n" + BODY.replace("\n", ",\n") + ",,\n",
        "time,load\n" + BODY.replace("\n", ",\n"),
        ("time,load\n" + BODY).replace("\n", "\r"),
        ("time,load\n" + BODY).replace(" ", "T").replace(",", "   "),
        "date time load\n" + BODY.replace(",", " "),
        ("time,load\n" + BODY).replace(",", "\t "),
        ("time,load\n" + BODY).encode("utf-16-le"),
        ("time,load\n" + BODY).encode("utf-32"),
        ("time,load\n" + BODY) * 2,
    ],
)
def test_what_surrounds_the_table_does_not_matter(text):
    frame = read(text)
    assert frame.to_dict("list") == {"load": [1.5, 2.5, 3.5]}
    assert frame.index.equals(INDEX)


def test_column_names():
    assert list(read(BODY)) == ["column2"]
    assert list(read("time,101,102\n" + BODY.replace("\n", ",7\n"))) == ["101", "102"]
    assert list(read("time,x,x\n" + BODY.replace("\n", ",7\n"))) == ["x", "x.1"]
    assert list(read("Name,Ann\nTime,kWh\n" + BODY)) == ["kWh"]
    assert list(read("t,Wa\u0308rme\u00a0kWh\n" + BODY)) == ["Wärme kWh"]
    assert list(read(("t,Ciepło\n" + BODY).encode("cp1250"), encoding="cp1250")) == ["Ciepło"]


def test_first_rows_without_a_reading_are_kept():
    frame = read("time,load\n2026-02-12 23:00,\n2026-02-13 00:00,n/a\n" + BODY)
    np.testing.assert_array_equal(frame["load"], [np.nan, np.nan, 1.5, 2.5, 3.5])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "987", "1.234"], [1234.5, 987, 1234]),
        (["1,234.5", "987", "1,234"], [1234.5, 987, 1234]),
        (["1 234,5", "1\u202f234", "1'234.5"], [1234.5, 1234, 1234.5]),
        (["764", "998", "870", "1.004"], [764, 998, 870, 1004]),
        (["764", "998", "870", "1,004"], [764, 998, 870, 1004]),
        (["1,234", "2,345"], [1.234, 2.345]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["−1.5", "2.5-", "(3.5)", "+4"], [-1.5, -2.5, -3.5, 4]),
        (["1,5E+03", "2e-2"], [1500, 0.02]),
        (["1.5 kWh", "2kWh", "3"], [1.5, 2, 3]),
        (["$1,234.50", "-$2.00", "$-3"], [1234.5, -2, -3]),
        (["１２.５", "3"], [12.5, 3]),
        (["on", "Off", "TRUE"], [1, 0, 1]),
        (["about 12", "3", "4", "inf"], [np.nan, 3, 4, np.nan]),
    ],
)
def test_numbers(cells, values):
    np.testing.assert_array_equal(column_of(cells), values)


def test_a_mark_that_could_be_either_needs_the_option():
    for cells, separator in [(["1.234", "2.345"], ";"), (["1,234", "2,345"], ",")]:
        with pytest.raises(ofc.OnlinefcError, match="decimal="):
            column_of(cells, separator)
    with pytest.raises(ofc.OnlinefcError, match="decimal="):
        read("Zeit\tLast\n13.02.2026\t1.234\n14.02.2026\t2.345\n")
    assert column_of(["1.234", "2.345"], decimal=",") == [1234, 2345]
    assert column_of(["1.234", "2.345"], decimal=".") == [1.234, 2.345]


@pytest.mark.parametrize(
    ("late", "value"), [("1.004", 1004), ("1.004,5", 1004.5), ("2.5", 2.5), ("2,5", 2.5)]
)
@pytest.mark.parametrize("separator", ";\t,")
def test_a_mark_that_first_appears_far_down(late, value, separator):
    found = column_of([str(700 + row % 200) for row in range(4000)] + [late], separator)
    assert (found[0], found[-1]) == (700, value)


def test_text_among_numbers_is_counted_with_its_line(caplog):
    cells = ["1,5"] * 3000 + ["Fehler", "2,5", "Fehler"]
    np.testing.assert_array_equal(column_of(cells)[-3:], [np.nan, 2.5, np.nan])
    assert "2 cell(s) of 'x'" in caplog.text
    assert "line 3002" in caplog.text


def test_words_and_long_identifiers_stay_text():
    frame = read("t,x,kind,id\n" + BODY.replace("\n", ",measured,570000000000000001\n"))
    assert frame.iloc[0].tolist() == [1.5, "measured", "570000000000000001"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("time,load\n", "no rows"),
        ("a,b\n1,2\n3,4\n", "time="),
        ("<html><body>Please log in</body></html>", "web page"),
        ("time,load\n" + BODY.replace(".", ","), "Line 2 has more cells"),
        ("time,load\n" + BODY * 200 + "2026-02-13 04:00,1,5\n" + BODY * 9, "more cells.*line 602"),
        ("time,load\n" + BODY.replace("1.5", "900 Wh").replace("2.5", "1 kWh"), "mixes units"),
        ("t,x,note\n" + BODY.replace("1.5", '1.5,"a').replace("3.5", '3.5,b"'), "quotation"),
        ("t,x,note\n" + BODY.replace("2.5", '2.5,"a'), "quotation"),
        ("t,x\n" + "," * 5_000_000, "limit"),
        ("# remark\n" * 400 + "t,x\n" + BODY, "above the table"),
        ("t,x\n" + BODY.replace(" ", "@"), "such as '2026-02-13@03:00'"),
        ("t,heat\n" + BODY + "t,power\n" + BODY.replace("-13", "-14"), "Line 5 starts another"),
        ("t" + ",x" * 30_000 + "\n" + BODY, "limit"),
        (b"\xd0\xcf\x11\xe0 old", "xlsx"),
        (b"PK\3\4 cut short", "xlsx"),
        (b"PAR1 cut short", "Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_gets_its_cause(text, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time": "tim"}, "Did you mean 'time'"),
        ({"time": "load"}, "not a time"),
        ({"decimal": "comma"}, "decimal="),
        ({"separator": "tab"}, "separator="),
        ({"dayfirst": "no"}, "dayfirst="),
        ({"stacked": "load"}, "two columns"),
        ({"encoding": "utf-99"}, "encoding"),
        ({"tz": "Europe/Kopenhagen"}, "Copenhagen"),
        ({"counters": ["lod"]}, "Did you mean 'load'"),
    ],
)
def test_a_bad_option_gets_its_cause(options, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        read("time,load\n" + BODY, **options)


def test_an_error_names_the_file(tmp_path):
    with pytest.raises(ofc.OnlinefcError, match="absent.csv: Cannot open"):
        ofc.read_csv(tmp_path / "absent.csv")


def test_random_bytes_never_raise_anything_else():
    noise = np.random.default_rng(0)
    clean = np.frombuffer(("time,end,load\n" + BODY.replace(",", ",04:00,") * 2).encode(), np.uint8)
    outcomes = set()
    for _ in range(300):
        damaged = clean.copy()
        damaged[noise.integers(0, len(clean), 4)] = noise.choice(list(b'",;\n\0\xff 9-:.e'), 4)
        try:
            outcomes.add(type(read(damaged.tobytes()[: noise.integers(1, 2 * len(clean))])))
        except ofc.OnlinefcError:
            outcomes.add(ofc.OnlinefcError)
    assert outcomes == {pd.DataFrame, ofc.OnlinefcError}


@pytest.fixture
def table():
    times = pd.date_range("2026-02-01", periods=30, freq="h", name="time")
    return pd.DataFrame({"load": 1.001 + np.arange(30), "kind": "measured"}, times)


def test_parquet(table, tmp_path):
    path = tmp_path / "readings.parquet"
    for stored in (table, table.reset_index(), table.tz_localize("UTC").tz_convert("Asia/Tokyo")):
        stored.to_parquet(path)
        frame = ofc.read_csv(path).to_frame()
        assert frame.to_dict("list") == table.to_dict("list")
        assert (frame.index == table.index.tz_localize("UTC")).all()
    assert ofc.read_csv(path).tz == "Asia/Tokyo"


def test_a_workbook_with_notes_and_the_date_apart_from_the_time(table, tmp_path):
    path = tmp_path / "readings.xlsx"
    apart = table.assign(Date=table.index.normalize(), Time=table.index.time).astype(object)
    apart.iloc[3, 0] = "4,5"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Exported", "2026-03-01"]}).to_excel(book, sheet_name="About")
        apart.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    frame = ofc.read_csv(path).to_frame()
    assert frame.index.equals(table.index.tz_localize("UTC"))
    np.testing.assert_allclose(frame["load"].iloc[2:5], [3.001, 4.5, 5.001])


def test_a_workbook_with_two_tables_needs_the_sheet(table, tmp_path):
    path = tmp_path / "readings.xlsx"
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, sheet_name="Heat")
        table.iloc[:20].to_excel(book, sheet_name="Power")
    with pytest.raises(ofc.OnlinefcError, match="Heat, Power.*sheet="):
        ofc.read_csv(path)
    assert len(ofc.read_csv(path, sheet="Power")) == len(ofc.read_csv(path, sheet=1)) == 20


def test_a_record_settles_what_a_small_file_leaves_open():
    history = "Zeit;Last\n13.01.2026 01:00;1.234,5\n13.01.2026 02:00;980\n"
    record = json.loads(json.dumps(read_table(io.StringIO(history)).record))
    frame, _ = read_table(io.StringIO("Zeit;Last\n01.02.2026 01:00;1.234\n"), remembered=record)
    assert frame["Last"].to_dict() == {pd.Timestamp("2026-02-01 01:00"): 1234}
    frame, _ = read_table(io.StringIO("Zeit;Last\n01.02.2026 01:00;Fehler\n"), remembered=record)
    assert np.isnan(frame["Last"].to_numpy()).all()
    frame, again = read_table(io.StringIO("Zeit;Last\n"), remembered=record)
    assert (frame.shape, again) == ((0, 1), record)


def test_a_preamble_is_not_taken_for_the_only_reading():
    head = "Meter;From\n4711;13/02/2026\ntime;load\n"
    record = read_table(io.StringIO(head + BODY.replace(",", ";"))).record
    assert read_table(io.StringIO(head), remembered=record).frame.shape == (0, 1)


@pytest.mark.parametrize("hours", [1, 2000])
def test_series_names_stay_as_written(hours):
    names = ["007", "7", "NA", "1e3", "2026-01-01"]
    times = pd.date_range("2026-01-01", periods=hours, freq="h")
    text = "Meter,ds,y\n" + "".join(f"{name},{t},1\n" for t in times for name in names)
    frame, _ = read_table(io.StringIO(text), series="meter")
    assert frame["Meter"].tolist() == names * hours


def test_weather_runs_keep_both_times():
    text = "issued;valid;Ta\n01/02/2026 18:00;01/02/2026 23:00;1,5\n"
    text += "01/02/2026 18:00;02/02/2026 00:00;2\n"
    frame, _ = read_table(io.StringIO(text), times=("issued", "valid"))
    assert frame.iloc[1].tolist() == [
        pd.Timestamp("2026-02-01 18:00"),
        pd.Timestamp("2026-02-02"),
        2,
    ]
