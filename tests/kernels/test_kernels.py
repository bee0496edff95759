import numpy as np
import pytest
from sklearn.gaussian_process import kernels as sk
from sklearn.metrics import pairwise

from onlinefc import OnlinefcError
from onlinefc.expressions import parse, unparse
from onlinefc.kernels import KERNELS, Parameter, decay, read_kernel, read_sum, written

A, B = np.random.default_rng(0).normal(size=(2, 2, 9))
ORACLES = {
    "linear(a, b)": pairwise.linear_kernel,
    "polynomial(a, b, rho=0.5, gamma=2, d=3)": lambda a, b: pairwise.polynomial_kernel(
        a, b, 3, 0.5, 2
    ),
    "gaussian(a, b, rho=2)": lambda a, b: pairwise.rbf_kernel(a, b, 0.5),
    "sigmoid(a, b, rho=0.3, gamma=0.2)": lambda a, b: pairwise.sigmoid_kernel(a, b, 0.3, 0.2),
    "inverse_quadratic(a, b, gamma=4)": 0.5 * sk.RationalQuadratic(2, 0.5),
    "matern32(a, b, ell=0.7, eta=2)": 4 * sk.Matern(0.7, nu=1.5),
    "matern52(a, b, ell=0.7, eta=2)": 4 * sk.Matern(0.7, nu=2.5),
    "expquad(a, b, ell=0.7, eta=2)": 4 * sk.RBF(0.7),
    "periodic(a, period=1.3, ell=0.7, eta=2)": 4 * sk.ExpSineSquared(0.7, 1.3),
}


def test_every_kernel_has_an_oracle():
    assert {text.split("(")[0] for text in ORACLES} == set(KERNELS) - {"equality", "gram"}


@pytest.mark.parametrize("text", ORACLES)
def test_values_and_slopes(text):
    kernel = read_kernel(parse(text))
    a, b = A[: len(kernel.variables)], B[: len(kernel.variables)]
    np.testing.assert_allclose(kernel(kernel.pairs(a, b)), ORACLES[text](a.T, b.T), atol=1e-12)
    kernel = kernel.with_values({"eta": 1.7})
    u = kernel.pairs(a, b)
    nudge = np.zeros_like(a)
    nudge[0] = 1e-6
    rise = kernel(kernel.pairs(a + nudge, b)) - kernel(kernel.pairs(a - nudge, b))
    slope = kernel.slope(a[0][:, None], b[0], u, kernel(u))
    np.testing.assert_allclose(slope, rise / 2e-6, atol=1e-6)


@pytest.mark.parametrize("text", ORACLES)
def test_gradient_of_a_sum_of_products(text):
    kernels, _ = read_sum(parse(f"{text} * (expquad(a, ell=2, eta=3) + linear(a, eta=0.5))"))
    points = [A[: len(kernel.variables)] for kernel in kernels.kernels]
    free = [
        Parameter(i, name)
        for i, k in enumerate(kernels.kernels)
        for name in k.values
        if name != "d"
    ]
    outer, weights = np.random.default_rng(1).normal(size=(9, 9)), np.array([0.4, 2.0])

    def total(parameter, factor):
        changed = kernels.with_values({parameter: kernels[parameter] * factor})
        return np.sum(outer * changed.between(points, points).total(weights))

    expected = [(total(p, np.exp(1e-6)) - total(p, np.exp(-1e-6))) / 2e-6 for p in free]
    found = kernels.between(points, points).gradient(outer, free, weights)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


def test_parameters_are_written_back_by_name():
    tree = parse("periodic(T, 24) * gaussian(a, scale=FALSE)")
    kernels = read_sum(tree)[0].with_values({Parameter(1, "rho"): 2})
    expected = "periodic(T, period=24) * gaussian(a, rho=2, scale=FALSE)"
    assert unparse(written(tree, kernels.kernels)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gausian(a)", "Did you mean 'gaussian'"),
        ("gaussian(a, roh=1)", "Did you mean 'rho'"),
        ("gaussian(a, rho=0)", "above 0"),
        ("gaussian(a, rho=NULL)", "Leave it out"),
        ("gaussian()", "needs a variable"),
        ("gaussian(a, 1, 2)", "no further number"),
        ("polynomial(a, d=2.5)", "whole number"),
        ("periodic(a, b)", "one variable"),
        ("gaussian(a) - linear(a)", "Expected a kernel"),
        ("*".join(["(linear(a) + linear(b))"] * 7), "the limit"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(OnlinefcError, match=message):
        read_sum(parse(text))


def test_decay_is_the_exponential_to_the_last_digit():
    u = np.geomspace(1e-20, 115, 20_001).reshape(3, -1).T
    np.testing.assert_allclose(decay(u, 2), np.exp(-2 * u), rtol=5e-16)


def test_decay_keeps_gaps_and_stays_above_the_subnormal_numbers():
    found = decay(np.array([0, np.nan, 1e3, 1e300, np.inf]), 1)
    np.testing.assert_allclose(found, [1, np.nan, *[np.exp(-230)] * 3], rtol=5e-16)
    assert found[0] == 1


def test_decay_of_a_number_is_the_same_in_a_block_of_any_size():
    u = np.random.default_rng(1).exponential(5, 101)
    assert decay(u, 0.7).tolist() == [decay(u[i : i + 1], 0.7)[0] for i in range(len(u))]
