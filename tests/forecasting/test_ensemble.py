import copy

import numpy as np
import pytest
from oracles import NOISE, assert_issues_as, building, rmse

import onlinefc as ofc

LINEAR = ofc.ForecastModel("y", {"mu": "one()", "F": "bspline(F, df=4)", "d": "fs(tday/24, 1)"}, 1)
EXPERTS = {"linear": LINEAR, "naive": "persistence(24)", "usual": 'profile("day")'}


def test_one_expert_is_the_model_itself():
    frame = building(400, horizons=3)
    frame.iloc[200:205, 2:] = np.nan
    mixed, own = (
        ofc.Ensemble("y", {"a": LINEAR}, 3).fit(frame),
        LINEAR.replace(horizons=3).fit(frame),
    )
    np.testing.assert_array_equal(mixed.forecasts, own.forecasts)
    np.testing.assert_array_equal(mixed.degraded, own.degraded)


def test_weights_go_by_discounted_squared_error():
    frame = building(300)
    frame["a"], frame["b"] = frame["y"].shift(-2) + frame["Ta"] / 10, frame["y"].shift(-2) + 0.9
    fit = ofc.Ensemble("y", {"a": "a", "b": "b"}, [2], forgetting=0.98).fit(frame[:-2])
    errors = frame[["a", "b"]].shift(2).sub(frame["y"], axis=0)[2:-2]
    losses = (errors**2).ewm(alpha=0.02).mean().iloc[-1]
    weights = np.exp(-15 * len(errors) / (len(errors) + 100) * losses / losses.min())
    np.testing.assert_allclose(fit.coefficients.loc[2], weights / weights.sum())


def test_it_moves_to_whichever_expert_is_right():
    frame = building(3000)
    truth, first = frame["y"].shift(-1), np.arange(3000) < 1500
    frame["a"], frame["b"] = truth + np.where(first, 0.1, 1), truth + np.where(first, 1, 0.1)
    fit = ofc.Ensemble("y", {"a": "a", "b": "b"}, 1, forgetting=0.99).fit(frame)
    weights = fit.coefficient_history(1)["a"]
    assert weights.iloc[1400] > 0.99 > 0.01 > weights.iloc[2000]


def test_an_expert_that_goes_wild_or_silent_does_little_harm():
    frame = building(1000)
    truth = frame["y"].shift(-1)
    frame["a"], frame["b"], frame["c"] = truth + NOISE, truth - NOISE, truth + NOISE
    frame.iloc[500:520, -1] += 30
    frame.iloc[700:720, -1] = np.nan
    fit = ofc.Ensemble("y", {name: name for name in "abc"}, 1).fit(frame)
    assert fit.residuals[1].abs().max() < 3 * NOISE
    assert fit.degraded[1][700:720].all()


def test_with_no_expert_left_the_last_forecast_stands():
    frame = building(100)
    frame.iloc[90:] = np.nan
    fit = ofc.Ensemble("y", {"last": "AR(0)"}, 2).fit(frame)
    assert (fit.forecasts[90:] == frame["y"].iloc[89]).all(axis=None)
    np.testing.assert_array_equal(fit.contributions(1).sum(axis=1), fit.forecasts[1])


def test_a_dropout_is_not_learnt_from():
    frame = building(2500, horizons=6)
    frame.iloc[1500:1900, 0] = 0
    careful, plain = (ofc.Ensemble("y", EXPERTS, 6, dropouts=d).fit(frame) for d in (True, False))
    assert rmse(careful, 1910, 2000) < 1.5 * NOISE < rmse(plain, 1910, 2000) / 3
    assert careful.forecasts[1700:1890].max(axis=None) < 0.3
    assert (careful.quantile(0.1)[1700:1890] == 0).all(axis=None)
    assert careful.quantile(0.5)[1500:1578].min(axis=None) > 3


def test_old_readings_widen_the_intervals():
    frame = building(1200)
    frame.iloc[1000:1100, 0] = np.nan
    fit = ofc.Ensemble("y", {"s": "structural()"}, 3).fit(frame)
    width = (fit.quantile(0.9) - fit.quantile(0.1))[1]
    assert fit.degraded[1000:1100].all(axis=None)
    assert width[1075:1099].mean() > 1.5 * width[975:999].mean()


def test_updates_late_data_and_files_give_one_fit():
    frame = building(700, horizons=4)
    frame.iloc[520:540, 0] = 0
    frame.iloc[600:610] = np.nan
    whole = ofc.Ensemble("y", EXPERTS, 4, output_range=(0, 11), dropouts=True).fit(frame)
    forecaster = whole.model.fit(frame[:500]).forecaster
    for rows in (frame[500:525], frame[530:605], frame[525:530], frame[605:606], frame[606:]):
        forecaster.update(rows)
        forecaster = ofc.Forecaster.from_bytes(forecaster.to_bytes())
    for row in (522, 541, 607, 699):
        assert_issues_as(forecaster, whole, frame.index[row])
    np.testing.assert_allclose(whole.contributions(2).sum(axis=1)[5:], whole.forecasts[2][5:])
    np.testing.assert_allclose(forecaster.contributions().sum(axis=1), whole.forecasts.iloc[-1])


def test_it_is_a_value():
    model = ofc.Ensemble("y", EXPERTS, "3h", output_range=(0, None)).freeze(
        building(99, horizons=3)
    )
    assert "knots" in model.experts["linear"].inputs["F"]
    assert ofc.from_toml(model.to_toml()) == copy.deepcopy(model) == model
    assert len({model, model.replace(horizons=3), model.replace(horizons=2)}) == 2
    assert "persistence(24)" in repr(model)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"experts": {}}, "from 1 to"),
        ({"experts": [LINEAR]}, "gives each a name"),
        ({"experts": {"a": 3}}, "a model or an expression"),
        ({"experts": {"a": "AR([0, 1])"}}, "2 columns"),
        ({"experts": {"a": "persistance(24)"}}, "Did you mean"),
        ({"output": "Ta"}, "forecasts 'y'"),
        ({"forgetting": {1: 0.9}}, "one number"),
        ({"dropouts": "yes"}, "true or false"),
        ({"inputs": {}}, "Unknown argument"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.Ensemble("y", EXPERTS, 1).replace(**changes).fit(building(50, horizons=1))
