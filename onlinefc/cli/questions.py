"""What the commands that ask about a forecast share."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onlinefc.cli.console import announcing_compilation, exit_with_errors, print_table, tell
from onlinefc.cli.options import (
    data_options,
    job_of,
    model_options,
    out_option,
    pairs,
    parallel_options,
    store_of,
    together,
    tomorrow_option,
)

if TYPE_CHECKING:
    import pandas as pd

    from onlinefc.operations import Question


def _shift(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, float]:
    try:
        return {name: float(text) for name, text in pairs(context, option, given).items()}
    except ValueError:
        raise click.BadParameter("the amount is a number, as in Ta=-3.") from None


level_options = together(
    click.option(
        "--level", type=float, metavar="PERCENT", multiple=True, help="Intervals. [80, 95]"
    ),
    click.option(
        "--quantiles",
        type=float,
        metavar="SHARE",
        multiple=True,
        help="A quantile, such as 0.5. May be repeated.",
    ),
)

outlook_options = together(
    tomorrow_option,
    click.option(
        "--shift",
        metavar="VARIABLE=AMOUNT",
        multiple=True,
        callback=_shift,
        help="What if, such as Ta=-3. May be repeated.",
    ),
    click.option("--groups", metavar="FILE", help="Totals: the columns group and series."),
)

question_options = together(
    outlook_options,
    click.option("--only", metavar="NAME", help="One series or group."),
    click.option("--at", metavar="TIME", help="The issue time, or now. [last run, or latest]"),
    out_option,
    model_options,
    data_options,
    parallel_options,
)


def ask(question: "Question", options: dict[str, Any]) -> None:
    """Print the answer from a job's stored forecasters, or else from a new fit."""
    from onlinefc.operations import check_out, cluster, open_store, read_groups, read_job

    at, out, shift, only = (options.pop(key) for key in ("at", "out", "shift", "only"))
    n_jobs, scheduler = options.pop("n_jobs"), options.pop("scheduler")
    question = replace(question, shift=shift, only=only, tomorrow=bool(options["tomorrow"]))
    with announcing_compilation():
        if path := store_of(options | {"tomorrow": None, "groups": None}):
            if out and isinstance(path, Path) and path.suffix.lower() == ".toml":
                read_job(path).check_out(out)
            elif out:
                check_out(out, [path] if isinstance(path, Path) else [])
            groups = read_groups(Path(options["groups"])) if options["groups"] else None
            with open_store(path) as store:
                result = store.answer(question, at, groups)
            if question.tomorrow and at is None:
                _warn_if_begun(result.forecasts)
        else:
            job = job_of(options)
            if out:
                job.check_out(out)
            with cluster(scheduler):
                result = job.answer(question, at or "latest", n_jobs)
    if len(result.forecasts):
        print_table(result.forecasts, out)
    exit_with_errors(result)


def _warn_if_begun(table: "pd.DataFrame") -> None:
    """If the job has stopped, the day after its last run is no longer tomorrow."""
    first = table["time" if "time" in table else "start"].min()
    if len(table) and first.timestamp() < time.time():
        tell(
            f"Warning: This is for {first:%Y-%m-%d}, the day after the job's last run. For the day "
            "after today, run the job, or give --at now."
        )
