"""Figures of signatures, savings and alerts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from onlinefc.baselines import Savings, Signature
from onlinefc.errors import OnlinefcError
from onlinefc.plots import style
from onlinefc.plots.marks import dots

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DAYS_SHOWN = 150  # before they are averaged by week


def signature(result: Signature, unit: str | None = None) -> Figure:
    """Each day or bill against its temperature, with the curve and its change points."""
    style.require(result, Signature, "signature")
    figure, (panel,) = style.panels(height=4.0)
    points = result.points
    for (kind, curve), colour in zip(result.curves.items(), style.COLOURS, strict=False):
        own = points[points["day_type"] == kind]
        dots(panel, own["temperature"], own["use"], color=colour)
        bends = np.array([curve.heating_point, curve.cooling_point])
        bends = bends[np.isfinite(bends)]
        along = np.sort([own["temperature"].min(), own["temperature"].max(), *bends])
        line = colour if result.by else style.INK
        label = kind.capitalize() if result.by else None
        panel.plot(along, curve.at(along), color=line, label=label)
        panel.plot(bends, curve.at(bends), "o", color=line, markerfacecolor="white")
    style.label_axes(
        panel,
        f"Outdoor temperature: {result.temperature}",
        f"{unit or result.output} per {result.per}",
    )
    _energy_axis(panel, from_zero=True)
    if result.by:
        style.legend(panel)
    return figure


def baseline(result: Savings, unit: str | None = None) -> Figure:
    """Metered use and the baseline through both periods. Long periods are shown by week."""
    style.require(result, Savings, "savings")
    figure, (panel,) = style.panels()
    days = result.days
    for period, own in days.groupby("period"):
        sums = own[["metered", "predicted", "counted"]]
        if result.is_billed:
            sums = sums.groupby(own["bill"]).transform("sum").reindex(own.index)
        elif len(days) > _MOST_DAYS_SHOWN:
            sums = sums.groupby(np.arange(len(own)) // 7).transform("sum")
        use = sums.div(sums["counted"].where(sums["counted"] > 0), axis=0)
        times, is_later = style.instants(use.index), period == "reporting"
        for name, label, colour in [
            ("metered", "Metered", style.BLUE),
            ("predicted", "Baseline", style.INK),
        ]:
            panel.plot(times, use[name], color=colour, lw=1.1, label=label if is_later else None)
        if is_later:
            less = (use["metered"] < use["predicted"]).to_numpy()
            for where, label, colour in [
                (less, "Avoided", style.GREEN),
                (~less, "Extra", style.RED),
            ]:
                look: dict[str, Any] = {"color": colour, "alpha": 0.3, "lw": 0, "label": label}
                panel.fill_between(times, use["metered"], use["predicted"], where.tolist(), **look)
        else:
            panel.axvspan(*times[[0, -1]], color=style.GREY, alpha=0.12, lw=0)
        place: dict[str, Any] = {
            "xycoords": panel.get_xaxis_transform(),
            "ha": "center",
            "color": "#595959",
        }
        panel.annotate(
            f"{str(period).capitalize()} period", (times[len(times) // 2], 0.93), **place
        )
    panel.margins(y=0.15)  # room for the periods' names
    style.label_axes(panel, "", f"{unit or result.output} per day")
    return _by_date(figure, panel, from_zero=True)


def cumulative_savings(result: Savings, unit: str | None = None) -> Figure:
    """The energy avoided so far, with its interval. A bend shows where a saving began or ended."""
    style.require(result, Savings, "savings")
    figure, (panel,) = style.panels()
    table = result.cumulative()
    times, (avoided, low, high) = style.instants(table.index), table.to_numpy().T
    panel.plot(times, avoided, color=style.GREEN, label="Avoided so far")
    label = f"{result.level:g}% interval"
    panel.fill_between(times, low, high, color=style.GREEN, alpha=0.2, lw=0, label=label)
    panel.axhline(0, color=style.INK, lw=0.8)
    style.label_axes(panel, "", unit or result.output)
    return _by_date(figure, panel)


def before_and_after(result: Savings, unit: str | None = None) -> Figure:
    """Each day or bill of the two periods against its temperature."""
    style.require(result, Savings, "savings")
    if result.temperature is None:
        raise OnlinefcError("These savings have no temperature to draw against.")
    figure, (panel,) = style.panels()
    for (period, days), colour in zip(
        result.days.groupby("period"), (style.GREY, style.BLUE), strict=True
    ):
        use = days.loc[days["counted"] >= 1, ["temperature", "metered"]]
        use = use.groupby(days["bill"]).mean() if result.is_billed else use
        label = f"{str(period).capitalize()} period"
        dots(panel, use["temperature"], use["metered"], color=colour, label=label)
    style.label_axes(
        panel, f"Outdoor temperature: {result.temperature}", f"{unit or result.output} per day"
    )
    _energy_axis(panel, from_zero=True)
    style.legend(panel)
    return figure


def flagged_days(table: pd.DataFrame, unit: str | None = None) -> Figure:
    """Each day's use and what was expected, from a table of `alerts` or a slice of one."""
    style.require(table, pd.DataFrame, "alerts")
    if not {"expected", "used", "alert", "new_normal"} <= set(table.columns):
        raise OnlinefcError("This figure takes the result of alerts.")
    figure, (panel,) = style.panels()
    times = style.instants(table.index)
    panel.plot(times, table["used"], color=style.BLUE, lw=1, label="Used")
    panel.plot(times, table["expected"], color=style.GREY, lw=1, label="Expected", zorder=1.5)
    for chosen, label, marker, colour, size in [
        (table["alert"] > 0, "Too high", "^", style.RED, 4),
        (table["alert"] < 0, "Too low", "v", style.PURPLE, 4),
        (table["new_normal"], "New normal", "o", style.INK, 7),
    ]:
        if chosen.any():
            use = table["used"][chosen]
            panel.plot(style.instants(use.index), use, marker, color=colour, ms=size, label=label)
    style.label_axes(panel, "", f"{unit or 'Use'} per day")
    return _by_date(figure, panel, from_zero=True)


def _by_date(figure: Figure, panel: Axes, from_zero: bool = False) -> Figure:
    style.time_axis(panel)
    _energy_axis(panel, from_zero)
    style.legend(panel)
    return figure


def _energy_axis(panel: Axes, from_zero: bool) -> None:
    panel.yaxis.set_major_formatter("{x:z,.10g}")
    if from_zero and panel.dataLim.y0 >= 0:
        panel.set_ylim(bottom=0)
