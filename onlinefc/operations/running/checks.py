"""Whether a series' data are fit to forecast from, and what its operator should hear of."""

from collections.abc import Collection

import numpy as np

from onlinefc.data import variable_of
from onlinefc.errors import OnlinefcError, listing, spelled
from onlinefc.operations.history.assembly import Assembly
from onlinefc.operations.history.plan import Plan
from onlinefc.operations.messages import logger
from onlinefc.operations.store.readings import NUMBERS, Variable
from onlinefc.operations.store.series import Entry
from onlinefc.timebase import DAY, HOUR, MINUTE, describe, to_index

_USUAL_LEAD = 2 * HOUR
_ENOUGH_TO_CHOOSE = 13 * DAY
_CLOCKS_DIFFER = 10 * MINUTE


def check_successor(assembly: Assembly) -> None:
    """A later export may have another name for the output, whose readings then seem to stop."""
    output = assembly.output
    for name, variable in assembly.plain.items():
        is_own = (variable.series, variable.kind) == (output.series, NUMBERS)
        if is_own and variable.source == output.source and variable.first > output.last:
            logger.warning(
                "%r begins where %r ends. If it is the same reading, in the same unit, give it the "
                "old name in %s.",
                *(name, output.name, spelled("rename")),
            )


def check_age(output: Variable, plan: Plan, at: int | None, limit: int) -> None:
    if at is not None and plan.overdue(output.name, output.last, at) > limit:
        newest, wanted = to_index(np.array([output.last, at]), plan.grid.tz)
        raise OnlinefcError(
            f"The data are too old to forecast from {wanted:%Y-%m-%d %H:%M}: the newest "
            f"reading is from {newest:%Y-%m-%d %H:%M}, and max_age is {describe(limit)}. "
            "Supply newer data, or use --at latest to forecast from their end."
        )


def check_zoned(variables: list[Variable], zoned_sources: Collection[str]) -> None:
    """With no zone, local stamps would be taken for UTC, and every forecast be hours out."""
    for variable in variables:
        if variable.zone == "UTC" and variable.source not in zoned_sources:
            raise OnlinefcError(
                f"The stamps of {variable.name!r} have no offset, so a forecast from now needs "
                f"their zone. Give {spelled('tz', 'Europe/Copenhagen')}, say, or "
                f"{spelled('tz', 'UTC')}.",
                option="tz",
            )


def check_present(output: Variable, plan: Plan, now: int) -> None:
    if output.last > now + _CLOCKS_DIFFER and plan.grid.step < DAY:
        logger.warning(
            "There are readings up to %s, which is yet to come, and they are held back. Check tz.",
            to_index(np.array([output.last]), plan.grid.tz)[0],
        )


def check_reach(plan: Plan, entry: Entry, at: int | None) -> None:
    """A forecaster can go back only so far, to take a late value or to issue a forecast."""
    assert entry.clock is not None
    oldest = plan.oldest_row(entry.clock)
    if at is not None and plan.row(at) < max(oldest, 0):
        raise OnlinefcError(
            f"The store has moved on, and can issue from {plan.grid.stamp(max(oldest, 0))} on. "
            "To forecast from an earlier time, use --refit or another store."
        )
    oldest = max(oldest - max(plan.layout.delay.values(), default=0), 0)
    if entry.pending is not None and plan.row(entry.pending) + 1 < oldest:
        logger.warning(
            "Values from before %s came too late for the forecaster. They are stored: "
            "use --refit to learn from them.",
            plan.grid.stamp(oldest),
        )


def check_end(assembly: Assembly, plan: Plan) -> None:
    """A weather file that holds the coming days would move the end of the data past them."""
    if plan.delay(plan.output):
        return
    for name, variable in assembly.plain.items():
        beyond = variable.last - assembly.output.last
        is_measured = variable.kind == NUMBERS and name not in plan.rules.known_ahead
        if (
            is_measured
            and variable.first <= assembly.output.last
            and beyond > max(_USUAL_LEAD, plan.grid.step)
        ):
            logger.warning(
                "%r goes on after the last reading, and the forecast is from its end. If its "
                "future is known, put it in known_ahead; if the readings come late, give a delay.",
                name,
            )
            return


def may_outgrow(entry: Entry, first: int) -> bool:
    """Whether its model was chosen on a few days, if its readings begin at `first`."""
    return entry.fitted is not None and entry.fitted - first < _ENOUGH_TO_CHOOSE


def has_outgrown(entry: Entry, output: Variable, at: int | None, floor: int) -> bool:
    """A model that was chosen on a few days is chosen again each time that they double."""
    if entry.fitted is None or output.first <= floor:  # `keep` has dropped its first days
        return False
    then, now = entry.fitted - output.first, min(output.last, at or output.last) - output.first
    return may_outgrow(entry, output.first) and now >= max(2 * then, DAY)


def what_changed(old: Plan, new: Plan) -> str:
    """Why a series is fitted again."""
    if keys := [key for key, value in vars(new.rules).items() if value != vars(old.rules)[key]]:
        return f"The job's {listing(keys)} changed"
    before, now = (set(map(variable_of, plan.layout.columns)) for plan in (old, new))
    if names := sorted(before ^ now):
        return f"The columns changed ({listing(names)})"
    grids = {name: (old.layout.feed(name).grid, new.layout.feed(name).grid) for name in sorted(now)}
    if names := [name for name, (a, b) in grids.items() if a and b and b.step < a.step]:
        return f"The step of {listing(names)} changed"
    return "The model, a plugin or what the job reads changed"
