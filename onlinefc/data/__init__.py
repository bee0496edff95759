"""Tables on a time grid. Every entrance is `observe`, `infer_layout` and `to_grid`."""

from onlinefc.data.corrections import corrected_runs
from onlinefc.data.dataset import ForecastData, as_data
from onlinefc.data.gridding import WarmUp, due_by, has_finer_sums, runs_due_by, to_grid
from onlinefc.data.guards import Held, check_issue_times, check_same_meter, stored_stray
from onlinefc.data.inference import infer_layout, stamping, with_stamping
from onlinefc.data.layout import Feed, Layout
from onlinefc.data.observing import HEADED_START, INTERVAL, Observations, in_utc, observe
from onlinefc.data.options import DataOptions
from onlinefc.data.panel import Member, Panel, observe_panel
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs

__all__ = [
    "HEADED_START",
    "INTERVAL",
    "DataOptions",
    "Feed",
    "ForecastData",
    "Held",
    "Layout",
    "Member",
    "Observations",
    "Panel",
    "Records",
    "Rows",
    "Runs",
    "WarmUp",
    "as_data",
    "check_issue_times",
    "check_same_meter",
    "corrected_runs",
    "due_by",
    "has_finer_sums",
    "in_utc",
    "infer_layout",
    "observe",
    "observe_panel",
    "runs_due_by",
    "stamping",
    "stored_stray",
    "to_grid",
    "with_stamping",
]
