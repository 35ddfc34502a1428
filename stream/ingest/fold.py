"""The fold: from normalised taps to stored sums, with each tap counted once."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import polars as pl

from tapshift.calendar import INSTANT, Calendar
from tapshift.settings.intake import AcceptanceSettings
from tapshift.store import counts as stored
from tapshift.store.counts import FINE_MINUTES, MEASURES, PLACES, for_each_time
from tapshift.store.database import Database, Transaction
from tapshift.store.ids import Hashes, write_ids
from tapshift.store.network import read_calendar
from tapshift.store.stops import read_stations
from tapshift.stream.ingest.ids import HashSet
from tapshift.stream.ingest.memory import Memory
from tapshift.stream.ingest.normaliser import distinct_names
from tapshift.stream.ingest.overlap import comparable, shares_riders
from tapshift.tally import IS_COUNTED, REPEATED, counted_among

MAX_MODES = 100
OVERLAPS_COUNTS = "overlaps loaded counts"
OVERLAPS_OLD_TAPS = "overlaps taps whose ids are forgotten"
TOO_MANY = "too many distinct"

_FINE_MICROS = FINE_MINUTES * 60 * 10**6
_SUMS_HELD = 500_000
_INTERLEAVED_SUMS_HELD = 1_500_000
_WORTH_SUMMING = 1.2


@contextmanager
def folding(
    database: Database, memory: Memory, limits: AcceptanceSettings, now: datetime
) -> Iterator["Fold"]:
    """One transaction. Memory learns of it only once it has committed."""
    with memory.lock:
        with database.write() as transaction:
            fold = Fold(database, memory, transaction, limits, now)
            yield fold
            fold.flush()
        memory.places = fold.places
        if fold.replacing:
            memory.ids = None
        elif memory.ids:
            memory.ids.absorb(fold.new_ids)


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
        self.replacing = False  # Whether what these taps would overlap has been cleared.
        self.new_ids = HashSet()
        self._database = database
        self._memory = memory
        self.places = dict(self._memory.places)
        self._limits = {"stop": limits.max_stops, "route": limits.max_stops, "mode": MAX_MODES}
        self._sums: list[pl.DataFrame] = []
        self._has_ids = False
        self.calendar = read_calendar(transaction)

    def add(self, taps: pl.DataFrame) -> pl.DataFrame:
        """Count the taps that have no outcome yet, and return all with their final outcomes."""
        taps = self._refuse_overlaps(taps)
        marked, fresh = self._mark_repeats(taps)
        sums = _folded(marked)
        # Places are looked for among the sums, which are far fewer than the taps.
        if excess := self._admit(sums):
            marked, fresh = self._mark_repeats(_reject_places(taps, excess))
            sums = _folded(marked)
        if len(fresh):
            write_ids(self.transaction, fresh, self.now.date())
            self.new_ids.add(fresh.copy())  # Arrow may still hold on to `fresh`.
            self._has_ids = True
        self._sums.append(sums)
        held = sum(sums.height for sums in self._sums)
        if held > _INTERLEAVED_SUMS_HELD or (held > _SUMS_HELD and not _interleaved(self._sums)):
            self.flush()
        return marked

    def flush(self) -> None:
        """Write the sums so far."""
        parts, self._sums = self._sums, []
        if not parts:
            return
        sums = _summed(pl.concat(parts)) if _interleaved(parts) else pl.concat(parts)
        parts.clear()
        sums = sums.sort("time").with_columns(
            (pl.col("time") * _FINE_MICROS).cast(INSTANT),
            minutes=pl.lit(FINE_MINUTES, pl.Int16),
            tapped=True,
        )
        ids_since = self.now.date() if self._has_ids else None
        stored.append_counts(
            self.transaction, with_days(sums, self.calendar), self.calendar, ids_since
        )

    def admit_places(self, records: pl.DataFrame) -> pl.DataFrame:
        """Note the new stops, routes and modes, and reject the records of those past the limit."""
        return _reject_places(records, self._admit(counted_among(records)))

    def _admit(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        """The records for whose places there is no room, under the reason to give them."""
        excess = {}
        for kind, limit in self._limits.items():
            if not rows[kind].count():
                continue
            if kind not in self.places:
                self.places[kind] = frozenset(stored.read_places(self.transaction, kind))
            known = self.places[kind]
            new = sorted(distinct_names(rows[kind]) - known)
            room = max(limit - len(known), 0)
            if new[:room]:
                stored.add_places(self.transaction, kind, pl.Series(new[:room]))
                self.places[kind] = known.union(new[:room])
            if new[room:]:
                excess[f"{TOO_MANY} {kind}s (over {limit:,})"] = pl.col(kind).is_in(new[room:])
        return excess

    def beside_stored(self, taps: pl.DataFrame) -> pl.DataFrame:
        """For the busiest day of some taps: their `riders` at each `stop` and `time`, and the
        riders `stored` there before this transaction."""
        claims = with_days(as_claims(taps), self.calendar)
        day = claims["day"].mode()[0]
        with self._database.read() as reader:
            held = stored.read_counts(reader, [day])
        key, riders = ("time", *PLACES), pl.sum_horizontal(MEASURES).sum()
        own = claims.filter(day=day).group_by(key).agg(riders=riders)
        before = held.group_by(key).agg(stored=riders)
        return own.join(before, on=key, how="left", nulls_equal=True)

    def _refuse_overlaps(self, taps: pl.DataFrame) -> pl.DataFrame:
        since = taps.select(pl.col("time").filter(IS_COUNTED).min()).item()
        if since is None or self.replacing:
            return taps
        guarded = stored.guarded_days(self.transaction, since)
        if not guarded:
            return taps
        claims = with_days(as_claims(taps.with_row_index("row")), self.calendar)
        # A view from outside the transaction, in which these taps cannot overlap themselves.
        with self._database.read() as reader:
            stations = read_stations(self.transaction)
            for day in guarded.keys() & claims["day"].unique():
                held = stored.read_counts(reader, [day], given_only=not guarded[day])
                own, held = comparable(claims.filter(day=day), held, stations)
                for (tapped,), others in held.group_by("tapped"):
                    rows = own["row"].filter(shares_riders(own, others, self.calendar))
                    reason = OVERLAPS_OLD_TAPS if tapped else OVERLAPS_COUNTS
                    taps = _decide(taps, pl.int_range(pl.len()).is_in(rows.implode()), reason)
        return taps

    def _mark_repeats(self, taps: pl.DataFrame) -> tuple[pl.DataFrame, Hashes]:
        """Also return the ids that are new, in order."""
        ids = taps.select(pl.when(IS_COUNTED).then("id")).to_series()
        hashes = np.sort(ids.drop_nulls().to_numpy())
        if not len(hashes):
            return taps, hashes
        seen = self.new_ids.holds(hashes)
        if not self.replacing:
            seen |= self._memory.has_seen(self._database, hashes)
        again = np.append(False, hashes[1:] == hashes[:-1])
        if not (seen | again).any():
            return taps, hashes
        repeats = ids.is_in(pl.Series(hashes[seen]).implode())
        twins = ids.is_in(pl.Series(hashes[again]).implode()).arg_true()
        repeats.scatter(twins.filter(~ids[twins].is_first_distinct()), True)
        return _decide(taps, repeats, REPEATED), hashes[~(seen | again)]


def as_claims(taps: pl.DataFrame, minutes: int = FINE_MINUTES) -> pl.DataFrame:
    """The counted taps as intervals, each of which gives only the measure that it adds to."""
    return taps.filter(IS_COUNTED).with_columns(
        (pl.col("time").dt.epoch("us") // _FINE_MICROS * _FINE_MICROS).cast(INSTANT),
        pl.col(MEASURES).replace(0, None),
        minutes=minutes,
    )


def with_days(rows: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    return rows.with_columns(day=for_each_time(rows, calendar.service_days(pl.col("time"))))


def _folded(taps: pl.DataFrame) -> pl.DataFrame:
    # Offsets are whole quarter hours, so five minutes of UTC are five local minutes too.
    slots = pl.col("time").dt.epoch("us") // _FINE_MICROS
    return _summed(counted_among(taps).select(*PLACES, *MEASURES, time=slots))


def _reject_places(records: pl.DataFrame, excess: dict[str, pl.Expr]) -> pl.DataFrame:
    for reason, rows in excess.items():
        records = _decide(records, rows, reason)
    return records


def _interleaved(parts: list[pl.DataFrame]) -> bool:
    """Whether summing again would merge many rows. Taps in order of time leave few to merge."""
    if len(parts) == 1:
        return False
    times = pl.concat(part["time"].unique() for part in parts)
    return len(times) > times.n_unique() * _WORTH_SUMMING


def _summed(rows: pl.DataFrame) -> pl.DataFrame:
    given = [kind for kind in PLACES if rows[kind].null_count() < rows.height]
    sums = rows.group_by("time", *given).agg(pl.col(MEASURES).sum())
    places = (kind if kind in given else pl.lit(None, pl.String).alias(kind) for kind in PLACES)
    return sums.select("time", *places, *MEASURES)


def _decide(records: pl.DataFrame, rows: pl.Series | pl.Expr, outcome: str) -> pl.DataFrame:
    return records.with_columns(pl.col("outcome").fill_null(pl.when(rows).then(pl.lit(outcome))))
