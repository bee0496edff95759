"""Jobs, their stores, and fleets."""

from onlinefc.operations.fleet import Fleet
from onlinefc.operations.job import JobResult
from onlinefc.operations.jobfile import run_job
from onlinefc.operations.store import Store, open_store

__all__ = ["Fleet", "JobResult", "Store", "open_store", "run_job"]
