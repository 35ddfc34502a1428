"""The fold: from normalised taps to stored sums, with each tap counted once."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime

import numpy as np
import polars as pl

from tapshift.calendar import INSTANT
from tapshift.settings.intake import AcceptanceSettings
from tapshift.store import counts as stored
from tapshift.store.counts import FINE_MINUTES, MEASURES, PLACES
from tapshift.store.database import Database, Transaction
from tapshift.store.hashing import grouped
from tapshift.store.loads import Origin, live_load
from tapshift.store.network import read_calendar
from tapshift.store.taps import SECOND, UTC_DAY, Hashes, write_spares, write_taps
from tapshift.stream.ingest.guards import guard
from tapshift.stream.ingest.ids import HashSet, identified
from tapshift.stream.ingest.matching import mark_live_copies
from tapshift.stream.ingest.memory import Memory, View
from tapshift.stream.ingest.normaliser import distinct_names
from tapshift.stream.ingest.overlap import FINE_MICROS, FINE_SLOT, with_days
from tapshift.tally import IS_COUNTED, REPEATED, counted_among, decided
from tapshift.wording import plural

MAX_MODES = 100
TOO_MANY = "too many distinct"

_SUMS_HELD = 500_000
_INTERLEAVED_SUMS_HELD = 1_500_000
_WORTH_SUMMING = 1.2


class _RehearsalOverError(Exception):
    """Leaves a transaction, so that it rolls back."""


@contextmanager
def folding(
    database: Database,
    memory: Memory,
    limits: AcceptanceSettings,
    now: datetime,
    *,
    keep: bool = True,
) -> Iterator["Fold"]:
    """One transaction, rolled back unless `keep`. Memory learns of it once it has committed."""
    with memory.lock:
        try:
            with database.write() as transaction:
                fold = Fold(database, memory, transaction, limits, now)
                yield fold
                fold.flush()
                if not keep:
                    raise _RehearsalOverError
        except _RehearsalOverError:
            return
        fold.teach(memory)


class Fold:
    """Takes any number of parts within one transaction. Get one from `folding`."""

    def __init__(
        self,
        database: Database,
        memory: Memory,
        transaction: Transaction,
        limits: AcceptanceSettings,
        now: datetime,
    ) -> None:
        self.transaction = transaction
        self.now = now
        self.calendar = read_calendar(transaction)
        self._memory = memory
        self._view: View = database.read
        self._new_ids = HashSet()
        self._newest: int | None = None  # The second of the latest tap among those ids.
        self._places = dict(memory.places)
        self._live_loads = dict(memory.live_loads)
        self._has_files = False
        self._limits = {
            "stop": limits.max_stops,
            "route": limits.max_stops,
            "mode": MAX_MODES,
            "category": limits.max_categories,
        }
        self._sums: list[pl.DataFrame] = []
        self._summed_load = 0

    def add_live(self, taps: pl.DataFrame, source: str) -> pl.DataFrame:
        """Count the taps that have no outcome yet, and return all with their final outcomes."""
        taps = self.screen(taps)
        since = taps.select(SECOND.filter(IS_COUNTED).min()).item()
        if since is None:
            return taps
        if source not in self._live_loads:
            self._live_loads[source] = live_load(self.transaction, source, self.now)
        origin = Origin(self._live_loads[source])
        open_rows = taps["outcome"].is_null()
        if self._memory.files_reach(self.transaction, since):
            taps = mark_live_copies(self.transaction, taps, origin)
        return self.count(taps, origin, open_rows)

    def screen(self, taps: pl.DataFrame, *, others: bool = False) -> pl.DataFrame:
        """Give normalised taps their identities, and decide those that stored sums may hold."""
        return guard(self.transaction, identified(taps), self.calendar, others=others)

    def count(
        self, taps: pl.DataFrame, origin: Origin, open_rows: pl.Series | bool = True
    ) -> pl.DataFrame:
        """Count screened taps. The repeats among `open_rows` are kept as spares."""
        marked, fresh = self._mark_repeats(taps)
        sums = _folded(marked)
        # Places are looked for among the sums, which are far fewer than the taps.
        if excess := self._admit(sums):
            marked, fresh = self._mark_repeats(_reject_places(taps, excess))
            sums = _folded(marked)
        today = self.now.date()
        write_taps(self.transaction, counted_among(marked), origin, today)
        if marked["outcome"].count():
            spares = marked.filter(open_rows, outcome=REPEATED)
            write_spares(self.transaction, spares, origin, today)
        if len(fresh):
            self._new_ids.add(fresh.copy())
            newest = marked.select(SECOND.filter(IS_COUNTED).max()).item()
            self._newest = newest if self._newest is None else max(newest, self._newest)
        self._has_files |= origin.file > 0
        self._hold(sums, origin.load)
        return marked

    def flush(self) -> None:
        """Write the sums so far."""
        parts, self._sums = self._sums, []
        if not parts:
            return
        sums = _summed(pl.concat(parts)) if _interleaved(parts) else pl.concat(parts)
        parts.clear()
        sums = sums.sort("time").with_columns(
            (pl.col("time") * FINE_MICROS).cast(INSTANT),
            minutes=pl.lit(FINE_MINUTES, pl.Int16),
            tapped=True,
            load=pl.lit(self._summed_load, pl.Int32),
        )
        stored.append_counts(self.transaction, with_days(sums, self.calendar), self.calendar)

    def forget(self) -> None:
        """Call after taking taps or places out: from here on only the transaction is believed."""
        self._memory, self._view = Memory(), lambda: nullcontext(self.transaction)
        self._new_ids, self._places, self._live_loads = HashSet(), {}, {}

    def teach(self, memory: Memory) -> None:
        """Bring the shared memory up to date with what was committed."""
        if memory is not self._memory:
            memory.clear()
            return
        memory.places, memory.live_loads = self._places, self._live_loads
        if self._has_files:
            memory.filed_until = None
        memory.ids.absorb(self._new_ids)

    def admit_places(self, records: pl.DataFrame) -> pl.DataFrame:
        """Note the new stops, routes and modes, and reject the records of those past the limit."""
        return _reject_places(records, self._admit(counted_among(records)))

    def _hold(self, sums: pl.DataFrame, load: int) -> None:
        if load != self._summed_load:
            self.flush()
            self._summed_load = load
        self._sums.append(sums)
        held = sum(sums.height for sums in self._sums)
        if held > _INTERLEAVED_SUMS_HELD or (held > _SUMS_HELD and not _interleaved(self._sums)):
            self.flush()

    def _admit(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        """The records for whose places there is no room, under the reason to give them."""
        excess = {}
        for kind, limit in self._limits.items():
            if not rows[kind].count():
                continue
            if kind not in self._places:
                self._places[kind] = frozenset(stored.read_places(self.transaction, kind))
            known = self._places[kind]
            new = sorted(distinct_names(rows[kind]) - known)
            room = max(limit - len(known), 0)
            if new[:room]:
                stored.add_places(self.transaction, kind, pl.Series(new[:room]))
                self._places[kind] = known.union(new[:room])
            if new[room:]:
                excess[f"{TOO_MANY} {plural(kind)} (over {limit:,})"] = pl.col(kind).is_in(
                    new[room:]
                )
        return excess

    def _mark_repeats(self, taps: pl.DataFrame) -> tuple[pl.DataFrame, Hashes]:
        """Also return the ids that are new, in order."""
        ids = taps.select(pl.when(IS_COUNTED).then("id")).to_series()
        hashes = ids.drop_nulls().sort().to_numpy()
        if not len(hashes):
            return taps, hashes
        days = taps.select(UTC_DAY.filter(IS_COUNTED).unique())
        seen = self._memory.recall_ids(self._view, days.to_series()).holds(hashes)
        if self._newest is not None:
            # An id holds its tap's time, so taps that come in order are hardly ever looked up.
            earlier = ids.filter(taps.select(self._newest >= SECOND).to_series()).drop_nulls()
            doubted = earlier.sort().to_numpy() if len(earlier) < len(hashes) else hashes
            seen[hashes.searchsorted(doubted[self._new_ids.holds(doubted)])] = True
        again = np.append(False, hashes[1:] == hashes[:-1])
        if not (seen | again).any():
            return taps, hashes
        repeats = ids.is_in(pl.Series(hashes[seen]).implode())
        twins = ids.is_in(pl.Series(hashes[again]).implode()).arg_true()
        repeats.scatter(twins.filter(~ids[twins].is_first_distinct()), True)
        return decided(taps, repeats, REPEATED), hashes[~(seen | again)]


def _folded(taps: pl.DataFrame) -> pl.DataFrame:
    return _summed(counted_among(taps).select(*PLACES, *MEASURES, time=FINE_SLOT))


def _reject_places(records: pl.DataFrame, excess: dict[str, pl.Expr]) -> pl.DataFrame:
    for reason, rows in excess.items():
        records = decided(records, rows, reason)
    return records


def _interleaved(parts: list[pl.DataFrame]) -> bool:
    """Whether summing again would merge many rows. Taps in order of time leave few to merge."""
    if len(parts) == 1:
        return False
    times = pl.concat(part["time"].unique() for part in parts)
    return len(times) > times.n_unique() * _WORTH_SUMMING


def _summed(rows: pl.DataFrame) -> pl.DataFrame:
    given = [kind for kind in PLACES if rows[kind].null_count() < rows.height]
    sums = grouped(rows, ["time", *given], pl.col(MEASURES).sum())
    places = (kind if kind in given else pl.lit(None, pl.String).alias(kind) for kind in PLACES)
    return sums.select("time", *places, *MEASURES)
