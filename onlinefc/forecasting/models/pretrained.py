"""The network's weights, and its forecasts from a briefing."""

import hashlib
from functools import cache
from importlib.resources import files

import numpy as np

from onlinefc.arrays import Singles, State
from onlinefc.engine.machine_code import engine_digest
from onlinefc.engine.network import outputs
from onlinefc.engine.network import tracking as t
from onlinefc.engine.network.features import features_of
from onlinefc.engine.network.layers import LEVELS, MIDDLE, Layers
from onlinefc.forecasting.models.anchors import Anchors
from onlinefc.forecasting.models.briefing import Briefing
from onlinefc.forecasting.models.ensemble import Mixture
from onlinefc.forecasting.models.outages import dropout_change
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.transforms import Days

WEIGHTS = files(__package__) / "weights" / "network.npz"
_FORECASTS_AT_ONCE = 288  # their features stay in the processor's cache
_GROWTH_WITH_AGE, _MOST_WIDENING, _LEAST_ROWS_TO_AGE = 0.3, 2.5, 7
_GROWTH_WITHOUT_DRIVER = 0.8


@cache
def weights_name() -> str:
    """The start of the SHA-256 of the installed weights."""
    return hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:12]


@cache
def layers() -> Layers:
    with WEIGHTS.open("rb") as file:
        return Layers(dict(np.load(file, allow_pickle=False)))


def forecast(
    briefing: Briefing, mixture: Mixture, days: Days, state: State
) -> tuple[Issued, State]:
    """The network's means and quantiles for a block."""
    context, anchors, (rows, lanes) = days.context, Anchors.among(days.leads), briefing.leads.shape
    changes = np.empty((rows, lanes, 1 + len(LEVELS)), np.float32)
    size = max(1, _FORECASTS_AT_ONCE // lanes)

    def compute(start: int, stop: int) -> None:
        for first in range(start, stop, size):
            part = slice(first, min(first + size, stop))
            changes[part] = layers()(features_of(*briefing.part(part)))

    if context.journal is None:
        compute(0, rows)
    else:
        edition = weights_name().encode() + engine_digest()
        context.journal.fill(changes, context.start, briefing.digests(edition), compute)
    # For readings that stopped some days ago. A long outage leaves none to train on.
    if (ages := briefing.tracks[t.AGE].take(briefing.columns)).any():
        factors = (1 + ages / max(days.rows, _LEAST_ROWS_TO_AGE)) ** _GROWTH_WITH_AGE
        _widen(changes[..., 1:], np.minimum(factors, _MOST_WIDENING)[:, None] - 1)
    # The network widens too little for a gap in a driver that it has come to rely on.
    has_driver = briefing.tracks[t.DRIVER_SCALE].take(briefing.columns) > 0
    if (is_blind := np.isnan(briefing.notes[..., t.TARGET_DRIVER]) & has_driver[:, None]).any():
        _widen(changes[..., 1:], np.where(is_blind, np.float32(_GROWTH_WITHOUT_DRIVER), 0))
    # It has seen few long dropouts, and expects the meter back too soon.
    scales = briefing.tracks[t.SCALE].take(briefing.columns)
    if (is_off := (mixture.dropouts > 0) & (scales > 0)).any():
        most = dropout_change(mixture.issued.mean[is_off], mixture.dropouts[is_off], days.leads)
        excess = np.fmax(changes[is_off, :, 0] - most / scales[is_off, None], 0)
        changes[is_off, :, : 2 + MIDDLE] -= excess[..., None]  # the mean, and up to the median
    if state:
        sums, waiting = state["sums"].copy(), state["waiting"].copy()
    else:
        sums, waiting = outputs.new_state(len(anchors.lanes), int(days.leads[-1]))
    mean, spread = mixture.issued.mean.copy(), np.empty((rows, lanes, len(LEVELS)), np.float32)
    outputs.finish(
        changes,
        scales,
        np.full(rows, -np.inf) if mixture.floor is None else mixture.floor.ravel(),
        *(context.output.packed.ravel(), context.start, days.leads, *anchors, days.hours),
        *(sums, waiting, mean, spread),
    )
    return Issued(mean, mixture.issued.widening, spread=spread), {"sums": sums, "waiting": waiting}


def _widen(quantiles: Singles, growth: Singles) -> None:
    """Move them away from the median, by the share `growth` (rows, lanes) of their distance."""
    quantiles += growth[..., None] * (quantiles - quantiles[..., MIDDLE, None])
