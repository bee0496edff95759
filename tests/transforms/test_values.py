import numpy as np
import pandas as pd
import pytest
from oracles import building
from scipy.interpolate import BSpline

import onlinefc as ofc


def transform(expression, frame, horizon=1, **options):
    model = ofc.ForecastModel("y", {"u": expression}, [horizon])
    return model.transform(ofc.ForecastData(frame, **options), horizon)


def test_each_kind_of_variable_is_read_at_its_own_row():
    frame = building(50, horizons=3)
    np.testing.assert_array_equal(transform("Ta", frame, 3)["u"], frame["Ta"])
    np.testing.assert_array_equal(transform("F", frame, 3)["u"], frame["F.k3"])
    ahead = transform("Ta", frame, 3, known_ahead=["Ta"])
    np.testing.assert_array_equal(ahead["u"], frame["Ta"].shift(-3))


def test_lp_keeps_its_state_across_a_gap():
    frame = building(60)
    frame.iloc[20:30, 1] = np.nan
    expected = frame["Ta"].dropna().ewm(alpha=0.1, adjust=False).mean().reindex(frame.index)
    np.testing.assert_allclose(transform("lp(Ta, 0.9)", frame)["u"], expected)


def test_lp_of_a_known_ahead_variable_starts_at_the_first_row():
    frame = building(60)
    expected = frame["Ta"].ewm(alpha=0.1, adjust=False).mean().shift(-4)
    np.testing.assert_allclose(transform("lp(Ta, 0.9)", frame, 4, known_ahead="Ta")["u"], expected)


def test_lp_is_the_same_in_every_lane_of_many_horizons():
    frame = building(200, horizons=15)
    frame.iloc[50:70, 2:] = np.nan
    model = ofc.ForecastModel("y", {"u": "lp(F, 0.8)", "mu": "one()"}, 15)
    together = model.fit(frame).forecasts
    for k in (1, 12, 15):
        np.testing.assert_allclose(together[k], model.replace(horizons=[k]).fit(frame).forecasts[k])


@pytest.mark.parametrize(("horizon", "back"), [(1, 23), (24, 0), (25, 23), (30, 18)])
def test_persistence_is_a_whole_number_of_periods_before_the_target(horizon, back):
    frame = building(100)
    found = transform("persistence('1d')", frame, horizon)["u"]
    np.testing.assert_array_equal(found, frame["y"].shift(back))


def test_lags_count_back_from_the_newest_row_that_is_due():
    frame = building(200)
    late = {"delay": {"y": "48h", "Ta": "90min"}}
    np.testing.assert_array_equal(transform("AR(1)", frame, **late)["u.lag1"], frame["y"].shift(49))
    np.testing.assert_array_equal(
        transform("lag(Ta, 1)", frame, **late)["u.lag1"], frame["Ta"].shift(3)
    )
    found = transform("persistence(24)", frame, 2, **late)["u"]
    np.testing.assert_array_equal(found, frame["y"].shift(70))


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_a_spline_goes_on_straight_past_its_boundary(degree):
    x = np.linspace(-5, 15, 81)
    call = f"bspline(x, knots=[2, 7], Boundary.knots=[0, 10], degree={degree}, intercept=TRUE)"
    basis = BSpline([0] * (degree + 1) + [2, 7] + [10] * (degree + 1), np.eye(degree + 3), degree)
    inside = x.clip(0, 10)
    expected = basis(inside) + (x - inside)[:, None] * basis.derivative()(inside)
    np.testing.assert_allclose(transform(call, building(81).assign(x=x)), expected, atol=1e-12)


def test_a_periodic_spline_repeats():
    frame = building(72).assign(x=np.arange(72) - 24.0)
    table = transform("pbspline(x, df=5, Boundary.knots=[0, 24], intercept=TRUE)", frame).to_numpy()
    np.testing.assert_allclose(table[:48], table[24:], atol=1e-12)
    np.testing.assert_allclose(table.sum(axis=1), 1)


@pytest.mark.parametrize("x", [np.zeros(300), np.maximum(0, np.sin(np.arange(300) / 3) - 0.5)])
def test_a_spline_of_a_variable_that_is_mostly_one_value_does_no_harm(x):
    model = ofc.ForecastModel("y", {"s": "bspline(x, df=6)", "mu": "one()"}, 1)
    plain = model.replace(inputs={"mu": "one()"})
    frame = building(300).assign(x=x)
    assert model.fit(frame).score < 1.1 * plain.fit(frame).score


def test_knots_are_shared_by_all_horizons_and_frozen_in_the_fit():
    frame = building(300, horizons=3)
    fit = ofc.ForecastModel("y", {"s": "bspline(F, df=4)", "mu": "one()"}, 3).fit(frame)
    median = float(np.median(frame.filter(like="F.")))
    assert f"knots=[{median:.6f}"[:-1] in fit.model.inputs["s"]


