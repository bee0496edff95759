import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize, minimize_scalar

import onlinefc as ofc
from onlinefc.transforms import TRANSFORMS
from onlinefc.tuning import backtests

INPUTS = {"Ta": "lp(Ta, a1=0.7)", "day": "fs(tday/24, nharmonics=2)", "mu": "one()"}
MODEL = ofc.ForecastModel("heatload", INPUTS, [1, 6, 12, 24], 0.98, {"Ta__a1": (0.3, 0.999)})
DATA = ofc.simulate_building(days=30, seed=3)


def with_gaps():
    frame = DATA.to_frame().drop(DATA.index[300:330])
    frame.iloc[::17, 0] = np.nan
    frame.iloc[500, 0] = -9999
    return ofc.ForecastData(frame)


def with_runs():
    """Measured weather for the history, and runs as well from the third day."""
    frame = DATA.to_frame()[["heatload", "Taobs"]].rename(columns={"Taobs": "Ta"})
    runs = [
        (issued, issued + pd.Timedelta(hours=k), DATA.to_frame().at[issued, f"Ta.k{k}"])
        for issued in DATA.index[48::48]
        for k in (3, 24, 48)
    ]
    runs = pd.DataFrame(runs, columns=["issued", "valid", "Ta"])
    return ofc.ForecastData(frame, known_ahead=["Ta"]).with_forecasts(runs)


def changed(name, text, **bounds):
    return MODEL.replace(inputs=INPUTS | {name: text}, bounds=MODEL.bounds | bounds)


CASES = {
    "plain": lambda: (MODEL, DATA),
    "frame": lambda: (MODEL, DATA.to_frame()),
    "clipped": lambda: (MODEL.replace(output_range=(40, 55)), DATA),
    "gaps": lambda: (changed("AR", "AR([0, 1])"), with_gaps()),
    "runs": lambda: (changed("Ta", "lp(Ta, a1=0.99)"), with_runs()),
    "delay": lambda: (
        changed("AR", "AR(0)"),
        ofc.ForecastData(DATA.to_frame(), delay={"heatload": "30h"}),
    ),
    "duration": lambda: (MODEL.replace(horizons="13h"), DATA),
    "durations": lambda: (MODEL.replace(horizons=["1d", 2, "6h"]), DATA),
    "knots": lambda: (changed("Ta", "bspline(lp(Ta, a1=0.7), df=4)"), DATA),
    "two in one": lambda: (changed("Ta", "lp(lp(Ta, 0.5), 0.5)", Ta__a1_2=(0, 0.9)), DATA),
    "no intercept": lambda: (MODEL.replace(inputs={"Ta": INPUTS["Ta"], "AR": "AR(0)"}), DATA),
    "robust": lambda: (MODEL.replace(robust=True), with_gaps()),
    "only forgetting": lambda: (MODEL.replace(bounds=None, forgetting=None), DATA),
}


