"""Counters, registers and bills are told from honest readings, and the other way round."""

import io

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc
from onlinefc.data import as_data

HOURS = pd.date_range("2026-01-05 01:00", periods=240, freq="h", tz="UTC")
DAYS = pd.date_range("2026-01-05", periods=120, tz="UTC")
NOISE = np.random.default_rng(0).normal(size=240)
LOAD = pd.Series(40 + 4 * np.sin(HOURS.hour / 4) + NOISE, HOURS, name="load").round(2)
SUN = (LOAD / 10 * np.sin((HOURS.hour - 6) / 12 * np.pi).to_numpy().clip(0)).round(2)
RISING = 9000 + LOAD.cumsum()


def today(use):
    return use.groupby((use.index - pd.Timedelta("1s")).date).cumsum()


def this_week(use, ending):
    begun = use.index.tz_localize(None) - pd.Timedelta("1s")
    return use.groupby(begun.to_period(ending)).cumsum()


def for_a_model(load, **options):
    return as_data(ofc.ForecastData(load.rename("load"), **options), "load").to_frame()["load"]


COUNTERS = {
    "one day": RISING[:25],
    "a fortnight of days": pd.Series(RISING[:15].to_numpy(), DAYS[:15]),
    "whole units": (RISING / 600 + 9000).round(),
    "zeros in outages": RISING.mask(np.arange(240) % 37 == 30, 0),
    "codes": RISING.mask(NOISE > 1.5, -9999),
    "rollovers": RISING % 3000,
    "a flickering digit": 9000 + SUN.cumsum() - 0.01 * (NOISE > 0.7),
    "yield today": today(SUN),
    "use this week": this_week(LOAD, "W-SUN"),
    "use this month": pd.Series(LOAD[:120].to_numpy(), DAYS).groupby(DAYS.month).cumsum(),
}
HONEST = {
    "a slow rise": pd.Series(np.linspace(20, 60, 120) + 0.3 * NOISE[:120], DAYS),
    "a rise through each day": pd.Series(10 + HOURS.hour + 0.1 * NOISE, HOURS),
    "a schedule": pd.Series(HOURS.hour**2.0, HOURS),
    "a morning": RISING[:14],
    "sunshine": SUN,
    "a few steps up": pd.Series(np.repeat([1.0, 2, 3, 4], 60), HOURS),
    "a daily reading before the hourly ones": LOAD[(np.arange(240) % 24 == 0) | (HOURS.day > 10)],
}


@pytest.mark.parametrize("name", COUNTERS)
def test_an_undeclared_counter_is_refused(name):
    with pytest.raises(ofc.OnlinefcError, match="counters="):
        for_a_model(COUNTERS[name])


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_load_is_kept(name):
    assert for_a_model(HONEST[name]).dropna().tolist() == HONEST[name].tolist()


@pytest.mark.parametrize("ending", ["W-SAT", "W-SUN"])
@pytest.mark.parametrize("tz", ["UTC", "America/New_York"])
def test_a_counter_that_restarts_each_week_loses_no_interval(ending, tz):
    load = LOAD.tz_convert(tz)
    counter = this_week(load, ending)
    use = for_a_model(counter, counters=["load"])[load.index[1] :]
    assert use.tolist() == pytest.approx(load[1:].tolist())
    model = ofc.ForecastModel("load", {"AR": "AR([0])", "mu": "one()"}, 2)
    whole, live = (
        model.fit(ofc.ForecastData(rows, counters=["load"])).forecaster
        for rows in (counter, counter[:140])
    )
    for row in range(140, len(counter)):
        live.update(counter[row : row + 1])
    pd.testing.assert_frame_equal(live.predict(), whole.predict())


def test_a_meter_that_is_replaced_as_a_week_begins_has_no_use_made_up():
    counter = (10**6 + LOAD.cumsum()).mask(HOURS > "2026-01-12 00:00Z", LOAD[168:].cumsum() - 30)
    use = for_a_model(counter, counters=["load"])[HOURS[1] :]
    assert use.index[use.isna()].tolist() == [HOURS[168]]


