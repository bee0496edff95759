"""Figures that check a fit of `lm`, `kspm`, `gp` or a smoother."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.errors import unknown
from onlinefc.plots import style
from onlinefc.plots.marks import autocorrelation, dots

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from onlinefc.regression import KernelFit, Result

_ANY = "lm, kspm, gp or a smoother"


def diagnostics(fit: Result, labels: int = 3) -> Figure:
    """Residuals against fitted, Q-Q, scale-location, ACF, leverage and Cook's distance.

    The `labels` most outlying rows of each panel are named. A `gp` has the first four panels.
    """
    from scipy.special import ndtri

    from onlinefc.regression import LinearSmoother, Result, in_time_order

    style.require(fit, Result, _ANY)
    fitted, residuals, rows = np.asarray(fit.fitted), np.asarray(fit.residuals), fit.fitted.index
    linear = fit if isinstance(fit, LinearSmoother) else None
    scaled = np.asarray(linear.standardized_residuals) if linear else residuals / residuals.std()
    size = np.nan_to_num(np.abs(scaled))
    figure, axes = style.panels(6 if linear else 4, columns=2, height=2.9)

    def draw(
        panel: Axes, title: str, x: Floats, y: Floats, names: tuple[str, str], rank: Floats
    ) -> None:
        dots(panel, x, y)
        _name_rows(panel, x, y, rows, np.argsort(-rank, kind="stable")[:labels])
        panel.set_title(title, loc="left", fontsize="medium")
        style.label_axes(panel, *names)

    standard = "Standardised residual"
    draw(
        axes[0],
        "Residuals against fitted",
        fitted,
        residuals,
        ("Fitted", "Residual"),
        np.abs(residuals),
    )
    axes[0].axhline(0, color=style.GREY, linewidth=0.8)
    _trend(axes[0], fitted, residuals)
    normal = ndtri((np.argsort(np.argsort(np.nan_to_num(scaled))) + 0.5) / fit.n)
    draw(axes[1], "Normal Q-Q", normal, scaled, ("Normal quantile", standard), size)
    axes[1].axline((0, 0), slope=1, color=style.GREY, linewidth=0.8)
    draw(axes[2], "Scale-location", fitted, np.sqrt(size), ("Fitted", f"√|{standard}|"), size)
    _trend(axes[2], fitted, np.sqrt(size))
    autocorrelation(axes[3], in_time_order(fit.residuals), max(12, fit.n // 8))
    axes[3].set_title("Autocorrelation of residuals", loc="left", fontsize="medium")
    if linear:
        cook = np.nan_to_num(np.asarray(linear.cooks_distance))
        draw(axes[4], "Leverage", np.asarray(linear.leverage), scaled, ("Leverage", standard), cook)
        axes[4].axhline(0, color=style.GREY, linewidth=0.8)
        axes[4].locator_params(axis="x", nbins=5)
        draw(axes[5], "Cook's distance", np.arange(float(fit.n)), cook, ("Row", "Distance"), cook)
    return figure


def fitted_against_observed(fit: Result) -> Figure:
    """Each fitted value against its reading."""
    from onlinefc.regression import Result

    style.require(fit, Result, _ANY)
    figure, (panel,) = style.panels(height=5)
    figure.set_figwidth(5.6)
    dots(panel, fit.observed, fit.fitted)
    middle = float(fit.observed.mean())
    panel.axline((middle, middle), slope=1, color=style.GREY, linewidth=0.8)
    panel.set_aspect("equal", adjustable="datalim")
    panel.set_title(f"R² = {fit.r2:.3f}", loc="left", fontsize="medium")
    style.label_axes(panel, f"Observed {fit.response}", f"Fitted {fit.response}")
    return figure


def derivatives(fit: KernelFit, variable: str | None = None, colour: str | None = None) -> Figure:
    """The slope of a `kspm` in a variable, against that variable.

    By default there is a panel for each variable that has more than two values.
    """
    from onlinefc.regression import KernelFit

    style.require(fit, KernelFit, "kspm")
    slopes, values = fit.derivatives(), fit.kernel_variables
    if variable is not None and variable not in slopes:
        raise unknown("kernel variable", variable, slopes.columns)
    graded = [name for name in slopes.columns if values[name].nunique() > 2]
    names = (graded or list(slopes.columns)) if variable is None else [variable]
    shades = None if colour is None else fit.evaluate(colour)
    figure, axes = style.panels(len(names), columns=2)
    for panel, name in zip(axes, names, strict=True):
        panel.axhline(0, color=style.GREY, linewidth=0.8)
        dots(panel, values[name], slopes[name], shades)
        style.label_axes(panel, name, f"Slope of {fit.response} in {name}")
    return figure


def _name_rows(panel: Axes, x: Floats, y: Floats, rows: pd.Index[Any], chosen: Any) -> None:
    """Names stand on the side with more room, and below one another where they would meet."""
    across, up = ((v - v.min()) / (np.ptp(v) or 1) for v in np.nan_to_num([x, y]))
    placed: list[tuple[float, float]] = []
    for i in sorted(
        (i for i in chosen if np.isfinite(y[i])), key=lambda i: abs(up[i] - 0.5), reverse=True
    ):
        height, step = up[i], (-0.07 if up[i] > 0.5 else 0.07)
        while any(abs(across[i] - a) < 0.7 and abs(height - b) < 0.069 for a, b in placed):
            height += step
        placed.append((across[i], height))
        side = -1 if across[i] > 0.5 else 1
        panel.annotate(
            style.plain(_name(rows, i)),
            (x[i], y[i]),
            (10 * side, 140 * (height - up[i])),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize="x-small",
            arrowprops={
                "arrowstyle": "-",
                "color": style.GREY,
                "linewidth": 0.5,
                "shrinkA": 0,
                "relpos": (side < 0, 0.5),
            },
        )


def _name(rows: pd.Index[Any], i: int) -> object:
    if not isinstance(rows, pd.DatetimeIndex) or pd.isna(rows[i]):
        return rows[i]
    return rows[i].strftime("%Y-%m-%d" if rows.is_normalized else "%Y-%m-%d %H:%M")


def _trend(panel: Axes, x: Floats, y: Floats) -> None:
    from onlinefc.regression import smooth_spline

    x = np.round((x - x.min()) / (np.ptp(x) or 1), 4) * np.ptp(x) + x.min()
    if len(np.unique(x)) >= 10:
        grid = np.linspace(x.min(), x.max(), 100)
        panel.plot(grid, smooth_spline(x, y, df=4).predict(grid)["mean"], color=style.RED)
