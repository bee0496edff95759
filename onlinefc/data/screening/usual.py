"""How far a value is from what is usual for its variable, and what kind of variable that is."""

from onlinefc.data.screening.case import Case
from onlinefc.engine.readings.memory import HOURS, OUTPUT, Record
from onlinefc.engine.readings.screening import LEAST_CHANGES, RARE_ZEROS

_NOISY_CORRELATION = 0.35  # from row to row: 0.9 is usual for an office, and 0.6 for a home
_STANDBY_SLACK = 2.5


def size_of(values: Record) -> float:
    """The largest magnitude of the usual values, or of a stretch."""
    return float(max(values.high, -values.low, 0.0))


def is_outside(usual: Record, x: float) -> bool:
    """Whether a value is more than one range from the usual ones."""
    return bool(max(usual.low - x, x - usual.high) > usual.high - usual.low)


def is_noise(usual: Record) -> bool:
    return bool(usual.squared_step >= 2 * (1 - _NOISY_CORRELATION) * usual.variance)


def is_smooth(usual: Record, share: float) -> bool:
    """Whether its mean step is under this share of its level."""
    return bool(usual.step < share * usual.mean)


def is_register(stretch: Record) -> bool:
    """Whether it only ever creeps up, as the total of a meter does."""
    is_rising = stretch.rises == stretch.changes and stretch.rises >= 2
    return bool(
        is_rising and stretch.steps < (0.02 if stretch.rises > 2 else 0.002) * stretch.total
    )


def is_standby(usual: Record, level: float) -> bool:
    """Whether the load has rested at about this level before."""
    return bool(usual.standby / _STANDBY_SLACK < level < usual.standby * _STANDBY_SLACK)


def was_young(case: Case) -> bool:
    """Whether, before the stretch, there had been no week of values other than zero."""
    return not case.stretch.start - case.before.first_row >= case.rows_in(7 * HOURS, 7)


def was_steady(case: Case) -> bool:
    """Whether it was a load that is always on."""
    return bool(case.role == OUTPUT and case.before.zeros < RARE_ZEROS and case.before.low >= 0)


def was_idle(case: Case) -> bool:
    """Whether all that it had shown may be a standby: noise with no pattern, or too little."""
    has_no_pattern = case.day >= HOURS / 2 and is_noise(case.before)
    return bool(was_young(case) or has_no_pattern or case.before.changes < LEAST_CHANGES)