def test_a_counter_that_sleeps_at_night_counts_nothing_then():
    use = for_a_model(today(SUN)[SUN > 0], counters=["load"], step="1h").dropna()
    np.testing.assert_allclose(use, SUN[use.index], atol=1e-9)
    assert len(use) > 220


def test_a_switch_on_a_timer_is_a_log_of_changes():
    times = pd.date_range("2026-01-05 06:00", periods=20, freq="12h", tz="UTC")
    load = for_a_model(pd.Series([10.0, 0.0] * 10, times), step="1h")[1:]
    assert load.tolist() == [10.0 * (6 < hour <= 18) for hour in load.index.hour]


@pytest.mark.parametrize("step", [None, "1d"])
def test_bills_before_days_are_refused(step):
    bills = pd.Series(1200 + NOISE[:12], pd.date_range("2025", periods=12, freq="MS", tz="UTC"))
    with pytest.raises(ofc.OnlinefcError, match="For bills"):
        for_a_model(pd.concat([bills, pd.Series(LOAD[:120].to_numpy(), DAYS)]), step=step)


def with_second(column, first, second, rows=slice(200, 210)):
    both = [LOAD.to_frame().assign(**{column: first})]
    both.append((LOAD[rows] / 9).to_frame().assign(**{column: second}))
    return pd.concat(both).sort_index(kind="stable")


@pytest.mark.parametrize(
    "table",
    [
        with_second("Source", "Grid", "Solar"),
        with_second("Compteur", "A", "B"),
        with_second("Serial", 1234567, 7654321),
        with_second("x", 1, 1, slice(150, None)),
        pd.concat([LOAD, (LOAD / 9).shift(freq="2min")]),
        pd.concat([LOAD, LOAD.shift(freq="30min")], keys=["a", "b"], names=["sensor", "time"]),
    ],
    ids=range(6),
)
def test_a_second_meter_is_refused(table):
    with pytest.raises(ofc.OnlinefcError, match="several series"):
        ofc.ForecastData(table)


@pytest.mark.parametrize("marks", [("Tipo", "Estimada", "Real"), ("Version", 1, 2)])
def test_revisions_are_not(marks):
    load = ofc.ForecastData(with_second(*marks, slice(150, None))).to_frame()["load"]
    assert load.tolist() == [*LOAD[:150], *LOAD[150:] / 9]


def test_a_new_meter_may_repeat_the_last_reading_of_the_old():
    parts = [LOAD[:101].to_frame().assign(meter="old"), LOAD[100:].to_frame().assign(meter="new")]
    assert ofc.ForecastData(pd.concat(parts)).to_frame()["load"].tolist() == LOAD.tolist()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("stray", "value"), [("02:00", 0.0), ("02:30", 41.5)])
def test_a_stray_row_in_the_spring_gap_loses(stray, value, order):
    times = pd.date_range("2026-03-27", periods=240, freq="h", tz="Europe/Berlin")
    load = LOAD.set_axis(times.tz_localize(None))
    load[pd.Timestamp(f"2026-03-29 {stray}")] = value
    assert for_a_model(load.sort_index()[::order], tz="Europe/Berlin").tolist() == LOAD.tolist()


@pytest.mark.parametrize("column", ["wind_direction", "tariff", "parameter", "company"])
def test_text_that_changes_often_names_no_meter(column):
    table = LOAD.to_frame().assign(**{column: np.where(NOISE > 0, "one", "other")})
    assert ofc.ForecastData(table).to_frame()["load"].tolist() == LOAD.tolist()


