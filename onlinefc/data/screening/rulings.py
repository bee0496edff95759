"""What later rows show of a stretch. A real load recurs, garbage ends, and a unit lasts."""

import math

from onlinefc.data.screening import recurrence, units
from onlinefc.data.screening.case import Case, Reason, copy_record
from onlinefc.data.screening.recurrence import (
    CREDIBLE_GROWTH,
    RECURRING_GROWTH,
    STANDBY_GROWTH,
    is_credible,
)
from onlinefc.data.screening.usual import is_noise, size_of, was_idle, was_young
from onlinefc.engine.readings.memory import OUTPUT
from onlinefc.engine.readings.screening import TINY_SHARE

_CALM_HOURS, _SLIP_HOURS, _QUIET_HOURS, _LASTING_HOURS, _LONGEST_ODD_HOURS = 3, 6, 20, 36, 72
_GLARING_HOURS = 27  # enough for a factor of a hundred, which no weather or holiday gives
_SEASON_HOURS = 120
_WILD_RATIO = 1.5
_LEEWAY, _MOST_LEEWAY = 0.25, 3.0


def close(case: Case) -> None:
    case.memory.stretch = type(case.stretch)()


def expire(case: Case) -> None:
    """Let the verdicts on an old stretch stand, so that hindsight has a limit."""
    stretch = case.stretch
    is_grave = stretch.is_far or stretch.scale or _is_wild(case)
    limit = case.hindsight if is_grave else case.rows_in(_LONGEST_ODD_HOURS, 8)
    if stretch.direction and case.row - stretch.start >= limit:
        _note_false_alarm(case)
        close(case)


def after_an_odd_row(case: Case) -> None:
    stretch, earlier, unit = case.stretch, case.earlier, case.unit
    if stretch.is_opening:
        if case.row - stretch.start >= case.rows_in(_QUIET_HOURS, 3) and stretch.changes >= 3:
            _drop_opening(case)
    elif _is_back(case):
        _adopt(case, unit.old_scale, unit.old_offset)
    elif _has_lasted(case, _GLARING_HOURS if units.is_large(stretch) else _LASTING_HOURS) and (
        factor := units.factor_of(case)
    ):
        _adopt(case, unit.scale * factor, unit.offset * factor)
    elif (stretch.is_far or _is_wild(case)) and recurrence.has_recurred(case):
        start = earlier.start if case.row - earlier.start <= case.hindsight else stretch.start
        _accept(case, start, max(earlier.size, size_of(stretch)))
        earlier.runs = 0
        close(case)
    elif not stretch.is_withheld and (_has_dawned_again(case) or _is_new_season(case)):
        close(case)
    elif stretch.is_fall:
        if stretch.is_withheld and _has_lasted(case):
            _accept(case, stretch.start, size_of(stretch))
    elif stretch.is_withheld and stretch.count >= recurrence.TO_ACCEPT:
        growth = RECURRING_GROWTH if _has_lasted(case) else CREDIBLE_GROWTH
        is_trusted = was_idle(case) or (_has_lasted(case) and stretch.changes > 0)
        if is_credible(case, STANDBY_GROWTH if is_trusted else growth):
            _accept(case, stretch.start, size_of(stretch))


def after_a_converted_row(case: Case) -> None:
    if _has_lasted(case) or _is_back(case):
        _adopt(case, case.stretch.scale, case.stretch.offset)


def after_a_usual_row(case: Case) -> None:
    stretch = case.stretch
    # The first sunrise is followed by the first night.
    is_patient = stretch.is_far and was_young(case)
    is_calm = stretch.calm >= case.rows_in(_CALM_HOURS, 1) and not is_patient
    is_blip = not stretch.is_far and stretch.calm and stretch.count < min(3, case.day)
    if is_calm or is_blip or case.row - stretch.end >= case.rows_in(_QUIET_HOURS, 1):
        _end(case)


def _has_lasted(case: Case, hours: float = _LASTING_HOURS) -> bool:
    rows = case.row - case.stretch.start + 1
    return bool(rows >= case.rows_in(hours, 2) and case.stretch.count > 1)


def _is_wild(case: Case) -> bool:
    """Whether the stretch has averaged well above the largest value before it."""
    stretch = case.stretch
    if stretch.direction <= 0 or stretch.count < case.rows_in(_CALM_HOURS, 1) or was_young(case):
        return False
    ratio = _WILD_RATIO if stretch.count > 1 else 2 * _WILD_RATIO
    return bool(stretch.x / stretch.count > ratio * size_of(case.before))


def _is_new_season(case: Case) -> bool:
    """Whether a modest rise has come and gone for days, or lasted longer than garbage does."""
    stretch, size = case.stretch, size_of(case.before)
    if stretch.direction < 0 or not size or not _has_lasted(case):
        return False
    is_natural = stretch.breaks > 1 or _has_lasted(case, _SEASON_HOURS)
    return is_natural and stretch.changes > 0 and is_credible(case, CREDIBLE_GROWTH)


def _has_dawned_again(case: Case) -> bool:
    """Whether the first sign of life has paused and come again: a second sunrise, or Tuesday."""
    before = case.before
    if not (case.stretch.is_far and case.stretch.pauses):
        return False
    is_new = not case.stretch.start - before.first_row >= case.day
    return was_young(case) and bool(is_new or is_noise(before) or before.changes < case.day / 2)


