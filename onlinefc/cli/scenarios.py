"""`onlinefc scenarios`."""

from typing import Any

import click

from onlinefc.cli.questions import ask, question_options


@click.command()
@click.option("-n", default=100, metavar="N", help="How many. [100]")
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same paths. [0]")
@question_options
def scenarios(n: int, seed: int, **options: Any) -> None:
    """Equally likely paths, a column for each.

    FILES are a job file or its store, or exports to join on time.

    \b
    Examples:
      onlinefc scenarios job.toml -n 200 --tomorrow
      onlinefc scenarios export.csv --output load --tz Europe/Copenhagen
    """
    from onlinefc.forecasting import checked_draw
    from onlinefc.operations import questions

    ask(questions.scenarios(checked_draw(n, seed)), options)