def test_a_level_that_the_fit_never_saw_is_still_learnt():
    frame = building(2000)
    frame.loc["2021-03":, "y"] += 5
    inputs = {"month": "factor(month)", "Ta": "Ta", "day": "fs(tday/24, 1)", "mu": "one()"}
    model = ofc.ForecastModel("y", inputs, 1).freeze(frame[:1000])
    assert model.fit(frame).residuals.iloc[-200:].abs().mean(axis=None) < 0.4


def test_the_calendar_follows_the_local_clock():
    index = pd.date_range("2026-03-27", "2026-04-07", freq="h", tz="Europe/Copenhagen")
    frame, target = pd.DataFrame({"y": 1.0}, index), index + pd.Timedelta(hours=2)
    easter = target.strftime("%m-%d").isin(["04-02", "04-03", "04-05", "04-06"])
    for name, expected in {
        "tday": target.hour,
        "tweek": target.day_of_week * 24 + target.hour,
        "tyear": target.day_of_year - 1 + target.hour / 24,
        "elapsed": np.arange(len(index)) + 2,
        "month": target.month,
        "weekday": target.day_of_week,
        "weekend": target.day_of_week >= 5,
        "holiday": easter,
        "workday": (target.day_of_week < 5) & ~easter,
    }.items():
        np.testing.assert_allclose(transform(name, frame, 2, country="DK")["u"], expected)
    assert not transform("holiday", frame)["u"].any()
    assert (transform("holiday", frame.assign(holiday=7), country="DK")["u"] == 7).all()


def test_a_day_that_was_resampled_has_the_calendar_of_the_day_that_it_covers():
    frame = building(24 * 21, start="2026-01-05 01:00")
    frame["open"] = (frame.index - pd.Timedelta(hours=1)).day_of_week < 5
    options = {"step": "1d", "known_ahead": ["open"]}
    assert not transform("workday - open", frame, **options)["u"].dropna().any()


@pytest.mark.parametrize("step", ["15min", "1h", "3h"])
@pytest.mark.parametrize("x", ["tday", "tweek", "weekday"])
def test_a_fourier_series_needs_its_period(step, x):
    times = pd.date_range("2026-02-01 00:30", periods=400, freq=step)
    frame = pd.DataFrame({"y": np.sin(np.arange(400))}, times)
    with pytest.raises(ofc.OnlinefcError, match="divide x by its period"):
        ofc.ForecastModel("y", {"d": f"fs({x}, nharmonics=2)"}, 3).fit(frame)
    assert ofc.ForecastModel("y", {"d": f"fs({x}/24, nharmonics=2)"}, 3).fit(frame).score > 0


def test_a_pattern_within_the_hour():
    frame = pd.DataFrame({"y": 1.0}, pd.date_range("2026-02-01", periods=50, freq="15min"))
    waves = transform("fs(tday %% 1, nharmonics=1)", frame)
    np.testing.assert_allclose(waves.iloc[:4, 0], [1, 0, -1, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("in_r", "ours"),
    [
        ("bspline(tday, df=4, bknots=c(0,24), periodic=TRUE)", "pbspline(tday, 4, bknots=[0, 24])"),
        ("bspline(Ta, df=5, periodic=FALSE)", "bspline(Ta, 5)"),
        ("bspline(Ta, c(-9, 30), TRUE, 6)", "bspline(Ta, 6, intercept=TRUE, bknots=[-9, 30])"),
        ("bspline(Ta, NA, FALSE, NULL, c(4, 6), 2)", "bspline(Ta, knots=[4, 6], degree=2)"),
        ("bspline(X=Ta, c(-9, 30), df=5)", "bspline(Ta, df=5, bknots=[-9, 30])"),
        ("bspline(Ta, bknots=c(-9, 30), Boundary.knots=NA)", "bspline(Ta, bknots=[-9, 30])"),
        ("pbspline(tday, c(min=0, max=24), df=4)", "pbspline(tday, df=4, bknots=[0, 24])"),
        ("lp(Ta, a1=0.9, usestate=FALSE)", "lp(Ta, 0.9)"),
        ("lp(Ta, 0.9, TRUE)", "lp(Ta, 0.9)"),
        ("AR(c(now=0, before=1))", "AR([0, 1])"),
    ],
)
def test_r_arguments_paste(in_r, ours):
    frame = building(100)
    pd.testing.assert_frame_equal(transform(in_r, frame), transform(ours, frame))


@pytest.mark.parametrize(
    ("expression", "horizons", "cause"),
    [
        ('factor("week")', 1, "takes a column"),
        ('Ta == "\ud800"', 1, "no character"),
        ("lp(Ta, 0.9, usestate=0.5)", 1, "usestate must be"),
        ("lag(Ta * fs(tday/24, 5), 100000)", 200, "limit for their product"),
    ],
)
def test_odd_expressions_name_their_cause(expression, horizons, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        ofc.ForecastModel("y", {"u": expression}, horizons).fit(building(300))


def test_a_kernels_unnamed_argument_is_a_parameter():
    model = ofc.ForecastModel("y", {"k": "kernel(gaussian(Ta, 2), rank=4)"}, 1)
    assert model.parameters["k__rho"] == 2
    assert model.with_parameters({"k__rho": 3}).inputs["k"] == "kernel(gaussian(Ta, 3), rank=4)"
