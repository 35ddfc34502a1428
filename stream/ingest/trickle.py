"""The fold's short cut for a few plain taps, which is how validators post them.

It stores what the fold would, in a fifth of the time, and only where the fold would have nothing to
weigh: no file or forgotten tap is near, the source and the day are known, and every place has room.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from itertools import compress

import numpy as np
import polars as pl

from tapshift.calendar import Calendar
from tapshift.store import trickle as stored
from tapshift.store.counts import PLACES
from tapshift.store.database import Transaction
from tapshift.store.network import read_calendar
from tapshift.store.taps import DAY_SECONDS
from tapshift.store.trickle import FewTaps, Row
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ingest.ids import hash_ids, identities_of
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.plain import PlainTap


class _NeedsTheFoldError(Exception):
    """Leaves a transaction, so that it rolls back."""


@dataclass
class _Known:
    """What was read of the database. It holds while every write since has been the trickle's."""

    write: int
    calendar: Calendar
    guarded_until: float
    revision: int  # The next.
    modes: dict[str, str | None] | None = None


@dataclass
class Trickle:
    intake: Intake
    source: str
    _known: _Known | None = field(default=None, init=False)

    def take(self, taps: Sequence[PlainTap]) -> list[bool] | None:
        """Whether each tap was counted or is a repeat. None, with nothing stored, if the intake
        must take them."""
        database, memory = self.intake.database, self.intake.memory
        ids = _identities(taps)
        days = {int(tap.time.timestamp()) // DAY_SECONDS for tap in taps if tap.id is not None}
        with memory.lock:
            if (load := memory.live_loads.get(self.source)) is None:
                return None
            remembered = memory.recall_ids(database.read, days)
            hashes = np.array(sorted({each for each in ids if each is not None}), np.uint64)
            fresh = hashes[~remembered.holds(hashes)]
            are_new = _first_uses(ids, set(fresh.tolist()))
            rows = [tap._asdict() | {"id": each} for tap, each in zip(taps, ids, strict=True)]
            counted = list(compress(rows, are_new))
            repeats = list(compress(rows, map(operator.not_, are_new)))
            try:
                with database.write(often=True) as transaction:
                    now, known = self.intake.clock.now(), self._read(transaction)
                    self._require_clear(transaction, known, taps, now)
                    fold = self._admit_places(transaction, counted, now)
                    _store(transaction, known, FewTaps(self.source, load, now, counted, repeats))
            except _NeedsTheFoldError:
                return None
            remembered.add(fresh.copy())
            if fold:
                fold.teach(memory)
        return are_new

    def _read(self, transaction: Transaction) -> _Known:
        if self._known and self._known.write == transaction.number - 1:
            self._known.write = transaction.number
        else:
            calendar, until = read_calendar(transaction), stored.guarded_until(transaction)
            self._known = _Known(
                transaction.number, calendar, until, stored.next_revision(transaction)
            )
        return self._known

    def _require_clear(
        self, transaction: Transaction, known: _Known, taps: Sequence[PlainTap], now: datetime
    ) -> None:
        limits, times = self.intake.settings, [tap.time for tap in taps]
        first = int(min(times).timestamp())
        if (
            min(times) < datetime.combine(limits.earliest, time(), known.calendar.zone)
            or max(times) > now + timedelta(minutes=limits.future_minutes)
            or first < known.guarded_until
            or self.intake.memory.files_reach(transaction, first)
        ):
            raise _NeedsTheFoldError

    def _admit_places(
        self, transaction: Transaction, taps: Sequence[Row], now: datetime
    ) -> Fold | None:
        """The fold that has noted the new places, if there are any."""
        intake = self.intake
        places = {kind: [tap[kind] for tap in taps] for kind in PLACES}
        known = intake.memory.places
        if all(name in known.get(kind, ()) for kind in PLACES for name in places[kind] if name):
            return None
        fold = Fold(intake.database, intake.memory, transaction, intake.settings, now)
        columns = places | {"outcome": [None] * len(taps)}
        if fold.admit_places(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))[
            "outcome"
        ].count():
            raise _NeedsTheFoldError
        return fold


def _store(transaction: Transaction, known: _Known, few: FewTaps) -> None:
    if known.modes is None and not all(tap["mode"] for tap in few.counted):
        known.modes = stored.stop_modes(transaction)
    if not few.write(transaction, known.calendar, known.modes or {}, known.revision):
        raise _NeedsTheFoldError
    known.revision += 1


def _identities(taps: Sequence[PlainTap]) -> list[int | None]:
    bare = hash_ids(pl.Series([tap.id or "" for tap in taps])).to_numpy()
    moments = np.array([int(tap.time.timestamp()) * 2 + (tap.exits > 0) for tap in taps])
    hashes = identities_of(bare, moments).tolist()
    return [None if tap.id is None else each for tap, each in zip(taps, hashes, strict=True)]


def _first_uses(ids: Sequence[int | None], unseen: set[int]) -> list[bool]:
    uses = []
    for each in ids:
        uses.append(each is None or each in unseen)
        unseen.discard(each)
    return uses
