"""Where heavy work runs: local processes, or a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import ParamSpec, TypeVar

from tapshift.errors import InputError
from tapshift.settings.server import WorkerSettings

P = ParamSpec("P")
T = TypeVar("T")

_DASK_SECONDS = 10  # How long a scheduler may take to answer.
_IDLE_SECONDS = 60  # An idle worker leaves and gives its memory back.
# Workers already fill the cores; thread pools inside each would only fight over them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class LocalWorkers(Executor):
    """Processes that start when first needed, and start again after one is killed."""

    def __init__(self, count: int) -> None:
        self._count = count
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
            self._count,
            timeout=_IDLE_SECONDS,
            initializer=_prepare_worker,
            initargs=(os.getpid(),),
            env=_ONE_THREAD,
        )
        self._pool = pool
        return pool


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
