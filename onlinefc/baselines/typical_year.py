"""The temperatures of an EnergyPlus weather file (EPW)."""

from os import PathLike

import pandas as pd

from onlinefc.errors import OnlinefcError

_HEADER_LINES = 8
_MONTH, _DAY, _DRY_BULB = 1, 2, 6
_MISSING = 99.9
_YEAR = 2023  # its months come from different years, so they are put in one


def read_typical_year(path: str | PathLike[str]) -> pd.DataFrame:
    """Daily means in °C."""
    try:
        rows = pd.read_csv(
            path,
            header=None,
            skiprows=_HEADER_LINES,
            usecols=[_MONTH, _DAY, _DRY_BULB],
            dtype=float,
            encoding="latin-1",
        )
    except OSError as error:
        raise OnlinefcError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise OnlinefcError(f"{path} is not laid out as an EPW file. Download it again.") from None
    parts = pd.DataFrame({"year": _YEAR, "month": rows[_MONTH], "day": rows[_DAY]})
    dates = pd.to_datetime(parts, errors="coerce")  # drops a leap day
    temperature = rows[_DRY_BULB].where(rows[_DRY_BULB] < _MISSING)
    return temperature.groupby(dates).mean().to_frame("temperature")
