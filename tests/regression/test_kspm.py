import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.kernel_ridge import KernelRidge

import onlinefc as ofc
from onlinefc.regression.semiparametric import pooling
from onlinefc.regression.semiparametric.score import upper_tail


def table(n=60, seed=0, effect=1.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n, 4)) * [1, 10, 1, 1], columns=list("abxz"))
    signal = np.sin(2 * frame["a"]) + effect * np.cos(frame["b"] / 7)
    return frame.assign(y=signal + 0.5 * frame["x"] + random.normal(0, 0.2, n))


def test_against_kernel_ridge():
    frame, new = table(), table(5, seed=1)
    fit = ofc.kspm("y ~ gaussian(a, b, rho=50, scale=FALSE) - 1", frame, penalty=0.3)
    peer = KernelRidge(0.3, kernel="rbf", gamma=1 / 50).fit(frame[["a", "b"]], frame["y"])
    np.testing.assert_allclose(fit.predict(new)["mean"], peer.predict(new[["a", "b"]]))


def test_leave_one_out_by_brute_force():
    frame = table(25)
    formula = "y ~ x + expquad(a, ell=1) * matern52(b, ell=9)"
    fit = ofc.kspm(formula, frame)
    errors = [
        ofc.kspm(formula, frame.drop(i), fit.penalty).predict(frame[i : i + 1])["mean"][i] - y
        for i, y in frame["y"].items()
    ]
    assert fit.loo_mse == pytest.approx(np.mean(np.square(errors)), rel=1e-6)
    pd.testing.assert_frame_equal(fit.predict(frame, 95), fit.predict(level=95), atol=1e-6)


@pytest.mark.parametrize("n", [60, 400])
@pytest.mark.parametrize(
    "kernel", ["gaussian(a, b)", "inverse_quadratic(a)", "matern32(a) + gaussian(b)"]
)
def test_no_nearby_fit_is_better(kernel, n):
    frame = table(n)
    fit = ofc.kspm(f"y ~ x + {kernel}", frame)
    fixed = f"y ~ x + {' + '.join(fit.kernels)}"
    assert ofc.kspm(fixed, frame).loo_mse == pytest.approx(fit.loo_mse, rel=1e-6)
    for factor in (0.9, 1.1):
        assert ofc.kspm(fixed, frame, np.multiply(fit.penalty, factor)).loo_mse > fit.loo_mse
        value = next(iter(fit.parameters.values()))
        assert ofc.kspm(
            fixed.replace(repr(value), repr(value * factor)), frame
        ).loo_mse > fit.loo_mse * (1 - 1e-7)


def test_degree_and_period_are_found():
    frame = table(80)
    noise = 0.1 * frame["z"]
    cubic = ofc.kspm("y ~ polynomial(a)", frame.assign(y=frame["a"] ** 3 + noise))
    assert cubic.parameters["d"] >= 3
    assert cubic.loo_mse < 0.02
    wave = ofc.kspm("y ~ periodic(b)", frame.assign(y=np.sin(frame["b"]) + noise))
    assert wave.parameters["period"] == pytest.approx(2 * np.pi, rel=0.01)


def test_searches_avoid_fits_that_only_seem_good():
    frame = table(80)
    assert ofc.kspm("y ~ sigmoid(a, b)", frame).df > 1
    assert ofc.kspm("y ~ equality(a)", frame).sigma == pytest.approx(frame["y"].std(), rel=1e-4)


def test_derivatives_match_finite_differences():
    frame = table()
    fit = ofc.kspm(
        "y ~ x + gaussian(a, b, rho=2) * polynomial(b, z, rho=1, gamma=1, d=2)", frame, [1, 2, 3]
    )
    slopes = fit.derivatives()
    assert list(slopes) == ["a", "b", "z"]
    for name in slopes:
        above, below = (
            fit.predict(frame.assign(**{name: frame[name] + h}))["mean"] for h in (1e-5, -1e-5)
        )
        np.testing.assert_allclose(slopes[name], (above - below) / 2e-5, atol=1e-7)


def test_units_do_not_matter():
    frame = table()
    first = ofc.kspm("y ~ x + gaussian(a, b)", frame)
    second = ofc.kspm("y ~ x + gaussian(a, b)", frame * [1e-4, 1e5, 1e6, 1, 1e3])
    np.testing.assert_allclose(second.predict(level=95), 1e3 * first.predict(level=95), rtol=1e-4)
    assert second.tests["p"].item() == pytest.approx(first.tests["p"].item(), rel=1e-3)


