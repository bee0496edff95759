"""One table of dirty inputs through every entrance, whole and in pieces.

All give the rows that are worked out here by hand, or all refuse for the same cause.
"""

import io
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from operations.jobs import ZONE, assert_same, building, one_fit, write_job

import onlinefc as ofc
from onlinefc.cli import main

MODEL = {"output": "load", "horizons": 3, "inputs": {"Ta": "Ta", "AR": "AR([0])", "mu": "one()"}}
HOUR, SECOND = pd.Timedelta("1h"), pd.Timedelta("1s")
CLEAN = building(240, start="2026-01-05 01:00")
QUARTERS = building(960, start="2026-01-05 00:15", freq="15min")


@dataclass
class Case:
    table: pd.DataFrame
    """As delivered, in the order of delivery."""
    expected: pd.DataFrame | str
    """The rows, or words of the refusal."""
    options: dict[str, Any] = field(default_factory=dict)
    fitted: float = 0.7
    """The share of the rows that come first, when they come in pieces."""


def hourly(frame, how="mean"):
    return frame.resample("h", closed="right", label="right").agg({"load": how, "Ta": "mean"})


def in_order(*frames):
    return pd.concat(frames).sort_index(kind="stable")


def moved(frame, rows, by):
    offsets = np.zeros(len(frame), "timedelta64[s]")
    offsets[rows] = by.to_timedelta64()
    return frame.set_axis((frame.index + offsets).rename("time"))


def changed(frame, column, rows, values):
    frame = frame.copy()
    frame.iloc[rows, frame.columns.get_loc(column)] = values
    return frame


def stamp(row):
    return f"{CLEAN.index[row]:%F %R}"


def two_meters():
    return Case(in_order(CLEAN, (CLEAN * 10).shift(freq=5 * SECOND)), "several series")


def second_meter_joins():
    table = in_order(CLEAN, (CLEAN[200:] * 10).shift(freq=5 * SECOND))
    return Case(table, "several series", fitted=0.6)


def second_register_in_part():
    second = (CLEAN[200:210] * 10).assign(register="export")
    return Case(in_order(CLEAN.assign(register="import"), second), "told apart by 'register'")


def march_for_january_last():
    return Case(moved(CLEAN, [239], 59 * 24 * HOUR), "too far in the future")


def march_for_january_inside():
    return Case(moved(CLEAN, [220], 59 * 24 * HOUR), "too far in the future")


def real_outage():
    table = moved(CLEAN, slice(190, None), 40 * 24 * HOUR)
    return Case(table, table.asfreq("h"))


def hours_then_quarters():
    return Case(
        pd.concat([hourly(QUARTERS[:800], "sum"), QUARTERS[800:]]), "step.*sums", fitted=0.5
    )


def quarters_then_hours():
    return Case(pd.concat([QUARTERS[:400], hourly(QUARTERS[400:], "sum")]), "step.*sums")


def hours_then_quarters_added_up():
    options = {"step": "1h", "sums": ["load"]}
    return Case(hours_then_quarters().table, hourly(QUARTERS, "sum"), options, 0.5)


def code_for_no_data():
    table = changed(CLEAN, "load", [200], -9999)
    return Case(table, table)


def weather_every_third_hour():
    table = CLEAN.assign(Ta=CLEAN["Ta"][::3])
    return Case(table, table.ffill())


def forecasts_issued_every_third_hour():
    columns = {f"Ta.k{k}": CLEAN["Ta"].shift(-k, fill_value=0)[::3] for k in range(1, 7)}
    table = CLEAN[["load"]].assign(**columns)
    return Case(table, table)


def counter_stamped_at_start():
    table = CLEAN.assign(load=CLEAN["load"].cumsum())
    return Case(table, "read at an instant", {"counters": ["load"], "stamped": "start"})


def header_says_start():
    return Case(CLEAN.rename_axis("Hour start"), CLEAN.shift(freq=HOUR), {"time": "Hour start"})


