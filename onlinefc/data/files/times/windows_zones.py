"""What Windows, and so many a portal, calls time zones."""

import re

from onlinefc.data.zone_names import IN_WORDS, offset_in, seasons, zones_by_name

# Each is followed by "Standard Time", in summer too.
_IDS = {
    "w. europe": "Europe/Berlin",
    "romance": "Europe/Paris",
    "central europe": "Europe/Budapest",
    "gmt": "Europe/London",
    "greenwich": "Atlantic/Reykjavik",
    "gtb": "Europe/Bucharest",
    "fle": "Europe/Helsinki",
    "e. europe": "Europe/Chisinau",
    "russian": "Europe/Moscow",
    "south africa": "Africa/Johannesburg",
    "india": "Asia/Kolkata",
    "china": "Asia/Shanghai",
    "singapore": "Asia/Singapore",
    "korea": "Asia/Seoul",
    "tokyo": "Asia/Tokyo",
    "w. australia": "Australia/Perth",
    "cen. australia": "Australia/Adelaide",
    "aus central": "Australia/Darwin",
    "e. australia": "Australia/Brisbane",
    "aus eastern": "Australia/Sydney",
    "west pacific": "Pacific/Port_Moresby",
    "central pacific": "Pacific/Guadalcanal",
    "new zealand": "NZST",
    "hawaiian": "HST",
    "alaskan": "AKST",
    "us mountain": "America/Phoenix",
    "canada central": "America/Regina",
    "sa pacific": "America/Bogota",
    "sa eastern": "America/Cayenne",
    "e. south america": "America/Sao_Paulo",
}
_ID = re.compile(rf"(?i)\b({'|'.join(map(re.escape, _IDS))}) (?:standard|daylight) time")
_SHOWN = re.compile(r"(?i)(\((?:utc|gmt)[-+:\d]*\)) *(\w.*)")


def without_windows_names(text: str) -> str:
    """With a zone's usual name. The offset before a list of places holds for half the year.

    >>> without_windows_names("Time (UTC+01:00) Brussels, Copenhagen")
    'Time Europe/Brussels'
    """
    text = _ID.sub(lambda found: _IDS[found[1].lower()], text)
    if not (shown := _SHOWN.search(text)):
        return text
    before, places = text[: shown.start()], shown[2].lower()
    if any(re.match(words, places) for words in IN_WORDS):
        return before + shown[2]
    hours = (offset_in(shown[1], None) or 0) / 60
    words = re.findall(r"\w+", places)
    for city in (f"/{'_'.join(words[i : i + n])}" for i in range(len(words)) for n in (2, 1)):
        for key, zone in sorted(zones_by_name().items()):
            if key.endswith(city) and any(east == hours for _, east in seasons(zone)):
                return before + zone
    return text
