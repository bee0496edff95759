"""What the name of a column suggests that it measures."""

import re

_TEMPERATURE = re.compile(
    r"^t_?(a|e|o|out|amb|air|ext|2m)?(_?obs)?$|(^|[\W_])oat$|(outdoor|outside)$"
    r"|temp|dry.?bulb|°\s?[cf]",
    re.IGNORECASE,
)
_NOT_OUTDOORS = re.compile(
    "dew|indoor|inside|room|supply|return|flow|water|set|soil|innen|lauf", re.IGNORECASE
)


def is_outdoor_temperature(name: str) -> bool:
    """A guess, for defaults that the data or the user can overrule.

    >>> [is_outdoor_temperature(name) for name in ("Ta", "air_temperature", "dew_temperature")]
    [True, True, False]
    """
    return bool(_TEMPERATURE.search(name)) and not _NOT_OUTDOORS.search(name)
