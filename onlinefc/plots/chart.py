"""Subclasses of matplotlib's, kept apart so that it loads only when a figure is drawn."""

import io
from datetime import tzinfo
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator
from matplotlib.figure import Figure


class Chart(Figure):
    """The Figure that every function returns. It shows in a notebook with no pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


class SpacedDates(AutoDateLocator):
    """Date ticks, less any at the end of a month that would crowd the first of the next."""

    def __init__(self, tz: tzinfo | None, most: int) -> None:
        super().__init__(tz, min(3, most // 3), most)  # type: ignore[no-untyped-call]

    def __call__(self) -> Any:
        ticks = np.asarray(super().__call__())  # type: ignore[no-untyped-call]
        gaps = np.diff(ticks)
        return ticks[np.append(gaps > 0.8 * np.median(gaps), True)] if len(gaps) > 1 else ticks
