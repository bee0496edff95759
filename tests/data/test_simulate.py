import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc


@pytest.fixture(scope="module")
def year():
    return ofc.simulate_building(days=365, seed=1)


def test_the_seed_decides_the_data():
    first, again, other = (ofc.simulate_building(5, seed).to_frame() for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


def test_what_it_holds(year):
    observed = dict.fromkeys(["heatload", "Taobs", "Iobs"], "observed")
    assert year.variables == observed | {"Ta": "forecast", "I": "forecast"}
    frame = year.to_frame()
    assert (len(frame), year.tz) == (8760, "Europe/Copenhagen")
    assert frame.notna().all(axis=None)
    assert frame["heatload"].min() > 0
    assert frame["Iobs"][frame.index.hour == 1].max() == 0
    monthly = frame["heatload"].groupby(frame.index.month).mean()
    assert monthly[1] > 3 * monthly[7]


@pytest.mark.parametrize(("name", "low", "high"), [("Ta", 0.5, 2.0), ("I", 20, 110)])
def test_forecasts_are_unbiased_and_worsen_with_lead(year, name, low, high):
    frame = year.to_frame()
    errors = [frame[f"{name}.k{k}"].shift(k) - frame[f"{name}obs"] for k in (1, 12, 48)]
    sizes = [error.std() for error in errors]
    assert low < sizes[0] < sizes[1] < sizes[2] < high
    assert all(abs(error.mean()) < 0.2 * error.std() for error in errors)


def test_mass_sun_and_habits_each_help_a_model():
    data = ofc.simulate_building(days=110)
    inputs = {"Ta": "lp(Ta, a1=0.9)", "I": "lp(I, a1=0.8)", "mu": "one()"}
    inputs["day"] = "fs(tday/24, nharmonics=4)"

    def score(**changes):
        chosen = {name: text for name, text in (inputs | changes).items() if text}
        return ofc.ForecastModel("heatload", chosen, [6]).fit(data).score

    assert 1.05 * score() < np.min([score(Ta="Ta"), score(I=None), score(day=None)])


@pytest.mark.parametrize("arguments", [{"days": 0}, {"days": 1.5}, {"days": 10**9}, {"seed": -1}])
def test_bad_arguments(arguments):
    with pytest.raises(ofc.OnlinefcError, match=next(iter(arguments))):
        ofc.simulate_building(**arguments)
