"""Mends the stored history when the job file comes to read its files in another way."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onlinefc.data.files import tidy
from onlinefc.errors import OnlinefcError, spelled, suggestion
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.readings import History, Variable
from onlinefc.timebase import DAY, to_index


def find_misplaced(
    database: Database, sources: Sequence[SourceEntry], settings: Settings
) -> list[Variable]:
    """The stored variables whose stamps would now be read as other times."""
    now, before = _clocks(sources, settings), database.note("clocks")
    if before in (None, now):
        return []
    series = {row[0]: row[1:] for row in database.execute("SELECT id, name, zone FROM series")}
    misplaced = []
    for variable in History(database).variables():
        old = before["sources"].get(variable.source, [None] * 3)
        new = now["sources"].get(variable.source, old)
        zone = new[0] or settings.rules_of(*series.get(variable.series, [None])).tz or "UTC"
        was_wrong = any(a not in (None, b) for a, b in zip(old[1:], new[1:], strict=True))
        if was_wrong or variable.zone not in (None, zone):
            misplaced.append(variable)
    return misplaced


def forget_misplaced(
    database: Database,
    sources: Sequence[SourceEntry],
    settings: Settings,
    misplaced: list[Variable],
) -> None:
    """Drop what `find_misplaced` found, and note how stamps are read from now on."""
    database.set_note("clocks", _clocks(sources, settings))
    history = History(database)
    for variable in misplaced:
        history.forget(variable)


def _clocks(sources: Sequence[SourceEntry], settings: Settings) -> dict[str, Any]:
    clocks = {s.name: [s.reading.get(key) for key in ("tz", "dayfirst", "time")] for s in sources}
    zones = {name: rules.tz for name, rules in settings.own_rules.items() if rules.tz}
    return {"tz": settings.rules.tz, "own": zones, "sources": clocks}


def check_restored(forgotten: list[Variable], history: History) -> None:
    """Refuse to go on unless the files have given back what was dropped."""
    if not forgotten:
        return
    firsts = {(v.series, v.name, v.kind): v.first for v in history.variables()}
    for old in forgotten:
        if firsts.get((old.series, old.name, old.kind), np.inf) > old.first + 2 * DAY:
            first = to_index(np.array([old.first]), old.zone or "UTC")[0]
            raise OnlinefcError(
                f"tz, dayfirst or time has changed, so the stamps of {old.name!r} must be read "
                f"again, but the files no longer reach back to {first:%Y-%m-%d}. Restore the "
                "files, undo the change, or name a new store."
            )


def follow_renames(database: Database, sources: Sequence[SourceEntry]) -> None:
    """Give a stored column the new name that `rename` has for it, so that it keeps its past."""
    now = {s.name: {tidy(old): new for old, new in s.rename.items()} for s in sources}
    before, history = database.note("renames"), History(database)
    database.set_note("renames", now)
    if before in (None, now):
        return
    # A name that is still given to a column stays, as does one whose values are not one entry's.
    staying = {*history.mixed, *(name for names in now.values() for name in names.values())}
    for variable in history.variables():
        old, new = before.get(variable.source, {}), now.get(variable.source, {})
        if variable.name not in staying:
            for column, name in new.items():
                if old.get(column, column) == variable.name:
                    history.rename(variable, name)
                    break


def misnamed(database: Database, entries: Sequence[SourceEntry], settings: Settings) -> list[str]:
    """A message for each name in `ignore` or `rename` that no table has had."""
    ignored = {name for r in (settings.rules, *settings.own_rules.values()) for name in r.ignore}
    wanted = [("ignore", name) for name in sorted(ignored)]
    wanted += dict.fromkeys(("rename", old) for entry in entries for old in entry.rename)
    noted = (database.note("columns") or {}) if wanted else {}
    seen = {name for names in noted.values() for name in names}
    if any(tidy(name) not in seen for _, name in wanted):
        seen |= {variable.name for variable in History(database).variables()}
        # In a store of 0.1.0, only the new name is known until the file is read again.
        unread = (entry.rename for entry in entries if entry.name not in noted)
        seen |= {tidy(old) for rename in unread for old, new in rename.items() if new in seen}
    return [
        f"{spelled(option)} names {name!r}, but no column has that name.{suggestion(name, seen)}"
        for option, name in wanted
        if seen and tidy(name) not in seen
    ]
