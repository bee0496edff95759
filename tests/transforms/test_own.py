"""The mistakes that people make in transforms of their own."""

import numpy as np
import pandas as pd
import pytest
from oracles import building

import onlinefc as ofc
from onlinefc.transforms import TRANSFORMS

FRAME = building(400, horizons=3)


@pytest.fixture
def model_with():
    def model(function, expression="own(Ta)"):
        @ofc.register("own")
        class Own(ofc.Transform):
            limit: float = 5.0

            def apply(self, x, state, context):
                return function(x, state)

        return ofc.ForecastModel("y", {"u": expression, "Ta": "Ta", "mu": "one()"}, 3)

    yield model
    TRANSFORMS.pop("own", None)


def assert_fits_as(model, expression):
    expected = model.replace(inputs=model.inputs | {"u": expression}).fit(FRAME)
    pd.testing.assert_frame_equal(model.fit(FRAME).forecasts, expected.forecasts)


def test_it_need_not_be_written_as_a_dataclass(model_with):
    assert model_with(lambda x, state: (x, state), "own(Ta, limit=2)").parameters["u__limit"] == 2


def test_a_change_in_place_reaches_no_other_input(model_with):
    def clip(x, state):
        x.values[x.values < 8] = 8
        return x, state

    assert_fits_as(model_with(clip), "pmax(Ta, 8)")


def test_an_infinity_is_missing(model_with):
    model = model_with(lambda x, _: (x.with_values(np.where(x.values > 4, x.values, np.inf)), {}))
    assert_fits_as(model, "Ta/(Ta > 4)")


@pytest.mark.parametrize("known_ahead", [[], ["Ta"]])
@pytest.mark.parametrize(
    "function",
    [
        lambda values: np.abs(values - values.mean()),
        lambda values: np.roll(values, -1, axis=1),
        lambda values: values.cumsum(axis=1),
    ],
    ids=["the mean of all", "the next row", "no state"],
)
def test_one_that_live_use_could_not_match_is_refused(model_with, function, known_ahead):
    model = model_with(lambda x, state: (x.with_values(function(x.values)), state))
    data = ofc.ForecastData(FRAME, known_ahead=known_ahead)
    for run in (ofc.ForecastModel.fit, ofc.optimize):
        with pytest.raises(ofc.OnlinefcError, match="other blocks"):
            run(model, data)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x, state: x, "must return"),
        (lambda x, state: (x.values, state), "must return"),
        (lambda x, state: (x.with_values(x.values[0]), state), "shape"),
        (lambda x, state: (x.with_values(x.values[:, :1]), state), "shape"),
        (lambda x, state: (x.with_values(np.vstack([x.values] * 2)), state), "name them"),
    ],
)
def test_a_wrong_result_is_named(model_with, function, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        model_with(function).fit(FRAME)


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [("log", None, "taken"), (ofc.Transform, None, "takes a name"), ("own", abs, "subclass")],
)
def test_a_wrong_registration_is_named(name, given, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        ofc.register(name)(given)


@pytest.mark.parametrize("opening", [np.nan, 0])
@pytest.mark.parametrize("rows", [300, 20_000])
def test_looking_ahead_is_seen_after_a_blank_start(model_with, opening, rows):
    def following(x, state):
        return x.with_values(np.hstack([x.values[:, 1:], x.values[:, -1:]])), state

    frame = building(rows + 200, horizons=3)
    frame["x"] = np.where(np.arange(len(frame)) < rows, opening, frame["y"])
    with pytest.raises(ofc.OnlinefcError, match="other blocks"):
        model_with(following, "own(x)").fit(frame)


@pytest.mark.parametrize("parts", [[""], ["once", "twice"]])
def test_it_may_combine_two_expressions(model_with, parts):
    @ofc.register("own")
    class Product(ofc.Transform):
        arity = 2

        def apply(self, x, state, context):
            return x.with_values(np.stack([x.values.prod(axis=0)] * len(parts)), parts), state

    model = ofc.ForecastModel("y", {"u": "own(Ta, tday)"}, 3)
    found = model.transform(FRAME, 2)
    expected = model.replace(inputs={"u": "Ta * tday"}).transform(FRAME, 2)
    assert len(set(found.columns)) == len(parts)
    np.testing.assert_allclose(found.iloc[:, -1], expected["u"])
