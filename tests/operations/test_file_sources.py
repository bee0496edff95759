import gzip
import os
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from operations import schema_1
from operations.jobs import assert_same, building, long_table, one_fit, write, write_job

import onlinefc as ofc
from onlinefc.operations.sources import collect, file_reader
from onlinefc.operations.sources.files import FileSource

SIMPLE = {"output": "load", "horizons": 2, "inputs": {"mu": "one()"}}


def text_of(frame):
    return frame.tz_localize(None).to_csv()


def stored(job, series=None):
    assert not ofc.run_job(job, "latest").errors
    with ofc.open_store(job) as store:
        return store.data(series).to_frame()["load"].tolist()


SPELLINGS = {
    "plain": lambda frame: text_of(frame).encode(),
    "no final newline": lambda frame: text_of(frame).rstrip().encode(),
    "packed": lambda frame: gzip.compress(text_of(frame).encode()),
    "newest first": lambda frame: text_of(frame[::-1]).encode(),
    "rolling": lambda frame: text_of(frame[len(frame) - 58 :]).encode(),
    "with a footer": lambda frame: (text_of(frame) + f"Total,{len(frame)},\n").encode(),
}


def corrected(folder, spell):
    """A job that has read a wrong value from one file, and the right one from another."""
    right, job = building(60), write_job(folder, data="*.csv", model=SIMPLE)
    wrong = right.copy()
    wrong.iloc[40, 0] += 9
    (folder / "a.csv").write_bytes(spell(wrong[:58]))
    stored(job)
    (folder / "fix.csv").write_text(text_of(right[40:41]).rstrip())
    assert stored(job) == right["load"][:58].tolist()
    return job, wrong, right["load"].tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_growing_file_leaves_a_correction_standing(tmp_path, spelling):
    job, wrong, right = corrected(tmp_path, SPELLINGS[spelling])
    (tmp_path / "a.csv").write_bytes(SPELLINGS[spelling](wrong))
    assert stored(job) == right


@pytest.mark.parametrize("spelling", ["plain", "no final newline"])
@pytest.mark.parametrize("move", ["renamed", "copied", "rotated", "grown and renamed"])
def test_a_renamed_file_leaves_a_correction_standing(tmp_path, move, spelling):
    spell = SPELLINGS[spelling]
    job, wrong, right = corrected(tmp_path, spell)
    (tmp_path / "old.csv").write_bytes(spell(wrong[: 60 if "grown" in move else 58]))
    if move == "rotated":
        (tmp_path / "a.csv").write_bytes(spell(wrong[58:]))
    elif move != "copied":
        (tmp_path / "a.csv").unlink()
    assert stored(job) == right[: 58 if move in ("renamed", "copied") else 60]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("old", ["stays", "goes", "went", "begins anew", "began anew"])
def test_a_file_that_takes_over_leaves_a_correction_standing(tmp_path, old, spelling):
    job, wrong, right = corrected(tmp_path, SPELLINGS["plain"])
    rows = 60 if old in ("goes", "begins anew") else 58
    if old in ("goes", "went"):
        (tmp_path / "a.csv").unlink()
    elif "anew" in old:
        write(wrong[58:], tmp_path / "a.csv")
    if old in ("went", "began anew"):
        stored(job)
    wrong.iloc[41, 0] = right[41] = 44.0
    (tmp_path / "b.csv").write_bytes(SPELLINGS[spelling](wrong[:rows]))
    assert stored(job) == right[: 60 if "anew" in old else rows]


def test_short_exports_under_new_names_leave_a_correction_standing(tmp_path):
    frame, job = building(60), write_job(tmp_path, data="{series}/*.csv", model=SIMPLE)
    wrong = frame.replace(frame["load"].iloc[40], 44.0)
    for number, rows in enumerate([wrong[:50], frame[40:41], wrong[5:55], wrong[10:]]):
        for name in "ab":
            write(rows, tmp_path / name / f"{number}.csv")
            if number > 1:
                (tmp_path / name / f"{2 * number - 4}.csv").unlink()
        stored(job, "a")
    assert stored(job, "a") == stored(job, "b") == frame["load"].tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_fresh_exports_leave_a_correction_standing(tmp_path, caplog, spelling):
    job, wrong, right = corrected(tmp_path, SPELLINGS["plain"])
    for rows in (59, 60):
        (tmp_path / f"export{rows}.csv").write_bytes(SPELLINGS[spelling](wrong[:rows]))
        assert stored(job) == right[:rows]
    assert caplog.text.count("1 value(s) of 'load'") == 1


