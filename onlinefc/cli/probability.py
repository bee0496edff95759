"""`onlinefc probability`."""

from typing import Any

import click

from onlinefc.cli.questions import ask, question_options


@click.command()
@click.option("--above", type=float, metavar="LIMIT", help="An upper limit.")
@click.option("--below", type=float, metavar="LIMIT", help="A lower limit.")
@question_options
def probability(above: float | None, below: float | None, **options: Any) -> None:
    """The chance that any row of the forecast passes a limit.

    FILES are a job file or its store, or exports to join on time.

    \b
    Examples:
      onlinefc probability job.toml --above 450 --tomorrow --only school
      onlinefc probability job.toml --above 450 --shift Ta=-3
    """
    from onlinefc.forecasting import checked_thresholds
    from onlinefc.operations import questions

    ask(questions.probabilities(checked_thresholds(above, below)), options)
