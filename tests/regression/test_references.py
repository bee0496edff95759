"""Every case recorded from R and PyMC."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import onlinefc as ofc


def close(actual, expected, tolerance, rows=None):
    """Equal to a share of the largest entry."""
    expected = np.array(expected, dtype=float)
    actual = np.asarray(actual, dtype=float)
    size = np.nanmax(np.abs(expected))
    np.testing.assert_allclose(
        actual[:rows] if rows else actual, expected, rtol=0, atol=tolerance * size
    )


@pytest.fixture(scope="module")
def load(shared):
    def read(reference, name):
        cases = json.loads((shared / "reference" / f"{reference}.json").read_text())
        case = cases["cases"][name] | {"file": cases}
        return case, pd.read_csv(shared / "data" / case["data"])

    return read


def derived(frame, settings):
    if "Quarter" in frame:
        quarter = frame["Quarter"]
        return frame.assign(Winter=quarter.isin([1, 4]), Q4=quarter == 4, Q2=quarter == 2)
    if "Bill" in frame:
        frame = frame.assign(
            resids=ofc.lm("Bill ~ Days + Estimate + Guestwks + Time", frame).residuals
        )
    if "harmonic_origin" not in settings:
        return frame
    a = (frame["Time"] - settings["harmonic_origin"]) * 2 * 3.1415927 / 12
    return frame.assign(
        SinTime=np.sin(a), CosTime=np.cos(a), Sin2Time=np.sin(2 * a), Cos2Time=np.cos(2 * a)
    )


def fit_lm(load, name):
    case, frame = load("lm", name)
    return case, ofc.lm(case["settings"]["formula"], derived(frame, case["settings"]))


def check_coefficients(fit, expected, tolerance):
    table = fit.coefficients.join(fit.confint().set_axis(["lwr", "upr"], axis=1))
    assert list(table.index) == expected["names"]
    for column in table:
        close(table[column], expected[column], tolerance * (100 if column == "p" else 1))


LM = [f"ski_lm{i}" for i in (1, 2, 3)] + [
    f"electricity_lm{i}" for i in [*"123456", "6_first_harmonic"]
]


@pytest.mark.parametrize("name", LM)
def test_lm(load, name):
    case, fit = fit_lm(load, name)
    peer = case["peer"]
    check_coefficients(fit, peer["coefficients"], 1e-10)
    names = "n sigma df_residual rss r2 adj_r2 f f_p log_likelihood aic bic extract_aic"
    for key in [*names.split(), "fitted", "leverage", "cooks_distance", "standardized_residuals"]:
        if key in peer:
            close(getattr(fit, key), peer[key], 1e-10)
    if "new_data" in case["settings"]:
        new = derived(pd.DataFrame(case["settings"]["new_data"]), case["settings"])
        for interval in ("confidence", "prediction"):
            table = fit.predict(new, 95, interval)
            for ours, theirs in {"mean": "fit", "lo-95": "lwr", "hi-95": "upr"}.items():
                close(table[ours], peer[f"new_{interval}"][theirs], 1e-10)
        table = ofc.anova(fit)
        assert list(table.index) == peer["sequential_anova"]["terms"]
        for column in table:
            close(table[column], peer["sequential_anova"][column], 1e-10)


@pytest.mark.parametrize(
    "name", ["ski_anova_lm2_lm3", "electricity_anova_lm4_lm5", "electricity_anova_joint"]
)
def test_anova(load, name):
    case, _ = load("lm", name)
    table = ofc.anova(*(fit_lm(load, case["settings"][role])[1] for role in ("reduced", "full")))
    for column in ("df", "sum_sq", "f", "p"):
        close(table[column].item(), case["peer"][column], 1e-10)


def daily_gram(a, b):
    return np.exp(
        -8
        * np.sin(np.pi * np.subtract.outer(*(t["hour.num"].to_numpy() for t in (a, b))) / 24) ** 2
    )


def kernel_formula(settings, rho=None):
    calls = []
    for kernel in settings["kernels"]:
        values = {key: kernel[key] for key in ("rho", "gamma", "d", "scale") if key in kernel}
        if values.get("rho") == "estimate":
            values["rho"] = rho
        arguments = [
            *kernel.get("variables", ["K"]),
            *(f"{k}={v}" for k, v in values.items() if v is not None),
        ]
        calls.append(f"{kernel['function']}({', '.join(arguments)})")
    return f"{settings['response']} ~ {' + '.join([*settings['linear'], ' * '.join(calls)])}"


SMALL = "gaussian gaussian_unscaled linear polynomial sigmoid inverse_quadratic equality gram"
KSPM = [f"csm_fit{i}" for i in "1234"] + [f"energy_fit{i}" for i in "123"]
KSPM += [f"small_{name}" for name in SMALL.split()]


@pytest.mark.parametrize("name", KSPM)
def test_kspm_at_the_peers_penalty(load, name):
    case, frame = load("kspm", name)
    peer, corrected, rows = case["peer"], case["corrected"], case["rows_reported"]
    right = peer | corrected
    train = frame.iloc[slice(*case["train_rows"])]
    formula = kernel_formula(case["settings"], peer.get("rho"))
    fit = ofc.kspm(formula, train, penalty=peer["lambda"], grams={"K": daily_gram})
    tolerance = 1e-6
    check_coefficients(fit, peer["coefficients"], 2e-4 if name == "energy_fit3" else tolerance)
    for key in ("n", "loo_mse", "sigma", "rss", "r2", "adj_r2"):
        close(getattr(fit, key), peer[key], tolerance)
    close(fit.df_residual, peer["edf"], tolerance)
    close(fit.extract_aic, peer["aic"], tolerance)
    close(fit.aicc - fit.aic + fit.extract_aic, peer["aicc"], tolerance)
    close(fit.bic - fit.aic + fit.extract_aic + 2 - math.log(fit.n), peer["bic"], tolerance)
    for key in ("fitted", "leverage", "cooks_distance", "standardized_residuals"):
        close(getattr(fit, key), peer[key], tolerance, rows)
    close(fit.alpha.iloc[:rows].T, list(peer["alpha"].values()), tolerance)
    for variable, slopes in (right.get("derivatives") or {}).items():
        sd = train[variable].std() if case["settings"]["kernels"][0]["scale"] else 1
        close(fit.derivatives()[variable] * sd, slopes, tolerance, rows)
    test = peer["score_test"] | corrected["score_test"]
    for key in ("tau", "q", "p"):
        close(fit.tests[key].iloc[-1], test[key], 1e-5)
    if "global_test" in peer:
        close(fit.global_test["q"], peer["global_test"]["q"], tolerance)
        close(fit.global_test["p"], corrected["global_test"]["p"], tolerance)
    table = fit.predict(level=95, interval="confidence")
    close(table["lo-95"], right["train_confidence"]["lwr"], tolerance, rows)
    if "new_fit" in peer:
        new = (
            pd.DataFrame(case["new_data"])
            if "new_data" in case
            else frame.iloc[slice(*case["new_rows"])]
        )
        for interval in ("confidence", "prediction"):
            table = fit.predict(new, 95, interval)
            close(table["mean"], peer["new_fit"], tolerance)
            close(table["lo-95"], right[f"new_{interval}"]["lwr"], tolerance)
            close(table["hi-95"], right[f"new_{interval}"]["upr"], tolerance)


@pytest.mark.parametrize("name", KSPM)
def test_kspm_search_reaches_the_optimum(load, name):
    case, frame = load("kspm", name)
    train = frame.iloc[slice(*case["train_rows"])]
    fit = ofc.kspm(kernel_formula(case["settings"]), train, grams={"K": daily_gram})
    best = case["corrected"]["optimum"]
    assert fit.loo_mse <= case["peer"]["loo_mse"] * (1 + 1e-9)
    close(fit.loo_mse, best["loo_mse"], 1e-7)
    close(fit.penalty[:2], best["lambda"][:2], 1e-3)
    if "rho" in best:
        close(fit.parameters["rho"], best["rho"], 1e-4)


@pytest.mark.parametrize("name", ["step_fixed_rho", "step_estimated_rho"])
def test_step_kspm(load, name):
    case, frame = load("kspm", name)
    settings, right = case["settings"], case["corrected"]
    rho = [f"rho={settings['rho']}"] * (name == "step_fixed_rho")
    found = ofc.step_kspm(
        f"Ratings ~ gaussian({', '.join(settings['start_and_upper'] + rho)})", frame
    )
    assert found.selected == right["selected"]
    close(found.fit.extract_aic, right["aic"], 1e-6)
    close(found.fit.parameters["rho"], right["rho"], 1e-4)
    shift = found.fit.extract_aic - found.fit.aic
    for step, expected in zip(found.steps, right["steps"], strict=True):
        scores = {move: score + shift for move, score in step.candidates.items()}
        assert scores == pytest.approx(expected["candidates"], abs=2e-3)


COMPONENTS = {"week": "matern52(hour_of_week)", "trend": "expquad(t)", "noise": "matern32(t)"}
PRIORS = {
    "week__eta": stats.gamma(8, scale=1 / 5),
    "week__ell": stats.gamma(1),
    "trend__eta": stats.halfcauchy(scale=0.2),
    "trend__ell": stats.gamma(4, scale=10),
    "noise__eta": stats.halfnorm(scale=0.5),
    "noise__ell": stats.gamma(2, scale=1 / 4),
    "sigma": stats.halfnorm(scale=0.25),
}


def prepared(frame):
    times = pd.DatetimeIndex(frame["datetime"])
    frame = frame.assign(
        t=frame.index, hour_of_week=24 * times.day_of_week + times.hour + 1
    ).set_index(times)
    frame = frame[frame["m0"] >= 300]
    return frame.assign(y=(frame["m0"] - frame["m0"].mean()) / frame["m0"].std(ddof=0))


def our_names(values):
    return {"__".join(reversed(key.split("_"))): value for key, value in values.items()}


def fixed_gp(train, values, **options):
    components = {
        name: f"{text[:-1]}, ell={values[f'ell_{name}']}, eta={values[f'eta_{name}']})"
        for name, text in COMPONENTS.items()
    }
    return ofc.gp("y", train, components, sigma=values["sigma"], mean=0, **options)


def check_components(fit, new, peer):
    close(fit.log_likelihood, peer["log_marginal_likelihood"], 1e-9)
    for key, names in {"week": ["week"], "trend": ["trend"], "total": ["week", "trend"]}.items():
        table = fit.predict(new, components=names, interval="confidence")
        close(table["mean"], peer[key]["mean"], 1e-8)
        close(table["sd"], peer[key]["sd"], 1e-8)
    close(
        fit.predict(new, components=["week", "trend"])["sd"], peer["total_with_noise"]["sd"], 1e-8
    )


def test_gp_with_fixed_parameters(load):
    case, frame = load("gp", "small_fixed")
    settings = case["settings"]
    fit = fixed_gp(prepared(frame).loc["2016-03"].iloc[:60], settings["hyperparameters"])
    new = pd.DataFrame({"t": settings["new_t"], "hour_of_week": settings["new_hour_of_week"]})
    check_components(fit, new, case["peer"])


def test_gp_at_the_peers_mode(load):
    case, frame = load("gp", "building_1298_map")
    frame = prepared(frame)
    fit = fixed_gp(frame.loc["2016-03"], case["peer"]["map"], priors=PRIORS)
    close(fit.log_posterior, case["peer"]["log_posterior"], 1e-9)
    check_components(fit, frame.loc["2016-03":"2016-04"], case["peer"])


def test_gp_gradient_at_the_start(load):
    case, frame = load("gp", "building_1298_map")
    start, peer = our_names(case["settings"]["start"]), case["peer"]["at_start"]
    fit = ofc.gp("y", prepared(frame).loc["2016-03"], COMPONENTS, PRIORS, start, mean=0)
    names, posterior = fit._specification.names, fit._posterior
    sigma = start.pop("sigma")
    kernels = fit._kernels.with_values({names[name]: value for name, value in start.items()})
    value, slopes, _ = posterior.evaluate(kernels, sigma)
    close(value, peer["log_posterior"], 1e-8)
    for name, slope in our_names(peer["gradient_wrt_log_parameters"]).items():
        close(slopes[posterior.free.index(names[name])], slope, 1e-6)


@pytest.mark.parametrize("use_start", [True, False])
def test_gp_search_reaches_the_mode(load, use_start):
    case, frame = load("gp", "building_1298_map")
    start = our_names(case["settings"]["start"]) if use_start else None
    fit = ofc.gp("y", prepared(frame).loc["2016-03"], COMPONENTS, PRIORS, start, mean=0)
    assert fit.parameters == pytest.approx(our_names(case["corrected"]["converged_map"]), rel=1e-3)
    assert fit.log_posterior >= case["peer"]["log_posterior"] - 1e-7


def test_gp_on_raw_readings_needs_no_help(load):
    case, frame = load("gp", "building_1298_map")
    frame = prepared(frame)
    fit = ofc.gp("m0", frame.loc["2016-03"], COMPONENTS)
    april = frame.loc["2016-04"]
    table = fit.predict(april, level=95)
    rmse = np.sqrt(np.mean((table["mean"] - april["m0"]) ** 2))
    assert rmse < 1.03 * case["peer"]["april"]["rmse_meter_units"]
    assert april["m0"].between(table["lo-95"], table["hi-95"]).mean() > 0.93


@pytest.mark.parametrize("kernel", ["normal", "box"])
def test_ksmooth(load, kernel):
    case, frame = load("smoothing", f"loo_{kernel}")
    fit = ofc.ksmooth(frame["X"], frame["Y"], case["settings"]["bandwidths"], kernel)
    errors = np.array(case["peer"]["cv_mse"], dtype=float)
    close(fit.cv, errors, 1e-11)
    assert fit.bandwidth == case["settings"]["bandwidths"][np.nanargmin(errors)]
    if kernel == "normal":
        assert ofc.ksmooth(frame["X"], frame["Y"]).loo_mse <= errors.min()
    for width in (0.1, 1, 3.1, 10):
        expected = case["file"]["cases"][f"ksmooth_{kernel}_{width}"]["peer"]["y"]
        fit = ofc.ksmooth(frame["X"], frame["Y"], width, kernel)
        close(fit.predict(case["file"]["ksmooth_grid"])["mean"], expected, 1e-11)


@pytest.mark.parametrize("name", ["spline_default", "spline_df12", "spline_all_knots"])
def test_smooth_spline(load, name):
    case, frame = load("smoothing", name)
    settings, peer, right = case["settings"], case["peer"], case["corrected"]
    fit = ofc.smooth_spline(frame["X"], frame["Y"], settings["target_df"], settings["all_knots"])
    close(fit.knots, peer["knots"], 1e-12)
    close(fit.gcv, right["gcv"], 1e-8)
    close(fit.df, right["df"], 1e-4)
    close(fit.penalty, right["lambda"], 5e-4)
    close(fit.fitted, right["fitted"], 1e-5)
    close(fit.predict(settings["new_x"])["mean"], right["new_fit"], 1e-5)
    close(fit.leverage, peer["leverage"], 1e-3)
    close(fit.derivatives(settings["new_x"])["X"], peer["new_derivative"], 2e-3)
