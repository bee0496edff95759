"""The records that screening keeps. Every field is a float, so a state is one flat array.

Rows are counted from the first row fitted. Sizes are in the variable's first unit, unless raw.
"""

from typing import Any, TypeAlias

import numpy as np

from onlinefc.arrays import Floats

Record: TypeAlias = Any
"""One of the records below: NumPy's in a compiled loop, and that of ctypes in Python."""

OUTPUT, OBSERVED, FORESEEN = range(3)
"""The role of a variable."""

HOURS = 24
SLOTS = 256  # nearly 11 days: a slot is an hour, or one row if rows are longer
HINDSIGHT_DAYS = 15  # a fortnightly load comes again within this


def _floats(names: str) -> list[Any]:
    return [(name, np.float64) for name in names.split()]


USUAL = np.dtype(
    [
        *_floats("low high last last_row first_row count changes"),
        # Running means: of the values, their zeros, their steps, and the squares that show noise.
        *_floats("mean zeros step squared_step variance largest_step"),
        *_floats("standby"),  # the level at which the load last rested, far below the usual
        # Magnitudes by hour of the day.
        *((name, np.float64, HOURS) for name in ("floors", "means", "ceilings")),
    ]
)
"""What the accepted values have been like. `first_row` is that of the first that was not zero."""

STRETCH = np.dtype(
    [
        *_floats("direction start end count calm breaks pauses lone_row"),
        *_floats("is_far is_fall is_withheld is_learnt is_opening"),
        *_floats("low high last changes rises far_count codes"),
        *_floats("total steps"),  # sums of magnitudes
        # The change of unit that its first step suggests, if `scale` is not 0.
        *_floats("scale offset"),
    ]
)
"""A run of values that are unlike the usual. `direction` is 1 or -1, and 0 while there is none."""

EARLIER = np.dtype(_floats("start last_start end size runs count on_time"))
"""Stretches of one size that were set aside, and would be let in if they recurred."""

FLAT = np.dtype(
    [
        *_floats("value start count telling suspect_from is_withheld is_believed"),
        *_floats("earlier_start earlier_count earlier_runs has_stopped"),
        # The longest run that was accepted, and its row: of zeros, and of any other value.
        *((name, np.float64, 2) for name in ("longest", "longest_row")),
    ]
)
"""The run of one raw value that the newest reading is part of. `telling` counts its rows at hours
when the load is always on. `has_stopped` if the last zeros of over a day ended with no lump."""

WATCH = np.dtype(
    [
        # Hours above (+) or below (-) the days before, less those that were not; those that were
        # glaring; and by how much the steps of a fall have been smaller than half the usual.
        *_floats("streak glaring shrinkage"),
        *_floats("start due is_weighed has_recurred"),
        ("before", USUAL),  # as it was at `start`
        *_floats("largest"),  # magnitude before `start`: the rows since may have raised the range
        ("recent", np.float64, SLOTS),  # a ring with the last value of each slot
        *_floats("slot last"),
    ]
)
"""The look-out for another unit. The rows from `start` on are in doubt, and are weighed at the row
`due`. Both are infinite while there is no doubt."""

UNIT = np.dtype(_floats("scale offset old_scale old_offset row settled_row odds"))
"""A raw value is `scale` × its value + `offset` since `row`. The old pair held before that, and
is quickly believed again before `settled_row`. `odds` are the log odds of the last change."""

MEMORY = np.dtype(
    [
        ("usual", USUAL),
        ("before", USUAL),  # as it was when the stretch began
        ("stretch", STRETCH),
        ("earlier", EARLIER),
        ("flat", FLAT),
        ("watch", WATCH),
        ("unit", UNIT),
    ]
)
SIZE = MEMORY.itemsize // 8


def new_state() -> Floats:
    state = np.zeros(SIZE)
    memory = state.view(MEMORY)[0]
    for name in ("last", "last_row", "first_row", "floors", "means", "ceilings"):
        memory["usual"][name] = np.nan
    memory["usual"]["low"], memory["usual"]["high"] = np.inf, -np.inf
    memory["flat"]["value"] = memory["unit"]["row"] = np.nan
    memory["flat"]["suspect_from"] = memory["watch"]["start"] = memory["watch"]["due"] = np.inf
    memory["watch"]["recent"] = np.nan
    memory["unit"]["scale"], memory["unit"]["settled_row"] = 1.0, -np.inf
    return state
