import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import onlinefc as ofc
from onlinefc.regression.process import specification
from onlinefc.regression.process.structured import StructuredSolution


def table(n, seed=0):
    """Unsorted, uneven times with ties."""
    random = np.random.default_rng(seed)
    t = np.round(random.uniform(0, n, n), 1)
    frame = pd.DataFrame(
        {
            "t": t,
            "hour": np.floor(t) % 24,
            "on": random.integers(0, 2, n),
            "x": random.normal(size=n),
        }
    )
    signal = np.sin(t / 30) + np.cos(frame["hour"] * np.pi / 12) + 0.3 * np.tanh(frame["x"])
    return frame.assign(y=signal + random.normal(0, 0.3, n))


def test_against_scikit_learn():
    frame, new = table(80), table(20, seed=1)
    components = {"day": "periodic(t, period=24) * expquad(t)", "rough": "matern32(t)"}
    fit = ofc.gp("y", frame, components, mean=0)
    p = fit.parameters
    assert "day__eta_2" not in p
    kernel = (
        p["day__eta"] ** 2
        * sk.ExpSineSquared(p["day__ell"], 24, periodicity_bounds="fixed")
        * sk.RBF(p["day__ell_2"])
    )
    kernel += p["rough__eta"] ** 2 * sk.Matern(p["rough__ell"], nu=1.5) + sk.WhiteKernel(
        fit.sigma**2
    )
    peer = GaussianProcessRegressor(kernel, alpha=1e-6, optimizer=None).fit(
        frame[["t"]], frame["y"]
    )
    value, gradient = peer.log_marginal_likelihood(peer.kernel_.theta, eval_gradient=True)
    assert fit.log_likelihood == fit.log_posterior == pytest.approx(value)
    assert np.abs(gradient).max() < 2e-3
    np.testing.assert_allclose(
        fit.predict(new).T, peer.predict(new[["t"]], return_std=True), atol=1e-8
    )
    np.testing.assert_allclose(fit.fitted, fit.predict()["mean"], atol=1e-8)


STRUCTURES = [
    {"a": "matern52(hour)", "b": "expquad(t)", "c": "matern32(t)"},
    {"a": "equality(on) * periodic(hour, period=24)", "b": "gaussian(t) + matern52(t)"},
    {"a": "periodic(hour, period=24)", "b": "linear(on)"},
    {"b": "matern52(t)"},
]


@pytest.mark.parametrize("components", STRUCTURES)
def test_the_linear_time_solver_equals_the_dense_one(components, monkeypatch):
    frame, new = table(320), table(400, seed=1)[:40]
    new.iloc[:3] = frame.iloc[:3]
    fast = ofc.gp("y", frame, components)
    assert isinstance(fast._solution, StructuredSolution)
    monkeypatch.setattr(specification, "_SMALL", 1000)
    dense = ofc.gp("y", frame, fast.components, sigma=fast.sigma)
    assert not isinstance(dense._solution, StructuredSolution)
    assert fast.log_likelihood == pytest.approx(dense.log_likelihood, abs=1e-7)
    free = fast._posterior.free
    for ours, theirs in zip(
        *(fit._posterior.solve(fit._kernels, 0.7).gradient(free) for fit in (fast, dense)),
        strict=True,
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-7)
    for chosen in [None, *components]:
        np.testing.assert_allclose(
            *(fit.predict(new, components=chosen) for fit in (fast, dense)), atol=1e-8
        )
    np.testing.assert_allclose(
        fast.sample(new[:5], seed=1), dense.sample(new[:5], seed=1), atol=1e-5
    )


@pytest.mark.parametrize("components", STRUCTURES)
def test_the_information_matrix_against_dense_algebra(components):
    fit = ofc.gp("y", table(320), components)
    free, kernels, weights = fit._posterior.free, fit._kernels, fit._solution.weights

    def covariance(parameter, factor):
        sigma, own = fit.sigma * factor, kernels
        if parameter.name != "sigma":
            sigma, own = fit.sigma, kernels.with_values({parameter: kernels[parameter] * factor})
        return own.between(fit._points, fit._points).total() + sigma**2 * np.eye(320)

    pulls = np.array([(covariance(p, 1.001) - covariance(p, 0.999)) @ weights / 2e-3 for p in free])
    expected = pulls @ np.linalg.solve(covariance(free[0], 1), pulls.T) / 2
    found = fit._solution.information(free, fit.sigma)
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=0.01)


@pytest.mark.parametrize("ell", [5, 100, 3000])
def test_a_smooth_curve_far_above_its_noise_is_solved_accurately(ell, monkeypatch):
    frame = table(400).assign(y=lambda f: np.sin(f["t"] / 200) + 0.01 * f["x"])
    components = {"a": f"expquad(t, ell={ell}, eta=10)"}
    fast = ofc.gp("y", frame, components, sigma=0.01)
    monkeypatch.setattr(specification, "_SMALL", 1000)
    dense = ofc.gp("y", frame, components, sigma=0.01)
    assert fast.log_likelihood == pytest.approx(dense.log_likelihood, abs=0.01)
    np.testing.assert_allclose(fast.predict(), dense.predict(), atol=1e-5)


