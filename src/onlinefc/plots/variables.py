"""Columns and expressions of a table, as figures of the analyst's models need them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.expressions.formula import title
from onlinefc.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from onlinefc.regression.reader import Table

_MOST_GROUPS = 8


def variables(table: Table, *texts: str, numbers: int = 0) -> list[pd.Series[Any]]:
    """Columns or expressions, on the rows that have them all. The first `numbers` are no text."""
    from onlinefc.regression.reader import Reader, as_frame, expression_of

    frame = as_frame(table)
    nodes = [expression_of(text, frame) for text in texts]
    _, rows = Reader.fit(table, None, nodes)
    for node in nodes[:numbers]:
        if rows.columns[node].is_text:
            raise node.error(f"To be drawn here, {title(node)} must be numbers.")
    return [rows.series(node)[rows.complete] for node in nodes]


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
        levels = sorted(colour.dropna().unique())
        if len(levels) > _MOST_GROUPS:
            raise OnlinefcError(f"{colour.name!r} has more than {_MOST_GROUPS} levels to colour.")
        for level in levels:
            own = (colour == level).to_numpy()
            label = level if isinstance(level, str) else f"{colour.name} = {level:g}"
            panel.scatter(pd.Index(x)[own], pd.Index(y)[own], label=style.plain(label), **options)
        style.legend(panel)
        if (legend := panel.get_legend()) is not None:
            for handle in filter(None, legend.legend_handles):
                handle.set(alpha=1, sizes=[24])


def require_fit(fit: object, attribute: str, makers: str) -> None:
    if not hasattr(type(fit), attribute):
        raise OnlinefcError(f"This figure takes a result of {makers}, not a {type(fit).__name__}.")


def label_axes(panel: Axes, x: object, y: object) -> None:
    panel.set(xlabel=style.plain(x), ylabel=style.plain(y))
