"""Numbers that loggers write in place of a value."""

import numpy as np

from onlinefc.data.screening.case import Case, Reason
from onlinefc.engine.readings.memory import OUTPUT
from onlinefc.engine.readings.screening import HIGHEST_NO_DATA_CODE


def _in_either_precision(*codes: float) -> tuple[float, ...]:
    """Weather archives often hold single precision, in which -99.9 is another number."""
    return tuple(sorted({*codes, *np.array(codes, np.float32).tolist()}))


NO_DATA_CODES = _in_either_precision(
    HIGHEST_NO_DATA_CODE, -99.9, -99.99, -999.0, -999.9, -9999.0, -9999.9, -99999.0
)
FULL_SCALE_CODES = _in_either_precision(
    999.0, 999.9, 9999.0, 9999.9, 99999.0, *(2.0**n - 1 for n in (15, 16, 31, 32))
)


def has_judged(case: Case) -> bool:
    """Set aside the row's codes for no data, and say whether it has nothing else."""
    verdict, unit = case.verdict, case.unit
    # A net meter may really be at -99.
    lowest, highest = (x * unit.scale + unit.offset for x in (case.usual.low, case.usual.high))
    is_full_scale = verdict.least in FULL_SCALE_CODES and 0 < highest < verdict.least / 10
    if (is_full_scale and case.role != OUTPUT) or (
        verdict.greatest in NO_DATA_CODES and lowest > verdict.greatest / 2
    ):
        verdict.set_aside(Reason.CODE)
        return True
    if verdict.least in NO_DATA_CODES and lowest > verdict.least / 2:
        verdict.low, verdict.reason = HIGHEST_NO_DATA_CODE + 1, Reason.CODE
        verdict.least = verdict.greatest
    return False
