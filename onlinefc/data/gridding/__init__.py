"""From raw values to the rows of a `Layout`: the third step of every entrance."""

from onlinefc.data.gridding.by_feed import has_finer_sums
from onlinefc.data.gridding.change_log import hold_of
from onlinefc.data.gridding.counters import glitches, restarts_daily
from onlinefc.data.gridding.onto_grid import to_grid
from onlinefc.data.gridding.window import WarmUp, due_by, runs_due_by

__all__ = [
    "WarmUp",
    "due_by",
    "glitches",
    "has_finer_sums",
    "hold_of",
    "restarts_daily",
    "runs_due_by",
    "to_grid",
]
