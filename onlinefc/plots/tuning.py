"""Figures of tuning, selection and comparison."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from onlinefc.errors import OnlinefcError
from onlinefc.plots import style
from onlinefc.plots.marks import marker

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from onlinefc.evaluation import Comparison
    from onlinefc.forecasting import Fit, ForecastModel
    from onlinefc.tuning import Selection, Tuned


def selection_path(selection: Selection) -> Figure:
    """The score after each step of `step_optim`, among the moves that lost to it."""
    from matplotlib.ticker import MaxNLocator

    from onlinefc.tuning import Selection

    style.require(selection, Selection, "step_optim")
    scores = np.array([step.score for step in selection.steps])
    lost = selection.candidates.query("not chosen and score < inf")
    figure, (panel,) = style.panels(height=1.4 + 0.42 * (len(scores) + 1))
    # Dropping a vital input is so much worse that it would flatten the path.
    best, span = scores[-1], max(np.ptp(scores), 0.02 * abs(scores[-1])) or 1.0
    edge = scores[0] + 0.5 * span
    near, far = lost[lost["score"] <= edge], lost[lost["score"] > edge]
    panel.plot(scores, range(len(scores)), "o-", color=style.BLUE, label="chosen", zorder=3)
    panel.plot(near["score"], near["step"], "o", color=style.GREY, mfc="none", label="tried")
    if len(far):
        panel.plot([edge] * len(far), far["step"], ">", color=style.GREY, label="off the scale")
    for place, score in enumerate(scores):
        panel.annotate(
            f"{score:.5g}", (score, place), (-7, 4), textcoords="offset points", ha="right"
        )
    moves = [style.plain(step.move) for step in selection.steps]
    panel.set_yticks(range(len(moves) + 1), [*moves, "no move is better"])
    panel.set(xlim=(best - 0.2 * span, edge + 0.03 * span), ylim=(len(moves) + 0.5, -0.6))
    panel.xaxis.set_major_locator(MaxNLocator(6))
    panel.ticklabel_format(axis="x", useOffset=False)
    panel.set_xlabel("Score")
    style.legend(panel)
    return figure


def forgetting(result: Tuned | Selection | Fit | ForecastModel) -> Figure:
    """Each horizon's forgetting factor, and the memory that it stands for."""
    from onlinefc.tuning import FORGETTING_BOUNDS

    model = getattr(result, "model", result)
    factors = getattr(model, "forgetting", None)
    if factors is None:
        raise OnlinefcError("There is no forgetting factor to plot. Give the result of optimize.")
    if not isinstance(factors, Mapping):
        horizons = model.horizons  # type: ignore[union-attr]
        factors = dict.fromkeys([horizons] if isinstance(horizons, str) else horizons, factors)
    bounds = getattr(model, "bounds", {}).get("forgetting", FORGETTING_BOUNDS)

    def nines(values: object) -> list[float]:
        return [float(n) for n in -np.log10(np.maximum(1 - np.array(values), 1e-6))]

    figure, (panel,) = style.panels()
    heights, ends = nines(list(factors.values())), nines(bounds)
    panel.plot(list(factors), heights, marker=marker(heights), label="tuned")
    for end, label in zip(ends, ("bounds", None), strict=True):
        panel.axhline(end, color=style.GREY, linestyle="--", linewidth=1, label=label)
    low, high = min(*heights, *ends), max(*heights, *ends)
    ticks = [n for n in range(7) if low - 0.999 < n < high + 0.999]
    panel.set_yticks(ticks, [f"{1 - 10.0**-n:.{n}f}" if n < 6 else "1" for n in ticks])
    memory = panel.secondary_yaxis("right")
    memory.set_yticks(ticks, [f"{10**n:,}" if n < 6 else "all" for n in ticks])
    memory.set_ylabel("Memory (rows)")
    panel.set_ylabel("Forgetting factor")
    _by_horizon(panel, whole=all(isinstance(horizon, int) for horizon in factors))
    return figure


def comparison(result: Comparison) -> Figure:
    """The RMSE by horizon of each model in a `compare`, with the naive baselines in grey."""
    from onlinefc.evaluation import Comparison

    style.require(result, Comparison, "compare")
    figure, (panel,) = style.panels(height=4)
    dashes = cycle(["--", ":", "-."])
    for name, rmse in result.rmse.items():
        label = style.plain(name)
        if name in result.baselines:
            lone = "x" if len(rmse) == 1 else ""
            panel.plot(rmse, color=style.GREY, linestyle=next(dashes), marker=lone, label=label)
        else:
            panel.plot(rmse, marker=marker(rmse), label=label)
    panel.set_ylim(bottom=0)
    panel.set_ylabel("RMSE")
    _by_horizon(panel)
    return figure


def _by_horizon(panel: Axes, whole: bool = True) -> None:
    from matplotlib.ticker import MaxNLocator

    if whole:
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.set_xlabel("Horizon")
    style.legend(panel)
