"""What headers say, in the spellings of many portals."""

import io

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.data.files import read_table

ENDS = pd.date_range("2026-07-13 01:00", periods=48, freq="h", tz="UTC")
HOUR = pd.Timedelta("1h")
VALUES = np.random.default_rng(0).integers(10, 99, 48).tolist()


def file(header, form="{t:%F %R},{x}", times=ENDS, values=VALUES):
    rows = [form.format(t=t, x=x, h=t.hour + 1) for t, x in zip(times, values, strict=False)]
    return io.StringIO("\n".join([header, *rows, ""]))


def assert_read(source, column="load", **options):
    frame = ofc.read_csv(source, **options).to_frame()
    assert (list(frame.index), frame[column].tolist()) == (list(ENDS), VALUES)


STARTS = (
    "Fradato,Periodestart,Intervallbeginn,Anfang,Vanaf,Alkuaika,Od,DTSTART,validfrom,HB,"
    "Hora inicial,Valid from (UTC),date_from_utc,Gültig ab"
)


@pytest.mark.parametrize("name", STARTS.split(","))
def test_a_header_that_says_start(name):
    assert_read(file(f"{name},load", times=ENDS - HOUR))


@pytest.mark.parametrize(
    "name", ["Time from meter", "Datum van de meting", "End (start + 1h)", "Restart time"]
)
def test_a_header_that_only_seems_to(name):
    assert_read(file(f"{name},load"))


@pytest.mark.parametrize(("hour", "form"), [("Hour", "{h}"), ("End time", "{h:02}:00")])
def test_a_start_date_with_the_hour_that_ends(hour, form):
    assert_read(file(f"Start date,{hour},load", f"{{t:%F}},{form},{{x}}", ENDS - HOUR))


@pytest.mark.parametrize(
    ("header", "zone"),
    [
        ("Time (Eastern)", "America/New_York"),
        ("Time (US/Pacific)", "America/Los_Angeles"),
        ("Time (CT)", "America/Chicago"),
        ("Time (Central European Time)", "Europe/Berlin"),
        ("Zeit (ME(S)Z)", "Europe/Berlin"),
        ("Time (GMT/BST)", "Europe/London"),
        ("Time (Etc/GMT-1)", "Etc/GMT-1"),
        ("Time (SGT)", "Asia/Singapore"),
        ("# All times are in CEST\nTime", "Europe/Berlin"),
        ("Time zone: Europe/Berlin (UTC+1)\nTime", "Europe/Berlin"),
        ("Time zone: (UTC+01:00) Amsterdam, Berlin\nTime", "Europe/Berlin"),
        ('"Time (UTC+01:00) Amsterdam, Berlin"', "Europe/Berlin"),
        ('"Time (UTC) Dublin, Edinburgh, Lisbon, London"', "Europe/London"),
        ("Time (UTC-05:00) Eastern Time (US & Canada)", "America/New_York"),
        ("Time (UTC+01:00) local", "Etc/GMT-1"),
        ("Time zone: (UTC+08:00) Beijing\nTime", "Etc/GMT-8"),
        ("Time (W. Europe Standard Time)", "Europe/Berlin"),
        ("Time (GMT Standard Time)", "Europe/London"),
        ("Time (SA Pacific Standard Time)", "America/Bogota"),
        ("Time zone: Romance Standard Time\nTime", "Europe/Paris"),
        ("Fuseau horaire : Europe/Paris\nTime", "Europe/Paris"),
        ("Time zone: (UTC-05:00) Eastern Time (US & Canada)\nTime", "America/New_York"),
    ],
)
def test_a_named_zone(header, zone):
    assert_read(file(f"{header},load", times=ENDS.tz_convert(zone)))


def test_a_zone_that_is_named_but_unknown_needs_tz():
    header, times = "Time (Sakhalin Standard Time),load", ENDS.tz_convert("Asia/Sakhalin")
    with pytest.raises(ofc.OnlinefcError, match=r"Sakhalin Standard Time.*tz"):
        ofc.read_csv(file(header, times=times))
    assert_read(file(header, times=times), tz="Asia/Sakhalin")


@pytest.mark.parametrize("cell", ["{t:%Z}", "Europe/Berlin", "W. Europe Standard Time"])
def test_a_column_of_zones(cell):
    form = f"{{t:%F %R}},{cell},{{x}}"
    assert_read(file("time,timezone,load", form, ENDS.tz_convert("Europe/Berlin")))


@pytest.mark.parametrize(
    "heading", ["{b:%H.%M}", "T{b:%H%M}", "kl. {b:%R}", "{a:%R} to {b:%R}", "From {a:%R}"]
)
def test_headings_of_a_day_table(heading):
    names = ",".join(heading.format(a=end - HOUR, b=end) for end in ENDS[:24])
    days = [",".join(map(str, VALUES[24 * day :][:24])) for day in (0, 1)]
    assert_read(io.StringIO(f"Date,{names}\n2026-07-13,{days[0]}\n2026-07-14,{days[1]}\n"), "value")