def _is_back(case: Case) -> bool:
    return case.stretch.count >= min(_CALM_HOURS, case.day) and units.is_back(case)


def _adopt(case: Case, scale: float, offset: float) -> None:
    units.adopt(case, scale, offset)
    close(case)


def _accept(case: Case, start: float, size: float) -> None:
    """Let in what was set aside from `start` on, if it is of about this size."""
    stretch, usual, unit = case.stretch, case.usual, case.unit
    limit = recurrence.SIMILAR_RATIO * size * unit.scale
    for row, verdict in case.revise(start).items():
        largest = max(verdict.greatest - unit.offset, unit.offset - verdict.least)
        if verdict.reason in (Reason.ABSURD, Reason.RESCALED) and largest <= limit:
            verdict.let_in(Reason.ODD if row >= stretch.start else Reason.NONE)
    if stretch.end == case.row:
        case.learn(stretch.last, stretch.last)
    usual.low, usual.high = min(usual.low, stretch.low), max(usual.high, stretch.high)
    stretch.is_withheld, stretch.is_learnt = 0, 1
    if stretch.direction > 0:
        case.memory.standby = abs(case.before.mean)


def _end(case: Case) -> None:
    """The values are back to normal. If the stretch was garbage, it leaves no trace."""
    stretch = case.stretch
    is_long = stretch.count >= (2 if stretch.is_fall else case.rows_in(_SLIP_HOURS, 3))
    factor = units.factor_of(case, has_ended=True) if is_long and not stretch.is_opening else None
    is_slip = factor is not None
    is_far_out = stretch.is_withheld or 2 * stretch.far_count >= max(2, stretch.count)
    is_far_out = is_far_out or _is_wild(case)
    if size_of(case.before) == 0 and case.usual.last == 0 and not stretch.is_withheld:
        # Zeros give no scale to judge by, so believe a flag, and whatever has lasted.
        has_lasted = stretch.count >= case.rows_in(_LASTING_HOURS, 2)
        is_far_out = units.is_register(stretch) or not (has_lasted or stretch.x == stretch.count)
    if stretch.is_fall and not is_slip and stretch.count >= case.rows_in(_CALM_HOURS, 1):
        _note_false_alarm(case)  # like zeros, it is left out the first time
    elif stretch.is_fall and not is_slip:
        is_far_out = False
        if stretch.is_withheld:
            _accept(case, stretch.start, size_of(stretch))
    if not (is_slip or is_far_out):
        _note_false_alarm(case)
    else:
        _take_out(case, factor)
    # Part of a day may look like another unit by chance.
    is_short = stretch.end - stretch.start < case.rows_in(_QUIET_HOURS, 1)
    may_recur = not stretch.is_fall and (is_short or not is_slip)
    if is_far_out and may_recur and is_credible(case, STANDBY_GROWTH):
        recurrence.remember(case)
    close(case)


def _take_out(case: Case, factor: float | None) -> None:
    """Readings that were a thousand times off are mended, so that they leave no gap."""
    stretch = case.stretch
    is_exact = factor and case.role == OUTPUT and round(math.log10(factor), 9) % 3 == 0
    if not (stretch.is_learnt or is_exact):
        return
    for verdict in case.revise(stretch.start).values():
        if verdict.reason in (Reason.ODD, Reason.ABSURD):
            is_own = stretch.low <= verdict.least / case.unit.scale <= stretch.high
            if factor and is_exact and is_own:
                verdict.let_in(Reason.RESCALED)
                verdict.factor = factor
            elif verdict.reason == Reason.ODD:
                verdict.set_aside(Reason.ABSURD)
    if stretch.is_learnt:
        copy_record(case.before, case.usual)
        case.usual.last_row = case.row


def _note_false_alarm(case: Case) -> None:
    stretch = case.stretch
    case.usual.leeway = min(case.usual.leeway + _LEEWAY, _MOST_LEEWAY)
    if stretch.direction < 0 and stretch.count >= case.rows_in(_SLIP_HOURS, 1):
        case.memory.standby = stretch.x / stretch.count


def _drop_opening(case: Case) -> None:
    """The first values were far larger than all that followed."""
    stretch, before, usual, earlier = case.stretch, case.before, case.usual, case.earlier
    size = size_of(before)
    limit = TINY_SHARE * size * case.unit.scale
    for verdict in case.revise(before.first_row).values():
        if max(verdict.greatest, -verdict.least) > limit:
            verdict.low, verdict.high = max(verdict.low, -limit), limit
            verdict.reason = Reason.ABSURD
    if size <= STANDBY_GROWTH * size_of(stretch):
        earlier.start = earlier.last_start = before.first_row
        earlier.end, earlier.size, earlier.runs, earlier.count = stretch.start, size, 1, 2
    usual.low, usual.high, usual.mean = stretch.low, stretch.high, stretch.x / stretch.count
    usual.step = usual.largest_step = stretch.steps / stretch.count
    usual.squared_step = usual.variance = 0
    usual.count, usual.changes = stretch.count, stretch.changes
    for table in (usual.floors, usual.means, usual.ceilings, usual.levels):
        table[:] = [math.nan] * len(table)
    close(case)
