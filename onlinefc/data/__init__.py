"""Tables on a time grid. Every entrance is `observe`, `infer_layout` and `to_grid`."""

from onlinefc.data.arrivals import read_arrivals
from onlinefc.data.column_names import (
    is_outdoor_temperature,
    is_sunlight,
    names_corrections,
    says_start,
    side_named,
    words_of,
)
from onlinefc.data.corrections import Stretches, corrected_runs
from onlinefc.data.dataset import ForecastData, as_data
from onlinefc.data.declaring import declared
from onlinefc.data.forecast_variable import ForecastVariable
from onlinefc.data.gridding import WarmUp, due_by, has_finer_sums, runs_due_by, to_grid
from onlinefc.data.guards import (
    NEARBY,
    Held,
    check_issue_times,
    check_not_register,
    check_revises,
    check_same_meter,
    stored_stray,
    without_estimates,
)
from onlinefc.data.infer_step import refined
from onlinefc.data.inference import infer_layout, stamping, with_stamping
from onlinefc.data.journal import Journal
from onlinefc.data.layout import Correction, Feed, Layout, Total, forecast_columns, variable_of
from onlinefc.data.merging import Arrived, Limits, merge
from onlinefc.data.observing import (
    HEADED_START,
    INTERVAL,
    Observations,
    in_utc,
    observe,
    stamped_rows,
    stamps_of,
)
from onlinefc.data.options import Closed, DataOptions, Stamped, Totals, checked_stamped
from onlinefc.data.panel import Member, observe_panel
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows, cells_of, last_of_each
from onlinefc.data.runs import Runs, runs_of
from onlinefc.data.screening import (
    FLAT_REASONS,
    FORESEEN,
    OBSERVED,
    OUTPUT,
    Doubts,
    Reason,
    Rejected,
    Screen,
    Screened,
    Span,
    describe_rejected,
    hindsight_rows,
    rejected_frame,
    scorable,
    screened_readings,
)
from onlinefc.data.simulate import simulate_building
from onlinefc.data.table import Table
from onlinefc.data.text import code_of, day_flags, read_column
from onlinefc.data.text_files import parse_toml, read_list, read_toml
from onlinefc.data.zone_names import zone_of_column

__all__ = [
    "FLAT_REASONS",
    "FORESEEN",
    "HEADED_START",
    "INTERVAL",
    "NEARBY",
    "OBSERVED",
    "OUTPUT",
    "Arrived",
    "Closed",
    "Correction",
    "DataOptions",
    "Doubts",
    "Feed",
    "ForecastData",
    "ForecastVariable",
    "Held",
    "Journal",
    "Layout",
    "Limits",
    "Member",
    "Observations",
    "Reason",
    "Records",
    "Rejected",
    "Rows",
    "Runs",
    "Screen",
    "Screened",
    "Span",
    "Stamped",
    "Stretches",
    "Table",
    "Total",
    "Totals",
    "WarmUp",
    "as_data",
    "cells_of",
    "check_issue_times",
    "check_not_register",
    "check_revises",
    "check_same_meter",
    "checked_stamped",
    "code_of",
    "corrected_runs",
    "day_flags",
    "declared",
    "describe_rejected",
    "due_by",
    "forecast_columns",
    "has_finer_sums",
    "hindsight_rows",
    "in_utc",
    "infer_layout",
    "is_outdoor_temperature",
    "is_sunlight",
    "last_of_each",
    "merge",
    "names_corrections",
    "observe",
    "observe_panel",
    "parse_toml",
    "read_arrivals",
    "read_column",
    "read_list",
    "read_toml",
    "refined",
    "rejected_frame",
    "runs_due_by",
    "runs_of",
    "says_start",
    "scorable",
    "screened_readings",
    "side_named",
    "simulate_building",
    "stamped_rows",
    "stamping",
    "stamps_of",
    "stored_stray",
    "to_grid",
    "variable_of",
    "with_stamping",
    "without_estimates",
    "words_of",
    "zone_of_column",
]
