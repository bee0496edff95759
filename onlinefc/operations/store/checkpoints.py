"""When a series' state is saved. In between, each run replays the history since the last save.

There are two forms. The whole state can take data that are as late as `accept_late` allows. The
short one cannot, but is a third of the size, and serves the ordinary run.
"""

from onlinefc.timebase import DAY, HOUR

WHOLE_PERIOD = 7 * DAY
# A database writes each byte twice: to its log, and to its place.
_BYTES_AN_HOUR = 15_000
_NEIGHBOURS, _APART = 32, 7 * HOUR  # seven hours apart, a few moments already go round the clock
_PERIODS = [hours * HOUR for hours in (24, 36, 48, 72, 96)]


def short_period(size: int) -> int:
    """A day, or longer for a short state of many bytes."""
    return next((p for p in _PERIODS if size * HOUR <= _BYTES_AN_HOUR * p), WHOLE_PERIOD)


def is_due(series: int, period: int, before: int, now: int) -> bool:
    """Whether a series' moment falls in (before, now]. The moments of many are spread evenly.

    Neighbours have the same hour of the day, so that they replay the same rows and share that work.
    """
    phase = series // _NEIGHBOURS * _APART + series * DAY
    return (now + phase) // period > (before + phase) // period