def header_overruled():
    return Case(CLEAN.rename_axis("start"), CLEAN, {"time": "start", "stamped": "end"})


def blank_last_row():
    blank = pd.DataFrame(np.nan, pd.DatetimeIndex([None], tz=ZONE, name="time"), CLEAN.columns)
    return Case(pd.concat([CLEAN, blank]), CLEAN)


def lone_row_at_five_past():
    late = (CLEAN[200:201] * 0).shift(freq="5min")
    return Case(in_order(CLEAN, late), CLEAN)


def jittered_and_revised():
    table = moved(CLEAN, slice(None, None, 3), 4 * SECOND)
    return Case(
        pd.concat([table, CLEAN[201:202] + 1]), CLEAN.add(CLEAN[201:202] * 0 + 1, fill_value=0)
    )


def stamp_off_the_grid():
    return Case(moved(CLEAN, [220], HOUR / 3), "off (the|its) grid")


def autumn_hour():
    table = building(240, start="2025-10-18")
    return Case(table, table)


def undeclared_counter():
    return Case(CLEAN.assign(load=8000 + CLEAN["load"].cumsum()), "only rises")


def counter():
    table = CLEAN.assign(load=(8000 + CLEAN["load"].cumsum()).round(3))
    return Case(table, changed(CLEAN, "load", [0], np.nan), {"counters": ["load"]})


def counter_that_restarts_at_midnight():
    use = changed(QUARTERS, "load", np.flatnonzero((QUARTERS.index - SECOND).hour == 0), 2000)
    today = use["load"].groupby((use.index - SECOND).date).cumsum().round(3)
    expected = changed(hourly(use, "sum"), "load", [0], np.nan)
    return Case(use.assign(load=today), expected, {"counters": ["load"], "step": "1h"})


def log_of_changes():
    minutes = np.random.default_rng(0).integers(3, 200, 160).cumsum()
    times = CLEAN.index[0] + pd.to_timedelta(minutes, "min")
    table = pd.DataFrame({"load": [12.0, 0.0] * 80, "Ta": [3.0, 4.0] * 80}, times.rename("time"))
    table = pd.concat([table, table[-2:-1].set_axis(times[-1:].ceil("h").rename("time") + HOUR)])
    by_minute = table.asfreq("min").ffill()[:-1].shift(freq="1min")
    return Case(table, hourly(by_minute), {"step": "1h"})


def bills():
    table = CLEAN[:14].set_axis(
        pd.date_range("2024-01", periods=14, freq="MS", tz=ZONE, name="time")
    )
    return Case(table, "For bills", {"step": "1d"})


def excluded_and_rescaled():
    table = changed(
        changed(CLEAN, "load", slice(190, 200), 1e6), "Ta", slice(211, None), CLEAN["Ta"][211:] * 10
    )
    options = {
        "exclude": {"load": [(stamp(189), stamp(199))]},
        "rescale": {"Ta": [(stamp(210), None, 0.1)]},
    }
    return Case(table, changed(CLEAN, "load", slice(190, 200), np.nan), options)


def registers_that_take_turns():
    by_day = (QUARTERS.index.hour >= 7) & (QUARTERS.index.hour < 22)
    load = QUARTERS["load"]
    table = QUARTERS[["Ta"]].assign(day=load.where(by_day), night=load.mask(by_day))
    options = {"combine": {"load": ["day", "night"]}, "step": "1h", "sums": ["load"]}
    return Case(table, hourly(QUARTERS, "sum"), options)


def meters_that_run_together():
    table = CLEAN[["Ta"]].assign(east=CLEAN["load"] - 20, west=20.0)
    expected = changed(CLEAN, "load", [200], np.nan)
    return Case(
        changed(table, "west", [200], np.nan), expected, {"combine": {"load": ["east", "west"]}}
    )


def counter_that_rises_evenly():
    return Case(CLEAN.assign(load=8000 + 2.5 * np.arange(240)), "only rises")


