import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tomli_w
from click.testing import CliRunner
from operations.jobs import (
    INPUTS,
    MODEL,
    ZONE,
    assert_same,
    building,
    long_table,
    one_fit,
    write,
    write_job,
)

import onlinefc as ofc
from onlinefc.cli import main
from onlinefc.cli.options import job_of

DATA = ["readings.csv", "--tz", ZONE]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(building(), tmp_path / "readings.csv")
    (tmp_path / "start.toml").write_text(tomli_w.dumps(MODEL | {"bounds": {"Ta__a1": [0.1, 0.9]}}))
    return tmp_path


def call(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def table_of(result):
    return pd.read_csv(io.StringIO(result.stdout), converters={"mean": float})


@pytest.mark.parametrize("name", ["", "demo", "forecast", "optimize", "select", "run", "status"])
def test_help_shows_an_example(name):
    text = call(*name.split(), "--help").stdout
    assert f"onlinefc {name}" in text.split("Example")[1]


def test_forecast_prints_numbers_in_full_and_keeps_nothing(folder):
    result = call("forecast", *DATA, "--model", "start.toml")
    header, first, *_ = result.stdout.splitlines()
    assert header == "time,horizon,mean,degraded,lo-80,hi-80,lo-95,hi-95"
    assert first.startswith("2025-10-28T15:00:00+01:00,1,")
    assert table_of(result)["mean"].tolist() == one_fit(building())["mean"].tolist()
    assert {path.name for path in folder.iterdir()} == {"readings.csv", "start.toml"}


def test_options_override_the_model_file():
    table = table_of(call("forecast", *DATA, "--model=start.toml", "--horizons=3h", "--level=50"))
    assert list(table.columns[-2:]) == ["lo-50", "hi-50"] and len(table) == 3


def test_without_inputs_auto_chooses(folder):
    data = ofc.ForecastData(building())
    expected = ofc.auto(data, "load", 24).fit(data).forecaster.predict([80, 95])
    assert_same(table_of(call("forecast", *DATA, "--output", "load")), expected)
    job = write_job(folder, model={"output": "load"})
    assert_same(table_of(call("run", str(job), "--at", "latest")), expected)
    call("optimize", *DATA, "--output", "load")
    assert_same(table_of(call("forecast", *DATA, "--model", "model.toml")), expected)


def test_optimize_writes_a_model_that_the_others_read(folder):
    history = table_of(call("optimize", *DATA, "--model", "start.toml"))
    best = ofc.optimize(ofc.from_toml((folder / "start.toml").read_text()), building())
    assert ofc.from_toml((folder / "model.toml").read_text()) == best.model
    assert history["score"].iloc[-1] < history["score"].iloc[0]
    expected = best.model.fit(building()).forecaster.predict([80, 95])
    job = write_job(folder, model="model.toml")
    assert_same(table_of(call("run", str(job), "--at", "latest")), expected)
    assert "exists" in call("optimize", str(job), status=1).stderr


def test_select_takes_a_job_file_and_one_series_of_it(folder):
    write(long_table({"a": building(seed=1), "b": building()}), folder / "readings.csv")
    model = MODEL | {"inputs": INPUTS | {"week": "fs(tweek/168, nharmonics=6)"}}
    job = str(write_job(folder, model=model, series="meter"))
    assert "--only" in call("select", job, status=1).stderr
    steps = table_of(call("select", job, "--only=b", "--keep=mu", "--integer=day__nharmonics=1:3"))
    integers = {"day__nharmonics": (1, 3)}
    best = ofc.step_optim(ofc.ForecastModel(**model), building(), integers, keep=["mu"])
    assert ofc.from_toml((folder / "model.toml").read_text()) == best.model
    assert len(steps) == len(best.steps) > 1


def test_a_fleet_with_a_bad_series_and_names_that_look_like_formulas(folder):
    frames = {"=1+1": building(), "-2": building(), "short": building(3)}
    write(long_table(frames), folder / "readings.csv")
    job = str(write_job(folder, series="meter"))
    result = call("run", job, "--at", "latest", status=3)
    assert result.stdout.startswith("series,time,horizon,mean,")
    assert set(table_of(result)["series"]) == {"'=1+1", "'-2"}
    assert result.stderr.startswith("Error: 'short': There are too few rows")
    table = table_of(call("status", job, "--at", "latest", status=3)).set_index("series")
    assert table["error"].notna().tolist() == [False, False, True]


def test_status_notices_a_flat_meter(folder):
    job = str(write_job(folder))
    call("run", job, "--at", "latest")
    assert table_of(call("status", job, "--at", "latest"))["output"].tolist() == ["load"]
    write(building(450).assign(load=40.0)[400:], folder / "readings.csv")
    call("run", job, "--at", "latest")
    assert "flat" in call("status", "store.sqlite", "--at", "latest", status=3).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["forecast", "absent.csv", "--output", "load"], "Cannot open absent.csv"),
        (["forecast", "absent*.csv", "--output", "load"], "No file matches"),
        (["forecast", ".", "--output", "load"], "Cannot open"),
        (["forecast", *DATA, "--output", "laod"], "Did you mean 'load'"),
        (["forecast", "readings.csv", "--output", "load"], "such as --tz Europe/"),
        (["forecast", *DATA, "--output", "load", "--horizons", "0"], "horizons must be"),
        (["forecast", *DATA, "--output", "load", "--known-ahead", "ta"], "Did you mean 'Ta'"),
        (["forecast", *DATA, "--model", "readings.csv"], "not valid TOML"),
        (["forecast", *DATA, "--model", "start.toml", "--jobs", "0"], "count of cores"),
        (["optimize", *DATA, "--model", "start.toml", "--out", "no/m.toml"], "folder that exists"),
        (["run", "absent.toml"], "Cannot open"),
        (["run", "job.toml"], "too old"),
        (["run", "job.toml", "--at", "yesterday"], "is not a time"),
        (["run", "job.toml", "--at", "2020-01-01"], "they begin at"),
        (["status", "job.toml"], "no store"),
    ],
)
def test_a_mistake_is_one_message(folder, arguments, message):
    write_job(folder)
    result = call(*arguments, status=1)
    assert not result.stdout
    (line,) = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
    assert line.startswith("Error: ") and message in line


