import io

import numpy as np
import pytest

import onlinefc as ofc
from onlinefc.plots import tuning

DATA = ofc.simulate_building(days=20)
INPUTS = {"$Ta^$": "lp(Ta, a1=0.9)", "day": "fs(tday/24, nharmonics=2)", "mu": "one()"}
MODEL = ofc.ForecastModel("heatload", INPUTS, [1, 6, 12])


def drawn(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return {line.get_label(): line for line in figure.axes[0].lines}


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_the_path_shows_every_candidate(direction):
    result = ofc.step_optim(MODEL, DATA, {"day__nharmonics": (1, 3)}, direction=direction)
    lines = drawn(tuning.selection_path(result))
    assert list(lines["chosen"].get_xdata()) == [step.score for step in result.steps]
    assert sum(len(line.get_xdata()) for line in lines.values()) == len(result.candidates)


def test_forgetting_is_drawn_on_the_scale_of_its_memory():
    model = MODEL.replace(forgetting={1: 0.9, 6: 0.999, 12: 1})
    np.testing.assert_allclose(
        drawn(tuning.forgetting(model))["tuned"].get_xydata(), [[1, 1], [6, 3], [12, 6]]
    )
    shared = ofc.optimize(MODEL.replace(horizons=["1h", "2h"]), DATA, per_horizon=False)
    assert len(set(drawn(tuning.forgetting(shared))["tuned"].get_ydata())) == 1


def test_a_comparison_has_a_line_for_each_model():
    result = ofc.compare({"mine": MODEL.fit(DATA)})
    lines = drawn(tuning.comparison(result))
    assert list(lines) == list(result.rmse)
    np.testing.assert_array_equal(lines["mine"].get_ydata(), result.rmse["mine"])


@pytest.mark.parametrize("plot", [tuning.selection_path, tuning.forgetting, tuning.comparison])
def test_the_wrong_result_is_named(plot):
    with pytest.raises(ofc.OnlinefcError, match="the result of"):
        plot(MODEL)
