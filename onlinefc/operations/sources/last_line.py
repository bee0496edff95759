"""Whether a file's last line, which has no line end, is whole or still being written."""

import re

from onlinefc.operations.sources.file_change import FileChange
from onlinefc.operations.sources.file_reader import NOT_LINES, FileReader

SECONDS_TO_FINISH_A_LINE = 600
_ENDS_IN_A_TIME = re.compile(rb'\d:\d\d"?\s*$')
_SEPARATORS = (b",", b";", b"\t", b"|")


def unfinished_line(
    change: FileChange, reader: FileReader, usually_ends: bool, has_names: bool, has_shrunk: bool
) -> bytes:
    """The last line if it must wait, or else nothing.

    Args:
        change: The file.
        reader: Knows how the files before it were written.
        usually_ends: Whether the last of those ended its last line.
        has_names: Whether a column names the series, so that a cut name would start one.
        has_shrunk: Whether it was longer and ended its last line, and so may be half rewritten.
    """
    before, newline, last = change.tail.rpartition(b"\n")
    if not (newline and last) or NOT_LINES.search(change.head):
        return b""
    known = reader.record.get("separator", "").encode()
    separator = known or (max(_SEPARATORS, key=change.header.count) if has_names else b"")
    is_short = _is_short(last, before.rpartition(b"\n")[2], separator)
    is_recent = change.age <= SECONDS_TO_FINISH_A_LINE
    if is_recent and has_names and _ends_in_part_of_a_name(last, before, separator):
        return last
    if change.start:  # it has grown from a whole line
        must_wait = is_short or is_recent
    else:
        must_wait = is_recent and (
            is_short
            or has_shrunk
            or (bool(known) and usually_ends and reader.could_leave_a_trace(change, last))
        )
    return last if must_wait else b""


def _ends_in_part_of_a_name(line: bytes, before: bytes, separator: bytes) -> bool:
    """Whether the last cell is the beginning of a name, which unlike a reading comes often."""
    cell = line.rpartition(separator)[2]
    ends = [other.rpartition(separator)[2] for other in before.splitlines()]
    are_names = 2 * len(set(ends)) < len(ends) or cell[:1].isalpha()
    return are_names and cell not in ends and any(end.startswith(cell) for end in ends)


def _is_short(line: bytes, before: bytes, separator: bytes) -> bool:
    """Whether a line lacks a cell of the line before, or part of the stamp that ends it."""
    if _ENDS_IN_A_TIME.search(before) and not _ENDS_IN_A_TIME.search(line):
        return True
    return bool(separator) and line.count(separator) < before.count(separator)
