"""Weighs a streak of values that are unlike the days before: are they in another unit?"""

import math

import numpy as np

from onlinefc.data.screening import units
from onlinefc.data.screening.case import Case, Reason
from onlinefc.data.screening.factors import change_of
from onlinefc.data.screening.likeness import VAST_SHIFT, Likeness, Spell
from onlinefc.data.screening.usual import is_outside, size_of
from onlinefc.engine.readings import streaks
from onlinefc.engine.readings.memory import HOURS, OUTPUT, SLOTS
from onlinefc.engine.readings.screening import is_far
from onlinefc.engine.readings.streaks import LASTING_HOURS

_EVERY_HOURS, _LONGEST_HOURS, _WHOLE_DAY_HOURS = 9, 44, 20
_LEAD_SLOTS = 3  # a streak may have begun unnoticed
_LEAST_SHIFT, _MOST_SHIFT = math.log(2.5), math.log(1e10)
_ENDED_LOSS, _GOING_LOSS = 6.0, 2.0
_BACK_GAIN, _PLAIN_BACK_GAIN, _MOST_ODDS = 8.0, 2.5, 20.0


def note(case: Case, x: float) -> None:
    """Take in the row's value, before it is judged."""
    unlike = streaks.unlikeness(case.watch, case.row, case.day, case.role, x)
    streaks.keep_watch(case.memory, case.row, case.hour, case.day, unlike, x)
    if unlike and case.row < case.unit.settled_row:
        back = case.unit.old_scale / case.unit.scale
        case.may_be_back = unlike * unlike > (back if unlike > 0 else 1 / back) > 1


def alert(case: Case, x: float) -> None:
    """A value that is odd in itself is suspect, whatever the days before were like."""
    watch = case.watch  # it goes by size, so a net load far below zero has risen
    direction = 1 if abs(x) > size_of(case.before) else case.stretch.direction
    streaks.open_watch(case.memory, case.row, case.day)
    watch.streak = direction * max(watch.streak * direction, 2)
    watch.glaring, watch.shrinkage = watch.glaring + HOURS / case.day, max(watch.shrinkage, 0)


def weigh(case: Case) -> None:
    """Give the ruling, if one is due and the values allow it."""
    watch = case.watch
    if watch.start == math.inf or not (case.row >= watch.due or case.may_be_back):
        return
    if case.stretch.is_opening:
        case.close_watch()
        return
    likeness = _likeness(case)
    if _has_changed_back(case, likeness) or case.row < watch.due:
        return
    spell = likeness.best_spell()
    # A temperature that has jumped to another scale is followed as a stretch.
    least = VAST_SHIFT if case.stretch.scale else _LEAST_SHIFT
    if spell and least < abs(spell.shift) < _MOST_SHIFT and (wait := _rule(case, likeness, spell)):
        watch.due, watch.is_weighed = case.row + math.ceil(wait), 1
    else:
        case.close_watch()


def _rule(case: Case, likeness: Likeness, spell: Spell) -> float:
    """Take the spell out, or adopt its unit. Gives the rows to wait if it is too soon to say."""
    watch, unit = case.watch, case.unit
    start, stop = (_row_of(case, likeness, place) for place in (spell.first, spell.stop))
    lasting, longest = case.rows_in(LASTING_HOURS, 2), case.rows_in(_LONGEST_HOURS, 2)
    is_overdue = case.row >= min(start + longest, watch.start + 2 * longest)
    if spell.loss > (_GOING_LOSS if is_overdue or likeness.is_daily else _ENDED_LOSS):
        # Part of a day shows no shape, so it is left to be judged as a stretch.
        is_long = stop - start >= case.rows_in(_WHOLE_DAY_HOURS, 1)
        if is_long and (change := change_of(case, likeness, spell, has_ended=True)):
            _take_out(case, likeness, spell, change.factor)
        return 0
    has_lasted = min(stop, case.row + 1) - start >= lasting and spell.loss <= _GOING_LOSS
    if has_lasted and (change := change_of(case, likeness, spell, has_ended=False)):
        factor, unit.odds = change.factor, min(change.odds, _MOST_ODDS)
        units.adopt(case, start, watch.before, unit.scale * factor, unit.offset * factor)
        return 0
    wait, left = case.rows_in(_EVERY_HOURS, 1), start + lasting - 1 - case.row
    return 0 if is_overdue else min(wait, left if left > 0 else wait)