def test_criteria_compare_with_lm():
    frame = table()
    peer = ofc.lm("y ~ x", frame)
    for fit in (ofc.kspm("y ~ x + gaussian(a, rho=1)", frame, 1e12), ofc.kspm("y ~ x", frame)):
        assert (fit.aic, fit.bic, fit.loo_mse) == pytest.approx((peer.aic, peer.bic, peer.loo_mse))
        np.testing.assert_allclose(fit.coefficients, peer.coefficients, rtol=1e-6)
        assert "R-squared" in fit.summary()


@pytest.mark.parametrize("count", [1, 2, 7, 500])
@pytest.mark.parametrize("p", [1 - 1e-6, 0.9, 0.4, 1e-3, 1e-60])
def test_tail_against_known_distributions(count, p):
    assert upper_tail(np.full(count, 3.0), 3 * stats.chi2.isf(p, count)) == pytest.approx(
        p, rel=1e-7, abs=0
    )
    f = stats.beta.isf(p, count / 2, 100)
    weights = np.repeat([1 - f, -f], [count, 200])
    assert upper_tail(weights, 0) == pytest.approx(p, rel=1e-6, abs=0)


def test_size_of_the_one_kernel_test():
    frames = (table(30, seed) for seed in range(300))
    p = [ofc.kspm("z ~ x + gaussian(a, b, rho=2)", frame, 1).tests["p"].item() for frame in frames]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_size_and_power_of_a_term_among_several():
    formula = "y ~ x + gaussian(a, rho=1) + gaussian(b, rho=1)"
    p = [ofc.kspm(formula, table(50, seed, effect=0), 1).tests["p"].iloc[1] for seed in range(200)]
    assert 0.01 <= np.mean(np.less(p, 0.05)) <= 0.09
    fit = ofc.kspm(formula, table())
    assert max(*fit.tests["p"], fit.global_test["p"]) < 1e-3


def test_gram_as_matrix_or_function():
    frame = table()
    frame.loc[4, "y"] = np.nan

    def gram(first, second):
        return np.exp(-(np.subtract.outer(first["a"].to_numpy(), second["a"].to_numpy()) ** 2))

    peer = ofc.kspm("y ~ gaussian(a, rho=1, scale=FALSE)", frame)
    by_matrix = ofc.kspm("y ~ gram(K)", frame, grams={"K": gram(frame, frame)})
    by_function = ofc.kspm("y ~ gram(K)", frame, grams={"K": gram})
    np.testing.assert_allclose(by_matrix.predict(), peer.predict(), atol=1e-6)
    np.testing.assert_allclose(
        by_function.predict(table(5, 1)), peer.predict(table(5, 1)), atol=1e-6
    )
    with pytest.raises(ofc.OnlinefcError, match="as a function"):
        by_matrix.predict(frame)
    for matrix, message in [(np.eye(3), "60 by 60"), (np.tri(60), "symmetric")]:
        with pytest.raises(ofc.OnlinefcError, match=message):
            ofc.kspm("y ~ gram(K)", frame, grams={"K": matrix})


@pytest.mark.parametrize("direction", ["both", "backward", "forward"])
def test_stepping_finds_the_true_variables(direction):
    frame = table(100)
    frame.loc[0, "z"] = np.nan
    found = ofc.step_kspm("y ~ x + gaussian(a, b, z)", frame, direction, criterion="bic")
    assert found.selected == ["x", "a", "b"]
    assert (found.fit.formula, found.fit.n) == ("y ~ x + gaussian(a, b)", 99)
    assert found.fit.bic == found.steps[-1].score == min(step.score for step in found.steps)
    signs = {move[0] for step in found.steps for move in step.candidates}
    assert signs == set({"both": "+-", "backward": "-", "forward": "+"}[direction])


def test_stepping_starts_and_keeps():
    found = ofc.step_kspm("y ~ gaussian(a, b, z, rho=2)", table(), start=["a"], keep=["z"])
    assert found.steps[0].selected == ["a", "z"]
    assert all("z" in step.selected and "-z" not in step.candidates for step in found.steps)
    with pytest.raises(ofc.OnlinefcError, match="Unknown variable 'q'"):
        ofc.step_kspm("y ~ gaussian(a)", table(), keep=["q"])