@pytest.mark.parametrize("days", [1, 3, 20])
def test_a_last_stamp_with_the_wrong_day_is_refused(days):
    stamps = HOURS[:-1].append(HOURS[-1:] + pd.Timedelta(days=days))
    with pytest.raises(ofc.OnlinefcError, match=f"{days} days after"):
        ofc.ForecastData(LOAD.set_axis(stamps))
    after_an_outage = HOURS[:-1].append(HOURS[-1:] + pd.Timedelta(days=days, hours=5))
    assert len(ofc.ForecastData(LOAD.set_axis(after_an_outage))) == 245 + 24 * days


def test_a_reading_from_next_week_is_refused():
    load = LOAD.shift(freq=pd.Timestamp.now("UTC").floor("h") - HOURS[-1])
    forecaster = ofc.ForecastModel("load", {"mu": "one()"}, 2).fit(load).forecaster
    with pytest.raises(ofc.OnlinefcError, match="too far in the future"):
        forecaster.update(load[-1:].shift(freq="173h"))


@pytest.mark.parametrize(
    ("above", "below", "shift"),
    [
        ("", "(interval start),kWh\n", 1),
        ("Timestamps mark the start of each interval\n", "", 1),
        ("Timestamps mark the end of each interval\n", "", 0),
        ("Timestamp of period start: 2026-01-05\n", "", 0),
    ],
)
def test_a_remark_may_say_that_stamps_are_starts(above, below, shift):
    text = f"{above}time,load\n{below}{LOAD.to_csv(header=False)}"
    assert ofc.read_csv(io.StringIO(text)).index[0] == HOURS[shift]


BY_DAY = (HOURS.hour >= 7) & (HOURS.hour < 22)
REGISTERS = pd.DataFrame({"day": LOAD.where(BY_DAY), "night": LOAD.mask(BY_DAY), "Ta": NOISE})


def test_a_register_alone_is_refused_and_counts_nothing_at_rest_once_combined():
    model = ofc.ForecastModel("night", {"hour": "factor(tday)"}, 24)
    with pytest.raises(ofc.OnlinefcError, match=r"'night' and 'day' take turns.*combine="):
        model.fit(REGISTERS)
    combine = {"load": ["day", "night"]}
    live = model.fit(ofc.ForecastData(REGISTERS[:200], combine=combine)).forecaster
    live = ofc.Forecaster.from_bytes(live.to_bytes())
    for row in range(200, 240):
        live.update(REGISTERS[row : row + 1])
    pd.testing.assert_frame_equal(
        live.predict(), model.fit(REGISTERS.fillna(0)).forecaster.predict()
    )


@pytest.mark.parametrize(
    "beside", [NOISE, np.where(BY_DAY, np.nan, 1), np.where(BY_DAY, None, "x")]
)
def test_a_meter_with_gaps_is_no_register(beside):
    table = REGISTERS[["day"]].assign(beside=beside)
    assert as_data(table, "day").to_frame()["day"].equals(table["day"])


@pytest.mark.parametrize(
    ("blank", "is_gap"),
    [
        (np.abs(np.arange(240) - 100) < 50, True),
        (np.arange(240) < 100, False),
        (~BY_DAY, False),
        (NOISE > 1.5, True),
    ],
    ids=["an outage", "a new meter", "asleep at night", "gaps"],
)
def test_a_sum_is_missing_where_a_part_has_a_gap(blank, is_gap):
    table = REGISTERS.assign(pump=(LOAD / 3).mask(blank))
    data = ofc.ForecastData(table, combine={"load": ["day", "night", "pump"]})
    expected = LOAD + (table["pump"] if is_gap else table["pump"].fillna(0))
    np.testing.assert_allclose(data.to_frame()["load"], expected)


def mistyped(rows, hours, load=LOAD):
    shifts = pd.Series(0, range(len(load)))
    shifts[rows] = hours
    return load.set_axis(load.index + pd.to_timedelta(shifts.to_numpy(), "h"))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("rows", "hours"),
    [([100], -10), ([100], 24), ([100], -24), ([1], 12), ([238], -48), (range(96, 120), -24)],
)
def test_a_mistyped_stamp_does_not_revise_another_row(rows, hours, order):
    with pytest.raises(ofc.OnlinefcError, match="is missing"):
        ofc.ForecastData(mistyped(list(rows), hours)[::order])


