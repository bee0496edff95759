"""`onlinefc optimize`."""

from typing import Any

import click

from onlinefc.cli.options import data_options, model_options
from onlinefc.cli.tuning import tune, tuning_options


@click.command()
@model_options
@tuning_options
@data_options
@click.option("--jobs", "n_jobs", type=int, metavar="N", help="Cores. [all, if it pays]")
def optimize(**options: Any) -> None:
    """Tune a model's parameters, and write a model file.

    The parameters are those in the model's [bounds]. FILES are exports to join on time, or one
    job file. The table shows each improvement.

    \b
    Example:
      onlinefc optimize export.csv --model start.toml --out model.toml
    """
    from onlinefc import tuning

    def search(*arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        result = tuning.optimize(*arguments, **keywords)
        return result, result.history

    tune(options, search)
