import math
from dataclasses import dataclass

import numpy as np
import pytest

import onlinefc as ofc
from onlinefc.transforms import TRANSFORMS
from onlinefc.tuning.tuner import Tuner

FRAME = ofc.simulate_building(days=30, seed=2).to_frame()
FRAME["noise"] = np.random.default_rng(0).normal(size=len(FRAME))
DATA = ofc.ForecastData(FRAME)
INPUTS = {
    "Ta": "lp(Ta, a1=0.9)",
    "noise": "lp(noise, a1=0.1)",
    "day": "fs(tday/24, nharmonics=3)",
    "mu": "one()",
}
BOUNDS = {"Ta__a1": (0.5, 0.999), "noise__a1": (0.0, 0.2)}
MODEL = ofc.ForecastModel("heatload", INPUTS, [3, 18], bounds=BOUNDS)
INTEGERS = {"day__nharmonics": (1, 4)}


def tried(result):
    return [candidate for step in result.steps for candidate in step.candidates]


@pytest.mark.parametrize(
    ("direction", "first", "harmonics"),
    [
        ("both", 4, 3),
        ("backwardboth", 4, 3),
        ("backward", 4, 4),
        ("forward", 1, 1),
        ("forwardboth", 1, 3),
    ],
)
def test_every_direction_drops_the_noise(direction, first, harmonics):
    result = ofc.step_optim(MODEL, DATA, INTEGERS, direction=direction)
    assert list(result.model.inputs) == ["Ta", "day", "mu"]
    assert list(result.model.bounds) == ["Ta__a1"]
    assert len(result.steps[0].model.inputs) == first
    entered = next(step.model for step in result.steps if "day" in step.model.inputs)
    assert entered.parameters["day__nharmonics"] == harmonics
    assert (np.diff([step.score for step in result.steps]) < 0).all()
    assert result.score == result.steps[-1].score == min(c.score for c in tried(result))
    assert result.score == pytest.approx(ofc.optimize(result.model, DATA).score, rel=1e-5)


def test_each_candidate_is_tuned_once_and_keeps_its_score(monkeypatch):
    runs, run = [], Tuner.run
    monkeypatch.setattr(Tuner, "run", lambda *given: runs.append(1) or run(*given))
    result = ofc.step_optim(MODEL, DATA, INTEGERS)
    models = [result.steps[0].model, *(candidate.model for candidate in tried(result))]
    distinct = {(*m.inputs, m.parameters.get("day__nharmonics")) for m in models}
    assert len(runs) == len(distinct) < len(models)
    for candidate in tried(result):
        assert candidate.score == pytest.approx(candidate.model.fit(DATA).score)
        if not candidate.converged:
            assert ofc.optimize(candidate.model, DATA).score > result.score


def test_start_and_keep():
    result = ofc.step_optim(MODEL, DATA, {"day__nharmonics": (1, 8)}, start=["mu", "noise"])
    assert list(result.steps[0].model.inputs) == ["noise", "mu"]
    assert next(c for c in tried(result) if c.move == "add day").inputs["day"] == INPUTS["day"]
    result = ofc.step_optim(MODEL, DATA, keep="noise")
    assert all("noise" in candidate.inputs for candidate in tried(result))


def test_the_result_prints_as_a_table_of_steps():
    result = ofc.step_optim(MODEL, DATA, INTEGERS, direction="forward")
    lines = repr(result).splitlines()
    assert lines[0].split() == ["step", "move", "score", "tried", "inputs"]
    assert all(step.move in line for step, line in zip(result.steps, lines[1:], strict=False))
    assert len(result.candidates) == len(tried(result))
    chosen = result.candidates.query("chosen")
    assert chosen["score"].tolist() == result.to_frame()["score"].tolist()


def test_a_model_with_nowhere_to_go():
    result = ofc.step_optim(MODEL.replace(inputs={"mu": "one()"}), DATA)
    assert len(result.steps) == 1 and result.score == pytest.approx(result.model.fit(DATA).score)


@pytest.mark.parametrize("delay", [0, 5])
def test_an_input_cannot_win_by_starting_after_the_hard_rows(delay):
    frame = FRAME.copy()
    frame.iloc[:400, 0] += np.random.default_rng(1).normal(0, 20, 400)
    frame.iloc[410:425:2, 0] = np.nan
    frame.loc[frame.index[:400], "noise"] = np.nan
    data = ofc.ForecastData(frame, delay={"heatload": delay})
    result = ofc.step_optim(MODEL, data, INTEGERS, direction="forward")
    largest = MODEL.with_parameters({"day__nharmonics": 4}).fit(data)
    assert not result.failures and 0.4 < result.shared < 0.6
    for candidate in tried(result):
        residuals = candidate.model.fit(data).residuals.where(largest.residuals.notna())
        assert candidate.score == pytest.approx(np.sqrt((residuals**2).mean()).sum())
    assert result.score == pytest.approx(result.model.fit(data).score)


