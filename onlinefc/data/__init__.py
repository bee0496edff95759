"""Tables on a time grid. Every entrance is `observe`, `infer_layout` and `to_grid`."""

from onlinefc.data.corrections import corrected_runs
from onlinefc.data.dataset import ForecastData, as_data
from onlinefc.data.gridding import due_by, has_finer_sums, to_grid
from onlinefc.data.held import Held
from onlinefc.data.inference import infer_layout, stamping, with_stamping
from onlinefc.data.layout import Feed, Layout
from onlinefc.data.observing import HEADED_START, INTERVAL, Observations, in_utc, observe
from onlinefc.data.options import DataOptions
from onlinefc.data.panel import Member, Panel, observe_panel
from onlinefc.data.records import Records
from onlinefc.data.repeats import check_same_meter
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.stray_stamps import check_issue_times, stored_stray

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
    "stamping",
    "stored_stray",
    "to_grid",
    "with_stamping",
]
