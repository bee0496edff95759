"""Scenarios, and the members of a group."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.plots import style
from onlinefc.plots.marks import finish_over_time, forecast_with_intervals, marker
from onlinefc.timebase import as_time

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from onlinefc.forecasting import Fit, GroupForecaster, Predictor, Shift
    from onlinefc.levels import Levels
    from onlinefc.timebase import Time

_MOST_PATHS = 1000
_NAMED_MEMBERS = 6


def scenarios(
    source: Fit | Predictor,
    n: int = 50,
    *,
    above: float | None = None,
    seed: int = 0,
    at: Time | None = None,
    shift: Shift | None = None,
) -> Figure:
    """Scenarios of a series or a group. With a limit `above`, those that pass it stand out."""
    from onlinefc.forecasting import Fit, Predictor

    style.require(source, Fit | Predictor, "model.fit, fit.forecaster or fleet.forecaster")
    forecaster = source.forecaster if isinstance(source, Fit) else source
    paths = forecaster.scenarios(n, seed=seed, at=at, shift=shift)
    if n > _MOST_PATHS:
        raise OnlinefcError(f"At most {_MOST_PATHS:,} scenarios can be drawn.", option="n")
    figure, (panel,) = style.panels()
    times, mean = style.instants(paths.index), forecaster.predict(at=at, shift=shift)["mean"]
    panel.plot(times, mean, color=style.INK, marker=marker(mean), label="Forecast", zorder=3)
    kinds = [(paths, style.BLUE, "Scenarios")]
    if above is not None:
        chance = forecaster.probability(above=above, at=at, shift=shift)
        panel.axhline(above, color=style.RED, linestyle="--", label=f"Limit of {above:g}")
        passes = (paths > above).any()
        kinds = [
            (paths.loc[:, ~passes], style.BLUE, "Stay below it"),
            (paths.loc[:, passes], style.RED, f"Pass it: {chance:.0%} chance"),
        ]
    for some, colour, label in kinds:
        look = {"linewidth": 0.7, "alpha": min(0.8, 2.5 / n**0.5), "marker": marker(mean)}
        panel.plot(times, some.to_numpy(), color=colour, **look)
        panel.plot([], [], color=colour, linewidth=1, label=label)
    finish_over_time(panel, forecaster.output, paths.index)
    return figure


def group(source: GroupForecaster, level: Levels = (80, 95), *, at: Time | None = None) -> Figure:
    """A group's next forecast with its intervals, and below it what its largest members add."""
    from onlinefc.forecasting import GroupForecaster

    style.require(source, GroupForecaster, "fleet.forecaster for a group")
    table = source.predict(level, at=at)
    issued = as_time(source.outlook(at).issued)
    figure, (total, parts) = style.panels(2, height=2.9, sharex=True)
    forecast_with_intervals(total, table)
    means = pd.DataFrame(
        {name: member.predict(at=issued)["mean"] for name, member in source.members.items()}
    ).reindex(table.index)
    means = means[means.abs().sum().sort_values(ascending=False, kind="stable").index]
    named = means.shape[1] if means.shape[1] <= _NAMED_MEMBERS + 1 else _NAMED_MEMBERS
    layers = [(style.plain(name), means[name]) for name in means.columns[:named]]
    colours = [*style.COLOURS[:_NAMED_MEMBERS], style.GREY]
    if others := means.shape[1] - named:
        layers.append((f"{others:,} others", means.iloc[:, named:].sum(axis=1)))
    times = style.instants(table.index)
    # What a member exports is stacked downwards from zero.
    top, bottom = np.zeros((2, len(table)))
    for (label, values), colour in zip(layers, colours, strict=False):
        up, down = values.clip(lower=0).to_numpy(), values.clip(upper=0).to_numpy()
        parts.fill_between(times, top, top + up, color=colour, linewidth=0, label=label)
        parts.fill_between(times, bottom, bottom + down, color=colour, linewidth=0)
        top, bottom = top + up, bottom + down
    for panel in (total, parts):
        finish_over_time(panel, f"{source.output} of {source.name}", table.index)
    return figure
