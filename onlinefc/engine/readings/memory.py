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

HOURS, QUARTERS = 24, 28
HINDSIGHT_DAYS = 15  # a fortnightly load comes again within this


def _floats(names: str) -> list[Any]:
    return [(name, np.float64) for name in names.split()]


USUAL = np.dtype(
    [
        *_floats("low high last last_row first_row count changes"),
        # Running means: of the values, their zeros, their steps, and the squares that show noise.
        *_floats("mean zeros step squared_step variance largest_step"),
        *_floats("leeway"),  # grows with each false alarm, so that a wild load raises few
        # Magnitudes by hour of the day, and by quarter of each day of the week.
        *((name, np.float64, HOURS) for name in ("floors", "means", "ceilings")),
        ("levels", np.float64, QUARTERS),
    ]
)
"""What the accepted values have been like. `first_row` is that of the first that was not zero."""

STRETCH = np.dtype(
    [
        *_floats("direction start end count calm breaks pauses lone_row"),
        *_floats("is_far is_fall is_withheld is_learnt is_opening"),
        *_floats("low high first last changes rises far_count codes steps"),
        # Sums over its magnitudes x, and over those that were expected by hour (p) and by quarter.
        *_floats("x xx xp p pp level squared_level"),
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
        *_floats("earlier_start earlier_count earlier_runs"),
        # The longest run that was accepted, and its row: of zeros, and of any other value.
        *((name, np.float64, 2) for name in ("longest", "longest_row")),
    ]
)
"""The run of one raw value that the newest reading is part of. `telling` counts its rows at hours
when the load is always on."""

UNIT = np.dtype(_floats("scale offset old_scale old_offset row"))
"""A raw value is `scale` × its value + `offset` since `row`. The old pair held before that."""

MEMORY = np.dtype(
    [
        ("usual", USUAL),
        ("before", USUAL),  # as it was when the stretch began
        ("stretch", STRETCH),
        ("earlier", EARLIER),
        ("flat", FLAT),
        ("unit", UNIT),
        ("standby", np.float64),  # the level at which the load last rested, far below the usual
    ]
)
SIZE = MEMORY.itemsize // 8


def new_state() -> Floats:
    state = np.zeros(SIZE)
    memory = state.view(MEMORY)[0]
    for name in ("last", "last_row", "first_row", "floors", "means", "ceilings", "levels"):
        memory["usual"][name] = np.nan
    memory["usual"]["low"], memory["usual"]["high"] = np.inf, -np.inf
    memory["flat"]["value"] = memory["unit"]["row"] = np.nan
    memory["flat"]["suspect_from"] = np.inf
    memory["unit"]["scale"] = 1.0
    return state
