"""Copies of what a database has seen, so that a live batch need not search its tables."""

import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from tapshift.store.database import Database, Reader
from tapshift.store.network import read_calendar
from tapshift.store.taps import newest_filed_second, read_ids
from tapshift.store.untraced import forget_taps, has_taps_from
from tapshift.stream.ingest.ids import HashSet

View = Callable[[], AbstractContextManager[Reader]]


@dataclass
class Memory:
    """All that write taps to one database must share one, and hold its `lock` while they do.

    Each copy is read when it is first needed.
    """

    lock: threading.Lock = field(default_factory=threading.Lock)
    ids: HashSet = field(default_factory=HashSet)
    places: dict[str, frozenset[str]] = field(default_factory=dict)
    live_loads: dict[str, int] = field(default_factory=dict)
    filed_until: float | None = None  # The second of the latest tap from a file.
    _days: set[int] = field(default_factory=set)  # Of UTC. All their ids are in `ids`.
    _forgotten_before: date | None = None

    def clear(self) -> None:
        self.ids, self._days = HashSet(), set()
        self.places, self.live_loads, self.filed_until = {}, {}, None

    def recall_ids(self, view: View, days: Iterable[int]) -> HashSet:
        """A set with all the ids of these days. An id holds its tap's time, so no other day's
        can be the same."""
        if unread := set(days) - self._days:
            with view() as reader:
                hashes = read_ids(reader, unread)
            hashes.sort()
            self.ids.add(hashes)
            self._days |= unread
        return self.ids

    def files_reach(self, reader: Reader, second: int) -> bool:
        """Whether any tap from a file is as late as this."""
        if self.filed_until is None:
            newest = newest_filed_second(reader)
            self.filed_until = -np.inf if newest is None else newest
        return second <= self.filed_until

    def forget_old_taps(self, database: Database, before: date) -> bool:
        """Forget the taps that arrived before a date. Return whether there were any."""
        if before != self._forgotten_before:  # Once a day, let go of the days that are over.
            with self.lock:
                self.ids, self._days, self._forgotten_before = HashSet(), set(), before
        with database.read() as reader:
            if not has_taps_from(reader, before):
                return False
        with self.lock, database.write() as transaction:
            forget_taps(transaction, before, read_calendar(transaction))
            self.clear()
        return True