@pytest.mark.parametrize(("ell", "interpolated"), [(1, True), (0.02, False)])
def test_a_curve_is_interpolated_only_where_that_is_accurate(ell, interpolated, monkeypatch):
    frame, new = table(700), table(50, seed=1) * 1.5
    components = {"a": f"matern52(x, ell={ell}, eta=0.3)", "b": "matern32(elapsed, ell=9, eta=1)"}
    frame["elapsed"], new["elapsed"] = np.arange(700), np.arange(680, 730)
    exact = ofc.gp("y", frame, components, sigma=0.3)
    monkeypatch.setattr(specification, "_LARGE", 500)
    fit = ofc.gp("y", frame, components, sigma=0.3)
    assert isinstance(fit._solution, StructuredSolution) == interpolated
    np.testing.assert_allclose(fit.predict(new), exact.predict(new), atol=1e-4)


def test_the_gradient_with_priors_matches_finite_differences():
    priors = {"b__ell": stats.gamma(4, scale=10), "sigma": stats.halfnorm(scale=0.2)}
    fit = ofc.gp("y", table(60), STRUCTURES[0], priors)
    expected = sum(prior.logpdf(fit.parameters[name]) for name, prior in priors.items())
    assert fit.log_posterior - fit.log_likelihood == pytest.approx(expected)
    posterior = fit._posterior
    kernels = fit._kernels.with_values(dict.fromkeys(posterior.free[:-1], 1.5))

    def height(parameter, nudge):
        if parameter.name == "sigma":
            return posterior.evaluate(kernels, 0.5 * np.exp(nudge))[0]
        return posterior.evaluate(kernels.with_values({parameter: 1.5 * np.exp(nudge)}), 0.5)[0]

    slopes = [(height(p, 1e-5) - height(p, -1e-5)) / 2e-5 for p in posterior.free]
    np.testing.assert_allclose(posterior.evaluate(kernels, 0.5)[1], slopes, atol=1e-6)


def test_vague_priors_change_little():
    frame, components = table(400), {"a": "expquad(t)"}
    vague = dict.fromkeys(["a__ell", "a__eta", "sigma"], stats.halfnorm(scale=1e6))
    expected = ofc.gp("y", frame, components).parameters
    assert ofc.gp("y", frame, components, vague).parameters == pytest.approx(expected, rel=1e-3)


def test_a_prior_with_bounds_holds():
    fit = ofc.gp("y", table(60), {"a": "expquad(t)"}, {"a__ell": stats.uniform(40, 10)})
    assert 40 <= fit.parameters["a__ell"] <= 50
    assert np.isfinite(fit.log_posterior)


@pytest.mark.parametrize("unit", [1e-6, 3e4])
def test_raw_units_need_no_help_and_intervals_cover(unit):
    frame = table(900)
    frame = frame.assign(y=unit * (frame["y"] + 50), t=3600 * frame["t"] + 1.7e9)
    fit = ofc.gp("y", frame[:500], {"day": "gaussian(hour)", "trend": "expquad(t)"})
    assert fit.sigma / unit == pytest.approx(0.35, rel=0.1)
    found = fit.predict(frame[500:], level=90)
    assert 0.85 < frame["y"][500:].between(found["lo-90"], found["hi-90"]).mean() < 0.95
    parts = sum(
        fit.predict(frame[500:], components=[name])["mean"] - fit.mean for name in fit.components
    )
    np.testing.assert_allclose(parts + fit.mean, found["mean"])


def test_a_period_is_found():
    fit = ofc.gp("y", table(200), {"day": "periodic(t)", "trend": "expquad(t)"})
    assert fit.parameters["day__period"] == pytest.approx(24, rel=0.01)


def test_samples_have_the_predicted_moments():
    fit = ofc.gp("y", table(50), {"a": "matern52(t)"})
    new = pd.DataFrame({"t": [3.0, np.nan, 3.01, 70.0]})
    draws, expected = fit.sample(new, 20_000, seed=0), fit.predict(new, interval="confidence")
    np.testing.assert_allclose(draws.mean(axis=1), expected["mean"], atol=0.02)
    np.testing.assert_allclose(draws.std(axis=1), expected["sd"], rtol=0.03)
    assert draws.iloc[0].corr(draws.iloc[2]) > 0.99
    assert fit.sample().shape == (50, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"a__el": stats.gamma(2)}}, "Did you mean 'a__ell'"),
        ({"priors": {"a__ell": stats.gamma}}, "parameters given"),
        ({"priors": {"a__ell": 3}}, "distribution"),
        ({"start": {"a__ell": -1}}, "above 0"),
        ({"start": {"sigma": 1}, "sigma": 1}, "fixed"),
        ({"mean": "linear"}, "'constant' or a number"),
        ({"components": {}}, "components"),
        ({"components": {"a": "t"}}, "Expected a kernel"),
        ({"components": {"a": "expquad(tweek)"}}, "DatetimeIndex"),
        ({"frame": table(2)}, "too few rows"),
        ({"frame": table(20_000), "components": {"a": "expquad(t, x)"}}, "limit is 8 GB"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.gp("y", **{"frame": table(30), "components": {"a": "expquad(t)"}} | options)
