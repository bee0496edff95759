"""Runs batches of series: here, in processes, or on a Dask cluster."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from multiprocessing import get_context
from typing import Any, Generic, TypeAlias, TypeVar

import pandas as pd

from onlinefc.data import cells_of
from onlinefc.errors import Interface, OnlinefcError, current_interface, worded_for
from onlinefc.parallel import checked_jobs
from onlinefc.transforms import own_transforms, packed, register_packed

Item = TypeVar("Item")
Result = TypeVar("Result")
Results: TypeAlias = Iterator[tuple[Sequence[Item], Result | None]]

KILLED = "Its worker process died twice, as when memory runs out. The next run tries again."

# A process takes a second or two to start.
_SECONDS_WORTH_PROCESSES, _SECONDS_WORTH_IDLE_ONES = 3.0, 0.5
_SERIES_WORTH_PROCESSES, _SERIES_WORTH_COPIES = 1500, 300
_SECONDS_TO_JUDGE = 0.1
_BATCHES_AHEAD = 2
_MOST_DEATHS_IN_A_ROW = 24
_SECONDS_TO_CONNECT = 10
_SECONDS_IDLE = 300
_SECONDS_BETWEEN_LOOKS = 0.5
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_idle: dict[tuple[int, int], Any] = {}
"""Pools that no run is using, by their parent's id and their size."""
atexit.register(_idle.clear)  # loky cannot release a pool once its modules are being unloaded


class Workers:
    """With `n_jobs=None`, work starts here, and the other cores join once that is seen to pay."""

    def __init__(self, n_jobs: int | None, total: int, are_started: bool = False) -> None:
        """`total` counts the items of all batches. `are_started` is what `start_early` gave."""
        n_jobs = checked_jobs(n_jobs)
        self.are_local = n_jobs == 1 or not _has_own_backend()
        self._n_jobs = -1 if n_jobs is None and not self.are_local else n_jobs
        self._left, self._timed, self._seconds = total, -1, 0.0
        self._helps = self._n_jobs is None
        if self._helps and are_started:
            self._n_jobs = -1
        self.count = 1 if self._n_jobs in (None, 1) else _effective(self._n_jobs)

    @property
    def is_judging(self) -> bool:
        """Whether small batches would help to tell soon how long all will take."""
        return self._n_jobs is None and self._seconds < _SECONDS_TO_JUDGE and self._timed < 32

    def map(
        self,
        batches: Iterable[Sequence[Item]],
        here: Callable[[Sequence[Item]], Result],
        away: Callable[[Sequence[Item]], Callable[[], Result] | None],
    ) -> Results[Item, Result]:
        """Each batch with its result, in any order.

        `away` gives the same work as `here` in a form that can be sent, or None if it cannot.
        An item that kills its workers comes alone, with no result.
        """
        batches = iter(batches)
        while self.count == 1 and self.are_local:
            if (batch := next(batches, None)) is None:
                return
            start = time.perf_counter()
            result = here(batch)
            self._record(len(batch), time.perf_counter() - start)
            yield batch, result
        if self.are_local:
            yield from _Processes(here, away, self.count, self._helps).map(batches)
        else:
            kind = _Backend if _dask_client() is None else _Cluster
            yield from kind(here, away, self.count, False).map(batches)

    def _record(self, items: int, seconds: float) -> None:
        self._left -= items
        # The first batch also loads the compiled loops, and says little of the rest.
        if self._timed < 0:
            self._timed = 0
            return
        self._timed, self._seconds = self._timed + items, self._seconds + seconds
        expected = self._left * self._seconds / self._timed
        least = _SECONDS_WORTH_IDLE_ONES if _idle else _SECONDS_WORTH_PROCESSES
        if self._n_jobs is None and not self.is_judging and expected > least:
            self._n_jobs, self.count = -1, _effective(-1)