def test_a_correction_outlasts_other_columns_and_reading_all_again(tmp_path):
    job, wrong, right = corrected(tmp_path, SPELLINGS["plain"])
    wrong.iloc[40, 1] += 1
    write(wrong[:58], tmp_path / "a.csv")
    assert stored(job) == right[:58]
    (tmp_path / "fix.csv").unlink()
    write(wrong.assign(wind=wrong["Ta"]), tmp_path / "a.csv")
    assert stored(write_job(tmp_path, data="a*.csv", decimal=".", model=SIMPLE)) == right


def test_a_correction_outlasts_a_change_of_zone(tmp_path):
    job, wrong, right = corrected(tmp_path, SPELLINGS["plain"])
    write(wrong, tmp_path / "a.csv")
    stored(job)
    assert stored(write_job(tmp_path, data="*.csv", model=SIMPLE, tz="UTC")) == right


def test_a_correction_with_a_newer_row_outlasts_an_export_of_less_precision(tmp_path):
    frame, job = building(60), write_job(tmp_path, data="*.csv", model=SIMPLE)
    wrong = frame.replace(frame["load"].iloc[40], 44.1)
    for name, rows in enumerate(
        [wrong[:58], frame.iloc[[40, 58]], wrong.astype("f4").astype(float)]
    ):
        write(rows, tmp_path / f"{name}.csv")
        found = stored(job)
    assert found == pytest.approx(frame["load"].tolist())


def test_an_export_may_revise_a_corrected_value(tmp_path):
    job, wrong, _ = corrected(tmp_path, SPELLINGS["plain"])
    wrong.iloc[40, 0] += 1
    write(wrong, tmp_path / "b.csv")
    assert stored(job) == wrong["load"].tolist()


def test_an_older_export_that_is_packed_does_not_bring_its_estimates_back(tmp_path):
    frame, job = building(60), write_job(tmp_path, data="*.csv*", model=SIMPLE)
    early = frame[:50].assign(load=[*frame["load"][:30], *[40.0] * 20])
    write(early, tmp_path / "a.csv")
    write(frame, tmp_path / "b.csv")
    stored(job)
    write(early, tmp_path / "a.csv.gz")
    assert stored(job) == frame["load"].tolist()


@pytest.mark.parametrize("name", ["fix.csv", "again.csv"])
def test_a_correction_can_be_taken_back(tmp_path, name):
    job, wrong, _ = corrected(tmp_path, SPELLINGS["plain"])
    write(wrong[slice(24, 48) if name == "fix.csv" else slice(40, 41)], tmp_path / name)
    assert stored(job) == wrong["load"][:58].tolist()


METER, OTHER = building(240)[["load"]], building(240, seed=1)[["load"]]
LATER_FILES = {
    "another meter": (OTHER * 1.3, False),
    "a day of another register": (OTHER[-24:] / 5, False),
    "a register that stands still": (OTHER[-24:] * 0, False),
    "a new factor": (METER * 40, True),
    "slight revisions": (METER + OTHER / 50, True),
    "marked revisions": ((OTHER[-24:] / 5).assign(status="corrected"), True),
    "an export with a revised day": (pd.concat([METER[:-24], OTHER[-24:] / 5]), True),
}


@pytest.mark.parametrize("kind", LATER_FILES)
def test_a_later_file_is_a_revision_or_is_refused(tmp_path, kind):
    (later, is_revision), job = LATER_FILES[kind], write_job(tmp_path, data="*.csv", model=SIMPLE)
    write(METER.assign(status="measured") if is_revision else METER, tmp_path / "a.csv")
    stored(job)
    for version in (later, later[::-1]):
        write(version, tmp_path / "b.csv")
        errors = ofc.run_job(job, "latest").errors
        assert not errors if is_revision else "`combine`" in errors[0]
    (tmp_path / "b.csv").unlink()
    expected = later.combine_first(METER) if is_revision else METER
    assert stored(job) == pytest.approx(expected["load"].tolist())


