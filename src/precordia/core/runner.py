"""Runs independent tasks here, on threads, on worker processes or on a Dask cluster, with the same results each way."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from precordia.core.errors import InputError, Remedy, require_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called with (what is being done, tasks done, tasks in all).
Progress = Callable[[str, int, int], None]

# A worker takes a second or two and some 200 MB to start, so one starts only for a step that outlasts that.
WORTH_STARTING_WORKERS_S = 4.0
WORTH_USING_WORKERS_S = 0.5
TRIAL_S = 0.2
FEW_TASKS = 12
BATCH_S = 0.25
SCHEDULER_TIMEOUT_S = 15
PARENT_CHECK_S = 0.2
REUSED_BYTES = 8_000_000
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")} | {"VECLIB_MAXIMUM_THREADS": "1"}
# False within a task that must keep to one core: only one job was asked for, or other tasks have the rest.
may_start_threads = ContextVar("may_start_threads", default=True)


def no_progress(label: str, done: int, total: int) -> None:
    """The default: work quietly."""


@dataclass
class Runner:
    """`jobs` is the most processes to use, this one included (default: all cores); `scheduler` a Dask address.

    Its workers end with it.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = no_progress
    _workers: list["_Worker"] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"{self.jobs} is no number of processes.", Remedy("Give 1 or more", "jobs"))

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str, threads: bool = False
    ) -> list[Result]:
        """`threads` is for a few long tasks that keep no global state and spend their time in compiled code."""
        reuse_freed_memory(REUSED_BYTES)
        results: list[Result] = []
        self.progress(label, 0, len(items))
        share = self._on_threads if threads and self.jobs != 1 and not self.scheduler else self._results
        task = partial(_on_one_core, task) if self.jobs == 1 else task
        for result in share(partial(_on_one_thread, task), items):
            results.append(result)
            self.progress(label, len(results), len(items))
        return results

    def _on_threads(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Threads share the data and the libraries, of which each worker would hold a copy."""
        from joblib import cpu_count

        self._workers.clear()
        queue = _Queue(items, n_threads := min(self.jobs or cpu_count(), len(items)))
        run = partial(_run_batch, task)
        threads = [threading.Thread(target=queue.feed, args=(run,), daemon=True) for _ in range(n_threads - 1)]
        with unthreaded_libraries():
            for thread in threads:
                thread.start()
            try:
                yield from queue.results(task)
            except Exception:  # Only Ctrl-C does not wait for the tasks under way.
                for thread in threads:
                    thread.join()
                raise

    def _results(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        if self.scheduler and len(items):
            from joblib import Parallel, delayed

            with self._cluster():
                # The data rides inside `task`. As an argument, Dask would keep one copy, lost with its worker.
                yield from Parallel(return_as="generator")(delayed(task)(item) for item in items)
            return
        spent_s = 0.0
        for done, item in enumerate(items):
            if self._should_share(spent_s, done, len(items)):
                yield from self._shared(task, items[done:])
                return
            started = time.thread_time()
            result = task(item)
            # The first of many tasks also pays for imports, which would make the rest look slow.
            spent_s += time.thread_time() - started if done or len(items) < FEW_TASKS else 0
            yield result

    def _should_share(self, spent_s: float, done: int, total: int) -> bool:
        if self.jobs == 1 or total - done < 2:
            return False
        if spent_s < TRIAL_S:
            # Trying one of a few long tasks here would leave running workers idle.
            return bool(self._workers) and total < FEW_TASKS
        worth_s = WORTH_USING_WORKERS_S if self._workers or self.jobs else WORTH_STARTING_WORKERS_S
        return spent_s / done * (total - done) > worth_s and _process_count(self.jobs) > 1

    def _shared(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """This process works on beside its workers, which saves one worker's memory and the wait for their start."""
        import cloudpickle

        # They are handed back only if the step ends well. Otherwise they may be busy or broken.
        workers, self._workers = self._workers, []
        workers += [_Worker() for _ in range(min(_process_count(self.jobs), len(items)) - 1 - len(workers))]
        queue = _Queue(items, len(workers) + 1)
        try:
            _start(workers, cloudpickle.dumps(task), queue)
            yield from queue.results(task)
        except BaseException as error:
            for worker in workers:
                worker.stop()
            if not isinstance(error, BrokenExecutor):
                raise
            cause = "A worker process ended in the middle of its work. It may have run out of memory."
            raise InputError(cause, Remedy("Work in one process", "jobs", "1"), code="worker-ended") from error
        self._workers = workers

    @contextmanager
    def _cluster(self) -> Iterator[None]:
        from joblib import parallel_config

        require_extra("cluster", "distributed", "Work on a Dask cluster")
        from distributed import Client

        try:
            client = Client(self.scheduler, timeout=SCHEDULER_TIMEOUT_S)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.scheduler} ({error}). Start one with `dask scheduler`."
            ) from error
        with client:
            try:
                client.wait_for_workers(1, timeout=4 * SCHEDULER_TIMEOUT_S)
            except TimeoutError as error:
                raise InputError(f"{self.scheduler} has no workers. Start some with `dask worker`.") from error
            with parallel_config("dask", n_jobs=-1):
                yield


