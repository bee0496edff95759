import io
import os
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import psutil
import pytest
from operations.jobs import MODEL, assert_same, building, long_table, one_fit, write, write_job

import onlinefc as ofc
from onlinefc.errors import Interface, spelled, worded_for
from onlinefc.operations.running import workers

PLUGIN = """
import os, pathlib, signal, time
import onlinefc as ofc

@ofc.register("{name}")
class Risky(ofc.Transform):
    def apply(self, x, state, context):
        {line}
        return x, state
"""


def job_with(folder, name, line):
    (folder / f"{name}.py").write_text(PLUGIN.format(name=name, line=line))
    inputs = MODEL["inputs"] | {"AR": f"{name}(AR([0]))"}
    own = {"b": {"model": MODEL | {"inputs": inputs}}}
    frames = {name: building(seed=seed) for seed, name in enumerate("abcd")}
    write(long_table(frames), folder / "readings.csv")
    return write_job(folder, series="meter", plugins=[name], own=own), frames


@pytest.mark.usefixtures("each_store")
def test_a_series_that_kills_its_worker_costs_only_itself(tmp_path):
    job, frames = job_with(tmp_path, "deadly", "os.kill(os.getpid(), signal.SIGKILL)")
    line = [sys.executable, "-m", "onlinefc", "run", job, "--at", "latest", "--jobs", "2"]
    result = subprocess.run(line, capture_output=True, text=True, timeout=200)
    (said,) = [text for text in result.stderr.splitlines() if "ompil" not in text]
    assert result.returncode == 3 and "'b': Its worker process died" in said
    with ofc.open_store(tmp_path / "job.toml") as store:
        assert store.status()["error"].dropna().index.tolist() == ["b"]
        for name in "acd":
            table = store.forecaster(name).predict([80, 95]).reset_index()
            assert_same(table, one_fit(frames[name]))


def test_workers_end_with_their_parent(tmp_path):
    line = f"pathlib.Path({str(tmp_path / 'begun')!r}).touch(); time.sleep(100)"
    job, _ = job_with(tmp_path, "endless", line)
    line = [sys.executable, "-m", "onlinefc", "run", job, "--at", "latest", "--jobs", "2"]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as run:
        while not (tmp_path / "begun").exists():
            assert run.poll() is None
            time.sleep(0.05)
        children = psutil.Process(run.pid).children()
        os.kill(run.pid, signal.SIGKILL)
    assert len(children) >= 2
    alive = psutil.wait_procs(children, timeout=1)[1]
    for _ in range(60):
        if not (alive := [c for c in alive if c.is_running() and c.status() != "zombie"]):
            return
        time.sleep(0.5)
    for child in alive:
        child.kill()
    pytest.fail(f"{alive} outlived their parent")


class Mortal(workers._Pool):
    """A pool whose worker dies at each negative item, and at the first 7 that it meets."""

    has_met_7 = False

    def _until_a_death(self, batches, helps):
        for batch in batches:
            if min(batch) < 0 or (7 in batch and not self.has_met_7):
                self.has_met_7 |= 7 in batch
                self._lost.append(batch)
                return
            yield batch, self._here(batch)


def test_a_death_is_traced_to_its_item_and_one_by_chance_costs_nothing():
    batches = [[1, 2, -3, 4, 5], [6, 7], [-8], [9]]
    results = list(Mortal(sum, partial(partial, sum), 2, False).map(iter(batches)))
    assert [batch for batch, result in results if result is None] == [[-3], [-8]]
    assert sum(result or 0 for _, result in results) == 1 + 2 + 4 + 5 + 6 + 7 + 9
    with pytest.raises(ofc.OnlinefcError, match="keep dying"):
        list(Mortal(sum, partial(partial, sum), 2, False).map(iter([[-1] * 100])))


FORKING = """
import os, psutil, sys
from onlinefc.cli import main
from onlinefc.operations.running import workers

workers._SERIES_WORTH_COPIES = 2

def report():
    own = psutil.Process()
    is_open = any("sqlite" in file.path for file in own.open_files())
    print("open" if is_open else "forked", file=sys.stderr)

os.register_at_fork(before=report)
main(sys.argv[1:])
"""


@pytest.mark.usefixtures("each_store")
@pytest.mark.parametrize("is_deadly", [False, True])
def test_the_command_forks_its_workers_with_no_store_open(tmp_path, is_deadly):
    line = "'DEADLY' in os.environ and os.kill(os.getpid(), signal.SIGKILL)"
    job, frames = job_with(tmp_path, f"forked_{is_deadly}", line)
    write(long_table({name: f[:-1] for name, f in frames.items()}), tmp_path / "readings.csv")
    ofc.run_job(job, "latest", n_jobs=1)
    write(long_table(frames), tmp_path / "readings.csv")
    line = [sys.executable, "-c", FORKING, "run", job, "--at", "latest", "--jobs", "2"]
    environment = os.environ | ({"DEADLY": "1"} if is_deadly else {})
    result = subprocess.run(line, capture_output=True, text=True, timeout=200, env=environment)
    said = [text for text in result.stderr.splitlines() if "ompil" not in text]
    assert said[:2] == ["forked"] * 2 or sys.platform != "linux"
    assert result.returncode == (3 if is_deadly else 0)
    table = pd.read_csv(io.StringIO(result.stdout))
    assert "".join(table["series"].unique()) == ("acd" if is_deadly else "abcd")
    assert_same(table, one_fit(frames["d"]), "d")


HALF_SENT = """
import os, signal, sys, multiprocessing.connection as c
from functools import partial
from onlinefc.operations.running import workers

def work(batch):
    if batch == [1]:
        def half(connection, data, send=c.Connection._send):
            send(connection, bytes(data)[: max(4, len(data) // 2)])
            os.kill(os.getpid(), signal.SIGKILL)
        c.Connection._send = half
    return batch[0]

workers.start_early(2, 10**6, may_fork=sys.argv[1] == "forked")
found = workers.Workers(2, 3).map([[0], [1], [2]], work, partial(partial, work))
print(sorted(found))
"""


@pytest.mark.parametrize("start", ["forked", "new"])
def test_a_worker_that_dies_halfway_through_its_result_does_not_hang_the_run(start):
    line = [sys.executable, "-c", HALF_SENT, start]
    result = subprocess.run(line, capture_output=True, text=True, timeout=100)
    assert (result.stdout, result.stderr) == ("[([0], 0), ([1], None), ([2], 2)]\n", "")


def test_a_worker_words_options_as_its_parent_does():
    with worded_for(Interface({"tz": ("--tz",)})):
        results = list(workers.Workers(2, 1).map([[1]], sum, lambda _: partial(spelled, "tz")))
    assert results == [([1], "--tz")]


def test_workers_that_were_started_early_are_the_ones_that_work(monkeypatch):
    monkeypatch.setattr(workers, "_idle", {})
    workers.start_early(2, 10)
    assert not workers._idle
    workers.start_early(2, 10**6)
    (pool,) = workers._idle.values()
    results = list(workers.Workers(2, 2).map([[1], [2]], sum, lambda batch: os.getpid))
    assert {process for _, process in results} <= set(pool._processes)
    pool.shutdown(kill_workers=True)
