"""Numbers that loggers write in place of a value."""

from onlinefc.engine.jit import aside

NO_DATA_CODES = (-99.0, -99.9, -99.99, -999.0, -999.9, -9999.0, -9999.9, -99999.0)
HIGHEST_NO_DATA_CODE = max(NO_DATA_CODES)
_FULL_SCALE_CODES = (999.0, 999.9, 9999.0, 9999.9, 99999.0, *(2.0**n - 1 for n in (15, 16, 31, 32)))


@aside
def means_no_data(raw: float, lowest: float) -> bool:
    """Whether it is such a code, in a variable whose `lowest` value has come nowhere near it."""
    return raw in NO_DATA_CODES and lowest > raw / 2


@aside
def is_full_scale(raw: float) -> bool:
    return raw in _FULL_SCALE_CODES
