"""Jobs, their stores, and fleets."""

from onlinefc.operations.config.job_file import LEVEL, read_job, run_job
from onlinefc.operations.config.schema import JOB_KEYS
from onlinefc.operations.fleet import Fleet
from onlinefc.operations.groups.definition import read_groups
from onlinefc.operations.job import Job
from onlinefc.operations.job_result import JobResult
from onlinefc.operations.messages import held_warnings
from onlinefc.operations.output import as_csv, check_out, write_table
from onlinefc.operations.questions import Question
from onlinefc.operations.running.workers import cluster
from onlinefc.operations.sources.open_meteo import fetch_weather
from onlinefc.operations.store.opening import has_store
from onlinefc.operations.store.queries import Store, open_store, scores_of

__all__ = [
    "JOB_KEYS",
    "LEVEL",
    "Fleet",
    "Job",
    "JobResult",
    "Question",
    "Store",
    "as_csv",
    "check_out",
    "cluster",
    "fetch_weather",
    "has_store",
    "held_warnings",
    "open_store",
    "read_groups",
    "read_job",
    "run_job",
    "scores_of",
    "write_table",
]
