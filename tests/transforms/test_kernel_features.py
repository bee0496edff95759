import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import onlinefc as ofc
from onlinefc.expressions import parse, unparse
from onlinefc.features import Features, context_of, freeze, parameters, with_parameters


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    n = 900
    a, hour = random.normal(10, 5, n), np.arange(n) % 24
    y = np.sin(a / 4) * np.cos(hour * np.pi / 12) + random.normal(0, 0.05, n)
    columns = {"a": a, "hour": hour, "mode": random.choice(["on", "off"], n), "y": y}
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=n, freq="h", tz="UTC"))


def features(tree, frame):
    context = context_of(frame)
    tree = freeze(parse(tree) if isinstance(tree, str) else tree, context)
    return tree, Features([tree]).evaluate(context)[0][0].values[:, :, 0].T


def test_products_of_features_approach_the_kernel(frame):
    z = frame[["a", "hour"]].apply(lambda column: (column - column.mean()) / column.std())
    errors = []
    for rank in (8, 32, 128):
        _, x = features(f"kernel(gaussian(a, hour, rho=2), rank={rank})", frame)
        errors.append(np.abs(x @ x.T - rbf_kernel(z, gamma=0.5)).mean())
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-4


def test_a_kernel_of_low_rank_is_exact_and_spare_features_are_zero(frame):
    _, x = features(
        "kernel(equality(mode) * linear(hour, scale=FALSE) + equality(mode), rank=9)", frame
    )
    same = np.equal.outer(*[frame["mode"].to_numpy()] * 2)
    np.testing.assert_allclose(
        x @ x.T, same * (1 + np.outer(frame["hour"], frame["hour"])), atol=1e-9
    )
    assert (x.shape[1], x.any(axis=0).sum()) == (9, 4)


def test_frozen_text_holds_everything_and_units_do_not_matter(frame):
    text = "kernel(gaussian(a, hour) * matern52(hour), rank=12)"
    tree, x = features(text, frame)
    assert list(parameters(tree)) == ["rho", "ell", "rank"]
    np.testing.assert_array_equal(features(unparse(tree), frame[:7])[1], x[:7])
    np.testing.assert_allclose(
        features(text, frame.assign(a=frame["a"] * 1800 + 32))[1], x, atol=1e-8
    )


def test_a_frozen_rank_can_change(frame):
    tree, x = features("kernel(gaussian(a, hour), rank=8)", frame)
    np.testing.assert_allclose(
        features(with_parameters(tree, {"rank": 5}), frame)[1], x[:, :5], atol=1e-12
    )
    more = features(with_parameters(tree, {"rank": 11}), frame)[1]
    np.testing.assert_allclose(more[:, :8], x, atol=1e-12)
    assert more[:, 8:].any(axis=0).all()


def test_it_forecasts_tunes_and_steps(frame):
    data = ofc.ForecastData(frame, known_ahead=["a"])
    inputs = {"k": "kernel(gaussian(a, tday, rho=0.1), rank=14)", "mu": "one()"}
    model = ofc.ForecastModel("y", inputs, [1], bounds={"k__rho": (0.05, 10)})
    tuned = ofc.optimize(model, data, n_jobs=1)
    assert tuned.score < 0.6 * model.fit(data).score
    stepped = ofc.step_optim(tuned.model, data, {"k__rank": (13, 16)}, keep=["k", "mu"], n_jobs=1)
    assert stepped.score <= tuned.score * (1 + 1e-6)
    assert stepped.model.parameters["k__rank"] in range(13, 17)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kernel(a)", "Expected a kernel"),
        ("kernel(gaussian(a), rank=0)", "rank"),
        ("kernel(gram(K))", "Gram"),
        ("kernel(periodic(hour))", "period"),
        ("kernel(gaussian(mode))", "equality"),
        ("kernel(gaussian(a, hour), landmarks=[1, 2, 3])", "2 value"),
        ("kernel(gaussian(lag(a, [1, 2])) + linear(hour))", "one column"),
    ],
)
def test_mistakes(frame, text, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        features(text, frame)
