"""Tunes and selects models."""

from onlinefc.tuning.optimizing import Tuned, optimize
from onlinefc.tuning.select.selection import Candidate, Selection, SelectionStep
from onlinefc.tuning.select.stepwise import step_optim

__all__ = [
    "Candidate",
    "Selection",
    "SelectionStep",
    "Tuned",
    "optimize",
    "step_optim",
]
