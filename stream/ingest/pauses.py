"""Pauses of our own making. Live taps wait while a load holds the writer, which is no silence."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Lock

from tapshift.clock import Clock

_LONGEST_RECOVERY = timedelta(minutes=2)  # Longer would hide a feed that died during the load.


@dataclass
class _Pause:
    start: datetime
    end: datetime | None = None

    def is_felt(self, now: datetime) -> bool:
        """Senders get as long again to bring what they held back, up to a limit."""
        return self.end is None or now - self.end < min(self.end - self.start, _LONGEST_RECOVERY)


class Pauses:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._pauses: list[_Pause] = []
        self._lock = Lock()

    @contextmanager
    def pausing(self, clock: Clock) -> Iterator[None]:
        """Goes around a write that may be long."""
        pause = _Pause(clock.now())
        with self._lock:
            self._pauses = [*(one for one in self._pauses if one.is_felt(pause.start)), pause]
        try:
            yield
        finally:
            pause.end = clock.now()

    def since(self, now: datetime) -> datetime | None:
        """The time from which taps may still be missing because they were kept waiting."""
        return min((pause.start for pause in self._pauses if pause.is_felt(now)), default=None)
