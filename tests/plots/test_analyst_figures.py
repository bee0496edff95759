import io
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from statsmodels.tsa.stattools import acf

import onlinefc as ofc


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    times = pd.date_range("2024-03-28", periods=144, freq="h", tz="Europe/Copenhagen")
    a = random.normal(size=144)
    y = np.sin(a) + np.cos(times.hour * np.pi / 12) + random.normal(0, 0.1, 144)
    return pd.DataFrame(
        {"a": a, "$y^$": y, "y": y, "mode": random.choice(["on", "_off"], 144)}, times
    )


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    return figure.axes


def test_diagnostics_name_the_outlier_and_show_the_acf(frame):
    spoilt = frame.assign(y=frame["y"] + 30 * (np.arange(144) == 5))
    fit = ofc.lm("y ~ a", spoilt)
    axes = drawn(ofc.plots.diagnostics(fit, labels=1))
    assert [text.get_text() for panel in axes for text in panel.texts] == ["2024-03-28 05:00"] * 5
    heights = [segment[1, 1] for segment in axes[3].collections[0].get_segments()]
    np.testing.assert_allclose(heights, acf(fit.residuals, nlags=len(heights), adjusted=True)[1:])


def test_every_model_has_diagnostics(frame):
    fits = [
        ofc.gp("$y^$", frame, {"a": "expquad(a)"}),
        ofc.ksmooth(frame["a"], frame["y"]),
        ofc.lm("y ~ 1", frame[:3]),
    ]
    assert [len(ofc.plots.diagnostics(fit).axes) for fit in fits] == [4, 6, 6]
    (panel,) = drawn(ofc.plots.fitted_against_observed(fits[0]))
    np.testing.assert_allclose(panel.collections[0].get_offsets().T, [frame["y"], fits[0].fitted])


def test_bands_cover_new_rows_and_break_at_gaps(frame):
    fit = ofc.lm("y ~ a + elapsed", frame[:100].drop(frame.index[40:60]))
    old, new = drawn(ofc.plots.fit_with_bands(fit, frame[100:].drop(columns="y")))[0].lines
    assert np.isnan(old.get_ydata()).sum() == 1
    np.testing.assert_allclose(new.get_ydata(), fit.predict(frame[100:])["mean"])
    _, new = ofc.plots.fit_with_bands(fit, frame[100:], x="elapsed").axes[0].lines
    assert new.get_xdata()[0] == 100


def test_derivatives(frame):
    fit = ofc.kspm("y ~ gaussian(a, tday, weekend, rho=2)", frame)
    assert [panel.get_xlabel() for panel in drawn(ofc.plots.derivatives(fit, colour="mode"))] == [
        "a",
        "tday",
    ]
    offsets = ofc.plots.derivatives(fit, "a", "tday").axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(offsets.T, [frame["a"], fit.derivatives()["a"]])


def test_components_are_drawn_about_zero_against_their_variable(frame):
    fit = ofc.gp(
        "y",
        frame.assign(y=frame["y"] + 500),
        {"day": "expquad(tday)", "a": "expquad(a)", "slow": "matern32(elapsed)"},
    )
    axes = drawn(ofc.plots.components(fit))
    assert [panel.get_xlabel() for panel in axes] == ["tday", "a", ""]
    x, y = axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, np.cos(x * np.pi / 12), atol=0.5)


def test_components_show_fitted_and_new_rows_with_dates_that_do_not_overlap():
    times = pd.date_range("2024-02-12", periods=31, freq="D")
    month = pd.DataFrame({"y": np.sin(np.arange(31) / 3) + np.arange(31) % 2 / 9}, times)
    fit = ofc.gp("y", month[:24], {"slow": "matern32(elapsed)"})
    (panel,) = drawn(ofc.plots.components(fit, month[24:]))
    assert [len(line.get_xdata()) for line in panel.lines[:2]] == [24, 7]
    boxes = [label.get_window_extent() for label in panel.get_xticklabels()]
    assert len(boxes) > 3
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_smoothers(frame):
    fit = ofc.ksmooth(frame.index, frame["y"], ["2h", "4h", "8h"])
    np.testing.assert_allclose(
        drawn(ofc.plots.smoother(fit))[1].lines[0].get_data(), [[2, 4, 8], fit.cv]
    )
    assert len(drawn(ofc.plots.smoother(ofc.smooth_spline(frame["a"], frame["y"], df=4)))) == 1


