"""Brings the document of a state file of format 1 up to the current format."""

from collections.abc import Callable

import numpy as np

from onlinefc.forecasting.intervals import ErrorCalibrator
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.state.encoding import Document, decode_layout


def from_format_1(document: Document, model: ModelDefinition) -> None:
    """Change the document in place. `model` is the one that it holds."""
    for step in _STEPS:
        step(document, model)


def _key_transforms_by_text(document: Document, model: ModelDefinition) -> None:
    """Format 1 keyed a transform's state by its place in the order of evaluation."""
    keys = model.features.state_keys
    for snapshot in document["snapshots"]:
        state = snapshot["state"]
        if "features" in state:
            state["features"] = {keys[int(place)]: own for place, own in state["features"].items()}


def _pack_intervals(document: Document, model: ModelDefinition) -> None:
    calibrator = model.calibrator(decode_layout(document["layout"]), np.array(model.horizons))
    assert isinstance(calibrator, ErrorCalibrator)  # format 1 had no other
    for snapshot in document["snapshots"]:
        state = snapshot["state"]
        if "intervals" in state:
            state["intervals"] = calibrator.from_format_1(state["intervals"], snapshot["row"])


_STEPS: tuple[Callable[[Document, ModelDefinition], None], ...] = (
    _key_transforms_by_text,
    _pack_intervals,
)