def test_a_mistyped_day_is_refused_in_daily_rows_and_at_the_head_of_an_update():
    days = pd.Series(LOAD[:120].to_numpy(), DAYS.tz_localize(None))
    with pytest.raises(ofc.OnlinefcError, match="2026-03-29 00:00:00.01:00 is missing"):
        ofc.ForecastData(mistyped([83], -240, days), tz="Europe/Paris")
    live = ofc.ForecastModel("load", {"mu": "one()"}, 2).fit(LOAD[:200]).forecaster
    with pytest.raises(ofc.OnlinefcError, match="is missing"):
        live.update(mistyped([200], -72)[200:202])
    live.update(mistyped([200], -7)[200:202])  # a revision, and then a gap


def test_late_and_repeated_rows_beside_a_gap_are_kept():
    for row in (70, 94):
        rows = [*range(70), *range(71, 100), 70, *range(100, 110), row, *range(111, 240)]
        assert (
            ofc.ForecastData(LOAD.iloc[rows])
            .to_frame()["load"]
            .dropna()
            .equals(LOAD.drop(HOURS[110]))
        )


@pytest.mark.parametrize("readings", [LOAD, -RISING, 9000 + (LOAD - 38).cumsum()], ids=range(3))
def test_a_declared_counter_that_often_falls_is_refused(readings):
    with pytest.raises(ofc.OnlinefcError, match="a counter only rises"):
        for_a_model(readings, counters=["load"])


def test_a_counter_that_counts_down_may_be_rescaled():
    use = for_a_model(-RISING, counters=["load"], rescale={"load": [(None, None, -1)]})
    np.testing.assert_allclose(use[1:], LOAD[1:])


@pytest.mark.parametrize("counters", [["load"], ["day", "night"]])
@pytest.mark.parametrize("is_first", [BY_DAY, np.arange(240) < 100], ids=["tariffs", "replaced"])
def test_counters_that_are_listed_only_in_their_turns_smear_no_load(counters, is_first):
    turns = {"day": is_first, "night": ~is_first}
    table = pd.DataFrame({name: (LOAD * on).cumsum()[on] for name, on in turns.items()})
    options = {"combine": {"load": list(turns)}, "counters": counters}
    np.testing.assert_allclose(
        ofc.ForecastData(table, **options).to_frame()["load"][101:], LOAD[101:]
    )
    model = ofc.ForecastModel("load", {"AR": "AR([0])", "mu": "one()"}, 2)
    whole, live = (
        model.fit(ofc.ForecastData(t, **options)).forecaster for t in (table, table[:200])
    )
    for row in range(200, 240):
        live.update(table[row : row + 1])
    pd.testing.assert_frame_equal(live.predict(), whole.predict())


def test_parts_in_different_units_are_added_up_only_once_rescaled():
    table = pd.DataFrame({"a (kWh)": LOAD, "b (Wh)": 1000 * LOAD})
    combine = {"load": list(table)}
    with pytest.raises(ofc.OnlinefcError, match="units differ"):
        ofc.ForecastData(table, combine=combine)
    data = ofc.ForecastData(table, combine=combine, rescale={"b (Wh)": [(None, None, 0.001)]})
    np.testing.assert_allclose(data.to_frame()["load"], 2 * LOAD)


def test_rows_of_daily_totals_do_not_revise_midnight():
    lines = ["time,load"]
    for day, rows in LOAD.groupby((HOURS - pd.Timedelta("1s")).date):
        lines += [*(f"{time:%F %R},{value}" for time, value in rows.items()), f"{day},{rows.sum()}"]
    assert ofc.read_csv(io.StringIO("\n".join(lines))).to_frame()["load"].tolist() == LOAD.tolist()


def test_a_clock_of_twelve_hours_is_named():
    with pytest.raises(ofc.OnlinefcError, match="AM and PM"):
        ofc.read_csv(io.StringIO(LOAD.to_csv(date_format="%F %I:%M", index_label="time")))