@pytest.mark.parametrize("direction", ["both", "backward", "forward"])
@pytest.mark.parametrize("spoilt", [["empty"], ["empty", "late"]])
def test_a_candidate_that_cannot_be_fitted_is_reported_and_loses(direction, spoilt, caplog):
    frame = FRAME.assign(empty=np.nan, late=FRAME["noise"].where(FRAME.index > "2025-01-29"))
    model = MODEL.replace(inputs=INPUTS | {name: name for name in spoilt})
    result = ofc.step_optim(model, frame, direction=direction)
    assert list(result.model.inputs) == ["Ta", "day", "mu"] and result.shared == 1
    failed = result.candidates.dropna(subset="error")
    assert len(failed) and (failed["score"] == math.inf).all()
    assert "empty has no values" in repr(result) and "empty has no values" in caplog.text


def test_df_is_stepped_and_a_value_that_is_too_low_loses():
    model = MODEL.replace(inputs=INPUTS | {"Ta": "bspline(lp(Ta, a1=0.9), df=4)"})
    result = ofc.step_optim(model, DATA, {"Ta__df": (1, 5)})
    assert result.steps[0].model.parameters["Ta__df"] == 3
    assert "df must be from 3" in result.failures["Ta__df = 2"]
    assert result.score == pytest.approx(result.model.fit(DATA).score)


def test_a_users_transform_that_fails_for_some_values(monkeypatch):
    @dataclass(frozen=True)
    class Fussy(ofc.Transform):
        power: float
        count: int

        def apply(self, x, state, context):
            root = math.sqrt(1.5 - self.power) / (3 - self.count)
            return x.with_values(root * (x.values + 30) ** self.power), state

    monkeypatch.setitem(TRANSFORMS, "fussy", Fussy)
    inputs = {"Ta": "fussy(Ta, power=1, count=2)", "mu": "one()"}
    model = MODEL.replace(inputs=inputs, bounds={"Ta__power": (0.5, 3)})
    result = ofc.step_optim(model, DATA, {"Ta__count": (2, 3)})
    assert "division by zero" in result.failures["Ta__count = 3"]
    assert result.score == pytest.approx(result.model.fit(DATA).score)


def test_rank_is_stepped():
    inputs = {"k": "kernel(gaussian(Ta, tday, rho=2.0), rank=3)", "mu": "one()"}
    model = MODEL.replace(inputs=inputs, bounds={"k__rho": (0.5, 20)})
    result = ofc.step_optim(model, DATA, {"k__rank": (2, 5)}, direction="forward")
    assert result.model.parameters["k__rank"] > 2
    assert result.score == pytest.approx(result.model.fit(DATA).score)


def test_the_options_of_optimize_apply():
    model = MODEL.replace(horizons="6h")
    result = ofc.step_optim(model, DATA, loss="mae", horizons=[3], per_horizon=False)
    assert result.score == pytest.approx(result.model.fit(DATA).scores["mae"].sum())
    assert result.steps[-1].score == pytest.approx(result.model.fit(DATA).scores["mae"][3])
    assert isinstance(result.model.forgetting, float)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "forwards"}, "Did you mean 'forward'"),
        ({"integers": {"day__nharmonic": (1, 3)}}, "Did you mean 'day__nharmonics'"),
        ({"integers": {"day__nharmonics": (3, 1)}}, "reversed"),
        ({"integers": {"day__nharmonics": (1.5, 3)}}, "whole numbers"),
        ({"integers": {"day__nharmonics": 3}}, "whole numbers"),
        ({"integers": {"day__nharmonics": (1, 10**9)}}, "too wide"),
        ({"integers": {"day__nharmonics": (-3, 0)}}, "no value"),
        ({"integers": {"Ta__a1": (0, 1)}}, "both bounds and integers"),
        ({"integers": ["day__nharmonics"]}, "names each range"),
        ({"start": ["Tb"]}, "Unknown input in start"),
        ({"keep": ["nose"]}, "Did you mean 'noise'"),
        ({"start": [], "direction": "backward"}, "at least one"),
        ({"score_period": "2030-01-01"}, "nothing to score"),
        ({"score_period": (None, "2025-01-01 05:00")}, "No candidate can be fitted"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.step_optim(MODEL, DATA, **options)
