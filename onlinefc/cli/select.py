"""`onlinefc select`."""

import re
from typing import Any

import click

from onlinefc.cli.options import data_options, model_options, pairs, parallel_options
from onlinefc.cli.tuning import tune, tuning_options


def _ranges(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, Any]:
    ranges = {}
    for name, text in pairs(context, option, given).items():
        ends = re.fullmatch(r"\s*(\d{1,9})\s*[-:,]\s*(\d{1,9})\s*", text)
        if ends is None:
            raise click.BadParameter(f"write it as {option.metavar}, such as day__nharmonics=2:6.")
        ranges[name] = int(ends[1]), int(ends[2])
    return ranges


@click.command()
@model_options
@click.option(
    "--integer",
    "integers",
    metavar="NAME=LOW:HIGH",
    multiple=True,
    callback=_ranges,
    help="An integer to step. May be repeated.",
)
@click.option(
    "--direction",
    type=click.Choice(["both", "backwardboth", "backward", "forward", "forwardboth"]),
    metavar="NAME",
    help="both or backward from all inputs; forward or forwardboth from none. [both]",
)
@click.option(
    "--start",
    metavar="INPUT",
    multiple=True,
    help="An input to start from instead. May be repeated.",
)
@click.option(
    "--keep",
    "kept",
    metavar="INPUT",
    multiple=True,
    help="An input never to drop. May be repeated.",
)
@tuning_options
@data_options
@parallel_options
def select(
    integers: dict[str, Any],
    direction: str | None,
    start: list[str],
    kept: list[str],
    **options: Any,
) -> None:
    """Choose among a model's inputs, and write a model file.

    FILES are exports to join on time, or one job file. The table shows each step.

    \b
    Example:
      onlinefc select export.csv --model all.toml --integer day__nharmonics=2:6
    """
    from onlinefc import tuning

    def search(model: Any, data: Any, **keywords: Any) -> tuple[Any, Any]:
        keywords |= {"direction": direction or "both", "start": start or None, "keep": kept}
        result = tuning.step_optim(model, data, integers, **keywords)
        return result, result.to_frame()

    tune(options, search)
