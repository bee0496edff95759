import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import make_smoothing_spline

import onlinefc as ofc


def scatter(n, digits=12, seed=0):
    random = np.random.default_rng(seed)
    x = np.round(random.uniform(0, 10, n), digits)
    return x, 100 + np.sin(x) + random.normal(0, 0.3, n)


def weights(targets, x, bandwidth, kernel):
    apart = np.abs(np.subtract.outer(targets, x))
    sd = 0.3706506 * bandwidth
    return (
        np.exp(-((apart / sd) ** 2) / 2) * (apart <= 4 * sd)
        if kernel == "normal"
        else 1.0 * (apart <= bandwidth / 2)
    )


@pytest.mark.parametrize("kernel", ["normal", "box"])
@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize("bandwidth", [0.23, 1.11, 40])
def test_ksmooth_by_brute_force(kernel, digits, bandwidth):
    x, y = scatter(600, digits)
    fit = ofc.ksmooth(x, y, [bandwidth], kernel)
    others = weights(x, x, bandwidth, kernel) - np.eye(len(x))
    error = np.mean((y - others @ y / others.sum(axis=1)) ** 2)
    assert (fit.cv.item(), fit.loo_mse) == pytest.approx((error, error), rel=1e-9)
    new = np.append(np.linspace(10, 0, 333), [np.nan, 1000])
    w = weights(new[:-2], x, bandwidth, kernel)
    w /= w.sum(axis=1, keepdims=True)
    table = fit.predict(new, interval="confidence")
    np.testing.assert_allclose(table["mean"].iloc[:-2], w @ y, rtol=1e-12)
    np.testing.assert_allclose(
        table["sd"].iloc[:-2], fit.sigma * np.linalg.norm(w, axis=1), rtol=1e-8
    )
    assert table.iloc[-2:].isna().all(axis=None)


def test_a_stray_x_does_not_widen_the_bandwidth():
    x, y = scatter(300)
    plain = ofc.ksmooth(x, y)
    assert plain.bandwidth == plain.cv.idxmin()
    stray = ofc.ksmooth(np.append(x, 9999), np.append(y, 100))
    assert stray.bandwidth == pytest.approx(plain.bandwidth, rel=0.2)


@pytest.mark.parametrize("digits", [1, 12])
def test_spline_against_scipy(digits):
    x, y = scatter(200, digits)
    fit = ofc.smooth_spline(x, y, df=8, all_knots=True)
    assert (fit.df, fit.leverage.sum()) == pytest.approx((8, 8))
    pooled = pd.Series(y).groupby(x).agg(["mean", "size"])
    peer = make_smoothing_spline(
        pooled.index, pooled["mean"], pooled["size"], fit.penalty * np.ptp(x) ** 3
    )
    np.testing.assert_allclose(fit.fitted, peer(x), atol=1e-5)
    for order in (1, 2):
        np.testing.assert_allclose(fit.derivatives(order=order)["x"], peer(x, order), atol=1e-4)
    far = x.max() + 5
    assert fit.predict([far])["mean"].item() == pytest.approx(peer(x.max()) + 5 * peer(x.max(), 1))


def test_gcv_is_least_and_counts_every_tied_row():
    x, y = scatter(300, digits=1)
    fit = ofc.smooth_spline(x, y)
    assert fit.gcv == pytest.approx(fit.rss / 300 / (1 - fit.df / 300) ** 2)
    assert all(ofc.smooth_spline(x, y, fit.df + change).gcv > fit.gcv for change in (-0.1, 0.1))


def test_two_degrees_of_freedom_are_a_line():
    x, y = scatter(100)
    np.testing.assert_allclose(
        ofc.smooth_spline(x, y, df=2).fitted, np.polyval(np.polyfit(x, y, 1), x)
    )


@pytest.mark.parametrize(
    "smoother",
    [ofc.ksmooth, ofc.smooth_spline, lambda x, y: ofc.smooth_spline(x, y, all_knots=True)],
)
def test_many_points_recover_the_curve(smoother):
    x, y = scatter(100_000)
    fit = smoother(x, y)
    assert np.sqrt(np.mean((fit.fitted - 100 - np.sin(x)) ** 2)) < 0.01
    assert fit.leverage.sum() == pytest.approx(fit.df, rel=1e-3)


@pytest.mark.parametrize("smoother", [ofc.ksmooth, ofc.smooth_spline])
def test_times_count_in_hours_and_missing_rows_are_counted(smoother):
    times = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Copenhagen")
    y = pd.Series(np.sin(np.arange(60) / 5) + scatter(60)[1], times, name="load")
    y.iloc[7] = np.nan
    fit, peer = smoother(times, y), smoother(np.arange(60), y.to_numpy())
    assert (fit.dropped, fit.fitted.index.tolist()) == (1, y.dropna().index.tolist())
    np.testing.assert_allclose(fit.predict(times), peer.predict(np.arange(60)))
    assert "load against x" in fit.summary()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: ofc.ksmooth(x, y[1:]), "values"),
        (lambda x, y: ofc.ksmooth(0 * x, y), "constant"),
        (lambda x, y: ofc.ksmooth(x, y, -1), "above 0"),
        (lambda x, y: ofc.ksmooth(x, y, [1e-4]), "no neighbour"),
        (lambda x, y: ofc.ksmooth(x, y, kernel="nromal"), "Did you mean 'normal'"),
        (lambda x, y: ofc.ksmooth(["a", "b"], [1, 2]), "numbers"),
        (lambda x, y: ofc.ksmooth(pd.Series(x), pd.Series(y)[::-1]), "indexes"),
        (lambda x, y: ofc.smooth_spline(x[:3], y[:3]), "too few rows"),
        (lambda x, y: ofc.smooth_spline([], []), "too few rows"),
        (lambda x, y: ofc.smooth_spline(x, y, df=31), "from 2 to 30"),
        (lambda x, y: ofc.smooth_spline(np.eye(3), y), "one column"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        call(*scatter(30))


def test_times_to_predict_at_may_be_text():
    days = pd.date_range("2024-01-01", periods=20)
    fit = ofc.ksmooth(days, np.arange(20.0), "3d")
    assert fit.predict(["2024-01-11"])["mean"]["2024-01-11"] == pytest.approx(10)
