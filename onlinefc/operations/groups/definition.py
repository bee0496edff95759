"""Which series each group holds."""

import unicodedata
from collections.abc import Iterable, Mapping, Set
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeAlias

from onlinefc.data import read_list
from onlinefc.errors import OnlinefcError

EVERY_SERIES = "*"
Groups: TypeAlias = Mapping[str, frozenset[str]]
"""By group, the names of its series, or `EVERY_SERIES` among them. Inner groups are spelled out."""


def checked_groups(given: Any) -> Groups:
    """From a mapping of each group to its series and inner groups. A series counts once."""
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise _error(
            f'groups names each group\'s series, as in {{"north": ["a", "b"]}}, not {given!r}.'
        )
    named = {str(group): _names(str(group), members) for group, members in given.items()}
    for group in named.keys() & {"", EVERY_SERIES}:
        raise _error(f"A group cannot be named {group!r}.")
    groups: dict[str, frozenset[str]] = {}
    inner = {group: members & named.keys() for group, members in named.items()}
    try:
        for group in TopologicalSorter(inner).static_order():
            own = named[group] - inner[group]
            groups[group] = own.union(*(groups[name] for name in inner[group]))
    except CycleError as error:
        circle = " holds ".join(map(repr, reversed(error.args[1])))
        raise _error(
            f"A group cannot hold itself, or have the name of a member: {circle}."
        ) from None
    return dict(sorted(groups.items()))


def with_unread(groups: Groups, unread: Set[str]) -> Groups:
    """Every series includes those that have no entry, as their first rows could not be read."""
    return {
        group: names.union(unread) if EVERY_SERIES in names else names
        for group, names in groups.items()
    }


def read_groups(path: Path) -> Groups:
    """From a CSV file with the columns group and series."""
    named: dict[str, list[str]] = {}
    for row in read_list(path, ["group", "series"], "groups"):
        group, series = row["group"], row["series"]
        # To pass over such a row would make a total too small.
        if bool(group) != bool(series):
            raise _error(f"In {path}, {group or series!r} has no {'series' if group else 'group'}.")
        if group:
            named.setdefault(group, []).append(series)
    if not named:
        raise _error(f"{path} has no groups. Give a row for each series of each group.")
    _check_spellings(named, path)
    return checked_groups(named)


def _check_spellings(groups: Iterable[str], path: Path) -> None:
    """A slip in one row's group would take that series out of the total."""
    first: dict[str, str] = {}
    for group in groups:
        folded = unicodedata.normalize("NFKC", group).casefold().rstrip(".")
        if (other := first.setdefault(folded, group)) != group:
            raise _error(f"{path} has both {other!r} and {group!r}. Spell each group in one way.")


def _names(group: str, members: Any) -> frozenset[str]:
    several = isinstance(members, Iterable) and not isinstance(members, str)
    names = list(members) if several else [members]
    if isinstance(members, Mapping) or not names or any(name is None for name in names):
        raise _error(f'The group {group!r} needs a list of series, or "*" for all of them.')
    return frozenset(map(str, names))


def _error(message: str) -> OnlinefcError:
    return OnlinefcError(message, option="groups")
