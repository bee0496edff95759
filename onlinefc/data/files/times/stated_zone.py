"""Finds where a file says which zone its stamps are in, other than in the stamps themselves."""

import re
from collections.abc import Sequence

from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.numbers import parse_number
from onlinefc.data.files.times.windows_zones import without_windows_names
from onlinefc.data.zone_names import full_zone_name, offset_in, shortened

_ZONE = r"time[ _]?zone|tz|zeitzone|tids?s[oa]ne|tids?zone?|tijdzone|fuseau horaire|zona horaria"
_ZONE_LINE = re.compile(
    rf"(?i)[# ]*(?:(?:{_ZONE})[ :=;,]+|(?:all )?time(?:stamp)?s (?:are )?(?:\w+ )?in )(.+?)\.?"
)
_ZONE_COLUMN = re.compile(rf"(?i){_ZONE}")


def zone_text(columns: Sequence[str], cells: Cells) -> str:
    """All that may name the zone of these columns of stamps, with long names made short.

    That is their names and units, a line above the table, and a column that holds one zone.
    """
    lines = (" ".join(filter(None, row)) for row in cells.preamble)
    stated = [_zone_in_line(match[1]) for line in lines if (match := _ZONE_LINE.fullmatch(line))]
    for name in filter(_ZONE_COLUMN.fullmatch, cells.columns):
        if len(zones := cells.columns[name].dropna().unique()) == 1:
            stated.append(full_zone_name(without_windows_names(str(zones[0]))) or "")
    parts = [*columns, *(cells.units.get(name, "") for name in columns), *stated]
    return " ".join(shortened(without_windows_names(part)) for part in parts)


def _zone_in_line(text: str) -> str:
    """A place or a name wins over an offset beside it, which holds for only half the year."""
    return re.sub(r"(?<=\w) *\(.*", "", text) if " " in text else text


def stated_offset(columns: Sequence[str], cells: Cells, tz: str | None = None) -> float | None:
    """Minutes east of UTC, if the file gives one offset for all these stamps."""
    if (minutes := offset_in(zone_text(columns, cells), tz)) is not None:
        return minutes
    for names, values in zip(cells.preamble, cells.preamble[1:], strict=False):
        facts = dict(zip(map(str.lower, names), values, strict=False))
        if number := parse_number(facts.get("utc_offset_seconds", "")):
            return number.value(".") / 60
    return None
