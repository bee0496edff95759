"""Tunes, selects and compares models."""

from onlinefc.tuning.comparison import Comparison, compare
from onlinefc.tuning.optimizing import Tuned, optimize
from onlinefc.tuning.selection import Candidate, Selection, Step
from onlinefc.tuning.stepwise import step_optim

__all__ = [
    "Candidate",
    "Comparison",
    "Selection",
    "Step",
    "Tuned",
    "compare",
    "optimize",
    "step_optim",
]
