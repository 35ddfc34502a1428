"""Where heavy work runs: local processes, or a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from tapshift.errors import InputError
from tapshift.settings.server import WorkerSettings

P = ParamSpec("P")
T = TypeVar("T")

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


@contextmanager
def workers(settings: WorkerSettings, spare: int = 0) -> Iterator[Executor]:
    if settings.dask is None:
        with LocalWorkers(settings.workers or min(max(os.cpu_count() or 2, 2), 4) + spare) as pool:
            yield pool
        return
    try:
        from distributed import Client

        client = Client(settings.dask, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("--dask needs Tapshift installed with its `dask` extra") from None
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {settings.dask}") from None
    with client:
        yield client.get_executor(pure=False)
