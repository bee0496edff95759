"""Judges each variable's raw values before any model sees them.

A verdict is provisional. A later row may bring a *ruling*, which revises earlier verdicts.
"""

from onlinefc.data.screening import findings
from onlinefc.data.screening.case import FLAT_REASONS, Reason
from onlinefc.data.screening.codes import NO_DATA_CODES
from onlinefc.data.screening.rejected import Rejected, describe_rejected, rejected_frame
from onlinefc.data.screening.screen import (
    Doubts,
    Screen,
    Screened,
    Span,
    hindsight_rows,
    scorable,
    screened_readings,
)
from onlinefc.engine.readings.memory import FORESEEN, OBSERVED, OUTPUT

__all__ = [
    "FLAT_REASONS",
    "FORESEEN",
    "NO_DATA_CODES",
    "OBSERVED",
    "OUTPUT",
    "Doubts",
    "Reason",
    "Rejected",
    "Screen",
    "Screened",
    "Span",
    "describe_rejected",
    "findings",
    "hindsight_rows",
    "rejected_frame",
    "scorable",
    "screened_readings",
]
