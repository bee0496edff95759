"""Checks the arrays of a state file before any compiled loop, which checks no index, reads them.

The right shapes are those that the model itself makes from one row, so a new kind of model or
transform needs no code here. A mismatch is a `ValueError`.
"""

import re
from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from onlinefc.arrays import State
from onlinefc.data import Records
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.pipeline import Pipeline
from onlinefc.forecasting.pipeline.snapshot import Snapshot
from onlinefc.transforms import TRANSFORMS

_ANY_LENGTH = "latest"  # the newest forecasts reach as far as the weather runs did
_CENTRES = re.compile(r"(?<=\bcentre=\[)[^]]*|(?<=\bscale=\[)[^]]*")
_FORMS: WeakKeyDictionary[ModelDefinition, Hashable] = WeakKeyDictionary()


def check_records(records: Records) -> None:
    table, runs, source = records.table, records.runs, records.source
    _check_array(table.values, "<f8", (len(table.names), table.stop - table.first), "table")
    range(table.first, table.stop)  # raises unless they are whole numbers
    for times in (runs.issued, runs.valid):
        _check_array(times, "<i8", (len(runs.issued),), "runs")
    _check_array(runs.values, "<f8", (len(runs.names), len(runs.issued)), "runs")
    if (runs.issued[1:] < runs.issued[:-1]).any():
        raise ValueError("the runs are out of order")
    if source is not None:
        _check_array(source.times, "<i8", (len(source.times),), "source")
        _check_array(source.values, "<f8", (len(source.names), len(source.times)), "source")


def check_snapshots(pipeline: Pipeline, records: Records, *snapshots: Snapshot) -> None:
    rows = [snapshot.row for snapshot in snapshots]
    if rows != sorted(rows) or any(not 0 <= s.first_needed <= s.row for s in snapshots):
        raise ValueError("the snapshots are out of order")
    own = pipeline.model.features.user_state_keys
    for snapshot in [*snapshots, *(s.anchor for s in snapshots if s.anchor)]:
        if snapshot.row or snapshot.state != {}:
            forecast = snapshot.state["data"]["forecasts"]
            with_runs = tuple(name for name in records.runs.names if name in forecast)
            _compare(snapshot.state, _shapes(pipeline, records, with_runs), own, "state")


def _shapes(pipeline: Pipeline, records: Records, with_runs: tuple[str, ...]) -> State:
    """The type and shape of each array, when these variables have weather runs."""
    model, layout = pipeline.model, pipeline.layout
    keys = model.features.state_keys
    kinds = layout.known_ahead, layout.text, tuple(layout.delay.items()), records.table.names
    known = _of_form(_form(model), tuple(keys), layout.grid.step, kinds, with_runs)
    if not known:
        records = replace(records, runs=records.runs.select(with_runs), journal=None)
        first = Snapshot(records.table.first, {})
        after = pipeline.for_records(records).run(records, first, first.row + 1)[0]
        known.append((keys, _described(after.state)))
    theirs, shapes = known[0]
    own = {
        keys[i]: shapes["features"][key] for i, key in theirs.items() if key in shapes["features"]
    }
    return shapes | {"features": own}


def _form(model: ModelDefinition) -> Hashable:
    """Models that differ only in their drivers' centres and scales, as a fleet's do, share it."""
    if (form := _FORMS.get(model)) is None:
        form = _FORMS[model] = _CENTRES.sub("", repr(model.to_dict())), tuple(TRANSFORMS.values())
    return form


@lru_cache(maxsize=256)
def _of_form(*form: Hashable) -> list[tuple[dict[int, str], State]]:
    """A place for the keys of one such model's transforms, and its shapes."""
    return []


def _described(state: State) -> State:
    return {
        key: _described(x) if isinstance(x, dict) else (x.dtype, x.shape)
        for key, x in state.items()
    }


def _compare(state: State, shapes: State, skipped: Collection[str], path: str) -> None:
    """A user's own transform, whose key is `skipped`, may keep whatever it likes."""
    if state.keys() != shapes.keys() and (
        odd := (state.keys() ^ shapes.keys()).difference(skipped)
    ):
        raise ValueError(f"{path} has the wrong parts, such as {min(odd)!r}")
    for key, x in state.items():
        if key in skipped:
            continue
        if isinstance(wanted := shapes[key], dict):
            _compare(x, wanted, skipped, key)
        else:
            _check_array(x, wanted[0], (len(x),) if key == _ANY_LENGTH else wanted[1], key)


def _check_array(x: Any, kind: Any, shape: tuple[int, ...], name: str) -> None:
    if not isinstance(x, np.ndarray) or x.shape != shape or x.dtype != kind:
        raise ValueError(f"an array of {name!r} has the wrong shape or type")
