"""`onlinefc compile`."""

import click

from onlinefc.cli.console import tell
from onlinefc.errors import OnlinefcError


@click.command()
def compile() -> None:
    """Compile the engine now, so that no later command has to.

    Run it after installing or upgrading, or while building a container. The code is kept in
    NUMBA_CACHE_DIR if that is set, and otherwise in the installation or the user's cache.

    \b
    Example:
      NUMBA_CACHE_DIR=/opt/onlinefc/cache onlinefc compile
    """
    from onlinefc.cli.warm_up import warm_up
    from onlinefc.engine.machine_code import writable_cache

    folder = writable_cache()
    if folder is None:
        raise OnlinefcError("The code cannot be kept. Set NUMBA_CACHE_DIR to a writable folder.")
    tell("Compiling the engine. This takes a minute or two.")
    warm_up()
    tell(f"Done. The code is in {folder}.")
