"""The source that reads what is new in the files of one entry."""

import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from onlinefc.data import names_corrections
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.sources.file_change import SHORT_BYTES, FileChange, change_of
from onlinefc.operations.sources.file_reader import NOT_LINES, FileReader
from onlinefc.operations.sources.last_line import SECONDS_TO_FINISH_A_LINE, unfinished_line
from onlinefc.operations.sources.paths import matching_files, printable
from onlinefc.operations.sources.protocol import Cursor, Notice, Parcel, Progress
from onlinefc.operations.sources.repeats import new_lineage

_FILES_AT_A_TIME = 4000
# What browsers and file managers add to a name that is taken.
_COPY = re.compile(r"(?i)(.+?)(?: ?\(\d\d?\)|(?: -)? (?:copy|kopie?|kopia|copie|copia)(?: \d+)?)+")


@dataclass(frozen=True)
class FileSource:
    """Its cursor has "parts" by path, and by series the "records" of how its files are written.

    "unended" lists the series whose files lack a last line end.
    """

    entry: SourceEntry
    settings: Settings
    folder: Path
    lists: frozenset[Path] = frozenset()
    """The job's files of closures and groups, which a glob may match too."""

    def files(self) -> dict[str, str | None]:
        files = matching_files(self.entry.name, self.folder)
        for path in self.lists:
            files.pop(os.path.relpath(path, self.folder), None)
            files.pop(str(path), None)
        return files

    def fetch(self, cursor: Cursor) -> tuple[Iterable[Parcel | Notice], Cursor]:
        following = {**cursor, "parts": {}, "records": dict(cursor.get("records", {}))}
        following.pop("elsewhere", None)
        return self._changes(cursor, following), following

    def _changes(self, cursor: Cursor, following: Cursor) -> Iterator[Parcel | Notice]:
        files, known = self.files(), cursor.get("parts", {})
        if not files and not following["records"]:
            where = self.folder / self.entry.name
            yield Notice(SINGLE, f"No file matches {where}. Check the path.", is_error=True)
        if not any(known.values()):
            # When every file is read again, a revision must still come last.
            files = {name: files[name] for name in known if name in files} | files
        scan = _Scan(self, files, cursor, following)
        yield from scan
        # A later file may have shown what an earlier one left open, such as day from month.
        if any(following["records"].get(error.series) != seen for error, seen in scan.failures):
            scan = _Scan(self, files, cursor, following)
            yield from scan
        yield from (error for error, _ in scan.failures)


