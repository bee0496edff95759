"""`read_csv`: from a user's export to `ForecastData`."""

from collections.abc import Mapping
from datetime import tzinfo

from onlinefc.data.corrections import Stretches
from onlinefc.data.dataset import ForecastData
from onlinefc.data.files.cells.file_kinds import PathOrFile
from onlinefc.data.files.file_options import Names, find_columns
from onlinefc.data.files.file_table import naming, read_table
from onlinefc.data.files.record import stamping_of
from onlinefc.data.observing import observe
from onlinefc.data.options import Closed, DataOptions, Stamped, Totals
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import Duration


def read_csv(
    path: PathOrFile,
    *,
    time: Names = None,
    tz: str | tzinfo | None = None,
    known_ahead: Names = None,
    delay: Mapping[str, int | Duration] | None = None,
    country: str | None = None,
    step: Duration | None = None,
    sums: Names = None,
    stamped: Stamped | None = None,
    counters: Names = None,
    exclude: Stretches | None = None,
    rescale: Stretches | None = None,
    closed: Closed | None = None,
    combine: Totals | None = None,
    stacked: Names = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> ForecastData:
    """Read a meter or weather export: delimited text, an xlsx workbook or a Parquet file.

    The layout and the spelling of times and numbers are taken from the file. Where it could mean
    two things, the error names the option that settles it. The arguments from `tz` to `combine`
    are those of `ForecastData`.

    Args:
        path: A path, or an open file.
        time: The column of stamps, or several that make one, such as `["date", "hour"]`.
        stacked: The column of names and the column of values, to spread into a column a name.
        dayfirst: Whether 01/02/2026 is in February.
        decimal: The decimal mark, "." or ",".
        separator: The character between cells.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        sheet: The name of a workbook's sheet, or its number from 0.
    """
    frame, record = read_table(
        path,
        time=time,
        tz=tz,
        dayfirst=dayfirst,
        decimal=decimal,
        separator=separator,
        encoding=encoding,
        sheet=sheet,
        stacked=stacked,
    )
    with naming(path):
        if not len(frame):
            raise OnlinefcError("There are no rows with a time and a reading. Export it again.")
        if not len(frame.columns):
            raise OnlinefcError("There are times but no readings. Export it again with both.")
        text = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
        columns = [*frame.columns, *DataOptions.of(combine=combine).combine]
        counted = find_columns(counters, columns)
        if step is None and len(frame) == 1 and "interval" in record:
            step = f"{record['interval']}s"
        options = DataOptions.of(
            tz=tz,
            known_ahead=known_ahead,
            delay=delay,
            country=country,
            step=step,
            sums=find_columns(sums, columns) if counted else sums,
            stamped=stamped,
            counters=counted,
            exclude=exclude,
            rescale=rescale,
            closed=closed,
            combine=combine,
        )
        frame = frame.astype(dict.fromkeys(text, "category")) if text else frame
        observations = observe(frame, options, stamped=stamping_of(record))
        return ForecastData.from_observations(observations, options)
