"""The array types that every layer passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

State: TypeAlias = dict[str, Any]
"""Arrays by name, or further states. Empty at the start, and never changed in place."""

# glibc gives freed memory back to the system at once, beyond twice the largest block yet freed.
# Each of a series of fits would then fault its pages in again, which takes a third of its time.
np.empty(16 << 20, np.uint8)


def has_gaps(values: Floats) -> bool:
    return bool(np.count_nonzero(np.isnan(values)))  # `any` takes thrice as long on a few values
