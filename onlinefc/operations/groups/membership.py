"""What a store remembers of its groups: their definition, and who was in each total."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import TypeAlias

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.operations.config.model_choice import digest_of
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.groups.definition import Groups, with_unread
from onlinefc.operations.store.database import Database

_Changes: TypeAlias = dict[str, list[int]]
"""By series, the issue times at which it joined, left, joined again and so on."""


def save_definition(database: Database, groups: Groups, max_age: int, unread: Set[str]) -> None:
    written = {group: sorted(names) for group, names in with_unread(groups, unread).items()}
    database.set_note("groups", {"groups": written, "max_age": max_age} if groups else None)


def load_definition(database: Database) -> tuple[Groups, int]:
    """The groups of the last run, and its max_age."""
    note = database.note("groups") or {"groups": {}, "max_age": Settings.max_age}
    return {group: frozenset(names) for group, names in note["groups"].items()}, note["max_age"]


def note_members(database: Database, totals: Mapping[int, tuple[Sequence[str], int]]) -> None:
    """From the members and the issue time of some groups' newest forecasts, by the groups' ids."""
    digests = database.note("members") or {}  # most runs need read no more than these
    for group, (members, issued) in totals.items():
        if digests.get(str(group)) == (digest := digest_of(members)):
            continue
        digests[str(group)], changes = digest, _changes(database, group)
        present = {name for name, times in changes.items() if len(times) % 2}
        moved = sorted(present.symmetric_difference(members))
        after = changes | {name: [*changes.get(name, ()), issued] for name in moved}
        database.set_note(f"members of {group}", after)
    database.set_note("members", digests)


def summed_readings(
    database: Database,
    group: int,
    issued: Ints,
    targets: Ints,
    readings_at: Callable[[str, Ints], Floats],
) -> Floats:
    """For each forecast, the sum over the members that it was of. NaN if one has no reading."""
    distinct, places = np.unique(targets, return_inverse=True)
    changes = _changes(database, group)
    # Most members joined together, so their readings are added before they are spread out.
    sums: dict[tuple[int, ...], Floats] = {}
    for name, times in changes.items():
        if len(times) % 2 or times[-1] > issued.min():
            sums[tuple(times)] = sums.get(tuple(times), 0.0) + readings_at(name, distinct)
    total, is_known = np.zeros(len(issued)), np.zeros(len(issued), bool)
    for moves, readings in sums.items():
        is_member = np.searchsorted(moves, issued, side="right") % 2 == 1
        total[is_member] += readings[places[is_member]]
        is_known |= is_member
    return np.where(is_known, total, np.nan)


def _changes(database: Database, group: int) -> _Changes:
    return database.note(f"members of {group}") or {}
