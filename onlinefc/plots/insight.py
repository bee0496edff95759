"""What a model has learnt, and what it has missed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.plots import inputs, style
from onlinefc.plots.marks import autocorrelation, dots
from onlinefc.timebase import DAY, Duration

if TYPE_CHECKING:
    from collections.abc import Iterable

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from onlinefc.forecasting import Fit
    from onlinefc.timebase import Time

_MOST_PANELS = 18
_MOST_POINTS = 3000


def coefficients(
    fit: Fit, horizon: int | Duration | None = None, *, names: Iterable[str] | None = None
) -> Figure:
    """Each coefficient of one horizon over time; for an ensemble, each expert's weight.

    Args:
        names: The regressors to draw. By default, the first 18.
    """
    rows = inputs.horizon_of(fit, horizon)
    history = fit.coefficient_history(rows)
    wanted = [names] if isinstance(names, str) else list(names or history.columns[:_MOST_PANELS])
    for name in set(wanted) - set(history.columns):
        raise unknown("regressor", name, history.columns)
    # The first rows swing widely, and would flatten the rest.
    settled = history[wanted].dropna(how="all")
    settled = _thinned(settled.iloc[len(settled) // 10 :])
    figure, panels = style.panels(len(wanted), columns=3, height=1.7 + 1.3 * (len(wanted) < 4))
    for panel, name in zip(panels, wanted, strict=True):
        panel.plot(style.instants(settled.index), settled[name], linewidth=1)
        _small(panel, style.plain(name), fit)
    shown = (
        ""
        if names or len(wanted) == history.shape[1]
        else f" ({len(wanted)} of {history.shape[1]})"
    )
    figure.suptitle(f"Coefficients, {inputs.ahead(fit, rows)}{shown}")
    return figure


def contributions(
    fit: Fit,
    horizon: int | Duration | None = None,
    *,
    start: Time | None = None,
    end: Time | None = None,
) -> Figure:
    """How far each input moves the forecast from its mean. By default, over the last week."""
    rows = inputs.horizon_of(fit, horizon)
    parts = fit.contributions(rows).shift(rows).iloc[inputs.window(fit, start, end, days=7)]
    if start is None:
        # A young model's terms are huge and cancel, which would flatten the rest.
        young = fit.forecasts[rows].dropna().index
        settled = parts.loc[young[len(young) // 2] :] if len(young) else parts
        parts = settled if len(settled) > 1 else parts
    parts = parts - parts.mean()
    sizes = parts.std().fillna(0).sort_values(ascending=False, kind="stable")
    largest = sizes.index[:7]
    shown = parts[largest].set_axis([style.plain(name) for name in largest], axis=1)
    if len(sizes) > len(largest):
        shown[f"{len(sizes) - len(largest)} others"] = parts.drop(columns=largest).sum(
            axis=1, min_count=1
        )
    figure, panels = style.panels(shown.shape[1], columns=2, height=1.6 + (shown.shape[1] < 3))
    times = style.instants(shown.index)
    for panel, (name, effect) in zip(panels, shown.items(), strict=True):
        panel.fill_between(times, effect, alpha=0.25, linewidth=0)
        panel.plot(times, effect, linewidth=1)
        panel.sharey(panels[0])
        _small(panel, str(name), fit)
    figure.suptitle(f"Effect on {style.plain(fit.model.output)}, {inputs.ahead(fit, rows)}")
    return figure


def residuals(fit: Fit, horizon: int | Duration | None = None) -> Figure:
    """One horizon's errors over time, their autocorrelation, and by hour and by each variable.

    By default the shortest horizon, whose errors should look like noise.
    """
    inputs.require_backtest(fit)
    rows = inputs.horizon_of(fit, fit.forecasts.columns[0] if horizon is None else horizon)
    errors, data = inputs.scored_errors(fit)[rows], fit.data
    used = [name for name in data.variables if name in fit.model.features.variables]
    used = [name for name in used if name not in data.layout.text and name != fit.model.output][:8]
    frame = data.to_frame()
    against = {"Forecast": fit.readings - errors}
    against |= {style.plain(name): inputs.seen_at(data, frame, name, rows) for name in used}
    figure, panels = style.panels(3 + len(against), columns=2, height=2.4)

    panels[0].plot(style.instants(errors.index), errors, linewidth=0.5)
    style.time_axis(panels[0], data.index.tz, most=6)
    autocorrelation(panels[1], errors, 2 * max(DAY // inputs.step_of(fit), 14))
    places, name = inputs.time_of_cycle(fit)
    spread = errors.groupby(places).quantile(np.array([0.1, 0.5, 0.9])).unstack()
    low, middle, high = spread.to_numpy().T
    panels[2].fill_between(spread.index, low, high, alpha=0.25, linewidth=0)
    panels[2].plot(spread.index, middle)
    panels[2].set_xlabel(f"{name}: median, and 10% to 90%")
    if inputs.step_of(fit) == DAY:
        panels[2].set_xticks(range(7), inputs.WEEKDAYS)
    for panel, (label, values) in zip(panels[3:], against.items(), strict=True):
        _cloud(panel, values, errors)
        panel.plot(*_binned(values, errors), color=style.RED)
        panel.set_xlabel(label)
    for panel in [panels[0], *panels[2:]]:
        panel.axhline(0, color=style.INK, linewidth=0.6)
        panel.set_ylabel("Reading − forecast")
    figure.suptitle(f"Errors in {style.plain(fit.model.output)}, {inputs.ahead(fit, rows)}")
    return figure


def temperature_response(
    fit: Fit, temperature: str | None = None, horizon: int | Duration | None = None
) -> Figure:
    """Daily means of the readings and of the forecasts, against the day's mean temperature.

    Args:
        temperature: The variable. By default, the one whose name suggests it.
    """
    rows = inputs.horizon_of(fit, horizon)
    name, data = inputs.temperature_of(fit, temperature), fit.data
    if name is None:
        raise OnlinefcError(
            f"Name the temperature with temperature=. Found: {listing(data.variables)}."
        )
    table = pd.DataFrame(
        {
            "x": inputs.seen_at(data, data.to_frame(), name, 0),
            "reading": fit.readings,
            "forecast": fit.forecasts[rows].shift(rows),
        }
    )[fit.scored].dropna()
    by_day = table.groupby(
        (pd.DatetimeIndex(table.index).tz_localize(None) - pd.Timedelta("1s")).floor("D")
    )
    days = by_day.mean()[by_day.size() >= 0.8 * DAY / inputs.step_of(fit)]
    table, period = (days, "Daily mean of ") if len(days) >= 10 else (table, "")
    figure, (panel,) = style.panels()
    _cloud(panel, table["x"], table["reading"], label="Readings")
    panel.plot(*_binned(table["x"], table["reading"]), color=style.INK, label="Their mean")
    label = f"Mean forecast, {inputs.ahead(fit, rows)}"
    panel.plot(*_binned(table["x"], table["forecast"]), "--", color=style.RED, label=label)
    panel.set(xlabel=period + style.plain(name), ylabel=period + style.plain(fit.model.output))
    style.legend(panel)
    return figure


def _small(panel: Axes, title: str, fit: Fit) -> None:
    panel.set_title(title, loc="left", fontsize=10)
    panel.tick_params(labelsize=8)
    panel.xaxis.get_offset_text().set_visible(False)
    style.time_axis(panel, fit.data.layout.grid.zone, most=5)


def _thinned(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:: max(1, len(table) // _MOST_POINTS)]


def _cloud(panel: Axes, x: pd.Series, y: pd.Series, label: str = "") -> None:
    points = pd.DataFrame({"x": x, "y": y}).dropna()
    points = points.sample(min(len(points), _MOST_POINTS), random_state=0)
    dots(panel, points["x"], points["y"], label=label)


def _binned(x: pd.Series, y: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The means of x and y in up to twelve groups of like x."""
    points = pd.DataFrame({"x": x, "y": y}).dropna()
    groups = np.ceil(points["x"].rank(pct=True) * np.clip(len(points) // 5, 2, 12))
    means = points.groupby(groups).mean()
    return means["x"], means["y"]
