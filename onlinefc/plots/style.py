"""What every figure shares: its frame, its colours and the handling of users' text.

Nothing here touches pyplot or matplotlib's settings, so figures can be made in any thread, with
no screen, and are freed like any other object.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from onlinefc.errors import OnlinefcError

if TYPE_CHECKING:
    from datetime import tzinfo
    from types import UnionType

    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

# The colours of Okabe and Ito, which readers with colour blindness can tell apart.
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
ORANGE = "#e69f00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
INK = "#222222"
GREY = "#8a8a8a"
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK, GREY)

WIDTH = 9.0
_LETTERS_IN_INCH = 14.2
_LONGEST_LABEL = 60


def require(result: object, kind: type | UnionType, makers: str) -> None:
    """Refuse to draw anything but a result of `makers`."""
    if not isinstance(result, kind):
        raise OnlinefcError(
            f"This figure takes the result of {makers}, not {type(result).__name__}."
        )


def panels(
    count: int = 1, *, columns: int = 1, height: float = 3.4, sharex: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels in reading order, each row `height` inches high."""
    from onlinefc.plots.chart import Chart

    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Chart(figsize=(WIDTH, height * rows + 0.3), layout="constrained")
    axes: list[Axes] = []
    for place in range(count):
        shared = axes[0] if sharex and axes else None
        panel = figure.add_subplot(rows, columns, place + 1, sharex=shared)
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e6e6e6", linewidth=0.6)
        panel.set_axisbelow(True)
        axes.append(panel)
    return figure, axes


def plain(text: object) -> str:
    r"""A user's text as a label that matplotlib shows as written, cut short if it is long.

    >>> plain("cost $a$")
    'cost \\$a\\$'
    """
    label = " ".join(str(text).split())
    if len(label) > _LONGEST_LABEL:
        label = label[: _LONGEST_LABEL - 1] + "…"
    # A legend leaves out a label that starts with an underscore.
    return (" " if label.startswith("_") else "") + label.replace("$", r"\$")


def label_axes(panel: Axes, x: object, y: object) -> None:
    panel.set(xlabel=plain(x), ylabel=plain(y))


def legend(panel: Axes) -> None:
    """A legend above the panel, where it covers no data, in as many columns as fit."""
    widths = sorted((len(text) + 7 for text in panel.get_legend_handles_labels()[1]), reverse=True)
    room = _LETTERS_IN_INCH * panel.bbox.width / panel.figure.dpi
    columns = max(1, int(np.count_nonzero(np.cumsum(widths) <= room)))
    panel.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1.2,
        handletextpad=0.5,
    )


def set_width(figure: Figure, inches: float) -> None:
    """Text keeps its size, so legends are laid out again."""
    figure.set_figwidth(inches)
    for panel in figure.axes:
        if panel.get_legend():
            legend(panel)


def instants(index: pd.Index) -> NDArray[np.datetime64]:
    """Times in UTC, which matplotlib converts far faster than stamps with a zone."""
    return index.to_numpy(dtype="datetime64[us]")


def time_axis(panel: Axes, tz: tzinfo | None = None, most: int = 9) -> None:
    """Short date labels along the bottom, on the clock of `tz`."""
    from matplotlib.dates import ConciseDateFormatter

    from onlinefc.plots.chart import SpacedDates

    locator = SpacedDates(tz, most)
    panel.xaxis.set_major_locator(locator)
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    firsts = ["", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    corners = ["", "%Y", "%Y", "%Y", "%d %b %Y", "%d %b %Y"]
    panel.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz, formats, corners, firsts))