def test_a_second_register_may_not_be_appended_but_an_edit_is_taken(tmp_path):
    job, path = write_job(tmp_path, model=SIMPLE), tmp_path / "readings.csv"
    write(METER, path)
    stored(job)
    write(pd.concat([METER, OTHER[-20:] / 5]), path)
    for _ in range(2):
        assert "several series" in ofc.run_job(job, "latest").errors[0]
    write(edited := pd.concat([METER[:-20], OTHER[-20:] / 5]), path)
    assert stored(job) == pytest.approx(edited["load"].tolist())


def test_a_file_of_corrections_may_revise_a_day_beyond_recognition(tmp_path):
    job, corrected = write_job(tmp_path, model=SIMPLE, data="*.csv"), METER[100:124] * 0 + 999
    write(METER, tmp_path / "readings.csv")
    stored(job)
    write(corrected, tmp_path / "later.csv")
    assert "`corrected` in the file's name" in ofc.run_job(job, "latest").errors[0]
    (tmp_path / "later.csv").rename(tmp_path / "later, corrected.csv")
    assert stored(job) == pytest.approx(corrected.combine_first(METER)["load"].tolist())


def test_a_job_that_is_pointed_elsewhere_takes_the_new_readings(tmp_path):
    write(METER.assign(gas=OTHER["load"] / 3), tmp_path / "readings.csv")
    write(OTHER * 2, tmp_path / "other.csv")
    swapped = {"rename": {"load": "power", "gas": "load"}}
    for keys, load in [
        ({}, METER),
        (swapped, OTHER / 3),
        ({}, METER),
        ({"data": "other.csv"}, OTHER * 2),
    ]:
        job = write_job(tmp_path, model=SIMPLE, **keys)
        assert stored(job) == pytest.approx(load["load"].tolist())


def test_rows_that_are_deleted_are_told_of_once(tmp_path, caplog):
    job, gaps = write_job(tmp_path, model=SIMPLE), METER.index[[5, 50, 51]]
    for rows in (METER[:200].drop(gaps[0]), METER[:210].drop(gaps), METER[::-1].drop(gaps)):
        write(rows, tmp_path / "readings.csv")
        found = stored(job)
    assert found[6:] == METER["load"][6:].tolist()
    (warning,) = caplog.messages
    assert "2 value(s)" in warning and "`exclude`" in warning


def test_closures_are_neither_read_as_data_nor_overwritten(tmp_path):
    write(METER, tmp_path / "a.csv")
    (tmp_path / "closures.csv").write_text("first,last\n2025-10-20,2025-10-21\n")
    keys = {"data": "*.csv", "closed": "closures.csv", "model": SIMPLE}
    assert stored(write_job(tmp_path, **keys)) == METER["load"].tolist()
    for out in ("closures.csv", "forecast.xlsx", "-"):
        with pytest.raises(ofc.OnlinefcError, match="`out`"):
            stored(write_job(tmp_path, out=out, **keys))


def test_mistakes_in_names_are_told(tmp_path, caplog):
    write(building(60), tmp_path / "a.csv")
    with pytest.raises(ofc.OnlinefcError, match="two columns the name 'load'"):
        stored(write_job(tmp_path, data="*.csv", model=SIMPLE, rename={"Ta": "load"}))
    job = write_job(tmp_path, data="*.csv", model=SIMPLE, rename={"Energy": "load"})
    write(building(70)[60:].rename(columns={"load": "Load"}), tmp_path / "b.csv")
    stored(job)
    assert "names 'Energy'" in caplog.text and "'Load' begins where 'load' ends" in caplog.text


def test_a_title_holds_later_files_to_its_unit(tmp_path):
    (tmp_path / "a.csv").write_text("Energy in kWh\n" + text_of(METER[:200]))
    stored(job := write_job(tmp_path, data="*.csv", model=SIMPLE))
    (tmp_path / "b.csv").write_text("Energy in Wh\n" + text_of(METER[200:] * 1000))
    assert "mixes units" in ofc.run_job(job, "latest").errors[0]


