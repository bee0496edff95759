"""A run's figures, in a file that monitoring can read."""

import json
from collections.abc import Mapping
from pathlib import Path

from onlinefc.operations.output import write_whole

_MEANINGS = {
    "series_done": "Series that have a forecast.",
    "series_failed": "Series that have none.",
    "errors": "Failures of a series, a source or the whole run.",
    "warnings": "Warnings, counted for each series that they concern.",
    "data_age_seconds": "Age of the newest reading of any series.",
    "worst_data_age_seconds": "Age of the newest reading of the series that is furthest behind.",
    "run_seconds": "How long the run took.",
    "finished_timestamp_seconds": "When the run ended, in seconds since 1970.",
}


def write_metrics(metrics: Mapping[str, float], path: Path) -> None:
    """As JSON if the name ends in .json, or else in Prometheus' text format."""
    if path.suffix.lower() == ".json":
        text = json.dumps(metrics, indent=2) + "\n"
    else:
        # A collector merges the files of a folder, so each needs a label of its own.
        label = path.stem.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
        text = "".join(
            f"# HELP onlinefc_{key} {_MEANINGS[key]}\n# TYPE onlinefc_{key} gauge\n"
            f'onlinefc_{key}{{name="{label}"}} {value}\n'
            for key, value in metrics.items()
        )
    write_whole(text.encode(errors="replace"), path, "metrics")
