"""A first look at a table. Each variable is a column, or an expression such as `tday`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.plots import style
from onlinefc.plots.variables import dots, label_axes, variables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from onlinefc.regression.reader import Table

_MOST_BOXES = 60
_GRID = 128


def boxplot(table: Table, y: str, by: str | None = None) -> Figure:
    """The spread of y, in a box for each value of `by`, such as "tday" or "month"."""
    values, *groups = variables(table, y, *filter(None, [by]), numbers=1)
    boxes = dict(list(values.groupby(groups[0].to_numpy()))) if groups else {"": values}
    if len(boxes) > _MOST_BOXES:
        raise OnlinefcError(
            f"{by!r} has {len(boxes):,} values, and at most {_MOST_BOXES} boxes fit. Use scatter."
        )
    figure, (panel,) = style.panels()
    panel.boxplot(
        [box.to_numpy() for box in boxes.values()],
        tick_labels=[style.plain(f"{key:g}" if isinstance(key, float) else key) for key in boxes],
        patch_artist=True,
        boxprops={"facecolor": style.SKY},
        medianprops={"color": style.INK},
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": style.GREY},
    )
    panel.tick_params(axis="x", labelrotation=90 * (len(boxes) > 24))
    label_axes(panel, by or "", y)
    return figure


def histogram(table: Table, x: str, bins: int | None = None) -> Figure:
    """How often x takes each value."""
    (values,) = variables(table, x, numbers=1)
    figure, (panel,) = style.panels()
    bins = bins or int(np.clip(np.sqrt(len(values)), 5, 80))
    panel.hist(values, bins, color=style.BLUE, edgecolor="white", linewidth=0.4)
    label_axes(panel, x, "rows")
    return figure


def scatter(table: Table, x: str, y: str, colour: str | None = None) -> Figure:
    """y against x, coloured by a third variable."""
    along, up, *shades = variables(table, x, y, *filter(None, [colour]), numbers=2)
    figure, (panel,) = style.panels(height=4.6)
    dots(panel, along, up, *shades)
    label_axes(panel, x, y)
    return figure


def joint_density(table: Table, x: str, y: str) -> Figure:
    """Where the rows crowd, as a normal kernel estimate of the density of x and y."""
    from scipy.ndimage import gaussian_filter

    pair = np.array(variables(table, x, y, numbers=2))
    if not np.ptp(pair, axis=1).all():
        raise OnlinefcError(f"A joint density needs both {x!r} and {y!r} to vary.")
    widths = pair.std(axis=1) * pair.shape[1] ** (-1 / 6)  # Scott's rule
    edges = np.linspace(pair.min(axis=1) - 3 * widths, pair.max(axis=1) + 3 * widths, _GRID + 1).T
    counts = np.histogramdd(pair.T, list(edges), density=True)[0]
    density = gaussian_filter(counts, widths / (edges[:, 1] - edges[:, 0]))
    figure, (panel,) = style.panels(height=4.6)
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    levels = np.linspace(0.02, 1, 12) * density.max()
    drawn = panel.contourf(*middles, density.T, levels, cmap="viridis_r")
    figure.colorbar(drawn, ax=panel, label="density", format="%.2g")
    label_axes(panel, x, y)
    return figure


def heatmap(table: Table, y: str) -> Figure:
    """y by day along the bottom and hour up the side, on the local clock. Gaps are blank."""
    (values,) = variables(table, y, numbers=1)
    if not isinstance(values.index, pd.DatetimeIndex):
        raise OnlinefcError("A heat map needs times: give the table a DatetimeIndex.")
    values = values[values.index.notna()]
    clock = pd.DatetimeIndex(values.index).tz_localize(None)
    days = pd.date_range(clock.min().normalize(), clock.max().normalize() + pd.Timedelta(days=1))
    cells = values.groupby([clock.hour, clock.normalize()]).mean().unstack()
    figure, (panel,) = style.panels(height=3.8)
    # Outages and spikes must not use up the colours.
    low, first, third, high = np.quantile(values, [0.005, 0.25, 0.75, 0.995])
    if third > first:
        low, high = max(low, first - (third - first)), min(high, third + 3 * (third - first))
    grid = cells.reindex(index=range(24), columns=days[:-1]).to_numpy()
    drawn = panel.pcolormesh(
        days, range(25), grid, vmin=low, vmax=high, cmap="viridis", rasterized=True
    )
    figure.colorbar(drawn, ax=panel, label=style.plain(y), extend="both")
    panel.grid(visible=False)
    panel.set(yticks=range(0, 25, 6), ylabel="hour of day")
    style.time_axis(panel)
    return figure
