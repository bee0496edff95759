"""A client of Open-Meteo's forecast and archive, for temperature and solar radiation."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from numbers import Real
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import msgspec
import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.operations.secrets import Secret
from onlinefc.timebase import DAY, HOUR, Time, moment, to_index

VARIABLES = {"Ta": "temperature_2m", "I": "shortwave_radiation"}
MOST_DAYS_AHEAD = 16
TIMEOUT_SECONDS = {"forecast": 15.0, "archive": 60.0}
RECENT_DAYS = 10
"""The past that is asked of the forecast service, as the archive runs up to five days behind."""
_HOSTS = {"forecast": "api.open-meteo.com", "archive": "archive-api.open-meteo.com"}
_UNITS = {"temperature_2m": "°C", "shortwave_radiation": "W/m²"}
_ARCHIVE_BEGINS = int(datetime(1940, 1, 1, tzinfo=UTC).timestamp())
_MOST_BYTES = 2**26


class WeatherError(OnlinefcError):
    """The weather service gave no usable answer."""


class ServiceDown(WeatherError):
    """It cannot be reached, is too slow or wants fewer requests, whatever the site."""


class Site(NamedTuple):
    latitude: float
    longitude: float

    @classmethod
    def of(cls, latitude: object, longitude: object) -> "Site":
        return cls(_degrees(latitude, "latitude", 90), _degrees(longitude, "longitude", 180))


class _Hours(msgspec.Struct):
    time: list[int] | None = None
    temperature_2m: list[float | None] = []
    shortwave_radiation: list[float | None] = []


class _Answer(msgspec.Struct):
    hourly: _Hours
    hourly_units: dict[str, str] = {}


class _Refusal(msgspec.Struct):
    reason: str


@dataclass(frozen=True)
class OpenMeteo:
    url: Secret | None = None
    api_key: Secret | None = None

    def recent(self, site: Site, start: int, days: int) -> pd.DataFrame:
        """The forecast for `days` from the last midnight in UTC, after the days since `start`."""
        past = np.clip(int(time.time()) // DAY - start // DAY, 0, RECENT_DAYS)
        return self._hours("forecast", site, past_days=int(past), forecast_days=days)

    def archive(self, site: Site, start: int, end: int) -> pd.DataFrame:
        """The whole days from `start` to `end`."""
        first, last = (
            str(np.datetime64(max(t, _ARCHIVE_BEGINS) // DAY, "D")) for t in (start, end)
        )
        return self._hours("archive", site, start_date=first, end_date=last)

    def _hours(self, service: str, site: Site, **period: int | str) -> pd.DataFrame:
        query = {**site._asdict(), **period, "hourly": ",".join(VARIABLES.values())}
        content = self._get(service, query | {"timeformat": "unixtime", "timezone": "GMT"})
        try:
            answer = msgspec.json.decode(content, type=_Answer)
            hours, times = answer.hourly, np.array(answer.hourly.time or [], np.int64)
            columns = {own: np.array(getattr(hours, v), float) for own, v in VARIABLES.items()}
            frame = pd.DataFrame(columns, to_index(times, "UTC")).dropna(how="all")
        except (msgspec.DecodeError, ValueError, OverflowError):
            raise WeatherError(f"{self._name(service)} did not answer with weather.") from None
        if any(len(column) != len(times) for column in columns.values()):
            raise WeatherError(f"{self._name(service)} did not answer with weather.")
        for variable, unit in _UNITS.items():
            if answer.hourly_units.get(variable, unit) != unit:
                raise WeatherError(f"{self._name(service)} does not give {variable} in {unit}.")
        if not len(frame) or (times % HOUR).any() or (np.diff(times) <= 0).any():
            raise WeatherError(f"{self._name(service)} gave no hourly values.")
        return frame

    def _get(self, service: str, query: dict[str, object]) -> bytes:
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        limit = TIMEOUT_SECONDS[service]
        request = Request(self.address(service, query), headers={"User-Agent": "onlinefc"})
        deadline, content = time.monotonic() + limit, bytearray()
        try:
            try:
                response = urlopen(request, timeout=limit)
            except HTTPError as refusal:
                response = refusal
            with response:
                while block := response.read1(2**16):
                    content += block
                    if time.monotonic() > deadline or len(content) > _MOST_BYTES:
                        raise TimeoutError("timed out")
        except (OSError, HTTPException, ValueError) as error:
            cause = self._scrubbed(getattr(error, "reason", error))
            raise ServiceDown(f"{self._name(service)} did not answer ({cause}).") from None
        if response.status == 200:
            return bytes(content)
        try:
            reason = msgspec.json.decode(content, type=_Refusal).reason
        except (msgspec.DecodeError, ValueError):
            reason = response.reason
        kind = WeatherError if response.status == 400 else ServiceDown
        cause = " ".join(self._scrubbed(reason).split())[:200].rstrip(".")
        raise kind(f"{self._name(service)} answered {response.status} ({cause}).")

    def address(self, service: str, query: dict[str, object]) -> str:
        """The URL of a request, key included. Paying customers have hosts of their own."""
        base = f"https://{'customer-' if self.api_key else ''}{_HOSTS[service]}"
        if self.url:
            base = self.url.reveal().rstrip("/")
            if not _is_plain_address(base):
                raise OnlinefcError(
                    "The weather's url is a server's address, such as http://weather:8080, with "
                    "no password or query. Give a key as api_key.",
                    option="url",
                )
        key = {"apikey": self.api_key.reveal().strip()} if self.api_key else {}
        return f"{base}/v1/{service}?{urlencode(query | key, safe=',')}"

    def _name(self, service: str) -> str:
        return f"The weather {service} at {self.url or _HOSTS[service]}"

    def _scrubbed(self, cause: object) -> str:
        text = str(cause)
        for secret in filter(None, (self.api_key, self.url)):
            text = secret.scrub(text)
        return text


def archive_end() -> int:
    """The last day to ask of the archive: the first that the forecast service is asked for."""
    return (int(time.time()) // DAY - RECENT_DAYS) * DAY


def fetch_weather(
    latitude: float,
    longitude: float,
    start: Time | None = None,
    url: str | None = None,
    *,
    days: int = 7,
    api_key: str | None = None,
) -> pd.DataFrame:
    """Hourly weather from Open-Meteo, by time in UTC: the past from `start`, then the forecast.

    `Ta` is the temperature at that time, in °C. `I` is the global horizontal radiation in W/m²,
    as a mean over the hour that ends then. A value that the service lacks is missing. The data
    are CC BY 4.0, and the free service is for non-commercial use.

    Args:
        latitude: Degrees north.
        longitude: Degrees east.
        start: The first time, in UTC if it has no offset. By default, ten days ago.
        url: A server of your own, with /v1/forecast and /v1/archive.
        days: How many days to forecast, today included: at most 16.
        api_key: For the commercial service.
    """
    site = Site.of(latitude, longitude)
    if not isinstance(days, int | np.integer) or not 1 <= days <= MOST_DAYS_AHEAD:
        raise OnlinefcError(f"days is from 1 to {MOST_DAYS_AHEAD}, not {days!r}.", option="days")
    first = archive_end() if start is None else moment(start, "UTC")
    service = OpenMeteo(None if url is None else Secret(url), Secret(api_key) if api_key else None)
    frame = service.recent(site, first, days)
    if first < archive_end():
        frame = service.archive(site, first, archive_end()).combine_first(frame)
    return frame.asfreq("h")[list(VARIABLES)].loc[pd.Timestamp(first, unit="s", tz="UTC") :]


def _degrees(value: object, name: str, most: int) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(float(value)) <= most:
        raise OnlinefcError(
            f"{name} is a number of degrees from -{most} to {most}, not {value!r}.", option=name
        )
    return float(value)


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.netloc) and not set("@?#") & set(url)
