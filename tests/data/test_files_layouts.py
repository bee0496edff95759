"""A series written in a random layout reads back as itself."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc

ZONES = ["Europe/Copenhagen", "America/New_York", "Australia/Sydney", "Europe/London", "UTC"]
NEAR_CLOCK_CHANGES = ["03-07", "03-28", "04-04", "10-03", "10-24", "10-31", "02-01", "12-30"]
GERMAN = ["Jan", "Feb", "März", "Apr", "Mai", "Juni", "Juli", "Aug", "Sep", "Okt", "Nov", "Dez"]
DATES = [
    lambda t: f"{t:%Y-%m-%d}",
    lambda t: f"{t:%Y/%m/%d}",
    lambda t: f"{t:%d.%m.%Y}",
    lambda t: f"{t:%d-%m-%Y}",
    lambda t: f"{t:%d/%m/%y}",
    lambda t: f"{t.month}/{t.day}/{t.year}",
    lambda t: f"{t.month}/{t.day}/{t:%y}",
    lambda t: f"{t:%d-%b-%y}".upper(),
    lambda t: f"{t:%a}, {t.day} {t:%b %Y}",
    lambda t: f"{t:%B} {t.day}, {t.year}",
    lambda t: f"{t.day}. {GERMAN[t.month - 1]} {t.year}",
    lambda t: f"{t:%Y%m%d}",
]
CLOCKS = [
    lambda t: f"{t:%H:%M}",
    lambda t: f"{t:%H:%M:%S}",
    lambda t: f"{t.hour}:{t:%M}",
    lambda t: f"{t:%H:%M:%S}.000",
    lambda t: f"{t:%I:%M %p}".lstrip("0"),
    lambda t: f"{t:%I:%M:%S%p}".lower(),
]
WHOLE = [
    lambda t: t.isoformat(),
    lambda t: f"{t:%Y-%m-%d %H:%M:%S %z}",
    lambda t: f"{t:%d %b %Y %H:%M %Z}",
    lambda t: f"{t.tz_convert('UTC'):%Y%m%dT%H%M%SZ}",
    lambda t: f"{t:%Y%m%d%H%M}",
    lambda t: f"{t:%Y%m%d%H%M%S}",
    lambda t: str(int(t.timestamp())),
    lambda t: str(1000 * int(t.timestamp())),
    lambda t: f"{(t.tz_localize(None) - pd.Timestamp('1899-12-30')) / pd.Timedelta('1D'):.8f}",
]
PREAMBLES = [
    [],
    [],
    [["Heat meter export"], []],
    [["Customer", "Ærø Ltd"], ["Meter", "004711"], ["Exported", "2026-12-31 12:00"], []],
    [["From", "01.01.2026"], ["To", "31.12.2026"]],
    [["# unit: kWh"], ["# site 4"]],
]


def time_columns(pick, ends, step):
    date, clock = pick(DATES), pick(CLOCKS)

    def both(times):
        return [f"{date(t)} {clock(t)}" for t in times]

    starts = ends - step
    kind = pick(["one", "one", "whole", "whole", "apart", "pair", "day and pair", "range", "parts"])
    if kind == "one":
        return {pick(["time", "Tidspunkt", "Zeit", "when"]): both(ends)}
    if kind == "whole":
        return {pick(["timestamp", "Date"]): list(map(pick(WHOLE), ends))}
    if kind == "apart":
        return {"Date": list(map(date, ends)), "Time": list(map(clock, ends))}
    if kind == "pair":
        first, second = pick([("From", "To"), ("Von", "Bis"), ("a", "b")])
        return {first: both(starts), second: both(ends)}
    if kind == "day and pair":
        days = list(map(date, starts))
        return {"Date": days, "Start": list(map(clock, starts)), "End": list(map(clock, ends))}
    if kind == "range":
        ranges = [f"{a:%H:%M} - {b:%H:%M}" for a, b in zip(starts, ends, strict=True)]
        return {"Date": list(map(date, starts)), "Interval": ranges}
    parts = ["year", "month", "day", "hour", "minute"]
    return {part.title(): list(map(str, getattr(ends, part))) for part in parts}


def export(seed):
    """The bytes of a file, its zone, and the table that it holds."""
    chance, noise = random.Random(seed), np.random.default_rng(seed)
    pick = chance.choice
    tz, step = pick(ZONES), pd.Timedelta(pick(["15min", "30min", "1h", "1h"]))
    first = pd.Timestamp(f"2026-{pick(NEAR_CLOCK_CHANGES)} 06:00", tz=tz)
    ends = pd.date_range(first, first + pd.Timedelta(hours=pick([50, 90])), freq=step)
    size, places = pick([(2, 3), (40, 2), (3000, 1), (3000, 2)])
    load = noise.gamma(4, size / 4, len(ends)).round(places)
    table = pd.DataFrame({"Wärme (kWh)": load, "Ta": noise.normal(0, 5, len(ends)).round(1)}, ends)
    table.iloc[noise.integers(0, len(ends), 2), 0] = np.nan

    decimal, thousands = pick([(".", ""), (".", ""), (",", ""), (",", "."), (".", ","), (",", " ")])
    blank = pick(["", "n/a", "#N/A", "-"])
    marks = str.maketrans({".": decimal, ",": thousands})
    columns = time_columns(pick, ends, step)
    numbers = {
        name: [blank if np.isnan(x) else f"{x:,}".translate(marks) for x in values]
        for name, values in table.items()
    }
    columns = columns | numbers if pick([1, 1, 0]) else numbers | columns
    if pick([0, 1]):
        columns["Quality"] = [pick(["measured", "estimated, late"]) for _ in ends]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if pick([0, 0, 1]):
        rows.reverse()
    if pick([0, 0, 1]):
        rows.insert(chance.randrange(len(rows)), pick([[], [""] * len(columns), list(columns)]))
    footer = pick([[], [], [[], ["End of report"]], [[""] * len(columns)]])

    text = io.StringIO()
    csv.writer(
        text,
        delimiter=pick(",;;\t|"),
        lineterminator=pick(["\n", "\r\n"]),
        quoting=pick([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows([*pick(PREAMBLES), list(columns), *rows, *footer])
    return text.getvalue().encode(pick(["utf-8", "utf-8-sig", "cp1252", "utf-16"])), tz, table


@pytest.mark.parametrize("seed", range(200))
def test_a_series_reads_back_from_any_layout(seed):
    content, tz, table = export(seed)
    frame = ofc.read_csv(io.BytesIO(content), tz=tz).to_frame()
    assert set(frame.columns) - {"Quality"} == set(table.columns)
    assert frame.index.equals(table.index)
    np.testing.assert_array_equal(frame[table.columns], table)


@pytest.mark.parametrize(
    "heads",
    [
        [f"hh_{n}" for n in range(48)],
        [f"{n}h" for n in range(1, 25)],
        [f"Stunde {n}" for n in range(1, 25)],
    ],
    ids=lambda heads: heads[0],
)
def test_numbered_intervals_across_end_where_they_should(heads):
    values = np.arange(2.0 * len(heads)) * 7 % 11
    days = pd.DataFrame(
        values.reshape(2, -1), pd.Index(["2026-01-13", "2026-01-14"], name="day"), heads
    )
    read = ofc.read_csv(io.StringIO(days.to_csv())).to_frame()["value"]
    assert read.tolist() == values.tolist()
    assert read.index[-1] == pd.Timestamp("2026-01-15", tz="UTC")