@pytest.mark.parametrize(
    ("name", "marked", "usual"),
    [("holiday", "Yes", "no"), ("holiday", "Founder's Day", ""), ("workday", "N", "Y")],
)
def test_days_off_may_be_given_in_words(name, marked, usual):
    is_off = HOURS.day == 7
    table = LOAD.to_frame().assign(**{name: np.where(is_off, marked, usual)})
    flags = ofc.ForecastData(table).to_frame()[name].fillna(0)
    assert flags.tolist() == (is_off if name == "holiday" else ~is_off).tolist()
    with pytest.raises(ofc.OnlinefcError, match="takes 0 and 1"):
        ofc.ForecastData(table.assign(**{name: np.where(is_off, "shut", "open")}))


def test_the_frame_of_daily_data_keeps_its_calendar():
    load = LOAD + 50 * ((HOURS - pd.Timedelta("1s")).day_of_week < 5)
    data = ofc.ForecastData(load.tz_localize(None), tz="CET", step="1d", closed=["2026-01-16"])
    model = ofc.ForecastModel("load", {"work": "workday", "mu": "one()"}, 3)
    frame = data.to_frame()
    pd.testing.assert_frame_equal(*(model.fit(d).forecaster.predict() for d in (data, frame)))
    fits = [ofc.lm("load ~ workday", d).r2 for d in (data, frame.tz_convert("UTC"))]
    assert fits[0] == pytest.approx(fits[1])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("actual", "estimate"), [("Actual", "Estimated"), ("A", "E")])
def test_an_actual_reading_wins_over_its_estimate(actual, estimate, order):
    table = with_second("Read type", actual, estimate)[::order]
    assert ofc.ForecastData(table).to_frame()["load"].tolist() == LOAD.tolist()


def test_a_counter_that_dips_for_one_reading_gives_no_lump():
    use = for_a_model(RISING - 100 * (np.arange(240) == 50), counters=["load"])
    expected = LOAD.mask(np.isin(np.arange(240), (50, 51)), LOAD[50:52].mean())
    np.testing.assert_allclose(use[1:], expected[1:])


def test_an_undeclared_counter_below_zero_is_refused():
    with pytest.raises(ofc.OnlinefcError, match=r"only falls.*counters=.*rescale"):
        for_a_model(-RISING)


def test_a_code_for_no_data_is_neither_rescaled_nor_added():
    is_code = np.arange(240) == 50
    table = pd.DataFrame({"a": LOAD.mask(is_code, -9999), "b": 300 * LOAD})
    rescaled = ofc.ForecastData(table, rescale={"a": [(None, None, 0.001)]}).to_frame()["a"]
    np.testing.assert_allclose(rescaled, LOAD.mask(is_code) / 1000)
    total = ofc.ForecastData(table, combine={"load": ["a", "b"]}).to_frame()["load"]
    np.testing.assert_allclose(total, LOAD.mask(is_code) * 301)


@pytest.mark.parametrize("part", ["day", "pump"])
def test_a_gap_in_a_register_or_in_a_part_that_came_later_is_a_gap_in_the_sum(part):
    table = REGISTERS.assign(pump=(LOAD / 3)[30:])
    expected = LOAD + table["pump"].fillna(0)
    table.loc[HOURS[228], part] = expected[HOURS[228]] = np.nan
    combine = {"load": ["day", "night", "pump"]}
    whole, early = (ofc.ForecastData(rows, combine=combine) for rows in (table, table[:200]))
    np.testing.assert_allclose(whole.to_frame()["load"], expected)
    model = ofc.ForecastModel("load", {"AR": "AR([0])", "mu": "one()"}, 2)
    live = ofc.Forecaster.from_bytes(model.fit(early).forecaster.to_bytes())
    live.update(table[200:])
    pd.testing.assert_frame_equal(live.predict(), model.fit(whole).forecaster.predict())
