"""When a series' state is saved. In between, each run replays the history since the last save."""

import zlib

from onlinefc.timebase.durations import DAY, HOUR

# A database writes each byte twice: to its log, and to its place.
_BYTES_AN_HOUR = 20_000
_PERIODS = [hours * HOUR for hours in (24, 30, 36, 48, 60, 72, 96, 120)]


def is_checkpoint_due(name: str, size: int, before: int, now: int) -> bool:
    """Whether a series' moment falls in (before, now]. The moments of many are spread evenly.

    A state of `size` bytes is saved once a day, or less often if it is large.
    """
    period = next((p for p in _PERIODS if size * HOUR <= _BYTES_AN_HOUR * p), 7 * DAY)
    phase = zlib.crc32(name.encode()) % period
    return (now + phase) // period > (before + phase) // period
