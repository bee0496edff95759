import io
import os

import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from operations.jobs import MODEL, assert_same, building, long_table, one_fit, write, write_job

import onlinefc as ofc
from onlinefc.cli import main
from onlinefc.operations.running.workers import KILLED, cluster
from onlinefc.operations.store.series import Ledger
from onlinefc.transforms import TRANSFORMS

pytestmark = pytest.mark.usefixtures("each_store")


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0", "allowed_failures": 0}
    with LocalCluster(
        n_workers=2, scheduler_kwargs=http, worker_dashboard_address="127.0.0.1:0", **options
    ) as local:
        yield local.scheduler_address


def tasks_done(scheduler):
    with Client(scheduler) as client:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_fleet_is_tuned_fitted_and_updated_on_a_cluster(tmp_path, scheduler):
    frames = {name: building(seed=seed) for seed, name in enumerate("abcd")}
    job = write_job(tmp_path, series="meter", tune=True)
    for stop in (399, 400):
        write(long_table({n: f[:stop] for n, f in frames.items()}), tmp_path / "readings.csv")
        before = tasks_done(scheduler)
        arguments = ["run", str(job), "--at", "latest", "--scheduler", scheduler]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0
        assert tasks_done(scheduler) >= before + len(frames)
    table = pd.read_csv(io.StringIO(result.stdout))
    for name, frame in frames.items():
        tuned = ofc.optimize(ofc.ForecastModel(**MODEL), frame[:399], n_jobs=1).model
        model = MODEL | {"forgetting": tuned.forgetting}
        assert_same(table, one_fit(frame, model=model), name)


def test_a_plugin_that_the_workers_lack_is_an_error_and_not_a_hang(tmp_path, scheduler):
    (tmp_path / "only_here.py").write_text(
        "import onlinefc as ofc\n"
        "@ofc.register('only_here')\n"
        "class Same(ofc.Transform):\n"
        "    def apply(self, x, state, context):\n"
        "        return x, state\n"
    )
    model = MODEL | {"inputs": {"mu": "one()", "AR": "only_here(AR(0))"}}
    job = write_job(tmp_path, series="meter", plugins=["only_here"], model=model)
    write(long_table({"a": building(), "b": building(seed=1)}), tmp_path / "readings.csv")
    result = CliRunner().invoke(main, ["run", str(job), "--at", "latest", "--scheduler", scheduler])
    assert result.exit_code != 0
    assert "only_here" in result.output


def test_no_state_on_a_server_passes_through_the_parent(
    tmp_path, scheduler, each_store, monkeypatch
):
    passed = set()
    for name in ("states", "set_states"):
        method = getattr(Ledger, name)
        monkeypatch.setattr(Ledger, name, lambda *a, m=method: passed.add(m.__name__) or m(*a))
    frames = {name: building(seed=seed) for seed, name in enumerate("abc")}
    job = write_job(tmp_path, series="meter")
    for stop in (370, 400):
        write(long_table({n: f[:stop] for n, f in frames.items()}), tmp_path / "readings.csv")
        with cluster(scheduler):
            result = ofc.run_job(job, "latest")
    assert_same(result.forecasts, one_fit(frames["c"]), "c")
    assert passed == (set() if each_store == "postgres" else {"states", "set_states"})


@pytest.mark.parametrize("each_store", ["sqlite"], indirect=True)
def test_a_series_that_kills_a_clusters_worker_costs_only_itself(tmp_path, scheduler, monkeypatch):
    monkeypatch.setitem(TRANSFORMS, "fatal", None)

    @ofc.register("fatal")
    class Fatal(ofc.Transform):
        def apply(self, x, state, context):
            os._exit(1)

    own = {"b": {"model": MODEL | {"inputs": {"AR": "fatal(AR([0]))"}}}}
    write(long_table({"a": building(), "b": building(seed=1)}), tmp_path / "readings.csv")
    with cluster(scheduler):
        result = ofc.run_job(write_job(tmp_path, series="meter", own=own), "latest")
    assert_same(result.forecasts, one_fit(building()), "a")
    assert result.errors == [f"'b': {KILLED}"]
