"""Tunes and selects models."""

from onlinefc.tuning.optimizing import Tuned, optimize
from onlinefc.tuning.printing import aligned, describe_horizons
from onlinefc.tuning.search.space import FORGETTING_BOUNDS
from onlinefc.tuning.select.selection import Candidate, Selection, SelectionStep
from onlinefc.tuning.select.stepwise import step_optim

__all__ = [
    "FORGETTING_BOUNDS",
    "Candidate",
    "Selection",
    "SelectionStep",
    "Tuned",
    "aligned",
    "describe_horizons",
    "optimize",
    "step_optim",
]
