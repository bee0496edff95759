"""Keeps each source's cursor in the notes of the store."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from onlinefc.operations.config.model_choice import digest_of
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.sources.protocol import Cursor, Progress
from onlinefc.operations.store.database import Database


class Cursors:
    """The cursors as the last run left them, by the keys of their entries."""

    def __init__(
        self, database: Database, entries: Sequence[SourceEntry], settings: Settings
    ) -> None:
        self._database, self._skip = database, sorted(settings.skip)
        note = database.note("cursors")
        self._held: dict[str, Cursor] = note["of"] if note else self._of_schema_1(entries)
        self._has_same_skip = not note or note["skip"] == self._skip
        keys = {entry.key for entry in entries}
        # An entry whose path or options have changed keeps only the order of its files.
        self._order = _unread(held for key, held in self._held.items() if key not in keys)

    def of(self, entry: SourceEntry, from_the_start: bool) -> Cursor:
        cursor = self._held.get(entry.key)
        if cursor is None:
            return {"parts": self._order}
        if from_the_start or not self._has_same_skip:
            return {**cursor, "parts": _unread([cursor])}
        options = entry.key.removeprefix(entry.name)
        alike = (held for key, held in self._held.items() if key.endswith(options))
        others = (held["parts"] for held in alike if held is not cursor)
        return {
            **cursor,
            "elsewhere": {name: old for parts in others for name, old in parts.items()},
        }

    def save(self, following: Mapping[str, Cursor]) -> None:
        pairs = zip_longest(_without_marks(following), _without_marks(self._held))
        if not self._has_same_skip or any(new != old for new, old in pairs):
            self._database.set_note("cursors", {"skip": self._skip, "of": following})

    def _of_schema_1(self, entries: Sequence[SourceEntry]) -> dict[str, Cursor]:
        """Release 0.1.0 had a table of files, and a note for each entry."""
        keys = {f"{e.name} {digest_of([e.options, self._skip])[:8]}": e.key for e in entries}
        held: dict[str, Cursor] = {}
        for entry in entries:
            if records := self._database.note(f"reading {entry.key}"):
                held[entry.key] = {"parts": {}, "records": records}
        query = "SELECT source, path, size, mark, digest, retry, warned FROM files"
        for source, path, size, mark, digest, retry, warned in self._database.execute(query):
            progress = {"size": size, "mark": mark, "digest": digest, "retry": retry != "[]"}
            cursor = held.setdefault(keys.get(source, source), {"parts": {}})
            cursor["parts"][os.fsdecode(path)] = progress | {"warned": json.loads(warned)}
        return held


def _unread(cursors: Iterable[Cursor]) -> dict[str, Progress]:
    """The parts that were taken, as yet to be read. Those that revised others still come last."""
    parts = [pair for cursor in cursors for pair in cursor["parts"].items()]
    parts.sort(key=lambda pair: pair[1].get("revised", 0))
    return {name: {} for name, old in parts if not old.get("retry")}


def _without_marks(cursors: Mapping[str, Cursor]) -> Iterator[object]:
    """A file's times alone are not worth a write: a run with nothing new changes no byte."""
    for key, cursor in cursors.items():
        yield key, cursor | {"parts": sorted(cursor["parts"])}
        for name in sorted(cursor["parts"]):
            yield cursor["parts"][name] | {"mark": None}