def start_early(n_jobs: int | None, series: int, may_fork: bool = False) -> bool:
    """Start processes before a run reads its sources, if it has so many series that they will pay.

    Copies of this process need import nothing. Fork only a process that has no store open.
    """
    n_jobs = checked_jobs(n_jobs)
    forks = may_fork and sys.platform == "linux" and threading.active_count() == 1
    least = _SERIES_WORTH_COPIES if forks else _SERIES_WORTH_PROCESSES
    if series < least or n_jobs == 1 or _has_own_backend():
        return False
    if (count := _effective(n_jobs or -1)) == 1:
        return False
    count -= n_jobs is None
    pool = _idle[os.getpid(), count] = _copies(count) if forks else _executor(count)
    with suppress(BrokenExecutor):
        pool.submit(int)
    return True


def _copies(count: int) -> ProcessPoolExecutor:
    """Workers that are forked at the first task. Unlike loky's, they are never replaced later."""
    _load_engine()
    gc.freeze()  # or a collection would have every page copied
    return ProcessPoolExecutor(count, get_context("fork"), _set_up, (os.getpid(),))


class _Pool(ABC, Generic[Item, Result]):
    """Sends batches away. When a worker dies, it finds the item that is to blame, if any is."""

    def __init__(
        self,
        here: Callable[[Sequence[Item]], Result],
        away: Callable[[Sequence[Item]], Callable[[], Result] | None],
        count: int,
        helps: bool,
    ) -> None:
        self._here, self._away, self._count, self._helps = here, away, count, helps
        self._setting = packed(own_transforms()), current_interface()
        self._lost: list[Sequence[Item]] = []
        self._deaths = 0

    def map(self, batches: Iterator[Sequence[Item]]) -> Results[Item, Result]:
        while first := list(islice(batches, 1)):
            yield from self._until_a_death(chain(first, batches), self._helps)
            suspects, self._lost = deque(self._lost), []
            while suspects:
                batch = suspects.popleft()
                yield from self._until_a_death(iter([batch]), False)
                self._deaths = self._deaths + 1 if self._lost else 0
                if self._deaths > _MOST_DEATHS_IN_A_ROW:
                    raise OnlinefcError(
                        "The worker processes keep dying. Check the free memory, or use one core."
                    )
                if self._lost and len(batch) == 1:
                    yield batch, None
                elif self._lost:
                    suspects += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
                self._lost = []

    @abstractmethod
    def _until_a_death(
        self, batches: Iterator[Sequence[Item]], helps: bool
    ) -> Results[Item, Result]:
        """Leaves in `_lost` the batches that were under way."""


class _Processes(_Pool[Item, Result]):
    def _until_a_death(
        self, batches: Iterator[Sequence[Item]], helps: bool
    ) -> Results[Item, Result]:
        running: dict[Future[Result], Sequence[Item]] = {}
        count = self._count - 1 if self._helps else self._count
        pool = None
        try:
            for batch in batches:
                work = self._away(batch)
                is_full = len(running) >= _BATCHES_AHEAD * count
                if work is None or (helps and is_full):
                    yield batch, self._here(batch)
                else:
                    pool = pool or _executor(count)
                    try:
                        running[pool.submit(_run, work, *self._setting)] = batch
                    except BrokenExecutor:
                        self._lost.append(batch)
                    if is_full:
                        _wait_for_one(running, pool)
                yield from self._finished(running)
                if self._lost:
                    break
            while running:
                _wait_for_one(running, pool)
                yield from self._finished(running)
        finally:
            if running:  # none may outlast the run
                _stop(pool)
            if pool is not None and (running or self._lost):
                pool.shutdown()
            elif pool is not None:
                _idle[os.getpid(), count] = pool

    def _finished(self, running: dict[Future[Result], Sequence[Item]]) -> Results[Item, Result]:
        for future in [future for future in running if future.done()]:
            batch = running.pop(future)
            if isinstance(future.exception(), BrokenExecutor):
                self._lost.append(batch)
            else:
                yield batch, future.result()


