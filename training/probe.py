"""A few of the trained network's forecasts, which a test holds the compiled one to."""

from pathlib import Path

import numpy as np
import torch

from onlinefc.engine.network import tracking as t
from onlinefc.engine.network.features import features_of

PROBE = Path(__file__).parents[1] / "tests" / "forecasting" / "network_probe.npz"
_ROWS, _BEFORE, _AFTER = 12, 1400, 25


def write_probe(network, examples):
    """They are of the first synthetic hourly meter with a temperature and a long history."""
    tracks, columns, _, notes = examples.briefing
    _, measured, use = examples.series.T
    suits = (measured == 0) & (use == 0) & (tracks[t.HISTORY, columns] > _BEFORE)
    suits &= ~np.isnan(notes[:, 0, t.TARGET_DRIVER])
    tracks, columns, leads, notes = examples.briefing.part(np.flatnonzero(suits)[:_ROWS])
    first = columns[0] - _BEFORE
    tracks, columns = tracks[:, first : columns[-1] + _AFTER].copy(), columns - first
    with torch.no_grad():
        outputs = network(*map(torch.from_numpy, features_of(tracks, columns, leads, notes)))
    outputs = np.column_stack([x.numpy() for x in outputs]).reshape(*leads.shape, -1)
    np.savez_compressed(
        PROBE, tracks=tracks, columns=columns, leads=leads, notes=notes, outputs=outputs
    )
