"""Numbers that loggers write in place of a value."""

from onlinefc.data.screening.case import Case, Reason
from onlinefc.engine.readings.screening import HIGHEST_NO_DATA_CODE

NO_DATA_CODES = (HIGHEST_NO_DATA_CODE, -99.9, -99.99, -999.0, -999.9, -9999.0, -9999.9, -99999.0)
FULL_SCALE_CODES = (999.0, 999.9, 9999.0, 9999.9, 99999.0, *(2.0**n - 1 for n in (15, 16, 31, 32)))


def has_judged(case: Case) -> bool:
    """Set aside the row's codes for no data, and say whether it has nothing else."""
    verdict = case.verdict
    # A net meter may really be at -99.
    lowest = case.usual.low * case.unit.scale + case.unit.offset
    if verdict.greatest in NO_DATA_CODES and lowest > verdict.greatest / 2:
        verdict.set_aside(Reason.CODE)
        return True
    if verdict.least in NO_DATA_CODES and lowest > verdict.least / 2:
        verdict.low, verdict.reason = HIGHEST_NO_DATA_CODE + 1, Reason.CODE
        verdict.least = verdict.greatest
    return False