@pytest.mark.parametrize(
    "header",
    [
        "stamp,load\nTIMESTAMP,DOUBLE PRECISION",
        "time,load\n<dttm>,<dbl>",
        "time,load\nDate/Time,Analog Value",
        "Zeit,load\nZeit,Mittelwert",
    ],
)
def test_names_above_types(header):
    assert_read(file(header))


def test_a_remark_above_names_that_are_types():
    assert_read(file("Time zone,UTC\nDate,Average"), "Average")


@pytest.mark.parametrize(
    ("header", "form", "first", "later"),
    [
        ("time,Heat ({})", "{{t:%F %R}},{{x}}", "kWh", "Wh"),
        ("time,heat_{}", "{{t:%F %R}},{{x}}", "mwh", "gj"),
        ("time,Ta °{}", "{{t:%F %R}},{{x}}", "C", "F"),
        ("Unit of measure,{}\n\ntime,x", "{{t:%F %R}},{{x}}", "kWh", "Wh"),
        ("time,x,Måleenhed", "{{t:%F %R}},{{x}},{}", "KWH", "Gcal"),
        ("time,x,unit", "{{t:%F %R}},{{x}},{}", "Kilowatt hours", "Watt hours"),
    ],
)
def test_a_later_file_keeps_the_unit(header, form, first, later):
    record = read_table(file(header.format(first), form.format(first))).record
    read_table(file(header.format(first), form.format(first)), remembered=record)
    with pytest.raises(ofc.OnlinefcError, match="mixes units"):
        read_table(file(header.format(later), form.format(later)), remembered=record)


@pytest.mark.parametrize(("first", "later"), [("Heat (MWh)", "Heat (m3)"), ("Phase C", "Phase F")])
def test_another_quantity_is_another_column(first, later):
    record = read_table(file(f"time,{first}")).record
    assert list(read_table(file(f"time,{later}"), remembered=record).frame) == [later]


def test_the_size_of_earlier_numbers_tells_a_point_from_thousands():
    def later(first, values):
        record = read_table(file("t;x", "{t:%F %R};{x}", values=[first])).record
        frame, _ = read_table(file("t;x", "{t:%F %R};{x}", values=values), remembered=record)
        return frame["x"].tolist()

    assert later("42,5", ["42.981", "43.125", "41.007"]) == [42.981, 43.125, 41.007]
    assert later("980,5", ["1.050", "1.125", "1.007"]) == [1050, 1125, 1007]
    with pytest.raises(ofc.OnlinefcError, match="decimal="):
        later("42,5", ["42.981"])


def test_a_row_that_covers_a_month_is_a_bill():
    with pytest.raises(ofc.OnlinefcError, match="covers 30 days"):
        ofc.read_csv(io.StringIO("From,To,kWh\n2026-01-01,2026-01-31,900\n"), step="1d")


def test_a_second_block_that_covers_part_of_the_first():
    second = file("\nChannel 2\ntime,load", times=ENDS[10:30], values=np.multiply(VALUES, 9))
    with pytest.raises(ofc.OnlinefcError, match="block"):
        ofc.read_csv(io.StringIO(file("time,load").read() + second.read()))


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize("step", ["15min", "1h", "1D"])
def test_utc_beside_local_starts_and_ends(side, step):
    edges = pd.date_range("2026-10-24", periods=49, freq=step, tz="Europe/Berlin")
    sides = {"start": edges[:-1], "end": edges[1:]}
    columns = {"Time UTC": sides[side].tz_convert("UTC"), **sides}
    table = pd.DataFrame({name: times.tz_localize(None) for name, times in columns.items()})
    text = table.assign(load=VALUES).to_csv(index=False)
    assert read_table(io.StringIO(text), tz="Europe/Berlin").frame.index.tolist() == [*edges[1:]]
    if step == "1h":
        with pytest.raises(ofc.OnlinefcError, match=r"starts or the ends.*tz"):
            read_table(io.StringIO(text))
    elif step == "15min":
        assert read_table(io.StringIO(text)).frame.index.tolist() == [*edges[1:]]


@pytest.mark.parametrize(
    "footer",
    [
        "2026-07-15 00:00,2600,Total",
        "2026-07-15 01:00,2600,Grand total:",
        "2026-07-13 01:00,2600,Summe\n2026-07-13 01:00,54,Average",
    ],
)
def test_a_total_with_a_stamp_is_no_reading(footer):
    rows = file("time,load,note", "{t:%F %R},{x},").getvalue()
    assert_read(io.StringIO(rows.replace(",\n", ",total outage\n", 1) + footer))


def test_readings_may_all_be_called_total():
    assert_read(file("time,load,kind", "{t:%F %R},{x},Total"))