def test_a_register_that_joins_later_is_refused_until_it_is_combined(tmp_path):
    is_night = (METER.index >= METER.index[150]) & ~METER.index.hour.isin(range(7, 22))
    frame = pd.DataFrame({"load": METER["load"].mask(is_night), "night": METER["load"][is_night]})
    job, errors = write_job(tmp_path, model=SIMPLE), []
    for rows in range(150, 241, 10):
        write(frame[:rows].dropna(axis=1, how="all"), tmp_path / "readings.csv")
        errors = ofc.run_job(job, "latest").errors
    assert "'load' and 'night' take turns" in errors[0]
    job = write_job(tmp_path, model=SIMPLE, combine={"all": ["load", "night"]})
    assert stored(job) == frame["load"].fillna(0).tolist()


@pytest.mark.parametrize("data", ["a.csv", "{series}.csv"])
@pytest.mark.parametrize("hours", [10, 24, 120])
def test_a_mistyped_line_is_refused_once_the_next_has_come(tmp_path, hours, data):
    job = write_job(tmp_path, data=data, model=SIMPLE)
    stamps = METER.index.where(METER.index != METER.index[200], METER.index[200 - hours])
    for rows in (200, 201, 202, 203):
        write(METER.set_axis(stamps)[:rows], tmp_path / "a.csv")
        write(OTHER[:rows], tmp_path / "b.csv")
        errors = ofc.run_job(job, "latest").errors
        assert rows < 202 or f"where {METER.index[200]} is missing" in errors[0]
    write(METER, tmp_path / "a.csv")
    assert stored(job, "a" if "{" in data else None) == METER["load"].tolist()


def test_exports_that_revise_and_take_it_back(tmp_path):
    frame, job = building(60), write_job(tmp_path, data="*.csv", model=SIMPLE)
    for number, rows in enumerate([frame[:58], frame[:59] + 1, frame]):
        write(rows, tmp_path / f"{number}.csv")
        assert stored(job) == pytest.approx(rows["load"].tolist())


def test_a_file_that_is_moved_to_another_entry_leaves_a_correction_standing(tmp_path):
    frame, job = building(60), write_job(tmp_path, data=["in/*.csv", "done/*.csv"], model=SIMPLE)
    write(frame[:20], tmp_path / "done/a.csv")
    write(frame[20:].replace(frame["load"].iloc[40], 44.0), tmp_path / "in/b.csv")
    write(frame[40:41], tmp_path / "in/fix.csv")
    stored(job)
    (tmp_path / "in/b.csv").rename(tmp_path / "done/b.csv")
    assert stored(job) == frame["load"].tolist()


def test_an_edit_revises_only_its_own_row_and_can_be_taken_back(tmp_path):
    job, wrong, right = corrected(tmp_path, SPELLINGS["plain"])
    edited = wrong.copy()
    edited.iloc[41, 0] = 44.0
    write(edited, tmp_path / "a.csv")
    assert stored(job) == [*right[:41], 44.0, *right[42:]]
    write(wrong, tmp_path / "a.csv")
    assert stored(job) == right


@pytest.mark.parametrize("columns", [["meter", "load"], ["load", "meter"]])
def test_a_line_that_is_cut_anywhere_leaves_no_trace(tmp_path, columns):
    frames = {name: building(41, seed=seed) for seed, name in enumerate(["1", "12"])}
    text = text_of(long_table(frames)[columns])
    job, path = write_job(tmp_path, series="meter", model=SIMPLE), tmp_path / "readings.csv"
    last = text.rindex("\n", 0, -1) + 1
    for stop in (last, last + 12, *range(last + 19, len(text))):
        path.write_text(text[:stop])
        assert stored(job, "12") == frames["12"]["load"][:40].tolist()
    path.write_text(text)
    assert [stored(job, name) for name in frames] == [f["load"].tolist() for f in frames.values()]


@pytest.mark.parametrize(
    ("columns", "cut"),
    [
        (["time", "meter", "load"], 9),
        (["meter", "load", "time"], 8),
        (["time", "load", "meter"], 3),
    ],
)
def test_a_cut_line_at_the_first_run_leaves_no_trace(tmp_path, columns, cut):
    frame = building(41).tz_localize(None).assign(meter="school").reset_index()
    text, job = (
        frame[columns].to_csv(index=False),
        write_job(tmp_path, series="meter", model=SIMPLE),
    )
    for version in (text[:-cut], text):
        (tmp_path / "readings.csv").write_text(version)
        found = stored(job, "school")
    assert found == frame["load"].tolist()


