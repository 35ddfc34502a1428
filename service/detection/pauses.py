"""Pauses of our own making. Live taps wait while a load holds the writer, which is no silence."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Lock
from weakref import WeakKeyDictionary

from tapshift.service.workspace import Workspace
from tapshift.store.database import Database

_LONGEST_RECOVERY = timedelta(minutes=2)


@dataclass
class _Pause:
    start: datetime
    end: datetime | None = None

    def is_felt(self, now: datetime) -> bool:
        """Senders get as long again to bring what they held back, up to a limit."""
        return self.end is None or now - self.end < min(self.end - self.start, _LONGEST_RECOVERY)


_pauses: WeakKeyDictionary[Database, list[_Pause]] = WeakKeyDictionary()
_lock = Lock()


@contextmanager
def pausing_taps(workspace: Workspace) -> Iterator[None]:
    """Goes around a write that may be long."""
    pause = _Pause(workspace.clock.now())
    with _lock:
        _pauses[workspace.database] = [*_felt(workspace), pause]
    try:
        yield
    finally:
        pause.end = workspace.clock.now()


def paused_since(workspace: Workspace) -> datetime | None:
    """The time from which taps may still be missing because they were kept waiting."""
    with _lock:
        return min((pause.start for pause in _felt(workspace)), default=None)


def _felt(workspace: Workspace) -> list[_Pause]:
    now = workspace.clock.now()
    return [pause for pause in _pauses.get(workspace.database, ()) if pause.is_felt(now)]
