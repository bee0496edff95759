import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.stattools import durbin_watson

import onlinefc as ofc
from onlinefc.expressions.formula import parse_formula


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    n = 120
    table = pd.DataFrame(
        {"a": random.normal(size=n), "b": random.uniform(1, 2, n), "k": random.integers(8, 12, n)},
        pd.date_range("2024-03-28", periods=n, freq="h", tz="Europe/Copenhagen"),
    )
    table["mode"] = random.choice(["on", "off", "eco"], n)
    return table.assign(y=table["a"] + table["k"] + (table["mode"] == "on") + random.normal(size=n))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y ~ a:b + c + a", "y ~ c + a + a:b"),
        ("y ~ (a + b + c)^2 - b:a", "y ~ a + b + c + a:c + b:c"),
        ("y ~ -1 + a", "y ~ a - 1"),
        ("y ~ 0 + a + a", "y ~ a - 1"),
        ("log(y) ~ a*(b > 1)", "log(y) ~ a + (b > 1) + a:(b > 1)"),
        ("y ~ 1", "y ~ 1"),
    ],
)
def test_formulas_expand_as_in_r(text, expected):
    assert str(parse_formula(text)) == expected


@pytest.mark.parametrize(
    "right",
    [
        "a * b",
        "a + I(a * b) - 1",
        "mode * factor(k)",
        "mode + factor(k) - 1",
        "a:mode",
        "a * mode",
        "a + a:mode",
        "mode:factor(k)",
        "mode + mode:factor(k)",
    ],
)
def test_against_statsmodels(frame, right):
    frame.iloc[[3, 50], -1] = np.nan
    fit = ofc.lm(f"y ~ {right}", frame)
    peer = smf.ols(f"y ~ {right.replace('factor', 'C')}", frame).fit()
    influence = peer.get_influence()
    assert (fit.n, fit.dropped, fit.df_residual) == (118, 2, peer.df_resid)
    pd.testing.assert_series_equal(fit.fitted, peer.fittedvalues, check_names=False)
    np.testing.assert_allclose(fit.leverage, influence.hat_matrix_diag)
    np.testing.assert_allclose(fit.cooks_distance, influence.cooks_distance[0])
    assert fit.loo_mse == pytest.approx(np.mean(influence.resid_press**2))
    assert (fit.aic, fit.durbin_watson) == pytest.approx((peer.aic + 2, durbin_watson(peer.resid)))
    if right != "mode + factor(k) - 1":  # R does not centre a model that has no intercept term
        assert (fit.r2, fit.adj_r2, fit.f) == pytest.approx(
            (peer.rsquared, peer.rsquared_adj, peer.fvalue)
        )
    if right != "mode:factor(k)":
        np.testing.assert_allclose(np.sort(fit.coefficients["p"]), np.sort(peer.pvalues))
    theirs = peer.get_prediction(frame[:9]).summary_frame(alpha=0.2)
    np.testing.assert_allclose(fit.predict(frame[:9], 80)["hi-80"], theirs["obs_ci_upper"])
    np.testing.assert_allclose(
        fit.predict(frame[:9], [80], "confidence")["lo-80"], theirs["mean_ci_lower"]
    )


def test_anova_against_statsmodels(frame):
    formulas = ["y ~ mode", "y ~ mode + a", "y ~ mode * a + b"]
    fits, peers = [ofc.lm(f, frame) for f in formulas], [smf.ols(f, frame).fit() for f in formulas]
    np.testing.assert_allclose(ofc.anova(*fits)["f"], anova_lm(*peers)["F"][1:])
    np.testing.assert_allclose(ofc.anova(*fits[1:])["p"], anova_lm(*peers[1:])["Pr(>F)"][1:])
    np.testing.assert_allclose(ofc.anova(fits[1])["f"], anova_lm(peers[1])["F"][:-1])
    np.testing.assert_allclose(ofc.anova(*fits), ofc.anova(*reversed(fits)))
    with pytest.raises(ofc.OnlinefcError, match="not nested"):
        ofc.anova(ofc.lm("y ~ k", frame), fits[2])
    with pytest.raises(ofc.OnlinefcError, match="same rows"):
        ofc.anova(ofc.lm("y ~ mode", frame[1:]), fits[2])


def test_a_dot_is_the_other_columns(frame):
    assert ofc.lm("y ~ . - k", frame).formula == "y ~ a + b + mode"
    found = ofc.step_kspm("y ~ .", frame, criterion="bic")
    assert found.selected == ["a", "k", "mode"]


