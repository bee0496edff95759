"""What is particular to `optimize` and `select`."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from oracles import building

import onlinefc as ofc
from onlinefc.cli import main

MODEL = ofc.ForecastModel("y", {"Ta": "lp(Ta, a1=0.5)", "mu": "one()"}, 3)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    building(500).to_csv("readings.csv")
    Path("start.toml").write_text(MODEL.to_toml())
    Path("job.toml").write_text('data = "readings.csv"\nmodel = "start.toml"\n')


def call(line):
    return CliRunner().invoke(main, line.split())


@pytest.mark.parametrize("name", ["readings.csv", "job.toml"])
def test_out_replaces_no_file_but_a_model_file(name):
    before = Path(name).read_bytes()
    result = call(f"optimize job.toml --out {name}")
    assert result.exit_code == 1 and "not a model file" in result.stderr
    assert Path(name).read_bytes() == before


def test_the_loss_and_the_issue_time_are_passed_on():
    assert call("optimize job.toml --loss mae --issued-at 11:00 --out start.toml").exit_code == 0
    best = ofc.optimize(MODEL, ofc.read_csv("readings.csv"), loss="mae", issued_at="11:00")
    assert ofc.from_toml(Path("start.toml").read_text()) == best.model


def test_auto_ignores_no_option_of_a_search():
    result = call("select readings.csv --output y --keep Ta")
    assert result.exit_code == 1 and "--keep needs a model" in result.stderr


def test_rows_held_out_judge_the_models_and_choose_nothing():
    result = call("optimize job.toml --holdout 5d")
    data = ofc.read_csv("readings.csv")
    split = data.index[-1 - 5 * 24]
    earlier = data.between(None, split)
    tuned = ofc.optimize(MODEL, earlier).model
    assert ofc.from_toml(Path("model.toml").read_text()) == tuned
    models = {"as written": MODEL, "tuned": tuned, "auto": ofc.auto(earlier, "y", 3)}
    fits = {name: model.fit(data) for name, model in models.items()}
    assert repr(ofc.compare(fits, score_period=split)) in result.stderr


def test_auto_alone_is_judged_against_the_naive_forecasts():
    result = call("select readings.csv --output y --horizons 3 --holdout 5d")
    assert result.exit_code == 0 and "naive: day before" in result.stderr


def test_a_holdout_of_all_the_rows_is_refused():
    result = call("optimize job.toml --holdout 60d")
    assert result.exit_code == 1 and "leaves no earlier rows" in result.stderr
    assert not Path("model.toml").exists()
