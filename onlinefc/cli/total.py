"""`onlinefc total`."""

from typing import Any

import click

from onlinefc.cli.questions import ask, level_options, question_options


@click.command()
@level_options
@question_options
def total(level: tuple[float, ...], quantiles: tuple[float, ...], **options: Any) -> None:
    """The sum over the forecast's period, with intervals.

    FILES are a job file or its store, or exports to join on time.

    \b
    Examples:
      onlinefc total job.toml --tomorrow
      onlinefc total export.csv --output load --tz Europe/Copenhagen --quantiles 0.5
    """
    from onlinefc.levels import quantile_columns
    from onlinefc.operations import LEVEL, questions

    ask(questions.totals(quantile_columns(level or LEVEL, quantiles)), options)
