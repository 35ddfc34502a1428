"""A limit on the CPU time of code that does not watch the clock itself."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

_CALLS_BETWEEN_CHECKS = 256


class OutOfTime(BaseException):
    """Not an `Exception`, which searches catch in order to try their next candidate."""


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` from within the block once this thread has computed for so long.

    A profile hook works in any thread, unlike a signal. Counting CPU time keeps results the same
    on a busy machine.
    """
    deadline = time.thread_time() + seconds
    calls = cycle(range(_CALLS_BETWEEN_CHECKS))

    def check(frame: object, event: str, argument: object) -> None:
        if not next(calls) and time.thread_time() > deadline:
            raise OutOfTime

    profiler = sys.getprofile()
    try:
        sys.setprofile(check)
        yield
    finally:
        sys.setprofile(profiler)