def test_a_cut_number_is_not_taken_for_the_second_autumn_hour(tmp_path):
    frame = building(340)[["load"]]
    job = write_job(tmp_path, data="*.csv", model=SIMPLE)
    write(frame[:338], tmp_path / "a.csv")
    stored(job)
    for text in (text_of(frame[338:339])[:-3], text_of(frame[338:339])):
        (tmp_path / "b.csv").write_text(text)
        stored(job)
    write(frame[339:], tmp_path / "c.csv")
    assert stored(job) == frame["load"].tolist()


def test_a_last_line_that_stays_unended_is_taken_if_it_has_every_cell(tmp_path, caplog):
    frame, job, path = building(42), write_job(tmp_path, model=SIMPLE), tmp_path / "readings.csv"
    write(frame[:41], path)
    stored(job)
    for cut, rows in [(9, 41), (1, 42)]:
        path.write_text(text_of(frame)[:-cut])
        os.utime(path, (0, 0))
        assert stored(job) == frame["load"][:rows].tolist()
    assert caplog.text.count("half a line") == 1


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "two\nlines"])
def test_an_odd_file_name_costs_only_its_series(tmp_path, name):
    frame = building(60)
    write(frame, tmp_path / "good.csv")
    (tmp_path / f"{name}.csv").write_text("%PDF")
    result = ofc.run_job(write_job(tmp_path, data="{series}.csv"), "latest")
    assert_same(result.forecasts, one_fit(frame), "good")
    (error,) = result.errors
    assert error.isprintable()


def test_sources_are_fetched_while_the_store_is_free(tmp_path, monkeypatch):
    frames = {name: building(60, seed=seed) for seed, name in enumerate("abc")}
    fetch, parcels = FileSource.fetch, []

    def watched(items):
        for item in items:
            with closing(sqlite3.connect(tmp_path / "store.sqlite", timeout=0)) as other:
                other.execute("BEGIN IMMEDIATE")
            parcels.append(item)
            yield item

    def fetch_and_watch(source, cursor):
        items, cursor = fetch(source, cursor)
        return watched(items), cursor

    monkeypatch.setattr(FileSource, "fetch", fetch_and_watch)
    monkeypatch.setattr(collect, "BATCH_CELLS", 100)
    for name, frame in frames.items():
        write(frame, tmp_path / f"{name}.csv")
    result = ofc.run_job(write_job(tmp_path, data="{series}.csv"), "latest")
    assert len(parcels) == 3
    assert_same(result.forecasts, pd.DataFrame(one_fit(frames["c"])), "c")


def test_the_cursors_of_schema_1_carry_over(tmp_path, monkeypatch):
    shutil.copy(schema_1.STORE, tmp_path / "store.sqlite")
    job = schema_1.job_with(tmp_path, slice(schema_1.STORED_ROWS))
    monkeypatch.setattr(file_reader, "read_table", lambda *_, **__: pytest.fail("It read a file."))
    assert not ofc.run_job(job, "latest").errors


