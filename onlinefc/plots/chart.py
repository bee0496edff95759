"""The Figure that every function returns."""

import io

from matplotlib.figure import Figure


class Chart(Figure):
    """Shows in a notebook with no pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()