def test_many_rows_with_a_large_offset():
    random = np.random.default_rng(1)
    t = np.arange(50_000.0)
    y = 1e-3 * t + random.normal(size=len(t))
    fit = ofc.lm("y ~ t", pd.DataFrame({"t": t + 1.7e9, "y": y}))
    assert fit.coefficients.loc["t", "estimate"] == pytest.approx(np.polyfit(t, y, 1)[0], rel=1e-9)


def test_new_rows_are_read_as_the_fitted_ones_were(frame):
    fit = ofc.lm("y ~ bspline(b, df=4) + mode + elapsed + fs(tday/24, nharmonics=1)", frame)
    new = frame[-5:].drop(columns="y").tz_convert("UTC")
    table = fit.predict(new)
    assert table.index.equals(new.index)
    np.testing.assert_allclose(table["mean"], fit.fitted[-5:])
    new.iloc[2, 1] = np.nan
    assert fit.predict(new, 95).isna().all(axis=1).tolist() == [False, False, True, False, False]
    assert fit.predict(new[:0]).empty


def test_a_fitted_column_is_never_replaced_by_the_calendar(frame):
    fit = ofc.lm("y ~ holiday", frame.assign(holiday=frame["k"] == 8))
    with pytest.raises(ofc.OnlinefcError, match="Unknown column 'holiday'"):
        fit.predict(frame)


def test_a_filter_carries_on_into_the_rows_that_follow(frame):
    fit = ofc.lm("y ~ lp(a, a1=0.9)", frame[:100])
    np.testing.assert_allclose(fit.predict(frame[100:]), fit.predict(frame)[100:])


def test_kernel_features_of_more_rank_than_the_data_has(frame):
    fit = ofc.lm("y ~ kernel(gaussian(a), rank=30)", frame)
    assert 5 < fit.df < 31
    np.testing.assert_allclose(fit.predict(frame)["mean"], fit.fitted)


def test_a_days_total_has_that_days_calendar():
    hours = pd.date_range("2024-01-01 01:00", periods=24 * 28, freq="h", tz="UTC")
    load = ((hours - pd.Timedelta("1h")).day_of_week >= 5) + np.random.default_rng(0).normal(
        0, 0.01, len(hours)
    )
    days = ofc.ForecastData(pd.DataFrame({"load": load}, hours), step="1d")
    assert ofc.lm("load ~ weekend", days).r2 > 0.99


def test_categories_keep_their_order_and_are_factors(frame):
    table = frame.assign(
        mode=pd.Categorical(frame["mode"], ["on", "unused", "off", "eco"]),
        k=frame["k"].astype("category"),
    )
    fit = ofc.lm("y ~ mode + k", table)
    assert list(fit.coefficients.index[1:]) == ["modeoff", "modeeco", "k9", "k10", "k11"]
    np.testing.assert_allclose(fit.predict(frame.astype({"k": float}))["mean"], fit.fitted)


def test_a_level_seen_only_in_dropped_rows_is_no_column(frame):
    frame.loc[frame["k"] == 8, "y"] = np.nan
    fit = ofc.lm("y ~ factor(k)", frame)
    assert list(fit.coefficients.index[1:]) == ["factor(k)10", "factor(k)11"]
    assert f"{fit.dropped} dropped" in fit.summary()
    with pytest.raises(ofc.OnlinefcError, match="level '8'"):
        fit.predict(frame)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + b + I(a - 2*b)", r"'I\(a - 2 \* b\)' is aliased.* a, b"),
        ("y ~ a + flat", "'flat' is constant"),
        ("y ~ factor(flat)", "constant"),
        ("flat ~ a", "constant"),
        ("y ~ factor(a)", "too few rows"),
        ("y ~ a + empty", "'empty' is empty"),
        ("y ~ mdoe", "Did you mean 'mode'"),
        ("y ~ when", "times"),
        ("mode ~ a", "text"),
        ("y ~ a^2", r"I\(…\)"),
        ("y ~ a - b", r"I\(a - b\)"),
        ("y ~ AR([1])", "ForecastModel"),
        ("y ~ persistence(24)", "ForecastModel"),
        ("y ~ gaussian(a)", "kspm"),
        ("y + a", "response ~ terms"),
        ("y ~ y + a", "response"),
        ("y ~ 0", "no terms"),
    ],
)
def test_mistakes(frame, formula, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.lm(formula, frame.assign(flat=0.1, empty=np.nan, when=frame.index))


@pytest.mark.parametrize("options", [{"level": 0.95}, {"level": "95"}, {"interval": "credible"}])
def test_mistakes_in_predict(frame, options):
    with pytest.raises(ofc.OnlinefcError, match=next(iter(options))):
        ofc.lm("y ~ a", frame).predict(**options)
