"""Brings the document of a state file of format 1 up to the current format."""

from collections.abc import Callable

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data import refined
from onlinefc.engine.readings import memory
from onlinefc.forecasting.intervals.error_quantiles import ErrorCalibrator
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


def _screen_by_variable(document: Document, model: ModelDefinition) -> None:
    """Format 1 kept a range for each column, and no unit."""
    table = document["table"]
    for snapshot in document["snapshots"]:
        snapshot.update(rejected=[], anchor=None)
        state, row = snapshot["state"], snapshot["row"]
        if "intervals" in state:
            state["intervals"] |= {"unit": np.ones(1), "may_be_off": np.zeros(1, bool)}
        data = state.get("data", {"plain": {}, "forecasts": {}})
        data["plain"] = {
            name: _memory_of(ranges, row, table["values"][table["names"].index(name)])
            for name, ranges in data["plain"].items()
            if ranges.size  # text is not screened
        }
        for own in data["forecasts"].values():
            ranges = np.concatenate([own.pop(key) for key in ("columns", "runs") if key in own])
            own["screen"] = _memory_of(ranges, row, np.empty(0))


def _memory_of(ranges: Floats, row: int, recent: Floats) -> Floats:
    """`ranges` begin with each column's lowest, highest and last value, and its changes."""
    state = memory.new_state()
    usual, flat = (state.view(memory.MEMORY)[0][part] for part in ("usual", "flat"))
    if len(ranges := ranges[ranges[:, 0] <= ranges[:, 1]]):
        usual["low"], usual["high"] = ranges[:, 0].min(), ranges[:, 1].max()
        usual["last"] = usual["mean"] = ranges[:, 2].max()
        usual["changes"], usual["count"], usual["last_row"] = ranges[:, 3].max(), 1, row - 1
        usual["largest_step"] = (usual["high"] - usual["low"]) / 4
        usual["first_row"] = -np.inf if ranges[:, :2].any() else np.nan
    # The runs of equal values in the rows at hand stand in for those of the whole history.
    recent = recent[~np.isnan(recent)]
    starts = np.flatnonzero(np.diff(recent, prepend=np.nan) != 0)
    lengths, is_zero = np.diff(starts, append=len(recent)), recent[starts] == 0
    flat["longest"] = [lengths[chosen].max(initial=0) for chosen in (is_zero, ~is_zero)]
    flat["longest_row"] = row
    return state


def _stamp_source_as_given(document: Document, model: ModelDefinition) -> None:
    """Format 1 had moved the raw rows to the end of their interval."""
    layout, source = decode_layout(document["layout"]), document["source"]
    if source and layout.stamped == "start":
        step = refined(layout.source, source["times"]).step if layout.source else 1
        source["times"] = source["times"] - step


_STEPS: tuple[Callable[[Document, ModelDefinition], None], ...] = (
    _key_transforms_by_text,
    _stamp_source_as_given,
    _pack_intervals,
    _screen_by_variable,
)