class _Cluster(_Pool[Item, Result]):
    """Dask, through its own client: joblib's backend waits for ever on a worker that was killed."""

    def _until_a_death(
        self, batches: Iterator[Sequence[Item]], helps: bool
    ) -> Results[Item, Result]:
        import distributed

        client = _dask_client()
        running: dict[Any, Sequence[Item]] = {}

        def finished() -> Results[Item, Result]:
            for future in distributed.wait(list(running), return_when=FIRST_COMPLETED).done:
                batch = running.pop(future)
                try:
                    result = future.result()
                except distributed.KilledWorker:
                    self._lost.append(batch)
                else:
                    yield batch, result

        for batch in batches:
            if (work := self._away(batch)) is None:
                yield batch, self._here(batch)
                continue
            running[client.submit(partial(_run, work, *self._setting), pure=False)] = batch
            if len(running) >= _BATCHES_AHEAD * self._count:
                yield from finished()
            if self._lost:
                break
        while running:
            yield from finished()


class _Backend(_Pool[Item, Result]):
    """Any other of joblib's backends that the user has chosen."""

    def _until_a_death(
        self, batches: Iterator[Sequence[Item]], helps: bool
    ) -> Results[Item, Result]:
        import joblib

        while wave := list(islice(batches, 2 * _BATCHES_AHEAD * self._count)):
            works = [(batch, self._away(batch)) for batch in wave]
            yield from ((batch, self._here(batch)) for batch, work in works if work is None)
            sent = [batch for batch, work in works if work]
            # joblib runs work for one worker in this process, wherever that worker is.
            parallel = joblib.Parallel(max(2, self._count), batch_size=1, max_nbytes=None)
            try:
                results = parallel(
                    joblib.delayed(_run)(work, *self._setting) for _, work in works if work
                )
            except BrokenExecutor:
                self._lost += sent
                return
            yield from zip(sent, results, strict=True)


def _run(
    work: Callable[[], Result], transforms: Mapping[str, bytes], interface: Interface
) -> Result:
    register_packed(transforms)
    with worded_for(interface):
        return work()


def _effective(n_jobs: int | None) -> int:
    import joblib

    return max(1, int(joblib.effective_n_jobs(n_jobs)))


def _executor(count: int) -> Any:
    """loky's processes. Those of an earlier run are used again, as they are slow to start."""
    from joblib.externals import loky

    limits, parent = dict.fromkeys(_THREAD_LIMITS, "1"), os.getpid()
    return _idle.pop((parent, count), None) or loky.ProcessPoolExecutor(
        count, timeout=_SECONDS_IDLE, initializer=_set_up, initargs=(parent,), env=limits
    )


def _wait_for_one(futures: Iterable[Future[Any]], pool: Any) -> None:
    while not wait(futures, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
        if any(worker.exitcode for worker in list(pool._processes.values())):
            _stop(pool)


def _stop(pool: Any) -> None:
    """A pool that has half of a result waits for the rest until all have let go of its pipe."""
    pool._result_queue._writer.close()
    for worker in list(pool._processes.values()):
        worker.terminate()


def _set_up(parent: int) -> None:
    """Of a worker, which would otherwise outlive a parent that is killed."""
    from threadpoolctl import threadpool_limits

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    threading.Thread(target=watch, daemon=True).start()
    atexit.register(os._exit, 0)  # its parent waits, and need not wait for modules to be unloaded
    threadpool_limits(1)
    _load_engine()


def _load_engine() -> None:
    cells_of(pd.DataFrame({"x": [0.0]}))  # the first compiled loop is slow to load


def _dask_client() -> Any:
    """That of joblib's active backend, or None."""
    from joblib.parallel import get_active_backend

    backend = get_active_backend()[0]
    return backend.client if type(backend).__name__ == "DaskDistributedBackend" else None


def _has_own_backend() -> bool:
    # Whoever chose a backend has imported joblib, which a small job need not wait for.
    parallel = sys.modules.get("joblib.parallel")
    return parallel is not None and not isinstance(
        parallel.get_active_backend()[0], parallel.LokyBackend
    )


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Inside, joblib's work goes to the Dask scheduler at this address, if one is given."""
    if scheduler is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise OnlinefcError(
            "A scheduler needs Dask, which comes with the extra 'dask': "
            "pip install 'dask[distributed]'"
        ) from None
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise OnlinefcError(
            f"Cannot reach the Dask scheduler at {scheduler}: {error}. Check the address."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise OnlinefcError(f"The Dask scheduler at {scheduler} has no workers.") from None
        with joblib.parallel_config(backend="dask"):
            yield
