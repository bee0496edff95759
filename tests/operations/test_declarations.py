"""What users know about their data, and what a job tells them of it."""

import numpy as np
import pandas as pd
import pytest
from operations.jobs import (
    LEVEL,
    MODEL,
    ZONE,
    assert_same,
    building,
    long_table,
    one_fit,
    weather_runs,
    write,
    write_job,
)

import onlinefc as ofc

FRAME = building(600, start="2026-01-05 01:00")
DAYS = MODEL | {"inputs": MODEL["inputs"] | {"work": "workday"}}
START, END = "2026-01-25", "2026-01-27"
INSIDE = (FRAME.index > pd.Timestamp(START, tz=ZONE)) & (FRAME.index <= pd.Timestamp(END, tz=ZONE))
BLANKED = FRAME.assign(load=FRAME["load"].mask(INSIDE))
HALVED = FRAME.assign(load=FRAME["load"].mask(INSIDE, FRAME["load"] / 2))
CLOSED = ofc.ForecastData(
    FRAME.assign(holiday=FRAME.index.day.isin([25, 26, 27])), known_ahead="holiday"
)
DECLARED = [
    ({"exclude": {"load": [(START, END)]}}, BLANKED),
    ({"rescale": {"load": [(START, END, 0.5)]}}, HALVED),
    ({"closed": [(START, END)]}, CLOSED),
]


@pytest.mark.parametrize(("declared", "expected"), DECLARED)
@pytest.mark.parametrize("rows", [400, 500, 600])
def test_an_update_declares_as_a_fit_does(declared, expected, rows):
    forecaster = ofc.ForecastModel(**DAYS).fit(FRAME[:rows]).forecaster
    for _ in range(2):  # saying it again changes nothing
        forecaster.update(**declared)
    forecaster = ofc.Forecaster.from_bytes(forecaster.to_bytes())
    forecaster.update(FRAME[rows - 200 :])
    pd.testing.assert_frame_equal(forecaster.predict(LEVEL), one_fit(expected, model=DAYS))
    whole = ofc.ForecastData(FRAME, **declared)
    pd.testing.assert_frame_equal(one_fit(whole, model=DAYS), one_fit(expected, model=DAYS))


@pytest.mark.parametrize(
    "declared",
    [
        {"exclude": {"load": [(None, END)]}},
        {"closed": "2026-01-06"},
        {"exclude": {"lod": [(START, END)]}},
    ],
)
def test_an_update_refuses_what_it_cannot_change(declared):
    forecaster = ofc.ForecastModel(**DAYS).fit(FRAME).forecaster
    before = forecaster.to_bytes()
    with pytest.raises(ofc.OnlinefcError, match="fit again|Did you mean 'load'"):
        forecaster.update(**declared)
    assert forecaster.to_bytes() == before


