"""The floor at zero, which holds until a reading is negative."""

import numpy as np

from onlinefc.arrays import Floats


def floors(readings: Floats, before: Floats | None) -> Floats:
    """(rows, 1): 0 while no reading has been negative, and then -inf.

    `before` is the last row of the block before, if there was one.
    """
    own = np.where(readings < 0, -np.inf, 0.0 if before is None else before)
    return np.minimum.accumulate(own)[:, None]
