"""The figures show the numbers that they claim to."""

import io

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.stattools import acf

import onlinefc as ofc
from onlinefc import plots

INPUTS = {"Ta": "lp(Ta, a1=0.9)", "day": "fs(tday/24, nharmonics=1)", "mu": "one()"}
FIGURES = [
    plots.fan_chart,
    plots.forecasts,
    plots.scores,
    plots.coverage,
    plots.error_by_hour,
    plots.coefficients,
    plots.contributions,
    plots.residuals,
    plots.temperature_response,
]


@pytest.fixture(scope="module")
def data():
    return ofc.simulate_building(days=40)


@pytest.fixture(scope="module")
def fit(data):
    return ofc.ForecastModel("heatload", INPUTS, 30).fit(data)


def lines(figure):
    return {line.get_label(): line for line in figure.axes[0].lines}


def test_the_fan_is_the_forecast_and_its_intervals(fit):
    expected = fit.forecaster.predict(level=[50, 90])
    for source in (fit, fit.forecaster):
        figure = plots.fan_chart(source, level=[90, 50])
        drawn = lines(figure)
        assert ("Readings" in drawn) == (source is fit)
        np.testing.assert_array_equal(drawn["Forecast"].get_ydata(), expected["mean"])
        assert drawn["Forecast"].get_xdata()[0] == expected.index[0].tz_convert(None)
        for band, percent in zip(figure.axes[0].collections, (50, 90), strict=True):
            ends = {*expected[f"lo-{percent}"], *expected[f"hi-{percent}"]}
            assert set(band.get_paths()[0].vertices[:, 1]) == ends


def test_forecasts_are_drawn_at_the_time_that_they_are_for(fit):
    drawn = lines(plots.forecasts(fit, "6h", start="2025-01-20", end="2025-01-21"))
    assert len(drawn["Readings"].get_ydata()) == 24
    assert drawn["6h ahead"].get_xdata()[0] == np.datetime64("2025-01-20 00:00")  # 01:00 local
    assert drawn["6h ahead"].get_ydata()[0] == fit.forecasts.loc["2025-01-19 19:00", 6]


def test_naive_forecasts_use_only_readings_that_are_due(data):
    late = ofc.ForecastData(data.to_frame(), delay={"heatload": "20h"})
    drawn = lines(plots.scores(ofc.ForecastModel("heatload", INPUTS, [4, 5]).fit(late)))
    y = data.to_frame()["heatload"].to_numpy()

    def rmse(rows_back):
        return np.sqrt(np.mean((y[192:] - y[192 - rows_back : -rows_back]) ** 2))

    np.testing.assert_allclose(drawn["naive: newest reading"].get_ydata(), [rmse(24), rmse(25)])
    np.testing.assert_allclose(drawn["naive: day before"].get_ydata(), [rmse(24), rmse(48)])
    np.testing.assert_allclose(drawn["naive: week before"].get_ydata(), rmse(168))


def test_scores_and_coverage(fit):
    np.testing.assert_allclose(lines(plots.scores(fit))["model"].get_ydata(), fit.scores["rmse"])
    both = lines(plots.scores({"a": fit, "b": fit}, "bias"))
    np.testing.assert_array_equal(both["b"].get_ydata(), fit.scores["bias"])
    covered = lines(plots.coverage(fit))["95% interval"].get_ydata()
    np.testing.assert_allclose(covered, 100 * fit.scores["coverage_95"])


def test_error_by_hour(fit):
    errors = fit.residuals[fit.scored].at_time("07:00")[3]
    mesh = plots.error_by_hour(fit).axes[0].collections[0].get_array()
    assert mesh[7, 2] == pytest.approx(np.sqrt((errors**2).mean()))


def test_one_horizon_has_cells_that_can_be_seen(data):
    fit = ofc.ForecastModel("heatload", INPUTS, 1).fit(data)
    corners = plots.error_by_hour(fit).axes[0].collections[0].get_coordinates()
    assert (corners[-1, -1] - corners[0, 0]).tolist() == [1, 24]


def test_coefficients_end_where_the_fit_does(fit):
    (panel,) = plots.coefficients(fit, 2, names=["Ta"]).axes
    assert panel.lines[0].get_ydata()[-1] == pytest.approx(fit.coefficients.loc[2, "Ta"])


