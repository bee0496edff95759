"""A stand-in for Open-Meteo on the loopback address, as strict as its specification."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np

HOUR, DAY = 3600, 86400
ARCHIVE_LAG = 5 * DAY
_COMMON = {"latitude", "longitude", "hourly", "timeformat", "timezone", "apikey"}
_UNITS = {"time": "unixtime", "temperature_2m": "°C", "shortwave_radiation": "W/m²"}


def temperature(times, latitude=55.68):
    days = np.asarray(times) / DAY
    return np.round(35 - latitude / 2 + 3 * np.sin(2 * np.pi * days) + 4 * np.sin(days * 1.3), 1)


def radiation(times):
    return np.round(np.maximum(0, -300 * np.cos(2 * np.pi * np.asarray(times) / DAY)))


class Service:
    def __init__(self):
        self.requests, self.url = [], None
        self.bias = 0.0
        """The error of the temperature's forecast."""
        self.fault = lambda path, query: None
        """Gives a status and a body to answer with instead."""

    def answer(self, path, query):
        self.requests.append((path, query))
        if fault := self.fault(path, query):
            return fault
        now = time.time()
        today = int(now) // DAY * DAY
        if path == "/v1/forecast" and query.keys() <= _COMMON | {"past_days", "forecast_days"}:
            past, ahead = int(query.get("past_days", 0)), int(query.get("forecast_days", 7))
            first, stop, known = today - past * DAY, today + ahead * DAY, np.inf
            is_allowed = 0 <= past <= 92 and 0 <= ahead <= 16
        elif path == "/v1/archive" and query.keys() <= _COMMON | {"start_date", "end_date"}:
            first, last = (
                int(np.datetime64(query[key], "s").astype(int))
                for key in ("start_date", "end_date")
            )
            stop, known, is_allowed = last + DAY, today - ARCHIVE_LAG, first <= last <= today
        else:
            is_allowed = False
        if not is_allowed or query["timeformat"] != "unixtime":
            return 400, json.dumps({"error": True, "reason": "Out of the allowed range"})
        times = np.arange(first, stop, HOUR)
        values = {
            "temperature_2m": temperature(times, float(query["latitude"]))
            + self.bias * (times > now),
            "shortwave_radiation": radiation(times),
        }
        hourly = {
            name: np.where(times < known, values[name], None).tolist()
            for name in query["hourly"].split(",")
        }
        return 200, json.dumps(
            {"hourly_units": _UNITS, "hourly": {"time": times.tolist(), **hourly}}
        )


@contextmanager
def serving():
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = urlsplit(self.path)
            status, body = service.answer(parts.path, dict(parse_qsl(parts.query)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *arguments: None  # a client that has given up
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield service
        server.shutdown()