def _likeness(case: Case) -> Likeness:
    """Of the slots in doubt. What was set aside before them is nothing to be like."""
    watch, day = case.watch, int(min(max(case.day, 1), HOURS))
    count = len(case.places_since(watch.start)) + min(_LEAD_SLOTS, day // 8)
    values = np.roll(watch.recent, -1 - int(watch.slot) % SLOTS)
    old = values[:-count]
    old[(old < watch.before.low) | (old > watch.before.high)] = np.nan
    return Likeness(values, count, day)


def _row_of(case: Case, likeness: Likeness, place: int) -> int:
    """The first row in doubt from the slot at this place among those compared."""
    slot = int(case.watch.slot) + 1 - likeness.count + place
    return math.ceil(max(int(case.watch.start), slot * case.rows_in(1, 1) - 0.01))


def _has_changed_back(case: Case, likeness: Likeness) -> bool:
    """The unit that held until lately needs little evidence: one value, if it is far out."""
    unit, before = case.unit, case.watch.before
    if case.row >= unit.settled_row or unit.offset != unit.old_offset:
        return False
    shift, x = math.log(unit.old_scale / unit.scale), likeness.newest
    gains = np.cumsum(likeness.gains(shift)[::-1])
    is_large = abs(shift) > math.log(units.LARGE_FACTOR)
    is_plain = abs(shift) > VAST_SHIFT or (is_large and not before.low <= x <= before.high)
    # Quiet hours look like the return from a modest change, so that needs more the surer it was.
    doubt = 0 if is_large or likeness.is_daily else 2 * unit.odds
    least = _PLAIN_BACK_GAIN if is_plain else _BACK_GAIN + doubt
    if not (is_large or case.role == OUTPUT) or gains.max() < least:
        return False
    start = _row_of(case, likeness, likeness.count - 1 - int(gains.argmax()))
    units.adopt(case, start, before, unit.old_scale, unit.old_offset)
    return True


def _take_out(case: Case, likeness: Likeness, spell: Spell, factor: float) -> None:
    """Readings that were off by a unit's factor are mended, so that they leave no gap."""
    unit, before, recent = case.unit, case.watch.before, np.asarray(case.watch.recent)
    places = np.arange(spell.first, spell.stop) + int(case.watch.slot) + 1 - likeness.count
    edges = (spell.first, spell.first + 1, spell.stop, spell.stop + 1)
    start, second, stop, end = (_row_of(case, likeness, place) for place in edges)
    is_mended = case.role == OUTPUT and not likeness.is_daily and factor in units.FACTORS
    first, last = np.abs(likeness.values_of(spell)[[0, -1]])
    slack = max(factor, 1 / factor) ** 0.5
    for row, verdict in case.revise(case.watch.start).items():
        x = (verdict.greatest - unit.offset) / unit.scale
        # A slot is known by its last row, so the one at either end may have rows of both kinds.
        is_like = 1 / slack < abs(x) / (first if row < second else last) < slack
        is_own = second - 1 <= row < stop or (start <= row < end - 1 and is_like)
        if not (x and verdict.may_be_rescaled and (is_own or is_far(before, x))):
            continue
        if is_own and is_mended and not is_outside(before, x / factor):
            verdict.let_in(Reason.RESCALED)
            verdict.factor = factor
        else:
            verdict.set_aside(Reason.ABSURD)
    case.unlearn(before)
    case.close_stretch()
    if not likeness.is_daily:  # one daily row has no shape to tell it from a load that recurs
        recent[places % SLOTS] /= factor
        case.earlier.runs = 0