def undeclared_counter_that_restarts():
    today = CLEAN["load"].groupby((CLEAN.index - SECOND).date).cumsum()
    return Case(CLEAN.assign(load=today), "only rises")


def counter_fitted_before_its_first_restart():
    today = CLEAN["load"].groupby((CLEAN.index - SECOND).date).cumsum().round(3)
    expected = changed(CLEAN, "load", [0], np.nan)
    return Case(CLEAN.assign(load=today), expected, {"counters": ["load"]}, fitted=0.08)


def second_register_comes_later():
    second = (CLEAN[230:] / 9).assign(register="export")
    table = pd.concat([CLEAN.assign(register="import"), second])
    return Case(table, "told apart by 'register'", fitted=0.96)


def input_finer_than_output():
    expected = hourly(QUARTERS, "sum")
    return Case(QUARTERS.assign(load=expected["load"]), expected)


def input_finer_than_a_counter():
    use = hourly(QUARTERS, "sum")
    table = QUARTERS.assign(load=use["load"].cumsum().round(3))
    return Case(table, changed(use, "load", [0], np.nan), {"counters": ["load"]})


def lone_row_at_five_past_with_a_step():
    return Case(lone_row_at_five_past().table, CLEAN, {"step": "1h", "sums": ["load"]})


def days_then_hours():
    days = building(20, start="2025-12-17", freq="D")
    return Case(pd.concat([days.assign(load=days["load"] * 24), CLEAN]), "1d apart.*sums")


def day_mistyped_inside():
    return Case(moved(CLEAN, [220], -6 * 24 * HOUR), "too far in the past")


def header_names_utc():
    table = CLEAN.tz_convert("UTC").rename_axis("time_utc")
    return Case(table, CLEAN, {"time": "time_utc"})


def header_names_another_zone():
    table = CLEAN.tz_convert("Europe/Athens").rename_axis("Time (EET)")
    return Case(table, CLEAN, {"time": "Time (EET)"})


def second_register_below_the_first():
    return Case(pd.concat([CLEAN, CLEAN[60:80] * [0.3, 1]]), "several series", fitted=0.99)


def garbage_corrected_below():
    table = pd.concat(
        [changed(CLEAN, "load", slice(60, 100), 1000 * CLEAN["load"][60:100]), CLEAN[60:100]]
    )
    return Case(table, CLEAN, fitted=0.98)


def counter_that_restarts_monthly():
    clean = building(240, start="2026-01-24 01:00")
    count = clean["load"].groupby((clean.index - SECOND).month).cumsum()
    return Case(clean.assign(load=count), changed(clean, "load", 0, np.nan), {"counters": ["load"]})


CASES = [
    header_names_utc, header_names_another_zone, second_register_below_the_first,
    garbage_corrected_below, counter_that_restarts_monthly,
    counter_that_rises_evenly, undeclared_counter_that_restarts, second_register_comes_later,
    counter_fitted_before_its_first_restart, input_finer_than_output, days_then_hours,
    lone_row_at_five_past_with_a_step, day_mistyped_inside, input_finer_than_a_counter,
    two_meters, second_meter_joins, second_register_in_part, march_for_january_last,
    march_for_january_inside, real_outage, hours_then_quarters, quarters_then_hours,
    hours_then_quarters_added_up, code_for_no_data, weather_every_third_hour,
    counter_stamped_at_start, header_says_start, header_overruled, blank_last_row,
    lone_row_at_five_past, jittered_and_revised, stamp_off_the_grid, autumn_hour,
    undeclared_counter, counter, counter_that_restarts_at_midnight, log_of_changes, bills,
    forecasts_issued_every_third_hour,
    excluded_and_rescaled, registers_that_take_turns, meters_that_run_together,
]  # fmt: skip


def pieces(case, is_whole):
    """Frames as a portal would give them: a column of stamps on the local clock."""
    frame = case.table.tz_localize(None).reset_index()
    if is_whole:
        return [frame]
    first = int(len(frame) * case.fitted)
    edges = [0, first, first + 1, first + 3, len(frame)]
    return [frame[low:high] for low, high in pairwise(edges)]


