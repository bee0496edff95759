"""A first look at a table. Each variable is a column, or an expression such as `tday`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.expressions import title
from onlinefc.plots import style
from onlinefc.plots.marks import dots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from onlinefc.regression import TableLike

_MOST_BOXES = 60
_LETTERS_ACROSS = 85
_GRID = 128


def boxplot(frame: TableLike, y: str, by: str | None = None) -> Figure:
    """The spread of y, in a box for each value of `by`, such as "tday" or "month"."""
    values, *groups = _variables(frame, y, *filter(None, [by]), numbers=1)
    boxes = (
        dict(list(values.groupby(pd.Index(groups[0]), observed=True))) if groups else {"": values}
    )
    if len(boxes) > _MOST_BOXES:
        raise OnlinefcError(
            f"{by!r} has {len(boxes):,} values, and at most {_MOST_BOXES} boxes fit. Use scatter."
        )
    figure, (panel,) = style.panels()
    labels = [style.plain(f"{key:g}" if isinstance(key, float) else key) for key in boxes]
    panel.boxplot(
        [box.to_numpy() for box in boxes.values()],
        tick_labels=labels,
        patch_artist=True,
        boxprops={"facecolor": style.SKY},
        medianprops={"color": style.INK},
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": style.GREY},
    )
    panel.tick_params(
        axis="x", labelrotation=90 * (len(labels) * (1 + max(map(len, labels))) > _LETTERS_ACROSS)
    )
    style.label_axes(panel, by or "", y)
    return figure


def histogram(frame: TableLike, x: str, bins: int | None = None) -> Figure:
    """How often x takes each value."""
    (values,) = _variables(frame, x, numbers=1)
    figure, (panel,) = style.panels()
    bins = bins or int(np.clip(np.sqrt(len(values)), 5, 80))
    panel.hist(values, bins, color=style.BLUE, edgecolor="white", linewidth=0.4)
    style.label_axes(panel, x, "Rows")
    return figure


def scatter(frame: TableLike, x: str, y: str, colour: str | None = None) -> Figure:
    """y against x, coloured by a third variable."""
    along, up, *shades = _variables(frame, x, y, *filter(None, [colour]), numbers=2)
    figure, (panel,) = style.panels(height=4.6)
    dots(panel, along, up, *shades)
    style.label_axes(panel, x, y)
    return figure


def joint_density(frame: TableLike, x: str, y: str) -> Figure:
    """Where the rows crowd, as a normal kernel estimate of the density of x and y."""
    from scipy.ndimage import gaussian_filter

    pair = np.array(_variables(frame, x, y, numbers=2))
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
    figure.colorbar(drawn, ax=panel, label="Density", format="%.2g")
    style.label_axes(panel, x, y)
    return figure


def heatmap(frame: TableLike, y: str) -> Figure:
    """y by day along the bottom and hour up the side, on the local clock. Gaps are blank."""
    from onlinefc.regression import by_time

    timed = by_time(frame) if isinstance(frame, pd.DataFrame) else frame
    (values,) = _variables(timed, y, numbers=1)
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
    panel.set(yticks=range(0, 25, 6), ylabel="Hour of the day")
    style.time_axis(panel)
    return figure


def _variables(frame: TableLike, *texts: str, numbers: int = 0) -> list[pd.Series[Any]]:
    """Columns or expressions, on the rows that have them all. The first `numbers` are no text."""
    from onlinefc.regression import TableReader, as_frame, expression_of

    table = as_frame(frame)
    nodes = [expression_of(text, table) for text in texts]
    _, rows = TableReader.fit(frame, None, nodes)
    for node in nodes[:numbers]:
        if rows.columns[node].is_text:
            raise node.error(f"To be drawn here, {title(node)} must be numbers.")
    return [rows.series(node)[rows.complete] for node in nodes]
