"""Where heavy work runs: local processes, or a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from tapshift.errors import InputError
from tapshift.service.allocator import release_freed_memory
from tapshift.settings.server import WorkerSettings

P = ParamSpec("P")
T = TypeVar("T")

_DASK_SECONDS = 10  # How long a scheduler may take to answer.
_IDLE_SECONDS = 60  # An idle worker leaves and gives its memory back.
# Workers already fill the cores; thread pools inside each would only fight over them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class LocalWorkers(Executor):
    """Each call goes to the idle process that worked last. In one pool they would take turns, and
    soon every one would hold the 200 MB of the models' libraries."""

    def __init__(self, count: int) -> None:
        self._workers = [_Worker() for _ in range(count)]
        self._idle = list(self._workers)
        self._callers = ThreadPoolExecutor(count, "worker")

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._callers.submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Calls under way are cut short, and those that wait fail."""
        for worker in self._workers:
            worker.shutdown(wait)
        self._callers.shutdown(wait)

    def _call(self, work: Callable[[], T]) -> T:
        worker = self._idle.pop()
        try:
            return worker.submit(_tidily, work).result()
        finally:
            self._idle.append(worker)


class _Worker(Executor):
    """A process that starts when first needed, and starts again after it is killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool: Executor | None = None
        self._closed = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the workers have been stopped")
            try:
                return (self._pool or self._start()).submit(fn, *args, **kwargs)
            except BrokenExecutor:
                return self._start().submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._closed = True
        if self._pool:
            self._pool.shutdown(wait, kill_workers=True)  # type: ignore[call-arg]

    def _start(self) -> Executor:
        # Not loky's reusable executor, which keeps a pool for each thread.
        from loky import ProcessPoolExecutor

        pool: Executor = ProcessPoolExecutor(
            1,
            timeout=_IDLE_SECONDS,
            initializer=_prepare_worker,
            initargs=(os.getpid(),),
            env=_ONE_THREAD,
        )
        self._pool = pool
        return pool


def _tidily(work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        release_freed_memory()


def _prepare_worker(parent: int) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # The process that counts taps has the cores first.
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    """A parent that is killed cannot tell its workers to stop."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


class DaskWorkers(Executor):
    """A Dask cluster. Its client closes for good once the scheduler has been away for a while, so
    the next call makes another."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._closed = False
        self._connect()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the workers have been stopped")
            if self._client.status != "running":
                self._client.close()
                self._connect()
            return self._executor.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._closed = True
        self._client.close()  # This cancels what is still running.

    def _connect(self) -> None:
        try:
            from distributed import Client

            self._client = Client(self._address, timeout=_DASK_SECONDS, set_as_default=False)
        except ImportError:
            raise InputError("--dask needs Tapshift installed with its `dask` extra") from None
        except (OSError, ValueError):
            raise InputError(f"no Dask scheduler answers at {self._address}") from None
        self._executor: Executor = self._client.get_executor(pure=False)


def workers(settings: WorkerSettings, spare: int = 0) -> Executor:
    if settings.dask:
        return DaskWorkers(settings.dask)
    return LocalWorkers(settings.workers or min(max(os.cpu_count() or 2, 2), 4) + spare)