def test_new_data_bring_their_own_declarations():
    options = {"step": "2h", "sums": "load"}
    forecaster = ofc.ForecastModel(**MODEL).fit(ofc.ForecastData(FRAME[:400], **options)).forecaster
    forecaster.update(ofc.ForecastData(FRAME[400:590], **options, **DECLARED[1][0]))
    forecaster.update(FRAME[590:])
    expected = one_fit(ofc.ForecastData(HALVED, **options))
    pd.testing.assert_frame_equal(forecaster.predict(LEVEL), expected)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"exclude": [(START, END)]}, "by column"),
        ({"exclude": {"load": START}}, "by column"),
        ({"exclude": {"load": [(END, START)]}}, "no time is after"),
        ({"exclude": {"load": [("25/01/2026", END)]}}, "In exclude.*not a time"),
        ({"rescale": {"load": [(START, END)]}}, "by column"),
        ({"rescale": {"load": [(START, END, "2")]}}, "factor"),
        ({"rescale": {"load": [(START, END, np.nan)]}}, "factor"),
        ({"combine": ["load", "Ta"]}, "each new column"),
        ({"combine": {"load": ["Ta"]}}, "a column already"),
        ({"combine": {"all": ["load", "Taa"]}}, "Did you mean 'Ta'"),
        ({"combine": {"all": ["load", "Ta"]}, "counters": "load"}, "all or none be counters"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_cause(options, words):
    with pytest.raises(ofc.OnlinefcError, match=words):
        ofc.ForecastData(FRAME, **options)


def test_a_fleet_takes_declarations_by_series():
    fleet = ofc.Fleet(
        ofc.ForecastModel(**DAYS),
        series="meter",
        exclude={"a": {"load": [(START, END)]}},
        rescale={None: {"load": [(START, END, 0.5)]}, "c": {"load": [(None, None, 1)], "Ta": []}},
        closed={"d": [(START, END)]},
    )
    doubled = FRAME.assign(load=FRAME["load"].mask(INSIDE, FRAME["load"] * 2))
    fleet.update(long_table({"a": FRAME, "b": FRAME, "c": FRAME, "d": doubled}))
    table = fleet.predict(LEVEL)
    for name, expected in {"a": BLANKED, "b": HALVED, "c": HALVED, "d": CLOSED}.items():
        assert_same(table, one_fit(expected, model=DAYS), name)


def test_a_job_refits_only_what_a_declaration_touches_and_undoes_it(tmp_path, caplog):
    write(long_table(dict.fromkeys("abc", FRAME)), tmp_path / "readings.csv")
    (tmp_path / "closures.csv").write_text(
        "sep=;\nClosures\n\nSeries;First;Last\nc;25.01.2026;27.01.2026\n"
    )
    keys = {"series": "meter", "model": DAYS}
    ofc.run_job(write_job(tmp_path, **keys), "latest", n_jobs=1)
    exclude = [{"series": "a", "start": START, "end": END}]
    job = write_job(tmp_path, **keys, exclude=exclude, closed="closures.csv")
    table = ofc.run_job(job, "latest", n_jobs=1).forecasts
    assert "'a': The job's exclude changed" in caplog.text and "'b'" not in caplog.text
    for name, expected in {"a": BLANKED, "b": FRAME, "c": CLOSED}.items():
        assert_same(table, one_fit(expected, model=DAYS), name)
    table = ofc.run_job(write_job(tmp_path, **keys), "latest", n_jobs=1).forecasts
    assert_same(table, one_fit(FRAME, model=DAYS), "a")


def test_closures_under_an_unknown_heading_do_not_close_every_series(tmp_path):
    write(long_table(dict.fromkeys("ab", FRAME)), tmp_path / "readings.csv")
    job = write_job(tmp_path, series="meter", model=DAYS, closed="closures.csv")
    (tmp_path / "closures.csv").write_text("building,first,last\na,2026-01-25,2026-01-27\n")
    with pytest.raises(ofc.OnlinefcError, match="'building' says which series"):
        ofc.run_job(job, "latest")
    (tmp_path / "closures.csv").write_text("reason,first,last\nsnow,2026-01-25,2026-01-27\n")
    assert_same(ofc.run_job(job, "latest", n_jobs=1).forecasts, one_fit(CLOSED, model=DAYS), "b")


def test_blanking_stored_values_points_to_exclude(tmp_path, caplog):
    write(FRAME, tmp_path / "readings.csv")
    job = write_job(tmp_path)
    ofc.run_job(job, "latest")
    write(BLANKED, tmp_path / "readings.csv")
    assert_same(ofc.run_job(job, "latest").forecasts, one_fit(FRAME))
    assert "48 value(s) of 'load'" in caplog.text and "`exclude`" in caplog.text


def test_typos_in_ignore_and_rename_are_reported(tmp_path, caplog):
    write(FRAME.assign(note=np.nan), tmp_path / "readings.csv")
    ofc.run_job(write_job(tmp_path, ignore=["note", "Taa"], rename={"laod": "x"}), "latest")
    assert caplog.messages == [
        "`ignore` names 'Taa', but no column has that name. Did you mean 'Ta'?",
        "`rename` names 'laod', but no column has that name. Did you mean 'load'?",
    ]


def test_the_series_column_is_found_however_it_is_spelt(tmp_path):
    write(long_table({"a": FRAME}, "Meter ID"), tmp_path / "readings.csv")
    result = ofc.run_job(write_job(tmp_path, series="meter_id"), "latest")
    assert_same(result.forecasts, one_fit(FRAME), "a")


def test_a_store_scores_the_readings_that_a_fit_does():
    frame = FRAME.assign(meter="a")
    frame.iloc[585, 0] = -9999
    model = ofc.ForecastModel(**MODEL | {"horizons": 1})
    fleet = ofc.Fleet(model, series="meter")
    fleet.update(frame)
    for time in frame.index[580:]:
        fleet.predict(at=time)
    scores = model.fit(frame, score_period=frame.index[580]).scores
    assert fleet.scores().loc["a", "n"] == scores["n"].iloc[0] == 18
    assert fleet.scores().loc["a", "rmse"] == pytest.approx(scores["rmse"].iloc[0])


@pytest.mark.parametrize("refit", [False, True])
def test_a_store_that_holds_a_mistyped_row_is_mended(refit, caplog):
    stray = FRAME[-1:].shift(freq="59D").assign(meter="a")
    fleet = ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter")
    fleet.update(FRAME[:-1].assign(meter="a"))
    fleet.update(stray, max_gap="100d")  # as release 0.1.0 let it in
    assert fleet.predict()["time"][0] > stray.index[0]
    if not refit:
        fleet.update(FRAME[-1:].assign(meter="a"))
    expected = one_fit(FRAME[:-1] if refit else FRAME)
    assert_same(fleet.predict(LEVEL, refit=refit), expected, "a")
    assert "Dropped the stored row" in caplog.text
    assert fleet.status().loc["a", "issued"] == expected.index[0] - pd.Timedelta("1h")


def test_a_coarse_output_is_not_learnt_twice():
    frame = FRAME.assign(load=FRAME["load"][::3])
    fit = ofc.ForecastModel(**MODEL).fit(frame)
    np.testing.assert_array_equal(fit.data.to_frame()["load"].dropna(), frame["load"].dropna())
    assert fit.data.step == pd.Timedelta("3h")
    hourly = ofc.ForecastModel(**MODEL).fit(ofc.ForecastData(frame, step="1h"))
    np.testing.assert_array_equal(hourly.data.to_frame()["load"], frame["load"])
    given, plain = (ofc.lm("load ~ Ta", table) for table in (ofc.ForecastData(frame), frame))
    np.testing.assert_allclose(given.predict(FRAME), plain.predict(FRAME))


def test_a_fleet_reports_a_declaration_for_no_series(caplog):
    fleet = ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter", closed={"shcool": START})
    fleet.update(FRAME.assign(meter="school"))
    fleet.predict()
    assert "'shcool', but no series has that name. Did you mean 'school'?" in caplog.text


def test_a_stretch_of_weather_runs_goes_by_their_valid_times():
    runs = weather_runs(FRAME)
    start = FRAME.index[400]
    in_tenths = runs.assign(Ta=runs["Ta"].mask(runs["valid"] > start, runs["Ta"] * 10))
    fleet = ofc.Fleet(ofc.ForecastModel(**MODEL), rescale={"Ta": [(start, None, 0.1)]}, n_jobs=1)
    readings, is_early = FRAME[["load"]].assign(unique_id="a"), runs["issued"] <= FRAME.index[499]
    for rows, new in [(readings[:500], is_early), (readings[500:], ~is_early)]:
        fleet.update(rows, runs=in_tenths[new])
        table = fleet.predict(LEVEL)
    assert_same(table, one_fit(ofc.ForecastData(FRAME[["load"]]).with_forecasts(runs)), "a")


def test_a_later_file_must_be_stamped_as_the_first(tmp_path):
    job = write_job(tmp_path, data="*.csv")
    write(FRAME[:500], tmp_path / "a.csv")
    write(FRAME[500:].rename_axis("start"), tmp_path / "b.csv")
    with pytest.raises(ofc.OnlinefcError, match="stamps are starts, unlike"):
        ofc.run_job(job, "latest")
    write_job(tmp_path, data="*.csv", stamped="end")
    assert_same(ofc.run_job(job, "latest").forecasts, one_fit(FRAME))


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-25\n2026-01-26\n\n2026-01-27\n",
        "2026-01-25,2026-01-26\r\n2026-01-27\r\n",
        "\ufeff25.01.2026;27.01.2026",
        "date\n2026-01-25\n2026-01-26\n2026-01-27\n",
    ],
)
def test_a_file_of_closed_days_needs_no_header(tmp_path, text):
    write(FRAME, tmp_path / "readings.csv")
    (tmp_path / "closures.csv").write_bytes(text.encode())
    job = write_job(tmp_path, model=DAYS, closed="closures.csv")
    assert_same(ofc.run_job(job, "latest").forecasts, one_fit(CLOSED, model=DAYS))
