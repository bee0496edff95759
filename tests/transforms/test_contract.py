"""What every transform must do. One is covered by being registered with an example."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from oracles import assert_issues_as, building

import onlinefc as ofc
from onlinefc.transforms import TRANSFORMS

ROWS, REACH = 700, 5


@ofc.register("running_max")
@dataclass(frozen=True)
class RunningMax(ofc.Transform):
    """A user's own transform."""

    decay: float = 0.99
    example = "running_max(x, decay=0.9)"

    def apply(self, x, state, context):
        top = state.get("top", np.full_like(x.values[:, 0], np.nan))
        out = np.empty(x.values.shape)
        for row in range(out.shape[1]):
            top = out[:, row] = np.fmax(top * self.decay, x.values[:, row])
        return x.with_values(out), {"top": top}


pytestmark = pytest.mark.parametrize("name", sorted(TRANSFORMS))
kinds = pytest.mark.parametrize("kind", ["observed", "known ahead", "forecast"])


def model_of(name):
    inputs = {"u": TRANSFORMS[name].example, "mu": "one()"}
    return ofc.ForecastModel("y", inputs, [1, 2, REACH])


def frame_of(kind):
    frame = building(ROWS, horizons=REACH).rename(columns=lambda c: c.replace("F.", "x."))
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.01)
    frame.iloc[400:410] = np.nan
    return frame.drop(columns="Ta") if kind == "forecast" else frame[["y"]].assign(x=frame["Ta"])


def data_of(frame, kind):
    return ofc.ForecastData(frame, known_ahead=["x"] if kind == "known ahead" else [])


@kinds
def test_any_chunking_equals_one_pass_also_through_a_file(name, kind):
    frame = frame_of(kind)
    whole = model_of(name).fit(data_of(frame, kind))
    forecaster = whole.model.fit(data_of(frame[:390], kind), accept_late=0).forecaster
    for start, stop in [(390, 391), (391, 405), (405, 412), (412, 413), (413, 600), (600, ROWS)]:
        forecaster.update(frame[start:stop])
        forecaster = ofc.Forecaster.from_bytes(forecaster.to_bytes())
    assert_issues_as(forecaster, whole)


@kinds
def test_nothing_depends_on_later_readings(name, kind):
    frame = frame_of(kind)
    model = model_of(name).freeze(data_of(frame, kind))
    changed = frame.copy()
    changed.iloc[500:, 0] += 3
    changed.iloc[500 + (REACH if kind == "known ahead" else 0) :, 1:] += 3
    before, after = (model.fit(data_of(f, kind)).forecasts[:500] for f in (frame, changed))
    pd.testing.assert_frame_equal(before, after)


@kinds
def test_it_comes_back_after_a_gap_and_leaves_the_data_alone(name, kind):
    data = data_of(frame_of(kind), kind)
    fit = model_of(name).fit(data)
    assert np.isfinite(fit.forecasts[390:]).all(axis=None)
    assert fit.degraded[450:].mean(axis=None) < 0.2
    np.testing.assert_array_equal(data.to_frame(), frame_of(kind))


def test_forecasts_may_take_over_from_measured_values(name):
    frame = frame_of("known ahead")
    runs = frame_of("forecast")[420:].drop(columns="y").melt(ignore_index=False).reset_index()
    valid = runs["t"] + pd.to_timedelta(runs["variable"].str[3:].astype(int), unit="h")
    runs = pd.DataFrame({"issued": runs["t"], "valid": valid, "x": runs["value"]})
    whole = model_of(name).fit(data_of(frame, "known ahead").with_forecasts(runs))
    forecaster = whole.model.fit(data_of(frame[:415], "known ahead")).forecaster
    forecaster.update(frame[415:], runs)
    assert_issues_as(forecaster, whole)


@kinds
def test_it_passes_the_checks_that_a_users_transform_gets(name, kind, monkeypatch):
    data = data_of(frame_of(kind), kind)
    expected = model_of(name).fit(data).forecasts
    monkeypatch.setattr(TRANSFORMS[name], "is_built_in", lambda *_: False)
    pd.testing.assert_frame_equal(model_of(name).fit(data).forecasts, expected)


def test_its_frozen_model_survives_toml(name):
    model = model_of(name).freeze(frame_of("observed"))
    assert ofc.from_toml(model.to_toml()) == model
    assert model.freeze(frame_of("observed") * 2) == model
