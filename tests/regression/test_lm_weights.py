"""Weights, autocorrelation and totals."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter

import onlinefc as ofc


def table(seed=0, n=300, rho=0.7):
    random = np.random.default_rng(seed)
    x = lfilter([1], [1, -0.8], random.normal(size=n))
    y = 20 + 2 * x + lfilter([1], [1, -rho], random.normal(size=n))
    columns = {"x": x, "z": random.normal(size=n), "w": random.uniform(0.5, 3, n), "y": y}
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=n, freq="D"))


@pytest.mark.parametrize("right", ["x + z", "x - 1"])
def test_weights_against_statsmodels(right):
    frame, new = table(), table(1, 20)
    frame.iloc[[4, 9], 2] = [0, np.nan]
    kept = frame[frame["w"] > 0]
    peer = smf.wls(f"y ~ {right}", kept, weights=kept["w"]).fit()
    for weights in (frame["w"], frame["w"].to_numpy(), "w"):
        fit = ofc.lm(f"y ~ {right}", frame, weights=weights)
        assert (fit.n, fit.dropped) == (298, 2)
        np.testing.assert_allclose(
            fit.coefficients[["estimate", "se"]], np.column_stack([peer.params, peer.bse])
        )
        np.testing.assert_allclose(fit.residuals, peer.resid)
        np.testing.assert_allclose(
            [fit.r2, fit.adj_r2, fit.f, fit.log_likelihood],
            [peer.rsquared, peer.rsquared_adj, peer.fvalue, peer.llf],
        )
    expected = peer.get_prediction(new, weights=new["w"]).summary_frame(0.1)
    np.testing.assert_allclose(fit.predict(new, 90)["lo-90"], expected["obs_ci_lower"])
    assert fit.predict(new[["x", "z"]], 90).notna().all(axis=None)
    assert ("Uncentred R-squared" in fit.summary()) == (right == "x - 1")


def test_weighted_anova_is_the_square_of_t():
    small, large = (ofc.lm(f, table(), weights="w") for f in ("y ~ x", "y ~ x + z"))
    assert ofc.anova(small, large)["f"].item() == pytest.approx(large.coefficients["t"]["z"] ** 2)
    with pytest.raises(ofc.OnlinefcError, match="same weights"):
        ofc.anova(ofc.lm("y ~ x", table()), large)


def test_newey_west_against_statsmodels_in_any_order_of_rows():
    frame = table()
    peer = smf.wls("y ~ x + z", frame, weights=frame["w"]).fit(
        cov_type="HAC", cov_kwds={"maxlags": 7, "use_correction": True}
    )
    fit = ofc.lm("y ~ x + z", frame.sample(frac=1, random_state=0), weights="w", autocorrelated=7)
    np.testing.assert_allclose(fit.covariance, peer.cov_params())
    assert fit.f == pytest.approx(peer.fvalue)
    np.testing.assert_allclose(
        fit.predict(interval="confidence")["sd"].sort_index(), peer.get_prediction().se_mean
    )
    with pytest.raises(ofc.OnlinefcError, match="independent"):
        ofc.anova(fit)


def test_intervals_cover_when_errors_are_autocorrelated():
    slopes, totals = [], []
    for seed in range(100):
        frame = table(seed, 1000)
        fit = ofc.lm("y ~ x", frame[:700], autocorrelated=True)
        low, high = fit.confint(90).loc["x"]
        slopes.append(low < 2 < high)
        total = ofc.lm("y ~ x", frame[:700]).predict_total(frame[700:], 90)
        totals.append(total["lo-90"] < frame["y"][700:].sum() < total["hi-90"])
    # Taken as independent, the errors would give about 60% and 50%.
    assert 0.8 <= np.mean(slopes) <= 0.97
    assert 0.8 <= np.mean(totals) <= 0.97


def test_cv_rmse_and_nmbe():
    frame = pd.DataFrame({"x": [1, 1, 2], "y": [3.0, 1, 1]})
    fit = ofc.lm("y ~ x - 1", frame)  # the slope is 1, and the errors are 2, 0 and -1
    assert fit.cv_rmse == pytest.approx((5 / 2) ** 0.5 / (5 / 3))
    assert fit.nmbe == pytest.approx(1 / (2 * 5 / 3))
    assert fit.predict_total()["mean"] == pytest.approx(4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "x"}, "negative"),
        ({"weights": [1, 2]}, "each of the 300 rows"),
        ({"weights": pd.Series(np.ones(300))}, "index"),
        ({"weights": "0 * w"}, "too few rows"),
        ({"autocorrelated": "yes"}, "count of rows"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.lm("y ~ x", table(), **options)


def test_a_total_refuses_rows_without_inputs():
    with pytest.raises(ofc.OnlinefcError, match="1 of the 2 rows"):
        ofc.lm("y ~ x", table()).predict_total({"x": [1, np.nan]})
