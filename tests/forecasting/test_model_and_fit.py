import copy
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import building

import onlinefc as ofc

INPUTS = {"F": "lp(lp(F,0.5), a1=0.2)", "day": "fs(tday/24, nharmonics=2)", "mu": "one()"}
MODEL = ofc.ForecastModel("y", INPUTS, 3, bounds={"F__a1": (0.1, 0.9)})


@pytest.fixture(scope="module")
def frame():
    frame = building(600, horizons=3)
    frame.iloc[300:305] = np.nan
    return frame


def test_parameters_are_named_in_the_order_of_the_text():
    expected = {"F__a1": 0.5, "F__a1_2": 0.2, "day__nharmonics": 2, "forgetting": None}
    assert MODEL.parameters == expected
    changed = MODEL.with_parameters({"F__a1_2": 0.25, "day__nharmonics": 5, "forgetting": 0.9})
    assert changed.inputs["F"] == "lp(lp(F, 0.5), a1=0.25)"
    assert changed.inputs["day"] == "fs(tday/24, nharmonics=5)"
    assert changed.forgetting == 0.9
    assert MODEL.with_parameters(expected) == MODEL == copy.deepcopy(MODEL)


def test_a_model_cannot_be_changed():
    with pytest.raises(AttributeError):
        MODEL.output = "z"
    with pytest.raises(TypeError):
        MODEL.inputs["x"] = "x"
    assert not MODEL.replace(inputs={"mu": "one()"}).bounds


