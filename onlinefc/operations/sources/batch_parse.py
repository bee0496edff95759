"""Reads the new lines of many series' files as one table.

Reading a file costs milliseconds however short it is, which is more than updating its series.
"""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from onlinefc.data.files import FileTable
from onlinefc.errors import OnlinefcError
from onlinefc.operations.messages import held_warnings
from onlinefc.operations.sources.file_tail import NOT_LINES, FileReader

_MOST_BYTES = 4096
_KEY = "(file)"


def pool(readers: Iterable[tuple[FileReader, int]]) -> None:
    """Give each reader the table that it is about to ask for, if its file reads as it used to.

    Each comes with the size that its file had. One that is given nothing reads by itself.
    """
    alike: dict[tuple[bytes, str | None, str], list[tuple[FileReader, bytes]]] = {}
    for reader, size in readers:
        if reader.record.get("separator", " ") != " ":
            with suppress(OSError):
                for header, lines in _candidates(reader, size):
                    key = header, reader.tz, json.dumps(reader.record, sort_keys=True)
                    alike.setdefault(key, []).append((reader, lines))
    for (header, *_), members in alike.items():
        if len(members) > 1:
            _read_together(header, members)


def _candidates(reader: FileReader, size: int) -> Iterator[tuple[bytes, bytes]]:
    """The header with what may have been appended; and all of a short file."""
    with reader.path.open("rb") as file:
        header = file.readline(_MOST_BYTES)
        for start in {max(size, len(header)), len(header)}:
            file.seek(max(0, start - 1))
            text = file.read(_MOST_BYTES)
            whole = 1 < len(text) < _MOST_BYTES and text[:1] == text[-1:] == b"\n"
            quoted = any(line.count(b'"') % 2 for line in text.split(b"\n")) if whole else True
            if not quoted and not NOT_LINES.search(header):
                yield header, text[1:]


def _read_together(header: bytes, members: list[tuple[FileReader, bytes]]) -> None:
    first = members[0][0]
    separator = first.record["separator"].encode()
    content = [_KEY.encode() + separator + header.removeprefix(codecs.BOM_UTF8)]
    for number, (_, lines) in enumerate(members):
        content += [b"f%d%b%b" % (number, separator, line) for line in lines.splitlines(True)]
    with held_warnings() as warnings:
        try:
            frame, record = first.parse(b"".join(content), _KEY)
        except OnlinefcError:
            return
    record["text"] = [name for name in record.get("text", ()) if name != _KEY]
    if warnings or _KEY not in frame or record != first.record:
        return
    groups = frame.groupby(_KEY).indices
    frame = frame.drop(columns=_KEY)
    for number, (reader, lines) in enumerate(members):
        if (rows := groups.get(f"f{number}")) is not None:
            reader.ready[header + lines] = FileTable(frame.take(np.asarray(rows)), dict(record))