def through_frames(case, parts, folder):
    data = ofc.ForecastData(parts[0], tz=ZONE, **case.options)
    return updated(data, parts[1:])


def through_read_csv(case, parts, folder):
    data = ofc.read_csv(io.StringIO(parts[0].to_csv(index=False)), tz=ZONE, **case.options)
    return updated(data, [part.set_index(part.columns[0]) for part in parts[1:]])


def updated(data, parts):
    fit = ofc.ForecastModel(**MODEL).fit(data)
    forecaster = fit.forecaster
    for part in parts:
        forecaster = ofc.Forecaster.from_bytes(forecaster.to_bytes())
        forecaster.update(part)
    return None if parts else fit.data, forecaster.predict([80, 95]).reset_index()


def through_fleet(case, parts, folder):
    fleet = ofc.Fleet(ofc.ForecastModel(**MODEL), tz=ZONE, n_jobs=1, **case.options)
    for part in parts:
        fleet.update(part.assign(unique_id=np.where(part.iloc[:, 0].isna(), None, "a")))
        table = fleet.predict([80, 95])
        if fleet.errors:
            raise ofc.OnlinefcError(fleet.errors["a"])
    return fleet.data("a"), table.iloc[:, 1:]


def job_keys(options):
    keys = dict(options)
    for key in keys.keys() & {"exclude", "rescale"}:
        keys[key] = [
            {"column": column}
            | {k: v for k, v in zip(("start", "end", "factor"), one, strict=False) if v}
            for column, stretches in options[key].items()
            for one in stretches
        ]
    return keys


def through_job(case, parts, folder):
    job = write_job(folder, model=MODEL, store="store.sqlite", **job_keys(case.options))
    for count in range(len(parts)):
        pd.concat(parts[: count + 1]).to_csv(folder / "readings.csv", index=False)
        result = ofc.run_job(job, "latest", n_jobs=1)
        if result.errors:
            raise ofc.OnlinefcError(result.errors[0])
    with ofc.open_store(job) as store:
        return store.data(), result.forecasts


def through_command(case, parts, folder):
    for number, part in enumerate(parts):
        part.to_csv(folder / f"{number}.csv", index=False)
    (folder / "model.toml").write_text(ofc.ForecastModel(**MODEL).to_toml())
    words = ["forecast", str(folder / "*.csv"), "--model", str(folder / "model.toml"), "--tz", ZONE]
    for key, given in case.options.items():
        values = [given] if isinstance(given, str) else given
        if key == "combine":
            values = [f"{name}={'+'.join(columns)}" for name, columns in given.items()]
        elif isinstance(given, dict):
            values = [f"{c}={','.join(str(v or '') for v in s)}" for c in given for s in given[c]]
        words += [word for value in values for word in (f"--{key}", value)]
    result = CliRunner().invoke(main, words)
    if result.exit_code:
        raise ofc.OnlinefcError(result.stderr)
    return None, pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize("is_whole", [True, False], ids=["whole", "pieces"])
@pytest.mark.parametrize(
    "entrance", [through_frames, through_read_csv, through_fleet, through_job, through_command]
)
@pytest.mark.parametrize("make", CASES)
def test_every_entrance_gives_the_same(make, entrance, is_whole, tmp_path):
    case = make()
    if isinstance(case.expected, str):
        with pytest.raises(ofc.OnlinefcError, match=case.expected):
            entrance(case, pieces(case, is_whole), tmp_path)
        return
    data, forecast = entrance(case, pieces(case, is_whole), tmp_path)
    if data is not None:
        rows = data.to_frame()[list(case.expected)]
        assert list(rows.index) == list(case.expected.index)
        np.testing.assert_allclose(rows, case.expected, rtol=1e-11)
    assert_same(forecast, one_fit(case.expected, model=MODEL))
