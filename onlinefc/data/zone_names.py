"""What exports call time zones."""

import math
import re
import zoneinfo
from datetime import datetime, timedelta, timezone
from functools import cache, lru_cache

from onlinefc.data.column_names import words_of
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import name_of, zone_named

_OFFSET = re.compile(r"(?<![a-z])(?<!etc/)(?:utc|gmt) ?(?:([-+]\d\d?)(?::?(\d\d))?)?(?![a-z])")
_STANDARD_TIME = re.compile(r"normaltid|normalzeit|local standard|\blst\b")
_FULL_NAME = re.compile(r"[A-Za-z]+(?:/[A-Za-z][\w+-]+)+")

# Hours east of UTC. Names that several zones share, such as CST and IST, are left to `tz`.
ZONES: dict[str, float] = {
    name: hours
    for hours, names in {
        -10: "hst",
        -9: "akst",
        -8: "pst akdt",
        -7: "mst pdt",
        -6: "mdt",
        -5: "est cdt",
        -4: "edt",
        -3: "brt",
        0: "z utc gmt wet",
        1: "cet mez bst west",
        2: "cest mesz eet sast",
        3: "eest msk",
        8: "awst sgt hkt",
        9: "jst kst",
        9.5: "acst",
        10: "aest",
        10.5: "acdt",
        11: "aedt",
        12: "nzst",
        13: "nzdt",
        math.nan: "dst",  # marks the repeated hour, which the order of the rows settles
    }.items()
    for name in names.split()
}

# A zone whose clock goes by each name.
REGIONS = {
    name: zone
    for zone, names in {
        "Europe/Berlin": "cet cest mez mesz",
        "Europe/Athens": "eet eest",
        "Europe/Lisbon": "wet west",
        "Europe/London": "bst",
        "Europe/Moscow": "msk",
        "Africa/Johannesburg": "sast",
        "America/New_York": "est edt et ept",
        "America/Chicago": "cdt cpt ct",
        "America/Denver": "mst mdt mt mpt",
        "America/Los_Angeles": "pst pdt pt ppt",
        "America/Anchorage": "akst akdt",
        "America/Sao_Paulo": "brt",
        "Pacific/Honolulu": "hst",
        "Australia/Perth": "awst",
        "Australia/Darwin": "acst",
        "Australia/Adelaide": "acdt",
        "Australia/Brisbane": "aest",
        "Australia/Sydney": "aedt aet",
        "Pacific/Auckland": "nzst nzdt nzt",
        "Asia/Singapore": "sgt",
        "Asia/Hong_Kong": "hkt",
        "Asia/Seoul": "kst",
        "Asia/Tokyo": "jst",
    }.items()
    for name in names.split()
}
SHARED_NAMES = {"cst", "ist"}
ALSO_WORDS = {"west", "wet", "et", "ct", "mt", "pt", "ist"}
"""These name a zone only in capitals."""

IN_WORDS = {
    r"me\(s\)z": "MEZ MESZ",
    r"ce\(s\)t": "CET CEST",
    r"gmt ?/ ?bst|bst ?/ ?gmt|uk (?:local )?time": "Europe/London",
    r"central european?(?: standard)?|mitteleurop\w+": "CET",
    r"eastern european?(?: standard)?": "EET",
    r"western european?(?: standard)?": "WET",
    r"aus(?:tralian?)? eastern standard": "AEST",
    r"aus(?:tralian?)? eastern": "AET",
    r"eastern standard": "EST",
    r"(?<!australian )central standard": "CST",
    r"mountain standard": "MST",
    r"pacific standard": "PST",
    r"eastern(?= (?:time|prevailing)|\)|$)": "ET",
    r"(?<!australian )central(?= (?:time|prevailing)|\)|$)": "CT",
    r"mountain(?= (?:time|prevailing)|\)|$)": "MT",
    r"pacific(?= (?:time|prevailing)|\)|$)": "PT",
}
"""Patterns of longer names, each with its short one."""


@lru_cache(maxsize=256)
def zone_of_column(name: str | None, tz: str | None) -> str | None:
    """The zone of stamps with no offset, if the name of their column gives one.

    >>> [zone_of_column(name, "Europe/London") for name in ("ts_utc", "Time (CET)", "time")]
    ['UTC', 'Europe/Berlin', None]
    """
    text = shortened(str(name))
    if (minutes := offset_in(text, tz)) is not None:
        return name_of(timezone(timedelta(minutes=minutes)))
    return zone_in(text, tz)[0]


def offset_in(text: str, tz: str | None) -> float | None:
    """Minutes east of UTC, if the text gives one offset for the whole year."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()
    if match := _OFFSET.search(words):
        hours, minutes = match[1] or "0", int(match[2] or 0)
        return 60 * int(hours) + (-minutes if hours.startswith("-") else minutes)
    if tz and _STANDARD_TIME.search(words):
        return 60 * min(hours for _, hours in seasons(tz))
    return None


def zone_in(text: str, tz: str | None) -> tuple[str | None, float | None]:
    """The zone that the text names; and its hours east of UTC, if it may mean them all year."""
    if name := full_zone_name(text):
        return name, None
    own = seasons(tz) if tz else []
    offsets = ZONES | dict(own)
    known = REGIONS.keys() | SHARED_NAMES | dict(own).keys() - {"utc", "gmt"}
    names = sorted(w for w in words_of(text) & known if w not in ALSO_WORDS or w.upper() in text)
    if not names:
        return None, None
    named = {offsets.get(name) for name in names}
    usual = {hours for _, hours in own}
    hours = named.pop() if len(named) == 1 else None
    region = REGIONS.get(names[0])
    if region is None and tz is None:
        raise OnlinefcError(
            f"Several zones are called {names[0].upper()}. Pass the one that the stamps are in, "
            f"such as {spelled('tz', 'America/Chicago')}.",
            option="tz",
        )
    theirs = {east for _, east in seasons(region)} if region else set()
    is_own = names[0] in dict(own) or region is None or usual == theirs
    if is_own or usual == {hours}:
        return tz, hours if len(usual) > 1 else None
    return region, hours if len(theirs) > 1 else None


def shortened(text: str) -> str:
    """With the long names of zones made short."""
    if not full_zone_name(text):
        for words, name in IN_WORDS.items():
            text = re.sub(words, name, text, flags=re.IGNORECASE)
    return text


def full_zone_name(text: str) -> str | None:
    """The first name such as Europe/London in some text, in any case of letters."""
    return next(
        filter(None, (zones_by_name().get(n.lower()) for n in _FULL_NAME.findall(text))), None
    )


@cache
def zones_by_name() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def seasons(tz: str) -> list[tuple[str, float]]:
    """What a zone calls its winter and summer time, and their hours east of UTC."""
    days = [datetime(2025, month, 1, tzinfo=zone_named(tz)) for month in (1, 7)]
    return [
        (str(day.tzname()).lower(), (day.utcoffset() or timedelta()) / timedelta(hours=1))
        for day in days
    ]
