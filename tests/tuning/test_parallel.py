import io
import signal
import sys
import threading
import time
from dataclasses import dataclass
from types import ModuleType

import joblib
import numpy as np
import pytest

import onlinefc as ofc
from onlinefc.transforms import TRANSFORMS
from onlinefc.transforms.filters import LowPass

DATA = ofc.simulate_building(days=90, seed=4)
INPUTS = {"Ta": "lp(Ta, a1=0.9)", "I": "lp(I, a1=0.5)", "day": "fs(tday/24, 2)", "mu": "one()"}
MODEL = ofc.ForecastModel("heatload", INPUTS, 24, bounds={"Ta__a1": (0.5, 0.999)})
INTEGERS = {"day__nharmonics": (1, 3)}


def test_the_result_is_the_same_for_any_n_jobs():
    tuned = [ofc.optimize(MODEL, DATA, n_jobs=n) for n in (1, 2, None)]
    assert all(t.model == tuned[0].model and t.history.equals(tuned[0].history) for t in tuned)
    chosen = [ofc.step_optim(MODEL, DATA, INTEGERS, n_jobs=n) for n in (1, 2, -1)]
    assert all(c.model == chosen[0].model for c in chosen)
    assert all(c.candidates.equals(chosen[0].candidates) for c in chosen)


def test_the_result_is_the_same_on_a_dask_cluster(monkeypatch):
    from distributed import Client, LocalCluster

    @dataclass(frozen=True)
    class Halved(ofc.Transform):
        def apply(self, x, state, context):
            return x.with_values(x.values / 2), state

    monkeypatch.setitem(TRANSFORMS, "halved", Halved)
    model = MODEL.replace(inputs=INPUTS | {"I": "halved(I)"}, horizons=[3, 18])
    alone = ofc.step_optim(model, DATA, INTEGERS, n_jobs=1)
    local = {"host": "127.0.0.1", "dashboard_address": None}
    # The scheduler's health pages would otherwise take a fixed port.
    pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, scheduler_kwargs=pages, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = ofc.step_optim(model, DATA, INTEGERS)
        tuned = ofc.optimize(model, DATA)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) >= 7
    assert spread.model == alone.model and spread.candidates.equals(alone.candidates)
    assert tuned.model == ofc.optimize(model, DATA).model


def test_a_small_job_starts_no_workers(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda self: pytest.fail("a thread started"))
    small = DATA.between(None, "2025-01-15")
    assert ofc.step_optim(MODEL, small).score <= ofc.optimize(MODEL, small).score * (1 + 1e-5)


def test_only_an_input_whose_parameter_moved_is_computed_again(monkeypatch):
    filtered, apply = [], LowPass.apply
    monkeypatch.setattr(LowPass, "apply", lambda s, *rest: filtered.append(s.a1) or apply(s, *rest))
    ofc.step_optim(MODEL.with_parameters({"I__a1": 0.25}), DATA, keep=["I"], n_jobs=1)
    assert 0 < 5 * filtered.count((0.25,)) < len(filtered)


@pytest.mark.parametrize(
    ("tune", "options"), [(ofc.optimize, {}), (ofc.step_optim, {"direction": "forward"})]
)
def test_ctrl_c_stops_the_workers(tune, options):
    calls, in_workers = [], []

    def loss(readings, forecasts):
        calls.append(1)
        if threading.current_thread() is not threading.main_thread() or joblib.cpu_count() == 1:
            in_workers.append(1)
            if len(in_workers) == 20:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.001)
        return np.abs(readings - forecasts).mean()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            tune(MODEL, DATA, loss=loss, n_jobs=2, **options)
    finally:
        signal.signal(signal.SIGINT, previous)
    at_interrupt = len(calls)
    time.sleep(0.7)
    assert len(calls) - at_interrupt <= 2 * 24  # each worker ends the pass that it is in


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "shown"),
    [(Terminal, None, True), (Terminal, False, False), (io.StringIO, None, False)],
)
def test_a_bar_is_shown_on_a_terminal_only(monkeypatch, stream, progress, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    model = MODEL.replace(horizons=2)
    ofc.optimize(model, DATA, progress=progress)
    ofc.step_optim(model, DATA, progress=progress)
    text = sys.stderr.getvalue()
    assert ("Tuning" in text and "Step 1" in text) if shown else text == ""


def test_a_worker_that_lacks_a_transform_is_an_error_and_no_lost_candidate(monkeypatch):
    class Halved(ofc.Transform):
        def apply(self, x, state, context):
            return x.with_values(x.values / 2), state

    # It is sent by the name of a module that only this process has.
    module = ModuleType("only_here")
    module.Halved, Halved.__module__, Halved.__qualname__ = Halved, "only_here", "Halved"
    monkeypatch.setitem(sys.modules, "only_here", module)
    monkeypatch.setitem(TRANSFORMS, "halved", Halved)
    model = MODEL.replace(inputs=INPUTS | {"I": "halved(I)"}, horizons=[3])
    with (
        joblib.parallel_config(backend="loky"),
        pytest.raises(ofc.OnlinefcError, match="cannot import the module of the transform halved"),
    ):
        ofc.step_optim(model, DATA, n_jobs=2)
