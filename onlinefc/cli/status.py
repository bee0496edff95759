"""`onlinefc status`."""

import click

from onlinefc.cli.console import PARTLY_FAILED, print_table


@click.command()
@click.argument("job_file")
@click.option("--at", default="now", metavar="TIME", help="What ages count to, or latest. [now]")
def status(job_file: str, at: str) -> None:
    """Show how each series of a job is doing.

    JOB_FILE may also be a store. The exit status is 3 if a series has an error or a problem,
    such as old data or a flat meter.

    \b
    Example:
      onlinefc status job.toml
    """
    from onlinefc.operations import open_store

    with open_store(job_file) as store:
        table = store.status().join(store.problems(at))
    print_table(table.reset_index(drop=not any(table.index)))
    if table[["error", "problems"]].notna().any(axis=None):
        raise SystemExit(PARTLY_FAILED)