def test_every_kind_of_export(shared):
    for name, case in json.loads((shared / "exports/expected.json").read_text("utf-8")).items():
        options = {"files": [str(shared / "exports" / name)], "output": case["column"]}
        column = job_of(options | case["options"]).data().to_frame()[case["column"]]
        assert column.index[0] == pd.Timestamp(case["first"]), name
        np.testing.assert_allclose(column, np.array(case["values"], float), atol=1e-6, err_msg=name)


def test_as_a_module_it_loads_no_more_than_a_run_needs(folder):
    job = write_job(folder)
    ofc.run_job(job, building().index[-2])
    line = [sys.executable, "-X", "importtime", "-m", "onlinefc", "run", job, "--at", "latest"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    assert_same(table_of(result), one_fit(building()))
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert not loaded & {"matplotlib", "scipy.stats", "joblib", "onlinefc.tuning"}


def test_a_pipe_and_a_plugin_in_worker_processes(folder):
    (folder / "mine.py").write_text(
        "from dataclasses import dataclass\nimport onlinefc as ofc\n"
        "@ofc.register('same')\n@dataclass(frozen=True)\nclass Same(ofc.Transform):\n"
        "    def apply(self, x, state, context):\n        return x, state\n"
    )
    model = MODEL | {"inputs": INPUTS | {"AR": "same(AR([0]))"}}
    (folder / "start.toml").write_text(tomli_w.dumps(model))
    text = long_table({"a": building(), "b": building(seed=1)}).to_csv()
    options = ["--model=start.toml", "--plugin=mine", "--series=meter", "--jobs=2", "--tz", ZONE]
    line = [sys.executable, "-m", "onlinefc", "forecast", "/dev/stdin", *options]
    result = subprocess.run(line, input=text, capture_output=True, text=True, check=True)
    assert_same(table_of(result), one_fit(building(seed=1)), "b")


def test_the_only_column_of_numbers_needs_no_name(folder):
    assert "Found: load, Ta." in call("forecast", *DATA, status=2).stderr
    write(building()[["load"]].assign(meter=17, unit="kWh"), folder / "readings.csv")
    result = call("forecast", *DATA, "--horizons", "3,18")
    assert "'load'" in result.stderr
    assert result.stdout == call("forecast", *DATA, "--horizons=3,18", "--output=load").stdout
    assert table_of(result)["horizon"].tolist() == [3, 18]


def test_out_takes_the_place_of_standard_output(folder):
    job = str(write_job(folder))
    printed = call("run", job, "--at=latest").stdout
    assert not call("run", job, "--at=latest", "--out=a.csv").stdout
    assert not call("forecast", job, "--out=b.csv").stdout
    ofc.run_job(write_job(folder, out="c.csv"), "latest")
    assert {(folder / f"{name}.csv").read_text() for name in "abc"} == {printed}
    call("run", job, status=1)
    assert (folder / "c.csv").read_text() == printed


@pytest.mark.parametrize(("out", "unbuffered"), [([], ""), ([], "1"), (["--out=old.csv"], "")])
def test_a_table_that_does_not_fit_is_a_failure(folder, out, unbuffered):
    resource = pytest.importorskip("resource")
    (folder / "old.csv").write_text("the last table")
    line = [sys.executable, "-m", "onlinefc", "forecast", *DATA, "--model=start.toml", *out]
    with (folder / "printed.csv").open("wb") as printed:
        result = subprocess.run(
            line,
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
        )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot write")
    assert (folder / "old.csv").read_text() == "the last table"
    assert not list(folder.glob(".*.tmp"))
