import numpy as np
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

import onlinefc as ofc
from onlinefc.evaluation.diebold_mariano import diebold_mariano

DATA = ofc.simulate_building(days=60, seed=5)
INPUTS = {"Ta": "lp(Ta, a1=0.93)", "day": "fs(tday/24, nharmonics=4)", "mu": "one()"}
GOOD = ofc.ForecastModel("heatload", INPUTS, [1, 6, 30])
POOR = GOOD.replace(inputs={"mu": "one()"})


def test_scores_are_those_of_the_fits_and_the_best_is_first():
    fits = {"poor": POOR.fit(DATA), "good": GOOD.fit(DATA)}
    result = ofc.compare(fits)
    assert result.best == result.table.index[0] == "good"
    for name, fit in fits.items():
        assert result.table.loc[name, "score"] == pytest.approx(fit.score)
        np.testing.assert_allclose(result.mae[name], fit.scores["mae"])
    assert result.table.loc["poor", "p"] < 0.001 and result.table.loc["poor", "dm"] > 0
    assert (result.test("good", "poor")["dm"] < 0).all()
    assert "naive: day before" in repr(result)


def test_only_common_rows_and_horizons_count():
    early = GOOD.fit(DATA.between(None, "2025-02-20"), "2025-01-05")
    later = ofc.ForecastData(DATA.between("2025-01-20").to_frame(), tz="UTC")
    late = POOR.replace(horizons=[6, 30, 31]).fit(later, "2025-01-05")
    result = ofc.compare(early, late, baselines=False)
    rows = late.residuals[[6, 30]].tz_convert(DATA.tz).reindex(early.residuals.index).notna()
    assert result.n.tolist() == rows.sum().tolist() and list(result.rmse) == ["model 1", "model 2"]
    expected = np.sqrt((early.residuals[[6, 30]].where(rows) ** 2).mean())
    np.testing.assert_allclose(result.rmse["model 1"], expected)


@pytest.mark.parametrize(("delay", "newest", "day"), [(0, 6, 24), (20, 26, 48)])
def test_baselines_use_only_readings_that_are_due(delay, newest, day):
    frame = DATA.to_frame()
    fit = GOOD.fit(ofc.ForecastData(frame, delay={"heatload": delay}))
    rmse = ofc.compare([fit], score_period="2025-02-01").rmse.loc[6]
    for name, lag in [("newest reading", newest), ("day before", day), ("week before", 168)]:
        errors = frame["heatload"].diff(lag)[frame.index > "2025-02-01"]
        assert rmse[f"naive: {name}"] == pytest.approx(np.sqrt((errors**2).mean()))


def test_gaps_and_an_early_period_cost_the_baselines_no_rows():
    frame = DATA.to_frame()
    frame.iloc[500:700:3, 0] = np.nan
    fit = GOOD.fit(frame, "2025-01-03")
    result = ofc.compare(fit)
    assert result.n.tolist() == fit.scores["n"].tolist() and len(result.baselines) == 3


def test_equal_fits_do_not_differ():
    table = ofc.compare(GOOD.fit(DATA), GOOD.fit(DATA), baselines=False).table
    assert table.iloc[1][["worse_by", "dm", "p"]].tolist() == [0, 0, 1]


def test_the_statistic_is_that_of_a_regression_with_newey_west_errors():
    differences = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(0.05, 1, 900))
    oracle = sm.OLS(differences, np.ones(900)).fit(cov_type="HAC", cov_kwds={"maxlags": 47})
    assert diebold_mariano(differences, 24)[0] == pytest.approx(oracle.tvalues[0])


@pytest.mark.parametrize("lead", [1, 24])
def test_equally_good_forecasters_are_told_apart_about_one_time_in_twenty(lead):
    noise = np.random.default_rng(lead).normal(size=(2, 1000, 1200))
    errors = lfilter(np.ones(lead), [1, -0.5], noise)[:, :, 200:]
    p = np.array([diebold_mariano(d, lead)[1] for d in errors[0] ** 2 - errors[1] ** 2])
    assert 0.025 < (p < 0.05).mean() < 0.075


def test_what_cannot_be_compared_is_named():
    fit, frame = GOOD.fit(DATA), DATA.to_frame()
    for other, message in [
        (GOOD, "takes fits"),
        (POOR.replace(output="Taobs").fit(DATA), "different readings"),
        (POOR.fit(ofc.ForecastData(frame[["heatload"]], step="2h")), "different steps"),
        (POOR.replace(horizons=[2]).fit(DATA), "no horizon in common"),
        (POOR.fit(frame.shift(freq="9600h")), "nothing to compare"),
    ]:
        with pytest.raises(ofc.OnlinefcError, match=message):
            ofc.compare(fit, other)
    with pytest.raises(ofc.OnlinefcError, match="Did you mean 'model 1'"):
        ofc.compare(fit).test("model1", "model 1")


def test_a_fit_that_stops_before_the_held_out_rows_is_named():
    split = DATA.index[-200]
    fits = {"short": GOOD.fit(DATA.between(None, split)), "whole": POOR.fit(DATA)}
    for names in (["short", "whole"], ["whole", "short"]):
        with pytest.raises(ofc.OnlinefcError, match="the data of 'short' end at"):
            ofc.compare({name: fits[name] for name in names}, score_period=split)


def test_skill_and_compare_have_the_same_naive_forecast_across_gaps():
    frame = DATA.to_frame()
    frame.loc[np.random.default_rng(0).random(len(frame)) < 0.2, "heatload"] = np.nan
    fit = GOOD.fit(frame)
    rmse = ofc.compare({"good": fit}).rmse
    np.testing.assert_allclose(fit.scores["skill"], 1 - rmse["good"] / rmse["naive: day before"])
