"""The command line: arguments in, tables out."""

import atexit
import gc
import importlib
import logging
from typing import Any

import click

from onlinefc.cli.console import Failure, MessageHandler
from onlinefc.errors import Interface, OnlinefcError, suggestion, worded_for

_COMMANDS = (
    "demo",
    "forecast",
    "total",
    "probability",
    "scenarios",
    "optimize",
    "select",
    "run",
    "status",
    "report",
    "signature",
    "savings",
    "alerts",
    "compile",
)
_ALLOCATIONS_TO_COLLECT = 100_000


class _Commands(click.Group):
    """Each command is in the module of its name, and is imported only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, _COMMANDS)}")
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name
        )
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        flags = {
            str(option.name): (option.opts[0], *option.secondary_opts)
            for option in getattr(command, "params", ())
            if isinstance(option, click.Option)
        }
        ctx.with_resource(worded_for(Interface(flags)))
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("onlinefc"), MessageHandler()
        logger.addHandler(handler)
        # Looking for garbage while the libraries load, and at exit, is a fifth of a short run.
        thresholds = gc.get_threshold()
        gc.set_threshold(_ALLOCATIONS_TO_COLLECT)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except OnlinefcError as error:
            raise Failure(error) from None
        finally:
            logger.removeHandler(handler)
            gc.set_threshold(*thresholds)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="onlinefc")
def main() -> None:
    """Online forecasts of building energy.

    Tables go to standard output as CSV, and everything else to standard error.

    \b
    Examples:
      onlinefc demo
      onlinefc forecast export.csv --output load --tz Europe/Copenhagen
      onlinefc run job.toml
    """
