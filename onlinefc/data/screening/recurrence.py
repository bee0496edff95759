"""Whether a stretch far above the usual could be a real load, and whether it has come again."""

from onlinefc.data.screening.case import Case
from onlinefc.data.screening.usual import is_register, size_of, was_idle
from onlinefc.engine.readings.memory import HOURS

TO_ACCEPT = 4
# How many times the largest value so far a real load may be: at once, if it recurs, and on standby.
CREDIBLE_GROWTH, RECURRING_GROWTH, STANDBY_GROWTH = 100.0, 2000.0, 20_000.0
SIMILAR_RATIO = 5.0


def is_credible(case: Case, growth: float) -> bool:
    """Whether the stretch could be a real load, of up to `growth` times the largest so far."""
    stretch, size = case.stretch, size_of(case.before)
    if 2 * stretch.codes > stretch.count or is_register(stretch):
        return False
    if stretch.low < 0 <= case.before.low and stretch.changes < TO_ACCEPT - 1:
        growth = 1.0
    return size == 0 or size_of(stretch) <= growth * size


def has_recurred(case: Case) -> bool:
    stretch, earlier = case.stretch, case.earlier
    if not _is_like_earlier(case):
        return False
    count, runs = earlier.count + stretch.count, earlier.runs + 1
    if was_idle(case):
        return (count >= 3 or not stretch.is_withheld) and is_credible(case, STANDBY_GROWTH)
    if is_credible(case, CREDIBLE_GROWTH):
        return bool(count >= TO_ACCEPT)
    is_even = stretch.start - earlier.last_start == earlier.last_start - earlier.start
    is_regular = count >= 2 * runs or earlier.on_time >= 2 or is_even
    return bool(runs >= 3 and is_regular and is_credible(case, RECURRING_GROWTH))


def remember(case: Case) -> None:
    """Wait for a stretch that has ended to come again."""
    stretch, earlier, hour = case.stretch, case.earlier, case.day / HOURS
    if not _is_like_earlier(case):
        earlier.runs = earlier.count = earlier.on_time = earlier.size = 0
    elif (stretch.start - earlier.last_start + hour) % case.day <= 2 * hour:
        earlier.on_time += 1
    if earlier.runs == 0 or case.row - earlier.start > case.hindsight:
        earlier.start = stretch.start
    earlier.last_start, earlier.end = stretch.start, stretch.end
    earlier.runs, earlier.count = earlier.runs + 1, earlier.count + stretch.count
    earlier.size = max(earlier.size, size_of(stretch))


def _is_like_earlier(case: Case) -> bool:
    earlier, size = case.earlier, size_of(case.stretch)
    # A column of zeros may wait months for its second event.
    is_recent = case.row - earlier.end <= case.hindsight or size_of(case.before) == 0
    is_similar = size <= SIMILAR_RATIO * earlier.size and earlier.size <= SIMILAR_RATIO * size
    return bool(earlier.runs and is_recent and is_similar)