def test_contributions_add_up_to_the_forecast_less_its_mean(fit):
    total = sum(panel.lines[0].get_ydata() for panel in plots.contributions(fit, 24).axes)
    forecast = fit.forecasts[24].iloc[-168 - 24 : -24]
    np.testing.assert_allclose(total, forecast - forecast.mean(), atol=1e-8)


def test_residual_panels(fit, data):
    panels = plots.residuals(fit, 2).axes
    errors = fit.residuals[2][fit.scored]
    bars = [bar[1, 1] for bar in panels[1].collections[0].get_segments()]
    np.testing.assert_allclose(bars, acf(errors, nlags=48, adjusted=True)[1:], atol=1e-9)
    assert panels[-1].get_xlabel() == "Ta"
    given = data.to_frame()["Ta.k2"].shift(2)[fit.scored]
    points = set(map(tuple, panels[-1].collections[0].get_offsets().tolist()))
    assert points == set(zip(given, errors, strict=True))


def test_the_response_is_to_the_measured_temperature(fit, data):
    (panel,) = plots.temperature_response(fit).axes
    day = data.between("2025-01-20", "2025-01-21").to_frame()[["Taobs", "heatload"]].mean()
    assert np.isclose(panel.collections[0].get_offsets(), day).all(axis=1).sum() == 1


def awkward_fits():
    frame = ofc.simulate_building(days=60).to_frame()[["heatload", "Taobs"]]
    output = r"_$\nosuch$"
    frame = frame.set_axis([output, "Temp $x$"], axis=1)
    inputs = {r"$\bad{$": "`Temp $x$`", "_mu": "one()"}
    gappy = frame.copy()
    gappy.iloc[-100::2] = np.nan
    ensemble = {"a": ofc.ForecastModel(output, inputs, 3), "$b_$": "persistence(24)"}
    yield ofc.ForecastModel(output, inputs, 1).fit(ofc.ForecastData(frame, step="1d"))
    yield ofc.Ensemble(output, ensemble, [1, 2, 48]).fit(gappy)
    yield ofc.ForecastModel(output, inputs, 2).fit(frame.iloc[:12].assign(**{output: 0.0}))


@pytest.fixture(scope="module")
def awkward():
    return list(awkward_fits())


@pytest.mark.parametrize("draw", FIGURES)
def test_awkward_fits_and_names_are_drawn(draw, awkward):
    for fit in awkward:
        image = io.BytesIO()
        draw(fit).savefig(image, format="png", dpi=40)
        assert image.getvalue().startswith(b"\x89PNG")


@pytest.mark.parametrize("draw", FIGURES)
def test_anything_but_a_fit_is_refused(draw):
    with pytest.raises(ofc.OnlinefcError, match="model.fit"):
        draw(pd.DataFrame())


def test_bad_arguments(fit):
    for draw, cause in [
        (lambda: plots.forecasts(fit, 99), "horizons are"),
        (lambda: plots.forecasts(fit, start="2030-01-01"), "no readings"),
        (lambda: plots.scores(fit, "rsme"), "Did you mean 'rmse'"),
        (lambda: plots.coefficients(fit, names=["TA"]), "Did you mean 'Ta'"),
        (lambda: plots.temperature_response(fit, "Tobs"), "Did you mean 'Taobs'"),
    ]:
        with pytest.raises(ofc.OnlinefcError, match=cause):
            draw()


def test_a_fan_chart_shows_the_weather_that_its_forecast_was_given():
    data = ofc.simulate_building(days=20, seed=3)
    frame, at = data.to_frame(), data.index[-10]
    model = ofc.ForecastModel("heatload", {"Ta": "Ta", "sun": "Iobs", "mu": "one()"}, 6)
    _, forecast, observed = ofc.plots.fan_chart(model.fit(data), at=at, beneath=["Ta", "Iobs"]).axes
    issued = frame.loc[at, [f"Ta.k{k}" for k in range(1, 7)]].tolist()
    assert forecast.lines[0].get_ydata()[-6:].tolist() == issued
    assert observed.lines[0].get_ydata()[-24:].tolist() == frame["Iobs"][:at].tail(24).tolist()
    with pytest.raises(ofc.OnlinefcError, match="variable of the model 'Taobs'"):
        ofc.plots.fan_chart(model.fit(data), beneath="Taobs")
