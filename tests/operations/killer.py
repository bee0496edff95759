"""Runs a job hour by hour in child processes, and kills each at a random moment, many times.

It forks, so that the kills fall in the job's work and not in Python's start.
"""

import mmap
import os
import random
import signal
import sqlite3
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import onlinefc as ofc
from onlinefc.operations.running import preparation
from onlinefc.operations.store.database import Database

writing = mmap.mmap(-1, 1)
"""Shared with the children: whether the last was inside a transaction that writes."""


@contextmanager
def watched(self, write=True, transaction=Database.transaction, **options):
    with transaction(self, write, **options):
        writing[0] = write
        yield
    writing[0] = False


def run(job, seconds):
    """Whether the run was killed before its end."""
    writing[0] = False
    if not (child := os.fork()):
        try:
            os._exit(bool(ofc.run_job(job, "latest", n_jobs=1).errors))
        finally:
            os._exit(2)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), status
    return status != 0


def main(folder):
    preparation.BATCH, Database.transaction = 2, watched
    job, chance = folder / "job.toml", random.Random(0)
    ofc.run_job(folder / "warm-up.toml", "latest")
    kills = inside = 0
    for part in sorted(folder.glob("parts/*.csv")):
        part.replace(folder / "readings.csv")
        seconds = 0.002
        # The allowance grows until a run ends, so that kills fall in every phase on any machine.
        while run(job, seconds * chance.uniform(0.5, 1)):
            seconds *= 1.3
            kills += 1
            inside += writing[0]
        if (folder / "store.sqlite").exists():
            with closing(sqlite3.connect(folder / "store.sqlite")) as connection:
                assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(kills, inside)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
