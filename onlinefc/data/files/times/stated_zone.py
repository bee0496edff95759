"""Finds where a file says which zone its stamps are in, other than in the stamps themselves."""

import re
import zoneinfo
from collections.abc import Sequence
from functools import cache

from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.numbers import parse_number
from onlinefc.data.files.times.day_or_month import seasons
from onlinefc.data.files.times.zone_names import IN_WORDS

_ZONE = r"time[ _]?zone|tz|zeitzone|tids?s[oa]ne|tids?zone?|tijdzone|fuseau horaire|zona horaria"
_ZONE_LINE = re.compile(
    rf"(?i)[# ]*(?:(?:{_ZONE})[ :=;,]+|(?:all )?time(?:stamp)?s (?:are )?(?:\w+ )?in )(.+?)\.?"
)
_ZONE_COLUMN = re.compile(rf"(?i){_ZONE}")
# "(UTC+01:00) Amsterdam, Berlin" is a local clock, and not that offset all year.
_WINDOWS_OFFSET = re.compile(r"(?i)^\((?:utc|gmt)[-+:\d]*\) *(?=\w)")
_OFFSET = re.compile(r"(?<![a-z])(?<!etc/)(?:utc|gmt) ?(?:([-+]\d\d?)(?::?(\d\d))?)?(?![a-z])")
_STANDARD_TIME = re.compile(r"normaltid|normalzeit|local standard|\blst\b")
_FULL_NAME = re.compile(r"[A-Za-z]+(?:/[A-Za-z][\w+-]+)+")


def zone_text(columns: Sequence[str], cells: Cells) -> str:
    """All that may name the zone of these columns of stamps, with long names made short.

    That is their names and units, a line above the table, and a column that holds one zone.
    """
    lines = (" ".join(filter(None, row)) for row in cells.preamble)
    stated = [_zone_in_line(match[1]) for line in lines if (match := _ZONE_LINE.fullmatch(line))]
    for name in filter(_ZONE_COLUMN.fullmatch, cells.columns):
        if len(zones := cells.columns[name].dropna().unique()) == 1:
            stated.append(full_zone_name(str(zones[0])) or "")
    parts = [*columns, *(cells.units.get(name, "") for name in columns), *stated]
    return " ".join(map(_shortened, parts))


def _zone_in_line(text: str) -> str:
    """A place or a name wins over an offset beside it, which holds for only half the year."""
    if _WINDOWS_OFFSET.match(text):
        text = _WINDOWS_OFFSET.sub("", text)
        words = re.findall(r"\w+", text.lower())
        cities = tuple("/" + "_".join(words[:count]) for count in (1, 2))
        found = (zone for key, zone in sorted(_zones().items()) if key.endswith(cities))
        return text if "time" in words else next(found, text)
    return re.sub(r"(?<=\w) *\(.*", "", text) if " " in text else text


def _shortened(text: str) -> str:
    if not full_zone_name(text):
        for words, name in IN_WORDS.items():
            text = re.sub(words, name, text, flags=re.IGNORECASE)
    return text


def full_zone_name(text: str) -> str | None:
    """The first name such as Europe/London in some text, in any case of letters."""
    return next(filter(None, (_zones().get(n.lower()) for n in _FULL_NAME.findall(text))), None)


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def stated_offset(columns: Sequence[str], cells: Cells, tz: str | None = None) -> float | None:
    """Minutes east of UTC, if the file gives one offset for all these stamps."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", zone_text(columns, cells)).lower()
    if match := _OFFSET.search(words):
        hours, minutes = match[1] or "0", int(match[2] or 0)
        return 60 * int(hours) + (-minutes if hours.startswith("-") else minutes)
    if tz and _STANDARD_TIME.search(words):
        return 60 * min(hours for _, hours in seasons(tz))
    for names, values in zip(cells.preamble, cells.preamble[1:], strict=False):
        facts = dict(zip(map(str.lower, names), values, strict=False))
        if number := parse_number(facts.get("utc_offset_seconds", "")):
            return number.value(".") / 60
    return None