ESTIMATED = pd.concat([METER[:180], OTHER[180:200]])


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("export.csv", "export (1).csv"),
        ("30-09-2025.csv", "01-10-2025.csv"),
        ("m_12.31.2025.csv", "m_1.2.2026.csv"),
        ("2025-09-30.csv", "2025-10-01.csv"),
        ("m_2025-09-30_10.30.25.csv", "m_2025-10-01_09.15.25.csv"),
        ("03-10-2026.csv", "04-07-2026.csv"),
        ("export-30-09-2025.csv", "export-01-10-2025.csv"),
        ("01.09.2025-30.09.2025.csv", "01.09.2025-01.10.2025.csv"),
        ("30.09.25.csv", "01.10.25.csv"),
        ("30092025.csv", "01102025.csv"),
        ("12-2025.csv", "01-2026.csv"),
        ("September 2025.csv", "Oktober 2025.csv"),
        ("m_30Sep2025.csv", "m_01Oct2025.csv"),
        ("Sep 30, 2025.csv", "Oct 1, 2025.csv"),
        ("readings.csv", "corrections.csv"),
        ("uncorrected.csv", "corrected.csv"),
        ("meter_incorrect.csv", "meter_correct.csv"),
        ("unrevised.csv", "revised.csv"),
        ("not_corrected.csv", "in_corrections.csv"),
        ("Unkorrigiert.csv", "Korrigiert.csv"),
        ("x before corrections.csv", "amended.csv"),
        ("previsions.csv", "corrigé.csv"),
        ("meter/a.csv", "corrections/a.csv"),
    ],
)
def test_files_that_arrive_together_are_read_as_they_came(tmp_path, older, newer):
    write(METER, tmp_path / newer)
    write(ESTIMATED, tmp_path / older)
    assert stored(write_job(tmp_path, data="**/*.csv", model=SIMPLE)) == METER["load"].tolist()


def test_corrections_that_are_added_to_win_over_the_export_that_comes_with_them(tmp_path):
    job = write_job(tmp_path, data="*.csv", model=SIMPLE)
    write(ESTIMATED[:185], tmp_path / "may.csv")
    write(METER[180:185], tmp_path / "corrections.csv")
    stored(job)
    write(ESTIMATED[185:], tmp_path / "june.csv")
    write(METER[180:200], tmp_path / "corrections.csv")
    assert stored(job) == METER["load"][:200].tolist()


def test_corrections_win_from_an_earlier_entry_and_when_all_is_read_again(tmp_path):
    write(METER[180:200], tmp_path / "corrections.csv")
    write(ESTIMATED, tmp_path / "readings.csv")
    for keys in ({}, {"decimal": "."}):
        job = write_job(tmp_path, data=["corrections.csv", "readings.csv"], model=SIMPLE, **keys)
        assert stored(job) == METER["load"][:200].tolist()


def test_a_series_own_name_marks_no_corrections(tmp_path):
    write(METER, tmp_path / "Correctional Centre_1.csv")
    write(OTHER / 7, tmp_path / "Correctional Centre_2.csv")
    job = write_job(tmp_path, data="{series}_*.csv", model=SIMPLE)
    assert "several series" in ofc.run_job(job, "latest").errors[0]


SHUT = pd.concat([METER[:180], METER[180:200] / 8, METER[200:]])
SUCCESSIVE = {
    "an estimate that comes late": (
        [METER.assign(status="Actual"), ESTIMATED.assign(status=["Actual"] * 180 + ["E"] * 20)],
        METER,
    ),
    "an estimate of a missing reading": (
        [(METER[:200] * 0).assign(status="missing"), METER.assign(status="estimated")],
        METER,
    ),
    "a shutdown that the estimates missed": ([METER[:200], SHUT[180:]], SHUT),
    "a new serial number on every row": (
        [ESTIMATED.assign(meter="A1"), METER.assign(meter="B2")],
        METER,
    ),
}


@pytest.mark.parametrize("kind", SUCCESSIVE)
def test_the_actual_readings_stand(tmp_path, kind):
    (files, right), job = SUCCESSIVE[kind], write_job(tmp_path, data="*.csv", model=SIMPLE)
    for number, rows in enumerate(files):
        write(rows, tmp_path / f"{number}.csv")
        found = stored(job)
    assert found == pytest.approx(right["load"].tolist())


def test_a_second_counter_is_no_new_factor(tmp_path):
    job = write_job(tmp_path, data="*.csv", model=SIMPLE, counters=["load"])
    write(METER.cumsum(), tmp_path / "a.csv")
    stored(job)
    write(OTHER.cumsum() / 3, tmp_path / "b.csv")
    assert "several series" in ofc.run_job(job, "latest").errors[0]


def test_a_file_that_is_half_rewritten_leaves_a_correction_standing(tmp_path):
    job, wrong, right = corrected(tmp_path, SPELLINGS["plain"])
    for text in (text_of(wrong[["Ta", "load"]][:41])[:-3], text_of(wrong)):
        (tmp_path / "a.csv").write_text(text)
        found = stored(job)
    assert found == right


