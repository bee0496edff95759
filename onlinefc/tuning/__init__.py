"""Tunes and selects models."""

from onlinefc.tuning.optimizing import Tuned, optimize
from onlinefc.tuning.select.selection import Candidate, Selection, Step
from onlinefc.tuning.select.stepwise import step_optim

__all__ = [
    "Candidate",
    "Selection",
    "Step",
    "Tuned",
    "optimize",
    "step_optim",
]
