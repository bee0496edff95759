"""What the name of a column suggests that it holds."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

_TEMPERATURE = re.compile(
    r"^t_?(a|e|o|out|amb|air|ext|2m|avg|mean)?(_?obs)?$|(^|[\W_])oat$|(outdoor|outside)$"
    r"|temp|dry.?bulb|°\s?[cf]",
    re.IGNORECASE,
)
_NOT_OUTDOORS = re.compile(
    "dew|indoor|inside|room|supply|return|flow|water|set|soil|innen|lauf", re.IGNORECASE
)
_SUNLIGHT = re.compile(
    r"^(i|g|ghi|gti|poa|ssrd)(_?obs)?$|sun(?!day)|solar|radia[nt](?!or)|shortwave|strahlung|w/m",
    re.IGNORECASE,
)
_START = re.compile(
    r"(?<!re)(?<!since )start|begin|anfang|debut|\binici|\binizi|\balk(?:u|aa|amis)|poczat|zacat"
    r"|kezdet|algus|commenc|aloitus|\b(?:hb|bop|beg)\b"
)
_END = re.compile(
    r"\b(?:end|slut|eind|lopp)|(?:end|ende|ending|slut)\b"
    r"|\b(?:to|until|stop|til|till|bis|fin|fine|final|tot|hasta|alle|koniec)\b"
)
_FROM = "from|fra|fran|von|ab|van|vanaf|desde|dal|dalle|od|since"
_WHEN = "date|time|datetime|timestamp|hour|dato|tid|tidspunkt|datum|zeit|tijd|valid|period|interval"
# "Time from meter" says where a stamp comes from, and "Time from (UTC)" when its interval begins.
_SINCE = re.compile(
    rf"^(?:{_FROM})(?:{_WHEN})?\b"
    rf"|\b(?:{_WHEN})?(?:{_FROM})(?: (?:\w{{1,4}}|{_WHEN}|lo[ck]al))*(?:$| \()"
)
_METER = re.compile(
    "register|channel|kanal|(?<!para)meter|zahler|maler|malepunkt|matare|compteur|contador"
    "|contatore|obis|sensor|entity|serial|suffix|^mpan|mprn|^(?:nmi|cups|pod|pdl|prm|ean)$"
)
_PERHAPS_METER = re.compile("tarif|direction|richtung|phase|^(?:id|station)$")
_COUNTER = re.compile(r"[ck]umul|counter|register|odometer|totali[sz]er|(?:er|ar)stand|meter.?read")
_STATUS = (
    "estim|actual|measur|valid|final|prelim|provis|correct|subst|ersatz|schatz|anslaet|beraknad"
)
_REVISION_NAME = re.compile(f"{_STATUS}|stat(?!ion)|qual|kval|version|revis|flag|updat|creat")
_CORRECTIONS = re.compile(
    r"correct(?!ional)|corrig|revis|amend|korrek|korrig|rettel|rattel"
    r"|(?<![a-z])fix(?:e[sd])?(?![a-z]|[ _-](?:tarif|rate|price|load|charge))"
)
# "Uncorrected", "not_revised" and "before fixes" name what corrections take the place of.
_DENIED = re.compile(
    r"(?<![a-z])(?:(?:in|onge|[uop])(?=corr|korr|re[vt]|ratt)|(?:un|non|not|pre|before|without"
    r"|to[ _-]?be|nicht|ohne|vor|ikke|niet|sans|avant)[ _-]?(?:yet[ _-]?)?)"
    rf"(?:{_CORRECTIONS.pattern})"
)
_REVISION_LABEL = re.compile(f"{_STATUS}|^[esf]$|^ok$|[0-9]{{4}}-[0-9]{{2}}")


def unaccented(text: str) -> str:
    """`text` with plain letters and digits in place of accented and full-width ones."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def words_of(name: str) -> set[str]:
    """The words of a column name, in lower case.

    >>> sorted(words_of("HourUTC (début)"))
    ['debut', 'hour', 'utc']
    """
    return set(re.findall("[a-z]+", _spaced(name)))


def _spaced(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", unaccented(name)).lower()


def side_named(*names: object) -> Literal["start", "end"] | None:
    """The side of its interval that a stamp is on, if the names of its columns say so.

    >>> [side_named(name) for name in ("Intervallbeginn", "Fra dato", "Hour ending", "time")]
    ['start', 'start', 'end', None]
    >>> side_named("Start date", "End time")
    'end'
    """
    for name in reversed(names):
        text = " ".join(re.findall(r"[a-z]+|\(", _spaced(str(name)).replace("[", "(")))
        start, end = _START.search(text) or _SINCE.search(text), _END.search(text)
        if start or end:
            return "start" if start and (not end or start.start() < end.start()) else "end"
    return None


def says_start(*names: object) -> bool:
    return side_named(*names) == "start"


@lru_cache(maxsize=1024)
def names_meter(name: str) -> bool:
    """Whether a column's name says that it holds the name of a meter, register or sensor."""
    return any(map(_METER.search, words_of(name))) and not _REVISION_NAME.search(_spaced(name))


def may_name_meter(name: str) -> bool:
    """As `names_meter`, or with a word such as "tariff", which one meter's rows may vary in too."""
    is_weak = any(map(_PERHAPS_METER.search, words_of(name))) and "wind" not in name.lower()
    return is_weak or names_meter(name)


def unit_named(name: str) -> str | None:
    """The unit of energy or power that a name ends in.

    >>> unit_named("Heat (kWh)"), unit_named("pump_W"), unit_named("flow")
    ('kwh', 'w', None)
    """
    found = re.search(r"(?<![a-z])([kmg]?wh?|[mg]j)\W*$", name.lower())
    return found[1] if found else None


def names_counter(name: str) -> bool:
    return bool(_COUNTER.search(_spaced(name)))


def marks_revisions(name: str, labels: Sequence[str]) -> bool:
    """Whether a column says how good or how new each reading is. `labels` are its words, if any."""
    if _REVISION_NAME.search(_spaced(name)):
        return True
    return not may_name_meter(name) and any(_REVISION_LABEL.search(_spaced(x)) for x in labels)


def names_corrections(name: str) -> bool:
    """Whether a file is named for readings that take the place of others.

    >>> [names_corrections(name) for name in ("Korrektur.csv", "march_fixed.csv", "prefix.csv")]
    [True, True, False]
    >>> names_corrections("fixed_tariff.csv"), names_corrections("fixtures.csv")
    (False, False)
    """
    return bool(_CORRECTIONS.search(_DENIED.sub(" ", _spaced(name))))


def is_outdoor_temperature(name: str) -> bool:
    """A guess, for defaults that the data or the user can overrule.

    >>> [is_outdoor_temperature(name) for name in ("Ta", "tavg", "air_temp", "dew_temperature")]
    [True, True, True, False]
    """
    return bool(_TEMPERATURE.search(name)) and not _NOT_OUTDOORS.search(name)


def is_sunlight(name: str) -> bool:
    """A guess, like `is_outdoor_temperature`.

    >>> [is_sunlight(name) for name in ("I", "shortwave_radiation", "radiator_flow")]
    [True, True, False]
    """
    return bool(_SUNLIGHT.search(name))