def test_horizons_may_be_durations_and_default_forgetting_is_per_hour():
    frame = building(600, freq="30min")
    model = ofc.ForecastModel("y", {"mu": "one()"}, "2h")
    assert model.fit(frame).model.horizons == (1, 2, 3, 4)
    assert model.replace(horizons=["1d", 1]).fit(frame).model.horizons == (1, 48)
    assert model.fit(frame).score == model.replace(forgetting=0.995**0.5).fit(frame).score


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"horizons": "24h"},
        {"horizons": [2, 7], "forgetting": {2: 0.9, 7: 1}, "output_range": (0, None)},
        {"inputs": {'Wärme "x"': "`a b` == 'c'"}},
    ],
)
def test_toml_keeps_a_model(changes):
    model = MODEL.replace(**changes)
    assert ofc.from_toml(model.to_toml()) == model


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "newer"),
        ("output = ", "not valid TOML"),
        ("output = 'y'\nhorizon = 3", "Did you mean 'horizons'"),
        ("output = 'y'\nhorizons = 3", "'inputs'"),
        ("kind = 'forest'", "kind of model"),
    ],
)
def test_a_bad_model_file_is_refused(text, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        ofc.from_toml(text)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"forgetting": 1.2}, "forgetting must be"),
        ({"forgetting": 0}, "forgetting must be"),
        ({"forgetting": float("nan")}, "forgetting must be"),
        ({"forgetting": {1: 0.9}}, "no factor for horizon 2"),
        ({"bounds": {"F__a": (0, 0.5)}}, "Did you mean 'F__a1'"),
        ({"bounds": {"lambda": (0.9, 1)}}, "'forgetting'"),
        ({"bounds": {"F__a1": (0.9, 0.5)}}, "reversed"),
        ({"bounds": {"F__a1": (0.5, 1.5)}}, "out of range"),
        ({"bounds": {"F__a1": (0.1, 0.5, 0.9)}}, "two numbers"),
        ({"horizons": 0}, "horizons must be"),
        ({"horizons": [-1]}, "horizons must be"),
        ({"horizons": range(1, 10**12)}, "2,000 horizons"),
        ({"horizons": [1.5]}, "whole number"),
        ({"horizons": 4}, "no column F.k4"),
        ({"inputs": {}}, "inputs"),
        ({"output": "Y"}, "Did you mean 'y'"),
        ({"output_range": (1, 0)}, "reversed"),
        ({"inputs": {"u": "AR(700)"}}, "too few rows"),
        ({"horizon": 3}, "Did you mean 'horizons'"),
    ],
)
def test_a_bad_model_is_refused(frame, changes, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        MODEL.replace(**changes).fit(frame)


def test_nothing_to_score_is_an_error(frame):
    with pytest.raises(ofc.OnlinefcError, match="too few rows"):
        MODEL.fit(frame[:5])
    with pytest.raises(ofc.OnlinefcError, match="no values of F"):
        MODEL.fit(frame.assign(**{f"F.k{k}": np.nan for k in (1, 2, 3)}))
    with pytest.raises(ofc.OnlinefcError, match="nothing to score"):
        MODEL.fit(frame, score_period="2030-01-01")
    with pytest.raises(ofc.OnlinefcError, match="nothing to score at horizon 3"):
        _ = MODEL.fit(frame[:11]).score


def test_scores_by_hand(frame):
    fit = MODEL.fit(frame)
    readings = frame["y"]
    for k, row in fit.scores.iterrows():
        errors = (readings - fit.forecasts[k].shift(k))[120:].dropna()
        np.testing.assert_allclose(fit.residuals[k][120:].dropna(), errors)
        days_before = readings.groupby(readings.index.hour).ffill().shift(24)
        actual, naive = readings[errors.index], (readings - days_before)[errors.index].dropna()
        quantiles = {q: fit.quantile(q)[k].shift(k)[errors.index] for q in np.arange(1, 10) / 10}
        root = np.sqrt((errors**2).mean())
        expected = {
            "rmse": root,
            "mae": errors.abs().mean(),
            "bias": errors.mean(),
            "n": len(errors),
            "cv_rmse": root / actual.mean(),
            "nmbe": errors.sum() / actual.sum(),
            "skill": 1 - np.sqrt((errors[naive.index] ** 2).sum() / (naive**2).sum()),
            "coverage_80": actual.between(quantiles[0.1], quantiles[0.9]).mean(),
            "pinball": np.mean([(actual - v) * (q - (actual < v)) for q, v in quantiles.items()]),
        }
        assert dict(row[list(expected)]) == pytest.approx(expected)
    assert fit.score == pytest.approx(fit.scores["rmse"].sum())
    assert f"{fit.score:.6g}" in fit.summary()


def test_a_score_period_selects_target_times_in_any_form(frame):
    start, end = frame.index[[400, 500]]
    mask = (frame.index > start) & (frame.index <= end)
    for period in [
        (start, end),
        [str(start), str(end)],
        mask,
        list(mask),
        pd.Series(mask, frame.index),
    ]:
        assert list(MODEL.fit(frame, period).scores["n"]) == [100] * 3
    assert list(MODEL.fit(frame, end).scores["n"]) == [99] * 3
    with pytest.raises(ofc.OnlinefcError, match="mask has 599"):
        MODEL.fit(frame, mask[1:])


def test_contributions_add_up_and_coefficients_have_a_history(frame):
    fit = MODEL.replace(output_range=(8, 11)).fit(frame)
    terms, history = fit.contributions(2), fit.coefficient_history(2)
    np.testing.assert_allclose(terms.sum(axis=1, min_count=1), fit.forecasts[2])
    np.testing.assert_allclose(history.iloc[-1], fit.coefficients.loc[2])
    np.testing.assert_allclose(history.iloc[399], MODEL.fit(frame[:400]).coefficients.loc[2])
    np.testing.assert_allclose(terms["F"][400:], (history * MODEL.transform(frame, 2))["F"][400:])
    np.testing.assert_allclose(fit.forecaster.contributions().iloc[1], terms.iloc[-1])


def test_the_long_table_pairs_each_forecast_with_its_reading(frame):
    fit = MODEL.fit(frame)
    table = fit.to_long()
    assert len(table) == fit.forecasts.count().sum()
    row = table.iloc[1000]
    assert row["target"] - row["issued"] == pd.Timedelta(hours=row["horizon"])
    assert row["forecast"] == fit.forecasts.loc[row["issued"], row["horizon"]]
    assert row["reading"] == frame["y"][row["target"]]


def test_editing_a_result_does_not_change_the_fit(frame):
    fit = MODEL.fit(frame)
    forecasts = fit.forecasts
    forecasts.iloc[:, :] = 0
    assert fit.score == MODEL.fit(frame).score


@pytest.mark.parametrize("variable", ["F", "Ta"])
def test_a_fit_needs_at_most_four_times_its_tables(variable):
    frame = building(8000, horizons=24 if variable == "F" else 0)
    inputs = {"s": f"bspline({variable}, df=4) * fs(tday/24, 2)", "AR": "AR(0)", "mu": "one()"}
    model = ofc.ForecastModel("y", inputs, 24)
    _ = model.fit(frame[:200]).score
    tracemalloc.start()
    fit = model.fit(ofc.ForecastData(frame, known_ahead=["Ta"]))
    _ = fit.score
    tables = frame.memory_usage().sum() + fit.forecasts.memory_usage().sum()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * tables


def test_forecasting_loads_no_plotting_or_statistics():
    code = (
        "import sys, onlinefc; onlinefc.ForecastModel, onlinefc.optimize; "
        "print([name for name in ('matplotlib', 'scipy.stats') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
