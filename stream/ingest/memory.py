"""Copies of what a database has seen, so that a live batch need not search its tables."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from tapshift.store.database import Database, Reader
from tapshift.store.network import read_calendar
from tapshift.store.taps import Hashes, find_ids, newest_filed_second, read_ids
from tapshift.store.untraced import forget_taps, has_taps_from
from tapshift.stream.ingest.ids import HashSet

View = Callable[[], AbstractContextManager[Reader]]

# A small load is over sooner than a month of ids can be read and sorted.
_LOOKUPS_WITHOUT_A_COPY = 2


@dataclass
class Memory:
    """All that write taps to one database must share one, and hold its `lock` while they do.

    Each copy is read when it is first needed.
    """

    lock: threading.Lock = field(default_factory=threading.Lock)
    ids: HashSet | None = None
    places: dict[str, frozenset[str]] = field(default_factory=dict)
    live_loads: dict[str, int] = field(default_factory=dict)
    filed_until: float | None = None  # The second of the latest tap from a file.
    _lookups: int = 0

    def clear(self) -> None:
        self.ids, self.places, self.live_loads, self.filed_until = None, {}, {}, None

    def recall_ids(self, view: View) -> HashSet:
        """The first call takes seconds on a large network."""
        if self.ids is None:
            with view() as reader:
                every = read_ids(reader)
            every.sort()
            self.ids = HashSet([every] if len(every) else [])
        return self.ids

    def has_seen(self, view: View, hashes: Hashes) -> NDArray[np.bool_]:
        if self.ids is None and self._lookups < _LOOKUPS_WITHOUT_A_COPY:
            self._lookups += 1
            with view() as reader:
                return np.isin(hashes, find_ids(reader, hashes))
        return self.recall_ids(view).holds(hashes)

    def files_reach(self, reader: Reader, second: int) -> bool:
        """Whether any tap from a file is as late as this."""
        if self.filed_until is None:
            newest = newest_filed_second(reader)
            self.filed_until = -np.inf if newest is None else newest
        return second <= self.filed_until

    def forget_old_taps(self, database: Database, before: date) -> bool:
        """Forget the taps that arrived before a date. Return whether there were any."""
        with database.read() as reader:
            if not has_taps_from(reader, before):
                return False
        with self.lock, database.write() as transaction:
            forget_taps(transaction, before, read_calendar(transaction))
            self.clear()
        return True
