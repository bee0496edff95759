"""Arithmetic that scores share. Missing in gives missing out."""

import numpy as np

from onlinefc.arrays import Floats


def ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom != 0, bottom, np.nan))