class _Scan:
    """One pass over the files, which fills in the following cursor."""

    def __init__(
        self,
        source: FileSource,
        files: dict[str, str | None],
        cursor: Cursor,
        following: Cursor,
    ) -> None:
        known: dict[str, Progress] = cursor.get("parts", {})
        self._source, self._files, self._known = source, files, known
        self._records, self._following = following["records"], following
        self._parts = following["parts"] = {n: old for n, old in known.items() if n in files}
        self._versions: dict[str, dict[int, dict[str, Progress]]] = defaultdict(dict)
        self._name_of: dict[str, str] = {}
        self._is_new_path = bool(known) and not self._parts and not any(known.values())
        for name, old in [*cursor.get("elsewhere", {}).items(), *known.items()]:
            if old.get("digest"):
                self._name_of[old["digest"]] = name
                series = files.get(name) or old.get("series", SINGLE)
                self._versions[series].setdefault(old["size"], {})[old["digest"]] = old
        self.failures: list[tuple[Notice, object]] = []
        """Each file's error, with its series' record at the time."""

    def __iter__(self) -> Iterator[Parcel | Notice]:
        changed = self._changed()
        while changes := dict(islice(changed, _FILES_AT_A_TIME)):
            yield from self._read_together(changes)
            for name, change in changes.items():
                try:
                    yield from self._read(name, change)
                except (OnlinefcError, OSError) as error:
                    self._fail(name, error)

    def _changed(self) -> Iterator[tuple[str, FileChange]]:
        every = {*self._files.values(), *self._records}
        for name, series in self._files.items():
            if series and not self._source.settings.covers(series):
                continue
            try:
                if series and series.encode(errors="replace").decode() != series:
                    raise OnlinefcError(f"The name {printable(name)} is not UTF-8. Rename it.")
                if series and (copy := _COPY.fullmatch(series)) and copy[1] in every:
                    raise OnlinefcError(
                        f"{printable(name)} is named like a second copy of the file of "
                        f"{copy[1]!r}. If it is, put it in that file's place. If it is another "
                        "meter's, give it a name of its own."
                    )
                change = self._change(name)
            except (OnlinefcError, OSError) as error:
                self._fail(name, error)
                continue
            if change is None:
                continue
            origin = change.origin or {}
            if origin.get("size") == change.size and not origin.get("retry"):
                self._parts[name] = {**origin, "mark": change.mark}
            else:
                yield name, change

    def _change(self, name: str) -> FileChange | None:
        folder, old = self._source.folder, self._known.get(name, {})
        change = change_of(folder / name, old, self._versions[self._files[name] or SINGLE])
        if change and (origin := change.origin) and origin is not old:
            # Beside a shorter export that is still there, this is a new one, whose rows all count.
            other = self._name_of[origin["digest"]]
            stays = other in self._files and (folder / other).stat().st_size == origin["size"]
            if stays and origin["size"] < change.size:
                own = {old["size"]: {old["digest"]: old}} if old.get("digest") else {}
                return change_of(folder / name, old, own)
        return change

    def _read(self, name: str, change: FileChange) -> Iterator[Parcel | Notice]:
        series, progress = self._files[name] or SINGLE, self._progress(name, change)
        reader = self._reader(name)
        unended = set(self._following.get("unended", ()))
        has_names = bool(self._source.entry.series_column)
        old = self._known.get(name, {})
        has_shrunk = old.get("ended", False) and change.size < old["size"]
        unfinished = unfinished_line(change, reader, series not in unended, has_names, has_shrunk)
        if unfinished:
            # Known only as far as before, the file is looked at again until the line is whole.
            before = change.origin or {}
            progress |= {"mark": "", "size": before.get("size", 0), "digest": before.get("digest")}
        for delivery, warnings in reader.read(change, change.size - len(unfinished)):
            self._records[series] = reader.record
            yield from (Notice(SINGLE, text, progress=progress) for text in warnings)
            yield Parcel(delivery, {None: progress}, bool(change.start), *self._standing(name))
        if not unfinished and not NOT_LINES.search(change.head):
            unended.discard(series)
            if not change.tail.endswith(b"\n"):
                unended.add(series)
            self._following["unended"] = sorted(unended)
        elif unfinished and change.age > SECONDS_TO_FINISH_A_LINE:
            text = f"{printable(change.path)} ends in half a line, which is left out."
            yield Notice(series, text, progress=progress)
        self._parts[name] = progress

    def _read_together(self, changes: dict[str, FileChange]) -> Iterator[Parcel]:
        """Deliver as one the few new lines of files that are alike, and take those files out."""
        entry, files = self._source.entry, self._files
        if entry.series_column or entry.run_columns or "stacked" in entry.reading:
            return
        count = Counter(files[name] for name in changes)
        alike: dict[tuple[object, ...], dict[str, bytes]] = defaultdict(dict)
        for name, change in changes.items():
            record = self._records.get(series := files[name], {})
            is_delimited = record.get("separator", " ") != " "
            if is_delimited and count[series] == 1 and (lines := _few_new_lines(change)):
                zone = self._source.settings.rules_of(series).tz
                alike[change.header, zone, repr(record), self._standing(name)][name] = lines
        for lines_of in alike.values():
            first, by_series = (
                next(iter(lines_of)),
                {files[n] or "": v for n, v in lines_of.items()},
            )
            if len(lines_of) > 1 and (
                delivery := self._reader(first).read_together(changes[first].header, by_series)
            ):
                is_appended = all(changes[name].start for name in lines_of)
                progress = {name: self._progress(name, changes.pop(name)) for name in lines_of}
                of_series = {files[name]: own for name, own in progress.items()}
                yield Parcel(delivery, of_series, is_appended, *self._standing(first))
                self._parts |= progress

    def _standing(self, name: str) -> tuple[bool, bool]:
        """Whether a file supersedes what was read, and whether it comes last.

        It supersedes if its name or its folder's says so, or under new options or a new path.
        """
        series, own = self._files[name], " ".join(name.rsplit(os.sep, 2)[-2:])
        if (says_so := names_corrections(own)) and series and names_corrections(series):
            says_so = names_corrections(own.replace(series, " "))
        if name in self._known:
            # Read again, old corrections keep their place before the files that came after them.
            is_reread = not self._known[name]
            return says_so or is_reread, says_so and not is_reread
        return says_so or self._is_new_path, says_so

    def _reader(self, name: str) -> FileReader:
        source, series = self._source, self._files[name]
        return FileReader(
            source.entry, source.settings, series, self._records.get(series or SINGLE)
        )

    def _progress(self, name: str, change: FileChange) -> Progress:
        """A renamed file goes on from where it was under its old name."""
        old = change.origin or self._known.get(name, {})
        return {
            "series": self._files[name] or SINGLE,
            "size": change.size,
            "ended": change.tail.endswith(b"\n"),
            "mark": change.mark,
            "digest": change.digest,
            "lineage": old.get("lineage") or new_lineage(),
            "author": old.get("author") or zlib.crc32(os.fsencode(name)) + 2,
            "revised": old.get("revised", 0),
            "warned": old.get("warned", []),
        }

    def _fail(self, name: str, error: OnlinefcError | OSError) -> None:
        series, text = self._files[name] or SINGLE, str(error)
        if isinstance(error, OSError):
            path = printable(self._source.folder / name)
            text = f"Cannot open {path}: {error.strerror or error}. Check the path."
        whose = series.encode(errors="replace").decode()
        self.failures.append((Notice(whose, text, is_error=True), self._records.get(whose)))


def _few_new_lines(change: FileChange) -> bytes:
    """What was appended, or all of a short file, if that is a few whole lines."""
    length = change.size - (change.start or len(change.header))
    if not change.header or not 0 < length < SHORT_BYTES or NOT_LINES.search(change.header):
        return b""
    if change.is_retried:
        return b""
    lines = change.tail[-length:]
    has_open_quote = any(line.count(b'"') % 2 for line in lines.split(b"\n"))
    return b"" if has_open_quote or not lines.endswith(b"\n") else lines
