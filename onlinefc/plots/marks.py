"""What several figures draw."""

from __future__ import annotations

from collections.abc import Sized
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEW = 8
"""Up to this many points of a line are marked."""
_MOST_LAGS = 200


def marker(points: Sized) -> str:
    return "o" if len(points) <= FEW else ""


def dots(panel: Axes, x: Any, y: Any, colour: pd.Series[Any] | None = None, **options: Any) -> None:
    """A scatter whose dots shrink and fade as they multiply, coloured by a third variable."""
    crowd = min(1.0, (200 / max(1, len(x))) ** 0.35)
    options = {
        "s": max(2, 18 * crowd),
        "alpha": max(0.15, 0.85 * crowd**0.7),
        "linewidths": 0,
        "rasterized": len(x) > 2000,
    } | options
    if colour is None:
        options.setdefault("color", style.BLUE)
        panel.scatter(x, y, **options)
    elif colour.dtype.kind == "f" and colour.nunique() > 2:
        from matplotlib.cm import ScalarMappable

        drawn = panel.scatter(x, y, c=colour, cmap="viridis", **options)
        key = ScalarMappable(drawn.norm, drawn.cmap)
        panel.figure.colorbar(key, ax=panel, label=style.plain(colour.name))
    else:
        levels = list(colour.groupby(pd.Index(colour), observed=True).groups)
        if len(levels) > len(style.COLOURS):
            raise OnlinefcError(
                f"{colour.name!r} has more than {len(style.COLOURS)} levels to colour."
            )
        for level in levels:
            own = (colour == level).to_numpy()
            label = f"{colour.name} = {level:g}" if isinstance(level, float) else level
            panel.scatter(pd.Index(x)[own], pd.Index(y)[own], label=style.plain(label), **options)
        style.legend(panel)
        if (legend := panel.get_legend()) is not None:
            for handle in filter(None, legend.legend_handles):
                handle.set(alpha=1, sizes=[24])


def autocorrelation(panel: Axes, errors: pd.Series[float], most: int) -> None:
    """Over the pairs of rows that both have an error, so that gaps shift nothing."""
    present = np.asarray(errors.notna(), dtype=float)
    centred, count = np.nan_to_num(np.asarray(errors - errors.mean(), float)), int(present.sum())
    lags = np.arange(1, min(most, count // 2, _MOST_LAGS) + 1)
    found = [centred[k:] @ centred[:-k] / max(1, present[k:] @ present[:-k]) for k in lags]
    heights = np.array(found) / (float(centred @ centred) / count or np.nan)
    panel.vlines(lags, 0, heights, color=style.BLUE, linewidth=min(2, 120 / max(1, len(lags))))
    chance = 1.96 / np.sqrt(count)
    panel.axhspan(-chance, chance, color=style.GREY, alpha=0.25, linewidth=0)
    panel.set(xlabel="Lag (rows)", ylabel="Autocorrelation")


def forecast_with_intervals(panel: Axes, table: pd.DataFrame) -> None:
    """A table from `predict`."""
    times = style.instants(table.index)
    panel.plot(times, table["mean"], color=style.BLUE, marker=marker(table), label="Forecast")
    levels = sorted((name[3:] for name in table.columns if name.startswith("lo-")), key=float)
    for place, percent in enumerate(levels):
        low, high = table[f"lo-{percent}"], table[f"hi-{percent}"]
        look = {"color": style.BLUE, "alpha": 0.28 / (1 + place), "label": f"{percent}% interval"}
        if len(table) > 1:
            panel.fill_between(times, low, high, linewidth=0, **look)  # type: ignore[arg-type]
        else:
            panel.vlines(times, low, high, linewidth=12, **look)  # type: ignore[arg-type]
    if (degraded := table["degraded"].to_numpy()).any():
        marked = times[degraded], table["mean"][degraded]
        panel.plot(*marked, "x", color=style.RED, markersize=4, label="An input was missing")


def finish_over_time(panel: Axes, output: str, index: pd.Index) -> None:
    panel.set_ylabel(style.plain(output))
    panel.margins(x=0.01)
    style.time_axis(panel, pd.DatetimeIndex(index).tz)
    style.legend(panel)
