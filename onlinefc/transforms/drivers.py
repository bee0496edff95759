"""The drivers of a transform that forecasts the output, lined up with its readings."""

from onlinefc.arrays import Floats, State
from onlinefc.expressions import Node, Vector
from onlinefc.transforms.columns import Columns, Kind
from onlinefc.transforms.context import Context
from onlinefc.transforms.lags import with_past
from onlinefc.transforms.profiles import METERED

NO_DRIVERS = Vector(())
SHARE_HORIZONS = ("similar", "structural")
"""These learn from the drivers at the shortest horizon, so the others depend on which it is."""


def with_readings(drivers: Node) -> tuple[Node, ...]:
    """One expression or a list of them, and then the readings."""
    return (*(drivers.items if isinstance(drivers, Vector) else [drivers]), METERED)


def drivers_and_readings(
    x: Columns, state: State, context: Context
) -> tuple[Floats, Floats, Floats, State]:
    """Split `x`, whose last column is the readings.

    Gives the other columns at each target (columns, rows, lanes); the same at the time of each
    reading and on to the last row's first target (columns, more rows), as the shortest horizon
    had them; the readings; and the state.
    """
    values = x.spread(Kind.BY_HORIZON, context.rows, context.horizons).values
    nearest = Columns(values[:-1, :, :1], Kind.OBSERVED)
    joined, state = with_past(nearest, state, int(context.horizons[0]) + context.delay)
    return values[:-1].copy(), joined[:, :, 0].copy(), values[-1, :, 0].copy(), state
