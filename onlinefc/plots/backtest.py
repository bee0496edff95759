"""How a model has forecast, and what it forecasts now."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.plots import inputs, style
from onlinefc.plots.marks import FEW, finish_over_time, forecast_with_intervals, marker
from onlinefc.timebase import DAY, Duration

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from onlinefc.forecasting import Fit, Predictor
    from onlinefc.timebase import Time

_DASHES = ("--", ":", "-.")


def fan_chart(
    source: Fit | Predictor,
    level: float | Iterable[float] = (80, 95),
    *,
    at: Time | None = None,
    days: int = 3,
    beneath: str | Iterable[str] = (),
) -> Figure:
    """The next forecast with its intervals. A fit also shows the last `days` of readings.

    `beneath` names variables that a fit's model reads, such as the temperature, to draw below.
    """
    from onlinefc.forecasting import Predictor

    names = [beneath] if isinstance(beneath, str) else list(beneath)
    if names or not isinstance(source, Predictor):
        inputs.require_backtest(source)
    forecaster = source if isinstance(source, Predictor) else source.forecaster
    table = forecaster.predict(level, at=at)
    issued = table.index[0] - int(table["horizon"].iloc[0]) * forecaster.step
    heights = [3.4, *[1.3] * len(names)]
    figure, (panel, *lower) = style.panels(
        len(heights), height=float(np.mean(heights)), sharex=True
    )
    panel.get_gridspec().set_height_ratios(heights)  # type: ignore[union-attr]
    if not isinstance(source, Predictor):
        span = max(pd.Timedelta(days=days), 8 * days * forecaster.step, table.index[-1] - issued)
        _readings(panel, source.readings.loc[issued - span : table.index[-1]])
        for below, name in zip(lower, names, strict=True):
            values = inputs.as_known(source, name, issued).loc[issued - span :]
            below.plot(style.instants(values.index), values, color=style.COLOURS[1], linewidth=1.2)
            below.set_ylabel(style.plain(name))
            below.margins(x=0.01)
    forecast_with_intervals(panel, table)
    finish_over_time(panel, forecaster.output, table.index)
    for each in figure.axes:
        each.axvline(style.instants(pd.Index([issued]))[0], color=style.GREY, linewidth=0.8)
        each.label_outer()
    return figure


def forecasts(
    fit: Fit,
    horizons: int | Duration | Iterable[int | Duration] | None = None,
    *,
    start: Time | None = None,
    end: Time | None = None,
) -> Figure:
    """Readings, and the forecasts made for them. By default, the last two weeks."""
    if horizons is None:
        chosen = [inputs.horizon_of(fit, None)]
        chosen = sorted({int(fit.forecasts.columns[0]), *chosen})
    elif isinstance(horizons, Iterable) and not isinstance(horizons, str):
        chosen = [inputs.horizon_of(fit, horizon) for horizon in horizons]
    else:
        chosen = [inputs.horizon_of(fit, horizons)]
    rows = inputs.window(fit, start, end, days=14)
    figure, (panel,) = style.panels()
    _readings(panel, fit.readings.iloc[rows])
    for horizon, colour in zip(chosen, cycle(style.COLOURS)):
        forecast = fit.forecasts[horizon].shift(horizon).iloc[rows]
        label = inputs.ahead(fit, horizon)
        panel.plot(style.instants(forecast.index), forecast, color=colour, linewidth=1, label=label)
    finish_over_time(panel, fit.model.output, fit.data.index)
    return figure


def scores(fits: Fit | Mapping[str, Fit], measure: str = "rmse") -> Figure:
    """A column of `fit.scores` by horizon, for one fit or for several by name.

    One fit's RMSE or MAE is set against naive forecasts, over the readings that they all cover.
    """
    named = dict(fits) if isinstance(fits, Mapping) else {"model": fits}
    if not named:
        raise OnlinefcError("There are no fits to draw. Give one, or several by name.")
    figure, (panel,) = style.panels()
    for name, fit in named.items():
        inputs.require_backtest(fit)
        leads, label = inputs.leads(fit)
        if len(named) == 1 and measure in ("rmse", "mae"):
            table = inputs.against_naive(fit, measure)
        elif measure in fit.scores:
            table = fit.scores[[measure]]
        else:
            raise unknown("measure", measure, fit.scores.columns)
        dot = marker(table)
        panel.plot(leads, table.iloc[:, 0], linewidth=2, marker=dot, label=style.plain(name))
        for naive, dashes, shape in zip(table.columns[1:], _DASHES, "s^v", strict=False):
            shown = dot and shape
            panel.plot(leads, table[naive], dashes, color=style.GREY, marker=shown, label=naive)
    title = measure.upper() if measure in ("rmse", "mae", "nmbe") else measure
    panel.set(xlabel=label, ylabel=f"{title} of {style.plain(fit.model.output)}")
    panel.set_ylim(min(0, panel.get_ylim()[0]), 1.04 * max(0, panel.get_ylim()[1]) or None)
    _finish_by_lead(panel, leads)
    return figure


def coverage(fit: Fit) -> Figure:
    """By horizon, the share of the readings that fell within each interval."""
    inputs.require_backtest(fit)
    figure, (panel,) = style.panels(height=2.8)
    leads, label = inputs.leads(fit)
    for percent, colour in [(80, style.BLUE), (95, style.GREEN)]:
        covered = 100 * fit.scores[f"coverage_{percent}"]
        name = f"{percent}% interval"
        panel.plot(leads, covered, color=colour, linewidth=2, marker=marker(covered), label=name)
        panel.axhline(percent, color=colour, linestyle=":")
    panel.set(xlabel=label, ylabel="Readings covered (%)", ylim=(min(70, panel.get_ylim()[0]), 101))
    _finish_by_lead(panel, leads)
    return figure


def error_by_hour(fit: Fit) -> Figure:
    """The RMSE by horizon and the hour of the target; for daily rows, by the day of the week."""
    errors = inputs.scored_errors(fit)
    places, name = inputs.time_of_cycle(fit)
    table = (errors**2).groupby(places).mean() ** 0.5
    figure, (panel,) = style.panels()
    leads, label = inputs.leads(fit)
    # Horizons may be unevenly spaced, so each gets a column of the same width.
    table = table.reindex(range(places.min(), places.max() + 1))
    edges = np.arange(len(leads) + 1) - 0.5, np.arange(places.min(), places.max() + 2) - 0.5
    mesh = panel.pcolormesh(*edges, table, cmap="YlOrBr", vmin=0)
    ticks = np.arange(len(leads))[::-1][:: -(-len(leads) // 12)]
    panel.set_xticks(ticks, [f"{lead:.4g}" for lead in leads[ticks]])
    panel.set(xlabel=label, ylabel=name)
    panel.grid(False)
    if inputs.step_of(fit) == DAY:
        panel.set_yticks(range(7), inputs.WEEKDAYS)
    figure.colorbar(mesh, label=f"RMSE of {style.plain(fit.model.output)}", pad=0.02)
    return figure


def _readings(panel: Axes, readings: pd.Series) -> None:
    times = style.instants(readings.index)
    panel.plot(times, readings, color=style.INK, linewidth=1.2, label="Readings", zorder=3)
    alone = (readings.notna() & readings.shift().isna() & readings.shift(-1).isna()).to_numpy()
    panel.plot(times[alone], readings[alone], ".", color=style.INK, markersize=3)


def _finish_by_lead(panel: Axes, leads: Floats) -> None:
    if len(leads) <= FEW:
        panel.set_xticks(leads, [f"{lead:.4g}" for lead in leads])
    style.legend(panel)
