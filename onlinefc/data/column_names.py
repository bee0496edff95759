"""What the name of a column suggests that it holds."""

import re
import unicodedata
from collections.abc import Sequence

_TEMPERATURE = re.compile(
    r"^t_?(a|e|o|out|amb|air|ext|2m)?(_?obs)?$|(^|[\W_])oat$|(outdoor|outside)$"
    r"|temp|dry.?bulb|°\s?[cf]",
    re.IGNORECASE,
)
_NOT_OUTDOORS = re.compile(
    "dew|indoor|inside|room|supply|return|flow|water|set|soil|innen|lauf", re.IGNORECASE
)
START = frozenset(
    [
        "start",
        "from",
        "begin",
        "beginning",
        "fra",
        "fran",
        "von",
        "beginn",
        "ab",
        "debut",
        "van",
        "desde",
        "inicio",
        "inizio",
    ]
)
_SERIES = re.compile(
    "register|channel|kanal|meter|zahler|maler|tarif|obis|direction|richtung|sensor|phase"
    "|suffix|^id$|mpan|nmi"
)
_STATUS = "estim|actual|measur|valid|final|prelim|provis|correct|subst|ersatz"
_REVISION_NAME = re.compile(f"{_STATUS}|stat|qual|kval|version|revis|flag|source|updat|creat")
_REVISION_LABEL = re.compile(f"{_STATUS}|^[aesf]$|^ok$|[0-9]{{4}}-[0-9]{{2}}")


def unaccented(text: str) -> str:
    """`text` with plain letters and digits in place of accented and full-width ones."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def words_of(name: str) -> set[str]:
    """The words of a column name, in lower case.

    >>> sorted(words_of("HourUTC (début)"))
    ['debut', 'hour', 'utc']
    """
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", unaccented(name))
    return set(re.findall("[a-z]+", spaced.lower()))


def says_start(name: object) -> bool:
    """Whether the name of a time column says that its stamps begin their intervals.

    >>> [says_start(name) for name in ("Hour Start", "starttime", "time", None)]
    [True, True, False, False]
    """
    words = words_of(name) if isinstance(name, str) else set()
    return any(word in START or word.startswith(("start", "begin")) for word in words)


def may_name_series(name: str, labels: Sequence[str], is_often: bool) -> bool:
    """Whether a column that tells two rows of one time apart names meters, and not revisions.

    `labels` are its words, if it has any. `is_often` says that it does so for many times.
    """
    plain, *said = (unaccented(text).lower() for text in (name, *labels))
    is_named = any(_SERIES.search(word) for word in words_of(name))
    if _REVISION_NAME.search(plain) or (not is_named and any(map(_REVISION_LABEL.search, said))):
        return False
    return (is_named and bool(labels)) or (is_often and (is_named or bool(labels)))


def is_outdoor_temperature(name: str) -> bool:
    """A guess, for defaults that the data or the user can overrule.

    >>> [is_outdoor_temperature(name) for name in ("Ta", "air_temperature", "dew_temperature")]
    [True, True, False]
    """
    return bool(_TEMPERATURE.search(name)) and not _NOT_OUTDOORS.search(name)
