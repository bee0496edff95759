"""Jobs, their stores, and fleets."""

from onlinefc.operations.config.job_file import run_job
from onlinefc.operations.fleet import Fleet
from onlinefc.operations.job_result import JobResult
from onlinefc.operations.sources.open_meteo import fetch_weather
from onlinefc.operations.store.queries import Store, open_store

__all__ = ["Fleet", "JobResult", "Store", "fetch_weather", "open_store", "run_job"]
