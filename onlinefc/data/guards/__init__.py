"""What is refused, through any entrance, because it would give a wrong forecast."""

from onlinefc.data.guards.held import Held
from onlinefc.data.guards.mixed_steps import check_not_coarser, check_one_step
from onlinefc.data.guards.new_rows import guarded
from onlinefc.data.guards.registers import check_not_register, take_turns
from onlinefc.data.guards.repeats import (
    NEARBY,
    are_unlike,
    check_one_meter,
    check_revises,
    check_same_meter,
    is_actual,
    without_estimates,
)
from onlinefc.data.guards.stray_stamps import check_issue_times, check_span, stored_stray
from onlinefc.data.guards.undeclared_counters import (
    check_not_counter,
    check_not_only_counters,
    check_rises,
    check_still_rises,
)

__all__ = [
    "NEARBY",
    "Held",
    "are_unlike",
    "check_issue_times",
    "check_not_coarser",
    "check_not_counter",
    "check_not_only_counters",
    "check_not_register",
    "check_one_meter",
    "check_one_step",
    "check_revises",
    "check_rises",
    "check_same_meter",
    "check_span",
    "check_still_rises",
    "guarded",
    "is_actual",
    "stored_stray",
    "take_turns",
    "without_estimates",
]
