"""What later rows show of a stretch. A real load recurs, and garbage ends."""

import math

from onlinefc.data.screening import recurrence, units
from onlinefc.data.screening.case import Case, Reason
from onlinefc.data.screening.recurrence import (
    CREDIBLE_GROWTH,
    RECURRING_GROWTH,
    STANDBY_GROWTH,
    is_credible,
)
from onlinefc.data.screening.usual import is_noise, is_register, size_of, was_idle, was_young
from onlinefc.engine.readings.memory import OUTPUT
from onlinefc.engine.readings.screening import TINY_SHARE

_CALM_HOURS, _REST_HOURS, _QUIET_HOURS, _LASTING_HOURS, _LONGEST_ODD_HOURS = 3, 6, 20, 36, 72
_SEASON_HOURS = 120
_WILD_RATIO, _YOUNG_WILD_RATIO = 1.5, 4.0


def expire(case: Case) -> None:
    """Let the verdicts on an old stretch stand, so that hindsight has a limit."""
    stretch = case.stretch
    is_grave = stretch.is_far or stretch.scale or _is_wild(case)
    limit = case.hindsight if is_grave else case.rows_in(_LONGEST_ODD_HOURS, 8)
    if stretch.direction and case.row - stretch.start >= limit:
        _note_standby(case)
        case.close_stretch()


def after_an_odd_row(case: Case) -> None:
    stretch, earlier = case.stretch, case.earlier
    if stretch.is_opening:
        if case.row - stretch.start >= case.rows_in(_QUIET_HOURS, 3) and stretch.changes >= 3:
            _drop_opening(case)
    elif (stretch.is_far or _is_wild(case)) and recurrence.has_recurred(case):
        start = earlier.start if case.row - earlier.start <= case.hindsight else stretch.start
        _accept(case, start, max(earlier.size, size_of(stretch)))
        earlier.runs, case.watch.has_recurred = 0, 1
        case.close_stretch()
        if case.day <= 1:  # in finer rows, a working day in another unit comes again too
            case.close_watch()
    elif not stretch.is_withheld and (_has_dawned_again(case) or _is_new_season(case)):
        case.watch.has_recurred = 1
        case.close_stretch()
    elif stretch.is_fall:
        if stretch.is_withheld and _has_lasted(case):
            _accept(case, stretch.start, size_of(stretch))
    elif stretch.is_withheld and stretch.count >= recurrence.TO_ACCEPT:
        growth = RECURRING_GROWTH if _has_lasted(case) else CREDIBLE_GROWTH
        is_trusted = was_idle(case) or (_has_lasted(case) and stretch.changes > 0)
        if is_credible(case, STANDBY_GROWTH if is_trusted else growth):
            _accept(case, stretch.start, size_of(stretch))


def after_a_converted_row(case: Case) -> None:
    stretch, unit = case.stretch, case.unit
    is_old = stretch.scale == unit.old_scale and stretch.offset == unit.old_offset
    is_back = is_old and case.row < unit.settled_row
    is_sure = _has_lasted(case) and not stretch.calm
    if is_sure or (is_back and stretch.count >= min(_CALM_HOURS, case.day)):
        units.adopt(case, stretch.start, case.before, *units.by_steps(case))


def after_a_usual_row(case: Case) -> None:
    stretch = case.stretch
    # The first sunrise is followed by the first night.
    is_patient = stretch.is_far and was_young(case)
    is_calm = stretch.calm >= case.rows_in(_CALM_HOURS, 1) and not is_patient
    is_blip = not stretch.is_far and stretch.calm and stretch.count < min(3, case.day)
    if is_calm or is_blip or case.row - stretch.end >= case.rows_in(_QUIET_HOURS, 1):
        end(case)


def _has_lasted(case: Case, hours: float = _LASTING_HOURS) -> bool:
    rows = case.row - case.stretch.start + 1
    return bool(rows >= case.rows_in(hours, 2) and case.stretch.count > 1)


def _is_wild(case: Case) -> bool:
    """Whether the stretch has averaged well above the largest value before it."""
    stretch = case.stretch
    if stretch.count < case.rows_in(_CALM_HOURS, 1):
        return False
    ratio = _YOUNG_WILD_RATIO if was_young(case) else _WILD_RATIO
    # A daily temperature near zero doubles with any change in the weather.
    ratio *= 2 if stretch.count == 1 or (case.role != OUTPUT and case.day <= 1) else 1
    return bool(stretch.total / stretch.count > ratio * size_of(case.before))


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
        case.usual.standby = abs(case.before.mean)


def end(case: Case) -> None:
    """The values are back to normal. If the stretch was garbage, it leaves no trace."""
    stretch = case.stretch
    is_far_out = stretch.is_withheld or 2 * stretch.far_count >= max(2, stretch.count)
    is_far_out = is_far_out or _is_wild(case)
    if size_of(case.before) == 0 and case.usual.last == 0 and not stretch.is_withheld:
        # Zeros give no scale to judge by, so believe a flag, and whatever has lasted.
        has_lasted = stretch.count >= case.rows_in(_LASTING_HOURS, 2)
        is_far_out = is_register(stretch) or not (has_lasted or stretch.total == stretch.count)
    if stretch.is_fall:
        # Like zeros, hours of it are left out the first time.
        _note_standby(case)
        if stretch.is_withheld and stretch.count < case.rows_in(_CALM_HOURS, 1):
            _accept(case, stretch.start, size_of(stretch))
    elif is_far_out:
        _take_out(case)
        if is_credible(case, STANDBY_GROWTH):
            recurrence.remember(case)
    case.close_stretch()


def _take_out(case: Case) -> None:
    if case.stretch.is_learnt:
        for verdict in case.revise(case.stretch.start).values():
            if verdict.reason == Reason.ODD:
                verdict.set_aside(Reason.ABSURD)
        case.unlearn(case.before)


def _note_standby(case: Case) -> None:
    stretch = case.stretch
    if stretch.direction < 0 and stretch.count >= case.rows_in(_REST_HOURS, 1):
        case.usual.standby = stretch.total / stretch.count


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
    usual.low, usual.high, usual.mean = stretch.low, stretch.high, stretch.total / stretch.count
    usual.step = usual.largest_step = stretch.steps / stretch.count
    usual.squared_step = usual.variance = 0
    usual.count, usual.changes = stretch.count, stretch.changes
    for table in (usual.floors, usual.means, usual.ceilings):
        table[:] = [math.nan] * len(table)
    case.close_watch()
    case.close_stretch()
