"""`observe` for a long table of many series, in one pass."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from onlinefc.arrays import Bools, Ints
from onlinefc.data.guards import Held, guarded
from onlinefc.data.observing import in_utc
from onlinefc.data.options import DataOptions
from onlinefc.data.rows import Rows
from onlinefc.timebase import from_wall, is_skipped_or_repeated


@dataclass(frozen=True, eq=False)
class Member:
    """One series of a long table: what is said of it, and what is held of it."""

    options: DataOptions
    held: Held
    output: str
    tz: str
    """Of its stamps, if they have no offset."""


@dataclass(frozen=True, eq=False)
class Panel:
    """The raw rows of many series, end to end. Each series' are sorted, with each time once."""

    rows: Rows
    bounds: Ints
    """Series i has the rows from `bounds[i]` up to `bounds[i + 1]`: none, if it was refused."""


def observe_panel(
    rows: Rows,
    owners: Ints,
    members: list[Member],
    *,
    is_naive: bool,
    interval: int = 0,
    on_behalf: Callable[[int], AbstractContextManager[object]] = nullcontext,
) -> Panel:
    """Series that simply go on from what is held pass together. Each other is guarded alone.

    Args:
        rows: Those of `stamped_rows`, in the table's order.
        owners: For each row, its series' place in `members`, or -1 to leave it out.
        members: The series.
        is_naive: Whether the stamps are on the local clock.
        interval: The seconds to add to such stamps, once they are placed.
        on_behalf: Gives the context in which a series is guarded, which may catch its refusal.
    """
    order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    written, owners = rows.where(order), owners[order]
    bounds = np.searchsorted(owners, np.arange(len(members) + 1))
    times, is_odd = written.times, np.zeros(len(owners), bool)
    if is_naive:
        times, is_odd = _placed(times, owners, members, interval)
    is_odd |= _breaks(times, owners, members)
    rows = replace(written, times=times)
    if not is_odd.any():
        return Panel(rows, bounds)
    pieces, counts, done = [], np.diff(bounds), 0
    for number in np.unique(owners[is_odd]).tolist():
        member, own = members[number], written.where(slice(*bounds[number : number + 2]))
        passed = own.where(slice(0))
        with on_behalf(number):
            own = in_utc(own, member.tz, member.held, interval) if is_naive else own
            zone = member.options.tz or member.tz
            passed = guarded(own, zone, member.options, member.held, member.output)[0]
        pieces += [rows.where(slice(done, bounds[number])), passed]
        counts[number], done = len(passed.times), bounds[number + 1]
    pieces.append(rows.where(slice(done, None)))
    times, values = np.concatenate([p.times for p in pieces]), np.hstack([p.values for p in pieces])
    return Panel(replace(rows, times=times, values=values), np.append(0, counts.cumsum()))


def _placed(wall: Ints, owners: Ints, members: list[Member], interval: int) -> tuple[Ints, Bools]:
    """The times in UTC, and those which the clocks skip or repeat."""
    zones: dict[str, int] = {}
    codes = np.array([zones.setdefault(member.tz, len(zones)) for member in members])[owners]
    times, in_doubt = np.empty_like(wall), np.empty(len(wall), bool)
    for tz, code in zones.items():
        own = codes == code
        distinct, places = np.unique(wall[own], return_inverse=True)
        times[own] = from_wall(distinct, tz)[places] + interval
        in_doubt[own] = is_skipped_or_repeated(distinct, tz)[places]
    return times, in_doubt


def _breaks(times: Ints, owners: Ints, members: list[Member]) -> Bools:
    """The rows that are off their series' grid, or do not follow the one before by a step."""
    step, origin, oldest, latest = (
        np.array([member.held.sequel() for member in members], np.int64).reshape(-1, 4)[owners].T
    )
    is_first = np.diff(owners, prepend=-1) != 0
    follows = np.where(
        is_first, (oldest <= times) & (times <= latest), np.diff(times, prepend=0) == step
    )
    return np.asarray(~follows | ((times - origin) % step != 0))
