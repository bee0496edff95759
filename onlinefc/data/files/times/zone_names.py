"""What exports call time zones."""

import math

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
