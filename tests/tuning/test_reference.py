"""The exact optima and selection paths of R's onlineforecast examples."""

import json

import pandas as pd
import pytest

import onlinefc as ofc


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference" / "online.json").read_text())


def case_of(shared, reference, case):
    dataset = reference["datasets"][case["data"]]
    frame = pd.read_csv(shared / "data" / dataset["file"])
    frame = frame.merge(pd.read_csv(shared / "data" / "selection_noise.csv"), how="left")
    data = ofc.ForecastData(frame, time="t").between(dataset.get("after"), dataset.get("until"))
    bounds = {
        name.replace("lambda", "forgetting"): (low, high)
        for name, (low, _, high) in case["bounds"].items()
    }
    model = ofc.ForecastModel(case["output"], case["inputs"], case["horizons"], 0.99, bounds)
    return model, data, dataset["score_after"]


def test_every_optimum_is_reached(shared, reference):
    assert len(reference["rls_optim"]) == 7
    for case in reference["rls_optim"].values():
        model, data, period = case_of(shared, reference, case)
        shared_factor = ofc.optimize(model, data, score_period=period, per_horizon=False)
        assert shared_factor.score == pytest.approx(case["numpy_exact_optimum"]["score"], abs=1e-5)
        assert ofc.optimize(model, data, score_period=period).score < shared_factor.score + 1e-5


@pytest.mark.parametrize(
    "run", ["both", "forward", "backward", "modelstart", "forwardboth", "keep_noise"]
)
def test_selection_takes_the_same_steps(shared, reference, run):
    case = reference["step_optim"]
    model, data, period = case_of(shared, reference, case)
    options = case["runs"][run]
    result = ofc.step_optim(
        *(model, data, {"mu_tday__nharmonics": (2, 6)}),
        direction=options["direction"],
        start=options.get("modelstart"),
        keep=options.get("keepinputs", ()),
        score_period=period,
    )
    expected = case["numpy_exact_converged"][run]["steps"]
    assert [dict(step.model.inputs) for step in result.steps] == [s["inputs"] for s in expected]
    scores = [step.score for step in result.steps]
    assert scores == pytest.approx([step["score"] for step in expected], abs=2e-6)
    tried = [candidate.inputs for step in result.steps for candidate in step.candidates]
    evaluated = [each["inputs"] for each in case["default_converged"][run]["evaluated"]]
    assert tried == evaluated[0 if run.startswith("forward") else 1 :]
