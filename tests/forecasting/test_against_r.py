"""Against the results of R's onlineforecast, wherever we do not depart from it on purpose."""

import json

import numpy as np
import pandas as pd
import pytest
from oracles import direct_coefficients

import onlinefc as ofc


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference/online.json").read_text())


def dataset(shared, reference, name):
    spec = reference["datasets"][name]
    frame, noise = (
        pd.read_csv(shared / "data" / file) for file in (spec["file"], "selection_noise.csv")
    )
    frame = frame.merge(noise, on="t", how="left").assign(Tao=frame["Taobs"])
    data = ofc.ForecastData(frame, time="t").between(spec.get("after"), spec.get("until"))
    assert len(data) == spec["n"]
    scored = data.index > spec["score_after"]
    return data, scored, 1e-4 * data.to_frame()["heatload"][scored].std()


def model_of(case, forgetting=None):
    parameters = dict(case["prm"])
    forgetting = parameters.pop("lambda", forgetting)
    return ofc.ForecastModel(
        case["output"], case["inputs"], case["horizons"], forgetting, None, case.get("outputrange")
    ).with_parameters(parameters)


def numbers(values):
    return np.array(values, dtype=float)


def test_expressions(reference):
    given = reference["transforms"]["inputs"]
    columns = {f"{name}.{k}": numbers(v) for name in "AB" for k, v in given[name].items()}
    frame = pd.DataFrame({"t": given["t"], "y": numbers(given["y"]), **columns})
    cases = reference["transforms"]["expressions"]
    assert len(cases) == 19
    for name, case in cases.items():
        for k in (1, 3):
            # R has no fallback on an earlier forecast, so each horizon gets its own columns only.
            own = frame[["t", "y", f"A.k{k}", f"B.k{k}"]]
            model = ofc.ForecastModel("y", {"u": case["expression"]}, [k])
            found = model.transform(ofc.ForecastData(own, time="t"), k)
            assert list(found) == case["columns"]
            expected = np.column_stack([numbers(column[f"k{k}"]) for column in case["result"]])
            np.testing.assert_array_equal(found.isna(), np.isnan(expected), name)
            same = np.ones(len(frame), dtype=bool)
            if name == "lp_of_list":  # ours starts k rows earlier
                model = model.replace(inputs={"u": case["expression"].replace("tday", "hour")})
                own = own.assign(hour=numbers(given["tday"][f"k{k}"]))
                found = model.transform(ofc.ForecastData(own, time="t"), k)
            elif name.startswith("lp"):  # R restarts after a gap
                gaps = np.isnan(expected[:, 0])
                same = np.cumsum(gaps & (np.cumsum(~gaps) > 0)) == 0
            elif name == "bspline_df_values_outside_boundary":  # R's curve on
                same = np.abs(numbers(given["tday"][f"k{k}"]) - 12) <= 6
            assert same.sum() >= 5
            np.testing.assert_allclose(found[same], expected[same], atol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    "name",
    [
        "setup_linear",
        "setup_lowpass",
        "evaluation_1",
        "evaluation_2",
        "selection_full",
        "selection_final",
    ],
)
def test_recursive_fits(shared, reference, name):
    case = reference["rls_fit"][name]
    data, scored, tolerance = dataset(shared, reference, case["data"])
    fit, rows, exact = model_of(case).fit(data, scored), np.array(case["rows"]), case["exact"]
    assert list(fit.coefficients) == case["columns"]
    for key, expected in exact["forecasts"].items():
        k = int(key[1:])
        kept = np.append(scored, np.ones(k, bool))[rows + k]
        found = fit.forecasts[k].to_numpy()[rows]
        np.testing.assert_allclose(found[kept], numbers(expected)[kept], atol=tolerance, rtol=0)
        np.testing.assert_allclose(
            fit.coefficients.loc[k], exact["final_coefficients"][key], atol=1e-6
        )
    np.testing.assert_allclose(fit.scores["rmse"], list(exact["rmse"].values()), atol=tolerance)


def test_gaps_and_clipping_differ_only_by_rs_ridge_until_it_restarts_its_filter(shared, reference):
    case = reference["rls_fit"]["extra_ar_gaps_clipped"]
    data, scored, _ = dataset(shared, reference, case["data"])
    model, frame = model_of(case), data.to_frame()
    fit, y = model.fit(data, scored), frame["heatload"].to_numpy()
    first_gap = np.flatnonzero(frame["Tao"].isna())[0]
    for key, expected in case["exact"]["forecasts"].items():
        k = int(key[1:])
        x = model.transform(data, k).to_numpy()
        for row, in_r in zip(case["rows"], expected, strict=True):
            if scored[row] and row < first_gap:
                for ridge, value in [(1e-4, in_r), (0, fit.forecasts[k].iloc[row])]:
                    direct = x[row] @ direct_coefficients(x, y, k, 0.995, row, ridge)
                    assert value == pytest.approx(np.clip(direct, 3.5, 7), abs=1e-7)


def test_no_forgetting_ends_at_least_squares(shared, reference):
    case = reference["lm_fit"]
    fit = model_of(case, forgetting=1).fit(dataset(shared, reference, case["data"])[0])
    for key, expected in case["coefficients"].items():
        np.testing.assert_allclose(fit.coefficients.loc[int(key[1:])], expected, atol=1e-9)


def test_hour_by_hour(shared, reference):
    case = reference["online"]
    data, _, tolerance = dataset(shared, reference, case["data"])
    frame, (first, last) = data.to_frame(), case["stepwise_rows"]
    forecaster, found = model_of(case).fit(frame[:first]).forecaster, []
    for row in range(first, last + 1):
        forecaster.update(frame.iloc[[row]])
        found.append(forecaster.predict()["mean"].to_numpy())
    expected = np.column_stack(list(case["exact"]["forecasts"].values()))
    np.testing.assert_allclose(found, expected, atol=tolerance, rtol=0)