@pytest.mark.parametrize("per_horizon", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_the_scores_are_those_of_fits(case, per_horizon):
    model, data = CASES[case]()
    result = ofc.optimize(model, data, score_period="2025-01-05", per_horizon=per_horizon)
    assert result.score == pytest.approx(result.model.fit(data, "2025-01-05").score, rel=1e-10)
    assert result.start_score == pytest.approx(model.fit(data, "2025-01-05").score, rel=1e-10)
    assert result.score < result.start_score and result.converged and not result.cached
    assert isinstance(result.model.forgetting, dict) == per_horizon
    assert result.model.horizons == model.horizons
    assert ofc.from_toml(result.model.to_toml()) == result.model


@pytest.mark.parametrize("case", ["clipped", "gaps", "runs", "delay", "robust"])
@pytest.mark.parametrize("options", [{}, {"loss": "mae", "issued_at": 11}])
def test_the_size_of_the_blocks_does_not_matter(case, options, monkeypatch):
    whole = ofc.optimize(*CASES[case](), **options)
    monkeypatch.setattr(backtests, "_BLOCK_CELLS", 1)
    in_blocks = ofc.optimize(*CASES[case](), **options)
    assert in_blocks.start_score == pytest.approx(whole.start_score, rel=1e-12)
    assert in_blocks.score == pytest.approx(whole.score, rel=1e-6)


def test_memory_is_a_few_times_that_of_the_inputs():
    data, model = ofc.simulate_building(days=1000), MODEL.replace(horizons=48, bounds=None)
    tracemalloc.start()
    ofc.optimize(model, data, per_horizon=False, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(data) * 48 * 8  # Ta and lp(Ta) are two of those


def test_a_transform_of_a_script_is_not_pickled_unless_it_must_travel(monkeypatch):
    lock = threading.Lock()

    class Locked(ofc.Transform):
        def apply(self, x, state, context):
            with lock:
                return x, state

    monkeypatch.setitem(TRANSFORMS, "locked", Locked)
    written = Locked.apply
    model = changed("Ta", "locked(lp(Ta, a1=0.7))")
    assert ofc.optimize(model, DATA).score == ofc.optimize(MODEL, DATA).score
    assert Locked.apply is written


def test_the_base_of_a_hinge_is_tuned():
    frame = DATA.to_frame()
    frame["heatload"] = 5 + np.maximum(0, 1.5 - frame["Ta.k1"].shift())
    inputs = {"cold": "pmin(Ta, base=4)", "mu": "one()"}
    model = ofc.ForecastModel("heatload", inputs, 1, bounds={"cold__base": (-3, 6)})
    assert ofc.optimize(model, frame).parameters["cold__base"] == pytest.approx(1.5, abs=0.01)


def test_it_is_as_good_as_a_general_optimiser_on_fits():
    def score(x):
        return MODEL.with_parameters({"Ta__a1": x[0], "forgetting": x[1]}).fit(DATA).score

    best = minimize(score, [0.7, 0.98], method="Nelder-Mead", bounds=[(0.3, 0.999), (0.9, 0.9999)])
    assert ofc.optimize(MODEL, DATA, per_horizon=False).score <= best.fun * (1 + 1e-5)


def test_each_horizon_gets_its_own_best_factor():
    result = ofc.optimize(MODEL, DATA)
    for horizon, rmse in result.model.fit(DATA).scores["rmse"].items():

        def score(u, horizon=horizon):
            return result.model.replace(horizons=[horizon], forgetting=1 - 10**u).fit(DATA).score

        assert rmse <= minimize_scalar(score, bounds=(-4, -1)).fun * (1 + 2e-5)


def test_a_kernel_width_is_tuned():
    model = MODEL.replace(
        inputs={"k": "kernel(gaussian(Ta, tday, rho=0.1), rank=8)", "mu": "one()"},
        bounds={"k__rho": (0.05, 50)},
    )
    result = ofc.optimize(model, DATA)
    for rho in (0.05, 0.1, 0.3, 1, 5, 50):
        assert result.score < result.model.with_parameters({"k__rho": rho}).fit(DATA).score
    assert result.score == pytest.approx(result.model.fit(DATA).score, rel=1e-9)


def test_the_history_runs_from_the_start_down_to_the_result():
    result = ofc.optimize(MODEL, DATA)
    assert list(result.history) == ["trials", "Ta__a1", "forgetting", "score"]
    assert result.history.iloc[0].tolist() == [1, 0.7, 0.98, result.start_score]
    assert result.history["score"].is_monotonic_decreasing
    assert result.history["score"].iloc[-1] == result.score


def test_it_says_when_it_stops_on_a_bound():
    model = MODEL.replace(bounds={"Ta__a1": (0.3, 0.6), "forgetting": (0.99, 1)})
    result = ofc.optimize(model, DATA, per_horizon=False)
    assert result.parameters["Ta__a1"] == 0.6  # though the start, outside the bounds, is better
    assert result.at_bounds["Ta__a1"] == "upper" and "stopped on a bound" in repr(result)
    assert "Ta__a1" not in ofc.optimize(MODEL, DATA).at_bounds


def test_equal_bounds_fix_a_parameter():
    result = ofc.optimize(MODEL.replace(bounds={"Ta__a1": (0.5, 0.5), "forgetting": (1, 1)}), DATA)
    assert result.parameters == {"Ta__a1": 0.5, "forgetting": dict.fromkeys(MODEL.horizons, 1.0)}
    assert result.at_bounds == {}


def test_it_is_never_worse_than_the_start():
    tuned = ofc.optimize(MODEL, DATA)
    assert ofc.optimize(tuned.model, DATA).score <= tuned.score
    noise = DATA.to_frame().assign(heatload=np.random.default_rng(1).normal(size=len(DATA)))
    for forgetting in (1.0, 0.99999):
        model = ofc.ForecastModel("heatload", {"mu": "one()"}, 3, forgetting)
        assert ofc.optimize(model, noise).score <= model.fit(noise).score


def test_an_output_that_is_forecast_exactly():
    frame = DATA.to_frame().assign(heatload=0.0)
    result = ofc.optimize(MODEL, frame)
    assert result.score == 0 and result.parameters["Ta__a1"] == 0.7


def test_the_unit_of_the_output_does_not_matter():
    frame = DATA.to_frame()
    small = ofc.optimize(MODEL, frame.assign(heatload=frame["heatload"] * 1e-9))
    assert small.score * 1e9 == pytest.approx(ofc.optimize(MODEL, frame).score, rel=1e-5)


def test_a_parameter_cannot_gain_by_leaving_rows_out():
    model = changed("gone", "sqrt(lp(elapsed, a1=0.5) - 130)", gone__a1=(0.1, 0.9965))
    start, tuned = model.fit(DATA), ofc.optimize(model, DATA).model.fit(DATA)
    assert (tuned.scores["n"] >= start.scores["n"]).all()


def test_mae_and_a_function_agree_with_the_fit():
    result = ofc.optimize(MODEL, DATA, loss="mae")
    assert result.score == pytest.approx(result.model.fit(DATA).scores["mae"].sum())
    assert result.score < ofc.optimize(MODEL, DATA).model.fit(DATA).scores["mae"].sum()
    own = ofc.optimize(MODEL, DATA, loss=lambda readings, forecasts: np.mean(readings - forecasts))
    assert own.score == pytest.approx(own.model.fit(DATA).scores["bias"].sum())


def test_weights():
    result = ofc.optimize(MODEL, DATA, weights={"1d": 5, 1: 0})
    assert result.score == pytest.approx(result.model.fit(DATA).scores["rmse"] @ [0, 1, 1, 5])
    assert ofc.optimize(MODEL, DATA, weights=[0, 1, 1, 5]).model == result.model


def test_a_subset_of_horizons_still_gives_a_model_for_all():
    result = ofc.optimize(MODEL, DATA, horizons=[6, "24h"])
    factors = result.model.forgetting
    assert factors[1] == factors[6]
    assert min(factors[6], factors[24]) <= factors[12] <= max(factors[6], factors[24])
    assert result.score == pytest.approx(result.model.fit(DATA).score)
    alone = ofc.optimize(MODEL.replace(horizons=[6, 24]), DATA)
    assert f"on horizons 6, 24: {alone.score:.6g}" in repr(result)
    assert result.parameters["Ta__a1"] == pytest.approx(alone.parameters["Ta__a1"])


@pytest.mark.parametrize("time", ["9:00", "09:00", 9, pd.Timestamp("09:00").time()])
def test_only_forecasts_issued_at_one_local_time_are_scored(time):
    data = ofc.simulate_building(days=100, seed=3).between("2025-03-10")  # the clocks change
    result = ofc.optimize(MODEL, data, issued_at=time, score_period="2025-03-15")
    rows = result.model.fit(data).to_long()
    rows = rows[(rows["issued"].dt.hour == 9) & (rows["target"] > "2025-03-15")]
    squares = ((rows["reading"] - rows["forecast"]) ** 2).groupby(rows["horizon"]).mean()
    assert result.score == pytest.approx(np.sqrt(squares).sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score_period": "2030-01-01"}, "nothing to score"),
        ({"score_period": (None, "2025-01-01 05:00")}, "nothing to score at horizon"),
        ({"loss": "mea"}, "Did you mean 'mae'"),
        ({"loss": lambda readings, forecasts: readings}, "one number"),
        ({"loss": lambda readings, forecasts: np.nan}, "not finite"),
        ({"loss": lambda residuals: 1.0}, "two arrays"),
        ({"weights": [1, 2]}, "one for each of the 4"),
        ({"weights": {6: -1}}, "from 0 up"),
        ({"weights": [0, 0, 0, 0]}, "weight 0"),
        ({"horizons": [2]}, "no horizon 2"),
        ({"issued_at": "11:30"}, "No row is at"),
        ({"issued_at": "noon"}, "such as"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"cache": True}, "folder"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.optimize(MODEL, DATA, **options)


def test_a_bad_model_is_named():
    with pytest.raises(ofc.OnlinefcError, match="reversed"):
        MODEL.replace(bounds={"Ta__a1": (0.9, 0.5)})
    with pytest.raises(ofc.OnlinefcError, match="Did you mean 'Ta__a1'"):
        MODEL.replace(bounds={"Ta__a": (0.5, 0.9)})
    with pytest.raises(ofc.OnlinefcError, match="step_optim"):
        ofc.optimize(MODEL.replace(bounds={"day__nharmonics": (1, 4)}), DATA)
    with pytest.raises(ofc.OnlinefcError, match=r"Give its \.model"):
        ofc.optimize(MODEL.fit(DATA), DATA)
    with pytest.raises(ofc.OnlinefcError, match="Only a ForecastModel can be tuned"):
        ofc.optimize(ofc.auto(DATA, "heatload", 3), DATA)
    with pytest.raises(ofc.OnlinefcError, match="input x has no values"):
        ofc.optimize(changed("x", "x"), DATA.to_frame().assign(x=np.nan))
