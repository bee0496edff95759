"""The times in a DataFrame, found and read as those in a file are."""

import numpy as np
import pandas as pd

from onlinefc.data.files import vocabulary
from onlinefc.data.files.cells.contents import cells_of
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.times.find_columns import NoTimesError
from onlinefc.data.files.times.interval_ends import find_timeline
from onlinefc.errors import OnlinefcError

_TIME_WORDS = frozenset().union(
    *(vocabulary.TIME, vocabulary.HOUR, vocabulary.PERIOD, vocabulary.MINUTE),
    *(vocabulary.YEAR, vocabulary.MONTH, vocabulary.DAY),
)


def times_in(frame: pd.DataFrame) -> pd.DatetimeIndex | None:
    """The time of each row, from the index or the columns, or None if the table has none."""
    table = frame.reset_index(allow_duplicates=True)
    may_tell = [
        kind.kind not in "biuf" or bool(vocabulary.words_of(str(name)) & _TIME_WORDS)
        for name, kind in table.dtypes.items()
    ]
    if not any(may_tell) or not len(table):
        return None
    cells = cells_of(table.loc[:, may_tell], None)
    try:
        stamps = find_timeline(cells, FileOptions()).stamps
    except NoTimesError:
        return None
    except OnlinefcError as error:
        raise OnlinefcError(
            f"The table's times cannot be read. Give it a DatetimeIndex. As a file, it would get "
            f"this error: {error}"
        ) from None
    times = pd.DatetimeIndex(stamps.instants)
    if np.isnan(stamps.offset).all():
        return times
    return times.tz_localize("UTC").tz_convert(cells.zone or "UTC")
