"""What the state of screening says of a variable: its unit, and whether its meter is flat."""

from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data.screening.case import Reason, Verdicts
from onlinefc.data.screening.units import is_plainly_a_unit
from onlinefc.engine.readings import memory
from onlinefc.timebase import DAY

_PLACES = np.arange(memory.SIZE, dtype=float).view(memory.MEMORY)[0]
_SCALE, _OFFSET, _OLD_SCALE, _OLD_OFFSET, _UNIT_ROW, *_ = map(int, _PLACES["unit"].item())
_FLAT_VALUE, _FLAT_START, _IS_WITHHELD = (
    int(_PLACES["flat"][name]) for name in ("value", "start", "is_withheld")
)
_LEAST_FLAT_ROWS = 3


class UnitChange(NamedTuple):
    """From `row` on, a value is `factor` times what it would have been, plus `offset`."""

    row: int
    factor: float
    offset: float


class FlatRun(NamedTuple):
    start: int
    value: float
    is_withheld: bool


def scale_of(state: Floats) -> float:
    """What a value in the variable's first unit is multiplied by, to be in the present one."""
    return state.item(_SCALE)


def has_first_unit(state: Floats) -> bool:
    return scale_of(state) == 1 and state.item(_OFFSET) == 0


def last_unit_change(state: Floats) -> UnitChange | None:
    if not state.item(_OLD_SCALE):
        return None
    factor = scale_of(state) / state.item(_OLD_SCALE)
    offset = state.item(_OFFSET) - factor * state.item(_OLD_OFFSET)
    return UnitChange(int(state.item(_UNIT_ROW)), factor, offset)


def unit_changes(verdicts: Verdicts) -> list[UnitChange]:
    """Those of an output, whose unit has no offset."""
    rows = np.flatnonzero(verdicts.reason != Reason.RESCALED)
    scales = verdicts.scale[rows]
    return [
        UnitChange(int(rows[i + 1]), scales[i + 1] / scales[i], 0.0)
        for i in np.flatnonzero(np.diff(scales))
    ]


def last_flat_run(state: Floats) -> FlatRun:
    """The run of equal readings that the newest is part of."""
    start, value = state.item(_FLAT_START), state.item(_FLAT_VALUE)
    return FlatRun(int(start), value, bool(state.item(_IS_WITHHELD)))


def is_long_flat(repeats: int, step: int) -> bool:
    """Whether so many repeats of a reading are worth a word, even if they are believed."""
    return repeats * step >= DAY and repeats >= _LEAST_FLAT_ROWS


def describe_unit_change(name: str, change: UnitChange, when: object) -> str:
    if abs(change.offset) > 1e-6:
        size = f"{change.factor:.4g} × the old {'+-'[change.offset < 0]} {abs(change.offset):.5g}"
    elif change.factor > 1:
        size = f"{change.factor:,.{0 if change.factor >= 10 else 1}f} times the old"
    else:
        size = f"1/{1 / change.factor:,.{0 if change.factor <= 0.1 else 1}f} of the old"
    is_sure = abs(change.offset) > 1e-6 or is_plainly_a_unit(change.factor)
    what = "its unit" if is_sure else "in use or in unit"
    return (
        f"{name!r} seems to have changed {what} at {when}: its values are {size}. "
        "The forecasts allow for it."
    )
