import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import building

import onlinefc as ofc
from onlinefc.expressions import (
    Call,
    Name,
    Number,
    Operation,
    Reserved,
    Text,
    Vector,
    constant,
    parse,
    unparse,
)
from onlinefc.expressions.formula import parse_formula
from onlinefc.expressions.tokens import BINARY, UNARY

leaves = st.one_of(
    st.floats(0, 1e30).map(Number),
    st.text(min_size=1, max_size=5).map(Name),
    st.sampled_from(["and", "x.k1", "not", "pi", "TRUE"]).map(Name),
    st.sampled_from(["pi", "TRUE"]).map(Reserved),
    st.text(max_size=5).map(Text),
)
trees = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.builds(Operation, st.sampled_from(list(BINARY)), st.tuples(inner, inner)),
        st.builds(Operation, st.sampled_from(list(UNARY)), st.tuples(inner)),
        st.builds(Vector, st.lists(inner, max_size=2).map(tuple)),
        st.builds(
            Call, st.just("f"), st.tuples(inner), st.tuples(st.tuples(st.just("a.b"), inner))
        ),
    ),
)


@given(trees)
def test_text_parses_back_to_its_tree(tree):
    assert parse(unparse(tree)) == tree


@given(st.text("ax1.e+-*/^%:()[],= `'\"<!&", max_size=14))
def test_any_text_is_a_model_or_a_clear_error(text):
    try:
        model = ofc.ForecastModel("y", {"u": text}, 1)
    except ofc.OnlinefcError as error:
        assert str(error)
    else:
        assert model.inputs["u"] == text


def evaluate(expression, **columns):
    frame = building(48).assign(**columns)
    return ofc.ForecastModel("y", {"u": expression}, 1).transform(frame, 1), frame


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-Ta^2", lambda x: -(x**2)),
        ("2^-1 * Ta ** 2", lambda x: x**2 / 2),
        ("2^3^2 + Ta", lambda x: 512 + x),
        ("3 * Ta %% 2", lambda x: 3 * (x % 2)),
        ("Ta - 1 - 2", lambda x: x - 3),
        ("(Ta > 8) & !(Ta >= 10) | Ta < 5", lambda x: (x > 8) & (x < 10) | (x < 5)),
        ("Ta > 8 and not Ta > 10", lambda x: (x > 8) & (x <= 10)),
        ("pmax(17 - Ta, 9, 0)", lambda x: np.maximum(17 - x, 9)),
        ("ifelse(Ta > 8, sqrt(abs(Ta)), cos(pi))", lambda x: np.where(x > 8, abs(x) ** 0.5, -1)),
        ("log(Ta - 8)", lambda x: np.log((x - 8).where(x > 8))),
        ("1/(Ta - Ta)", lambda x: x * np.nan),
        ("Ta %/% 3 + floor(Ta) - ceiling(Ta/2)", lambda x: x // 3 + x // 1 + -x // 2),
        ("round(Ta) %in% c(5, 7:9)", lambda x: x.round().isin([5, 7, 8, 9])),
        ("as.numeric(Ta > 8) * sign(Ta - 9)", lambda x: (x > 8) * np.where(x > 9, 1, -1)),
        ("I(pmin(Ta, base=8))", lambda x: x.clip(upper=8)),
        ("1e-1*Ta + 2L", lambda x: 0.1 * x + 2),
    ],
)
def test_operators_mean_what_they_do_in_r(expression, expected):
    table, frame = evaluate(expression)
    np.testing.assert_allclose(table["u"], expected(frame["Ta"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seq(0, 24, by=12)", [0, 12, 24]),
        ("seq(3, 1)", [3, 2, 1]),
        ("seq(0, 0.3, 0.1)", [0, 0.1, 0.2, 0.3]),
        ("seq(from=4, 21, 8)", [4, 12, 20]),
        ("seq(4, 20, length.out=3)", [4, 12, 20]),
        ("24 * (1:2) - 1", [23, 47]),
        ("0:2 * c(1, 2, 3)", [0, 2, 6]),
        ("1.5:3", [1.5, 2.5]),
    ],
)
def test_lists_are_made_as_in_r(text, expected):
    assert constant(parse(text)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y ~ .", "y ~ a + `b c` + `pi`"),
        ("I(y - a) ~ .^2 - 1", "I(y - a) ~ `b c` + `pi` + `b c`:`pi` - 1"),
        ("y ~ . - `pi` + log(a)", "y ~ a + `b c` + log(a)"),
    ],
)
def test_a_dot_in_a_formula_is_every_other_column(text, expected):
    assert str(parse_formula(text, ["a", "y", "b c", "pi"])) == expected


def test_backticks_name_a_column_even_if_it_is_called_pi():
    table, _ = evaluate("`pi` * pi + `TRUE` + T", pi=2.0, TRUE=10.0, T=100.0)
    np.testing.assert_allclose(table["u"], 2 * np.pi + 110)
    frame = building(200).rename(columns={"Ta": "pi"})
    model = ofc.ForecastModel("y", {"u": "bspline(`pi`, df=4)", "mu": "one()"}, 1)
    assert "`pi`" in model.fit(frame).model.inputs["u"]


