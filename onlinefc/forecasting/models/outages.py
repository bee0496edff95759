"""What an ensemble makes of readings that have stopped, or dropped to zero."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.engine.intervals.quantiles import RECOVERY
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.transforms import Context

DROPOUT = "(dropout)"
_GROWTH_WITH_LEAD = 0.2
_MOST_WIDENING = 3.0


def allow_for_outages(
    issued: Issued, context: Context, dropouts: Floats, state: State
) -> tuple[Issued, State]:
    """Widen forecasts from old readings, and shrink those issued during a dropout.

    `dropouts` is how long the dropout at each row has lasted.
    """
    absent = np.isnan(context.output.values[0, :, 0]) | (dropouts > 0)
    mean, widening, terms = issued.mean, issued.widening, issued.contributions
    widening[np.isnan(mean)] = 0
    if not absent.any():
        return issued, {"age": np.zeros(1)}
    rows, leads = np.arange(context.rows), context.horizons + context.delay
    newest = np.maximum.accumulate(np.where(absent, -1 - (state["age"] if state else 0), rows))
    ages = (rows - newest)[:, None]
    # Errors grow with the time since the last reading much as they do with the horizon.
    growth = np.minimum((1 + ages / leads) ** _GROWTH_WITH_LEAD, _MOST_WIDENING)
    widening = np.maximum(widening, np.where((ages > 0) & ~np.isnan(mean), growth, 0)).astype(
        np.float32
    )
    if dropouts.any():
        change = dropout_change(mean, dropouts, leads)
        mean, terms = mean + change, terms and {**terms, DROPOUT: change}
    issued = replace(issued, mean=mean, widening=widening, contributions=terms)
    return issued, {"age": ages[-1].astype(float)}


def dropout_change(mean: Floats, dropouts: Floats, leads: Ints) -> Floats:
    """The longer a dropout has lasted, the longer it is likely to go on."""
    lasted = dropouts[:, None]
    change: Floats = -mean * lasted / (lasted + RECOVERY * leads)
    return change