@pytest.mark.parametrize(
    ("formula", "penalty", "rows", "message"),
    [
        ("y ~ gaussian(a, flat)", None, 60, "flat is constant"),
        ("y ~ gaussian(mode)", None, 60, "equality"),
        ("y ~ x:gaussian(a)", None, 60, "linear"),
        ("y ~ gausian(a)", None, 60, "Did you mean 'gaussian'"),
        ("y ~ gram(K)", None, 60, "grams"),
        ("y ~ gaussian(a)", [1, 2], 60, "one for each"),
        ("y ~ gaussian(a)", 0, 60, "above 0"),
        ("y ~ sigmoid(a, rho=2, gamma=1)", 1e-6, 60, "too small"),
        ("y ~ mode + gaussian(a)", None, 60, "seen once"),
        ("y ~ gaussian(a)", None, 3, "too few rows"),
        ("y ~ gaussian(a)", None, 100_000, "limit is 8 GB"),
    ],
)
def test_mistakes(formula, penalty, rows, message):
    frame = table(rows).assign(flat=1, mode=["on"] + ["off"] * (rows - 1))
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.kspm(formula, frame, penalty)


@pytest.mark.parametrize(
    "right",
    [
        "x + gaussian(a, b)",
        "a + x + factor(b) + gaussian(a, rho=1) * matern32(b)",
        "x + sigmoid(a, b, rho=0.1, gamma=0.2) - 1",
        "periodic(a, period=2) - 1",
        "x + gaussian(a) + gaussian(round(3 * x))",
        "x",
    ],
)
def test_pooling_like_rows_changes_nothing(monkeypatch, right):
    frame, new = table(320), table(320)[:9].assign(x=0.3)
    for rows in (frame, new):
        rows["a"], rows["b"] = (rows["a"] * 4).round() / 4, rows["b"].round(-1).clip(-10, 10)
    searched = ofc.kspm(f"y ~ {right}", frame)
    linear = [term for term in right.split(" + ") if term in ("a", "x", "factor(b)")]
    fixed = f"y ~ {' + '.join(linear + searched.kernels)}" + " - 1" * right.endswith("- 1")
    pooled = ofc.kspm(fixed, frame, 5)
    monkeypatch.setattr(pooling, "_FEWEST_ROWS", 1000)
    whole = ofc.kspm(fixed, frame, 5)
    assert pooled._pool.size < 80 < whole._pool.size
    assert searched.loo_mse == pytest.approx(ofc.kspm(f"y ~ {right}", frame).loo_mse, rel=1e-6)
    if pooled.terms:
        np.testing.assert_allclose(pooled.derivatives(), whole.derivatives(), atol=1e-9)
        np.testing.assert_allclose(pooled.tests, whole.tests, rtol=1e-3)  # these search again
        np.testing.assert_allclose(pooled.global_test, whole.global_test, rtol=1e-6)
    np.testing.assert_allclose(pooled.coefficients, whole.coefficients)
    np.testing.assert_allclose(pooled.cooks_distance, whole.cooks_distance)
    for rows in (None, new):
        expected = whole.predict(rows, 95, "confidence")
        np.testing.assert_allclose(pooled.predict(rows, 95, "confidence"), expected, atol=1e-9)


def test_terms_that_add_up_need_only_their_own_points():
    frame = table(20_000).assign(hour=np.arange(20_000) % 168).round({"a": 1})
    fit = ofc.kspm("y ~ x + gaussian(a, rho=1) + equality(hour)", frame, 5)
    assert fit._pool.size <= 168 + frame["a"].nunique()
    np.testing.assert_allclose(fit.predict(frame[:50])["mean"], fit.fitted[:50], atol=1e-7)


@pytest.mark.parametrize("term", ["", "+ equality(on)"])
def test_the_linear_part_may_hold_every_pool(capfd, term):
    frame = table(320).assign(on=np.arange(320) % 2)
    fit = ofc.kspm(f"y ~ x + on {term}", frame)
    np.testing.assert_allclose(fit.coefficients, ofc.lm("y ~ x + on", frame).coefficients)
    assert (fit.tests["p"] == 1).all()
    assert not any(capfd.readouterr())


def test_years_of_rows_fit_if_their_points_are_few():
    frame = table(30_000, effect=0).round({"a": 1})
    fit = ofc.kspm("y ~ x + gaussian(a)", frame)
    assert fit.coefficients.loc["x", "estimate"] == pytest.approx(0.5, abs=0.01)
    assert fit.tests["p"].item() < 1e-100


def test_results_print_readably():
    found = ofc.step_kspm("y ~ gaussian(a, b, z, rho=2)", table(), criterion="bic")
    assert [line.split()[0] for line in repr(found).splitlines()[1:4]] == ["bic", "start", "-z"]
    assert repr(found).endswith("Selected: y ~ gaussian(a, b, rho=2)")
    assert "R-squared" in repr(found.fit)
    assert "tests" not in vars(found.fit)
