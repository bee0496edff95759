"""The scale on which a parameter is searched, so that a step of 1 is large but not absurd."""

import math
from dataclasses import dataclass
from functools import cached_property

_DIGITS = 5
_LINEAR_SPAN = 4.0
_PAST_ONE = 1e-5


@dataclass(frozen=True)
class Scale:
    """Log of the distance to 1 for values near 1, log for wide positive ranges, or else linear.

    >>> scale = Scale(0.9, 0.9999)
    >>> scale.value((scale.position(0.99) + scale.position(0.9999)) / 2)
    0.999
    """

    low: float
    high: float

    @cached_property
    def _pole(self) -> float | None:
        """The value whose distance is taken the log of."""
        if self.low >= 0 and 0.9 <= self.high < 1:
            return 1.0
        if self.low >= 0.5 and self.high == 1:
            return 1 + _PAST_ONE
        return 0.0 if 0 < 10 * self.low <= self.high else None

    @cached_property
    def ends(self) -> tuple[float, float]:
        return self.position(self.low), self.position(self.high)

    def position(self, value: float) -> float:
        """Where a value lies, once it is brought within the bounds."""
        value = min(max(value, self.low), self.high)
        if self._pole is None:
            return _LINEAR_SPAN * (value - self.low) / ((self.high - self.low) or 1.0)
        return -math.log(self._pole - value) if self._pole else math.log(value)

    def value(self, position: float) -> float:
        """The value at a position, with no more digits than the search can tell apart."""
        position, (first, last) = float(position), self.ends
        if not first < position < last:
            return self.low if position <= first else self.high
        if self._pole is None:
            size = self.high - self.low
            value = self.low + size * position / _LINEAR_SPAN
        else:
            size = math.exp(-position if self._pole else position)
            value = self._pole - size if self._pole else size
        rounded = round(value, _DIGITS - 1 - math.floor(math.log10(min(size, self._width))))
        return min(max(rounded, self.low), self.high)

    @property
    def _width(self) -> float:
        return self.high - self.low