def test_a_first_look(frame):
    cells = drawn(ofc.plots.heatmap(frame, "$y^$"))[0].collections[0].get_array()
    assert cells[5, 1] == frame.loc["2024-03-29 05:00", "y"]
    assert cells.mask[2, 3]  # the hour that the clock skips
    assert len(drawn(ofc.plots.boxplot(frame, "y", "tday"))[0].patches) == 24
    assert sum(bar.get_height() for bar in drawn(ofc.plots.histogram(frame, "y"))[0].patches) == 144
    assert len(drawn(ofc.plots.scatter(frame, "a", "y", "mode"))[0].get_legend().texts) == 2
    assert drawn(ofc.plots.joint_density(frame, "a", "y"))[1].get_ylabel() == "Density"


def test_times_may_be_in_a_column(frame):
    table = frame.reset_index(names="when")
    cells = [ofc.plots.heatmap(t, "y").axes[0].collections[0].get_array() for t in (table, frame)]
    np.testing.assert_array_equal(*cells)
    (line,) = ofc.plots.fit_with_bands(ofc.lm("y ~ a", table)).axes[0].lines
    assert pd.Timestamp(line.get_xdata()[0]) == frame.index[0]


def test_categories_are_drawn_in_their_own_order(frame):
    levels = ["on", "unused", "_off"]
    table = frame.assign(mode=pd.Categorical(frame["mode"], levels))
    (boxes,) = drawn(ofc.plots.boxplot(table, "y", "mode"))
    key = drawn(ofc.plots.scatter(table, "a", "y", "mode"))[0].get_legend()
    for texts in (boxes.get_xticklabels(), key.texts):
        assert [text.get_text().strip() for text in texts] == ["on", "_off"]


def test_a_component_of_a_lag(frame):
    fit = ofc.gp("y", frame, {"before": "expquad(lag(a, 1))"})
    x, _ = drawn(ofc.plots.components(fit))[0].lines[0].get_data()
    np.testing.assert_allclose(x, np.sort(frame["a"][:-1]))


def test_the_numbers_under_a_cross_validation_curve_do_not_meet(frame):
    figure = ofc.plots.smoother(ofc.smooth_spline(frame["a"], frame["y"]))
    labels = drawn(figure)[1].get_xticklabels(which="both")
    boxes = [label.get_window_extent() for label in labels if label.get_text()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


@pytest.mark.filterwarnings("error")
def test_a_figure_takes_the_users_fonts_and_shows_in_a_notebook(frame):
    name = "の"  # of the fonts that come with matplotlib, the default lacks this and STIX has it
    with rc_context({"font.family": ["DejaVu Sans", "STIXGeneral"]}):
        figure = ofc.plots.histogram(frame.rename(columns={"y": name}), name)
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_fit_is_a_line_only_against_what_decides_it(frame):
    def lines(formula, x):
        return len(drawn(ofc.plots.fit_with_bands(ofc.lm(formula, frame), x=x))[0].lines)

    assert lines("y ~ bspline(a, df=5)", "a") == lines("y ~ factor(tday)", "tday") == 1
    assert lines("y ~ a + tday", "elapsed") == 1
    assert lines("y ~ a + tday", "a") == lines("y ~ a + tday", "mode") == 0


def test_no_date_is_marked_beside_the_first_of_the_month(frame):
    table = frame.set_axis(pd.date_range("2024-10-24", periods=144, freq="2h"))
    (panel,) = drawn(ofc.plots.fit_with_bands(ofc.lm("y ~ a", table)))
    assert np.diff(panel.get_xticks()).min() > 1


def test_a_legend_of_long_names_stays_within_the_figure(frame):
    figure = ofc.plots.scatter(frame.assign(day=frame.index.day_name() + " shift"), "a", "y", "day")
    figure.draw_without_rendering()
    (panel,) = figure.axes
    assert panel.get_legend().get_window_extent().x1 <= panel.get_window_extent().x1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: ofc.plots.heatmap(f.reset_index(drop=True), "y"), "DatetimeIndex"),
        (lambda f: ofc.plots.histogram(f, "mode"), "numbers"),
        (lambda f: ofc.plots.boxplot(f, "y", "a"), "boxes"),
        (lambda f: ofc.plots.scatter(f, "a", "yy"), "Did you mean"),
        (lambda f: ofc.plots.components(ofc.lm("y ~ a", f)), "gp"),
        (lambda f: ofc.plots.diagnostics(f), "lm"),
    ],
)
def test_mistakes(frame, call, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        call(frame)