@pytest.mark.parametrize("data", ["*.csv", "{series}.csv", "**/*.csv"])
def test_an_output_that_would_be_read_is_refused_at_the_first_run(tmp_path, data):
    write(METER, tmp_path / "a.csv")
    with pytest.raises(ofc.OnlinefcError, match="matches its paths"):
        stored(write_job(tmp_path, data=data, model=SIMPLE, out="forecast.csv"))
    assert not (tmp_path / "forecast.csv").exists()


@pytest.mark.parametrize(("data", "out"), [("*.csv", "b/out.csv"), ("*/*.csv", "../out.csv")])
def test_an_output_beyond_the_glob_is_written(tmp_path, data, out):
    (folder := tmp_path / "job").mkdir()
    for name in ("a.csv", "b/a.csv"):
        write(METER, folder / name)
    assert stored(write_job(folder, data=data, model=SIMPLE, out=out))
    assert (folder / out).exists()


@pytest.mark.parametrize("spelling", ["{0:%F %R},{1:%F %R}", "{0:%F,%R} - {1:%R}"])
def test_two_intervals_a_file_through_the_autumn_night(tmp_path, spelling):
    load, job = building(344)["load"], write_job(tmp_path, data="*.csv", model=SIMPLE)
    header = "Date,Hour,load" if " - " in spelling else "From,To,load"
    for first, stop in [(0, 338), (338, 340), (340, 342)]:
        rows = load[first:stop].items()
        lines = [f"{spelling.format(end - pd.Timedelta('1h'), end)},{x}" for end, x in rows]
        (tmp_path / f"{first}.csv").write_text("\n".join([header, *lines, ""]))
        assert stored(job) == load[:stop].tolist()


@pytest.mark.parametrize("is_weather_first", [False, True])
@pytest.mark.parametrize(("meter", "weather"), [("estimated", "measured"), ("actual", "forecast")])
def test_the_weathers_status_is_not_the_meters(tmp_path, meter, weather, is_weather_first):
    job, load = write_job(tmp_path, data="*.csv", model=SIMPLE), building(60)[["load"]]
    write(load.assign(status=meter), tmp_path / "b.csv")
    write(building(60)[["Ta"]].assign(status=weather), tmp_path / f"{'ca'[is_weather_first]}.csv")
    stored(job)
    for number in (1, 2):
        write((load[50:] + number).assign(status="estimated"), tmp_path / f"d{number}.csv")
        right = load["load"][50:] + number * (meter == "estimated")
        assert stored(job)[50:] == pytest.approx(right.tolist())


@pytest.mark.parametrize("order", [1, -1])
def test_the_two_autumn_rows_alone_are_in_the_order_of_the_files_before(tmp_path, order):
    job, frame = write_job(tmp_path, data="*.csv", model=SIMPLE), building(340)
    for number, rows in enumerate([frame[:338], frame[338:]]):
        write(rows[::order], tmp_path / f"{number}.csv")
        found = stored(job)
    assert found == frame["load"].tolist()


@pytest.mark.parametrize("copy", ["a (1)", "a(2)", "a - Copy", "a copy 2"])
@pytest.mark.parametrize("is_first_kept", [True, False])
def test_a_second_download_is_no_series_of_its_own(tmp_path, copy, is_first_kept):
    job = write_job(tmp_path, data="{series}.csv", model=SIMPLE, groups={"all": ["*"]})
    for name in ("a", "hall (1)", "hall (2)"):
        write(METER, tmp_path / f"{name}.csv")
    before = ofc.run_job(job, "latest", n_jobs=1)
    assert not before.errors
    (shutil.copy if is_first_kept else shutil.move)(tmp_path / "a.csv", tmp_path / f"{copy}.csv")
    result = ofc.run_job(job, "latest", n_jobs=1)
    assert any("second copy of the file of 'a'" in error for error in result.errors)
    assert set(result.forecasts["series"]) == {"a", "hall (1)", "hall (2)"}
    (tmp_path / f"{copy}.csv").replace(tmp_path / "a.csv")
    after = ofc.run_job(job, "latest", n_jobs=1)
    assert not after.errors and after.forecasts["mean"].equals(before.forecasts["mean"])