class _Queue:
    """Hands out the items in order, to whoever is free."""

    def __init__(self, items: Sequence[Any], n_takers: int) -> None:
        self._items, self._n_takers, self._taken, self._lock = items, n_takers, 0, threading.Lock()
        self._batches: deque[Future[list[Any]]] = deque()

    def results(self, task: Callable[[Any], Any]) -> Iterator[Any]:
        """Everyone's results in order, while this thread takes its share of the items."""
        try:
            while self._work(partial(_run_batch, task), 1):
                while self._batches and self._batches[0].done():
                    yield from self._batches.popleft().result()
            for batch in self._batches:
                yield from batch.result()
        finally:
            self._close()

    def _close(self) -> None:
        with self._lock:
            self._taken = len(self._items)

    def feed(self, run: Callable[[Sequence[Any]], list[Any]]) -> None:
        """Gives `run` batches until none is left, and doubles them while they are quick."""
        most, started = 1, time.perf_counter()
        while size := self._work(run, most):
            most = 2 * size if time.perf_counter() - started < BATCH_S else size
            started = time.perf_counter()

    def _work(self, run: Callable[[Sequence[Any]], list[Any]], most: int) -> int:
        with self._lock:
            # Batches shrink towards the end, so that all finish together.
            size = min(most, 1 + (len(self._items) - self._taken) // (2 * self._n_takers))
            if not len(batch := self._items[self._taken : self._taken + size]):
                return 0
            self._taken += size
            self._batches.append(results := Future[list[Any]]())
        try:
            results.set_result(run(batch))
        except BaseException as error:
            self._close()
            results.set_exception(error)
            if not isinstance(error, Exception):
                raise
        return size


class _Worker:
    """A process that is sent a step's task once, and then only its items."""

    def __init__(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self.process = ProcessPoolExecutor(1, initializer=_set_up_worker, initargs=(os.getpid(),), env=ONE_THREAD)
        self.stop = weakref.finalize(self, self.process.shutdown, wait=False, kill_workers=True)


def _start(workers: Sequence[_Worker], pickled_task: bytes, queue: _Queue) -> None:
    for worker in workers:
        received = worker.process.submit(_receive, pickled_task)
        threading.Thread(target=_feed, args=(worker.process, received, queue), daemon=True).start()


def _feed(process: Any, received: Future[None], queue: _Queue) -> None:
    def run(batch: Sequence[Any]) -> list[Any]:
        received.result()
        return process.submit(_run_received, batch).result()

    received.exception()  # No item waits for a worker that is still starting.
    queue.feed(run)


_received: list[Callable[[Any], Any]] = []


def _receive(pickled_task: bytes) -> None:
    _received.clear()
    _received.append(pickle.loads(pickled_task))


def _run_received(batch: Sequence[Any]) -> list[Any]:
    return _run_batch(_received[0], batch)


def _run_batch(task: Callable[[Any], Any], batch: Sequence[Any]) -> list[Any]:
    return [_on_one_core(task, item) for item in batch]


def _process_count(jobs: int | None) -> int:
    """1 where no worker can start: within a daemon, or where shared memory is closed, as in some containers."""
    from joblib import cpu_count
    from joblib.parallel import BACKENDS

    return (jobs or cpu_count()) if "loky" in BACKENDS and not multiprocessing.current_process().daemon else 1


def _set_up_worker(parent_id: int) -> None:
    """This worker ends with the process that started it, even if that one is killed, and no sooner."""
    from joblib.externals.loky import process_executor

    # Loky takes a growth of 300 MB for a leak, and swaps the worker for one that was never sent the task.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.

    def wait() -> None:
        if os.name == "nt" and (parent := multiprocessing.parent_process()):
            parent.join()  # There, an orphan keeps its parent's id.
        else:
            while os.getppid() == parent_id:
                time.sleep(PARENT_CHECK_S)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _on_one_thread(task: Callable[[Any], Result], item: Any) -> Result:
    # Sums then add up in the same order for any number of jobs, and no core is shared.
    with unthreaded_libraries():
        return task(item)


def _on_one_core(task: Callable[[Any], Result], item: Any) -> Result:
    token = may_start_threads.set(False)
    try:
        return task(item)
    finally:
        may_start_threads.reset(token)


def reuse_freed_memory(n_bytes: int) -> None:
    """Spares arrays up to this size their page faults: glibc gives back any larger than it has yet seen freed."""
    np.empty(n_bytes, np.uint8)


def unthreaded_libraries() -> AbstractContextManager[Any]:
    """Holds BLAS and OpenMP to one thread."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the pools is slow, so it is done again only after an import."""
    return ThreadpoolController()
