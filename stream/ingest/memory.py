"""Copies of what a database has seen, so that a live batch need not search its tables."""

import threading
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from tapshift.store.database import Database
from tapshift.store.ids import Hashes, find_ids, forget_ids, has_ids_from, read_ids
from tapshift.stream.ingest.ids import HashSet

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
    _lookups: int = 0

    def recall_ids(self, database: Database) -> HashSet:
        """The first call takes seconds on a large network."""
        if self.ids is None:
            with database.read() as reader:
                every = read_ids(reader)
            every.sort()
            self.ids = HashSet([every] if len(every) else [])
        return self.ids

    def has_seen(self, database: Database, hashes: Hashes) -> NDArray[np.bool_]:
        if self.ids is None and self._lookups < _LOOKUPS_WITHOUT_A_COPY:
            self._lookups += 1
            with database.read() as reader:
                return np.isin(hashes, find_ids(reader, hashes))
        return self.recall_ids(database).holds(hashes)

    def forget_old_ids(self, database: Database, before: date) -> bool:
        """Forget the ids that arrived before a date. Return whether there were any."""
        with database.read() as reader:
            if not has_ids_from(reader, before):
                return False
        with self.lock, database.write() as transaction:
            forget_ids(transaction, before)
            self.ids = None
        return True