def test_a_comparison_of_a_missing_value_is_missing():
    table, _ = evaluate("(x > 0) * one()", x=[np.nan, 1] * 24)
    np.testing.assert_array_equal(table["u"][:2], [np.nan, 1])


def test_names_hold_dots_and_anything_in_backticks():
    table, _ = evaluate("`Wärme (kWh)` + hour.num", **{"Wärme (kWh)": 1.0, "hour.num": 2.0})
    assert (table["u"] == 3).all()


def test_text_is_compared_or_made_a_factor_but_is_no_number():
    mode = ["on", "off", None] * 16
    np.testing.assert_array_equal(evaluate("mode == 'on'", mode=mode)[0]["u"][:3], [1, 0, np.nan])
    table, _ = evaluate("mode %in% c('on', 'eco')", mode=mode)
    np.testing.assert_array_equal(table["u"][:3], [1, 0, np.nan])
    with pytest.raises(ofc.OnlinefcError, match="holds text"):
        evaluate("factor(mode, levels=0:1)", mode=mode)
    table, _ = evaluate("factor(mode)", mode=mode)
    np.testing.assert_array_equal(table[["u.off", "u.on"]][:3], [[0, 1], [1, 0], [np.nan] * 2])
    for expression in ("mode", "mode * 2", "lp(mode, 0.5)"):
        with pytest.raises(ofc.OnlinefcError, match="This is text"):
            evaluate(expression, mode=mode)


def test_r_and_python_spellings_agree():
    in_r = "bspline(tday, knots=c(6,12), Boundary.knots=c(0,24), intercept=TRUE) %**% AR(0:1)"
    python = "bspline(tday, knots=[6, 12], boundary_knots=[0, 24], intercept=True) * AR([0, '1h'])"
    pd.testing.assert_frame_equal(evaluate(in_r)[0], evaluate(python)[0])


def test_an_error_quotes_the_expression_and_marks_the_place():
    with pytest.raises(ofc.OnlinefcError) as raised:
        evaluate("2 * lpp(Ta, a1=0.9)")
    message, quoted, marks = str(raised.value).splitlines()
    assert "Did you mean 'lp'?" in message
    assert quoted[marks.index("^") :] == "lpp(Ta, a1=0.9)"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("fs(tday, nharmonic=2)", "Did you mean 'nharmonics'"),
        ("lp(ta, a1=0.9)", "Did you mean 'Ta'.*Found: y, Ta"),
        ("lp(Ta)", "needs the argument 'a1'"),
        ("lp(Ta, a1=1.5)", "a1 must be"),
        ("lp(Ta, a1=Ta)", "fixed value"),
        ("lp(Ta, 0.5, 0.5)", "too many arguments"),
        ("lp(Ta, a1=0.5", "Expected ',' or"),
        ("AR([-1])", "lag counts back"),
        ("AR([0.5])", "whole number"),
        ("AR(['90min'])", "whole number of steps"),
        ("fs(Ta, 2) + fs(Ta, 3)", "4 and 6 columns"),
        ("5 < Ta < 10", "do not chain"),
        ("bspline(Ta, df=2)", "df must be"),
        ("", "Expected a name"),
        ("lp(D$Ta, 0.9)", "Name the column alone"),
        ("Ta %*% Ta", "product of two inputs"),
        ("splines::bs(Ta)", "package's name"),
        ("ns(Ta, df=4)", "Write bspline"),
        ("gaussian(Ta)", r"written kernel\(gaussian"),
        ("Steam (kWh)", "backticks"),
        ("pmax(Ta, 0, na.rm=TRUE)", "Leave out na.rm"),
        ("factor(weekday, levels=c('Mon', 'Tue'))", "holds numbers"),
        ("AR(seq(0, 5, -1))", "by must lead"),
        ("AR(seq(0, 5, 1, 6))", "Write seq"),
        ("AR(seq(0, 1, 1e-320))", "at most 10,000"),
        ("AR(c(0, 1) + 0:2)", "differ in length"),
        ("AR(c(0 ')')", "Expected ',' or"),
        pytest.param(f"AR(c({'0:9999,' * 20_000}))", "100,000 values", id="ranges"),
        ("__import__('os').system('true')", "Expected an operator"),
        ("open('x')", "Unknown function"),
        ("lambda: Ta", "cannot stand here"),
        ("fs(tday, nharmonics=1000000000)", "nharmonics must be"),
        ("Ta * 9**9**9", "too large"),
        ("fs(tday, nharmonics=9**9**9)", "too large"),
        ("AR(0:1e9)", "at most 10,000"),
        ("lag(Ta, 1e12)", "100,000"),
        ("persistence('9999999d')", "100,000"),
        ("fs(tday/24, 400) * fs(Ta, 400)", "limit is 1,000"),
        ("fs(fs(Ta, 400), 400)", "limit is 1,000"),
        pytest.param("(" * 5000 + "Ta" + ")" * 5000, "100 deep", id="nested"),
        pytest.param("Ta" + "+1" * 5000, "100 deep", id="chained"),
        pytest.param("-" * 5000 + "Ta", "100 deep", id="signs"),
        pytest.param("Ta" + " " * 300_000, "characters", id="long"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(expression, cause):
    with pytest.raises(ofc.OnlinefcError, match=cause):
        evaluate(expression)
