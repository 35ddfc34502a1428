"""Where heavy work runs: local processes, or a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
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
        self._pool: Executor | None = None
        self._closed = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        from loky import get_reusable_executor

        if self._closed:
            raise RuntimeError("the workers have been stopped")
        pool: Executor = get_reusable_executor(
            self._count, timeout=_IDLE_SECONDS, initializer=_give_way, env=_ONE_THREAD
        )
        self._pool = pool
        return pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        if self._pool:
            self._pool.shutdown(wait, kill_workers=True)  # type: ignore[call-arg]


def _give_way() -> None:
    """Let the process that counts taps have the cores first."""
    if hasattr(os, "nice"):
        os.nice(10)


@contextmanager
def workers(settings: WorkerSettings) -> Iterator[Executor]:
    if settings.dask is None:
        with LocalWorkers(settings.workers or min(max(os.cpu_count() or 2, 2), 4)) as pool:
            yield pool
        return
    try:
        from distributed import Client

        client = Client(settings.dask, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except ImportError:
        raise InputError("--dask needs Tapshift installed with its `dask` extra") from None
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {settings.dask}") from None
    with client:
        yield client.get_executor(pure=False)
