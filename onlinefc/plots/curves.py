"""Fitted curves with their bands."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.plots import style
from onlinefc.plots.marks import dots

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from onlinefc.regression import LocalMeanFit, ProcessFit, SplineFit, TableFit, TableLike


_GAP = 5


def fit_with_bands(
    fit: TableFit,
    new: TableLike | None = None,
    x: str | None = None,
    level: float = 95,
) -> Figure:
    """The readings and the fit with its prediction band, over the fitted rows and `new` ones.

    `x` is a column or expression for the bottom axis, by default the times or the index. Where
    other variables move the fit too, each row has a dot and a bar in place of the line and band.
    """
    from onlinefc.regression import TableFit

    style.require(fit, TableFit, "lm, kspm or gp")
    figure, (panel,) = style.panels(height=3.8)
    for name, colour, table in _parts(new):
        estimate = fit.predict(table, level)
        along = _along(fit, table, x)
        draw = _bars if x is not None and _zigzags(along, estimate) else _band
        draw(panel, along, estimate, colour, f"{name}, with {level:g}% band")
        with suppress(OnlinefcError):  # new rows need have no readings
            readings, label = fit.evaluate(fit.response, table), "Readings" if table is None else ""
            dots(panel, along, readings, color=style.INK, s=6, label=label)
    style.label_axes(panel, x or "", fit.response)
    style.legend(panel)
    return figure


def components(
    fit: ProcessFit,
    new: TableLike | None = None,
    names: Iterable[str] | None = None,
    level: float = 95,
) -> Figure:
    """Each component of a `gp` with its band, over the fitted rows and `new` ones.

    A component of one variable is drawn against it, and any other against time.
    """
    from onlinefc.regression import ProcessFit

    style.require(fit, ProcessFit, "gp")
    names = list(fit.components if names is None else [names] if isinstance(names, str) else names)
    figure, axes = style.panels(len(names), height=2.3)
    for panel, name in zip(axes, names, strict=True):
        own = fit.variables[name]
        x = own[0] if len(own) == 1 and own != ["elapsed"] else None
        for label, colour, table in _parts(new):
            estimate = fit.predict(table, level, "confidence", [name]).drop(columns="sd")
            _band(panel, _along(fit, table, x), estimate - fit.mean, colour, label)
        panel.axhline(0, color=style.GREY, linewidth=0.8)
        style.label_axes(panel, x or "", name)
    if new is not None:
        style.legend(axes[0])
    return figure


def smoother(fit: LocalMeanFit | SplineFit, level: float = 95) -> Figure:
    """A smoother and its confidence band over the data, beside its cross-validation curve."""
    from matplotlib.ticker import LogLocator, NullFormatter

    from onlinefc.regression import LocalMeanFit, SplineFit

    style.require(fit, LocalMeanFit | SplineFit, "ksmooth or smooth_spline")
    cv = fit.cv.dropna().sort_index()
    figure, axes = style.panels(1 + (len(cv) > 1), columns=2, height=3.8)
    x = fit.x
    dots(axes[0], x, fit.observed, color=style.GREY)
    grid = pd.Index(x.min() + (x.max() - x.min()) * pd.Series(np.linspace(0, 1, 1000)))
    _band(axes[0], grid, fit.predict(grid, level, "confidence"), style.BLUE, width=1.6)
    style.label_axes(axes[0], x.name, fit.response)
    if len(cv) > 1:
        chosen = getattr(fit, "bandwidth", fit.df)
        axes[1].plot(cv.index, cv, marker=".", markersize=4)
        axes[1].axvline(chosen, color=style.RED, linewidth=1)
        axes[1].set_title(f"{cv.index.name} = {chosen:.3g}", loc="left", fontsize="medium")
        if cv.index.max() > 20 * cv.index.min():
            axes[1].set_xscale("log")
            steps = (1, 2, 5) if cv.index.max() < 300 * cv.index.min() else (1,)
            axes[1].xaxis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:g}")
            axes[1].xaxis.set_minor_formatter(NullFormatter())
        if rise := cv.quantile(0.7) - cv.min():  # the valley, not the slopes far from it
            axes[1].set_ylim(cv.min() - 0.1 * rise, cv.min() + 1.1 * rise)
        axes[1].ticklabel_format(axis="y", useOffset=False)
        style.label_axes(
            axes[1], cv.index.name, "GCV score" if cv.name == "gcv" else "Leave-one-out MSE"
        )
    return figure


def _parts(new: TableLike | None) -> list[tuple[str, str, TableLike | None]]:
    """The label, colour and table of the fitted rows, and of the new ones if there are any."""
    fitted = ("Fitted", style.BLUE, None)
    return [fitted] if new is None else [fitted, ("Predicted", style.RED, new)]


def _along(fit: TableFit, new: TableLike | None, x: str | None) -> pd.Index[Any]:
    """`x`, or else the rows' times, their labels or their count."""
    from onlinefc.regression import as_frame, by_time

    if x is not None:
        values: pd.Index[Any] = pd.Index(fit.evaluate(x, new))
        return values
    index = by_time(fit.frame if new is None else as_frame(new)).index
    first = 0 if new is None else fit.n
    return index if index.dtype.kind in "iufM" else pd.RangeIndex(first, first + len(index))


def _zigzags(x: pd.Index[Any], estimate: pd.DataFrame) -> bool:
    """Whether the fit is no curve in x. The rows' own order, as that of time, always gives one."""
    if x.is_monotonic_increasing and x.is_unique:
        return False
    mean = estimate["mean"].set_axis(x).dropna().sort_index()
    rises = np.diff(mean.to_numpy(), prepend=np.nan)
    moved = np.abs(rises) > 1e-9 * mean.abs().max()
    if 2 * x.nunique() <= len(x):
        return bool((moved & mean.index.duplicated()).any())
    return bool(np.count_nonzero(np.diff(np.sign(rises[moved]))) > max(4, len(mean) / 20))


def _bars(panel: Axes, x: pd.Index[Any], estimate: pd.DataFrame, colour: str, label: str) -> None:
    low, high = (estimate.iloc[:, column] for column in (-2, -1))
    alpha = float(np.clip(30 / len(x), 0.03, 0.3))
    panel.vlines(x, low, high, color=colour, alpha=alpha, zorder=1, rasterized=len(x) > 2000)
    dots(panel, x, estimate["mean"], color=colour, label=label)


def _band(
    panel: Axes,
    x: pd.Index[Any],
    estimate: pd.DataFrame,
    colour: str,
    label: str = "",
    width: float = 0.9,
) -> None:
    ordered = estimate.set_axis(x).sort_index()
    if isinstance(ordered.index, pd.DatetimeIndex):  # no line is drawn across a gap
        steps = ordered.index.to_series().diff()
        ends = steps[steps > _GAP * steps[steps > pd.Timedelta(0)].median()]
        blanks = pd.DataFrame(np.nan, pd.Index(ends.index - ends / 2), ordered.columns)
        ordered = pd.concat([ordered, blanks]).sort_index() if len(blanks) else ordered
    low, high = (ordered.iloc[:, column] for column in (-2, -1))
    panel.fill_between(ordered.index, low, high, color=colour, alpha=0.22, linewidth=0)
    panel.plot(ordered.index, ordered["mean"], color=colour, linewidth=width, label=label)
    if isinstance(x, pd.DatetimeIndex):
        style.time_axis(panel, x.tz)
